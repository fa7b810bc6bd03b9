"""One case, timed in shoal and in each peer."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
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
from shoal.cli.operations import FUNCTIONS, OPERATIONS, Operation
from shoal.cli.terminal import describe

_LONGEST_DETAIL = 300
_CASES_PREPARED_TOGETHER = 32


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


def _enter(framework: Framework, function: Callable[..., Any], operation: Operation) -> Contestant:
    timed = framework.with_gradient(function) if operation.gradient else function
    return Contestant(framework, timed, operation.errors_with(operation.options))


def _inputs(generate: Callable[..., Batch], case: Case) -> Batch:
    operand, function = OPERATIONS[case.op].operand, case.op if case.op in FUNCTIONS else None
    return generate(operand, case.dtype, case.shape, case.right_hand_sides, function)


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
            a = _inputs(generate, case._replace(shape=case.shape._replace(batch=most)))
            result = self._run_case(kind, case, a.first(case.shape.batch))
            agenda.learn(case, result)
            yield result

    def run(self, kind: str, cases: Sequence[Case]) -> Iterator[Record]:
        # These runs would spend most of their time in JAX's compiler, one case after another.
        ahead = self.sweep or all(case.op in FUNCTIONS for case in cases)
        step = _CASES_PREPARED_TOGETHER if ahead else 1
        for start in range(0, len(cases), step):
            group = cases[start : start + step]
            generate = cache(partial(matrices.generate, kind, few=self.sweep))
            inputs = [_inputs(generate, case) for case in group]
            for name in self.peers if ahead else ():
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
        operands = slice(1 if operation.gradient else None)
        plan = shoal.explain(operation.function, *self.arrays.put_batch(a)[operands], **options)
        ours = _enter(self.arrays, partial(operation.function, **options), operation)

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
            who = _enter(self.peers[name], peer.call, operation)
            return replace(who, errors=peer.errors or who.errors, batched=peer.batched)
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
