"""`shoal bench`. Nothing here depends on how long a call really takes."""

import dataclasses
import json
import multiprocessing
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from shoal.cli.bench import cases, frameworks
from shoal.cli.bench.timing import Stopwatch
from shoal.cli.devices import Device, choose_device
from shoal.cli.operations import OPERATIONS, Peer

SMALL = "--shapes 6x5x5 --dtypes float64 --budget 0.001"


def report():
    return json.loads(Path("shoal-bench.json").read_text())


def timings(who):
    return [result["timings"][who] for result in report()["results"]]


def test_every_operation_type_and_kind_of_input(cli):
    outcome = cli(
        "bench --device cpu --backend native --peers none --shapes 4x9x9 --budget 1e-9",
        *("--ops", *OPERATIONS, "--dtypes", *cases.DTYPES, "--inputs", *cases.INPUTS),
    )
    assert outcome.status == 0, outcome
    assert len(timings("shoal")) == len(OPERATIONS) * len(cases.DTYPES) * len(cases.INPUTS)
    for timing in timings("shoal"):
        assert (timing["status"], timing["route"], timing["scaled"]) == ("ok", "native", False)
        assert 0 < timing["min_ms"] <= timing["median_ms"] <= timing["max_ms"]
        assert (timing["runs"], timing["checked"]) == (3, 4)
    assert report()["format_version"] == 1
    assert "schur, defective inputs" in outcome.out


def test_lapack_on_every_core(cli, device_name, monkeypatch):
    monkeypatch.setattr(frameworks, "_EVICTION_BYTES", 1024)
    for name in ("torch", "cupy"):
        monkeypatch.setitem(sys.modules, name, None)
    line = "bench --peers lapack torch --shapes 7x5x5 5x5 --dtypes complex64 --ops eig eigvals"
    assert cli(line, "--device", device_name).status == 0
    assert [timing["status"] for timing in timings("lapack")] == ["ok"] * 4
    assert report()["absent_peers"] == {"torch": "not installed"}
    assert report()["method"]["clock"].startswith("wall time")
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("on_gpu", [False, True])
@pytest.mark.parametrize("name", ["jax", "torch", "cupy"])
def test_a_framework_as_peer_and_as_shoals_arrays(cli_process, request, name, on_gpu):
    if not find_spec(name) or (name == "cupy" and not on_gpu):
        pytest.skip(f"{name} is not installed, or does not run here")
    device = request.getfixturevalue("gpu_name") if on_gpu else "cpu"
    outcome = cli_process(f"bench {SMALL} --device {device} --peers {name} --arrays {name}")
    if f"--arrays {name}:" in outcome.err and on_gpu:
        pytest.skip(outcome.err)
    assert outcome.status == 0, outcome
    assert [timing["status"] for timing in timings(name) + timings("shoal")] == ["ok"] * 4
    assert report()["method"]["arrays"] == name
    assert name in report()["versions"]


def test_peers_that_lack_fail_or_err_do_not_end_the_run(cli, monkeypatch):
    stand_ins = {
        "eig": Peer("numpy.linalg.eigh"),
        "eigvals": Peer("numpy.linalg.cholesky"),
        "schur": Peer("numpy.linalg.schur"),
    }
    for name, peer in stand_ins.items():
        changed = dataclasses.replace(OPERATIONS[name], peers={"lapack": peer})
        monkeypatch.setitem(OPERATIONS, name, changed)
    outcome = cli(f"bench {SMALL} --device cpu --peers lapack --ops eig eigvals schur")
    assert outcome.status == 0
    assert [t["status"] for t in timings("lapack")] == ["inaccurate", "failed", "unsupported"]
    assert "lapack failed at eigvals: Matrix is not positive definite" in outcome.out


def test_a_wrong_answer_from_shoal_fails_the_run(cli, monkeypatch):
    wrong = dataclasses.replace(OPERATIONS["eig"], errors=lambda *_: {"residual": [np.nan]})
    monkeypatch.setitem(OPERATIONS, "eig", wrong)
    assert cli(f"bench {SMALL} --device cpu --peers none").status == 1
    assert [t["status"] for t in timings("shoal")] == ["inaccurate", "ok"]


def test_a_run_with_no_result_spares_the_old_report(cli):
    Path("shoal-bench.json").write_text("old")
    assert cli(f"bench {SMALL} --device cpu --peers none --backend magma").status == 1
    assert Path("shoal-bench.json").read_text() == "old"


class Model(frameworks.Framework):
    """A library whose calls take the time that a formula gives for their batch."""

    def __init__(self, seconds):
        super().__init__(choose_device("cpu"))
        self.seconds, self.sizes = seconds, []

    def bind(self, function, a):
        self.sizes.append(len(a))
        return lambda: function(a)

    def time(self, call):
        result = call()
        return self.seconds(len(result)), result


@pytest.mark.parametrize(
    ("seconds", "scaled", "most_compilations"),
    [
        (lambda batch: 1e-3 * batch, True, 2),  # a loop over the batch
        (lambda batch: 0.5 * batch, True, 2),  # each matrix over the budget
        (lambda batch: 1e-4 + 1e-6 * batch, False, 3),  # a batched kernel
        (lambda batch: 0.5, False, 13),  # a slow kernel that the batch does not fill
    ],
)
def test_only_a_peer_whose_time_is_linear_is_scaled(seconds, scaled, most_compilations):
    model = Model(seconds)
    a = cases.generate("normal", "float64", cases.Shape(4096, 2, 2))
    timing = Stopwatch(model, 0.1).measure(
        model, np.linalg.eigvals, a, OPERATIONS["eigvals"].errors, whole=False
    )
    assert timing.median_ms == pytest.approx(1e3 * seconds(4096))
    assert (timing.scaled, timing.timed_batch < 4096) == (scaled, scaled)
    assert len(model.sizes) <= most_compilations


def test_default_cases():
    on_gpu = cases.choose_cases(None, None, Device("cuda:0", "", 0))
    assert len(on_gpu) == 20
    assert {("complex128", (4096, 32, 32)), ("complex64", (243, 100, 100))} < set(on_gpu)
    assert ("complex128", (128, 32, 32)) in cases.choose_cases(None, None, Device("cpu", "", 0))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--shapes 4x3x2", "not square"),
        ("--shapes 70000x70000", "the limit is 65,536"),
        ("--shapes 1000000000000x8x8", "too large"),
        ("--budget nan", "--budget must be a positive time"),
        ("-o absent/report.json", "cannot write"),
        ("--device cpu --arrays cupy", "GPUs only"),
    ],
)
def test_bad_options_are_refused_before_any_timing(cli, options, cause):
    assert cli(f"bench {options}").refused(cause)
