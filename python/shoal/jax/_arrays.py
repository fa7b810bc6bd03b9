"""shoal.linalg on JAX arrays, compiled for eager calls too."""

from collections.abc import Sequence
from typing import Any

import jax

from shoal import _operands, _planning
from shoal._frameworks.base import Framework, require_one_device
from shoal._native import CPU, Device
from shoal._planning import Function, Route
from shoal.jax import _primitive


def _dtypes(function: Function, operands: Sequence[Any]) -> list[str]:
    """Without jax_enable_x64 there is no float64, and integers become float32."""
    names = _operands.computed_dtypes(function, [str(a.dtype) for a in operands])
    return [str(jax.dtypes.canonicalize_dtype(name)) for name in names]


def _traced(function: Function, route: Route, with_info: bool, *operands: Any) -> Sequence[Any]:
    typed = [a.astype(name) for a, name in zip(operands, _dtypes(function, operands), strict=True)]
    *outputs, info = _primitive.bind(function, route, typed)
    shown = outputs[: len(outputs) - function.intermediates]
    return (*shown, info) if with_info else tuple(shown)


_compiled = jax.jit(_traced, static_argnums=(0, 1, 2), inline=True)


def _is_committed(a: Any) -> bool:
    """JAX moves any other array to where it is needed. A tracer is on no device yet."""
    return not isinstance(a, jax.core.Tracer) and bool(a.committed)


def _require_one_device(function: Function, operands: Sequence[Any]) -> None:
    require_one_device(function, [a.devices() if _is_committed(a) else None for a in operands])


class JaxArrays(Framework):
    def describe(self, function: Function, operands: Sequence[Any]) -> tuple[str, Device]:
        _require_one_device(function, operands)
        a = max(operands, key=_is_committed)
        traced = isinstance(a, jax.core.Tracer)
        place = jax.local_devices()[0] if traced else a.addressable_shards[0].device
        device = CPU
        if place.platform != "cpu":
            is_rocm = "rocm" in place.client.platform_version.lower()
            device = Device("hip" if is_rocm else "cuda", place.local_hardware_id)
        return _dtypes(function, operands)[0], device

    def call(
        self, function: Function, backend: str | None, operands: Sequence[Any], with_info: bool
    ) -> Sequence[Any]:
        route = _planning.choose_route(function, backend)
        try:
            results: Sequence[Any] = _compiled(function, route, with_info, *operands)
        except ValueError:
            _require_one_device(function, operands)  # JAX's own message names no operation
            raise
        return results


FRAMEWORK = JaxArrays()
