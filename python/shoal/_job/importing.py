"""Waits for a program's own imports, so that shoal never imports a framework first."""

import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

LIBRARIES = ("jax", "torch", "cupy", "cupyx.scipy.linalg", "numpy", "scipy.linalg")
# Each of these imports one of those, and is of no use before it has ended too.
_IMPORTERS = ("cupyx", "shoal", "shoal.jax", "shoal.torch", "shoal.cupy", "shoal.numpy")


class _Imports(threading.local):
    depth = 0
    ended: tuple[str, ...] = ()


class ImportHook:
    """Calls `arrived` once with the name of each of the `libraries`, as soon as it can be used."""

    def __init__(
        self, arrived: Callable[[str], None], libraries: Sequence[str] = LIBRARIES
    ) -> None:
        self._arrived, self._libraries = arrived, libraries
        self._awaited = set(libraries)
        self._imports = _Imports()

    def start(self) -> None:
        # A new list, since another thread may be walking the old one.
        sys.meta_path = [self, *sys.meta_path]
        for name in [name for name in self._libraries if sys.modules.get(name)]:
            self._announce(name)

    def stop(self) -> None:
        self._awaited.clear()
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        finders = sys.meta_path
        if not (name in self._awaited or name in _IMPORTERS) or self not in finders:
            return None
        later = (f for f in finders[finders.index(self) + 1 :] if hasattr(f, "find_spec"))
        spec: Any = next(filter(None, (f.find_spec(name, path, target) for f in later)), None)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: self._execute(execute, module)
        return spec

    def _execute(self, execute: Callable[[Any], None], module: Any) -> None:
        imports = self._imports
        imports.depth += 1
        try:
            execute(module)
            imports.ended += (module.__name__,)
        finally:
            imports.depth -= 1
            if not imports.depth:
                ended, imports.ended = imports.ended, ()
                for name in ended:
                    self._announce(name)

    def _announce(self, name: str) -> None:
        if name in self._awaited:
            self._awaited.discard(name)
            self._arrived(name)
