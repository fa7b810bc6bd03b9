"""Times the workloads, and sets each time against the least that the device allows."""

import warnings
from dataclasses import asdict
from functools import cached_property

import numpy as np

from shoal.cli.bench.frameworks import Framework
from shoal.cli.bench.race import attempt
from shoal.cli.bench.report import Record
from shoal.cli.bench.timing import Stopwatch
from shoal.cli.bench.workloads import Entrant, Workload
from shoal.cli.residuals import ERROR_LIMIT

# The rotations and xors of a hash. Its additions can go to other units.
_LOGIC_IN_A_HASH = 41
_COPIED_BYTES = 2**30


class Throughput:
    def __init__(
        self, stopwatch: Stopwatch, arrays: Framework, peers: dict[str, Framework], graph: bool
    ) -> None:
        self._graph = graph
        self._stopwatch, self._libraries = stopwatch, {"shoal": arrays, **peers}

    @cached_property
    def _bytes_a_second(self) -> float | None:
        """Read and written, by the library's own copy."""
        clock = self._stopwatch.clock
        if not clock.has_arithmetic:
            return None
        a = clock.put(np.ones(_COPIED_BYTES // (4 if clock.device.is_gpu else 32), "float32"))
        return float(8 * len(a) / self._stopwatch.measure_call(lambda: -a)[0].median_ms * 1e3)

    def _time(
        self,
        library: Framework,
        entrant: Entrant | None,
        workload: Workload,
        replayed: bool = False,
    ) -> Record:
        if entrant is None:
            raise NotImplementedError(f"it has no {workload.op}")
        library.trim()
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of beta features
            arguments = entrant.arrange(*map(library.put, entrant.operands))
            call = library.bind_resident(entrant.function, arguments)
            if replayed:
                timing, result = self._stopwatch.measure_queued(library.capture(call))
            else:
                timing, result = self._stopwatch.measure_call(call)
        record = asdict(timing)
        if self._stopwatch.checks:
            error = workload.error(*library.fetch(result))
            record |= {"checked": 1, "error": error if np.isfinite(error) else None}
            record["status"] = "ok" if error < ERROR_LIMIT else "inaccurate"
        return record

    def run(self, workload: Workload) -> Record:
        timings = {
            name: attempt(self._time, library, workload.entrants.get(name), workload)
            for name, library in self._libraries.items()
        }
        if self._graph:
            ours = self._libraries["shoal"], workload.entrants["shoal"], workload
            timings["shoal"]["graph"] = attempt(self._time, *ours, True)
        rates = self._bytes_a_second, self._stopwatch.clock.logic_a_second()
        amounts = workload.moved_bytes, _LOGIC_IN_A_HASH * workload.hashes
        least = [1e3 * amount / rate for amount, rate in zip(amounts, rates, strict=True) if rate]
        case = {"op": workload.op, "dtype": workload.dtype, "shape": workload.shape}
        return {**case, "ceiling_ms": max(least, default=None), "timings": timings}
