"""PyTorch tensors. Every private name that shoal takes from PyTorch is here, and has a test.

Each stands in for a public call that would take a good part of a small kernel's time.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from shoal._frameworks.eager import Copy, EagerFramework, Layout
from shoal._frameworks.strides import row_major
from shoal._native import CPU, Device
from shoal._planning import Function, Shape

_empty_on_current_gpu = torch._C._dynamo.guards._empty_strided_cuda


class TorchTensors(EagerFramework):
    def accept(self, function: Function, operands: Sequence[Any]) -> Sequence[Any]:
        for a in operands:
            if a.layout is not torch.strided or a.is_nested:
                kind = "a nested one" if a.is_nested else a.layout
                raise TypeError(f"{function.name}: expected a dense tensor, got {kind}")
            if (a.requires_grad and torch.is_grad_enabled()) or (
                forward_ad._current_level >= 0 and forward_ad.unpack_dual(a).tangent is not None
            ):
                raise NotImplementedError(
                    f"{function.name}: shoal has no derivatives, and this tensor requires grad or "
                    "has a tangent; pass a.detach() if none is needed"
                )
        return operands

    def call(
        self, function: Function, backend: str | None, operands: Sequence[Any], with_info: bool
    ) -> Sequence[Any]:
        call = EagerFramework.call
        if torch.compiler.is_compiling():
            # The compiler cannot see what is done through addresses, so it has to stay out.
            call = torch.compiler.disable(call)
        return call(self, function, backend, operands, with_info)

    def layout(self, a: Any) -> Layout:
        strides = None if a.is_conj() or a.is_neg() else a.stride()
        return a.dtype, a.shape, strides, a.device, a.data_ptr() % 8

    def device(self, function: Function, place: Any) -> Device:
        if place.type == "cpu":
            return CPU
        if place.type == "cuda":
            return Device("hip" if torch.version.hip else "cuda", place.index)
        raise ValueError(
            f"{function.name}: expected a CPU, CUDA or ROCm tensor, got one on {place}"
        )

    def dtype_name(self, dtype: Any) -> str:
        return str(dtype).removeprefix("torch.")

    def dtype(self, name: str) -> Any:
        return getattr(torch, name)

    def stride_of_element(self, dtype: Any) -> int:
        return 1

    def blueprint(self, shape: Shape, dtype: Any, place: Any) -> tuple[Any, ...]:
        strides = row_major(tuple(max(size, 1) for size in shape))
        return shape, strides, dtype, place, place.index if place.type == "cuda" else None

    def empty(self, shape: Shape, strides: Shape, dtype: Any, place: Any, gpu: int | None) -> Any:
        if gpu is not None and gpu == torch._C._cuda_getDevice():
            return _empty_on_current_gpu(shape, strides, dtype)
        # Named, the size spares PyTorch a failed try at another overload: a quarter of the call.
        return torch.empty(size=shape, dtype=dtype, device=place)

    address = staticmethod(torch.Tensor.data_ptr)

    def copy(self, a: Any, copy: Copy) -> Any:
        target = torch.empty(size=copy.shape, dtype=copy.dtype, device=a.device)
        return target.copy_(a.mT if copy.transposed else a)

    def stream(self, device: Device) -> int:
        if device is CPU:
            return 0
        stream: int = torch._C._cuda_getCurrentRawStream(device.ordinal)
        return stream

    def is_capturing(self, device: Device) -> bool:
        if device.ordinal == torch._C._cuda_getDevice():
            return bool(torch.cuda.is_current_stream_capturing())
        with torch.cuda.device(device.ordinal):
            return bool(torch.cuda.is_current_stream_capturing())


FRAMEWORK = TorchTensors()
