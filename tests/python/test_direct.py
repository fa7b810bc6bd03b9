"""QR, LU, Cholesky and the solves on every kind of array: results, failures and misuse."""

import numpy as np
import pytest
from answers import as_list, assert_same_bits, fetch, matrices
from direct import CASES, N, assert_close, conditioned, each_case, lstsq
from spaces import only, open_space

import shoal
from shoal import linalg


@each_case()
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_results_are_right_and_stay_where_the_inputs_were(space, case, dtype):
    operands = case.operands((2, 3), dtype)
    arrays = [space.put(a) for a in operands]
    result, info = case.function(*arrays, return_info=True)
    assert all(space.place(x) == space.place(arrays[0]) for x in (*as_list(result), info))
    case.check(space, operands, result)
    np.testing.assert_array_equal(space.get(info), np.zeros((2, 3), np.int32), strict=True)
    assert_close(fetch(space, arrays), operands)


@only("numpy", "torch-cpu", "torch-gpu", "cupy-gpu")
@each_case()
@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_one_matrix_on_the_native_route(space, case, dtype):
    operands = case.operands((), dtype)
    case.check(space, operands, case.function(*map(space.put, operands), backend="native"))


def test_results_have_named_fields():
    a = np.eye(2)
    assert linalg.qr(a)._fields == linalg.qr(a, mode="complete")._fields == ("q", "r")
    assert linalg.qr(a, pivoting=True)._fields == ("q", "r", "p")
    assert linalg.qr(a, mode="r", pivoting=True)._fields == ("r", "p")
    assert linalg.qr(a, mode="raw")._fields == ("packed", "tau")
    assert linalg.qr(a, mode="raw", pivoting=True)._fields == ("packed", "tau", "p")
    assert linalg.lu_factor(a)._fields == ("lu", "pivots")
    assert linalg.ldl_factor(a)._fields == ("ld", "pivots")
    assert linalg.slogdet(a)._fields == ("sign", "logabsdet")
    assert linalg.lstsq(a, a)._fields == ("x", "rank")
    assert linalg.eigh(a, a)._fields == ("w", "v")
    result = linalg.qr(a)
    assert result.Q is result.q
    assert result.R is result.r


@pytest.mark.parametrize(("letter", "number"), [("N", 0), ("T", 1), ("C", 2)])
def test_each_spelling_of_trans(letter, number):
    a, b = conditioned("complex128", 0), matrices((N,), "complex128")
    expected = np.linalg.solve([a, a.T, a.conj().T][number], b)
    for trans in (letter, number):
        assert_close([linalg.lu_solve(*linalg.lu_factor(a), b, trans=trans)], [expected])


@pytest.mark.parametrize(("rtol", "rank"), [(None, 3), (0, 3), (0.01, 2), (0.5, 1)])
def test_rtol_decides_the_rank(space, rtol, rank):
    a, b = np.diag([1, 0.1, 0.001]), np.ones(3)
    x, y = space.put(a), space.put(b)
    solution = fetch(space, linalg.lstsq(x, y, rtol=rtol))
    assert solution[1] == rank
    assert_close(solution, lstsq(a, b, rtol))
    assert_close(fetch(space, linalg.pinv(x, rtol=rtol)), [np.linalg.pinv(a, rtol=rtol)])


def test_a_failure_stays_with_its_matrix(space):
    a = np.array([np.diag([1.0, 0, 2]), np.diag([1.0, 4, 16]), np.diag([1.0, 2, -1])])
    x = space.put(a)

    def outcome(function, *operands):
        result, info = function(*operands, return_info=True)
        return fetch(space, result)[0], space.get(info).tolist()

    factor, info = outcome(linalg.cholesky, x)
    assert info == [2, 0, 3]
    assert np.isnan(factor[[0, 2]]).all()
    assert factor[1].diagonal().tolist() == [1, 2, 4]

    solution, info = outcome(linalg.solve, x, space.put(np.ones(3)))
    assert info == [2, 0, 0]
    assert not np.isfinite(solution[0]).all()
    assert solution[1:].tolist() == [[1, 0.25, 0.0625], [1, 0.5, -1]]

    determinant, info = outcome(linalg.det, x)
    assert (determinant.tolist(), info) == ([0, 64, -2], [2, 0, 0])

    w, info = outcome(linalg.eigh, space.put(np.eye(3)), x)
    assert info == [2, 0, 3]
    assert np.isnan(w).all(-1).tolist() == [True, False, True]


@only("numpy", "jax-cpu", "jax-gpu", "torch-gpu", "cupy-gpu")
def test_empty_operands(space):
    def call(function, *shapes, **options):
        return fetch(space, function(*(space.put(np.ones(s)) for s in shapes), **options))

    assert call(linalg.det, (2, 0, 0))[0].tolist() == [1, 1]
    assert call(linalg.qr, (3, 0), mode="complete")[0].tolist() == np.eye(3).tolist()
    assert call(linalg.qr, (0, 3), pivoting=True)[2].tolist() == [0, 1, 2]
    assert call(linalg.solve, (3, 3), (0, 3, 1))[0].shape == (0, 3, 1)
    assert call(linalg.solve, (0, 3, 3), (3,))[0].shape == (0, 3)
    assert call(linalg.solve, (3, 3), (2, 3, 0))[0].shape == (2, 3, 0)
    assert call(linalg.solve, (0, 0), (2, 0, 1))[0].shape == (2, 0, 1)
    x, rank = call(linalg.lstsq, (0, 3), (2, 0, 1))
    assert (x.tolist(), rank.tolist()) == ([[[0]] * 3] * 2, [0, 0])


@pytest.mark.parametrize(
    ("first", "second", "common"),
    [
        ("float32", "float64", "float64"),
        ("float64", "complex64", "complex128"),
        ("complex64", "float32", "complex64"),
        ("float32", "int32", "float64"),
    ],
)
def test_dtypes_promote(space, first, second, common):
    a, b = conditioned(first, 0), matrices((N,), second)
    expected = linalg.solve(space.put(a.astype(common)), space.put(b.astype(common)))
    assert_same_bits(space, linalg.solve(space.put(a), space.put(b)), expected)


@pytest.mark.parametrize(
    ("name", "dtype"), [("qr pinned", "bool"), ("lu_solve", "int64"), ("ldl_solve", "int64")]
)
def test_indices_of_another_dtype_do_not_promote_the_matrix(space, name, dtype):
    operands = CASES[name].operands((2,), "float32")
    operands[1] = operands[1].astype(dtype)
    CASES[name].check(space, operands, CASES[name].function(*map(space.put, operands)))


def test_nested_lists():
    assert linalg.solve([[2, 0], [0, 4]], [2, 2]).tolist() == [1, 0.5]
    assert linalg.qr(np.diag([3, 2, 1]), pivoting=True, pinned=[0, 0, 1]).p.tolist() == [2, 0, 1]
    assert linalg.pivots_to_permutation([2, 2], size=3).tolist() == [2, 0, 1]
    with pytest.raises(ValueError, match=r"^solve: expected b to have 2 rows"):
        linalg.solve(np.eye(2), [[0.0] * 10**6] * 10**6)


@pytest.mark.parametrize(
    ("name", "shapes", "options", "message"),
    [
        ("solve", [(3, 3), (4, 2)], {}, "b to have 3 rows, since a is 3x3, got 4"),
        ("solve", [(5, 3, 3), (5, 3)], {}, "b to have 3 rows, since a is 3x3, got 5"),
        ("solve", [(3, 3), ()], {}, r"a vector, a matrix or a stack .* for b, got shape \(\)"),
        ("solve", [(3,), (3,)], {}, r"a matrix or a stack of matrices for a, got shape \(3,\)"),
        ("solve", [(2, 3), (2,)], {}, "a square matrix, got 2x3"),
        ("solve", [(2, 3, 3), (4, 3, 1)], {}, r".* broadcast, got \(2,\) for a and \(4,\) for b"),
        ("lstsq", [(5, 3), (3,)], {}, "b to have 5 rows, since a is 5x3, got 3"),
        ("apply_q", [(4, 2), (2,), (4, 3)], {"side": "right"}, "c to have 4 columns, .* got 3"),
        ("apply_q", [(4, 2), (3,), (4, 3)], {}, "0 to 2 entries in tau, got 3"),
        ("householder_product", [(2, 4), (2,)], {}, "no more columns than rows, got 2x4"),
        ("householder_product", [(4, 2), ()], {}, "a vector or a stack of vectors for tau"),
        ("eigvalsh", [(3, 3), (3, 2)], {}, "b to have 3 columns, since a is 3x3, got 2"),
        ("eigh", [(3, 3), (3,)], {}, "a matrix or a stack of matrices for b"),
        ("cholesky", [(2, 3)], {}, "a square matrix, got 2x3"),
        ("pinv", [(2, 3)], {"rtol": -1}, "an rtol that is not negative, got -1"),
        ("pinv", [(2, 3)], {"rtol": np.nan}, "an rtol that is not negative, got nan"),
    ],
)
def test_operands_that_do_not_fit_are_named(space, name, shapes, options, message):
    with pytest.raises(ValueError, match=f"^{name}: expected {message}"):
        getattr(linalg, name)(*(space.put(np.ones(shape)) for shape in shapes), **options)


def test_indices_that_do_not_fit_are_named(space):
    a, two = space.put(np.eye(3)), space.put(np.zeros(2, np.int32))
    with pytest.raises(ValueError, match=r"^lu_solve: expected pivots to have 3 entries, .* got 2"):
        linalg.lu_solve(a, two, a)
    with pytest.raises(ValueError, match=r"^qr: expected pinned to have 3 entries, .* got 2"):
        linalg.qr(a, pivoting=True, pinned=two)
    with pytest.raises(ValueError, match=r"^pivots_to_permutation: expected at most 1 pivots"):
        linalg.pivots_to_permutation(two, size=1)
    with pytest.raises(TypeError, match=r"^lu_solve: expected integers for pivots, got float64"):
        linalg.lu_solve(a, space.put(np.zeros(3)), a)


@pytest.mark.parametrize(
    ("name", "count", "options", "error", "message"),
    [
        ("qr", 1, {"mode": "full"}, ValueError, "mode to be 'reduced', .* or 'raw', got 'full'"),
        ("qr", 1, {"pinned": [1, 0]}, ValueError, "pivoting=True with pinned"),
        ("apply_q", 3, {"side": "L"}, ValueError, "side to be 'left' or 'right', got 'L'"),
        ("lu_solve", 3, {"trans": [1]}, ValueError, r"trans to be 'N', .* or 2, got \[1\]"),
        ("pivots_to_permutation", 1, {"size": 2.5}, ValueError, "size to be .* got 2.5"),
        ("pivots_to_permutation", 1, {"size": -1}, ValueError, "size to be .* got -1"),
        ("lstsq", 2, {"rtol": "1e-3"}, TypeError, "rtol to be a number, got str"),
        ("eigh", 1, {"b": "U"}, TypeError, "a NumPy, .* got str"),
    ],
)
def test_a_bad_option_is_named(name, count, options, error, message):
    with pytest.raises(error, match=f"^{name}: expected {message}"):
        getattr(linalg, name)(*[np.eye(2, dtype=int)] * count, **options)


def test_the_triangle_has_no_default():
    with pytest.raises(TypeError, match="lower"):
        linalg.solve_triangular(np.eye(2), np.eye(2))


@only("shoal-cpu", "jax-cpu", "torch-cpu", "cupy-gpu")
def test_mixed_frameworks_are_refused(space):
    message = r"^solve: expected arrays of one framework, got .*numpy\.ndarray for "
    with pytest.raises(TypeError, match=message + "b"):
        linalg.solve(space.put(np.eye(2)), np.eye(2))
    with pytest.raises(TypeError, match=message + "a"):
        shoal.explain(linalg.solve, np.eye(2), space.put(np.eye(2)))


@pytest.mark.parametrize("framework", ["shoal", "jax", "torch"])
def test_mixed_devices_are_refused(framework):
    a, b = (open_space(f"{framework}-{kind}").put(np.eye(2)) for kind in ("gpu", "cpu"))
    with pytest.raises(
        ValueError, match=r"^solve: expected arrays on one device, got a on .* b on"
    ):
        linalg.solve(a, b)


def test_explain_takes_further_operands(space):
    a, b = space.put(np.eye(3)), space.put(np.ones((3, 2)))
    explanation = shoal.explain(linalg.solve_triangular, a, b, lower=True, backend="native")
    assert (explanation.route, explanation.device) == ("native", space.device)
    assert "per matrix" in explanation.kernel
    assert shoal.explain(linalg.eigh, a, a) == shoal.explain(linalg.eigh, a, b=a)
    with pytest.raises(ValueError, match=r"^solve: expected a square matrix"):
        shoal.explain(linalg.solve, b, a)
