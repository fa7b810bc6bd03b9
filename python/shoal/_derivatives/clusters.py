"""Which eigenvalues or singular values are too close for their vectors to have derivatives.

src/linalg/eigh_cotangent has the same limits.
"""

import math
from math import inf
from typing import Any, NamedTuple

from shoal._derivatives.call import Call
from shoal._derivatives.kinks import Kink

# The largest gap within a cluster, in units of eps times the two values' error scales.
_WIDTH = 8
_TF32 = 2.0**-11


def error_scales(call: Call, values: Any, vectors: Any) -> Any:
    """For each value, the size that its rounding error is proportional to.

    It is the mean norm of the matrix's rows, weighted by the squares of the value's vector: about
    the matrix's norm if that is dense, but the value itself if it is diagonal.
    """
    xp, values = call.xp, abs(call.constant(values))
    weights = abs(call.constant(vectors)) ** 2
    weights = weights / weights.sum(-2)[..., None, :]
    unit = xp.amax(values, -1)[..., None] + float(xp.finfo(values.dtype).tiny)
    rows = xp.sqrt((weights * (values / unit)[..., None, :] ** 2).sum(-1))
    return xp.maximum((weights * rows[..., None]).sum(-2) * unit, values)


class Gaps(NamedTuple):
    """Entry (i, j) of each field is about the gap between value j and the i-th of the others."""

    inverse: Any
    """1 / gap, or zero where the rule does not mix the two vectors."""
    clustered: Any = None
    """Where rounding could close the gap. These four are None under broadening."""
    spurious: Any = None
    """Where the gap is probably nothing but rounding error."""
    noise: Any = None
    """The rounding error that a cotangent of 1 brings to the gradient through this gap."""
    equal: Any = None
    """Where the gap is exactly zero."""

    def between_clusters(self, call: Call) -> Any:
        """`inverse`, but zero wherever rounding could close the gap."""
        return call.xp.where(self.clustered, 0, self.inverse)


def gaps_of(call: Call, values: Any, scales: Any, others: Any, other_scales: Any) -> Gaps:
    """From each of `others`, in rows, to each of `values`, in columns."""
    xp, function = call.xp, call.function
    gaps = values[..., None, :] - others[..., None]
    if function.broadening:
        return Gaps(gaps.conj() / ((gaps * gaps.conj()).real + function.broadening))
    eps, root = call.eps(values), math.sqrt(values.shape[-1])
    sizes, other_sizes, size = (abs(call.constant(x)) for x in (values, others, gaps))
    largest = xp.amax(sizes, -1)[..., None, None]
    both = scales[..., None, :] + other_scales[..., None]
    if function.by_subspace:
        both = xp.maximum(both, root * xp.minimum(root * both, largest))
    width = _WIDTH * eps * both + float(xp.finfo(values.dtype).tiny)
    clustered = ~(size > width)
    if function.by_subspace or function.watches == 0:
        return Gaps(call.quotient(gaps, ~clustered), clustered)

    # A gap is judged against its own two values, so that small ones stay distinct.
    own = xp.maximum(sizes[..., None, :], other_sizes[..., None])
    tied = clustered & ~(size > eps**0.5 / 4 * own + float(xp.finfo(values.dtype).tiny))
    inverse = call.quotient(gaps, ~tied)
    if call.may_be_differentiated:  # the square of such a gap may underflow
        inverse = xp.where(clustered, call.constant(inverse), call.quotient(gaps, ~clustered))
    near = clustered | (size <= 4 * _WIDTH * eps * largest)
    null = clustered & (2 * own <= width)
    noise = xp.where(near, abs(call.constant(inverse)) * (eps / root), 0)
    # The loss's own products may be made in TF32, whose errors such gaps magnify most.
    if xp.finfo(values.dtype).bits == 32:
        noise = xp.where(null, noise * (_TF32 / eps), noise)
    return Gaps(inverse, clustered, tied | null, xp.where(tied, inf, noise), size == 0)


def between(call: Call, values: Any, scales: Any) -> Gaps:
    """Among the values themselves. No value has a gap to itself."""
    gaps = gaps_of(call, values, scales, values, scales)
    return where(call, gaps, ~call.on_diagonal(gaps.inverse))._replace(equal=gaps.equal)


def where(call: Call, gaps: Gaps, counts: Any) -> Gaps:
    """The same gaps, of which only those marked in `counts` can cause a kink."""
    clustered, spurious = (
        None if x is None else x & counts for x in (gaps.clustered, gaps.spurious)
    )
    noise = None if gaps.noise is None else call.xp.where(counts, gaps.noise, 0)
    return Gaps(gaps.inverse, clustered, spurious, noise)


def of_vectors(*gaps: Gaps) -> Kink | None:
    """The kink of the vectors whose values have these gaps."""
    if gaps[0].noise is None:
        return None
    parts: Any = ([x.sum(-2)[..., None, :] for x in each[1:4]] for each in gaps)
    clustered, spurious, noise = map(sum, zip(*parts, strict=True))
    return Kink(clustered > 0, spurious > 0, noise)


def of_values(call: Call, gaps: Gaps, *others: Gaps) -> Kink | None:
    if gaps.clustered is None:
        return None
    second = sum(each.clustered.sum(-2) for each in (gaps, *others)) > 0
    if gaps.equal is None:
        return Kink(second)
    ones = call.xp.where(gaps.equal, call.xp.ones_like(gaps.noise), 0)
    return Kink(second, mean=ones / ones.sum(-1)[..., None])
