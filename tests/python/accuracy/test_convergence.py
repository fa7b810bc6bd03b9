"""Inputs on which an iteration may stall or lose its digits. They are rare, so few are random."""

import numpy as np
import pytest
from answers import matrices

import shoal

from . import criteria
from .routes import DTYPES, on_every_route

pytestmark = on_every_route


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(3, 2), (4, 4), (5, 5), (16, 11), (30, 30)], ids=str)
def test_singular_values_that_differ_only_by_rounding(route, dtype, shape):
    orthonormal = np.linalg.qr(matrices((20_000 // shape[0], *shape), dtype)).Q
    s, info = route.call(shoal.linalg.svdvals, orthonormal)
    assert not info.any()
    np.testing.assert_allclose(s, 1, rtol=criteria.THRESHOLD * shape[0] * np.finfo(dtype).eps)


@pytest.mark.parametrize("seed", [46098, 62287, 162424, 189336, 210289])
def test_a_secular_equation_whose_steps_overshoot_both_ways(route, seed):
    rng = np.random.default_rng(seed)
    scales = np.exp(-20 * rng.random(30))
    a = scales[:, None] * rng.standard_normal((30, 30)) * scales
    for operation in ("eigh", "eigvalsh"):
        route.check(operation, a.astype("float32")[None])


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("operation", ["eigh", "eigvalsh"])
def test_entries_whose_squares_underflow(route, dtype, operation):
    a = np.diag([4e-194, -1e-60, -4e-201]) + np.diag([-0.879, -5.08e-110], -1)
    route.check(operation, a.astype(dtype)[None])
