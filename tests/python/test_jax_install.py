"""JAX's own functions running shoal's kernels, and the unstable names that this takes."""

import functools

import numpy as np
import pytest
from answers import (
    DTYPES,
    FACTORIZATIONS,
    adjoint,
    check,
    check_eigenvectors,
    hermitian,
    matrices,
)
from lowering import cpu_mesh, run_on_shoal, targets
from spaces import only

shoal_jax = pytest.importorskip("shoal.jax", exc_type=ModuleNotFoundError)
internals = shoal_jax._internals

pytestmark = pytest.mark.usefixtures("installed")
jax_spaces = only("jax-cpu", "jax-gpu")


@jax_spaces
@pytest.mark.parametrize("dtype", DTYPES)
def test_numpy_and_scipy_functions(jax, space, dtype):
    a = matrices((3, 6, 6), dtype)
    functions = {
        "eig": jax.numpy.linalg.eig,
        "eigvals": jax.numpy.linalg.eigvals,
        "schur": jax.vmap(jax.scipy.linalg.schur),
        "hessenberg": functools.partial(jax.scipy.linalg.hessenberg, calc_q=True),
    }
    for name, function in functions.items():
        check(name, a, run_on_shoal(jax, space, function, a))


@jax_spaces
@pytest.mark.parametrize("right", [False, True])
def test_left_eigenvectors(jax, space, right):
    a = matrices((3, 5, 5))
    eig = functools.partial(jax.lax.linalg.eig, compute_right_eigenvectors=right)
    outputs = run_on_shoal(jax, space, eig, a)
    assert len(outputs) == 2 + right
    check_eigenvectors(adjoint(a), outputs[0].conj(), outputs[1])
    if right:
        check("eig", a, outputs)


@jax_spaces
def test_a_schur_form_alone(jax, space):
    a = matrices((5, 5), "complex128")
    schur = functools.partial(jax.lax.linalg.schur, compute_schur_vectors=False)
    (t,) = run_on_shoal(jax, space, schur, a)
    assert not np.tril(t, -1).any()
    check("eigvals", a, [t.diagonal()])


@jax_spaces
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("n", [1, 2, 7])
def test_hessenberg_is_packed_as_jax_packs_it(jax, space, monkeypatch, dtype, n):
    monkeypatch.setenv("SHOAL_BACKEND", "native")
    a = matrices((2, n, n), dtype)
    outputs = run_on_shoal(jax, space, jax.lax.linalg.hessenberg, a)
    shoal_jax.uninstall()
    stock = jax.lax.linalg.hessenberg(jax.device_put(a, jax.devices("cpu")[0]))
    for output, expected in zip(outputs, stock, strict=True):
        np.testing.assert_allclose(output, expected, atol=1e-13, strict=True)


@jax_spaces
@pytest.mark.parametrize("name", FACTORIZATIONS)
def test_a_nan_spoils_one_matrix(jax, space, name):
    a = hermitian(matrices((2, 3, 3)))
    a[0, 1, 1] = np.nan
    outputs = run_on_shoal(jax, space, getattr(jax.numpy.linalg, name), a)
    assert all(np.isnan(output[0]).all() for output in outputs)
    check(name, a[1], [output[1] for output in outputs])


@jax_spaces
def test_jax_keeps_its_derivatives(jax, space):
    a = matrices((4, 4))
    # The squares of the eigenvalues sum to the trace of a @ a.
    gradient = jax.grad(lambda x: (jax.numpy.linalg.eigvals(x) ** 2).sum().real)
    np.testing.assert_allclose(run_on_shoal(jax, space, gradient, a)[0], 2 * a.T, atol=1e-12)


@pytest.mark.parametrize("platform", ["cuda", "rocm"])
@pytest.mark.parametrize("op", ["eig", "schur", "hessenberg", "eigh", "svd"])
def test_lowering_for_a_gpu(jax, platform, op):
    if platform == "rocm" and op in ("eigh", "svd"):
        (own,) = targets(jax, getattr(jax.lax.linalg, op), platform)
        assert own.startswith("hipsolver_")
        shoal_jax.install(platform, ops=op)
    assert targets(jax, getattr(jax.lax.linalg, op), platform) == {f"shoal_{op}"}


def test_what_the_user_chose_is_left_to_jax(jax):
    lapack = jax.lax.linalg.EigImplementation.LAPACK
    eig = functools.partial(jax.lax.linalg.eig, implementation=lapack)
    assert targets(jax, eig) == {"lapack_dgeev_ffi"}


@pytest.mark.parametrize("platform", ["cpu", "cuda"])
def test_what_neither_can_do_is_still_an_error(jax, platform):
    with pytest.raises(NotImplementedError, match="sort"):
        targets(jax, functools.partial(jax.lax.linalg.schur, sort_eig_vals=True), platform)
    with pytest.raises((NotImplementedError, TypeError), match="float16"):
        targets(jax, jax.lax.linalg.schur, platform, "float16")


def test_uninstall_undoes_any_number_of_installs(jax):
    shoal_jax.install("cpu")
    assert targets(jax, jax.numpy.linalg.eig) == {"shoal_eig"}
    shoal_jax.uninstall()
    assert targets(jax, jax.numpy.linalg.eig) == {"lapack_dgeev_ffi"}
    assert targets(jax, jax.numpy.linalg.eigh) == {"lapack_dsyevd_ffi"}
    assert targets(jax, jax.numpy.linalg.svd) == {"lapack_dgesdd_ffi"}
    with pytest.raises(NotImplementedError, match="schur"):
        targets(jax, jax.lax.linalg.schur, "cuda")


def test_only_what_is_named_is_taken(jax):
    shoal_jax.uninstall()
    shoal_jax.install()
    assert targets(jax, jax.lax.linalg.schur) == {"lapack_dgees_ffi"}
    shoal_jax.install(["cpu"], ops=["schur"])
    assert targets(jax, jax.lax.linalg.schur) == {"shoal_schur"}
    assert targets(jax, jax.lax.linalg.eig) == {"lapack_dgeev_ffi"}


def test_a_misspelled_name_installs_nothing(jax):
    shoal_jax.uninstall()
    with pytest.raises(ValueError, match=r"^install: expected platforms among .* got 'tpu'"):
        shoal_jax.install(["cpu", "tpu"])
    with pytest.raises(ValueError, match=r"^install: expected ops among .* got 'eigs'"):
        shoal_jax.install("cpu", ops=["eig", "eigs"])
    assert targets(jax, jax.lax.linalg.eig) == {"lapack_dgeev_ffi"}


class TestInternals:
    @pytest.fixture
    def identity(self):
        def batch(operands, axes):
            return primitive.bind(*operands), axes

        primitive = internals.new_primitive("identity", lambda x: [x], batch)
        for platform in ("cpu", "cuda", "rocm"):
            internals.set_lowering(primitive, platform, lambda ctx, x: [x])
        return primitive

    def test_a_new_primitive_runs_eagerly(self, jax, identity):
        assert identity.bind(jax.numpy.arange(2))[0].tolist() == [0, 1]

    def test_a_new_primitive_is_batched(self, jax, identity):
        assert jax.vmap(identity.bind)(jax.numpy.arange(2))[0].tolist() == [0, 1]

    def test_a_lowering_is_read_back_and_removed(self, identity):
        internals.set_lowering(identity, "cpu", print)
        assert internals.get_lowering(identity, "cpu") is print
        internals.set_lowering(identity, "cpu", None)
        assert internals.get_lowering(identity, "cpu") is None

    def test_an_attribute_is_parsed_while_lowering(self, jax, identity):
        parsed = []

        def rule(ctx, x):
            parsed.append(str(internals.parse_attribute('{a="1"}')))
            return [x]

        internals.set_lowering(identity, "cpu", rule)
        targets(jax, identity.bind)
        assert parsed == ['{a = "1"}']

    def test_the_unexported_primitives_are_found(self):
        names = [internals.find_primitive(name).name for name in ("geqrf", "geqp3")]
        assert names == ["geqrf", "geqp3"]

    def test_a_generic_lowering_is_found(self, jax, identity):
        assert callable(internals.get_generic_lowering(jax.lax.linalg.triangular_solve_p))
        assert internals.get_generic_lowering(identity) is None

    def test_a_function_is_lowered_in_place_of_a_primitive(self, jax, identity):
        def rule(ctx, x):
            return internals.lower_function(lambda y: [y + 1], ctx, [x])

        for platform in ("cpu", "cuda", "rocm"):
            internals.set_lowering(identity, platform, rule)
        assert identity.bind(jax.numpy.arange(2))[0].tolist() == [1, 2]

    def test_a_program_is_partitioned_only_over_automatic_axes(self, jax, identity):
        seen = []
        internals.set_lowering(
            identity, "cpu", lambda ctx, x: seen.append(internals.partitions(ctx)) or [x]
        )
        mesh, spec = cpu_mesh(jax, "Auto"), jax.P("x")
        x = jax.device_put(np.ones(2), jax.NamedSharding(mesh, spec))
        manual = functools.partial(jax.shard_map, identity.bind, mesh=mesh, out_specs=spec)
        targets(jax, identity.bind)
        for function in (
            identity.bind,
            manual(in_specs=spec),
            manual(in_specs=spec, axis_names={"x"}),
        ):
            jax.jit(function).lower(x)
        assert seen == [1, 4, 1, 2]

    def test_operands_are_made_to_vary_alike(self, jax):
        mesh, specs = cpu_mesh(jax, "Auto"), (jax.P(), jax.P("x"))

        def compare(*operands):
            first, second = map(jax.typeof, internals.vary_alike(operands))
            assert first == second != jax.typeof(operands[0])

        mapped = jax.shard_map(compare, mesh=mesh, in_specs=specs, out_specs=None)
        jax.eval_shape(mapped, np.ones(1), np.ones(2))
