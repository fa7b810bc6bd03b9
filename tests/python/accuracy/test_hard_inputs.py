"""Inputs that have broken other libraries, alone and among ordinary matrices."""

import numpy as np
import pytest

from . import criteria
from .routes import CALLS, DTYPES, OPERATIONS, on_every_route

pytestmark = [
    on_every_route,
    pytest.mark.parametrize("dtype", DTYPES),
    pytest.mark.parametrize("neighbours", [0, 2]),
]


def among_ordinary(a, neighbours, dtype):
    """A stack with `a` at index `neighbours`, and as many random matrices on each side."""
    stack = np.random.default_rng(0).standard_normal((2 * neighbours + 1, *np.shape(a)))
    stack[neighbours] = a
    return stack.astype(dtype)


def coupled_swaps():
    """Day's kind of matrix, on which the usual shifts make no progress."""
    a = np.kron(np.eye(4), [[0, 1], [1, 0]])
    a[[2, 4, 6, 0], [1, 3, 5, 7]] = 1e-3
    return a


NOT_FINITE = {
    "nan": [[1.13, np.nan], [np.nan, np.nan]],
    "a row of nan": [[0, 0], [np.nan, np.nan]],
    "infinity": [[np.inf, 1, 1], [1, 1, 1], [1, 1, 1]],
    "nan in a corner": np.eye(40) + np.diag([np.nan], -39),
}

DEFECTIVE = {
    "3x3": [[1, 1, 1], [0, 1, 0], [0, 0, 1]],
    "jordan": np.eye(100) + np.eye(100, k=1),
    "lower nilpotent": np.eye(100, k=-1),
    "large nilpotent": 2.0**57 * np.array([[0, 1, 0, 0], [0, 0, 0, 0], [1, 0, 0, 0], [1, 0, 0, 0]]),
}


def check_it_fails_alone(route, operation, stack, neighbours):
    function, options, criterion = CALLS[operation]
    *outputs, info = route.call(function, stack, **options)
    assert info.tolist() == [0] * neighbours + [-1] + [0] * neighbours
    for output in outputs:
        assert np.isnan(output[neighbours].view(output.real.dtype)).all()
    for index in np.flatnonzero(info == 0):
        criterion(stack[index], *(output[index] for output in outputs))


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("name", NOT_FINITE)
def test_a_non_finite_matrix_fails_alone(route, dtype, neighbours, name, operation):
    stack = among_ordinary(NOT_FINITE[name], neighbours, dtype)
    check_it_fails_alone(route, operation, stack, neighbours)


@pytest.mark.parametrize("operation", ["eig", "eigvals"])
def test_coupled_swaps_converge(route, dtype, neighbours, operation):
    w = route.check(operation, among_ordinary(coupled_swaps(), neighbours, dtype))[0][neighbours]
    roots = np.sqrt(1 + 1e-3 * np.array([1, -1, 1j, -1j]))
    tolerance = criteria.THRESHOLD * len(w) * np.finfo(dtype).eps
    criteria.assert_same_spectrum(w, np.concatenate([roots, -roots]), tolerance)


@pytest.mark.parametrize("name", DEFECTIVE)
def test_a_defective_matrix_has_finite_unit_vectors(route, dtype, neighbours, name):
    w = route.check("eig", among_ordinary(DEFECTIVE[name], neighbours, dtype))[0][neighbours]
    np.testing.assert_array_equal(w, np.diag(DEFECTIVE[name]))


@pytest.mark.parametrize("operation", OPERATIONS)
def test_any_representable_scale(route, dtype, neighbours, operation):
    finfo = np.finfo(dtype)
    a = np.random.default_rng(1).uniform(-1, 1, (6, 6))
    for scale in (finfo.max / 8, finfo.max**0.5, finfo.tiny**0.5, finfo.tiny, finfo.tiny / 1024):
        route.check(operation, among_ordinary(a * scale, neighbours, dtype))


@pytest.mark.parametrize("shape", [(60, 3), (3, 60), (150, 90)], ids=str)
def test_a_non_finite_matrix_that_is_not_square_fails_alone(route, dtype, neighbours, shape):
    a = np.ones(shape)
    a[-1, -1] = -np.inf
    check_it_fails_alone(route, "svd", among_ordinary(a, neighbours, dtype), neighbours)
    check_it_fails_alone(route, "full svd", among_ordinary(a, neighbours, dtype), neighbours)


def test_a_matrix_of_ones(route, dtype, neighbours):
    stack = among_ordinary(np.ones((100, 100)), neighbours, dtype)
    expected = np.append(np.zeros(99), 100)
    tolerance = criteria.THRESHOLD * 100 * np.finfo(dtype).eps
    w = route.check("eigh", stack)[0][neighbours]
    np.testing.assert_allclose(w, expected, rtol=0, atol=tolerance)
    s = route.check("svd", stack)[1][neighbours]
    np.testing.assert_allclose(s, expected[::-1], rtol=0, atol=tolerance)


@pytest.mark.parametrize("n", [3, 26, 40, 130])
def test_a_zero_matrix_has_an_orthonormal_basis(route, dtype, neighbours, n):
    stack = among_ordinary(np.zeros((n, n)), neighbours, dtype)
    assert not route.check("eigh", stack)[0][neighbours].any()
    assert not route.check("svd", stack)[1][neighbours].any()


@pytest.mark.parametrize("n", [8, 32, 100])
def test_a_gram_matrix_of_one_vector_spread_over_six_decades(route, dtype, neighbours, n):
    rng = np.random.default_rng(n)
    g = rng.choice([-1, 1], n) * 10 ** rng.uniform(-6, 0, n)
    route.check("eigh", among_ordinary(np.outer(g, g), neighbours, dtype))


def test_a_diagonal_with_seven_nonzeros(route, dtype, neighbours):
    diagonal = np.zeros(64)
    diagonal[3::9] = [2, 1e-3, 40, -1, 5e-6, 7, 0.5]
    w = route.check("eigh", among_ordinary(np.diag(diagonal), neighbours, dtype))[0][neighbours]
    np.testing.assert_allclose(w, np.sort(diagonal), rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("operation", ["svd", "svdvals"])
def test_a_singular_value_that_is_subnormal_in_single(route, dtype, neighbours, operation):
    outputs = route.check(operation, among_ordinary(np.diag([1, 0.01, 1e-40]), neighbours, dtype))
    s = outputs[len(outputs) // 2][neighbours]
    np.testing.assert_allclose(s, [1, 0.01, 1e-40], rtol=4 * np.finfo(dtype).eps, atol=1.001e-40)


@pytest.mark.parametrize("scale", [1e-6, 1e10, 1e30])
def test_the_axes_of_a_covariance_do_not_depend_on_its_scale(route, dtype, neighbours, scale):
    mixing = [[3, 1, 0.5], [0, 2, -1], [0, 0, 0.1]]
    covariance = np.cov(np.random.default_rng(2).standard_normal((50, 3)) @ mixing, rowvar=False)
    plain, scaled = (
        route.check("eigh", among_ordinary(covariance * factor, neighbours, dtype))[1][neighbours]
        for factor in (1, scale)
    )
    np.testing.assert_allclose(scaled, plain, atol=criteria.THRESHOLD * np.finfo(dtype).eps)
