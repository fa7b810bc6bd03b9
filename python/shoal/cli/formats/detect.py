"""A path, or `-` for standard input, as an open stream and the reader for it."""

import bz2
import gzip
import lzma
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import cast

from shoal.cli.devices import Array
from shoal.cli.formats import matrix_market
from shoal.cli.formats.archive import read_tar
from shoal.cli.formats.matlab import read_mat
from shoal.cli.formats.numpy_files import read_npy, read_npz
from shoal.cli.formats.request import Request
from shoal.cli.formats.table import read_table
from shoal.cli.formats.tensors import read_safetensors
from shoal.cli.formats.text import Binary
from shoal.cli.terminal import CommandError, format_bytes

STANDARD_INPUT = Path("-")
FORMATS = ".csv, .tsv, .txt, .mtx, .npy, .npz, .mat, .safetensors or .tar.gz"

Reader = Callable[[Binary, Request], Array]

_HEAD_BYTES = 512
_CHUNK = 2**20


def _read_matrix_market(stream: Binary, request: Request) -> Array:
    request.take_no_key()
    return matrix_market.read_matrix_market(stream, request)


# Each with its suffixes, and a pattern for the first bytes of a file that has none of those.
_COMPRESSIONS: list[tuple[Callable[[Binary], object], tuple[str, ...], bytes]] = [
    (gzip.open, (".gz", ".tgz"), rb"\x1f\x8b"),
    (bz2.open, (".bz2",), rb"BZh[1-9]1AY"),
    (lzma.open, (".xz",), rb"\xfd7zXZ"),
]
_STREAMED: list[tuple[Reader, tuple[str, ...], bytes]] = [
    (_read_matrix_market, matrix_market.SUFFIXES, rb"(?i)[\xef\xbb\xbf\s]*%+ *MatrixMarket"),
    (read_tar, (".tar",), rb"(?s).{257}ustar"),
]
_BINARY: list[tuple[Reader, tuple[str, ...], bytes]] = [
    (read_npy, (".npy",), rb"\x93NUMPY"),
    (read_npz, (".npz",), rb"(?s)PK\x03\x04.{26}[^\0]*?\.npy"),
    (read_safetensors, (".safetensors",), rb"(?s).{4}\0{4}\{"),
    (read_mat, (), rb"MATLAB [57]\."),
]
_REMEDIES = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "workbooks are not read; save the sheet as CSV"),
    **dict.fromkeys((".json", ".parquet"), "this format is not read; save the table as CSV"),
    **dict.fromkeys(
        (".pt", ".pth", ".pkl", ".pickle"), "pickles are never loaded; save it as .npy"
    ),
}


def read_file(path: Path, request: Request) -> Array:
    with ExitStack() as cleanup:
        stream = cleanup.enter_context(_opened(path, request.memory // 2))
        head, name = _head(stream), Path(path.name.lower())
        readers = [*_STREAMED, *_BINARY]
        known = any(name.suffix in suffixes for _, suffixes, _ in readers)
        for decompress, suffixes, magic in _COMPRESSIONS:
            if name.suffix in suffixes or (not known and re.match(magic, head)):
                stream = cleanup.enter_context(cast(Binary, decompress(stream)))
                head, name, readers = _head(stream), Path(name.stem), _STREAMED
                break
        reader = _choose(readers, name.suffix, head)
        _check_layout(reader, request)
        return reader(stream, request)


def _check_layout(reader: Reader, request: Request) -> None:
    for name, value in asdict(request.layout).items():
        meant, kind = (read_mat, "a .mat file") if name == "batch_axes" else (read_table, "a table")
        if value is not None and reader is not meant:
            flag = f"--{name.replace('_', '-')}{request.ending}"
            raise CommandError(f"{flag} is for {kind}, which this is not")


def _choose(
    readers: list[tuple[Reader, tuple[str, ...], bytes]], suffix: str, head: bytes
) -> Reader:
    by_name = [reader for reader, suffixes, _ in readers if suffix in suffixes]
    if found := by_name or [reader for reader, _, magic in readers if re.match(magic, head)]:
        return found[0]
    if suffix in _REMEDIES:
        raise CommandError(_REMEDIES[suffix])
    if suffix == ".mat" and head.startswith(b"MATLAB"):  # cut short within its signature
        return read_mat
    if head.startswith((b"\xff\xfe", b"\xfe\xff")) or not re.search(rb"[\0-\x08]", head):
        return read_table  # a .mat too, from `save -ascii` or from Octave
    if suffix == ".mat":
        return read_mat  # version 4 has no signature
    raise CommandError(f"unknown file type, and not text; expected {FORMATS}")


def _head(stream: Binary) -> bytes:
    head = stream.read(_HEAD_BYTES)
    if not head:
        raise CommandError("the file is empty")
    stream.seek(0)
    return head


@contextmanager
def _opened(path: Path, limit: int) -> Iterator[Binary]:
    """The readers go back and forth, so a pipe is copied to a file that has no name."""
    piped = path == STANDARD_INPUT
    if piped and sys.stdin is None:
        raise CommandError("it is closed")
    with nullcontext(sys.stdin.buffer) if piped else path.open("rb") as source:
        if not piped and path.is_file():
            yield source
            return
        with tempfile.TemporaryFile() as copy:
            while chunk := source.read(_CHUNK):
                if copy.tell() + len(chunk) > limit:
                    raise CommandError(f"too large: the limit for a pipe is {format_bytes(limit)}")
                copy.write(chunk)
            copy.seek(0)
            yield copy
