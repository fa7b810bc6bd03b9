"""NumPy arrays, and whatever else NumPy can read as one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shoal import _native, _operands
from shoal._frameworks.base import Framework
from shoal._frameworks.eager import Copy, EagerFramework, Layout
from shoal._native import CPU, Device
from shoal._planning import Function, Shape


def _first_items(a: Any) -> Any:
    for _ in range(64):
        if isinstance(a, list | tuple) and a and isinstance(a[0], list | tuple):
            a = a[0]
    return a[:1] if isinstance(a, list | tuple) else a


def _nested_shape(a: Any) -> Shape:
    """The shape that nested lists would have as an array, judged by their first items."""
    shape: list[int] = []
    while isinstance(a, list | tuple) and a and len(shape) < 64:  # a list may contain itself
        shape.append(len(a))
        a = a[0]
    return (*shape, *np.shape(a))


def _is_foreign(kind: type) -> bool:
    """Converting another framework's array would move it to the host unasked."""
    exports = hasattr(kind, "__dlpack__") or hasattr(kind, "__cuda_array_interface__")
    return exports and not issubclass(kind, np.ndarray | np.generic)


def refuse_lists_of_arrays(caller: str, a: Any) -> None:
    """Of another framework's: NumPy would take them, and drop their device and derivatives."""
    level = [a]
    for _ in range(64):
        lists = {id(each): each for each in level if isinstance(each, list | tuple)}
        level = [item for each in lists.values() for item in each]
        for kind in set(map(type, level)):
            if _is_foreign(kind) or kind.__module__.startswith("jax"):
                home = kind.__module__.partition(".")[0]
                home = "jax.numpy" if home.startswith("jax") else home
                raise TypeError(
                    f"{caller}: expected an array, got a list of {kind.__name__}; "
                    f"join them with {home}.stack"
                )


def _as_array(function: Function, a: Any) -> Any:
    if np.ma.is_masked(a):
        raise TypeError(f"{function.name}: expected every entry to be given, got masked ones")
    if isinstance(a, np.ndarray | np.generic):
        return np.asarray(a)
    expected = (
        f"{function.name}: expected a NumPy, JAX, PyTorch, CuPy or Paddle array, or nested lists"
    )
    foreign = _is_foreign(type(a)) or hasattr(a, "__cuda_array_interface__")
    if not foreign and not isinstance(a, str):
        try:
            array = np.asarray(a)
        except ValueError as error:
            raise ValueError(f"{expected} of equal lengths: {error}") from None
        if array.ndim > 0 or array.dtype != object:
            return array
    raise TypeError(f"{expected}, got {type(a).__name__}")


def _as_arrays(function: Function, operands: Sequence[Any]) -> list[Any]:
    given = [a if isinstance(a, list | tuple) else _as_array(function, a) for a in operands]
    if any(isinstance(a, list | tuple) for a in given):  # refuse before copying
        for a in given:
            refuse_lists_of_arrays(function.name, _first_items(a))
        resolved, dtypes = _operands.resolve(function, ["int32"] * len(given))
        _operands.arrange(resolved, dtypes[0], [*map(_nested_shape, given)])
        for a in given:
            refuse_lists_of_arrays(function.name, a)
    return [_as_array(function, a) for a in given]


class NumpyArrays(EagerFramework):
    def accept(self, function: Function, operands: Sequence[Any]) -> Sequence[Any]:
        for a in operands:
            if type(a) is not np.ndarray:
                return _as_arrays(function, operands)
        return operands

    def put(self, host: Any, like: Any) -> Any:
        return host

    def layout(self, a: Any) -> Layout:
        return a.dtype, a.shape, a.strides, None

    def device(self, function: Function, place: Any) -> Device:
        return CPU

    def empty(self, shape: Shape, dtype: Any, place: Any) -> Any:
        return np.empty(shape, dtype)

    address = staticmethod(_native.module("cpu").host_address)

    def copy(self, a: Any, copy: Copy) -> Any:
        source = a.swapaxes(-1, -2) if copy.transposed else a
        return np.broadcast_to(source, copy.shape).astype(copy.dtype, order="C")


FRAMEWORK: Framework = NumpyArrays()
