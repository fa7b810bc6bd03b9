"""shoal's XLA FFI targets, and the custom call that reaches one."""

import contextlib
import itertools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from shoal import _native, _planning
from shoal._planning import Function, Route, Shape
from shoal.jax import _internals

PLATFORMS = {"cpu": "cpu", "cuda": "cuda", "rocm": "hip"}
"""JAX's name for each platform, and shoal's."""


def registrations() -> dict[str, dict[str, Any]]:
    """For each platform that this build can serve, its targets' names and their capsules.

    Platforms are spelled as `jax.ffi.register_ffi_target` wants them: "cpu", "CUDA" and "ROCM".
    Importing `shoal.jax` has already registered all of these.
    """
    found = {}
    for platform, own in PLATFORMS.items():
        with contextlib.suppress(RuntimeError):
            found["cpu" if own == "cpu" else platform.upper()] = _native.module(own).xla_targets()
    return found


def _register() -> None:
    by_platform = registrations()
    for platform, targets in by_platform.items():
        for name, capsule in targets.items():
            jax.ffi.register_ffi_target(name, capsule, platform=platform)
    for name in by_platform["cpu"]:
        jax.ffi.register_ffi_target_as_batch_partitionable(name)


_register()


def batched_like(operand: Any, shape: Shape, dtype: str) -> Any:
    """The type of a result that has the operand's batch dimensions, sharded in the same way."""
    batch_spec = operand.sharding.spec[: operand.ndim - 2]
    spec = jax.sharding.PartitionSpec(*batch_spec, *[None] * (len(shape) - len(batch_spec)))
    return operand.update(
        shape=shape,
        dtype=np.dtype(dtype),
        weak_type=False,
        sharding=operand.sharding.update(spec=spec),
    )


def result_types(function: Function, operand: Any) -> list[Any]:
    """The types of the outputs and of `info`."""
    if any(map(jax.export.is_symbolic_dim, operand.shape[-2:])):
        raise ValueError(
            f"{function.name}: expected matrices of a known size, got shape {operand.shape}"
        )
    outputs = _planning.outputs(function, operand.dtype.name, operand.shape)
    return [batched_like(operand, *result) for result in (*outputs, (operand.shape[:-2], "int32"))]


def _sharding_rule(shapes: Sequence[Shape]) -> str:
    """Shardy's rule for the operand and results: they share the batch's factors and no others."""
    # Shardy's factors must be named in this order.
    names = itertools.chain("ijklmnopqrstuvwxyz", (f"z_{i}" for i in itertools.count(1)))
    sizes = {}

    def factors(shape: Shape) -> list[str]:
        fresh = {next(names): size for size in shape}
        sizes.update(fresh)
        return list(fresh)

    batch = factors(shapes[0][:-2])
    operand, *results = [f"[{', '.join(batch + factors(s[len(batch) :]))}]" for s in shapes]
    listed = ", ".join(f"{name}={size}" for name, size in sizes.items())
    return f"#sdy.op_sharding_rule<({operand})->({', '.join(results)}) {{{listed}}}, custom>"


def _partitioning(shapes: Sequence[Shape]) -> dict[str, Any]:
    """With the registration above, these keep a batch that is sharded over devices where it is."""
    batch = shapes[0][:-2]
    attributes = {"mhlo.frontend_attributes": f'{{num_batch_dims = "{len(batch)}"}}'}
    if not any(map(jax.export.is_symbolic_dim, batch)):
        attributes["sdy.sharding_rule"] = _sharding_rule(shapes)
    return {name: _internals.parse_attribute(text) for name, text in attributes.items()}


def _require_kernels(platform: str) -> None:
    """Says what is missing, where XLA would only say that it knows no such target."""
    try:
        jax.devices(platform)
    except RuntimeError:
        return  # the program is being lowered for another machine
    _native.module(PLATFORMS[platform])


def _backend(function: Function, route: Route, operand: Any, platform: str) -> str:
    """The backend to write into the program. No GPU is asked, since there may be none."""
    if platform == "cpu":
        matrix = operand.shape[-2:]
        return _planning.plan(function, route, operand.dtype.name, matrix, _native.CPU)[1]
    _require_kernels(platform)
    # A GPU has only the native route. Another that is named gets as far as the plan's refusal.
    return route.backend if route.required and route.backend != "auto" else "native"


def lower(ctx: Any, a: Any, *, function: Function, route: Route, platform: str) -> list[Any]:
    """A lowering rule that gives the outputs and `info`."""
    (operand,) = ctx.avals_in
    results = result_types(function, operand)
    wanted = len(results)
    target = f"shoal_{function.operation}"
    attributes = dict(function.options, version=np.int32(_native.module("cpu").xla_target_version))

    backend = _backend(function, route, operand, platform)
    if backend != "native":
        target += "_scratch"
        attributes["backend"] = backend
    elif size := _planning.native_workspace_per_matrix(function, operand.dtype.name, operand.shape):
        results.append(batched_like(operand, (*operand.shape[:-2], size), "uint8"))

    shapes = [array.shape for array in (operand, *results)]
    rule = jax.ffi.ffi_lowering(target, extra_attributes=_partitioning(shapes))
    return list(rule(ctx.replace(avals_out=results), a, **attributes))[:wanted]
