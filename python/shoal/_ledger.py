"""The calls that shoal took from a framework, and those that it left, for `shoal run --report`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple


class Entry(NamedTuple):
    framework: str
    operation: str
    dtype: str
    shapes: tuple[tuple[Any, ...], ...]
    taken: bool
    how: str
    """The route, or the reason for leaving the call."""


entries: Counter[Entry] | None = None
"""Nothing is recorded unless this is set."""


def record(
    framework: str, operation: str, operands: Sequence[Any], *, taken: bool, how: str
) -> None:
    if entries is not None:
        dtype = str(operands[0].dtype).removeprefix("torch.")
        shapes: Iterable[tuple[Any, ...]] = (tuple(a.shape) for a in operands)
        entries[Entry(framework, operation, dtype, tuple(shapes), taken, how)] += 1


class Left(Exception):
    """Raised, with the reason, to hand a call back to its framework."""
