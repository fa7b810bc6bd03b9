"""Eigenvalues and singular values, and the forms that lead to them."""

import math
import numbers
from typing import Any

from shoal._choices import choice
from shoal._dispatch import apply
from shoal._planning import Function
from shoal.linalg._results import EigResult, HessenbergResult, LeftEigResult, SchurResult, SVDResult

_EIG = Function("eig", "eig")
_LEFT_EIG = Function("eig", "eig", (("left", True),))
_EIGVALS = Function("eigvals", "eig", (("vectors", False),))
_SCHUR = Function("schur", "schur")
_HESSENBERG = Function("hessenberg", "hessenberg")
_THIN_SVD = Function("svd", "svd")
_FULL_SVD = Function("svd", "svd", (("full", True),))
_SVDVALS = Function("svdvals", "svd", (("vectors", False),))

_UPPER = {"L": False, "U": True}


def _at_repeated_values(
    function: Function, repeated: str | None, broadening: float = 0.0
) -> Function:
    if repeated is not None:
        by_subspace = choice(function.name, "repeated", repeated, {None: False, "subspace": True})
        function = function._replace(by_subspace=by_subspace)
    if not (isinstance(broadening, float | int | numbers.Real) and 0 <= broadening < math.inf):
        raise ValueError(
            f"{function.name}: expected broadening to be a number that is not negative, "
            f"got {broadening!r}"
        )
    return function._replace(broadening=float(broadening)) if broadening else function


def eig(
    a: Any,
    *,
    left: bool = False,
    repeated: str | None = None,
    broadening: float = 0.0,
    backend: str | None = None,
    return_info: bool = False,
) -> Any:
    """Eigenvalues and eigenvectors of general matrices: `(w, v)`, or `(w, vl, vr)` with `left`.

    All are complex, whatever the input. The eigenvalues are not sorted, but for real input a
    conjugate pair is adjacent, the positive imaginary part first. Each vector is a column of unit
    norm whose largest component, or the first of several that tie, is real and positive.

    The vectors of a repeated eigenvalue have no derivative, so a loss that uses them gets NaN. Two
    options change that, and nothing else. `repeated="subspace"` declares that the loss depends only
    on the span of each such cluster, and gives that derivative. `broadening` turns each 1 / gap
    between eigenvalues into conj(gap) / (|gap|^2 + broadening).
    """
    function = _at_repeated_values(_LEFT_EIG if left else _EIG, repeated, broadening)
    return apply(function, LeftEigResult if left else EigResult, (a,), backend, return_info)


def eigvals(a: Any, *, backend: str | None = None, return_info: bool = False) -> Any:
    """The eigenvalues alone, as a complex array of shape (..., n). Faster than `eig`."""
    return apply(_EIGVALS, None, (a,), backend, return_info)


def schur(
    a: Any, *, repeated: str | None = None, backend: str | None = None, return_info: bool = False
) -> Any:
    """The Schur form `(t, z)`, with `z` unitary.

    `t` is upper triangular for complex input. For real input both are real, and `t` has a 2x2
    block on its diagonal for each conjugate pair of eigenvalues. `repeated` is as in `eig`.
    """
    return apply(_at_repeated_values(_SCHUR, repeated), SchurResult, (a,), backend, return_info)


def hessenberg(a: Any, *, backend: str | None = None, return_info: bool = False) -> Any:
    """The Hessenberg form `(h, q)`: `h` is zero below its first subdiagonal, and `q` is unitary."""
    return apply(_HESSENBERG, HessenbergResult, (a,), backend, return_info)


def _hermitian(
    name: str, a: Any, b: Any, uplo: str, vectors: bool
) -> tuple[Function, tuple[Any, ...]]:
    upper = choice(name, "UPLO", uplo.upper() if uplo in ("l", "u") else uplo, _UPPER)
    options = (("upper", upper), ("vectors", vectors))
    if b is None:
        return Function(name, "eigh", options), (a,)
    return Function(name, "generalized_eigh", options, intermediates=2), (a, b)


def eigh(
    a: Any,
    b: Any = None,
    *,
    UPLO: str = "L",
    repeated: str | None = None,
    broadening: float = 0.0,
    backend: str | None = None,
    return_info: bool = False,
) -> Any:
    """Eigenvalues and eigenvectors of symmetric or Hermitian matrices: `(w, v)`.

    Only the lower ("L") or upper ("U") triangle is read, and of the diagonal only the real part.
    `w` is real and ascending. The columns of `v` are orthonormal, with signs as in `eig`.

    With a positive definite `b`, a @ v = b @ v * w and v^H @ b @ v = I, as in SciPy. `info` is
    then k > 0 if b's leading minor of order k is not positive. `repeated` and `broadening`
    are as in `eig`.
    """
    function, operands = _hermitian("eigh", a, b, UPLO, vectors=True)
    function = _at_repeated_values(function, repeated, broadening)
    return apply(function, EigResult, operands, backend, return_info)


def eigvalsh(
    a: Any, b: Any = None, *, UPLO: str = "L", backend: str | None = None, return_info: bool = False
) -> Any:
    """The eigenvalues alone, as a real array of shape (..., n). Faster than `eigh`."""
    function, operands = _hermitian("eigvalsh", a, b, UPLO, vectors=False)
    return apply(function, None, operands, backend, return_info)


def svd(
    a: Any,
    *,
    full_matrices: bool = True,
    repeated: str | None = None,
    broadening: float = 0.0,
    backend: str | None = None,
    return_info: bool = False,
) -> Any:
    """The singular value decomposition `(u, s, vh)` of m x n matrices.

    `s` is real and descending, of length k = min(m, n). `u` is m x m and `vh` is n x n, or without
    `full_matrices` m x k and k x n. The rows of `vh` have their signs as in `eig`.
    `repeated` and `broadening` are as in `eig`. They also apply to values of zero, and to the
    extra columns of a full factor.
    """
    function = _at_repeated_values(_FULL_SVD if full_matrices else _THIN_SVD, repeated, broadening)
    return apply(function, SVDResult, (a,), backend, return_info)


def svdvals(a: Any, *, backend: str | None = None, return_info: bool = False) -> Any:
    """The singular values alone, as a real array of shape (..., min(m, n)). Faster than `svd`."""
    return apply(_SVDVALS, None, (a,), backend, return_info)
