"""shoal.linalg on JAX arrays: one primitive, compiled for eager calls too."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from shoal import _planning
from shoal._frameworks.base import Framework
from shoal._native import CPU, Device
from shoal._planning import Function, Route, Shape
from shoal.jax import _internals, _targets


def _abstract_eval(operand: Any, *, function: Function, route: Route) -> list[Any]:
    if any(axis is not None for axis in operand.sharding.spec[operand.ndim - 2 :]):
        raise ValueError(
            f"{function.name}: expected only batch dimensions to be sharded, "
            f"got {operand.sharding.spec}"
        )
    return _targets.result_types(function, operand)


def _batch(operands: Sequence[Any], axes: Sequence[int], **params: Any) -> tuple[Any, list[int]]:
    results = _primitive.bind(jnp.moveaxis(operands[0], axes[0], 0), **params)
    return results, [0] * len(results)


_primitive = _internals.new_primitive("shoal_linalg", _abstract_eval, _batch)
for _platform in _targets.PLATFORMS:
    _rule = functools.partial(_targets.lower, platform=_platform)
    _internals.set_lowering(_primitive, _platform, _rule)


def _promote(function: Function, a: Any) -> str:
    """Without jax_enable_x64 there is no float64, and integers become float32."""
    return str(jax.dtypes.canonicalize_dtype(_planning.promote(function.name, str(a.dtype))))


def _bind(function: Function, route: Route, a: Any, with_info: bool) -> Sequence[Any]:
    _planning.check_rank(function, a.shape)
    results = _primitive.bind(a.astype(_promote(function, a)), function=function, route=route)
    return tuple(results if with_info else results[:-1])


_compiled = jax.jit(_bind, static_argnums=(0, 1, 3), inline=True)


class JaxArrays(Framework):
    def accept(self, function: Function, a: Any) -> Any:
        return a

    def describe(self, function: Function, a: Any) -> tuple[str, Shape, Device]:
        # A tracer is on no device yet. The shards of an array all take the same route.
        traced = isinstance(a, jax.core.Tracer)
        place = jax.local_devices()[0] if traced else a.addressable_shards[0].device
        device = CPU
        if place.platform != "cpu":
            is_rocm = "rocm" in place.client.platform_version.lower()
            device = Device("hip" if is_rocm else "cuda", place.local_hardware_id)
        return _promote(function, a), a.shape, device

    def call(self, function: Function, route: Route, a: Any, with_info: bool) -> Sequence[Any]:
        results: Sequence[Any] = _compiled(function, route, a, with_info)
        return results


FRAMEWORK = JaxArrays()
