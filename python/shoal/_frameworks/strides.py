"""How the core, which knows one flat batch of matrices, can see an array with many dimensions."""

import math

from shoal._planning import Shape

Strides = tuple[int, int, int]
"""From one matrix, row and column to the next, in elements."""


def row_major(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def in_elements(shape: Shape, strides: Shape, element: int) -> Shape | None:
    """None if a stride is not a whole number of elements."""
    # The stride of a dimension of length 1 is arbitrary.
    used = [stride if size > 1 else 0 for size, stride in zip(shape, strides, strict=True)]
    return None if any(s % element for s in used) else tuple(s // element for s in used)


def _collapse(shape: Shape, strides: Shape) -> int | None:
    """The one stride that steps through all these dimensions in order, if there is one."""
    step, count = 0, 1
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        if count == 1:
            step = stride
        elif size > 1 and stride != count * step:
            return None
        count *= size
    return step


def as_batch(batch: Shape, own_batch: Shape, strides: Shape) -> Strides | None:
    """The strides of an array whose first dimensions, `own_batch`, broadcast to `batch`."""
    steps = [stride if size > 1 else 0 for size, stride in zip(own_batch, strides, strict=False)]
    step = _collapse(batch, (0,) * (len(batch) - len(own_batch)) + tuple(steps))
    row, col, *_ = *strides[len(own_batch) :], 1, 1
    return None if step is None else (step, row, col)


def as_one_matrix(shape: Shape, strides: Shape, side_axis: int) -> Strides | None:
    """The strides of a stack of matrices, joined along `side_axis`."""
    side = _collapse((*shape[:-2], shape[side_axis]), (*strides[:-2], strides[side_axis]))
    if side is None:
        return None
    return (0, strides[-2], side) if side_axis == -1 else (0, side, strides[-1])
