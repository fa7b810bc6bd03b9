"""Whether a first row or column of numbers may be labels, such as years, IDs or wavelengths.

The signs are those that a matrix seldom has. They never skip a line alone: they make it a question.
"""

import itertools
import re
from collections.abc import Iterable, Sequence

from shoal.cli.formats.cells import number

Cells = Sequence[str]

YEARS = range(1900, 2100)
_AS_AN_ENTRY = re.compile(r"[.,]0$|[eE]")  # as pandas and NumPy write one
_DECIMALS = re.compile(r"[.,]\d+")


def stands_out(labels: Cells, lines: Sequence[Cells], groups: Cells = ()) -> bool:
    """Whole numbers unlike the `lines` beside them. They may repeat in different `groups`."""
    if not labels or not lines or not all(map(str.isdecimal, labels)):
        return False
    alone = not any(cell.lstrip("+-").isdecimal() for line in lines for cell in line)
    if _are_years(labels) and not _are_years(lines[0]) and (alone or len({*labels}) > 1):
        return True
    if not len({*itertools.zip_longest(groups, labels)}) == len(labels) > 1:
        return False
    if alone and len(labels) + len(lines) > 3:
        return True
    if _is_a_band(labels) and not is_a_scale(lines[0]):
        return True
    values = _values(labels)
    are_ids = len(labels) > (2 if min(values) >= 100 else 4) and not is_a_scale(labels)
    # A row of powers has a 1.
    return are_ids and 1 not in values and all(_are_finer(x, 0) for x in lines)


def is_an_axis(labels: Cells, rows: Sequence[Cells]) -> bool:
    """A rising row that is a narrow band, or has fewer decimals than each column below."""
    if len(labels) < 3 or not _rises(labels) or all(map(_rises, rows)):
        return False
    if all(map(_AS_AN_ENTRY.search, labels)):
        return False
    decimals, columns = max(map(_decimals, labels)), zip(*rows, strict=True)
    return _is_a_band(labels) or all(_are_finer(column, decimals) for column in columns)


def is_a_scale(cells: Cells) -> bool:
    """Three or more numbers that rise in even steps."""
    steps = [b - a for a, b in itertools.pairwise(_values(cells))]
    return len(steps) > 1 and all(abs(step - steps[0]) < 1e-3 * steps[0] for step in steps)


def _is_a_band(cells: Cells) -> bool:
    """A scale far from zero, such as 400, 410, 420."""
    values = _values(cells[:2])
    return is_a_scale(cells) and values[0] > 20 * (values[1] - values[0])


def _are_years(cells: Cells) -> bool:
    return all(len(cell) == 4 and cell.isdecimal() and int(cell) in YEARS for cell in cells)


def _rises(cells: Cells) -> bool:
    return all(a < b for a, b in itertools.pairwise(_values(cells)))


def _values(cells: Iterable[str]) -> list[float]:
    values = (number(cell.replace(",", ".")) for cell in cells)
    return [value if isinstance(value, float) else float("nan") for value in values]


def _decimals(cell: str) -> int:
    return len(found[0]) - 1 if (found := _DECIMALS.search(cell)) else 0


def _are_finer(cells: Cells, decimals: int) -> bool:
    """Most of them, since a spreadsheet drops trailing zeros."""
    return 2 * sum(_decimals(cell) > decimals for cell in cells) > len(cells)
