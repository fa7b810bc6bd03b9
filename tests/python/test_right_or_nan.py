"""A derivative is right or NaN: on graded and clustered spectra, and at singular matrices."""

from functools import partial

import numpy as np
import pytest
from answers import matrices
from autodiff import by_differences, modes
from differentiable import with_clusters

from shoal import linalg

first_order = modes("f", "r")
second_order = modes("ff", "fr", "rr", "rf")
higher_orders = modes("rrf", "rf")
reverse = modes("r")


def hermitian(a):
    return (a + a.mT.conj()) / 2


def weighed(autodiff, x):
    return (x * autodiff.constant(matrices(tuple(x.shape), "float32", 7), x)).real.sum()


def outer(x):
    return x @ x.mT.conj()


def of_eigh(f, a, **options):
    w, v = linalg.eigh(hermitian(a), **options)
    return v * f(w) @ v.mT.conj()


def of_svd(f, a, **options):
    u, s, vh = linalg.svd(a, full_matrices=False, **options)
    return u * f(s) @ vh


def of_eig(f, a, **options):
    w, v = linalg.eig(a, **options)
    return v * f(w) @ linalg.inv(v)


FUNCTIONS = pytest.mark.parametrize("function", [of_eigh, of_svd, of_eig])


def check(autodiff, loss, a, order=1, *, may_be_nan=False, step=1e-2, rel=1e-6):
    direction = matrices(a.shape, a.dtype, 3)
    found = autodiff.derivative(loss, a, direction, order)
    if not (may_be_nan and np.isnan(found)):
        expected = by_differences(loss, a, direction, order, step)
        assert found == pytest.approx(expected, rel=rel, abs=rel)


def low_rank(values, shape, dtype, rotated):
    a = np.zeros(shape, dtype)
    np.fill_diagonal(a, values)
    u, v = (np.linalg.qr(matrices((n, n), dtype, 1)).Q for n in shape)
    return u @ a @ v.conj().T if rotated else a


@first_order
@FUNCTIONS
@pytest.mark.parametrize("largest", [1e6, 1e15])
def test_small_values_stay_distinct_beside_a_large_one(autodiff, function, largest):
    def loss(a):
        return function(lambda w: w, hermitian(a))[1, 2].real

    a, direction = np.diag([largest, 1, 2]).astype("float32"), np.zeros((3, 3))
    direction[1, 2] = 1
    assert autodiff.derivative(loss, a, direction) == pytest.approx(0.5, rel=1e-5)


@pytest.fixture
def without_tf32(jax):
    """For the loss's own products, which JAX rounds on a GPU."""
    with jax.default_matmul_precision("highest"):
        yield


@reverse
@FUNCTIONS
@pytest.mark.usefixtures("without_tf32")
@pytest.mark.parametrize(("n", "decades", "bound"), [(256, 4, 2e-3), (24, 5, 2e-2)])
def test_whitening_of_a_graded_spectrum_in_single_precision(autodiff, function, n, decades, bound):
    def loss(a):
        return weighed(autodiff, function(lambda w: w**-0.5, hermitian(a)))

    a = with_clusters(np.logspace(0, -decades, n), "float64").astype("float32")
    found, expected = (autodiff.gradient(loss, a.astype(d)) for d in ("float32", "float64"))
    assert np.linalg.norm(found - expected) < bound * np.linalg.norm(expected)


@modes("ff", "rf")
@FUNCTIONS
def test_second_derivatives_on_a_graded_spectrum(autodiff, function):
    def loss(a):
        return weighed(autodiff, function(lambda w: w**-0.5, hermitian(a)))

    a = with_clusters(np.logspace(0, -3, 8), "float64").astype("float32")
    direction = matrices(a.shape, "float32", 3)
    found, expected = (
        autodiff.derivative(loss, a.astype(d), direction, 2) for d in ("float32", "float64")
    )
    assert found == pytest.approx(expected, rel=2e-3)


@first_order
@FUNCTIONS
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_loss_of_a_clusters_vectors_is_nan(autodiff, function, dtype):
    def loss(a):
        return weighed(autodiff, function(lambda w: (w + 1) ** 3, a))

    spectra = [1, 1, 1, 1], [1, 1, 2, 2], [1e-2, 1e-2, 1, 2], [0, 0, 1, 2]
    for values in spectra:
        for rotated in (False, True):
            a = low_rank(values, (4, 4), dtype, rotated)
            found = autodiff.derivative(loss, a, matrices(a.shape, dtype, 3))
            if function is of_svd and rotated and values[0] == 0:
                # There the loss jumps, so that a matrix within rounding has a huge derivative.
                assert not abs(found) < 1e4
            else:
                assert np.isnan(found), (values, rotated)


@first_order
@FUNCTIONS
def test_a_function_that_is_zero_on_the_cluster(autodiff, function):
    def loss(a):
        return weighed(autodiff, function(lambda w: w, a))

    for values in ([0, 0, 0], [0, 0, 1]):
        for rotated in (False, True):
            check(autodiff, loss, low_rank(values, (3, 3), "float64", rotated), may_be_nan=True)


def top_of_eigh(a, **options):
    w, v = linalg.eigh(hermitian(a), **options)
    return v[:, -1:] * w[-1]


def top_of_svd(a):
    u, s, vh = linalg.svd(a)
    return u[:, :1] * s[0] @ vh[:1] + vh[:1]


def top_of_eig(a):
    w, v = linalg.eig(a)
    return v[:, abs(w).argmax()] * w[abs(w).argmax()]


BESIDE_A_NULL_SPACE = pytest.mark.parametrize(
    ("top", "shape", "dtype"),
    [
        (top_of_eigh, (4, 4), "complex128"),
        (top_of_eig, (4, 4), "complex128"),
        (top_of_svd, (4, 4), "complex128"),
        (top_of_svd, (5, 4), "float64"),
        (top_of_svd, (4, 6), "complex128"),
    ],
)


@first_order
@BESIDE_A_NULL_SPACE
def test_the_top_vector_beside_a_null_space(autodiff, top, shape, dtype):
    for rotated in (False, True):
        a = low_rank([0, 0, 2, 9], shape, dtype, rotated)
        check(autodiff, lambda a: weighed(autodiff, top(a)), a, step=1e-3)


@second_order
@BESIDE_A_NULL_SPACE
def test_the_top_vector_at_second_order(autodiff, top, shape, dtype):
    a = low_rank([0, 0, 2, 9], shape, dtype, rotated=True)
    check(autodiff, lambda a: weighed(autodiff, top(a) ** 2), a, 2, step=3e-3)


@higher_orders
@pytest.mark.parametrize(("top", "shape"), [(top_of_eigh, (4, 4)), (top_of_svd, (5, 4))])
def test_the_top_vector_at_third_order(autodiff, top, shape):
    a = low_rank([0, 2, 2, 9], shape, "float64", rotated=False)
    check(autodiff, lambda a: weighed(autodiff, top(a)), a, 3, step=3e-2)


def projector_of_eigh(a):
    return outer(linalg.eigh(hermitian(a), repeated="subspace").v[:, :2])


def projector_of_a_pair(a):
    b = hermitian(a @ a + 3 * a) / 4
    return outer(linalg.eigh(hermitian(a), b, repeated="subspace").v[:, :2])


def projector_of_eig(a):
    return of_eig(lambda w: abs(w) < 1.5, a, repeated="subspace")


def polar_factor(a):
    return of_svd(lambda s: 1, a, repeated="subspace")


def null_projector(a):
    return outer(linalg.svd(a, repeated="subspace").u[:, 2:])


@modes("ff", "rf")
@pytest.mark.parametrize(
    ("function", "values", "rows"),
    [
        (projector_of_eigh, [1, 1, 3, 3], 4),
        (projector_of_eigh, [0, 0, 2, 3], 4),
        (projector_of_a_pair, [4, 4, 1, 1], 4),
        (projector_of_eig, [1, 1, 3, 3], 4),
        (polar_factor, [2, 2, 2, 3], 5),
        (null_projector, [3, 3, 0, 0], 5),
    ],
)
def test_a_span_is_exact_at_second_order(autodiff, function, values, rows):
    a = low_rank(values, (rows, 4), "complex128", rotated=True)
    check(autodiff, lambda a: weighed(autodiff, function(a)), a, 2, step=3e-3)


VALUES = pytest.mark.parametrize(
    "values", [lambda a: linalg.eigvalsh(hermitian(a)), linalg.eigvals, linalg.svdvals]
)


@first_order
@VALUES
def test_a_symmetric_function_of_repeated_values(autodiff, values):
    for spectrum in ([1, 1, 1, 1], [0, 0, 2, 2]):
        for rotated in (False, True):
            a = low_rank(spectrum, (4, 4), "float64", rotated)
            # Rounding may make a double zero a Jordan block of the Schur form, as in LAPACK.
            a += np.eye(4) * (rotated and values is linalg.eigvals)
            check(autodiff, lambda a: (values(a) ** 4).real.sum(), a)


@second_order
@VALUES
@pytest.mark.parametrize("at", [0, 1])
def test_a_symmetric_function_at_second_order(autodiff, values, at):
    def loss(a):
        return (values(a) ** 2).real.sum()

    found = autodiff.derivative(loss, at * np.eye(2), 1 - np.eye(2), 2)
    assert np.isnan(found) or found == pytest.approx(4)


@second_order
def test_one_value_of_a_cluster_has_no_second_derivative(autodiff):
    def loss(a):
        return linalg.eigvalsh(a)[0]

    assert np.isnan(autodiff.derivative(loss, np.eye(2), 1 - np.eye(2), 2))


@first_order
@pytest.mark.parametrize("value", [0, 1])
def test_a_jordan_block(autodiff, value):
    a = value * np.eye(3) + np.eye(3, k=1)
    check(autodiff, lambda a: (linalg.eigvals(a) ** 2).real.sum(), a, may_be_nan=True)


@first_order
def test_the_extra_columns_of_a_full_svd_are_a_cluster(autodiff):
    a = matrices((5, 3))
    assert np.isnan(autodiff.derivative(lambda a: linalg.svd(a).u[0, 4], a, a[::-1].copy()))
    check(autodiff, lambda a: linalg.svd(a).u[0, 2], a, step=1e-3)


@second_order
@pytest.mark.parametrize(
    "a",
    [np.array([[1.0, 2], [2, 4]]), np.diag([1.0, 0]), np.float32([[1, 2], [2, 4.0001]])],
    ids=["singular", "diagonal", "single"],
)
def test_the_second_derivative_of_a_small_determinant(autodiff, a):
    direction = np.array([[1.0, 2], [3, 5]])
    assert autodiff.derivative(linalg.det, a, direction, 2) == pytest.approx(-2, rel=1e-6)


@modes("rf")
@pytest.mark.parametrize(
    ("n", "rank", "dtype", "order"),
    [
        (1, 0, "float64", 2),
        (4, 1, "complex128", 3),
        (4, 0, "float64", 4),
        (8, 7, "complex128", 2),
        (8, 6, "float64", 3),
        (8, 5, "float64", 3),
        (8, 1, "float64", 2),
    ],
)
def test_a_singular_determinant_at_higher_orders(autodiff, n, rank, dtype, order):
    for rotated in (False, True):
        a = low_rank([*[0] * (n - rank), *range(1, rank + 1)], (n, n), dtype, rotated)
        check(autodiff, lambda a: (linalg.det(a) + (a**4).sum()).real, a, order, step=0.3, rel=1e-8)


@reverse
def test_a_determinant_of_rows_that_differ_in_size(autodiff):
    a, sizes = matrices((3, 3)), np.array([1e-30, 1, 1e30])[:, None]
    expected = np.linalg.det(a) * np.linalg.inv(a).T / sizes
    np.testing.assert_allclose(autodiff.gradient(linalg.det, a * sizes), expected, rtol=1e-10)


@reverse
def test_the_first_column_of_a_deficient_qr(autodiff):
    found = autodiff.gradient(lambda a: linalg.qr(a).q[:, 0].sum(), np.array([[3.0, 0], [4, 0]]))
    np.testing.assert_allclose(found, [[-0.032, 0], [0.024, 0]], atol=1e-15)


def _deficient(shape):
    a = matrices(shape, "complex128")
    a[:, 1] = 0
    return a


def _reduced():
    a = matrices((5, 5))
    a[3:, :3] = 0
    return a


BEFORE_AND_AFTER_A_ZERO = pytest.mark.parametrize(
    ("function", "a", "before", "after"),
    [
        (linalg.qr, _deficient((4, 3)), lambda q, r: q[:3, 0] + r[0], lambda q, r: q[:, 2]),
        (linalg.qr, _deficient((3, 4)), lambda q, r: r[0], lambda q, r: r[1]),
        (
            partial(linalg.qr, mode="raw"),
            _deficient((4, 3)),
            lambda packed, tau: packed[:, 0] + tau[0],
            lambda packed, tau: tau[2:],
        ),
        (linalg.ldl_factor, np.diag([2.0, 0, 1]), lambda ld, _: ld[:, 0], lambda ld, _: ld[2]),
        (linalg.lu_factor, _deficient((4, 3)), lambda lu, _: lu[0], lambda lu, _: lu[2:, 1]),
        (linalg.hessenberg, _reduced(), lambda h, q: q[:2, 1] + h[:2, 1], lambda h, q: q[:, 3]),
    ],
    ids=["qr-tall", "qr-wide", "qr-raw", "ldl", "lu", "hessenberg"],
)


@first_order
@BEFORE_AND_AFTER_A_ZERO
def test_only_what_follows_a_zero_pivot_is_nan(autodiff, function, a, before, after):
    def loss(part):
        return lambda a: weighed(autodiff, part(*function(a)))

    check(autodiff, loss(before), a, step=1e-3)
    assert np.isnan(autodiff.derivative(loss(after), a, matrices(a.shape, a.dtype, 3)))


@modes("rf")
def test_the_first_column_of_a_deficient_qr_at_second_order(autodiff):
    check(autodiff, lambda a: weighed(autodiff, linalg.qr(a).q[:, 0]), _deficient((4, 3)), 2)


@reverse
@pytest.mark.parametrize("function", [linalg.cholesky, linalg.inv, linalg.eigvalsh, linalg.pinv])
def test_a_matrix_that_failed_and_is_ignored_spoils_nothing(autodiff, function):
    a = np.stack([np.diag([1.0, 2]), np.diag([np.nan, 0])])
    found = autodiff.gradient(lambda a: function(a)[0].sum(), a)
    alone = autodiff.gradient(lambda a: function(a).sum(), a[0])
    np.testing.assert_allclose(found, [alone, np.zeros((2, 2))])
    assert np.isnan(autodiff.gradient(lambda a: function(a).sum(), a)[1]).any()


@first_order
def test_a_schur_form_with_a_cluster(autodiff):
    a = np.triu(matrices((4, 4)))
    np.fill_diagonal(a, [5, 1, 1, 3])
    a[1, 2] = 0
    gradient = autodiff.gradient(lambda a: (linalg.schur(a).t.diagonal() ** 2).sum(), a)
    np.testing.assert_allclose(gradient, 2 * a.T, atol=1e-12)
    assert np.isnan(autodiff.derivative(lambda a: linalg.schur(a).z[0, 1], a, matrices((4, 4))))
