"""CuPy arrays."""

import operator
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import cupy

from shoal._frameworks.base import Framework
from shoal._frameworks.eager import Allocation, Copy, EagerFramework, Layout
from shoal._native import Device
from shoal._planning import Function, Shape


class CupyArrays(EagerFramework):
    def put(self, host: Any, like: Any) -> Any:
        with like.device:
            return cupy.asarray(host)

    def get(self, a: Any) -> Any:
        return a.get()

    def layout(self, a: Any) -> Layout:
        return a.dtype, a.shape, a.strides, a.device.id

    def device(self, function: Function, place: Any) -> Device:
        return Device("hip" if cupy.cuda.runtime.is_hip else "cuda", place)

    def empty(self, shape: Shape, dtype: Any, place: Any) -> Any:
        if cupy.cuda.runtime.getDevice() == place:
            return cupy.ndarray(shape, dtype)
        with cupy.cuda.Device(place):
            return cupy.ndarray(shape, dtype)

    def allocator(self, arrays: Sequence[Allocation], place: Any) -> Callable[[], list[Any]]:
        if not any(array.column_major for array in arrays):
            return super().allocator(arrays, place)
        stored = [
            array._replace(shape=(*array.shape[:-2], *array.shape[:-3:-1]))
            if array.column_major
            else array
            for array in arrays
        ]
        allocate = super().allocator(stored, place)
        return lambda: [
            a.swapaxes(-1, -2) if array.column_major else a
            for a, array in zip(allocate(), arrays, strict=True)
        ]

    address = operator.attrgetter("data.ptr")

    def copy(self, a: Any, copy: Copy) -> Any:
        with cupy.cuda.Device(a.device.id):
            source = a.swapaxes(-1, -2) if copy.transposed else a
            return cupy.broadcast_to(source, copy.shape).astype(copy.dtype, order="C")

    def stream(self, device: Device) -> int:
        stream: int = cupy.cuda.get_current_stream(device.ordinal).ptr
        return stream

    moveaxis = staticmethod(cupy.moveaxis)

    def through(self, a: Any, function: Callable[[Any], Any]) -> Any:
        with a.device:
            return function(a)

    def converted(self, a: Any, dtype: str) -> Any:
        with a.device:
            return super().converted(a, dtype)

    def release(self, used: Sequence[Any], results: Sequence[Any], device: Device) -> None:
        # CuPy's pool knows nothing of graphs: it would hand out memory that every replay writes.
        if self.is_capturing(device):
            others = [a for a in used if not any(a is result for result in results)]
            for result in results:
                weakref.finalize(result, len, others)  # holds them as long as `result` lives


FRAMEWORK: Framework = CupyArrays()
