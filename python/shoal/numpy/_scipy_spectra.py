"""Stand-ins for SciPy's eigenproblems, and for the functions and equations that rest on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shoal.numpy import _doubts, _shared
from shoal.numpy._offers import DOUBTFUL, StandIn, require
from shoal.numpy._running import Stack, run
from shoal.numpy._scipy_solvers import adjoint, keep_triangles, one_of, well_conditioned_inverse

_SORTS = {
    "lhp": {},
    "rhp": {"outside": True},
    "iuc": {"unit_circle": True},
    "ouc": {"unit_circle": True, "outside": True},
}


def _eig(a: Stack, *, left: Any, right: Any) -> Sequence[Any]:
    w, *vectors, doubtful = _shared.eig(a, left=bool(left), vectors=bool(right))
    if vectors and a.dtype.kind == "f":
        require(not np.count_nonzero(doubtful), DOUBTFUL)  # one matrix may decide the dtype
        if not np.count_nonzero(w.imag):
            vectors = [v.real.copy() for v in vectors]
    return w, *vectors, doubtful


def _eigvals(a: Stack) -> Sequence[Any]:
    return run("eig", a, vectors=False)


def _eigh(a: Stack, b: Stack | None = None, *, lower: Any, eigvals_only: Any) -> Sequence[Any]:
    options = {"upper": not lower, "vectors": not eigvals_only}
    if b is None:
        return run("eigh", a, **options)
    _, semidefinite = _shared.cholesky(b, upper=not lower)
    *results, info = run("generalized_eigh", a, b, **options)
    return *results, info | semidefinite


def _eigvalsh(a: Stack, b: Stack | None = None, *, lower: Any) -> Sequence[Any]:
    return _eigh(a, b, lower=lower, eigvals_only=True)


def _svd(a: Stack, *, full_matrices: Any, compute_uv: Any) -> Sequence[Any]:
    return run("svd", a, vectors=bool(compute_uv), full=bool(full_matrices and compute_uv))


def _svdvals(a: Stack) -> Sequence[Any]:
    return run("svd", a, vectors=False)


def _schur(a: Stack, *, output: Any, sort: Any) -> Sequence[Any]:
    if one_of("output", output, ("real", "r", "complex", "c"))[0] == "c":
        a = a.astype(a.dtype.char.upper(), copy=False)
    if one_of("sort", sort, (None, *_SORTS)) is None:
        return run("schur", a)
    t, z, count, info = run("sorted_schur", a, **_SORTS[sort])
    return t, z, count.astype(int), info


def _hessenberg(a: Stack, *, calc_q: Any) -> Sequence[Any]:
    require(a.shape[-1] > 2, "SciPy has a formula for this size")
    h, q, info = run("hessenberg", a)
    return (h, q, info) if calc_q else (h, info)


def _pseudo_inverse(
    u: Stack, values: Stack, vh: Stack, atol: Any, rtol: Any, return_rank: Any
) -> list[Any]:
    atol = 0.0 if atol is None else atol
    rtol = max(u.shape[1], vh.shape[2]) * _doubts.eps(u) if rtol is None else rtol
    for each in atol, rtol:
        require(isinstance(each, float | int | np.floating) and each >= 0, "another tolerance")
    sizes = abs(values)
    kept = sizes > atol + rtol * sizes.max(1, keepdims=True)
    x = adjoint(vh) * np.where(kept, 1 / values, 0)[:, None] @ adjoint(u)
    return [x, kept.sum(1)] if return_rank else [x]


def _pinv(a: Stack, *, atol: Any, rtol: Any, return_rank: Any) -> Sequence[Any]:
    u, s, vh, info = run("svd", a)
    results = _pseudo_inverse(u, s, vh, atol, rtol, return_rank)
    return *results, info | _doubts.not_finite(results[0])


def _pinvh(a: Stack, *, atol: Any, rtol: Any, lower: Any, return_rank: Any) -> Sequence[Any]:
    w, v, info = run("eigh", a, upper=not lower)
    results = _pseudo_inverse(v, w, adjoint(v), atol, rtol, return_rank)
    return *results, info | _doubts.not_finite(results[0])


def _polar(a: Stack, *, side: Any) -> Sequence[Any]:
    return run("polar", a, left=one_of("side", side, ("left", "right")) == "left")


def _function(name: str, a: Stack) -> tuple[Stack, Stack]:
    x, info = run(name, a)
    keep_triangles(a, x)
    return x, info


def _expm(A: Stack) -> Sequence[Any]:
    return _function("expm", A)


def _sqrtm(A: Stack) -> Sequence[Any]:
    """A real matrix with a negative eigenvalue is doubtful, and gets SciPy's complex root."""
    well_conditioned_inverse(A)
    return _function("sqrtm", A)


def _logm(A: Stack) -> Sequence[Any]:
    """SciPy warns of an eigenvalue under 1e-20, and if the exponential is 1,000 eps from `A`."""
    require(A.dtype.char in "dD", "SciPy warns that single precision is inaccurate")
    tiny = ~(_doubts.squares(well_conditioned_inverse(A)) < 1e38)
    x, _ = _function("logm", A)
    misfit = _doubts.squares(run("expm", x)[0] - A) / _doubts.squares(A)
    return x, tiny | ~(misfit < (100 * _doubts.eps(A)) ** 2)


def _solve_sylvester(a: Stack, b: Stack, q: Stack) -> Sequence[Any]:
    return run("solve_sylvester", a, b, q)


def _solve_continuous_lyapunov(a: Stack, q: Stack) -> Sequence[Any]:
    return run("solve_continuous_lyapunov", a, q)


def _solve_discrete_lyapunov(a: Stack, q: Stack) -> Sequence[Any]:
    """SciPy solves a linear system in double precision, and warns if that is ill-conditioned."""
    a, q = (each.astype(np.promote_types(a.dtype, float), copy=False) for each in (a, q))
    x, info = run("solve_discrete_lyapunov", a, q)
    growth = _doubts.squares(x) * (1 + _doubts.squares(a)) ** 2
    return x, info | ~(growth <= _doubts.squares(q) * _doubts.eps(a) ** -1.5)


STAND_INS: dict[str, StandIn] = {
    "eig": _eig,
    "eigvals": _eigvals,
    "eigh": _eigh,
    "eigvalsh": _eigvalsh,
    "svd": _svd,
    "svdvals": _svdvals,
    "schur": _schur,
    "hessenberg": _hessenberg,
    "pinv": _pinv,
    "pinvh": _pinvh,
    "polar": _polar,
    "expm": _expm,
    "sqrtm": _sqrtm,
    "logm": _logm,
    "solve_sylvester": _solve_sylvester,
    "solve_continuous_lyapunov": _solve_continuous_lyapunov,
    "solve_discrete_lyapunov": _solve_discrete_lyapunov,
}
