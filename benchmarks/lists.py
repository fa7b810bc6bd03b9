"""Times `shoal.grouped` on lists of mixed sizes beside loops, in PyTorch on a GPU.

python benchmarks/lists.py REPORT.json
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

import shoal

_SIZES = np.random.default_rng(0)
_LAYERS = {1024: 4, 768: 12, 384: 8, 256: 8, 128: 8, 64: 8, 49: 2, 27: 2, 9: 2, 3: 2}
LISTS = {
    "2,000 of 4 to 64": (_SIZES.integers(4, 65, 2000), ["eigh", "svd", "qr"]),
    "300 of 16 to 256": (_SIZES.integers(16, 257, 300), ["eigh", "svd", "cholesky"]),
    "56 layers of 3 to 1,024": (np.repeat([*_LAYERS], [*_LAYERS.values()]), ["eigh", "qr"]),
}


def matrix_for(op: str, n: int) -> torch.Tensor:
    a = torch.randn(n, n, device="cuda")
    if op in ("eigh", "cholesky"):
        a = (a + a.mT) / 2**0.5
    return a + 4 * (n**0.5 + 2) * torch.eye(n, device="cuda") if op == "cholesky" else a


def milliseconds(run: Callable[[], object], repeats: int) -> float:
    """The median by the wall clock, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        torch.cuda.synchronize()
        start = time.perf_counter()
        run()
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def measure(op: str, sizes: np.ndarray) -> dict[str, float]:
    ours, theirs = getattr(shoal.linalg, op), getattr(torch.linalg, op)
    arrays = [matrix_for(op, int(n)) for n in sizes]
    times = {
        "torch_loop": milliseconds(lambda: [*map(theirs, arrays)], 1),
        "shoal_loop": milliseconds(lambda: [*map(ours, arrays)], 1),
        "grouped": milliseconds(lambda: shoal.grouped(ours, arrays), 9),
    }
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        found = shoal.grouped(ours, arrays)
    times["graph"] = milliseconds(graph.replay, 9)
    # Vectors of close values are not unique, so they are left out.
    part = {"eigh": 0, "svd": 1, "qr": 1}.get(op, ...)
    for a, result in zip(arrays, found, strict=True):
        alone = ours(a)[part].abs()
        assert (result[part].abs() - alone).norm() <= 1e-3 * alone.norm()
    return times


def main() -> None:
    torch.manual_seed(0)
    results = []
    for name, (sizes, ops) in LISTS.items():
        for op in ops:
            results.append({"list": name, "op": op, **measure(op, sizes)})
            print(results[-1], flush=True)
    report = {"device": torch.cuda.get_device_name(), "results": results}
    Path(sys.argv[1]).write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
