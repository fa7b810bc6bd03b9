"""Derivatives of Cholesky, LU and QR. Pivots are held fixed."""

from collections.abc import Sequence
from typing import Any

from shoal._derivatives.call import Call, adjoint


def cholesky(call: Call, gfactor: Any) -> Sequence[Any]:
    upper = call.option("upper")
    lower, glower = (adjoint(x) if upper else x for x in (call.outputs[0], gfactor))
    inner = call.xp.tril(adjoint(lower) @ glower)
    inner = call.xp.where(call.on_diagonal(inner), inner / 2, inner)
    ga = call.run("solve_triangular", lower, call.solve_adjoint(lower, inner), right=True)
    return (call.stored_half(ga, upper),)


def _unpivoted_lu(call: Call, lu: Any, glu: Any) -> Any:
    xp, (m, n) = call.xp, lu.shape[-2:]
    k = min(m, n)
    square, gsquare, rest = lu[..., :k, :k], glu[..., :k, :k], []
    if m > n:
        rest = [call.solve_adjoint(square, glu[..., k:, :], upper=True, right=True)]
        gsquare = gsquare - xp.triu(adjoint(lu[..., k:, :]) @ rest[0])
    elif n > m:
        rest = [call.solve_adjoint(square, glu[..., k:], unit_diagonal=True)]
        gsquare = gsquare - xp.tril(rest[0] @ adjoint(lu[..., k:]), -1)
    lower, upper = call.unit_lower(square), xp.triu(square)
    # The last pivot divides nothing unless rows follow, so it may be zero.
    last = call.on_diagonal(square) & (call.arange(k) == k - 1)
    from_lower = xp.tril(adjoint(lower) @ xp.tril(gsquare, -1), -1)
    from_lower = from_lower - xp.tril(xp.triu(gsquare) @ adjoint(upper), -1)
    divided = call.solve_adjoint(xp.where(last, 1, square), from_lower, upper=True, right=True)
    ga = call.solve_adjoint(square, divided + xp.triu(gsquare), unit_diagonal=True)
    return xp.concatenate([ga, *rest], -2 if m > n else -1)


def lu_factor(call: Call, glu: Any, *_: Any) -> Sequence[Any]:
    lu, pivots = call.outputs[:2]
    permutation = call.run("pivots_to_permutation", pivots, size=lu.shape[-2])
    return (call.take(_unpivoted_lu(call, lu, glu), call.xp.argsort(permutation), -2),)


def _thin_qr(call: Call, q: Any, r: Any, gq: Any, gr: Any) -> Any:
    xp, k = call.xp, q.shape[-1]
    rest = []
    if r.shape[-1] > k:
        rest = [q @ gr[..., k:]]
        gq = gq + q @ (r[..., k:] @ adjoint(gr[..., k:]))
        r, gr = r[..., :k], gr[..., :k]
    inner = xp.triu(gr @ adjoint(r) - adjoint(q) @ gq)
    inner = inner + adjoint(inner)
    inner = xp.where(call.on_diagonal(inner), inner / 2, inner)
    return xp.concatenate(
        [call.solve_adjoint(r, gq + q @ inner, upper=True, right=True), *rest], -1
    )


def _from_reflectors(call: Call, packed: Any, q: Any, gpacked: Any, gtau: Any) -> Any:
    """The cotangent of q. The reflectors are the L of I - q, and tau is the diagonal of its U."""
    xp, k = call.xp, q.shape[-1]
    on_diagonal = call.on_diagonal(q)
    shifted = (call.identity(q) - q)[..., :k, :]
    upper = call.run("solve_triangular", packed[..., :k, :k], shifted, unit_diagonal=True)
    # A reflector that is the identity does not follow its column.
    idle = call.outputs[1][..., None, :] == 0
    upper = xp.where(on_diagonal[:k] & idle, 1, xp.triu(upper))
    lu = xp.tril(packed[..., :k], -1) + xp.concatenate([upper, xp.zeros_like(q[..., k:, :])], -2)
    glu = xp.where(on_diagonal, gtau[..., None, :], xp.tril(gpacked[..., :k], -1))
    return -_unpivoted_lu(call, lu, xp.where(idle, 0, glu))


def _from_complement(call: Call, q: Any, grest: Any) -> Any:
    """The cotangent of q, by the columns that its reflectors add: I + (I - q) z."""
    xp, k = call.xp, q.shape[-1]
    shifted = call.identity(q) - q
    top = shifted[..., :k, :]
    top = xp.where((call.run("slogdet", top)[0] == 0)[..., None, None], call.identity(top), top)
    z = call.run("solve", adjoint(top), adjoint(q[..., k:, :]))
    y = adjoint(call.run("solve", top, adjoint(shifted) @ grest))
    return xp.concatenate([z @ y, y], -2) - grest @ adjoint(z)


def qr(call: Call, gfirst: Any, gsecond: Any, *_: Any) -> Sequence[Any]:
    xp, (first, second, *p) = call.xp, call.outputs
    k = min(call.inputs[0].shape[-2:])
    if call.option("packed"):
        q, r, gr = call.run("householder_product", first[..., :k], second), first, gfirst
        gq = _from_reflectors(call, first, q, gfirst, gsecond)
    else:
        q, r, gr = first[..., :k], second, gsecond
        gq = xp.zeros_like(q) if gfirst is None else gfirst[..., :k]
        if gfirst is not None and first.shape[-1] > k:
            gq = gq + _from_complement(call, q, gfirst[..., k:])
    ga = _thin_qr(call, q, xp.triu(r[..., :k, :]), gq, xp.triu(gr[..., :k, :]))
    return (call.take(ga, xp.argsort(p[0]), -1) if p else ga,)
