"""`shoal svd` and `svdvals`."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from shoal.cli import inputs, problems


def load():
    with np.load("out.npz") as archive:
        return dict(archive)


@pytest.mark.parametrize("sides", [(7, 4), (4, 7)])
@pytest.mark.parametrize("command", ["svd", "svd --full", "svd --values-only", "svdvals"])
def test_results_of_a_stack(cli, device_name, monkeypatch, command, sides):
    monkeypatch.setattr(problems, "_matrices_per_call", lambda extent, device: 4)
    a = np.random.default_rng(1).standard_normal((2, 5, *sides, 2)) @ [1, 1j]
    np.save("a.npy", a)
    outcome = cli(f"{command} a.npy -o out.npz --backend native --device {device_name}")
    assert (outcome.status, outcome.err) == (0, "")
    assert outcome.field("input") == f"a.npy: 10 matrices, {sides[0]} x {sides[1]}, complex128"
    assert outcome.field("route").startswith("native, ")
    results = load()
    expected = np.linalg.svd(a, full_matrices="--full" in command)
    s = results.pop("s")
    assert abs(s - expected.S).max() < 1e-13
    assert results["operation"] == ("svdvals" if "val" in command else "svd")
    if "val" not in command:
        u, vh = results.pop("u"), results.pop("vh")
        assert (u.shape, vh.shape) == (expected.U.shape, expected.Vh.shape)
        assert abs((u[..., :4] * s[..., None, :]) @ vh[..., :4, :] - a).max() < 1e-13
        for name in ("residual", "orthogonality"):
            assert 0 < float(outcome.field(f"worst {name}").split()[0]) < 30
    assert set(results) == {"format_version", "operation", "info"}


@pytest.mark.parametrize("scale", [1, 1e300, 1e-300])
def test_the_summary_at_any_scale(cli, scale):
    np.save("a.npy", scale * np.array([[3.0, 0], [4, 0], [0, -2]]))
    outcome = cli("svd a.npy")
    assert outcome.field("largest singular value") == f"{5 * scale:g}"
    assert outcome.field("smallest singular value") == f"{2 * scale:g}"
    assert outcome.field("rank").startswith("2 of 2 ")
    assert outcome.field("condition number") == "2.5"
    assert "warning" not in outcome.out


def test_the_ranks_of_a_stack(cli):
    np.save("a.npy", [np.ones((4, 3)), np.eye(4, 3), np.zeros((4, 3))])
    outcome = cli("svdvals a.npy")
    assert outcome.field("rank").startswith("0 to 3 of 3 ")
    assert outcome.field("condition number") == "inf (the worst)"


@pytest.mark.parametrize("wide", [False, True])
def test_a_very_long_matrix_is_thin_unless_full_is_asked_for(cli, monkeypatch, wide):
    monkeypatch.setattr(inputs, "host_memory", lambda: 2**28)
    a = (np.random.default_rng(0).standard_normal((200_000, 3)) * [1, 0.1, 0.01]).astype("float32")
    np.save("a.npy", a.T if wide else a)
    outcome = cli("svd a.npy -o out.npz")
    assert outcome.status == 0
    assert outcome.field("rank").startswith("3 of 3 ")
    assert load()["u"].size + load()["vh"].size == a.size + 9
    assert cli("svd a.npy --full").refused("it needs less without --full")


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 4, 3), (2, 0, 3)])
@pytest.mark.parametrize("full", [False, True])
def test_empty_matrices(cli, device_name, shape, full):
    np.save("a.npy", np.zeros(shape))
    assert cli(f"svd a.npy -o out.npz --device {device_name}", *["--full"] * full).status == 0
    expected = np.linalg.svd(np.zeros(shape), full_matrices=full)
    for name, output in zip(("u", "s", "vh"), expected, strict=True):
        assert np.array_equal(load()[name], output)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("sides", [(5, 2), (2, 5)])
def test_a_rectangular_matrix_market_file(cli, sides, sparse):
    a = np.random.default_rng(0).standard_normal(sides)
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_array(a) if sparse else a)
    assert cli("svd a.mtx -o out.npz").status == 0
    results = load()
    assert abs(results["u"] * results["s"] @ results["vh"] - a).max() < 1e-14


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("symmetric\n3 2 1", "the banner says symmetric, but it is not square"),
        ("general\n65537 70000 1", "the limit is 65,536"),
        (f"general\n1 {2**30 + 1} 1", "the limit is 1,073,741,824"),
    ],
)
def test_impossible_sizes_are_refused_before_the_entries_are_read(cli, header, cause):
    Path("a.mtx").write_text(f"%%MatrixMarket matrix coordinate real {header}\nnever read\n")
    assert cli("svd a.mtx").refused(cause)


@pytest.mark.parametrize("name", ["ash219", "lp_afiro", "gent113"])
def test_the_rank_of_public_matrices(cli, public_data, name):
    path = public_data / "matrices" / f"{name}.mtx"
    rank = np.linalg.matrix_rank(scipy.io.mmread(path, spmatrix=False).toarray())
    outcome = cli("svd", path)
    assert outcome.field("rank").startswith(f"{rank} of ")
    assert "warning" not in outcome.out
