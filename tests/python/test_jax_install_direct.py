"""JAX's QR, LU, Cholesky and solves running shoal's kernels, against JAX's own on the CPU."""

import functools
import itertools
import re

import numpy as np
import pytest
from answers import fetch
from direct import CASES, FLAGS, PACKED, TALL, TAU, WIDE, Case, N, assert_close, definite, general
from lowering import COLLECTIVES, cpu_mesh
from spaces import only

shoal_jax = pytest.importorskip("shoal.jax", exc_type=ModuleNotFoundError)
jax_module = pytest.importorskip("jax")
lax, jnp, scipy = jax_module.lax.linalg, jax_module.numpy, jax_module.scipy.linalg

pytestmark = pytest.mark.usefixtures("installed")
jax_spaces = only("jax-cpu", "jax-gpu")


def geqp3(a, flags, use_magma=None):
    return shoal_jax._internals.find_primitive("geqp3").bind(a, flags, use_magma=use_magma)


def stacks(*makers, batch=(2,), dtype="complex128"):
    return Case(None, None, makers).operands(batch, dtype)


def small(dtype, seed):
    return definite(dtype, seed) / 8 + np.triu(general(N, N)(dtype, seed)) / 8


# For each primitive, its target, a function that binds it, and that function's operands.
PRIMITIVES = {
    "cholesky": ("cholesky", lax.cholesky, stacks(definite)),
    "cholesky_update": (
        "cholesky_update",
        lax.cholesky_update,
        [np.triu(definite("float64", 0)), FLAGS * 0.7],
    ),
    "lu": ("lu_factor", lax.lu, stacks(TALL)),
    "lu_pivots_to_permutation": (
        "pivots_to_permutation",
        lambda pivots: lax.lu_pivots_to_permutation(pivots, 11),
        CASES["pivots_to_permutation"].operands((2,)),
    ),
    "geqrf": ("qr", functools.partial(jnp.linalg.qr, mode="raw"), stacks(WIDE)),
    "geqp3": ("qr", geqp3, stacks(TALL, lambda dtype, seed: FLAGS * seed)),
    "householder_product": ("householder_product", lax.householder_product, stacks(PACKED, TAU)),
    "ormqr": ("apply_q", lax.ormqr, stacks(PACKED, TAU, general(N, 2))),
    "tridiagonal": ("tridiagonal", lax.tridiagonal, stacks(definite)),
    "triangular_solve": ("solve_triangular", lax.triangular_solve, stacks(small, WIDE)),
}


def shoal_targets(jax, function, operands, platform="cpu"):
    text = jax.jit(function).trace(*operands).lower(lowering_platforms=(platform,)).as_text()
    return {name.removesuffix("_scratch") for name in re.findall(r"@shoal_(\w+)\(.*version", text)}


def check_like_jax(jax, space, function, operands):
    """Runs the function on shoal with none of JAX's kernels left in it, then on JAX's."""
    arrays = [space.put(a) for a in operands]
    compiled = jax.jit(function).lower(*arrays).compile()
    called = re.findall(r'custom_call_target="([^"]+)"', compiled.as_text())
    assert any(name.startswith("shoal_") for name in called)
    assert not re.search("lapack|solver_|hybrid|triangularSolve", " ".join(called))
    outputs = fetch(space, jax.tree.leaves(compiled(*arrays)))
    shoal_jax.uninstall()
    stock = jax.jit(function)(*jax.device_put(operands, jax.devices("cpu")[0]))
    assert_close(outputs, [np.asarray(x) for x in jax.tree.leaves(stock)])


@jax_spaces
@pytest.mark.parametrize("op", PRIMITIVES)
def test_each_primitive_gives_what_jax_gives(jax, space, monkeypatch, op):
    monkeypatch.setenv("SHOAL_BACKEND", "native")
    check_like_jax(jax, space, *PRIMITIVES[op][1:])


@jax_spaces
def test_every_form_of_triangular_solve(jax, space):
    names = ("left_side", "lower", "transpose_a", "conjugate_a", "unit_diagonal")
    forms = [dict(zip(names, f, strict=True)) for f in itertools.product([False, True], repeat=5)]

    def solve(a, b):
        return [lax.triangular_solve(a, b.mT if f["left_side"] else b, **f) for f in forms]

    check_like_jax(jax, space, solve, stacks(small, WIDE))


@jax_spaces
def test_every_form_of_ormqr(jax, space):
    def apply(packed, tau, c):
        forms = itertools.product([False, True], repeat=2)
        return [lax.ormqr(packed, tau, c.mT if on else c, left=on, transpose=t) for on, t in forms]

    check_like_jax(jax, space, apply, stacks(PACKED, TAU, WIDE))


@jax_spaces
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_what_jax_builds_on_them(jax, space, dtype):
    def functions(a, tall):
        return (
            jnp.linalg.solve(a, tall.mT),
            jnp.linalg.inv(a),
            jnp.linalg.slogdet(a),
            jnp.linalg.qr(tall, mode="complete"),
            lax.qr(tall, full_matrices=False, pivoting=True),
            lax.tridiagonal(a, lower=False),
            jax.vmap(scipy.lu)(tall),
            jax.vmap(functools.partial(scipy.solve, assume_a="pos"))(a, tall.mT),
        )

    check_like_jax(jax, space, functions, stacks(definite, TALL, dtype=dtype))


@jax_spaces
def test_jax_keeps_its_derivatives(jax, space):
    def loss(a, tall):
        q, r = jnp.linalg.qr(tall)
        terms = jnp.linalg.solve(a, q.T), r, jnp.linalg.cholesky(a), jnp.linalg.slogdet(a)[1]
        return sum(jnp.sin(term).sum() for term in terms)

    gradient = jax.vmap(jax.grad(loss, argnums=(0, 1)))
    check_like_jax(jax, space, gradient, stacks(definite, TALL, dtype="float64"))


@jax_spaces
def test_failures_are_as_in_jax(jax, space):
    a = np.array([np.diag([1.0, 0, 4]), np.diag([1.0, 4, 9])])
    check_like_jax(jax, space, lambda a: (jnp.nan_to_num(lax.cholesky(a), nan=-7), lax.lu(a)), [a])


@jax_spaces
@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0)], ids=str)
def test_empty_operands(jax, space, shape):
    a = space.put(np.zeros(shape))
    outputs = lax.cholesky(a), lax.lu(a)[0], *lax.qr(a), lax.triangular_solve(a, a)
    assert [x.shape for x in fetch(space, outputs)] == [shape] * 5


@pytest.mark.parametrize("op", PRIMITIVES)
def test_lowering_for_a_gpu(jax, op):
    target, function, operands = PRIMITIVES[op]
    assert shoal_targets(jax, function, operands, "cuda") == {target}
    assert shoal_targets(jax, function, operands, "rocm") == ({target} if op == "geqp3" else set())
    shoal_jax.install("rocm", ops=op)
    assert shoal_targets(jax, function, operands, "rocm") == {target}
    shoal_jax.uninstall()
    assert not shoal_targets(jax, function, operands)


def test_what_shoal_does_not_serve_is_left_to_jax(jax):
    half = [a.real.astype("float16") for a in PRIMITIVES["triangular_solve"][2]]
    assert not shoal_targets(jax, lax.triangular_solve, half, "cuda")
    assert not shoal_targets(jax, functools.partial(geqp3, use_magma=True), PRIMITIVES["geqp3"][2])


@only("jax-cpu")
@pytest.mark.parametrize("axis_type", ["Auto", "Explicit"])
def test_a_sharded_batch_stays_sharded(jax, space, axis_type):
    operands = CASES["solve several"].operands((2, 4))
    arrays = jax.device_put(operands, jax.NamedSharding(cpu_mesh(jax, axis_type), jax.P("x", "y")))

    def solve(a, b):
        q, r = lax.qr(a)
        return lax.triangular_solve(r, q.mT @ b, left_side=True)

    compiled = jax.jit(solve).lower(*arrays).compile()
    assert "shoal_solve_triangular" in compiled.as_text()
    assert not re.search(COLLECTIVES, compiled.as_text())
    CASES["solve several"].check(space, operands, compiled(*arrays))


def test_explicitly_sharded_right_hand_sides_are_left_to_jax(jax):
    mesh = cpu_mesh(jax, "Explicit")
    shardings = [jax.NamedSharding(mesh, spec) for spec in (jax.P(), jax.P("x"))]
    operands = jax.device_put([np.eye(3), np.ones((4, 3))], shardings)
    assert not shoal_targets(jax, lax.triangular_solve, operands)
    assert lax.triangular_solve(*operands).addressable_shards[0].data.shape == (2, 3)
