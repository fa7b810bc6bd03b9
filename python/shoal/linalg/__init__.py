"""Batched dense factorizations and solves.

Each function takes stacks of matrices, (..., m, n), from NumPy, JAX, PyTorch or CuPy, and returns
arrays of the same kind on the same device, computed on the framework's current stream. Where there
are several operands their batch dimensions broadcast and their dtypes promote, and a right-hand
side with one dimension is a vector.

`backend` is "auto", "native", "vendor" or "magma"; a route named there that cannot serve is an
error. With `return_info=True` the answer is `(result, info)`, where `info` has an int32 for each
matrix: 0 if all is well, k > 0 for the pivot that failed, -1 for input that is not finite, -2 for
no convergence. A matrix that fails leaves the rest of the batch unharmed.
"""

from shoal.linalg._factorizations import (
    apply_q,
    cholesky,
    householder_product,
    lu_factor,
    pivots_to_permutation,
    qr,
)
from shoal.linalg._results import (
    EigResult,
    HessenbergResult,
    LeftEigResult,
    LstsqResult,
    LUResult,
    PivotedQRResult,
    PivotedRawQRResult,
    PivotedRResult,
    QRResult,
    RawQRResult,
    SchurResult,
    SlogdetResult,
    SVDResult,
)
from shoal.linalg._solvers import (
    cho_solve,
    det,
    inv,
    lstsq,
    lu_solve,
    pinv,
    slogdet,
    solve,
    solve_triangular,
    tridiagonal_solve,
)
from shoal.linalg._spectral import eig, eigh, eigvals, eigvalsh, hessenberg, schur, svd, svdvals

__all__ = [
    "EigResult",
    "HessenbergResult",
    "LUResult",
    "LeftEigResult",
    "LstsqResult",
    "PivotedQRResult",
    "PivotedRResult",
    "PivotedRawQRResult",
    "QRResult",
    "RawQRResult",
    "SVDResult",
    "SchurResult",
    "SlogdetResult",
    "apply_q",
    "cho_solve",
    "cholesky",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "hessenberg",
    "householder_product",
    "inv",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "pinv",
    "pivots_to_permutation",
    "qr",
    "schur",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "tridiagonal_solve",
]
