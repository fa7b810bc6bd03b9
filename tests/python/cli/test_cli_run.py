"""shoal run, on programs that know nothing of shoal."""

import re
from pathlib import Path

import pytest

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
        "import torch\nfor _ in range(3): print(torch.linalg.det(2 * torch.eye(2)).item())"
    )
    done = cli_process("run --cpu --report -m program")
    assert (done.status, done.out) == (0, "4.0\n" * 3)
    assert re.search(r"torch +det +float32 +\(2, 2\) +native +3", done.err)
    assert "only with --cpu" in cli_process("run --report program.py").err


def test_the_program_has_its_arguments_folder_and_status(cli_process):
    Path("app").mkdir()
    Path("app/helper.py").write_text("STATUS = 3")
    Path("app/main.py").write_text(
        "import sys, helper\n"
        "print(__name__, *sys.argv, {'jax', 'torch'} & set(sys.modules))\n"
        "sys.exit(helper.STATUS)"
    )
    done = cli_process("run app/main.py --report -m x -- y")
    assert done == (3, "__main__ app/main.py --report -m x -- y set()\n", "")


def test_the_programs_exception_has_its_own_traceback(cli_process):
    Path("program.py").write_text("raise ValueError('mine')")
    done = cli_process("run program.py")
    assert done.status == 1
    assert re.findall('File "(.*)"', done.err) == ["program.py"]
    assert done.err.endswith("ValueError: mine\n")


def test_a_program_that_is_not_there(cli):
    assert cli("run absent.py").refused("cannot run absent.py")
