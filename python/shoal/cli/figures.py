"""What a command tells of its results: figures for the summary, and a picture of a spectrum."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from functools import partial
from operator import itemgetter
from pathlib import Path

import numpy as np

import shoal
from shoal._tolerance import default_rtol
from shoal.cli import plots, residuals
from shoal.cli.devices import Array
from shoal.cli.terminal import format_number, format_value

Rows = list[tuple[str, str]]
Named = Mapping[str, Array]


@dataclass(frozen=True)
class Figures:
    """Only the matrices that did not fail count."""

    values: Callable[[Named], Array]  # a row for each matrix, from the operands and outputs
    rows: Callable[[Array, Array], Rows]  # given at least one value, and the input
    plot: Callable[[Path, Array, str], None] | None = None
    title: str = ""


def span(counts: Array) -> str:
    least, most = counts.min(), counts.max()
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def _zero_level(a: Array) -> float:
    """Relative to the largest value."""
    m, n = a.shape[-2:]
    return default_rtol(m, n, float(np.finfo(a.dtype).eps))


def _relative(values: Array) -> Array:
    largest = abs(values).max(axis=-1, keepdims=True).astype(np.float64)
    return np.asarray(values / np.where(largest > 0, largest, 1))


def _condition(relative: Array, level: float) -> tuple[str, str]:
    least = float(abs(relative).min())
    text = format_number(1 / least) if least else "inf"
    remarks = ["the worst"] * (len(relative) > 1) + ["singular to rounding"] * (0 < least <= level)
    return "condition number", f"{text} ({', '.join(remarks)})" if remarks else text


def _complex_figures(w: Array, _a: Array) -> Rows:
    w = w.ravel()
    with np.errstate(over="ignore"):
        largest = w[abs(w).argmax()]
    return [
        ("largest eigenvalue", format_value(largest)),
        ("rightmost eigenvalue", format_value(w[w.real.argmax()])),
    ]


def _real_figures(w: Array, a: Array) -> Rows:
    relative, level = _relative(w), _zero_level(a)
    signs = {
        "negative": relative < -level,
        "zero to rounding": abs(relative) <= level,
        "positive": relative > level,
    }
    counts = (f"{span(found.sum(axis=-1))} {name}" for name, found in signs.items())
    return [
        ("smallest eigenvalue", format_value(w.min())),
        ("largest eigenvalue", format_value(w.max())),
        ("signs", ", ".join(counts)),
        _condition(relative, level),
    ]


def _singular_figures(s: Array, a: Array) -> Rows:
    return [
        ("largest singular value", format_value(s.max())),
        ("smallest singular value", format_value(s.min())),
        _rank(s, a, "values"),
        _condition(_relative(s), _zero_level(a)),
    ]


def _rank(values: Array, a: Array, what: str) -> tuple[str, str]:
    level = _zero_level(a)
    rank = span((_relative(values) > level).sum(axis=-1))
    return "rank", f"{rank} of {values.shape[-1]:,} ({what} over {level:.2g} of the largest)"


def _schur_values(named: Named) -> Array:
    t = named["t"]
    w = np.diagonal(t, 0, -2, -1).astype(np.result_type(t.dtype, np.complex64))
    matrix, first = np.nonzero(np.diagonal(t, -1, -2, -1))
    pair = first[:, None] + np.arange(2)
    blocks = t[matrix[:, None, None], pair[:, :, None], pair[:, None, :]]
    w[matrix[:, None], pair] = shoal.linalg.eigvals(blocks, backend="native")
    return w


def _diagonal(name: str, named: Named) -> Array:
    return np.asarray(abs(np.diagonal(named[name], 0, -2, -1)))


def _revealing_diagonal(named: Named) -> Array:
    """Without pivoting, the diagonal of R does not tell the rank."""
    return _diagonal("r", named)[:, : None if "p" in named else 0]


def _pivot_figures(pivots: Array, _a: Array) -> Rows:
    rows = [("pivots", f"{format_value(pivots.min())} to {format_value(pivots.max())} in modulus")]
    if singular := np.count_nonzero(~pivots.all(axis=-1)):
        rows.append(("singular", f"{singular:,} of {len(pivots):,} (U has a zero on its diagonal)"))
    return rows


def _condition_figures(conditions: Array, a: Array) -> Rows:
    remark = "in the 1-norm" + ", the worst" * (len(conditions) > 1)
    rows = [("condition number", f"{format_number(conditions.max())} ({remark})")]
    if hopeless := np.count_nonzero(conditions * np.finfo(a.dtype).eps >= 1):
        count = f"{hopeless:,} of {len(conditions):,}"
        rows.append(("warning", f"{count} singular to rounding: x may have no correct digits"))
    return rows


def _fit(named: Named) -> Array:
    misfits = residuals.misfits(named["a"], named["b"], named["x"])
    return np.stack([named["rank"], misfits], axis=-1)


def _fit_figures(fits: Array, a: Array) -> Rows:
    ranks, misfits = fits.T
    return [
        ("rank", f"{span(ranks.astype(int))} of {min(a.shape[-2:]):,}"),
        ("largest |b - A x|", format_value(misfits.max().astype(a.real.dtype))),
    ]


def _format_determinant(sign: Array, logabsdet: Array) -> str:
    """In any range, and to the digits that a rounded logarithm leaves."""
    if not sign:
        return "0"
    rounding = float(np.finfo(logabsdet.dtype).eps) * max(abs(float(logabsdet)), 1)
    digits = int(np.clip(-math.log10(rounding) - 1, 1, 10))
    modulus = Context(digits, Emin=MIN_EMIN, Emax=MAX_EMAX).exp(Decimal(float(logabsdet)))
    mantissa, _, exponent = f"{modulus:e}".partition("e")
    if abs(int(exponent)) < np.finfo(sign.dtype).precision:
        return format_value(sign * float(modulus))
    factor = format_value(sign * float(mantissa))
    return f"({factor})e{exponent}" if sign.imag else f"{factor}e{exponent}"


def _determinant_figures(pairs: Array, _a: Array) -> Rows:
    logs = pairs[:, 1].real
    ends = {"smallest in modulus": logs.argmin(), "largest in modulus": logs.argmax()}
    chosen = ends if len(pairs) > 1 else {"determinant": np.intp(0)}
    return [(label, _format_determinant(pairs[i, 0], logs[i])) for label, i in chosen.items()]


COMPLEX = Figures(itemgetter("w"), _complex_figures, plots.plot_spectrum, "Eigenvalues")
SCHUR = Figures(_schur_values, _complex_figures, plots.plot_spectrum, "Eigenvalues")
REAL = Figures(itemgetter("w"), _real_figures, plots.plot_sorted_values, "Eigenvalues")
SINGULAR = Figures(itemgetter("s"), _singular_figures, plots.plot_sorted_values, "Singular values")
RANK = Figures(_revealing_diagonal, lambda values, a: [_rank(values, a, "R's diagonal entries")])
PIVOTS = Figures(partial(_diagonal, "lu"), _pivot_figures)
CONDITION = Figures(lambda named: residuals.condition_numbers(named["a"]), _condition_figures)
FIT = Figures(_fit, _fit_figures)
DETERMINANT = Figures(
    lambda named: np.stack([named["sign"], named["logabsdet"]], axis=-1), _determinant_figures
)
