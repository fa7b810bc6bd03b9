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

Offer = Callable[..., Any]
"""Takes the arguments of a call. Returns its result, or None to have the function run as before."""

_bodies: dict[Any, Any] = {}
"""For a function that is surrounded, the copy that runs its code. Patches then go to that."""


def _body(function: Any) -> Any:
    return _bodies.get(function, function)


def _copy(function: Any) -> Any:
    parts = function.__code__, function.__globals__, None, function.__defaults__
    copy = types.FunctionType(*parts, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _code(function: Any, body: str, file: str, **targets: Callable[..., Any]) -> types.CodeType:
    """Code that fits `function`. In `body`, a target's name in braces calls it with the arguments.

    The function's globals are its library's, so each target is one of the code's constants.
    """
    old = function.__code__
    bare = [
        inspect.Parameter(each.name, each.kind)
        for each in inspect.signature(function, follow_wrapped=False).parameters.values()
    ]
    passed = ", ".join(f"{p}={p}" if p.kind == p.KEYWORD_ONLY else str(p) for p in bare)
    cells = ", ".join(old.co_freevars)
    source = (
        f"def outer({cells}):\n"
        f" def inner{inspect.Signature(bare)}:\n"
        f"  {f'nonlocal {cells}' if cells else ''}\n"
        f"  {body.format_map({name: f'{name!r}.__call__({passed})' for name in targets})}\n"
        " return inner"
    )
    scope: dict[str, Any] = {}
    exec(compile(source, file, "exec"), scope)
    new: types.CodeType = scope["outer"](*old.co_freevars).__code__
    constants = tuple(targets.get(each, each) for each in new.co_consts)
    return new.replace(co_consts=constants, co_name=old.co_name, co_qualname=old.co_qualname)


def surround(function: Any, wrap: Callable[[Any], Callable[..., Any]]) -> Callable[[], None]:
    """Sends each call through `wrap` of a copy, outside any patch. Returns what undoes that."""
    body = _copy(function)
    file = f"<shoal around {function.__name__}>"
    function.__code__ = _code(body, "return {wrapper}", file, wrapper=wrap(body))
    _bodies[function] = body
    return lambda: setattr(function, "__code__", _bodies.pop(function).__code__)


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
        inner = _body(function)
        forward = functools.partial(call, self._framework, operation, stand_in, _copy(inner))
        self._codes[function] = inner.__code__
        file = f"<shoal in place of {function.__name__}>"
        inner.__code__ = _code(function, "return {forward}", file, forward=forward)

    def intercept(self, function: Any, offer_for: Callable[[Any], Offer]) -> None:
        """Offers each call of `function` first, unless that is done. `offer_for` is given a copy.

        For a library whose calls take microseconds: one that is declined raises nothing, and its
        warnings still name the caller's line, since `warnings` skips frames of the import system.
        """
        if function in self._codes:
            return
        inner = _body(function)
        original = _copy(inner)
        body = "return {original} if (_taken := {offer}) is None else _taken"
        file = f"<shoal before {function.__name__}, which warnings skip like importlib._bootstrap>"
        self._codes[function] = inner.__code__
        inner.__code__ = _code(function, body, file, original=original, offer=offer_for(original))

    def undo(self) -> None:
        while self._codes:
            function, code = self._codes.popitem()
            _body(function).__code__ = code
