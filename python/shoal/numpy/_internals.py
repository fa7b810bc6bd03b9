"""Every name that shoal takes from NumPy or SciPy without a promise of stability. Each has a test.

`numpy.linalg` checks its operands, calls a ufunc of `_umath_linalg` in double precision, and casts
and wraps the results. shoal stands in for the ufuncs, so all the rest stays NumPy's.
"""

import ctypes
import functools
import pkgutil
from collections.abc import Callable, Mapping
from importlib import import_module
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

Wrap = Callable[[Any], Any]

_linalg: Any = import_module("numpy.linalg._linalg")
_umath_linalg: Any = import_module("numpy.linalg._umath_linalg")

UFUNCS = {name: each for name, each in vars(_umath_linalg).items() if isinstance(each, np.ufunc)}
SECOND_HALVES = ("qr_reduced", "qr_complete")
"""The ufuncs that only finish another's work."""

QRResult = _linalg.QRResult

# For each of these public functions, the one that it calls once it has unpacked its first argument.
_UNPACKED = {
    "cho_solve": "scipy.linalg._decomp_cholesky:_cho_solve",
    "lu_solve": "scipy.linalg._decomp_lu:_lu_solve",
    "solve_banded": "scipy.linalg._basic:_solve_banded",
}

_THREAD_COUNTERS = (
    "scipy_openblas_get_num_threads64_",
    "scipy_openblas_get_num_threads",
    "openblas_get_num_threads64_",
    "openblas_get_num_threads",
    "MKL_Get_Max_Threads",
    "flexiblas_get_num_threads",
    "bli_thread_get_num_threads",
)

_layers: dict[str, Mapping[str, Wrap]] = {"install": {}, "report": {}}


def operation_of(ufunc: str) -> str:
    return ufunc.partition("_")[0].removesuffix("1")


def _called_from_numpy(ufunc: Any) -> Any:
    """A ufunc's warning belongs to the module that calls it, and programs filter by that."""

    def call(*operands: Any, **options: Any) -> Any:
        return ufunc(*operands, **options)

    return FunctionType(call.__code__, vars(_linalg), closure=call.__closure__)


def wrap_ufuncs(layer: str, wraps: Mapping[str, Wrap]) -> None:
    """Sets what "install", or "report" around that, puts around the ufuncs of these names."""
    _layers[layer] = wraps
    wrapped: dict[str, Any] = {}
    for each in _layers.values():
        for name in each.keys() & UFUNCS.keys():
            wrapped[name] = each[name](wrapped.get(name) or _called_from_numpy(UFUNCS[name]))
    seen = SimpleNamespace(**vars(_umath_linalg) | wrapped)
    _linalg._umath_linalg = seen if wrapped else _umath_linalg


def scipy_function(name: str) -> Any:
    if name in _UNPACKED:
        return pkgutil.resolve_name(_UNPACKED[name])
    return getattr(import_module("scipy.linalg"), name)


def is_looped(function: Any) -> bool:
    """Whether SciPy calls it for one matrix after another, and returns a list of the stacks."""
    return str(function.__code__.co_qualname).startswith("_apply_over_batch.")


@functools.cache
def blas_thread_counter() -> Callable[[], int]:
    """It gives the limit on NumPy's BLAS, which threadpoolctl and several variables set, or 0."""
    library = ctypes.PyDLL(_umath_linalg.__file__)
    counters = (getattr(library, name) for name in _THREAD_COUNTERS if hasattr(library, name))
    return next(counters, lambda: 0)
