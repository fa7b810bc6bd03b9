"""Puts shoal's kernels under NumPy's linear algebra, and under SciPy's once that is imported."""

import functools
import inspect
import sys
from collections.abc import Iterable

import numpy as np

from shoal import _declining, _ledger
from shoal._choices import some_of
from shoal._cpu_tuning import LIMITS
from shoal._job.importing import ImportHook
from shoal._patching import Patches
from shoal.numpy import _internals, _numpy, _scipy

_OPS = sorted({*map(_internals.operation_of, _numpy.UFUNCS), "qr", *_scipy.STAND_INS})

# SciPy's functions began to take stacks in the first, and each release has changed their results.
_KNOWN_SCIPY = ("1.16", "1.17", "1.18")

_chosen: set[str] = set()
_patches = Patches("scipy")
_hooks: list[ImportHook] = []


def _patch_scipy(_: str) -> None:
    version = sys.modules["scipy"].__version__
    if ".".join(version.split(".")[:2]) not in _KNOWN_SCIPY:
        known = f"{_KNOWN_SCIPY[0]} to {_KNOWN_SCIPY[-1]}"
        _declining.warn_once(f"shoal leaves SciPy {version} its calls: it knows {known}")
        return
    for op in _chosen & _scipy.STAND_INS.keys():
        function = _internals.scipy_function(op)
        if inspect.isfunction(function) and function.__module__.startswith("scipy."):
            looped = _internals.is_looped(function)
            if limits := LIMITS["scipy looped" if looped else "scipy"].get(op):
                translation = _scipy.Translation(op, function, limits, looped=looped)
                _patches.intercept(function, translation.offer)


def install(ops: str | Iterable[str] | None = None) -> None:
    """Makes `numpy.linalg` and `scipy.linalg` run shoal's kernels for stacks of small matrices.

    A program needs no other change, even where it has already imported those functions by name. It
    keeps NumPy's and SciPy's dtypes, precision, warnings and exceptions. Eigenvectors and singular
    vectors may have other signs. A single matrix stays with LAPACK, as does any call that shoal
    would do no faster.

    `ops` are names of functions, such as "eigh" or "expm", and stand for both libraries. The
    default is all that shoal has. A second call adds to the first. SciPy is not imported here: it
    is changed when the program imports it.

    Equivalent: none in NumPy or SciPy. The command `shoal run` does this for an unedited program.

    >>> import shoal.numpy
    >>> shoal.numpy.install()
    >>> with shoal.report() as calls:
    ...     w = np.linalg.eigvalsh(np.tile([[5.0, 2.0], [2.0, 2.0]], (10_000, 1, 1)))
    >>> print(w[0].round(3), calls.taken[0].operation)
    [1. 6.] eigvalsh
    >>> shoal.numpy.uninstall()
    """
    _chosen.update(some_of("ops", _OPS if ops is None else ops, _OPS))
    ours = _chosen & LIMITS["numpy"].keys()
    names = [name for name in _numpy.UFUNCS if _internals.operation_of(name) in ours]
    wraps = {name: functools.partial(_numpy.wrap_ufunc, name) for name in names}
    _internals.wrap_ufuncs("install", wraps)
    if "qr" in ours:
        _patches.intercept(inspect.unwrap(np.linalg.qr), _numpy.offer_qr)
    _ledger.installed.update(("numpy", "scipy"))
    _stop_waiting()
    _hooks.append(ImportHook(_patch_scipy, ["scipy.linalg"]))
    _hooks[-1].start()


def _stop_waiting() -> None:
    while _hooks:
        _hooks.pop().stop()


def uninstall() -> None:
    """Undoes every `install`, so NumPy and SciPy call LAPACK. `shoal.linalg` still takes arrays.

    Equivalent: none in NumPy or SciPy.

    >>> import shoal.numpy
    >>> shoal.numpy.install("inv")
    >>> shoal.numpy.uninstall()
    >>> with shoal.report() as calls:
    ...     x = np.linalg.inv(np.tile(np.eye(2), (10_000, 1, 1)))
    >>> calls.taken
    []
    """
    _stop_waiting()
    _patches.undo()
    _internals.wrap_ufuncs("install", {})
    _ledger.installed.difference_update(("numpy", "scipy"))
    _chosen.clear()
