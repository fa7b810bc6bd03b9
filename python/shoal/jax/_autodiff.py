"""Both modes of differentiation for shoal's primitive, from the rules of shoal._derivatives."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from shoal import _derivatives, _planning
from shoal._derivatives.call import Call
from shoal._planning import Function, Route
from shoal.jax import _internals, _primitive


class _JaxCall(Call):
    xp = jnp

    def __init__(self, route: Route, *call: Any) -> None:
        super().__init__(*call)
        self._route = _planning.route_for_derivatives(route)

    def evaluate(self, function: Function, operands: Sequence[Any]) -> Sequence[Any]:
        return _primitive.call(function, self._route, False, *operands)

    def arange(self, count: int) -> Any:
        return jnp.arange(count, dtype="int32")

    def cast(self, a: Any, dtype: str) -> Any:
        return a.astype(jax.dtypes.canonicalize_dtype(jnp.dtype(dtype)))

    def take_along(self, a: Any, indices: Any, axis: int) -> Any:
        return jnp.take_along_axis(a, indices, axis)

    def pull_back(self, cotangents: Sequence[Any]) -> list[Any]:
        """JAX's cotangents are the conjugates of the rules'."""
        with (
            jax.default_matmul_precision("highest"),
            jax.numpy_rank_promotion("allow"),
            jax.numpy_dtype_promotion("standard"),
        ):
            found = _derivatives.pull_back(self, jax.tree.map(jnp.conj, list(cotangents)))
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
    call: _JaxCall, tangents: Sequence[Any], hidden: Sequence[int]
) -> dict[int, Any]:
    shown = call.outputs[: len(call.outputs) - call.function.intermediates]
    moving = {
        i: output
        for i, output in enumerate(shown)
        if i not in hidden and jnp.issubdtype(output.dtype, jnp.inexact)
    }

    def pull_back(cotangents: dict[int, Any]) -> list[Any]:
        return call.pull_back([cotangents.get(i) for i in range(len(shown))])

    given = [
        tangent if wanted else None for tangent, wanted in zip(tangents, call.wanted, strict=True)
    ]
    pushed: dict[int, Any] = jax.linear_transpose(pull_back, moving)(given)[0]
    return pushed


def _jvp(
    primals: Sequence[Any], tangents: Sequence[Any], *, function: Function, route: Route
) -> tuple[list[Any], list[Any]]:
    whole, hidden = _derivatives.with_vectors(function)
    results = _primitive.bind(whole, route, primals)
    wanted = [not _internals.is_zero(tangent) for tangent in tangents]
    if not any(wanted):
        pushed = {}
    elif function.operation.endswith(("_matmul", "_todense")):
        pushed = _by_linearity(primals, tangents, function, route)
    else:
        outputs = results[: len(results) - _planning.has_info(function.operation)]
        call = _JaxCall(route, whole, primals, outputs, wanted)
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
        _internals.stand_in(a) if linear else a for a, linear in zip(operands, wanted, strict=True)
    ]
    outputs = [*map(_internals.stand_in, cotangents)]
    outputs = outputs[: len(outputs) - _planning.has_info(function.operation)]
    given = [cotangents[0], *[None] * (len(outputs) - 1)]
    return _JaxCall(route, function, inputs, outputs, wanted).pull_back(given)


_internals.set_derivatives(_primitive.shoal_p, _jvp, _transpose)
