"""`shoal eig FILE`, and the same command for each other factorization in the table."""

import argparse
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import shoal
from shoal.cli import hermitian, inputs, plots, residuals
from shoal.cli.devices import Array, Device, add_device_options, choose_device, solve, warm_up
from shoal.cli.operations import OPERATIONS, Command, Operand, Operation
from shoal.cli.outputs import Writer, check_output, write_outputs
from shoal.cli.spectra import Rows
from shoal.cli.terminal import CommandError, Progress, fields, format_number, format_seconds, show

FORMAT_VERSION = 1

_FAILURES = {-1: "NaN or infinity in the input", -2: "no convergence"}
_LISTED = 6


def add_commands(add_parser: Callable[..., argparse.ArgumentParser]) -> None:
    for operation in OPERATIONS.values():
        if (command := operation.command) is None:
            continue
        parser = add_parser(operation.name, help=command.help, description=command.help)
        parser.set_defaults(run=partial(_run, operation, command), plot=None, values_only=False)
        add = parser.add_argument
        add("file", type=Path, metavar="FILE", help=".mtx, .mtx.gz, .npy or .npz")
        add("--key", help="the array to read, where an .npz file has several")
        add("-o", "--output", type=Path, metavar="NPZ", help="save the results")
        if command.spectrum:
            add("--plot", type=Path, metavar="IMAGE", help="draw the spectrum (.png, .pdf or .svg)")
        exclusive = parser.add_mutually_exclusive_group() if command.values_only else parser
        if command.values_only:
            exclusive.add_argument("--values-only", action="store_true", help="compute no vectors")
        for flag in command.flags:
            exclusive.add_argument(f"--{flag.name}", action="store_true", help=flag.help)
        if operation.operand is Operand.HERMITIAN:
            text = "read this triangle alone (default: both, which must agree)"
            add("--triangle", choices=hermitian.TRIANGLES, help=text)
        add("--precision", choices=("single", "double"), help="(default: the file's)")
        add("--keep-failed", action="store_true", help="write the files even if matrices fail")
        add_device_options(parser)


@dataclass
class _Results:
    """For a flat stack of matrices."""

    info: Array
    finite: Array
    outputs: dict[str, Array] = field(default_factory=dict)
    worst: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0
    route: str = ""

    @property
    def good(self) -> Array:
        return np.asarray(self.finite & (self.info == 0))


def _run(operation: Operation, command: Command, arguments: argparse.Namespace) -> None:
    if arguments.output:
        check_output(arguments.output, (".npz",), arguments.file)
    if arguments.plot:
        plots.check_plot(arguments.plot, arguments.file)
    if command.values_only and arguments.values_only:
        operation = OPERATIONS[command.values_only]
    options = {**operation.options, "backend": arguments.backend}
    options |= {flag.option: True for flag in command.flags if getattr(arguments, flag.name)}
    device = choose_device(arguments.device)

    with Progress() as progress:
        a = progress.run("reading", partial(_read, arguments, operation, options, device))
    batch_shape = a.shape[:-2]
    stack = a.reshape(math.prod(batch_shape), *a.shape[-2:])
    results = _factorize(operation, stack, device, options)
    summary = _summary(arguments.file, a, device, results)

    writers: dict[Path, Writer] = {}
    if arguments.output:
        writers[arguments.output] = partial(_save, operation, results, batch_shape)
    if spectrum := command.spectrum:
        values = command.values(results.outputs)[results.good]
        summary += spectrum.figures(values, max(a.shape[-2:])) if values.size else []
        if arguments.plot:
            title = f"{spectrum.title} of {arguments.file.name}"
            writers[arguments.plot] = lambda path: spectrum.plot(path, values, title)
    if failed := np.count_nonzero(~results.good):
        summary.append(("failed", f"{failed:,} of {len(stack):,}"))
    failure = _describe_failures(results, batch_shape)
    if failure and writers and not arguments.keep_failed:
        failure += ". Nothing was written; --keep-failed writes the results all the same"
        writers = {}
    try:
        write_outputs(writers)  # first, so that a closed pipe cannot lose the results
    finally:
        show(fields(summary))
    if writers:
        show(f"wrote {' and '.join(map(str, writers))}")
    if failure:
        raise CommandError(f"{arguments.file}: {failure}")


def _extent(shape: tuple[int, ...], options: dict[str, Any]) -> tuple[int, int]:
    """The shorter and longer side of the largest matrix in a problem, be it input or output."""
    shorter, longer = sorted(shape[-2:])
    return longer if options.get("full_matrices") else shorter, longer


def _matrices_per_call(extent: tuple[int, int], device: Device) -> int:
    """Enough to fill the device, and few enough that progress moves and scratch stays small."""
    shorter, longer = extent
    by_memory = 2**24 // max(shorter * longer, 1)
    by_time = shoal.get_num_threads() * max(1, 2**25 // (shorter**2 * longer + 200))
    return max(1, by_memory if device.is_gpu else min(by_memory, by_time))


def _read(
    arguments: argparse.Namespace, operation: Operation, options: dict[str, Any], device: Device
) -> Array:
    def admit(shape: tuple[int, ...], stored: np.dtype) -> None:
        dtype = inputs.working_dtype(stored, arguments.precision)
        count, extent = math.prod(shape[:-2]), _extent(shape, options)
        size = count * math.prod(extent)
        in_one_call = min(count, _matrices_per_call(extent, device)) * math.prod(extent)
        # Bytes per entry: the input and two outputs, the lean workspace, and the check's scratch.
        operands = dtype.itemsize * (1 if operation.only_output else 5)
        scratch = dtype.itemsize * 4 if operation.only_output else 16 * 5
        needed = size * (stored.itemsize + operands) + in_one_call * scratch
        advice = "; it needs less without --full" if size > math.prod(shape) else ""
        inputs.check_memory(needed, inputs.host_memory(), "this machine", advice)
        if device.is_gpu:
            inputs.check_memory(in_one_call * 2 * operands, device.memory_bytes, device.id, advice)

    operand = operation.operand
    a = inputs.read_matrices(arguments.file, arguments.key, admit, square=operand.is_square)
    stored, working = a.dtype, inputs.working_dtype(a.dtype, arguments.precision)
    if operand is not Operand.HERMITIAN:
        return inputs.convert(a, working)
    if arguments.triangle:  # first, since the other triangle may hold anything
        return inputs.convert(hermitian.mirror(a, arguments.triangle), working)
    try:
        return hermitian.reconcile(inputs.convert(a, working), stored)
    except CommandError as error:
        raise CommandError(f"{arguments.file}: {error}") from error


def _factorize(operation: Operation, a: Array, device: Device, options: dict[str, Any]) -> _Results:
    count = len(a)
    results = _Results(np.zeros(count, np.int32), np.ones(count, bool))
    # An empty batch tells the names, shapes and dtypes of the outputs.
    empty = operation.function(a[:0], **{**options, "backend": "native"})
    named = {operation.only_output: empty} if operation.only_output else empty._asdict()
    for name, output in named.items():
        results.outputs[name] = np.empty((count, *output.shape[1:]), output.dtype)

    def compute(part: slice) -> None:
        solution = solve(operation.function, a[part], device, **options)
        results.seconds += solution.seconds
        results.route = results.route or solution.route
        results.info[part] = solution.info
        for whole, output in zip(results.outputs.values(), solution.outputs, strict=True):
            whole[part] = output
            results.finite[part] &= np.isfinite(output).all(axis=tuple(range(1, output.ndim)))

    def check(part: slice) -> None:
        with np.errstate(all="ignore"):  # failed matrices hold NaN
            errors = operation.errors(a[part], *(x[part] for x in results.outputs.values()))
        good = results.finite[part] & (results.info[part] == 0)
        for name, error in errors.items() if good.any() else ():
            results.worst[name] = float(error[good].max(initial=results.worst.get(name, 0.0)))

    step = _matrices_per_call(_extent(a.shape, options), device)
    with Progress(count) as progress:
        progress.run("starting", partial(warm_up, operation.function, a, device, **options))
        for start in range(0, max(count, 1), step):
            part = slice(start, start + step)
            progress.run(operation.name, partial(compute, part))
            if a.size and not operation.only_output:  # values alone cost too much to check
                progress.run("checking", partial(check, part))
            progress.advance(len(a[part]))
    return results


def _summary(path: Path, a: Array, device: Device, results: _Results) -> Rows:
    count = len(results.info)
    matrices = "1 matrix" if count == 1 else f"{count:,} matrices"
    rows = [
        ("input", f"{path}: {matrices}, {a.shape[-2]} x {a.shape[-1]}, {a.dtype}"),
        ("device", str(device)),
        ("route", results.route),
        ("time", format_seconds(results.seconds)),
    ]
    for name, worst in results.worst.items():
        verdict = "under" if worst < residuals.ERROR_LIMIT else "warning: over"
        bound = f"{verdict} the usual bound of {residuals.ERROR_LIMIT:g}"
        rows.append((f"worst {name}", f"{format_number(worst)} {residuals.UNITS[name]} ({bound})"))
    return rows


def _describe_failures(results: _Results, batch_shape: tuple[int, ...]) -> str:
    failed = ~results.good
    parts = []
    for code in np.unique(results.info[failed]):
        cause = _FAILURES.get(code, f"info {code}") if code else "the result is not finite"
        if not batch_shape:
            return cause
        indices = np.argwhere((failed & (results.info == code)).reshape(batch_shape))
        listed = " ".join(map(str, indices[:_LISTED].tolist()))
        more = f" and {len(indices) - _LISTED:,} more" if len(indices) > _LISTED else ""
        parts.append(f"{cause} at {listed}{more}")
    return "; ".join(parts)


def _save(
    operation: Operation, results: _Results, batch_shape: tuple[int, ...], path: Path
) -> None:
    arrays: dict[str, Any] = {
        name: x.reshape((*batch_shape, *x.shape[1:]))
        for name, x in {**results.outputs, "info": results.info}.items()
    }
    with path.open("wb") as file:
        np.savez(file, format_version=FORMAT_VERSION, operation=operation.name, **arrays)
