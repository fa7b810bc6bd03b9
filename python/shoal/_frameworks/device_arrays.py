"""shoal's own DeviceArray."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from shoal import _native
from shoal._device_array import DeviceArray, to_device
from shoal._frameworks import numpy_arrays
from shoal._frameworks.base import Framework
from shoal._frameworks.eager import Copy, EagerFramework, Layout
from shoal._native import Device
from shoal._planning import Function

_HOST = numpy_arrays.NumpyArrays()


class DeviceArrays(EagerFramework):
    def put(self, host: Any, like: Any) -> Any:
        return to_device(host, like.device)

    def get(self, a: Any) -> Any:
        return a.numpy()

    def cast(self, a: Any, dtype: str) -> Any:
        raise TypeError("a DeviceArray has no arithmetic: pass numbers, or a framework's arrays")

    def layout(self, a: Any) -> Layout:
        return a.dtype, a.shape, a._strides, a._device

    def device(self, function: Function, place: Any) -> Device:
        return Device(*place)

    empty = DeviceArray
    address = operator.attrgetter("_buffer.address")

    def through(self, a: Any, function: Callable[[Any], Any]) -> Any:
        # With no framework there is no kernel for it, so this goes by way of the host.
        return to_device(function(a.numpy()), a.device)

    def copy(self, a: Any, copy: Copy) -> Any:
        return self.through(a, lambda host: _HOST.copy(host, copy))

    def converted(self, a: Any, dtype: str) -> Any:
        return self.through(a, lambda host: _HOST.converted(host, dtype))

    def release(self, used: Sequence[Any], results: Sequence[Any], device: Device) -> None:
        # There is no pool: the memory goes straight back to the driver.
        _native.module(device.platform).synchronize(device.ordinal)


FRAMEWORK: Framework = DeviceArrays()
