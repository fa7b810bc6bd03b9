"""What a right answer is: LAPACK's accuracy in the input's own precision, and the promised form.

A residual over (n eps |A|), or a loss of orthogonality over (n eps), passes if it is under 30, or
within four times LAPACK's own for the same matrix.
"""

import numpy as np
import scipy.linalg
import scipy.optimize

THRESHOLD = 30


def normalized(a, *results):
    """In complex128 and scaled alike, exactly, so that norms neither overflow nor vanish."""
    exponent = np.frexp(max(np.abs(a.real).max(), np.abs(a.imag).max()))[1]
    wide = [np.asarray(x, np.complex128) for x in (a, *results)]
    return [np.ldexp(x.real, -exponent) + 1j * np.ldexp(x.imag, -exponent) for x in wide]


def rounding_unit(a):
    """n eps |A| for the normalized matrix. A subnormal result cannot be closer than its spacing."""
    finfo = np.finfo(a.dtype)
    scaled, spacing = normalized(a, finfo.smallest_subnormal)
    return len(a) * max(float(finfo.eps) * np.linalg.norm(scaled, 1), spacing.real)


def eigenpair_error(a, w, v):
    scaled, w = normalized(a, w)
    v = v.astype(np.complex128)
    return np.linalg.norm(scaled @ v - v * w, axis=0).max() / rounding_unit(a)


def similarity_error(a, t, z):
    scaled, t = normalized(a, t)
    z = z.astype(np.complex128)
    residual = np.linalg.norm(scaled @ z - z @ t, 1) / rounding_unit(a)
    drift = np.linalg.norm(z.conj().T @ z - np.eye(len(a)), 1) / (len(a) * np.finfo(a.dtype).eps)
    return np.maximum(residual, drift)


def left_and_right_error(a, w, vl, vr):
    return np.maximum(eigenpair_error(a, w, vr), eigenpair_error(a.conj().T, w.conj(), vl))


def assert_as_accurate_as_lapack(measure, a, result, lapack):
    error = measure(a, *result)
    if error < THRESHOLD:
        return
    scaled = normalized(a)[0]
    scaled = (scaled if np.iscomplexobj(a) else scaled.real).astype(a.dtype)
    lapack_error = measure(scaled, *lapack(scaled))
    assert error <= 4 * lapack_error, f"error {error:.3g}, LAPACK's {lapack_error:.3g}"


def assert_conjugates_adjacent(w):
    first = np.flatnonzero(w.imag > 0)
    np.testing.assert_array_equal(np.flatnonzero(w.imag < 0), first + 1)
    np.testing.assert_array_equal(w[first + 1], w[first].conj())


def assert_normalized(v):
    slack = 4 * (len(v) + 1) * np.finfo(v.dtype).eps
    v = v.astype(np.complex128)
    np.testing.assert_allclose(np.linalg.norm(v, axis=0), 1, rtol=slack)
    largest_positive = np.where(v.imag == 0, v.real, 0).max(axis=0)
    np.testing.assert_allclose(largest_positive, np.abs(v).max(axis=0), rtol=slack)


def check_eig(a, w, vl, vr):
    assert w.dtype == vl.dtype == vr.dtype == np.result_type(a, np.complex64)
    assert_as_accurate_as_lapack(
        left_and_right_error, a, (w, vl, vr), lambda a: scipy.linalg.eig(a, left=True)
    )
    assert_normalized(vl)
    assert_normalized(vr)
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


def assert_same_spectrum(w, expected, tolerance):
    """Each expected eigenvalue has one of `w` to itself, within its tolerance."""
    too_far = ~(np.abs(w[:, None] - expected) <= tolerance)
    assert not too_far[scipy.optimize.linear_sum_assignment(too_far)].any(), f"{w} != {expected}"
