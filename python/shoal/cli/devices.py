"""Where a command computes: `--device`, `--backend`, and host arrays sent there and back."""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import shoal
from shoal._system import hardware
from shoal.cli.terminal import CommandError

Array = NDArray[Any]

_LARGEST_WARM_UP = 128


@dataclass(frozen=True)
class Device:
    id: str  # "cpu", or like "cuda:0"
    name: str
    memory_bytes: int

    @property
    def is_gpu(self) -> bool:
        return self.id != "cpu"

    @property
    def ordinal(self) -> int:
        return int(self.id.partition(":")[2] or 0)

    def __str__(self) -> str:
        threads = "" if self.is_gpu else f", threads: {shoal.get_num_threads()}"
        return f"{self.id} ({self.name}{threads})"

    def put(self, a: Array) -> Any:
        return shoal.to_device(a, self.id) if self.is_gpu else a

    def fetch(self, a: Any) -> Array:
        return np.asarray(a.numpy() if self.is_gpu else a)

    def wait(self) -> None:
        if self.is_gpu:
            shoal.synchronize(self.id)


def add_device_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        default="auto",
        help="auto, cpu, cuda[:i] or hip[:i] (default: auto, which takes a GPU if there is one)",
    )
    parser.add_argument(
        "--backend",
        choices=("auto", "native", "vendor", "magma"),
        help="whose code does the work (default: $SHOAL_BACKEND, else auto)",
    )


def choose_device(wanted: str) -> Device:
    backends, found = hardware()
    devices = [Device(d.device, d.name, d.memory_bytes) for d in found]
    if wanted == "auto":
        return max(devices, key=lambda device: device.is_gpu)
    for device in devices:
        if device.id in (wanted, f"{wanted}:0"):
            return device
    present = ", ".join(device.id for device in devices)
    platform = wanted.partition(":")[0]
    why = "".join(f" ({b.detail})" for b in backends if b.platform == platform and b.detail)
    raise CommandError(f"there is no device {wanted}{why}; choose from auto, {present}")


@dataclass(frozen=True)
class Solution:
    outputs: tuple[Array, ...]
    info: Array
    seconds: float  # of the call alone, with no transfers
    route: str


def as_tuple(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def solve(
    function: Callable[..., Any], operands: Sequence[Array], device: Device, **options: Any
) -> Solution:
    """One timed call of a `shoal.linalg` function on stacks of matrices in host memory."""
    resident = [device.put(operand) for operand in operands]
    plan = shoal.explain(function, *resident, **options)
    device.wait()
    start = time.perf_counter()
    result, info = function(*resident, return_info=True, **options)
    device.wait()
    seconds = time.perf_counter() - start
    outputs = tuple(device.fetch(output) for output in as_tuple(result))
    return Solution(outputs, device.fetch(info), seconds, f"{plan.route}, {plan.kernel}")


def warm_up(
    function: Callable[..., Any], like: Sequence[Array], device: Device, **options: Any
) -> None:
    """Load the driver, kernels and libraries, so that the next call's time is its own."""
    small = [np.zeros((1, *np.minimum(x.shape[1:], _LARGEST_WARM_UP)), x.dtype) for x in like]
    solve(function, small, device, **options)
