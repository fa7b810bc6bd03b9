"""`shoal eig FILE`, and the same command for each other operation in the table."""

import argparse
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from shoal.cli import figures, file_options, hermitian, plots, residuals, summary
from shoal.cli.devices import Array, Device, add_device_options, choose_device, solve, warm_up
from shoal.cli.figures import Figure, Rows
from shoal.cli.formats.detect import FORMATS
from shoal.cli.inputs import name_of
from shoal.cli.operations import OPERATIONS, Command, Flag, Operand, Operation
from shoal.cli.outputs import Writer, write_outputs
from shoal.cli.problems import Problems, Reader, Source, given_files
from shoal.cli.saving import FOR_ALL, Answer, Target
from shoal.cli.terminal import CommandError, Progress, format_number, format_seconds, show

_NOT_FINITE, _OUTSIDE = -1, -3
_FAILURES = {
    0: "the result is not finite",
    -1: "NaN or infinity in the input",
    -2: "no convergence",
}
_LISTED = 6


def add_commands(add_parser: Callable[..., argparse.ArgumentParser]) -> None:
    for operation in OPERATIONS.values():
        if command := operation.command:
            name = command.name or operation.name
            parser = add_parser(name, help=command.help, description=command.help)
            _add_arguments(parser, operation, command)


def _parsing(flag: Flag) -> dict[str, Any]:
    if flag.choices:
        return {"choices": flag.choices}
    if flag.value:
        return {"action": "store_const", "const": flag.value}
    return {"type": float, "required": flag.required}


def _add_arguments(parser: argparse.ArgumentParser, operation: Operation, command: Command) -> None:
    run = partial(_run, operation, command)
    parser.set_defaults(run=run, plot=None, values_only=False, hermitian=False, triangle=None)
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help=f"{FORMATS}; - is standard input")
    add("--key", help="the array to read, where a file has several")
    for file in command.files:
        name, count = file.name.upper(), "?" if file.optional else None
        add(file.name, type=Path, metavar=name, nargs=count, help=file.help)
        text = f"the same for {name}, which may be the same file"
        add(f"--key-{file.name}", metavar="KEY", help=text)
    if command.figures and command.figures.plot:
        add("--plot", type=Path, metavar="IMAGE", help="draw the spectrum (.png, .pdf or .svg)")
    exclusive = parser.add_mutually_exclusive_group() if command.values_only else parser
    if command.values_only:
        exclusive.add_argument("--values-only", action="store_true", help="compute no vectors")
    for flag in command.flags:
        exclusive.add_argument(f"--{flag.name}", help=flag.help, **_parsing(flag))
    if operation.operand.is_hermitian or any(flag.name == "hermitian" for flag in command.flags):
        text = "read this triangle alone (default: both, which must agree)"
        add("--triangle", choices=hermitian.TRIANGLES, help=text)
    add("--precision", choices=("single", "double"), help="(default: the file's)")
    file_options.add_file_options(parser, [file.name for file in command.files])
    add_device_options(parser)


@dataclass
class _Results:
    """For a flat stack of matrices."""

    info: Array
    good: Array
    outputs: dict[str, Array] = field(default_factory=dict)
    worst: dict[str, float] = field(default_factory=dict)
    values: list[Array] = field(default_factory=list)  # for the figures, from each call
    seconds: float = 0.0
    route: str = ""


def _run(operation: Operation, command: Command, arguments: argparse.Namespace) -> None:
    if arguments.hermitian:
        operation = replace(operation, operand=Operand.HERMITIAN)
    if arguments.triangle and not operation.operand.is_hermitian:
        raise CommandError("--triangle goes with --hermitian")
    files = [file.path for file in given_files(command, arguments)]
    targets = file_options.checked_targets(arguments, files)
    if command.values_only and arguments.values_only:
        operation = OPERATIONS[command.values_only]
    given = {flag.option: getattr(arguments, flag.name) for flag in command.flags}
    options = {**operation.options, "backend": arguments.backend}
    options |= {option: value for option, value in given.items() if value is not None}
    device = choose_device(arguments.device)

    with Progress() as progress:
        reader = Reader(arguments, operation, command, options, device)
        problems = progress.run("reading", reader.read)
    results = _allocate(operation, problems, options)
    answer = _answer(operation, problems, results)
    for target in targets:
        target.check(answer)
    _factorize(operation, command, problems, device, options, results)
    values = np.concatenate(results.values) if results.values else np.empty((0, 0))
    rows = _summary(operation, problems, device, results)
    rows += (
        command.figures.rows(values, problems.stacks[0]) if command.figures and values.size else []
    )
    rows += _closing_figures(operation, results)

    writers: dict[Path, Writer] = {target.path: partial(target.write, answer) for target in targets}
    if arguments.plot and command.figures and (plot := command.figures.plot):
        title = plots.title_for(command.figures.title, name_of(Path(arguments.file.name)))
        writers[arguments.plot] = lambda path: plot(path, values, title)
    failure = _describe_failures(command, results, problems.batch_shape)
    if failure and writers and not arguments.keep_failed:
        failure += ". Nothing was written; --keep-failed writes the results all the same"
        writers = {}
    written: list[Path] = []
    try:
        write_outputs(writers)
        written += writers
    finally:
        small = {} if failure else summary.small_results(answer)
        if arguments.json:
            parts = {"results": small, "wrote": list(map(str, written)), "error": failure or None}
            summary.show_json(rows, **_facts(answer, problems, results), **parts)
        else:
            summary.show_text(rows, small)
    if written and not arguments.json:
        show(_describe_written(written, targets, answer))
    if failure:
        raise CommandError(f"{' and '.join(map(name_of, files))}: {failure}")


def _allocate(operation: Operation, problems: Problems, options: dict[str, Any]) -> _Results:
    stacks, count = problems.stacks, len(problems.stacks[0])
    results = _Results(np.zeros(count, np.int32), np.ones(count, bool))
    # An empty batch tells the names, shapes and dtypes of the outputs.
    empty = operation.function(*(x[:0] for x in stacks), **{**options, "backend": "native"})
    named = {operation.only_output: empty} if operation.only_output else empty._asdict()
    for name, output in named.items():
        results.outputs[name] = np.empty((count, *output.shape[1:]), output.dtype)
    return results


def _answer(operation: Operation, problems: Problems, results: _Results) -> Answer:
    """Of views, which show the results once they are computed."""
    arrays = {
        name: x.reshape((*problems.batch_shape, *x.shape[1:]))
        for name, x in {**results.outputs, "info": results.info}.items()
    }
    if problems.has_vector:
        arrays["x"] = arrays["x"][..., 0]
    return Answer(operation.calls or operation.name, problems.batch_shape, arrays)


def _throughout(test: Callable[[Array], Array], stacks: Iterable[Array]) -> Array:
    """For each matrix, whether all of its entries in every stack pass."""
    return np.asarray(np.all([test(x).all(axis=tuple(range(1, x.ndim))) for x in stacks], axis=0))


def _factorize(
    operation: Operation,
    command: Command,
    problems: Problems,
    device: Device,
    options: dict[str, Any],
    results: _Results,
) -> None:
    stacks, count = problems.stacks, len(problems.stacks[0])
    # A user's rtol drops more than rounding would, so the equations no longer hold.
    is_checked = operation.unit and not options.get("rtol")
    errors = operation.errors_with(options)
    inputs = {source.name: x for source, x in zip(problems.sources, stacks, strict=True)}

    def compute(part: slice) -> None:
        operands = [x[part] for x in stacks]
        solution = solve(operation.function, operands, device, **options)
        results.seconds += solution.seconds
        results.route = results.route or solution.route
        for whole, output in zip(results.outputs.values(), solution.outputs, strict=True):
            whole[part] = output
        # The library lets a NaN spread through LU or QR, and an infinity may even vanish there.
        info = results.info[part] = np.where(
            _throughout(np.isfinite, operands), solution.info, _NOT_FINITE
        )
        results.good[part] = (info == 0) & _throughout(np.isfinite, solution.outputs)
        if not command.breakdown:  # singular, and the logarithm of its determinant is -inf
            results.good[part] |= (info > 0) & _throughout(lambda x: ~np.isnan(x), solution.outputs)

    def check(part: slice) -> None:
        good = results.good[part]
        everything = {**inputs, **results.outputs}
        arrays = {name: x[part] if good.all() else x[part][good] for name, x in everything.items()}
        with np.errstate(all="ignore"):
            for name, error in errors(*arrays.values()).items() if is_checked else ():
                results.worst[name] = float(error.max(initial=results.worst.get(name, 0.0)))
            if command.figures:
                results.values.append(command.figures.values(arrays))

    step = problems.matrices_per_call
    with Progress(count) as progress:
        progress.run("starting", partial(warm_up, operation.function, stacks, device, **options))
        for start in range(0, max(count, 1), step):
            part = slice(start, start + step)
            progress.run(operation.name, partial(compute, part))
            if stacks[0].size and results.good[part].any():
                progress.run("checking", partial(check, part))
            progress.advance(len(results.good[part]))


def _describe_source(source: Source, dtype: np.dtype) -> str:
    if source.array.ndim == 1:
        return f"{name_of(source.path)}: a vector of {len(source.array)}, {dtype}"
    *batch, rows, columns = source.array.shape
    matrices = "1 matrix" if math.prod(batch) == 1 else f"{math.prod(batch):,} matrices"
    return f"{name_of(source.path)}: {matrices}, {rows} x {columns}, {dtype}"


def _summary(operation: Operation, problems: Problems, device: Device, results: _Results) -> Rows:
    sources = [_describe_source(source, problems.stacks[0].dtype) for source in problems.sources]
    labels = ["input", *(source.name.upper() for source in problems.sources[1:])]
    rows = [
        *map(Figure, labels, sources),
        Figure("device", str(device), device.id),
        Figure("route", results.route, results.route.partition(",")[0]),
        Figure("time", format_seconds(results.seconds), results.seconds, "seconds"),
    ]
    for name, worst in results.worst.items():
        verdict = "under" if worst < residuals.ERROR_LIMIT else "warning: over"
        bound = f"{verdict} the usual bound of {residuals.ERROR_LIMIT:g}"
        unit = "n eps" if name == "orthogonality" else operation.unit
        rows.append(Figure(f"worst {name}", f"{format_number(worst)} {unit} ({bound})", worst))
    return rows


def _closing_figures(operation: Operation, results: _Results) -> Rows:
    rows, outputs = [], results.outputs
    if operation.right_hand_sides and outputs["x"].shape[::2] == (1, 1) and results.good.all():
        rows.append(summary.solution(outputs["x"]))
    if "count" in outputs and results.good.any():
        rows.append(figures.count("sorted first", outputs["count"][results.good]))
    if failed := np.count_nonzero(~results.good):
        rows.append(Figure("failed", f"{failed:,} of {len(results.good):,}"))
    return rows


def _facts(answer: Answer, problems: Problems, results: _Results) -> dict[str, Any]:
    """What a script gets in place of the summary's sentences."""
    sources = {
        source.name: {"file": str(source.path), "shape": source.array.shape, "notes": source.notes}
        for source in problems.sources
    }
    return {
        "operation": answer.operation,
        "inputs": sources,
        "dtype": problems.stacks[0].dtype.name,
        "matrices": len(results.good),
        "failed": np.count_nonzero(~results.good),
    }


def _describe_written(paths: list[Path], targets: list[Target], answer: Answer) -> str:
    singles = {t.path: t.names(answer)[0] for t in targets if t.suffix not in FOR_ALL}
    told = [str(path) for path in paths if path not in singles]
    told += [f"{name} to {path}" for path, name in singles.items()]
    saved = {name for target in targets for name in target.names(answer)}
    left = [name for name in answer.arrays if name not in {*saved, "info"}] if singles else []
    advice = f"; --save NAME OUT writes {' or '.join(left)}" if left else ""
    return f"wrote {' and '.join(told)}{advice}"


def _describe_failures(command: Command, results: _Results, batch_shape: tuple[int, ...]) -> str:
    failed, kinds = ~results.good, np.minimum(results.info, 1 if command.breakdown else 0)
    causes, parts = {**_FAILURES, _OUTSIDE: command.outside}, []
    for kind in np.unique(kinds[failed]):
        found = failed & (kinds == kind)
        pivots = " or ".join(map(str, np.unique(results.info[found][:_LISTED])))
        cause = causes.get(kind) or str(command.breakdown).format(pivots)
        if not batch_shape:
            return cause
        indices = np.argwhere(found.reshape(batch_shape))
        listed = " ".join(map(str, indices[:_LISTED].tolist()))
        more = f" and {len(indices) - _LISTED:,} more" if len(indices) > _LISTED else ""
        parts.append(f"{cause} at {listed}{more}")
    return "; ".join(parts)
