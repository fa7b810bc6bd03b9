"""QR, Cholesky and LU, and what unpacks their factors."""

import operator
from typing import Any, Literal, TypedDict, Unpack, overload

from shoal._choices import choice
from shoal._dispatch import apply
from shoal._planning import Function
from shoal._typing import Array, Backend, Like, Off, On
from shoal.linalg._options import ADJOINT, Side, side_option
from shoal.linalg._results import (
    LDLResult,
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


class _QROptions(TypedDict, total=False):
    pinned: Any
    backend: Backend


@overload
def qr(
    a: Like[Array],
    *,
    mode: Literal["reduced", "complete"] = ...,
    pivoting: Off = ...,
    return_info: Off = ...,
    **options: Unpack[_QROptions],
) -> QRResult[Array]: ...
@overload
def qr(
    a: Like[Array],
    *,
    mode: Literal["reduced", "complete"] = ...,
    pivoting: Off = ...,
    return_info: On,
    **options: Unpack[_QROptions],
) -> tuple[QRResult[Array], Array]: ...
@overload
def qr(
    a: Like[Array],
    *,
    mode: Literal["reduced", "complete"] = ...,
    pivoting: On,
    return_info: Off = ...,
    **options: Unpack[_QROptions],
) -> PivotedQRResult[Array]: ...
@overload
def qr(
    a: Like[Array],
    *,
    mode: Literal["r"],
    pivoting: Off = ...,
    return_info: Off = ...,
    **options: Unpack[_QROptions],
) -> Array: ...
@overload
def qr(
    a: Like[Array],
    *,
    mode: Literal["r"],
    pivoting: On,
    return_info: Off = ...,
    **options: Unpack[_QROptions],
) -> PivotedRResult[Array]: ...
@overload
def qr(
    a: Like[Array],
    *,
    mode: Literal["raw"],
    pivoting: Off = ...,
    return_info: Off = ...,
    **options: Unpack[_QROptions],
) -> RawQRResult[Array]: ...
@overload
def qr(
    a: Like[Array],
    *,
    mode: Literal["raw"],
    pivoting: On,
    return_info: Off = ...,
    **options: Unpack[_QROptions],
) -> PivotedRawQRResult[Array]: ...
@overload
def qr(
    a: Like[Array],
    *,
    mode: Literal["reduced", "complete", "r", "raw"] = ...,
    pivoting: bool = ...,
    return_info: On,
    **options: Unpack[_QROptions],
) -> tuple[Any, Array]: ...
def qr(
    a: Like[Array],
    *,
    mode: Literal["reduced", "complete", "r", "raw"] = "reduced",
    pivoting: bool = False,
    pinned: Like[Array] | None = None,
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """The QR factorization of m x n matrices: `(q, r)` with a = q @ r.

    `q` has orthonormal columns and `r` is upper triangular, with a real diagonal that may be
    negative. With k = min(m, n), `mode` chooses the results:

    - "reduced": `q` is m x k and `r` is k x n.
    - "complete": `q` is m x m and `r` is m x n.
    - "r": `r` alone, k x n.
    - "raw": `(packed, tau)`, the Householder reflectors for `householder_product` and `apply_q`.

    With `pivoting=True` the longest remaining column is taken first, and one more result `p` has
    a[:, p] = q @ r. `pinned` may then be an array of flags, (..., n): the columns whose flag is
    not zero go to the front, in their own order.

    Equivalent: `numpy.linalg.qr`, or `scipy.linalg.qr` for `pivoting`. Here `packed` has the shape
    of `a`, where NumPy's is transposed.

    >>> a = np.array([[3.0, 1.0], [4.0, 7.0]])
    >>> q, r = shoal.linalg.qr(a)
    >>> print(q.round(3))
    [[-0.6 -0.8]
     [-0.8  0.6]]
    >>> np.allclose(q @ r, a)
    True
    >>> print(shoal.linalg.qr(a, pivoting=True).p)
    [1 0]
    """
    options, plain, pivoted = choice("qr", "mode", mode, _QR_MODES)
    if not pivoting:
        if pinned is not None:
            raise ValueError("qr: expected pivoting=True with pinned columns, got pivoting=False")
        return apply(Function("qr", "qr", options), plain, (a,), backend, return_info)
    function = Function("qr", "qr", (*options, ("pivoting", True), ("pinned", pinned is not None)))
    return apply(function, pivoted, (a,) if pinned is None else (a, pinned), backend, return_info)


@overload
def householder_product(
    packed: Like[Array], tau: Like[Array], *, backend: Backend = ..., return_info: Off = ...
) -> Array: ...
@overload
def householder_product(
    packed: Like[Array], tau: Like[Array], *, backend: Backend = ..., return_info: On
) -> tuple[Array, Array]: ...
def householder_product(
    packed: Like[Array], tau: Like[Array], *, backend: Backend = None, return_info: bool = False
) -> Any:
    """Forms the `q` of a QR factorization from `packed, tau = qr(a, mode="raw")`.

    `packed` is m x n with m >= n, and the result is the first n columns of the m x m matrix Q.

    Equivalent: `scipy.linalg.lapack.dorgqr` and `torch.linalg.householder_product`.

    >>> packed, tau = shoal.linalg.qr([[3.0, 1.0], [4.0, 7.0]], mode="raw")
    >>> print(shoal.linalg.householder_product(packed, tau).round(3))
    [[-0.6 -0.8]
     [-0.8  0.6]]
    """
    return apply(_HOUSEHOLDER_PRODUCT, None, (packed, tau), backend, return_info)


@overload
def apply_q(
    packed: Like[Array],
    tau: Like[Array],
    c: Like[Array],
    *,
    side: Side = ...,
    adjoint: bool = ...,
    backend: Backend = ...,
    return_info: Off = ...,
) -> Array: ...
@overload
def apply_q(
    packed: Like[Array],
    tau: Like[Array],
    c: Like[Array],
    *,
    side: Side = ...,
    adjoint: bool = ...,
    backend: Backend = ...,
    return_info: On,
) -> tuple[Array, Array]: ...
def apply_q(
    packed: Like[Array],
    tau: Like[Array],
    c: Like[Array],
    *,
    side: Side = "left",
    adjoint: bool = False,
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """Multiplies `c` by the m x m matrix Q of `packed, tau = qr(a, mode="raw")`, without forming Q.

    Returns Q @ c, or c @ Q with `side="right"`. With `adjoint=True` the conjugate transpose of Q
    takes its place. `c` is a vector or a stack of matrices.

    Equivalent: `scipy.linalg.lapack.dormqr` and `torch.ormqr`.

    >>> packed, tau = shoal.linalg.qr([[3.0, 1.0], [4.0, 7.0]], mode="raw")
    >>> print(shoal.linalg.apply_q(packed, tau, [1.0, 7.0], adjoint=True).round(3))
    [-6.2  3.4]
    """
    options = (side_option("apply_q", side), *(ADJOINT if adjoint else ()))
    function = Function("apply_q", "apply_q", options)
    return apply(function, None, (packed, tau, c), backend, return_info)


@overload
def cholesky(
    a: Like[Array], *, upper: bool = ..., backend: Backend = ..., return_info: Off = ...
) -> Array: ...
@overload
def cholesky(
    a: Like[Array], *, upper: bool = ..., backend: Backend = ..., return_info: On
) -> tuple[Array, Array]: ...
def cholesky(
    a: Like[Array], *, upper: bool = False, backend: Backend = None, return_info: bool = False
) -> Any:
    """The Cholesky factor of positive definite matrices: the lower triangular l with a = l @ l^H.

    With `upper=True` it returns the upper triangular u with a = u^H @ u. Only the factor's own
    triangle of `a` is read.

    Equivalent: `numpy.linalg.cholesky`. Here a matrix that is not positive definite raises nothing:
    its factor is NaN, and its `info` is the order of the first leading minor that is not positive.

    >>> print(shoal.linalg.cholesky([[4.0, 2.0], [2.0, 10.0]]).round(3))
    [[2. 0.]
     [1. 3.]]
    >>> factor, info = shoal.linalg.cholesky([[1.0, 2.0], [2.0, 1.0]], return_info=True)
    >>> print(np.isnan(factor).all(), info)
    True 2
    """
    return apply(_UPPER_CHOLESKY if upper else _LOWER_CHOLESKY, None, (a,), backend, return_info)


@overload
def lu_factor(
    a: Like[Array], *, backend: Backend = ..., return_info: Off = ...
) -> LUResult[Array]: ...
@overload
def lu_factor(
    a: Like[Array], *, backend: Backend = ..., return_info: On
) -> tuple[LUResult[Array], Array]: ...
def lu_factor(a: Like[Array], *, backend: Backend = None, return_info: bool = False) -> Any:
    """The LU factorization of m x n matrices, with partial pivoting: `(lu, pivots)`.

    `lu` holds U on and above its diagonal, and L below it, without its diagonal of ones. `pivots`
    is int32 and counts from 0: row i was swapped with row pivots[i]. Pass both to `lu_solve`.

    Equivalent: `scipy.linalg.lu_factor`. Here a singular matrix gives no warning. It keeps its
    factors, and its `info` is the position, from 1, of the first zero on the diagonal of U.

    >>> lu, pivots = shoal.linalg.lu_factor([[1.0, 2.0], [4.0, 4.0]])
    >>> print(lu.round(3))
    [[4.   4.  ]
     [0.25 1.  ]]
    >>> print(pivots)
    [1 1]
    """
    return apply(_LU_FACTOR, LUResult, (a,), backend, return_info)


@overload
def ldl_factor(
    a: Like[Array], *, hermitian: bool = ..., backend: Backend = ..., return_info: Off = ...
) -> LDLResult[Array]: ...
@overload
def ldl_factor(
    a: Like[Array], *, hermitian: bool = ..., backend: Backend = ..., return_info: On
) -> tuple[LDLResult[Array], Array]: ...
def ldl_factor(
    a: Like[Array], *, hermitian: bool = False, backend: Backend = None, return_info: bool = False
) -> Any:
    """The factorization L D L^T of symmetric matrices that need not be definite: `(ld, pivots)`.

    With `hermitian=True`, a complex matrix is Hermitian and has the factors L D L^H. Only the lower
    triangle is read. D has blocks of order 1 and 2, by Bunch and Kaufman's pivoting. `ld` holds
    them and L in its lower triangle, as LAPACK's sytrf packs them. `pivots` is int32, counts from
    1, and is negative in both rows of a block of order 2. Pass both to `ldl_solve`.

    Equivalent: `torch.linalg.ldl_factor`. Here a singular matrix raises nothing. It keeps its
    factors, and its `info` is the position, from 1, of the first block of D that is zero.

    >>> ld, pivots = shoal.linalg.ldl_factor([[1.0, 2.0], [2.0, -4.0]])
    >>> print(ld.round(3))
    [[-4.   0. ]
     [-0.5  2. ]]
    >>> print(pivots)
    [2 2]
    """
    function = Function("ldl_factor", "ldl_factor", (("hermitian", bool(hermitian)),))
    return apply(function, LDLResult, (a,), backend, return_info)


@overload
def pivots_to_permutation(
    pivots: Like[Array], *, size: int | None = ..., backend: Backend = ..., return_info: Off = ...
) -> Array: ...
@overload
def pivots_to_permutation(
    pivots: Like[Array], *, size: int | None = ..., backend: Backend = ..., return_info: On
) -> tuple[Array, Array]: ...
def pivots_to_permutation(
    pivots: Like[Array],
    *,
    size: int | None = None,
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """Turns the row swaps of `lu_factor(a)` into the int32 permutation p with a[p] = L @ U.

    `size` is the number of rows of `a`, needed only if that is more than the number of pivots.

    Equivalent: `jax.lax.linalg.lu_pivots_to_permutation`. The indices that `scipy.linalg.lu` gives
    with `p_indices=True` are the inverse permutation.

    >>> print(shoal.linalg.pivots_to_permutation([2, 2, 2]))
    [2 0 1]
    """
    name = "pivots_to_permutation"
    if size is not None and not (hasattr(size, "__index__") and 0 <= size < 2**31):
        raise ValueError(f"{name}: expected size to be a number of rows, got {size!r}")
    options = () if size is None else (("size", operator.index(size)),)
    return apply(Function(name, name, options), None, (pivots,), backend, return_info)
