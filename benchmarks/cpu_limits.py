"""Times a library's functions on one core, with and without shoal's install(), whatever the size.

A row is a function and a number of matrices, and a column an order. A cell has the library's
microseconds and shoal's speed-up, with a star if python/shoal/_cpu_tuning.py now takes that call.
"""

import argparse
import copy
import functools
import os
import time
from importlib import import_module

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
os.environ["JAX_ENABLE_X64"] = "1"
os.environ["JAX_PLATFORMS"] = "cpu"

import numpy as np

from shoal._cpu_tuning import LIMITS, Limits
from shoal._ledger import Left
from shoal.numpy import _internals

# A call of each name in the table, where it is not that function of g. The operands are general
# (g), well conditioned (a), positive definite (h), a right-hand side (b) and pivots (p).
CALLS = {
    **{op: f"la.{op}(h)" for op in ("cholesky", "cho_factor", "eigh", "eigvalsh", "pinvh")},
    **{op: f"la.{op}(a, b)" for op in ("solve", "solve_triangular", "lstsq")},
    **{op: f"la.{op}(a)" for op in ("sqrtm", "logm")},
    "cho_solve": "la.cho_solve((a, True), b)",
    "lu_solve": "la.lu_solve((a, p), b)",
    "solve_banded": "la.solve_banded((1, 1), g[:, [0, 1, 0]] + np.float32([[0], [9], [0]]), b)",
    "solve_sylvester": "la.solve_sylvester(a, a, g)",
    "solve_continuous_lyapunov": "la.solve_continuous_lyapunov(a, h)",
    "solve_discrete_lyapunov": "la.solve_discrete_lyapunov(g / 4, h)",
    "torch lu_solve": "la.lu_solve(a, p + 1, b)",
    "torch cholesky_solve": "torch.cholesky_solve(b, a)",
    "torch solve_triangular": "la.solve_triangular(a, b, upper=True)",
    "jax lu": "la.lu_factor(g)",
    "jax geqrf": "jax.numpy.linalg.qr(g, 'raw')",
    "jax householder_product": "jax.lax.linalg.householder_product(g, b[..., 0])",
    "jax triangular_solve": "la.solve_triangular(a, b)",
    "jax sqrtm": "jax.vmap(la.sqrtm)(a)",
    "jax lstsq": "jax.vmap(jax.numpy.linalg.lstsq)(a, b)",
    **{f"jax {op}": f"jax.numpy.linalg.{op}(g)" for op in ("eig", "pinv")},
}


@functools.lru_cache(maxsize=16)
def operands(count, n, dtype):
    parts = np.random.default_rng(0).standard_normal((2, count, n, n)) / np.sqrt(2 * n)
    g = (parts[0] + 1j * parts[1] if "complex" in dtype else parts.sum(0)).astype(dtype)
    a = g + 3 * np.eye(n, dtype=dtype)
    return g, a, a @ a.conj().mT, g[..., :1].copy(), np.tile(np.int32(range(n)), (count, 1))


def prepared(library, op, arrays):
    module = import_module(library)
    la = import_module("jax.scipy.linalg" if library == "jax" else f"{library}.linalg")
    call = CALLS.get(f"{library} {op}") or CALLS.get(op, f"la.{op}(g)")
    function = eval(f"lambda g, a, h, b, p: {call}", {"la": la, "np": np, library: module})
    if library == "jax":
        compiled, placed = module.jit(function), module.device_put(arrays)
        return lambda: module.block_until_ready(compiled(*placed))
    return functools.partial(
        function, *(map(module.from_numpy, arrays) if library == "torch" else arrays)
    )


def seconds(call):
    times = []
    while len(times) < 3 or (len(times) < 30 and sum(times[1:]) < 0.005):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def cell(library, op, limits, count, n, dtype):
    adapter = import_module("shoal.numpy" if library == "scipy" else f"shoal.{library}")
    arrays = operands(count, n, dtype)
    own = seconds(prepared(library, op, arrays))
    adapter.install(*["cpu"] * (library in ("jax", "torch")))
    ours = seconds(prepared(library, op, arrays))
    adapter.uninstall()
    try:
        limits.require([(count, n, n)], is_complex="complex" in dtype)
    except Left:
        return f"{own * 1e6:.0f} {own / ours:4.1f}x "
    return f"{own * 1e6:.0f} {own / ours:4.1f}x*"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("library", choices=["numpy", "scipy", "jax", "torch"])
    add("--ops", nargs="+")
    add("--orders", nargs="+", type=int, default=[3, 8, 16, 32])
    add("--counts", nargs="+", type=int, default=[8, 64, 512])
    add("--dtype", default="float64", choices=["float32", "float64", "complex64", "complex128"])
    arguments = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])  # XLA has no variable for that
    library, tables = arguments.library, copy.deepcopy(LIMITS)
    for table in LIMITS.values():
        table.update(dict.fromkeys(table, Limits(0, 2**16, 2**16, 1)))
    print(f"{'':40}", *(f"{f'n = {n}':>14}" for n in arguments.orders))
    for op in arguments.ops or tables[library] | tables.get(f"{library} looped", {}):
        looped = library == "scipy" and _internals.is_looped(_internals.scipy_function(op))
        limits, title = tables[library + " looped" * looped][op], op + " (looped)" * looped
        for count in arguments.counts:
            cells = (cell(library, op, limits, count, n, arguments.dtype) for n in arguments.orders)
            print(f"{title:34}{count:6}", *(f"{each:>14}" for each in cells), flush=True)


if __name__ == "__main__":
    main()
