"""Batches past 2^31 bytes or entries, made and checked on a GPU. A CPU runs small ones."""

import numpy as np
import pytest

from shoal import linalg, random

from .criteria import THRESHOLD
from .routes import on_native_routes

pytestmark = on_native_routes

BYTES_NEEDED = 32 * 2**30
ENTRIES_AT_A_TIME = 2**27


@pytest.fixture
def xp(route):
    """The array module for the route's device."""
    if route.device == "cpu":
        yield np
        return
    cupy = pytest.importorskip("cupy")
    if cupy.cuda.Device().mem_info[0] < BYTES_NEEDED:
        pytest.skip(f"the GPU has less than {BYTES_NEEDED >> 30} GiB free")
    yield cupy
    cupy.get_default_memory_pool().free_all_blocks()


def call(route, function, *operands, **options):
    route.explain(function, *operands, **options)
    result, info = function(*operands, backend=route.backend, return_info=True, **options)
    assert not info.any()
    return result


def assert_multiples(stack, factors, pattern, tolerance=0.0):
    """Each matrix is its factor times the pattern. In parts, so that scratch stays small."""
    step = max(ENTRIES_AT_A_TIME // pattern.size, 1)
    for start in range(0, len(factors), step):
        part = slice(start, start + step)
        assert float(abs(stack[part] / factors[part] - pattern).max()) <= tolerance


def test_ten_million_identities(route, xp):
    ones = xp.ones((100 if xp is np else 10**7, 10, 1), "float32")
    x = call(route, linalg.solve, ones * xp.eye(10, dtype="float32"), ones)
    assert_multiples(x, ones, ones[0])


def test_triangles_of_ones_with_long_right_hand_sides(route, xp):
    count, sides = (2, 5) if xp is np else (258, 4096)
    ones = xp.ones((count, 1, 1))
    a = ones * xp.asarray(np.tri(258).T.copy())
    x = call(route, linalg.solve_triangular, a, xp.ones((count, 258, sides)), lower=False)
    last_row = xp.zeros((258, sides))
    last_row[-1] = 1
    assert_multiples(x, ones, last_row)


def test_more_than_two_to_the_31_entries(route, xp):
    """Multiples of the identity that differ, so that an offset which wraps cannot go unseen."""
    count = 100 if xp is np else 22 * 10**6
    roots = (1 + xp.arange(count) % 251).astype("float32").reshape(-1, 1, 1)
    squares, identity = roots * roots, xp.eye(10, dtype="float32")
    a, tolerance = squares * identity, THRESHOLD * float(np.finfo("float32").eps)
    assert_multiples(call(route, linalg.lu_factor, a).lu, squares, identity, tolerance)
    assert_multiples(call(route, linalg.qr, a, mode="r"), squares, identity, tolerance)
    assert_multiples(call(route, linalg.cholesky, a), roots, identity, tolerance)
    assert_multiples(call(route, linalg.inv, a), 1 / squares, identity, tolerance)


@pytest.mark.parametrize("n", [64, 2**14])
def test_tridiagonal_systems_with_more_than_two_to_the_31_unknowns(xp, n):
    count = 3 if xp is np else 2**31 // n + 300
    factors = (1 + xp.arange(count) % 251).astype("float32").reshape(-1, 1, 1)
    ones = xp.ones((n, 1), "float32")
    b, d = factors * ones, 4 * ones[:, 0]
    d[[0, -1]] = 5
    x = linalg.tridiagonal_solve(ones[:, 0], d, ones[:, 0], b)
    assert_multiples(x, factors, ones / 6, THRESHOLD * float(np.finfo("float32").eps))


def test_a_stream_of_more_than_two_to_the_32_values(xp):
    count, key = 1000 if xp is np else 2**32 + 1000, random.key(7)
    drawn = random.bits(xp.asarray(key), count, "uint8")
    for start in 0, count // 2, count - 1000:
        expected = random.bits(key, 500, "uint8", offset=start)
        assert drawn[start : start + 500].tolist() == expected.tolist()
