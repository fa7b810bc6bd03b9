"""Derivatives of products with a Q that is given as reflectors."""

from collections.abc import Sequence
from typing import Any

from shoal._derivatives.call import Call, adjoint


def _pull_back_reflectors(call: Call, left: Any, right: Any) -> tuple[Any, Any]:
    """The cotangents of packed and tau, for the loss Re tr(left^H Q right).

    Q = I - V (I + D S)^-1 D V^H, where D is diag(tau) and S is V^H V above its diagonal.
    """
    xp, product, (packed, tau) = call.xp, call.product, call.inputs[:2]
    k, d = tau.shape[-1], tau[..., None]
    v = call.unit_lower(packed[..., :k])
    s, w = xp.triu(product(adjoint(v), v), 1), product(adjoint(v), right)
    z = call.run("solve_triangular", d * s, d * w, upper=True, unit_diagonal=True)
    t = call.solve_adjoint(d * s, -product(adjoint(v), left), upper=True, unit_diagonal=True)
    gw = d.conj() * t
    gs = xp.triu(-product(gw, adjoint(z)), 1)
    gv = product(right, adjoint(gw)) - product(left, adjoint(z))
    gv = xp.tril(gv + product(v, gs + adjoint(gs)), -1)
    unused = xp.broadcast_to(xp.zeros_like(packed[..., k:]), (*gv.shape[:-1], packed.shape[-1] - k))
    return xp.concatenate([gv, unused], -1), (t * (w - product(s, z)).conj()).sum(-1)


def householder_product(call: Call, gq: Any) -> Sequence[Any]:
    return _pull_back_reflectors(call, gq, call.identity(gq))


def apply_q(call: Call, gproduct: Any) -> Sequence[Any]:
    *reflectors, c = call.inputs
    right, by_adjoint = call.option("right"), call.option("transpose")
    flipped = call.function.with_options(transpose=not by_adjoint, conjugate=not by_adjoint)
    gc = call.evaluate(flipped, (*reflectors, gproduct))[0] if call.wanted[2] else None
    if not any(call.wanted[:2]):
        return None, None, gc
    pair = [adjoint(x) if right else x for x in (gproduct, c)]
    return *_pull_back_reflectors(call, *(pair if right == by_adjoint else pair[::-1])), gc
