"""A matrix's answer depends on nothing else: not its place, its neighbours or old memory."""

import numpy as np
import pytest
from answers import matrices

import shoal
from shoal._frameworks import framework_of

from .families import hard_matrices
from .routes import CALLS, on_a_gpu, on_every_route, on_native_routes

# In complex64 the last of each needs a workspace.
CASES = [
    *(("eigh", (n, n)) for n in (3, 12, 40, 90)),
    *(("svd", shape) for shape in ((3, 3), (12, 12), (60, 3), (30, 40), (140, 50))),
    ("full svd", (50, 140)),
    ("eigvalsh", (90, 90)),
    ("svdvals", (90, 90)),
]
each_case = pytest.mark.parametrize(("operation", "shape"), CASES, ids=str)


def solve(route, operation, stack):
    function, options, _ = CALLS[operation]
    return route.call(function, stack, **options)


def assert_same_bytes(actual, expected):
    for x, y in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(x.view(np.uint8), y.view(np.uint8))


def check_old_memory_is_not_read(route, monkeypatch, operation, stack):
    """Outputs and workspace are filled with zeros, then with NaN, before the call."""
    framework = framework_of(stack if route.device == "cpu" else shoal.to_device(0, route.device))
    empty = framework.empty

    def solve_over(byte):
        def filled(shape, dtype, place):
            array = empty(shape, dtype, place)
            if route.device == "cpu":
                array.view(np.uint8).fill(byte)
            else:
                old = np.full((*shape, dtype.itemsize), byte, np.uint8)
                array._buffer.upload(old.ctypes.data)
            return array

        monkeypatch.setattr(framework, "empty", filled)
        return solve(route, operation, stack)

    clean = solve_over(0)
    assert not clean[-1].any()
    assert_same_bytes(solve_over(0xFF), clean)


@on_native_routes
@each_case
def test_the_same_bits_at_any_place_among_any_neighbours(route, operation, shape):
    stack = hard_matrices(shape, "complex64")
    stack[3, -1, 0] = np.nan
    order = np.random.default_rng(0).permutation(len(stack))
    expected = [output[order] for output in solve(route, operation, stack)]
    assert_same_bytes(solve(route, operation, stack[order]), expected)


@on_every_route
@each_case
def test_old_memory_is_not_read(route, monkeypatch, operation, shape):
    stack = matrices((3, *shape), "complex64")
    check_old_memory_is_not_read(route, monkeypatch, operation, stack)


@on_native_routes
def test_old_memory_under_512_matrices_of_order_40(route, monkeypatch):
    check_old_memory_is_not_read(route, monkeypatch, "eigh", matrices((512, 40, 40), "complex64"))


@on_every_route
def test_many_batch_dimensions_of_scalars(route):
    a = matrices((2, 8, 96, 62, 1, 1), "float32")
    w, v, info = solve(route, "eigh", a)
    np.testing.assert_array_equal(w, a[..., 0], strict=True)
    np.testing.assert_array_equal(v, np.ones_like(a), strict=True)
    assert not info.any()


@on_a_gpu
@pytest.mark.parametrize("operation", ["eigh", "svd"])
def test_millions_of_matrices_come_out_as_they_do_in_parts(route, operation):
    part = matrices((210, 4, 4), "complex64")
    *whole, info = solve(route, operation, np.broadcast_to(part, (10_000, *part.shape)))
    assert not info.any()
    for output, expected in zip(whole, route.check(operation, part), strict=True):
        assert (output == expected).all()
