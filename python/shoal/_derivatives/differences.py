"""Divided differences of an elementwise function at a matrix's eigenvalues.

A quotient of differences cancels where its points are close, and an integral of the derivative
misses a jump or a kink between them. So both are found, and the integral is taken wherever it
differs from the quotient by no more than the quotient's rounding.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from shoal._derivatives.call import Call

# Gauss and Legendre's three points on [0, 1] are 1/2, and this far to either side.
_REACH = math.sqrt(0.15)


class Tables(NamedTuple):
    first: Any
    """f[w_i, w_j] at (i, j)."""
    curvatures: Any
    """f'' at the three points on the way from w_j to w_i, along an axis before the last two."""


def _blend(
    call: Call, ends: tuple[Any, Any], gap: Any, integral: Any, is_smooth: Any, extent: Any
) -> Any:
    """(ends[0] - ends[1]) / gap, or the `integral` that stands for it.

    f may have cancelled within itself. So where it `is_smooth`, its values are allowed the rounding
    of the largest one, and of an argument as large as `extent`.
    """
    xp, eps = call.xp, call.eps(gap)
    high, low, estimate = (call.constant(x) for x in (*ends, integral))
    miss = abs(estimate * gap - (high - low))
    size = abs(high) + abs(low)
    largest = xp.amax(xp.where(xp.isfinite(size), size, 0), (-2, -1))[..., None, None]
    loose = is_smooth & (miss <= 8 * eps * (largest + abs(estimate) * extent))
    integrates = (gap == 0) | (miss <= 4 * eps * size) | loose
    return xp.where(integrates, integral, (ends[0] - ends[1]) / xp.where(gap == 0, 1, gap))


def _extent(call: Call, w: Any) -> Any:
    return 1 + call.xp.amax(abs(w), -1)[..., None, None]


def tabulate(call: Call, f: Callable[[Any], Any], w: Any) -> Tables:
    """`w` is constant. The arrays that f is given end in its shape, so that f may broadcast."""
    xp, slope = call.xp, call.slope(f)
    gaps = w[None].swapaxes(0, -1) - w
    points = xp.stack([w + gaps * (0.5 + side * _REACH) for side in (-1, 0, 1)])
    slopes, curvatures = (
        g(points)[..., None, None, :].swapaxes(0, -3).swapaxes(1, -2)[0, 0]
        for g in (slope, call.slope(slope))
    )
    before, centre, after = (slopes[..., q, :, :] for q in range(3))
    integral = centre + (before - 2 * centre + after) * (5 / 18)

    values, at_ends = f(w), call.constant(slope(w))
    fixed = call.constant(integral)
    simpson = (at_ends[..., None] + at_ends[..., None, :] + 4 * call.constant(centre)) / 6
    is_smooth = abs(simpson - fixed) <= 64 * call.eps(w) * abs(fixed)
    ends, gap = (values[..., None], values[..., None, :]), w[..., None] - w[..., None, :]
    first = _blend(call, ends, gap, integral, is_smooth, _extent(call, w))
    return Tables(first, curvatures)


def second(call: Call, w: Any, tables: Tables) -> Any:
    """f[w_i, w_k, w_j] at (i, k, j), for an ascending `w`.

    That is half the mean of f'' under a triangular density with those three corners (Hermite and
    Genocchi). The parabola through the table's three points stands for f''.
    """
    xp, steps = call.xp, call.arange(w.shape[-1])
    i, k, j = steps[:, None, None], steps[:, None], steps
    low, high = xp.minimum(xp.minimum(i, k), j), xp.maximum(xp.maximum(i, k), j)
    middle = i + k + j - low - high
    span = w[..., high] - w[..., low]
    place = (w[..., middle] - w[..., low]) / xp.where(span == 0, 1, span)
    before, centre, after = (tables.curvatures[..., q, :, :][..., high, low] for q in range(3))
    tilt = (after - before) / (2 * _REACH)
    bend = (after - 2 * centre + before) / (2 * _REACH**2)
    mean = centre + tilt * (2 * place - 1) / 6 + bend * (2 * place * (place - 1) + 1) / 12
    is_smooth = abs(call.constant(bend)) <= call.eps(w) ** 0.5 * abs(call.constant(centre))
    ends = tables.first[..., high, middle], tables.first[..., middle, low]
    return _blend(call, ends, span, mean / 2, is_smooth, _extent(call, w)[..., None])
