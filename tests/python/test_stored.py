"""What users stored with a release still runs or opens."""

import json
from pathlib import Path

import numpy as np
import pytest
from answers import matrices
from spaces import only
from stored.programs import PROGRAMS

from shoal.cli import main

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("stored/*/bench.json"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@only("jax-cpu", "jax-gpu")
@pytest.mark.parametrize("name", PROGRAMS)
def test_an_exported_program_gives_todays_results(jax, space, release, name):
    pytest.importorskip("shoal.jax")
    function, shape, dtype = PROGRAMS[name]
    stored = release / f"{name}.{space.device.partition(':')[0]}.jax"
    if not stored.exists():
        pytest.skip(f"nothing was exported for {space.device}")
    program = jax.jit(jax.export.deserialize(bytearray(stored.read_bytes())).call)
    tolerance = np.finfo(dtype).eps ** 0.6
    for seed in range(3):  # XLA replays a command buffer from the second call on
        a = space.put(matrices(shape, dtype, seed))
        for found, expected in zip(program(a), function(a), strict=True):
            np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


@only("jax-cpu", "jax-gpu")
@pytest.mark.parametrize("workspaces", [[], [(2, 8)]], ids=["none", "too small"])
def test_a_stored_call_gets_the_room_that_todays_kernel_wants(jax, space, release, workspaces):
    pytest.importorskip("shoal.jax")
    n, of = 300, jax.ShapeDtypeStruct
    results = [of((2, n, n), "float64"), of((2,), "int32"), *(of(s, "uint8") for s in workspaces)]
    call = jax.ffi.ffi_call("shoal_inv", results)
    program = jax.jit(lambda a: call(a * 2, version=np.int32(1))[0] * 2)
    for seed in range(3):
        a = matrices((2, n, n), seed=seed)
        np.testing.assert_allclose(space.get(program(space.put(a))) @ a, [np.eye(n)] * 2, atol=1e-8)


def test_a_result_file_holds_what_todays_does(release, tmp_path):
    assert main(["eig", str(release / "matrices.npy"), "-o", str(tmp_path / "eig.npz")]) == 0
    with np.load(release / "eig.npz") as stored, np.load(tmp_path / "eig.npz") as made:
        assert stored.files == made.files
        assert stored["operation"] == made["operation"]
        for key in set(stored.files) - {"operation"}:
            np.testing.assert_allclose(stored[key], made[key], atol=1e-12, strict=True)


def keys_of(value, path=()):
    if isinstance(value, dict):
        return {path}.union(*(keys_of(inner, (*path, key)) for key, inner in value.items()))
    items = value if isinstance(value, list) else []
    return {path}.union(*(keys_of(item, path) for item in items))


def test_a_report_has_no_key_that_todays_lacks(release, tmp_path):
    stored = json.loads((release / "bench.json").read_text())
    line = (
        "bench --ops eigh tridiagonal --shapes 16x4x4 --dtypes float64 --peers lapack --device cpu"
    )
    assert main([*line.split(), "--budget", "0.01", "-o", str(tmp_path / "bench.json")]) == 0
    made = json.loads((tmp_path / "bench.json").read_text())
    assert stored["format_version"] == made["format_version"]
    assert keys_of(stored) <= keys_of(made)
