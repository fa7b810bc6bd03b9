"""Writes the table by which `auto` chooses between shoal and the vendor on an NVIDIA GPU.

It reads reports of `shoal bench --backend native --peers vendor`: docs/maintainers/tuning.md has
the command. Several reports may be given. Where they share a case, the last counts.
"""

import argparse
import itertools
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

Gains = dict[tuple[int, int], float]
"""The logarithm of the vendor's speed-up, by batch and size."""

WORKS = (
    *("eig", "eigh", "svd", "qr", "lu", "cholesky", "few_sides", "many_sides"),
    *("thin_svd", "thin_qr", "thin_lu"),
)
DTYPES = ("float32", "float64", "complex64", "complex128")
BATCHES = (1, 2, 4, 8, 16, 32, 64)
FIRST_LARGE_ORDER = 129
MOST_CROSSOVERS = 4
# The native route can be captured and opens no solver, so it takes a tie.
MARGIN = math.log(1.03)
# The vendor's svd is timed on its fast routine, and an ill-conditioned matrix needs a slow one too.
SVD_MARGIN = math.log(1.2)
FORFEIT = math.log(100)

SOURCE = """\
// Written by benchmarks/crossovers.py from a run on {device}.
#include "linalg/vendor/crossovers.hpp"

namespace shoal::vendor {{
namespace {{

using enum Dtype;
using enum Work;

// clang-format off
constexpr Crossovers table[] = {{
{rows}
}};
// clang-format on

}}  // namespace

std::span<const Crossovers> measured_crossovers() {{ return table; }}

}}  // namespace shoal::vendor"""


def _work(result: dict[str, Any]) -> str:
    _, rows, columns = result["shape"]
    if result["op"] == "solve_triangular":
        return "many_sides" if result["rhs"] == "n" else "few_sides"
    return f"{'' if rows == columns else 'thin_'}{result['op']}"


def read_gains(results: Iterable[dict[str, Any]]) -> dict[tuple[str, str], Gains]:
    """A route that failed or was inaccurate has lost."""
    gains: dict[tuple[str, str], Gains] = defaultdict(dict)
    for result in results:
        native, vendor = result["timings"]["shoal"], result["timings"].get("vendor")
        if vendor is None or native.get("route", "native") != "native":
            raise ValueError("expected a run with --backend native --peers vendor")
        if vendor["status"] != "ok" or native["status"] != "ok":
            gain = FORFEIT if vendor["status"] == "ok" else -FORFEIT
        else:
            margin = SVD_MARGIN if result["op"] == "svd" else MARGIN
            gain = math.log(native["median_ms"] / vendor["median_ms"]) - margin
        batch, rows, _ = result["shape"]
        gains[_work(result), result["dtype"]][batch, rows] = gain
    return gains


def _completed(gains: Gains, batches: list[int], sizes: list[int]) -> list[list[float]]:
    """A case that was not timed follows the trend of the smaller batch, or else of the sizes."""
    grid: list[list[float]] = []
    for batch in batches:
        row: list[float] = []
        for k, size in enumerate(sizes):
            if (batch, size) in gains:
                row.append(gains[batch, size])
            elif grid:
                row.append(grid[-1][k] + (row[-1] - grid[-1][k - 1] if row else 0))
            elif k > 1:  # the vendor's lead may go on growing, but a fall proves nothing
                row.append(row[-1] + max(row[-1] - row[-2], 0))
            else:
                row.append(row[-1] if row else -FORFEIT)
        grid.append(row)
    return grid


def _sign_changes(sizes: list[int], gains: list[float], smallest: int) -> list[int]:
    found = [smallest] if gains[0] > 0 else []
    for (size, gain), (larger, later) in itertools.pairwise(zip(sizes, gains, strict=True)):
        if (gain > 0) != (later > 0):
            found.append(round(size * (larger / size) ** (gain / (gain - later))))
    while len(found) > MOST_CROSSOVERS:
        narrowest = min(range(len(found) - 1), key=lambda k: found[k + 1] / found[k])
        del found[narrowest : narrowest + 2]
    return found


def crossovers(work: str, gains: Gains) -> Iterator[tuple[int, list[int]]]:
    """The table's rows for one work and dtype: each batch at which the sizes change."""
    batches, sizes = (sorted(set(axis)) for axis in zip(*gains, strict=True))
    sizes.append(2 * sizes[-1])
    columns = np.transpose(_completed(gains, batches, sizes))
    smallest = sizes[0] if work.startswith("thin") else FIRST_LARGE_ORDER
    previous: list[int] = []
    for batch in BATCHES:
        middle = math.log(batch * (2 * batch - 1)) / 2  # of the batches that the row serves
        between = [float(np.interp(middle, np.log(batches), column)) for column in columns]
        found = _sign_changes(sizes, between, smallest)
        if found != previous:
            yield batch, found
        previous = found
    if previous:  # a larger batch has a matrix for each processor, and the vendor loops over it
        yield 2 * BATCHES[-1], []


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("reports", nargs="+", type=Path)
    reports = [json.loads(path.read_text()) for path in parser.parse_args().reports]
    gains = read_gains(result for report in reports for result in report["results"])
    rows = [
        f"    {{{work}, {dtype}, {batch}, {{{', '.join(map(str, sizes))}}}}},"
        for work, dtype in itertools.product(WORKS, DTYPES)
        if (work, dtype) in gains
        for batch, sizes in crossovers(work, gains[work, dtype])
    ]
    print(SOURCE.format(device=reports[-1]["device"]["name"], rows="\n".join(rows)))


if __name__ == "__main__":
    main()
