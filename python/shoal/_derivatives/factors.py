"""Derivatives of Cholesky, LU and QR. Pivots are held fixed.

What follows a zero pivot has no derivative. The rules divide by 1 in its place, which is exact for
all that comes before it.
"""

from collections.abc import Sequence
from typing import Any

from shoal._derivatives import kinks
from shoal._derivatives.call import Call, adjoint, is_complex
from shoal._derivatives.rule import Rule


def cholesky(call: Call, gfactor: Any) -> Sequence[Any]:
    upper = call.option("upper")
    lower, glower = (adjoint(x) if upper else x for x in (call.outputs[0], gfactor))
    inner = call.xp.tril(call.product(adjoint(lower), glower))
    inner = call.xp.where(call.on_diagonal(inner), inner / 2, inner)
    ga = call.run("solve_triangular", lower, call.solve_adjoint(lower, inner), right=True)
    return (call.stored_half(ga, upper),)


def _divide_by_upper(call: Call, b: Any, triangle: Any) -> Any:
    """b times the inverse of an upper triangle's adjoint."""
    regular = call.xp.where(call.on_diagonal(triangle) & (triangle == 0), 1, triangle)
    return call.solve_adjoint(regular, b, upper=True, right=True)


def _unpivoted_lu(call: Call, lu: Any, glu: Any) -> Any:
    xp, (m, n) = call.xp, lu.shape[-2:]
    k = min(m, n)
    square, gsquare, rest = lu[..., :k, :k], glu[..., :k, :k], []
    if m > n:
        rest = [_divide_by_upper(call, glu[..., k:, :], square)]
        gsquare = gsquare - xp.triu(call.product(adjoint(lu[..., k:, :]), rest[0]))
    elif n > m:
        rest = [call.solve_adjoint(square, glu[..., k:], unit_diagonal=True)]
        gsquare = gsquare - xp.tril(call.product(rest[0], adjoint(lu[..., k:])), -1)
    from_lower = call.product(adjoint(call.unit_lower(square)), xp.tril(gsquare, -1))
    from_lower = from_lower - call.product(xp.triu(gsquare), adjoint(xp.triu(square)))
    divided = _divide_by_upper(call, xp.tril(from_lower, -1), square)
    ga = call.solve_adjoint(square, divided + xp.triu(gsquare), unit_diagonal=True)
    return xp.concatenate([ga, *rest], -2 if m > n else -1)


def steps_done(call: Call, fails: Any) -> Any:
    """How many steps come before the first that fails: more than any index, if none does."""
    failed = call.from_first(fails)
    return call.xp.where(failed[..., -1], (~failed).sum(-1), 2**31 - 1)[..., None, None]


def lu_factor(call: Call, _: bool) -> Rule:
    lu, pivots = call.outputs[:2]
    m, n = lu.shape[-2:]

    def pull_back(glu: Any, *_: Any) -> Sequence[Any]:
        permutation = call.run("pivots_to_permutation", pivots, size=m)
        return (call.take(_unpivoted_lu(call, lu, glu), call.xp.argsort(permutation), -2),)

    done = steps_done(call, call.diagonal(lu)[..., : min(m, n)] == 0)
    free = (call.arange(m)[:, None] > done) & (call.arange(n) >= done)
    return Rule(pull_back, (kinks.certain(call.xp, free),))


def _thin_qr(call: Call, q: Any, r: Any, gq: Any, gr: Any) -> Any:
    xp, k = call.xp, q.shape[-1]
    projected = call.product(adjoint(q), gq)
    skew = projected + call.product(r, adjoint(gr))
    skew = xp.tril(skew - adjoint(skew))
    skew = xp.where(call.on_diagonal(skew), skew / 2, skew)
    rotated = gq + call.product(q, skew - projected) if q.shape[-2] > k else call.product(q, skew)
    divided = _divide_by_upper(call, rotated, r[..., :k])
    direct = call.product(q, gr)
    return xp.concatenate([direct[..., :k] + divided, direct[..., k:]], -1)


def _from_reflectors(call: Call, packed: Any, q: Any, gpacked: Any, gtau: Any) -> Any:
    """The cotangent of q. The reflectors are the L of I - q, and tau is the diagonal of its U."""
    xp, k = call.xp, q.shape[-1]
    on_diagonal = call.on_diagonal(q)
    shifted = (call.identity(q) - q)[..., :k, :]
    upper = call.run("solve_triangular", packed[..., :k, :k], shifted, unit_diagonal=True)
    # A reflector with tau = 0 is the identity, and is held fixed.
    trivial = call.outputs[1][..., None, :] == 0
    upper = xp.where(on_diagonal[:k] & trivial, 1, xp.triu(upper))
    lu = xp.tril(packed[..., :k], -1) + xp.concatenate([upper, xp.zeros_like(q[..., k:, :])], -2)
    glu = xp.where(on_diagonal, gtau[..., None, :], xp.tril(gpacked[..., :k], -1))
    return -_unpivoted_lu(call, lu, xp.where(trivial, 0, glu))


def _from_complement(call: Call, q: Any, grest: Any, any_trivial: Any) -> Any:
    """The cotangent of the thin q, from that of the full factor's other columns, I + (I - q) z."""
    xp, k = call.xp, q.shape[-1]
    shifted = call.identity(q) - q
    top = xp.where(any_trivial, call.identity(shifted[..., :k, :]), shifted[..., :k, :])
    z = call.run("solve", adjoint(top), adjoint(q[..., k:, :]))
    y = adjoint(call.run("solve", top, call.product(adjoint(shifted), grest)))
    return xp.concatenate([call.product(z, y), y], -2) - call.product(grest, adjoint(z))


def qr(call: Call, _: bool) -> Rule:
    xp, (first, second, *p), (m, n) = call.xp, call.outputs, call.inputs[0].shape[-2:]
    k, packed = min(m, n), call.option("packed")
    r = xp.triu((first if packed else second)[..., :k, :])
    q = call.run("householder_product", first[..., :k], second) if packed else first[..., :k]
    has_complement = not packed and first.shape[-1] > k
    if has_complement:  # whether some reflector is the identity
        top = call.constant(call.identity(q) - q)[..., :k, :]
        any_trivial = (call.run("slogdet", top)[0] == 0)[..., None, None]

    def pull_back(gfirst: Any, gsecond: Any, *_: Any) -> Sequence[Any]:
        if packed:
            gq = _from_reflectors(call, first, q, gfirst, gsecond)
        else:
            gq = xp.zeros_like(q) if gfirst is None else gfirst[..., :k]
        if has_complement and gfirst is not None:
            gq = gq + _from_complement(call, q, gfirst[..., k:], any_trivial)
        ga = _thin_qr(call, q, r, gq, xp.triu((gfirst if packed else gsecond)[..., :k, :]))
        return (call.take(ga, xp.argsort(p[0]), -1) if p else ga,)

    # A real column with one row left needs no reflector, so a zero there does no harm.
    reflects = (call.arange(k) < m - 1) | is_complex(r)
    zero = (call.diagonal(r)[..., :k] == 0) & reflects
    done = steps_done(call, zero)
    rows, cols = call.arange((first if packed else second).shape[-2])[:, None], call.arange(n)
    of_r = (rows >= done) & (cols >= rows)
    if packed:
        reflected = steps_done(call, zero | ((second == 0) & reflects))
        free = of_r | ((cols >= reflected) & (cols < rows)), call.arange(k) >= reflected[..., 0]
    else:
        columns = call.arange(first.shape[-1])
        free = (columns >= done) | (any_trivial & (columns >= k) if has_complement else False), of_r
    return Rule(pull_back, [kinks.certain(xp, entries) for entries in free])
