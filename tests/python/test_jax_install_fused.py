"""The kernels that stand for several of JAX's primitives, and JAX's other versions."""

import functools
import importlib

import numpy as np
import pytest
from answers import matrices
from lowering import COLLECTIVES, cpu_mesh, run_on_shoal, targets
from spaces import only

shoal_jax = pytest.importorskip("shoal.jax", exc_type=ModuleNotFoundError)
internals = shoal_jax._internals

pytestmark = pytest.mark.usefixtures("installed")


def solve_across_ranks(linalg, a, b):
    """JAX's own solve needs this leave. The rules that run after it must do without."""
    with importlib.import_module("jax").numpy_rank_promotion("allow"):
        return linalg.solve(a, b)


# Each call, given numpy.linalg or jax.numpy.linalg, and the one target that it should come to.
CALLS = {
    "solve": (lambda linalg, a: linalg.solve(a, a.mT), "solve"),
    "solve-shared": (lambda linalg, a: solve_across_ranks(linalg, a[0], 1 + a[..., :1]), "solve"),
    "solve-vector": (lambda linalg, a: solve_across_ranks(linalg, a, a[0, 0]), "solve"),
    "solve-shared-sides": (lambda linalg, a: linalg.solve(a, 1 + a[:1]), "solve"),
    "inv": (lambda linalg, a: linalg.inv(a), "solve"),
    "det": (lambda linalg, a: linalg.det(a), "slogdet"),
    "slogdet": (lambda linalg, a: linalg.slogdet(a)[1], "slogdet"),
    "eigvalsh": (lambda linalg, a: linalg.eigh(a + a.mT.conj())[0], "eigh"),
}


@only("jax-cpu", "jax-gpu")
@pytest.mark.parametrize("name", CALLS)
def test_one_kernel_gives_numpys_answer(jax, space, name):
    (call, target), a = CALLS[name], matrices((3, 4, 4), "complex128")
    function = functools.partial(call, jax.numpy.linalg)
    assert targets(jax, function, "cuda") == {f"shoal_{target}"}
    np.testing.assert_allclose(run_on_shoal(jax, space, function, a)[0], call(np.linalg, a), 1e-11)


def test_vectors_are_computed_only_if_they_are_used(jax):
    def text(function):
        return jax.jit(function).lower(np.eye(3)).as_text()

    assert "vectors = false" in text(jax.numpy.linalg.eigvalsh)
    assert "vectors = false" not in text(jax.numpy.linalg.eigh)
    assert "vectors = false" not in text(jax.grad(lambda a: jax.numpy.linalg.eigvalsh(a)[0]))
    chosen = {"implementation": jax.lax.linalg.EighImplementation.QR}
    assert "shoal" not in text(lambda a: jax.lax.linalg.eigh(a, **chosen)[1])


@pytest.mark.parametrize("name", ["solve-shared", "solve-shared-sides", "slogdet", "eigvalsh"])
def test_transformations_give_what_jaxs_own_do(jax, name):
    def outcome(a):
        def step(total, x):
            return total + jax.checkpoint(CALLS[name][0], static_argnums=0)(
                jax.numpy.linalg, x
            ).sum(), None

        def loss(scale):
            return jax.lax.scan(step, 0.0, a**scale)[0]

        return jax.vmap(jax.jacfwd(jax.grad(loss)))(np.array([1.0, 2.0]))

    a = 1 + matrices((2, 3, 4, 4)) ** 2
    ours = jax.jit(outcome)(a)
    shoal_jax.uninstall()
    np.testing.assert_allclose(ours, jax.jit(outcome)(a), rtol=1e-8)


@pytest.mark.parametrize("name", ["solve", "inv", "slogdet"])
def test_checkify_finds_a_nan(jax, name):
    checkify = importlib.import_module("jax.experimental.checkify")
    function = functools.partial(CALLS[name][0], jax.numpy.linalg)
    checked, a = checkify.checkify(function, checkify.nan_checks), matrices((2, 4, 4))
    assert checked(a)[0].get() is None
    a[1, 2, 2] = np.nan
    assert "nan generated" in checked(a)[0].get()


def test_a_solve_of_weak_types_is_weak(jax):
    a = jax.numpy.where(np.eye(4, dtype=bool), 2.0, 1.0)
    assert (jax.numpy.linalg.solve(a, a) + np.ones((4, 4), "float32")).dtype == "float32"


def test_a_solve_is_transposed_in_its_right_hand_side(jax):
    a, b = matrices((4, 4)), np.arange(4.0)
    (found,) = jax.linear_transpose(functools.partial(jax.numpy.linalg.solve, a), b)(b)
    np.testing.assert_allclose(found, np.linalg.solve(a.T, b))


@pytest.mark.parametrize("name", ["solve", "det", "eigvalsh"])
def test_a_platform_that_is_not_installed_gets_jaxs_own(jax, name):
    function = functools.partial(CALLS[name][0], jax.numpy.linalg)
    shoal_jax.uninstall()
    stock = targets(jax, function)
    shoal_jax.install()
    assert targets(jax, function) == stock
    assert targets(jax, function, "cuda") == {f"shoal_{CALLS[name][1]}"}
    a = matrices((2, 4, 4))
    np.testing.assert_allclose(function(a), CALLS[name][0](np.linalg, a))


def test_a_large_solve_keeps_its_lu_for_others_to_share(jax):
    text = jax.jit(jax.numpy.linalg.inv).lower(np.eye(65)).as_text()
    assert "@shoal_lu_factor" in text


@pytest.mark.parametrize("axis_type", ["Auto", "Explicit"])
def test_a_sharded_batch_stays_sharded(jax, axis_type):
    linalg = jax.numpy.linalg
    with jax.set_mesh(cpu_mesh(jax, axis_type)):
        a = jax.device_put(matrices((8, 4, 4)), jax.P(("x", "y")))
        program = jax.jit(lambda a: (linalg.solve(a, a), linalg.slogdet(a), linalg.eigvalsh(a)))
        text = program.lower(a).compile().as_text()
    assert '"shoal_solve' in text
    assert not any(name in text for name in COLLECTIVES.split("|"))


def test_uninstall_restores_what_was_patched(jax):
    shoal_jax.uninstall()
    assert [internals.get_composite(name).__name__ for name in ("solve", "slogdet")] == [
        "_solve",
        "_slogdet_lu",
    ]
    assert jax.lax.linalg.eigh_p not in internals.dce_rules


def test_a_version_that_lacks_a_name_is_refused_whole(jax, monkeypatch):
    shoal_jax.uninstall()
    monkeypatch.delattr("jax._src.numpy.linalg._slogdet_lu")
    with pytest.raises(RuntimeError, match=r"cannot work with jax .* no jax\._src.*_slogdet_lu"):
        shoal_jax.install("cpu")
    assert not any("shoal" in name for name in targets(jax, jax.numpy.linalg.inv))


def test_a_parameter_that_shoal_does_not_know_leaves_the_call_to_jax(jax, monkeypatch):
    monkeypatch.setitem(shoal_jax._install._STAND_INS, "svd", lambda a, *, full_matrices: ())
    with pytest.warns(RuntimeWarning, match="shoal leaves svd to JAX"):
        assert targets(jax, jax.numpy.linalg.svd) == {"lapack_dgesdd_ffi"}
