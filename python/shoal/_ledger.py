"""The calls that shoal took from a framework, and those that it left, for a report."""

import contextlib
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from typing import Any, NamedTuple


class Entry(NamedTuple):
    framework: str
    operation: str
    dtype: str
    shapes: tuple[tuple[Any, ...], ...]
    taken: bool
    how: str
    """The route, or the reason for leaving the call."""


class _Call:
    """A framework's call that is under way."""

    def __init__(self, name: object, record_as_left: Callable[[], None]) -> None:
        self.name, self.record_as_left, self.is_recorded = name, record_as_left, False


class _Thread(threading.local):
    call: _Call | None = None


entries: Counter[Entry] | None = None
"""Nothing is recorded unless this is set. Any listeners get the entries in its place."""

is_counting = False
"""Whether a listener wants even those calls that take longer to record than to run."""

installed: set[str] = set()
"""The frameworks without devices that shoal is installed in."""

_listeners: dict[Callable[[Entry], None], bool] = {}
_thread = _Thread()


def listen(listener: Callable[[Entry], None], *, counts: bool = True) -> None:
    global entries, is_counting, _listeners
    entries, _listeners = Counter(), {**_listeners, listener: counts}
    is_counting = any(_listeners.values())


def stop_listening(listener: Callable[[Entry], None]) -> None:
    global entries, is_counting, _listeners
    _listeners = {other: counts for other, counts in _listeners.items() if other != listener}
    is_counting = any(_listeners.values())
    if not _listeners:
        entries = None


def arrays(arguments: Iterable[Any]) -> list[Any]:
    """Those of a call. SciPy passes factors as a tuple, and takes a matrix as a list."""
    found = []
    for argument in arguments:
        if isinstance(argument, tuple):
            found += arrays(argument)
        elif isinstance(argument, list):
            with contextlib.suppress(Exception):  # then the function has an error of its own
                found.append(import_module("numpy").asarray(argument))
        elif getattr(argument, "ndim", 0) and hasattr(argument, "dtype"):
            found.append(argument)
    return found


def record(
    framework: str, operation: str, operands: Sequence[Any], *, taken: bool, how: str
) -> None:
    if (counts := entries) is None:
        return
    dtype = str(operands[0].dtype).removeprefix("torch.")
    entry = Entry(framework, operation, dtype, tuple(tuple(a.shape) for a in operands), taken, how)
    if _thread.call:
        _thread.call.is_recorded = True
    for listener in _listeners:
        listener(entry)
    if not _listeners:
        counts[entry] += 1


@contextlib.contextmanager
def accounting(
    record_as_left: Callable[[], None], name: object = None, *, explains: object = None
) -> Iterator[None]:
    """Around a framework's call, which is left if nothing else records it. Its parts are not.

    A layer further in that `explains` the call of this `name` knows better why it is left.
    """
    if outer := _thread.call:
        if explains is not None and explains == outer.name:
            outer.name, outer.record_as_left = None, record_as_left
        yield
        return
    call = _thread.call = _Call(name, record_as_left)
    try:
        yield
    finally:
        _thread.call = None
        if not call.is_recorded:
            call.record_as_left()


def not_installed(device: str, installed: Sequence[str]) -> str:
    """The reason for a call that never came to shoal, which is installed on those devices."""
    if device in installed:
        return "not installed for this operation"
    return f"not installed on {'the CPU' if device == 'cpu' else device}"


class Left(Exception):
    """Raised, with the reason, to hand a call back to its framework."""
