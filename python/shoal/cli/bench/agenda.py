"""The order of the cases when there may not be time for all of them."""

import math
import time
from collections.abc import Callable, Iterator, Sequence

from shoal.cli.bench.cases import Case
from shoal.cli.bench.report import Record, speed_up
from shoal.cli.bench.timing import FAR_BEHIND

# A case has a warm-up and a run, and may take longer than was foreseen.
_ROOM = 4
_SECONDS_TO_MAKE_AN_ENTRY = 1e-8


def _is_above(case: Case, other: Case) -> bool:
    """Whether it is the other case, grown in some of its sizes."""
    same = case._replace(shape=other.shape) == other
    return same and all(
        ours >= theirs for ours, theirs in zip(case.shape, other.shape, strict=True)
    )


class Agenda:
    """Gives the case that should be quickest, judged by the smaller ones, until time is up."""

    def __init__(
        self, cases: Sequence[Case], seconds: float, now: Callable[[], float] = time.monotonic
    ) -> None:
        self._now, self._deadline = now, now() + seconds
        self._waiting = sorted(dict.fromkeys(cases), key=lambda case: math.prod(case.shape))
        self._foreseen: dict[Case, float] = {}

    def _seconds(self, case: Case) -> float:
        making = _SECONDS_TO_MAKE_AN_ENTRY * case.shape.rows * case.shape.columns
        return self._foreseen.get(case, 0.0) + making

    def __iter__(self) -> Iterator[Case]:
        while self._waiting:
            case = min(self._waiting, key=self._seconds)
            if self._now() + _ROOM * self._seconds(case) > self._deadline:
                return
            self._waiting.remove(case)
            yield case

    def learn(self, done: Case, result: Record) -> None:
        timed = [timing for timing in result["timings"].values() if "median_ms" in timing]
        seconds = sum(t["median_ms"] / 1e3 * t["timed_batch"] / done.shape.batch for t in timed)
        # A library may have another routine for a batch, so one matrix proves nothing of it.
        decided = done.shape.batch > 1 and (speed_up(result) or 0) > FAR_BEHIND
        for case in [case for case in self._waiting if _is_above(case, done)]:
            if decided and case.shape[1:] == done.shape[1:]:
                self._waiting.remove(case)
            scaled = seconds * math.prod(case.shape) / math.prod(done.shape)
            self._foreseen[case] = min(scaled, self._foreseen.get(case, math.inf))
