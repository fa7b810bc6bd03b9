"""NumPy arrays, and whatever else NumPy can read as one."""

from typing import Any

import numpy as np

from shoal import _native, _planning
from shoal._frameworks.eager import EagerFramework
from shoal._native import CPU, Device
from shoal._planning import Function, Shape


def _nested_shape(a: Any) -> Shape:
    """The shape that nested lists would have as an array, judged by their first items."""
    shape: list[int] = []
    while isinstance(a, list | tuple) and a and len(shape) < 64:  # a list may contain itself
        shape.append(len(a))
        a = a[0]
    return (*shape, *np.shape(a))


class NumpyArrays(EagerFramework):
    def accept(self, function: Function, a: Any) -> Any:
        if type(a) is np.ndarray:
            return a
        if np.ma.is_masked(a):
            raise TypeError(f"{function.name}: expected every entry to be given, got masked ones")
        if isinstance(a, np.ndarray | np.generic):
            return np.asarray(a)
        expected = f"{function.name}: expected a NumPy, JAX, PyTorch or CuPy array, or nested lists"
        # Converting another framework's array would move it to the host unasked.
        if not hasattr(a, "__dlpack__") and not hasattr(a, "__cuda_array_interface__"):
            if isinstance(a, list | tuple):
                _planning.outputs(function, "float64", _nested_shape(a))  # refuse before copying
            try:
                array = np.asarray(a)
            except ValueError as error:
                raise ValueError(f"{expected} of equal lengths: {error}") from None
            if array.ndim > 0 or array.dtype != object:
                return array
        raise TypeError(f"{expected}, got {type(a).__name__}")

    def device(self, function: Function, place: Any) -> Device:
        return CPU

    def empty(self, shape: Shape, dtype: Any, place: Any) -> Any:
        return np.empty(shape, dtype)

    def copy(self, a: Any, dtype: Any) -> Any:
        return a.astype(dtype, order="C")

    address = staticmethod(_native.module("cpu").host_address)


FRAMEWORK = NumpyArrays()
