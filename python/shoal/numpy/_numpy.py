"""Stand-ins for the ufuncs under `numpy.linalg`, and for its `qr`, which is two of them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from shoal import _ledger
from shoal._cpu_tuning import LIMITS
from shoal.numpy import _doubts, _internals, _shared
from shoal.numpy._offers import StandIn, answer, flatten, require, settle
from shoal.numpy._running import Stack, run

_WORKING_DTYPES = {"d": np.dtype(float), "D": np.dtype(complex)}
_QR_MODES = {
    "reduced": {},
    "complete": {"full": True},
    "r": {"vectors": False},
    "raw": {"packed": True},
}


def _inv(a: Stack) -> Sequence[Any]:
    x, _ = run("inv", a)
    return x, _doubts.singular_by_inverse(a, x)


UFUNCS: dict[str, StandIn] = {
    "cholesky_lo": partial(_shared.cholesky, upper=False),
    "cholesky_up": partial(_shared.cholesky, upper=True),
    "det": _shared.det,
    "slogdet": _shared.slogdet,
    "inv": _inv,
    "solve": _shared.solve,
    "solve1": _shared.solve,
    "eig": _shared.eig,
    "eigvals": partial(_shared.eig, vectors=False),
    "eigh_lo": partial(run, "eigh"),
    "eigh_up": partial(run, "eigh", upper=True),
    "eigvalsh_lo": partial(run, "eigh", vectors=False),
    "eigvalsh_up": partial(run, "eigh", vectors=False, upper=True),
    "svd": partial(run, "svd", vectors=False),
    "svd_s": partial(run, "svd"),
    "svd_f": partial(run, "svd", full=True),
}


def wrap_ufunc(name: str, ufunc: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy's `errstate` is in force, so the ufunc itself raises for a doubtful matrix."""
    operation, stand_in, vector = _internals.operation_of(name), UFUNCS[name], name == "solve1"
    limits = LIMITS["numpy"][operation]
    least = limits.least_entries

    def attempt(a: Any, b: Any = None, *, signature: str) -> Any:
        dtype = _WORKING_DTYPES[signature[0]]
        operands = [a] if b is None else [a, b[:, None] if vector else b]
        require(all(each.dtype.kind in "biufc" for each in operands), "another dtype")
        limits.require([each.shape for each in operands], is_complex=dtype.kind == "c")
        batch, stacks = flatten([(each, 2) for each in operands], dtype)
        own = partial(_solve_for_a_vector, ufunc) if vector else ufunc
        results = answer(stand_in, batch, stacks, partial(own, signature=signature))
        if vector:
            return results[0].reshape(*batch, -1)
        return results[0] if len(results) == 1 else tuple(results)

    def call(*operands: Any, **options: Any) -> Any:
        a, b = operands[0], operands[-1]
        is_long = (a.ndim > 2 and a.size >= least) or (b.ndim > 2 and b.size >= least)
        if (is_long or _ledger.is_counting) and options.keys() == {"signature"}:
            results = settle("numpy", operation, attempt, ufunc, operands, options)
            if results is not None:
                return results
        return ufunc(*operands, **options)

    return call


def _solve_for_a_vector(ufunc: Any, a: Stack, b: Stack, *, signature: str) -> Any:
    return ufunc(a, b[..., 0], signature=signature)[..., None]


def _qr_of_stack(options: dict[str, bool], a: Stack) -> Sequence[Any]:
    *results, _ = run("qr", a, **options)
    return *results, _doubts.not_finite(a)


def _qr(a: Any, mode: Any = "reduced") -> Any:
    require(type(a) is np.ndarray, "not a plain array")
    require(a.dtype.char in "fdFD" or a.dtype.kind in "biu", "another dtype")
    require(isinstance(mode, str) and mode in _QR_MODES, "another mode")
    dtype = _WORKING_DTYPES["D" if a.dtype.kind == "c" else "d"]
    LIMITS["numpy"]["qr"].require([a.shape], is_complex=dtype.kind == "c")
    results = answer(partial(_qr_of_stack, _QR_MODES[mode]), *flatten([(a, 2)], dtype), None)
    if a.dtype.char in "fF":
        results = [x.astype(a.dtype.char) for x in results]
    if mode == "raw":
        return results[0].swapaxes(-1, -2), results[1]
    return results[0] if mode == "r" else _internals.QRResult(*results)


def offer_qr(original: Callable[..., Any]) -> Callable[..., Any]:
    least = LIMITS["numpy"]["qr"].least_entries

    def offer(a: Any, mode: Any) -> Any:
        if (type(a) is np.ndarray and a.ndim > 2 and a.size >= least) or _ledger.is_counting:
            return settle("numpy", "qr", _qr, original, (a, mode), {})
        return None

    return offer
