"""One step of the Shampoo optimizer in PyTorch, before and after grouping its roots.

Its cost is the inverse fourth roots of two statistics for each weight matrix. The weights here have
the shapes of a vision transformer's (Dosovitskiy and others, 2021), with patches of 16x16 pixels.
"""

import time
from collections.abc import Callable
from typing import Any

import torch

import shoal

FLOOR = 1e-3  # for the eigenvalues, since a statistic can be singular


def layer_shapes(width: int, depth: int) -> list[tuple[int, int]]:
    block = [(3 * width, width), (width, width), (4 * width, width), (width, 4 * width)]
    return [(width, 3 * 16 * 16), *block * depth, (10, width)]


def in_a_loop(statistics: list[Any]) -> list[Any]:
    return [v * w.clamp(min=FLOOR) ** -0.25 @ v.mT for w, v in map(torch.linalg.eigh, statistics)]


def as_a_group(statistics: list[Any]) -> list[Any]:
    return shoal.grouped(shoal.linalg.powmh, statistics, p=-0.25, floor=FLOOR)


def step(
    roots_of: Callable[[list[Any]], list[Any]], gradients: list[Any], earlier: list[Any]
) -> Any:
    """All the layers' updates, in one vector."""
    latest = [product for g in gradients for product in (g @ g.mT, g.mT @ g)]
    roots = roots_of([old + new for old, new in zip(earlier, latest, strict=True)])
    layers = zip(roots[::2], gradients, roots[1::2], strict=True)
    return torch.cat([(left @ g @ right).flatten() for left, g, right in layers])


def timed(label: str, *operands: Any) -> Any:
    step(*operands).sum().item()
    start = time.perf_counter()
    update = step(*operands)
    update.sum().item()  # waits for the device
    print(f"{label}: {1e3 * (time.perf_counter() - start):.2f} ms")
    return update


def main() -> None:
    device, width, depth = ("cuda", 384, 12) if torch.cuda.is_available() else ("cpu", 32, 2)
    torch.manual_seed(0)
    shapes = layer_shapes(width, depth)
    gradients = [torch.randn(shape, device=device) / max(shape) ** 0.5 for shape in shapes]
    earlier = [0.1 * torch.eye(n, device=device) for shape in shapes for n in shape]
    print(
        f"{len(earlier)} roots of {min(map(len, earlier))} to {max(map(len, earlier))} on {device}"
    )
    timed("before", in_a_loop, gradients, earlier)
    after = timed("after", as_a_group, gradients, earlier)
    # In single precision the loop is less accurate than the group, so it is no reference.
    exact = step(in_a_loop, [g.double() for g in gradients], [old.double() for old in earlier])
    print(f"relative difference: {(after - exact).norm() / exact.norm():.1e}")


if __name__ == "__main__":
    main()
