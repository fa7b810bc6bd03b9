"""What `shoal run` has Python do before the program starts. Until the program imports a framework,
this imports neither shoal nor NumPy, whose libraries read their variables once."""

import atexit
import contextlib
import importlib
import importlib.util
import os
import sys
from collections import Counter
from typing import Any

_GPUS = {"jax": ("cuda", "rocm"), "torch": ("cuda",)}


class _Installer:
    """A finder that waits for the program's own imports."""

    def __init__(self, *, cpu: bool, report: bool) -> None:
        self._cpu, self._process = cpu, os.getpid()
        self._entries: Counter[Any] | None = Counter() if report else None
        self._unseen = {"shoal", *_GPUS, *(f"shoal.{name}" for name in _GPUS)}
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
                self._imported(name)

            spec.loader.exec_module = execute_and_install
        return spec

    def _imported(self, name: str) -> None:
        self._unseen.discard(name)
        if name == "shoal":
            importlib.import_module("shoal._ledger").__dict__["entries"] = self._entries
            return
        framework = name.removeprefix("shoal.")
        try:
            # If it is shoal's own module that imports the framework, this waits for that one's end.
            if hasattr(adapter := importlib.import_module(f"shoal.{framework}"), "install"):
                adapter.install((*_GPUS[framework], *["cpu"] * self._cpu))
        except Exception as error:  # the program's own import must not fail for our sake
            print(f"shoal: {framework} keeps its own kernels: {error}", file=sys.stderr)

    def report(self) -> None:
        if self._entries is not None and os.getpid() == self._process:
            importlib.import_module("shoal.cli.run").report(self._entries, cpu=self._cpu)


def _start() -> None:
    """Leaves no trace in the environment, and runs the sitecustomize that this one has hidden."""
    options = os.environ.pop("_SHOAL_RUN").split()
    if others := os.environ.pop("PYTHONPATH").partition(os.pathsep)[2]:
        os.environ["PYTHONPATH"] = others
    sys.path.remove(os.path.dirname(__file__))
    installer = _Installer(cpu="cpu" in options, report="report" in options)
    sys.meta_path.insert(0, installer)
    atexit.register(installer.report)
    this = sys.modules.pop(__name__)
    with contextlib.suppress(ModuleNotFoundError):
        importlib.import_module(__name__)
    sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    _start()
