"""The shapes and kinds of input that are timed."""

import argparse
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from shoal.cli.devices import Array, Device

DTYPES = ("float32", "float64", "complex64", "complex128")


class Shape(NamedTuple):
    batch: int
    rows: int
    columns: int

    def __str__(self) -> str:
        return "x".join(map(str, self))


def parse_shape(text: str) -> Shape:
    sizes = text.lower().split("x")
    if len(sizes) not in (2, 3) or not all(size.isdecimal() and int(size) for size in sizes):
        raise argparse.ArgumentTypeError(f"expected a shape like 4096x32x32 or 64x64, got {text!r}")
    return Shape(*[1, *map(int, sizes)][-3:])


_DEFAULT_DTYPES = ("float32", "float64", "complex128")
_GPU_BATCHES = {3: 262144, 8: 65536, 16: 16384, 32: 4096, 64: 1024, 128: 256}
_PHOTONICS = Shape(243, 100, 100)  # timed in the complex types only
_CPU_SHARE = 32


def choose_cases(
    dtypes: Sequence[str] | None, shapes: Sequence[Shape] | None, device: Device
) -> list[tuple[str, Shape]]:
    if shapes:
        return [(dtype, shape) for dtype in dtypes or _DEFAULT_DTYPES for shape in shapes]
    cases = [
        (dtype, Shape(batch, n, n))
        for dtype in dtypes or _DEFAULT_DTYPES
        for n, batch in _GPU_BATCHES.items()
    ]
    cases += [(dtype, _PHOTONICS) for dtype in dtypes or DTYPES if dtype.startswith("complex")]
    share = 1 if device.is_gpu else _CPU_SHARE
    return [(dtype, s._replace(batch=math.ceil(s.batch / share))) for dtype, s in cases]


def _graded(g: Array) -> Array:
    """Entries that fall by six decades from one corner to the other."""
    scale = np.logspace(0, -3, g.shape[-1])
    return np.asarray(g * scale * scale[:, None])


def _orthogonal(g: Array) -> Array:
    """Every eigenvalue on the unit circle, where QR shifts do worst."""
    q, r = np.linalg.qr(g)
    return np.asarray(q * np.sign(np.diagonal(r, 0, -2, -1).real)[:, None, :])


def _in_random_bases(g: Array, t: Array) -> Array:
    q = _orthogonal(g)
    return np.asarray(q @ t @ q.conj().swapaxes(-1, -2))


def _clustered(g: Array) -> Array:
    """Eigenvalues within about 1e-6 of 1, 2 and 3."""
    return _in_random_bases(g, np.diag(1.0 + np.arange(g.shape[-1]) % 3)) + 1e-6 * g


def _defective(g: Array) -> Array:
    """One Jordan block."""
    return _in_random_bases(g, np.eye(g.shape[-1]) + np.eye(g.shape[-1], k=1))


# Each takes standard normal matrices.
INPUTS: dict[str, Callable[[Array], Array]] = {
    "normal": lambda g: g,
    "graded": _graded,
    "clustered": _clustered,
    "defective": _defective,
    "orthogonal": _orthogonal,
}


def generate(kind: str, dtype: str, shape: Shape) -> Array:
    """The same matrices in every run."""
    parts = 2 if dtype.startswith("complex") else 1
    g = np.random.default_rng(shape).standard_normal((*shape[:2], parts * shape.columns))
    return np.ascontiguousarray(INPUTS[kind](g.view(complex if parts == 2 else float)), dtype)
