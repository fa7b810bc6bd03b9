"""Hands a call to its arrays' framework, or says what the call would do."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from shoal import _operands, _planning
from shoal._frameworks import framework_of
from shoal._planning import Function


class Explanation(NamedTuple):
    route: str
    kernel: str
    device: str
    workspace_bytes: int
    capturable: bool


class Question(NamedTuple):
    """Stands in for the first operand, so that a function reads its options and gives a Request."""

    array: Any


class Request(NamedTuple):
    """The arguments of `apply`."""

    function: Function
    result_type: type[tuple[Any, ...]] | None
    operands: Sequence[Any]
    backend: str | None
    return_info: bool


def require_one_framework(function: Function, operands: Sequence[Any]) -> None:
    framework = framework_of(operands[0])
    for other in operands[1:]:
        if framework_of(other) is not framework:
            named = zip(_operands.roles(function), map(type, operands), strict=True)
            got = " and ".join(f"{t.__module__}.{t.__name__} for {role.name}" for role, t in named)
            raise TypeError(f"{function.name}: expected arrays of one framework, got {got}")


def _answer(function: Function, backend: str | None, operands: Sequence[Any]) -> Explanation:
    require_one_framework(function, operands)
    framework = framework_of(operands[0])
    operands = framework.accept(function, operands)
    route = _planning.choose_route(function, backend)
    function, (dtype, *_), device = framework.describe(function, operands)
    arrangement = _operands.arrange(function, dtype, [a.shape for a in operands])
    route = framework.route_now(function, route, device)
    plan, _ = _planning.plan(function, route, dtype, *arrangement.problem, device)
    return Explanation(plan.route, plan.kernel, str(device), plan.workspace_bytes, plan.capturable)


def apply(
    function: Function,
    result_type: type[tuple[Any, ...]] | None,
    operands: Sequence[Any],
    backend: str | None,
    return_info: bool,
) -> Any:
    """Calls `function`. Several outputs come back as a `result_type`, and one as it is."""
    kind = type(operands[0])
    if kind is Question:
        asked = operands[0].array, *operands[1:]
        return Request(function, result_type, asked, backend, bool(return_info))
    for a in operands:
        if type(a) is not kind:
            require_one_framework(function, operands)
    results = framework_of(operands[0]).call(function, backend, operands, bool(return_info))
    return as_result(results, result_type, return_info)


def as_result(results: Sequence[Any], result_type: Any, return_info: bool) -> Any:
    """What the user gets for what `Framework.call` gave."""
    if return_info:
        return results[0] if result_type is None else result_type(*results[:-1]), results[-1]
    return results[0] if result_type is None else result_type(*results)


def explain(fn: Callable[..., Any], a: Any, /, *others: Any, **options: Any) -> Explanation:
    """Says how `fn(a, *others, **options)` would run, without running it.

    `fn` is a function of `shoal.linalg`, or `shoal.sparse.matmul`. The answer is a named tuple. It
    names the `route` ("native", "vendor" or "magma"), the `kernel` and the `device`. It also gives
    the `workspace_bytes` of the whole batch, and whether the call is `capturable` in a GPU graph.

    Equivalent: none in NumPy or SciPy.

    >>> plan = shoal.explain(shoal.linalg.eig, np.ones((1000, 4, 4)), backend="native")
    >>> plan.route, plan.device
    ('native', 'cpu')
    """
    home = str(getattr(fn, "__module__", ""))
    if not home.startswith(("shoal.linalg", "shoal.sparse._product")) or isinstance(fn, type):
        raise TypeError(
            f"explain: expected a function of shoal.linalg or shoal.sparse.matmul, got {fn!r}"
        )
    request: Request = fn(Question(a), *others, **options)
    return _answer(request.function, request.backend, request.operands)
