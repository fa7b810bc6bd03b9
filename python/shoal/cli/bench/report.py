"""A benchmark's report, which is its JSON document, as a table or a plot."""

import itertools
from pathlib import Path
from typing import Any

from shoal.cli.plots import plot_speed_ups
from shoal.cli.terminal import fields, format_number, show, table

Record = dict[str, Any]

_LEGEND = (
    "Median milliseconds for the whole batch. spread: the interquartile range of shoal's runs.\n"
    "error: shoal's worst, in roundings. speed-up: over the fastest peer with right answers.\n"
    "* timed on part of the batch and scaled   ! inaccurate   - no such operation"
)
_FIRST_STEP = 8  # below this n, one more row is itself a large step in the work


def format_timing(timing: Record) -> str:
    if "median_ms" not in timing:
        return "failed" if timing["status"] == "failed" else "-"
    marks = "*" * timing["scaled"] + "!" * (timing["status"] == "inaccurate")
    return f"{format_number(timing['median_ms'])}{marks}"


def all_timings(result: Record) -> Record:
    """By name: shoal's, its graph's if there is one, and the peers'."""
    ours = result["timings"]["shoal"]
    replay = {"graph": ours["graph"]} if "graph" in ours else {}
    return {"shoal": ours, **replay, **result["timings"]}


def _operation(result: Record) -> str:
    return f"{result['op']}, rhs {result['rhs']}" if result["rhs"] else str(result["op"])


def speed_up(result: Record) -> float | None:
    ours, *peers = result["timings"].values()
    rivals = [peer["median_ms"] for peer in peers if peer["status"] == "ok"]
    return min(rivals) / ours["median_ms"] if rivals and ours["status"] == "ok" else None


def _gain(result: Record) -> str:
    return f"{format_number(ratio)}x" if (ratio := speed_up(result)) else ""


def _row(result: Record, *, graph: bool) -> list[str]:
    ours, *peers = result["timings"].values()
    spread = error = ""
    if "median_ms" in ours:
        spread = f"{ours['spread']:.0%}"
    if ours.get("checked"):
        error = "inf" if ours["error"] is None else f"{ours['error']:.2g}"
    case = [result["dtype"], "x".join(map(str, result["shape"]))]
    replay = [format_timing(ours.get("graph", ours))] if graph else []
    compared = [*map(format_timing, peers), _gain(result)] if peers else []
    return [*case, format_timing(ours), *replay, spread, error, *compared]


def _worst_of_a_sweep(series: list[Record]) -> list[str]:
    """The largest step in time per matrix from one size to the next, and the lowest speed-up."""
    costs = [
        (result["shape"][1], ours["median_ms"] / result["shape"][0])
        for result in series
        if "median_ms" in (ours := result["timings"]["shoal"]) and result["shape"][1] >= _FIRST_STEP
    ]
    steps = [(b / a, f"{m} to {n}") for (m, a), (n, b) in itertools.pairwise(costs)]
    speed_ups = [(ratio, str(r["shape"][1])) for r in series if (ratio := speed_up(r))]
    worst = (max(steps, default=None), min(speed_ups, default=None))
    return [f"{format_number(x[0])}x at n = {x[1]}" if x else "" for x in worst]


def _show_sweep(results: list[Record], *, by_batch: bool) -> None:
    series: dict[tuple[str, ...], list[Record]] = {}
    for result in results:
        batch, rows, columns = result["shape"]
        key = (_operation(result), result["inputs"], result["dtype"], *[str(batch)] * by_batch)
        if rows == columns:
            series.setdefault(key, []).append(result)
    headers = ["op", "inputs", "dtype", *["batch"] * by_batch]
    headers += [f"largest step from n = {_FIRST_STEP}", "lowest speed-up"]
    show("", table(headers, ([*key, *_worst_of_a_sweep(series[key])] for key in sorted(series))))


def show_report(report: Record) -> None:
    method, results = report["method"], report["results"]
    versions = (f"{name} {version}" for name, version in report["versions"].items())
    rows = [
        ("device", f"{report['device']['id']} ({report['device']['name']})"),
        ("CPU threads", str(report["cpu_threads"])),
        ("versions", ", ".join(versions)),
        ("clock", method["clock"]),
        ("cache", method["cache"]),
        ("shoal's arrays", method["arrays"]),
        *((f"no {name}", why) for name, why in report["absent_peers"].items()),
    ]
    show(fields(rows))
    if results:
        _show_factorizations(results)
    if report["throughput"]:
        _show_throughput(report["throughput"])
    if report["programs"]:
        _show_programs(report["programs"])
    show("", _LEGEND, *_failures(report))
    if method["sweep"]:
        _show_sweep(results, by_batch=len(method["batches"]) > 1)
    if report["left_out"]:
        show(
            "", f"{len(report['left_out'])} cases were left out: too slow for the time, or decided"
        )


def all_results(report: Record) -> list[Record]:
    return [*report["results"], *report["throughput"], *report["programs"]]


def plot_report(report: Record, path: Path) -> None:
    groups: dict[str, list[float]] = {}
    for result in all_results(report):
        if ratio := speed_up(result):
            groups.setdefault(result.get("op") or result["program"], []).append(ratio)
    plot_speed_ups(path, groups, report["device"]["name"])


def _failures(report: Record) -> dict[str, None]:
    return dict.fromkeys(
        f"{name} failed at {result.get('op') or result['program']}: {timing['detail']}"
        for result in all_results(report)
        for name, timing in all_timings(result).items()
        if timing["status"] == "failed"
    )


def _show_throughput(results: list[Record]) -> None:
    def row(result: Record) -> list[str]:
        ours, least = result["timings"]["shoal"].get("median_ms"), result["ceiling_ms"]
        share = f"{least / ours:.0%}" if ours and least else ""
        times = map(format_timing, all_timings(result).values())
        return [result["op"], result["dtype"], result["shape"], *times, _gain(result), share]

    headers = ["op", "dtype", "shape", *all_timings(results[0]), "speed-up", "of the ceiling"]
    show("", table(headers, map(row, results), numbers_from=3))


def _show_programs(results: list[Record]) -> None:
    rows = (
        [
            r["program"],
            r["framework"],
            r["shape"],
            *map(format_timing, r["timings"].values()),
            _gain(r),
        ]
        for r in results
    )
    headers = ["program", "framework", "shape", "installed", "stock", "speed-up"]
    show("", table(headers, rows, numbers_from=2))


def _show_factorizations(results: list[Record]) -> None:
    _, *peers = results[0]["timings"]
    graph = any("graph" in result["timings"]["shoal"] for result in results)
    headers = ["dtype", "shape", "shoal", *["graph"] * graph, "spread", "error", *peers]
    headers += ["speed-up"] * bool(peers)
    groups: dict[str, list[list[str]]] = {}
    for result in results:
        title = f"{_operation(result)}, {result['inputs']} inputs"
        groups.setdefault(title, []).append(_row(result, graph=graph))
    for title, group in groups.items():
        show("", title, table(headers, group, numbers_from=1))
