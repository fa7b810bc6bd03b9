"""Tar archives of Matrix Market files, as SuiteSparse serves them. Nothing is unpacked."""

import io
import itertools
import tarfile
from pathlib import PurePosixPath
from typing import cast

from shoal.cli.devices import Array
from shoal.cli.formats.matrix_market import SUFFIXES, read_matrix_market
from shoal.cli.formats.request import Request
from shoal.cli.formats.text import Binary
from shoal.cli.terminal import CommandError, format_bytes

_MOST_MEMBERS = 10_000
_LARGEST_READ = 2**20


class _Bounded:
    """Refuses a size that a header claims, before anything is decompressed to reach it."""

    def __init__(self, stream: Binary, limit: int) -> None:
        self._stream, self._limit = stream, limit
        self.tell, self.seekable = stream.tell, stream.seekable

    def _check(self, position: int) -> None:
        if position > self._limit:
            raise CommandError(f"too large: it unpacks to over {format_bytes(self._limit)}")

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LARGEST_READ:
            raise CommandError(f"damaged: a member's header claims {size:,} bytes")
        self._check(self.tell() + size)
        return self._stream.read(size)

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        self._check(position)
        return self._stream.seek(position, whence)


def read_tar(stream: Binary, request: Request) -> Array:
    bounded = _Bounded(stream, request.memory // 2)
    with tarfile.open(fileobj=cast(Binary, bounded), mode="r:") as archive:
        members = _matrices(archive)
        while bounded.read(_LARGEST_READ):  # the checksum is at the very end
            pass
        name = request.choose(members, _usual(members, request))
        try:
            return read_matrix_market(cast(Binary, archive.extractfile(members[name])), request)
        except CommandError as error:
            raise CommandError(f"{members[name].name!r}: {error}") from error


def _matrices(archive: tarfile.TarFile) -> dict[str, tarfile.TarInfo]:
    """By their stems, or by their paths if two have one stem."""
    everything = list(itertools.islice(archive, _MOST_MEMBERS + 1))
    if len(everything) > _MOST_MEMBERS:
        raise CommandError(f"too large: it has over {_MOST_MEMBERS:,} members")
    paths = {PurePosixPath(member.name): member for member in everything if member.isfile()}
    # macOS puts a ._NAME of attributes beside each file.
    found = [p for p in paths if p.suffix.lower() in SUFFIXES and not p.name.startswith("._")]
    if not found:
        raise CommandError("the archive holds no Matrix Market file")
    distinct = len({path.stem for path in found}) == len(found)
    return {path.stem if distinct else str(path): paths[path] for path in found}


def _usual(members: dict[str, tarfile.TarInfo], request: Request) -> str | None:
    """The collection has NAME, its right-hand sides in NAME_b, and any more in other NAME_*."""
    main = min(members, key=len)
    if not all(name == main or name.startswith(f"{main}_") for name in members):
        return None
    return main if request.is_first else f"{main}_b" if request.vector else None
