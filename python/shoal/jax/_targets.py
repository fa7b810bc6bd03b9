"""shoal's XLA FFI targets, and the custom call that reaches one."""

import contextlib
import itertools
import math
import operator
import struct
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from shoal import _declining, _ledger, _native, _planning
from shoal._operands import Arrangement
from shoal._planning import Function, Route, Shape
from shoal.jax import _internals

PLATFORMS = {"cpu": "cpu", "cuda": "cuda", "rocm": "hip"}
"""JAX's name for each platform, and shoal's."""

_UNTYPED = "shoal_threefry2x32_legacy"
_ATTRIBUTE_TYPES = {bool: np.bool_, int: np.int64, float: np.float64, str: str}


def registrations() -> dict[str, dict[str, Any]]:
    """shoal's XLA FFI targets, for a library that emits its own custom calls.

    Returns a dictionary from each platform that this build can serve to its targets' names and
    capsules. Platforms are spelled as `jax.ffi.register_ffi_target` wants them: "cpu", "CUDA" and
    "ROCM". Importing `shoal.jax` has already registered all of these. All are typed FFI handlers
    but "shoal_threefry2x32_legacy", whose `api_version` is 0.

    Equivalent: none in NumPy or SciPy.

    >>> import shoal.jax
    >>> "shoal_eig" in shoal.jax.registrations()["cpu"]
    True
    """
    found = {}
    for platform, own in PLATFORMS.items():
        with contextlib.suppress(RuntimeError):
            module = _native.module(own)
            targets = module.xla_targets() | {_UNTYPED: module.untyped_threefry()}
            found["cpu" if own == "cpu" else platform.upper()] = targets
    return found


def threefry2x32_descriptor(n: int) -> bytes:
    """The opaque descriptor of a custom call to "shoal_threefry2x32_legacy" that makes `n` hashes.

    With -1, the call takes their number from a fifth operand of one int64.

    Equivalent: none in NumPy or SciPy.

    >>> import shoal.jax
    >>> print(np.frombuffer(shoal.jax.threefry2x32_descriptor(1000), "int64"))
    [1000]
    """
    if not -1 <= operator.index(n) < 2**63:
        raise ValueError(f"threefry2x32_descriptor: expected a count or -1, got {n}")
    return struct.pack("=q", n)


def _register() -> None:
    by_platform = registrations()
    for platform, targets in by_platform.items():
        for name, capsule in targets.items():
            jax.ffi.register_ffi_target(name, capsule, platform, api_version=int(name != _UNTYPED))
    for name in by_platform["cpu"].keys() - {_UNTYPED}:
        jax.ffi.register_ffi_target_as_batch_partitionable(name)


_register()


def _batched_type(
    operands: Sequence[Any], arrangement: Arrangement, share: Shape, dtype: str
) -> Any:
    """The type of a result: its batch dimensions are sharded as the operands' are."""
    batch = arrangement.batch
    batched = [a for a, own in zip(operands, arrangement.batches, strict=True) if own == batch]
    specs = zip(*(a.sharding.spec[: len(batch)] for a in batched), strict=False)
    spec = [next((axis for axis in axes if axis is not None), None) for axes in specs]
    sharding = max((a.sharding for a in batched), key=lambda sharding: not sharding.mesh.empty)
    spec += [None] * (len(batch) + len(share) - len(spec))
    return batched[0].update(
        shape=(*batch, *share),
        dtype=jax.numpy.dtype(dtype),
        weak_type=False,
        sharding=sharding.update(spec=jax.sharding.PartitionSpec(*spec)),
    )


def result_types(
    function: Function, operands: Sequence[Any], arrangement: Arrangement
) -> list[Any]:
    """The types of the outputs, and of any `info`."""
    outputs = _planning.outputs(function, operands[0].dtype.name, arrangement.shares)
    outputs += [((), "int32")] * _planning.has_info(function.operation)
    return [_batched_type(operands, arrangement, *result) for result in outputs]


def _sharding_rule(batch: Shape, operands: Sequence[Any], results: Sequence[Any]) -> str:
    """Shardy's rule for the operands and results: they share the batch's factors and no others."""
    # Shardy's factors must be named in this order.
    names = itertools.chain("ijklmnopqrstuvwxyz", (f"z_{i}" for i in itertools.count(1)))
    sizes = {}

    def factors(shape: Shape) -> list[str]:
        fresh = {next(names): size for size in shape}
        sizes.update(fresh)
        return list(fresh)

    common = factors(batch)

    def mapped(arrays: Sequence[Any]) -> str:
        return ", ".join(f"[{', '.join(common + factors(a.shape[len(batch) :]))}]" for a in arrays)

    signature = f"({mapped(operands)})->({mapped(results)})"
    listed = ", ".join(f"{name}={size}" for name, size in sizes.items())
    return f"#sdy.op_sharding_rule<{signature} {{{listed}}}, custom>"


def _partitioning(batch: Shape, operands: Sequence[Any], results: Sequence[Any]) -> dict[str, Any]:
    """With the registration above, these keep a batch that is sharded over devices where it is."""
    attributes = {"mhlo.frontend_attributes": f'{{num_batch_dims = "{len(batch)}"}}'}
    if not any(map(jax.export.is_symbolic_dim, batch)):
        attributes["sdy.sharding_rule"] = _sharding_rule(batch, operands, results)
    return {name: _internals.parse_attribute(text) for name, text in attributes.items()}


def _local_devices(platform: str) -> list[_native.Device]:
    """Empty if the program is being lowered for another machine."""
    try:
        found = jax.local_devices(backend=platform)
    except RuntimeError:
        return []
    return [_native.Device(PLATFORMS[platform], each.local_hardware_id) for each in found]


def require_devices(platform: str) -> None:
    """Raises Left if JAX has a GPU here that shoal cannot drive."""
    for device in [] if platform == "cpu" else _local_devices(platform):
        _declining.require_device("JAX", device)


def _require_kernels(platform: str) -> None:
    """Says what is missing, where XLA would only say that it knows no such target."""
    if _local_devices(platform):
        _native.module(PLATFORMS[platform])


def _routing(
    ctx: Any, arrangement: Arrangement, function: Function, route: Route, platform: str
) -> dict[str, Any]:
    """The scratch target's attributes, or none for the native one. There may be no GPU to ask."""
    dtype, shares = ctx.avals_in[0].dtype.name, arrangement.shares
    if platform == "cpu" and not _planning.is_native_only(function.operation):
        backend = _planning.plan(function, route, dtype, 1, shares, _native.CPU)[1]
        return {} if backend == "native" else {"backend": backend}
    _require_kernels(platform)
    if _planning.is_native_only(function.operation):
        return {}
    # The scratch target chooses again when it runs, by the batch that its device then has.
    count = math.prod(arrangement.batch)
    counts = {count, -(-count // _internals.partitions(ctx))} if isinstance(count, int) else {1}
    if not any(
        _planning.may_wait(function, route, dtype, each, shares, PLATFORMS[platform])
        for each in counts
    ):
        return {}
    gives_way = not route.required and route.backend != "auto"
    return {"backend": route.backend, **({"fallback": np.True_} if gives_way else {})}


def _record(
    operands: Sequence[Any],
    arrangement: Arrangement,
    function: Function,
    route: Route,
    platform: str,
    *,
    scratch: bool,
) -> None:
    how = route.backend if scratch else "native"
    if _ledger.entries is not None and scratch and platform == "cpu":
        problem = operands[0].dtype.name, 1, arrangement.shares
        how = _planning.plan(function, route, *problem, _native.CPU)[0].route
    _ledger.record("jax", function.name, operands, taken=True, how=how)


def _attributes(function: Function) -> dict[str, Any]:
    options = {
        name: (np.uint64 if name == "offset" else _ATTRIBUTE_TYPES[type(value)])(value)
        for name, value in function.options
    }
    return options | {"version": np.int32(_native.module("cpu").xla_target_version)}


def group_call(
    ctx: Any, operands: Sequence[Any], function: Function, route: Route, platform: str
) -> Any:
    """Many calls of one function: the operands and results are those of each in turn."""
    _require_kernels(platform)
    named = {"operation": function.operation, "backend": route.backend}
    return jax.ffi.ffi_lowering("shoal_grouped")(ctx, *operands, **named, **_attributes(function))


def custom_call(
    ctx: Any,
    operands: Sequence[Any],
    arrangement: Arrangement,
    function: Function,
    route: Route,
    platform: str,
) -> list[Any]:
    """Gives the outputs and any `info`. Each operand has the whole batch's dimensions, or none."""
    dtype, shares, batch = ctx.avals_in[0].dtype.name, arrangement.shares, arrangement.batch
    results = list(ctx.avals_out)
    target = f"shoal_{function.operation}"
    attributes = _attributes(function)

    if routing := _routing(ctx, arrangement, function, route, platform):
        target += "_scratch"
        attributes |= routing
    elif size := _planning.native_workspace_per_matrix(function, dtype, shares):
        results.append(_batched_type(ctx.avals_in, arrangement, (size,), "uint8"))

    _record(ctx.avals_in, arrangement, function, route, platform, scratch=bool(routing))

    partitionable = all(own == batch for own in arrangement.batches)
    extra = _partitioning(batch, ctx.avals_in, results) if partitionable else None
    rule = jax.ffi.ffi_lowering(target, extra_attributes=extra)
    return list(rule(ctx.replace(avals_out=results), *operands, **attributes))[: len(ctx.avals_out)]
