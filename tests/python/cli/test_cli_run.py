"""shoal run, on programs that know nothing of shoal."""

import fnmatch
import os
import re
import signal
from pathlib import Path

import pytest

from shoal import _declining, _job, _native

NO_FRAMEWORK = "shoal: took no call: the program imported none of NumPy, JAX, PyTorch and CuPy\n"

JAX = """
import os
os.environ["JAX_ENABLE_X64"] = "1"
{first}
import jax
a = 2 * jax.numpy.eye(3)
print(jax.numpy.linalg.svdvals(a), a.dtype)
jax.lax.linalg.svd(a, algorithm=jax.lax.linalg.SvdAlgorithm.QR)
"""


@pytest.mark.parametrize("first", ["", "import shoal.jax"])
def test_a_jax_program(cli_process, first):
    pytest.importorskip("jax")
    Path("program.py").write_text(JAX.format(first=first))
    done = cli_process("run --cpu --report program.py")
    assert (done.status, done.out) == (0, "[2. 2. 2.] float64\n")
    taken, left = done.err.split("Left")
    assert re.search(r"jax +svd +float64 +\(3, 3\) +(native|auto) +1", taken)
    assert re.search(r"jax +svd +float64 +\(3, 3\) +algorithm= is given +1", left)


def test_a_pytorch_module(cli_process):
    pytest.importorskip("torch")
    Path("program.py").write_text(
        "import torch\na = 2 * torch.eye(2).repeat(9999, 1, 1)\n"
        "for _ in range(3): print(torch.linalg.det(a)[0].item())"
    )
    done = cli_process(f"run {'--cpu' * _declining.has_a_gpu()} --report -m program")
    assert (done.status, done.out) == (0, "4.0\n" * 3)
    assert re.search(r"torch +det +float32 +\(9999, 2, 2\) +native +3", done.err)
    assert "took no call" not in done.err


@pytest.mark.parametrize(
    ("flag", "has_a_gpu", "cpu"),
    [("", True, "none"), ("", False, "faster"), ("--cpu", True, "all"), ("--cpu", False, "all")],
)
def test_which_calls_on_the_cpu_are_taken(cli, monkeypatch, flag, has_a_gpu, cpu):
    jobs = []
    monkeypatch.setattr(_declining, "has_a_gpu", lambda: has_a_gpu)
    monkeypatch.setattr(_job, "new_environment", lambda **settings: jobs.append(settings) or {})
    monkeypatch.setattr(os, "execve", lambda *_: None)
    cli(f"run {flag} -m program")
    assert jobs == [{"cpu": cpu, "report": False}]


@pytest.mark.parametrize(
    ("files", "built", "hidden", "expected"),
    [
        (["/dev/nvidia0"], ["cuda"], "0", True),
        (["/dev/kfd"], ["hip"], "0", True),
        (["/dev/nvidia0"], ["cuda"], "", False),
        (["/dev/nvidia0"], ["hip"], "0", False),
        (["/dev/nvidiactl"], ["cuda", "hip"], "0", False),
    ],
)
def test_what_counts_as_a_gpu(monkeypatch, files, built, hidden, expected):
    monkeypatch.setattr(_declining.glob, "glob", lambda pattern: fnmatch.filter(files, pattern))
    monkeypatch.setattr(_native, "is_built", built.__contains__)
    for name in "CUDA", "HIP", "ROCR":
        monkeypatch.setenv(f"{name}_VISIBLE_DEVICES", hidden)
    assert _declining.has_a_gpu() is expected


STACKS = """
from numpy.linalg import inv
import numpy as np
a = np.tile(2 * np.eye(3), (5000, 1, 1))
print(inv(a[0])[0, 0])
"""


def test_a_numpy_and_scipy_program(cli_process):
    Path("program.py").write_text(f"{STACKS}from scipy.linalg import det\nprint(det(inv(a))[0])")
    done = cli_process("run --report program.py")
    assert (done.status, done.out) == (0, "0.5\n0.125\n")
    taken, left = done.err.split("Left")
    assert re.findall(r"(\w+ +\w+) +float64 +\(5000, 3, 3\) +native +1", taken) == [
        "numpy      inv",
        "scipy      det",
    ]
    assert re.search(r"numpy +inv +float64 +\(3, 3\) +a single matrix +1", left)
    assert cli_process("run program.py") == (0, done.out, "")


def test_a_numpy_program_with_no_stack(cli_process):
    Path("program.py").write_text(STACKS)
    line = "shoal: took no call: the program made none that shoal would run faster\n"
    assert cli_process("run program.py") == (0, "0.5\n", line)


def test_the_shoal_command_keeps_numpy_as_its_reference(cli_process):
    Path("program.py").write_text(f"import numpy, shoal.cli{STACKS}inv(a)")
    done = cli_process("run --report program.py")
    assert (done.status, done.out, "inv" in done.err) == (0, "0.5\n", False)
    assert "took no call" in done.err


def test_the_program_has_its_arguments_folder_and_status(cli_process):
    Path("app").mkdir()
    Path("app/helper.py").write_text("STATUS = 3")
    Path("app/main.py").write_text(
        "import sys, helper\n"
        "print(__name__, *sys.argv, {'jax', 'torch'} & set(sys.modules))\n"
        "sys.exit(helper.STATUS)"
    )
    done = cli_process("run app/main.py --report -m x -- y")
    assert done == (3, "__main__ app/main.py --report -m x -- y set()\n", NO_FRAMEWORK)


def test_the_programs_exception_has_its_own_traceback(cli_process):
    Path("program.py").write_text("raise ValueError('mine')")
    done = cli_process("run program.py")
    assert done.status == 1
    assert re.findall('File "(.*)"', done.err) == [str(Path("program.py").resolve())]
    assert done.err.endswith("ValueError: mine\n")


def test_a_program_sets_its_own_variables_before_anything_is_loaded(cli_process, monkeypatch):
    monkeypatch.delenv("SHOAL_NUM_THREADS", raising=False)
    Path("program.py").write_text(
        "import os, sys\n"
        "print('numpy' in sys.modules, any('startup' in path for path in sys.path))\n"
        "os.environ['OMP_NUM_THREADS'] = '1'\n"
        "import shoal\n"
        "print(shoal.get_num_threads(), len(os.listdir('/proc/self/task')))"
    )
    assert cli_process("run program.py").out == "False False\n1 1\n"


@pytest.mark.parametrize("program", ["program.py", "-m program"])
def test_a_program_is_still_the_main_module_at_its_exit(cli_process, program):
    Path("program.py").write_text(
        "import atexit, pickle\n"
        "class State: pass\n"
        "atexit.register(lambda: print(type(pickle.loads(pickle.dumps(State()))).__name__))"
    )
    assert cli_process(f"run {program}") == (0, "State\n", NO_FRAMEWORK)


def test_a_sitecustomize_of_the_users_own_still_runs(cli_process, monkeypatch):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("MINE = True")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()), prepend=os.pathsep)
    Path("program.py").write_text(
        "import os, sitecustomize, sys\n"
        "print(sitecustomize.MINE, flush=True)\n"
        "sys.argv[1:] or os.system(f'{sys.executable} program.py child')"
    )
    assert cli_process("run program.py") == (0, "True\nTrue\n", NO_FRAMEWORK)


def test_a_signal_ends_the_program_and_leaves_no_file(cli_process, monkeypatch):
    Path("scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("scratch").resolve()))
    Path("program.py").write_text("import signal; signal.raise_signal(signal.SIGTERM)")
    assert cli_process("run --report program.py") == (-signal.SIGTERM, "", "")
    assert not list(Path("scratch").iterdir())


def test_an_error_stream_that_nobody_reads_keeps_the_status(cli_process):
    Path("program.py").write_text("import os; r, w = os.pipe(); os.close(r); os.dup2(w, 2)")
    assert cli_process("run program.py") == (0, "", "")


def test_a_framework_that_cannot_be_patched_still_imports(cli_process):
    Path("torch.py").write_text("VERSION = 'unknown'")
    Path("program.py").write_text("import torch; print(torch.VERSION)")
    done = cli_process("run program.py")
    assert (done.status, done.out) == (0, "unknown\n")
    assert re.fullmatch("shoal: torch keeps its own kernels.*\n", done.err)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("absent.py", "cannot run absent.py: there is no such file"),
        ("true", "cannot run true: it is not a Python program"),
        ("python x.py -n 1", "try `shoal run x.py -n 1`"),
        ("--report /usr/bin/python3.12 -m x", "try `shoal run --report -m x`"),
        ("python3 -u x.py", "as in `python3 -u -m shoal run PROGRAM`"),
    ],
)
def test_what_is_not_a_program(cli, line, cause):
    assert cli(f"run {line}").refused(cause)


def test_a_report_on_a_program_that_imports_nothing(cli_process):
    Path("program.py").write_text("print(1)")
    done = cli_process("run --report --cpu program.py")
    assert done == (0, "1\n", NO_FRAMEWORK)
