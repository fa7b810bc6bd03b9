"""A matrix's answer depends on nothing else: not its place, its neighbours or old memory."""

import numpy as np
import pytest
from answers import matrices

from shoal import linalg
from shoal._frameworks import framework_of

from .direct_calls import DIRECT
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
each_direct_case = pytest.mark.parametrize(
    ("n", "name"), [(n, name) for n in (3, 20, 90) for name in DIRECT]
)


def solve(route, operation, stack):
    function, options, _ = CALLS[operation]
    return route.call(function, stack, **options)


def assert_same_bytes(actual, expected):
    for x, y in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(x.view(np.uint8), y.view(np.uint8))


def check_old_memory_is_not_read(route, monkeypatch, call):
    """Outputs and workspace are filled with zeros, then with NaN, before the call."""
    framework = framework_of(route.put(np.zeros(1)))
    empty = framework.empty

    def solve_over(byte):
        def filled(shape, dtype, place):
            array = empty(shape, dtype, place)
            if route.device == "cpu":
                array.reshape(-1).view(np.uint8).fill(byte)
            else:
                old = np.full((*shape, dtype.itemsize), byte, np.uint8)
                array._buffer.upload(old.ctypes.data)
            return array

        monkeypatch.setattr(framework, "empty", filled)
        return call()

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
    check_old_memory_is_not_read(route, monkeypatch, lambda: solve(route, operation, stack))


@on_native_routes
def test_old_memory_under_512_matrices_of_order_40(route, monkeypatch):
    stack = matrices((512, 40, 40), "complex64")
    check_old_memory_is_not_read(route, monkeypatch, lambda: solve(route, "eigh", stack))


@on_native_routes
@each_direct_case
def test_factors_and_solutions_have_the_same_bits_at_any_place(route, name, n):
    stacks = DIRECT[name].operands((n, n), "complex64")
    stacks[0][1] = np.nan
    order = np.random.default_rng(0).permutation(len(stacks[0]))
    expected = [output[order] for output in DIRECT[name].run(route, *stacks)]
    assert_same_bytes(DIRECT[name].run(route, *(stack[order] for stack in stacks)), expected)


@on_native_routes
@each_direct_case
def test_factors_and_solutions_read_no_old_memory(route, monkeypatch, name, n):
    stacks = [stack[:2] for stack in DIRECT[name].operands((n, n), "complex64")]
    check_old_memory_is_not_read(route, monkeypatch, lambda: DIRECT[name].run(route, *stacks))


@on_native_routes
@each_direct_case
def test_the_workspace_is_lean_and_goes_by_the_matrix(route, name, n):
    call = DIRECT[name]
    stacks = [stack[:2] for stack in call.operands((n, n), "complex64")]
    pair, ten = (
        route.explain(
            call.function, *(route.put(x.repeat(times, 0)) for x in stacks), **call.options
        )
        for times in (1, 5)
    )
    assert pair.capturable
    assert ten.workspace_bytes == 5 * pair.workspace_bytes
    operand_bytes = sum(x.nbytes for x in (*stacks, *call.run(route, *stacks)))
    assert pair.workspace_bytes <= (0 if stacks[0][0].nbytes < 48 * 1024 else 4 * operand_bytes)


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


@on_native_routes
@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (0, 3), (0, 3, 3)], ids=str)
def test_empty_matrices_are_as_in_numpy(route, shape):
    a = np.zeros(shape, "complex64")
    calls = [("qr", {"mode": "reduced"}), ("qr", {"mode": "complete"}), ("pinv", {})]
    if shape[-1] == shape[-2]:
        calls += [(name, {}) for name in ("cholesky", "inv", "det", "slogdet")]
    for name, options in calls:
        *outputs, info = route.call(getattr(linalg, name), a, **options)
        expected = getattr(np.linalg, name)(a, **options)
        for x, y in zip(outputs, expected if len(outputs) > 1 else [expected], strict=True):
            np.testing.assert_array_equal(x, y, strict=True)
        assert not info.any()
