"""What shoal.linalg promises for every kind of array."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from answers import (
    DTYPES,
    FACTORIZATIONS,
    FUNCTIONS,
    SQUARE_FUNCTIONS,
    as_list,
    assert_same_bits,
    call,
    check,
    fetch,
    matrices,
)
from spaces import only

import shoal
from shoal import linalg

each_function = pytest.mark.parametrize("name", FUNCTIONS)
each_factorization = pytest.mark.parametrize("name", FACTORIZATIONS)


def output_dtypes(name, dtype):
    real, complex_ = np.finfo(dtype).dtype, np.result_type(dtype, np.complex64)
    return {
        "eig": [complex_, complex_],
        "eigvals": [complex_],
        "schur": [dtype, dtype],
        "hessenberg": [dtype, dtype],
        "eigh": [real, dtype],
        "eigvalsh": [real],
        "svd": [dtype, real, dtype],
        "svdvals": [real],
    }[name]


@each_function
@pytest.mark.parametrize("dtype", DTYPES)
def test_results_are_right_and_stay_where_the_input_was(space, name, dtype):
    a = matrices((2, 3, 5, 5), dtype)
    x = space.put(a)
    result = call(name, x)
    assert all(space.place(output) == space.place(x) for output in as_list(result))
    outputs = fetch(space, result)
    assert [output.dtype for output in outputs] == output_dtypes(name, dtype)
    check(name, a, outputs)
    np.testing.assert_array_equal(space.get(x), a)


def test_results_have_named_fields():
    a = matrices((3, 3))
    result = linalg.eig(a)
    assert result._fields == ("w", "v")
    assert result.eigenvalues is result.w
    assert result.eigenvectors is result.v
    assert linalg.eig(a, left=True)._fields == ("w", "vl", "vr")
    assert linalg.schur(a)._fields == ("t", "z")
    assert linalg.hessenberg(a)._fields == ("h", "q")
    assert linalg.eigh(a)._fields == ("w", "v")
    result = linalg.svd(a)
    assert result._fields == ("u", "s", "vh")
    assert result.U is result.u
    assert result.S is result.s
    assert result.Vh is result.vh


@pytest.mark.parametrize("n", [1, 2, 9])
def test_one_matrix_with_left_vectors(space, n):
    a = matrices((n, n))
    result, info = linalg.eig(space.put(a), left=True, return_info=True)
    check("eig", a, fetch(space, result))
    np.testing.assert_array_equal(space.get(info), np.int32(0), strict=True)


@each_factorization
def test_a_native_call_that_needs_a_workspace(space, name):
    a = matrices((3, 130, 130), "complex128")
    x = space.put(a)
    explanation = shoal.explain(getattr(linalg, name), x, backend="native")
    assert (explanation.route, explanation.device) == ("native", space.device)
    assert explanation.workspace_bytes > 0
    check(name, a, fetch(space, call(name, x, backend="native")))


@each_function
def test_a_failure_stays_with_its_matrix(space, name):
    a = matrices((2, 3, 4, 4))
    spoiled = a.copy()
    spoiled[0, 1, 3, 2], spoiled[1, 2, 0, 0] = np.nan, np.inf
    result, info = call(name, space.put(spoiled), return_info=True)
    expected = np.array([[0, -1, 0], [0, 0, -1]], np.int32)
    np.testing.assert_array_equal(space.get(info), expected, strict=True)
    clean = fetch(space, call(name, space.put(a)))
    for output, reference in zip(fetch(space, result), clean, strict=True):
        assert np.isnan(output[expected != 0]).all()
        np.testing.assert_array_equal(output[expected == 0], reference[expected == 0])


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0), (2, 0, 3, 3)])
def test_empty_batches_and_matrices(space, shape):
    x = space.put(np.zeros(shape))
    result, info = linalg.eig(x, return_info=True)
    assert [output.shape for output in fetch(space, result)] == [shape[:-1], shape]
    np.testing.assert_array_equal(space.get(info), np.zeros(shape[:-2], np.int32), strict=True)
    assert [output.shape for output in fetch(space, linalg.schur(x))] == [shape, shape]
    assert [output.shape for output in fetch(space, linalg.eigh(x))] == [shape[:-1], shape]


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "int64"])
def test_integers_and_booleans_are_computed_in_double(space, dtype):
    a = np.array([[1, 0, 1], [1, 1, 0], [0, 1, 1]], dtype)
    expected = linalg.schur(space.put(a.astype(np.float64)))
    assert_same_bits(space, linalg.schur(space.put(a)), expected)


def test_half_precision_is_refused(space):
    with pytest.raises(TypeError, match=r"(eig|to_device): expected float32, .* got float16"):
        linalg.eig(space.put(np.eye(2, dtype=np.float16)))


@each_function
@pytest.mark.parametrize("shape", [(), (3,)])
def test_too_few_dimensions_are_named(space, name, shape):
    with pytest.raises(ValueError, match=f"^{name}: expected a matrix.*{re.escape(str(shape))}"):
        call(name, space.put(np.ones(shape)))


@pytest.mark.parametrize("name", SQUARE_FUNCTIONS)
def test_a_matrix_that_is_not_square_is_named(space, name):
    with pytest.raises(ValueError, match=f"^{name}: expected .*square.*2x3"):
        call(name, space.put(np.ones((4, 2, 3))))


@each_function
def test_options_are_keyword_only(name):
    arrays = [np.eye(2)] * (2 if name in ("eigh", "eigvalsh") else 1)
    with pytest.raises(TypeError, match="positional"):
        getattr(linalg, name)(*arrays, True)


@only("numpy", "shoal-gpu", "torch-cpu", "torch-gpu", "cupy-gpu")
@each_factorization
def test_threads_get_the_same_bits_as_one(space, name):
    function = getattr(linalg, name)
    inputs = [space.put(matrices((50, n, n))) for n in range(2, 10)] * 4
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(function, inputs))
    for x, result in zip(inputs, results, strict=True):
        assert_same_bits(space, result, function(x))


@only("torch-cpu", "jax-cpu", "paddle-cpu", "cupy-gpu")
def test_a_list_of_a_frameworks_arrays_is_not_quietly_made_numpys(space):
    with pytest.raises(TypeError, match=r"^eigh: .*\.stack"):
        linalg.eigh([space.put(np.eye(2))] * 2)


@pytest.mark.parametrize("pivot", [2**32 + 2, 2 - 2**32])
def test_a_pivot_beyond_32_bits_is_skipped_like_any_out_of_range(space, pivot):
    lu, pivots, b = map(space.put, (np.eye(3), np.array([pivot, 1, 2]), np.arange(3.0)))
    np.testing.assert_array_equal(space.get(linalg.lu_solve(lu, pivots, b)), [0, 1, 2])


def test_a_flag_beyond_32_bits_pins_its_column(space):
    a, flags = space.put(np.diag([2.0, 1.0])), space.put(np.array([0, 2**32]))
    assert space.get(linalg.qr(a, pivoting=True, pinned=flags)[-1]).tolist() == [1, 0]
