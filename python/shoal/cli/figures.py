"""What a command tells of its results: figures for the summary, and a picture of a spectrum."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import shoal
from shoal._tolerance import default_rtol
from shoal.cli import plots, residuals
from shoal.cli.devices import Array
from shoal.cli.terminal import format_number, format_value


class Figure(NamedTuple):
    """A line of the summary."""

    label: str
    text: str
    value: Any = None  # for scripts, if they get it
    key: str = ""  # its name for them, where that is not the label


Rows = list[Figure]
Named = Mapping[str, Array]


@dataclass(frozen=True)
class Figures:
    """Only the matrices that did not fail count."""

    values: Callable[[Named], Array]  # a row for each matrix, from the operands and outputs
    rows: Callable[[Array, Array], Rows]  # given at least one value, and the input
    plot: Callable[[Path, Array, str], None] | None = None
    title: str = ""


def _span(counts: Array) -> str:
    least, most = counts.min(), counts.max()
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def _ends(counts: Array) -> list[int]:
    return [int(counts.min()), int(counts.max())]


def count(label: str, counts: Array, remark: str = "") -> Figure:
    """The least and the most in the stack."""
    return Figure(label, f"{_span(counts)}{remark}", _ends(counts))


def _number(label: str, value: Any, key: str = "") -> Figure:
    return Figure(label, format_value(value), value, key)


def _zero_level(a: Array) -> float:
    """Relative to the largest value."""
    m, n = a.shape[-2:]
    return default_rtol(m, n, float(np.finfo(a.dtype).eps))


def _relative(values: Array) -> Array:
    largest = abs(values).max(axis=-1, keepdims=True).astype(np.float64)
    return np.asarray(values / np.where(largest > 0, largest, 1))


def _condition(relative: Array, level: float) -> Figure:
    least = float(abs(relative).min())
    value = 1 / least if least else math.inf
    text = format_number(value)
    remarks = ["the worst"] * (len(relative) > 1) + ["singular to rounding"] * (0 < least <= level)
    return Figure("condition number", f"{text} ({', '.join(remarks)})" if remarks else text, value)


def _complex_figures(w: Array, _a: Array) -> Rows:
    w = w.ravel()
    with np.errstate(over="ignore"):
        largest = w[abs(w).argmax()]
    return [
        _number("largest eigenvalue", largest),
        _number("rightmost eigenvalue", w[w.real.argmax()]),
    ]


def _real_figures(w: Array, a: Array) -> Rows:
    relative, level = _relative(w), _zero_level(a)
    signs = {
        "negative": relative < -level,
        "zero to rounding": abs(relative) <= level,
        "positive": relative > level,
    }
    counts = {name: found.sum(axis=-1) for name, found in signs.items()}
    text = ", ".join(f"{_span(each)} {name}" for name, each in counts.items())
    return [
        _number("smallest eigenvalue", w.min()),
        _number("largest eigenvalue", w.max()),
        Figure("signs", text, {name.split()[0]: _ends(each) for name, each in counts.items()}),
        _condition(relative, level),
    ]


def _singular_figures(s: Array, a: Array) -> Rows:
    return [
        _number("largest singular value", s.max()),
        _number("smallest singular value", s.min()),
        _rank(s, a, "values"),
        _condition(_relative(s), _zero_level(a)),
    ]


def _rank(values: Array, a: Array, what: str) -> Figure:
    level = _zero_level(a)
    remark = f" of {values.shape[-1]:,} ({what} over {level:.2g} of the largest)"
    return count("rank", (_relative(values) > level).sum(axis=-1), remark)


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
    ends = pivots.min(), pivots.max()
    rows = [Figure("pivots", f"{' to '.join(map(format_value, ends))} in modulus", ends)]
    if singular := np.count_nonzero(~pivots.all(axis=-1)):
        text = f"{singular:,} of {len(pivots):,} (U has a zero on its diagonal)"
        rows.append(Figure("singular", text, singular))
    return rows


def _condition_figures(conditions: Array, a: Array) -> Rows:
    remark = "in the 1-norm" + ", the worst" * (len(conditions) > 1)
    worst = conditions.max()
    rows = [Figure("condition number", f"{format_number(worst)} ({remark})", worst)]
    if hopeless := np.count_nonzero(conditions * np.finfo(a.dtype).eps >= 1):
        share = f"{hopeless:,} of {len(conditions):,}"
        text = f"{share} singular to rounding: x may have no correct digits"
        rows.append(Figure("warning", text, hopeless, "singular_to_rounding"))
    return rows


def _fit(named: Named) -> Array:
    misfits = residuals.misfits(named["a"], named["b"], named["x"])
    return np.stack([named["rank"], misfits], axis=-1)


def _fit_figures(fits: Array, a: Array) -> Rows:
    ranks, misfits = fits.T
    return [
        count("rank", ranks.astype(int), f" of {min(a.shape[-2:]):,}"),
        _number("largest |b - A x|", misfits.max().astype(a.real.dtype), "largest_misfit"),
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
    return [
        Figure(label, _format_determinant(sign, log), {"sign": sign, "logabsdet": log})
        for label, sign, log in ((label, pairs[i, 0], logs[i]) for label, i in chosen.items())
    ]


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
