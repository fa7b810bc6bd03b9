"""A file of matrices as a dense array. Its size is checked before its entries are read."""

import lzma
import os
import tarfile
import zipfile
import zlib
from pathlib import Path

import numpy as np

from shoal.cli.devices import Array
from shoal.cli.formats.detect import STANDARD_INPUT, read_file
from shoal.cli.formats.request import Admit, Layout, Request
from shoal.cli.formats.request import check_memory as check_memory
from shoal.cli.residuals import largest_part
from shoal.cli.terminal import CommandError, describe, tell

_LIMITS_OF_SIDES = (2**16, 2**30)  # the shorter and the longer
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_DAMAGE = (EOFError, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)
_FAULTS = (CommandError, ImportError, KeyError, MemoryError, OSError, RuntimeError, ValueError)


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_matrices(
    path: Path,
    key: str | None,
    admit: Admit,
    *,
    square: bool = True,
    vector: bool = False,
    ending: str = "",
    layout: Layout | None = None,
    notes: list[str] | None = None,
) -> Array:
    """Return shape (..., m, n), or with `vector` perhaps (m,), in the file's own dtype.

    `admit` may refuse a shape and dtype, and may be asked about several. `ending` is that of this
    file's flags, as in --key-b. What was skipped is told to the user, and added to `notes`.
    """

    def check(shape: tuple[int, ...], dtype: np.dtype) -> None:
        if dtype.kind not in "biufc":
            raise CommandError(f"it holds {dtype} values, not numbers")
        check_shape((*shape, 1) if vector and len(shape) == 1 else shape, square=square)
        admit(shape, dtype)

    notes = [] if notes is None else notes
    request = Request(check, host_memory(), key, ending, vector, layout or Layout(), notes)
    try:
        a = read_file(path, request)
    except _DAMAGE as error:
        raise CommandError(f"{name_of(path)}: truncated or damaged: {describe(error)}") from error
    except _FAULTS as error:
        raise CommandError(f"{name_of(path)}: {describe(error)}") from error
    for note in notes:
        tell(f"{name_of(path)}: {note}")
    return a


def check_shape(shape: tuple[int, ...], *, square: bool) -> None:
    if len(shape) < 2 or min(shape) < 0:
        raise CommandError(f"expected a matrix or a stack of matrices, got shape {shape}")
    rows, columns = shape[-2:]
    if square and rows != columns:
        raise CommandError(f"the matrix is not square: {rows} x {columns}")
    for side, limit in zip(sorted((rows, columns)), _LIMITS_OF_SIDES, strict=True):
        if side > limit:
            raise CommandError(f"too large: {rows:,} x {columns:,}, and the limit is {limit:,}")


def host_memory() -> int:
    """The machine's bytes of memory, or the container's if it has fewer."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(physical, int(limit)) if limit.isdecimal() else physical


def working_dtype(stored: np.dtype, precision: str | None) -> np.dtype:
    if precision is None:
        bits = np.finfo(stored).bits if stored.kind in "fc" else 64
        if bits > 64:
            raise CommandError(f"{stored} is not supported; round it with --precision double")
        precision = "double" if bits == 64 else "single"
    real = np.dtype(np.float32 if precision == "single" else np.float64)
    return np.result_type(real, np.complex64) if stored.kind == "c" else real


def convert(a: Array, dtype: np.dtype) -> Array:
    """A contiguous array of `dtype`, unless a matrix would overflow or vanish in it."""
    if a.dtype.kind in "fc" and a.dtype.itemsize > dtype.itemsize:
        largest, limits = largest_part(a), np.finfo(dtype)
        lost = (largest > limits.max) | (largest < limits.tiny)
        lost &= np.isfinite(largest) & (largest > 0)
        if lost.any():
            raise CommandError(
                f"a matrix whose largest entry is {largest[lost].flat[0]!s} is out of the range "
                f"of {dtype}; scale it, or use a higher precision"
            )
    return np.ascontiguousarray(a, dtype)
