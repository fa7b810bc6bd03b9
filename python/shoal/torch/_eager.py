"""PyTorch tensors that hold their values, with no transformation watching."""

from collections.abc import Hashable, Sequence
from itertools import starmap
from math import gcd
from typing import Any

import torch

from shoal._frameworks.eager import Copy, EagerFramework, Layout, Prepared, recent_calls
from shoal._frameworks.strides import row_major
from shoal._native import CPU, Device
from shoal._planning import Function, Shape, choose_route
from shoal.torch._internals import current_gpu, current_stream, empty_on_current_gpu, guard_for

_LAYOUTS_REMEMBERED = 4  # for each function

Remembered = tuple[Any, ...]
"""A call: the guard for its operands, then what it takes to make it again."""


def keep(recent: list[Remembered], call: Remembered) -> None:
    recent[:] = call, *recent[: _LAYOUTS_REMEMBERED - 1]


class PlainTensors(EagerFramework):
    """To read tensors' layouts takes as long as a small kernel. A guard compares them at once."""

    def remember(self, key: Hashable, operands: Sequence[Any], prepared: Prepared) -> None:
        inputs, results = prepared.detour or ((), ())
        if any([*inputs, *(copy for _, copy in results)]):
            return
        # A guard does not see addresses, so only calls with all of them aligned are repeated.
        if gcd(*map(self.address, operands)) % 8 == 0:
            shown = [i for i, _ in results] if prepared.detour else None
            keep(recent_calls(key), (guard_for(operands), *prepared[:3], shown))

    def recent(
        self, function: Function, backend: str | None, count: int, with_info: bool
    ) -> list[Remembered]:
        return recent_calls((self, function, choose_route(function, backend), with_info, count))

    def repeat(
        self, function: Function, backend: str | None, operands: Sequence[Any], with_info: bool
    ) -> Sequence[Any] | None:
        return self.repeat_one(self.recent(function, backend, len(operands), with_info), operands)

    def repeat_one(self, calls: list[Remembered], operands: Sequence[Any]) -> Sequence[Any] | None:
        for matches, launch, device, blueprints, shown in calls:
            if matches(*operands) and gcd(*(addresses := [*map(self.address, operands)])) % 8 == 0:
                arrays = [*starmap(self.empty, blueprints)]
                addresses += map(self.address, arrays)
                launch(addresses, self.stream(device), self.threads(device))
                return arrays if shown is None else [arrays[i] for i in shown]
        return None

    def put(self, host: Any, like: Any) -> Any:
        return torch.tensor(host, device=like.device)

    def get(self, a: Any) -> Any:
        return a.numpy(force=True)

    def cast(self, a: Any, dtype: str) -> Any:
        return a.to(self.dtype(dtype))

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

    def dtype(self, name: str) -> Any:
        return getattr(torch, name)

    def stride_of_element(self, dtype: Any) -> int:
        return 1

    def blueprint(self, shape: Shape, dtype: Any, place: Any, by_columns: bool) -> tuple[Any, ...]:
        strides = row_major(tuple(max(size, 1) for size in shape))
        if by_columns:
            strides = (*strides[:-2], 1, max(shape[-2], 1))
        return shape, strides, dtype, place, place.index if place.type == "cuda" else None

    def empty(self, shape: Shape, strides: Shape, dtype: Any, place: Any, gpu: int | None) -> Any:
        if gpu is not None and gpu == current_gpu():
            return empty_on_current_gpu(shape, strides, dtype)
        return torch.empty_strided(shape, strides, dtype=dtype, device=place)

    address = staticmethod(torch.Tensor.data_ptr)

    def copy(self, a: Any, copy: Copy) -> Any:
        target = torch.empty(size=copy.shape, dtype=copy.dtype, device=a.device)
        return target.copy_(a.mT if copy.transposed else a)

    moveaxis = staticmethod(torch.moveaxis)

    def threads(self, device: Device) -> int:
        return int(torch.get_num_threads()) if device is CPU else 0

    def stream(self, device: Device) -> int:
        if device is CPU:
            return 0
        stream: int = current_stream(device.ordinal)
        return stream


PLAIN = PlainTensors()
