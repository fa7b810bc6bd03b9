"""lstsq on a CPU keeps QR's solution only where no singular value is near the cutoff."""

import numpy as np
import pytest

from shoal import linalg

from .routes import DTYPES

ORDER, RTOL = 64, 1e-3


def with_least_value(least, dtype):
    """The other singular values are 1, so the Frobenius norm is 8 times the largest."""
    random = np.random.default_rng(0)
    real, imaginary = random.standard_normal((2, 2, ORDER, ORDER))
    u, v = np.linalg.qr(real + 1j * imaginary if "complex" in dtype else real).Q
    return (u * np.r_[np.ones(ORDER - 1), least] @ v).astype(dtype)


@pytest.mark.parametrize("backend", ["auto", "vendor"])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("least", "rank", "by_qr"), [(4, ORDER, True), (1.1, ORDER, False), (0.9, ORDER - 1, False)]
)
def test_only_a_value_near_the_cutoff_needs_the_svd(backend, dtype, least, rank, by_qr):
    a, b = with_least_value(least * RTOL, dtype), np.ones(ORDER, dtype)
    x, found = linalg.lstsq(a, b, rtol=RTOL, backend=backend)
    assert found == rank
    expected = np.linalg.lstsq(a.astype("complex128"), b, rcond=RTOL)[0]
    assert np.linalg.norm(x - expected) < 30 * np.finfo(dtype).eps / RTOL * np.linalg.norm(expected)
    assert np.array_equal(x, linalg.lstsq(a, b, rtol=0, backend=backend)[0]) == by_qr


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("large", [1, 8, 40])
@pytest.mark.parametrize(("least", "by_qr"), [(2.1, True), (1.9, False)])
def test_the_bound_on_the_largest_value_is_sharp(dtype, large, least, by_qr):
    """However many values are as large, QR serves exactly when the least is twice the cutoff."""
    random = np.random.default_rng(large)
    real, imaginary = random.standard_normal((2, 2, ORDER, ORDER))
    u, v = np.linalg.qr(real + 1j * imaginary if "complex" in dtype else real).Q
    values = np.r_[np.ones(large), np.full(ORDER - large - 1, 0.3), least * RTOL]
    a, b = (u * values @ v).astype(dtype), np.ones(ORDER, dtype)
    x, rank = linalg.lstsq(a, b, rtol=RTOL)
    assert rank == ORDER
    assert np.array_equal(x, linalg.lstsq(a, b, rtol=0)[0]) == by_qr


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_inverse_whose_squares_overflow_is_certified(dtype):
    a = np.random.default_rng(0).standard_normal((ORDER, ORDER)).astype(dtype)
    scales = np.ones(ORDER, a.real.dtype)
    scales[-1] = 2.0 ** -(np.finfo(dtype).maxexp * 5 // 8)
    b = np.ones(ORDER, dtype)
    x, rank = linalg.lstsq(a * scales, b, rtol=0)
    assert rank == ORDER
    assert np.linalg.norm(a @ (x * scales) - b) < 30 * ORDER**2 * np.finfo(dtype).eps
