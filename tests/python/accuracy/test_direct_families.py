"""QR, LU, Cholesky and the solves on every hard family, at sizes that reach each of their tiers."""

import itertools

import numpy as np
import pytest
import scipy.linalg
from answers import matrices

from shoal import linalg

from . import direct_criteria as criteria
from .direct_calls import ANY_SHAPE, DIRECT, poisoned
from .routes import DTYPES, check_each, on_a_gpu, on_every_route

pytestmark = pytest.mark.parametrize("dtype", DTYPES)

SHAPES = [*((n, n) for n in (1, 2, 3, 4, 9, 37)), (5, 1), (2, 3), (40, 3), (7, 20)]

# A GPU has more tiers than a CPU, and changes between them near these sizes.
GPU_SHAPES = [*((n, n) for n in (8, 16, 17, 32, 64, 65, 128, 170)), (256, 32), (33, 70), (3, 300)]


def check_every_call(route, shape, dtype, step=1):
    for name, call in (DIRECT if shape[0] == shape[1] else ANY_SHAPE).items():
        try:
            call.check(route, *(stack[::-step] for stack in call.operands(shape, dtype)))
        except AssertionError as error:
            error.add_note(name)
            raise


@on_every_route
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_every_call(route, shape, dtype):
    check_every_call(route, shape, dtype)


@on_a_gpu
@pytest.mark.parametrize("shape", GPU_SHAPES, ids=str)
def test_every_call_in_more_tiers(route, shape, dtype):
    check_every_call(route, shape, dtype, step=1 if max(shape) < 100 else 3)


@on_every_route
@pytest.mark.parametrize(("n", "sides"), [(1, 2), (3, 1), (3, 700), (12, 5), (70, 40)])
def test_every_form_of_triangular_solve(route, n, sides, dtype):
    a = matrices((2, n, n), dtype) / n + np.eye(n, dtype=dtype) * 2
    b = matrices((2, n, sides), dtype, seed=1)
    for lower, side, trans, unit in itertools.product((1, 0), ("left", "right"), "NTC", (0, 1)):
        options = {"lower": lower, "side": side, "trans": trans, "unit_diagonal": unit}
        stored = poisoned(a, upper=not lower)
        stored[:, np.eye(n, dtype=bool) & bool(unit)] = np.nan
        call = DIRECT["solve_triangular"]._replace(options=options)
        call.check(route, stored, b if side == "left" else b.mT)


@on_every_route
@pytest.mark.parametrize("shape", [(3, 3), (9, 4), (4, 9), (40, 40)], ids=str)
def test_signs_and_pivots_are_lapacks(route, shape, dtype):
    a = matrices(shape, dtype)
    tolerance = {"rtol": 0, "atol": np.sqrt(np.finfo(dtype).eps)}
    for pivoting in {False, not route.lacks(linalg.qr, {"pivoting": True})}:
        *ours, _ = route.call(linalg.qr, a, mode="raw", pivoting=pivoting)
        raw, _, *p = scipy.linalg.qr(a, mode="raw", pivoting=pivoting)
        for actual, expected in zip(ours, (*raw, *p), strict=True):
            np.testing.assert_allclose(actual, expected, **tolerance)
    pivots = route.call(linalg.lu_factor, a)[1]
    np.testing.assert_array_equal(pivots, scipy.linalg.lu_factor(a)[1])


@on_every_route
@pytest.mark.parametrize("shape", [(3, 3), (9, 6), (4, 9), (40, 40)], ids=str)
def test_pinned_columns_come_first(route, shape, dtype):
    a = matrices((4, *shape), dtype)
    pinned = np.random.default_rng(0).random((4, shape[1])) < [[0], [0.3], [0.7], [1]]
    q, r, p, _ = route.call(linalg.qr, a, pivoting=True, pinned=route.put(pinned.astype("i4")))

    def check(a, flags, q, r, p):
        np.testing.assert_array_equal(p[: flags.sum()], np.flatnonzero(flags))
        criteria.check_qr(a, q, r, p, pivoting=True, pinned=flags.sum())

    check_each(check, a, pinned, q, r, p)


@on_every_route
@pytest.mark.parametrize(("shape", "rank"), [((3, 3), 2), ((30, 8), 5), ((8, 30), 5), ((4, 9), 4)])
def test_the_solution_of_least_norm(route, shape, rank, dtype):
    left, right = (np.linalg.qr(matrices((n, rank), dtype, n)).Q for n in shape)
    values, b = np.linspace(1, 2, rank, dtype=left.real.dtype), matrices(shape[:1], dtype)
    a, inverse = left * values @ right.conj().T, right / values @ left.conj().T
    tolerance = {"rtol": 0, "atol": criteria.THRESHOLD * criteria.rounding(a)}
    x, found, _ = route.call(linalg.lstsq, a, b, rtol=1e-3)
    assert found == rank
    np.testing.assert_allclose(x, inverse @ b, **tolerance)
    np.testing.assert_allclose(route.call(linalg.pinv, a, rtol=1e-3)[0], inverse, **tolerance)


@on_every_route
def test_the_default_rtol_is_the_longer_side_times_eps(route, dtype):
    a = np.eye(10, 3, dtype=dtype) * np.array([1, 11, 9], dtype)
    a[:, 1:] *= np.finfo(dtype).eps
    assert route.call(linalg.lstsq, a, np.ones(10, dtype))[1] == 2
    assert route.call(linalg.lstsq, a, np.ones(10, dtype), rtol=0)[1] == 3
