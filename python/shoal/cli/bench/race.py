"""One case, timed in shoal and in each peer."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache, partial
from typing import Any

import shoal
from shoal.cli.bench import matrices
from shoal.cli.bench.agenda import Agenda
from shoal.cli.bench.cases import Case
from shoal.cli.bench.frameworks import Framework
from shoal.cli.bench.matrices import Batch
from shoal.cli.bench.report import Record
from shoal.cli.bench.timing import Contestant, Pace, Stopwatch, first_part
from shoal.cli.operations import OPERATIONS, Operation
from shoal.cli.terminal import describe

_LONGEST_DETAIL = 300
_CASES_PREPARED_TOGETHER = 32  # in a sweep


def detail(error: Exception) -> str:
    return describe(error)[:_LONGEST_DETAIL]


def attempt(measure: Callable[..., Record], *arguments: Any) -> Record:
    try:
        return measure(*arguments)
    except Exception as error:  # one library's fault must not cost the others their results
        status = "unsupported" if isinstance(error, NotImplementedError) else "failed"
        return {"status": status, "detail": detail(error)}


def _series(peer: str, kind: str, case: Case) -> tuple[object, ...]:
    return peer, kind, case.op, case.dtype, case.rhs


@dataclass
class Race:
    stopwatch: Stopwatch
    arrays: Framework  # those that shoal is given
    peers: dict[str, Framework]
    backend: str | None
    graph: bool
    sweep: bool  # from the largest size down
    vendor: bool  # shoal's own vendor route is a peer
    spares_lapack: bool = False  # the single matrices, which would take it minutes
    _paces: dict[tuple[object, ...], Pace] = field(default_factory=dict)

    def run_within(self, seconds: float, kind: str, cases: Sequence[Case]) -> Iterator[Record]:
        agenda, most = Agenda(cases, seconds), max(case.shape.batch for case in cases)
        generate = cache(partial(matrices.generate, kind, few=True))
        for case in agenda:
            operand, shape = OPERATIONS[case.op].operand, case.shape._replace(batch=most)
            a = generate(operand, case.dtype, shape, case.right_hand_sides)
            result = self._run_case(kind, case, a.first(case.shape.batch))
            agenda.learn(case, result)
            yield result

    def run(self, kind: str, cases: Sequence[Case]) -> Iterator[Record]:
        step = _CASES_PREPARED_TOGETHER if self.sweep else 1
        for start in range(0, len(cases), step):
            group = cases[start : start + step]
            generate = cache(partial(matrices.generate, kind, few=self.sweep))
            inputs = [
                generate(OPERATIONS[c.op].operand, c.dtype, c.shape, c.right_hand_sides)
                for c in group
            ]
            for name in self.peers if self.sweep else ():
                self._prepare(name, kind, group, inputs)
            for case, a in zip(group, inputs, strict=True):
                yield self._run_case(kind, case, a)

    def _prepare(self, name: str, kind: str, group: Sequence[Case], inputs: list[Batch]) -> None:
        calls = []
        for case, a in zip(group, inputs, strict=True):
            with suppress(Exception):  # reported when the case's turn comes
                who = self._contestant(name, OPERATIONS[case.op])
                pace = self._paces.get(_series(name, kind, case))
                calls.append((who.function, a.first(first_part(who, a.size, pace))))
        self.peers[name].prepare(calls)

    def _run_case(self, kind: str, case: Case, a: Batch) -> Record:
        time_route = partial(attempt, self._time_shoal, OPERATIONS[case.op], a)
        timings = {"shoal": time_route(self.backend, self.graph)}
        if self.vendor:
            timings["vendor"] = time_route("vendor", False)
        ours_ms = timings["shoal"].get("median_ms", math.inf)
        for name in self.peers:
            timings[name] = attempt(self._time_peer, name, kind, case, a, ours_ms)
        distinct = len(a.distinct[0])
        return {**case._asdict(), "inputs": kind, "distinct": distinct, "timings": timings}

    def _time_shoal(
        self, operation: Operation, a: Batch, backend: str | None, graph: bool
    ) -> Record:
        self.arrays.trim()
        options = {**operation.options, "backend": backend}
        plan = shoal.explain(operation.function, *self.arrays.put_batch(a), **options)
        ours = Contestant(self.arrays, partial(operation.function, **options), operation.errors)

        def time_replay() -> Record:
            # Under "auto" a capture takes the native route.
            if not plan.capturable and backend in ("vendor", "magma"):
                raise NotImplementedError(f"the {plan.route} route cannot be captured")
            return asdict(self.stopwatch.measure_replay(ours, a))

        timing = asdict(self.stopwatch.measure(ours, a))
        replay = {"graph": attempt(time_replay)} if graph else {}
        return {**timing, "route": plan.route, "kernel": plan.kernel, **replay}

    def _contestant(self, name: str, operation: Operation) -> Contestant:
        try:
            peer = operation.peers[name]
            return Contestant(self.peers[name], peer.call, peer.errors or operation.errors)
        except (AttributeError, KeyError) as error:
            raise NotImplementedError(f"{name} has no {operation.name}") from error

    def _time_peer(self, name: str, kind: str, case: Case, a: Batch, ours_ms: float) -> Record:
        if self.spares_lapack and name == "lapack" and a.size == 1:
            raise NotImplementedError("a full run gives LAPACK batches only")
        operation, series = OPERATIONS[case.op], _series(name, kind, case)
        who = self._contestant(name, operation)
        who.framework.trim()
        timing = self.stopwatch.measure_part(who, a, self._paces.get(series), ours_ms)
        if self.sweep:
            self._paces[series] = Pace.of(timing, a.size)
        return {**asdict(timing), "function": operation.peers[name].function}
