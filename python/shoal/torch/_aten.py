"""ATen's linear algebra in shoal's terms, with PyTorch's strides and pivots.

Each translation takes its op's arguments, and returns a function from the op's tensors to its
results, which the cache keeps. So a translation may look at the tensors' layouts, but must neither
read their values nor keep them. Either step raises Left if the call is to stay with PyTorch. So
does any call that should raise: PyTorch then does that itself, in its own words.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from shoal._frameworks.cache import Run
from shoal.torch import _tuning
from shoal.torch._launching import DTYPES, by_columns, function_of, launcher, require
from shoal.torch._least_squares import lstsq

_SVD_DRIVERS = ("gesvd", "gesvdj", "gesvda")


def _eig(a: Any) -> Run:
    return launcher(function_of("eig", () if a.is_cuda else (1,)), check=True)


def _eigvals(a: Any) -> Run:
    return launcher(function_of("eig", (), vectors=False), check=True)


def _eigh(a: Any, uplo: str = "L", compute_v: bool = True) -> Run:
    require(uplo in ("L", "l", "U", "u"))
    function = function_of("eigh", (1,) * compute_v, upper=uplo in "Uu", vectors=compute_v)
    eigh = launcher(function, check=True)
    return eigh if compute_v else lambda a: (*eigh(a), a.new_empty(0))


def _svd(
    a: Any, full_matrices: bool = False, compute_uv: bool = True, *, driver: str | None = None
) -> Run:
    # shoal's kernel is as accurate as any driver.
    require(driver is None or (a.is_cuda and driver in _SVD_DRIVERS))
    if driver == "gesvda":
        _tuning.require_gesvda(a)
    if not compute_uv:
        svdvals = launcher(function_of("svd", (), vectors=False), check=True)
        return lambda a: (a.new_empty(0), *svdvals(a), a.new_empty(0))
    column_major = (0,) if a.is_cuda and not torch.version.hip else (0, 2)
    return launcher(function_of("svd", column_major, full=full_matrices), check=True)


def _qr(a: Any, mode: str = "reduced") -> Run:
    require(mode in ("reduced", "complete", "r"))
    if mode == "r":
        triangle = launcher(function_of("qr", vectors=False))
        return lambda a: (a.new_empty(0), *triangle(a))
    return launcher(function_of("qr", (0, 1), full=mode == "complete"))


def _geqrf(a: Any) -> Run:
    return launcher(function_of("qr", packed=True))


def _householder_product(packed: Any, tau: Any) -> Run:
    require(packed.shape[:-2] == tau.shape[:-1])
    return launcher(function_of("householder_product"))


def _ormqr(packed: Any, tau: Any, c: Any, left: bool = True, transpose: bool = False) -> Run:
    require(packed.ndim >= 2 and c.ndim == packed.ndim and c.shape[:-2] == packed.shape[:-2])
    require(tau.shape == (*packed.shape[:-2], min(packed.shape[-2:])) and tau.dtype == c.dtype)
    _tuning.require_ormqr(c)
    options = {"right": not left, "transpose": transpose, "conjugate": transpose}
    return launcher(function_of("apply_q", **options), name="ormqr")


def _cholesky(a: Any, *, upper: bool = False, check_errors: bool = False) -> Run:
    # On a CPU it costs no wait to leave a failure, and so its very entries, to PyTorch.
    function = function_of("cholesky", upper=upper, partial=a.is_cuda)
    return launcher(function, info=True, check=check_errors or not a.is_cuda)


def _older_cholesky(a: Any, upper: bool = False) -> Run:
    return launcher(function_of("cholesky", upper=upper), check=True)


def _cholesky_solve(b: Any, factor: Any, upper: bool) -> Run:
    solve = launcher(function_of("cho_solve", upper=upper))
    return lambda b, factor: solve(factor, b)


def _cholesky_inverse(factor: Any, upper: bool = False) -> Run:
    require(factor.ndim >= 2 and factor.dtype in DTYPES)
    solve = launcher(function_of("cho_solve", upper=upper), check=True)

    def invert(factor: Any) -> Sequence[Any]:
        half = torch.eye(factor.shape[-1], dtype=factor.dtype, device=factor.device).mul_(0.5)
        (x,) = solve(factor, half)
        return [torch.add(x, x.mH, out=torch.empty_like(x))]  # PyTorch's is exactly Hermitian

    return invert


def _lu_factor(a: Any, *, pivot: bool = True, check_errors: bool = False) -> Run:
    require(pivot, "pivot=False")
    return launcher(function_of("lu_factor", from_one=True), info=True, check=check_errors)


def _lu(a: Any, *, pivot: bool = True) -> Run:
    factor = _lu_factor(a, pivot=pivot)
    return lambda a: tuple(torch.lu_unpack(*factor(a)[:2]))


def _lu_solve(lu: Any, pivots: Any, b: Any, *, left: bool = True, adjoint: bool = False) -> Run:
    require(b.ndim >= 2 and pivots.shape == lu.shape[:-1] and pivots.dtype == torch.int32)
    substitute = _substitution(left=left, adjoint=adjoint)
    if lu.is_cuda:
        return substitute

    def checked(lu: Any, pivots: Any, b: Any) -> Sequence[Any]:
        # On a CPU, PyTorch refuses a pivot that is out of range.
        require(bool(((pivots > 0) & (pivots <= lu.shape[-1])).all()))
        return substitute(lu, pivots, b)

    return checked


def _substitution(*, left: bool, adjoint: bool) -> Run:
    function = function_of("lu_solve", transpose=adjoint == left, conjugate=adjoint, from_one=True)
    solve = launcher(function)
    return solve if left else lambda lu, pivots, b: [solve(lu, pivots, b.mT)[0].mT]


def _ldl_factor(a: Any, *, hermitian: bool = False, check_errors: bool = False) -> Run:
    _tuning.require_ldl_factor(a)
    return launcher(function_of("ldl_factor", hermitian=hermitian), info=True, check=True)


def _ldl_solve(ld: Any, pivots: Any, b: Any, *, hermitian: bool = False) -> Run:
    require(b.ndim >= 2 and pivots.shape == ld.shape[:-1] and pivots.dtype != torch.bool)
    require(not (pivots.is_floating_point() or pivots.is_complex()))
    require(not (hermitian and ld.is_cuda and ld.is_complex()))
    _tuning.require_ldl_solve(ld, b)
    return launcher(function_of("ldl_solve", hermitian=hermitian))


def _solve_triangular(
    a: Any, b: Any, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Run:
    require(b.ndim >= 2)
    options = {"upper": upper, "transpose": not left, "unit_diagonal": unitriangular}
    solve = launcher(function_of("solve_triangular", (0,) * left, **options))
    return solve if left else lambda a, b: [solve(a, b.mT)[0].mT]


def _triangular_solve(
    b: Any, a: Any, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> Run:
    require(b.ndim >= 2)
    options = {"upper": upper, "transpose": transpose, "unit_diagonal": unitriangular}
    solve = launcher(function_of("solve_triangular", **options))

    def solve_and_copy(b: Any, a: Any) -> Sequence[Any]:
        (x,) = solve(a, b)
        return x, by_columns(a, (*x.shape[:-1], a.shape[-1])).copy_(a)

    return solve_and_copy


def _matrix_exp(a: Any) -> Run:
    require(a.shape[-1:] != (1,), "PyTorch has an elementwise kernel for this")
    _tuning.require_expm(a)
    return launcher(function_of("expm", ()), check=True, name="matrix_exp")


_FACTORS_THE_TRANSPOSE: dict[str, bool] = {}


def learn_conventions() -> None:
    """Some versions factor the transpose of a real row-major matrix, and rely on it later."""
    if not _FACTORS_THE_TRANSPOSE:
        a = torch.tensor([[2.0, 1.0], [0.0, 2.0]], dtype=torch.float32, device="cpu")
        factors = {
            "solve": torch.ops.aten._linalg_solve_ex(a, a)[1],
            "det": torch.ops.aten._linalg_det(a)[1],
            "slogdet": torch.ops.aten._linalg_slogdet(a)[2],
        }
        _FACTORS_THE_TRANSPOSE.update({op: not lu.equal(a) for op, lu in factors.items()})


def _factors_transpose(operation: str, a: Any) -> bool:
    return _FACTORS_THE_TRANSPOSE[operation] and a.is_contiguous() and not a.is_complex()


def _solve(a: Any, b: Any, *, left: bool = True, check_errors: bool = False) -> Run:
    vector = b.ndim == 1 or b.shape == a.shape[:-1]
    require(a.ndim >= 2 and b.ndim >= 1 and (left or not vector))
    transposed = _factors_transpose("solve", a)
    if left and not transposed and (vector or b.ndim == 2 or b.shape[:-2] == a.shape[:-2]):
        fused = function_of("solve", (0, 1), factors=True, from_one=True)
        solve: Run = launcher(fused, info=True, check=check_errors)
    else:
        factor = _lu_factor(a, check_errors=check_errors)
        substitute = _substitution(left=left, adjoint=transposed)

        def solve(a: Any, b: Any) -> Sequence[Any]:
            lu, pivots, info = factor(a.mT if transposed else a)
            return *substitute(lu, pivots, b), lu, pivots, info

    def solve_for_vectors(a: Any, b: Any) -> Sequence[Any]:
        x, *others = solve(a, b[..., None])
        x = x[..., 0]  # PyTorch lays even a stack of vectors out by columns
        return x if x.ndim == 1 else x.mT.contiguous().mT, *others

    return solve_for_vectors if vector else solve


def _inv(a: Any, *, check_errors: bool = False) -> Run:
    return launcher(function_of("inv"), info=True, check=check_errors)


def _determinant(operation: str, a: Any) -> Run:
    require(a.ndim >= 2)
    function = function_of(
        operation, (1 if operation == "det" else 2,), factors=True, from_one=True
    )
    determinant = launcher(function)
    return (lambda a: determinant(a.mT)) if _factors_transpose(operation, a) else determinant


class Override(NamedTuple):
    op: str
    """The op of ATen that every public form comes to."""
    out: str | None
    """The one for `out=`, if that does not come to the first."""
    tensors: int
    """How many tensors the op takes. They are its first arguments."""
    translate: Callable[..., Run]


OVERRIDES = {
    "eig": Override("linalg_eig", "linalg_eig.out", 1, _eig),
    "eigvals": Override("_linalg_eigvals", "linalg_eigvals.out", 1, _eigvals),
    "eigh": Override("_linalg_eigh", "_linalg_eigh.eigenvalues", 1, _eigh),
    "svd": Override("_linalg_svd", "_linalg_svd.U", 1, _svd),
    "qr": Override("linalg_qr", "linalg_qr.out", 1, _qr),
    "geqrf": Override("geqrf", "geqrf.a", 1, _geqrf),
    "householder_product": Override(
        "linalg_householder_product", "linalg_householder_product.out", 2, _householder_product
    ),
    "ormqr": Override("ormqr", "ormqr.out", 3, _ormqr),
    "lstsq": Override("linalg_lstsq", "linalg_lstsq.out", 2, lstsq),
    "cholesky": Override("linalg_cholesky_ex", "linalg_cholesky_ex.L", 1, _cholesky),
    "torch.cholesky": Override("cholesky", None, 1, _older_cholesky),
    "cholesky_solve": Override("_cholesky_solve_helper", None, 2, _cholesky_solve),
    "cholesky_inverse": Override("cholesky_inverse", "cholesky_inverse.out", 1, _cholesky_inverse),
    "lu": Override("linalg_lu", "linalg_lu.out", 1, _lu),
    "lu_factor": Override("linalg_lu_factor_ex", "linalg_lu_factor_ex.out", 1, _lu_factor),
    "lu_solve": Override("linalg_lu_solve", "linalg_lu_solve.out", 3, _lu_solve),
    "ldl_factor": Override("linalg_ldl_factor_ex", "linalg_ldl_factor_ex.out", 1, _ldl_factor),
    "ldl_solve": Override("linalg_ldl_solve", "linalg_ldl_solve.out", 3, _ldl_solve),
    "solve_triangular": Override(
        "linalg_solve_triangular", "linalg_solve_triangular.out", 2, _solve_triangular
    ),
    "triangular_solve": Override("triangular_solve", "triangular_solve.X", 2, _triangular_solve),
    "solve": Override("_linalg_solve_ex", "_linalg_solve_ex.result", 2, _solve),
    "inv": Override("linalg_inv_ex", "linalg_inv_ex.inverse", 1, _inv),
    "det": Override("_linalg_det", "_linalg_det.result", 1, functools.partial(_determinant, "det")),
    "slogdet": Override(
        "_linalg_slogdet", "_linalg_slogdet.sign", 1, functools.partial(_determinant, "slogdet")
    ),
    "matrix_exp": Override("linalg_matrix_exp", None, 1, _matrix_exp),
}
