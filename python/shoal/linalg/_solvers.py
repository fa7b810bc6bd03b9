"""Linear systems, inverses, determinants and least squares."""

import numbers
from typing import Any

from shoal._dispatch import apply
from shoal._planning import Function
from shoal.linalg._options import side_option, trans_options
from shoal.linalg._results import LstsqResult, SlogdetResult

_LOWER_CHO_SOLVE = Function("cho_solve", "cho_solve")
_UPPER_CHO_SOLVE = Function("cho_solve", "cho_solve", (("upper", True),))
_SOLVE = Function("solve", "solve")
_INV = Function("inv", "inv")
_DET = Function("det", "det")
_SLOGDET = Function("slogdet", "slogdet")


def solve(a: Any, b: Any, *, backend: str | None = None, return_info: bool = False) -> Any:
    """The x with a @ x = b, where `b` is a vector (n,) or has shape (..., n, k).

    For a singular matrix x is not finite, and `info` is as in `lu_factor`.
    """
    return apply(_SOLVE, None, (a, b), backend, return_info)


def cho_solve(
    l: Any,  # noqa: E741
    b: Any,
    *,
    upper: bool = False,
    backend: str | None = None,
    return_info: bool = False,
) -> Any:
    """The x with a @ x = b, given `l = cholesky(a, upper=upper)`."""
    function = _UPPER_CHO_SOLVE if upper else _LOWER_CHO_SOLVE
    return apply(function, None, (l, b), backend, return_info)


def lu_solve(
    lu: Any,
    pivots: Any,
    b: Any,
    *,
    trans: str | int = "N",
    backend: str | None = None,
    return_info: bool = False,
) -> Any:
    """The x with a @ x = b, given `lu, pivots = lu_factor(a)`.

    `trans` is "N" or 0 for `a` itself, "T" or 1 for its transpose, "C" or 2 for its adjoint.
    """
    function = Function("lu_solve", "lu_solve", trans_options("lu_solve", trans))
    return apply(function, None, (lu, pivots, b), backend, return_info)


def solve_triangular(
    a: Any,
    b: Any,
    *,
    lower: bool,
    side: str = "left",
    trans: str | int = "N",
    unit_diagonal: bool = False,
    backend: str | None = None,
    return_info: bool = False,
) -> Any:
    """The x with a @ x = b, or with x @ a = b if `side` is "right". `trans` is as in `lu_solve`.

    `lower` names the triangle of `a` as it is stored. The other is never read, nor is the diagonal
    under `unit_diagonal`.
    """
    name = "solve_triangular"
    triangle = ("upper", not lower), ("unit_diagonal", bool(unit_diagonal))
    function = Function(
        name, name, (*triangle, side_option(name, side), *trans_options(name, trans))
    )
    return apply(function, None, (a, b), backend, return_info)


def tridiagonal_solve(
    dl: Any, d: Any, du: Any, b: Any, *, perturb_singular: bool = False, return_info: bool = False
) -> Any:
    """The x with a @ x = b, where a has the diagonal `d`, with `dl` below it and `du` above.

    Each has n entries, and dl[0] and du[n - 1] are ignored. `b` is a vector or has shape
    (..., n, k). For a singular matrix x is NaN and `info` is positive, unless `perturb_singular`
    nudges the pivots away from zero, as inverse iteration wants.
    """
    name = "tridiagonal_solve"
    function = Function(name, name, (("perturb_singular", bool(perturb_singular)),))
    return apply(function, None, (dl, d, du, b), None, return_info)


def inv(a: Any, *, backend: str | None = None, return_info: bool = False) -> Any:
    """The inverse. For a singular matrix it is not finite, and `info` is as in `lu_factor`."""
    return apply(_INV, None, (a,), backend, return_info)


def det(a: Any, *, backend: str | None = None, return_info: bool = False) -> Any:
    """The determinant, of shape (...). It overflows or underflows only if the result does."""
    return apply(_DET, None, (a,), backend, return_info)


def slogdet(a: Any, *, backend: str | None = None, return_info: bool = False) -> Any:
    """The determinant as `(sign, logabsdet)`, which for a singular matrix is (0, -inf)."""
    return apply(_SLOGDET, SlogdetResult, (a,), backend, return_info)


def _through_svd(name: str, rtol: float | None) -> Function:
    if rtol is not None and not isinstance(rtol, numbers.Real):
        raise TypeError(f"{name}: expected rtol to be a number, got {type(rtol).__name__}")
    return Function(name, name, () if rtol is None else (("rtol", float(rtol)),), intermediates=3)


def pinv(
    a: Any, *, rtol: float | None = None, backend: str | None = None, return_info: bool = False
) -> Any:
    """The pseudo-inverse of m x n matrices.

    A singular value up to `rtol` times the largest counts as zero. The default is
    min(max(m, n) * eps, sqrt(eps)), where eps is that of the dtype.
    """
    return apply(_through_svd("pinv", rtol), None, (a,), backend, return_info)


def lstsq(
    a: Any,
    b: Any,
    *,
    rtol: float | None = None,
    backend: str | None = None,
    return_info: bool = False,
) -> Any:
    """`(x, rank)`: the shortest x that minimizes |a @ x - b|, and the int32 rank of `a`.

    `b` is a vector (m,) or has shape (..., m, k). `rtol` is as in `pinv`.
    """
    return apply(_through_svd("lstsq", rtol), LstsqResult, (a, b), backend, return_info)
