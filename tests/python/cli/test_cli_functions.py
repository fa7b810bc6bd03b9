"""The commands for matrix functions and equations, `schur --sort`, and their benchmarks."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
from answers import adjoint, matrices

from shoal.cli import inputs, problems
from shoal.cli.bench import cases
from shoal.cli.bench.matrices import generate
from shoal.cli.devices import Device
from shoal.cli.operations import FUNCTIONS, OPERATIONS, Operand

EQUATIONS = "solve_continuous_lyapunov", "solve_discrete_lyapunov"
JORDAN = np.eye(6) + np.eye(6, k=1)
BASIS = np.linalg.qr(matrices((6, 6)))[0]


def save(**arrays):
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-11)


def passes(outcome):
    checked = "under the usual bound" in outcome.out and "warning" not in outcome.out
    return (outcome.status, outcome.err, checked) == (0, "", True)


@pytest.fixture
def run(cli, device_name, monkeypatch):
    """Runs a command that must pass its check, a few matrices at a time, and gives its results."""
    monkeypatch.setattr(problems, "_matrices_per_call", lambda extent, device: 4)

    def run(line, *names):
        outcome = cli(f"{line} -o out.npz --device {device_name}")
        assert passes(outcome), outcome
        with np.load("out.npz") as results:
            assert set(results) == {*names, "info", "format_version", "operation"}
            assert (results["format_version"], results["operation"]) == (1, line.split()[0])
            return [results[name] for name in names]

    return run


@pytest.mark.parametrize("name", ["expm", "sqrtm", "logm"])
def test_a_function_of_general_and_of_hermitian_matrices(run, name):
    g = matrices((6, 4, 4), "complex128")
    save(a=g, upper=np.triu(g @ adjoint(g)))
    for line, a in [("a.npy", g), ("upper.npy --hermitian --triangle upper", g @ adjoint(g))]:
        assert_close(*run(f"{name} {line}", "x"), [getattr(scipy.linalg, name)(m) for m in a])


def test_a_power_with_a_floor(run):
    save(a=BASIS * [-1, 0, 1, 16, 81, 256] @ BASIS.T)
    (x,) = run("powmh a.npy --power -0.25 --floor 0.0625", "x")
    assert_close(x, BASIS / [0.5, 0.5, 1, 2, 3, 4] @ BASIS.T)


@pytest.mark.parametrize("shape", [(5, 3), (3, 5)])
@pytest.mark.parametrize("side", ["left", "right"])
def test_polar(run, shape, side):
    save(a=(a := matrices(shape, "complex128")))
    found = run(f"polar a.npy --side {side}", "u", "p")
    for ours, theirs in zip(found, scipy.linalg.polar(a, side), strict=True):
        assert_close(ours, theirs)


def test_the_nearest_rotation(run):
    save(a=np.diag([3.0, -2, 1]))
    assert_close(run("polar a.npy --proper", "u", "p")[0], np.diag([1, -1, -1]))


def test_sylvester_broadcasts_and_promotes_three_arrays_of_one_file(run):
    a, b, q = matrices((2, 1, 3, 3)), matrices((3, 4, 4)), matrices((3, 4), "complex64")
    np.savez("s.npz", A=a, B=b, Q=q)
    (x,) = run("solve_sylvester s.npz s.npz s.npz --key A --key-b B --key-q Q", "x")
    assert_close(a @ x + x @ b, np.broadcast_to(q, (2, 3, 3, 4)))


@pytest.mark.parametrize("name", EQUATIONS)
def test_lyapunov_with_q_in_a_text_file(run, name):
    save(a=(a := matrices((5, 2, 2), "complex128")))
    text = "\ufeff%%MatrixMarket matrix array real symmetric\r\n2 2\r\n1\r\n2\r\n3\r\n"
    Path("q.mtx").write_bytes(text.encode())
    q = np.array([[1, 2], [2, 3]], complex)
    assert_close(*run(f"{name} a.npy q.mtx", "x"), [getattr(scipy.linalg, name)(m, q) for m in a])


@pytest.mark.parametrize("output", ["real", "complex"])
@pytest.mark.parametrize("sort", ["lhp", "rhp", "iuc", "ouc"])
def test_a_sorted_schur_form(cli, sort, output):
    save(a=(a := matrices((6, 7, 7)) / 2))
    outcome = cli(f"schur a.npy --sort {sort} -o out.npz", *["--complex"] * (output == "complex"))
    assert passes(outcome), outcome
    counts = [scipy.linalg.schur(m, output, sort=sort)[2] for m in a]
    with np.load("out.npz") as results:
        t, z, count = results["t"], results["z"], results["count"]
    assert (count.tolist(), np.iscomplexobj(t)) == (counts, output == "complex")
    assert outcome.field("sorted first") == f"{min(counts)} to {max(counts)}"
    for wrong in (count - 1, count + 1):
        errors = OPERATIONS["schur"].errors(a, t, z, wrong, sort=sort)["residual"]
        assert (errors[(wrong >= 0) & (wrong <= 7)] > 30).all()


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize(
    ("command", "a"),
    [
        ("expm", BASIS @ (30 * np.eye(6, k=1)) @ BASIS.T),
        ("expm", 1e3 * (BASIS - BASIS.T)),
        ("expm", BASIS - 1e4 * np.eye(6)),
        ("expm", BASIS + 80 * np.eye(6)),
        ("expm", 1e-30 * BASIS),
        ("sqrtm", BASIS @ (JORDAN - 0.7 * np.eye(6)) @ BASIS.T),
        ("sqrtm", BASIS * (-1 + 0.1j) * 1e30),
        ("sqrtm --hermitian", BASIS * [0, 0, 0, 1, 2, 3] @ BASIS.T),
        ("sqrtm", np.zeros((3, 3))),
        ("logm", BASIS @ (JORDAN - 0.7 * np.eye(6)) @ BASIS.T),
        ("logm", -JORDAN + 0j),
        ("logm", [[-1.5, 0.5 + 1e-12j], [-0.5, -0.5]]),
        ("expm", [[3.55, -0.69], [-0.68, 3.4]]),
        ("logm", np.eye(6) + 1e-7 * BASIS),
        ("logm --hermitian", BASIS * [-1, -2, 1e-5, 1, 2, 3] @ BASIS.T * (1e-30 + 0j)),
        ("powmh --power 0.5", BASIS * [0, 0, 0, 1, 2, 3] @ BASIS.T),
        ("powmh --power -2", BASIS * np.logspace(0, -5, 6) @ BASIS.T),
        ("powmh --power -1 --floor 1e-4", BASIS * [0, 0, 2e-4, 1, 2, 3] @ BASIS.T),
        ("powmh --power 0.3", BASIS * [-1, -2, 1, 1, 2, 3] @ BASIS.T * (1e30 + 0j)),
        ("powmh --power 2", np.zeros((3, 3))),
        ("polar", np.ones((3, 5)) * 1e-30),
        ("polar --proper", [[-2.0]]),
        ("solve_sylvester a.npy a.npy", 1e30 * JORDAN),
        ("solve_discrete_lyapunov a.npy", 1e30 * JORDAN),
        ("solve_discrete_lyapunov a.npy", 1e-30 * JORDAN),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_right_answers_to_hard_problems_pass(cli, command, a, precision):
    save(a=a)
    outcome = cli(f"{command} a.npy --precision {precision}")
    assert passes(outcome), outcome


@pytest.mark.parametrize(
    ("name", "arrays", "options"),
    [
        ("sqrtm", [[4, 1], [-2, 1]], {}),
        ("sqrtm", [[1, 0], [-1, 0]], {}),
        ("sqrtm", [[1, 1], [0, 0]], {}),
        ("logm", [[1, 1], [2j * np.pi, 0]], {}),
        ("logm", [[1, 1], [1e20, 1e20]], {}),
        ("logm", [[1, 1], [-1e20, -1e20]], {}),
        ("expm", [[1, 1], [0, 0]], {}),
        ("powmh", [[4, 1], [2, -1]], {"p": 0.5}),
        ("powmh", [[4, 1], [2, 1]], {"p": 0.5, "floor": 2}),
        ("polar", [[2, 1], [1, -1], [2, -1]], {}),
        ("polar", [[2, -1], [1, -1], [2, 1]], {"proper": True}),
        ("polar", [[2, -1], [-1, -1], [-2, 1]], {"proper": True}),
    ],
)
def test_another_branch_or_a_wild_answer_is_caught(name, arrays, options):
    stacks = (np.diag(np.add(diagonal, 0.0))[None] for diagonal in arrays)
    with np.errstate(all="ignore"):
        assert max(OPERATIONS[name].errors(*stacks, **options).values()) > 30


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("expm large.npy", "the exponential overflows"),
        ("sqrtm stack.npy", "negative eigenvalue (save such a one as complex), or is singular and"),
        ("logm stack.npy", "overflows at [1] [2]"),
        ("powmh stack.npy --power -1", "(--floor raises those) at [2]"),
        ("solve_sylvester eye.npy stack.npy eye.npy", "the equation is singular"),
        *((f"{name} stack.npy eye.npy", "the equation is singular") for name in EQUATIONS),
        ("solve_sylvester eye.npy eye.npy nan.npy", "NaN or infinity in the input"),
        ("expm large.npy --hermitian", "Use shoal expm without --hermitian, or read one triangle"),
        ("powmh large.npy --power 2", "the matrix is not symmetric"),
        ("expm eye.npy --triangle lower", "--triangle goes with --hermitian"),
        ("powmh eye.npy --power nan", "expected a finite power"),
        ("polar wide.npy --proper", "expected a real square matrix"),
        ("polar long.npy", "it needs less with the other --side"),
        ("solve_sylvester eye.npy wide.npy eye.npy", "wide.npy: the matrix is not square"),
        ("solve_sylvester eye.npy one.npy wide.npy", "2 x 1 to go with A and B, got shape (1, 2);"),
        ("solve_sylvester eye.npy stack.npy four.npy", "(4,) does not go with B's of (3,)"),
        ("solve_sylvester one.npy huge.mtx one.npy", "huge.mtx: too large"),
        ("solve_discrete_lyapunov eye.npy one.npy", "one.npy: expected 2 x 2 to go with A,"),
        ("solve_discrete_lyapunov eye.npy out.npz", "it is the input file"),
    ],
)
def test_a_failure_names_its_cause_and_spares_old_results(cli, monkeypatch, line, cause):
    monkeypatch.setattr(inputs, "host_memory", lambda: 2**28)
    save(eye=np.eye(2), stack=[np.eye(2), -np.eye(2), np.zeros((2, 2))], nan=np.diag([1, np.nan]))
    save(large=[[1e3, 1], [2, 1]], wide=[[1, 2]], one=[[1]], four=np.ones((4, 2, 2)))
    save(long=np.ones((1, 9000)))
    Path("huge.mtx").write_text("%%MatrixMarket matrix coordinate real general\n9000 9000 0\n")
    Path("out.npz").write_text("old")
    outcome = cli(f"{line} -o out.npz")
    assert outcome.refused(cause), outcome
    assert Path("out.npz").read_text() == "old"


def test_a_matrix_outside_the_domain_keeps_its_info(cli):
    save(a=[[[4.0]], [[-4.0]]])
    assert cli("sqrtm a.npy -o out.npz --keep-failed").status == 1
    with np.load("out.npz") as results:
        assert results["info"].tolist() == [0, -3]
        np.testing.assert_equal(results["x"].ravel(), [2, np.nan])


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3)])
def test_empty_input(cli, shape):
    save(a=np.zeros(shape))
    lines = ["expm", "sqrtm", "logm", "powmh --power 2", "polar", "schur --sort lhp"]
    for line in [*lines, "solve_sylvester a.npy a.npy", *(f"{name} a.npy" for name in EQUATIONS)]:
        assert cli(f"{line} a.npy -o out.npz").status == 0
        assert np.load("out.npz")["info"].shape == shape[:-2]


def test_the_default_cases_of_the_benchmark():
    def chosen(ops, dtypes=None):
        return [*map(str, cases.choose_cases(ops, dtypes, None, Device("cuda:0", "", 0)))]

    assert {"expm complex128 16x512x512", "polar float32 16x768x768"} < {*chosen(FUNCTIONS)}
    shapes = "65536x4x4", "4096x32x32", "256x128x128"
    assert chosen(["logm"], ["complex64"]) == [f"logm complex64 {shape}" for shape in shapes]


def test_every_matrix_of_the_benchmark_has_a_real_logarithm():
    shape = cases.Shape(4096, 1, 1)
    (a,) = generate("normal", Operand.SQUARE, "float64", shape, 0, "logm").whole()
    assert (a.min(), np.median(a)) == (pytest.approx(0.1), pytest.approx(2, abs=0.1))


@pytest.mark.parametrize("on_gpu", [False, True])
@pytest.mark.parametrize("name", ["jax", "torch"])
def test_the_benchmark_with_gradients_and_its_table(cli_process, request, name, on_gpu):
    pytest.importorskip(name)
    device = request.getfixturevalue("gpu_name") if on_gpu else "cpu"
    # JAX takes seconds to compile each case.
    ops = ["powmh_gradient"] if name == "jax" else FUNCTIONS
    line = f"bench --ops {'functions' if ops is FUNCTIONS else ops[0]} --shapes 1x4x4 --budget 1e-9"
    line += " --graph" * (on_gpu and name == "torch")
    outcome = cli_process(
        f"{line} --dtypes complex64 --device {device} --peers {name} --arrays {name}"
    )
    assert outcome.status == 0, outcome
    report = json.loads(Path("shoal-bench.json").read_text())
    assert {r["op"]: r["timings"][name]["status"] for r in report["results"]} == {
        op: "ok" if op.startswith(("expm", "powmh", "polar")) else "unsupported" for op in ops
    }

    tables = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/tables.py"))
    rows = tables["functions_table"](report).splitlines()[2:]
    cell = tables["time_and_speed_up"](next(r for r in report["results"] if "h_g" in r["op"]))
    assert len(rows) == len(ops)
    assert any(
        row.startswith(f"| `powmh` and its gradient | 1 of 4x4, complex64 | {cell}") for row in rows
    )
