"""Replaces a library's Python functions in place, and undoes that.

A function keeps its identity, signature and defaults, and gets new code. So the change also reaches
names that were imported earlier, and wrappers such as `jax.jit`.
"""

import functools
import inspect
import types
from collections.abc import Callable
from typing import Any

from shoal import _declining, _ledger
from shoal._ledger import Left

StandIn = Callable[..., Any]
"""Takes a copy of the function, then all of its arguments. Raises Left to have the copy called."""

_PLACEHOLDER = "the call that this code forwards to"


def _copy(function: Any) -> Any:
    parts = function.__code__, function.__globals__, None, function.__defaults__
    copy = types.FunctionType(*parts, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _forwarding_code(function: Any, target: Callable[..., Any]) -> types.CodeType:
    """Code that fits `function`, and passes its arguments to `target`.

    The function's globals are its library's, so `target` is one of the code's constants.
    """
    old = function.__code__
    bare = [
        inspect.Parameter(each.name, each.kind)
        for each in inspect.signature(function).parameters.values()
    ]
    passed = (f"{each}={each}" if each.kind == each.KEYWORD_ONLY else str(each) for each in bare)
    cells = ", ".join(old.co_freevars)
    source = (
        f"def outer({cells}):\n"
        f" def inner{inspect.Signature(bare)}:\n"
        f"  {f'nonlocal {cells}' if cells else ''}\n"
        f"  return {_PLACEHOLDER!r}.__call__({', '.join(passed)})\n"
        " return inner"
    )
    scope: dict[str, Any] = {}
    exec(compile(source, f"<shoal in place of {function.__name__}>", "exec"), scope)
    new: types.CodeType = scope["outer"](*old.co_freevars).__code__
    constants = tuple(target if each == _PLACEHOLDER else each for each in new.co_consts)
    return new.replace(co_consts=constants, co_name=old.co_name, co_qualname=old.co_qualname)


def call(
    framework: str,
    operation: str,
    stand_in: StandIn,
    original: Any,
    /,
    *arguments: Any,
    **options: Any,
) -> Any:
    """Calls the stand-in, or else records its reason and calls the original."""
    try:
        return stand_in(original, *arguments, **options)
    except Left as reason:
        flat = (a for each in arguments for a in (each if isinstance(each, tuple) else (each,)))
        if arrays := [a for a in flat if getattr(a, "ndim", 0) and hasattr(a, "dtype")]:
            _ledger.record(framework, operation, arrays, taken=False, how=str(reason))
    return original(*arguments, **options)


class Patches:
    """The functions of one framework that have been replaced."""

    def __init__(self, framework: str) -> None:
        self._framework = framework
        self._codes: dict[Any, types.CodeType] = {}

    def replace(self, operation: str, function: Any, stand_in: StandIn) -> None:
        """Replaces what is inside any decorators of `function`, unless that has been done.

        If its parameters are not the stand-in's, it is left alone, with a warning.
        """
        function = inspect.unwrap(function)
        if function in self._codes:
            return
        expected = list(inspect.signature(stand_in).parameters)[1:]
        if (
            not inspect.isfunction(function)
            or [*inspect.signature(function).parameters] != expected
        ):
            _declining.warn_once(
                f"shoal leaves {operation} to {self._framework}, whose version it does not know"
            )
            return
        forward = functools.partial(call, self._framework, operation, stand_in, _copy(function))
        self._codes[function] = function.__code__
        function.__code__ = _forwarding_code(function, forward)

    def undo(self) -> None:
        while self._codes:
            function, code = self._codes.popitem()
            function.__code__ = code
