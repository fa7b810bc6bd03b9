"""Repeats a call of an ATen op that came to one launch, without the Python that chose the launch.

In a backward pass that Python would run on autograd's thread, with cold caches, where it takes
longer than the launches that shoal saves.
"""

from collections.abc import Callable, Sequence
from typing import Any

from shoal import _ledger, _native
from shoal._frameworks.eager import recent_calls
from shoal.torch._eager import PLAIN, Remembered, keep


class Launched(list[Any]):
    """The results of one launch, and the recent calls among which it is, if it can be repeated.

    A function that returns this as it is says that it did not look at its tensors' values.
    """

    def __init__(
        self, results: Sequence[Any], operands: Sequence[Any], recent: list[Remembered]
    ) -> None:
        super().__init__(results)
        self.operands, self.recent = operands, recent

    def call_on(self, arguments: Sequence[Any]) -> Remembered | None:
        """The call, if these very tensors were its operands."""
        if [*map(id, arguments)] != [*map(id, self.operands)]:
            return None
        return next((call for call in self.recent if call[0](*arguments)), None)


def remembering(function: Callable[..., Sequence[Any]]) -> Callable[..., Sequence[Any]]:
    """The function's options must not be tensors."""
    default_backend = _native.module("cpu").default_backend

    def run(*arguments: Any, **options: Any) -> Sequence[Any]:
        if _ledger.entries is not None:  # a report needs the route of every call
            return function(*arguments, **options)
        recent = recent_calls((function, default_backend(), len(arguments), *options.items()))
        if results := PLAIN.repeat_one(recent, arguments):
            return results
        results = function(*arguments, **options)
        if isinstance(results, Launched) and (call := results.call_on(arguments)):
            keep(recent, call)
        return results

    return run
