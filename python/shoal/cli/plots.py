"""Pictures. matplotlib is optional, so it is imported only when one is asked for."""

import importlib
from pathlib import Path
from typing import Any

import numpy as np

from shoal.cli.devices import Array
from shoal.cli.outputs import check_output
from shoal.cli.poiseuille import CriticalPoint, StabilityMap
from shoal.cli.residuals import largest_part
from shoal.cli.terminal import CommandError

_MOST_VECTOR_MARKERS = 20_000
_WIDE_RANGE = 100  # values further apart get a logarithmic axis


def check_plot(path: Path, *sources: Path) -> None:
    """Raise now if the picture could not be made later."""
    try:
        importlib.import_module("matplotlib.figure")
    except ImportError as error:
        raise CommandError("plots need matplotlib: pip install matplotlib") from error
    check_output(path, (".png", ".pdf", ".svg"), *sources)


def title_for(what: str, name: str) -> str:
    """Without the file's name if the font lacks its script, and would draw boxes."""
    fonts = importlib.import_module("matplotlib.font_manager")
    drawn = fonts.get_font(fonts.findfont(fonts.FontProperties())).get_charmap()
    return f"{what} of {name}" if all(ord(letter) in drawn for letter in name) else what


def _new_axes(title: str, x_label: str, y_label: str) -> Any:
    figures = importlib.import_module("matplotlib.figure")
    axes = figures.Figure(figsize=(8, 5.5), dpi=160, layout="constrained").add_subplot()
    axes.set_title(title, parse_math=False)
    axes.set(xlabel=x_label, ylabel=y_label)
    return axes


def _in_range(values: Array) -> tuple[Array, str]:
    """Scaled if need be, with the words for a label: axes fail near the ends of the range."""
    values = values.astype(np.result_type(values.dtype, np.float64))
    largest = float(largest_part(values.reshape(1, -1)))
    decade = int(np.log10(max(largest, 1e-300))) if largest else 0
    return (values * 10.0**-decade, f" / 1e{decade}") if abs(decade) > 100 else (values, "")


def plot_spectrum(path: Path, w: Array, title: str) -> None:
    w, unit = _in_range(w[np.isfinite(w)])
    axes = _new_axes(title, f"real part{unit}", f"imaginary part{unit}")
    crowded = w.size > _MOST_VECTOR_MARKERS
    size = np.clip(120 / np.sqrt(w.size + 1), 0.6, 6)
    axes.plot(
        w.real, w.imag, "o", ms=size, mew=0, alpha=0.3 if crowded else 0.8, rasterized=crowded
    )
    axes.grid(color="0.9")
    axes.figure.savefig(path)


def plot_speed_ups(path: Path, groups: dict[str, list[float]], title: str) -> None:
    """A dot for each case. Those left of the line are losses."""
    axes = _new_axes(title, "times as fast as the fastest peer", "")
    axes.figure.set_figheight(max(axes.figure.get_figheight(), 1 + len(groups) / 5))
    axes.set_axisbelow(True)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.axvline(1, color="0.3", lw=1)
    for row, ratios in enumerate(groups.values()):
        colours = ["C0" if ratio >= 1 else "C3" for ratio in ratios]
        axes.scatter(ratios, [-row] * len(ratios), c=colours, alpha=0.6, linewidths=0)
    low, high = axes.get_xlim()
    axes.set_xlim(min(low, 0.5), max(high, 10))
    axes.set_ylim(-len(groups), 1)
    axes.set_yticks(-np.arange(len(groups)), list(groups))
    axes.grid(color="0.9")
    axes.figure.savefig(path)


def plot_sorted_values(path: Path, values: Array, title: str) -> None:
    """Each value against its index. Of a stack, the median and the range at each index."""
    values, unit = _in_range(values)
    axes = _new_axes(title, "index", f"value{unit}")
    if values.size:
        positive = values[values > 0]
        if positive.size and values.min() >= 0 and positive.max() > _WIDE_RANGE * positive.min():
            axes.set_yscale("log")
            if zeros := values.size - positive.size:
                axes.set_xlabel(f"index (zeros lie below the axis: {zeros:,})")
        index = np.arange(values.shape[-1])
        size = np.clip(60 / np.sqrt(len(index)), 1.5, 6)
        axes.plot(index, np.median(values, axis=0), "o", ms=size, mew=0, label="median")
        if len(values) > 1:
            label = f"range over {len(values):,} matrices"
            axes.vlines(index, values.min(axis=0), values.max(axis=0), alpha=0.4, label=label)
            axes.legend()
    axes.locator_params(axis="x", integer=True)
    axes.grid(color="0.9")
    axes.figure.savefig(path)


def plot_stability(path: Path, stability: StabilityMap, critical: CriticalPoint) -> None:
    axes = _new_axes(
        f"Plane Poiseuille flow: {stability.growth.size:,} Orr-Sommerfeld problems",
        "Reynolds number",
        r"wavenumber $\alpha$",
    )
    smooth = stability.resampled(400, 400)
    grid = (smooth.reynolds, smooth.wavenumbers, smooth.growth)
    peak = np.ceil(smooth.growth.max() * 500) / 500
    levels = np.linspace(-2 * peak, peak, 31)
    norm = importlib.import_module("matplotlib.colors").TwoSlopeNorm(0, -2 * peak, peak)
    filled = axes.contourf(*grid, levels=levels, norm=norm, cmap="RdBu_r", extend="min")
    axes.contour(*grid, levels=[0], colors="black", linewidths=1.6)
    bar = axes.figure.colorbar(filled, ticks=levels[::5], pad=0.02)
    bar.set_label("Im c of the least stable wave (unstable above 0)")
    bar.ax.axhline(0, color="black", linewidth=1.6)
    point = (critical.reynolds, critical.wavenumber)
    axes.plot(*point, "o", color="gold", mec="black", ms=8)
    axes.annotate(
        f"first instability\nRe = {point[0]:.2f}\n$\\alpha$ = {point[1]:.5f}",
        point,
        xytext=(-12, 0),
        textcoords="offset points",
        ha="right",
        va="center",
        bbox={"boxstyle": "round", "facecolor": "white", "edgecolor": "none", "alpha": 0.85},
    )
    axes.set_xscale("log")
    axes.tick_params(which="minor", labelbottom=False)
    axes.set_xticks(stability.TICKS, [f"{tick:,}" for tick in stability.TICKS])
    axes.figure.savefig(path)
