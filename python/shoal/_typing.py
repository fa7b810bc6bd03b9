"""The types in the public signatures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from shoal._device_array import DeviceArray


class FrameworkArray(Protocol):
    """An array of PyTorch, JAX, CuPy or Paddle."""

    def __dlpack__(self) -> object: ...


class NumpyLike(Protocol):
    """NumPy's array, or a container built on it such as a table of pandas."""

    def __array_ufunc__(self, *arguments: Any, **options: Any) -> Any: ...

    @property
    def shape(self) -> tuple[int, ...]:
        """This rules out Paddle's tensor, whose stubs claim every attribute."""


if TYPE_CHECKING:
    import typing_extensions

    Array = typing_extensions.TypeVar(
        "Array", bound=FrameworkArray | DeviceArray, default=NDArray[Any]
    )
    """The kind of array that a call takes and returns. Its default is for lists and NumPy."""
    Held = typing_extensions.TypeVar(
        "Held", bound=FrameworkArray | DeviceArray, covariant=True, default=Any
    )
    """The kind of array in a named tuple or a sparse matrix."""
else:  # a TypeVar has no default before Python 3.13
    Array = TypeVar("Array")
    Held = TypeVar("Held", covariant=True)

Like: TypeAlias = Array | NumpyLike | np.generic | Sequence[Any]
"""An operand. Only a framework's array binds `Array`, since NumPy's type would bind a dtype too."""

Backend: TypeAlias = Literal["auto", "native", "vendor", "magma"] | None

# For the overloads of a flag that changes what is returned.
Off: TypeAlias = Literal[False]
On: TypeAlias = Literal[True]
