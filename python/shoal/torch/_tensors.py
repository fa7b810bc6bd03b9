"""shoal's functions on tensors: as custom ops where PyTorch has to see the call, or else direct."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from shoal._frameworks.base import Framework
from shoal._planning import Function
from shoal.torch import _autodiff, _internals, _ops
from shoal.torch._eager import PlainTensors

_HALVES = (torch.float16, torch.bfloat16)


def _widened(a: Any) -> Any:
    return a.float() if a.dtype in _HALVES and torch.is_autocast_enabled(a.device.type) else a


class TorchTensors(PlainTensors):
    def accept(self, function: Function, operands: Sequence[Any]) -> Sequence[Any]:
        """Under autocast, dense linear algebra is in single precision at the least."""
        if _internals.autocast_is_active() and not _ops.IS_SPARSE[function.operation]:
            operands = [*map(_widened, operands)]
        return super().accept(function, operands)

    def constant(self, a: Any) -> Any:
        return a.detach()

    def differentiably(
        self, function: Function, a: Any, x: Any, attach: Callable[[Any], Any]
    ) -> Any:
        is_watched = a.requires_grad or _internals.transforms_are_active()
        if not ((is_watched and torch.is_grad_enabled()) or _internals.may_have_tangents()):
            return x
        return attach(_autodiff.TorchCall(_ops.call_in_a_rule, None, function, [a], [x], [True]))

    def call(
        self, function: Function, backend: str | None, operands: Sequence[Any], with_info: bool
    ) -> Sequence[Any]:
        if _ops.needs_dispatcher(operands) or _internals.may_have_tangents():  # no guard sees those
            return _ops.call(function, backend, self.accept(function, operands), with_info)
        if _internals.autocast_is_active():
            operands = self.accept(function, operands)
        if _internals.function_modes_are_active():
            # Such as set_default_device's, which would run Python at each look at a tensor.
            with _internals.without_function_modes():
                return PlainTensors.call(self, function, backend, operands, with_info)
        return PlainTensors.call(self, function, backend, operands, with_info)


FRAMEWORK: Framework = TorchTensors()
