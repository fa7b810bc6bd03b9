"""The LDL factorization on the hard Hermitian families, and against LAPACK's packing."""

import numpy as np
import pytest
import scipy.linalg
from answers import matrices

from shoal import linalg

from .criteria import THRESHOLD, in_double, normalized, rounding_unit
from .direct_calls import images, poisoned
from .families import hard_hermitian_matrices
from .routes import DTYPES, check_each, on_every_route

pytestmark = [on_every_route, pytest.mark.parametrize("dtype", DTYPES)]


@pytest.fixture(autouse=True)
def _has_the_route(route):
    if route.backend == "vendor" and route.device != "cpu":
        pytest.skip("the vendor has no routine for this")


def _check_solution(a, b, x):
    scaled, b = normalized(a, b)
    misfit = np.linalg.norm(scaled @ in_double(x) - b, 1, axis=0)
    assert (misfit <= THRESHOLD * rounding_unit(a) * np.linalg.norm(in_double(x), 1, axis=0)).all()


@pytest.mark.parametrize("n", [2, 9, 37])
def test_solutions_of_hard_systems(route, dtype, n):
    a = hard_hermitian_matrices(n, dtype)
    ld, pivots, info = route.call(linalg.ldl_factor, poisoned(a), hermitian=True)
    assert np.isfinite(ld).all()
    assert (info >= 0).all()
    a, ld, pivots = (stack[info == 0] for stack in (a, ld, pivots))
    b, native = images(a), route._replace(backend="native")
    x, info = native.call(linalg.ldl_solve, poisoned(ld), pivots, b, hermitian=True)
    assert not info.any()
    check_each(_check_solution, a, b, x)


@pytest.mark.parametrize("hermitian", [False, True])
@pytest.mark.parametrize("n", [5, 70])
def test_factors_and_pivots_are_lapacks(route, dtype, n, hermitian):
    a = matrices((n, n), dtype)
    name = "hetrf" if hermitian and a.dtype.kind == "c" else "sytrf"
    expected, lapack_pivots, _ = scipy.linalg.get_lapack_funcs(name, [a])(a, lower=True)
    ld, pivots, _ = route.call(linalg.ldl_factor, a, hermitian=hermitian)
    np.testing.assert_array_equal(pivots, lapack_pivots)
    tolerance = THRESHOLD * n * np.finfo(dtype).eps * abs(expected).max()
    np.testing.assert_allclose(ld, np.tril(expected), rtol=0, atol=tolerance)
