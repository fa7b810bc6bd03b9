"""Matrices whose entries span the dtype's range, or tie, on the routes that `auto` takes."""

import numpy as np
import pytest
import scipy.linalg
from answers import matrices

from shoal import linalg

from . import criteria
from .routes import DTYPES, check_each, on_default_routes, on_every_route, on_native_routes

each_dtype = pytest.mark.parametrize("dtype", DTYPES)
in_each_tier = pytest.mark.parametrize("n", [2, 12, 70, 300])


def bordered(corner, n, dtype):
    return scipy.linalg.block_diag(np.eye(n - len(corner)), corner).astype(dtype)


def distance(w, expected):
    """From each spectrum in a stack to its partner, as sets."""
    gaps = abs(w[..., :, None] - expected[..., None, :])
    return np.maximum(gaps.min(-1).max(-1), gaps.min(-2).max(-1))


@on_default_routes
@each_dtype
@pytest.mark.parametrize("n", [4, 30, 200])
def test_eig_keeps_the_values_that_balancing_gives(route, dtype, n):
    corner = [[0, 0, 0, -3e-6], [1e7, 0, 3e-9, 1e10], [0, 2e-5, 0, 0], [-1e6, 0, 0, -1e3]]
    w = route.check("eig", bordered(corner, n, dtype)[None])[0][0]
    expected = [-1000.003, 0.00299999, 2.449e-7, -2.449e-7, *[1] * (n - 4)]
    criteria.assert_same_spectrum(w, np.array(expected), 1e-3)


@on_default_routes
@each_dtype
@pytest.mark.parametrize(("count", "n"), [(3000, 3), (3000, 6), (200, 30), (3, 170)])
def test_sparse_wildly_scaled_matrices_have_lapacks_eigenvalues(route, dtype, count, n):
    rng = np.random.default_rng(n)
    shape = (count, n, n)
    sizes = 10 ** rng.uniform(-6, 6, shape) * (rng.random(shape) < 2.4 / n)
    a = (matrices(shape, dtype) * sizes).astype(dtype)
    w, v, info = route.call(linalg.eig, a)
    assert not info.any()
    check_each(criteria.check_right_eig, a[:500], w[:500], v[:500])

    exact = np.linalg.eigvals(criteria.in_double(a))
    radius = abs(exact).max(-1)
    ours, alone, lapacks = (
        distance(values, exact) > radius / 100
        for values in (w, route.call(linalg.eigvals, a)[0], scipy.linalg.eigvals(a))
    )
    assert not (ours & ~alone & ~lapacks).any()


@on_default_routes
@pytest.mark.parametrize("operation", ["eig", "eigvals", "schur"])
def test_days_matrix_converges_in_the_corner_of_a_larger_one(route, operation):
    e = 3e-11
    a = np.diag(np.arange(22.0))
    a[:4, :4] = [[0, 1, 0, e], [-1, 0, -e, 0], [0, e, 0, 1], [-e, 0, -1, 0]]
    first = route.check(operation, a[None])[0][0]
    w = np.linalg.eigvals(first) if operation == "schur" else first
    criteria.assert_same_spectrum(w, np.array([1j, 1j, -1j, -1j, *range(4, 22)]), 1e-9)


@on_default_routes
@pytest.mark.parametrize("seed", range(4))
def test_balancing_leaves_small_residuals_for_a_graded_hessenberg_matrix(route, seed):
    """Watkins, "A case where balancing is harmful" (2006)."""
    a = scipy.linalg.hessenberg(matrices((50, 50), seed=seed) * np.logspace(0, -12, 50))
    w, vl, vr, _ = route.call(linalg.eig, a, left=True)
    assert criteria.left_and_right_error(a, w, vl, vr) < criteria.THRESHOLD


@on_every_route
@each_dtype
@pytest.mark.parametrize("name", ["eigh", "svd", "eig"])
def test_rounding_does_not_choose_the_sign_of_a_vector_with_mirror_symmetry(route, dtype, name):
    x = np.arange(32) - 15.5
    c = np.linspace(0.01, 0.011, 100)[:, None, None]
    a = (2 * np.eye(32) - np.eye(32, k=1) - np.eye(32, k=-1) + c * np.diag(x**2)).astype(dtype)
    *outputs, _ = route.call(getattr(linalg, name), a)
    values, vectors = (outputs[1], outputs[2].mT) if name == "svd" else outputs
    second = vectors[range(100), :, np.argsort(values.real)[:, 1]]
    assert ((second[1:] * second[:-1].conj()).sum(-1).real > 0.99).all()


@on_every_route
@each_dtype
@in_each_tier
def test_a_multiplier_that_would_underflow(route, dtype, n):
    huge = 1e200 if np.finfo(dtype).bits == 64 else 1e25
    found, _ = route.call(linalg.det, bordered([[huge, huge], [1 / huge, 0]], n, dtype))
    np.testing.assert_allclose(found, -1, rtol=8 * np.finfo(dtype).eps)


@on_every_route
@each_dtype
@in_each_tier
def test_an_elimination_that_would_overflow(route, dtype, n):
    finfo = np.finfo(dtype)
    huge, close = 0.6 * float(finfo.max), {"rtol": 8 * finfo.eps, "atol": 8 * finfo.eps}
    a = bordered(huge * np.array([[1, 1], [-1, 1]]), n, dtype)
    x, info = route.call(linalg.solve, a, np.append(np.ones(n - 2), [huge / 2] * 2).astype(dtype))
    np.testing.assert_allclose(x, [*[1] * (n - 2), 0, 0.5], **close)
    assert info == 0
    sign, logarithm, _ = route.call(linalg.slogdet, a)
    np.testing.assert_allclose([sign, logarithm], [1, np.log(2) + 2 * np.log(huge)], **close)
    np.testing.assert_allclose(route.call(linalg.inv, a)[0] @ a, np.eye(n), **close)


@on_every_route
@each_dtype
@pytest.mark.parametrize("rows", [2, 40, 600])
def test_least_squares_where_the_norm_overflows(route, dtype, rows):
    finfo = np.finfo(dtype)
    huge = 0.88 * float(finfo.max)
    a = np.tile(huge * np.array([[1, 1], [1, -1]]), (rows // 2, 1)).astype(dtype)
    b = np.tile([huge, 0], rows // 2).astype(dtype)
    x, rank, info = route.call(linalg.lstsq, a, b)
    np.testing.assert_allclose(x, 0.5, rtol=criteria.THRESHOLD * finfo.eps)
    assert (rank, info) == (2, 0)
    # The pseudoinverse is subnormal, and so has fewer digits.
    product = criteria.in_double(route.call(linalg.pinv, a)[0]) @ criteria.in_double(a)
    np.testing.assert_allclose(product, np.eye(2), atol=criteria.THRESHOLD * rows * finfo.eps)


@on_native_routes
@pytest.mark.parametrize("pivoting", [False, True])
def test_the_norm_of_a_very_long_column_does_not_stall(route, pivoting):
    rows = 3_000_000
    r = route.call(linalg.qr, np.full((rows, 2), 0.1, "float32"), mode="r", pivoting=pivoting)[0]
    np.testing.assert_allclose(r[0], -0.1 * rows**0.5, rtol=np.finfo("float32").eps * rows**0.5)
