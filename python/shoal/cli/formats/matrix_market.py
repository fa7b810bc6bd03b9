"""Matrix Market files.

SciPy reads the header. The entries go through `numpy.loadtxt`, because `mmread` takes "1,5" for 1
and "1.5D3" for 1.5, rejects comments among the entries, and crashes on a file that ends in "1e".
"""

import io
import itertools
import warnings
from collections.abc import Iterator
from typing import NamedTuple, TextIO

import numpy as np
import scipy.io

from shoal.cli.devices import Array
from shoal.cli.formats.request import Request
from shoal.cli.formats.text import Binary, decoded
from shoal.cli.terminal import CommandError

SUFFIXES = (".mtx", ".mm")

_LONGEST_LINE = 2**20
# A file may be this long, and longer by that much for each entry, so that a small archive of
# nothing but comments or blanks cannot take hours.
_FREE_CHARACTERS, _CHARACTERS_PER_ENTRY = 2**24, 1024
_BYTES_PER_ENTRY = 96  # while it is read and put in its place


class _Header(NamedTuple):
    rows: int
    columns: int
    entries: int
    layout: str
    field: str
    symmetry: str


class _Lines:
    """The lines that are not blank. Remembers the latest, for error messages."""

    def __init__(self, text: TextIO) -> None:
        self._text = text
        self.number = 0
        self.latest = ""
        self._allowance = _FREE_CHARACTERS

    def __iter__(self) -> Iterator[str]:
        while line := self._text.readline(_LONGEST_LINE):
            self.number += 1
            self.latest = line
            if len(line) == _LONGEST_LINE:
                raise CommandError(f"line {self.number} is too long for a Matrix Market file")
            self._allowance -= len(line)
            if self._allowance < 0:
                raise CommandError(f"too large: over {_FREE_CHARACTERS >> 20} MiB hold no entry")
            if content := line.strip():
                yield content

    def without_comments(self) -> Iterator[str]:
        for line in self:
            if not line.startswith("%"):
                self._allowance += _CHARACTERS_PER_ENTRY
                yield line

    @property
    def unterminated(self) -> bool:
        return not self.latest[-1].isspace()

    def __str__(self) -> str:
        return f"line {self.number} is {self.latest.strip()[:60]!a}"


def read_matrix_market(stream: Binary, request: Request) -> Array:
    """The dense matrix. Its shape and dtype are admitted before any entry is read."""
    with decoded(stream) as text:
        lines = _Lines(text)
        header = _read_header(lines)
        dtype = np.dtype(np.complex128 if header.field == "complex" else np.float64)
        request.admit((header.rows, header.columns), dtype)
        if header.entries > header.rows * header.columns:  # repeats, which the shape does not bound
            request.reserve(header.entries * _BYTES_PER_ENTRY)
        entries = _read_entries(lines, header)
    with np.errstate(all="ignore"):
        a = _assemble(entries, header, dtype)
    if lines.unterminated:
        request.notes.append(f"warning: no newline at the end, so check that it is whole: {lines}")
    return a


def _read_header(lines: _Lines) -> _Header:
    banner = next(iter(lines), "")
    words = banner.lower().lstrip("%").split()
    if words[:1] != ["matrixmarket"]:
        raise CommandError(f"not a Matrix Market file: {lines}, not a %%MatrixMarket banner")
    if words[1:2] == ["vector"]:
        raise CommandError("it holds a Matrix Market vector, not a matrix")
    banner_line = str(lines)
    sizes = next(lines.without_comments(), "").partition("%")[0].split()
    if not sizes:
        raise CommandError("truncated: it ends before the line of sizes")
    expected = ["rows", "columns", *([] if "array" in words else ["entries"])]
    try:
        text = f"%%MatrixMarket {' '.join(words[1:])}\n{' '.join('0' * len(expected))}\n"
        kind = scipy.io.mminfo(io.BytesIO(text.encode()))[3:]
    except ValueError as error:
        raise CommandError(f"{banner_line}: {str(error).removeprefix('Line 1: ')}") from error
    if len(sizes) != len(expected) or not all(size.isdecimal() for size in sizes):
        raise CommandError(f"{lines}; expected the sizes: {' '.join(expected)}")
    rows, columns, *count = map(int, sizes)
    layout, field, symmetry = kind
    if layout == "array" and field == "pattern":
        raise CommandError("a pattern matrix must be in coordinate format, not array")
    if symmetry != "general" and rows != columns:
        raise CommandError(f"the banner says {symmetry}, but it is not square: {rows} x {columns}")
    stored = {"general": rows * columns, "skew-symmetric": rows * (rows - 1) // 2}
    entries = count[0] if count else stored.get(symmetry, rows * (rows + 1) // 2)
    return _Header(rows, columns, entries, layout, field, symmetry)


def _read_entries(lines: _Lines, header: _Header) -> Array:
    """A row of numbers for each entry."""
    names = ["row", "column"] if header.layout == "coordinate" else []
    names += {"pattern": [], "complex": ["real", "imaginary"]}.get(header.field, ["value"])
    # Fortran writes a double's exponent with D.
    wanted = itertools.islice(lines.without_comments(), header.entries + 1)
    text = (line.lower().replace("d", "e") for line in wanted)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of no entries
            records = np.loadtxt(text, [(name, float) for name in names], comments="%", ndmin=1)
    except ValueError as error:
        hint = "; use decimal points, and spaces between numbers" if "," in lines.latest else ""
        cause = "truncated? The last " if lines.unterminated and not hint else ""
        raise CommandError(f"{cause}{lines}; expected numbers: {' '.join(names)}{hint}") from error
    if len(records) != header.entries:
        few = len(records) < header.entries
        cause, found = ("truncated", f"{len(records):,}") if few else ("too many entries", "more")
        raise CommandError(
            f"{cause}: the header calls for {header.entries:,} entries, found {found}"
        )
    return records.view(np.float64).reshape(-1, len(names))


def _positions(entries: Array, header: _Header) -> tuple[Array, Array]:
    """The 0-based rows and columns of a coordinate file's entries, or of an array's triangle."""
    if header.layout == "array":
        columns, rows = np.triu_indices(header.rows, int(header.symmetry == "skew-symmetric"))
        return rows, columns
    indices = entries[:, :2]
    valid = (indices >= 1) & (indices <= header[:2]) & (indices == np.floor(indices))
    if not valid.all():
        first = int(valid.all(axis=1).argmin())
        raise CommandError(
            f"entry {first + 1:,} is at ({indices[first, 0]:.15g}, {indices[first, 1]:.15g}), "
            f"which is not in a {header.rows} x {header.columns} matrix whose indices count from 1"
        )
    rows, columns = indices.T.astype(np.intp) - 1
    return rows, columns


def _assemble(entries: Array, header: _Header, dtype: np.dtype) -> Array:
    if header.field == "pattern":
        values = np.ones(len(entries))
    else:
        values = entries[:, 2 * (header.layout == "coordinate") :].view(dtype)[:, 0]
    if (header.layout, header.symmetry) == ("array", "general"):
        return values.reshape(header.columns, header.rows).T
    rows, columns = _positions(entries, header)
    a = np.zeros(header[:2], dtype)
    np.add.at(a, (rows, columns), values)  # repeated entries add up
    if header.symmetry == "skew-symmetric" and a.diagonal().any():
        first = int(np.flatnonzero(a.diagonal())[0]) + 1
        raise CommandError(
            f"the banner says skew-symmetric, but the diagonal is not zero at ({first}, {first})"
        )
    if header.symmetry != "general":
        off = (rows != columns) & (values != 0)
        rows, columns = rows[off], columns[off]
        if a[columns, rows].any():
            raise CommandError(
                f"the banner says {header.symmetry}, but entries are given on both sides of the "
                "diagonal; change it to general, or keep one triangle"
            )
        mirrored = a[rows, columns].conj() if header.symmetry == "hermitian" else a[rows, columns]
        a[columns, rows] = -mirrored if header.symmetry == "skew-symmetric" else mirrored
    return a
