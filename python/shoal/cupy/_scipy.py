"""The functions of cupyx.scipy.linalg in shoal's terms, as in `_linalg`."""

from typing import Any

import cupy

from shoal._planning import Function
from shoal.cupy._running import require, require_arrays, run, solve_for
from shoal.linalg._options import trans_options

# CuPy's solves with one matrix are a single call of the vendor's. On an H200 that is as fast as
# shoal's for few right-hand sides above the first order, and in single precision for many above
# the second.
_LARGEST_TRIANGLE, _LARGEST_SINGLE_LU, _FEW_SIDES = 256, 512, 8
_AS_FAST = "CuPy is as fast here"

_LU_FACTOR = Function("lu_factor", "lu_factor", column_major=(0,))
_EXPM = Function("expm", "expm")


def _require_one_dtype(a: Any, *others: Any) -> None:
    require(a.dtype.char in "fdFD" and all(b.dtype == a.dtype for b in others), "another dtype")


def _require_finite(*arrays: Any) -> None:
    """CuPy checks only real arrays."""
    for a in arrays:
        require(a.dtype.kind == "c" or cupy.isfinite(a).all(), "an entry is not finite")


def _in_place_of(given: Any, result: Any) -> Any:
    """CuPy overwrites an operand, if it may, where that has the layout of the result."""
    steps = zip(given.shape, given.strides, result.strides, strict=True)
    if any(size > 1 and own != other for size, own, other in steps):
        return result
    given[...] = result
    return given


def lu_factor(_: Any, a: Any, overwrite_a: Any, check_finite: Any) -> Any:
    require_arrays(a)
    require(a.ndim == 2)
    _require_one_dtype(a)
    if check_finite:
        _require_finite(a)
    lu, pivots = run(_LU_FACTOR, a, check=True)  # CuPy warns of a singular matrix
    return _in_place_of(a, lu) if overwrite_a else lu, pivots


def lu_solve(
    _: Any, lu_and_piv: Any, b: Any, trans: Any, overwrite_b: Any, check_finite: Any
) -> Any:
    require(isinstance(lu_and_piv, tuple | list) and len(lu_and_piv) == 2)
    lu, pivots = lu_and_piv
    require_arrays(lu, pivots, b)
    require(lu.ndim == 2 and pivots.ndim == 1 and b.ndim in (1, 2) and trans in (0, 1, 2))
    require(pivots.dtype.char == "i", "another dtype")
    _require_one_dtype(lu, b)
    if lu.dtype.char in "fF" and len(lu) > _LARGEST_SINGLE_LU:
        require(b.size <= _FEW_SIDES * len(lu), _AS_FAST)
    if check_finite:
        _require_finite(lu, b)
    function = Function("lu_solve", "lu_solve", trans_options("lu_solve", trans), column_major=(0,))
    x = solve_for(function, lu, pivots, b, vectors=b.ndim == 1)
    return _in_place_of(b, x) if overwrite_b else x


def solve_triangular(
    _: Any,
    a: Any,
    b: Any,
    trans: Any,
    lower: Any,
    unit_diagonal: Any,
    overwrite_b: Any,
    check_finite: Any,
) -> Any:
    require_arrays(a, b)
    vectors = b.ndim < a.ndim
    require((b.shape if vectors else b.shape[:-1]) == a.shape[:-1])
    require(trans in (0, 1, 2, "N", "T", "C"))
    _require_one_dtype(a, b)
    if a.ndim == 2:  # then CuPy copies nothing that lies by columns, if it may overwrite b
        require(not (overwrite_b and b.flags.f_contiguous), _AS_FAST)
        if len(a) > _LARGEST_TRIANGLE and a.flags.f_contiguous:
            require(b.size > _FEW_SIDES * len(a), _AS_FAST)
    if check_finite:
        _require_finite(a, b)
    name = "solve_triangular"
    options = ("upper", not lower), ("unit_diagonal", bool(unit_diagonal))
    function = Function(name, name, (*options, *trans_options(name, trans)), column_major=(0,))
    x = solve_for(function, a, b, vectors=vectors)
    return _in_place_of(b, x) if overwrite_b else x


def expm(_: Any, a: Any) -> Any:
    require_arrays(a)
    require(a.ndim == 2)
    return run(_EXPM, a, check=True)[0]  # CuPy waits too, and may raise OverflowError
