"""Errors, and writing to standard output and error whatever has become of them."""

import os
import sys
from typing import TextIO


class CommandError(Exception):
    """A fault that the user can mend. Its text is all that is printed."""


class Terminated(KeyboardInterrupt):
    """Another signal, which a command treats as Ctrl-C."""

    def __init__(self, number: int) -> None:
        self.number = number


def describe(error: BaseException) -> str:
    """The cause of an error, on one line."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    text = " ".join(str(error).split())
    if isinstance(error, MemoryError):
        return f"out of memory. {text}".strip()
    return text or type(error).__name__


def write(text: str) -> None:
    """To standard output. A reader that has left is no failure: there may be files to write."""
    if (error := _send(text, sys.stdout)) and not isinstance(error, BrokenPipeError):
        raise CommandError(f"cannot write to standard output: {describe(error)}") from error


def tell(message: str) -> None:
    _send(f"shoal: {message}\n", sys.stderr)


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def _send(text: str, stream: TextIO | None) -> OSError | None:
    if stream is None:
        return None
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError as error:
        # Python would fail again at exit, on what is left in the buffer.
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        return error
    return None
