"""The singular value decomposition, and the pseudo-inverse and least squares that rest on it."""

import numbers
from typing import Any, Unpack, overload

from shoal._dispatch import apply
from shoal._planning import Function
from shoal._typing import Array, Backend, Like, Off, On
from shoal.linalg._options import Repeated, VectorOptions, at_repeated_values
from shoal.linalg._results import LstsqResult, SVDResult

_THIN_SVD = Function("svd", "svd")
_FULL_SVD = Function("svd", "svd", (("full", True),))
_SVDVALS = Function("svdvals", "svd", (("vectors", False),))


@overload
def svd(
    a: Like[Array],
    *,
    full_matrices: bool = ...,
    return_info: Off = ...,
    **options: Unpack[VectorOptions],
) -> SVDResult[Array]: ...
@overload
def svd(
    a: Like[Array], *, full_matrices: bool = ..., return_info: On, **options: Unpack[VectorOptions]
) -> tuple[SVDResult[Array], Array]: ...
def svd(
    a: Like[Array],
    *,
    full_matrices: bool = True,
    repeated: Repeated = None,
    broadening: float = 0.0,
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """The singular value decomposition `(u, s, vh)` of matrices `a`, of shape (..., m, n).

    `s` is real and descending, of length k = min(m, n). `u` is m x m and `vh` is n x n, or with
    `full_matrices=False` m x k and k x n. The largest component of each row of `vh` is real and
    positive.

    `repeated` and `broadening` change only derivatives, as in `eig`. Here they also apply to
    singular values of zero, and to the extra columns of a full factor.

    Equivalent: `numpy.linalg.svd`. Here there is no `hermitian`, and `svdvals` takes the place of
    `compute_uv=False`. The vectors' signs may differ, and a failure gives NaN, not an exception.

    >>> a = np.array([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])
    >>> u, s, vh = shoal.linalg.svd(a, full_matrices=False)
    >>> print(s.round(3))
    [9.526 0.514]
    >>> np.allclose(u * s @ vh, a)
    True
    """
    function = at_repeated_values(_FULL_SVD if full_matrices else _THIN_SVD, repeated, broadening)
    return apply(function, SVDResult, (a,), backend, return_info)


@overload
def svdvals(a: Like[Array], *, backend: Backend = ..., return_info: Off = ...) -> Array: ...
@overload
def svdvals(a: Like[Array], *, backend: Backend = ..., return_info: On) -> tuple[Array, Array]: ...
def svdvals(a: Like[Array], *, backend: Backend = None, return_info: bool = False) -> Any:
    """The singular values of m x n matrices: real, descending, of shape (..., min(m, n)).

    This is faster than `svd`, since it computes no vectors.

    Equivalent: `numpy.linalg.svdvals`. Here a failure gives NaN, not an exception.

    >>> print(shoal.linalg.svdvals([[3.0, 0.0], [4.0, 5.0]]).round(3))
    [6.708 2.236]
    """
    return apply(_SVDVALS, None, (a,), backend, return_info)


def _with_rtol(name: str, operation: str, rtol: float | None) -> Function:
    if rtol is not None and not isinstance(rtol, numbers.Real):
        raise TypeError(f"{name}: expected rtol to be a number, got {type(rtol).__name__}")
    return Function(name, operation, () if rtol is None else (("rtol", float(rtol)),))


@overload
def pinv(
    a: Like[Array], *, rtol: float | None = ..., backend: Backend = ..., return_info: Off = ...
) -> Array: ...
@overload
def pinv(
    a: Like[Array], *, rtol: float | None = ..., backend: Backend = ..., return_info: On
) -> tuple[Array, Array]: ...
def pinv(
    a: Like[Array], *, rtol: float | None = None, backend: Backend = None, return_info: bool = False
) -> Any:
    """The Moore-Penrose pseudo-inverse of m x n matrices `a`, of shape (..., n, m).

    A singular value up to `rtol` times the largest counts as zero. The default is
    min(max(m, n) * eps, sqrt(eps)), where eps is the machine epsilon of the dtype. The second term
    keeps very long matrices from losing their rank: in float32 it applies above 2,896 rows.

    Equivalent: `numpy.linalg.pinv` with `rtol=None`, whose default has no second term. Here `rtol`
    is one number for the whole batch, there is no `rcond` or `hermitian`, and a failure gives NaN,
    not an exception.

    >>> print(shoal.linalg.pinv([[1.0, 2.0], [2.0, 4.0]]).round(3))
    [[0.04 0.08]
     [0.08 0.16]]
    """
    return apply(_with_rtol("pinv", "pinv", rtol), None, (a,), backend, return_info)


@overload
def lstsq(
    a: Like[Array],
    b: Like[Array],
    *,
    rtol: float | None = ...,
    backend: Backend = ...,
    return_info: Off = ...,
) -> LstsqResult[Array]: ...
@overload
def lstsq(
    a: Like[Array],
    b: Like[Array],
    *,
    rtol: float | None = ...,
    backend: Backend = ...,
    return_info: On,
) -> tuple[LstsqResult[Array], Array]: ...
def lstsq(
    a: Like[Array],
    b: Like[Array],
    *,
    rtol: float | None = None,
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """Least squares: the x that minimizes the norm of a @ x - b, and the shortest if several do.

    `a` has shape (..., m, n), and `b` is a vector (m,) or has shape (..., m, k). Returns
    `(x, rank)`. `rank` is int32 and counts the singular values of `a` above `rtol` times the
    largest. The default `rtol` is min(max(m, n) * eps, sqrt(eps)), as in `pinv`. A QR factorization
    serves wherever it proves that the rank is full, and the SVD for any other matrix.

    Equivalent: `numpy.linalg.lstsq`, where `rtol` is called `rcond`. Here `a` may be a stack,
    float32 is computed in float32, and no residuals or singular values are returned. A failure
    gives NaN and a rank of 0, not an exception.

    >>> a = [[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]]  # a line through three points
    >>> x, rank = shoal.linalg.lstsq(a, [1.0, 2.0, 4.0])
    >>> print(x.round(3), rank)
    [0.833 1.5  ] 2
    """
    return apply(_with_rtol("lstsq", "qr_lstsq", rtol), LstsqResult, (a, b), backend, return_info)
