"""shoal's functions on PyTorch tensors: at once if nothing watches, and otherwise as custom ops."""

from collections.abc import Sequence
from typing import Any

import torch

from shoal._frameworks.base import Framework
from shoal._planning import Function
from shoal.torch import _internals, _ops
from shoal.torch._eager import PlainTensors


def _is_watched(operands: Sequence[Any]) -> bool:
    if (
        torch.compiler.is_compiling()
        or _internals.transforms_are_active()
        or _internals.dispatch_modes()
        or _internals.is_jit_tracing()
    ):
        return True
    for a in operands:
        if type(a) is not torch.Tensor or (a.requires_grad and torch.is_grad_enabled()):
            return True
    return False


class TorchTensors(PlainTensors):
    def accept(self, function: Function, operands: Sequence[Any]) -> Sequence[Any]:
        for a in operands:
            if a.layout is not torch.strided or a.is_nested:
                kind = "a nested one" if a.is_nested else a.layout
                raise TypeError(f"{function.name}: expected a dense tensor, got {kind}")
            if _internals.has_tangent(a):
                raise NotImplementedError(
                    f"{function.name}: in PyTorch shoal has derivatives in reverse mode only, and "
                    "this tensor has a tangent"
                )
        return operands

    def call(
        self, function: Function, backend: str | None, operands: Sequence[Any], with_info: bool
    ) -> Sequence[Any]:
        if _is_watched(operands):
            return _ops.call(function, backend, operands, with_info)
        return PlainTensors.call(self, function, backend, operands, with_info)


FRAMEWORK: Framework = TorchTensors()
