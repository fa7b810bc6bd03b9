"""What is particular to eigh and svd in shoal.linalg: triangles, shapes and options."""

import numpy as np
import pytest
from answers import assert_same_bits, call, check, fetch, hermitian, matrices

from shoal import linalg

hermitian_functions = pytest.mark.parametrize("name", ["eigh", "eigvalsh"])
thin_and_full = pytest.mark.parametrize("full", [False, True], ids=["thin", "full"])


@hermitian_functions
@pytest.mark.parametrize("uplo", ["L", "U"])
def test_only_the_named_triangle_is_read(space, name, uplo):
    a = hermitian(matrices((2, 5, 5), "complex128"))
    above = np.triu(np.ones((5, 5), bool), 1)
    spoiled = np.where(above if uplo == "L" else above.T, np.nan, a) + 7j * np.eye(5)
    result = call(name, space.put(spoiled), UPLO=uplo)
    check(name, a, fetch(space, result))
    assert_same_bits(space, result, call(name, space.put(a), UPLO=uplo.lower()))


@hermitian_functions
@pytest.mark.parametrize("uplo", ["lower", "", None, True])
def test_an_unknown_triangle_is_named(name, uplo):
    with pytest.raises(ValueError, match=f"^{name}: expected UPLO .* 'L' or 'U', got {uplo!r}"):
        call(name, np.eye(2), UPLO=uplo)


@thin_and_full
@pytest.mark.parametrize("shape", [(1, 4), (2, 4, 1), (2, 7, 3), (2, 3, 7), (2, 1, 60, 3)], ids=str)
def test_the_shapes_of_an_svd_are_numpys(space, shape, full):
    a = matrices(shape, "complex64")
    outputs = fetch(space, linalg.svd(space.put(a), full_matrices=full))
    expected = np.linalg.svd(a, full_matrices=full)
    assert [output.shape for output in outputs] == [output.shape for output in expected]
    check("svd", a, outputs)


def test_an_svd_is_full_by_default():
    assert linalg.svd(np.ones((5, 2))).u.shape == (5, 5)


@pytest.mark.parametrize("shape", [(2, 7, 3), (2, 3, 7)], ids=str)
def test_singular_values_of_a_matrix_that_is_not_square(space, shape):
    a = matrices(shape)
    check("svdvals", a, fetch(space, linalg.svdvals(space.put(a))))


@thin_and_full
@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (2, 0, 70), (0, 3, 2)], ids=str)
def test_an_empty_svd_has_identities_for_full_factors(space, shape, full):
    a = np.zeros(shape, "complex64")
    result, info = linalg.svd(space.put(a), full_matrices=full, return_info=True)
    for output, expected in zip(fetch(space, result), np.linalg.svd(a, full), strict=True):
        np.testing.assert_array_equal(output, expected, strict=True)
    np.testing.assert_array_equal(space.get(info), np.zeros(shape[:-2], np.int32), strict=True)
    assert space.get(linalg.svdvals(space.put(a))).shape == (*shape[:-2], min(shape[-2:]))
