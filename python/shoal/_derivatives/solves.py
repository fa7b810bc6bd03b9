"""Derivatives of solves, inverses and the dense product."""

from collections.abc import Sequence
from typing import Any

from shoal._derivatives.call import Call, adjoint


def _through_the_adjoint(call: Call, gx: Any) -> tuple[Any, Any]:
    """The cotangents of the whole matrix and of b, for a solve with `transpose` as an option."""
    transpose, conjugate = call.option("transpose"), call.option("conjugate")
    flipped = call.function.with_options(transpose=not transpose, conjugate=not conjugate)
    gb = call.evaluate(flipped, (*call.inputs[:-1], gx))[0]
    if not call.wanted[0]:
        return None, gb
    x = call.outputs[0]
    ga = -call.product(*((adjoint(x), gb) if call.option("right") else (gb, adjoint(x))))
    ga = ga.mT if transpose else ga
    return ga.conj() if conjugate else ga, gb


def solve_triangular(call: Call, gx: Any) -> Sequence[Any]:
    ga, gb = _through_the_adjoint(call, gx)
    if ga is not None:
        ga = call.triangle(ga, call.option("upper"), strict=call.option("unit_diagonal"))
    return ga, gb


def lu_solve(call: Call, gx: Any) -> Sequence[Any]:
    (lu, pivots, _), xp = call.inputs, call.xp
    ga, gb = _through_the_adjoint(call, gx)
    if ga is None:
        return None, None, gb
    ga = call.take(ga, call.run("pivots_to_permutation", pivots), -2)
    lower, upper = call.unit_lower(lu), xp.triu(lu)
    glu = xp.tril(call.product(ga, adjoint(upper)), -1) + xp.triu(call.product(adjoint(lower), ga))
    return glu, None, gb


def cho_solve(call: Call, gx: Any) -> Sequence[Any]:
    upper = call.option("upper")
    gb = call.run("cho_solve", call.inputs[0], gx, upper=upper)
    if not call.wanted[0]:
        return None, gb
    ga = -call.product(gb, adjoint(call.outputs[0]))
    both, factor = ga + adjoint(ga), call.triangle(call.inputs[0], upper)
    return call.triangle(call.product(*((factor, both) if upper else (both, factor))), upper), gb


def solve(call: Call, gx: Any) -> Sequence[Any]:
    gb = call.run("solve", call.inputs[0].mT, gx.conj()).conj()
    return -call.product(gb, adjoint(call.outputs[0])) if call.wanted[0] else None, gb


def tridiagonal_solve(call: Call, gx: Any) -> Sequence[Any]:
    (dl, d, du, _), xp = call.inputs, call.xp
    transposed = xp.roll(du, 1, -1), d, xp.roll(dl, -1, -1)
    gb = call.evaluate(call.function, (*transposed, gx.conj()))[0].conj()

    def band(offset: int) -> Any:
        terms = gb * xp.roll(call.outputs[0], -offset, -2).conj()
        column = call.arange(d.shape[-1]) + offset
        return xp.where((column >= 0) & (column < d.shape[-1]), -terms.sum(-1), 0)

    return *(band(i - 1) if call.wanted[i] else None for i in range(3)), gb


def inv(call: Call, gx: Any) -> Sequence[Any]:
    x = adjoint(call.outputs[0])
    return (-call.product(x, gx, x),)


def dense_matmul(call: Call, gy: Any) -> Sequence[Any]:
    a, x = call.inputs
    ga = call.product(gy, adjoint(x)) if call.wanted[0] else None
    return ga, call.product(adjoint(a), gy) if call.wanted[1] else None
