"""Derivatives of singular values and their vectors, and of what is made from them.

Clusters are dealt with as in spectra.py. Here a value must also keep away from the negatives of the
others and, in a matrix that is not square, from zero.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from shoal._derivatives import clusters, kinks
from shoal._derivatives.call import Call, adjoint, is_complex
from shoal._derivatives.kinks import Kink
from shoal._derivatives.rule import Rule
from shoal._derivatives.spectra import free_of_phase


def _halves(a: Any) -> tuple[Any, Any]:
    """The Hermitian one and the skew one."""
    return (a + adjoint(a)) / 2, (a - adjoint(a)) / 2


def _outside(call: Call, u: Any, x: Any) -> Any:
    return x - call.product(u, call.product(adjoint(u), x))


class _Tall(NamedTuple):
    """A matrix, or the adjoint of a wide one, with its thin factors."""

    call: Call
    a: Any
    u: Any
    v: Any
    differences: clusters.Gaps
    sums: clusters.Gaps
    zeros: clusters.Gaps

    def _turned(self, gu: Any, right: Any, u: Any, *inverses: Any) -> Any:
        """The cotangent of `a @ v`, given that of u, and v^H times that of v."""
        call, (over_differences, over_sums, over_values) = self.call, inverses
        mixing = call.product(adjoint(u), gu)
        left, right = _halves(mixing)[1], _halves(right)[1]
        inner = over_differences * (left + right) + over_sums * (left - right)
        if u.shape[-2] == u.shape[-1]:
            return call.product(u, inner)
        return gu * over_values + call.product(u, inner - mixing * over_values)

    def pull_back(self, gu: Any, gs: Any, gv: Any) -> Any:
        call, u, v = self.call, self.u, self.v
        inverses = self.differences.inverse, self.sums.inverse, self.zeros.inverse
        found = self._turned(gu, call.product(adjoint(v), gv), u, *inverses) + u * gs[..., None, :]

        def change(z: Any, coupling: Any, stray: Any, u: Any, *inverses: Any) -> Any:
            gu = call.product(stray, call.product(adjoint(z), u))
            gu = gu - call.product(z, adjoint(coupling))
            right = call.product(adjoint(call.product(u, coupling) + stray), z)
            return self._turned(gu, right, u, *inverses)

        if call.may_be_differentiated and self.sums.blurred is not None:
            image = call.product(self.a, v)
            hermitian, skew = _halves(call.change_of(call.product(adjoint(u), image)))
            coupling = call.xp.where(self.differences.blurred, hermitian, 0)
            coupling = coupling + call.xp.where(self.sums.blurred, skew, 0)
            # What the vectors of zero values have come to leave outside the span of u.
            stray = call.xp.where(self.zeros.blurred, call.change_of(_outside(call, u, image)), 0)
            apart = (gaps.outside(call) for gaps in (self.differences, self.sums, self.zeros))
            found = call.fixed_point(found, change, coupling, stray, u, *apart)
        return call.product(found, adjoint(v))


def _with_extra_columns(call: Call, kink: Kink | None, q: Any, determined: bool) -> Kink | None:
    """Those of a full factor belong to one more cluster, at zero, unless there is only one."""
    if kink is None or q.shape[-1] == kink.second.shape[-1]:
        return kink
    shape = (*kink.second.shape[:-1], q.shape[-1] - kink.second.shape[-1])
    lacking = call.xp.broadcast_to(kink.second[..., -1:] | (not determined), shape)
    extra = kinks.certain(call.xp, lacking)
    return Kink(*(call.xp.concatenate(pair, -1) for pair in zip(kink[:3], extra[:3], strict=True)))


def _kinks(call: Call, tall: _Tall) -> kinks.Kinks:
    (u, s, vh), (m, n) = call.outputs, call.inputs[0].shape[-2:]
    mirrored = ~call.on_diagonal(tall.sums.inverse)
    shared = [tall.differences, clusters.where(call, tall.sums, mirrored)]
    # A zero value leaves its vector on the longer side free, and the phase of a complex u.
    phases = [clusters.where(call, tall.sums, ~mirrored)] * is_complex(u)
    of_u = clusters.of_vectors(*shared, *phases, *[tall.zeros] * (m > n))
    of_v = clusters.of_vectors(*shared, *[tall.zeros] * (n > m))
    of_s = clusters.of_values(call, *shared, *phases, *[tall.zeros] * (m != n))
    if of_s is not None and of_s.mean is not None:
        free = (s == 0) & of_s.second  # even a symmetric function of these has a kink
        of_s = of_s._replace(mean=call.xp.where(free[..., None], 0, of_s.mean))
    of_u = _with_extra_columns(call, of_u, u, m == n + 1 and not is_complex(u))
    if (of_v := _with_extra_columns(call, of_v, vh.mT, n == m + 1)) is not None:
        of_v = Kink(*(part.mT for part in of_v[:3]))
    return of_u, of_s, of_v


def _thin(call: Call, q: Any, gq: Any, k: int) -> Any:
    """The cotangent of the first k columns. The others move only to stay orthogonal to them."""
    if q.shape[-1] == k:
        return gq
    return gq[..., :k] - call.product(q[..., k:], call.product(adjoint(gq[..., k:]), q[..., :k]))


def svd(call: Call, vectors_matter: bool) -> Rule:
    xp, (a,), (u, s, vh) = call.xp, call.inputs, call.outputs
    v, k, wide = adjoint(vh), s.shape[-1], a.shape[-2] < a.shape[-1]

    def of_values(gs: Any) -> Any:
        return call.product(u[..., :k] * gs[..., None, :], vh[..., :k, :])

    if not vectors_matter:
        return Rule(lambda _, gs, __: (of_values(gs),))

    reaches = xp.minimum(*(clusters.reach(call, s, q[..., :k]) for q in (u, v)))
    zero = xp.zeros_like(call.constant(s)[..., :1])
    tall = _Tall(
        call,
        *((adjoint(a), v[..., :k], u) if wide else (a, u[..., :k], v)),
        clusters.between(call, s, reaches),
        clusters.gaps_of(call, s, reaches, -s, reaches),
        clusters.gaps_of(call, s, reaches, zero, zero),
    )

    def pull_back(gu: Any, gs: Any, gvh: Any) -> Sequence[Any]:
        if gu is None and gvh is None:
            return (of_values(gs),)
        gu = xp.zeros_like(u) if gu is None else gu
        gv = xp.zeros_like(v) if gvh is None else adjoint(gvh)
        if is_complex(v):
            turn = (u.conj() * gu).imag.sum(-2)
            turn = call.diagonal(turn[..., None] + xp.zeros_like(v.real[..., :1, :]))
            gv = free_of_phase(call, v, gv, turn)
        gu, gv = _thin(call, u, gu, k), _thin(call, v, gv, k)
        return (adjoint(tall.pull_back(gv, gs, gu)) if wide else tall.pull_back(gu, gs, gv),)

    return Rule(pull_back, _kinks(call, tall))


def _default_rtol(m: int, n: int, eps: float) -> float:
    """The core's default, so that a derivative keeps the singular values that its function kept."""
    return min(max(m, n) * eps, math.sqrt(eps))


def _truncated(call: Call) -> tuple[Any, Any, Any, Any]:
    """u, s and v of the matrix, and the singular values of its pseudo-inverse."""
    a = call.inputs[0]
    (u, s, vh), (m, n) = call.run("svd", a), a.shape[-2:]
    rtol = dict(call.function.options).get("rtol", _default_rtol(m, n, call.eps(s)))
    return u, s, adjoint(vh), call.quotient(s, ~(s <= rtol * s[..., :1]))


def _of_pseudo_inverse(call: Call, u: Any, s: Any, v: Any, f: Any, gx: Any) -> Any:
    """By divided differences of f, so that equal singular values need no care."""
    (si, sj), (fi, fj) = ((x[..., None], x[..., None, :]) for x in (s, f))
    one_kept = (fi == 0) != (fj == 0)
    of_hermitian = (fi - fj) * call.quotient(si - sj, one_kept) - fi * fj
    of_skew = (fi + fj) * call.quotient(si + sj, fi + fj != 0)
    left = call.product(adjoint(gx), v)
    hermitian, skew = _halves(call.product(adjoint(u), left))
    found = call.product(u, of_hermitian * hermitian + of_skew * skew)
    if u.shape[-2] > u.shape[-1]:
        found = found + _outside(call, u, left * fj * fj)
    found = call.product(found, adjoint(v))
    if v.shape[-2] > v.shape[-1]:
        found = found + call.product(u, adjoint(_outside(call, v, call.product(gx, u) * fj * fj)))
    return found


def pinv(call: Call, gx: Any) -> Sequence[Any]:
    return (_of_pseudo_inverse(call, *_truncated(call), gx),)


def lstsq(call: Call, gx: Any, _: Any) -> Sequence[Any]:
    u, s, v, f = _truncated(call)
    gb = call.product(u, f[..., None] * call.product(adjoint(v), gx))
    if not call.wanted[0]:
        return None, gb
    return _of_pseudo_inverse(call, u, s, v, f, call.product(gx, adjoint(call.inputs[1]))), gb
