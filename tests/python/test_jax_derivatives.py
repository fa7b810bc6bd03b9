"""Both modes of differentiation in JAX, against finite differences."""

import numpy as np
import pytest
from answers import matrices
from differentiable import CASES, REPEATED, Case, each_case, inner, like
from lowering import COLLECTIVES, cpu_mesh
from spaces import only

from shoal import linalg

jax_spaces = only("jax-cpu", "jax-gpu")


def check_both_modes(jax, space, case, dtype):
    operands = case.operands(dtype)
    directions, weights = like(operands, 10), like(case.outputs(*operands), 20)

    @jax.jit
    def derivatives(operands, directions, weights):
        pulled = jax.vjp(case.outputs, *operands)[1]([w.conj() for w in weights])
        return jax.jvp(case.outputs, operands, directions)[1], [g.conj() for g in pulled]

    pushed, pulled = derivatives(*jax.tree.map(space.put, (operands, directions, weights)))
    differences = case.differences(operands, directions)
    for found, expected in zip(pushed, differences, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-6 * abs(expected).max(initial=1))
    assert inner(pulled, directions) == pytest.approx(inner(weights, pushed), rel=1e-10)


@jax_spaces
@each_case
def test_against_finite_differences(jax, space, case, dtype):
    check_both_modes(jax, space, case, dtype)


@jax_spaces
@pytest.mark.parametrize("name", REPEATED)
def test_losses_of_a_whole_cluster_are_exact(jax, space, name):
    check_both_modes(jax, space, REPEATED[name], "complex128")


@only("jax-cpu")
@pytest.mark.parametrize("name", ["eigh", "svd-tall", "qr", "solve"])
def test_second_derivatives(jax, space, name):
    def loss(*operands):
        return sum(jax.numpy.sin(x).sum() for x in CASES[name].outputs(*operands))

    gradient = CASES[name]._replace(function=jax.jit(jax.grad(loss)))
    check_both_modes(jax, space, gradient, "float64")


def test_the_norm_of_an_svd_with_a_repeated_value(jax):
    def norm(a):
        u, s, vh = linalg.svd(a, repeated="subspace")
        return jax.numpy.linalg.norm(u * s[None] @ vh)

    a = np.diag([1.0, 1, 2, 3])
    np.testing.assert_allclose(jax.jit(jax.grad(norm))(a), a / np.sqrt(15), atol=1e-15)


@pytest.mark.parametrize("function", [linalg.eig, linalg.eigh, linalg.svd, linalg.schur])
def test_a_cluster_is_finite_by_subspace_and_a_failure_is_not(jax, function):
    def finite(repeated):
        loss = jax.grad(lambda a: sum(x.real.sum() for x in function(a, repeated=repeated)))
        return np.isfinite(jax.jit(loss)(a)).all(axis=(1, 2)).tolist()

    n = 30
    a = np.stack([np.zeros((n, n)), np.eye(n), np.diag(np.arange(1.0, n + 1)), np.eye(n) * np.nan])
    assert finite("subspace") == [True, True, True, False]
    assert finite(None) == [False, False, True, False]
    with pytest.raises(ValueError, match="expected repeated to be None or 'subspace'"):
        function(np.eye(2), repeated="span")


@pytest.mark.parametrize("function", [linalg.eig, linalg.eigh, linalg.svd])
def test_broadening_is_a_lorentzian_in_the_gap(jax, function):
    def turn(broadening):
        def vectors(a):
            return function(a, broadening=broadening)[-1]

        a = np.diag([1 + 1e-3, 1])
        return abs(jax.jit(lambda a: jax.jvp(vectors, (a,), (1 - np.eye(2),))[1])(a)).max()

    assert (turn(0), turn(1e-6)) == pytest.approx((1000, 500), rel=1e-6)
    with pytest.raises(ValueError, match="expected broadening to be a number"):
        function(np.eye(2), broadening=-1)


def test_eagerly_mapped_with_info_and_in_single_precision(jax):
    def loss(a):
        w, info = linalg.eigvalsh(a, return_info=True)
        return jax.numpy.where(info == 0, w, 0).sum()

    with jax.enable_x64(False):
        gradient = jax.vmap(jax.grad(loss))(matrices((3, 4, 4), "float32"))
    np.testing.assert_allclose(gradient, np.broadcast_to(np.eye(4), (3, 4, 4)), atol=1e-5)


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0)])
@pytest.mark.parametrize("function", [linalg.eig, linalg.svd, linalg.det])
def test_empty_operands(jax, function, shape):
    def loss(a):
        return sum(x.real.sum() for x in Case(function, ()).outputs(a))

    assert jax.jit(jax.grad(loss))(np.ones(shape)).shape == shape


@pytest.mark.parametrize("axis_type", ["Auto", "Explicit"])
def test_a_sharded_batch_has_a_sharded_gradient(jax, axis_type):
    def loss(a):
        return (
            linalg.eigh(a).v.sum() + linalg.qr(a, pivoting=True).r.sum() + linalg.solve(a, a).sum()
        )

    mesh = cpu_mesh(jax, axis_type)
    with jax.set_mesh(mesh):
        a = jax.device_put(matrices((8, 3, 3)), jax.P(("x", "y")))
        text = jax.jit(jax.grad(loss)).lower(a).compile().as_text()
    assert not any(name in text for name in COLLECTIVES.split("|"))
