"""Which eigenvalues or singular values are too close for their vectors to have derivatives.

src/linalg/eigh_cotangent has the same limits.
"""

import math
from math import inf
from typing import Any, NamedTuple

from shoal._derivatives.call import Call
from shoal._derivatives.kinks import Kink

# In roundings of the entries that a value comes from.
_WIDTH = 8
_TF32 = 2.0**-11


def reach(call: Call, values: Any, vectors: Any) -> Any:
    """For each of some orthogonal vectors, the length of the matrix's rows where it lies.

    That is what rounding acts on: the norm in a dense matrix, but a value itself in a diagonal one.
    """
    xp, values = call.xp, abs(call.constant(values))
    shares = abs(call.constant(vectors)) ** 2
    shares = shares / shares.sum(-2)[..., None, :]
    unit = xp.amax(values, -1)[..., None] + float(xp.finfo(values.dtype).tiny)
    rows = xp.sqrt((shares * (values / unit)[..., None, :] ** 2).sum(-1))
    return xp.maximum((shares * rows[..., None]).sum(-2) * unit, values)


class Gaps(NamedTuple):
    """Entry (i, j) of each is about value j and value i, or whatever else it has to avoid."""

    inverse: Any
    """1 / gap, or zero where the rule holds the two vectors still."""
    blurred: Any = None
    """Where rounding could close the gap. These four are None under broadening."""
    doubtful: Any = None
    """Where it is likely to have opened it."""
    noise: Any = None
    equal: Any = None

    def outside(self, call: Call) -> Any:
        """`inverse`, but zero wherever rounding could close the gap."""
        return call.xp.where(self.blurred, 0, self.inverse)


def gaps_of(call: Call, values: Any, reaches: Any, others: Any, other_reaches: Any) -> Gaps:
    """From each of `others`, in rows, to each of `values`, in columns."""
    xp, function = call.xp, call.function
    gaps = values[..., None, :] - others[..., None]
    if function.broadening:
        return Gaps(gaps.conj() / ((gaps * gaps.conj()).real + function.broadening))
    eps, root = call.eps(values), math.sqrt(values.shape[-1])
    sizes, other_sizes, size = (abs(call.constant(x)) for x in (values, others, gaps))
    largest = xp.amax(sizes, -1)[..., None, None]
    both = reaches[..., None, :] + other_reaches[..., None]
    if function.by_subspace:
        both = xp.maximum(both, root * xp.minimum(root * both, largest))
    width = _WIDTH * eps * both + float(xp.finfo(values.dtype).tiny)
    blurred = ~(size > width)
    if function.by_subspace or function.watches == 0:
        return Gaps(call.quotient(gaps, ~blurred), blurred)

    # A gap is judged against its own two values, so that small ones stay distinct.
    own = xp.maximum(sizes[..., None, :], other_sizes[..., None])
    tied = blurred & ~(size > eps**0.5 / 4 * own + float(xp.finfo(values.dtype).tiny))
    inverse = call.quotient(gaps, ~tied)
    if call.may_be_differentiated:  # the square of such a gap may underflow
        inverse = xp.where(blurred, call.constant(inverse), call.quotient(gaps, ~blurred))
    near = blurred | (size <= 4 * _WIDTH * eps * largest)
    null = blurred & (2 * own <= width)
    noise = xp.where(near, abs(call.constant(inverse)) * (eps / root), 0)
    # The loss's own products may be made in TF32, whose errors such gaps magnify most.
    if xp.finfo(values.dtype).bits == 32:
        noise = xp.where(null, noise * (_TF32 / eps), noise)
    return Gaps(inverse, blurred, tied | null, xp.where(tied, inf, noise), size == 0)


def between(call: Call, values: Any, reaches: Any) -> Gaps:
    """Among the values themselves. No value has a gap to itself."""
    gaps = gaps_of(call, values, reaches, values, reaches)
    return where(call, gaps, ~call.on_diagonal(gaps.inverse))._replace(equal=gaps.equal)


def where(call: Call, gaps: Gaps, counts: Any) -> Gaps:
    """With only some pairs left to tell of a kink."""
    blurred, doubtful = (None if x is None else x & counts for x in (gaps.blurred, gaps.doubtful))
    noise = None if gaps.noise is None else call.xp.where(counts, gaps.noise, 0)
    return Gaps(gaps.inverse, blurred, doubtful, noise)


def of_vectors(*gaps: Gaps) -> Kink | None:
    """For the columns that these gaps belong to."""
    if gaps[0].noise is None:
        return None
    parts: Any = ([x.sum(-2)[..., None, :] for x in each[1:4]] for each in gaps)
    blurred, doubtful, noise = map(sum, zip(*parts, strict=True))
    return Kink(blurred > 0, doubtful > 0, noise)


def of_values(call: Call, gaps: Gaps, *others: Gaps) -> Kink | None:
    if gaps.blurred is None:
        return None
    second = sum(each.blurred.sum(-2) for each in (gaps, *others)) > 0
    if gaps.equal is None:
        return Kink(second)
    ones = call.xp.where(gaps.equal, call.xp.ones_like(gaps.noise), 0)
    return Kink(second, mean=ones / ones.sum(-1)[..., None])
