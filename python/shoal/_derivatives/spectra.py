"""Derivatives of eigenvalues and their vectors.

The rules do not rotate a cluster's vectors among themselves. So for a nearby matrix those vectors
give a block diagonal form, not a diagonal one. Its off-diagonal part, the *coupling*, is zero at
the matrix itself, but enters the higher derivatives.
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


def pull_back_phase(call: Call, v: Any, gv: Any, gphase: Any = 0) -> Any:
    """Pulls gv back through the scaling that makes each column's largest component real.

    `gphase` is the loss's derivative by the phase of any other output that is scaled with them.
    """
    if not is_complex(v):
        return gv
    xp, fixed = call.xp, call.constant(v)
    # As in src/team/phase.hpp, and a little wider for the rounding since then.
    tie = 1 - (2**-12 if name_of(v.dtype) == "complex64" else 2**-26) - 4 * call.eps(v)
    ties = (fixed.imag == 0) & (fixed.real >= tie * xp.amax(abs(fixed), -2)[..., None, :])
    largest = ties & (call.cast(ties, "int32").cumsum(-2) == 1)
    gphase = (gphase + (v.conj() * gv).imag.sum(-2)) / xp.where(largest, v.real, 0).sum(-2)
    return gv - xp.where(largest, 1j * gphase[..., None, :], 0)


def _coupling(call: Call, gaps: clusters.Gaps, *factors: Any) -> Any:
    """The change of the factors' product within clusters, or None if it cannot matter."""
    if gaps.clustered is None or not call.may_be_differentiated:
        return None
    return call.xp.where(gaps.clustered, call.change_of(call.product(*factors)), 0)


def _solve_sylvester(call: Call, inverse: Any, projected: Any, coupling: Any) -> Any:
    """Solves the adjoint of the Sylvester equation for the change of the vectors."""

    def change(z: Any, inverse: Any, back: Any) -> Any:
        return inverse * (call.product(back, z) - call.product(z, back))

    if coupling is None:
        return inverse * projected
    return call.fixed_point(inverse * projected, change, inverse, adjoint(coupling))


def _fused_eigh(call: Call, gw: Any, gv: Any) -> Sequence[Any]:
    w, v = call.outputs
    projected = call.product(adjoint(v), pull_back_phase(call, v, gv))
    inner = call.run("eigh_cotangent", v, w, gw, gv, projected)
    return [call.stored_half(call.product(v, inner, adjoint(v)), call.option("upper"))]


def eigh(call: Call, vectors_matter: bool) -> Rule:
    (w, v), upper, function = call.outputs[:2], call.option("upper"), call.function
    plain = len(call.inputs) == 1 and not (function.broadening or function.by_subspace)
    fuses = call.fuses and function.watches > 0 and w.shape[-1] <= _LARGEST_FOR_ONE_BLOCK
    if vectors_matter and plain and fuses:
        return Rule(functools.partial(_fused_eigh, call))
    gaps = clusters.Gaps(None)
    if vectors_matter:
        scales = clusters.error_scales(call, w, v)
        if len(call.inputs) > 1:  # the rounding of b counts too, the more the longer a vector is
            b, fixed = call.constant(call.inputs[1]), call.constant(v)
            scales = scales * (abs(fixed) ** 2 * call.diagonal(b).real[..., None]).sum(-2)
        gaps = clusters.between(call, w, scales)

    def pull_back(gw: Any, gv: Any) -> Sequence[Any]:
        inner, projected = call.from_diagonal(call.cast(gw, name_of(v.dtype))), 0
        coupling = None
        if call.may_be_differentiated:
            coupling = _coupling(call, gaps, adjoint(v), call.hermitian(call.inputs[0], upper), v)
        if gv is not None:
            projected = call.product(adjoint(v), pull_back_phase(call, v, gv))
            inner = inner + _solve_sylvester(call, gaps.inverse, projected, coupling)
        inners = [inner]
        if len(call.inputs) > 1:
            both = inner * (w[..., None] + w[..., None, :]) + projected
            if coupling is not None:
                both = both + call.product(inner, coupling) + call.product(coupling, inner)
            inners.append(-both / 2)
        return [call.stored_half(call.product(v, each, adjoint(v)), upper) for each in inners]

    return Rule(pull_back, (clusters.of_values(call, gaps), clusters.of_vectors(gaps)))


def error_scales(call: Call, a: Any, w: Any, inverse: Any, v: Any) -> Any:
    """The sizes that the rounding errors of a general matrix's eigenvalues are proportional to."""
    xp = call.xp
    rows, entries, columns = (abs(call.constant(x)) for x in (inverse, a, v))
    unit = xp.amax(entries, (-2, -1))[..., None] + float(xp.finfo(w.dtype).tiny)
    weighted = call.product(rows**2, (entries / unit[..., None]) ** 2)
    return abs(call.constant(w)) + xp.sqrt((weighted * columns.mT**2).sum(-1) * w.shape[-1]) * unit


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

        rows = abs(call.constant(inverse))
        self.gaps = clusters.between(call, w, error_scales(call, a, w, inverse, v))
        self.defective: Any = False
        if self.gaps.clustered is not None:
            dependent = ~(xp.amax(rows, -1) < eps**-0.5)
            finite = xp.isfinite(w).all(-1)
            self.defective = (dependent & self.gaps.clustered.any(-2)).any(-1) & finite

    def pull_back(self, gw: Any, gv: Any, unit: Any) -> Any:
        """The cotangent of the matrix. `unit` holds the normalized vectors that gv belongs to."""
        call = self._call
        inner = 0 if gw is None else call.from_diagonal(gw)
        if gv is not None:
            along = unit * (unit.conj() * gv).real.sum(-2)[..., None, :]
            projected = call.product(adjoint(unit), pull_back_phase(call, unit, gv) - along)
            coupling = _coupling(call, self.gaps, self.inverse, self.a, self.v)
            inner = inner + _solve_sylvester(call, self.gaps.inverse.conj(), projected, coupling)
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
