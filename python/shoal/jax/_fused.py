"""Reaches shoal's fused and values-only kernels, which stand for several of JAX's primitives.

The platform is not known while a program is traced. So each such call becomes a primitive that has
JAX's own code behind it, for its derivatives and for the platforms that shoal has not taken.
"""

import contextlib
import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from shoal import _planning
from shoal._ledger import Left
from shoal._planning import Function, Route
from shoal.jax import _either, _internals, _primitive, _targets

# XLA lets calls on one matrix share its LU, and for a larger one that is worth more than fusing.
_LARGEST_FUSED = 64

# For each fused kernel, the name in `ops` that turns it on.
_OWNERS = {"solve": "lu", "slogdet": "lu", "eigh": "eigh"}

_originals: dict[str, Callable[..., Any]] = {}


def is_small(order: Any) -> bool:
    """Whether a solve with such a matrix is best done by one kernel."""
    return isinstance(order, int) and 0 < order <= _LARGEST_FUSED


def _by_jax(function: Function, *operands: Any) -> Sequence[Any]:
    if function.operation == "eigh":
        lower = not dict(function.options)["upper"]
        return (jax.lax.linalg.eigh(*operands, lower=lower, symmetrize_input=False)[1],)
    original = _originals[function.operation]
    if function.operation == "slogdet":
        return tuple(original(*operands))
    rank = max(a.ndim for a in operands)
    lined_up = [jax.lax.broadcast_to_rank(a, rank) for a in operands]
    return (jnp.vectorize(original, signature="(m,m),(m,k)->(m,k)")(*lined_up),)


def _bind(function: Function, operands: Sequence[Any]) -> list[Any]:
    return _primitive.bind(function, _planning.choose_route(function, None), operands, _fused_p)


def _abstract_eval(*operands: Any, function: Function, route: Route) -> list[Any]:
    return _primitive.abstract_eval(*operands, function=function, route=route)[:-1]


def _jvp(
    primals: Sequence[Any], tangents: Sequence[Any], *, function: Function, route: Route
) -> Any:
    return _either.push_forward(functools.partial(_by_jax, function), primals, tangents)


def _transpose(
    cotangents: Sequence[Any], a: Any, b: Any, *, function: Function, route: Route
) -> Any:
    solve = functools.partial(_by_jax, function, a)
    cotangent = _internals.instantiate(cotangents[0])
    return None, *jax.linear_transpose(solve, _internals.instantiate(b))((cotangent,))


def _lower(platform: str | None, ctx: Any, *operands: Any, function: Function, route: Route) -> Any:
    def on_shoal(*arrays: Any) -> Sequence[Any]:
        return _primitive.bind(function, route, arrays)[:-1]

    body: Callable[..., Any] = functools.partial(_by_jax, function)
    if platform and (_OWNERS[function.operation], platform) in _either.installed:
        with contextlib.suppress(Left):
            _either.require_lowering(_OWNERS[function.operation], platform, ctx)
            body = on_shoal
    return _internals.lower_function(body, ctx, operands)


_fused_p: Any = _internals.new_primitive(
    "shoal_fused",
    _abstract_eval,
    lambda *call, **params: _primitive.vectorized(_fused_p, *call, **params),
)
_internals.set_derivatives(_fused_p, _jvp, _transpose)
_internals.check_for_nans(_fused_p)
for _platform in (None, *_targets.PLATFORMS):
    _internals.set_lowering(_fused_p, _platform, functools.partial(_lower, _platform))


def _serves(function: Function, types: Sequence[Any]) -> bool:
    try:
        _primitive.require_support(function, types)
    except Left:
        return False
    return True


def _fusing(operation: str, *operands: Any) -> Any:
    function, (a, *_) = Function(operation, operation), operands
    vector = operands[-1].ndim < a.ndim
    given = [x[..., None] if x.ndim < a.ndim else x for x in operands]
    fits = _serves(function, [*map(jax.typeof, given)]) and is_small(a.shape[-1])
    fits = fits and not jax.typeof(a).weak_type  # which JAX's own solve passes on to its result
    if not fits or any(x.shape[:-1] != a.shape[:-1] for x in given) or a.shape[-1] != a.shape[-2]:
        return _originals[operation](*operands)
    results = _bind(function, given)
    if operation == "slogdet":
        return tuple(results)
    return results[0][..., 0] if vector else results[0]


def _values_only(a: Any, params: dict[str, Any]) -> tuple[Any, dict[str, Any]] | None:
    """What can stand for an eigh whose vectors nothing uses."""
    function = Function("eigvalsh", "eigh", (("upper", not params["lower"]), ("vectors", False)))
    if params["algorithm"] is not None or not _serves(function, [a]):
        return None
    if params["subset_by_index"] not in (None, (0, a.shape[-1])):
        return None
    return _fused_p, {"function": function, "route": _planning.choose_route(function, None)}


def patch(ops: Collection[str]) -> None:
    """Patches JAX, or restores it, to go with the primitives that are installed."""
    for operation in ("solve", "slogdet"):
        _originals.setdefault(operation, _internals.get_composite(operation))
    for operation, original in _originals.items():
        fusing = functools.partial(_fusing, operation)
        _internals.set_composite(operation, fusing if "lu" in ops else original)
    _internals.replace_eigh_without_vectors(_values_only if "eigh" in ops else None)
