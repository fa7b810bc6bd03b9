"""Inputs that have broken other libraries' QR, LU, Cholesky and solves, alone and in a batch."""

import functools

import numpy as np
import pytest
from answers import adjoint, matrices

from shoal import linalg

from . import direct_criteria as criteria
from .direct_calls import DIRECT, first_zeros, images
from .routes import DTYPES, check_each, on_every_route
from .test_hard_inputs import among_ordinary

pytestmark = [on_every_route, pytest.mark.parametrize("dtype", DTYPES)]
alone_and_in_a_batch = pytest.mark.parametrize("neighbours", [0, 2])
in_each_tier = pytest.mark.parametrize("n", [3, 12, 70])


def only_at(neighbours, info):
    return [0] * neighbours + [info] + [0] * neighbours


def definite(n, dtype, count=3):
    g = matrices((count, n, 2 * n), dtype)
    return g @ adjoint(g)


@in_each_tier
def test_the_factors_of_a_scaled_matrix_are_the_scaled_factors(route, dtype, n):
    single = np.finfo(dtype).bits == 32
    scales = np.array([1, 1e30, 1e-27] if single else [1, 1e301, 1e-271])[:, None, None]
    stack = (matrices((n, n), dtype) * scales).astype(dtype)
    tolerance = {"rtol": 0, "atol": np.sqrt(np.finfo(dtype).eps) * n}
    for name in route.among(DIRECT, ("qr", "pivoted qr")):
        q, r, *_ = DIRECT[name].check(route, stack)
        np.testing.assert_allclose(q, q[[0, 0, 0]], **tolerance)
        np.testing.assert_allclose(r / scales, r[[0, 0, 0]], **tolerance)
    lu, pivots = DIRECT["lu"].check(route, stack)
    np.testing.assert_array_equal(pivots, pivots[[0, 0, 0]])
    np.testing.assert_allclose(np.tril(lu, -1) + np.triu(lu) / scales, lu[[0, 0, 0]], **tolerance)


@pytest.mark.parametrize("n", [3, 6, 40])
def test_any_representable_scale(route, dtype, n):
    finfo = np.finfo(dtype)
    scales = (finfo.max / 2, finfo.max**0.5, finfo.tiny**0.5, finfo.tiny, finfo.tiny / 1024)
    unitary = np.linalg.qr(matrices((n, n), np.result_type(dtype, np.float64))).Q
    positive = unitary * np.linspace(0.25, 0.5, n) @ adjoint(unitary)
    general, positive = (np.array([a * s for s in scales], dtype) for a in (unitary / 2, positive))
    for name in route.among(DIRECT, ("qr", "pivoted qr", "lu", "slogdet")):
        DIRECT[name].check(route, general)
    DIRECT["inv"].check(route, general[:3])
    DIRECT["solve"].check(route, general, images(general))
    DIRECT["lstsq"].check(route, general, images(general))
    DIRECT["solve_triangular"].check(route, positive, images(np.tril(positive)))
    (factor,) = DIRECT["cholesky"].check(route, positive)
    DIRECT["cho_solve"].check(route, factor, images(positive))


@in_each_tier
def test_a_pencils_eigenvalues_follow_its_scales(route, dtype, n):
    a, b = definite(n, dtype, 2)
    far = 4.0 ** (np.finfo(dtype).maxexp // 2 - 10)
    scales = np.array([[1, 1], [far, far], [1 / far, 1 / far], [far, 1], [1, far]], a.real.dtype)
    of_a, of_b = scales.T[..., None, None]
    w, v, info = route.call(linalg.eigh, a * of_a, b * of_b)
    assert not info.any()
    check_each(
        functools.partial(criteria.check_generalized_eigh, a, b),
        w * (of_b / of_a)[:, 0],
        v * np.sqrt(of_b),
    )


@pytest.mark.parametrize("n", [4, 16, 32, 70])
def test_singular_matrices_with_about_two_entries_a_row(route, dtype, n):
    stack = matrices((8, n, n), dtype) * (np.random.default_rng(n).random((8, n, n)) < 2 / n)
    stack[:, :, n // 2] = 0
    info = first_zeros(DIRECT["lu"].check(route, stack)[0])
    assert info.all()
    for function, others in ((linalg.inv, []), (linalg.solve, [np.ones(n, dtype)])):
        x, found = route.call(function, stack, *others)
        assert found.all()
        assert not np.isfinite(x).reshape(8, -1).all(axis=1).any()
    assert not route.call(linalg.det, stack)[0].any()
    sign, logabsdet, _ = route.call(linalg.slogdet, stack)
    assert not sign.any()
    assert (logabsdet == -np.inf).all()


@pytest.mark.parametrize("n", [4, 20])
def test_ties_go_to_the_first_row_or_column(route, dtype, n):
    growing = (np.eye(n) - np.tri(n, k=-1)).astype(dtype)  # Wilkinson's: U's last column doubles
    growing[:, -1] = 1
    lu, pivots = DIRECT["lu"].check(route, growing[None])
    np.testing.assert_array_equal(pivots[0], np.arange(n))
    np.testing.assert_array_equal(lu[0, :, -1], 2.0 ** np.arange(n))
    p = DIRECT["pivoted qr"].check(route, np.eye(n, dtype=dtype)[None, ::-1])[2]
    np.testing.assert_array_equal(p[0], np.arange(n))


def test_lengths_that_cancel_are_measured_again(route, dtype):
    """Nearly parallel columns, whose downdated lengths would be all rounding error."""
    g = matrices((3, 30, 12), dtype)
    spread = np.finfo(dtype).eps ** np.random.default_rng(0).uniform(0.3, 0.7, 12)
    DIRECT["pivoted qr"].check(route, (g[..., :1] + g * spread).astype(dtype))


@alone_and_in_a_batch
def test_a_nan_below_the_first_pivot(route, dtype, neighbours):
    stack = among_ordinary([[-1, 2, 3], [np.nan, 5, 6], [7, 8, 10]], neighbours, dtype)
    for function in (linalg.lu_factor, linalg.slogdet, linalg.det, linalg.inv):
        *outputs, _ = route.call(function, stack)
        for output in outputs[: 1 if function is linalg.lu_factor else 2]:
            spoiled = np.isnan(output).reshape(len(stack), -1).any(axis=1)
            assert spoiled.tolist() == only_at(neighbours, True)


@in_each_tier
def test_a_nan_anywhere_is_never_swallowed(route, dtype, n):
    """In an identity, where the zeros beside it tempt an update to be skipped."""
    stack = np.tile(np.eye(n, dtype=dtype), (6, 1, 1))
    stack[range(5), [0, -1, 0, -1, 1], [0, 0, -1, -1, 0]] = np.nan
    for name in route.among(DIRECT, ("r", "pivoted qr", "lu", "inv", "solve")):
        output = int(name == "pivoted qr")
        others = [np.ones(n, dtype)] * (name == "solve")
        spoiled = np.isnan(DIRECT[name].run(route, stack, *others)[output]).reshape(6, -1)
        assert spoiled.any(axis=1).tolist() == [True] * 5 + [False], name


@in_each_tier
@pytest.mark.parametrize(
    "name", ["solve", "lu_solve N", "cho_solve", "solve_triangular", "apply_q left", "lstsq"]
)
def test_a_nan_in_a_right_hand_side_spoils_its_own_column(route, dtype, n, name):
    *matrix, b = (stack[:2] for stack in DIRECT[name].operands((n, n), dtype))
    clean = DIRECT[name].run(route, *matrix, b)[0]
    b[0, 0, 1] = np.nan
    x, *_, info = DIRECT[name].run(route, *matrix, b)
    assert not info.any()
    assert np.isnan(x[0, :, 1]).any()
    x[0, :, 1] = clean[0, :, 1]
    np.testing.assert_array_equal(x, clean)


@alone_and_in_a_batch
def test_a_singular_matrix_of_subnormal_entries(route, dtype, neighbours):
    entry = 1e-40 if np.finfo(dtype).bits == 32 else 1e-310
    stack = among_ordinary(np.full((2, 2), entry), neighbours, dtype)
    sign, logabsdet, info = route.call(linalg.slogdet, stack)
    assert (sign[neighbours], logabsdet[neighbours]) == (0, -np.inf)
    assert info.tolist() == only_at(neighbours, 2)


@in_each_tier
def test_a_determinant_does_not_overflow_on_the_way(route, dtype, n):
    far = 2.0 ** (np.finfo(dtype).maxexp - 2)
    diagonal = np.repeat([far, 1, 1 / far], [n // 2, n % 2, n // 2])
    stack = np.array([np.diag(diagonal), np.diag(diagonal[::-1])[::-1]], dtype)
    expected = [1, (-1) ** (n // 2)]
    np.testing.assert_allclose(route.call(linalg.det, stack)[0], expected, criteria.rounding(stack))


@in_each_tier
@pytest.mark.parametrize("pivot", [-1, 0, np.nan, np.inf])
def test_cholesky_names_the_minor_that_fails(route, dtype, n, pivot):
    for k in (0, n // 2, n - 1):
        stack = definite(n, dtype)
        stack[1, k, :k], stack[1, k, k] = 0, pivot
        factor, info = route.call(linalg.cholesky, stack)
        assert info.tolist() == only_at(1, k + 1)
        assert np.isnan(factor[1]).all()
        criteria.check_cholesky(stack[2], factor[2])
        w, v, info = route.call(linalg.eigh, definite(n, dtype), stack)
        assert info.tolist() == only_at(1, k + 1)
        assert np.isnan(w).all(axis=1).tolist() == only_at(1, True)
        assert np.isnan(v[1]).all()


def test_cholesky_of_nothing_but_nan(route, dtype):
    factor, info = route.call(linalg.cholesky, np.full((2, 2), np.nan, dtype))
    assert info == 1
    assert np.isnan(factor).all()


@in_each_tier
def test_a_zero_on_a_triangles_diagonal_is_reported(route, dtype, n):
    a = np.linalg.cholesky(definite(n, dtype))
    a[1, [1, -1], [1, -1]] = 0
    b, pivots = np.ones((n, 2), dtype), np.arange(n, dtype=np.int32)
    for name, others in (
        ("solve_triangular", [b]),
        ("cho_solve", [b]),
        ("lu_solve N", [pivots, b]),
    ):
        x, info = DIRECT[name].run(route, a, *others)
        assert info.tolist() == only_at(1, 2)
        assert np.isfinite(x).all(axis=(1, 2)).tolist() == [True, False, True]


@alone_and_in_a_batch
def test_least_squares_of_a_matrix_that_is_not_finite(route, dtype, neighbours):
    stack = among_ordinary([[1, 2], [3, np.inf], [5, 6]], neighbours, dtype)
    x, rank, info = route.call(linalg.lstsq, stack, np.ones(3, dtype))
    assert (rank[neighbours], info.tolist()) == (0, only_at(neighbours, -1))
    for output in (x, route.call(linalg.pinv, stack)[0]):
        assert np.isnan(output[neighbours]).all()
        assert np.isfinite(np.delete(output, neighbours, axis=0)).all()
