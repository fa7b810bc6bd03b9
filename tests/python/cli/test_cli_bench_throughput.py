"""shoal bench on the operations that throughput bounds, and on whole programs."""

import json
import runpy
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import shoal
from shoal.cli.bench import applications, cases, drop_in, programs, workloads


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(workloads, "_CPU_SHARE", 2**12)
    monkeypatch.setattr(workloads, "_COPIES", 2**14)


def report():
    return json.loads(Path("shoal-bench.json").read_text())


def test_every_workload_is_checked_and_set_against_a_ceiling(cli, small):
    done = cli("bench --device cpu --peers none --budget 0.001 --ops", *workloads.OPS)
    assert done.status == 0
    assert "of the ceiling" in done.out
    results = report()["throughput"]
    assert {result["op"] for result in results} == set(workloads.OPS)
    for result in results:
        assert result["ceiling_ms"] > 0
        assert result["timings"]["shoal"]["error"] < 30


@pytest.mark.parametrize(
    ("op", "module", "name"),
    [("spmv", shoal.sparse.CSR, "__matmul__"), ("tridiagonal", shoal.linalg, "tridiagonal_solve")],
)
def test_a_wrong_answer_fails_the_run(cli, small, monkeypatch, op, module, name):
    right = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *operands: 1.01 * right(*operands))
    done = cli(f"bench --device cpu --peers none --budget 0.001 --ops {op}")
    assert (done.status, "was inaccurate" in done.err) == (1, True)


def test_the_replay_of_a_workload(cli, gpu_name):
    pytest.importorskip("torch")
    np.save("a.npy", np.triu(np.ones((4, 6))))
    done = cli("bench --peers none --budget 0.001 --graph --ops spmv --matrices a.npy")
    assert (done.status, "graph" in done.out) == (0, True)
    assert all(r["timings"]["shoal"]["graph"]["error"] < 30 for r in report()["throughput"])


def test_a_full_run_has_every_kind_of_case(cli, small, monkeypatch):
    monkeypatch.setattr(cases, "_ORDERS", (3,))
    monkeypatch.setattr(cases, "_APPLICATIONS", [])
    monkeypatch.setattr(cases, "_CPU_SHARE", 2**16)
    monkeypatch.setattr(programs, "NAMES", ("dispatch",))
    pytest.importorskip("torch")
    assert cli("bench --device cpu --full --peers torch --budget 0.001").status == 0
    assert {result["op"] for result in report()["results"]} == set(cases.FULL_OPS)
    assert {result["op"] for result in report()["throughput"]} == set(workloads.OPS)
    assert len(report()["programs"]) == 2


def test_a_file_alone_and_in_a_batch_beside_the_peers(cli_process):
    pytest.importorskip("jax")
    np.save("a.npy", np.triu(np.ones((4, 6))))
    done = cli_process(
        "bench --device cpu --budget 0.001 --ops spmm32 --matrices a.npy --plot a.png"
    )
    assert done.status == 0
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    results = report()["throughput"]
    assert [result["shape"] for result in results] == ["a.npy", "4 of a.npy"]
    assert {timing["status"] for r in results for timing in r["timings"].values()} == {"ok"}


@pytest.mark.parametrize("framework", ["jax", "torch"])
def test_programs_with_and_without_shoal(cli_process, framework):
    pytest.importorskip(framework)
    names = "layers kalman dispatch" + " eigh svd solve" * (framework == "torch")
    done = cli_process(f"bench --device cpu --budget 0.001 --peers {framework} --programs {names}")
    assert done.status == 0, done.err
    results = report()["programs"]
    assert len(results) == (11 if framework == "torch" else 5)
    assert {timing["status"] for r in results for timing in r["timings"].values()} == {"ok"}


@pytest.mark.parametrize("name", applications.APPLICATIONS)
def test_an_application_runs_on_shoal_and_agrees(cli, name):
    pytest.importorskip(name if name in applications.LIBRARIES else "torch")
    with shoal.report() as calls:
        done = cli(f"bench --device cpu --budget 0.0001 --peers torch --programs {name}")
    assert done.status == 0, done.err
    (result,) = report()["programs"]
    assert [timing["status"] for timing in result["timings"].values()] == ["ok", "ok"]
    assert calls.taken


def test_an_application_with_a_wrong_answer_fails_the_run(cli, monkeypatch):
    torch, adapter = pytest.importorskip("torch"), pytest.importorskip("shoal.torch")
    right = torch.linalg.solve_triangular

    def wrong(*operands, **options):
        return 1.01 * right(*operands, **options)

    spoil = partial(monkeypatch.setattr, torch.linalg, "solve_triangular", wrong)
    monkeypatch.setattr(adapter, "install", lambda *_: spoil())
    done = cli("bench --device cpu --budget 0.0001 --peers torch --programs ormqr")
    assert (done.status, "was inaccurate" in done.err) == (1, True)


def test_all_programs_but_those_that_cannot_run(cli, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(programs, "NAMES", ("kabsch", "gpytorch"))
    monkeypatch.setitem(sys.modules, "gpytorch", None)
    done = cli("bench --device cpu --budget 0.0001 --peers torch --programs")
    assert (done.status, "the program gpytorch is left out" in done.err) == (0, True)
    assert [result["program"] for result in report()["programs"]] == ["Kabsch alignment"]


def test_the_manual_takes_each_program_from_the_latest_report_that_has_it():
    tables = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/tables.py"))
    for file, year, names in ("a", 2002, "yz"), ("b", 2001, "xy"), ("c", 2003, ""):
        found = [{"program": n, "shape": "", "framework": "", "timings": year} for n in names]
        Path(f"{file}.json").write_text(json.dumps({"date": f"{year}-01-01", "programs": found}))
    latest = [(r["program"], r["timings"]) for r in tables["latest_programs"](Path())]
    assert latest == [("x", 2001), ("y", 2002), ("z", 2002)]


@pytest.mark.parametrize(
    ("times", "counted"),
    [
        ([0.1], 0.1),
        ([1.4, *[0.8, 1.1] * 6, 0.9, 0.7], 0.9),
        ([0.4, *[0.8, 1.1] * 6, 0.9, 1.4], 0.9),
        ([0.9, 0.8, None], None),
    ],
)
def test_only_a_close_race_is_run_in_rounds(times, counted):
    def timing(ms):
        return {"status": "ok" if ms else "failed", "median_ms": ms}

    rounds = ({"shoal": timing(ms), "stock": timing(1.0)} for ms in times)
    assert drop_in.in_rounds(rounds.__next__, 60)["shoal"]["median_ms"] == counted
    assert not list(rounds)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--ops bits --shapes 4x4", "go with a dense operation"),
        ("--full --ops eig", "does not go with --ops"),
        ("--matrices a.mtx", "--matrices goes with"),
        ("--ops spmv --matrices a.mtx --peers none", "a.mtx: No such file"),
        ("--programs eigh --peers none", "needs JAX or PyTorch"),
        ("--programs botorch --peers none", "needs PyTorch among the peers, and botorch installed"),
    ],
)
def test_options_that_do_not_go_together(cli, options, cause):
    assert cli(f"bench --device cpu {options}").refused(cause)
