"""Just enough of an array to use a GPU with no framework installed."""

import math
from typing import Any

import numpy as np
import numpy.typing as npt

from shoal import _native, _operands


class DeviceArray:
    """An array on a GPU or the CPU, for using shoal with no framework installed.

    `to_device` makes one, shoal's functions take and return them, and `numpy()` copies one back. It
    has a `shape`, a `dtype` and a `device`, but no indexing or arithmetic. Each one is allocated by
    the driver, so for many small calls a framework's arrays are faster.

    Equivalent: none in NumPy or SciPy. It is a small part of what CuPy's array does.

    >>> w = shoal.linalg.eigvalsh(shoal.to_device([[5.0, 2.0], [2.0, 2.0]], "cpu"))  # or "cuda:0"
    >>> w
    DeviceArray(shape=(2,), dtype=float64, device='cpu')
    >>> print(w.numpy().round(3))
    [1. 6.]
    """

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
    """Copies a NumPy array or nested lists to a `device`: "cpu", "cuda:N" or "hip:N".

    Returns a `DeviceArray`. If the device is not there it raises RuntimeError.

    Equivalent: `jax.device_put` and `torch.Tensor.to`. NumPy has none.

    >>> shoal.to_device(np.ones((100, 3, 3), "float32"), "cpu")
    DeviceArray(shape=(100, 3, 3), dtype=float32, device='cpu')
    """
    where = _native.parse_device(device)
    given = np.asarray(a)
    if given.dtype.name not in _operands.NARROW_DTYPES:
        _operands.promote("to_device", given.dtype.name)  # refuses what no function could take
    host = np.asarray(given, given.dtype.name, order="C")
    array = DeviceArray(host.shape, host.dtype, where)
    array._buffer.upload(host.ctypes.data)
    return array


def synchronize(device: str) -> None:
    """Waits until the calls made on the `DeviceArray`s of this device have finished.

    A call on a GPU returns before its work is done, so this is needed to time one.
    `DeviceArray.numpy` waits by itself.

    Equivalent: `torch.cuda.synchronize`. NumPy needs none.

    >>> a = shoal.to_device(np.eye(3), "cpu")
    >>> inverse = shoal.linalg.inv(a)
    >>> shoal.synchronize(a.device)
    """
    where = _native.parse_device(device)
    _native.module(where.platform).synchronize(where.ordinal)
