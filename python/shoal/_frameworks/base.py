"""What shoal needs from an array framework."""

import abc
from collections.abc import Sequence
from typing import Any

from shoal import _operands, _planning
from shoal._native import Device
from shoal._planning import Function, Route


class Framework(abc.ABC):
    def accept(self, function: Function, operands: Sequence[Any]) -> Sequence[Any]:
        """The operands as this framework's arrays. Raises if shoal cannot serve their kind."""
        return operands

    @abc.abstractmethod
    def describe(self, function: Function, operands: Sequence[Any]) -> tuple[str, Device]:
        """The dtype that the call is computed in, and its device."""

    @abc.abstractmethod
    def call(
        self, function: Function, backend: str | None, operands: Sequence[Any], with_info: bool
    ) -> Sequence[Any]:
        """The outputs that the user sees, followed by `info` if it is wanted."""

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
