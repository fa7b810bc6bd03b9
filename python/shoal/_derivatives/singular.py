"""Derivatives of singular values and their vectors, and of what is made from them.

Clusters are treated as in spectra.py. Here the rule divides by sums of singular values as well as
by their differences and, for a matrix that is not square, by the values themselves.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from shoal._derivatives import clusters, kinks
from shoal._derivatives.call import Call, adjoint, is_complex
from shoal._derivatives.kinks import Kink
from shoal._derivatives.rule import Rule
from shoal._derivatives.spectra import pull_back_phase
from shoal._tolerance import default_rtol


def _hermitian_parts(a: Any) -> tuple[Any, Any]:
    """The Hermitian and skew-Hermitian parts."""
    return (a + adjoint(a)) / 2, (a - adjoint(a)) / 2


def _project_out(call: Call, u: Any, x: Any) -> Any:
    """The part of x that is orthogonal to the columns of u."""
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

    def _image_cotangent(self, gu: Any, right: Any, u: Any, *inverses: Any) -> Any:
        """The cotangent of `a @ v`, given that of u, and v^H times that of v."""
        call, (over_differences, over_sums, over_values) = self.call, inverses
        projected = call.product(adjoint(u), gu)
        left, right = _hermitian_parts(projected)[1], _hermitian_parts(right)[1]
        inner = over_differences * (left + right) + over_sums * (left - right)
        if u.shape[-2] == u.shape[-1]:
            return call.product(u, inner)
        return gu * over_values + call.product(u, inner - projected * over_values)

    def pull_back(self, gu: Any, gs: Any, gv: Any) -> Any:
        call, u, v = self.call, self.u, self.v
        inverses = self.differences.inverse, self.sums.inverse, self.zeros.inverse
        found = self._image_cotangent(gu, call.product(adjoint(v), gv), u, *inverses)
        found = found + u * gs[..., None, :]

        def change(z: Any, coupling: Any, outside: Any, u: Any, *inverses: Any) -> Any:
            gu = call.product(outside, call.product(adjoint(z), u))
            gu = gu - call.product(z, adjoint(coupling))
            right = call.product(adjoint(call.product(u, coupling) + outside), z)
            return self._image_cotangent(gu, right, u, *inverses)

        if call.may_be_differentiated and self.sums.clustered is not None:
            image = call.product(self.a, v)
            hermitian, skew = _hermitian_parts(call.change_of(call.product(adjoint(u), image)))
            coupling = call.xp.where(self.differences.clustered, hermitian, 0)
            coupling = coupling + call.xp.where(self.sums.clustered, skew, 0)
            # For singular values of zero, the change of a @ v outside the span of u.
            outside = call.change_of(_project_out(call, u, image))
            outside = call.xp.where(self.zeros.clustered, outside, 0)
            all_gaps = self.differences, self.sums, self.zeros
            apart = (gaps.between_clusters(call) for gaps in all_gaps)
            found = call.fixed_point(found, change, coupling, outside, u, *apart)
        return call.product(found, adjoint(v))


def _with_extra_columns(call: Call, kink: Kink | None, q: Any, determined: bool) -> Kink | None:
    """A full factor's extra columns form a cluster at zero, unless they are `determined`."""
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


def _thin_cotangent(call: Call, q: Any, gq: Any, k: int) -> Any:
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

    scales = xp.minimum(*(clusters.error_scales(call, s, q[..., :k]) for q in (u, v)))
    zero = xp.zeros_like(call.constant(s)[..., :1])
    tall = _Tall(
        call,
        *((adjoint(a), v[..., :k], u) if wide else (a, u[..., :k], v)),
        clusters.between(call, s, scales),
        clusters.gaps_of(call, s, scales, -s, scales),
        clusters.gaps_of(call, s, scales, zero, zero),
    )

    def pull_back(gu: Any, gs: Any, gvh: Any) -> Sequence[Any]:
        if gu is None and gvh is None:
            return (of_values(gs),)
        gu = xp.zeros_like(u) if gu is None else gu
        gv = xp.zeros_like(v) if gvh is None else adjoint(gvh)
        if is_complex(v):
            gphase = (u.conj() * gu).imag.sum(-2)
            gphase = call.diagonal(gphase[..., None] + xp.zeros_like(v.real[..., :1, :]))
            gv = pull_back_phase(call, v, gv, gphase)
        gu, gv = _thin_cotangent(call, u, gu, k), _thin_cotangent(call, v, gv, k)
        return (adjoint(tall.pull_back(gv, gs, gu)) if wide else tall.pull_back(gu, gs, gv),)

    return Rule(pull_back, _kinks(call, tall))


def _truncated(call: Call) -> tuple[Any, Any, Any, Any]:
    """u, s and v of the matrix, and the singular values of its pseudo-inverse."""
    a = call.inputs[0]
    (u, s, vh), (m, n) = call.run("svd", a), a.shape[-2:]
    rtol = dict(call.function.options).get("rtol", default_rtol(m, n, call.eps(s)))
    return u, s, adjoint(vh), call.quotient(s, ~(s <= rtol * s[..., :1]))


def _pull_back_pinv(call: Call, u: Any, s: Any, v: Any, f: Any, gx: Any) -> Any:
    """The cotangent of a, for x = v diag(f) u^H. Divided differences allow equal values."""
    (si, sj), (fi, fj) = ((x[..., None], x[..., None, :]) for x in (s, f))
    one_kept = (fi == 0) != (fj == 0)
    of_hermitian = (fi - fj) * call.quotient(si - sj, one_kept) - fi * fj
    of_skew = (fi + fj) * call.quotient(si + sj, fi + fj != 0)
    left = call.product(adjoint(gx), v)
    hermitian, skew = _hermitian_parts(call.product(adjoint(u), left))
    found = call.product(u, of_hermitian * hermitian + of_skew * skew)
    if u.shape[-2] > u.shape[-1]:
        found = found + _project_out(call, u, left * fj * fj)
    found = call.product(found, adjoint(v))
    if v.shape[-2] > v.shape[-1]:
        right = _project_out(call, v, call.product(gx, u) * fj * fj)
        found = found + call.product(u, adjoint(right))
    return found


def pinv(call: Call, gx: Any) -> Sequence[Any]:
    return (_pull_back_pinv(call, *_truncated(call), gx),)


def lstsq(call: Call, gx: Any, _: Any) -> Sequence[Any]:
    u, s, v, f = _truncated(call)
    gb = call.product(u, f[..., None] * call.product(adjoint(v), gx))
    if not call.wanted[0]:
        return None, gb
    return _pull_back_pinv(call, u, s, v, f, call.product(gx, adjoint(call.inputs[1]))), gb
