"""Linear systems, inverses and determinants."""

# ruff: noqa: E741 (l is the usual name of a lower triangular factor)

from typing import Any, TypedDict, Unpack, overload

from shoal._dispatch import apply
from shoal._planning import Function
from shoal._typing import Array, Backend, Like, Off, On
from shoal.linalg._options import Side, Trans, side_option, trans_options
from shoal.linalg._results import SlogdetResult

_LOWER_CHO_SOLVE = Function("cho_solve", "cho_solve")
_UPPER_CHO_SOLVE = Function("cho_solve", "cho_solve", (("upper", True),))
_SOLVE = Function("solve", "solve")
_INV = Function("inv", "inv")
_DET = Function("det", "det")
_SLOGDET = Function("slogdet", "slogdet")


class _TriangularOptions(TypedDict, total=False):
    side: Side
    trans: Trans
    unit_diagonal: bool
    backend: Backend


@overload
def solve(
    a: Like[Array], b: Like[Array], *, backend: Backend = ..., return_info: Off = ...
) -> Array: ...
@overload
def solve(
    a: Like[Array], b: Like[Array], *, backend: Backend = ..., return_info: On
) -> tuple[Array, Array]: ...
def solve(
    a: Like[Array], b: Like[Array], *, backend: Backend = None, return_info: bool = False
) -> Any:
    """Solves a @ x = b for square matrices `a`, by LU with partial pivoting.

    `b` is a vector (n,) or has shape (..., n, k), so pass a stack of vectors as `b[..., None]`.

    Equivalent: `numpy.linalg.solve`. Here a singular matrix raises nothing: its x is not finite,
    and its `info` is positive, as in `lu_factor`.

    >>> a = [[[3.0, 1.0], [1.0, 2.0]], [[1.0, 2.0], [2.0, 4.0]]]  # the second is singular
    >>> x, info = shoal.linalg.solve(a, [9.0, 8.0], return_info=True)
    >>> print(x[0].round(3), info)
    [2. 3.] [0 2]
    """
    return apply(_SOLVE, None, (a, b), backend, return_info)


@overload
def cho_solve(
    l: Like[Array],
    b: Like[Array],
    *,
    upper: bool = ...,
    backend: Backend = ...,
    return_info: Off = ...,
) -> Array: ...
@overload
def cho_solve(
    l: Like[Array], b: Like[Array], *, upper: bool = ..., backend: Backend = ..., return_info: On
) -> tuple[Array, Array]: ...
def cho_solve(
    l: Like[Array],
    b: Like[Array],
    *,
    upper: bool = False,
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """Solves a @ x = b, given the Cholesky factor `l = cholesky(a, upper=upper)`.

    `b` is a vector (n,) or has shape (..., n, k). Only the factor's own triangle is read.

    Equivalent: `scipy.linalg.cho_solve`, which takes the pair `(l, not upper)`.

    >>> factor = shoal.linalg.cholesky([[3.0, 1.0], [1.0, 2.0]])
    >>> print(shoal.linalg.cho_solve(factor, [9.0, 8.0]).round(3))
    [2. 3.]
    """
    function = _UPPER_CHO_SOLVE if upper else _LOWER_CHO_SOLVE
    return apply(function, None, (l, b), backend, return_info)


@overload
def lu_solve(
    lu: Like[Array],
    pivots: Like[Array],
    b: Like[Array],
    *,
    trans: Trans = ...,
    backend: Backend = ...,
    return_info: Off = ...,
) -> Array: ...
@overload
def lu_solve(
    lu: Like[Array],
    pivots: Like[Array],
    b: Like[Array],
    *,
    trans: Trans = ...,
    backend: Backend = ...,
    return_info: On,
) -> tuple[Array, Array]: ...
def lu_solve(
    lu: Like[Array],
    pivots: Like[Array],
    b: Like[Array],
    *,
    trans: Trans = "N",
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """Solves a @ x = b, given `lu, pivots = lu_factor(a)`.

    `b` is a vector (n,) or has shape (..., n, k). `trans` is "N" or 0 to solve with `a` itself,
    "T" or 1 with its transpose, and "C" or 2 with its conjugate transpose.

    Equivalent: `scipy.linalg.lu_solve`, which takes `lu` and `pivots` as one pair.

    >>> lu, pivots = shoal.linalg.lu_factor([[1.0, 2.0], [4.0, 4.0]])
    >>> print(shoal.linalg.lu_solve(lu, pivots, [5.0, 12.0]).round(3))
    [1. 2.]
    """
    function = Function("lu_solve", "lu_solve", trans_options("lu_solve", trans))
    return apply(function, None, (lu, pivots, b), backend, return_info)


@overload
def ldl_solve(
    ld: Like[Array],
    pivots: Like[Array],
    b: Like[Array],
    *,
    hermitian: bool = ...,
    backend: Backend = ...,
    return_info: Off = ...,
) -> Array: ...
@overload
def ldl_solve(
    ld: Like[Array],
    pivots: Like[Array],
    b: Like[Array],
    *,
    hermitian: bool = ...,
    backend: Backend = ...,
    return_info: On,
) -> tuple[Array, Array]: ...
def ldl_solve(
    ld: Like[Array],
    pivots: Like[Array],
    b: Like[Array],
    *,
    hermitian: bool = False,
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """Solves a @ x = b, given `ld, pivots = ldl_factor(a, hermitian=hermitian)`.

    `b` is a vector (n,) or has shape (..., n, k). Only the lower triangle of `ld` is read.

    Equivalent: `torch.linalg.ldl_solve`. Here `b` may be a vector. Pivots that no factorization
    gives raise nothing: x is NaN, and `info` is -3.

    >>> ld, pivots = shoal.linalg.ldl_factor([[0.0, 2.0], [2.0, 1.0]])
    >>> print(shoal.linalg.ldl_solve(ld, pivots, [4.0, 4.0]).round(3))
    [1. 2.]
    """
    function = Function("ldl_solve", "ldl_solve", (("hermitian", bool(hermitian)),))
    return apply(function, None, (ld, pivots, b), backend, return_info)


@overload
def solve_triangular(
    a: Like[Array],
    b: Like[Array],
    *,
    lower: bool,
    return_info: Off = ...,
    **options: Unpack[_TriangularOptions],
) -> Array: ...
@overload
def solve_triangular(
    a: Like[Array],
    b: Like[Array],
    *,
    lower: bool,
    return_info: On,
    **options: Unpack[_TriangularOptions],
) -> tuple[Array, Array]: ...
def solve_triangular(
    a: Like[Array],
    b: Like[Array],
    *,
    lower: bool,
    side: Side = "left",
    trans: Trans = "N",
    unit_diagonal: bool = False,
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """Solves a @ x = b for triangular matrices `a`, or x @ a = b with `side="right"`.

    `lower` says which triangle of `a` holds the matrix, before any transposition. The other is
    never read, nor is the diagonal if `unit_diagonal` declares it to be ones. `b` is a vector or a
    stack of matrices, and `trans` is as in `lu_solve`.

    Equivalent: `scipy.linalg.solve_triangular`, which has no `side`. Here `lower` has no default.
    A zero on the diagonal raises nothing: x is not finite, and `info` is its position, from 1.

    >>> a = [[2.0, 0.0], [1.0, 4.0]]
    >>> print(shoal.linalg.solve_triangular(a, [2.0, 9.0], lower=True).round(3))
    [1. 2.]
    """
    name = "solve_triangular"
    triangle = ("upper", not lower), ("unit_diagonal", bool(unit_diagonal))
    function = Function(
        name, name, (*triangle, side_option(name, side), *trans_options(name, trans))
    )
    return apply(function, None, (a, b), backend, return_info)


@overload
def tridiagonal_solve(
    dl: Like[Array],
    d: Like[Array],
    du: Like[Array],
    b: Like[Array],
    *,
    perturb_singular: bool = ...,
    return_info: Off = ...,
) -> Array: ...
@overload
def tridiagonal_solve(
    dl: Like[Array],
    d: Like[Array],
    du: Like[Array],
    b: Like[Array],
    *,
    perturb_singular: bool = ...,
    return_info: On,
) -> tuple[Array, Array]: ...
def tridiagonal_solve(
    dl: Like[Array],
    d: Like[Array],
    du: Like[Array],
    b: Like[Array],
    *,
    perturb_singular: bool = False,
    return_info: bool = False,
) -> Any:
    """Solves a @ x = b for tridiagonal matrices, with pivoting.

    Row i of the matrix holds dl[i], d[i] and du[i], with d[i] on the diagonal. So all three have
    shape (..., n), and dl[0] and du[n - 1] are ignored. `b` is a vector (n,) or has shape
    (..., n, k). For a singular matrix x is NaN and `info` is positive, unless `perturb_singular`
    moves the pivots away from zero, as inverse iteration needs.

    Equivalent: `scipy.linalg.solve_banded` with one band on each side, which aligns the diagonals
    by columns and not by rows. The arguments are those of `jax.lax.linalg.tridiagonal_solve`.

    >>> dl, d, du = [0.0, 1.0, 1.0], [4.0, 4.0, 4.0], [2.0, 2.0, 0.0]
    >>> print(shoal.linalg.tridiagonal_solve(dl, d, du, [8.0, 15.0, 14.0]).round(3))
    [1. 2. 3.]
    """
    name = "tridiagonal_solve"
    function = Function(name, name, (("perturb_singular", bool(perturb_singular)),))
    return apply(function, None, (dl, d, du, b), None, return_info)


@overload
def inv(a: Like[Array], *, backend: Backend = ..., return_info: Off = ...) -> Array: ...
@overload
def inv(a: Like[Array], *, backend: Backend = ..., return_info: On) -> tuple[Array, Array]: ...
def inv(a: Like[Array], *, backend: Backend = None, return_info: bool = False) -> Any:
    """The inverse of each square matrix in `a`.

    Equivalent: `numpy.linalg.inv`. Here a singular matrix raises nothing: its inverse is not
    finite, and its `info` is positive, as in `lu_factor`.

    >>> print(shoal.linalg.inv([[1.0, 2.0], [3.0, 4.0]]).round(3))
    [[-2.   1. ]
     [ 1.5 -0.5]]
    """
    return apply(_INV, None, (a,), backend, return_info)


@overload
def det(a: Like[Array], *, backend: Backend = ..., return_info: Off = ...) -> Array: ...
@overload
def det(a: Like[Array], *, backend: Backend = ..., return_info: On) -> tuple[Array, Array]: ...
def det(a: Like[Array], *, backend: Backend = None, return_info: bool = False) -> Any:
    """The determinant of each square matrix in `a`, as an array with the shape of the batch.

    It overflows or underflows only if the result itself does; `slogdet` then has the answer.

    Equivalent: `numpy.linalg.det`. For one matrix the result is an array of shape (), not a scalar.

    >>> print(shoal.linalg.det([[[1.0, 2.0], [3.0, 4.0]], [[2.0, 0.0], [0.0, 3.0]]]).round(3))
    [-2.  6.]
    """
    return apply(_DET, None, (a,), backend, return_info)


@overload
def slogdet(
    a: Like[Array], *, backend: Backend = ..., return_info: Off = ...
) -> SlogdetResult[Array]: ...
@overload
def slogdet(
    a: Like[Array], *, backend: Backend = ..., return_info: On
) -> tuple[SlogdetResult[Array], Array]: ...
def slogdet(a: Like[Array], *, backend: Backend = None, return_info: bool = False) -> Any:
    """The determinant of each square matrix as `(sign, logabsdet)`, which does not overflow.

    The determinant is sign * exp(logabsdet). `sign` is 1 or -1, or for complex input a complex
    number of modulus 1. A singular matrix gives (0, -inf).

    Equivalent: `numpy.linalg.slogdet`.

    >>> sign, logabsdet = shoal.linalg.slogdet(-1e200 * np.eye(3))
    >>> print(sign, logabsdet.round(2))
    -1.0 1381.55
    """
    return apply(_SLOGDET, SlogdetResult, (a,), backend, return_info)
