"""shoal's functions on JAX arrays, compiled for eager calls too."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from shoal import _planning
from shoal._frameworks.base import Description, Framework, require_one_device
from shoal._native import CPU, Device
from shoal._planning import Function
from shoal.jax import _autodiff, _guard, _primitive

_compiled = jax.jit(_primitive.call, static_argnums=(0, 1, 2), inline=True)


def _is_committed(a: Any) -> bool:
    """JAX moves any other array to where it is needed. A tracer is on no device yet."""
    return not isinstance(a, jax.core.Tracer) and bool(a.committed)


def _require_one_device(function: Function, operands: Sequence[Any]) -> None:
    require_one_device(function, [a.devices() if _is_committed(a) else None for a in operands])


class JaxArrays(Framework):
    compiles = True

    def put(self, host: Any, like: Any) -> Any:
        alone = _is_committed(like) and len(like.devices()) == 1
        return jax.device_put(host, *like.devices()) if alone else jnp.asarray(host)

    def place(self, a: Any) -> Any:
        """JAX itself moves what is not committed, and names the devices of what is."""

    def canonical(self, dtype: str) -> str:
        return _primitive.canonical(dtype)

    def default_bits(self) -> int:
        return 64 if jax.config.jax_enable_x64 else 32

    def unwrap_keys(self, caller: str, keys: Any) -> tuple[Any, Callable[[Any], Any]]:
        if not jnp.issubdtype(keys.dtype, jax.dtypes.prng_key):
            return super().unwrap_keys(caller, keys)
        if (kind := jax.random.key_impl(keys)) != "threefry2x32":
            raise TypeError(f"{caller}: expected a key of threefry2x32, got one of {kind}")
        return jax.random.key_data(keys), functools.partial(jax.random.wrap_key_data, impl=kind)

    def constant(self, a: Any) -> Any:
        return jax.lax.stop_gradient(a)

    def differentiably(
        self, function: Function, a: Any, x: Any, attach: Callable[[Any], Any]
    ) -> Any:
        if not isinstance(a, jax.core.Tracer):
            return x
        with _guard.numpy_promotion():
            return attach(
                _autodiff.JaxCall(
                    _planning.choose_route(function, None), function, [a], [x], [True]
                )
            )

    def describe(self, function: Function, operands: Sequence[Any]) -> Description:
        _require_one_device(function, operands)
        a = max(operands, key=_is_committed)
        traced = isinstance(a, jax.core.Tracer)
        place = jax.local_devices()[0] if traced else a.addressable_shards[0].device
        device = CPU
        if place.platform != "cpu":
            is_rocm = "rocm" in place.client.platform_version.lower()
            device = Device("hip" if is_rocm else "cuda", place.local_hardware_id)
        return Description(*_primitive.resolve(function, operands), device)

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


FRAMEWORK: Framework = JaxArrays()
