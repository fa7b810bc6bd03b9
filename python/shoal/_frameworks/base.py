"""What shoal needs from an array framework."""

import abc
from collections.abc import Sequence
from typing import Any

from shoal._native import Device
from shoal._planning import Function, Route, Shape


class Framework(abc.ABC):
    @abc.abstractmethod
    def accept(self, function: Function, a: Any) -> Any:
        """`a` as this framework's array. Raises if it is of a kind that shoal cannot serve."""

    @abc.abstractmethod
    def describe(self, function: Function, a: Any) -> tuple[str, Shape, Device]:
        """The dtype that `a` is computed in, its shape and its device."""

    @abc.abstractmethod
    def call(self, function: Function, route: Route, a: Any, with_info: bool) -> Sequence[Any]:
        """The function's outputs, followed by `info` if it is wanted."""
