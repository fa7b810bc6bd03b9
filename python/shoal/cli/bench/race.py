"""One case, timed in shoal and in each peer."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import lru_cache, partial
from typing import Any

import shoal
from shoal.cli.bench import matrices
from shoal.cli.bench.cases import Case
from shoal.cli.bench.frameworks import Framework, resolve
from shoal.cli.bench.matrices import Batch
from shoal.cli.bench.report import Record
from shoal.cli.bench.timing import Contestant, Stopwatch, Timing
from shoal.cli.operations import OPERATIONS, Operation
from shoal.cli.terminal import describe

_LONGEST_DETAIL = 300

_generate = lru_cache(maxsize=1)(matrices.generate)  # adjacent cases may share their input


def detail(error: Exception) -> str:
    return describe(error)[:_LONGEST_DETAIL]


def _attempt(measure: Callable[..., Record], *arguments: Any) -> Record:
    try:
        return measure(*arguments)
    except Exception as error:  # one library's fault must not cost the others their results
        status = "unsupported" if isinstance(error, NotImplementedError) else "failed"
        return {"status": status, "detail": detail(error)}


@dataclass
class Race:
    stopwatch: Stopwatch
    arrays: Framework  # those that shoal is given
    peers: dict[str, Framework]
    backend: str | None
    graph: bool
    sweep: bool
    _latest: dict[tuple[str, ...], tuple[int, Timing]] = field(default_factory=dict)

    def run(self, kind: str, case: Case) -> Record:
        operation = OPERATIONS[case.op]
        a = _generate(kind, operation.operand, case.dtype, case.shape, few=self.sweep)
        timings = {"shoal": _attempt(self._time_shoal, operation, a)}
        for name in self.peers:
            timings[name] = _attempt(self._time_peer, name, operation, a, kind)
        return {**case._asdict(), "inputs": kind, "distinct": len(a.distinct), "timings": timings}

    def _time_shoal(self, operation: Operation, a: Batch) -> Record:
        self.arrays.trim()
        options = {**operation.options, "backend": self.backend}
        plan = shoal.explain(operation.function, self.arrays.put_batch(a), **options)
        ours = Contestant(self.arrays, partial(operation.function, **options), operation.errors)

        def time_replay() -> Record:
            if not plan.capturable:
                raise NotImplementedError(f"the {plan.route} route cannot be captured")
            return asdict(self.stopwatch.measure_replay(ours, a))

        timing = asdict(self.stopwatch.measure(ours, a))
        replay = {"graph": _attempt(time_replay)} if self.graph else {}
        return {**timing, "route": plan.route, "kernel": plan.kernel, **replay}

    def _time_peer(self, name: str, operation: Operation, a: Batch, kind: str) -> Record:
        try:
            peer = operation.peers[name]
            contestant = Contestant(self.peers[name], resolve(peer), operation.errors)
        except (AttributeError, KeyError) as error:
            raise NotImplementedError(f"{name} has no {operation.name}") from error
        contestant.framework.trim()
        series = (name, operation.name, a.distinct.dtype.name, kind)
        timing = self.stopwatch.measure_part(contestant, a, self._latest.get(series))
        if self.sweep:
            self._latest[series] = (a.size, timing)
        return {**asdict(timing), "function": peer.function}
