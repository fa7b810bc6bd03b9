"""The primitive for a function that JAX makes of many steps, and shoal has a kernel for.

The platform is not known while a program is traced. So the primitive holds both ways to compute the
function, and its lowering chooses. Its derivative is a `platform_dependent` of their derivatives.

What JAX cannot do would raise while that is traced, whatever the platform. So such a way is
*deferred*: the primitive holds it alone, and it is traced only if it comes to be lowered.
"""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax

from shoal import _ledger
from shoal._cpu_tuning import LIMITS
from shoal._ledger import Left
from shoal.jax import _guard, _internals, _targets

Way = Callable[..., Sequence[Any]]
"""From arrays to arrays. It closes over none."""


class Limits(NamedTuple):
    """Where each of the two ways falls short."""

    lacking: Collection[int] = ()
    """The operands by which JAX has no derivative, in one mode or both."""
    slower: Mapping[str, str] = {}
    """The platforms on which shoal serves only for those derivatives, each with the reason."""
    slower_if_shared: Mapping[int, Mapping[str, str]] = {}
    """More of them, for each operand that a batch may share."""


installed: set[tuple[str, str]] = set()
"""Pairs of a name in `install`'s `ops` and a platform."""

where_faster: set[str] = set()
"""The names that are installed on the CPU unasked, and so only for the calls that gain."""


def require_lowering(op: str, platform: str, ctx: Any) -> None:
    """Raises Left unless shoal is to lower this call for a platform on which it is installed."""
    _targets.require_devices(platform)
    if platform != "cpu" or op not in where_faster:
        return
    shapes = [a.shape for a in ctx.avals_in]
    if not all(isinstance(size, int) for shape in shapes for size in shape):
        raise Left("a symbolic size")
    is_complex = any(a.dtype.kind == "c" for a in ctx.avals_in)
    for some in shapes[:1], shapes:  # JAX factors only once a matrix that the batch shares
        LIMITS["jax"][op].require(some, is_complex=is_complex)
    if _internals.is_for_export(ctx):
        raise Left("jax.export would refuse shoal's kernel")


@dataclass(frozen=True, eq=False)
class _Ways:
    op: str
    by_jax: Way = field(repr=False)
    by_shoal: Way | None = field(repr=False)
    """None if the other is deferred."""
    types: Sequence[Any] = field(repr=False)
    """Of the results."""
    limits: Limits = field(repr=False)

    def require_speed(self, platform: str) -> None:
        if platform in self.limits.slower:
            raise Left(self.limits.slower[platform])


def _defer(op: str, way: Way, types: Sequence[Any], *operands: Any) -> list[Any]:
    return list(_either_p.bind(*operands, ways=_Ways(op, way, None, types, Limits())))


def bind(op: str, by_jax: Way, by_shoal: Way, operands: Sequence[Any], limits: Limits) -> list[Any]:
    """Raises as JAX's way does, but for NotImplementedError. Raises Left if shoal's will not do."""

    def ours(*arrays: Any) -> list[Any]:
        with _guard.numpy_promotion():
            return list(by_shoal(*arrays))

    if not all(isinstance(a, jax.Array) for a in operands):
        raise Left("not an array of JAX's")
    try:
        own, types = _internals.traced(by_jax, operands)
    except NotImplementedError:
        own, types, limits = by_jax, None, Limits(lacking=range(len(operands)))
    try:
        traced, our_types = _internals.traced(ours, operands)
    except ValueError as error:
        if types is None:
            raise
        raise Left(str(error)) from None
    if types not in (None, our_types):
        raise Left("JAX's results have other types")
    ways = _Ways(op, own, traced, our_types, limits)
    return list(_either_p.bind(*operands, ways=ways))


def _lower(platform: str | None, ctx: Any, *operands: Any, ways: _Ways) -> Any:
    way = ways.by_jax
    if ways.by_shoal and platform and (ways.op, platform) in installed:
        try:
            require_lowering(ways.op, platform, ctx)
            ways.require_speed(platform)
            way = ways.by_shoal
        except Left as reason:
            _ledger.record("jax", ways.op, ctx.avals_in, taken=False, how=str(reason))
    return _internals.lower_function(way, ctx, operands)


def _vectorized(operands: Sequence[Any], axes: Sequence[int | None], *, ways: _Ways) -> Any:
    def mapped(way: Way) -> Way:
        vectorized: Way = jax.vmap(way, tuple(axes))
        return vectorized

    zeros = mapped(lambda *_: [*map(_internals.zeros_of_type, ways.types)])
    _, types = _internals.traced(zeros, operands)
    by_shoal = ways.by_shoal and mapped(ways.by_shoal)
    shared = (more for i, more in ways.limits.slower_if_shared.items() if axes[i] is None)
    slower = {
        platform: why for each in (*shared, ways.limits.slower) for platform, why in each.items()
    }
    ways = _Ways(ways.op, mapped(ways.by_jax), by_shoal, types, ways.limits._replace(slower=slower))
    return _either_p.bind(*operands, ways=ways), [0] * len(types)


def _of_some(way: Way, operands: Sequence[Any]) -> Callable[[dict[int, Any]], list[Any]]:
    """`way`, as a function of those operands that are given anew, by their positions."""
    return lambda given: list(way(*(given.get(i, a) for i, a in enumerate(operands))))


def push_forward(way: Way, primals: Sequence[Any], tangents: Sequence[Any]) -> Any:
    """`jax.jvp`, for tangents of which some are symbolic zeros."""
    moving = {i: tangent for i, tangent in enumerate(tangents) if not _internals.is_zero(tangent)}
    return jax.jvp(_of_some(way, primals), ({i: primals[i] for i in moving},), (moving,))


def _deferred_jvp(ways: _Ways, primals: Sequence[Any], tangents: Sequence[Any]) -> Any:
    moves = [i for i, tangent in enumerate(tangents) if not _internals.is_zero(tangent)]
    count = len(primals)

    def pushed(*arrays: Any) -> Any:
        at, along = {i: arrays[i] for i in moves}, dict(zip(moves, arrays[count:], strict=True))
        return jax.jvp(_of_some(ways.by_jax, arrays[:count]), (at,), (along,))[1]

    results = _either_p.bind(*primals, ways=ways)
    return results, _defer(ways.op, pushed, ways.types, *primals, *(tangents[i] for i in moves))


def _serves(ways: _Ways, platform: str, *, speed: bool) -> bool:
    if speed and platform == "cpu" and ways.op in where_faster:
        return False  # a derivative is chosen before it is known whether jax.export will see it
    try:
        _targets.require_devices(platform)
        if speed:
            ways.require_speed(platform)
    except Left:
        return False
    return True


def _jvp(primals: Sequence[Any], tangents: Sequence[Any], *, ways: _Ways) -> Any:
    if ways.by_shoal is None:
        return _deferred_jvp(ways, primals, tangents)
    lacks = not all(_internals.is_zero(tangents[i]) for i in ways.limits.lacking)
    served = {
        platform: ways.by_shoal
        for platform in _targets.PLATFORMS
        if (ways.op, platform) in installed and _serves(ways, platform, speed=not lacks)
    }
    if not served:
        return push_forward(ways.by_jax, primals, tangents)
    default = functools.partial(_defer, ways.op, ways.by_jax, ways.types) if lacks else ways.by_jax
    either = functools.partial(jax.lax.platform_dependent, default=default, **served)
    return push_forward(either, primals, tangents)


def _transpose(cotangents: Sequence[Any], *operands: Any, ways: _Ways) -> list[Any]:
    linear = {i: a.aval for i, a in enumerate(operands) if _internals.is_linear(a)}
    known = {i: a for i, a in enumerate(operands) if i not in linear}
    used = {i: g for i, g in enumerate(cotangents) if not _internals.is_zero(g)}
    arrays, tree = jax.tree.flatten((known, used))
    by_jax, count = ways.by_jax, len(operands)

    def pull_back(*arrays: Any) -> list[Any]:
        known, used = jax.tree.unflatten(tree, arrays)

        def of_linear(given: dict[int, Any]) -> dict[int, Any]:
            results = _of_some(by_jax, [known.get(i) for i in range(count)])(given)
            return {i: results[i] for i in used}

        zeros = {i: _internals.zeros_of_type(kind) for i, kind in linear.items()}
        return list(jax.linear_transpose(of_linear, zeros)(used)[0].values())

    if ways.by_shoal is None:
        found = _defer(ways.op, pull_back, [*linear.values()], *arrays)
    else:
        found = pull_back(*arrays)
    return [dict(zip(linear, found, strict=True)).get(i) for i in range(count)]


_either_p: Any = _internals.new_primitive(
    "shoal_either", lambda *_, ways: list(ways.types), _vectorized
)
_internals.set_derivatives(_either_p, _jvp, _transpose)
_internals.check_for_nans(_either_p)
for _platform in (None, *_targets.PLATFORMS):
    _internals.set_lowering(_either_p, _platform, functools.partial(_lower, _platform))
