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
