"""What a right answer is: LAPACK's accuracy in the input's own precision, and the promised form.

A residual over (n eps |A|), or a loss of orthogonality over (n eps), passes if it is under 30, or
within four times LAPACK's own for the same matrix.
"""

import numpy as np
import scipy.linalg
import scipy.optimize
from answers import hermitian

THRESHOLD = 30


def in_double(x):
    return np.ascontiguousarray(x, np.result_type(x, np.float64))


def exponent_of(a):
    return np.frexp(max(np.abs(a.real).max(), np.abs(a.imag).max()))[1]


def shifted(x, exponent):
    """In double, times 2^exponent, which need not itself be in range."""
    x = in_double(x)
    return np.ldexp(x.view(np.float64), exponent).view(x.dtype)


def normalized(a, *results):
    """In double and scaled alike, exactly, so that norms neither overflow nor vanish."""
    exponent = exponent_of(a)
    return [shifted(x, -exponent) for x in (a, *results)]


def rounding_unit(a):
    """n eps |A| for the normalized matrix. A subnormal result cannot be closer than its spacing."""
    finfo = np.finfo(a.dtype)
    scaled, spacing = normalized(a, finfo.smallest_subnormal)
    return max(a.shape) * max(float(finfo.eps) * np.linalg.norm(scaled, 1), spacing.item())


def eigenpair_error(a, w, v):
    scaled, w = normalized(a, w)
    v = v.astype(np.complex128)
    return np.linalg.norm(scaled @ v - v * w, axis=0).max() / rounding_unit(a)


def orthogonality_error(a, q):
    q = in_double(q)
    drift = np.linalg.norm(q.conj().T @ q - np.eye(q.shape[1]), 1)
    return drift / (max(a.shape) * np.finfo(a.dtype).eps)


def similarity_error(a, t, z):
    scaled, t = normalized(a, t)
    z = in_double(z)
    residual = np.linalg.norm(scaled @ z - z @ t, 1) / rounding_unit(a)
    return np.maximum(residual, orthogonality_error(a, z))


def left_and_right_error(a, w, vl, vr):
    return np.maximum(eigenpair_error(a, w, vr), eigenpair_error(a.conj().T, w.conj(), vl))


def assert_as_accurate_as_lapack(measure, a, result, lapack):
    error = measure(a, *result)
    if error < THRESHOLD:
        return
    scaled = normalized(a)[0].astype(a.dtype)
    lapack_error = measure(scaled, *lapack(scaled))
    assert error <= 4 * lapack_error, f"error {error:.3g}, LAPACK's {lapack_error:.3g}"


def assert_conjugates_adjacent(w):
    first = np.flatnonzero(w.imag > 0)
    np.testing.assert_array_equal(np.flatnonzero(w.imag < 0), first + 1)
    np.testing.assert_array_equal(w[first + 1], w[first].conj())


def assert_normalized(v):
    slack = 4 * (len(v) + 1) * np.finfo(v.dtype).eps
    np.testing.assert_allclose(np.linalg.norm(v.astype(np.complex128), axis=0), 1, rtol=slack)
    assert_phases(v)


def assert_phases(v):
    """In each column, the first entry that ties for the largest is real and positive."""
    eps = float(np.finfo(v.dtype).eps)
    tie = 1 - 2.0 ** -((np.finfo(v.dtype).nmant + 1) // 2)
    shares = np.abs(v.astype(np.complex128))
    shares /= shares.max(axis=0)
    surely = shares > tie + 8 * eps
    in_time = np.cumsum(surely, axis=0) - surely == 0
    assert (in_time & (shares >= tie - 8 * eps) & (v.imag == 0) & (v.real > 0)).any(axis=0).all()


def check_eig(a, w, vl, vr):
    assert w.dtype == vl.dtype == vr.dtype == np.result_type(a, np.complex64)
    assert_as_accurate_as_lapack(
        left_and_right_error, a, (w, vl, vr), lambda a: scipy.linalg.eig(a, left=True)
    )
    assert_normalized(vl)
    assert_normalized(vr)
    if np.isrealobj(a):
        assert_conjugates_adjacent(w)


def check_right_eig(a, w, v):
    assert w.dtype == v.dtype == np.result_type(a, np.complex64)
    assert_as_accurate_as_lapack(eigenpair_error, a, (w, v), scipy.linalg.eig)
    assert_normalized(v)
    if np.isrealobj(a):
        assert_conjugates_adjacent(w)


def eigenvalue_error(a, w):
    """How far the matrix is from one that has each eigenvalue, and their sum from its trace."""
    scaled, w = normalized(a, w)
    distances = np.linalg.svdvals(scaled - w[:, None, None] * np.eye(len(a)))[:, -1]
    return max(distances.max(), abs(w.sum() - np.trace(scaled)) / len(a)) / rounding_unit(a)


def check_eigvals(a, w):
    assert np.isfinite(w).all()
    assert_as_accurate_as_lapack(eigenvalue_error, a, (w,), lambda a: (scipy.linalg.eigvals(a),))
    if np.isrealobj(a):
        assert_conjugates_adjacent(w)


def check_schur(a, t, z):
    assert t.dtype == z.dtype == a.dtype
    assert_as_accurate_as_lapack(similarity_error, a, (t, z), scipy.linalg.schur)
    assert not np.tril(t, -2 if np.isrealobj(a) else -1).any()
    blocks = np.flatnonzero(np.diag(t, -1))
    assert (np.diff(blocks) > 1).all(), "2x2 blocks overlap"
    np.testing.assert_array_equal(t[blocks, blocks], t[blocks + 1, blocks + 1])
    assert (np.signbit(t.real[blocks, blocks + 1]) != np.signbit(t.real[blocks + 1, blocks])).all()


def check_hessenberg(a, h, q):
    assert h.dtype == q.dtype == a.dtype
    assert_as_accurate_as_lapack(
        similarity_error, a, (h, q), lambda a: scipy.linalg.hessenberg(a, calc_q=True)
    )
    assert not np.tril(h, -2).any()


def spectrum_error(a, values, reference):
    scaled, values = normalized(a, values)
    return np.abs(values - reference(scaled)).max() / rounding_unit(a)


def assert_real_and_ascending(a, values):
    assert (values.dtype, values.shape) == (a.real.dtype, (min(a.shape),))
    assert (values[:-1] <= values[1:]).all()


def check_eigh(a, w, v):
    assert v.dtype == a.dtype
    assert_as_accurate_as_lapack(
        lambda a, w, v: similarity_error(a, np.diag(w), v), hermitian(a), (w, v), scipy.linalg.eigh
    )
    assert_real_and_ascending(a, w)
    assert_normalized(v)


def check_eigvalsh(a, w):
    assert_real_and_ascending(a, w)
    # LAPACK's own iteration for values alone loses digits where an entry's square underflows.
    assert spectrum_error(hermitian(a), w, lambda a: np.linalg.eigh(a).eigenvalues) < THRESHOLD


def svd_error(a, u, s, vh):
    scaled, s = normalized(a, s)
    product = in_double(u[:, : len(s)]) * s @ in_double(vh[: len(s)])
    residual = np.linalg.norm(scaled - product, 1) / rounding_unit(a)
    return np.max([residual, orthogonality_error(a, u), orthogonality_error(a, vh.T)])


def assert_singular_values(a, s):
    assert_real_and_ascending(a, s[::-1])
    assert s[-1] >= 0


def check_svd(a, u, s, vh):
    assert u.dtype == vh.dtype == a.dtype
    full = u.shape[1] != len(vh)
    assert_as_accurate_as_lapack(svd_error, a, (u, s, vh), lambda a: scipy.linalg.svd(a, full))
    assert_singular_values(a, s)
    assert_normalized(vh.T)


def check_svdvals(a, s):
    assert_singular_values(a, s)
    assert spectrum_error(a, s, np.linalg.svdvals) < THRESHOLD


def assert_same_spectrum(w, expected, tolerance):
    """Each expected eigenvalue has one of `w` to itself, within its tolerance."""
    too_far = ~(np.abs(w[:, None] - expected) <= tolerance)
    assert not too_far[scipy.optimize.linear_sum_assignment(too_far)].any(), f"{w} != {expected}"
