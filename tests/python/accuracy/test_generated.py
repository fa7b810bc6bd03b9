"""Small matrices of few distinct values, where exact zeros and ties reach the rare branches."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from .routes import CALLS, DTYPES, OPERATIONS, on_every_route


@st.composite
def matrices(draw, dtype, square=True):
    n = draw(st.integers(1, 10))
    m = n if square else draw(st.integers(1, 12))
    entries = st.one_of(st.integers(-2, 2), st.floats(-1, 1, width=32))
    real, imaginary = draw(arrays(np.float64, (2, m, n), elements=entries))
    a = real + 1j * imaginary if np.dtype(dtype).kind == "c" else real
    reach = np.finfo(dtype).maxexp - 8
    return (a * 2.0 ** draw(st.integers(-reach, reach))).astype(dtype)


@on_every_route
@pytest.mark.parametrize("dtype", DTYPES)
@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(data=st.data())
def test_every_operation_is_accurate(route, dtype, data):
    a = data.draw(matrices(dtype))
    for operation in route.among(CALLS, [*OPERATIONS, "right eig"]):
        route.check(operation, a[None])


@on_every_route
@pytest.mark.parametrize("dtype", DTYPES)
@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(data=st.data())
def test_an_svd_of_any_shape_is_accurate(route, dtype, data):
    a = data.draw(matrices(dtype, square=False))
    for operation in ("svd", "full svd", "svdvals"):
        route.check(operation, a[None])


@on_every_route
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("operation", ["eig", "eigh", "svd"])
def test_every_scale_is_accurate(route, dtype, operation):
    entry = 1.75 + 1.75j if np.dtype(dtype).kind == "c" else 1.75
    reach = np.finfo(dtype).maxexp - 8
    scales = 2.0 ** np.arange(-reach, reach + 1)
    stack = (scales[:, None, None] * entry * np.array([[1, 0.5], [-0.25, 0.125]])).astype(dtype)
    route.check(operation, stack)
