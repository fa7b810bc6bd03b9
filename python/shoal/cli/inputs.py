"""A file of matrices as a dense array. Its size is checked before its entries are read."""

import math
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
import scipy.sparse

from shoal.cli.devices import Array
from shoal.cli.matrix_market import read_matrix_market
from shoal.cli.residuals import largest_part
from shoal.cli.terminal import CommandError, describe, format_bytes

Admit = Callable[[tuple[int, ...], np.dtype], None]

_LIMITS_OF_SIDES = (2**16, 2**30)  # the shorter and the longer
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_SPARSE_KEYS = {"format", "shape", "data"}  # as scipy.sparse.save_npz writes them


def read_matrices(
    path: Path,
    key: str | None,
    admit: Admit,
    *,
    square: bool = True,
    vector: bool = False,
    flag: str = "--key",
) -> Array:
    """Return shape (..., m, n), or with `vector` perhaps (m,), in the file's own dtype.

    `admit` may refuse a shape and dtype. `flag` is the one that gave `key`.
    """

    def check(shape: tuple[int, ...], dtype: np.dtype) -> None:
        if dtype.kind not in "biufc":
            raise CommandError(f"it holds {dtype} values, not numbers")
        check_shape((*shape, 1) if vector and len(shape) == 1 else shape, square=square)
        admit(shape, dtype)

    name = path.name.lower()
    try:
        if path.stat().st_size == 0 and path.is_file():
            raise CommandError("the file is empty")
        if name.endswith(".npz"):
            return _read_npz(path, key, flag, check)
        if key is not None:
            raise CommandError(f"{flag} names an array in an .npz file, which this is not")
        if name.endswith((".mtx", ".mtx.gz")):
            with np.errstate(all="ignore"):
                return read_matrix_market(path, check)
        with path.open("rb") as stream:
            if not name.endswith(".npy"):
                raise CommandError("unknown file type; expected .mtx, .mtx.gz, .npy or .npz")
            return _read_npy(stream, path.stat().st_size, check)
    except (EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise CommandError(f"{path}: truncated or damaged: {describe(error)}") from error
    except (CommandError, KeyError, MemoryError, OSError, RuntimeError, ValueError) as error:
        raise CommandError(f"{path}: {describe(error)}") from error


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


def check_memory(needed: int, available: int, where: str, advice: str = "") -> None:
    if needed > available:
        raise CommandError(
            f"too large: it needs about {format_bytes(needed)} of memory, "
            f"and {where} has {format_bytes(available)}{advice}"
        )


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


def _read_npy(stream: IO[bytes], size: int, check: Admit) -> Array:
    formats = np.lib.format
    try:
        first = formats.read_magic(stream) == (1, 0)
        read_header = formats.read_array_header_1_0 if first else formats.read_array_header_2_0
        shape, _, dtype = read_header(stream)
    except (SyntaxError, TokenError, TypeError, ValueError) as error:
        raise CommandError(f"not a NumPy array, or truncated: {describe(error)}") from error
    check(shape, dtype)
    needed, present = math.prod(shape) * dtype.itemsize, size - stream.tell()
    if present < needed:
        raise CommandError(f"truncated: shape {shape} takes {needed:,} bytes, found {present:,}")
    if present > needed:
        raise CommandError(
            f"{present - needed:,} bytes follow the array; save several matrices as one stack"
        )
    stream.seek(0)
    return formats.read_array(stream, allow_pickle=False)


def _read_npz(path: Path, key: str | None, flag: str, check: Admit) -> Array:
    with zipfile.ZipFile(path) as archive:
        members = {
            member.filename.removesuffix(".npy"): member
            for member in archive.infolist()
            if member.filename.endswith(".npy")
        }
        if not members:
            raise CommandError("it holds no arrays")
        if key is None and members.keys() >= _SPARSE_KEYS:
            stored = sum(member.file_size for member in members.values())
            check_memory(stored, host_memory(), "this machine")
            return _read_sparse(path, check)
        if key is None and len(members) == 1:
            (key,) = members
        if key is None or key not in members:
            cause = "it holds several arrays" if key is None else f"it has no array {key!r}"
            raise CommandError(f"{cause}; choose with {flag} from: {', '.join(members)}")
        with archive.open(members[key]) as stream:
            return _read_npy(stream, members[key].file_size, check)


def _read_sparse(path: Path, check: Admit) -> Array:
    matrix = scipy.sparse.load_npz(path)
    check(matrix.shape, matrix.dtype)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)  # `toarray` trusts the indices
    return np.asarray(matrix.toarray())
