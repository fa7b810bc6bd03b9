"""Just enough of an array to use a GPU with no framework installed."""

import math
from typing import Any

import numpy as np
import numpy.typing as npt

from shoal import _native, _operands


class DeviceArray:
    """A row-major array in memory that shoal owns. Made by `to_device`, and as a result."""

    __slots__ = ("_buffer", "_device", "_dtype", "_shape")

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], device: _native.Device):
        self._shape, self._dtype, self._device = shape, dtype, device
        size = math.prod(shape) * dtype.itemsize
        self._buffer = _native.module(device.platform).DeviceBuffer(device.ordinal, size)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def device(self) -> str:
        return str(self._device)

    @property
    def _strides(self) -> tuple[int, ...]:
        shape = self._shape
        return tuple(self._dtype.itemsize * math.prod(shape[i + 1 :]) for i in range(len(shape)))

    def numpy(self) -> npt.NDArray[Any]:
        """Waits for the device, and returns a copy on the host."""
        host = np.empty(self._shape, self._dtype)
        self._buffer.download(host.ctypes.data)
        return host

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"


def to_device(a: npt.ArrayLike, device: str) -> DeviceArray:
    """Copies a NumPy array to "cpu", "cuda:N" or "hip:N"."""
    where = _native.parse_device(device)
    given = np.asarray(a)
    if given.dtype.name not in _operands.NARROW_DTYPES:
        _operands.promote("to_device", given.dtype.name)  # refuses what no function could take
    host = np.asarray(given, given.dtype.name, order="C")
    array = DeviceArray(host.shape, host.dtype, where)
    array._buffer.upload(host.ctypes.data)
    return array


def synchronize(device: str) -> None:
    """Waits until the calls made on `DeviceArray`s on this device have finished."""
    where = _native.parse_device(device)
    _native.module(where.platform).synchronize(where.ordinal)
