"""Sees the linear algebra calls that never come to shoal, without changing what they run.

Products and norms are left out: shoal has none, and they would hide the rest.
"""

import contextlib
import functools
import inspect
import threading
from collections import Counter
from collections.abc import Callable
from importlib import import_module
from typing import Any

from shoal import _ledger, _patching

Stop = Callable[[], None]

IGNORED = frozenset(
    {"cross", "khatri_rao", "kron", "matmul", "matmul_toeplitz", "matrix_power", "multi_dot"}
    | {"outer", "tensordot", "vecdot", "norm", "matrix_norm", "vector_norm", "trace"}
    | {"bandwidth", "diagonal", "diagsvd", "ishermitian", "issymmetric", "matrix_transpose"}
    | {"vander", "find_best_blas_type", "get_blas_funcs", "get_lapack_funcs"}
)
_TITLES = {"numpy": "NumPy", "scipy": "SciPy"}


def watched(framework: str, operation: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        def record() -> None:
            title = None if framework in _ledger.installed else _TITLES.get(framework)
            if operands := _ledger.arrays([*arguments, *options.values()]):
                how = f"not installed for {title or 'this operation'}"
                _ledger.record(framework, operation, operands, taken=False, how=how)

        with _ledger.accounting(record, (framework, operation)):
            return function(*arguments, **options)

    return call


def _watch_functions(framework: str, name: str) -> Stop:
    """In place, since pickle and other libraries know a function by its identity."""
    operations = {
        function: operation
        for operation, function in reversed(vars(import_module(name)).items())  # aliases come last
        if inspect.isfunction(function) and operation[0] != "_" and operation not in IGNORED
        if not function.__module__.endswith("_special_matrices")
    }
    with contextlib.ExitStack() as undo:
        for function, operation in operations.items():
            wrap = functools.partial(watched, framework, operation)
            undo.callback(_patching.surround(function, wrap))
        return undo.pop_all().close


_WATCHERS: dict[str, Callable[[], Stop]] = {
    "jax": lambda: import_module("shoal.jax._watch").watch(),
    "torch": lambda: import_module("shoal.torch._watch").watch(),
    "cupy": lambda: _watch_functions("cupy", "cupy.linalg"),
    "cupyx.scipy.linalg": lambda: _watch_functions("cupy", "cupyx.scipy.linalg"),
    "numpy": lambda: import_module("shoal.numpy._watch").watch(),
    "scipy.linalg": lambda: _watch_functions("scipy", "scipy.linalg"),
}
_users: Counter[str] = Counter()
_stops: dict[str, Stop] = {}
_lock = threading.RLock()


def start(library: str) -> None:
    """Reports may overlap, so each `start` has its own `stop`."""
    with _lock:
        _users[library] += 1  # first, since a watcher's imports may lead here again
        try:
            if _users[library] == 1:
                _stops[library] = _WATCHERS[library]()
        except BaseException:
            _users[library] -= 1
            raise


def stop(library: str) -> None:
    with _lock:
        _users[library] -= 1
        if not _users[library]:
            _stops.pop(library)()
