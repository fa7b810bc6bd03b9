"""The one cache of prepared calls, for every eager framework and for the overrides of ATen.

An entry is a function that runs a call, given operands laid out like those it was prepared for.
The key holds what is cheap to hash. The entry's guard checks what the key leaves out.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

Guard = Callable[..., bool]
Run = Callable[..., Sequence[Any]]

CAPACITY = 2048
"""A full cache starts again from empty, which spares each hit the upkeep of an LRU order."""


class Cache:
    """Needs no lock: threads that race at worst prepare a call twice."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[tuple[Guard | None, Run], ...]] = {}
        self._added = 0

    def find(self, key: Hashable, operands: Sequence[Any]) -> Run | None:
        for guard, run in self._entries.get(key, ()):
            if guard is None or guard(*operands):
                return run
        return None

    def add(self, key: Hashable, run: Run, guard: Guard | None = None) -> Run:
        """Returns `run`. Without a guard, the key must hold the operands' whole layouts."""
        if self._added >= CAPACITY:
            self.clear()
        self._added += 1
        self._entries[key] = (guard, run), *self._entries.get(key, ())
        return run

    def replace(self, key: Hashable, run: Run, guard: Guard) -> Run:
        """`add`, for entries so large that a key has only one."""
        self._entries.pop(key, None)
        return self.add(key, run, guard)

    def clear(self) -> None:
        self._entries, self._added = {}, 0


CACHE = Cache()
