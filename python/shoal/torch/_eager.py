"""PyTorch tensors that hold their values, with neither autograd nor a tracer recording the call."""

from collections.abc import Callable, Sequence
from itertools import starmap
from typing import Any

import torch

from shoal import _native
from shoal._frameworks.cache import CACHE
from shoal._frameworks.eager import Allocation, Copy, EagerFramework, Layout, prepare
from shoal._frameworks.strides import row_major
from shoal._native import CPU, Device
from shoal._planning import Function, Shape, choose_route
from shoal.torch._internals import current_gpu, current_stream, empty_on_current_gpu, guard_for

default_backend: Callable[[], str] = _native.module("cpu").default_backend
"""The value of SHOAL_BACKEND now."""


def _strides_of(array: Allocation) -> Shape:
    strides = row_major(tuple(max(size, 1) for size in array.shape))
    return (*strides[:-2], 1, max(array.shape[-2], 1)) if array.column_major else strides


class PlainTensors(EagerFramework):
    def accept(self, function: Function, operands: Sequence[Any]) -> Sequence[Any]:
        for a in operands:
            if a.layout is not torch.strided or a.is_nested:
                kind = "a nested one" if a.is_nested else a.layout
                raise TypeError(f"{function.name}: expected a dense tensor, got {kind}")
        return operands

    def call(
        self, function: Function, backend: str | None, operands: Sequence[Any], with_info: bool
    ) -> Sequence[Any]:
        # To read tensors' layouts in Python takes as long as a small kernel, so a guard compares
        # them. The sizes are in the key only so that few guards have to be tried.
        asked = default_backend() if backend is None else choose_route(function, backend)
        key = self, function, asked, with_info, operands[0].numel(), operands[-1].numel()
        if (run := CACHE.find(key, operands)) is None:
            route = choose_route(function, backend)
            prepared = prepare(self, function, route, with_info, self.accept(function, operands))
            run = CACHE.add(key, prepared.run, guard_for(operands))
        return run(operands)

    def put(self, host: Any, like: Any) -> Any:
        return torch.tensor(host, device=like.device)

    def get(self, a: Any) -> Any:
        return a.numpy(force=True)

    def cast(self, a: Any, dtype: str) -> Any:
        return a.to(self.dtype(dtype))

    def layout(self, a: Any) -> Layout:
        strides = None if a.is_conj() or a.is_neg() else a.stride()
        return a.dtype, a.shape, strides, a.device

    def device(self, function: Function, place: Any) -> Device:
        if place.type == "cpu":
            return CPU
        if place.type == "cuda":
            return Device("hip" if torch.version.hip else "cuda", place.index)
        raise ValueError(
            f"{function.name}: expected a CPU, CUDA or ROCm tensor, got one on {place}"
        )

    def dtype(self, name: str) -> Any:
        return getattr(torch, name)

    def stride_of_element(self, dtype: Any) -> int:
        return 1

    def allocator(self, arrays: Sequence[Allocation], place: Any) -> Callable[[], list[Any]]:
        arguments = [(array.shape, _strides_of(array), array.dtype) for array in arrays]
        gpu = place.index if place.type == "cuda" else None

        def allocate() -> list[Any]:
            if gpu is not None and gpu == current_gpu():
                return [*starmap(empty_on_current_gpu, arguments)]
            return [
                torch.empty_strided(shape, strides, dtype=dtype, device=place)
                for shape, strides, dtype in arguments
            ]

        return allocate

    address = staticmethod(torch.Tensor.data_ptr)

    def copy(self, a: Any, copy: Copy) -> Any:
        target = torch.empty(size=copy.shape, dtype=copy.dtype, device=a.device)
        return target.copy_(a.mT if copy.transposed else a)

    moveaxis = staticmethod(torch.moveaxis)

    threads = staticmethod(torch.get_num_threads)

    def stream(self, device: Device) -> int:
        stream: int = current_stream(device.ordinal)
        return stream


PLAIN = PlainTensors()
