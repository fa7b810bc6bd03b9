"""`grouped` on JAX arrays: one custom call, or stacks where JAX needs a rule for it."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from shoal import _operands, _planning
from shoal._grouped.runner import Member, Runner, in_parts
from shoal._planning import Function, Route
from shoal.jax import _internals, _primitive, _targets


def _members_of(operands: Sequence[Any], function: Function) -> list[Sequence[Any]]:
    each = len(_operands.roles(function))
    return [operands[start : start + each] for start in range(0, len(operands), each)]


def _by_stacks(function: Function, route: Route, *operands: Any) -> list[Any]:
    """The results of `_group_p`."""
    call = functools.partial(_primitive.call, function, route, True)
    found = RUNNER.by_stacks(call, _members_of(operands, function))
    return [result for results in found for result in results]


def _abstract_eval(*operands: Any, function: Function, route: Route) -> list[Any]:
    types = []
    for member in _members_of(operands, function):
        own = _primitive.abstract_eval(*member, function=function, route=route)
        end = len(own) - _planning.has_info(function.operation)
        types += own[: end - function.intermediates] + own[end:]
    return types


def _vectorized(
    operands: Sequence[Any], axes: Sequence[int | None], *, function: Function, route: Route
) -> tuple[Any, list[int]]:
    whole = _internals.with_batch_in_front(operands, axes)
    results = _group_p.bind(*whole, function=function, route=route)
    return results, [0] * len(results)


def _lower(ctx: Any, *operands: Any, function: Function, route: Route, platform: str) -> Any:
    # A sharded batch stays sharded only in a call of its own.
    if _internals.partitions(ctx) > 1 or route.backend not in ("auto", "native"):
        instead = functools.partial(_by_stacks, function, route)
        return _internals.lower_function(instead, ctx, operands)
    return _targets.group_call(ctx, operands, function, route, platform)


_group_p = _internals.new_primitive("shoal_grouped", _abstract_eval, _vectorized)
"""Its operands are those of each member in turn: of the core's dtypes, and with one batch shape."""
for _platform in _targets.PLATFORMS:
    _internals.set_lowering(_group_p, _platform, functools.partial(_lower, platform=_platform))


def _together(function: Function, route: Route, operands: Sequence[Any]) -> list[Any]:
    @jax.custom_jvp  # type: ignore[untyped-decorator]
    def group(*operands: Any) -> list[Any]:
        return list(_group_p.bind(*operands, function=function, route=route))

    group.defjvp(functools.partial(jax.jvp, functools.partial(_by_stacks, function, route)))
    return list(group(*operands))


def _call_all(
    function: Function, route: Route, with_info: bool, members: Sequence[Member]
) -> list[Sequence[Any]]:
    def arrange(member: Member) -> tuple[Function | None, Any]:
        """No function for a member that has to be converted or broadcast, as its own call does."""
        resolved, dtypes = _primitive.resolve(function, member)
        arrangement = _operands.arrange(resolved, dtypes[0], [a.shape for a in member])
        is_plain = dtypes == [a.dtype.name for a in member] and len({*arrangement.batches}) == 1
        return resolved if is_plain else None, arrangement

    def run(part: Sequence[Any]) -> list[Sequence[Any]]:
        if (resolved := part[0][1]) is None:
            return [_primitive.call(function, route, with_info, *member) for member, *_ in part]
        operands: list[Any] = []
        for (*first, last), _, arrangement in part:
            last = last.reshape(arrangement.shares[-1]) if arrangement.vector else last
            operands += _internals.vary_alike([*first, last])
        results = _together(resolved, route, operands)
        each = len(results) // len(part)
        hidden = _planning.has_info(function.operation) and not with_info
        found: list[Sequence[Any]] = []
        for k, (*_, arrangement) in enumerate(part):
            x, *others = results[k * each : (k + 1) * each - hidden]
            found.append([x.squeeze(arrangement.side_axis) if arrangement.vector else x, *others])
        return found

    arranged = [(member, *arrange(member)) for member in members]
    return in_parts([resolved for _, resolved, _ in arranged], arranged, run)


_compiled = jax.jit(_call_all, static_argnums=(0, 1, 2), inline=True)


class JaxRunner(Runner):
    def call(
        self, function: Function, backend: str | None, members: Sequence[Member], with_info: bool
    ) -> Sequence[Sequence[Any]]:
        run = functools.partial(
            _compiled, function, _planning.choose_route(function, backend), with_info
        )
        return in_parts([_devices_of(member[0]) for member in members], members, run)

    def kind_of(self, a: Any) -> Hashable:
        return jax.typeof(a), _devices_of(a)

    def mapped(self, call: Callable[..., Sequence[Any]], members: Sequence[Member]) -> Any:
        stacks = [jnp.stack(column) for column in zip(*members, strict=True)]
        results = call(*stacks) if len(stacks) == 1 else jax.vmap(call)(*stacks)
        return list(zip(*map(jnp.unstack, results), strict=True))


def _devices_of(a: Any) -> Hashable:
    """One program cannot take arrays that are committed to different devices."""
    return a.sharding if not isinstance(a, jax.core.Tracer) and a.committed else None


RUNNER: Runner = JaxRunner()
