"""Batched dense factorizations.

Each function takes an array of shape (..., n, n) from NumPy, JAX, PyTorch or CuPy, and returns
arrays of the same kind on the same device, computed on the framework's current stream.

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
    "SchurResult",
    "eig",
    "eigvals",
    "hessenberg",
    "schur",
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


_EIG = _Function("eig", "eig")
_LEFT_EIG = _Function("eig", "eig", (("left", True),))
_EIGVALS = _Function("eigvals", "eig", (("vectors", False),))
_SCHUR = _Function("schur", "schur")
_HESSENBERG = _Function("hessenberg", "hessenberg")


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
