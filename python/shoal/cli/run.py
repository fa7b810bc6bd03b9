"""`shoal run`: a Python program, with shoal installed in each framework that it imports.

A new interpreter takes this one's place and runs the program just as `python` would, with nothing
imported yet. It finds the hook in the folder `startup`.
"""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

from shoal import _ledger
from shoal.cli.terminal import CommandError, show, table, tell


def add_commands(add_parser: Callable[..., argparse.ArgumentParser]) -> None:
    text = "run a Python program with shoal's kernels under JAX and PyTorch"
    parser = add_parser("run", help=text, description=text)
    parser.set_defaults(run=_run)
    add = parser.add_argument
    add("--report", action="store_true", help="list the calls that shoal took, and those it left")
    add("--cpu", action="store_true", help="take the calls on the CPU too")
    add("-m", dest="module", action="store_true", help="PROGRAM is a module, not a file")
    add("command", nargs=argparse.PARSER, metavar="PROGRAM", help="the program and its arguments")


def report(entries: Counter[_ledger.Entry], *, cpu: bool) -> None:
    for taken, title, last in (True, "Taken by shoal", "route"), (False, "Left", "because"):
        rows = [
            [e.framework, e.operation, e.dtype, " ".join(map(str, e.shapes)), e.how, f"{count:,}"]
            for e, count in entries.most_common()
            if e.taken == taken
        ]
        if rows:
            headers = ["framework", "operation", "dtype", "shapes", last, "times"]
            with redirect_stdout(sys.stderr):
                show("", title, table(headers, rows, numbers_from=5))
    if any(entry.framework == "jax" for entry in entries):
        tell("a call in JAX is counted when it is compiled, not each time that it runs")
    if not entries:
        tell(f"no call came to shoal{'' if cpu else '; those on a CPU do only with --cpu'}")


def _interpreter_options() -> list[str]:
    """Such as -u, from before `-m shoal`. Those that would hide the hook are left out."""
    options = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv)]
    if options and options[-1][0] == "-" and options[-1][-1] in "mc":
        options[-1] = options[-1][:-1]
    return [option for option in options if option not in ("-", "-E", "-I", "-S")]


def _run(arguments: argparse.Namespace) -> None:
    command = arguments.command[arguments.command[0] == "--" :]
    if not (arguments.module or Path(command[0]).exists()):
        raise CommandError(f"cannot run {command[0]}: there is no such file")
    paths = [str(Path(__file__).with_name("startup")), *filter(None, [os.getenv("PYTHONPATH")])]
    variables = {
        "PYTHONPATH": os.pathsep.join(paths),
        "_SHOAL_RUN": "cpu " * arguments.cpu + "report" * arguments.report,
    }
    line = [sys.executable, *_interpreter_options(), "-m" if arguments.module else "--", *command]
    os.execve(sys.executable, line, os.environ | variables)
