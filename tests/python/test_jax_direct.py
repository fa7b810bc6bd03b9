"""Functions of several operands under JAX's transformations."""

import re

import numpy as np
import pytest
from answers import assert_same_bits, fetch
from direct import CASES, N, assert_close, each_case
from lowering import COLLECTIVES, cpu_mesh
from spaces import only

from shoal import linalg

pytestmark = pytest.mark.usefixtures("jax")
shoal_jax = pytest.importorskip("shoal.jax", exc_type=ModuleNotFoundError)

jax_spaces = only("jax-cpu", "jax-gpu")


def custom_call(jax, function, *shapes, platform="cpu"):
    """The shapes of the operands of the one call to shoal."""
    traced = jax.jit(function).trace(*(jax.ShapeDtypeStruct(s, "float32") for s in shapes))
    text = traced.lower(lowering_platforms=(platform,)).as_text()
    (types,) = re.findall(r"custom_call @shoal_.* : \((.*)\) ->", text)
    return re.findall(r"tensor<([\dx]*)xf32>", types)


@jax_spaces
@each_case("solve several", "lu_solve", "qr pinned", "lstsq", "eigh")
@pytest.mark.parametrize("mapped", ["first", "last", "all"])
def test_vmap_over_some_operands(jax, space, case, mapped):
    last = len(case.makers) - 1
    is_mapped = [mapped in ("all", "last" if i == last else "first") for i in range(last + 1)]
    operands = case.operands([(3,) if flag else () for flag in is_mapped])
    axes = [-1 if flag else None for flag in is_mapped]
    moved = [np.moveaxis(a, 0, -1) if axis else a for a, axis in zip(operands, axes, strict=True)]
    case.check(space, operands, jax.jit(jax.vmap(case.function, axes))(*map(space.put, moved)))


@jax_spaces
def test_vmap_around_a_call_that_broadcasts(jax, space):
    a, b = CASES["solve"].operands([(2, 1), (3,)])
    for function in (
        jax.vmap(linalg.solve, (0, None)),
        jax.vmap(
            lambda a, b: jax.vmap(linalg.solve, (None, 0))(a, b[..., 0])[..., None], (0, None)
        ),
    ):
        CASES["solve"].check(space, [a, b], function(space.put(a[:, 0]), space.put(b)))


@pytest.mark.parametrize("platform", ["cpu", "cuda", "rocm"])
def test_a_shared_operand_is_not_spread_on_one_device(jax, platform):
    def operands(function, *shapes):
        return custom_call(jax, function, *shapes, platform=platform)

    assert operands(linalg.solve, (3, 3), (7, 3, 1)) == ["3x3", "1x3x7"]
    assert operands(jax.vmap(linalg.solve, (None, 0)), (3, 3), (7, 3)) == ["3x3", "1x3x7"]
    assert operands(linalg.solve, (1, 3, 3), (7, 3, 2)) == ["3x3", "7x3x2"]
    assert operands(linalg.solve, (7, 3, 3), (3,)) == ["7x3x3", "3x1"]


@jax_spaces
@each_case("solve", "lu_solve adjoint", "det", "lstsq")
def test_xla_adds_no_transposes_or_copies(jax, space, case):
    compiled = jax.jit(case.function).lower(*map(space.put, case.operands((3,)))).compile()
    assert "shoal_" in compiled.as_text()
    assert not re.search(r"\b(transpose|copy|fusion)\(", compiled.as_text())


@only("jax-gpu")
@each_case("qr pinned", "cholesky", "lu_solve", "solve", "lstsq", "eigh")
def test_command_buffers_are_replayed_on_new_data(jax, space, case):
    options = {"xla_gpu_graph_min_graph_size": 1}
    compiled = jax.jit(case.function, compiler_options=options)
    stacks = case.operands((4, 2))
    for operands in zip(*stacks, strict=True):
        arrays = [space.put(a) for a in operands]
        assert_same_bits(space, compiled(*arrays), case.function(*arrays))


@only("jax-cpu")
@pytest.mark.parametrize("mode", ["Auto", "Explicit", "shard_map"])
@pytest.mark.parametrize(
    ("name", "batches"),
    [
        ("lu_solve", [(2, 4)] * 3),
        ("solve", [(), (2, 4)]),
        ("lstsq", [(2, 4), ()]),
        ("slogdet", [(2, 4)]),
        ("pivots_to_permutation size", [(2, 4)]),
    ],
    ids=str,
)
def test_a_sharded_batch_stays_sharded(jax, space, mode, name, batches):
    mesh = cpu_mesh(jax, "Explicit" if mode == "Explicit" else "Auto")
    function, operands = CASES[name].function, CASES[name].operands(batches)
    specs = tuple(jax.P("x", "y") if batch else jax.P() for batch in batches)
    if mode == "shard_map":
        function = jax.shard_map(function, mesh=mesh, in_specs=specs, out_specs=jax.P("x", "y"))
    arrays = jax.device_put(operands, [jax.NamedSharding(mesh, spec) for spec in specs])
    compiled = jax.jit(function).lower(*arrays).compile()
    assert not re.search(COLLECTIVES, compiled.as_text())
    result = compiled(*arrays)
    assert all(x.addressable_shards[0].data.shape[:2] == (1, 2) for x in jax.tree.leaves(result))
    CASES[name].check(space, operands, result)


def test_a_result_varies_over_the_mesh_if_any_operand_does(jax):
    mesh, specs = cpu_mesh(jax, "Auto"), (jax.P(), jax.P("x"))
    replicated = jax.shard_map(linalg.solve, mesh=mesh, in_specs=specs, out_specs=jax.P())
    with pytest.raises(ValueError, match="replicat"):
        jax.eval_shape(replicated, np.ones((1, 3, 3)), np.ones((2, 3, 1)))


def test_arrays_committed_to_different_devices_are_refused(jax):
    a, b = (jax.device_put(np.eye(2), device) for device in cpu_mesh(jax, "Auto").devices[0])
    with pytest.raises(ValueError, match=r"^solve: expected arrays on one device, got a on"):
        linalg.solve(a, b)


@only("jax-cpu")
def test_export_with_a_symbolic_batch(jax, space):
    allowed = map(jax.export.DisabledSafetyCheck.custom_call, shoal_jax.registrations()["cpu"])
    export = jax.export.export(
        jax.jit(linalg.solve), platforms=["cpu"], disabled_checks=list(allowed)
    )
    shapes = (N, N), jax.export.symbolic_shape(f"b, {N}, 1")
    exported = export(*(jax.ShapeDtypeStruct(shape, "float64") for shape in shapes))
    operands = CASES["solve"].operands([(), (3,)])
    CASES["solve"].check(space, operands, exported.call(*map(space.put, operands)))


@jax_spaces
def test_a_target_called_by_hand_checks_its_operands(jax, space):
    def solve(*operands):
        results = [jax.ShapeDtypeStruct((2, 3, 1), "float64"), jax.ShapeDtypeStruct((2,), "int32")]
        target = jax.ffi.ffi_call("shoal_solve", results)
        return fetch(space, target(*map(space.put, operands), version=np.int32(1)))

    a, b = 2 * np.eye(3), np.ones((2, 3, 1))
    assert_close(solve(a, b), [b / 2, np.zeros(2, np.int32)])
    for operands, message in [
        ([a], "2 operands, got 1"),
        ([a, b.astype("f")], "b of float64"),
        ([a, b[0, :, 0]], "b to have more dimensions"),
        ([a, b[:, :2]], "b to have 3 rows"),
        ([a[None], b], "b to have the other operands' batch dimensions"),
    ]:
        with pytest.raises((RuntimeError, ValueError), match=f"solve: expected {message}"):
            solve(*operands)
