"""CSV, TSV and plain columns, as NumPy, pandas, MATLAB, R and Excel save them.

Nothing that could be an entry is dropped on a guess. Where a row or column might be either entries
or their numbering, the shape that the command needs decides, or else the user must.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NoReturn

import numpy as np

from shoal.cli.devices import Array
from shoal.cli.formats.cells import are_labels, counts_from, is_label, is_number, is_word, numbers
from shoal.cli.formats.request import Request
from shoal.cli.formats.rows import Grid, Row, counted, read_grid
from shoal.cli.formats.text import Binary
from shoal.cli.terminal import CommandError

_INDEX_NAME = re.compile(r"(?i)index|idx|id|row|no\.?|#|unnamed: 0")
_TOTALS = re.compile(r"(?i)(grand )?totals?|sum")
_WHOLE_FLOAT = re.compile(r"-?\d+[.,]0")
_THOUSANDS = re.compile(r"(^|,)-?[1-9]\d{0,2},\d{3}(\.\d+)?(,|$)")
_TOP_LINES = 10
_YEARS = range(1900, 2100)
_MARKS = {"point": ".", "comma": ","}


def read_table(stream: Binary, request: Request) -> Array:
    request.take_no_key()
    grid = read_grid(stream, request)
    headings, rows = _part(grid, request)
    width = len(rows[0].cells)
    if headings and grid.separator == ",":
        _check_commas(headings[-1], rows, request)
    rows, header, margin = _trim(rows, headings[::-1], grid.separator)
    empty = max(width - len(rows[0].cells), 0)
    top, left = _numbering(rows, header, grid.separator, request)
    has_index = left and request.layout.skip_columns is None
    if has_index and _TOTALS.fullmatch(rows[-1].cells[0]):
        raise CommandError(
            f"line {rows[-1].line} holds totals; delete it, or give "
            f"--skip-columns{request.ending} 1 to read it as entries"
        )
    headings += rows[:top]
    rows = [Row(line, cells[left:]) for line, cells in rows[top:]] if left else rows[top:]
    if not rows[0].cells:
        raise CommandError("it holds no numbers beside the columns that were skipped")
    shape = request.oriented((len(rows), len(rows[0].cells)))
    for row in (rows[0], rows[-1]):  # so that stray text is not reported as a wrong shape
        _check_cells(row, margin + left, request)
    try:
        request.admit(shape, np.dtype(np.float64))
    except CommandError as error:
        hints = _if_skipped(rows, left, request).values()
        raise CommandError("; ".join([str(error), *hints])) from error
    a = _entries(rows, grid.separator, margin + left, request)
    request.admit(shape, a.dtype)
    skipped = [_lines(headings)] if headings else []
    if has_index:
        skipped.append("the index column")
    if skipped := skipped + counted(empty, "empty column") + grid.skipped:
        request.notes.append(f"skipped {', '.join(skipped)}")
    request.notes.extend(_doubts(a, rows, left, request))
    return a.reshape(shape)


def _if_skipped(rows: list[Row], left: int, request: Request) -> dict[int, str]:
    """By axis, how to leave out the first row or column, where the command could do without it."""
    layout, height, width = request.layout, len(rows), len(rows[0].cells)
    hints = {}
    if layout.skip_rows is None and height > 1:
        line = rows[0].line
        hints[0] = f"if line {line} is a header, give --skip-rows{request.ending} {line}"
    if layout.skip_columns is None and width > 1:
        flag = f"--skip-columns{request.ending} {left + 1}"
        hints[1] = f"if the column that begins {rows[0].cells[0][:20]} is an index, give {flag}"
    shapes = (height - 1, width), (height, width - 1)
    return {axis: x for axis, x in hints.items() if request.fits(request.oriented(shapes[axis]))}


def _doubts(a: Array, rows: list[Row], left: int, request: Request) -> Iterator[str]:
    """Warnings of a first row or column that a clean file may have, but that looks like labels."""
    if a.size <= 4 or (len(a) == len(a.T) and np.all(a == a.round())):  # as in a textbook
        return
    for axis, hint in _if_skipped(rows, left, request).items():
        first = [row.cells[0] for row in rows] if axis else rows[0].cells
        others = (cell for row in rows[1 - axis :] for cell in row.cells[axis:])
        distinct = all(map(str.isdecimal, first)) and len({*first}) == len(first) > 1
        line, following = (a.T if axis else a)[:2]
        if (distinct and _has_no_whole_number(others)) or (
            _is_a_scale(line) and not _is_a_scale(following)
        ):
            yield f"warning: {hint}"


def _has_no_whole_number(cells: Iterable[str]) -> bool:
    return not any(cell.lstrip("+-").isdecimal() for cell in cells)


def _is_a_scale(values: Array) -> bool:
    with np.errstate(all="ignore"):
        steps = np.diff(values.real)
        return len(steps) > 1 and bool((abs(steps - steps[0]) < 1e-3 * steps[0]).all())


def _lines(headings: Sequence[Row]) -> str:
    first, last = headings[0].line, headings[-1].line
    return f"the heading on line{f' {first}' if first == last else f's {first} to {last}'}"


def _filled(row: Row) -> list[str]:
    return [cell for cell in row.cells if cell]


def _part(grid: Grid, request: Request) -> tuple[list[Row], list[Row]]:
    """The titles and headers in words, and the rows below them."""
    rows, last = grid.rows, _filled(grid.rows[-1])
    if request.layout.skip_rows is not None:
        return [], rows

    def is_heading(row: Row, below: Row) -> bool:
        cells = _filled(row)
        if is_number(cells[0]):
            return False
        if is_label(last[0]) and len(cells) == len(last) and any(map(is_number, cells)):
            return False
        if 2 * sum(map(is_label, cells)) > len(cells):
            return True
        # A title such as "Run 3". Just above labelled rows, it may be one of them cut short.
        is_title = any(map(is_word, " ".join(cells).split())) and len(cells) != len(last)
        return is_title and not (len(cells) > 1 and is_label(last[0]) and is_entries(below))

    def is_entries(row: Row) -> bool:
        return is_label(_filled(row)[0]) and all(map(is_number, _filled(row)[1:]))

    headings = list(itertools.takewhile(lambda pair: is_heading(*pair), itertools.pairwise(rows)))
    return rows[: len(headings)], rows[len(headings) :]


def _check_commas(header: Row, rows: list[Row], request: Request) -> None:
    """A header of too few names shows that commas within numbers have split them."""
    names, width = len(header.cells), len(rows[0].cells)
    if not 1 < names < width:
        return
    halves = width == 2 * names and all(c.isdecimal() for row in rows for c in row.cells[1::2])
    if halves or all(_THOUSANDS.search(",".join(row.cells)) for row in rows):
        raise CommandError(
            f"line {header.line} names {names} columns and line {rows[0].line} has {width} cells; "
            "put quotes around numbers that have commas, or give "
            f"--skip-rows{request.ending} {header.line} if there are none"
        )


def _trim(
    rows: list[Row], above: list[Row], separator: str
) -> tuple[list[Row], list[str] | None, int]:
    """Rows of one length with no empty margins, their header, and the left margin's width."""
    start = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
    end = max(_length(row) for row in rows)
    # pandas puts the name of its index on a line of its own, under that of the columns.
    header = next((row for row in above[:2] if _length(row) >= end - (separator == " ")), None)
    if header and separator != " " and len(header.cells) == len(rows[0].cells):
        end = _length(header)  # a column that has a name is no margin
        start = min(start, header.cells.index(_filled(header)[0]))
    names = header.cells[start:] if header else None
    if separator == " " and _is_numbering_without_a_corner(rows):
        rows = [Row(rows[0].line, ["", *rows[0].cells]), *rows[1:]]
    for row in rows:
        if len(row.cells) < end:
            _refuse_ragged(row, next(other for other in rows if len(other.cells) >= end))
    if start or any(len(row.cells) > end for row in rows):
        rows = [Row(line, cells[start:end]) for line, cells in rows]
    return rows, names, start


def _length(row: Row) -> int:
    return next(i for i in range(len(row.cells), 0, -1) if row.cells[i - 1])


def _is_numbering_without_a_corner(rows: list[Row]) -> bool:
    """pandas's header between spaces, where its empty first cell cannot be seen."""
    first, index = rows[0].cells, [row.cells[0] for row in rows[1:]]
    is_index = counts_from(index) == 0 or are_labels(index)
    return counts_from(first) == 0 and len(rows[-1].cells) == len(first) + 1 and is_index


def _refuse_ragged(short: Row, long: Row) -> NoReturn:
    first, second = sorted((short, long))
    raise CommandError(
        f"the rows differ in length: line {first.line} has {len(first.cells):,} "
        f"and line {second.line} has {len(second.cells):,} cells; the shorter is {short.cells[:6]}"
    )


def _numbering(
    rows: list[Row], header: list[str] | None, separator: str, request: Request
) -> tuple[int, int]:
    """How many rows at the top, and columns at the left, hold no entries."""
    layout, (corner, *names) = request.layout, rows[0].cells
    index = [row.cells[0] for row in rows[1:]]
    # Counting in whole numbers stands out where nothing else is written as one.
    inner = (cell for row in rows[1:] for cell in row.cells[1:])
    among_fractions = len(rows) > 2 and _has_no_whole_number(inner)
    tops = [0]
    # pandas gives each level of its columns a line, and repeats the names of an upper one.
    may_follow = header is None or len({*header}) < len(header) or not (header[0] or corner)
    if layout.skip_rows is None and may_follow and index:
        tops = _header_choices(corner, names, index, among_fractions)
    readings = []
    for top in tops:
        over = rows[0].cells if top else header
        column = index if top else [corner, *index]
        given = layout.skip_columns
        lefts = (
            [given]
            if given is not None
            else _index_choices(over, column, len(names), among_fractions)
        )
        readings += [(top, left) for left in lefts]

    def fits(reading: tuple[int, int]) -> bool:
        return request.fits(request.oriented((len(rows) - reading[0], len(names) + 1 - reading[1])))

    possible = list(filter(fits, readings)) if len(readings) > 1 else readings
    # pandas, which writes 1.0 for an entry, writes 1 for a column's number.
    if len(possible) > 1 and any(_WHOLE_FLOAT.fullmatch(c) for row in rows for c in row.cells[1:]):
        possible = [reading for reading in possible if reading[0] == max(possible)[0]]
    if len({top for top, _ in possible}) > 1:
        line, shown = rows[0].line, separator.join(rows[0].cells)[:40]
        meanings = {f"{line}": "if it is a header", f"{line - 1}": "if it is entries"}
        raise request.ambiguous(f"line {line} is {shown!r}", "skip-rows", meanings)
    if len(possible) > 1:
        shown = ", ".join(row.cells[0] for row in rows[possible[0][0] :][:3])
        meanings = {"1": "if it is an index", "0": "if it is entries"}
        raise request.ambiguous(f"the first column begins {shown}", "skip-columns", meanings)
    return (possible or readings)[0]


def _header_choices(
    corner: str, names: list[str], index: list[str], among_fractions: bool
) -> list[int]:
    """Whether a first row that is not in words is entries (0), a header (1), or may be both."""
    start, labelled = counts_from(names), are_labels(index)
    is_numbered = counts_from(index) in ((0, 1) if len(index) > 1 else (0,))
    has_numbering = start in (0, 1, *_YEARS) and is_numbered
    if not corner:  # or else the first entry is missing
        from_zero = 0 in (start, counts_from(index))
        filtered = from_zero and len(index) > 1 and all(map(str.isdecimal, index))
        return [int(bool(names) and all(names) and (labelled or has_numbering or filtered))]
    if is_word(corner) and labelled:
        return [0, 1] if _ascends(names) else [0]
    if is_word(corner):
        return [int(has_numbering)]
    first = counts_from([corner, *names])
    in_steps = len(names) > 1 and _ascends([corner, *names])
    stands_out = (first in _YEARS and names) or (in_steps and among_fractions)
    return [0, 1] if first == 0 or stands_out else [0]


def _ascends(names: list[str]) -> bool:
    """As years or numbers of columns do."""
    if not all(map(str.isdecimal, names)):
        return False
    steps = {int(b) - int(a) for a, b in itertools.pairwise(names)}
    return names == ["0"] or (len(steps) == 1 and min(steps) > 0)


def _index_choices(
    names: list[str] | None, column: list[str], others: int, among_fractions: bool
) -> list[int]:
    """Whether the first column is entries (0), an index (its width), or may be both."""
    if not others:
        return [0]
    if names and len(names) > others and not names[0]:  # pandas leaves each level unnamed
        return [next(i for i, name in enumerate(names) if name)]
    if are_labels(column):
        return [1]
    start = counts_from(column) if len(column) > 1 else None
    if names is None:
        return [0, 1] if start == 0 or (start and among_fractions) else [0]
    if len(names) == others:  # R's header between spaces, or a title of as many words
        return [0, 1] if all(map(str.isdecimal, column)) and len({*column}) == len(column) else [0]
    if _INDEX_NAME.fullmatch(names[0]):
        return [1] if start is not None else [0, 1]
    return [0, 1] if start in (0, 1) and names[0] != "0" else [0]


def _check_cells(row: Row, offset: int, request: Request) -> None:
    for column, cell in enumerate(row.cells):
        if not is_number(cell):
            _refuse_cell(row, column, offset, request)


def _refuse_cell(row: Row, column: int, offset: int, request: Request) -> NoReturn:
    cell, place = row.cells[column], f"line {row.line}, column {offset + column + 1}"
    if is_number(cell):
        raise CommandError(
            f"{place} is {cell[:40]!r}, whose decimal mark is not that of the other numbers"
        )
    cause = f"is {cell[:40]!r}, which is not a number" if cell else "is empty"
    flags = f"--skip-rows{request.ending} and --skip-columns{request.ending}"
    hint = f"; {flags} leave out a header and an index" * (column == 0 or row.line <= _TOP_LINES)
    raise CommandError(f"{place} {cause}{hint}")


def _entries(rows: list[Row], separator: str, offset: int, request: Request) -> Array:
    """With the one decimal mark that suits every cell."""
    if request.layout.decimal:
        marks = _MARKS[request.layout.decimal]
    else:
        marks = ".," if separator == ";" or any("," in "".join(row.cells) for row in rows) else "."
    readings = [_parse(rows, mark) for mark in marks]
    whole = [a for a in readings if not isinstance(a, tuple)]
    if not whole:
        i, column = max(place for place in readings if isinstance(place, tuple))
        _refuse_cell(rows[i], column, offset, request)
    a, other = whole[0], whole[-1]
    if a is not other and (differ := (a != other) & ~np.isnan(a)).any():
        i, column = np.argwhere(differ)[0]
        meanings = {"point": f"if it is {a[i, column]}", "comma": f"if it is {other[i, column]}"}
        where = f"line {rows[i].line} has {rows[i].cells[column]!r}"
        raise request.ambiguous(where, "decimal", meanings)
    if separator == " " and a.dtype.kind == "c" and all(map(_is_in_halves, rows)):
        raise CommandError(
            f"line {rows[0].line} has {' '.join(rows[0].cells[:2])!r}, which may be one complex "
            "number or two numbers; put commas between the entries"
        )
    return a


def _is_in_halves(row: Row) -> bool:
    real, imaginary = row.cells[::2], row.cells[1::2]
    signed = all(cell[0] in "+-" and cell[-1] in "ij" for cell in imaginary)
    return len(real) == len(imaginary) and signed and not any(cell[-1] in "ij)" for cell in real)


def _parse(rows: list[Row], mark: str) -> Array | tuple[int, int]:
    """The matrix, or the row and column of the first cell that is not a number."""
    a: Array = np.empty((len(rows), len(rows[0].cells)))
    for i, row in enumerate(rows):
        values = numbers(row.cells, mark)
        if None in values:
            return i, values.index(None)
        if a.dtype.kind != "c" and complex in map(type, values):
            a = np.concatenate([a[:i], np.zeros(a[i:].shape, complex)])
        a[i] = values
    return a
