"""`shoal run`: a Python program, with shoal installed in each framework that it imports.

A new interpreter takes this one's place and runs the program just as `python` would, with nothing
imported yet. It and its children find the hook in the folder `startup`.
"""

import argparse
import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path

from shoal import _declining, _job
from shoal.cli.terminal import CommandError


def add_commands(add_parser: Callable[..., argparse.ArgumentParser]) -> None:
    text = "run a Python program with shoal's kernels under NumPy, SciPy, JAX, PyTorch and CuPy"
    parser = add_parser("run", help=text, description=text)
    parser.set_defaults(run=_run)
    add = parser.add_argument
    add("--report", action="store_true", help="list the calls that shoal took, and those it left")
    add("--cpu", action="store_true", help="take all of JAX's and PyTorch's calls on the CPU")
    add("-m", dest="module", action="store_true", help="PROGRAM is a module, not a file")
    add("command", nargs=argparse.PARSER, metavar="PROGRAM", help="the program and its arguments")


def _interpreter_options() -> list[str]:
    """Such as -u, from before `-m shoal`. Those that would hide the hook are left out."""
    options = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv)]
    if options and options[-1][0] == "-" and options[-1][-1] in "mc":
        options[-1] = options[-1][:-1]
    return [option for option in options if option not in ("-", "-E", "-I", "-S")]


def _hint(interpreter: str, words: list[str], flags: list[str]) -> str:
    """The command that was meant by `shoal run python ...`."""
    if words and words[0].startswith("-") and words[0] != "-m":
        return f"give Python's options first, as in `{interpreter} -u -m shoal run PROGRAM`"
    return f"try `{shlex.join(['shoal', 'run', *flags, *(words or ['PROGRAM'])])}`"


def _find(program: str, words: list[str], flags: list[str]) -> str:
    """A file, a folder, or a command that is written in Python, such as torchrun."""
    path = Path(program)
    if re.fullmatch(r"python[\d.]*t?", path.name) and not (path / "__main__.py").exists():
        hint = _hint(program, words, flags)
        raise CommandError(f"`shoal run` takes the place of {path.name}: {hint}")
    if path.exists():
        return program
    if command := shutil.which(program, path=sysconfig.get_path("scripts")) or shutil.which(
        program
    ):
        with open(command, "rb") as file:
            # Where the interpreter's path is long, an installer starts it from sh.
            if re.match(rb"#!(.*|/bin/sh\n'''exec' .*)python", file.read(1024)):
                return command
        raise CommandError(f"cannot run {program}: it is not a Python program")
    raise CommandError(f"cannot run {program}: there is no such file")


def _run(arguments: argparse.Namespace) -> None:
    program, *words = arguments.command[arguments.command[0] == "--" :]
    flags = [f"--{flag}" for flag in ("report", "cpu") if getattr(arguments, flag)]
    start = ["-m", program] if arguments.module else ["--", _find(program, words, flags)]
    variables = _job.new_environment(
        cpu="all" if arguments.cpu else "none" if _declining.has_a_gpu() else "faster",
        report=arguments.report,
    )
    line = [sys.executable, *_interpreter_options(), *start, *words]
    os.execve(sys.executable, line, os.environ | variables)
