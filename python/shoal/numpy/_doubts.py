"""Finds the matrices for which rounding decides between a result and an exception or a warning.

shoal does not round as LAPACK does, so NumPy or SciPy computes those. Each function gives a flag
for each matrix. A NaN, or a square that overflows or underflows, sets the flag.
"""

from typing import Any

import numpy as np

from shoal.numpy._running import Stack

_EPS = {char: float(np.finfo(char).eps) for char in "fdFD"}
# A pivot that cancellation has made this small, beside its matrix, may be zero for LAPACK.
_LEAST_PIVOT = {char: eps**0.75 for char, eps in _EPS.items()}


def eps(a: Stack) -> float:
    return _EPS[a.dtype.char]


def squares(a: Stack) -> Any:
    """The square of each Frobenius norm. Reductions over short axes are slower."""
    rows = a.reshape(len(a), -1)
    if a.dtype.kind == "c":
        rows = np.ascontiguousarray(rows).view(a.real.dtype)
    return np.einsum("ij,ij->i", rows, rows)


def _diagonals(a: Stack) -> Stack:
    """Their moduli, with the batch as the last axis, where NumPy's loops are long."""
    return np.abs(a.diagonal(0, 1, 2).T, order="C")


def not_finite(x: Stack) -> Any:
    return ~np.isfinite(squares(x))


def singular(a: Stack, lu: Stack) -> Any:
    least = np.minimum.reduce(_diagonals(lu))
    return ~(least > np.sqrt(squares(a)) * _LEAST_PIVOT[a.dtype.char]) | (least < 1e-150)


def singular_by_inverse(a: Stack, inverse: Stack) -> Any:
    return ~(squares(a) * squares(inverse) < _LEAST_PIVOT[a.dtype.char] ** -2)


def semidefinite(a: Stack, factor: Stack) -> Any:
    pivots = _diagonals(factor)
    pivots *= pivots
    return ~np.logical_and.reduce(pivots > _diagonals(a) * _LEAST_PIVOT[a.dtype.char])


def ill_conditioned(a: Stack, inverse: Stack) -> Any:
    """SciPy warns where its estimate of the condition number, in the 1-norm, passes 1 / eps."""
    flags = ~(squares(a) * squares(inverse) < (4 * eps(a) * a.shape[-1]) ** -2)
    if np.count_nonzero(flags):
        a, inverse = abs(a[flags]), abs(inverse[flags])
        norms = [a.sum(axis).max(1) * inverse.sum(axis).max(1) for axis in (1, 2)]
        flags[flags] = ~(np.maximum(*norms) < 1 / (4 * eps(a)))
    return flags


def barely_complex(a: Stack, w: Stack) -> Any:
    """Those with pairs of eigenvalues, if all of the pairs are so close that they may be real.

    A stack whose eigenvalues are all real gets results of a real dtype.
    """
    if a.dtype.kind == "c":
        return False
    pairs = squares(np.ascontiguousarray(w.imag))
    if np.count_nonzero(pairs > squares(a) * eps(a) ** 0.5):
        return False
    return w.imag.any(1) if np.count_nonzero(w.imag) else False
