"""PyTorch tensors. The one private name that shoal uses is torch._C._cuda_getCurrentRawStream."""

from collections.abc import Hashable, Sequence
from typing import Any

import torch

from shoal._frameworks.eager import EagerFramework
from shoal._native import CPU, Device
from shoal._planning import Function, Route, Shape


class TorchTensors(EagerFramework):
    def accept(self, function: Function, a: Any) -> Any:
        if a.layout is not torch.strided or a.is_nested:
            kind = "a nested one" if a.is_nested else a.layout
            raise TypeError(f"{function.name}: expected a dense tensor, got {kind}")
        recorded = a.requires_grad and torch.is_grad_enabled()
        if recorded or torch.autograd.forward_ad.unpack_dual(a).tangent is not None:
            raise NotImplementedError(
                f"{function.name}: shoal has no derivatives, and this tensor requires grad or has "
                "a tangent; pass a.detach() if none is needed"
            )
        return a

    def call(self, function: Function, route: Route, a: Any, with_info: bool) -> Sequence[Any]:
        call = super().call
        if torch.compiler.is_compiling():
            # The compiler cannot see what is done through addresses, so it has to stay out.
            call = torch.compiler.disable(call)
        return call(function, route, a, with_info)

    def layout(self, a: Any) -> tuple[Hashable, Shape, Shape | None, Hashable]:
        return a.dtype, a.shape, None if a.is_conj() or a.is_neg() else a.stride(), a.device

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

    def empty(self, shape: Shape, dtype: Any, place: Any) -> Any:
        # Named, the size spares PyTorch a failed try at another overload: a quarter of the call.
        return torch.empty(size=shape, dtype=dtype, device=place)

    def copy(self, a: Any, dtype: Any) -> Any:
        return self.empty(a.shape, dtype, a.device).copy_(a)

    def address(self, a: Any) -> int:
        address: int = a.data_ptr()
        return address

    def stream(self, device: Device) -> int:
        if device is CPU:
            return 0
        # torch.cuda.current_stream builds an object, which takes as long as a kernel's launch.
        stream: int = torch._C._cuda_getCurrentRawStream(device.ordinal)
        return stream


FRAMEWORK = TorchTensors()
