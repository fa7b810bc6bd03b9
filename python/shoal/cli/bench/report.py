"""A benchmark's report, which is its JSON document, as a table."""

from typing import Any

from shoal.cli.terminal import fields, format_number, show, table

Record = dict[str, Any]

_LEGEND = (
    "Median milliseconds for the whole batch. spread: the interquartile range of shoal's runs.\n"
    "error: shoal's worst, in n eps |A|. speed-up: over the fastest peer with right answers.\n"
    "* timed on part of the batch and scaled   ! inaccurate   - no such operation"
)


def format_timing(timing: Record) -> str:
    if "median_ms" not in timing:
        return "failed" if timing["status"] == "failed" else "-"
    marks = "*" * timing["scaled"] + "!" * (timing["status"] == "inaccurate")
    return f"{format_number(timing['median_ms'])}{marks}"


def _row(result: Record) -> list[str]:
    ours, *peers = result["timings"].values()
    spread = error = speed_up = ""
    if "median_ms" in ours:
        spread = f"{ours['spread']:.0%}"
        error = "inf" if ours["error"] is None else f"{ours['error']:.2g}"
    rivals = [peer["median_ms"] for peer in peers if peer["status"] == "ok"]
    if rivals and ours["status"] == "ok":
        speed_up = f"{format_number(min(rivals) / ours['median_ms'])}x"
    case = [result["dtype"], "x".join(map(str, result["shape"]))]
    compared = [*map(format_timing, peers), speed_up] if peers else []
    return [*case, format_timing(ours), spread, error, *compared]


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

    _, *peers = results[0]["timings"]
    headers = ["dtype", "shape", "shoal", "spread", "error", *peers, *(["speed-up"] * bool(peers))]
    groups: dict[str, list[list[str]]] = {}
    failures: dict[str, None] = {}
    for result in results:
        groups.setdefault(f"{result['op']}, {result['inputs']} inputs", []).append(_row(result))
        for name, timing in result["timings"].items():
            if timing["status"] == "failed":
                failures[f"{name} failed at {result['op']}: {timing['detail']}"] = None
    for title, group in groups.items():
        show("", title, table(headers, group, numbers_from=1))
    show("", _LEGEND, *failures)
