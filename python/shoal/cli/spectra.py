"""What a command tells of each kind of spectrum: figures for the summary, and a picture."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shoal.cli import plots
from shoal.cli.devices import Array
from shoal.cli.terminal import format_number, format_value

Rows = list[tuple[str, str]]


@dataclass(frozen=True)
class Spectrum:
    """Both functions take a row of values for each matrix that did not fail."""

    title: str
    figures: Callable[[Array, int], Rows]  # given at least one value, and the longer side
    plot: Callable[[Path, Array, str], None]


def _span(counts: Array) -> str:
    least, most = counts.min(), counts.max()
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def _zero_level(values: Array, longer: int) -> float:
    """Relative to the largest value. NumPy's rule alone would give a very tall matrix no rank."""
    eps = float(np.finfo(values.dtype).eps)
    return min(longer * eps, math.sqrt(eps))


def _relative(values: Array) -> Array:
    largest = abs(values).max(axis=-1, keepdims=True).astype(np.float64)
    return np.asarray(values / np.where(largest > 0, largest, 1))


def _condition(relative: Array, level: float) -> tuple[str, str]:
    least = float(abs(relative).min())
    text = format_number(1 / least) if least else "inf"
    remarks = ["the worst"] * (len(relative) > 1) + ["singular to rounding"] * (0 < least <= level)
    return "condition number", f"{text} ({', '.join(remarks)})" if remarks else text


def _complex_figures(w: Array, _longer: int) -> Rows:
    w = w.ravel()
    with np.errstate(over="ignore"):
        largest = w[abs(w).argmax()]
    return [
        ("largest eigenvalue", format_value(largest)),
        ("rightmost eigenvalue", format_value(w[w.real.argmax()])),
    ]


def _real_figures(w: Array, longer: int) -> Rows:
    relative, level = _relative(w), _zero_level(w, longer)
    signs = {
        "negative": relative < -level,
        "zero to rounding": abs(relative) <= level,
        "positive": relative > level,
    }
    counts = (f"{_span(found.sum(axis=-1))} {name}" for name, found in signs.items())
    return [
        ("smallest eigenvalue", format_value(w.min())),
        ("largest eigenvalue", format_value(w.max())),
        ("signs", ", ".join(counts)),
        _condition(relative, level),
    ]


def _singular_figures(s: Array, longer: int) -> Rows:
    relative, level = _relative(s), _zero_level(s, longer)
    rank = _span((relative > level).sum(axis=-1))
    return [
        ("largest singular value", format_value(s.max())),
        ("smallest singular value", format_value(s.min())),
        ("rank", f"{rank} of {s.shape[-1]:,} (values over {level:.2g} of the largest)"),
        _condition(relative, level),
    ]


COMPLEX = Spectrum("Eigenvalues", _complex_figures, plots.plot_spectrum)
REAL = Spectrum("Eigenvalues", _real_figures, plots.plot_sorted_values)
SINGULAR = Spectrum("Singular values", _singular_figures, plots.plot_sorted_values)
