"""expm, sqrtm, logm, powmh and funmh against mpmath, and at the edges of their domains."""

import numpy as np
import pytest
import scipy.linalg

from shoal import linalg

from .function_values import error_ratio, exact, hard_matrices, norm, normal
from .routes import DTYPES, on_default_routes, on_native_routes

each_dtype = pytest.mark.parametrize("dtype", DTYPES)
each_function = pytest.mark.parametrize("name", ["expm", "sqrtm", "logm"])


def values(route, function, stack, **options):
    x, info = route.call(function, np.asarray(stack), **options)
    np.testing.assert_array_equal(info, 0)
    return x


def adjoint(a):
    return a.conj().mT


def with_spectrum(w, dtype, seed=0):
    q = np.linalg.qr(normal(np.random.default_rng(seed), (len(w), len(w)), dtype)).Q
    return (q * w @ adjoint(q)).astype(dtype), q


def assert_near(found, expected, condition=1.0):
    limit = 30 * found.shape[-1] * float(np.finfo(found.dtype).eps) * condition
    assert norm(found - expected) <= limit * norm(np.asarray(expected))


@on_default_routes
@each_function
@each_dtype
@pytest.mark.parametrize("n", [3, 5])
def test_hard_families(route, name, dtype, n):
    families = hard_matrices(name, n, dtype)
    found = values(route, getattr(linalg, name), list(families.values()))
    assert found.dtype == dtype
    for (family, a), x in zip(families.items(), found, strict=True):
        assert error_ratio(name, a, x) < 30, family


@on_default_routes
@each_dtype
@pytest.mark.parametrize("n", [2, 3, 4, 5])
def test_the_exponential_of_a_dense_matrix_far_from_normal(route, dtype, n):
    """Its squarings cancel. The limit is what a change of the input by one rounding does."""
    rng, eps = np.random.default_rng(n), float(np.finfo(dtype).eps)
    q = np.linalg.qr(normal(rng, (n, n), dtype)).Q
    for size in (30, 100) if eps > 1e-10 else (100, 1000):
        a = (q @ (np.diag(rng.uniform(-1, 1, n)) + size * np.eye(n, k=1)) @ adjoint(q)).astype(
            dtype
        )
        x, worst = exact("expm", a), np.outer(q[:, -1], q[:, 0].conj())
        moved = exact("expm", a + 8 * eps * norm(a) * worst)
        assert norm(values(route, linalg.expm, a) - x) <= 30 * n * norm(moved - x) / 8


# The cases of Ward (1977), Moler and Van Loan (1978), Kenney and Laub (1989), Al-Mohy and Higham
# (2009, 2012), Dieci and Papini (2000) and Cardoso and Silva Leite (2001).
PUBLISHED = {
    "expm": [
        [[4, 2, 0], [1, 4, 1], [1, 1, 4]],
        [[29.87942128909879, 0.7815750847907159, -2.289519314033932],
         [0.7815750847907159, 25.72656945571064, 8.680737820540137],
         [-2.289519314033932, 8.680737820540137, 34.39400925519054]],
        [[-131, 19, 18], [-390, 56, 54], [-387, 57, 52]],
        np.eye(6, k=1) + 1e-10 * np.eye(6, k=-5),
        [[-49, 24], [-64, 31]],
        6 * np.eye(4, k=1),
        [[1 + 1e-5, 1], [0, 1 - 1e-5]],
        [[21, 17, 6], [-5, -1, -6], [4, 4, 16]],
        [[48, -49, 50, 49], [0, -2, 100, 0], [0, -1, -2, 1], [-50, 50, 50, -52]],
        [[1, 1e8], [0, -1]],
        [[-4999, 5000], [-5000, 5001]],
        [[0.5, 1e6], [0, 0.5]],
    ],
    "logm": [
        [[3.2346e-1, 3e4, 3e4, 3e4], [0, 3.0089e-1, 3e4, 3e4], [0, 0, 3.221e-1, 3e4],
         [0, 0, 0, 3.0744e-1]],
        np.exp(0.1) * np.array([[1, 1e6], [0, 1]]),
        [[7, 4, -4], [4, 7, -4], [-1, -1, 4]],
        scipy.linalg.hilbert(5),
        scipy.linalg.pascal(5),
        np.triu(-np.ones((5, 5)), 1) + np.eye(5),
    ],
}  # fmt: skip


@on_default_routes
@pytest.mark.parametrize("name", PUBLISHED)
def test_published_cases(route, name):
    for rows in PUBLISHED[name]:
        a = np.array(rows, float)
        assert error_ratio(name, a, values(route, getattr(linalg, name), a)) < 30, rows


@on_default_routes
def test_a_triangular_matrix_is_right_in_every_entry(route):
    """Its condition number would excuse the loss of the small ones."""
    for name, rows in [("expm", [[1, 1e17], [0, -1]]), ("logm", PUBLISHED["logm"][0])]:
        a = np.array(rows)
        found = values(route, getattr(linalg, name), a)
        np.testing.assert_allclose(np.triu(found), np.triu(exact(name, a).real), rtol=1e-13)
    stiff = values(route, linalg.expm, np.diag(np.float32([-1e20, -1, -30, 0])))
    np.testing.assert_allclose(stiff, np.diag(np.exp([-np.inf, -1, -30, 0])), rtol=2e-5)
    np.testing.assert_array_equal(values(route, linalg.expm, np.zeros((7, 7))), np.eye(7))


@on_default_routes
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_exponential_of_a_number(route, dtype):
    x = np.linspace(-80, 80, 4001).astype(dtype)
    found = values(route, linalg.expm, x[:, None, None])[:, 0, 0]
    errors = abs(found / np.exp(x.astype(np.longdouble)) - 1)
    assert (errors < 30 * np.finfo(dtype).eps * np.maximum(1, abs(x))).all()


@on_default_routes
@each_dtype
@pytest.mark.parametrize("n", [1, 2, 4, 9, 17, 33, 70, 140, 300, 1030])
def test_every_size_against_a_known_spectrum(route, dtype, n):
    route.skip_if_slow(n if route.device != "cpu" else 2 * n)
    rng = np.random.default_rng(n)
    g = normal(rng, (n, n), dtype) / np.sqrt(2 * n)
    a = (g / max(1, abs(np.linalg.eigvals(g)).max()) + 2 * np.eye(n)).astype(dtype)
    wide = a.astype(np.promote_types(dtype, "float64"))
    if route.backend != "vendor" or route.device == "cpu":
        assert_near(values(route, linalg.expm, a), scipy.linalg.expm(wide))
    root, logarithm = (values(route, f, a).astype(wide.dtype) for f in (linalg.sqrtm, linalg.logm))
    assert_near(a, root @ root)
    assert_near(a, scipy.linalg.expm(logarithm))
    assert np.linalg.eigvals(root).real.min() > 0

    w = rng.uniform(1.5, 4, n)
    h, q = with_spectrum(w, dtype)
    unread = np.triu(h) + np.tril(np.full((n, n), np.nan, dtype), -1)
    for function, f in (linalg.expm, np.exp), (linalg.sqrtm, np.sqrt), (linalg.logm, np.log):
        x = values(route, function, unread, hermitian=True, UPLO="U")
        assert_near(x, q * f(w) @ adjoint(q), 4)
        np.testing.assert_array_equal(x, adjoint(x))
    x = values(route, linalg.powmh, h, p=-0.25, floor=2.5)
    assert_near(x, q * np.maximum(w, 2.5) ** -0.25 @ adjoint(q))
    if route.device == "cpu":
        x = values(route, linalg.funmh, h, f=lambda w: np.exp(1j * w))
        assert_near(x, q * np.exp(1j * w) @ adjoint(q), 4)


@on_default_routes
@each_dtype
@pytest.mark.parametrize("n", [3, 8, 40])
@pytest.mark.parametrize("hermitian", [False, True])
def test_the_root_of_a_singular_covariance(route, dtype, n, hermitian):
    """Rounding leaves some of the zero eigenvalues negative."""
    w = np.where(np.arange(n) < n // 3, 1.0 + np.arange(n), 0)
    for seed in range(8):
        a, q = with_spectrum(w, dtype, seed)
        x = values(route, linalg.sqrtm, a, hermitian=hermitian)
        assert_near(x @ x, a)
        assert_near(x, q * np.sqrt(w) @ adjoint(q), np.finfo(dtype).eps ** -0.5 / n)


@on_default_routes
@each_dtype
def test_a_projector_is_its_own_root(route, dtype):
    """Other roots fit too, unless the zero eigenvalues are brought together."""
    a = np.array([[0, 1, 1], [0, 1, 1], [0, 0, 0]], dtype)
    assert_near(values(route, linalg.sqrtm, a), a)
    np.testing.assert_array_equal(values(route, linalg.sqrtm, 0 * a), 0)


@on_default_routes
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("hermitian", [False, True])
def test_a_repeated_negative_eigenvalue_stays_on_one_branch(route, dtype, hermitian):
    w = np.array([-1, -1, -4, 2, 3], complex)
    for seed in range(8):
        a, q = with_spectrum(w, dtype, seed)
        for function, f in (linalg.sqrtm, np.sqrt), (linalg.logm, np.log):
            assert_near(values(route, function, a, hermitian=hermitian), q * f(w) @ adjoint(q))


@on_default_routes
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [2, 6, 36, 135])
def test_a_failure_stays_with_its_matrix(route, dtype, n):
    def padded(rows):
        return scipy.linalg.block_diag(rows, np.eye(n - 2)).astype(dtype)

    good = padded([[2, 1], [1, 3]])
    negative, singular = padded([[1, 2], [2, 1]]), padded([[0, 0], [0, 1]])
    cases = [
        (linalg.expm, {"hermitian": True}, good * 1e3),
        (linalg.sqrtm, {}, negative),
        (linalg.sqrtm, {}, -np.eye(n, dtype=dtype)),
        (linalg.sqrtm, {}, padded([[0, 1], [0, 0]])),
        (linalg.sqrtm, {"hermitian": True}, negative),
        (linalg.logm, {}, singular),
        (linalg.logm, {}, negative),
        (linalg.logm, {"hermitian": True}, singular),
        (linalg.powmh, {"p": -1}, singular),
        (linalg.powmh, {"p": 1.5}, negative),
    ]
    if route.backend != "vendor":
        cases.append((linalg.expm, {}, good * 1e30))
    for function, options, bad in cases:
        stack = np.stack([bad, good, padded([[1, 0], [np.inf, 1]]), padded([[np.nan, 0], [0, 1]])])
        x, info = route.call(function, stack, **options)
        assert info.tolist() == [-3, 0, -1, -1], (function, options)
        assert np.isnan(x[[0, 2, 3]]).all()
        assert_near(x[1], values(route, function, good, **options))


@on_native_routes
@each_dtype
def test_whole_powers_take_any_matrix(route, dtype):
    a, _ = with_spectrum([-2, -1, 0.5, 1, 3], dtype)
    for p in -2, 0, 1, 3:
        assert_near(values(route, linalg.powmh, a, p=p), np.linalg.matrix_power(a, p), 6)
