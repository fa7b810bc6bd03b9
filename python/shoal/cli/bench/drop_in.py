"""Times a program with and without `install()`, and compares its two answers."""

import importlib
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from shoal.cli.bench.frameworks import Framework
from shoal.cli.bench.programs import DIALECTS, Program
from shoal.cli.bench.race import attempt
from shoal.cli.bench.report import Record, speed_up
from shoal.cli.bench.timing import Stopwatch
from shoal.cli.devices import Array

# By the answer's precision in bits. A program magnifies rounding by its condition.
_AGREEMENT = {32: 1e-3, 64: 1e-6}
# A host's speed drifts by nearly this factor, so a closer race is run in rounds.
_CLOSE = 3
_MOST_ROUNDS = 15
_BUDGETS_FOR_ROUNDS = 100


def in_rounds(run: Callable[[], Record], seconds: float) -> Record:
    """The timings of "shoal" and "stock" from the round with the middle speed-up."""

    def gain(timings: Record) -> float:
        return speed_up({"timings": timings}) or 0

    rounds = [run()]
    end = time.monotonic() + seconds  # the first round may spend seconds on imports
    is_close = 1 / _CLOSE < gain(rounds[0]) < _CLOSE
    while is_close and len(rounds) < _MOST_ROUNDS and time.monotonic() < end:
        rounds.append(run())
        if not gain(rounds[-1]):  # a failure must be seen
            return rounds[-1]
    return sorted(rounds, key=gain)[(len(rounds) - 1) // 2]


def compare(program: Program, name: str, library: Framework, stopwatch: Stopwatch) -> Record:
    arguments = [*map(library.put, program.operands)]
    run = partial(_round, program, name, library, stopwatch, arguments)
    case = {"program": program.name, "shape": program.shape, "framework": name}
    return {**case, "timings": in_rounds(run, _BUDGETS_FOR_ROUNDS * stopwatch.budget)}


def _round(
    program: Program, name: str, library: Framework, stopwatch: Stopwatch, arguments: list[Any]
) -> Record:
    adapter, answers = importlib.import_module(f"shoal.{name}"), list[Array]()

    def measure() -> Record:
        function = partial(program.function, DIALECTS[name]())
        if program.host_only:
            timing, result = stopwatch.measure_dispatch(partial(function, *arguments))
        else:
            timing, result = stopwatch.measure_call(library.bind_resident(function, arguments))
        answers.extend(library.fetch(result))
        return asdict(timing)

    stock = attempt(measure)
    adapter.install(*() if library.device.is_gpu else ["cpu"])
    try:
        ours = attempt(measure)
    finally:
        adapter.uninstall()
    if len(answers) == 2:
        difference = np.linalg.norm(answers[1] - answers[0])
        agreement = _AGREEMENT[np.finfo(answers[0].dtype).bits]
        if not difference <= agreement * np.linalg.norm(answers[0]):
            ours["status"] = "inaccurate"
    return {"shoal": ours, "stock": stock}
