"""shoal's functions on PyTorch tensors: at once if nothing watches, and otherwise as custom ops."""

from collections.abc import Hashable, Sequence
from typing import Any

import torch

from shoal._frameworks.base import Framework
from shoal._frameworks.eager import Prepared
from shoal._planning import Function
from shoal.torch import _internals, _ops
from shoal.torch._eager import PlainTensors


def _is_traced() -> bool:
    return bool(
        torch.compiler.is_compiling()
        or _internals.transforms_are_active()
        or _internals.dispatch_modes()
        or _internals.is_jit_tracing()
    )


def _is_watched(operands: Sequence[Any]) -> bool:
    if _is_traced():
        return True
    for a in operands:
        if type(a) is not torch.Tensor or (a.requires_grad and torch.is_grad_enabled()):
            return True
    return False


class TorchTensors(PlainTensors):
    def remember(self, key: Hashable, operands: Sequence[Any], prepared: Prepared) -> None:
        if not any(a.requires_grad for a in operands):
            PlainTensors.remember(self, key, operands, prepared)

    def repeat(
        self, function: Function, backend: str | None, operands: Sequence[Any], with_info: bool
    ) -> Sequence[Any] | None:
        if _is_traced() or _internals.may_have_tangents():
            return None
        return PlainTensors.repeat(self, function, backend, operands, with_info)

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
