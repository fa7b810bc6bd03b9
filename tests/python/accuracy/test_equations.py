"""The matrix equations, the sorted Schur form and the polar decomposition, by their residuals."""

import numpy as np
import pytest
import scipy.linalg

from shoal import linalg

from . import criteria
from .function_values import hard_matrices, norm, normal
from .routes import DTYPES, check_each, on_default_routes

each_dtype = pytest.mark.parametrize("dtype", DTYPES)
pytestmark = on_default_routes


def adjoint(a):
    return a.conj().mT


def solved(route, function, *operands, **options):
    *outputs, info = route.call(function, *operands, **options)
    np.testing.assert_array_equal(info, 0)
    return [x.astype(np.promote_types(x.dtype, "float64")) for x in outputs]


def assert_small(residual, scale, dtype):
    assert norm(residual) <= 30 * max(residual.shape) * float(np.finfo(dtype).eps) * scale


def check_equations(route, a, b, seed=0):
    dtype, rng = a.dtype, np.random.default_rng(seed)
    q = normal(rng, (len(a), len(b)), dtype).astype(dtype)
    (x,) = solved(route, linalg.solve_sylvester, a, b, q)
    assert_small(a @ x + x @ b - q, (norm(a) + norm(b)) * norm(x), dtype)
    q = normal(rng, a.shape, dtype).astype(dtype)
    (x,) = solved(route, linalg.solve_continuous_lyapunov, a, q)
    assert_small(a @ x + x @ adjoint(a) - q, norm(a) * norm(x), dtype)
    a = (a / (1.25 * abs(np.linalg.eigvals(a)).max())).astype(dtype)
    (x,) = solved(route, linalg.solve_discrete_lyapunov, a, q)
    assert_small(a @ x @ adjoint(a) - x + q, (1 + norm(a) ** 2) * norm(x), dtype)


@each_dtype
@pytest.mark.parametrize("n", [2, 4, 7])
def test_equations_of_hard_matrices(route, dtype, n):
    first, second = (hard_matrices("logm", order, dtype) for order in (n, 3))
    for family in first.keys() - {"triangular"} if np.finfo(dtype).bits == 32 else first:
        check_equations(route, first[family], second[family])


@each_dtype
@pytest.mark.parametrize(
    ("m", "n"), [(1, 1), (1, 6), (20, 3), (32, 32), (50, 70), (140, 9), (520, 260)]
)
def test_equations_of_every_size(route, dtype, m, n):
    route.skip_if_slow(m)
    rng = np.random.default_rng(m)
    a, b = (normal(rng, (k, k), dtype) / np.sqrt(2 * k) + 2 * np.eye(k) for k in (m, n))
    check_equations(route, a.astype(dtype), b.astype(dtype))


@each_dtype
@pytest.mark.parametrize("n", [2, 9, 40])
def test_a_singular_equation_fails_alone(route, dtype, n):
    g = normal(np.random.default_rng(n), (n, n), dtype).astype(dtype)
    good, eye = g / (4 * n) + np.eye(n, dtype=dtype) / 2, np.eye(n, dtype=dtype)
    spoiled = np.where(np.eye(n, k=1), np.inf, eye).astype(dtype)
    a, q = np.stack([good, g, spoiled, good]), np.stack([eye, eye, eye, spoiled])

    def check(function, *operands):
        x, info = route.call(function, *operands)
        assert info.tolist() == [0, -3, -1, -1]
        assert np.isfinite(x[0]).all()
        assert np.isnan(x[1:]).all()

    check(linalg.solve_sylvester, a, np.stack([good, -g.T, good, good]), q)
    a[1] = g - adjoint(g)
    check(linalg.solve_continuous_lyapunov, a, q)
    a[1] = np.linalg.qr(g).Q
    check(linalg.solve_discrete_lyapunov, a, q)


def test_exact_eigenvalues_may_differ_by_any_factor(route):
    rates = np.float32([-1e10, -1, -1e-10])
    (x,) = solved(route, linalg.solve_continuous_lyapunov, np.diag(rates), np.ones((3, 3), "f"))
    np.testing.assert_allclose(x, 1 / (rates + rates[:, None]), rtol=1e-6)


def test_a_discrete_equation_whose_square_overflows(route):
    a = np.float32(1e30) * (np.eye(4, dtype="f") + np.eye(4, k=1, dtype="f"))
    (x,) = solved(route, linalg.solve_discrete_lyapunov, a, a)
    assert_small(a @ x @ a.T - x + a, norm(a) ** 2 * norm(x), "float32")


CHOSEN = {
    "lhp": lambda w: w.real < 0,
    "rhp": lambda w: w.real >= 0,
    "iuc": lambda w: abs(w) <= 1,
    "ouc": lambda w: abs(w) > 1,
}


@each_dtype
@pytest.mark.parametrize("sort", CHOSEN)
@pytest.mark.parametrize("n", [1, 3, 4, 11, 45, 135])
def test_a_sorted_schur_form(route, dtype, sort, n):
    rng = np.random.default_rng(n)
    stack = (normal(rng, (12 if n < 40 else 1, n, n), dtype) * 1.3 / np.sqrt(n)).astype(dtype)
    stack[-1] = np.tril(stack[-1]) if 1 < n < 40 else stack[-1]
    *outputs, info = route.call(linalg.schur, stack, sort=sort)
    np.testing.assert_array_equal(info, 0)
    for a, t, z, count in zip(stack, *outputs, strict=True):
        criteria.check_schur(a, t, z)
        assert count == n or count == 0 or t[count, count - 1] == 0
        assert CHOSEN[sort](np.linalg.eigvals(t[:count, :count])).all()
        assert not CHOSEN[sort](np.linalg.eigvals(t[count:, count:])).any()


@each_dtype
@pytest.mark.parametrize("n", [20, 140])
def test_sorting_at_the_ends_of_the_range(route, dtype, n):
    g, limits = normal(np.random.default_rng(n), (n, n), dtype), np.finfo(dtype)
    stack = np.array([g * float(limits.tiny), g * (float(limits.max) / n)], dtype)
    t, z, _, info = route.call(linalg.schur, stack, sort="lhp")
    np.testing.assert_array_equal(info, 0)
    check_each(criteria.check_schur, stack, t, z)


def test_the_complex_form_of_a_real_matrix(route):
    a = np.random.default_rng(0).standard_normal((5, 5)).astype("float32")
    if route.device != "cpu":
        pytest.skip("shoal's own arrays are not converted")
    t, z, _ = route.call(linalg.schur, a, output="complex")
    criteria.check_schur(a.astype("complex64"), t, z)


def polar_inputs(m, n, dtype):
    rng, k = np.random.default_rng(m + n), min(m, n)
    u, _, vh = np.linalg.svd(normal(rng, (m, n), dtype), full_matrices=False)
    spectra = [np.ones(k), np.logspace(0, -12, k), np.arange(k) % 2, np.zeros(k)]
    randoms = [normal(rng, (m, n), dtype) * scale for scale in (1, 1e-30, 1e30)]
    return np.array([*randoms, *(u * s @ vh for s in spectra)]).astype(dtype)


@each_dtype
@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize(
    "shape",
    [(1, 1), (3, 3), (4, 4), (2, 5), (9, 7), (16, 16), (40, 33), (20, 130), (140, 140), (600, 530)],
)
def test_polar(route, dtype, side, shape):
    route.skip_if_slow(min(shape))
    stack = polar_inputs(*shape, dtype)
    for a, u, p in zip(stack, *solved(route, linalg.polar, stack, side=side), strict=True):
        assert_small((u @ p if side == "right" else p @ u) - a, norm(a), dtype)
        gram = adjoint(u) @ u if shape[0] >= shape[1] else u @ adjoint(u)
        assert_small(gram - np.eye(min(shape)), 1 + max(shape) / min(shape), dtype)
        np.testing.assert_array_equal(p, adjoint(p))
        assert np.linalg.eigvalsh(p)[0] >= -30 * len(p) * np.finfo(dtype).eps * norm(a)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [1, 2, 3, 4, 7, 35, 140, 400])
def test_the_nearest_rotation(route, dtype, n):
    route.skip_if_slow(n)
    stack = polar_inputs(n, n, dtype)
    stack = np.concatenate([stack, stack * np.where(np.arange(n) == 0, -1, 1).astype(dtype)])
    for a, u, p in zip(stack, *solved(route, linalg.polar, stack, proper=True), strict=True):
        assert_small(u @ p - a, norm(a), dtype)
        assert_small(u.T @ u - np.eye(n), 1, dtype)
        assert np.linalg.det(u) > 0
        s = scipy.linalg.svdvals(a.astype(float))
        best = s[:-1].sum() + s[-1] * np.linalg.slogdet(a.astype(float)).sign
        assert_small(np.full((n, 1), np.trace(u.T @ a) - best) / np.sqrt(n), norm(a), dtype)
