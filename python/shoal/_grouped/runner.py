"""What `grouped` needs of an array framework."""

import abc
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from shoal._planning import Function

Member = Sequence[Any]
"""The operands of one call."""


def in_parts(
    keys: Sequence[Hashable], items: Sequence[Any], run: Callable[[list[Any]], Sequence[Any]]
) -> list[Any]:
    """A result for each item, where `run` gives those of the items that have one key."""
    places: dict[Hashable, list[int]] = {}
    for place, key in enumerate(keys):
        places.setdefault(key, []).append(place)
    results: list[Any] = [None] * len(items)
    for part in places.values():
        for place, result in zip(part, run([items[place] for place in part]), strict=True):
            results[place] = result
    return results


class Runner(abc.ABC):
    @abc.abstractmethod
    def call(
        self, function: Function, backend: str | None, members: Sequence[Member], with_info: bool
    ) -> Sequence[Sequence[Any]]:
        """What `Framework.call` gives for each member."""

    @abc.abstractmethod
    def kind_of(self, a: Any) -> Hashable:
        """Equal for arrays that can be stacked."""

    @abc.abstractmethod
    def mapped(self, call: Callable[..., Sequence[Any]], members: Sequence[Member]) -> Any:
        """Stacks the members, makes one call, and gives each member's results."""

    def by_stacks(
        self, call: Callable[..., Sequence[Any]], members: Sequence[Member]
    ) -> list[Sequence[Any]]:
        """`call(*member)` for each, by the framework's own operations, and so differentiable."""
        keys = [tuple([self.kind_of(a) for a in member]) for member in members]
        return in_parts(
            keys,
            members,
            lambda part: self.mapped(call, part) if len(part) > 1 else [call(*part[0])],
        )
