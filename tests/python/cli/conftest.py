import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import shoal
from shoal.cli import devices, main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def field(self, label):
        return re.search(rf"^{label}  +(.*?) *$", self.out, re.MULTILINE)[1]

    def refused(self, cause):
        one_line = self.err.startswith("shoal: ") and self.err.count("\n") == 1
        return self.status == 1 and one_line and cause in self.err


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SHOAL_BACKEND", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(Path(shoal.__file__).parents[1]), prepend=os.pathsep)


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process."""

    def run(line, *more):
        status = main([*line.split(), *map(str, more)])
        out, err = capsys.readouterr()
        # A busy machine may add lines of progress to any run.
        return Outcome(status, out, re.sub(r"(?m)^shoal: .*, \d+ s\n", "", err))

    return run


@pytest.fixture
def same(cli):
    """Asserts that a command gives the bits that it gives for the arrays. Returns its messages."""

    def check(line, *arrays):
        for i, a in enumerate(arrays):
            np.save(f"clean{i}.npy", a)
        twins = (f"clean{i}.npy" for i in range(len(arrays)))
        assert cli(f"{line.split()[0]} -o clean.npz", *twins).status == 0
        outcome = cli(f"{line} -o out.npz")
        assert outcome.status == 0, outcome
        with np.load("clean.npz") as clean, np.load("out.npz") as out:
            for name in clean.files:
                np.testing.assert_array_equal(out[name], clean[name], strict=True)
        return outcome.err.partition(": ")[2].partition(": ")[2].rstrip()

    return check


@pytest.fixture
def cli_process():
    """Runs a command line in a new process, where it may configure frameworks as it likes."""

    def run(line):
        command = [sys.executable, "-m", "shoal", *line.split()]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return Outcome(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def gpu_name():
    names = [device.device for device in shoal.system().devices if device.device != "cpu"]
    if not names:
        pytest.skip("there is no GPU")
    return names[0]


@pytest.fixture(params=["cpu", "cpu as a gpu", "gpu"])
def device_name(request, monkeypatch):
    """The second takes the commands' GPU branches, with device arrays that live on the CPU."""
    if request.param == "gpu":
        return request.getfixturevalue("gpu_name")
    if request.param == "cpu as a gpu":
        monkeypatch.setattr(devices.Device, "is_gpu", True)
    return "cpu"


@pytest.fixture
def public_data():
    default = Path(__file__).parents[4] / "shared" / "data"
    folder = Path(os.environ.get("SHOAL_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("the public test matrices are absent; set SHOAL_TEST_DATA")
    return folder


@pytest.fixture
def without_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
