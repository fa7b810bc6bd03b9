"""Keeping what a benchmark has measured when it is stopped."""

import itertools
import json
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from shoal.cli.bench.report import Record, all_results
from shoal.cli.outputs import Writer, write_outputs
from shoal.cli.streams import Terminated, tell

_STOPS = (signal.SIGTERM, signal.SIGHUP)  # a time limit, and a terminal that has closed


def writer_of(report: Record) -> Writer:
    text = json.dumps(report, indent=1, allow_nan=False) + "\n"
    return lambda path: path.write_text(text)


@contextmanager
def kept_if_stopped(report: Record, output: Path) -> Iterator[None]:
    """Writes the report as far as it has been filled in, and never in place of another."""

    def stop(number: int, _: FrameType | None) -> None:
        # `timeout` sends its signal twice, and the second must not stop the writing.
        signal.signal(number, signal.SIG_IGN)
        raise Terminated(number)

    caught = [number for number in _STOPS if signal.getsignal(number) == signal.SIG_DFL]
    for number in caught:
        signal.signal(number, stop)
    try:
        yield
    except BaseException:
        if report and (count := len(all_results(report))):
            others = (output.with_suffix(f".part{i}{output.suffix}") for i in itertools.count(1))
            path = next(path for path in itertools.chain([output], others) if not path.exists())
            with _ctrl_c_ignored():
                write_outputs({path: writer_of(report | {"interrupted": True})})
            tell(f"wrote the {count:,} case{'s' * (count > 1)} measured so far to {path}")
        raise
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _ctrl_c_ignored() -> Iterator[None]:
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
