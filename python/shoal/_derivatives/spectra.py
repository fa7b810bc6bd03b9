"""Derivatives of eigenvalues, singular values and their vectors.

Values that differ by no more than rounding form a cluster, whose vectors are taken not to turn
among themselves. That is exact for any loss that such a turn leaves alone.
"""

import math
from collections.abc import Sequence
from typing import Any

from shoal._derivatives.call import Call, adjoint, is_complex
from shoal._operands import name_of

# In roundings of the largest value, and times the root of the order.
_CLUSTER_WIDTH = 8
# Eigenvalues of a matrix that is not normal are off by their condition number too.
NONNORMAL_WIDTH = 8 * _CLUSTER_WIDTH


def _inverse(call: Call, gaps: Any, values: Any, width: float = _CLUSTER_WIDTH) -> Any:
    """1 / gaps, a matrix for each vector of `values`. It is zero inside a cluster."""
    if broadening := call.function.broadening:
        return gaps.conj() / ((gaps * gaps.conj()).real + broadening)
    rounding = float(call.xp.finfo(values.dtype).eps) * math.sqrt(values.shape[-1])
    least = width * rounding * call.xp.amax(abs(values), -1)[..., None, None]
    return call.quotient(gaps, ~(abs(gaps) <= least))


def inverse_gaps(call: Call, values: Any, width: float = _CLUSTER_WIDTH) -> Any:
    return _inverse(call, values[..., None, :] - values[..., None], values, width)


def _free_of_phase(call: Call, v: Any, gv: Any, turn: Any = 0) -> Any:
    """The cotangent of columns before their largest components were made real.

    `turn` is the loss's derivative by the phase of whatever turns with them.
    """
    if not is_complex(v):
        return gv
    xp = call.xp
    largest = call.arange(v.shape[-2])[:, None] == xp.argmax(v.real, -2)[..., None, :]
    turn = (turn + (v.conj() * gv).imag.sum(-2)) / xp.where(largest, v.real, 0).sum(-2)
    return gv - xp.where(largest, 1j * turn[..., None, :], 0)


def eigh(call: Call, gw: Any, gv: Any) -> Sequence[Any]:
    w, v = call.outputs[:2]
    inner, mixing = call.from_diagonal(call.cast(gw, name_of(v.dtype))), 0
    if gv is not None:
        mixing = adjoint(v) @ _free_of_phase(call, v, gv)
        inner = inner + inverse_gaps(call, w) * mixing
    inners = [inner]
    if len(call.inputs) > 1:
        inners.append(-(inner * (w[..., None] + w[..., None, :]) + mixing) / 2)
    return [call.stored_half(v @ each @ adjoint(v), call.option("upper")) for each in inners]


def basis(call: Call, v: Any) -> tuple[Any, Any]:
    """Eigenvectors and their inverse, or the identity where they span too little to have one."""
    xp = call.xp
    size = xp.amax(abs(call.run("inv", v)), (-2, -1))
    defective = ~(size < math.sqrt(xp.finfo(v.dtype).max)) & xp.isfinite(v[..., 0, 0])
    v = xp.where(defective[..., None, None], call.identity(v), v)
    return v, call.run("inv", v)


def _one_side(call: Call, w: Any, v: Any, gw: Any, gv: Any) -> Any:
    inner = 0 if gw is None else call.from_diagonal(gw)
    if gv is not None:
        along = v * (v.conj() * gv).real.sum(-2)[..., None, :]
        mixing = adjoint(v) @ (_free_of_phase(call, v, gv) - along)
        inner = inner + inverse_gaps(call, w, NONNORMAL_WIDTH).conj() * mixing
    v, inverse = basis(call, v)
    return adjoint(inverse) @ inner @ adjoint(v)


def eig(call: Call, gw: Any, *gvectors: Any) -> Sequence[Any]:
    w, *vectors = call.outputs
    ga = _one_side(call, w, vectors[-1], gw, gvectors[-1])
    if len(vectors) > 1 and gvectors[0] is not None:
        ga = ga + adjoint(_one_side(call, w.conj(), vectors[0], None, gvectors[0]))
    return (ga,)


def _thin(call: Call, q: Any, gq: Any, k: int) -> tuple[Any, Any]:
    """The first k columns and their cotangent. The others move only to stay orthogonal to them."""
    first = q[..., :k]
    if gq is None:
        return first, call.xp.zeros_like(first)
    if q.shape[-1] == k:
        return q, gq
    return first, gq[..., :k] - q[..., k:] @ (adjoint(gq[..., k:]) @ first)


def _with_the_outside(u: Any, inner: Any, v: Any, left: Any, right: Any) -> Any:
    """u inner v^H, and what of left v^H and of u right^H lies outside the spans of u and v."""
    k = u.shape[-1]
    product = u @ inner
    if u.shape[-2] > k:
        product = product + left - u @ (adjoint(u) @ left)
    product = product @ adjoint(v)
    if v.shape[-2] > k:
        product = product + u @ adjoint(right - v @ (adjoint(v) @ right))
    return product


def svd(call: Call, gu: Any, gs: Any, gvh: Any) -> Sequence[Any]:
    u, s, vh = call.outputs
    k = s.shape[-1]
    if gu is None and gvh is None:
        return (u[..., :k] * gs[..., None, :] @ vh[..., :k, :],)
    u, gu = _thin(call, u, gu, k)
    v, gv = _thin(call, adjoint(vh), None if gvh is None else adjoint(gvh), k)
    if is_complex(v):
        gv = _free_of_phase(call, v, gv, (u.conj() * gu).imag.sum(-2))
    left, right = adjoint(u) @ gu, adjoint(v) @ gv
    left, right = (left - adjoint(left)) / 2, (right - adjoint(right)) / 2
    inner = inverse_gaps(call, s) * (left + right) + call.from_diagonal(gs)
    inner = inner + _inverse(call, s[..., None] + s[..., None, :], s) * (left - right)
    over_s = _inverse(call, s[..., None, :], s)
    return (_with_the_outside(u, inner, v, gu * over_s, gv * over_s),)


def _truncated(call: Call) -> tuple[Any, Any, Any, Any]:
    """u, s and v of the matrix, and the singular values of its pseudo-inverse."""
    a = call.inputs[0]
    u, s, vh = call.run("svd", a)
    default = max(a.shape[-2:]) * float(call.xp.finfo(s.dtype).eps)
    rtol = dict(call.function.options).get("rtol", default)
    return u, s, adjoint(vh), call.quotient(s, ~(s <= rtol * s[..., :1]))


def _of_pseudo_inverse(call: Call, u: Any, s: Any, v: Any, f: Any, gx: Any) -> Any:
    """By divided differences of f, so that equal singular values need no care."""
    (si, sj), (fi, fj) = ((x[..., None], x[..., None, :]) for x in (s, f))
    one_kept = (fi == 0) != (fj == 0)
    hermitian = (fi - fj) * call.quotient(si - sj, one_kept) - fi * fj
    skew = (fi + fj) * call.quotient(si + sj, fi + fj != 0)
    left, right = adjoint(gx) @ v, gx @ u
    p = adjoint(u) @ left
    inner = (hermitian * (p + adjoint(p)) + skew * (p - adjoint(p))) / 2
    return _with_the_outside(u, inner, v, left * fj * fj, right * fj * fj)


def pinv(call: Call, gx: Any) -> Sequence[Any]:
    return (_of_pseudo_inverse(call, *_truncated(call), gx),)


def lstsq(call: Call, gx: Any, _: Any) -> Sequence[Any]:
    u, s, v, f = _truncated(call)
    gb = u @ (f[..., None] * (adjoint(v) @ gx))
    if not call.wanted[0]:
        return None, gb
    return _of_pseudo_inverse(call, u, s, v, f, gx @ adjoint(call.inputs[1])), gb
