"""A program and all its children under `shoal run` or `%load_ext shoal`.

Each new interpreter of a job loads this package by its path, before the program starts. So it
imports neither shoal nor NumPy, whose libraries read their variables once, until the program
imports a framework. That interpreter may not even have them.
"""

import os
import sys
from collections import Counter
from importlib import import_module
from typing import Any, Literal

from .importing import LIBRARIES, ImportHook
from .journal import Journal

VARIABLE = "_SHOAL_RUN"

_STARTUP = os.path.join(os.path.dirname(os.path.dirname(__file__)), "cli", "startup")
# The devices that `install` is given. CuPy's and NumPy's take none.
_GPUS = {"jax": ("cuda", "rocm"), "torch": ("cuda",), "cupy": (), "numpy": ()}
# The `shoal` command checks and times shoal against the frameworks, so they stay as they are there.
_COMMAND = "shoal.cli"


def new_environment(*, cpu: Literal["all", "faster", "none"], report: bool) -> dict[str, str]:
    """The variables of a new job whose first process is this one. It may be inside another.

    `cpu` says which of JAX's and PyTorch's calls on a CPU it takes.
    """
    paths = os.getenv("PYTHONPATH", "").split(os.pathsep) if os.getenv("PYTHONPATH") else []
    settings = f"{cpu} {report:d} {Journal.create().address} {os.getenv(VARIABLE, '')}"
    return {
        "PYTHONPATH": os.pathsep.join([_STARTUP, *(path for path in paths if path != _STARTUP)]),
        VARIABLE: settings.strip(),
    }


class Job:
    """This process's part in one.

    The journal's items are ("call", *entry), ("installed", framework) and ("failed", message).
    """

    def __init__(self, settings: str) -> None:
        cpu, report, address, *outer = settings.split(" ", 3)
        self._cpu, self._report = cpu, report == "1"
        self._journal, self._outer = Journal(address), Job(outer[0]) if outer else None
        awaited = LIBRARIES if _COMMAND in sys.modules else (*LIBRARIES, _COMMAND)
        self._hook = ImportHook(self._arrived, awaited)
        self._watched: list[str] = []
        self._adapters: list[Any] = []
        self._told: set[str] = set()
        self._ledger: Any = None

    @property
    def began_here(self) -> bool:
        return self._journal.is_mine

    def start(self) -> None:
        self._hook.start()

    def stop(self) -> None:
        self._hook.stop()
        if self._ledger:
            self._ledger.stop_listening(self._heard)
        while self._watched:
            import_module("shoal._watching").stop(self._watched.pop())
        while self._adapters:
            self._adapters.pop().uninstall()

    def _arrived(self, library: str) -> None:
        if library == _COMMAND:
            self.stop()
            return
        try:
            if library in _GPUS:
                self._listen()
                self._install(library)
            if self._report:
                self._listen()
                import_module("shoal._watching").start(library)
                self._watched.append(library)
        except Exception as error:  # the program's own import must not fail for our sake
            if library in _GPUS:
                self._failed(f"{library} keeps its own kernels in {sys.executable}: {error}")

    def _listen(self) -> None:
        if not self._ledger:
            ledger = import_module("shoal._ledger")
            ledger.listen(self._heard, counts=self._report)
            self._ledger = ledger

    def _install(self, framework: str) -> None:
        adapter, gpus = import_module(f"shoal.{framework}"), _GPUS[framework]
        adapter.install(*[(*gpus, *["cpu"] * (self._cpu == "all"))] if gpus else [])
        self._adapters.append(adapter)
        if gpus and self._cpu == "faster":
            import_module(f"shoal.{framework}._install").install_where_faster()
        self._journal.add(("installed", framework))

    def _failed(self, message: str) -> None:
        """A child's output may be its parent's input, so the first process speaks for it."""
        self._journal.add(("failed", message))
        if self.began_here:
            self._told.add(message)
            print(f"shoal: {message}", file=sys.stderr)

    def _heard(self, entry: Any) -> None:
        if not self._report:  # it is enough to know that a call was taken, or else the reasons
            entry = entry._replace(dtype="", shapes=())
            if entry.taken:
                self._ledger.stop_listening(self._heard)
        self._journal.add(("call", *entry))

    def finish(self, *, crashed: bool = False) -> str:
        """What the first process has to tell at its end. A traceback is best left as the last."""
        counts = self._journal.close()
        for item, times in counts.items() if self._outer else ():
            self._outer._journal.add(item, times)  # type: ignore[union-attr]
        failures = [item[1] for item in counts if item[0] == "failed"]
        lines = [f"shoal: {message}" for message in failures if message not in self._told]
        calls = Counter({item[1:]: times for item, times in counts.items() if item[0] == "call"})
        if self._report and calls:
            lines += ["", str(import_module("shoal._report").Report(calls))]
        installed = {item[1] for item in counts if item[0] == "installed"}
        explained = (failures and installed <= {"numpy"}) or (crashed and not self._report)
        if not explained and not any(taken for *_, taken, _ in calls):
            lines.append(f"shoal: took no call: {self._why(calls, installed)}")
        return "".join(f"{line}\n" for line in lines)

    def _why(self, left: Counter[Any], installed: set[str]) -> str:
        if not installed:
            return "the program imported none of NumPy, JAX, PyTorch and CuPy"
        leaves_cpu = self._cpu == "none" and bool(installed & {"jax", "torch"})
        hint = "; JAX's and PyTorch's on a CPU are taken only with --cpu" * leaves_cpu
        reasons = [(framework, op, why) for (framework, op, *_, why), _ in left.most_common()]
        if reasons:
            framework, op, why = min(reasons, key=lambda each: each[0] in ("numpy", "scipy"))
            return f"{op} stayed with {framework} ({why}){hint * ('CPU' in why)}"
        return f"the program made none that shoal would run faster{hint}"
