"""Kinks: the points where an output has no derivative, and what they do to a loss.

At a kink a rule still gives finite numbers, those of the outputs that change least. A loss that
uses only differentiable entries gets its exact derivative from them, and any other loss must get
NaN. In forward mode the other entries get tangents of NaN. In reverse mode, a nonzero cotangent
shows that one is used.
"""

import functools
import operator
from collections.abc import Sequence
from math import inf, nan
from typing import Any, NamedTuple

from shoal._derivatives.call import is_complex


class Kink(NamedTuple):
    """Of one output. Each array has the batch's dimensions, and broadcasts to that output."""

    second: Any
    """The entries that have no second derivative."""
    first: Any = None
    """Those of them that have no first one either."""
    noise: Any = None
    """The rounding error that a cotangent of 1 brings to the result. Infinite where `first` is
    certain, and otherwise large where two values are too close for some losses but not for all."""
    mean: Any = None
    """For values: a matrix that averages those which are equal. See `_is_asymmetric_at_ties`."""


Kinks = Sequence[Kink | None]


def certain(xp: Any, entries: Any) -> Kink:
    """A kink at which these entries have no derivative of any order."""
    return Kink(entries, entries, xp.where(entries, inf, 0.0))


def _per_matrix(reduce: Any, a: Any, depth: int) -> Any:
    return reduce(a, tuple(range(depth, a.ndim))) if a.ndim > depth else a


def for_entries(flags: Any, a: Any) -> Any:
    """One value for each matrix, made to broadcast against `a`."""
    return flags[(..., *[None] * (a.ndim - flags.ndim))]


def anchor(xp: Any, inputs: Sequence[Any], depth: int) -> Any:
    """For each matrix, a real number that depends on all of these, which have the whole batch."""
    parts = (a.real + a.imag if is_complex(a) else a for a in inputs)
    return sum(_per_matrix(xp.sum, part, depth) for part in parts)


def is_ignored(xp: Any, cotangents: Sequence[Any], depth: int) -> Any:
    """For each matrix, whether all its cotangents are zero. `depth` counts batch dimensions."""
    zero = [_per_matrix(xp.all, g == 0, depth) for g in cotangents if g is not None]
    return functools.reduce(operator.and_, zero or [True])


def lacks_second(xp: Any, kinks: Kinks, cotangents: Sequence[Any], depth: int) -> Any:
    """Whether the loss uses an entry that has no second derivative."""
    lacks: Any = False
    for kink, g in zip(kinks, cotangents, strict=True):
        if kink is not None and g is not None:
            lacks = lacks | _per_matrix(xp.any, kink.second & (g != 0), depth)
    return lacks


def _is_asymmetric_at_ties(xp: Any, mean: Any, g: Any) -> Any:
    """V f(w) V^H uses the vectors of a cluster where f is zero, yet gives them no cotangent.

    It shows in the values: their cotangents differ, as those of a symmetric function never do.
    """
    average = (xp.where(mean > 0, g[..., None, :], 0) * mean).sum(-1)
    return (abs(g - average) > float(xp.finfo(g.dtype).eps) ** 0.5 * abs(g)).any(-1)


def lacks_first(xp: Any, kinks: Kinks, cotangents: Sequence[Any], found: Any, depth: int) -> Any:
    """Whether `found`, an input's cotangent, is wrong in its leading digits."""
    lacks: Any = False
    given = [(kink, g) for kink, g in zip(kinks, cotangents, strict=True) if kink and g is not None]
    noisy = [(kink.noise, g) for kink, g in given if kink.noise is not None]
    if not noisy:
        return lacks
    limits = xp.finfo(found.dtype)
    unit = _per_matrix(xp.amax, abs(found), depth) + float(limits.tiny)

    def square(sizes: Any) -> Any:
        return _per_matrix(xp.sum, (sizes / for_entries(unit, sizes)) ** 2, depth)

    error = sum(square(xp.where(g == 0, 0, abs(g) * noise)) for noise, g in noisy)
    lacks = error > float(limits.eps) ** 0.5 * square(abs(found))
    for kink, g in given:
        lacks = lacks if kink.mean is None else lacks | _is_asymmetric_at_ties(xp, kink.mean, g)
    return lacks


def spoil(xp: Any, a: Any, flags: Any) -> Any:
    """NaN for the matrices that are flagged, in their derivatives too."""
    if flags is False:
        return a
    return a * for_entries(xp.where(flags, nan, xp.ones_like(flags, dtype=a.real.dtype)), a)


def clear(xp: Any, a: Any, ignored: Any) -> Any:
    """Zeroes the NaN cotangents of the failed matrices that the loss does not use."""
    return xp.where(for_entries(ignored, a) & ~xp.isfinite(a), 0, a)
