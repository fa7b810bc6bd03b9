"""The one JAX primitive behind every operation.

Each operand has all the batch's dimensions, or none. The exception is a matrix that several
right-hand sides share: it has a length of 1 along the axes over which they are to be joined.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from shoal import _operands, _planning
from shoal._ledger import Left
from shoal._operands import Arrangement, Role
from shoal._planning import Function, Route
from shoal.jax import _internals, _targets


def _arrange(function: Function, operands: Sequence[Any]) -> Arrangement:
    return _operands.arrange(function, operands[0].dtype.name, [a.shape for a in operands])


def bind(
    function: Function, route: Route, operands: Sequence[Any], primitive: Any = None
) -> list[Any]:
    """All of the core's outputs and any `info`, for operands of its dtypes that broadcast."""
    arrangement = _arrange(function, operands)
    batch = arrangement.batch
    spread: list[Any] = []
    for a, own, share in zip(operands, arrangement.batches, arrangement.shares, strict=True):
        shared = math.prod(own) == 1 and own != batch
        whole = batch
        if arrangement.folding and len(spread) < len(operands) - 1:
            whole = arrangement.folding.rest
        spread.append(
            a.reshape(share if shared else (*own, *share))
            if shared or own == batch
            else jnp.broadcast_to(a, (*whole, *share))
        )
    primitive = primitive or shoal_p
    results = list(primitive.bind(*_internals.vary_alike(spread), function=function, route=route))
    if arrangement.vector:
        results[0] = results[0].squeeze(arrangement.side_axis)
    return results


def canonical(dtype: str) -> str:
    """Without jax_enable_x64 there is no float64, and integers become float32."""
    return str(jax.dtypes.canonicalize_dtype(jnp.dtype(dtype)))


def resolve(function: Function, operands: Sequence[Any]) -> tuple[Function, list[str]]:
    return _operands.resolve(function, [str(a.dtype) for a in operands], canonical)


def call(function: Function, route: Route, with_info: bool, *operands: Any) -> Sequence[Any]:
    """What the user sees of the results, for operands of any dtypes."""
    function, dtypes = resolve(function, operands)
    converted = functools.partial(_operands.converted, cast=lambda a, dtype: a.astype(dtype))
    results = bind(function, route, [*map(converted, operands, dtypes)])
    info = [results.pop()] if _planning.has_info(function.operation) else []
    shown = results[: len(results) - function.intermediates]
    if function.shape is not None:
        depth = len(_operands.arrange(function, dtypes[0], [a.shape for a in operands]).batch)
        sizes = shown[0].shape
        shown[0] = shown[0].reshape((*sizes[:depth], *function.shape, *sizes[depth + 1 :]))
    return (*shown, *info) if with_info else tuple(shown)


def _is_sharded_within_a_matrix(role: Role, operand: Any) -> bool:
    """Whether the operand's type says that one matrix is spread over several devices."""
    return any(axis is not None for axis in operand.sharding.spec[operand.ndim - role.rank :])


def require_support(function: Function, types: Sequence[Any]) -> None:
    """JAX's primitives take more dtypes than shoal's kernels, and symbolic or sharded matrices."""
    named = list(zip(_operands.roles(function), types, strict=True))
    values = {a.dtype.name for role, a in named if not role.indices}
    narrow = _operands.NARROW_DTYPES if _operands.is_sparse(function) else ()
    if len(values) > 1 or not values <= {*_operands.DTYPES, *narrow}:
        raise Left(f"values of {' and '.join(sorted(values))}")
    for role, a in named:
        if any(map(jax.export.is_symbolic_dim, a.shape[-role.rank :])):
            raise Left("a symbolic size")
        if _is_sharded_within_a_matrix(role, a):
            raise Left("a matrix that is sharded")


def stand_in(function: Function, operands: Sequence[Any]) -> Sequence[Any]:
    """The outputs, in place of those of one of JAX's primitives. Raises Left if shoal cannot."""
    require_support(function, [*map(jax.typeof, operands)])
    return call(function, _planning.choose_route(function, None), False, *operands)


def abstract_eval(*operands: Any, function: Function, route: Route) -> list[Any]:
    for role, a in zip(_operands.roles(function), operands, strict=True):
        if _is_sharded_within_a_matrix(role, a):
            raise ValueError(
                f"{function.name}: expected only batch dimensions to be sharded, "
                f"got {a.sharding.spec} for {role.name}"
            )
    return _targets.result_types(function, operands, _arrange(function, operands))


def vectorized(
    primitive: Any,
    operands: Sequence[Any],
    axes: Sequence[int | None],
    *,
    function: Function,
    route: Route,
) -> tuple[Any, list[int]]:
    ranks = [role.rank for role in _operands.roles(function)]
    given = list(zip(operands, axes, ranks, strict=True))
    depths = [a.ndim - rank - (axis is not None) for a, axis, rank in given]
    lined_up = []
    for (a, axis, _), depth in zip(given, depths, strict=True):
        missing = tuple(range(1, 1 + max(depths) - depth))
        lined_up.append(a if axis is None else jnp.expand_dims(jnp.moveaxis(a, axis, 0), missing))
    results = bind(function, route, lined_up, primitive)
    return results, [0] * len(results)


def _broadcast(function: Function, route: Route, *operands: Any) -> list[Any]:
    batch, _, shares, *_ = _arrange(function, operands)
    whole = [jnp.broadcast_to(a, batch + share) for a, share in zip(operands, shares, strict=True)]
    return bind(function, route, whole)


def _fold(folding: Any, function: Function, route: Route, *operands: Any) -> list[Any]:
    x, *others = bind(function, route, (*operands[:-1], folding.join(operands[-1], jnp.moveaxis)))
    depth = len(folding.batch)
    spread = (jnp.broadcast_to(other, folding.batch + other.shape[depth:]) for other in others)
    return [folding.part(x, jnp.moveaxis), *spread]


def _lower(ctx: Any, *operands: Any, function: Function, route: Route, platform: str) -> Any:
    arrangement = _arrange(function, ctx.avals_in)
    if any(own != arrangement.batch for own in arrangement.batches):
        # XLA keeps a batch sharded only if every operand has it, and would gather a folded one.
        typed = any(axis is not None for a in ctx.avals_in for axis in a.sharding.spec)
        sharded = typed or _internals.partitions(ctx) > 1
        if sharded or arrangement.folding:
            how = _broadcast if sharded else functools.partial(_fold, arrangement.folding)
            instead = functools.partial(how, function, route)
            return _internals.lower_function(instead, ctx, operands)
    return _targets.custom_call(ctx, operands, arrangement, function, route, platform)


shoal_p: Any = _internals.new_primitive(
    "shoal_linalg", abstract_eval, functools.partial(vectorized, None)
)
for _platform in _targets.PLATFORMS:
    _internals.set_lowering(shoal_p, _platform, functools.partial(_lower, platform=_platform))
