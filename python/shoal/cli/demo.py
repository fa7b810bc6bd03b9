"""`shoal demo`: where plane Poiseuille flow turns unstable, beside the published answers."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from rich.text import Text

import shoal
from shoal.cli import plots, poiseuille
from shoal.cli.devices import Array, Solution, add_device_options, choose_device, solve, warm_up
from shoal.cli.outputs import write_outputs
from shoal.cli.poiseuille import ORDER, CriticalPoint, StabilityMap
from shoal.cli.terminal import CommandError, Progress, fields, format_seconds, show, table, tell

_DEFAULT_PICTURE = Path("poiseuille.png")
_GRID_SIDES = range(8, 257)
_ROWS, _COLUMNS = 22, 64  # of the map in the terminal

# Orszag, J. Fluid Mech. 50 (1971): each value, its decimals, and how near counts as agreement.
_ORSZAG = {
    "wave speed at Re 10000, wavenumber 1": (0.23752649, 8, 1e-8),
    "  its imaginary part": (0.00373967, 8, 1e-8),
    "critical Reynolds number": (5772.22, 2, 1e-2),
    "  at wavenumber": (1.02056, 5, 2e-5),
}


def add_commands(add_parser: Callable[..., argparse.ArgumentParser]) -> None:
    text = "map the stability of plane Poiseuille flow"
    parser = add_parser("demo", help=text, description=text)
    parser.set_defaults(run=_run)
    parser.add_argument(
        "--grid", type=int, metavar="N", help="solve N x N problems (default: 64, or 32 on a CPU)"
    )
    parser.add_argument(
        "--plot",
        type=Path,
        metavar="IMAGE",
        help=f"where to draw the map (default: {_DEFAULT_PICTURE}, if matplotlib is installed)",
    )
    add_device_options(parser)


def _run(arguments: argparse.Namespace) -> None:
    device = choose_device(arguments.device)
    side = (64 if device.is_gpu else 32) if arguments.grid is None else arguments.grid
    if side not in _GRID_SIDES:
        raise CommandError(f"--grid must be from {_GRID_SIDES[0]} to {_GRID_SIDES[-1]}, not {side}")
    picture = _choose_picture(arguments.plot)
    calls: list[Solution] = []

    def eigenvalues(a: Array) -> Array:
        if not calls:
            warm_up(shoal.linalg.eigvals, [a], device, backend=arguments.backend)
        calls.append(solve(shoal.linalg.eigvals, [a], device, backend=arguments.backend))
        if failed := np.count_nonzero(calls[-1].info):
            raise CommandError(f"{failed:,} of {len(a):,} eigenproblems failed")
        return calls[-1].outputs[0]

    with Progress() as progress:
        stability = progress.run("mapping", partial(StabilityMap.compute, eigenvalues, side))
        critical = progress.run(
            "refining", partial(poiseuille.critical_point, eigenvalues, stability)
        )
    speed = poiseuille.wave_speeds(eigenvalues, np.array([1.0]), np.array([10000.0])).item()

    comparison = _compare((speed.real, speed.imag, *critical))
    problems = f"{side**2:,} Orr-Sommerfeld matrices, {ORDER} x {ORDER}, complex128"
    summary = [
        ("problems", problems),
        ("device", str(device)),
        ("route", calls[0].route),
        ("time", f"{format_seconds(calls[0].seconds)} for all their eigenvalues, in one call"),
    ]
    show(
        Text("Stability of plane Poiseuille flow\n", style="bold"),
        fields(summary),
        "",
        _draw(stability, critical),
        table(("", "shoal", "Orszag (1971)", "agrees"), comparison, numbers_from=1),
    )
    if any(row[-1] == "no" for row in comparison):
        raise CommandError("the computed values do not agree with Orszag's")
    if picture:
        draw = partial(plots.plot_stability, stability=stability, critical=critical)
        write_outputs({picture: draw})
        show(f"\nwrote {picture}")


def _choose_picture(wanted: Path | None) -> Path | None:
    """Only a picture that was asked for by name is worth stopping for."""
    try:
        plots.check_plot(wanted or _DEFAULT_PICTURE)
    except CommandError as error:
        if wanted:
            raise
        tell(f"no picture this time: {error}")
        return None
    return wanted or _DEFAULT_PICTURE


def _compare(values: tuple[float, ...]) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for value, (name, (published, decimals, near)) in zip(values, _ORSZAG.items(), strict=True):
        verdict = f"to {near:.0e}" if abs(value - published) <= near else "no"
        rows.append((name, f"{value:.{decimals}f}", f"{published:.{decimals}f}", verdict))
    return rows


def _draw(stability: StabilityMap, critical: CriticalPoint) -> Text:
    """The unstable region and its edge, the neutral curve, in characters."""
    coarse = stability.resampled(_ROWS, _COLUMNS)

    def column_of(reynolds: float) -> int:
        return int(abs(np.log(coarse.reynolds / reynolds)).argmin())

    unstable = coarse.growth > 0
    around = np.pad(unstable, 1, mode="edge")
    inside = around[:-2, 1:-1] & around[2:, 1:-1] & around[1:-1, :-2] & around[1:-1, 2:]
    cells = np.where(unstable, np.where(inside, ":", "#"), " ")
    row_of_onset = abs(coarse.wavenumbers - critical.wavenumber).argmin()
    cells[row_of_onset, column_of(critical.reynolds)] = "@"

    lines = ["wavenumber    # neutral curve    : unstable    @ critical point"]
    for row in reversed(range(_ROWS)):
        label = f"{coarse.wavenumbers[row]:.1f} +" if row % 3 == 0 else "|"
        lines.append(f"{label:>6}{''.join(cells[row])}".rstrip())
    axis, labels = ["-"] * _COLUMNS, ""
    for tick in stability.TICKS:
        axis[column_of(tick)] = "+"
        labels = labels.ljust(column_of(tick) + 4) + f"{tick:,}"
    lines += [f"     +{''.join(axis)}", labels, "Reynolds number".center(_COLUMNS + 12).rstrip()]
    text = Text("\n".join(lines) + "\n")
    for pattern, style in (("#+", "bold red"), (":+", "red"), ("@", "bold yellow")):
        text.highlight_regex(pattern, style)
    return text
