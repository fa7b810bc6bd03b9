"""Batched dense factorizations.

Each function takes an array of shape (..., n, n) from NumPy, JAX, PyTorch or CuPy, and returns
arrays of the same kind on the same device, computed on the framework's current stream. For `svd`
and `svdvals` the shape is (..., m, n).

`backend` is "auto", "native", "vendor" or "magma"; a route named there that cannot serve is an
error. With `return_info=True` the answer is `(result, info)`, where `info` has an int32 for each
matrix: 0 if all is well, -1 for input that is not finite, -2 for no convergence. The results for
a matrix that failed are all NaN, and the rest of the batch is unharmed.
"""

from typing import Any, NamedTuple

from shoal._dispatch import apply as _apply
from shoal._planning import Function as _Function

__all__ = [
    "EigResult",
    "HessenbergResult",
    "LeftEigResult",
    "SVDResult",
    "SchurResult",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "hessenberg",
    "schur",
    "svd",
    "svdvals",
]


class EigResult(NamedTuple):
    """a @ v = v * w. NumPy's names for the two fields work too."""

    w: Any
    v: Any

    @property
    def eigenvalues(self) -> Any:
        return self.w

    @property
    def eigenvectors(self) -> Any:
        return self.v


class LeftEigResult(NamedTuple):
    """a @ vr = vr * w, and a^H @ vl = vl * conj(w)."""

    w: Any
    vl: Any
    vr: Any


class SchurResult(NamedTuple):
    """a = z @ t @ z^H."""

    t: Any
    z: Any


class HessenbergResult(NamedTuple):
    """a = q @ h @ q^H."""

    h: Any
    q: Any


class SVDResult(NamedTuple):
    """a = u[..., :k] @ (s[..., None] * vh[..., :k, :]). NumPy's names for the fields work too."""

    u: Any
    s: Any
    vh: Any

    @property
    def U(self) -> Any:
        return self.u

    @property
    def S(self) -> Any:
        return self.s

    @property
    def Vh(self) -> Any:
        return self.vh


_EIG = _Function("eig", "eig")
_LEFT_EIG = _Function("eig", "eig", (("left", True),))
_EIGVALS = _Function("eigvals", "eig", (("vectors", False),))
_SCHUR = _Function("schur", "schur")
_HESSENBERG = _Function("hessenberg", "hessenberg")
_LOWER_EIGH = _Function("eigh", "eigh")
_UPPER_EIGH = _Function("eigh", "eigh", (("upper", True),))
_LOWER_EIGVALSH = _Function("eigvalsh", "eigh", (("vectors", False),))
_UPPER_EIGVALSH = _Function("eigvalsh", "eigh", (("vectors", False), ("upper", True)))
_THIN_SVD = _Function("svd", "svd")
_FULL_SVD = _Function("svd", "svd", (("full", True),))
_SVDVALS = _Function("svdvals", "svd", (("vectors", False),))


def _for_triangle(uplo: str, lower: _Function, upper: _Function) -> _Function:
    if uplo in ("L", "l"):
        return lower
    if uplo in ("U", "u"):
        return upper
    raise ValueError(f"{lower.name}: expected UPLO to be 'L' or 'U', got {uplo!r}")


def eig(
    a: Any, *, left: bool = False, backend: str | None = None, return_info: bool = False
) -> Any:
    """Eigenvalues and eigenvectors of general matrices: `(w, v)`, or `(w, vl, vr)` with `left`.

    All are complex, whatever the input. The eigenvalues are not sorted, but for real input a
    conjugate pair is adjacent, the positive imaginary part first. Each vector is a column of unit
    norm whose largest component is real and positive.
    """
    if left:
        return _apply(_LEFT_EIG, LeftEigResult, a, backend, return_info)
    return _apply(_EIG, EigResult, a, backend, return_info)


def eigvals(a: Any, *, backend: str | None = None, return_info: bool = False) -> Any:
    """The eigenvalues alone, as a complex array of shape (..., n). Faster than `eig`."""
    return _apply(_EIGVALS, lambda w: w, a, backend, return_info)


def schur(a: Any, *, backend: str | None = None, return_info: bool = False) -> Any:
    """The Schur form `(t, z)`, with `z` unitary.

    `t` is upper triangular for complex input. For real input both are real, and `t` has a 2x2
    block on its diagonal for each conjugate pair of eigenvalues.
    """
    return _apply(_SCHUR, SchurResult, a, backend, return_info)


def hessenberg(a: Any, *, backend: str | None = None, return_info: bool = False) -> Any:
    """The Hessenberg form `(h, q)`: `h` is zero below its first subdiagonal, and `q` is unitary."""
    return _apply(_HESSENBERG, HessenbergResult, a, backend, return_info)


def eigh(a: Any, *, UPLO: str = "L", backend: str | None = None, return_info: bool = False) -> Any:
    """Eigenvalues and eigenvectors of symmetric or Hermitian matrices: `(w, v)`.

    Only the lower ("L") or upper ("U") triangle is read, and of the diagonal only the real part.
    `w` is real and ascending. The columns of `v` are orthonormal, and the largest component of
    each is real and positive.
    """
    function = _for_triangle(UPLO, _LOWER_EIGH, _UPPER_EIGH)
    return _apply(function, EigResult, a, backend, return_info)


def eigvalsh(
    a: Any, *, UPLO: str = "L", backend: str | None = None, return_info: bool = False
) -> Any:
    """The eigenvalues alone, as a real array of shape (..., n). Faster than `eigh`."""
    function = _for_triangle(UPLO, _LOWER_EIGVALSH, _UPPER_EIGVALSH)
    return _apply(function, lambda w: w, a, backend, return_info)


def svd(
    a: Any, *, full_matrices: bool = True, backend: str | None = None, return_info: bool = False
) -> Any:
    """The singular value decomposition `(u, s, vh)` of m x n matrices.

    `s` is real and descending, of length k = min(m, n). `u` is m x m and `vh` is n x n, or without
    `full_matrices` m x k and k x n. The largest component of each row of `vh` is real and positive.
    """
    return _apply(_FULL_SVD if full_matrices else _THIN_SVD, SVDResult, a, backend, return_info)


def svdvals(a: Any, *, backend: str | None = None, return_info: bool = False) -> Any:
    """The singular values alone, as a real array of shape (..., min(m, n)). Faster than `svd`."""
    return _apply(_SVDVALS, lambda s: s, a, backend, return_info)
