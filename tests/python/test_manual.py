"""The manual's links, and its performance tables. Its examples run in test_examples.py."""

import json
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
tables = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks/tables.py")))


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", tables.PAGES, ids=lambda page: page.stem)
def test_the_tables_are_those_of_the_report(page):
    text = page.read_text("utf-8")
    emptied = re.sub(r"(?s)(<!-- generated: \w+ -->\n).*?(?=<!-- end -->)", r"\1", text)
    assert emptied != text
    written = tables.rewritten(emptied, json.loads(tables.REPORT.read_text()))
    assert written == text, "run benchmarks/tables.py"


def timing(median_ms, status="ok", scaled=False, **others):
    return {"status": status, "median_ms": median_ms, "scaled": scaled, **others}


@pytest.mark.parametrize(
    ("ours", "peers", "cell"),
    [
        (timing(2), [timing(9, scaled=True), timing(5)], "2 (2.5x)"),
        (timing(2), [timing(1, "inaccurate"), timing(3000, scaled=True)], r"2 (1,500x\*)"),
        (timing(2, route="vendor"), [timing(1)], "2† (0.5x)"),
        (timing(2), [{"status": "failed"}], "2"),
        (timing(2, "inaccurate"), [timing(5)], "inaccurate"),
    ],
)
def test_a_cell_compares_with_the_fastest_accurate_peer(ours, peers, cell):
    timings = {"shoal": ours, **dict(zip(["jax", "torch"], peers, strict=False))}
    assert tables.time_and_speed_up({"timings": timings}) == cell


def test_each_figure_comes_from_the_latest_report_that_has_it(tmp_path):
    def write(name, date, **times):
        results = [
            {"op": op, "dtype": "float32", "shape": [1, 2, 2], "ms": ms} for op, ms in times.items()
        ]
        report = {"date": date, "results": results, "programs": []}
        (tmp_path / name).write_text(json.dumps(report))

    write("a.json", "2026-02-01", lu=1)
    write("b.json", "2026-01-01", lu=2, qr=3)
    assert {op: r["ms"] for (op, _, _), r in tables.latest_cases(tmp_path).items()} == {
        "lu": 1,
        "qr": 3,
    }
