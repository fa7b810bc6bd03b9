"""`grouped`: one function of shoal.linalg on lists of arrays of any sizes."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, cast

from shoal import _dispatch
from shoal._dispatch import Question, Request
from shoal._frameworks import framework_of, is_a
from shoal._grouped.runner import Member, Runner, in_parts

Result = TypeVar("Result")


def _runner_for(a: object) -> Runner:
    # Statements, since torch.compile can follow those and not importlib.
    if is_a(a, "torch", "Tensor"):
        from shoal.torch._grouped import RUNNER
    elif is_a(a, "jax", "Array"):
        from shoal.jax._grouped import RUNNER
    else:
        from shoal._grouped.eager import RUNNER
    return RUNNER


def _run(request: Request, members: Sequence[Member]) -> list[Any]:
    """The members have the types of the request's operands."""
    function, result_type, operands, backend, return_info = request
    _dispatch.require_one_framework(function, operands)
    found = _runner_for(operands[0]).call(function, backend, members, return_info)
    if return_info:
        return [_dispatch.as_result(results, result_type, return_info) for results in found]
    if result_type is None:
        return [results[0] for results in found]
    return [tuple.__new__(result_type, results) for results in found]


def _funmh_by_stacks(fn: Any, options: dict[str, Any], calls: Sequence[Any]) -> list[Any]:
    """The caller's function comes in the middle, so only matrices of one shape go together."""
    (first, *f), with_info = calls[0], options.get("return_info", False)

    def call(a: Any) -> Sequence[Any]:
        found = fn(a, *f, **options)
        return found if with_info else (found,)

    function = fn(Question(first), *f, **options).function
    members = [framework_of(first).accept(function, each[:1]) for each in calls]
    found = _runner_for(first).by_stacks(call, members)
    return [_dispatch.as_result(results, None, with_info) for results in found]


def grouped(fn: Callable[..., Result], /, *lists: Iterable[Any], **options: Any) -> list[Result]:
    """Calls a function of `shoal.linalg` on each item of some lists, all at once.

    The result is that of `[fn(*arrays, **options) for arrays in zip(*lists)]`, to within rounding.
    The arrays may have any sizes and dtypes. On a GPU the small ones share a few launches, and the
    large ones run side by side.

    Equivalent: none in NumPy or SciPy, where you would write that loop.

    >>> blocks = [np.array([[4.0]]), np.array([[2.0, 1.0], [1.0, 2.0]])]
    >>> [w.round(3).tolist() for w in shoal.grouped(shoal.linalg.eigvalsh, blocks)]
    [[4.0], [1.0, 3.0]]
    """
    if not str(getattr(fn, "__module__", "")).startswith("shoal.linalg") or isinstance(fn, type):
        raise TypeError(f"grouped: expected a function of shoal.linalg, got {fn!r}")
    for given in lists:
        if not isinstance(given, Iterable):
            raise TypeError(f"grouped: expected lists, got {type(given).__name__}")
    columns = [list(given) for given in lists]
    lengths = [len(column) for column in columns]
    if not columns or min(lengths) != max(lengths):
        got = f"lengths {' and '.join(map(str, lengths))}" if columns else "none"
        raise ValueError(f"grouped: expected one or more lists of one length, got {got}")
    calls = list(zip(*columns, strict=True))
    if not calls:
        return []

    def request_for(arguments: Sequence[Any]) -> Request:
        return cast(Request, fn(Question(arguments[0]), *arguments[1:], **options))

    first = request_for(calls[0])
    if first.function.name == "funmh":
        keys: list[Any] = [(type(a), *f) for a, *f in calls]
        return in_parts(keys, calls, functools.partial(_funmh_by_stacks, fn, options))
    is_uniform = len({type(a) for column in columns for a in column}) == 1
    if is_uniform and len(first.operands) == len(columns):
        return _run(first, calls)

    # A list may hold a parameter, such as powmh's p, and an option an array.
    requests = [request_for(arguments) for arguments in calls]
    keys = [(*each.function, *map(type, each.operands)) for each in requests]
    return in_parts(keys, requests, lambda part: _run(part[0], [each.operands for each in part]))
