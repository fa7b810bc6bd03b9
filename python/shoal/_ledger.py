"""The calls that shoal took from a framework, and those that it left, for a report."""

import contextlib
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple


class Entry(NamedTuple):
    framework: str
    operation: str
    dtype: str
    shapes: tuple[tuple[Any, ...], ...]
    taken: bool
    how: str
    """The route, or the reason for leaving the call."""


class _Thread(threading.local):
    in_a_call = False
    has_recorded = False


entries: Counter[Entry] | None = None
"""Nothing is recorded unless this is set. Any listeners get the entries in its place."""

_listeners: tuple[Callable[[Entry], None], ...] = ()
_thread = _Thread()


def listen(listener: Callable[[Entry], None]) -> None:
    global entries, _listeners
    entries, _listeners = Counter(), (*_listeners, listener)


def stop_listening(listener: Callable[[Entry], None]) -> None:
    global entries, _listeners
    _listeners = tuple(other for other in _listeners if other != listener)
    if not _listeners:
        entries = None


def record(
    framework: str, operation: str, operands: Sequence[Any], *, taken: bool, how: str
) -> None:
    if (counts := entries) is None:
        return
    dtype = str(operands[0].dtype).removeprefix("torch.")
    entry = Entry(framework, operation, dtype, tuple(tuple(a.shape) for a in operands), taken, how)
    _thread.has_recorded = True
    for listener in _listeners:
        listener(entry)
    if not _listeners:
        counts[entry] += 1


@contextlib.contextmanager
def accounting(record_as_left: Callable[[], None]) -> Iterator[None]:
    """Around a framework's call, which is left if nothing else records it. Its parts are not."""
    if _thread.in_a_call:
        yield
        return
    _thread.in_a_call, _thread.has_recorded = True, False
    try:
        yield
    finally:
        _thread.in_a_call = False
        if not _thread.has_recorded:
            record_as_left()


def not_installed(device: str, installed: Sequence[str]) -> str:
    """The reason for a call that never came to shoal, which is installed on those devices."""
    if device in installed:
        return "not installed for this operation"
    return f"not installed on {'the CPU' if device == 'cpu' else device}"


class Left(Exception):
    """Raised, with the reason, to hand a call back to its framework."""
