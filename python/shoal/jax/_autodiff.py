"""Both modes of differentiation for shoal's primitive, from the rules of shoal._derivatives."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from shoal import _derivatives, _planning
from shoal._derivatives import Derivative, kinks
from shoal._derivatives.call import Call, Map, precision_is_lowered
from shoal._planning import Function, Route
from shoal.jax import _guard, _internals, _primitive


def _in_double(a: Any, b: Any) -> Any:
    """This way to ask for it works without jax_enable_x64, but only for real factors."""
    if not jnp.iscomplexobj(a) and not jnp.iscomplexobj(b):
        return jnp.matmul(a, b, precision="F64_F64_F64")
    real = _in_double(a.real, b.real) - _in_double(a.imag, b.imag)
    return jax.lax.complex(real, _in_double(a.real, b.imag) + _in_double(a.imag, b.real))


class JaxCall(Call):
    xp = jnp

    def __init__(self, route: Route, *call: Any) -> None:
        super().__init__(*call)
        self._route = route

    def evaluate(self, function: Function, operands: Sequence[Any]) -> Sequence[Any]:
        route = _planning.route_for_derivatives(self._route)
        return _primitive.call(function, route, False, *operands)

    def again(self, function: Function, operands: Sequence[Any]) -> Sequence[Any]:
        return _primitive.bind(function, self._route, operands)

    def arange(self, count: int) -> Any:
        return jnp.arange(count, dtype="int32")

    def integers(self, values: Sequence[int]) -> Any:
        return jnp.asarray(values, dtype="int32")

    def cast(self, a: Any, dtype: str) -> Any:
        return a.astype(jax.dtypes.canonicalize_dtype(jnp.dtype(dtype)))

    def take_along(self, a: Any, indices: Any, axis: int) -> Any:
        return jnp.take_along_axis(a, indices, axis)

    def multiply(self, a: Any, b: Any) -> Any:
        if precision_is_lowered("float64"):
            return self.run("dense_matmul", a, b)
        if precision_is_lowered("float32") and jnp.finfo(jnp.result_type(a, b)).bits == 32:
            return _in_double(a, b)
        return jnp.matmul(a, b, precision="highest")

    def constant(self, a: Any) -> Any:
        return jax.lax.stop_gradient(a)

    def differentiated_as(
        self, quick: Callable[..., Sequence[Any]], exact: Callable[..., Sequence[Any]], *arrays: Any
    ) -> Sequence[Any]:
        @jax.custom_jvp  # type: ignore[untyped-decorator]
        def function(*operands: Any) -> list[Any]:
            with _guard.numpy_promotion():
                return list(quick(*operands))

        def push_forward(primals: Sequence[Any], tangents: Sequence[Any]) -> Any:
            with _guard.numpy_promotion():
                pushed = jax.jvp(lambda *operands: list(exact(*operands)), primals, tangents)[1]
            return function(*primals), pushed

        function.defjvp(push_forward)
        results: Sequence[Any] = function(*arrays)
        return results

    def fixed_point(self, b: Any, change: Callable[..., Any], *arrays: Any) -> Any:
        def solve(_: Any, x: Any) -> Any:
            return x

        return jax.lax.custom_linear_solve(lambda x: x - change(x, *arrays), b, solve, solve)

    def solve(self, apply: Map, b: Any, invert: Map, invert_transpose: Map) -> Any:
        return jax.lax.custom_linear_solve(
            apply, b, lambda _, x: invert(x), lambda _, x: invert_transpose(x)
        )

    def slope(self, f: Map) -> Map:
        return lambda x: jax.jvp(f, (x,), (jnp.ones_like(x),))[1]

    def with_rule(self, x: Any, rule: Callable[[Call, Any], Sequence[Any]], *arrays: Any) -> Any:
        route, function = self._route, self.function

        @jax.custom_jvp  # type: ignore[untyped-decorator]
        def passed(value: Any, *_: Any) -> Any:
            return value

        def push_forward(primals: Sequence[Any], tangents: Sequence[Any]) -> Any:
            moves, *wanted = (type(t) is not jax.custom_derivatives.SymbolicZero for t in tangents)
            call = JaxCall(route, function, primals[1:], primals[:1], wanted)

            def pull_back(gx: Any) -> list[Any]:
                return [jnp.conj(g) for g in itertools.compress(rule(call, jnp.conj(gx)), wanted)]

            pushed = tangents[0] if moves else jnp.zeros_like(primals[0])
            if any(wanted):
                with _guard.numpy_promotion():
                    given = [*itertools.compress(tangents[1:], wanted)]
                    pushed = pushed + jax.linear_transpose(pull_back, primals[0])(given)[0]
            return passed(*primals), pushed

        passed.defjvp(push_forward, symbolic_zeros=True)
        return passed(x, *arrays)

    def may_regroup(self) -> bool:
        return all(axis is None for a in self.inputs for axis in jax.typeof(a).sharding.spec)


def _pull_back(derivative: Derivative, cotangents: Sequence[Any]) -> list[Any]:
    """JAX's cotangents are the conjugates of the rules'."""
    found = derivative.pull_back(jax.tree.map(jnp.conj, list(cotangents)))
    return list(jax.tree.map(jnp.conj, found))


def _by_linearity(
    primals: Sequence[Any], tangents: Sequence[Any], function: Function, route: Route
) -> dict[int, Any]:
    terms = [
        _primitive.bind(function, route, (*primals[:i], tangent, *primals[i + 1 :]))[0]
        for i, tangent in enumerate(tangents)
        if not _internals.is_zero(tangent)
    ]
    return {0: functools.reduce(jnp.add, terms)}


def _by_transposition(
    call: JaxCall, tangents: Sequence[Any], hidden: Sequence[int]
) -> dict[int, Any]:
    shown = call.outputs[: len(call.outputs) - call.function.intermediates]
    moving = {
        i: output
        for i, output in enumerate(shown)
        if i not in hidden and jnp.issubdtype(output.dtype, jnp.inexact)
    }

    derivative = Derivative(call, [i in moving for i in range(len(shown))])
    given = [
        jnp.broadcast_to(tangent, shape) if wanted else None
        for tangent, wanted, shape in zip(tangents, call.wanted, derivative.shapes, strict=True)
    ]
    marks: Sequence[Any] = [None] * len(shown)
    if checked := derivative.checked:
        whole = [jnp.broadcast_to(call.inputs[i], derivative.shapes[i]) for i in checked]
        anchor = kinks.anchor(jnp, whole, derivative.depth)
        passed, marks = _guard.guard(
            [kinks.spoil(jnp, given[i], derivative.hopeless) for i in checked],
            [jnp.zeros_like(moving[i]) if i in moving else None for i in range(len(shown))],
            _guard.Check(derivative.kinks, anchor, jnp.ones_like(anchor, dtype=bool)),
            reverse=False,
            second=call.function.watches > 1,
        )
        for i, tangent in zip(checked, passed, strict=True):
            given[i] = tangent

    def pull_back(cotangents: dict[int, Any]) -> list[Any]:
        return _pull_back(derivative, [cotangents.get(i) for i in range(len(shown))])

    pushed = jax.linear_transpose(pull_back, moving)(given)[0]
    return {i: tangent if marks[i] is None else tangent + marks[i] for i, tangent in pushed.items()}


def _jvp(
    primals: Sequence[Any], tangents: Sequence[Any], *, function: Function, route: Route
) -> tuple[list[Any], list[Any]]:
    whole, hidden = _derivatives.with_vectors(function)
    # Whatever differentiates these results takes a derivative of a derivative.
    raises_order = _derivatives.has_kinks(function) and function.watches == 1
    results = _primitive.bind(whole._replace(watches=2) if raises_order else whole, route, primals)
    wanted = [not _internals.is_zero(tangent) for tangent in tangents]
    if not any(wanted):
        pushed = {}
    elif function.operation.endswith(("_matmul", "_todense")):
        pushed = _by_linearity(primals, tangents, function, route)
    else:
        outputs = results[: len(results) - _planning.has_info(function.operation)]
        call = JaxCall(route, whole, primals, outputs, wanted)
        with _guard.numpy_promotion():
            pushed = _by_transposition(call, tangents, hidden)
    kept = [i for i in range(len(results)) if i not in hidden]
    return [results[i] for i in kept], [
        pushed[i] if i in pushed else _internals.zero_tangent(results[i]) for i in kept
    ]


def _transpose(
    cotangents: Sequence[Any], *operands: Any, function: Function, route: Route
) -> list[Any]:
    """For an operand in which the first output is linear. The rule then needs no output."""
    wanted = [*map(_internals.is_linear, operands)]
    if _internals.is_zero(cotangents[0]):
        return [None] * len(operands)
    inputs = [
        _internals.instantiate(a) if linear else a
        for a, linear in zip(operands, wanted, strict=True)
    ]
    outputs = [*map(_internals.instantiate, cotangents)]
    outputs = outputs[: len(outputs) - _planning.has_info(function.operation)]
    given = [cotangents[0], *[None] * (len(outputs) - function.intermediates - 1)]
    with _guard.numpy_promotion():
        call = JaxCall(route, function._replace(watches=0), inputs, outputs, wanted)
        return _pull_back(Derivative(call, [g is not None for g in given]), given)


_internals.set_derivatives(_primitive.shoal_p, _jvp, _transpose)
