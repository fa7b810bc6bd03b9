"""Inputs that have broken other eigensolvers, alone and among ordinary matrices."""

import numpy as np
import pytest

from . import criteria
from .routes import DTYPES, OPERATIONS, on_every_route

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
    "infinity": [[np.inf, 1, 1], [1, 1, 1], [1, 1, 1]],
    "nan in a corner": np.eye(40) + np.diag([np.nan], -39),
}

DEFECTIVE = {
    "3x3": [[1, 1, 1], [0, 1, 0], [0, 0, 1]],
    "jordan": np.eye(100) + np.eye(100, k=1),
    "lower nilpotent": np.eye(100, k=-1),
    "large nilpotent": 2.0**57 * np.array([[0, 1, 0, 0], [0, 0, 0, 0], [1, 0, 0, 0], [1, 0, 0, 0]]),
}


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("name", NOT_FINITE)
def test_a_non_finite_matrix_fails_alone(route, dtype, neighbours, name, operation):
    function, options, criterion = OPERATIONS[operation]
    stack = among_ordinary(NOT_FINITE[name], neighbours, dtype)
    *outputs, info = route.call(function, stack, **options)
    assert info.tolist() == [0] * neighbours + [-1] + [0] * neighbours
    for output in outputs:
        assert np.isnan(output[neighbours].view(output.real.dtype)).all()
    for index in np.flatnonzero(info == 0):
        criterion(stack[index], *(output[index] for output in outputs))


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
