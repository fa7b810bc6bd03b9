"""Hands a call to its array's framework, or says what the call would do."""

from collections.abc import Callable
from typing import Any, NamedTuple

from shoal import _planning
from shoal._frameworks import framework_of
from shoal._planning import Function, Route


class Explanation(NamedTuple):
    route: str
    kernel: str
    device: str
    workspace_bytes: int
    capturable: bool


class _Question(NamedTuple):
    """Stands in for the operand, so that `explain` reads options just as the call does."""

    array: Any


def _answer(function: Function, route: Route, a: Any) -> Explanation:
    framework = framework_of(a)
    dtype, shape, device = framework.describe(function, framework.accept(function, a))
    plan, _ = _planning.plan(function, route, dtype, shape, device)
    return Explanation(plan.route, plan.kernel, str(device), plan.workspace_bytes, plan.capturable)


def apply(
    function: Function, pack: Callable[..., Any], a: Any, backend: str | None, return_info: bool
) -> Any:
    """Calls `function` on `a`, and `pack` on its outputs."""
    route = _planning.choose_route(function, backend)
    if type(a) is _Question:
        return _answer(function, route, a.array)
    framework = framework_of(a)
    results = framework.call(function, route, framework.accept(function, a), bool(return_info))
    return (pack(*results[:-1]), results[-1]) if return_info else pack(*results)


def explain(fn: Callable[..., Any], a: Any, /, **options: Any) -> Explanation:
    """Says how `fn(a, **options)` would run, without running it.

    `fn` is a function of `shoal.linalg`. The answer names the `route` ("native" or "vendor"), the
    `kernel` and the `device`, and gives `workspace_bytes` for the whole batch and whether the call
    is `capturable` in a graph.
    """
    if getattr(fn, "__module__", None) != "shoal.linalg" or isinstance(fn, type):
        raise TypeError(f"explain: expected a function of shoal.linalg, got {fn!r}")
    explanation: Explanation = fn(_Question(a), **options)
    return explanation
