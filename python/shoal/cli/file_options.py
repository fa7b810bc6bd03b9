"""The options that say how a command's files are read, and where its results go."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from shoal.cli import plots
from shoal.cli.formats.detect import STANDARD_INPUT
from shoal.cli.formats.request import Layout
from shoal.cli.outputs import check_output
from shoal.cli.saving import FOR_ALL, FOR_ONE, Target
from shoal.cli.terminal import CommandError


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a count, got {text!r}")
    return int(text)


# One for each field of a `Layout`.
_LAYOUT: dict[str, dict[str, Any]] = {
    "skip-rows": {"type": _count, "metavar": "N", "help": "the lines above a table's entries"},
    "skip-columns": {"type": _count, "metavar": "N", "help": "the columns to their left"},
    "decimal": {"choices": ("point", "comma"), "help": "a table's decimal mark"},
    "batch-axes": {
        "choices": ("first", "last"),
        "help": "in a .mat: last for MATLAB's pages, first for NumPy's stacks",
    },
}


def add_file_options(parser: argparse.ArgumentParser, others: Sequence[str]) -> None:
    """`others` are the names of the files after the first."""
    add = parser.add_argument_group("results").add_argument
    text = "save all the results (.npz, .mat), or the main one (.npy, .csv, .mtx)"
    add("-o", "--output", type=Path, metavar="OUT", help=text)
    text = "save the result NAME (.npy, .csv, .mtx); may be repeated"
    add("--save", nargs=2, action="append", default=[], metavar=("NAME", "OUT"), help=text)
    add("--json", action="store_true", help="print the summary as JSON")
    add("--keep-failed", action="store_true", help="write the files even if matrices fail")
    text = " ".join(f"For {name.upper()}, add -{name}: --skip-rows-{name}." for name in others)
    add = parser.add_argument_group("if FILE is ambiguous", text or None).add_argument
    for flag, parsing in _LAYOUT.items():
        add(f"--{flag}", **parsing)
        hidden: dict[str, Any] = parsing | {"help": argparse.SUPPRESS}
        for name in others:
            add(f"--{flag}-{name}", **hidden)


def layout(arguments: argparse.Namespace, ending: str) -> Layout:
    return Layout(*(getattr(arguments, f"{flag}{ending}".replace("-", "_")) for flag in _LAYOUT))


def checked_targets(arguments: argparse.Namespace, files: list[Path]) -> list[Target]:
    """The files for the results. Raises now if one of them, or the plot, could not be written."""
    if files.count(STANDARD_INPUT) > 1:
        raise CommandError("only one of the files can be standard input")
    sources = [Path("/dev/stdin") if path == STANDARD_INPUT else path for path in files]
    targets = [Target(arguments.output, None)] if arguments.output else []
    targets += [Target(Path(path), name) for name, path in arguments.save]
    for target in targets:
        check_output(target.path, FOR_ALL + FOR_ONE if target.name is None else FOR_ONE, *sources)
    paths = [target.path for target in targets]
    if arguments.plot:
        plots.check_plot(arguments.plot, *sources)
        paths.append(arguments.plot)
    if len({path.resolve() for path in paths}) < len(paths):
        raise CommandError("two results cannot be written to one file")
    return targets
