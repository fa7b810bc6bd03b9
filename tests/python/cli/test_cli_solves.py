"""`shoal qr`, `lu`, `cholesky`, the solves, and the commands that take a second file."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.linalg
from answers import adjoint, matrices

from shoal.cli import inputs, problems

SINGULAR = [[1.0, 2], [2, 4]]


def save(**arrays):
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)


def saved(*names):
    with np.load("out.npz") as results:
        assert set(results) == {*names, "info", "format_version", "operation"}
        return [results[name] for name in names]


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-11, strict=True)


@pytest.fixture
def run(cli, device_name, monkeypatch):
    """Runs a command that must succeed with small residuals, a few matrices at a time."""
    monkeypatch.setattr(problems, "_matrices_per_call", lambda extent, device: 4)

    def run(line):
        outcome = cli(f"{line} -o out.npz --device {device_name}")
        assert (outcome.status, outcome.err) == (0, ""), outcome
        assert "under the usual bound" in outcome.field("worst residual")
        assert "warning" not in outcome.out
        return outcome

    return run


@pytest.mark.parametrize(("flag", "inner"), [("", 4), ("--full", 6)])
def test_qr(run, flag, inner):
    save(a=(a := matrices((2, 3, 6, 4), "complex128")))
    assert "rank" not in run(f"qr a.npy {flag}").out
    q, r = saved("q", "r")
    assert q.shape == (2, 3, 6, inner)
    assert_close(q @ r, a)


def test_pivoted_qr_tells_the_rank(run):
    save(a=(a := matrices((7, 2)) @ matrices((2, 5), seed=1)))
    assert run("qr a.npy --pivoting").field("rank").startswith("2 of 5")
    q, r, p = saved("q", "r", "p")
    assert_close(q @ r, a[:, p])


def test_lu_gives_what_scipy_solves_with(run):
    save(a=(a := matrices((6, 6))))
    run("lu a.npy")
    assert_close(scipy.linalg.lu_solve(saved("lu", "pivots"), a), np.eye(6))
    assert np.load("out.npz")["operation"] == "lu_factor"


def test_a_singular_matrix_has_lu_factors(run):
    save(a=[np.eye(2), SINGULAR])
    assert run("lu a.npy").field("singular").startswith("1 of 2")
    assert np.load("out.npz")["info"].tolist() == [0, 2]


def test_cholesky_of_one_triangle(cli, run):
    g = matrices((5, 4, 9), "complex128")
    save(a=np.triu(g @ adjoint(g)), general=matrices((3, 3)))
    assert cli("cholesky a.npy").refused("add --triangle upper")
    assert cli("cholesky general.npy").refused("Use shoal lu")
    run("cholesky a.npy --triangle upper")
    assert_close(*saved("l"), np.linalg.cholesky(g @ adjoint(g)))


@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [((5, 5), (5,)), ((6, 5, 5), (5,)), ((5, 5), (6, 5, 2)), ((2, 1, 5, 5), (3, 5, 1))],
)
def test_solve_broadcasts_and_promotes(run, a_shape, b_shape):
    a, b = matrices(a_shape, "float64"), matrices(b_shape, "complex64", seed=1)
    save(a=a, b=b)
    outcome = run("solve a.npy b.npy")
    assert_close(*saved("x"), np.linalg.solve(a, b))
    condition = float(outcome.field("condition number").split()[0].replace(",", ""))
    assert condition == pytest.approx(np.linalg.cond(a, 1).max(), rel=0.01)


def test_one_solution_is_shown(cli):
    np.savez("system.npz", A=[[2, 0], [0, 4]], rhs=[1, -6])
    assert cli("solve system.npz system.npz --key A --key-b rhs").field("x") == "0.5, -1.5"
    assert cli("solve system.npz system.npz --key A").refused("choose with --key-b from: A, rhs")


@pytest.mark.parametrize(("command", "columns"), [("inv", 5), ("pinv", 3), ("pinv", 8)])
def test_inverses(run, command, columns):
    save(a=(a := matrices((6, 5, columns), "complex128")))
    run(f"{command} a.npy")
    assert_close(*saved("x"), np.linalg.pinv(a))


def test_lstsq_of_deficient_rank(run):
    a, b = np.repeat(matrices((9, 2)), 2, axis=1), matrices((9,), seed=1)
    save(a=a, b=b)
    outcome = run("lstsq a.npy b.npy")
    x, rank = saved("x", "rank")
    assert_close(x, np.linalg.lstsq(a, b)[0])
    assert (rank, outcome.field("rank")) == (2, "2 of 4")
    assert float(outcome.field(r"largest \|b - A x\|")) == pytest.approx(np.linalg.norm(b - a @ x))


def test_rtol(cli):
    save(a=np.diag([1, 1e-3]), b=[1, 1])
    assert cli("lstsq a.npy b.npy --rtol 0").field("x") == "1, 1000"
    assert cli("lstsq a.npy b.npy --rtol 0.01").field("x") == "1, 0"
    assert cli("pinv a.npy --rtol -1").refused("rtol that is not negative")


@pytest.mark.parametrize(
    ("a", "text"),
    [
        ([[1, 2], [3, 4]], "-2"),
        (np.float32([[1, 2], [3, 4]]), "-2"),
        (SINGULAR, "0"),
        (np.diag([-2.5e300, 1e300]), "-2.5e+600"),
        (np.diag([1e-30, 3e-30]).astype("float32"), "3e-60"),
        (np.diag([3 + 4j, 2]), "6 + 8i"),
        (np.diag([3e200 + 4e200j, 1e200]), "(3 + 4i)e+400"),
    ],
)
def test_a_determinant_in_any_range(cli, a, text):
    save(a=a)
    outcome = cli("det a.npy -o out.npz")
    assert (outcome.status, outcome.field("determinant")) == (0, text)
    np.testing.assert_allclose(saved("sign", "logabsdet"), np.linalg.slogdet(a), rtol=1e-6)


def test_eigh_with_a_second_matrix(cli, run):
    g = matrices((6, 4, 9))
    a, b = g @ g.mT - 5, np.diag([1.0, 2, 3, 4]) + 0.5
    save(a=a, b=b)
    run("eigh a.npy b.npy")
    w, v = saved("w", "v")
    assert_close(a @ v, b @ v * w[:, None, :])
    assert cli("eigh a.npy b.npy --values-only -o out.npz").status == 0
    assert_close(*saved("w"), w)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("solve singular.npy two.npy", "the matrix is singular (pivot 2 is zero; shoal lstsq"),
        ("inv stack.npy", "(pivot 1 or 2 is zero; shoal pinv takes such a one) at [1] [2]"),
        ("cholesky singular.npy", "the matrix is not positive definite (leading minor of order 2)"),
        ("eigh eye.npy singular.npy", "B is not positive definite (leading minor of order 2)"),
        ("eigh eye.npy wide.npy", "wide.npy: the matrix is not square"),
        ("eigh eye.npy skew.npy", "skew.npy: the matrix is not symmetric"),
        ("eigh eye.npy --key-b b", "none is given"),
        ("solve wide.npy two.npy", "wide.npy: the matrix is not square"),
        ("solve eye.npy three.npy", "three.npy: expected 2 rows, as A has, got shape (3,)"),
        ("lstsq eye.npy wide.npy", "is it transposed?"),
        ("solve stack.npy vectors.npy", "save B in the shape (3, 2, 1)"),
        ("solve stack.npy four.npy", "a stack of (4,) does not go with A's of (3,)"),
        ("solve eye.npy nan.npy", "NaN or infinity in the input"),
        ("solve infinite.npy two.npy", "NaN or infinity in the input"),
        *((f"{name} nan.npy", "NaN or infinity") for name in ("qr", "lu", "det", "cholesky")),
        ("inv tiny.npy", "the result is not finite"),
    ],
)
def test_a_failure_names_its_cause_and_writes_nothing(cli, line, cause):
    save(eye=np.eye(2), singular=SINGULAR, stack=[np.eye(2), SINGULAR, np.zeros((2, 2))])
    save(two=[1, 2], three=[1, 2, 3], wide=[[1, 2]], vectors=np.ones((3, 2)))
    save(four=np.ones((4, 2, 1)), skew=[[0, 1], [-1, 0]], tiny=np.diag([1e-310, 1]))
    save(nan=np.diag([1, np.nan]), infinite=np.diag([1, np.inf]))
    outcome = cli(f"{line} -o out.npz")
    assert outcome.refused(cause), outcome
    assert not Path("out.npz").exists()


def test_a_matrix_that_is_singular_to_rounding_gets_a_warning(cli):
    save(a=scipy.linalg.hilbert(14), b=np.ones(14))
    assert "singular to rounding" in cli("solve a.npy b.npy").field("warning")


def test_a_b_that_could_be_a_stack_of_vectors_gets_a_warning(cli):
    save(a=matrices((3, 3, 3)), b=np.ones((3, 3)))
    outcome = cli("solve a.npy b.npy")
    assert outcome.status == 0
    assert "taken for a matrix" in outcome.err


def test_the_second_file_is_guarded_like_the_first(cli, monkeypatch):
    monkeypatch.setattr(inputs, "host_memory", lambda: 2**28)
    save(a=np.eye(2))
    np.savez("b.npz", b=[1, 2])
    Path("b.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 100000000 0\n")
    assert cli("solve a.npy b.npz -o b.npz").refused("it is the input file")
    assert cli("solve a.npy b.mtx").refused("b.mtx: too large")


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3)])
def test_empty_input(cli, shape):
    save(a=np.zeros(shape))
    for line in ("qr", "lu", "cholesky", "inv", "pinv", "det", "solve a.npy", "lstsq a.npy"):
        assert cli(f"{line} a.npy -o out.npz").status == 0
        assert np.load("out.npz")["info"].shape == shape[:-2]


def test_a_published_least_squares_problem(cli, public_data):
    a, b = (public_data / "matrices" / name for name in ("illc1033.mtx.gz", "illc1033_b.mtx"))
    assert cli("lstsq -o out.npz", a, b).field("rank") == "320 of 320"
    dense = scipy.io.mmread(a, spmatrix=False).toarray()
    expected = np.linalg.lstsq(dense, scipy.io.mmread(b, spmatrix=False))[0]
    np.testing.assert_allclose(saved("x", "rank")[0], expected, rtol=1e-7)
