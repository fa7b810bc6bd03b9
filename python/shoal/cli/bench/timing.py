"""One measurement: choose how much of the batch fits the budget, time it, check the answer."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from shoal.cli.bench.frameworks import Call, Framework
from shoal.cli.bench.matrices import Batch
from shoal.cli.residuals import ERROR_LIMIT, Errors

FEWEST_RUNS = 3
MOST_RUNS = 25

# A part's time is scaled to the batch only if the cost per matrix stays the same as it grows.
# One that rises shows a change to a batched routine, whose cost will fall.
_STEADY = 0.7
# A batch that takes fewer seconds is never scaled from a part, since a close race must be exact.
_QUICK = 0.02
# The smallest part may take another routine, or a stall, and match the next one's cost by chance.
# So it counts only if it takes so many seconds.
_SURE = 0.1
# A peer that is this many times slower is run only once, if that run overran the budget.
FAR_BEHIND = 4
# Too few calls to fill a GPU's queue, which would make the host wait.
_BURST = 20
_ONE = Batch((), 1)


@dataclass(frozen=True)
class Timing:
    """Times are scaled to the whole batch."""

    status: str  # "ok" or "inaccurate"
    median_ms: float
    min_ms: float
    max_ms: float
    spread: float  # the interquartile range over the median
    runs: int
    timed_batch: int
    scaled: bool
    checked: int
    error: float | None  # None where it is not finite, or nothing was checked


class Pace(NamedTuple):
    """What a measurement tells of the next one, on slightly smaller matrices."""

    part: int
    cost: float  # seconds per matrix

    @classmethod
    def of(cls, timing: Timing, size: int) -> Self:
        return cls(timing.timed_batch, timing.median_ms / 1e3 / size)


@dataclass(frozen=True)
class Contestant:
    framework: Framework
    function: Callable[..., Any]
    errors: Callable[..., Errors]
    batched: bool = False  # known to be, so that it starts on the whole batch


@dataclass
class _Runs:
    """Of one call, on a part of a batch."""

    call: Call
    part: Batch
    clock: Framework
    time: Callable[[Call], tuple[float, Any]]
    seconds: list[float] = field(default_factory=list)
    result: Any = None

    def __post_init__(self) -> None:
        self.clock.time(self.call)  # loads libraries and kernels, and fills the allocator's pool
        self.add()

    def add(self) -> None:
        self.result = None  # so that the allocator can use the same memory again
        if self.clock.device.is_gpu:
            self.clock.evict_cache()
        elapsed, self.result = self.time(self.call)
        self.seconds.append(elapsed)


def first_part(who: Contestant, size: int, larger: Pace | None) -> int:
    """Starting from an earlier part saves the search, each step of which may be a compilation."""
    if who.batched:
        return size
    if larger is None or larger.cost * larger.part > 10 * _QUICK:
        return min(who.framework.smallest_part, size)
    return size if larger.cost * size < 2 * _QUICK else min(larger.part, size)


@dataclass(frozen=True)
class Stopwatch:
    clock: Framework
    budget: float  # seconds of timed runs in one measurement
    fewest_runs: int = FEWEST_RUNS
    checks: bool = True

    def measure(self, who: Contestant, a: Batch) -> Timing:
        return self._finish(who, self._start(who, a), a.size)

    def measure_replay(self, who: Contestant, a: Batch) -> Timing:
        replay = who.framework.capture(who.framework.bind(who.function, a))
        return self._finish(who, _Runs(replay, a, self.clock, self.clock.time_queued), a.size)

    def measure_call(self, call: Call) -> tuple[Timing, Any]:
        """The timing, which is not checked, and the last result."""
        return self._whole(_Runs(call, _ONE, self.clock, self.clock.time))

    def measure_queued(self, call: Call) -> tuple[Timing, Any]:
        """As `measure_call`, for the device's time alone."""
        return self._whole(_Runs(call, _ONE, self.clock, self.clock.time_queued))

    def measure_dispatch(self, call: Call) -> tuple[Timing, Any]:
        """As `measure_call`, for the time until an eager call returns."""

        def time_burst(call: Call) -> tuple[float, Any]:
            self.clock.time(call)
            start = time.perf_counter()
            results = [call() for _ in range(_BURST)]
            return (time.perf_counter() - start) / _BURST, results[-1]

        return self._whole(_Runs(call, _ONE, self.clock, time_burst))

    def _whole(self, runs: _Runs) -> tuple[Timing, Any]:
        return self._finish(None, runs, 1), runs.result

    def measure_part(
        self, who: Contestant, a: Batch, larger: Pace | None, rival_ms: float = math.inf
    ) -> Timing:
        count = first_part(who, a.size, larger)
        earlier_cost = larger.cost if larger else math.inf
        while True:
            runs = self._start(who, a.first(count))
            cost = runs.seconds[0] / count
            grown = self._grow(count, cost, earlier_cost, a.size, who.framework.smallest_part)
            if count in (grown, a.size):
                break
            is_evidence = count > who.framework.smallest_part or runs.seconds[0] > _SURE
            count, earlier_cost = grown, cost if is_evidence else math.inf
        beaten = runs.seconds[0] > self.budget and 1e3 * cost * a.size > FAR_BEHIND * rival_ms
        return self._finish(who, runs, a.size, once=beaten)

    def _start(self, who: Contestant, a: Batch) -> _Runs:
        call = who.framework.bind(who.function, a)
        return _Runs(call, a, self.clock, who.framework.timer(self.clock))

    def _grow(self, count: int, cost: float, earlier_cost: float, size: int, grain: int) -> int:
        """The next part to try, or `count` if that will do. Costs are seconds per matrix."""
        if cost * size < _QUICK:
            return size
        # A library may loop over a few matrices and batch many, so a short part proves nothing.
        fitting = int(max(self.budget / FEWEST_RUNS, _QUICK) / cost) // grain * grain
        if fitting < 2 * count and _STEADY * earlier_cost < cost < earlier_cost / _STEADY:
            return count
        count = max(fitting, 2 * count)
        return size if 1.5 * count > size else count

    def _finish(
        self, who: Contestant | None, runs: _Runs, size: int, *, once: bool = False
    ) -> Timing:
        seconds, part = runs.seconds, runs.part
        while len(seconds) < (1 if once else self.fewest_runs) or (
            len(seconds) < MOST_RUNS and sum(seconds) + seconds[-1] < self.budget
        ):
            runs.add()

        checked, error = _check(who, part, runs.result) if who and self.checks else (0, 0.0)
        whole_ms = [1e3 * elapsed * size / part.size for elapsed in seconds]
        lower, median, upper = np.percentile(whole_ms, [25, 50, 75]).tolist()
        return Timing(
            status="ok" if error < ERROR_LIMIT else "inaccurate",
            median_ms=median,
            min_ms=min(whole_ms),
            max_ms=max(whole_ms),
            spread=(upper - lower) / median,
            runs=len(seconds),
            timed_batch=part.size,
            scaled=part.size < size,
            checked=checked,
            error=error if checked and np.isfinite(error) else None,
        )


def _check(who: Contestant, a: Batch, result: Any) -> tuple[int, float]:
    """The size of a sample from end to end of the batch, and the worst error in it."""
    work = min(a.distinct[0].shape[1:]) * sum(stack[0].size for stack in a.distinct)
    size = min(a.size, int(np.clip(2**19 // work, 2, 128)))
    indices = np.linspace(0, a.size - 1, size, dtype=int)
    outputs = who.framework.sample(result, indices)
    if outputs is None:
        return size, float("inf")
    with np.errstate(all="ignore"):
        found = who.errors(*a[indices], *outputs)
    return size, float(np.max(list(found.values())))
