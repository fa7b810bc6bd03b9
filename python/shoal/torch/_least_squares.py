"""`torch.linalg.lstsq` in shoal's terms: the solution, residuals, rank and singular values.

Each of LAPACK's drivers gives only some of them, and the rest are empty. A solution is the first
rows of an array with room for the right-hand sides, so its columns are max(m, n) apart.
"""

from collections.abc import Sequence
from typing import Any

import torch

from shoal._frameworks.cache import Run
from shoal._planning import Function
from shoal.torch._launching import DTYPES, by_columns, function_of, launcher, require

# What a negative `rcond` stands for, in units of eps.
_FINEST = {"gelsd": 0.5, "gelss": 1.0}


class _WithItsSvd(Function):
    """The operation lstsq, whose results then end with the u, s and vh that it has found."""

    @property
    def intermediates(self) -> int:
        return 0


def _squared_norms(columns: Any) -> Any:
    squares = (columns * columns.conj()).real
    return squares.sum(-2).contiguous()


def _nothing(like: Any) -> list[Any]:
    """Residuals, a rank and singular values that a driver does not give."""
    real = like.dtype.to_real()
    return [like.new_empty(0, dtype=dtype) for dtype in (real, torch.int64, real)]


def _padded(x: Any, rows: int) -> Any:
    """A copy of x in the first rows of an array that has this many."""
    return by_columns(x, (*x.shape[:-2], rows, x.shape[-1]))[..., : x.shape[-2], :].copy_(x)


def _overdetermined(m: int, n: int) -> Run:
    """gels for m >= n. It drops no column, however small, and Q^H b ends with the residual."""
    factor = launcher(function_of("qr", packed=True))
    rotate = launcher(function_of("apply_q", transpose=True, conjugate=True))
    solve = launcher(function_of("solve_triangular", upper=True), check=True, name="lstsq")

    def run(a: Any, b: Any) -> Sequence[Any]:
        packed, tau = factor(a, shown=())
        (rotated,) = rotate(packed, tau, b, shown=())
        residuals, *others = _nothing(a)
        if m > n:
            residuals = _squared_norms(rotated.narrow(-2, n, m - n))
        x = rotated.narrow(-2, 0, n)
        return x.copy_(*solve(packed.narrow(-2, 0, n), x, shown=(a, b))), residuals, *others

    return run


def _underdetermined(m: int, n: int) -> Run:
    """gels for m < n: the shortest solution, from the QR factorization of a^T."""
    factor = launcher(function_of("qr", packed=True))
    lower = function_of("solve_triangular", upper=True, transpose=True)
    solve, rotate = launcher(lower, check=True), launcher(function_of("apply_q"), name="lstsq")

    def run(a: Any, b: Any) -> Sequence[Any]:
        packed, tau = factor(a.mT, shown=())
        (y,) = solve(packed.narrow(-2, 0, m), b, shown=())
        whole = torch.nn.functional.pad(y.conj(), (0, 0, 0, n - m))
        (x,) = rotate(packed, tau, whole, shown=(a, b))
        return x.conj_physical_(), *_nothing(a)

    return run


def _by_rank(m: int, n: int, rtol: float, with_values: bool) -> Run:
    """gelsy, or `with_values` gelsd and gelss, which have residuals only at full rank."""
    by_svd = _WithItsSvd(*function_of("lstsq", rtol=rtol))
    function = by_svd if with_values else function_of("qr_lstsq", rtol=rtol)
    solve = launcher(function, check=True, name="lstsq")
    multiply = launcher(function_of("dense_matmul", ()))

    def run(a: Any, b: Any) -> Sequence[Any]:
        (x, rank, *factors), (residuals, _, values) = solve(a, b), _nothing(a)
        own = tuple(map(slice, a.shape[:-2]))  # a rank belongs to a, whatever b's batch
        if with_values:
            values = factors[1][own].contiguous()
            if m > n and (rank == n).all():
                residuals = _squared_norms(multiply(a, x, shown=())[0] - b)
        return _padded(x, max(m, n)), residuals, rank[own].long(), values

    return run


def _for_matrices(a: Any, rcond: float | None, driver: str) -> Run:
    m, n = a.shape[-2:]
    if driver == "gels":
        return _overdetermined(m, n) if m >= n else _underdetermined(m, n)
    require(not a.is_cuda and driver in ("gelsy", *_FINEST))
    eps = torch.finfo(a.dtype).eps
    if rcond is None:
        rcond = max(m, n) * eps
    elif rcond < 0:
        rcond = _FINEST.get(driver, 0) * eps
    require(0 < rcond < 1, "each driver has its own meaning for this rcond")
    return _by_rank(m, n, rcond, with_values=driver != "gelsy")


def lstsq(a: Any, b: Any, rcond: float | None = None, *, driver: str | None = None) -> Run:
    vector = b.shape == a.shape[:-1]
    require(a.ndim >= 2 and b.ndim == a.ndim - vector and b.device == a.device)
    require(a.dtype in DTYPES and b.dtype == a.dtype, "another dtype")
    require(a.numel() and b.numel(), "nothing to compute")
    if driver is None:
        driver = "gels" if a.is_cuda else "gelsy"
    solve = _for_matrices(a, rcond, driver.lower())

    def solve_for_vectors(a: Any, b: Any) -> Sequence[Any]:
        x, *others = solve(a, b.unsqueeze(-1))
        return x.squeeze(-1), *others

    return solve_for_vectors if vector else solve
