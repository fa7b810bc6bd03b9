"""Counts that the processes of a job hand to its first one, however they end.

They are in a file with no name, which the first process holds open and the others reach through
/proc. So it is gone with that process. Each line has a count, which one thread keeps up to date.
"""

import contextlib
import os
import threading
from collections import Counter
from collections.abc import Iterator
from typing import Any

_DIGITS = 20


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


class Journal:
    """An item is a tuple of what JSON can hold."""

    def __init__(self, address: str) -> None:
        self.address = address
        process, descriptor, self._name = address.split(":")
        self._owner, self._descriptor = int(process), int(descriptor)
        self._own: Counter[Any] = Counter()
        self._lines: dict[Any, tuple[int, int]] = {}

    @classmethod
    def create(cls) -> "Journal":
        """With nowhere to write, it has the counts of this process alone."""
        import tempfile

        descriptor, path = -1, ""
        with contextlib.suppress(OSError):
            descriptor, path = tempfile.mkstemp(prefix="shoal-run-")
            os.unlink(path)
            os.set_inheritable(descriptor, True)
        return cls(f"{os.getpid()}:{descriptor}:{os.path.basename(path)}")

    @property
    def is_mine(self) -> bool:
        return os.getpid() == self._owner

    def _path(self) -> str:
        """A program may close any descriptor, and get its number again for a file of its own."""
        path = f"/proc/{self._owner}/fd/{self._descriptor}"
        if self._name not in os.readlink(path):
            raise FileNotFoundError(path)
        return path

    @contextlib.contextmanager
    def _opened(self, flags: int) -> Iterator[int]:
        descriptor = os.open(self._path(), flags)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def add(self, item: tuple[Any, ...], times: int = 1) -> None:
        if self.is_mine:
            self._own[item] += times
            return
        import json

        key = os.getpid(), threading.get_ident(), item
        with contextlib.suppress(OSError):  # the first process may have ended
            if key in self._lines:
                start, before = self._lines[key]
                times += before
                with self._opened(os.O_WRONLY) as file:
                    os.pwrite(file, f"{times:{_DIGITS}}".encode(), start)
            else:
                line = f"{times:{_DIGITS}}{json.dumps(item, default=str)}\n".encode()
                with self._opened(os.O_WRONLY | os.O_APPEND) as file:
                    written = os.write(file, line)
                    start = os.lseek(file, 0, os.SEEK_CUR) - written
            self._lines[key] = start, times

    def close(self) -> Counter[Any]:
        """The counts of all the processes so far. For the first one."""
        import json

        counts = self._own.copy()
        with contextlib.suppress(OSError), open(self._path(), "rb") as file:
            for line in file:
                with contextlib.suppress(ValueError):  # it is still being written
                    counts[_as_tuples(json.loads(line[_DIGITS:]))] += int(line[:_DIGITS])
            os.close(self._descriptor)
        return counts
