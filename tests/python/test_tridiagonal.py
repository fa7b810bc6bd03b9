"""tridiagonal_solve through every front end, and under JAX's own function."""

import functools

import numpy as np
import pytest
from answers import DTYPES, matrices
from spaces import only

import shoal
from shoal.linalg import tridiagonal_solve


def system(batch, n, dtype="float64", sides=2):
    """Not dominant, and with zeros on the diagonal, so that it needs pivoting."""
    dl, d, du = (matrices((*batch, n), dtype, seed) for seed in range(3))
    d[..., : n - 1 : 3] = 0
    return dl, d, du, matrices((*batch, n, sides), dtype, 3)


def assert_solves(dl, d, du, b, x):
    """The bound does not grow with n, since no row has more than three entries."""
    dl, d, du = (np.array(a, "complex128")[..., None] for a in np.broadcast_arrays(dl, d, du))
    dl[..., 0, :] = du[..., -1, :] = 0
    residual = dl * np.roll(x, 1, -2) + d * x + du * np.roll(x, -1, -2) - b
    norm = (abs(dl) + abs(d) + abs(du)).max(-2)
    bound = 30 * np.finfo(x.dtype).eps * norm * abs(x).max(-2)
    np.testing.assert_array_less(abs(residual).max(-2), bound)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_framework(space, dtype):
    operands = system((2, 3), 40, dtype)
    x, info = tridiagonal_solve(*map(space.put, operands), return_info=True)
    assert space.place(x) == space.place(space.put(operands[0]))
    assert not space.get(info).any()
    assert_solves(*operands, space.get(x))


@only("numpy", "shoal-gpu")
@pytest.mark.parametrize(
    ("count", "n"), [(5, 1), (5, 2), (70000, 5), (3, 513), (2, 8193), (1, 2**20)]
)
def test_from_short_systems_to_a_long_one(space, count, n):
    dl, d, du, b = system((count,), n)
    dl[:, 0] = du[:, -1] = np.nan
    assert_solves(dl, d, du, b, space.get(tridiagonal_solve(*map(space.put, (dl, d, du, b)))))


def test_a_zero_pivot_that_an_exchange_cures(space):
    given = [0.0, 2, -2, 3], [1.0, 4, 1, -1], [2.0, -1, 1, 0], [1.0, 2, 3, 4]
    x = tridiagonal_solve(*(space.put(np.array(a)) for a in given))
    np.testing.assert_allclose(space.get(x), [8, -3.5, 0, -4], atol=1e-14)


def test_diagonals_are_shared_by_a_batch(space):
    dl, _, du, b = system((), 9)
    d = matrices((4, 9), seed=7)
    assert_solves(dl, d, du, b, space.get(tridiagonal_solve(*map(space.put, (dl, d, du, b)))))


@pytest.mark.parametrize("shape", [(0, 4, 2), (3, 0, 2), (3, 4, 0)])
def test_nothing_to_solve(space, shape):
    d = space.put(np.ones(shape[:2]))
    assert tuple(tridiagonal_solve(d, d, d, space.put(np.ones(shape))).shape) == shape


def test_a_singular_system_fails_alone_unless_it_is_perturbed(space):
    dl, d, du, b = system((3,), 6)
    dl[1], d[1], du[1] = -1, [1, 2, 2, 2, 2, 1], -1
    arrays = [*map(space.put, (dl, d, du, b))]
    x, info = map(space.get, tridiagonal_solve(*arrays, return_info=True))
    assert info.tolist() == [0, 6, 0]
    assert np.isnan(x[1]).all()
    assert_solves(dl[::2], d[::2], du[::2], b[::2], x[::2])
    null = space.get(tridiagonal_solve(*arrays, perturb_singular=True))[1]
    np.testing.assert_allclose(null / null[0], 1, rtol=1e-12)


def test_misuse_is_named():
    with pytest.raises(ValueError, match=r"^tridiagonal_solve: expected du to have 4 .* got 3"):
        tridiagonal_solve(np.ones(4), np.ones(4), np.ones(3), np.ones(4))


@pytest.mark.parametrize("n", [100, 5000, 2**20])
def test_the_only_route_is_native_and_lean(monkeypatch, n):
    monkeypatch.setenv("SHOAL_BACKEND", "vendor")
    d = np.broadcast_to(1.0, n)
    plan = shoal.explain(tridiagonal_solve, d, d, d, d)
    assert (plan.route, plan.capturable) == ("native", True)
    assert plan.workspace_bytes <= (0 if n == 100 else 4 * 5 * 8 * n)


@only("jax-cpu", "jax-gpu")
@pytest.mark.parametrize("perturb", [False, True])
def test_under_jax(jax, installed, space, perturb):
    operands = system((3,), 50, "complex128")
    solve = functools.partial(jax.lax.linalg.tridiagonal_solve, perturb_singular=perturb)
    arrays = [*map(space.put, operands)]
    compiled = jax.jit(solve).lower(*arrays).compile()
    assert '"shoal_tridiagonal_solve"' in compiled.as_text()
    assert_solves(*operands, space.get(compiled(*arrays)))
