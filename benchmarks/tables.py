"""Writes the manual's performance tables and plot from the reports in benchmarks/results.

They are reports of `shoal bench`: docs/maintainers/benchmarks.md has the commands.
In each page, the text between `<!-- generated: NAME -->` and `<!-- end -->` is replaced.
"""

import json
import re
from collections.abc import Iterable, Sequence
from operator import itemgetter
from pathlib import Path

from shoal.cli.bench.report import Record, plot_report, speed_up
from shoal.cli.operations import FUNCTIONS
from shoal.cli.terminal import format_number

ROOT = Path(__file__).parents[1]
REPORT = ROOT / "benchmarks/results/h200.json"
LISTS_REPORT = ROOT / "benchmarks/results/h200-lists.json"
CPU_REPORT = ROOT / "benchmarks/results/cpu/one-thread.json"  # apart from the GPU's cases
PLOT = ROOT / "docs/speed-ups.png"
PAGES = ROOT / "README.md", ROOT / "docs/performance.md"

Shape = tuple[int, int, int]
Cases = dict[tuple[str, str, Shape], Record]

# The README has cases that the other tables lack, so that each figure stands once.
HEADLINES: list[tuple[str, str, Shape]] = [
    ("eig", "complex128", (262144, 3, 3)),
    ("eig", "complex128", (4096, 32, 32)),
    ("eig", "complex128", (16, 512, 512)),
    ("eigh", "float32", (500, 100, 100)),
    ("svd", "float32", (300, 900, 100)),
    ("qr", "float32", (10000, 256, 32)),
    ("cholesky", "float32", (640, 512, 512)),
    ("lu", "float32", (4096, 256, 256)),
    ("lu", "float32", (1, 4096, 4096)),
]
OPERATIONS = "eig", "eigh", "svd", "qr", "qrp", "lu", "cholesky", "solve"
CPU_OPERATIONS = "cholesky", "lu", "solve", "inv", "det", "qr", "eigh", "svd", "eig", "expm"
FRAMEWORKS = {"jax": "JAX", "torch": "PyTorch", "cupy": "CuPy"}
TITLES = {
    "qrp": "pivoted `qr`",
    "lu": "`lu_factor`",
    "expm_gradient": "`expm` and its gradient",
    "powmh_gradient": "`powmh` and its gradient",
    "tridiagonal": "`tridiagonal_solve`",
    "spmv": "CSR times a vector",
    "spmm32": "CSR times 32 columns",
    "poisson": "Poisson",
    "powerlaw": "power law",
}
_PASSAGE = re.compile(r"(?s)(<!-- generated: (\w+) -->\n).*?(<!-- end -->)")


def _table(labels: Sequence[str], figures: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The columns of labels are aligned left, and those of figures right."""
    header, *body = (f"| {' | '.join(row)} |" for row in ([*labels, *figures], *rows))
    return "\n".join([header, "|" + "---|" * len(labels) + "--:|" * len(figures), *body])


def _title(op: str) -> str:
    return TITLES.get(op, f"`{op}`")


def _matrices(shape: Shape) -> str:
    return "{:,} of {}x{}".format(*shape)


def _fastest(result: Record, libraries: Iterable[str]) -> Record | None:
    """The best timing of these libraries, among those whose answers were accurate."""
    timings = [result["timings"][name] for name in libraries if name in result["timings"]]
    accurate = [timing for timing in timings if timing["status"] == "ok"]
    return min(accurate, key=lambda timing: timing["median_ms"], default=None)


def _time(timing: Record | None) -> str:
    return format_number(timing["median_ms"]) + r"\*" * timing["scaled"] if timing else ""


def time_and_speed_up(result: Record) -> str:
    """A table's cell for one case. A failure of shoal's is shown, never its time."""
    ours = result["timings"]["shoal"]
    if ours["status"] != "ok":
        return str(ours["status"])
    time = _time(ours) + "†" * (ours.get("route") == "vendor")
    rival, ratio = _fastest(result, result["timings"].keys() - {"shoal"}), speed_up(result)
    if not rival or not ratio:
        return time
    scaled = r"\*" * rival["scaled"]
    return f"{time} ({format_number(ratio)}x{scaled})"


def _oldest_first(folder: Path, part: str) -> list[Record]:
    """That part of each report of `shoal bench`, so that some cases can be timed again alone."""
    reports = (json.loads(path.read_text()) for path in folder.glob("*.json"))
    dated = sorted((report for report in reports if "programs" in report), key=itemgetter("date"))
    return [result for report in dated for result in report[part]]


def latest_cases(folder: Path) -> Cases:
    return {(r["op"], r["dtype"], tuple(r["shape"])): r for r in _oldest_first(folder, "results")}


def latest_programs(folder: Path) -> list[Record]:
    results = _oldest_first(folder, "programs")
    return list({(r["program"], r["shape"], r["framework"]): r for r in results}.values())


def _headline(report: Record, cases: Cases) -> str:
    contestants = ["shoal"], FRAMEWORKS, ["lapack"]
    rows = (
        [
            _title(op),
            f"{_matrices(shape)}, {dtype}",
            *(_time(_fastest(cases[op, dtype, shape], libraries)) for libraries in contestants),
        ]
        for op, dtype, shape in HEADLINES
    )
    figures = [
        f"shoal on {report['device']['name']}",
        "best of JAX, PyTorch, CuPy",
        f"LAPACK on {report['cpu_threads']} cores",
    ]
    return _table(["operation", "matrices"], figures, rows)


def _machine(report: Record) -> str:
    names = {**FRAMEWORKS, "numpy": "NumPy", "scipy": "SciPy"}
    versions = ", ".join(f"{title} {report['versions'][name]}" for name, title in names.items())
    return (
        f"The machine had one {report['device']['name']} and {report['cpu_threads']} CPU cores.\n"
        f"The libraries were {versions}."
    )


def _dense(cases: Cases, dtype: str) -> str:
    """A row for each shape at which eig and eigh were both timed, as nearly all others are."""
    shapes = [s for op, d, s in cases if (op, d) == ("eig", dtype) and ("eigh", dtype, s) in cases]

    def cell(op: str, shape: Shape) -> str:
        return time_and_speed_up(cases[op, dtype, shape]) if (op, dtype, shape) in cases else ""

    rows = (
        [_matrices(shape), *(cell(op, shape) for op in OPERATIONS)]
        for shape in sorted(shapes, key=lambda shape: shape[1])
    )
    return _table(["matrices"], [*map(_title, OPERATIONS)], rows)


def _throughput(report: Record) -> str:
    def row(result: Record) -> list[str]:
        shape = result["shape"]
        case = TITLES.get(shape) or " x ".join(f"{int(size):,}" for size in shape.split("x"))
        share = result["ceiling_ms"] / result["timings"]["shoal"]["median_ms"]
        operation = f"{_title(result['op'])}, {result['dtype']}"
        return [operation, case, time_and_speed_up(result), f"{share:.0%}"]

    figures = ["time", "share of the limit"]
    return _table(["operation", "case"], figures, map(row, report["throughput"]))


def _programs(results: Iterable[Record]) -> str:
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for result in results:
        by_framework = cells.setdefault((result["program"], result["shape"]), {})
        by_framework[result["framework"]] = time_and_speed_up(result)
    rows = (
        [*case, *(times.get(name, "") for name in ("jax", "torch"))]
        for case, times in cells.items()
    )
    return _table(["program", "matrices"], ["JAX", "PyTorch"], rows)


def functions_table(report: Record) -> str:
    def row(result: Record) -> list[str]:
        replay = result["timings"]["shoal"].get("graph")
        return [
            _title(result["op"]),
            f"{_matrices(result['shape'])}, {result['dtype']}",
            time_and_speed_up(result),
            time_and_speed_up({"timings": {"shoal": replay}}) if replay else "",
            *(_time(_fastest(result, libraries)) for libraries in (FRAMEWORKS, ["lapack"])),
        ]

    figures = [
        f"shoal on {report['device']['name']}",
        "in a graph",
        "best of JAX, PyTorch, CuPy",
        f"SciPy on {report['cpu_threads']} cores",
    ]
    return _table(["operation", "matrices"], figures, map(row, report["results"]))


def cpu_table(report: Record) -> str:
    """Speed-ups on one thread, as float32 / float64, under a sentence on the machine."""
    versions, peers = report["versions"], {*report["results"][0]["timings"]} - {"shoal"}
    if (report["device"]["id"], report["cpu_threads"], peers) != ("cpu", 1, {"torch", "lapack"}):
        raise ValueError("the CPU's table needs a run on one thread, with --peers torch lapack")
    cases = {(r["op"], r["dtype"], r["shape"][1]): r for r in report["results"]}
    orders = sorted({n for _, _, n in cases})

    def gain(result: Record) -> str:
        if not (rival := _fastest(result, peers)) or not (ratio := speed_up(result)):
            return str(result["timings"]["shoal"]["status"]) if rival else "no peer"
        return f"{ratio:.{int(ratio < 10)}f}" + r"\*" * rival["scaled"]

    def cell(op: str, n: int) -> str:
        return " / ".join(gain(cases[op, dtype, n]) for dtype in ("float32", "float64"))

    rows = ([_title(op), *(cell(op, n) for n in orders)] for op in CPU_OPERATIONS)
    return (
        f"The processor was {report['processor']}. The libraries were NumPy {versions['numpy']}, "
        f"SciPy {versions['scipy']} and PyTorch {versions['torch']}.\n\n"
        + _table(["operation"], [f"n = {n}" for n in orders], rows)
    )


def _lists(report: Record) -> str:
    columns = {
        "torch_loop": "a loop in PyTorch",
        "shoal_loop": "a loop in shoal",
        "grouped": "`grouped`",
        "graph": "in a graph",
    }
    rows = (
        [result["list"], _title(result["op"]), *(format_number(result[key]) for key in columns)]
        for result in report["results"]
    )
    return _table(["orders of the matrices", "operation"], [*columns.values()], rows)


def rewritten(page: str, report: Record) -> str:
    """The page's text with each of its marked passages written anew. `report` is the full run's."""
    cases = latest_cases(REPORT.parent)
    passages = {
        "headline": _headline(report, cases),
        "machine": _machine(report),
        "float32": _dense(cases, "float32"),
        "float64": _dense(cases, "float64"),
        "throughput": _throughput(report),
        "programs": _programs(latest_programs(REPORT.parent)),
    }
    if "<!-- generated: functions -->" in page:
        functions = [result for (op, _, _), result in cases.items() if op in FUNCTIONS]
        passages["functions"] = functions_table(report | {"results": functions})
    if "<!-- generated: lists -->" in page:
        passages["lists"] = _lists(json.loads(LISTS_REPORT.read_text()))
    if "<!-- generated: cpu -->" in page:
        passages["cpu"] = cpu_table(json.loads(CPU_REPORT.read_text()))
    return _PASSAGE.sub(lambda match: f"{match[1]}\n{passages[match[2]]}\n\n{match[3]}", page)


def main() -> None:
    report = json.loads(REPORT.read_text())
    for page in PAGES:
        page.write_text(rewritten(page.read_text("utf-8"), report), "utf-8")
    results, programs = [*latest_cases(REPORT.parent).values()], latest_programs(REPORT.parent)
    plot_report(report | {"results": results, "programs": programs}, PLOT)


if __name__ == "__main__":
    main()
