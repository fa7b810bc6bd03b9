"""One step of the Shampoo optimizer in PyTorch, before and after taking its roots with `powmh`.

Its cost is the inverse fourth roots of two statistics for each block of a weight matrix.
"""

import time
from collections.abc import Callable
from typing import Any

import torch

import shoal

FLOOR = 1e-3  # for the eigenvalues, since the statistics start out singular


def by_eigh(statistics: Any) -> Any:
    w, v = torch.linalg.eigh(statistics)
    return v * w.clamp(min=FLOOR)[..., None, :] ** -0.25 @ v.mT


def by_powmh(statistics: Any) -> Any:
    return shoal.linalg.powmh(statistics, -0.25, floor=FLOOR)


def step(inverse_fourth_root: Callable[[Any], Any], gradient: Any, left: Any, right: Any) -> Any:
    left, right = left + gradient @ gradient.mT, right + gradient.mT @ gradient
    return inverse_fourth_root(left) @ gradient @ inverse_fourth_root(right)


def timed(label: str, *operands: Any) -> Any:
    step(*operands).sum().item()
    start = time.perf_counter()
    update = step(*operands)
    update.sum().item()  # waits for the device
    print(f"{label}: {1e3 * (time.perf_counter() - start):.2f} ms")
    return update


def main() -> None:
    device, blocks = ("cuda", 1024) if torch.cuda.is_available() else ("cpu", 64)
    torch.manual_seed(0)
    earlier, gradient = torch.randn(2, blocks, 64, 64, device=device)
    operands = gradient, earlier @ earlier.mT, earlier.mT @ earlier
    print(f"{blocks} blocks of 64x64 on {device}")
    before = timed("before", by_eigh, *operands)
    after = timed("after", by_powmh, *operands)
    print(f"relative difference: {(after - before).norm() / before.norm():.1e}")


if __name__ == "__main__":
    main()
