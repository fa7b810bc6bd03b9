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

from shoal import _declining, _ledger
from shoal._frameworks.cache import Run
from shoal._frameworks.eager import Prepared, prepare
from shoal._ledger import Left
from shoal._planning import Function, choose_route
from shoal.torch._eager import PLAIN
from shoal.torch._internals import current_gpu

_DTYPES = {torch.float32, torch.float64, torch.complex64, torch.complex128}


def _function(operation: str, column_major: tuple[int, ...] = (0,), **options: bool) -> Function:
    return Function(operation, operation, tuple(options.items()), column_major=column_major)


def _require(holds: bool, otherwise: str = "PyTorch checks these operands") -> None:
    if not holds:
        raise Left(otherwise)


def _prepare(function: Function, operands: Sequence[Any], with_info: bool) -> Prepared:
    a, b = operands[0], operands[-1]
    _require(a.dtype in _DTYPES and b.dtype == a.dtype, "another dtype")
    _require(a.numel() and b.numel(), "nothing to compute")
    _declining.require_device("PyTorch", PLAIN.device(function, a.device))
    return prepare(PLAIN, function, choose_route(function, None), with_info, operands)


def _is_capturing(device: Any) -> bool:
    """By PyTorch's own means, since shoal may be unable to drive the device."""
    if device.index == current_gpu():
        return bool(torch.cuda.is_current_stream_capturing())
    with torch.cuda.device(device):
        return bool(torch.cuda.is_current_stream_capturing())


def _launcher(function: Function, *, info: bool = False, check: bool = False) -> Run:
    """Runs `function`, on operands whose layouts must stay those of the first call.

    With `info` the results end with it. With `check` a matrix that fails leaves the call to
    PyTorch. That waits for the device, as PyTorch does, so it is skipped in a graph's capture.
    """
    prepared = None

    def launch(*operands: Any) -> Sequence[Any]:
        nonlocal prepared
        try:
            prepared = prepared or _prepare(function, operands, info or check)
            results = prepared.run(operands)
        except ValueError as error:
            raise Left(str(error)) from None
        except torch.OutOfMemoryError:
            raise Left("no memory for shoal's workspace") from None
        except RuntimeError as error:
            _declining.warn_once(f"shoal leaves a call to PyTorch: {error}")
            raise Left(str(error)) from None
        if check:
            a = operands[0]
            if not (a.is_cuda and _is_capturing(a.device)) and results[-1].any():
                raise Left("a matrix failed")
            results = results if info else results[:-1]
        if _ledger.entries is not None:
            _ledger.record("torch", function.name, operands, taken=True, how=prepared.route())
        return results

    return launch


def _eig(a: Any) -> Run:
    return _launcher(_function("eig", () if a.is_cuda else (1,)), check=True)


def _eigvals(a: Any) -> Run:
    return _launcher(_function("eig", (), vectors=False), check=True)


def _eigh(a: Any, uplo: str = "L", compute_v: bool = True) -> Run:
    _require(uplo in ("L", "l", "U", "u"))
    function = _function("eigh", (1,) * compute_v, upper=uplo in "Uu", vectors=compute_v)
    eigh = _launcher(function, check=True)
    return eigh if compute_v else lambda a: (*eigh(a), a.new_empty(0))


def _svd(
    a: Any, full_matrices: bool = False, compute_uv: bool = True, *, driver: str | None = None
) -> Run:
    _require(driver is None, "driver= is given")
    if not compute_uv:
        svdvals = _launcher(_function("svd", (), vectors=False), check=True)
        return lambda a: (a.new_empty(0), *svdvals(a), a.new_empty(0))
    column_major = (0,) if a.is_cuda and not torch.version.hip else (0, 2)
    return _launcher(_function("svd", column_major, full=full_matrices), check=True)


def _qr(a: Any, mode: str = "reduced") -> Run:
    _require(mode in ("reduced", "complete", "r"))
    if mode == "r":
        triangle = _launcher(_function("qr", vectors=False))
        return lambda a: (a.new_empty(0), *triangle(a))
    return _launcher(_function("qr", (0, 1), full=mode == "complete"))


def _geqrf(a: Any) -> Run:
    return _launcher(_function("qr", packed=True))


def _householder_product(packed: Any, tau: Any) -> Run:
    _require(packed.shape[:-2] == tau.shape[:-1])
    return _launcher(_function("householder_product"))


def _cholesky(a: Any, *, upper: bool = False, check_errors: bool = False) -> Run:
    # On a CPU it costs no wait to leave a failure, and so its very entries, to PyTorch.
    function = _function("cholesky", upper=upper, partial=a.is_cuda)
    return _launcher(function, info=True, check=check_errors or not a.is_cuda)


def _cholesky_solve(b: Any, factor: Any, upper: bool) -> Run:
    solve = _launcher(_function("cho_solve", upper=upper))
    return lambda b, factor: solve(factor, b)


def _cholesky_inverse(factor: Any, upper: bool = False) -> Run:
    _require(factor.ndim >= 2 and factor.dtype in _DTYPES)
    solve = _launcher(_function("cho_solve", upper=upper), check=True)

    def invert(factor: Any) -> Sequence[Any]:
        half = torch.eye(factor.shape[-1], dtype=factor.dtype, device=factor.device).mul_(0.5)
        (x,) = solve(factor, half)
        return [torch.add(x, x.mH, out=torch.empty_like(x))]  # PyTorch's is exactly Hermitian

    return invert


def _lu_factor(a: Any, *, pivot: bool = True, check_errors: bool = False) -> Run:
    _require(pivot, "pivot=False")
    return _launcher(_function("lu_factor", from_one=True), info=True, check=check_errors)


def _lu(a: Any, *, pivot: bool = True) -> Run:
    factor = _lu_factor(a, pivot=pivot)
    return lambda a: tuple(torch.lu_unpack(*factor(a)[:2]))


def _lu_solve(lu: Any, pivots: Any, b: Any, *, left: bool = True, adjoint: bool = False) -> Run:
    _require(b.ndim >= 2 and pivots.shape == lu.shape[:-1] and pivots.dtype == torch.int32)
    substitute = _substitution(left=left, adjoint=adjoint)
    if lu.is_cuda:
        return substitute

    def checked(lu: Any, pivots: Any, b: Any) -> Sequence[Any]:
        # On a CPU, PyTorch refuses a pivot that is out of range.
        _require(bool(((pivots > 0) & (pivots <= lu.shape[-1])).all()))
        return substitute(lu, pivots, b)

    return checked


def _substitution(*, left: bool, adjoint: bool) -> Run:
    function = _function("lu_solve", transpose=adjoint == left, conjugate=adjoint, from_one=True)
    solve = _launcher(function)
    return solve if left else lambda lu, pivots, b: [solve(lu, pivots, b.mT)[0].mT]


def _solve_triangular(
    a: Any, b: Any, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Run:
    _require(b.ndim >= 2)
    options = {"upper": upper, "transpose": not left, "unit_diagonal": unitriangular}
    solve = _launcher(_function("solve_triangular", (0,) * left, **options))
    return solve if left else lambda a, b: [solve(a, b.mT)[0].mT]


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
    _require(a.ndim >= 2 and b.ndim >= 1 and (left or not vector))
    transposed = _factors_transpose("solve", a)
    if left and not transposed and (vector or b.ndim == 2 or b.shape[:-2] == a.shape[:-2]):
        fused = _function("solve", (0, 1), factors=True, from_one=True)
        solve = _launcher(fused, info=True, check=check_errors)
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
    return _launcher(_function("inv"), info=True, check=check_errors)


def _determinant(operation: str, a: Any) -> Run:
    _require(a.ndim >= 2)
    function = _function(operation, (1 if operation == "det" else 2,), factors=True, from_one=True)
    determinant = _launcher(function)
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
    "cholesky": Override("linalg_cholesky_ex", "linalg_cholesky_ex.L", 1, _cholesky),
    "cholesky_solve": Override("_cholesky_solve_helper", None, 2, _cholesky_solve),
    "cholesky_inverse": Override("cholesky_inverse", "cholesky_inverse.out", 1, _cholesky_inverse),
    "lu": Override("linalg_lu", "linalg_lu.out", 1, _lu),
    "lu_factor": Override("linalg_lu_factor_ex", "linalg_lu_factor_ex.out", 1, _lu_factor),
    "lu_solve": Override("linalg_lu_solve", "linalg_lu_solve.out", 3, _lu_solve),
    "solve_triangular": Override(
        "linalg_solve_triangular", "linalg_solve_triangular.out", 2, _solve_triangular
    ),
    "solve": Override("_linalg_solve_ex", "_linalg_solve_ex.result", 2, _solve),
    "inv": Override("linalg_inv_ex", "linalg_inv_ex.inverse", 1, _inv),
    "det": Override("_linalg_det", "_linalg_det.result", 1, functools.partial(_determinant, "det")),
    "slogdet": Override(
        "_linalg_slogdet", "_linalg_slogdet.sign", 1, functools.partial(_determinant, "slogdet")
    ),
}
