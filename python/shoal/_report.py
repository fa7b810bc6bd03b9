"""`shoal.report`, and the text that it shares with `shoal run --report`."""

import contextlib
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from shoal import _declining, _ledger, _watching
from shoal._job.importing import ImportHook


class Calls(NamedTuple):
    """Those that were alike."""

    framework: str
    operation: str
    dtype: str
    shapes: tuple[tuple[Any, ...], ...]
    taken: bool
    how: str
    """The route, or the reason for leaving them."""
    times: int


def _table(title: str, how: str, calls: Sequence[Calls]) -> str:
    rows = [["framework", "operation", "dtype", "shapes", how, "times"]]
    rows += [[*c[:3], " ".join(map(str, c.shapes)), c.how, f"{c.times:,}"] for c in calls]
    *widths, last = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ["  ".join([*map(str.ljust, row, widths), row[-1].rjust(last)]) for row in rows]
    return "\n".join([title, *lines])


class Report:
    """Lists the most frequent calls first."""

    def __init__(self, counts: Counter[Any]) -> None:
        self._counts = counts

    def __iter__(self) -> Iterator[Calls]:
        return (Calls._make((*entry, times)) for entry, times in self._counts.most_common())

    def __len__(self) -> int:
        return len(self._counts)

    @property
    def taken(self) -> list[Calls]:
        return [calls for calls in self if calls.taken]

    @property
    def left(self) -> list[Calls]:
        return [calls for calls in self if not calls.taken]

    def __repr__(self) -> str:
        tables = ("Taken by shoal", "route", self.taken), ("Left", "because", self.left)
        parts = [_table(*table) for table in tables if table[-1]]
        if any(calls.framework == "jax" for calls in self):
            parts.append("A call in JAX is counted when it is compiled, not each time it runs.")
        return "\n\n".join(parts) or "No linear algebra call was made."


@contextlib.contextmanager
def report() -> Iterator[Report]:
    """Lists the calls in a `with` block that shoal takes from a framework, and those it leaves.

    It sees the factorizations, solves and matrix functions of JAX, PyTorch, CuPy, NumPy and SciPy,
    on every thread of this process. It installs nothing, and each call runs as it would have.
    JAX's calls are counted when they are compiled, so its caches are cleared first.

    The value prints as two tables. Its lists `taken` and `left` hold named tuples (framework,
    operation, dtype, shapes, taken, how, times), where `how` is the route, or the reason for
    leaving the call. Iterating over the value gives both.

    Equivalent: none in NumPy or SciPy. The command `shoal run --report` does this for a whole job.

    >>> with shoal.report() as calls:
    ...     x = np.linalg.inv(np.eye(3))
    >>> print(calls)
    Left
    framework  operation  dtype    shapes  because                  times
    numpy      inv        float64  (3, 3)  not installed for NumPy      1
    >>> calls.taken, calls.left[0].shapes
    ([], ((3, 3),))
    """
    counts: Counter[_ledger.Entry] = Counter()

    def count(entry: _ledger.Entry) -> None:
        counts[entry] += 1

    def watch(library: str) -> None:
        try:
            _watching.start(library)
        except Exception as error:  # the program's own import must not fail for our sake
            _declining.warn_once(f"shoal's report lacks the calls of {library}: {error}")
            return
        undo.callback(_watching.stop, library)
        if library == "jax":
            sys.modules["jax"].clear_caches()

    with contextlib.ExitStack() as undo:
        _ledger.listen(count)
        undo.callback(_ledger.stop_listening, count)
        hook = ImportHook(watch)
        undo.callback(hook.stop)
        hook.start()
        yield Report(counts)
