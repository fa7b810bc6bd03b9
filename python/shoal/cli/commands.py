"""Parses a command line, runs it, and turns its errors into messages.

Only the standard library is imported here, so that --version and Ctrl-C need not wait for NumPy.
"""

import argparse
import importlib
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import shoal
from shoal.cli import streams
from shoal.cli.streams import CommandError, Terminated, describe, tell

_MODULES = ("run", "factorize", "info", "demo", "bench")


def execute(words: Sequence[str]) -> int:
    """Returns the exit status."""
    try:
        try:
            arguments = _parse(words)
        finally:
            streams.write("")  # what argparse has printed
        arguments.run(arguments)
    except (CommandError, MemoryError, OSError, RuntimeError, ValueError) as error:
        tell(describe(error))
        return 1
    except KeyboardInterrupt as interruption:
        tell("interrupted")
        # A normal exit would wait for the native call that is still running.
        number = interruption.number if isinstance(interruption, Terminated) else signal.SIGINT
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
    return 0


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="shoal", description="Batched matrix factorizations on GPUs and CPUs."
    )
    parser.add_argument("--version", action="version", version=f"shoal {shoal.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    with _ended_by_ctrl_c():
        for name in _needed(words[0] if words else ""):
            importlib.import_module(f"shoal.cli.{name}").add_commands(commands.add_parser)
    return parser.parse_args(words)


def _needed(word: str) -> Sequence[str]:
    if word == "--version":
        return ()
    return (word,) if word in _MODULES and word != "factorize" else _MODULES


@contextmanager
def _ended_by_ctrl_c() -> Iterator[None]:
    """An extension module that is loading would turn KeyboardInterrupt into another error."""
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
