"""The benchmark's options, and its loop over cases and libraries."""

import argparse
import itertools
import json
import math
import platform
from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy

import shoal
from shoal.cli import inputs
from shoal.cli.bench import cases
from shoal.cli.bench.frameworks import Cupy, Framework, Jax, Torch, resolve
from shoal.cli.bench.lapack import Lapack
from shoal.cli.bench.report import Record, format_timing, show_report
from shoal.cli.bench.timing import FEWEST_RUNS, MOST_RUNS, Stopwatch
from shoal.cli.devices import Array, Device, add_device_options, choose_device
from shoal.cli.operations import OPERATIONS, Operation
from shoal.cli.outputs import check_output, write_outputs
from shoal.cli.residuals import ERROR_LIMIT
from shoal.cli.terminal import CommandError, describe, show, tell

FORMAT_VERSION = 1

_PEERS: dict[str, type[Framework]] = {"jax": Jax, "torch": Torch, "cupy": Cupy, "lapack": Lapack}
_WITH_EVENTS = ("torch", "cupy")
_LONGEST_DETAIL = 300


def add_commands(add_parser: Callable[..., argparse.ArgumentParser]) -> None:
    text = "time shoal beside JAX, PyTorch, CuPy and LAPACK"
    parser = add_parser("bench", help=text, description=text)
    parser.set_defaults(run=_run)

    def add_list(flag: str, choices: list[str], default: list[str] | None, told: str) -> None:
        text = f"any of {', '.join(choices)} (default: {told})"
        parser.add_argument(
            flag, nargs="+", choices=choices, default=default, metavar="NAME", help=text
        )

    add_list("--ops", [*OPERATIONS], ["eig", "eigvals"], "eig eigvals")
    add_list("--dtypes", [*cases.DTYPES], None, "float32 float64 complex128")
    add_list("--inputs", [*cases.INPUTS], ["normal"], "normal")
    add_list("--peers", [*_PEERS, "none"], [*_PEERS], "all that are installed")
    add = parser.add_argument
    add(
        "--shapes",
        nargs="+",
        type=cases.parse_shape,
        metavar="BxNxN",
        help="like 4096x32x32 (default: n from 3 to 128, in batches that fill the device)",
    )
    add(
        "--arrays",
        choices=("shoal", "jax", *_WITH_EVENTS),
        help="whose arrays shoal is given (default: on a GPU torch's, else cupy's, else its own)",
    )
    add(
        "--budget",
        type=float,
        default=0.1,
        metavar="SECONDS",
        help="time for the runs of one measurement (default: %(default)s)",
    )
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("shoal-bench.json"),
        metavar="JSON",
        help="where to write the report (default: %(default)s)",
    )
    add_device_options(parser)


class _Frameworks:
    """Each library is opened once, when first asked for."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self.opened = {"shoal": Framework(device)}
        self.absent: dict[str, str] = {}

    def has(self, name: str) -> bool:
        if name not in self.opened and name not in self.absent:
            try:
                self.opened[name] = _PEERS[name](self._device)
            except Exception as error:  # a broken installation may raise anything
                missing = isinstance(error, ModuleNotFoundError) and error.name == name
                self.absent[name] = "not installed" if missing else _detail(error)
        return name in self.opened


def _detail(error: Exception) -> str:
    return describe(error)[:_LONGEST_DETAIL]


def _run(arguments: argparse.Namespace) -> None:
    if not 0 < arguments.budget < math.inf:
        raise CommandError(f"--budget must be a positive time, not {arguments.budget}")
    check_output(arguments.output, (".json",))
    device = choose_device(arguments.device)
    selected = cases.choose_cases(arguments.dtypes, arguments.shapes, device)
    for _, shape in selected:
        inputs.check_shape(shape)
        inputs.check_memory(6 * 16 * math.prod(shape), inputs.host_memory(), "this machine")

    frameworks = _Frameworks(device)
    try:
        report = _benchmark(arguments, device, selected, frameworks)
    finally:
        for framework in frameworks.opened.values():
            framework.close()
    show_report(report)

    ours = [result["timings"]["shoal"]["status"] for result in report["results"]]
    if ours.count("failed") < len(ours):
        text = json.dumps(report, indent=1, allow_nan=False) + "\n"
        write_outputs({arguments.output: lambda path: path.write_text(text)})
        show(f"wrote {arguments.output}")
    if wrong := len(ours) - ours.count("ok"):
        raise CommandError(f"shoal failed or was inaccurate in {wrong} of {len(ours)} cases")


def _benchmark(
    arguments: argparse.Namespace,
    device: Device,
    selected: list[tuple[str, cases.Shape]],
    frameworks: _Frameworks,
) -> Record:
    clock = next(filter(frameworks.has, _WITH_EVENTS), "shoal") if device.is_gpu else "shoal"
    arrays = arguments.arrays or clock
    if not frameworks.has(arrays):
        raise CommandError(f"--arrays {arrays}: {frameworks.absent[arrays]}")
    wanted = [name for name in _PEERS if name in arguments.peers]
    peers = {name: frameworks.opened[name] for name in wanted if frameworks.has(name)}
    stopwatch = Stopwatch(frameworks.opened[clock], arguments.budget)

    results: list[Record] = []
    total = len(arguments.inputs) * len(selected) * len(arguments.ops)
    for kind, (dtype, shape) in itertools.product(arguments.inputs, selected):
        a = cases.generate(kind, dtype, shape)
        for name in arguments.ops:
            operation = OPERATIONS[name]
            ours = (stopwatch, frameworks.opened[arrays], operation, a, arguments.backend)
            timings = {"shoal": _attempt(_time_shoal, *ours)}
            for peer, framework in peers.items():
                timings[peer] = _attempt(_time_peer, stopwatch, framework, operation, a, peer)
            results.append(
                {"op": name, "dtype": dtype, "shape": shape, "inputs": kind, "timings": timings}
            )
            times = ", ".join(f"{who} {format_timing(timing)}" for who, timing in timings.items())
            tell(f"[{len(results)}/{total}] {name} {dtype} {shape} {kind}, in ms: {times}")

    versions = {name: f.version for name, f in frameworks.opened.items() if name != "lapack"}
    return {
        "format_version": FORMAT_VERSION,
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {
            **versions,
            "numpy": np.__version__,
            "scipy": scipy.__version__,
            "python": platform.python_version(),
        },
        "device": asdict(device),
        "cpu": choose_device("cpu").name,
        "cpu_threads": shoal.get_num_threads(),
        "method": {
            "clock": stopwatch.clock.clock,
            "cache": "inputs resident, evicted from cache" if device.is_gpu else "not evicted",
            "arrays": "numpy" if arrays == "shoal" and not device.is_gpu else arrays,
            "budget_seconds": arguments.budget,
            "fewest_runs": FEWEST_RUNS,
            "most_runs": MOST_RUNS,
            "error_limit": ERROR_LIMIT,
        },
        "absent_peers": {name: frameworks.absent[name] for name in wanted if name not in peers},
        "results": results,
    }


def _attempt(measure: Callable[..., Record], *arguments: Any) -> Record:
    try:
        return measure(*arguments)
    except Exception as error:  # one library's fault must not cost the others their results
        status = "unsupported" if isinstance(error, NotImplementedError) else "failed"
        return {"status": status, "detail": _detail(error)}


def _time_shoal(
    stopwatch: Stopwatch, framework: Framework, operation: Operation, a: Array, backend: str | None
) -> Record:
    plan = shoal.explain(operation.function, framework.put(a), backend=backend)
    function = partial(operation.function, backend=backend)
    timing = stopwatch.measure(framework, function, a, operation.errors, whole=True)
    return {**asdict(timing), "route": plan.route, "kernel": plan.kernel}


def _time_peer(
    stopwatch: Stopwatch, framework: Framework, operation: Operation, a: Array, name: str
) -> Record:
    try:
        peer = operation.peers[name]
        function = resolve(peer)
    except (AttributeError, KeyError) as error:
        raise NotImplementedError(f"{name} has no {operation.name}") from error
    timing = stopwatch.measure(framework, function, a, operation.errors, whole=False)
    return {**asdict(timing), "function": peer.function}
