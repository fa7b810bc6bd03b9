"""The functions of cupy.linalg in shoal's terms, with CuPy's layouts.

Each stand-in takes CuPy's function and its arguments, and raises Left if the call is to stay there.
"""

from collections.abc import Sequence
from typing import Any

import cupy
import cupy.cublas
import numpy as np

from shoal._declining import LARGEST_LSTSQ_BY_QR
from shoal._patching import StandIn
from shoal._planning import Function
from shoal.cupy._running import failures_raise, require, require_arrays, run, solve_for

# Up to this size CuPy decomposes a stack by Jacobi's method, whose factors it lays out otherwise.
_LARGEST_JACOBI_SVD = 32

_CHOLESKY = Function("cholesky", "cholesky", (("partial", True),))
_EIG = Function("eig", "eig")
_EIGVALS = Function("eigvals", "eig", (("vectors", False),))
_SVDVALS = Function("svd", "svd", (("vectors", False),))
_DET = Function("det", "det")
_SLOGDET = Function("slogdet", "slogdet")
_QR_MODES = {
    "reduced": Function("qr", "qr", column_major=(0, 1)),
    "complete": Function("qr", "qr", (("full", True),), column_major=(0, 1)),
    "r": Function("qr", "qr", (("vectors", False),), column_major=(0,)),
    "raw": Function("qr", "qr", (("packed", True),), column_major=(0,)),
}

# For row i of a stack. cuSOLVER takes the root of a pivot that is not positive, and goes on.
_spread_failures = cupy.ElementwiseKernel(
    "raw int32 info, int64 order",
    "raw T l",
    """
    const long long row = i % order, failed = info[i / order] - 1;
    for (long long j = failed; failed >= 0 && j <= row; ++j) {
      T& entry = l[i * order + j];
      if (row != failed || entry != T(0)) entry = T(nanf(""));
    }
    """,
    "shoal_spread_failures",
)


def _factorize(function: Function, a: Any) -> Sequence[Any]:
    require_arrays(a)
    return run(function, a, check=failures_raise())


def _cholesky(_: Any, a: Any) -> Any:
    require_arrays(a)
    factor, info = run(_CHOLESKY, a, info=True, check=failures_raise())
    n = a.shape[-1]
    _spread_failures(info.reshape(-1), n, factor.reshape(-1), size=info.size * n)
    return factor


def _qr(_: Any, a: Any, mode: Any) -> Any:
    require_arrays(a)
    require(isinstance(mode, str) and mode in _QR_MODES)
    first, *others = run(_QR_MODES[mode], a)
    if mode == "r":
        return first
    return first.swapaxes(-1, -2) if mode == "raw" else first, *others


def _svd(_: Any, a: Any, full_matrices: Any, compute_uv: Any) -> Any:
    if not compute_uv:
        return _factorize(_SVDVALS, a)[0]
    require_arrays(a)
    *batch, m, n = a.shape
    by_columns: tuple[int, ...] = ()
    if batch and max(m, n) <= _LARGEST_JACOBI_SVD:
        by_columns = (0,)
    elif m > n:
        by_columns = (0,) if batch and a.dtype.kind == "c" else (0, 2)
    function = Function("svd", "svd", (("full", bool(full_matrices)),), column_major=by_columns)
    return tuple(_factorize(function, a))


def _hermitian(name: str, a: Any, uplo: Any, *, vectors: bool) -> Sequence[Any]:
    require(uplo in ("L", "U"))
    options = ("upper", uplo == "U"), ("vectors", vectors)
    return _factorize(Function(name, "eigh", options, column_major=(1,) * vectors), a)


def _eigh(_: Any, a: Any, UPLO: Any) -> Any:
    return tuple(_hermitian("eigh", a, UPLO, vectors=True))


def _eigvalsh(_: Any, a: Any, UPLO: Any) -> Any:
    return _hermitian("eigvalsh", a, UPLO, vectors=False)[0]


def _eig(_: Any, a: Any) -> Any:
    return tuple(_factorize(_EIG, a))


def _eigvals(_: Any, a: Any) -> Any:
    return _factorize(_EIGVALS, a)[0]


def _solve(_: Any, a: Any, b: Any) -> Any:
    require_arrays(a, b)
    vector = b.ndim == 1
    require(vector or a.shape[:-1] == b.shape[:-1])
    looped = a.ndim > 2 and a.shape[-1] > cupy.cublas.get_batched_gesv_limit()
    by_rows = vector or (looped and b.strides[-1] <= b.strides[-2])  # a loop's x is laid out as b
    function = Function("solve", "solve", column_major=() if by_rows else (0,))
    return solve_for(function, a, b, vectors=vector, check=failures_raise())


def _inv(_: Any, a: Any) -> Any:
    require_arrays(a)
    by_columns = a.ndim == 2 and a.flags.f_contiguous
    return _factorize(Function("inv", "inv", column_major=(0,) * by_columns), a)[0]


def _det(_: Any, a: Any) -> Any:
    require_arrays(a)
    return run(_DET, a)[0]


def _slogdet(_: Any, a: Any) -> Any:
    require_arrays(a)
    return tuple(run(_SLOGDET, a))


def _with_rtol(name: str, operation: str, rcond: Any) -> Function:
    require(isinstance(rcond, float | int | np.floating), "rcond= is not one number")
    return Function(name, operation, (("rtol", float(rcond)),))


def _pinv(_: Any, a: Any, rcond: Any) -> Any:
    return _factorize(_with_rtol("pinv", "pinv", rcond), a)[0]


def _lstsq(original: Any, a: Any, b: Any, rcond: Any) -> Any:
    require_arrays(a, b)
    require(a.ndim == 2 and b.ndim in (1, 2))
    if min(a.shape) > LARGEST_LSTSQ_BY_QR:
        return original(a, b, rcond)
    require(a.dtype == b.dtype and a.dtype.char in "fdFD", "another dtype")
    (m, n), eps = a.shape, float(np.finfo(a.dtype).eps)
    function = _with_rtol("lstsq", "qr_lstsq", eps * max(m, n) if rcond is None else rcond)
    if rcond is not None and not 0 < rcond < 1:
        function = function.with_options(rtol=eps)
    (s,) = run(_SVDVALS, a)
    x, rank = run(function, a, b, check=True)  # CuPy waits here too
    if m <= n or rank.item() != n:
        return x, cupy.empty(0, s.dtype), rank, s
    return x, cupy.square(abs(b - a.dot(x))).sum(0).reshape(-1), rank, s


STAND_INS: dict[str, StandIn] = {
    "cholesky": _cholesky,
    "qr": _qr,
    "svd": _svd,
    "eigh": _eigh,
    "eigvalsh": _eigvalsh,
    "eig": _eig,
    "eigvals": _eigvals,
    "solve": _solve,
    "inv": _inv,
    "det": _det,
    "slogdet": _slogdet,
    "pinv": _pinv,
    "lstsq": _lstsq,
}
