"""Stand-ins for SciPy's factorizations and solves. Their parameters have SciPy's names."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shoal.numpy import _doubts, _shared
from shoal.numpy._offers import DOUBTFUL, StandIn, require
from shoal.numpy._running import Stack, run

_TRANS = {
    **dict.fromkeys((0, "N"), (False, False)),
    **dict.fromkeys((1, "T"), (True, False)),
    **dict.fromkeys((2, "C"), (True, True)),
}
_QR_MODES = {"full": {"full": True}, "economic": {}, "r": {"vectors": False}}


def adjoint(a: Stack) -> Stack:
    return a.conj().swapaxes(1, 2)


def one_of(name: str, value: Any, known: Any) -> Any:
    require(isinstance(value, str | int | None) and value in known, f"{name}= has another value")
    return value


def _trans(trans: Any, known: Any) -> dict[str, bool]:
    transpose, conjugate = _TRANS[one_of("trans", trans, known)]
    return {"transpose": transpose, "conjugate": conjugate}


def keep_triangles(a: Stack, x: Stack) -> None:
    """SciPy sees that a matrix is triangular, and then its function has exact zeros."""
    for given, found in (a, x), (a.swapaxes(1, 2), x.swapaxes(1, 2)):
        if len(maybe := np.flatnonzero(given[:, 0, -1] == 0)):
            chosen = maybe[~np.triu(given[maybe], 1).any((1, 2))]
            found[chosen] = np.tril(found[chosen])


def _keep_symmetry(a: Stack, x: Stack) -> None:
    """Likewise the inverse of a symmetric or Hermitian matrix is exactly so."""
    for mirror in {"c": (adjoint, _transpose), "f": (_transpose,)}[a.dtype.kind]:
        if np.count_nonzero(a[:, 0, 1] == mirror(a[:, :2, :2])[:, 0, 1]):
            differs = (a != mirror(a)).reshape(len(a), -1)
            chosen = np.flatnonzero(~np.einsum("ij->i", differs))
            half = x[chosen] / 2
            x[chosen] = half + mirror(half)


def _transpose(a: Stack) -> Stack:
    return a.swapaxes(1, 2)


def well_conditioned_inverse(a: Stack) -> Stack:
    """SciPy's warning may count the matrices of the whole stack, so the whole call is left."""
    x, _ = run("inv", a)
    require(not np.count_nonzero(_doubts.ill_conditioned(a, x)), DOUBTFUL)
    return x


def _general(a: Stack, assume_a: Any, lower: Any) -> Stack:
    """The matrices that SciPy reads in `a`."""
    if one_of("assume_a", assume_a, (None, "gen", "general", "pos")) != "pos":
        return a
    require(not np.count_nonzero(_shared.cholesky(a, upper=not lower)[-1]), DOUBTFUL)
    require(a.dtype.kind == "f" or not a.diagonal(0, 1, 2).imag.any(), "a complex diagonal")
    is_lower = np.tri(a.shape[-1], dtype=bool)
    return np.where(is_lower if lower else is_lower.T, a, adjoint(a))


def _inv(a: Stack, *, assume_a: Any = None, lower: Any = False) -> Sequence[Any]:
    a = _general(a, assume_a, lower)
    x = well_conditioned_inverse(a)
    if assume_a in (None, "pos"):
        keep_triangles(a, x)
        _keep_symmetry(a, x)
    return x, False


def _solve(a: Stack, b: Stack, *, assume_a: Any, lower: Any) -> Sequence[Any]:
    distinct = _general(a if a.strides[0] else a[:1], assume_a, lower)
    well_conditioned_inverse(distinct)
    x, _ = run("solve", distinct if a.strides[0] else np.broadcast_to(distinct, a.shape), b)
    return x, _doubts.not_finite(x)


def _det(a: Stack) -> Sequence[Any]:
    value, doubtful = _shared.det(a)
    return value.astype(np.promote_types(a.dtype, float), copy=False), doubtful


def _cholesky(a: Stack, *, lower: Any) -> Sequence[Any]:
    return _shared.cholesky(a, upper=not lower)


def _cho_factor(a: Stack, *, lower: Any, looped: bool) -> Sequence[Any]:
    factor, doubtful = _shared.cholesky(a, upper=not lower)
    if looped:
        unread = ~np.tri(a.shape[-1], dtype=bool)
        np.copyto(factor, a, where=unread if lower else unread.T)
    return factor, np.full(len(a), lower), doubtful


def _solved(x: Stack, info: Stack) -> Sequence[Any]:
    return x, info | _doubts.not_finite(x)


def _cho_solve(c: Stack, b: Stack, *, lower: Any) -> Sequence[Any]:
    flags = np.asarray(lower)  # cho_factor gives one for each matrix
    is_flag = flags.dtype.kind in "bi" and flags.size and flags.flat[0] in (0, 1)
    require(is_flag and (flags == flags.flat[0]).all(), "lower= is not one boolean")
    return _solved(*run("cho_solve", c, b, upper=not flags.flat[0]))


def _lu_factor(a: Stack) -> Sequence[Any]:
    lu, pivots, _ = run("lu_factor", a)
    return lu, pivots, _doubts.singular(a, lu)


def _lu_solve(lu: Stack, piv: Stack, b: Stack, *, trans: Any) -> Sequence[Any]:
    require(0 <= piv.min() <= piv.max() < lu.shape[-1], "a pivot is out of range")
    return _solved(*run("lu_solve", lu, piv, b, **_trans(trans, (0, 1, 2))))


def _lu(a: Stack, *, permute_l: Any, p_indices: Any) -> Sequence[Any]:
    lu, _, rows, _ = run("lu_factor", a, permutation=True)
    (count, m, n), k = a.shape, min(a.shape[1:])
    lower = np.where(np.tri(m, k, -1, dtype=bool), lu[..., :k], np.eye(m, k, dtype=a.dtype))
    upper, doubtful = np.where(np.tri(k, n, -1, dtype=bool), 0, lu[:, :k]), _doubts.singular(a, lu)
    order, matrices = np.empty_like(rows), np.arange(count)[:, None]
    order[matrices, rows] = np.arange(m)
    if permute_l:
        return lower[matrices, order], upper, doubtful
    return order if p_indices else np.eye(m, dtype=a.real.dtype)[order], lower, upper, doubtful


def _solve_triangular(
    a: Stack, b: Stack, *, trans: Any, lower: Any, unit_diagonal: Any
) -> Sequence[Any]:
    options = {"upper": not lower, "unit_diagonal": bool(unit_diagonal), **_trans(trans, _TRANS)}
    return _solved(*run("solve_triangular", a, b, **options))


def _solve_banded(ab: Stack, b: Stack, *, nlower: Any, nupper: Any) -> Sequence[Any]:
    bands = one_of("l_and_u", nlower, [1]) + one_of("l_and_u", nupper, [1]) + 1
    require(ab.shape[1] == bands, "another number of bands")
    below, above = np.roll(ab[:, 2], 1, axis=1), np.roll(ab[:, 0], -1, axis=1)
    return _solved(*run("tridiagonal_solve", below, ab[:, 1], above, b))


def _qr(a: Stack, *, mode: Any, pivoting: Any) -> Sequence[Any]:
    options = _QR_MODES[one_of("mode", mode, _QR_MODES)]
    results = run("qr", a, pivoting=bool(pivoting), **options)
    if mode == "r":
        results[0] = np.pad(results[0], [(0, 0), (0, a.shape[1] - results[0].shape[1]), (0, 0)])
    return results


def _lstsq(a: Stack, b: Stack, *, looped: bool) -> Sequence[Any]:
    """Only for full rank, where the cutoff decides nothing and the residuals have one shape."""
    s, _ = run("svd", a, vectors=False)
    x, rank, info = run("qr_lstsq", a, b, rtol=_doubts.eps(a))
    residuals = np.empty((len(a), 0), a.dtype)
    if a.shape[1] > a.shape[2]:
        residuals = np.einsum("kij->kj", np.square(abs(b - a @ x)))
        residuals = residuals if looped else residuals.astype(a.dtype)
    deficient = ~(s[:, -1] > s[:, 0] * (30 * max(a.shape[1:]) * _doubts.eps(a)))
    return x, residuals, rank.astype(int), s, info | deficient | _doubts.not_finite(x)


STAND_INS: dict[str, StandIn] = {
    "cholesky": _cholesky,
    "cho_factor": _cho_factor,
    "cho_solve": _cho_solve,
    "det": _det,
    "inv": _inv,
    "lstsq": _lstsq,
    "lu": _lu,
    "lu_factor": _lu_factor,
    "lu_solve": _lu_solve,
    "qr": _qr,
    "solve": _solve,
    "solve_banded": _solve_banded,
    "solve_triangular": _solve_triangular,
}
