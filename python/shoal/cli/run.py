"""`shoal run`: a Python program, with shoal installed in each framework that it imports."""

import argparse
import importlib.abc
import importlib.util
import runpy
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from shoal import _ledger
from shoal.cli.terminal import CommandError, show, table, tell

_GPUS = {"jax": ("cuda", "rocm"), "torch": ("cuda",)}


def add_commands(add_parser: Callable[..., argparse.ArgumentParser]) -> None:
    text = "run a Python program with shoal's kernels under JAX and PyTorch"
    parser = add_parser("run", help=text, description=text)
    parser.set_defaults(run=_run)
    add = parser.add_argument
    add("--report", action="store_true", help="list the calls that shoal took, and those it left")
    add("--cpu", action="store_true", help="take the calls on the CPU too")
    add("-m", dest="module", action="store_true", help="PROGRAM is a module, not a file")
    add("command", nargs=argparse.PARSER, metavar="PROGRAM", help="the program and its arguments")


class _Installer(importlib.abc.MetaPathFinder):
    """Waits for the program's own imports, before which it may set a framework's variables."""

    def __init__(self, *, cpu: bool) -> None:
        self._cpu = ("cpu",) * cpu
        self._unseen = {*_GPUS, *(f"shoal.{name}" for name in _GPUS)}
        self._finding = False

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name not in self._unseen or self._finding:
            return None
        self._finding = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._finding = False
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_install(module: Any) -> None:
                execute(module)
                self.imported(name)

            spec.loader.exec_module = execute_and_install
        return spec

    def imported(self, name: str) -> None:
        self._unseen.discard(name)
        framework = name.removeprefix("shoal.")
        # If it is shoal's own module that imports the framework, this waits for that one's end.
        if hasattr(adapter := importlib.import_module(f"shoal.{framework}"), "install"):
            adapter.install((*_GPUS[framework], *self._cpu))


def _report(entries: Counter[_ledger.Entry], *, cpu: bool) -> None:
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


def _execute(program: str, *, module: bool) -> None:
    try:
        if module:
            runpy.run_module(program, run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(program, run_name="__main__")
    except (Exception, KeyboardInterrupt) as error:  # the program's own: shown as Python would
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals["__name__"] in (__name__, "runpy"):
            frames = frames.tb_next
        traceback.print_exception(error.with_traceback(frames))
        raise SystemExit(1 if isinstance(error, Exception) else 130) from None


def _run(arguments: argparse.Namespace) -> None:
    command = arguments.command[arguments.command[0] == "--" :]
    program = command[0]
    if not (arguments.module or Path(program).exists()):
        raise CommandError(f"cannot run {program}: there is no such file")
    sys.argv = command
    sys.path[0] = str(Path.cwd() if arguments.module else Path(program).resolve().parent)
    installer = _Installer(cpu=arguments.cpu)
    sys.meta_path.insert(0, installer)
    for name in _GPUS.keys() & sys.modules.keys():
        installer.imported(name)
    if arguments.report:
        _ledger.entries = Counter()
    try:
        _execute(program, module=arguments.module)
    finally:
        if _ledger.entries is not None:
            _report(_ledger.entries, cpu=arguments.cpu)
