"""shoal's own DeviceArray."""

from collections.abc import Hashable, Sequence
from typing import Any

from shoal import _native
from shoal._device_array import DeviceArray, to_device
from shoal._frameworks.eager import EagerFramework
from shoal._native import Device
from shoal._planning import Function, Shape


class DeviceArrays(EagerFramework):
    def accept(self, function: Function, a: Any) -> Any:
        return a

    def layout(self, a: Any) -> tuple[Hashable, Shape, Shape | None, Hashable]:
        return a.dtype, a.shape, a._strides, a._device

    def device(self, function: Function, place: Any) -> Device:
        return Device(*place)

    def empty(self, shape: Shape, dtype: Any, place: Any) -> Any:
        return DeviceArray(shape, dtype, place)

    def copy(self, a: Any, dtype: Any) -> Any:
        # Only an `info` array can need this: to_device has promoted every other.
        return to_device(a.numpy(), a.device)

    def address(self, a: Any) -> int:
        address: int = a._buffer.address
        return address

    def release(self, temporaries: Sequence[Any], results: Sequence[Any], device: Device) -> None:
        # There is no pool: the memory goes straight back to the driver.
        _native.module(device.platform).synchronize(device.ordinal)


FRAMEWORK = DeviceArrays()
