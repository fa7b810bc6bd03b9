"""JAX's matrix functions, equations and least squares, and what JAX itself cannot do."""

import functools
import inspect
import re

import numpy as np
import pytest
import scipy.linalg
from answers import adjoint, as_list, matrices
from lowering import COLLECTIVES, cpu_mesh, run_on_shoal, targets
from spaces import only

shoal_jax = pytest.importorskip("shoal.jax", exc_type=ModuleNotFoundError)
internals = shoal_jax._internals
# These are imported before any `install`.
jax_scipy = pytest.importorskip("jax.scipy.linalg")
expm, sqrtm, polar, solve = jax_scipy.expm, jax_scipy.sqrtm, jax_scipy.polar, jax_scipy.solve
solve_sylvester, eigh, schur = jax_scipy.solve_sylvester, jax_scipy.eigh, jax_scipy.schur
jax_numpy = pytest.importorskip("jax.numpy.linalg")
lstsq, pinv = jax_numpy.lstsq, jax_numpy.pinv
lax = pytest.importorskip("jax.lax").linalg

pytestmark = pytest.mark.usefixtures("installed")
jax_spaces = only("jax-cpu", "jax-gpu")


def definite(a):
    return a @ a.mT.conj() + np.eye(a.shape[-1], dtype=a.dtype)


def part_of_eigh(a):
    v, w = lax.eigh(a, subset_by_index=(1, 3))
    return w, abs(v)


def part_of_svd(a):
    u, s, vh = lax.svd(a, full_matrices=False, subset_by_index=(0, 2))
    return s, u @ vh


def whole_eigh(a):
    w, v = np.linalg.eigh((a + adjoint(a)) / 2)
    return w[1:3], abs(v[:, 1:3])


def whole_svd(a):
    u, s, vh = np.linalg.svd(a)
    return s[:2], u[:, :2] @ vh[:2]


def through_schur(a):
    t, z = schur(a)
    return z @ t @ t @ z.mT.conj()


def magnitudes(pair):
    return pair[0], abs(pair[1])


# Each call on one matrix, its equivalent, and the operation that it should come to.
CALLS = {
    "expm": (expm, scipy.linalg.expm, "expm"),
    "sqrtm": (lambda a: sqrtm(a @ a), lambda a: scipy.linalg.sqrtm(a @ a) + 0j, "sqrtm"),
    "polar": (polar, scipy.linalg.polar, "polar"),
    "solve_sylvester": (
        lambda a: solve_sylvester(a, a[:2, :2], a[:, 2:]),
        lambda a: scipy.linalg.solve_sylvester(a, a[:2, :2], a[:, 2:]),
        "solve_sylvester",
    ),
    "solve": (lambda a: solve(a, a[0]), lambda a: np.linalg.solve(a, a[0]), "solve"),
    "solve-pos": (
        lambda a: solve(definite(a), a, assume_a="pos"),
        lambda a: np.linalg.solve(definite(a), a),
        "cho_solve",
    ),
    "eigh": (
        lambda a: magnitudes(eigh(a, definite(a))),
        lambda a: magnitudes(scipy.linalg.eigh((a + adjoint(a)) / 2, definite(a))),
        "generalized_eigh",
    ),
    "pinv": (lambda a: pinv(a[:3]), lambda a: np.linalg.pinv(a[:3]), "pinv"),
    "lstsq": (
        lambda a: lstsq(a[:, :2], a[:, 2:])[:2],
        lambda a: np.linalg.lstsq(a[:, :2], a[:, 2:])[:2],
        "qr_lstsq",
    ),
    "schur": (through_schur, lambda a: a @ a, "schur"),
    "eigh-part": (part_of_eigh, whole_eigh, "eigh"),
    "svd-part": (part_of_svd, whole_svd, "svd"),
}


def loss(function, a):
    return sum(
        (x.real * np.cos(np.arange(x.size)).reshape(x.shape)).sum() for x in as_list(function(a))
    )


@jax_spaces
@pytest.mark.parametrize("name", CALLS)
def test_values_and_gradients_come_from_our_kernel(jax, space, name):
    (function, reference, operation), step = CALLS[name], 1e-6
    a, direction = matrices((2, 2, 4, 4), "complex128" if name.startswith("solve") else "float64")
    a += 2 * np.eye(4)

    def both(a):
        return *as_list(function(a)), jax.grad(functools.partial(loss, function))(a)

    compiled = jax.jit(jax.vmap(both)).lower(space.put(a)).compile()
    assert f'custom_call_target="shoal_{operation}' in compiled.as_text()
    assert not re.search(r" conditional\(|\"(lapack|cusolver)_", compiled.as_text())
    *results, gradient = map(space.get, compiled(space.put(a)))
    for i, (x, dx) in enumerate(zip(a, direction, strict=True)):
        for found, expected in zip(results, as_list(reference(x)), strict=True):
            np.testing.assert_allclose(found[i], expected, atol=1e-11, strict=True)
        change = loss(reference, x + step * dx) - loss(reference, x - step * dx)
        np.testing.assert_allclose((gradient[i] * dx).sum().real, change / (2 * step), 1e-6)


@pytest.mark.parametrize("name", ["expm", "solve"])
def test_a_platform_that_is_not_installed_gets_jaxs_own(jax, name):
    function, _, operation = CALLS[name]
    pushed = jax.vmap(lambda a: jax.jvp(function, (a,), (a,)))
    shoal_jax.uninstall()
    stock = targets(jax, pushed)
    shoal_jax.install()
    assert targets(jax, pushed) == stock
    assert f"shoal_{operation}" in targets(jax, pushed, "cuda")


@pytest.mark.parametrize(
    ("name", "error", "text"),
    [
        ("eigh", NotImplementedError, "Only the b=None case"),
        ("schur", NotImplementedError, "rule for 'schur'"),
        ("polar", ValueError, "Reverse-mode differentiation does not work"),
    ],
)
def test_what_jax_lacks_raises_on_a_platform_that_is_not_installed(jax, name, error, text):
    shoal_jax.uninstall()
    shoal_jax.install()
    gradient = jax.vmap(jax.grad(functools.partial(loss, CALLS[name][0])))
    with pytest.raises(error, match=text):
        targets(jax, gradient)


def test_polar_takes_a_shape_that_jax_refuses(jax):
    a = matrices((2, 3))
    np.testing.assert_allclose(polar(a)[1], scipy.linalg.polar(a)[1])


def test_a_second_derivative_and_a_transposition(jax):
    curvature = jax.jit(jax.hessian(lambda t: sqrtm(t * np.eye(2))[0, 0].real))(4.0)
    np.testing.assert_allclose(curvature, -1 / 32)
    a, b = matrices((4, 4)), np.arange(4.0)
    (found,) = jax.jit(jax.linear_transpose(functools.partial(solve, a), b))(b)
    np.testing.assert_allclose(found, np.linalg.solve(a.T, b))


@jax_spaces
def test_jaxs_limits_still_give_nan(jax, space):
    def limited(a):
        twice = jax.numpy.stack([a[0], 8 * a[0]])
        near = functools.partial(solve_sylvester, a[1], -1.001 * a[1], a[1])
        return expm(twice, max_squarings=2), near(), near(tol=0.01)

    a = np.array([[[0.0, 6.0], [-6.0, 0.0]], np.eye(2)])
    exponentials, x, refused = run_on_shoal(jax, space, limited, a)
    np.testing.assert_allclose(exponentials[0], scipy.linalg.expm(a[0]))
    np.testing.assert_allclose(x, -1000 * a[1])
    assert np.isnan([exponentials[1], refused]).all()


@jax_spaces
def test_jaxs_cutoffs_hold(jax, space):
    def ranks(a):
        return pinv(a), *(lstsq(a, a[0], rcond)[2] for rcond in (None, 0.5, 0.6))

    a = np.diag([1, 0.5, 1e-6, 1e-7]).astype("float32")
    inverse, *found = run_on_shoal(jax, space, ranks, a)
    np.testing.assert_allclose(inverse, np.diag([1, 2, 0, 0]))
    np.testing.assert_array_equal(found, np.array([3, 2, 1]), strict=True)


def test_types_and_exceptions_are_jaxs(jax):
    def outcome(function, *operands):
        try:
            return jax.make_jaxpr(function)(*operands).out_avals
        except (TypeError, ValueError, NotImplementedError) as error:
            return type(error), str(error)

    a, weak = np.ones((2, 2), "int32"), jax.numpy.full((2, 2), 1.0)
    calls = [(sqrtm, a), (sqrtm, a[None]), (expm, a[:1]), (pinv, weak), (lstsq, a, a[0])]
    calls += [
        (lstsq, a[:0], a[:0]),
        (solve, weak, weak),
        (solve, a, a[:1, :1]),
        (expm, a.astype("e")),
    ]
    calls += [(functools.partial(eigh, type=2), a, a), (functools.partial(polar, method="x"), a)]
    ours = [outcome(*call) for call in calls]
    shoal_jax.uninstall()
    assert ours == [outcome(*call) for call in calls]


@pytest.mark.parametrize(
    ("function", "shapes"),
    [(expm, [(99, 99)]), (solve_sylvester, [(2, 2), (2, 2), (3, 2, 2)])],
    ids=["large", "shared"],
)
def test_a_cpu_keeps_what_jax_does_faster(jax, function, shapes):
    with jax.numpy_rank_promotion("allow"):
        traced = jax.jit(function).trace(*map(np.ones, shapes))
    target = f"shoal_{function.__name__}"
    assert target not in traced.lower(lowering_platforms=("cpu",)).as_text()
    assert target in traced.lower(lowering_platforms=("cuda",)).as_text()


def test_a_sharded_batch_stays_sharded(jax):
    with jax.set_mesh(cpu_mesh(jax, "Explicit")):
        a = jax.device_put(matrices((8, 4, 4)), jax.P(("x", "y")))
        program = jax.grad(lambda a: (polar(a)[0] + solve(a, a) + pinv(a)).sum())
        text = jax.jit(program).lower(a).compile().as_text()
    assert '"shoal_polar' in text
    assert not re.search(COLLECTIVES, text)


def test_a_matrix_that_all_shards_share(jax):
    a, b = definite(matrices((4, 4))), matrices((4, 4))
    mesh, spec = cpu_mesh(jax, "Auto"), jax.P(None, "x")
    sharded = jax.shard_map(solve, mesh=mesh, in_specs=(jax.P(), spec), out_specs=spec)
    found = jax.jit(jax.grad(lambda b: sharded(a, b).sum()))(b)
    np.testing.assert_allclose(found, np.linalg.solve(a, np.ones((4, 4))))


def test_uninstall_restores_the_functions_and_the_rules(jax):
    def files():
        functions = map(internals.find_function, shoal_jax._functions.STAND_INS)
        return [inspect.unwrap(function).__code__.co_filename for function in functions]

    assert all(name.startswith("<shoal") for name in files())
    shoal_jax.uninstall()
    assert all(name.endswith("linalg.py") for name in files())
    assert internals.get_jvp(lax.schur_p) is None
    assert inspect.getmodule(internals.get_jvp(lax.svd_p)).__name__.startswith("jax")


def test_a_traced_function_keeps_its_settings(jax):
    a = np.ones((2, 2), "int32")
    with jax.default_matmul_precision("highest"):
        square, (kind,) = internals.traced(lambda a: [a @ a], [a])
    assert "HIGHEST" in jax.jit(square).lower(a).as_text()
    assert jax.typeof(internals.zeros_of_type(kind)) == kind
    assert internals.promote(a)[0].dtype == "float32"
