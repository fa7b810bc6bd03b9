"""MATLAB's .mat files, up to version 7. SciPy reads them."""

import io
import math
import struct
import zlib
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from shoal.cli.devices import Array
from shoal.cli.formats.numpy_files import dense
from shoal.cli.formats.request import Request, Shape, listed
from shoal.cli.formats.text import Binary
from shoal.cli.terminal import CommandError, describe, format_bytes

_INTEGERS = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
_NUMERIC = {"double", "single", "logical", "sparse", *_INTEGERS}
_HEADER_BYTES = 128
_BY_SCIPY = b"MATLAB 5.0 MAT-file Platform:"  # MATLAB and Octave have a comma
_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = {*range(1, 8), 9, 12, 13, 16, 17, 18}


def read_mat(stream: Binary, request: Request) -> Array:
    try:
        return _read(stream, request)
    except (
        scipy.io.matlab.MatReadError,
        struct.error,
        *(ArithmeticError, LookupError, OSError, TypeError, ValueError),
    ) as error:
        raise CommandError(f"not a MATLAB file, or truncated: {describe(error)}") from error


def _read(stream: Binary, request: Request) -> Array:
    version, _ = scipy.io.matlab.matfile_version(stream)
    if version == 2:
        raise CommandError("MATLAB's version 7.3 is HDF5, which is not read; save it with -v7")
    header = stream.read(_HEADER_BYTES)
    variables = {name: (shape, kind) for name, shape, kind in scipy.io.whosmat(stream)}
    shapes = {
        name: shape
        for name, (shape, kind) in variables.items()
        if kind in _NUMERIC and not name.startswith("__")
    }

    def load(name: str) -> Any:
        alone = _isolated(stream, header, name, request) if version else stream
        return scipy.io.loadmat(alone, variable_names=[name])[name]

    fields: dict[str, Any] = {}
    others = [name for name in variables if name not in shapes and not name.startswith("__")]
    for name, described in variables.items():
        wanted = request.key.startswith(f"{name}.") if request.key else not _arrays(shapes)
        if wanted and described == ((1, 1), "struct"):
            record = load(name)
            fields |= _numeric_fields(name, record)
            others.remove(name)
            inside = (f"{name}.{field}" for field in record.dtype.names or ())
            others += [field for field in inside if field not in fields]
    shapes |= {name: value.shape for name, value in fields.items()}
    name = request.choose(shapes, _usual(shapes, request))
    if others and request.key is None:
        request.notes.append(f"skipped what is not an array of numbers: {listed(others)}")

    is_ours = variables.keys() >= {"format_version", "operation", "info"}
    pages = _has_pages(shapes[name], header.startswith(_BY_SCIPY) and not is_ours, request)
    shape = request.oriented(_as_stack(shapes[name]) if pages else shapes[name])
    # The header does not tell if it is complex, so the dtype is admitted again below.
    single = name in variables and variables[name][1] == "single"
    request.admit(shape, np.dtype(np.float32 if single else np.float64))
    a = fields[name] if name in fields else load(name)
    if scipy.sparse.issparse(a):
        a = dense(a, lambda _, dtype: request.admit(shape, dtype))
    request.admit(shape, a.dtype)
    if single and a.dtype.kind != "c":  # MATLAB stores whole numbers as integers
        a = a.astype(np.float32, copy=False)
    return np.asarray(np.moveaxis(a, (0, 1), (-2, -1)) if pages else a).reshape(shape)


def _numeric_fields(name: str, record: Array) -> dict[str, Any]:
    values = {f"{name}.{field}": record[0, 0][field] for field in record.dtype.names or ()}
    return {key: x for key, x in values.items() if x is not None and x.dtype.kind in "biufc"}


def _arrays(shapes: dict[str, Shape]) -> list[str]:
    return [name for name, shape in shapes.items() if math.prod(shape) != 1]


def _usual(shapes: dict[str, Shape], request: Request) -> str | None:
    """The one array among scalars, or what the SuiteSparse collection calls this operand."""
    if len(arrays := _arrays(shapes)) == 1:
        return arrays[0]
    return "Problem.A" if request.is_first else "Problem.b" if request.vector else None


def _as_stack(pages: Shape) -> Shape:
    return (*pages[2:], *pages[:2])


def _has_pages(shape: Shape, by_scipy: bool, request: Request) -> bool:
    """Whether the batch axes are the last. From SciPy they may be MATLAB's or NumPy's."""
    if len(shape) <= 2:
        return False
    if request.layout.batch_axes:
        return request.layout.batch_axes == "last"
    as_saved = by_scipy and request.fits(shape)
    if as_saved and request.fits(_as_stack(shape)):
        meanings = {"last": "for MATLAB's pages a(:, :, k)", "first": "for NumPy's a[k]"}
        raise request.ambiguous(f"SciPy saved it in the shape {shape}", "batch-axes", meanings)
    matrices = "a[k], as in NumPy" if as_saved else "the pages a(:, :, k), as in MATLAB"
    request.notes.append(f"of the array of shape {shape}, the matrices are {matrices}")
    return not as_saved


def _isolated(stream: Binary, header: bytes, name: str, request: Request) -> Binary:
    """A file of that one variable, inflated and checked: SciPy trusts its sizes and types."""
    order, limit = "<" if header.endswith(b"IM") else ">", request.memory // 4
    request.reserve(2 * stream.seek(0, io.SEEK_END))
    body = dict(scipy.io.matlab.varmats_from_mat(stream))[name].getvalue()[_HEADER_BYTES:]
    if struct.unpack_from(f"{order}I", body) == (_COMPRESSED,):
        packed = body[8:]
        _, size = struct.unpack(f"{order}II", zlib.decompressobj().decompress(packed, 8))
        if size > limit:
            raise CommandError(f"too large: it unpacks to over {format_bytes(limit)}")
        inflater = zlib.decompressobj()
        body = inflater.decompress(packed, 8 + size + 1)
        if len(body) != 8 + size:
            raise ValueError("a variable is not of the size that its header gives")
    _check_elements(memoryview(body), order)
    return io.BytesIO(header + body)


def _check_elements(data: memoryview, order: str) -> None:
    while len(data):
        kind, size = struct.unpack_from(f"{order}II", data)
        if kind >> 16:  # up to four bytes, within the tag
            kind, size = kind & 0xFFFF, 0
        if 8 + size > len(data) or kind not in (*_DATA_TYPES, _MATRIX):
            raise ValueError("an element is cut short, or of no known type")
        if kind == _MATRIX:
            _check_elements(data[8 : 8 + size], order)
        data = data[8 + size + -size % 8 :]
