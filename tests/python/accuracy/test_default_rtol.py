"""The default rtol of lstsq and pinv, min(max(m, n) eps, sqrt(eps)), on very tall matrices."""

import numpy as np
import pytest
from autodiff import modes

from shoal import linalg

from .routes import on_every_route

SQRT_EPS = np.sqrt(np.finfo("float32").eps)


def orthogonal_columns(rows, lengths):
    """The singular values are `lengths`."""
    return np.eye(rows, len(lengths), dtype="float32") * np.array(lengths, "float32")


def least_squares(route, a, b):
    """The route that serves, and its results. cuSOLVER refuses so many rows, and auto avoids it."""
    if route.backend == "vendor" and route.device != "cpu" and len(a) >= 9_000_000:
        with pytest.raises(RuntimeError, match="does not take this problem"):
            route.call(linalg.lstsq, a, b)
        route = route._replace(backend="auto")
    return route, route.call(linalg.lstsq, a, b)


@on_every_route
def test_more_rows_than_one_over_eps(route):
    a = np.ones((9_000_000, 1), "float32")
    route, (x, rank, _) = least_squares(route, a, 3 * a[:, 0])
    assert rank == 1
    np.testing.assert_allclose(x, [3], rtol=1e-5)
    inverse = route.call(linalg.pinv, a)[0]
    np.testing.assert_allclose(inverse.sum(dtype="float64"), 1, rtol=1e-5)


@on_every_route
def test_a_parabola_through_a_million_points(route):
    a = np.vander(np.linspace(0, 1, 1_000_000), 3).astype("float32")  # of condition 23
    x, rank, _ = route.call(linalg.lstsq, a, a @ np.array([1, 2, 3], "float32"))
    assert rank == 3
    np.testing.assert_allclose(x, [1, 2, 3], rtol=1e-4)


@on_every_route
@pytest.mark.parametrize("wide", [False, True])
def test_the_cap_is_the_square_root_of_eps(route, wide):
    a = orthogonal_columns(10_000, [1, 1.1 * SQRT_EPS, 0.9 * SQRT_EPS])
    a = a.T if wide else a
    assert route.call(linalg.lstsq, a, np.ones(len(a), "float32"))[1] == 2
    inverse = route.call(linalg.pinv, a)[0]
    np.testing.assert_allclose(inverse.diagonal(), [1, 1 / a[1, 1], 0], rtol=1e-5)


@on_every_route
@pytest.mark.parametrize("shape", [(4000, 256), (1_000_000, 16), (9_000_000, 2)])
def test_rounding_errors_stay_under_the_cap(route, shape):
    """Equal rows are the hard case: their rounding errors add up with one sign."""
    a = np.ones((shape[0], 1), "float32") * np.linspace(0.1, 1, shape[1], dtype="float32")
    assert least_squares(route, a, a[:, -1])[1][1] == 1


@modes("r")
def test_a_derivative_keeps_the_same_singular_values(autodiff):
    a = orthogonal_columns(10_000, [1, 1.1 * SQRT_EPS, 0.9 * SQRT_EPS])
    gradient = autodiff.gradient(lambda x: linalg.pinv(x).diagonal().sum(), a)
    np.testing.assert_allclose(gradient.diagonal(), [-1, -1 / a[1, 1] ** 2, 0], rtol=1e-5)
