"""`shoal bench`. Nothing here depends on how long a call really takes."""

import dataclasses
import itertools
import json
import multiprocessing
import re
import runpy
import subprocess
import sys
import threading
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from shoal.cli.bench import cases, frameworks, matrices
from shoal.cli.bench.agenda import Agenda
from shoal.cli.bench.lapack import Lapack
from shoal.cli.bench.timing import Contestant, Pace, Stopwatch
from shoal.cli.devices import Device, choose_device
from shoal.cli.operations import OPERATIONS, Operand
from shoal.cli.peers import Peer

SMALL = "--shapes 6x5x5 --dtypes float64 --budget 0.001 --ops eig eigvals"
SPECTRAL = "--ops eigh eigvalsh svd svdvals"
DIRECT = "--ops qr qrp lu cholesky solve cho_solve solve_triangular inv det slogdet lstsq pinv"
GPU, CPU = Device("cuda:0", "", 0), Device("cpu", "", 0)


def report():
    return json.loads(Path("shoal-bench.json").read_text())


def timings(who):
    return [result["timings"][who] for result in report()["results"]]


def test_every_operation_type_and_kind_of_input(cli):
    ops = [name for name, operation in OPERATIONS.items() if not operation.gradient]
    outcome = cli(
        "bench --device cpu --backend native --peers none --shapes 4x9x9 --budget 1e-9",
        *("--ops", *ops, "--dtypes", *cases.DTYPES, "--inputs", *matrices.INPUTS),
    )
    assert outcome.status == 0, outcome
    assert len(timings("shoal")) == len(ops) * len(cases.DTYPES) * len(matrices.INPUTS)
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


def test_a_lone_lapack_worker_is_not_charged_for_its_messages(monkeypatch):
    monkeypatch.setattr("shoal.get_num_threads", lambda: 1)
    clock, lapack = frameworks.Framework(CPU), Lapack(CPU)
    monkeypatch.setattr(clock, "time", lambda call: (1e6, call()))
    a = matrices.generate("normal", Operand.INVERTIBLE, "float64", cases.Shape(4, 3, 3))
    try:
        timing = Stopwatch(clock, 1e-9).measure(
            Contestant(lapack, np.linalg.inv, OPERATIONS["inv"].errors), a
        )
    finally:
        lapack.close()
    assert (timing.status, timing.checked) == ("ok", 4)
    assert 0 < timing.max_ms < 1e9


def test_the_table_of_one_thread():
    tables = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/tables.py"))

    def result(op, dtype, n):
        times = {"shoal": 1 if dtype == "float32" else 4, "torch": 5 * n, "lapack": 24}
        found = {k: {"status": "ok", "median_ms": ms, "scaled": False} for k, ms in times.items()}
        found["shoal"]["status"] = "inaccurate" if op == "svd" else "ok"
        return {"op": op, "dtype": dtype, "shape": [9, n, n], "timings": found}

    every = itertools.product(tables["CPU_OPERATIONS"], ("float32", "float64"), (8, 3))
    run = {
        "device": {"id": "cpu"},
        "cpu_threads": 1,
        "processor": "Zen",
        "versions": {"numpy": "2", "scipy": "1", "torch": "3"},
        "results": list(itertools.starmap(result, every)),
    }
    lines = tables["cpu_table"](run).splitlines()
    assert "| operation | n = 3 | n = 8 |" in lines
    assert "| `lu_factor` | 15 / 3.8 | 24 / 6.0 |" in lines
    assert "| `svd` | inaccurate / inaccurate | inaccurate / inaccurate |" in lines
    with pytest.raises(ValueError, match="one thread"):
        tables["cpu_table"](run | {"cpu_threads": 2})


@pytest.mark.parametrize("on_gpu", [False, True])
@pytest.mark.parametrize("name", ["jax", "torch", "cupy"])
def test_a_framework_as_peer_and_as_shoals_arrays(cli_process, request, name, on_gpu):
    if not find_spec(name) or (name == "cupy" and not on_gpu):
        pytest.skip(f"{name} is not installed, or does not run here")
    device = request.getfixturevalue("gpu_name") if on_gpu else "cpu"
    line = f"bench --shapes 6x5x5 3x7x2 --dtypes complex128 --budget 0.001 {SPECTRAL} eig eigvals"
    outcome = cli_process(f"{line} --device {device} --peers {name} --arrays {name}")
    if f"--arrays {name}:" in outcome.err and on_gpu:
        pytest.skip(outcome.err)
    assert outcome.status == 0, outcome
    assert [timing["status"] for timing in timings(name) + timings("shoal")] == ["ok"] * 16
    assert report()["method"]["arrays"] == name
    assert name in report()["versions"]


@pytest.mark.parametrize("on_gpu", [False, True])
@pytest.mark.parametrize("name", ["jax", "torch", "cupy", "lapack"])
def test_the_peers_of_factorizations_and_solves(cli_process, request, name, on_gpu):
    if not (name == "lapack" or find_spec(name)) or name == ("lapack" if on_gpu else "cupy"):
        pytest.skip(f"{name} is not installed, or does not run here")
    if name == "lapack":
        pytest.importorskip("scipy", "1.16", reason="this SciPy takes no stacks")
    device = request.getfixturevalue("gpu_name") if on_gpu else "cpu"
    line = f"bench {DIRECT} --shapes 6x5x5 --rhs 2 --dtypes complex128 --budget 0.001"
    outcome = cli_process(f"{line} --device {device} --peers {name}")
    assert outcome.status == 0, outcome
    if name in report()["absent_peers"]:
        pytest.skip(report()["absent_peers"][name])
    lacking = {"torch": ["qrp"], "cupy": ["qrp", "lu", "cho_solve", "lstsq"]}.get(name, [])
    assert {result["op"]: result["timings"][name]["status"] for result in report()["results"]} == {
        op: "unsupported" if op in lacking else "ok" for op in DIRECT.split()[1:]
    }


def test_right_hand_sides(cli):
    line = "bench --ops solve_triangular inv --shapes 3x3 --rhs n 5000 --dtypes float32"
    outcome = cli(f"{line} --device cpu --peers none --budget 1e-9")
    assert outcome.status == 0, outcome
    assert [result["rhs"] for result in report()["results"]] == [None, "n", 5000]
    assert "solve_triangular, rhs 5000, normal inputs" in outcome.out


def test_a_sweep_has_jax_compile_ahead_and_repeat_its_matrices(jax, cli, monkeypatch):
    compile_, threads = frameworks.Jax._compile, []

    def noting_the_thread(*arguments):
        threads.append(threading.current_thread())
        return compile_(*arguments)

    monkeypatch.setattr(frameworks.Jax, "_compile", noting_the_thread)
    monkeypatch.setattr(frameworks.Jax, "smallest_part", 10)
    monkeypatch.setattr(matrices, "_FEW_ENTRIES", 3 * 16)
    monkeypatch.setattr(jax.config, "update", lambda *_, **__: None)
    line = "bench --ops solve --sweep 3-4 --batch 10 --dtypes float32 --device cpu --peers jax"
    assert cli(line).status == 0
    assert [(t["status"], t["checked"]) for t in timings("jax")] == [("ok", 10)] * 2
    assert len(threads) == 4
    assert threading.current_thread() not in threads


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_the_replay_of_a_graph(cli_process, gpu_name, name):
    line = f"bench {SPECTRAL} qr solve --sweep 3 40 --dtypes float32 --peers none --graph"
    outcome = cli_process(f"{line} --backend native --device {gpu_name} --arrays {name}")
    if f"--arrays {name}:" in outcome.err:
        pytest.skip(outcome.err)
    assert outcome.status == 0, outcome
    assert [timing["graph"]["status"] for timing in timings("shoal")] == ["ok"] * 12


def test_a_sweep(cli):
    line = "bench --ops eigh svd --sweep 1-3 8-12:2 3 --dtypes complex64 --batch 5 --budget 1e-9"
    outcome = cli(f"{line} --device cpu --peers lapack")
    assert outcome.status == 0, outcome
    for op in ("eigh", "svd"):
        results = [result for result in report()["results"] if result["op"] == op]
        assert [r["shape"] for r in results] == [[5, n, n] for n in (1, 2, 3, 8, 10, 12)]
        ours, theirs = (
            np.array([r["timings"][who]["median_ms"] for r in results])
            for who in ("shoal", "lapack")
        )
        step, speed_up = re.findall(r"(\S+)x at n", outcome.field(f"{op} +normal +complex64"))
        assert float(step) == pytest.approx(max(ours[4:] / ours[3:-1]), rel=0.01)
        assert float(speed_up) == pytest.approx(min(theirs / ours), rel=0.01)


def test_a_sweep_repeats_a_few_matrices_and_checks_them_all(cli, monkeypatch):
    monkeypatch.setattr(matrices, "_FEW_ENTRIES", 3 * 16)
    line = "bench --ops svd --sweep 4 --batch 10 --dtypes float32 --device cpu --peers none"
    assert cli(line).status == 0
    assert report()["results"][0]["distinct"] == 3
    assert [(t["timed_batch"], t["checked"]) for t in timings("shoal")] == [(10, 10)]


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(
    ("operand", "sides"),
    [(Operand.HERMITIAN, (6, 6)), *((Operand.RECTANGULAR, s) for s in [(6, 6), (9, 6), (6, 9)])],
)
@pytest.mark.parametrize(
    ("kind", "values", "within"),
    [
        ("repeated", [3, 3, 2, 2, 1, 1], 1e-14),
        ("clustered", [3, 3, 2, 2, 1, 1], 1e-5),
        ("rank-deficient", [1.8, 1.4, 1, 0, 0, 0], 1e-14),
    ],
)
def test_inputs_have_the_spectrum_of_their_name(kind, values, within, operand, sides, dtype):
    (a,) = matrices.generate(kind, operand, dtype, cases.Shape(4, *sides)).whole()
    assert (a.shape, a.dtype) == ((4, *sides), dtype)
    assert within / 1e3 < abs(np.linalg.svdvals(a) - values).max() < within
    assert np.array_equal(a, a.conj().mT) == (operand is Operand.HERMITIAN)


@pytest.mark.parametrize("kind", matrices.INPUTS)
def test_an_invertible_input_needs_pivoting_and_has_a_determinant_in_range(kind):
    shape = cases.Shape(2, 128, 128)
    a, b = matrices.generate(kind, Operand.INVERTIBLE, "float32", shape, 3).whole()
    assert b.shape == (2, 128, 3)
    assert abs(np.linalg.slogdet(a).logabsdet).max() < 10
    assert (abs(a).argmax(axis=-2) != np.arange(128)).mean() > 0.9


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


def test_both_routes_within_a_time(cli):
    line = "bench --ops qr cholesky --sweep 6 9 --batch 1 3 --shapes 40x2 --dtypes float32"
    outcome = cli(f"{line} --device cpu --backend native --peers vendor --within 1e6 --unchecked")
    assert outcome.status == 0, outcome
    assert len(report()["results"]) == 9
    assert report()["left_out"] == []
    for who, route in ("shoal", "native"), ("vendor", "vendor"):
        assert {(t["route"], t["checked"], t["error"]) for t in timings(who)} == {(route, 0, None)}
    assert outcome.field("qr +normal +float32 +3")


def test_an_agenda_takes_the_quick_cases_and_drops_the_slow_and_the_decided():
    shapes = [cases.Shape(batch, n, n) for batch in (1, 4, 16) for n in (1000, 100, 10)]
    spent, order = [0.0], []
    agenda = Agenda(cases.choose_cases(["eig"], ["float32"], shapes, GPU), 10, lambda: sum(spent))
    for case in agenda:
        batch, n, _ = case.shape
        ours = {"status": "ok", "median_ms": batch * n * n / 2e3, "timed_batch": batch}
        peer = {**ours, "median_ms": ours["median_ms"] * (5 if n == 10 else 1)}
        agenda.learn(case, {"timings": {"shoal": ours, "peer": peer}})
        spent.append(2 * (ours["median_ms"] + peer["median_ms"]) / 1e3)
        order.append((batch, n))
    assert order == [(1, 10), (4, 10), (1, 100), (4, 100), (16, 100), (1, 1000)]


def test_the_table_of_crossovers_is_made_from_a_report():
    def result(op, shape, speed_up, status="ok"):
        vendor = {"status": status, "median_ms": 1 / speed_up / 1.03}
        times = {"shoal": {"status": "ok", "median_ms": 1, "route": "native"}, "vendor": vendor}
        return {"op": op, "dtype": "float32", "shape": shape, "rhs": None, "timings": times}

    results = [
        *(result("qr", [1, n, n], gain) for n, gain in [(200, 0.5), (800, 2), (3200, 4)]),
        *(result("qr", [2, n, n], gain) for n, gain in [(200, 0.01), (800, 0.01)]),
        *(result("qr", [1, n, 8], 9) for n in (1000, 9000)),
        result("eig", [1, 200, 200], 9, "inaccurate"),
    ]
    Path("run.json").write_text(json.dumps({"device": {"name": "a GPU"}, "results": results}))
    script = Path(__file__).parents[3] / "benchmarks" / "crossovers.py"
    source = subprocess.check_output([sys.executable, script, "run.json"], text=True)
    assert re.findall(r"(?m)^    (.*),$", source) == [
        "{qr, float32, 1, {400}}",
        "{qr, float32, 2, {}}",
        "{thin_qr, float32, 1, {1000}}",
        "{thin_qr, float32, 128, {}}",
    ]


def test_a_run_with_no_result_spares_the_old_report(cli):
    Path("shoal-bench.json").write_text("old")
    assert cli(f"bench {SMALL} --ops schur --device cpu --peers none --backend magma").status == 1
    assert Path("shoal-bench.json").read_text() == "old"


class Model(frameworks.Framework):
    """A library whose calls take the time that a formula gives for their batch."""

    def __init__(self, seconds):
        super().__init__(choose_device("cpu"))
        self.seconds, self.sizes = seconds, []

    def bind(self, function, a):
        self.sizes.append(a.size)
        return lambda: function(*a.whole())

    def time(self, call):
        result = call()
        return self.seconds(len(result)), result

    def measure(self, larger=None, budget=0.1, rival_ms=np.inf):
        a = matrices.generate("normal", Operand.SQUARE, "float64", cases.Shape(4096, 2, 2))
        who = Contestant(self, np.linalg.eigvals, OPERATIONS["eigvals"].errors)
        return Stopwatch(self, budget).measure_part(who, a, larger, rival_ms)


@pytest.mark.parametrize(
    ("seconds", "scaled", "most_compilations"),
    [
        (lambda batch: 1e-3 * batch, True, 3),  # a loop over the batch
        (lambda batch: 0.5 * batch, True, 2),  # each matrix over the budget
        (lambda batch: 1e-4 + 1e-6 * batch, False, 3),  # a batched kernel
        (lambda batch: 0.5, False, 13),  # a slow kernel that the batch does not fill
        (lambda batch: 0.01 if batch == 1 else 0.1, False, 13),  # the same, but for one matrix
        (lambda batch: 2e-3 if batch == 1 else 0.033, False, 13),  # and it seems linear at 16
    ],
)
def test_only_a_peer_whose_time_is_linear_is_scaled(seconds, scaled, most_compilations):
    model = Model(seconds)
    timing = model.measure()
    assert timing.median_ms == pytest.approx(1e3 * seconds(4096))
    assert (timing.scaled, timing.timed_batch < 4096) == (scaled, scaled)
    assert len(model.sizes) <= most_compilations


def test_a_small_budget_still_finds_that_a_peer_batches_from_some_size_on():
    def seconds(batch):
        return 2e-4 * batch if batch < 32 else 1e-3 + 1e-5 * batch

    timing = Model(seconds).measure(budget=0.002)
    assert timing.median_ms == pytest.approx(1e3 * seconds(4096), rel=0.05)


@pytest.mark.parametrize(
    ("before", "now", "scaled", "most_compilations"),
    [
        (lambda batch: 1.1e-3 * batch, lambda batch: 1e-3 * batch, True, 1),
        (lambda batch: 4e-3, lambda batch: 3e-3, False, 1),
        (lambda batch: 1e-3 * batch, lambda batch: 4e-3, False, 5),  # the foot of a cliff
    ],
)
def test_a_sweep_starts_from_the_part_of_the_size_before(before, now, scaled, most_compilations):
    model = Model(now)
    timing = model.measure(Pace.of(Model(before).measure(), 4096))
    assert timing.median_ms == pytest.approx(1e3 * now(4096))
    assert timing.scaled == scaled
    assert len(model.sizes) <= most_compilations


def test_a_sweep_does_not_keep_a_part_that_took_seconds():
    timing = Model(lambda batch: 1e-3 * batch).measure(Pace(part=4096, cost=1e-3))
    assert timing.timed_batch < 100


@pytest.mark.parametrize(("rival_ms", "runs"), [(1, 1), (4000, 3)])
def test_a_slow_peer_runs_once_unless_the_race_is_close(rival_ms, runs):
    assert Model(lambda batch: 1e-3 * batch).measure(budget=0.01, rival_ms=rival_ms).runs == runs


def test_default_cases():
    on_gpu = cases.choose_cases(["eig", "eigh", "svd", "qr", "solve_triangular"], None, None, GPU)
    assert list(Counter(case.op for case in on_gpu).values()) == [20, 14, 14, 13, 13]
    assert set(map(str, on_gpu)) > {
        "eig complex128 4096x32x32",
        "eig complex64 243x100x100",
        "eigh float64 262144x3x3",
        "eigh complex128 1024x40x40",
        "svd float32 256x128x128",
        "svd float32 300x900x100",
        "qr float32 10000x256x32",
        "solve_triangular float64 65536x8x8 rhs 1",
        "solve_triangular float32 1x3x3 rhs 1000000",
    }
    assert "eig complex128 128x32x32" in map(str, cases.choose_cases(["eig"], None, None, CPU))


def test_a_shape_goes_to_the_operations_that_take_it():
    square, tall = cases.Shape(2, 3, 3), cases.Shape(2, 5, 3)
    chosen = cases.choose_cases(["eigh", "svd"], ["float32"], [square, tall], CPU)
    assert [(c.op, c.shape) for c in chosen] == [("eigh", square), ("svd", square), ("svd", tall)]


@pytest.mark.parametrize("sizes", ["0", "9-3", "1-8:0", "1-", "3x3", "1-1000000000"])
def test_bad_sizes_for_a_sweep(cli, capsys, sizes):
    with pytest.raises(SystemExit, match="2"):
        cli(f"bench --sweep {sizes}")
    assert "expected sizes like" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--shapes 4x3x2 --ops eig eigh", "not square"),
        ("--shapes 2000000000x1 --ops svd", "the limit is 1,073,741,824"),
        ("--ops functions --device cpu", "a gradient needs --arrays torch"),
        ("--batch 4", "goes with --sweep"),
        ("--sweep 4 --batch 0", "a positive count"),
        ("--graph --device cpu", "--graph needs a GPU"),
        ("--shapes 70000x70000", "the limit is 65,536"),
        ("--shapes 1000000000000x8x8", "too large"),
        ("--shapes 1000x8x8 --ops solve --rhs 1000000000", "too large"),
        ("--budget nan", "--budget must be a positive time"),
        ("--within 0", "--within must be a positive time"),
        ("--within 1e-9 --device cpu --peers none", "no case fits"),
        ("-o absent/report.json", "cannot write"),
        ("--device cpu --arrays cupy", "GPUs only"),
    ],
)
def test_bad_options_are_refused_before_any_timing(cli, options, cause):
    assert cli(f"bench {options}").refused(cause)
