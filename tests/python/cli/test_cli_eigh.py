"""`shoal eigh` and `eigvalsh`."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from shoal.cli import hermitian, problems

DTYPES = ["float32", "float64", "complex64", "complex128"]


def load():
    with np.load("out.npz") as archive:
        return dict(archive)


def general(shape, dtype="float64"):
    real, imaginary = np.random.default_rng(1).standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def symmetric(shape, dtype="float64"):
    g = general(shape, dtype)
    return g + g.conj().mT


@pytest.fixture(autouse=True)
def a_few_matrices_at_a_time(monkeypatch):
    monkeypatch.setattr(problems, "_matrices_per_call", lambda extent, device: 4)
    monkeypatch.setattr(hermitian, "_ENTRIES_AT_A_TIME", 150)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("command", ["eigh", "eigh --values-only", "eigvalsh"])
def test_results_of_a_stack(cli, device_name, command, dtype):
    a = symmetric((2, 5, 6, 6), dtype)
    np.save("a.npy", np.asfortranarray(a))
    outcome = cli(f"{command} a.npy -o out.npz --backend native --device {device_name}")
    assert (outcome.status, outcome.err) == (0, "")
    assert outcome.field("route").startswith("native, ")
    results = load()
    w, bound = results.pop("w"), 30 * 6 * np.finfo(dtype).eps * abs(a).max()
    assert w.dtype == a.real.dtype
    assert abs(w - np.linalg.eigvalsh(a)).max() < bound
    assert results["operation"] == ("eigh" if command == "eigh" else "eigvalsh")
    if command == "eigh":
        v = results.pop("v")
        assert abs((v * w[..., None, :]) @ v.conj().mT - a).max() < bound
        for name in ("residual", "orthogonality"):
            assert 0 < float(outcome.field(f"worst {name}").split()[0]) < 30
    assert set(results) == {"format_version", "operation", "info"}


@pytest.mark.parametrize("scale", [1, 1e300, 1e-300])
def test_the_summary_at_any_scale(cli, scale):
    np.save("a.npy", scale * np.array([[1.0, 3, 0], [3, 1, 0], [0, 0, 0.5]]))
    outcome = cli("eigh a.npy")
    assert outcome.field("smallest eigenvalue") == f"{-2 * scale:g}"
    assert outcome.field("largest eigenvalue") == f"{4 * scale:g}"
    assert outcome.field("signs") == "1 negative, 0 zero to rounding, 2 positive"
    assert outcome.field("condition number") == "8"


def test_the_summary_of_a_stack_gives_ranges(cli):
    np.save("a.npy", [np.diag([1.0, 2, 3]), np.diag([-1e-20, 1, -1])])
    outcome = cli("eigvalsh a.npy")
    assert outcome.field("signs") == "0 to 1 negative, 0 to 1 zero to rounding, 1 to 3 positive"
    assert outcome.field("condition number") == "1e+20 (the worst, singular to rounding)"


@pytest.mark.parametrize("command", ["eigh", "eigvalsh"])
@pytest.mark.parametrize(
    ("a", "cause"),
    [
        ([[1.0, 2], [3, 4]], "not symmetric: a[0, 1] is 2.0 and a[1, 0] is 3.0"),
        ([[1, 0], [3, 4]], "add --triangle lower"),
        ([[True, True], [False, True]], "add --triangle upper"),
        ([[0, 1e308], [-1e308, 0]], "It is skew-symmetric"),
        ([[1, 2j], [2j, 1]], "It is complex symmetric"),
        ([[1 + 1e-9j, 0], [0, 1]], "not Hermitian: a[0, 0] is 1.0 + 1e-09i"),
        ([[1e-300, 2e-300], [3e-300, 0]], "not symmetric"),
        ([[1, 1], [1 + 1e-12, 1]], "is 1.0 and a[1, 0] is 1.000000000001"),
        (np.float16([[1, 1], [1.01, 1]]), "not symmetric"),
        (np.ones((2, 3)), "not square"),
    ],
)
def test_a_matrix_that_is_not_hermitian_is_refused(cli, command, a, cause):
    np.save("a.npy", a)
    outcome = cli(f"{command} a.npy -o out.npz")
    assert outcome.refused(cause), outcome
    assert "a.npy" in outcome.err
    assert not Path("out.npz").exists()


def test_one_such_matrix_late_in_a_stack_is_named(cli):
    a = symmetric((2, 5, 6, 6))
    a[1, 4, 2, 5] += 1e-6
    np.save("a.npy", a)
    assert cli("eigh a.npy").refused("a[1, 4, 2, 5] is")


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_symmetric_up_to_rounding_will_do(cli, dtype, precision):
    q, w = np.linalg.qr(general((40, 40), dtype)).Q, np.linspace(-1, 1, 40)
    a = (q * w.astype(dtype)) @ q.conj().T
    assert not np.array_equal(a, a.conj().T)
    np.save("a.npy", a)
    outcome = cli(f"eigh a.npy -o out.npz --precision {precision}")
    assert (outcome.status, outcome.err) == (0, "")
    assert "warning" not in outcome.out
    assert abs(load()["w"] - w).max() < 1e-5


def test_half_precision_may_differ_in_its_last_place(cli):
    np.save("a.npy", np.float16([[1, 1], [1.001, 1]]))
    assert cli("eigh a.npy").status == 0


@pytest.mark.parametrize("filler", [0, np.nan, 1e300])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("triangle", ["lower", "upper"])
def test_a_named_triangle_is_all_that_is_read(cli, triangle, dtype, filler):
    a = general((7, 6, 6), dtype)
    read = np.tri(6, dtype=bool) if triangle == "lower" else np.tri(6, dtype=bool).T
    np.save("a.npy", np.where(read, a, filler))
    outcome = cli(f"eigh a.npy -o out.npz --triangle {triangle} --precision single")
    assert (outcome.status, outcome.err) == (0, "")
    assert "warning" not in outcome.out
    assert abs(load()["w"] - np.linalg.eigvalsh(a, triangle[0])).max() < 1e-4


@pytest.mark.parametrize("where", [(0, 5), (5, 0), (3, 3)])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_an_entry_that_is_not_finite_fails_its_matrix_in_either_triangle(cli, where, value):
    a = symmetric((7, 6, 6))
    a[5][where] = value
    np.save("a.npy", a)
    outcome = cli("eigh a.npy -o out.npz --keep-failed")
    assert outcome.refused("NaN or infinity in the input at [5]")
    assert load()["info"].tolist() == [0, 0, 0, 0, 0, -1, 0]
    assert np.isfinite(float(outcome.field("largest eigenvalue")))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("options", ["", "--triangle lower", "--triangle upper"])
@pytest.mark.parametrize(("dtype", "symmetry"), [(float, "symmetric"), (complex, "hermitian")])
def test_matrix_market_storage_stands_for_both_triangles(cli, dtype, symmetry, options, sparse):
    a = symmetric((5, 5), dtype)
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_array(a) if sparse else a, symmetry=symmetry)
    assert cli(f"eigh a.mtx -o out.npz {options}").status == 0
    w, v = load()["w"], load()["v"]
    assert abs(a @ v - v * w).max() < 1e-13


@pytest.mark.parametrize(
    ("kind", "entry", "cause"),
    [
        ("real skew-symmetric", "2 1 3", "It is skew-symmetric"),
        ("complex symmetric", "2 1 3 1", "It is complex symmetric"),
        ("complex hermitian", "1 1 3 1", "a[0, 0] is 3.0 + 1.0i"),
    ],
)
def test_matrix_market_storage_that_is_not_hermitian(cli, kind, entry, cause):
    Path("a.mtx").write_text(f"%%MatrixMarket matrix coordinate {kind}\n2 2 1\n{entry}\n")
    assert cli("eigh a.mtx").refused(cause)


def test_the_largest_eigenvalue_of_the_karate_club(cli, public_data):
    outcome = cli("eigh", public_data / "matrices" / "karate.mtx")
    assert outcome.field("largest eigenvalue") == "6.725697728"
    assert outcome.field("signs") == "12 negative, 10 zero to rounding, 12 positive"
