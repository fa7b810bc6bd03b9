"""One measurement: choose how much of the batch fits the budget, time it, check the answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shoal.cli.bench.frameworks import Call, Framework
from shoal.cli.bench.matrices import Batch
from shoal.cli.residuals import ERROR_LIMIT, Errors

FEWEST_RUNS = 3
MOST_RUNS = 25

# A part stands for the whole only if the cost per matrix has stopped falling as the part grows.
_STILL_FALLING = 0.7
# A batch that takes fewer seconds is never scaled from a part, since a close race must be exact.
_QUICK = 0.02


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
    error: float | None  # None where it is not finite


@dataclass(frozen=True)
class Contestant:
    framework: Framework
    function: Callable[..., Any]
    errors: Callable[..., Errors]


@dataclass(frozen=True)
class Stopwatch:
    clock: Framework
    budget: float  # seconds of timed runs in one measurement

    def measure(self, who: Contestant, a: Batch) -> Timing:
        return self._time_runs(who, self._warm(who, a), a, a.size, self.clock.time)

    def measure_replay(self, who: Contestant, a: Batch) -> Timing:
        replay = who.framework.capture(who.function, a)
        self.clock.time(replay)
        return self._time_runs(who, replay, a, a.size, self.clock.time_queued)

    def measure_part(self, who: Contestant, a: Batch, larger: tuple[int, Timing] | None) -> Timing:
        """`larger` is the batch size and timing of the same call on slightly larger matrices.

        Starting from its part saves the search, of which each step may cost a compilation.
        """
        count, earlier_cost = who.framework.smallest_part, float("inf")
        if larger:
            size, timing = larger
            count = timing.timed_batch if timing.scaled else a.size
            earlier_cost = timing.median_ms / 1e3 / size
        count = min(count, a.size)
        call = self._warm(who, a.first(count))
        while count < a.size:
            cost = self.clock.time(call)[0] / count
            grown = self._grow(count, cost, earlier_cost, a.size, who.framework.smallest_part)
            if grown == count:
                break
            count, earlier_cost = grown, cost
            call = self._warm(who, a.first(count))
        return self._time_runs(who, call, a.first(count), a.size, self.clock.time)

    def _warm(self, who: Contestant, a: Batch) -> Call:
        call = who.framework.bind(who.function, a)
        self.clock.time(call)  # loads libraries and kernels, and fills the allocator's pool
        return call

    def _grow(self, count: int, cost: float, earlier_cost: float, size: int, grain: int) -> int:
        """The next part to try, or `count` if that will do. Costs are seconds per matrix."""
        if cost * size < _QUICK:
            return size
        # A library may loop over a few matrices and batch many, so a short part proves nothing.
        fitting = int(max(self.budget / FEWEST_RUNS, _QUICK) / cost) // grain * grain
        if fitting < 2 * count and cost > _STILL_FALLING * earlier_cost:
            return count
        count = max(fitting, 2 * count)
        return size if 1.5 * count > size else count

    def _time_runs(
        self,
        who: Contestant,
        call: Call,
        part: Batch,
        size: int,
        time: Callable[[Call], tuple[float, Any]],
    ) -> Timing:
        seconds: list[float] = []
        result = None
        while len(seconds) < FEWEST_RUNS or (
            len(seconds) < MOST_RUNS and sum(seconds) + seconds[-1] < self.budget
        ):
            result = None  # so that the allocator can use the same memory again
            if self.clock.device.is_gpu:
                self.clock.evict_cache()
            elapsed, result = time(call)
            seconds.append(elapsed)

        checked, error = _check(who, part, result)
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
            error=error if np.isfinite(error) else None,
        )


def _check(who: Contestant, a: Batch, result: Any) -> tuple[int, float]:
    """The size of a sample from end to end of the batch, and the worst error in it."""
    shorter, longer = sorted(a.distinct.shape[1:])
    size = min(a.size, int(np.clip(2**19 // (longer * shorter**2), 2, 128)))
    indices = np.linspace(0, a.size - 1, size, dtype=int)
    outputs = who.framework.sample(result, indices)
    if outputs is None:
        return size, float("inf")
    with np.errstate(all="ignore"):
        found = who.errors(a[indices], *outputs)
    return size, float(np.max(list(found.values())))
