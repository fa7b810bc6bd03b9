"""NumPy's .npy and .npz files, and SciPy's sparse .npz. No pickle is loaded."""

import math
import os
import zipfile
from tokenize import TokenError
from typing import Any

import numpy as np
import scipy.sparse

from shoal.cli.devices import Array
from shoal.cli.formats.request import Admit, Request
from shoal.cli.formats.text import Binary
from shoal.cli.terminal import CommandError, describe

_SPARSE_KEYS = {"format", "shape", "data"}  # as scipy.sparse.save_npz writes them


def read_npy(stream: Binary, request: Request) -> Array:
    request.take_no_key()
    return _read_array(stream, os.fstat(stream.fileno()).st_size, request.admit)


def read_npz(stream: Binary, request: Request) -> Array:
    with zipfile.ZipFile(stream) as archive:
        members = {
            member.filename.removesuffix(".npy"): member
            for member in archive.infolist()
            if member.filename.endswith(".npy")
        }
        if request.key is None and members.keys() >= _SPARSE_KEYS:
            request.reserve(sum(member.file_size for member in members.values()))
            stream.seek(0)
            return dense(scipy.sparse.load_npz(stream), request.admit)
        member = members[request.choose(members)]
        with archive.open(member) as array:
            return _read_array(array, member.file_size, request.admit)


def dense(matrix: Any, admit: Admit) -> Array:
    admit(matrix.shape, matrix.dtype)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)  # `toarray` trusts the indices
    return np.asarray(matrix.toarray())


def _read_array(stream: Binary, size: int, admit: Admit) -> Array:
    formats = np.lib.format
    try:
        first = formats.read_magic(stream) == (1, 0)
        read_header = formats.read_array_header_1_0 if first else formats.read_array_header_2_0
        shape, _, dtype = read_header(stream)
    except (SyntaxError, TokenError, TypeError, ValueError) as error:
        raise CommandError(f"not a NumPy array, or truncated: {describe(error)}") from error
    admit(shape, dtype)
    needed, present = math.prod(shape) * dtype.itemsize, size - stream.tell()
    if present < needed:
        raise CommandError(f"truncated: shape {shape} takes {needed:,} bytes, found {present:,}")
    if present > needed:
        raise CommandError(
            f"{present - needed:,} bytes follow the array; save several matrices as one stack"
        )
    stream.seek(0)
    return formats.read_array(stream, allow_pickle=False)
