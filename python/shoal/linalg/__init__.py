"""Dense factorizations, solves and matrix functions, for one matrix or a whole stack.

Each function takes arrays of shape (..., m, n) from NumPy, JAX, PyTorch, CuPy or Paddle, and
returns arrays of the same kind on the same device. Nested lists count as NumPy arrays. On a GPU
the work goes on the framework's current stream. With several operands, the leading dimensions
broadcast and the dtypes promote. Inputs are never modified.
In the formulas, x^H is the conjugate transpose of x.

The functions share two keywords:

- `return_info=True` returns `(result, info)`, with an int32 in `info` for each matrix: 0 for
  success, k > 0 for the pivot that failed, -1 for input that is not finite, -2 for no convergence,
  and -3 for a matrix outside the function's domain. A matrix that fails raises nothing, and leaves
  the rest of the stack unharmed.
- `backend` chooses the implementation: "native" is shoal's own kernels, "vendor" is LAPACK or the
  GPU maker's library, "magma" is MAGMA, and "auto" takes the faster of the first two. One that
  cannot do the call raises. The default is the variable SHOAL_BACKEND, or else "auto".
"""

from shoal.linalg._eigenvalues import eig, eigh, eigvals, eigvalsh, hessenberg, schur
from shoal.linalg._equations import (
    solve_continuous_lyapunov,
    solve_discrete_lyapunov,
    solve_sylvester,
)
from shoal.linalg._factorizations import (
    apply_q,
    cholesky,
    householder_product,
    ldl_factor,
    lu_factor,
    pivots_to_permutation,
    qr,
)
from shoal.linalg._functions import expm, funmh, logm, polar, powmh, sqrtm
from shoal.linalg._results import (
    EigResult,
    HessenbergResult,
    LDLResult,
    LeftEigResult,
    LstsqResult,
    LUResult,
    PivotedQRResult,
    PivotedRawQRResult,
    PivotedRResult,
    PolarResult,
    QRResult,
    RawQRResult,
    SchurResult,
    SlogdetResult,
    SortedSchurResult,
    SVDResult,
)
from shoal.linalg._singular_values import lstsq, pinv, svd, svdvals
from shoal.linalg._solvers import (
    cho_solve,
    det,
    inv,
    ldl_solve,
    lu_solve,
    slogdet,
    solve,
    solve_triangular,
    tridiagonal_solve,
)

__all__ = [
    "EigResult",
    "HessenbergResult",
    "LDLResult",
    "LUResult",
    "LeftEigResult",
    "LstsqResult",
    "PivotedQRResult",
    "PivotedRResult",
    "PivotedRawQRResult",
    "PolarResult",
    "QRResult",
    "RawQRResult",
    "SVDResult",
    "SchurResult",
    "SlogdetResult",
    "SortedSchurResult",
    "apply_q",
    "cho_solve",
    "cholesky",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "funmh",
    "hessenberg",
    "householder_product",
    "inv",
    "ldl_factor",
    "ldl_solve",
    "logm",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "pinv",
    "pivots_to_permutation",
    "polar",
    "powmh",
    "qr",
    "schur",
    "slogdet",
    "solve",
    "solve_continuous_lyapunov",
    "solve_discrete_lyapunov",
    "solve_sylvester",
    "solve_triangular",
    "sqrtm",
    "svd",
    "svdvals",
    "tridiagonal_solve",
]
