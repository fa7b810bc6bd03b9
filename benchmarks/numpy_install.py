"""Times NumPy and SciPy with and without shoal.numpy.install(), on one thread.

Each cell is the speed-up for a long stack of that order, or a dash if shoal leaves the call. With
--limits shoal takes every stack, and a cell also has the least number of entries at which it gains
a fifth. python/shoal/numpy/_tuning.py is set from that.
"""

import argparse
import functools
import os
import time

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["SHOAL_NUM_THREADS"] = "1"

import numpy as np
import scipy.linalg

import shoal.numpy
from shoal.numpy import _tuning

# The operands of each function: general, positive definite, right-hand sides, and so on.
NUMPY = {
    **dict.fromkeys(["cholesky", "eigh", "eigvalsh"], "h"),
    **dict.fromkeys(["det", "slogdet", "inv", "qr", "svd", "svdvals", "pinv"], "g"),
    **dict.fromkeys(["eig", "eigvals"], "g"),
    "solve": "gb",
}
SCIPY = {
    **dict.fromkeys(["det", "inv", "lu", "lu_factor", "qr", "svd", "svdvals", "pinv"], "g"),
    **dict.fromkeys(["eig", "eigvals", "schur", "hessenberg", "polar", "expm"], "g"),
    **dict.fromkeys(["cholesky", "cho_factor", "eigh", "eigvalsh", "pinvh"], "h"),
    **dict.fromkeys(["sqrtm", "logm"], "a"),
    **dict.fromkeys(["solve", "solve_triangular", "lstsq"], "ab"),
    "cho_solve": "cb",
    "lu_solve": "lb",
    "solve_banded": "ktb",
    "solve_sylvester": "aag",
    "solve_continuous_lyapunov": "ah",
    "solve_discrete_lyapunov": "sh",
}


@functools.lru_cache(maxsize=16)
def operand(kind, count, n, dtype):
    parts = np.random.default_rng(0).standard_normal((2, count, n, n)) / np.sqrt(2 * n)
    g = (parts[0] + 1j * parts[1] if "complex" in dtype else parts.sum(0)).astype(dtype)
    a = g + 3 * np.eye(n, dtype=dtype)
    return {
        "g": lambda: g,
        "a": lambda: a,
        "s": lambda: g / 4,
        "h": lambda: a @ a.conj().mT,
        "b": lambda: g[..., :1].copy(),
        "c": lambda: (a, True),
        "l": lambda: (a, np.tile(np.arange(n, dtype="int32"), (count, 1))),
        "k": lambda: (1, 1),
        "t": lambda: g[:, [0, 1, 0]] + np.array([[0], [9], [0]], dtype),
    }[kind]()


def seconds(call):
    times = []
    while len(times) < 2 or (len(times) < 15 and sum(times) < 0.004):
        start = time.thread_time()
        call()
        times.append(time.thread_time() - start)
    return min(times)


def speed_up(function, kinds, count, n, dtype):
    call = functools.partial(function, *(operand(kind, count, n, dtype) for kind in kinds))
    stock = seconds(call)
    shoal.numpy.install([function.__name__, "svd"])  # which NumPy's svdvals and pinv call
    with shoal.report() as calls:
        call()
    gain = stock / seconds(call) if calls.taken else None
    shoal.numpy.uninstall()
    return gain


def cell(function, kinds, n, arguments):
    count = max(16, min(arguments.entries // n**2, arguments.most))
    gain = speed_up(function, kinds, count, n, arguments.dtype)
    text = f"{gain:.1f}" if gain else "-"
    if gain and gain > 1.2 and arguments.limits:
        for least in (2**k for k in range(2, count.bit_length())):
            if (speed_up(function, kinds, least, n, arguments.dtype) or 0) > 1.2:
                return f"{text}/{least * n**2}"
    return text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("library", choices=["numpy", "scipy"])
    add("--ops", nargs="+")
    add("--orders", nargs="+", type=int, default=[3, 8, 16, 32])
    add("--dtype", default="float64", choices=["float32", "float64", "complex64", "complex128"])
    add("--entries", type=int, default=2**17, help="of the long stack")
    add("--most", type=int, default=2**14, help="matrices in it")
    add("--limits", action="store_true")
    arguments = parser.parse_args()
    if arguments.limits:
        _tuning.Limits.require = lambda *_: None
        for table in _tuning.COMPILED, _tuning.LOOPED:
            table.update({op: limits._replace(least_entries=0) for op, limits in table.items()})
    module, cases = (np.linalg, NUMPY) if arguments.library == "numpy" else (scipy.linalg, SCIPY)
    print(f"{'n':26}", *(f"{n:>10}" for n in arguments.orders))
    for op in arguments.ops or cases:
        cells = (cell(getattr(module, op), cases[op], n, arguments) for n in arguments.orders)
        print(f"{op:26}", *(f"{each:>10}" for each in cells), flush=True)


if __name__ == "__main__":
    main()
