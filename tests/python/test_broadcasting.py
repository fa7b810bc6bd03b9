"""Operands with different batches, and several operands that are views."""

import tracemalloc

import numpy as np
import pytest
from answers import assert_same_bits, fetch, matrices
from direct import CASES, SEVERAL_OPERANDS, N, assert_close, conditioned, each_case
from spaces import only

from shoal import _planning, linalg
from shoal._frameworks import eager

strided_spaces = only("numpy", "torch-cpu", "torch-gpu", "cupy-gpu")

# The batch of every operand but the last, and that of the last.
BATCHES = {
    "one against many": ((), (2, 3)),
    "many against one": ((2, 3), (1,)),
    "outer": ((2, 1), (3,)),
}


def operands_for(case, first, last, dtype="complex128"):
    return case.operands([first] * (len(case.makers) - 1) + [last], dtype)


@each_case(*SEVERAL_OPERANDS)
@pytest.mark.parametrize("kind", BATCHES)
def test_batches_broadcast(space, case, kind):
    operands = operands_for(case, *BATCHES[kind])
    result, info = case.function(*map(space.put, operands), return_info=True)
    case.check(space, operands, result)
    np.testing.assert_array_equal(space.get(info), np.zeros((2, 3), np.int32), strict=True)


@each_case("solve", "lu_solve", "lstsq wide", "apply_q", "apply_q right adjoint")
def test_one_dimension_is_a_vector(space, case):
    *operands, b = operands_for(case, (N,), ())
    axis = -2 if b.shape[0] < b.shape[1] else -1
    x, *others = case.expected([*operands, b])
    result = case.function(*map(space.put, operands), space.put(b.take(0, axis)))
    assert_close(fetch(space, result), [x.take(0, axis), *others])


@pytest.fixture
def problems(monkeypatch):
    """The number of matrices and the last operand's shape in each problem that is planned."""
    plan, planned = _planning.plan, []

    def recording(function, route, dtype, count, shares, device):
        planned.append((count, shares[-1]))
        return plan(function, route, dtype, count, shares, device)

    eager.forget_plans()
    monkeypatch.setattr(_planning, "plan", recording)
    return planned


@strided_spaces
@pytest.mark.parametrize(
    ("name", "first", "last", "problem", "copied"),
    [
        ("solve", (), (2, 3), (1, (N, 6)), 0),
        ("lu_solve", (1, 1), (6,), (1, (N, 6)), 0),
        ("apply_q right adjoint", (), (2, 3), (1, (18, N)), 0),
        ("solve several", (), (2, 3), (1, (N, 12)), 2),
        ("solve many", (), (2, 3), (6, (N, 5)), 0),
        ("solve", (2, 3), (), (6, (N, 1)), 0),
        ("solve", (2, 1), (2, 3), (2, (N, 3)), 2),
        ("solve many", (2, 1), (2, 3), (6, (N, 5)), 1),
        ("qr pinned", (2, 3), (), (6, (N,)), 0),
    ],
)
def test_what_is_folded_and_what_is_copied(
    space, problems, copies, name, first, last, problem, copied
):
    operands = operands_for(CASES[name], first, last)
    CASES[name].check(space, operands, CASES[name].function(*map(space.put, operands)))
    assert (problems, len(copies)) == ([problem], copied)


@pytest.mark.parametrize("batches", [((2, 1), (2, 1000)), ((1, 2), (1000, 2))])
def test_a_matrix_that_a_part_of_the_batch_shares_is_not_copied_out(batches):
    n = 300
    a, b = np.broadcast_to(2 * np.eye(n), (*batches[0], n, n)), np.ones((*batches[1], n, 1))
    tracemalloc.start()
    x, info = linalg.solve_triangular(a, b, lower=True, return_info=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (x.shape, info.shape, x.flags.c_contiguous) == (b.shape, batches[1], True)
    assert (x == 0.5).all()
    assert peak < 6 * (a.nbytes + b.nbytes)


def test_nor_is_it_in_jax_or_in_a_gradient(jax):
    def loss(a, b):
        return linalg.solve(a, b).sum()

    def temporary_bytes(count):
        a, b = (jax.ShapeDtypeStruct(s, "float32") for s in ((2, 1, 300, 300), (2, count, 300, 1)))
        program = jax.jit(jax.value_and_grad(loss)).lower(a, b).compile()
        return program.memory_analysis().temp_size_in_bytes

    # On a GPU, XLA adds a workspace of a fixed size for its products.
    assert temporary_bytes(2000) - temporary_bytes(1000) < 10 * 4 * (2 * 1000 * 300)


def test_a_shared_matrix_that_fails_is_reported_for_the_whole_batch(space):
    a, b = space.put(np.diag([1.0, 0, 1])), space.put(np.ones((2, 2, 3, 1)))
    assert space.get(linalg.solve(a, b, return_info=True)[1]).tolist() == [[2, 2], [2, 2]]


def test_a_nan_spoils_only_its_own_right_hand_side(space):
    b = matrices((3, N, 1))
    b[1, 2] = np.nan
    x = space.get(linalg.solve(space.put(conditioned("float64", 0)), space.put(b)))
    assert np.isnan(x).any((1, 2)).tolist() == [False, True, False]


@strided_spaces
def test_a_shared_operand_is_promoted_without_being_spread(space, copies):
    a, b = conditioned("float32", 0), matrices((50, N, 5))
    x = linalg.solve(space.put(a), space.put(b))
    assert_close(fetch(space, x), [np.linalg.solve(a, b)])
    assert [copy.shape for copy in copies] == [(N, N)]


VIEWS = {
    "column-major": lambda put, a: put(a.swapaxes(-1, -2).copy()).swapaxes(-1, -2),
    "every other entry": lambda put, a: put(a.repeat(2, -1))[..., ::2],
    "every other matrix": lambda put, a: put(a.repeat(2, 0))[::2],
}


@strided_spaces
@each_case(*SEVERAL_OPERANDS)
@pytest.mark.parametrize("first", [(1,), (2, 3)], ids=["shared", "batched"])
@pytest.mark.parametrize("kind", VIEWS)
def test_views_give_the_same_bits(space, case, first, kind):
    operands = operands_for(case, first, (2, 3))
    views = [VIEWS[kind](space.put, a) for a in operands]
    expected = case.function(*map(space.put, operands), backend="native")
    assert_same_bits(space, case.function(*views, backend="native"), expected)


@strided_spaces
def test_a_vector_is_read_in_place_whatever_its_stride(space, copies):
    a, b = conditioned("float64", 0), matrices((N, 3))
    x = linalg.solve(space.put(a), space.put(b)[:, 1])
    assert_close(fetch(space, x), [np.linalg.solve(a, b[:, 1])])
    assert not copies
