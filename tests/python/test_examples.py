"""The programs in examples/, run from their command lines."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import spaces
from scipy.spatial import KDTree

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def normals(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["", *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / "point_cloud_normals.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


def plane():
    """Points whose normal is (2, -1, 2) / 3."""
    return np.random.default_rng(0).uniform(size=(60, 2)) @ [[1, 2, 0], [0, 2, 1]]


@spaces.only("shoal-cpu", "shoal-gpu")
def test_the_normals_of_the_torus(normals, space):
    out = normals("-o", "out.xyz", "--device", space.device)
    points, found = np.hsplit(np.loadtxt("out.xyz"), 2)
    centres = points * [1, 1, 0] / np.hypot(points[:, :1], points[:, 1:2])
    angles = np.degrees(np.arccos(abs((found * (points - centres)).sum(axis=1) / 0.4).clip(0, 1)))
    assert np.median(angles) < 1
    assert angles.max() < 10
    assert float(re.search(r"degrees: median (\S+),", out)[1]) == round(np.median(angles), 2)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-30, 0), (1e30, 0), (1, 5e6)])
def test_a_plane_at_any_scale_and_far_from_the_origin(normals, scale, shift):
    points = scale * plane() + shift
    np.savetxt("in.xyz", points)
    normals("in.xyz", "-o", "out.xyz")
    written, found = np.hsplit(np.loadtxt("out.xyz"), 2)
    assert np.array_equal(written, points)
    assert abs(np.cross(found, [2, -1, 2])).max() < 1e-7
    assert np.allclose(np.linalg.norm(found, axis=1), 1)


def test_a_file_as_scanners_save_it(normals):
    np.savetxt("clean.xyz", plane())
    lines = Path("clean.xyz").read_text().replace(" ", "\t").replace("\n", " 255 0 0\r\n")
    Path("saved.xyz").write_bytes(f"\ufeff# x y z r g b\r\n{lines}\r\n".encode())
    for name in ("clean", "saved"):
        normals(f"{name}.xyz", "-o", f"{name}.out")
    assert Path("saved.out").read_text() == Path("clean.out").read_text()


def test_points_on_a_line_or_in_one_place_get_no_normal(normals):
    line = 100 + np.arange(20)[:, None] * [0.1, 0.2, 0.3]
    np.savetxt("in.xyz", np.vstack([plane(), line, np.full((20, 3), -50.1)]))
    assert "for 40 points" in normals("in.xyz", "-o", "out.xyz")
    assert np.isnan(np.loadtxt("out.xyz")[:, 3]).tolist() == [False] * 60 + [True] * 40


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", "", "the number of points, 0"),
        ("1 2 3\n" * 5, "", "the number of points, 5"),
        ("1 2 3\n" * 5, "--neighbours 2", "must be from 3"),
        ("1 2\n" * 20, "", "expected lines of x y z"),
        ("1,5 2,5 3,5\n" * 20, "", "'1,5'"),
        ("1 2 3\n1 nan 3\n" * 10, "", "point 2 is not finite"),
        ("1 2 3\n" * 20, "-o in.xyz", "it is the input file"),
        ("1 2 3\n" * 20, "--device tpu", "tpu"),
    ],
    ids=lambda value: ascii(value)[:16],
)
def test_bad_input_is_refused_with_the_cause(normals, content, options, cause):
    Path("in.xyz").write_text(content)
    with pytest.raises(SystemExit, match=cause):
        normals("in.xyz", *options.split())
    assert Path("in.xyz").read_text() == content


def test_a_scan_agrees_with_planes_fitted_by_lapack(normals, data_dir):
    assert "35,947 points" in normals(data_dir / "pointcloud/stanford_bunny.xyz", "-o", "out.xyz")
    points, found = np.hsplit(np.loadtxt("out.xyz"), 2)
    near = points[KDTree(points).query(points[::20], 16)[1]]
    fitted = np.linalg.svd(near - near.mean(axis=1, keepdims=True)).Vh[:, -1]
    assert abs(np.cross(found[::20], fitted)).max() < 1e-10


def run_alone(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("name", "framework", "tolerance"),
    [("shampoo", "torch", 1e-5), ("eigenproblem_gradients", "jax", 1e-10)],
)
def test_a_before_and_after(name, framework, tolerance):
    pytest.importorskip(framework)
    out = run_alone(EXAMPLES / f"{name}.py")
    assert (
        float(re.search(r"before: .* ms\nafter: .* ms\nrelative difference: (.*)", out)[1])
        < tolerance
    )


def test_the_pulses_that_are_found_make_a_cnot():
    pytest.importorskip("jax")
    out = run_alone(EXAMPLES / "quantum_gate.py")
    guess, found, distance = map(float, re.findall(r"(?m): (\S+)$", out))
    assert guess > 0.5
    assert abs(found) < 1e-9
    assert distance < 1e-4


def test_a_batch_stays_sharded_across_two_processes():
    pytest.importorskip("jax")
    out = run_alone(EXAMPLES / "sharded_batch.py")
    line = r"process (\d): 512 of 1024 matrices, by shoal: True, collectives: 0, .*: (\d.\de-\d\d)"
    residuals = dict(re.findall(line, out))
    assert sorted(residuals) == ["0", "1"]
    assert max(map(float, residuals.values())) < 30 * 8 * 8 * np.finfo("float32").eps


@pytest.mark.parametrize(
    "page",
    [
        page
        for page in (*EXAMPLES.parent.glob("*.md"), *EXAMPLES.parent.glob("docs/**/*.md"))
        if "```python" in page.read_text()
    ],
    ids=lambda page: page.stem,
)
def test_the_code_in_the_docs(page):
    source = "\n".join(re.findall(r"(?s)```python\n(.*?)```", page.read_text()))
    for framework in re.findall(r"(?m)^import (?:shoal\.)?(jax|torch)$", source):
        pytest.importorskip(framework)
    assert run_alone("-c", f"{source}\nprint('done')").endswith("done\n")
