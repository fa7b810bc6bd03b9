"""Right-hand sides that share a matrix, laid side by side so that they make one problem."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from shoal._planning import Shape


class Folding(NamedTuple):
    batch: Shape
    axes: tuple[int, ...]
    """Of the batch: those along which the matrix stays the same."""
    side_axis: int

    @property
    def size(self) -> int:
        return math.prod(self.batch[axis] for axis in self.axes)

    @property
    def rest(self) -> Shape:
        """The batch of the folded problem."""
        return tuple(1 if axis in self.axes else size for axis, size in enumerate(self.batch))

    def _places(self) -> tuple[int, ...]:
        """Where the axes go: just before the one that counts right-hand sides."""
        end = len(self.batch) + 2 + self.side_axis
        return tuple(range(end - len(self.axes), end))

    def join(self, b: Any, moveaxis: Callable[..., Any]) -> Any:
        """For an array that has the whole batch."""
        share = list(b.shape[-2:])
        share[self.side_axis] *= self.size
        return moveaxis(b, self.axes, self._places()).reshape((*self.rest, *share))

    def part(self, x: Any, moveaxis: Callable[..., Any]) -> Any:
        rows, cols = x.shape[-2:]
        kept = [size for axis, size in enumerate(self.batch) if axis not in self.axes]
        sides = [*(self.batch[axis] for axis in self.axes), x.shape[self.side_axis] // self.size]
        apart = (*kept, rows, *sides) if self.side_axis == -1 else (*kept, *sides, cols)
        return moveaxis(x.reshape(apart), self._places(), self.axes)
