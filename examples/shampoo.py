"""One step of the Shampoo optimizer in PyTorch, before and after `shoal.torch.install()`.

Its cost is the inverse fourth roots of two statistics for each block of a weight matrix.
"""

import time
from typing import Any

import torch

import shoal.torch


def inverse_fourth_root(statistics: Any) -> Any:
    w, v = torch.linalg.eigh(statistics)
    return v * (w + 1e-3 * w[..., -1:])[..., None, :] ** -0.25 @ v.mT


def step(gradient: Any, left: Any, right: Any) -> Any:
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
    before = timed("before", *operands)
    shoal.torch.install(device)
    after = timed("after", *operands)
    print(f"relative difference: {(after - before).norm() / before.norm():.1e}")


if __name__ == "__main__":
    main()
