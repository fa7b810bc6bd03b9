"""What the user sees: results on standard output, errors and progress on standard error."""

import sys
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from typing import Any, Self, TypeVar

import numpy as np
from rich import box, progress
from rich.console import Console, RenderableType
from rich.table import Table

from shoal.cli.streams import CommandError as CommandError
from shoal.cli.streams import describe as describe
from shoal.cli.streams import is_terminal, write
from shoal.cli.streams import tell as tell

T = TypeVar("T")

_SECONDS_BETWEEN_LOG_LINES = 5.0
_WIDTH_OF_A_LOG = 200


def show(*parts: RenderableType) -> None:
    """Print results. Text is never taken for markup, since it may hold a file's name."""
    width = None if is_terminal(sys.stdout) else _WIDTH_OF_A_LOG
    console = Console(width=width, markup=False, emoji=False, highlight=False)
    with console.capture() as captured:
        for part in parts:
            console.print(part)
    write("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()))


def fields(rows: Iterable[tuple[str, str]]) -> Table:
    """Labels with their values."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid


def table(
    headers: Iterable[str], rows: Iterable[Iterable[str]], *, numbers_from: int = 99
) -> Table:
    """A table whose columns are set flush right from the index `numbers_from` on."""
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        result.add_column(
            header, overflow="fold", justify="right" if index >= numbers_from else "left"
        )
    for row in rows:
        result.add_row(*row)
    return result


def format_number(value: float) -> str:
    """Three digits, with no exponent for large values."""
    return f"{value:,.0f}" if 100 <= value < 1e9 else f"{value:.3g}"


def format_value(value: Any, *, exact: bool = False) -> str:
    """A real or complex NumPy scalar: to ten digits at most, or to as many as tell it apart."""

    def part(x: Any) -> str:
        return str(x) if exact else f"{x:.{min(10, np.finfo(x.dtype).precision)}g}"

    imaginary = f" {'-' if value.imag < 0 else '+'} {part(abs(value.imag))}i" if value.imag else ""
    return f"{part(value.real)}{imaginary}"


def format_seconds(seconds: float) -> str:
    return f"{format_number(seconds)} s" if seconds >= 1 else f"{format_number(seconds * 1e3)} ms"


def format_bytes(count: float) -> str:
    return f"{format_number(count / 2**30)} GiB"


class Progress:
    """A bar on a terminal, or a line every few seconds in a log."""

    def __init__(self, matrices: int = 1) -> None:
        self._matrices = matrices
        self._done = 0
        self._start = self._last_line = time.monotonic()
        self._live = is_terminal(sys.stderr)
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            auto_refresh=False,
        )
        self._task = self._bar.add_task("", total=matrices if matrices > 1 else None)

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()

    def advance(self, matrices: int) -> None:
        self._done += matrices

    def run(self, stage: str, work: Callable[[], T]) -> T:
        """Do the work on another thread: Python sees no Ctrl-C while it is in a native call."""
        outcome: Future[T] = Future()

        def worker() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:  # raised again by `result`
                outcome.set_exception(error)

        threading.Thread(target=worker, daemon=True).start()
        while not wait([outcome], timeout=0.1).done:
            self._draw(stage)
        self._draw(stage)
        return outcome.result()

    def _draw(self, stage: str) -> None:
        now = time.monotonic()
        if self._live:
            self._bar.update(self._task, description=stage, completed=self._done, refresh=True)
        elif now - self._last_line >= _SECONDS_BETWEEN_LOG_LINES:
            self._last_line = now
            count = f", {self._done:,} of {self._matrices:,} done" if self._matrices > 1 else ""
            tell(f"{stage}{count}, {now - self._start:.0f} s")
