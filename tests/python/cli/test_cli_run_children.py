"""shoal run reaches the processes that a program starts, and reports on them all."""

import os
import re
import subprocess
import sys
import venv
from collections import Counter
from pathlib import Path

import pytest

from shoal._job.journal import Journal

FAMILY = """
import multiprocessing, os, signal, subprocess, sys
import numpy

def invert(n):
    for _ in range(n):
        numpy.linalg.inv(numpy.eye(n))

def invert_and_die(n):
    invert(n)
    os.kill(os.getpid(), signal.SIGKILL)

if __name__ == "__main__":
    invert(2)
    for n, method in enumerate(["fork", "spawn", "forkserver"], 3):
        child = multiprocessing.get_context(method).Process(target=invert, args=[n])
        child.start()
        child.join()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(invert, [2] * 50, chunksize=1)
    subprocess.run([sys.executable, "-c", "import program; program.invert_and_die(6)"])
"""

TRAINING = """
import torch

class Determinants(torch.utils.data.Dataset):
    def __len__(self):
        return 5

    def __getitem__(self, index):
        return torch.linalg.det(index * torch.eye(2))

total = sum(torch.utils.data.DataLoader(Determinants(), num_workers=1))
print(f"{torch.linalg.inv(total[None]).item():.4f}\\n", end="")
"""


def test_each_call_of_each_child_is_counted_once(cli_process):
    Path("program.py").write_text(FAMILY)
    done = cli_process("run --report program.py")
    assert (done.status, done.out, done.err.count("Left")) == (0, "", 1)
    counts = dict(re.findall(r"(?m)^numpy +inv +float64 +\((\d), \d\) .* (\d+)$", done.err))
    assert counts == {"2": "102", "3": "3", "4": "4", "5": "5", "6": "6"}


def test_the_ranks_of_torchrun_and_their_data_loaders(cli_process, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("TORCH_DISABLE_SHARE_RDZV_TCP_STORE", "1")  # it listens on every address
    Path("train.py").write_text(TRAINING)
    meeting = "--rdzv-backend c10d --rdzv-conf store_type=file --rdzv-endpoint meeting"
    ranks = "--local-addr 127.0.0.1 --nproc-per-node 2"
    done = cli_process(f"run --cpu --report torchrun {meeting} {ranks} train.py")
    assert (done.status, done.out) == (0, "0.0333\n" * 2), done.err
    assert re.search(r"(?m)^torch +det +float32 +\(2, 2\) +native +10$", done.err)
    assert re.search(r"(?m)^torch +inv +float32 +\(1, 1\) +native +2$", done.err)


def test_a_child_whose_interpreter_lacks_shoal(cli_process, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    venv.create("bare", symlinks=True)
    Path("torch.py").write_text("VERSION = 'its own'")
    Path("program.py").write_text(
        "import subprocess\n"
        "line = ['bare/bin/python', '-c', 'import torch; print(torch.VERSION)']\n"
        "print(subprocess.check_output(line, stderr=subprocess.STDOUT))"
    )
    done = cli_process("run --report program.py")
    assert (done.status, done.out) == (0, "b'its own\\n'\n")
    assert re.fullmatch("shoal: torch keeps .*bare/bin/python: No module named 'shoal'\n", done.err)


def test_a_job_inside_a_job_is_in_both_reports(cli_process):
    Path("inner.py").write_text("import numpy; numpy.linalg.det(numpy.eye(7))")
    Path("outer.py").write_text(
        "import os, sys; os.system(f'{sys.executable} -m shoal run --report inner.py')"
    )
    done = cli_process("run --report outer.py")
    assert len(re.findall(r"(?m)^numpy +det +float64 +\(7, 7\) .* 1$", done.err)) == 2


def test_a_file_that_took_the_journals_descriptor_is_left_alone():
    journal = Journal.create()
    descriptor = int(journal.address.split(":")[1])
    source = f"from shoal._job.journal import Journal; Journal({journal.address!r}).add(('x',))"
    with open("results.txt", "w") as file:
        os.dup2(file.fileno(), descriptor)
    subprocess.run([sys.executable, "-c", source], check=True)
    assert journal.close() == Counter()
    os.close(descriptor)  # which raises if the journal has closed it
    assert Path("results.txt").read_text() == ""
