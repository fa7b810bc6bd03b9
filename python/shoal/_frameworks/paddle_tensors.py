"""Paddle tensors."""

from collections.abc import Sequence
from typing import Any

import paddle

from shoal._frameworks.base import Framework
from shoal._frameworks.eager import Copy, EagerFramework, Layout
from shoal._native import CPU, Device
from shoal._planning import Function, Shape


def _place(gpu: int | None) -> Any:
    return paddle.CPUPlace() if gpu is None else paddle.CUDAPlace(gpu)


# Paddle has no unsigned integers wider than a byte, so signed ones hold the bits.
_SIGNED = {"uint16": "int16", "uint32": "int32", "uint64": "int64"}


class PaddleTensors(EagerFramework):
    def accept(self, function: Function, operands: Sequence[Any]) -> Sequence[Any]:
        for a in operands:
            if not a.is_dense():
                raise TypeError(f"{function.name}: expected a dense tensor, got another kind")
            if not (a.place.is_cpu_place() or a.place.is_gpu_place()):
                raise ValueError(f"{function.name}: expected a CPU or GPU tensor, got {a.place}")
            if not a.stop_gradient and paddle.is_grad_enabled():
                raise NotImplementedError(
                    f"{function.name}: shoal has no derivatives in Paddle, and this tensor wants "
                    "a gradient; pass a.detach() if none is needed"
                )
        return operands

    def put(self, host: Any, like: Any) -> Any:
        return paddle.to_tensor(
            host.view(_SIGNED.get(host.dtype.name, host.dtype)), place=like.place
        )

    def place(self, a: Any) -> Any:
        return a.place.gpu_device_id() if a.place.is_gpu_place() else None

    def layout(self, a: Any) -> Layout:
        return a.dtype, tuple(a.shape), tuple(a.strides), self.place(a)

    def device(self, function: Function, place: Any) -> Device:
        if place is None:
            return CPU
        return Device("hip" if paddle.is_compiled_with_rocm() else "cuda", place)

    def dtype(self, name: str) -> Any:
        return getattr(paddle, _SIGNED.get(name, name))

    def stride_of_element(self, dtype: Any) -> int:
        return 1

    def empty(self, shape: Shape, dtype: Any, place: Any) -> Any:
        return paddle.empty(shape, dtype, device=_place(place))

    address = staticmethod(paddle.Tensor.data_ptr)

    def copy(self, a: Any, copy: Copy) -> Any:
        source = (a.mT if copy.transposed else a).astype(copy.dtype)
        return source.broadcast_to(copy.shape).contiguous().clone()

    @staticmethod
    def moveaxis(a: Any, source: Sequence[int], destination: Sequence[int]) -> Any:
        return paddle.moveaxis(a, list(source), list(destination))

    def stream(self, device: Device) -> int:
        return int(paddle.device.current_stream(_place(device.ordinal)).stream_base.raw_stream)


FRAMEWORK: Framework = PaddleTensors()
