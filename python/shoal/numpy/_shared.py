"""The stand-ins that serve NumPy and SciPy alike."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from shoal.numpy import _doubts
from shoal.numpy._offers import StandIn
from shoal.numpy._running import Stack, run

_BYTES_OF_A_PART = 2**22


def _in_parts(stand_in: StandIn) -> StandIn:
    """Its LU factors are only looked at, so they need not take as much memory as the stack."""

    @functools.wraps(stand_in)
    def parted(a: Stack, *others: Stack) -> Sequence[Any]:
        if a.nbytes <= _BYTES_OF_A_PART:
            return stand_in(a, *others)
        parts = min(-(-a.nbytes // _BYTES_OF_A_PART), len(a))
        split = [np.array_split(each, parts) for each in (a, *others)]
        return [*map(np.concatenate, zip(*map(stand_in, *split), strict=True))]

    return parted


@_in_parts
def det(a: Stack) -> Sequence[Any]:
    """A determinant is zero just where the library's `inv` raises, and overflows with a warning."""
    value, lu, *_ = run("det", a, factors=True)
    size, limits = abs(value), np.finfo(a.dtype)
    return value, _doubts.singular(a, lu) | ~((size > limits.tiny) & (size < limits.max / 2))


@_in_parts
def slogdet(a: Stack) -> Sequence[Any]:
    sign, logarithm, lu, *_ = run("slogdet", a, factors=True)
    return sign, logarithm, _doubts.singular(a, lu)


@_in_parts
def _solve_each(a: Stack, b: Stack) -> Sequence[Any]:
    x, lu, *_ = run("solve", a, b, factors=True)
    return x, _doubts.singular(a, lu) | _doubts.not_finite(x)


def solve(a: Stack, b: Stack) -> Sequence[Any]:
    if a.strides[0]:
        return _solve_each(a, b)
    lu, pivots, _ = run("lu_factor", a[:1])
    x, _ = run("lu_solve", *(np.broadcast_to(f, (len(a), *f.shape[1:])) for f in (lu, pivots)), b)
    return x, _doubts.singular(a[:1], lu) | _doubts.not_finite(x)


def cholesky(a: Stack, *, upper: bool) -> Sequence[Any]:
    factor, _ = run("cholesky", a, upper=upper)
    return factor, _doubts.semidefinite(a, factor)


def eig(a: Stack, **options: bool) -> Sequence[Any]:
    w, *vectors, info = run("eig", a, **options)
    return w, *vectors, info | _doubts.barely_complex(a, w)
