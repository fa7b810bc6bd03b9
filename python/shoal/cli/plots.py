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


def check_plot(path: Path, source: Path | None = None) -> None:
    """Raise now if the picture could not be made later."""
    try:
        importlib.import_module("matplotlib.figure")
    except ImportError as error:
        raise CommandError("plots need matplotlib: pip install matplotlib") from error
    check_output(path, (".png", ".pdf", ".svg"), source)


def _new_axes(title: str, x_label: str, y_label: str) -> Any:
    figures = importlib.import_module("matplotlib.figure")
    axes = figures.Figure(figsize=(8, 5.5), dpi=160, layout="constrained").add_subplot()
    axes.set_title(title, parse_math=False)
    axes.set(xlabel=x_label, ylabel=y_label)
    return axes


def plot_spectrum(path: Path, w: Array, title: str) -> None:
    w = w[np.isfinite(w)].astype(np.complex128)
    # matplotlib's axis limits overflow or collapse near the ends of the range.
    decade = int(np.log10(max(float(largest_part(w[None])), 1e-300))) if w.any() else 0
    decade = decade if abs(decade) > 100 else 0
    w *= 10.0**-decade
    unit = f" / 1e{decade}" if decade else ""
    axes = _new_axes(title, f"real part{unit}", f"imaginary part{unit}")
    crowded = w.size > _MOST_VECTOR_MARKERS
    size = np.clip(120 / np.sqrt(w.size + 1), 0.6, 6)
    axes.plot(
        w.real, w.imag, "o", ms=size, mew=0, alpha=0.3 if crowded else 0.8, rasterized=crowded
    )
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
