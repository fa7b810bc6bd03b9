"""A call on arrays that have an address: the framework allocates, and the core runs at once."""

import abc
import functools
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from shoal import _planning
from shoal._frameworks.base import Framework
from shoal._native import Device
from shoal._planning import Function, Route, Shape

Strides = tuple[int, int, int]
"""From one matrix, row and column to the next, in elements."""


class EagerFramework(Framework):
    """The defaults suit arrays that have NumPy's dtypes and strides."""

    def layout(self, a: Any) -> tuple[Hashable, Shape, Shape | None, Hashable]:
        """The framework's own dtype, shape, strides and device, as cheaply as they can be had.

        The strides are None if the memory does not hold the values as they are.
        """
        return a.dtype, a.shape, a.strides, a.device

    @abc.abstractmethod
    def device(self, function: Function, place: Any) -> Device:
        """Translates the device that `layout` gave."""

    def dtype_name(self, dtype: Any) -> str:
        return str(dtype.name)

    def dtype(self, name: str) -> Any:
        return np.dtype(name)

    def stride_of_element(self, dtype: Any) -> int:
        return int(dtype.itemsize)

    @abc.abstractmethod
    def empty(self, shape: Shape, dtype: Any, place: Any) -> Any:
        """A new row-major array."""

    @abc.abstractmethod
    def copy(self, a: Any, dtype: Any) -> Any:
        """A row-major copy on the same device and the current stream."""

    @abc.abstractmethod
    def address(self, a: Any) -> int:
        """Of the first element."""

    def stream(self, device: Device) -> int:
        return 0

    def release(self, temporaries: Sequence[Any], results: Sequence[Any], device: Device) -> None:
        """Called once the work is enqueued. A stream-ordered allocator needs nothing more."""

    def describe(self, function: Function, a: Any) -> tuple[str, Shape, Device]:
        dtype, shape, _, place = self.layout(a)
        promoted = _planning.promote(function.name, self.dtype_name(dtype))
        return promoted, tuple(shape), self.device(function, place)

    def call(self, function: Function, route: Route, a: Any, with_info: bool) -> Sequence[Any]:
        layout = self.layout(a)
        place, empty, address = layout[3], self.empty, self.address
        launch = prepare(self, function, route, layout)

        temporaries = []
        operand, strides = address(a), launch.strides
        if strides is None or operand % launch.alignment:
            temporaries.append(self.copy(a, launch.dtype))
            operand, strides = address(temporaries[-1]), launch.strides_of_copy

        results = [empty(shape, dtype, place) for shape, dtype in launch.outputs]
        outputs = list(map(address, results))
        info = workspace = 0
        if with_info:
            results.append(empty(*launch.info, place))
            info = address(results[-1])
        if launch.workspace:
            temporaries.append(empty(*launch.workspace, place))
            workspace = address(temporaries[-1])

        launch.plan.run(operand, strides, outputs, info, workspace, self.stream(launch.device))
        if temporaries:
            self.release(temporaries, results, launch.device)
        return results


class Launch(NamedTuple):
    """All that calls with one layout have in common. Arrays are given as (shape, dtype)."""

    plan: Any
    device: Device
    dtype: Any
    alignment: int
    strides: Strides | None
    """None if the operand cannot be read where it lies."""
    strides_of_copy: Strides
    outputs: list[tuple[Shape, Any]]
    info: tuple[Shape, Any]
    workspace: tuple[Shape, Any] | None


def collapse(shape: Shape, strides: Shape, element: int) -> Strides | None:
    """The array's strides as a flat batch of matrices, if it can be seen as one."""
    # The stride of a dimension of length 1 is arbitrary.
    strides = tuple(stride if size > 1 else 0 for size, stride in zip(shape, strides, strict=True))
    if any(stride % element for stride in strides):
        return None
    batch_stride, count = 0, 1
    for size, stride in zip(reversed(shape[:-2]), reversed(strides[:-2]), strict=True):
        if count == 1:
            batch_stride = stride
        elif size > 1 and stride != count * batch_stride:
            return None
        count *= size
    return batch_stride // element, strides[-2] // element, strides[-1] // element


@functools.lru_cache(maxsize=1024)
def prepare(
    framework: EagerFramework,
    function: Function,
    route: Route,
    layout: tuple[Any, Shape, Shape | None, Hashable],
) -> Launch:
    given_dtype, shape, given_strides, place = layout
    name = _planning.promote(function.name, framework.dtype_name(given_dtype))
    outputs = _planning.outputs(function, name, shape)
    device = framework.device(function, place)
    plan, _ = _planning.plan(function, route, name, shape, device)

    dtype = framework.dtype(name)
    strides = None
    if given_strides is not None and given_dtype == dtype:
        strides = collapse(shape, given_strides, framework.stride_of_element(dtype))
    rows, cols = shape[-2:]
    workspace_bytes = plan.workspace_bytes
    return Launch(
        plan=plan,
        device=device,
        dtype=dtype,
        alignment=np.finfo(name).dtype.itemsize,
        strides=strides,
        strides_of_copy=(rows * cols, cols, 1),
        outputs=[(size, framework.dtype(kind)) for size, kind in outputs],
        info=(tuple(shape[:-2]), framework.dtype("int32")),
        workspace=((workspace_bytes,), framework.dtype("uint8")) if workspace_bytes else None,
    )
