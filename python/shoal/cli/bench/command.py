"""The benchmark's options, and its loop over cases and libraries."""

import argparse
import math
import platform
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np
import scipy

import shoal
from shoal.cli import inputs, plots
from shoal.cli.bench import cases, drop_in, matrices, programs, workloads
from shoal.cli.bench.frameworks import Cupy, Framework, Jax, Torch
from shoal.cli.bench.interruption import kept_if_stopped, writer_of
from shoal.cli.bench.lapack import Lapack
from shoal.cli.bench.race import Race, detail
from shoal.cli.bench.report import (
    Record,
    all_results,
    all_timings,
    format_timing,
    plot_report,
    show_report,
)
from shoal.cli.bench.throughput import Throughput
from shoal.cli.bench.timing import FEWEST_RUNS, MOST_RUNS, Stopwatch
from shoal.cli.devices import Device, add_device_options, choose_device
from shoal.cli.operations import FUNCTIONS, OPERATIONS
from shoal.cli.outputs import Writer, check_output, write_outputs
from shoal.cli.residuals import ERROR_LIMIT
from shoal.cli.terminal import CommandError, show, tell

FORMAT_VERSION = 1

_PEERS: dict[str, type[Framework]] = {"jax": Jax, "torch": Torch, "cupy": Cupy, "lapack": Lapack}
_WITH_EVENTS = ("torch", "cupy")
_DEFAULT_OPS = ["eig", "eigvals", "eigh", "svd"]
_BUDGET, _BUDGET_IN_A_SWEEP = 0.1, 0.01


def add_commands(add_parser: Callable[..., argparse.ArgumentParser]) -> None:
    text = "time shoal beside JAX, PyTorch, CuPy and LAPACK"
    parser = add_parser("bench", help=text, description=text)
    parser.set_defaults(run=_run)

    def add_list(flag: str, choices: list[str], default: list[str] | None, told: str) -> None:
        text = f"any of {', '.join(choices)} (default: {told})"
        parser.add_argument(
            flag, nargs="+", choices=choices, default=default, metavar="NAME", help=text
        )

    add_list("--ops", [*OPERATIONS, "functions", *workloads.OPS], None, " ".join(_DEFAULT_OPS))
    parser.add_argument(
        "--programs",
        nargs="*",
        choices=programs.NAMES,
        metavar="NAME",
        help=f"whole programs: any of {', '.join(programs.NAMES)}, or with no name all of them",
    )
    add_list("--dtypes", [*cases.DTYPES], None, "float32 float64, and for eig complex128")
    add_list("--inputs", [*matrices.INPUTS], ["normal"], "normal")
    add_list(
        "--peers",
        [*_PEERS, "vendor", "none"],
        None,
        "the libraries that are installed, but for lapack in a sweep on a GPU",
    )
    add = parser.add_argument
    add(
        "--full",
        action="store_true",
        help="the factorizations and solve, small and large, the other operations and the programs",
    )
    add(
        "--shapes",
        nargs="+",
        type=cases.parse_shape,
        metavar="BxMxN",
        help="like 4096x32x32 (default: n from 3 to 128, in batches that fill the device)",
    )
    add(
        "--sweep",
        nargs="+",
        type=cases.parse_orders,
        metavar="SIZES",
        help="time square matrices of many sizes quickly: like 1-128, or 8-128:8 for every eighth",
    )
    add(
        "--batch",
        nargs="+",
        type=int,
        default=[],
        metavar="COUNT",
        help="matrices of each size in a sweep (default: to fill the device)",
    )
    add(
        "--rhs",
        nargs="+",
        type=cases.parse_rhs,
        default=[1],
        metavar="COUNT",
        help="right-hand sides of the solves, or n for as many as there are unknowns (default: 1)",
    )
    add(
        "--matrices",
        nargs="+",
        type=Path,
        default=[],
        metavar="FILE",
        help="for spmv and spmm32, each alone and in a batch (default: two made-up large ones)",
    )
    add("--plot", type=Path, metavar="IMAGE", help="draw every case's speed-up")
    add("--graph", action="store_true", help="time the replay of a graph of shoal's call too")
    add(
        "--arrays",
        choices=("shoal", "jax", *_WITH_EVENTS),
        help="whose arrays shoal is given (default: on a GPU torch's, else cupy's, else its own)",
    )
    add(
        "--budget",
        type=float,
        metavar="SECONDS",
        help=f"time for a measurement (default: {_BUDGET}; {_BUDGET_IN_A_SWEEP} in a sweep)",
    )
    add(
        "--within",
        type=float,
        metavar="SECONDS",
        help="time for all the cases: the quickest go first, and the rest are left out",
    )
    add(
        "--unchecked",
        action="store_true",
        help="do not check the answers, which for large matrices takes longer than the calls",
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
                self.absent[name] = "not installed" if missing else detail(error)
        return name in self.opened


def _select(arguments: argparse.Namespace, device: Device) -> list[cases.Case]:
    shapes = arguments.shapes or []
    if arguments.batch and (min(arguments.batch) < 1 or not arguments.sweep):
        raise CommandError("--batch takes a positive count, and goes with --sweep")
    if arguments.sweep:
        shapes = [*shapes, *cases.sweep_shapes(arguments.sweep, arguments.batch, device)]
    dense = [op for op in arguments.ops if op in OPERATIONS]
    if not dense and (shapes or arguments.dtypes or arguments.within):
        raise CommandError("--shapes, --sweep, --dtypes and --within go with a dense operation")
    if arguments.matrices and not {"spmv", "spmm32"} & {*arguments.ops}:
        raise CommandError("--matrices goes with --ops spmv or spmm32")
    selected = cases.choose_cases(dense, arguments.dtypes, shapes, device, arguments.rhs)
    if arguments.full:
        selected += cases.large_cases(device)
    square = all(OPERATIONS[name].operand.is_square for name in dense)
    for shape in shapes:
        inputs.check_shape(shape, square=square)
    for case in selected:
        batch, rows, columns = case.shape
        entries = batch * (rows * columns + max(rows, columns) * case.right_hand_sides)
        if case.op in FUNCTIONS:  # up to three operands, or a polar factor of the longer side
            entries = 3 * batch * max(rows, columns) * columns
        inputs.check_memory(6 * 16 * entries, inputs.host_memory(), "this machine")
    return selected


def _run(arguments: argparse.Namespace) -> None:
    arguments.programs = [] if arguments.programs is None else arguments.programs or programs.NAMES
    if arguments.full:
        for flag in ("ops", "programs", "dtypes", "shapes", "sweep", "matrices"):
            if getattr(arguments, flag):
                raise CommandError(f"--full chooses the cases, so it does not go with --{flag}")
        arguments.ops, arguments.programs = [*cases.FULL_OPS, *workloads.OPS], [*programs.NAMES]
    arguments.ops = arguments.ops or ([] if arguments.programs else _DEFAULT_OPS)
    groups = (FUNCTIONS if name == "functions" else [name] for name in arguments.ops)
    arguments.ops = [op for group in groups for op in group]
    if arguments.budget is None:
        arguments.budget = _BUDGET_IN_A_SWEEP if arguments.sweep else _BUDGET
    for flag in ("budget", "within"):
        if (seconds := getattr(arguments, flag)) is not None and not 0 < seconds < math.inf:
            raise CommandError(f"--{flag} must be a positive time, not {seconds}")
    check_output(arguments.output, (".json",), *arguments.matrices)
    if arguments.plot:
        plots.check_plot(arguments.plot)
    device = choose_device(arguments.device)
    selected = _select(arguments, device)

    frameworks = _Frameworks(device)
    report: Record = {}
    try:
        with kept_if_stopped(report, arguments.output):
            _benchmark(arguments, device, selected, frameworks, report)
    finally:
        for framework in frameworks.opened.values():
            framework.close()
    if not all_results(report):
        raise CommandError(f"no case fits within {arguments.within} seconds")

    ours = [result["timings"]["shoal"] for result in all_results(report)]
    writers: dict[Path, Writer] = {}
    if any("median_ms" in timing for timing in ours):
        writers[arguments.output] = writer_of(report)
        if arguments.plot:
            writers[arguments.plot] = partial(plot_report, report)
    try:
        with kept_if_stopped(report, arguments.output):
            write_outputs(writers)
    finally:
        show_report(report)
    show(*(f"wrote {path}" for path in writers))
    if wrong := sum(not _passed(timing) for timing in ours):
        raise CommandError(f"shoal failed or was inaccurate in {wrong} of {len(ours)} cases")


def _passed(ours: Record) -> bool:
    replayed = ours.get("graph", ours)["status"] in ("ok", "unsupported")
    return replayed and ours["status"] == "ok"


def _add(results: list[Record], what: str, result: Record) -> None:
    results.append(result)
    times = (f"{who} {format_timing(timing)}" for who, timing in all_timings(result).items())
    tell(f"{what}, in ms: {', '.join(times)}")


def _hosts(chosen: Sequence[str], peers: Collection[str]) -> dict[str, list[str]]:
    """The frameworks for each of these programs that can run."""
    hosts = {name: found for name in chosen if (found := programs.frameworks(name, peers))}
    for name in chosen:
        if not hosts:
            raise CommandError(f"the program {name} needs {programs.needs(name)}")
        if name not in hosts:
            tell(f"the program {name} is left out: it needs {programs.needs(name)}")
    return hosts


def _processor() -> str:
    model = re.search(r"(?m)^model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else platform.machine()


def _benchmark(
    arguments: argparse.Namespace,
    device: Device,
    selected: list[cases.Case],
    frameworks: _Frameworks,
    report: Record,
) -> None:
    """Fills in the report as it goes."""
    clock = next(filter(frameworks.has, _WITH_EVENTS), "shoal") if device.is_gpu else "shoal"
    arrays = arguments.arrays or clock
    if not frameworks.has(arrays):
        raise CommandError(f"--arrays {arrays}: {frameworks.absent[arrays]}")
    if arrays not in ("torch", "jax") and any(OPERATIONS[case.op].gradient for case in selected):
        raise CommandError("a gradient needs --arrays torch or --arrays jax")
    if arguments.graph and not (device.is_gpu and arrays in _WITH_EVENTS):
        raise CommandError("--graph needs a GPU, and the arrays of PyTorch or CuPy")
    # Handing a GPU's batches to LAPACK's processes would take most of a sweep's time.
    usual = _PEERS.keys() - ({"lapack"} if arguments.sweep and device.is_gpu else set())
    wanted = [name for name in _PEERS if name in (arguments.peers or usual)]
    peers = {name: frameworks.opened[name] for name in wanted if frameworks.has(name)}
    fewest_runs = 1 if arguments.within else FEWEST_RUNS
    stopwatch = Stopwatch(
        frameworks.opened[clock], arguments.budget, fewest_runs, checks=not arguments.unchecked
    )
    files = {path.name: workloads.read_sparse(path) for path in arguments.matrices}
    hosts = _hosts(arguments.programs, peers)
    race = Race(
        stopwatch,
        frameworks.opened[arrays],
        peers,
        arguments.backend,
        arguments.graph,
        sweep=bool(arguments.sweep) and not arguments.within,
        vendor="vendor" in (arguments.peers or ()),
        spares_lapack=arguments.full,
    )
    run = (
        partial(race.run_within, arguments.within / len(arguments.inputs))
        if arguments.within
        else race.run
    )

    libraries = {name: peer for name, peer in peers.items() if name != "lapack"}
    throughput = Throughput(stopwatch, frameworks.opened[arrays], libraries, arguments.graph)
    versions = {name: f.version for name, f in frameworks.opened.items() if name != "lapack"}
    report |= {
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
        "processor": _processor(),
        "cpu_threads": shoal.get_num_threads(),
        "method": {
            "clock": stopwatch.clock.clock,
            "cache": "inputs resident, evicted from cache" if device.is_gpu else "not evicted",
            "arrays": "numpy" if arrays == "shoal" and not device.is_gpu else arrays,
            "sweep": bool(arguments.sweep),
            "batches": arguments.batch,
            "budget_seconds": arguments.budget,
            "within_seconds": arguments.within,
            "fewest_runs": fewest_runs,
            "most_runs": MOST_RUNS,
            "error_limit": ERROR_LIMIT,
        },
        "absent_peers": {name: frameworks.absent[name] for name in wanted if name not in peers},
        "results": [],
        "throughput": [],
        "programs": [],
        "left_out": [
            f"{case} {kind}" for kind in arguments.inputs for case in dict.fromkeys(selected)
        ],
    }

    for op in (op for op in arguments.ops if op in workloads.OPS):
        for workload in workloads.workloads(op, device, files):
            _add(report["throughput"], f"{op} {workload.shape}", throughput.run(workload))
    for chosen, names in hosts.items():
        for program, name in (
            (p, name) for p in programs.programs(chosen, device) for name in names
        ):
            result = drop_in.compare(program, name, peers[name], stopwatch)
            _add(report["programs"], f"{program.name} in {name}", result)

    results, total = report["results"], len(arguments.inputs) * len(selected)
    for kind in arguments.inputs if selected else ():
        for result in run(kind, selected):
            case = f"{cases.Case(*(result[field] for field in cases.Case._fields))} {kind}"
            report["left_out"] = [other for other in report["left_out"] if other != case]
            _add(results, f"[{len(results) + 1}/{total}] {case}", result)
    if arguments.sweep or arguments.within:
        results.sort(key=lambda result: (result["dtype"], result["shape"][1], result["shape"]))
    report["date"] = datetime.now(UTC).isoformat(timespec="seconds")
