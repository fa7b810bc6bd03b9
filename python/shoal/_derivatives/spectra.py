"""Derivatives of eigenvalues and their vectors.

The rules hold a cluster's vectors still among themselves. Nearby, such vectors leave the matrix
diagonal only by blocks. What it then has off its diagonal, the *coupling*, is zero here but counts
in the rules' own derivatives.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

from shoal._derivatives import clusters
from shoal._derivatives.call import Call, adjoint, is_complex
from shoal._derivatives.rule import Rule
from shoal._operands import name_of

_LARGEST_FOR_ONE_BLOCK = 256


def free_of_phase(call: Call, v: Any, gv: Any, turn: Any = 0) -> Any:
    """The cotangent of columns before their peaks were made real.

    `turn` is the loss's derivative by the phase of whatever turns with them.
    """
    if not is_complex(v):
        return gv
    xp, fixed = call.xp, call.constant(v)
    # As in src/linalg/blocks/phase.hpp, and a little wider for the rounding since then.
    tie = 1 - (2**-12 if name_of(v.dtype) == "complex64" else 2**-26) - 4 * call.eps(v)
    ties = (fixed.imag == 0) & (fixed.real >= tie * xp.amax(abs(fixed), -2)[..., None, :])
    peak = ties & (call.cast(ties, "int32").cumsum(-2) == 1)
    turn = (turn + (v.conj() * gv).imag.sum(-2)) / xp.where(peak, v.real, 0).sum(-2)
    return gv - xp.where(peak, 1j * turn[..., None, :], 0)


def _coupling(call: Call, gaps: clusters.Gaps, *factors: Any) -> Any:
    """Of the product of the factors, or None if it cannot matter."""
    if gaps.blurred is None or not call.may_be_differentiated:
        return None
    return call.xp.where(gaps.blurred, call.change_of(call.product(*factors)), 0)


def _turning(call: Call, inverse: Any, mixing: Any, coupling: Any) -> Any:
    """Solves the adjoint of the Sylvester equation by which the vectors turn."""

    def change(z: Any, inverse: Any, back: Any) -> Any:
        return inverse * (call.product(back, z) - call.product(z, back))

    if coupling is None:
        return inverse * mixing
    return call.fixed_point(inverse * mixing, change, inverse, adjoint(coupling))


def _eigh_in_few_launches(call: Call, gw: Any, gv: Any) -> Sequence[Any]:
    w, v = call.outputs
    mixing = call.product(adjoint(v), free_of_phase(call, v, gv))
    inner = call.run("eigh_cotangent", v, w, gw, gv, mixing)
    return [call.stored_half(call.product(v, inner, adjoint(v)), call.option("upper"))]


def eigh(call: Call, vectors_matter: bool) -> Rule:
    (w, v), upper, function = call.outputs[:2], call.option("upper"), call.function
    plain = len(call.inputs) == 1 and not (function.broadening or function.by_subspace)
    fuses = call.fuses and function.watches > 0 and w.shape[-1] <= _LARGEST_FOR_ONE_BLOCK
    if vectors_matter and plain and fuses:
        return Rule(functools.partial(_eigh_in_few_launches, call))
    gaps = clusters.Gaps(None)
    if vectors_matter:
        reaches = clusters.reach(call, w, v)
        if len(call.inputs) > 1:  # the rounding of b counts too, the more the longer a vector is
            b, fixed = call.constant(call.inputs[1]), call.constant(v)
            reaches = reaches * (abs(fixed) ** 2 * call.diagonal(b).real[..., None]).sum(-2)
        gaps = clusters.between(call, w, reaches)

    def pull_back(gw: Any, gv: Any) -> Sequence[Any]:
        inner, mixing = call.from_diagonal(call.cast(gw, name_of(v.dtype))), 0
        coupling = None
        if call.may_be_differentiated:
            coupling = _coupling(call, gaps, adjoint(v), call.hermitian(call.inputs[0], upper), v)
        if gv is not None:
            mixing = call.product(adjoint(v), free_of_phase(call, v, gv))
            inner = inner + _turning(call, gaps.inverse, mixing, coupling)
        inners = [inner]
        if len(call.inputs) > 1:
            both = inner * (w[..., None] + w[..., None, :]) + mixing
            if coupling is not None:
                both = both + call.product(inner, coupling) + call.product(coupling, inner)
            inners.append(-both / 2)
        return [call.stored_half(call.product(v, each, adjoint(v)), upper) for each in inners]

    return Rule(pull_back, (clusters.of_values(call, gaps), clusters.of_vectors(gaps)))


class Basis:
    """The eigenvectors `v` of a general matrix, with their `inverse` and the values' `gaps`."""

    def __init__(self, call: Call, a: Any, w: Any, v: Any) -> None:
        xp, eps, self._call = call.xp, call.eps(w), call
        inverse = call.run("inv", v)
        if call.function.broadening:  # an approximation, which is to stay finite
            size = xp.amax(abs(inverse), (-2, -1))
            lacking = ~(size < math.sqrt(xp.finfo(v.dtype).max)) & xp.isfinite(v[..., 0, 0])
            v = xp.where(lacking[..., None, None], call.identity(v), v)
            inverse = call.run("inv", v)
        self.a, self.v, self.inverse = call.cast(a, name_of(v.dtype)), v, inverse

        rows, entries, columns = (abs(call.constant(x)) for x in (inverse, a, v))
        unit = xp.amax(entries, (-2, -1))[..., None] + float(xp.finfo(w.dtype).tiny)
        met = call.product(rows**2, (entries / unit[..., None]) ** 2)
        spread = xp.sqrt((met * columns.mT**2).sum(-1) * w.shape[-1]) * unit
        self.gaps = clusters.between(call, w, abs(call.constant(w)) + spread)
        self.defective: Any = False
        if self.gaps.blurred is not None:
            dependent = ~(xp.amax(rows, -1) < eps**-0.5)
            finite = xp.isfinite(w).all(-1)
            self.defective = (dependent & self.gaps.blurred.any(-2)).any(-1) & finite

    def pull_back(self, gw: Any, gv: Any, unit: Any) -> Any:
        """`unit` has the vectors that gv belongs to."""
        call = self._call
        inner = 0 if gw is None else call.from_diagonal(gw)
        if gv is not None:
            along = unit * (unit.conj() * gv).real.sum(-2)[..., None, :]
            mixing = call.product(adjoint(unit), free_of_phase(call, unit, gv) - along)
            coupling = _coupling(call, self.gaps, self.inverse, self.a, self.v)
            inner = inner + _turning(call, self.gaps.inverse.conj(), mixing, coupling)
        return call.product(adjoint(self.inverse), inner, adjoint(self.v))


def eig(call: Call, vectors_matter: bool) -> Rule:
    (a,), (w, *vectors) = call.inputs, call.outputs
    right = Basis(call, a, w, vectors[-1])
    left = Basis(call, adjoint(a), w.conj(), vectors[0]) if vectors_matter and vectors[1:] else None

    def pull_back(gw: Any, *gvectors: Any) -> Sequence[Any]:
        ga = right.pull_back(gw, gvectors[-1], vectors[-1])
        if left is not None and gvectors[0] is not None:
            ga = ga + adjoint(left.pull_back(None, gvectors[0], vectors[0]))
        return (ga,)

    kinks = clusters.of_values(call, right.gaps), *[clusters.of_vectors(right.gaps)] * len(vectors)
    return Rule(pull_back, kinks, right.defective)
