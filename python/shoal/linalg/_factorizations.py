"""QR, Cholesky and LU, and what unpacks their factors."""

import operator
from typing import Any

from shoal._choices import choice
from shoal._dispatch import apply
from shoal._planning import Function
from shoal.linalg._options import ADJOINT, side_option
from shoal.linalg._results import (
    LUResult,
    PivotedQRResult,
    PivotedRawQRResult,
    PivotedRResult,
    QRResult,
    RawQRResult,
)

_HOUSEHOLDER_PRODUCT = Function("householder_product", "householder_product")
_LOWER_CHOLESKY = Function("cholesky", "cholesky")
_UPPER_CHOLESKY = Function("cholesky", "cholesky", (("upper", True),))
_LU_FACTOR = Function("lu_factor", "lu_factor")

# Each mode's options, and its result without and with pivoting.
_QR_MODES: dict[str, tuple[tuple[tuple[str, bool], ...], Any, Any]] = {
    "reduced": ((), QRResult, PivotedQRResult),
    "complete": ((("full", True),), QRResult, PivotedQRResult),
    "r": ((("vectors", False),), None, PivotedRResult),
    "raw": ((("packed", True),), RawQRResult, PivotedRawQRResult),
}


def qr(
    a: Any,
    *,
    mode: str = "reduced",
    pivoting: bool = False,
    pinned: Any = None,
    backend: str | None = None,
    return_info: bool = False,
) -> Any:
    """The QR factorization `(q, r)` of m x n matrices, with LAPACK's signs.

    With k = min(m, n), `q` is m x k and `r` is k x n, or in mode "complete" m x m and m x n. Mode
    "r" gives `r` alone. Mode "raw" gives `(packed, tau)` for `householder_product` and `apply_q`,
    where `packed` has the shape of `a`.

    With `pivoting` the longest remaining column is taken first, and a last result `p` has
    a[:, p] = q @ r. `pinned` is then an array of flags, (..., n): the columns whose flag is
    not zero go to the front, in their own order.
    """
    options, plain, pivoted = choice("qr", "mode", mode, _QR_MODES)
    if not pivoting:
        if pinned is not None:
            raise ValueError("qr: expected pivoting=True with pinned columns, got pivoting=False")
        return apply(Function("qr", "qr", options), plain, (a,), backend, return_info)
    function = Function("qr", "qr", (*options, ("pivoting", True), ("pinned", pinned is not None)))
    return apply(function, pivoted, (a,) if pinned is None else (a, pinned), backend, return_info)


def householder_product(
    packed: Any, tau: Any, *, backend: str | None = None, return_info: bool = False
) -> Any:
    """The first n columns of the q that `qr(a, mode="raw")` left in `packed`, m x n with m >= n."""
    return apply(_HOUSEHOLDER_PRODUCT, None, (packed, tau), backend, return_info)


def apply_q(
    packed: Any,
    tau: Any,
    c: Any,
    *,
    side: str = "left",
    adjoint: bool = False,
    backend: str | None = None,
    return_info: bool = False,
) -> Any:
    """q @ c, or c @ q on the "right", for the m x m q of `qr(a, mode="raw")` or its `adjoint`."""
    options = (side_option("apply_q", side), *(ADJOINT if adjoint else ()))
    function = Function("apply_q", "apply_q", options)
    return apply(function, None, (packed, tau, c), backend, return_info)


def cholesky(
    a: Any, *, upper: bool = False, backend: str | None = None, return_info: bool = False
) -> Any:
    """The lower triangular l with a = l @ l^H, or the `upper` triangular u with a = u^H @ u.

    Only that triangle of `a` is read. If its leading minor of order k is not positive, `info` is k
    and the whole factor is NaN.
    """
    return apply(_UPPER_CHOLESKY if upper else _LOWER_CHOLESKY, None, (a,), backend, return_info)


def lu_factor(a: Any, *, backend: str | None = None, return_info: bool = False) -> Any:
    """The LU factorization `(lu, pivots)` of m x n matrices, with partial pivoting, as in SciPy.

    `pivots` is int32 and counts from 0. A singular matrix keeps its factors, and its `info` is the
    position, from 1, of the first zero on the diagonal.
    """
    return apply(_LU_FACTOR, LUResult, (a,), backend, return_info)


def pivots_to_permutation(
    pivots: Any, *, size: int | None = None, backend: str | None = None, return_info: bool = False
) -> Any:
    """The int32 permutation p with a[p] = l @ u, from the pivots of `lu_factor(a)`.

    `size` is the number of rows of `a`, needed only if that is more than the number of pivots.
    """
    name = "pivots_to_permutation"
    if size is not None and not (hasattr(size, "__index__") and 0 <= size < 2**31):
        raise ValueError(f"{name}: expected size to be a number of rows, got {size!r}")
    options = () if size is None else (("size", operator.index(size)),)
    return apply(Function(name, name, options), None, (pivots,), backend, return_info)
