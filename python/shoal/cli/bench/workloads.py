"""The operations that memory or integer throughput bounds: their operands, peers and checks."""

import importlib
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

import shoal
from shoal.cli import inputs
from shoal.cli.devices import Array, Device

OPS = ("tridiagonal", "bits", "uniform", "normal", "spmv", "spmm32")

_CPU_SHARE = 64
_COPIES = 256  # of a matrix from a file, in its batch
_SAMPLE = 4096
# Systems, unknowns and right-hand sides.
_TRIDIAGONALS = (2**18, 64, 1), (2**15, 512, 1), (2048, 8192, 1), (2048, 8192, 4), (1, 2**24, 1)


class Entrant(NamedTuple):
    operands: Sequence[Array]
    function: Callable[..., Any]
    arrange: Callable[..., Sequence[Any]] = lambda *arrays: arrays
    """Makes the function's arguments of the resident arrays, outside the timing."""


class Workload(NamedTuple):
    op: str
    dtype: str
    shape: str
    entrants: dict[str, Entrant]
    error: Callable[[Array], float]
    """Of a result, in units of eps."""
    moved_bytes: int
    """The least that has to be read and written."""
    hashes: int = 0


def _of(module: str, name: str, *arguments: Any, **options: Any) -> Any:
    return getattr(importlib.import_module(module), name)(*arguments, **options)


def _tridiagonal(count: int, n: int, sides: int) -> Workload:
    rng = np.random.default_rng(0)
    dl, d, du = rng.standard_normal((3, count, n))
    d += 8  # the peers do not pivot
    dl[:, 0] = du[:, -1] = 0
    b = rng.standard_normal((count, n, sides))

    def error(x: Array) -> float:
        lower, middle, upper = dl[..., None], d[..., None], du[..., None]
        residual = lower * np.roll(x, 1, 1) + middle * x + upper * np.roll(x, -1, 1) - b
        return float(abs(residual).max() / (np.finfo(float).eps * abs(d).max() * abs(x).max()))

    entrants = {
        "shoal": Entrant((dl, d, du, b), shoal.linalg.tridiagonal_solve),
        "jax": Entrant((dl, d, du, b), partial(_of, "jax.lax.linalg", "tridiagonal_solve")),
    }
    shape = f"{count}x{n}x{sides}"
    return Workload("tridiagonal", "float64", shape, entrants, error, 3 * d.nbytes + 2 * b.nbytes)


def _random(op: str, count: int) -> Workload:
    """Only JAX has the same generator."""
    key, dtype = shoal.random.key(0), "uint32" if op == "bits" else "float32"
    draw, sample = getattr(shoal.random, op), min(count, _SAMPLE)

    def error(values: Array) -> float:
        found, expected = values[-sample:], draw(key, sample, dtype, offset=count - sample)
        if op != "normal":
            return 0.0 if np.array_equal(found, expected) else math.inf
        return float(abs(found / expected - 1).max() / np.finfo(dtype).eps)

    entrants = {
        "shoal": Entrant([key], lambda key: draw(key, count, dtype)),
        "jax": Entrant([key], lambda key: _of("jax.random", op, key, (count,), dtype)),
    }
    return Workload(op, dtype, str(count), entrants, error, 4 * count, hashes=count)


def _poisson(side: int) -> Any:
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return scipy.sparse.kronsum(scipy.sparse.kronsum(line, line), line, format="csr")


def _power_law(rows: int) -> Any:
    rng = np.random.default_rng(0)
    lengths = np.minimum(1 + 3 * rng.pareto(1.3, rows), rows // 8).astype(int)
    count, starts = lengths.sum(), np.concatenate([[0], lengths.cumsum()])
    arrays = rng.standard_normal(count), rng.integers(0, rows, count), starts
    return scipy.sparse.csr_array(arrays, shape=(rows, rows)).sorted_indices()


def _arrays(a: Any) -> tuple[Array, ...]:
    return a.data, a.indices.astype("int32"), a.indptr.astype("int32")


def _product(op: str, name: str, a: Any, count: int) -> Workload:
    """The peers have no batched product with a vector, so they get one block-diagonal matrix."""
    a = a.astype("complex64" if a.dtype.kind == "c" else "float32")
    whole = scipy.sparse.kron(scipy.sparse.eye_array(count, dtype=a.dtype), a, format="csr")
    whole = a if count == 1 else whole
    columns = (32,) if op == "spmm32" else ()
    x = (
        np.random.default_rng(1)
        .standard_normal((whole.shape[1], *columns), "float32")
        .astype(a.dtype)
    )
    rows = np.unique(np.linspace(0, whole.shape[0] - 1, _SAMPLE, dtype=int))

    def error(y: Array) -> float:
        part = whole[rows].astype(np.result_type(a.dtype, float))
        # A peer may add a row's terms one by one.
        lengths = np.sqrt(np.diff(part.indptr) + 1).reshape(-1, *[1] * len(columns))
        unit = np.finfo(a.dtype).eps * lengths * (abs(part) @ abs(x)) + np.finfo(a.dtype).tiny
        return float((abs(y.reshape(-1, *columns)[rows] - part @ x) / unit).max())

    def peer(make: Callable[..., Any]) -> Entrant:
        return Entrant((*_arrays(whole), x), operator.matmul, lambda *p: (make(*p[:3]), p[3]))

    shape = whole.shape
    ours = np.tile(a.data, (count, 1)), *_arrays(a)[1:], x.reshape(count, a.shape[1], -1)
    entrants = {
        "shoal": Entrant(
            ours, operator.matmul, lambda *p: (shoal.sparse.CSR(p[:3], shape=a.shape), p[3])
        ),
        "jax": peer(lambda *p: _of("jax.experimental.sparse", "CSR", p, shape=shape)),
        "torch": peer(lambda *p: _of("torch", "sparse_csr_tensor", *p[::-1], size=shape)),
        "cupy": peer(lambda *p: _of("cupyx.scipy.sparse", "csr_matrix", p, shape=shape)),
    }
    moved = sum(array.nbytes for array in ours) + x.nbytes // shape[1] * shape[0]
    return Workload(
        op, a.dtype.name, f"{count} of {name}" if count > 1 else name, entrants, error, moved
    )


def read_sparse(path: Path) -> Any:
    def admit(shape: tuple[int, ...], dtype: np.dtype) -> None:
        inputs.check_memory(math.prod(shape) * dtype.itemsize, inputs.host_memory(), "this machine")

    a = inputs.read_matrices(path, None, admit, square=False)
    if a.ndim != 2 or not a.size:
        raise ValueError(f"{path}: expected one matrix that is not empty, got shape {a.shape}")
    return scipy.sparse.csr_array(a)


def workloads(op: str, device: Device, files: dict[str, Any]) -> Iterator[Workload]:
    share = 1 if device.is_gpu else _CPU_SHARE
    if op == "tridiagonal":
        for count, n, sides in _TRIDIAGONALS:
            yield _tridiagonal(max(count // share, 1), n if count > 1 else n // share, sides)
    elif not op.startswith("sp"):
        yield _random(op, 2**28 // share)
    elif files:
        for name, a in files.items():
            yield from (_product(op, name, a, count) for count in (1, _COPIES // share))
    else:
        yield _product(op, "poisson", _poisson(round(160 / share ** (1 / 3))), 1)
        yield _product(op, "powerlaw", _power_law(2**21 // share), 1)
