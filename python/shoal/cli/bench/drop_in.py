"""Times a program with and without `install()`, and compares its two answers."""

import importlib
from dataclasses import asdict
from functools import partial

import numpy as np

from shoal.cli.bench.frameworks import Framework
from shoal.cli.bench.programs import DIALECTS, Program
from shoal.cli.bench.race import attempt
from shoal.cli.bench.report import Record
from shoal.cli.bench.timing import Stopwatch
from shoal.cli.devices import Array

# The programs are in double precision, and magnify rounding by their condition.
_AGREEMENT = 1e-6


def compare(program: Program, name: str, library: Framework, stopwatch: Stopwatch) -> Record:
    adapter, answers = importlib.import_module(f"shoal.{name}"), list[Array]()
    arguments = [*map(library.put, program.operands)]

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
        if not difference <= _AGREEMENT * np.linalg.norm(answers[0]):
            ours["status"] = "inaccurate"
    case = {"program": program.name, "shape": program.shape, "framework": name}
    return {**case, "timings": {"shoal": ours, "stock": stock}}
