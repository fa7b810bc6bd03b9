"""CuPy arrays."""

import weakref
from collections.abc import Hashable, Sequence
from typing import Any

import cupy

from shoal._frameworks.eager import EagerFramework
from shoal._native import Device
from shoal._planning import Function, Shape


class CupyArrays(EagerFramework):
    def accept(self, function: Function, a: Any) -> Any:
        return a

    def layout(self, a: Any) -> tuple[Hashable, Shape, Shape | None, Hashable]:
        return a.dtype, a.shape, a.strides, a.device.id

    def device(self, function: Function, place: Any) -> Device:
        return Device("hip" if cupy.cuda.runtime.is_hip else "cuda", place)

    def empty(self, shape: Shape, dtype: Any, place: Any) -> Any:
        with cupy.cuda.Device(place):
            return cupy.empty(shape, dtype)

    def copy(self, a: Any, dtype: Any) -> Any:
        with cupy.cuda.Device(a.device.id):
            return a.astype(dtype, order="C")

    def address(self, a: Any) -> int:
        address: int = a.data.ptr
        return address

    def stream(self, device: Device) -> int:
        stream: int = cupy.cuda.get_current_stream(device.ordinal).ptr
        return stream

    def release(self, temporaries: Sequence[Any], results: Sequence[Any], device: Device) -> None:
        # CuPy's pool knows nothing of graphs: it would hand out memory that every replay writes.
        stream = cupy.cuda.get_current_stream(device.ordinal)
        if device.platform == "cuda" and stream.ptr and stream.is_capturing():
            for result in results:
                weakref.finalize(result, len, temporaries)  # holds them as long as `result` lives


FRAMEWORK = CupyArrays()
