"""What ATen's linear algebra is in shoal's terms, with PyTorch's strides and pivots.

Each function has its op's arguments, returns a sequence, and raises Left if the call is to stay
with PyTorch. So does any call that should raise: PyTorch then does that itself, in its own words.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from shoal import _declining, _dispatch, _ledger
from shoal._ledger import Left
from shoal._planning import Function
from shoal.torch._eager import PLAIN
from shoal.torch._internals import current_gpu
from shoal.torch._shortcuts import Launched

_DTYPES = {torch.float32, torch.float64, torch.complex64, torch.complex128}


@functools.cache
def _function(operation: str, by_columns: tuple[int, ...] = (0,), **options: bool) -> Function:
    return Function(operation, operation, tuple(options.items()), column_major=by_columns)


def _require(holds: bool, otherwise: str = "PyTorch checks these operands") -> None:
    if not holds:
        raise Left(otherwise)


def _first_run(function: Function, operands: Sequence[Any], with_info: bool) -> Sequence[Any]:
    a, b = operands[0], operands[-1]
    _require(a.dtype in _DTYPES and b.dtype == a.dtype, "another dtype")
    _require(a.numel() and b.numel(), "nothing to compute")
    _declining.require_device("PyTorch", PLAIN.device(function, a.device))
    try:
        return PLAIN.call(function, None, operands, with_info)
    except torch.OutOfMemoryError:
        raise Left("no memory for shoal's workspace") from None
    except RuntimeError as error:
        _declining.warn_once(f"shoal leaves a call to PyTorch: {error}")
        raise Left(str(error)) from None


def _is_capturing(device: Any) -> bool:
    """By PyTorch's own means, since shoal may be unable to drive the device."""
    if device.index == current_gpu():
        return bool(torch.cuda.is_current_stream_capturing())
    with torch.cuda.device(device):
        return bool(torch.cuda.is_current_stream_capturing())


def _run(
    function: Function, *operands: Any, info: bool = False, check: bool = False
) -> Sequence[Any]:
    """With `check` this waits for the device, as PyTorch does, unless a graph is being captured."""
    a = operands[0]
    waits = check and not (a.is_cuda and _is_capturing(a.device))
    try:
        recent = PLAIN.recent(function, None, len(operands), info or waits)
        repeated = PLAIN.repeat_one(recent, operands)
        results = repeated or _first_run(function, operands, info or waits)
    except ValueError as error:
        raise Left(str(error)) from None
    if waits and results[-1].any():
        raise Left("a matrix failed")
    if _ledger.entries is not None:
        route = _dispatch.answer(PLAIN, function, None, operands).route
        _ledger.record("torch", function.name, operands, taken=True, how=route)
    if not check:
        return Launched(results, operands, recent)
    return results[:-1] if waits and not info else results


def _eig(a: Any) -> Sequence[Any]:
    return _run(_function("eig", () if a.is_cuda else (1,)), a, check=True)


def _eigvals(a: Any) -> Sequence[Any]:
    return _run(_function("eig", (), vectors=False), a, check=True)


def _eigh(a: Any, uplo: str = "L", compute_v: bool = True) -> Sequence[Any]:
    _require(uplo in ("L", "l", "U", "u"))
    function = _function("eigh", (1,) * compute_v, upper=uplo in "Uu", vectors=compute_v)
    w, *v = _run(function, a, check=True)
    return w, v[0] if compute_v else a.new_empty(0)


def _svd(
    a: Any, full_matrices: bool = False, compute_uv: bool = True, *, driver: str | None = None
) -> Sequence[Any]:
    _require(driver is None, "driver= is given")
    if not compute_uv:
        (s,) = _run(_function("svd", (), vectors=False), a, check=True)
        return a.new_empty(0), s, a.new_empty(0)
    by_columns = (0,) if a.is_cuda and not torch.version.hip else (0, 2)
    return _run(_function("svd", by_columns, full=full_matrices), a, check=True)


def _qr(a: Any, mode: str = "reduced") -> Sequence[Any]:
    _require(mode in ("reduced", "complete", "r"))
    if mode == "r":
        return a.new_empty(0), *_run(_function("qr", vectors=False), a)
    return _run(_function("qr", (0, 1), full=mode == "complete"), a)


def _geqrf(a: Any) -> Sequence[Any]:
    return _run(_function("qr", packed=True), a)


def _householder_product(packed: Any, tau: Any) -> Sequence[Any]:
    _require(packed.shape[:-2] == tau.shape[:-1])
    return _run(_function("householder_product"), packed, tau)


def _cholesky(a: Any, *, upper: bool = False, check_errors: bool = False) -> Sequence[Any]:
    # On a CPU it costs no wait to leave a failure, and so its very entries, to PyTorch.
    function = _function("cholesky", upper=upper, partial=a.is_cuda)
    return _run(function, a, info=True, check=check_errors or not a.is_cuda)


def _cholesky_solve(b: Any, factor: Any, upper: bool) -> Sequence[Any]:
    return _run(_function("cho_solve", upper=upper), factor, b)


def _cholesky_inverse(factor: Any, upper: bool = False) -> Sequence[Any]:
    _require(factor.ndim >= 2 and factor.dtype in _DTYPES)
    half = torch.eye(factor.shape[-1], dtype=factor.dtype, device=factor.device).mul_(0.5)
    (x,) = _run(_function("cho_solve", upper=upper), factor, half, check=True)
    return [torch.add(x, x.mH, out=torch.empty_like(x))]  # PyTorch's is exactly Hermitian


def _lu_factor(a: Any, *, pivot: bool = True, check_errors: bool = False) -> Sequence[Any]:
    _require(pivot, "pivot=False")
    return _run(_function("lu_factor", from_one=True), a, info=True, check=check_errors)


def _lu(a: Any, *, pivot: bool = True) -> Sequence[Any]:
    return tuple(torch.lu_unpack(*_lu_factor(a, pivot=pivot)[:2]))


def _lu_solve(
    lu: Any, pivots: Any, b: Any, *, left: bool = True, adjoint: bool = False
) -> Sequence[Any]:
    _require(b.ndim >= 2 and pivots.shape == lu.shape[:-1] and pivots.dtype == torch.int32)
    if lu.is_cuda:
        return _substitute(lu, pivots, b, left=left, adjoint=adjoint)
    # On a CPU, PyTorch refuses a pivot that is out of range. No shortcut may skip that.
    _require(bool(((pivots > 0) & (pivots <= lu.shape[-1])).all()))
    return tuple(_substitute(lu, pivots, b, left=left, adjoint=adjoint))


def _substitute(lu: Any, pivots: Any, b: Any, *, left: bool, adjoint: bool) -> Sequence[Any]:
    function = _function("lu_solve", transpose=adjoint == left, conjugate=adjoint, from_one=True)
    return _run(function, lu, pivots, b) if left else [_run(function, lu, pivots, b.mT)[0].mT]


def _solve_triangular(
    a: Any, b: Any, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Sequence[Any]:
    _require(b.ndim >= 2)
    options = {"upper": upper, "transpose": not left, "unit_diagonal": unitriangular}
    function = _function("solve_triangular", (0,) * left, **options)
    return _run(function, a, b) if left else [_run(function, a, b.mT)[0].mT]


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


def _is_turned(operation: str, a: Any) -> bool:
    return _FACTORS_THE_TRANSPOSE[operation] and a.is_contiguous() and not a.is_complex()


def _solve(a: Any, b: Any, *, left: bool = True, check_errors: bool = False) -> Sequence[Any]:
    vector = b.ndim == 1 or b.shape == a.shape[:-1]
    _require(a.ndim >= 2 and b.ndim >= 1 and (left or not vector))
    sides, turned = b[..., None] if vector else b, _is_turned("solve", a)
    if left and not turned and (vector or b.ndim == 2 or b.shape[:-2] == a.shape[:-2]):
        fused = _function("solve", (0, 1), factors=True, from_one=True)
        results = _run(fused, a, sides, info=True, check=check_errors)
    else:
        lu, pivots, info = _lu_factor(a.mT if turned else a, check_errors=check_errors)
        results = *_substitute(lu, pivots, sides, left=left, adjoint=turned), lu, pivots, info
    if not vector:
        return results
    x = results[0][..., 0]  # PyTorch lays even a stack of vectors out by columns
    return x if x.ndim == 1 else x.mT.contiguous().mT, *results[1:]


def _inv(a: Any, *, check_errors: bool = False) -> Sequence[Any]:
    return _run(_function("inv"), a, info=True, check=check_errors)


def _determinant(operation: str, a: Any) -> Sequence[Any]:
    _require(a.ndim >= 2)
    function = _function(operation, (1 if operation == "det" else 2,), factors=True, from_one=True)
    return _run(function, a.mT if _is_turned(operation, a) else a)


class StandIn(NamedTuple):
    op: str
    """The op of ATen that every public form comes to."""
    out: str | None
    """The one for `out=`, if that does not come to the first."""
    function: Callable[..., Sequence[Any]]


STAND_INS = {
    "eig": StandIn("linalg_eig", "linalg_eig.out", _eig),
    "eigvals": StandIn("_linalg_eigvals", "linalg_eigvals.out", _eigvals),
    "eigh": StandIn("_linalg_eigh", "_linalg_eigh.eigenvalues", _eigh),
    "svd": StandIn("_linalg_svd", "_linalg_svd.U", _svd),
    "qr": StandIn("linalg_qr", "linalg_qr.out", _qr),
    "geqrf": StandIn("geqrf", "geqrf.a", _geqrf),
    "householder_product": StandIn(
        "linalg_householder_product", "linalg_householder_product.out", _householder_product
    ),
    "cholesky": StandIn("linalg_cholesky_ex", "linalg_cholesky_ex.L", _cholesky),
    "cholesky_solve": StandIn("_cholesky_solve_helper", None, _cholesky_solve),
    "cholesky_inverse": StandIn("cholesky_inverse", "cholesky_inverse.out", _cholesky_inverse),
    "lu": StandIn("linalg_lu", "linalg_lu.out", _lu),
    "lu_factor": StandIn("linalg_lu_factor_ex", "linalg_lu_factor_ex.out", _lu_factor),
    "lu_solve": StandIn("linalg_lu_solve", "linalg_lu_solve.out", _lu_solve),
    "solve_triangular": StandIn(
        "linalg_solve_triangular", "linalg_solve_triangular.out", _solve_triangular
    ),
    "solve": StandIn("_linalg_solve_ex", "_linalg_solve_ex.result", _solve),
    "inv": StandIn("linalg_inv_ex", "linalg_inv_ex.inverse", _inv),
    "det": StandIn("_linalg_det", "_linalg_det.result", functools.partial(_determinant, "det")),
    "slogdet": StandIn(
        "_linalg_slogdet", "_linalg_slogdet.sign", functools.partial(_determinant, "slogdet")
    ),
}
