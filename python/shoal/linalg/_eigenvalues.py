"""Eigenproblems, general and Hermitian, and the Schur and Hessenberg forms."""

from typing import Any, Literal, TypeAlias, Unpack, overload

from shoal._choices import choice
from shoal._dispatch import apply
from shoal._planning import Function
from shoal._typing import Array, Backend, Like, Off, On
from shoal.linalg._options import (
    Repeated,
    Triangle,
    VectorOptions,
    at_repeated_values,
    upper_option,
)
from shoal.linalg._results import (
    EigResult,
    HessenbergResult,
    LeftEigResult,
    SchurResult,
    SortedSchurResult,
)

Output: TypeAlias = Literal["real", "complex"]
Sort: TypeAlias = Literal["lhp", "rhp", "iuc", "ouc"]

_EIG = Function("eig", "eig")
_LEFT_EIG = Function("eig", "eig", (("left", True),))
_EIGVALS = Function("eigvals", "eig", (("vectors", False),))
_SCHUR = Function("schur", "schur")
_HESSENBERG = Function("hessenberg", "hessenberg")

_IN_COMPLEX = {"real": False, "complex": True}
_SORTED = Function("schur", "sorted_schur")
_BY_SORT = {
    None: _SCHUR,
    "lhp": _SORTED,
    "rhp": _SORTED.with_options(outside=True),
    "iuc": _SORTED.with_options(unit_circle=True),
    "ouc": _SORTED.with_options(unit_circle=True, outside=True),
}


@overload
def eig(
    a: Like[Array], *, left: Off = ..., return_info: Off = ..., **options: Unpack[VectorOptions]
) -> EigResult[Array]: ...
@overload
def eig(
    a: Like[Array], *, left: Off = ..., return_info: On, **options: Unpack[VectorOptions]
) -> tuple[EigResult[Array], Array]: ...
@overload
def eig(
    a: Like[Array], *, left: On, return_info: Off = ..., **options: Unpack[VectorOptions]
) -> LeftEigResult[Array]: ...
@overload
def eig(
    a: Like[Array], *, left: On, return_info: On, **options: Unpack[VectorOptions]
) -> tuple[LeftEigResult[Array], Array]: ...
def eig(
    a: Like[Array],
    *,
    left: bool = False,
    repeated: Repeated = None,
    broadening: float = 0.0,
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """Eigenvalues and eigenvectors of square matrices `a`, of shape (..., n, n).

    Returns `(w, v)`, where the column v[..., :, i] belongs to the eigenvalue w[..., i]. With
    `left=True` it returns `(w, vl, vr)`, the left eigenvectors before the right ones. The
    eigenvalues are not sorted, but for real input a conjugate pair is adjacent, the positive
    imaginary part first. Each vector has unit norm, and its largest component (the first, if
    several tie) is real and positive.

    Two options change only derivatives. The vectors of a repeated eigenvalue have none, so a loss
    that uses them gets a gradient of NaN. With `repeated="subspace"` you declare that the loss
    depends only on the space that those vectors span, and get that finite gradient. A positive
    `broadening` gives a finite approximation instead: each 1 / gap between eigenvalues
    becomes conj(gap) / (|gap|^2 + broadening).

    Equivalent: `numpy.linalg.eig`, or `scipy.linalg.eig` for `left`. Here the results are always
    complex, and the vectors' signs may differ. A matrix that is not finite or does not converge
    gives NaN, not an exception.

    >>> w, v = shoal.linalg.eig([[1.0, -2.0], [2.0, 1.0]])
    >>> print(w.round(3))
    [1.+2.j 1.-2.j]
    >>> np.allclose([[1, -2], [2, 1]] @ v, v * w)
    True
    """
    function = at_repeated_values(_LEFT_EIG if left else _EIG, repeated, broadening)
    return apply(function, LeftEigResult if left else EigResult, (a,), backend, return_info)


@overload
def eigvals(a: Like[Array], *, backend: Backend = ..., return_info: Off = ...) -> Array: ...
@overload
def eigvals(a: Like[Array], *, backend: Backend = ..., return_info: On) -> tuple[Array, Array]: ...
def eigvals(a: Like[Array], *, backend: Backend = None, return_info: bool = False) -> Any:
    """The eigenvalues of square matrices `a`, as a complex array of shape (..., n).

    They are ordered as in `eig`. This is faster, since it computes no vectors.

    Equivalent: `numpy.linalg.eigvals`. Here the result is always complex, and a matrix that is not
    finite or does not converge gives NaN, not an exception.

    >>> w = shoal.linalg.eigvals([[1.0, 2.0], [3.0, 4.0]])
    >>> print(np.sort(w.real).round(3))
    [-0.372  5.372]
    """
    return apply(_EIGVALS, None, (a,), backend, return_info)


@overload
def schur(
    a: Like[Array],
    *,
    output: Output = ...,
    sort: None = ...,
    repeated: Repeated = ...,
    backend: Backend = ...,
    return_info: Off = ...,
) -> SchurResult[Array]: ...
@overload
def schur(
    a: Like[Array],
    *,
    output: Output = ...,
    sort: None = ...,
    repeated: Repeated = ...,
    backend: Backend = ...,
    return_info: On,
) -> tuple[SchurResult[Array], Array]: ...
@overload
def schur(
    a: Like[Array],
    *,
    output: Output = ...,
    sort: Sort,
    repeated: Repeated = ...,
    backend: Backend = ...,
    return_info: Off = ...,
) -> SortedSchurResult[Array]: ...
@overload
def schur(
    a: Like[Array],
    *,
    output: Output = ...,
    sort: Sort,
    repeated: Repeated = ...,
    backend: Backend = ...,
    return_info: On,
) -> tuple[SortedSchurResult[Array], Array]: ...
def schur(
    a: Like[Array],
    *,
    output: Output = "real",
    sort: Sort | None = None,
    repeated: Repeated = None,
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """The Schur decomposition of square matrices: `(t, z)` with a = z @ t @ z^H and `z` unitary.

    For complex input, or with `output="complex"`, `t` is upper triangular, with the eigenvalues on
    its diagonal. Otherwise both results are real, and `t` has a 2 x 2 block on its diagonal for
    each conjugate pair of eigenvalues. `repeated` changes only derivatives, as in `eig`.

    With `sort` it returns `(t, z, count)`. The first `count` eigenvalues are those in the open left
    half-plane ("lhp") or in the closed unit disk ("iuc"), or those that are not ("rhp", "ouc").

    Equivalent: `scipy.linalg.schur`. Here `sort` cannot be a function.

    >>> a = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> t, z, count = shoal.linalg.schur(a, sort="rhp")
    >>> print(t.diagonal().round(3), count)
    [ 5.372 -0.372] 1
    >>> np.allclose(z @ t @ z.T, a)
    True
    """
    function = choice("schur", "sort", sort, _BY_SORT)
    if choice("schur", "output", output, _IN_COMPLEX):
        function = function._replace(in_complex=True)
    result = SchurResult if sort is None else SortedSchurResult
    return apply(at_repeated_values(function, repeated), result, (a,), backend, return_info)


@overload
def hessenberg(
    a: Like[Array], *, backend: Backend = ..., return_info: Off = ...
) -> HessenbergResult[Array]: ...
@overload
def hessenberg(
    a: Like[Array], *, backend: Backend = ..., return_info: On
) -> tuple[HessenbergResult[Array], Array]: ...
def hessenberg(a: Like[Array], *, backend: Backend = None, return_info: bool = False) -> Any:
    """The Hessenberg form of square matrices: `(h, q)` with a = q @ h @ q^H.

    `h` is zero below its first subdiagonal, and `q` is unitary.

    Equivalent: `scipy.linalg.hessenberg` with `calc_q=True`.

    >>> a = np.array([[1.0, 2.0, 3.0], [3.0, 5.0, 6.0], [4.0, 8.0, 9.0]])
    >>> h, q = shoal.linalg.hessenberg(a)
    >>> print(abs(h[:, 0]).round(3))
    [1. 5. 0.]
    >>> np.allclose(q @ h @ q.T, a)
    True
    """
    return apply(_HESSENBERG, HessenbergResult, (a,), backend, return_info)


def _hermitian(
    name: str, a: Any, b: Any, uplo: Triangle, vectors: bool
) -> tuple[Function, tuple[Any, ...]]:
    options = (upper_option(name, uplo), ("vectors", vectors))
    if b is None:
        return Function(name, "eigh", options), (a,)
    return Function(name, "generalized_eigh", options), (a, b)


@overload
def eigh(
    a: Like[Array],
    b: Like[Array] | None = ...,
    *,
    UPLO: Triangle = ...,
    return_info: Off = ...,
    **options: Unpack[VectorOptions],
) -> EigResult[Array]: ...
@overload
def eigh(
    a: Like[Array],
    b: Like[Array] | None = ...,
    *,
    UPLO: Triangle = ...,
    return_info: On,
    **options: Unpack[VectorOptions],
) -> tuple[EigResult[Array], Array]: ...
def eigh(
    a: Like[Array],
    b: Like[Array] | None = None,
    *,
    UPLO: Triangle = "L",
    repeated: Repeated = None,
    broadening: float = 0.0,
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """Eigenvalues and eigenvectors of real symmetric or complex Hermitian matrices `a`.

    Returns `(w, v)`. `w` is real and ascending. The columns of `v` are orthonormal, each with its
    largest component real and positive. Only the lower triangle of `a` is read, or with `UPLO="U"`
    the upper one, and of the diagonal only the real part.

    With a positive definite `b` it solves the generalized problem a @ v = b @ v * w, and
    v^H @ b @ v = I. If the leading minor of order k of `b` is not positive, the results are NaN and
    `info` is k. `repeated` and `broadening` change only derivatives, as in `eig`.

    Equivalent: `numpy.linalg.eigh`, or `scipy.linalg.eigh` for `b`. Here the second argument is
    `b`, so `UPLO` must be named. The vectors' signs may differ, and a failure gives NaN, not an
    exception.

    >>> w, v = shoal.linalg.eigh([[5.0, 2.0], [2.0, 2.0]])
    >>> print(w.round(3))
    [1. 6.]
    >>> print(v.round(3))
    [[-0.447  0.894]
     [ 0.894  0.447]]
    """
    function, operands = _hermitian("eigh", a, b, UPLO, vectors=True)
    function = at_repeated_values(function, repeated, broadening)
    return apply(function, EigResult, operands, backend, return_info)


@overload
def eigvalsh(
    a: Like[Array],
    b: Like[Array] | None = ...,
    *,
    UPLO: Triangle = ...,
    backend: Backend = ...,
    return_info: Off = ...,
) -> Array: ...
@overload
def eigvalsh(
    a: Like[Array],
    b: Like[Array] | None = ...,
    *,
    UPLO: Triangle = ...,
    backend: Backend = ...,
    return_info: On,
) -> tuple[Array, Array]: ...
def eigvalsh(
    a: Like[Array],
    b: Like[Array] | None = None,
    *,
    UPLO: Triangle = "L",
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """The eigenvalues of symmetric or Hermitian matrices: real, ascending, of shape (..., n).

    `b` and `UPLO` are as in `eigh`. This is faster, since it computes no vectors.

    Equivalent: `numpy.linalg.eigvalsh`, or `scipy.linalg.eigvalsh` for `b`. Here `UPLO` must be
    named, and a failure gives NaN, not an exception.

    >>> a = np.array([[5.0, 2.0], [2.0, 2.0]])
    >>> print(shoal.linalg.eigvalsh(np.stack([a, 10 * a])).round(3))
    [[ 1.  6.]
     [10. 60.]]
    """
    function, operands = _hermitian("eigvalsh", a, b, UPLO, vectors=False)
    return apply(function, None, operands, backend, return_info)
