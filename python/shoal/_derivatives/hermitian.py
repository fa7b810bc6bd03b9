"""Derivatives of functions of a Hermitian matrix a = v diag(w) v^H (Daleckii and Krein, 1965).

They need only divided differences at the eigenvalues, so they hold where those repeat. The factors
are constants here. The second order is exact, and any higher one is NaN.
"""

from collections.abc import Callable, Sequence
from typing import Any

from shoal._derivatives import differences, kinks
from shoal._derivatives.call import Call, adjoint, is_complex
from shoal._derivatives.differences import Tables
from shoal._operands import name_of


def _scalar_function(call: Call) -> Callable[[Any], Any]:
    """The function that the call's kernel computes, in the framework's own arithmetic."""
    xp, a, operation = call.xp, call.inputs[0], call.function.operation
    options = dict(call.function.options)
    power = 0.5 if operation == "sqrtm" else float(options.get("power", 1))
    floor = options.get("floor")

    def on_branch(x: Any) -> Any:
        return call.cast(x, name_of(a.dtype)) if is_complex(a) else x

    def raised(x: Any) -> Any:
        return x ** int(power) if power.is_integer() else on_branch(x) ** power

    def floored(x: Any) -> Any:
        below = x < floor
        return xp.where(below, raised(xp.full_like(x, floor)), raised(xp.where(below, 1, x)))

    if operation in ("expm", "logm"):
        return xp.exp if operation == "expm" else lambda x: xp.log(on_branch(x))
    return raised if floor is None else floored


def _change_in_basis(call: Call, a: Any, v: Any) -> Any:
    """Zero, with the derivatives of v^H a v."""
    return call.product(adjoint(v), call.hermitian(call.change_of(a), call.option("upper")), v)


def _beyond_reach(call: Call, change: Any) -> Any:
    """For each matrix a zero, whose first derivative by `change` is zero, and second NaN."""
    zero = kinks.anchor(call.xp, [change], change.ndim - 2)[..., None, None]
    return zero**1.5 - zero**1.25


def _second_order(call: Call, g: Any, a: Any, w: Any, v: Any, tables: Tables) -> Any:
    """Zero, with the derivative by `a` of the pull-back of g."""
    change, inner = _change_in_basis(call, a, v), call.product(adjoint(v), g, v)
    terms = change[..., None] * inner[..., None, :, :] + inner[..., None] * change[..., None, :, :]
    inner = (differences.second(call, w, tables).conj() * terms).sum(-2) + inner * _beyond_reach(
        call, change
    )
    return call.stored_half(call.product(v, inner, adjoint(v)), call.option("upper"))


def function(call: Call, gx: Any, *_: Any) -> Sequence[Any]:
    """Of expm, sqrtm and logm with `hermitian`, and of powmh."""
    (a,), (w, v) = call.inputs, map(call.constant, call.outputs[1:])
    operation = call.function.operation
    options = {k: x for k, x in call.function.options if k in ("upper", "power", "floor")}
    if operation == "sqrtm":
        options["power"] = 0.5
    kernel = f"{operation}h_frechet" if operation in ("expm", "logm") else "powmh_frechet"
    ga = call.run(kernel, v, gx, w, transpose=True, **options)

    def second_order(g: Any, a: Any, w: Any, v: Any) -> Any:
        return _second_order(
            call, g, a, w, v, differences.tabulate(call, _scalar_function(call), w)
        )

    return (call.plus_vanishing(ga, second_order, gx, a, w, v),)


def _funmh(call: Call, gx: Any) -> Sequence[Any]:
    a, _, v, first, curvatures = call.inputs
    ga = gfirst = gcurvatures = None
    if call.wanted[0]:

        def second_order(g: Any, a: Any, w: Any, v: Any, *tables: Any) -> Any:
            return _second_order(call, g, a, w, v, Tables(*tables))

        ga = call.run("funmh_frechet", v, gx, first, transpose=True, upper=call.option("upper"))
        ga = call.plus_vanishing(ga, second_order, gx, *call.inputs)
    # These are zero, but f's own parameters get their mixed derivatives with `a` through them.
    if call.may_be_differentiated and (call.wanted[3] or call.wanted[4]):
        change, inner = _change_in_basis(call, a, v), call.product(adjoint(v), gx, v)
        beyond = inner * _beyond_reach(call, change)
        gfirst = inner * change.conj() + beyond
        gcurvatures = call.xp.broadcast_to(beyond[..., None, :, :], curvatures.shape)
    return ga, None, None, gfirst, gcurvatures


def attach_funmh(call: Call, x: Any, f: Callable[[Any], Any], w: Any, v: Any) -> Any:
    """Gives x = v diag(f(w)) v^H, whose factors are constant, its derivatives by the matrix."""
    dtype = name_of(x.dtype)
    tables = (call.cast(table, dtype) for table in differences.tabulate(call, f, w))
    return call.with_rule(
        x, _funmh, call.cast(call.inputs[0], dtype), w, call.cast(v, dtype), *tables
    )


def from_eigh(call: Call, gx: Any) -> Sequence[Any]:
    v, d = call.inputs
    half, gv = call.product(gx, v), None
    if call.wanted[0]:
        gv = half * d.conj()[..., None, :] + call.product(adjoint(gx), v) * d[..., None, :]
    return gv, (v.conj() * half).sum(-2)


def frechet(call: Call, gl: Any) -> Sequence[Any]:
    """Of the kernels above, by their direction and by a table of differences."""
    (v, e, last), transpose = call.inputs, call.option("transpose")
    ge = glast = None
    if call.wanted[1]:
        ge = call.evaluate(call.function.with_options(transpose=not transpose), (v, gl, last))[0]
    if call.wanted[2] and call.function.operation == "funmh_frechet":
        whole, half = (e, gl) if transpose else (gl, e)
        direction = call.product(adjoint(v), call.hermitian(half, call.option("upper")), v)
        glast = call.product(adjoint(v), whole, v) * direction.conj()
    elif call.wanted[2]:
        glast = call.xp.full_like(last, float("nan"))
    return call.xp.full_like(v, float("nan")) if call.wanted[0] else None, ge, glast
