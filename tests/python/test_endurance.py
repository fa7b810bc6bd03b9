"""Many threads, many calls, and too little memory."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from answers import fetch, matrices
from spaces import only

from shoal import linalg, random, sparse


def everything(a, key):
    return [
        *linalg.eig(a, backend="native"),
        *linalg.svd(a, backend="native"),
        linalg.solve(a, a, backend="native"),
        sparse.CSR.fromdense(a, nse=a.shape[-1] ** 2) @ a,
        random.normal(key, 1000),
    ]


@only("torch-gpu")
@pytest.mark.parametrize("n", [8, 200])
def test_eight_threads_on_eight_streams_get_the_bits_of_one(space, n):
    torch = pytest.importorskip("torch")
    operands = space.put(matrices((4, n, n))), space.put(random.key(0))
    expected = fetch(space, everything(*operands))

    def work(_):
        with torch.cuda.stream(torch.cuda.Stream()):
            return [fetch(space, everything(*operands)) for _ in range(4)]

    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_equal(list(pool.map(work, range(8))), [[expected] * 4] * 8)


@only("numpy", "shoal-cpu", "torch-cpu", "torch-gpu", "cupy-gpu")
def test_a_hundred_thousand_calls_leak_nothing(space):
    def usage():
        gc.collect()
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        free = 0
        if space.device != "cpu":
            free = pytest.importorskip("cupy").cuda.Device().mem_info[0]
        return np.array([sys.getallocatedblocks(), 4096 * pages, -free])

    a = space.put(matrices((1, 2, 2)))
    for count in 1000, 100_000:
        before = usage()
        for _ in range(count // 2):
            linalg.eigh(a, return_info=True), linalg.solve(a, a)
    # One object, or 16 bytes, for each call would be more. A driver counts in 2 MiB.
    np.testing.assert_array_less(usage() - before, [1000, 2**20, 2**22])


@only("numpy", "shoal-cpu", "shoal-gpu", "torch-cpu", "torch-gpu", "cupy-gpu")
def test_running_out_of_memory_is_an_ordinary_exception(space):
    key = space.put(random.key(42))
    with pytest.raises((MemoryError, RuntimeError), match=r"(?i)alloc|memory"):
        random.bits(key, 2**50)
    assert space.get(random.bits(key)) == 2098992034
