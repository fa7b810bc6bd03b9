"""Results as printed, as JSON and as files of each format."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.io

import shoal
from shoal.cli import inputs
from shoal.cli.bench.race import Race
from shoal.cli.operations import OPERATIONS

ROTATION = np.array([[1.0, -2, 0], [2, 1, 0], [0, 0, -3]])
COMMANDS = {op.command.name or op.name: op.command for op in OPERATIONS.values() if op.command}
LOADERS = {
    ".npy": np.load,
    ".csv": lambda name: np.loadtxt(name, complex, delimiter=",", ndmin=2),
    ".mtx": lambda name: scipy.io.mmread(name, spmatrix=False),
}


def load(name):
    with np.load(name) as archive:
        return dict(archive)


def test_a_small_result_is_printed(cli):
    np.save("a.npy", ROTATION)
    assert cli("eigvals a.npy").out.endswith("\n\nw =\n  1 + 2i\n  1 - 2i\n      -3\n")
    np.save("a.npy", [[[2, 0], [1, 4]], [[1, 0], [0, -1]]])
    printed = "\nx[0] =\n     0.5      0\n  -0.125   0.25\n\nx[1] =\n"
    assert printed in cli("inv a.npy").out
    assert cli("lu a.npy").out.endswith("pivots =\n  0   1\n  0   1\n")
    assert cli("det a.npy").out.endswith("det =\n   8\n  -1\n")


def test_a_large_or_failed_result_is_not(cli):
    np.save("a.npy", np.eye(11))
    out = cli("eigh a.npy").out
    assert "w =" in out
    assert "v =" not in out
    np.save("a.npy", np.zeros((2, 2)))
    assert "x =" not in cli("inv a.npy").out


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_gives_json_and_a_main_result(cli, name):
    np.save("a.npy", [[2.0, 1], [1, 3]])
    files = ["a.npy"] * (1 + sum(not file.optional for file in COMMANDS[name].files))
    outcome = cli(f"{name} --json -o out.csv", *files, *["--power=2"] * (name == "powmh"))
    assert (outcome.status, outcome.err) == (0, "")
    told = json.loads(outcome.out)
    assert (told["matrices"], told["failed"], told["wrote"]) == (1, 0, ["out.csv"])
    main = np.ravel(next(iter(told["results"].values())))
    main = [complex(**x) if isinstance(x, dict) else x for x in main]
    assert LOADERS[".csv"]("out.csv").ravel().tolist() == main


def test_json_has_numbers(cli):
    Path("a.csv").write_text("x,y\n4,0\n0,0\n")
    told = json.loads(cli("svd a.csv --json --device cpu").out)
    notes = ["skipped the heading on line 1"]
    assert told["inputs"] == {"a": {"file": "a.csv", "shape": [2, 2], "notes": notes}}
    assert (told["operation"], told["device"], told["dtype"]) == ("svd", "cpu", "float64")
    assert (told["largest_singular_value"], told["rank"]) == (4, [1, 1])
    assert (told["condition_number"], told["worst_residual"]) == (None, 0)
    outcome = cli("inv a.csv --json -o x.npy")
    told = json.loads(outcome.out)
    assert (outcome.status, told["failed"], told["wrote"], told["results"]) == (1, 1, [], {})
    assert "singular" in told["error"]


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("suffix", [*LOADERS, ".mat"])
def test_results_come_back_exactly(cli, dtype, suffix):
    rng = np.random.default_rng(0)
    real, imaginary = rng.standard_normal((2, 5, 4)) * 10.0 ** rng.integers(-15, 15, (5, 4))
    np.save("a.npy", (real + 1j * imaginary if "complex" in dtype else real).astype(dtype))
    more = "" if suffix == ".mat" else f"--save u u{suffix} --save vh vh{suffix}"
    assert cli("svd a.npy -o all.npz").status == cli(f"svd a.npy -o s{suffix} {more}").status == 0
    for name in ("u", "s", "vh"):
        expected = load("all.npz")[name]
        path, key = ("s.mat", name) if suffix == ".mat" else (f"{name}{suffix}", None)
        theirs = scipy.io.loadmat(path)[name] if key else LOADERS[suffix](path)
        ours = inputs.read_matrices(Path(path), key, lambda *_: None, square=False, vector=True)
        for found in (theirs, ours):
            assert found.shape[0] == len(expected)
            assert np.array_equal(found.reshape(expected.shape), expected)


def test_a_stack_is_saved_as_matlabs_pages(cli, same):
    np.save("a.npy", np.random.default_rng(0).standard_normal((3, 3, 3)))
    assert cli("svd a.npy -o all.npz").status == cli("svd a.npy -o all.mat").status == 0
    stack, pages = load("all.npz"), scipy.io.loadmat("all.mat")
    assert (pages["operation"], pages["info"].shape) == ("svd", (1, 1, 3))
    assert np.array_equal(pages["u"][:, :, 1], stack["u"][1])
    assert np.array_equal(pages["s"][:, 0, 1], stack["s"][1])
    same("lu all.mat --key u", stack["u"])
    outcome = cli("svd a.npy -o s.csv")
    assert outcome.out.endswith("wrote s to s.csv; --save NAME OUT writes u or vh\n")
    assert np.array_equal(np.loadtxt("s.csv", delimiter=","), stack["s"])


@pytest.mark.parametrize("suffix", [*LOADERS, ".mat"])
def test_an_empty_result(cli, suffix):
    np.save("a.npy", np.zeros((0, 0)))
    assert cli(f"inv a.npy -o x{suffix}").status == 0
    assert Path(f"x{suffix}").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("inv a.npy -o old.csv", "it can hold one matrix, and x has the shape (2, 3, 3)"),
        ("eig a.npy -o old.csv --save u u.npy", "--save takes w, v, info"),
        ("eig a.npy -o old.csv --save v a.npy", "it is the input file"),
        ("eig a.npy -o old.csv --save info ./old.csv", "to one file"),
        ("eig a.npy --save v v.npz", "must end in .npy or .csv or .mtx"),
        ("det a.npy -o old.csv", "a determinant is out of the range of float64"),
    ],
)
def test_a_result_that_cannot_be_saved_changes_no_file(cli, line, cause):
    np.save("a.npy", [1e200 * ROTATION] * 2)
    Path("old.csv").write_text("old")
    assert cli(line).refused(cause)
    assert (sorted(os.listdir()), Path("old.csv").read_text()) == (["a.npy", "old.csv"], "old")


def shell(line, **variables):
    command = [
        "bash",
        "-o",
        "pipefail",
        "-c",
        line.replace("shoal", '"$0" -m shoal'),
        sys.executable,
    ]
    return subprocess.run(command, capture_output=True, env=os.environ | variables, check=False)


def test_standard_input_is_not_overwritten():
    Path("a.csv").write_text("1,2\n3,4\n")
    assert b"it is the input file" in shell("shoal inv - -o a.csv < a.csv").stderr
    assert Path("a.csv").read_text() == "1,2\n3,4\n"


@pytest.mark.parametrize("line", ["eig --help", "inv a.csv -o x.npy 2>&1"])
def test_a_closed_pipe_passes_in_silence(line):
    Path("a.csv").write_text("x,y\n2,0\n0,4\n")
    done = shell(f"shoal {line} | true", PYTHONUNBUFFERED="")
    assert (done.returncode, done.stderr) == (0, b"")
    assert "help" in line or np.load("x.npy").tolist() == [[0.5, 0], [0, 0.25]]


def test_a_full_disk_is_one_line():
    done = shell("shoal --version > /dev/full", PYTHONUNBUFFERED="")
    assert done.returncode == 1
    assert done.stderr == b"shoal: cannot write to standard output: No space left on device\n"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name", ["матрица", "行列", "आव्यूह", os.fsdecode(b"gr\xf6\xdfe")], ids=ascii
)
def test_a_name_in_any_script(cli, name):
    pytest.importorskip("matplotlib")
    np.save(f"{name}.npy", ROTATION)
    outcome = cli(f"eig {name}.npy -o {name}.mtx --plot {name}.svg")
    assert (outcome.status, outcome.err) == (0, "")
    assert Path(f"{name}.mtx").exists()
    title = "Eigenvalues of матрица.npy" if name == "матрица" else "Eigenvalues"
    assert f"<!-- {title} -->" in Path(f"{name}.svg").read_text("utf-8")


def test_the_version_loads_no_library():
    done = shell("shoal --version", PYTHONPROFILEIMPORTTIME="1")
    assert done.stdout == f"shoal {shoal.__version__}\n".encode()
    assert b"argparse" in done.stderr
    assert b"numpy" not in done.stderr


@pytest.mark.parametrize("module", ["typing", "argparse", "numpy"])
def test_ctrl_c_while_a_module_loads(module):
    script = (
        "import os, pkgutil, runpy, signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "press = lambda: os.kill(os.getpid(), signal.SIGINT)\n"
        f"sys.modules.pop({module!r}, None)\n"
        f"sys.addaudithook(lambda e, a: e == 'import' and a[0] == {module!r} and press())\n"
        "runpy.run_module('shoal', run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", script, "info"], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (-signal.SIGINT, b"")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_benchmark_keeps_its_cases_and_the_old_report(cli, monkeypatch, number):
    run_case, send, raised = Race._run_case, signal.raise_signal, []

    def stopped_at_the_third(race, kind, case, a):
        if case.op == "lu":
            send(number)
        return run_case(race, kind, case, a)

    monkeypatch.setattr(Race, "_run_case", stopped_at_the_third)
    monkeypatch.setattr(signal, "raise_signal", raised.append)
    line = "bench --ops eigh svd lu --shapes 2x3x3 --dtypes float64 --peers none --budget 1e-9"
    before = signal.getsignal(signal.SIGINT)
    try:
        for name in ("r.json", "r.part1.json"):
            signal.signal(signal.SIGINT, signal.default_int_handler)
            assert f"2 cases measured so far to {name}" in cli(f"{line} --device cpu -o r.json").err
            report = json.loads(Path(name).read_text())
            assert [result["op"] for result in report["results"]] == ["eigh", "svd"]
            assert (report["left_out"], report["interrupted"]) == (
                ["lu float64 2x3x3 normal"],
                True,
            )
            Path(name).write_text("old")
    finally:
        signal.signal(signal.SIGINT, before)
    assert (raised, Path("r.json").read_text()) == ([number] * 2, "old")
