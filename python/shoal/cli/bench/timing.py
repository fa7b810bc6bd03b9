"""One measurement: choose how much of the batch fits the budget, time it, check the answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shoal.cli.bench.frameworks import Call, Framework
from shoal.cli.devices import Array
from shoal.cli.residuals import ERROR_LIMIT, Errors

FEWEST_RUNS = 3
MOST_RUNS = 25

# A part stands for the whole only if the cost per matrix has stopped falling as the part grows.
_STILL_FALLING = 0.7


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
class Stopwatch:
    clock: Framework
    budget: float  # seconds of timed runs in one measurement

    def measure(
        self,
        framework: Framework,
        function: Callable[..., Any],
        a: Array,
        errors: Callable[..., Errors],
        *,
        whole: bool,
    ) -> Timing:
        count = len(a) if whole else min(len(a), framework.smallest_part)
        call = framework.bind(function, a[:count])
        self.clock.time(call)  # loads libraries and kernels
        if count < len(a):
            count, call = self._grow(framework, function, a, count, call)

        seconds: list[float] = []
        result = None
        while len(seconds) < FEWEST_RUNS or (
            len(seconds) < MOST_RUNS and sum(seconds) + seconds[-1] < self.budget
        ):
            result = None  # so that the allocator can use the same memory again
            if self.clock.device.is_gpu:
                self.clock.evict_cache()
            elapsed, result = self.clock.time(call)
            seconds.append(elapsed)

        checked, error = _check(errors, a[:count], framework.fetch(result))
        whole_ms = [1e3 * elapsed * len(a) / count for elapsed in seconds]
        lower, median, upper = np.percentile(whole_ms, [25, 50, 75]).tolist()
        return Timing(
            status="ok" if error < ERROR_LIMIT else "inaccurate",
            median_ms=median,
            min_ms=min(whole_ms),
            max_ms=max(whole_ms),
            spread=(upper - lower) / median,
            runs=len(seconds),
            timed_batch=count,
            scaled=count < len(a),
            checked=checked,
            error=error if np.isfinite(error) else None,
        )

    def _grow(
        self, framework: Framework, function: Callable[..., Any], a: Array, count: int, call: Call
    ) -> tuple[int, Call]:
        """Enlarge a part until it fills a run. Each size may cost a compilation, so try few."""
        run = self.budget / FEWEST_RUNS
        grain = count
        cost, earlier_cost = self.clock.time(call)[0] / count, float("inf")
        while count < len(a):
            fitting = int(run / max(cost, 1e-12)) // grain * grain
            if fitting < 2 * count and cost > _STILL_FALLING * earlier_cost:
                break
            count = max(fitting, 2 * count)
            count = len(a) if 1.5 * count > len(a) else count
            call = framework.bind(function, a[:count])
            cost, earlier_cost = self.clock.time(call)[0] / count, cost
        return count, call


def _check(
    errors: Callable[..., Errors], a: Array, outputs: tuple[Array, ...]
) -> tuple[int, float]:
    """The size of a sample from end to end of the batch, and the worst error in it."""
    size = min(len(a), int(np.clip(2**19 // a.shape[-1] ** 3, 2, 128)))
    if not all(np.isfinite(output).all() for output in outputs):
        return size, float("inf")
    sample = np.linspace(0, len(a) - 1, size, dtype=int)
    with np.errstate(all="ignore"):
        found = errors(a[sample], *(output[sample] for output in outputs))
    return size, float(np.max(list(found.values())))
