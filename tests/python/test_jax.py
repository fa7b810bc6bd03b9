"""shoal.linalg under JAX's transformations, and the targets that it lowers to."""

import functools
import re
import types

import numpy as np
import pytest
from answers import (
    FACTORIZATIONS,
    FUNCTIONS,
    assert_same_bits,
    call,
    check,
    fetch,
    hermitian,
    matrices,
)
from lowering import COLLECTIVES, cpu_mesh
from spaces import only

import shoal
from shoal import linalg

pytestmark = pytest.mark.usefixtures("jax")
shoal_jax = pytest.importorskip("shoal.jax", exc_type=ModuleNotFoundError)

jax_spaces = only("jax-cpu", "jax-gpu")
each_factorization = pytest.mark.parametrize("name", FACTORIZATIONS)


@jax_spaces
@pytest.mark.parametrize("name", FUNCTIONS)
def test_jit_and_vmap(jax, space, name):
    a = matrices((2, 4, 3, 4))
    mapped = jax.jit(jax.vmap(jax.vmap(functools.partial(call, name), in_axes=1)))
    check(name, a.swapaxes(1, 2), fetch(space, mapped(space.put(a))))


@jax_spaces
def test_info_under_vmap_inside_a_loop(jax, space):
    a = matrices((2, 3, 4, 4))
    a[1, 2, 0, 0] = np.nan
    info = jax.lax.map(jax.vmap(lambda x: linalg.eigvals(x, return_info=True)[1]), space.put(a))
    assert info.tolist() == [[0, 0, 0], [0, 0, -1]]


@only("jax-cpu")
def test_debugging_modes(jax, space):
    x = space.put(matrices((3, 3)))
    expected = linalg.eig(x)
    with jax.disable_jit():
        assert_same_bits(space, linalg.eig(x), expected)
    infinite = x.at[0, 0].set(np.inf)
    with jax.debug_nans(True), pytest.raises(FloatingPointError):
        linalg.eig(infinite)


def test_integers_become_float32_without_x64(jax):
    with jax.enable_x64(False):
        assert linalg.schur(jax.numpy.eye(2, dtype="int32")).t.dtype == np.float32


def test_too_large_a_matrix_is_refused_when_traced(jax):
    with pytest.raises(ValueError, match=r"^eig: .*at most 65536"):
        jax.eval_shape(linalg.eig, jax.ShapeDtypeStruct((65537, 65537), "int32"))


def test_explain_while_tracing(jax):
    seen = []
    jax.eval_shape(lambda x: seen.append(shoal.explain(linalg.eig, x)), np.eye(2))
    assert seen == [shoal.explain(linalg.eig, jax.numpy.eye(2))]


@jax_spaces
@each_factorization
def test_xla_adds_no_transposes_or_copies(jax, space, name):
    lowered = jax.jit(getattr(linalg, name)).lower(space.put(matrices((3, 5, 5))))
    compiled = lowered.compile().as_text()
    assert f"shoal_{name}" in compiled
    assert not re.search(r"\b(transpose|copy|fusion)\(", compiled)


@only("jax-gpu")
@pytest.mark.parametrize("n", [8, 130])
@each_factorization
def test_command_buffers_are_replayed_on_new_data(jax, space, name, n):
    options = {"xla_gpu_graph_min_graph_size": 1}
    compiled = jax.jit(lambda x: call(name, 2 * x), compiler_options=options)
    for seed in range(4):
        a = matrices((4, n, n), "complex128", seed)
        assert_same_bits(space, compiled(space.put(a)), call(name, space.put(2 * a)))


@pytest.mark.parametrize("platform", ["cuda", "rocm"])
@pytest.mark.parametrize("n", [8, 300])
@each_factorization
def test_lowering_needs_no_gpu(jax, name, platform, n):
    function = getattr(linalg, name)
    on_native = jax.jit(lambda x: function(x, backend="native"))
    traced = on_native.trace(jax.ShapeDtypeStruct((7, n, n), "float64"))
    text = traced.lower(lowering_platforms=(platform,)).as_text()
    assert f"custom_call @shoal_{name}(" in text
    assert "version = 1 : i32" in text
    workspace = [int(size) for size in re.findall(r"tensor<7x(\d+)xui8>", text)]
    native = shoal.explain(function, np.zeros((n, n)), backend="native").workspace_bytes
    assert workspace == ([native] if n == 300 else [])


def lowered_target(jax, shape, platform="cuda", sharding=None, **options):
    function = jax.jit(lambda x: linalg.cholesky(x, **options))
    traced = function.trace(jax.ShapeDtypeStruct(shape, "float64", sharding=sharding))
    text = traced.lower(lowering_platforms=(platform,)).as_text()
    return " ".join(re.findall(r'shoal_cholesky\w*|(?<=backend = ")\w+|fallback', text))


def test_the_kind_of_target_is_chosen_with_no_gpu(jax, monkeypatch):
    assert lowered_target(jax, (128, 128)) == "shoal_cholesky"
    assert lowered_target(jax, (12288, 12288)) == "shoal_cholesky_scratch auto"
    assert lowered_target(jax, (12288, 12288), "rocm") == "shoal_cholesky"
    assert lowered_target(jax, (8, 8), backend="vendor") == "shoal_cholesky_scratch vendor"
    monkeypatch.setenv("SHOAL_BACKEND", "magma")
    assert lowered_target(jax, (8, 8)) == "shoal_cholesky_scratch magma fallback"


def test_the_kind_of_target_goes_by_a_devices_share_of_the_batch(jax, monkeypatch):
    monkeypatch.setattr(shoal._planning, "may_wait", lambda *call: call[3] == 1)
    sharding = jax.NamedSharding(cpu_mesh(jax, "Auto"), jax.P(("x", "y")))
    assert lowered_target(jax, (4, 9, 9)) == "shoal_cholesky"
    assert lowered_target(jax, (4, 9, 9), sharding=sharding) == "shoal_cholesky_scratch auto"
    assert lowered_target(jax, (8, 9, 9), sharding=sharding) == "shoal_cholesky"


@pytest.mark.parametrize(
    ("n", "target"), [(8, "shoal_cholesky"), (12288, "shoal_cholesky_scratch")]
)
def test_export_for_a_gpu_with_a_symbolic_batch(jax, n, target):
    allowed = [jax.export.DisabledSafetyCheck.custom_call(target)]
    export = jax.export.export(
        jax.jit(linalg.cholesky), platforms=["cuda"], disabled_checks=allowed
    )
    exported = export(jax.ShapeDtypeStruct(jax.export.symbolic_shape(f"b, {n}, {n}"), "float64"))
    assert f"custom_call @{target}(" in exported.mlir_module()


@jax_spaces
def test_the_scratch_target_gives_way_only_if_it_is_told_to(jax, space):
    results = [jax.ShapeDtypeStruct((2,), "float64"), jax.ShapeDtypeStruct((), "int32")]

    def eigvalsh(**attributes):
        target = jax.ffi.ffi_call("shoal_eigh_scratch", results)
        x = space.put(np.diag([2.0, 1.0]))
        return space.get(target(x, version=np.int32(1), vectors=False, **attributes)[0])

    assert eigvalsh(backend="magma", fallback=True).tolist() == [1, 2]
    with pytest.raises((RuntimeError, ValueError), match="the MAGMA route has only eig and qr"):
        eigvalsh(backend="magma")


def test_a_gpu_that_shoal_was_not_built_for_is_named(jax, monkeypatch):
    traced = jax.jit(linalg.hessenberg).trace(jax.ShapeDtypeStruct((11, 11), "float32"))
    gpu = types.SimpleNamespace(local_hardware_id=0)
    monkeypatch.setattr(jax, "local_devices", lambda backend: [gpu])
    monkeypatch.setattr(shoal._native, "is_built", lambda platform: platform == "cpu")
    shoal._native.module.cache_clear()
    with pytest.raises(RuntimeError, match="built without its hip back end"):
        traced.lower(lowering_platforms=("rocm",))


@only("jax-cpu")
@pytest.mark.parametrize("backend", ["native", "vendor"])
@pytest.mark.parametrize(("name", "cols"), [("schur", 90), ("eigh", 90), ("svd", 70)])
def test_export_with_a_symbolic_batch(jax, space, backend, name, cols):
    allowed = map(jax.export.DisabledSafetyCheck.custom_call, shoal_jax.registrations()["cpu"])
    function = jax.jit(lambda x: tuple(call(name, x, backend=backend)))
    export = jax.export.export(function, platforms=["cpu"], disabled_checks=list(allowed))
    exported = export(jax.ShapeDtypeStruct(jax.export.symbolic_shape(f"b, 90, {cols}"), "float64"))
    a = matrices((2, 90, cols))
    check(name, a, fetch(space, exported.call(space.put(a))))
    with pytest.raises(ValueError, match=f"^{name}: expected matrices of a known size"):
        export(jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, n"), "float64"))


@only("jax-cpu")
@pytest.mark.parametrize("mode", ["Auto", "Explicit", "shard_map", "install"])
@pytest.mark.parametrize(
    ("name", "matrix", "backend"),
    [
        ("eig", (5, 5), "native"),
        ("eig", (90, 90), "native"),
        ("eig", (5, 5), "vendor"),
        ("eigh", (90, 90), "native"),
        ("svd", (3, 5), "native"),
        ("svd", (100, 70), "native"),
    ],
    ids=str,
)
def test_a_sharded_batch_stays_sharded(
    jax, space, monkeypatch, request, mode, name, matrix, backend
):
    monkeypatch.setenv("SHOAL_BACKEND", backend)
    mesh, spec = cpu_mesh(jax, "Explicit" if mode == "Explicit" else "Auto"), jax.P("x", "y")

    def factorize(x):
        return tuple(getattr(jax.numpy.linalg if mode == "install" else linalg, name)(x))

    if mode == "install":
        request.getfixturevalue("installed")
    function = factorize
    if mode == "shard_map":
        function = jax.shard_map(factorize, mesh=mesh, in_specs=spec, out_specs=spec)

    a = matrices((2, 4, *matrix))
    if name == "eigh":
        a = hermitian(a)  # jnp.linalg.eigh reads both triangles
    x = jax.device_put(a, jax.NamedSharding(mesh, spec))
    compiled = jax.jit(function).lower(x).compile()
    assert f"shoal_{name}" in compiled.as_text()
    assert not re.search(COLLECTIVES, compiled.as_text())
    result = compiled(x)
    assert all(output.addressable_shards[0].data.shape[:2] == (1, 2) for output in result)
    check(name, a, fetch(space, result))


@only("jax-cpu")
def test_a_sharded_matrix_is_gathered_or_refused(jax, space):
    a = matrices((2, 4, 4))

    def sharded(axis_type):
        return jax.device_put(a, jax.NamedSharding(cpu_mesh(jax, axis_type), jax.P("x", "y")))

    check("eig", a, fetch(space, linalg.eig(sharded("Auto"))))
    with pytest.raises(ValueError, match=r"^eig: expected only batch dimensions to be sharded"):
        linalg.eig(sharded("Explicit"))


def test_more_dimensions_than_shardy_has_letters(jax):
    a = matrices((1,) * 20 + (2, 3, 3))
    check("schur", a, [np.asarray(x) for x in linalg.schur(jax.numpy.asarray(a))])


def test_registrations():
    operations = """
        eig schur hessenberg eigh svd qr householder_product apply_q cholesky cho_solve lu_factor
        lu_solve solve_triangular solve inv det slogdet lstsq pinv generalized_eigh tridiagonal
        cholesky_update pivots_to_permutation expm sqrtm logm powmh polar solve_sylvester
        solve_continuous_lyapunov solve_discrete_lyapunov sorted_schur qr_lstsq ldl_factor ldl_solve
    """.split()  # noqa: SIM905
    names = {f"shoal_{op}{kind}" for op in operations for kind in ("", "_scratch")}
    native_only = """
        tridiagonal_solve csr_matmul coo_matmul csr_todense coo_todense csr_fromdense coo_fromdense
        csr_tocoo coo_tocsr threefry2x32 threefry2x32_legacy random_key random_split random_bits
        random_uniform random_normal eigh_cotangent dense_matmul from_eigh expm_frechet
        expmh_frechet logmh_frechet powmh_frechet funmh_frechet polar_frechet solve_commutator
        grouped
    """.split()  # noqa: SIM905
    names |= {f"shoal_{op}" for op in native_only}
    registrations = shoal_jax.registrations()
    assert "cpu" in registrations
    assert set(registrations) <= {"cpu", "CUDA", "ROCM"}
    assert all(set(targets) == names for targets in registrations.values())


@jax_spaces
def test_a_target_called_by_hand_checks_its_call(jax, space):
    x = space.put(np.diag([1.0, 2.0]))

    def eigvals(version, length):
        results = [jax.ShapeDtypeStruct((length,), "complex128"), jax.ShapeDtypeStruct((), "int32")]
        target = jax.ffi.ffi_call("shoal_eig", results)
        return space.get(target(x, version=np.int32(version), vectors=False)[0])

    assert sorted(eigvals(1, 2).real) == [1, 2]
    with pytest.raises(
        (RuntimeError, ValueError), match="expected a call of a version up to 1, got 2"
    ):
        eigvals(2, 2)
    with pytest.raises((RuntimeError, ValueError), match="expected result 0 to hold 32 bytes"):
        eigvals(1, 1)
