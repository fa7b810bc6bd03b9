"""Derivatives of the functions of general matrices, and of the matrix equations.

L(a, e) is a function's Frechet derivative at a in the direction e. Its adjoint is L(a^H, e).
"""

from collections.abc import Sequence
from typing import Any

from shoal._derivatives.call import Call, adjoint


def _block_triangular(call: Call, diagonal: Any, corner: Any) -> Any:
    """A function of [[a, e], [0, a]] has L(a, e) in its upper right corner (Mathias, 1996)."""
    xp = call.xp
    diagonal = xp.broadcast_to(diagonal, xp.broadcast_shapes(diagonal.shape, corner.shape))
    zeros = xp.zeros_like(diagonal)
    rows = [diagonal, corner + zeros], [zeros, diagonal]
    return xp.concatenate([xp.concatenate(row, -1) for row in rows], -2)


def _corner(a: Any) -> Any:
    n = a.shape[-1] // 2
    return a[..., :n, n:]


def expm(call: Call, gx: Any) -> Sequence[Any]:
    return (call.run("expm_frechet", call.inputs[0], gx, transpose=True, conjugate=True),)


def expm_frechet(call: Call, gl: Any) -> Sequence[Any]:
    a, e = call.inputs
    transpose, conjugate = call.option("transpose"), call.option("conjugate")
    flipped = {"transpose": not transpose, "conjugate": not conjugate}
    ga = ge = None
    if call.wanted[1]:
        ge = call.run("expm_frechet", a, gl, **flipped)
    if call.wanted[0]:

        def as_read(x: Any) -> Any:
            x = x.mT if transpose else x
            return x.conj() if conjugate else x

        point = _block_triangular(call, adjoint(as_read(a)), adjoint(e))
        direction = _block_triangular(call, gl, call.xp.zeros_like(gl))
        ga = as_read(_corner(call.run("expm_frechet", point, direction)))
    return ga, ge


def sqrtm(call: Call, gx: Any) -> Sequence[Any]:
    x = adjoint(call.outputs[0])
    return (call.run("solve_sylvester", x, x, gx),)


def logm(call: Call, gx: Any) -> Sequence[Any]:
    xp, a, x = call.xp, adjoint(call.inputs[0]), adjoint(call.outputs[0])

    def peak(m: Any) -> Any:
        largest = xp.amax(abs(call.constant(m)), (-2, -1))[..., None, None]
        return xp.where(largest > xp.finfo(m.dtype).tiny, largest, 1)

    def frechet(point: Any, e: Any) -> Any:
        """With e at the point's scale, so that neither is lost in the other's rounding."""
        both = _block_triangular(call, point / peak(point), e / peak(e))
        return _corner(call.run("logm", both)) * peak(e) / peak(point)

    def of_expm(e: Any) -> Any:
        return call.run("expm_frechet", x, e)

    return (call.solve(of_expm, gx, lambda e: frechet(a, e), lambda e: frechet(a.mT, e)),)


def solve_sylvester(call: Call, gx: Any) -> Sequence[Any]:
    (a, b, _), x = call.inputs, adjoint(call.outputs[0])
    gq = call.run("solve_sylvester", adjoint(a), adjoint(b), gx)
    ga = -call.product(gq, x) if call.wanted[0] else None
    return ga, -call.product(x, gq) if call.wanted[1] else None, gq


def solve_continuous_lyapunov(call: Call, gx: Any) -> Sequence[Any]:
    a, x = call.inputs[0], call.outputs[0]
    gq = call.run("solve_continuous_lyapunov", adjoint(a), gx)
    if not call.wanted[0]:
        return None, gq
    return -call.product(gq, adjoint(x)) - call.product(adjoint(gq), x), gq


def solve_discrete_lyapunov(call: Call, gx: Any) -> Sequence[Any]:
    a, x = call.inputs[0], call.outputs[0]
    gq = call.run("solve_discrete_lyapunov", adjoint(a), gx)
    if not call.wanted[0]:
        return None, gq
    return call.product(gq, a, adjoint(x)) + call.product(adjoint(gq), a, x), gq
