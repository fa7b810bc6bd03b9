"""What shoal needs from an array framework."""

import abc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from shoal import _operands, _planning
from shoal._native import Device
from shoal._planning import Function, Route


class Description(NamedTuple):
    """A call, as its operands have settled it."""

    function: Function
    dtypes: list[str]
    device: Device


class Framework(abc.ABC):
    compiles = False
    """Whether each new value of an option costs a compilation."""

    def accept(self, function: Function, operands: Sequence[Any]) -> Sequence[Any]:
        """The operands as this framework's arrays. Raises if shoal cannot serve their kind."""
        return operands

    @abc.abstractmethod
    def describe(self, function: Function, operands: Sequence[Any]) -> Description: ...

    @abc.abstractmethod
    def put(self, host: npt.NDArray[Any], like: Any) -> Any:
        """A NumPy array's values, on the device of one of this framework's arrays."""

    def place(self, a: Any) -> Any:
        """Equal for arrays that can be used together."""
        return getattr(a, "device", "cpu")

    def get(self, a: Any) -> npt.NDArray[Any]:
        """Waits for the array, and gives its values on the host."""
        return np.asarray(a)

    def cast(self, a: Any, dtype: str) -> Any:
        return a.astype(dtype)

    def canonical(self, dtype: str) -> str:
        """The dtype itself, or what stands in for it."""
        return dtype

    def default_bits(self) -> int:
        """The width of random numbers whose dtype is not named."""
        return 32

    def unwrap_keys(self, caller: str, keys: Any) -> tuple[Any, Callable[[Any], Any]]:
        """Random keys as pairs of words, and what makes keys of the same kind from such pairs."""
        return keys, lambda words: words

    @abc.abstractmethod
    def call(
        self, function: Function, backend: str | None, operands: Sequence[Any], with_info: bool
    ) -> Sequence[Any]:
        """The outputs that the user sees, followed by `info` if it is wanted.

        The operands are of this framework's kind, but have not been through `accept`.
        """

    def constant(self, a: Any) -> Any:
        """The same values, with no derivatives."""
        return a

    def differentiably(
        self, function: Function, a: Any, x: Any, attach: Callable[[Any], Any]
    ) -> Any:
        """`attach(call)`, with a Call whose input is `a`, if `a` may be differentiated. Else x."""
        return x

    def is_capturing(self, device: Device) -> bool:
        """Whether an eager call on this GPU would now be recorded in a graph."""
        return False

    def route_now(self, function: Function, route: Route, device: Device) -> Route:
        if device.platform != "cpu" and self.is_capturing(device):
            return _planning.route_in_a_capture(function, route)
        return route


def require_one_device(function: Function, places: Sequence[Any]) -> None:
    """`places` has the framework's own name for each operand's device, or None if any will do."""
    named = zip(_operands.roles(function), places, strict=True)
    bound = [(role.name, place) for role, place in named if place is not None]
    if any(place != bound[0][1] for _, place in bound):
        got = " and ".join(f"{name} on {place}" for name, place in bound)
        raise ValueError(f"{function.name}: expected arrays on one device, got {got}") from None
