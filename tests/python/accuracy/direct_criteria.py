"""What a right QR, LU, Cholesky factor or solution is. Each check takes operands, then outputs.

A solution's residual is taken column by column, and is divided by that column's norm as well.
"""

import numpy as np
import scipy.linalg
from answers import adjoint, hermitian

from .criteria import (
    THRESHOLD,
    assert_as_accurate_as_lapack,
    assert_phases,
    assert_real_and_ascending,
    exponent_of,
    in_double,
    normalized,
    orthogonality_error,
    rounding_unit,
    shifted,
)


def rounding(a):
    return max(a.shape) * float(np.finfo(a.dtype).eps)


def norm(x):
    return np.linalg.norm(x, 1)


def assert_under_threshold(error):
    assert error < THRESHOLD, f"error {error:.3g}"


def assert_greedy(a, r, first=0):
    """From column `first` on, none was longer than the one taken, to half of their digits."""
    lengths = np.sqrt(np.cumsum(np.abs(normalized(a, r)[1][::-1]) ** 2, axis=0))[::-1]
    taken = np.diag(lengths)[first:] * (1 + THRESHOLD * np.sqrt(np.finfo(a.dtype).eps))
    assert (lengths.max(axis=1)[first:][: len(taken)] <= taken + rounding_unit(a)).all()


def check_qr(a, q, r, p=None, *, mode="reduced", pivoting=False, pinned=0):
    inner = len(a) if mode == "complete" else min(a.shape)
    assert (q.shape, r.shape) == ((len(a), inner), (inner, a.shape[1]))
    assert r.dtype == a.dtype
    if pivoting:
        np.testing.assert_array_equal(np.sort(p), np.arange(a.shape[1], dtype="i4"), strict=True)
        assert_greedy(a, r, pinned)
        a = a[:, p]
    scaled, scaled_r = normalized(a, r)
    assert_under_threshold(norm(scaled - q @ scaled_r) / rounding_unit(a))
    assert_under_threshold(orthogonality_error(a, q))
    assert not np.tril(r, -1).any()
    assert not np.diag(r).imag.any()


def product_of_reflectors(packed, tau, columns):
    """The first columns of Q, by LAPACK in double."""
    padded = np.zeros((len(packed), columns), in_double(packed).dtype)
    padded[:, : len(tau)] = packed[:, : len(tau)]
    return scipy.linalg.get_lapack_funcs("orgqr", [padded])(padded, tau)[0]


def check_raw_qr(a, packed, tau, *p, mode, pivoting=False):
    q = product_of_reflectors(packed, tau, len(tau))
    check_qr(a, q, np.triu(packed[: len(tau)]), *p, pivoting=pivoting)


def check_r(a, r, *, mode):
    """With no Q to go by: R* R = A* A."""
    scaled, scaled_r = normalized(a, r)
    misfit = norm(adjoint(scaled) @ scaled - adjoint(scaled_r) @ scaled_r)
    assert misfit <= THRESHOLD * rounding_unit(a) * norm(scaled.T)
    assert r.shape == (min(a.shape), a.shape[1])
    assert not np.tril(r, -1).any()


def check_householder_product(packed, tau, q):
    expected = product_of_reflectors(packed, tau, packed.shape[1])
    assert_under_threshold(norm(q - expected) / rounding(packed))


def check_apply_q(packed, tau, c, product, *, side="left", adjoint=False):
    q = product_of_reflectors(packed, tau, len(packed))
    q = q.conj().T if adjoint else q
    scaled, product = normalized(c, product)
    expected = q @ scaled if side == "left" else scaled @ q
    assert_under_threshold(norm(product - expected) / rounding_unit(c))


def permutation_of(pivots, size):
    order = list(range(size))
    for row, other in enumerate(pivots):
        order[row], order[other] = order[other], order[row]
    return np.array(order, np.int32)


def lower_and_upper(lu):
    k = min(lu.shape)
    return np.tril(lu[:, :k], -1) + np.eye(len(lu), k), np.triu(lu[:k])


def lu_error(a, lu, pivots):
    lower, upper = lower_and_upper(lu)
    scaled, upper = normalized(a, upper)
    return norm(scaled[permutation_of(pivots, len(a))] - lower @ upper) / rounding_unit(a)


def check_lu(a, lu, pivots):
    assert (lu.dtype, pivots.dtype) == (a.dtype, np.int32)
    assert ((np.arange(min(a.shape)) <= pivots) & (pivots < len(a))).all()
    assert_as_accurate_as_lapack(lu_error, a, (lu, pivots), scipy.linalg.lu_factor)
    # The pivot is the largest in |re| + |im|, which is not always the largest in modulus.
    bound = np.sqrt(2) if np.iscomplexobj(a) else 1
    assert np.abs(np.tril(lu, -1)).max() <= bound * (1 + 4 * np.finfo(a.dtype).eps)


def check_cholesky(a, factor, *, upper=False):
    if upper:
        a, factor = adjoint(a), adjoint(factor)
    a = hermitian(a)
    scaled, product = normalized(a, in_double(factor) @ adjoint(factor))
    assert_under_threshold(norm(scaled - product) / rounding_unit(a))
    assert factor.dtype == a.dtype
    assert not np.triu(factor, 1).any()
    assert ((np.diag(factor).real > 0) & (np.diag(factor).imag == 0)).all()


def solve_error(a, b, x):
    scaled, b = normalized(a, b)
    x = in_double(x)
    misfits, sizes = (np.abs(y).sum(axis=0) for y in (scaled @ x - b, x))
    return (misfits / np.maximum(sizes, np.finfo(a.dtype).tiny)).max() / rounding_unit(a)


def check_solve(a, b, x):
    assert (x.shape, x.dtype) == (b.shape, b.dtype)
    assert_under_threshold(solve_error(a, b, x))


def transposed(a, trans):
    return {"N": a, "T": a.T, "C": adjoint(a)}[trans]


def check_lu_solve(lu, pivots, b, x, *, trans="N"):
    lower, upper = lower_and_upper(lu)
    a = (lower @ upper)[permutation_of(pivots, len(lu)).argsort()]
    check_solve(transposed(a.astype(lu.dtype), trans), b, x)


def check_cho_solve(factor, b, x, *, upper=False):
    lower = np.tril(adjoint(factor) if upper else factor)
    check_solve((in_double(lower) @ adjoint(lower)).astype(factor.dtype), b, x)


def check_solve_triangular(a, b, x, *, lower, side="left", trans="N", unit_diagonal=False):
    a = np.tril(a) if lower else np.triu(a)
    if unit_diagonal:
        np.fill_diagonal(a, 1)
    a = transposed(a, trans)
    check_solve(*((a, b, x) if side == "left" else (a.T, b.T, x.T)))


def rescaled_inverse(a, x):
    """The normalized matrix, and `x` scaled the other way."""
    return *normalized(a), shifted(x, exponent_of(a))


def check_inv(a, x):
    """A stable method makes only one of A X - I and X A - I small."""
    scaled, x = rescaled_inverse(a, x)
    misfit = np.min([norm(product - np.eye(len(a))) for product in (scaled @ x, x @ scaled)])
    assert_under_threshold(misfit / (rounding_unit(a) * norm(x)))


def determinant_and_slack(a):
    """Its sign and logarithm, and the relative change that a small backward error can make."""
    (scaled,) = normalized(a)
    sign, log = np.linalg.slogdet(scaled)
    slack = THRESHOLD * rounding_unit(a) * norm(np.linalg.inv(scaled))
    return sign, log + len(a) * exponent_of(a) * np.log(2), slack


def check_slogdet(a, sign, logabsdet):
    true_sign, true_log, slack = determinant_and_slack(a)
    assert (sign.dtype, logabsdet.dtype) == (a.dtype, a.real.dtype)
    assert abs(abs(sign) - 1) <= THRESHOLD * rounding(a)
    assert abs(sign - true_sign) <= slack
    assert abs(logabsdet - true_log) <= slack + THRESHOLD * np.finfo(a.dtype).eps * abs(true_log)


def check_det(a, det):
    _, true_log, slack = determinant_and_slack(a)
    finfo = np.finfo(a.dtype)
    if true_log - slack > np.log(finfo.max) + 1:
        assert np.isinf(det)
    elif true_log + slack < np.log(finfo.tiny):
        assert abs(det) <= finfo.tiny
    elif np.log(finfo.tiny) < true_log - slack and true_log + slack < np.log(finfo.max):
        check_slogdet(a, np.sign(det), np.log(abs(det)))
    else:
        assert not np.isnan(det)


def check_lstsq(a, b, x, rank):
    """The residual is orthogonal to the columns, and x is no longer than the rank allows."""
    scaled, b = normalized(a, b)
    x, s = in_double(x), np.linalg.svdvals(scaled)
    slopes, sizes, sides = (
        np.linalg.norm(y, axis=0) for y in (adjoint(scaled) @ (b - scaled @ x), x, b)
    )
    unit = max(rounding_unit(a), rounding(a) * s[0])
    assert (slopes <= THRESHOLD * unit * (s[0] * sizes + sides)).all()
    assert (sizes * rounding(a) * s[0] <= 2 * sides).all()
    assert np.count_nonzero(s > THRESHOLD * unit) <= rank <= min(a.shape)


def check_pinv(a, x):
    """Penrose's four equations."""
    scaled, x = rescaled_inverse(a, x)
    size, inverse_size = np.linalg.norm(scaled), np.linalg.norm(x)
    bound = THRESHOLD * rounding(a) * size * inverse_size
    assert np.linalg.norm(scaled @ x @ scaled - scaled) <= bound * size
    assert np.linalg.norm(x @ scaled @ x - x) <= bound * inverse_size
    for projector in (scaled @ x, x @ scaled):
        assert np.linalg.norm(projector - adjoint(projector)) <= bound


def pencil_error(a, b, w, v):
    a, b, v = map(in_double, (a, b, v))
    residual = norm(a @ v - b @ v * w) / ((norm(a) + np.abs(w).max() * norm(b)) * norm(v) or 1)
    drift = norm(adjoint(v) @ b @ v - np.eye(len(a))) / (norm(b) * norm(v) * norm(v.T))
    return np.maximum(residual, drift) / (len(a) * np.finfo(w.dtype).eps)


def check_generalized_eigh(a, b, w, v, *, UPLO="L"):
    a, b = (hermitian(x if UPLO == "L" else adjoint(x)) for x in (a, b))
    error = pencil_error(a, b, w, v)
    assert error < THRESHOLD or error <= 4 * pencil_error(a, b, *scipy.linalg.eigh(a, b))
    assert_real_and_ascending(a, w)
    assert_phases(v)


def check_generalized_eigvalsh(a, b, w):
    assert_real_and_ascending(a, w)
    a, b = (in_double(hermitian(x)) for x in (a, b))
    unit = len(a) * np.finfo(w.dtype).eps * norm(np.linalg.inv(b))
    bound = THRESHOLD * unit * (norm(a) + np.abs(w) * norm(b))
    assert (np.abs(w - scipy.linalg.eigh(a, b)[0]) <= bound).all()
