"""Derivatives of the polar decomposition a = u p. They divide by sums of singular values, never by
their gaps."""

from collections.abc import Sequence
from typing import Any

from shoal._derivatives.call import Call, adjoint, is_complex


def _by_equation(call: Call, g: Any, u: Any, a: Any, s: Any, vh: Any) -> Any:
    """The derivative of u in the direction g, itself differentiable by u and a, which is not wide.

    Its part along u is u x, where p x + x p = u^H g - g^H u. That is solved in the constant basis
    of the singular vectors, where p is diagonal but for a change that is zero here.
    """
    v = adjoint(vh)
    p = call.product(vh, adjoint(u), a, v)
    change, sums = call.change_of(p + adjoint(p)) / 2, s[..., None] + s[..., None, :]
    # A real x has zeros on its diagonal, even where a singular value is zero.
    inverse = 1 / sums if is_complex(u) else call.quotient(sums, ~call.on_diagonal(sums))
    along = call.product(adjoint(u), g)
    inner = call.product(vh, along, v)

    def from_change(x: Any, change: Any, inverse: Any) -> Any:
        return -inverse * (call.product(change, x) + call.product(x, change))

    x = call.fixed_point(inverse * (inner - adjoint(inner)), from_change, change, inverse)
    found = call.product(u, v, x)
    if a.shape[-2] > a.shape[-1]:
        across = call.product(g - call.product(u, along), v) / s[..., None, :]
        found = found + call.fixed_point(
            across, lambda y, change, s: -call.product(y, change) / s[..., None, :], change, s
        )
    return call.product(found, vh)


def _of_unitary(call: Call, g: Any) -> Any:
    a, u, (w, s, vh) = call.inputs[0], call.outputs[0], map(call.constant, call.outputs[2:])
    is_wide = a.shape[-2] < a.shape[-1]
    if is_wide:
        g, a, u, w, vh = g.mT, a.mT, u.mT, vh.mT, w.mT

    def higher_orders(g: Any, u: Any, a: Any, s: Any, vh: Any) -> Any:
        here = _by_equation(call, g, call.constant(u), call.constant(a), s, vh)
        return _by_equation(call, g, u, a, s, vh) - here

    ga = call.plus_vanishing(call.run("polar_frechet", w, vh, g, s), higher_orders, g, u, a, s, vh)
    return ga.mT if is_wide else ga


def polar(call: Call, gu: Any, gp: Any, *_: Any) -> Sequence[Any]:
    """p is u^H a, or on the left a u^H."""
    (a,), u = call.inputs, call.outputs[0]
    if gp is None:
        return (_of_unitary(call, gu),)
    h = (gp + adjoint(gp)) / 2
    through_u, direct = (call.product(*((h, x) if call.option("left") else (x, h))) for x in (a, u))
    return (_of_unitary(call, gu + through_u) + direct,)


def frechet(call: Call, gl: Any) -> Sequence[Any]:
    """Of the kernel above, which is its own adjoint. It has no derivative by its factors."""
    w, vh, _, s = call.inputs
    gw, gvh, gs = (call.xp.full_like(x, float("nan")) for x in (w, vh, s))
    return gw, gvh, call.run("polar_frechet", w, vh, gl, s), gs
