"""CSV, TSV and plain columns, as NumPy, pandas, MATLAB, R and Excel save them.

Nothing that could be an entry is dropped on a guess. Where a row or column might be either entries
or their numbering, the shape that the command needs decides, or else the user must.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NoReturn

import numpy as np

from shoal.cli.devices import Array
from shoal.cli.formats.cells import are_labels, counts_from, is_label, is_number, is_word, numbers
from shoal.cli.formats.labels import YEARS, Cells, is_a_scale, is_an_axis, stands_out
from shoal.cli.formats.request import Request
from shoal.cli.formats.rows import Grid, Row, counted, read_grid
from shoal.cli.formats.text import Binary
from shoal.cli.terminal import CommandError

_INDEX_NAME = re.compile(r"(?i)index|idx|id|row|no\.?|#|unnamed: 0")
_KEY_NAME = re.compile(r".*[a-z]I[dD]|(?i:(.*[\W_])?(id|code|key|zip|year|date|time))")
_TOTALS = re.compile(r"(?i)(grand )?totals?|sum")
_WHOLE_FLOAT = re.compile(r"-?\d+[.,]0")
_THOUSANDS = re.compile(r"(^|,)-?[1-9]\d{0,2},\d{3}(\.\d+)?(,|$)")
_TOP_LINES = 10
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
    if not left and request.layout.skip_rows is None:
        _check_corner(rows, margin, request)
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
    """Warnings of a first row or column in even steps, which a clean matrix may well have."""
    if a.size <= 4 or (len(a) == len(a.T) and np.all(a == a.round())):  # as in a textbook
        return
    for axis, hint in _if_skipped(rows, left, request).items():
        line, following = (
            [row.cells[i] for row in rows] if axis else rows[i].cells for i in (0, 1)
        )
        if is_a_scale(line) and not is_a_scale(following):
            yield f"warning: {hint}"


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
    cells = [row.cells for row in rows]
    tops = [0]
    # pandas gives each level of its columns a line, and repeats the names of an upper one.
    may_follow = header is None or len({*header}) < len(header) or not (header[0] or corner)
    if layout.skip_rows is None and may_follow and len(rows) > 1:
        tops = _header_choices(cells)
    readings = []
    for top in tops:
        over = rows[0].cells if top else header
        given = layout.skip_columns
        lefts = _index_choices(over, cells[top:]) if given is None else [given]
        readings += [(top, left) for left in lefts]

    def fits(reading: tuple[int, int]) -> bool:
        return request.fits(request.oriented((len(rows) - reading[0], len(names) + 1 - reading[1])))

    possible = list(filter(fits, readings)) if len(readings) > 1 else readings
    # pandas, which writes 1.0 for an entry, writes 1 for a column's number.
    inner = (cell for row in cells for cell in row[1:])
    if possible[1:] and all(map(str.isdecimal, names)) and any(map(_WHOLE_FLOAT.fullmatch, inner)):
        possible = [reading for reading in possible if reading[0] == max(possible)[0]]
    if len({top for top, _ in possible}) > 1:
        line, shown = rows[0].line, separator.join(rows[0].cells)[:40]
        meanings = {f"{line}": "if it is a header", f"{line - 1}": "if it is entries"}
        raise request.ambiguous(f"line {line} is {shown!r}", "skip-rows", meanings)
    if len(possible) > 1:
        (top, left), *_ = possible
        shown = ", ".join(row[left] for row in cells[top:][:3])
        meanings = {f"{left + 1}": "if it is an index", f"{left}": "if it is entries"}
        which = f"column {left + 1}" if left else "the first column"
        raise request.ambiguous(f"{which} begins {shown}", "skip-columns", meanings)
    return (possible or readings)[0]


def _header_choices(rows: list[list[str]]) -> list[int]:
    """Whether a first row that is not in words is entries (0), a header (1), or may be both."""
    (corner, *names), *below = rows
    if corner and not is_word(corner):
        is_marked = stands_out(rows[0], below) or is_an_axis(rows[0], below)
        return [0, 1] if counts_from(rows[0]) == 0 or is_marked else [0]
    index, *columns = zip(*below, strict=True)
    inner = [row[1:] for row in below]
    start, labelled = counts_from(names), are_labels(index)
    is_marked = stands_out(names, inner) or is_an_axis(names, inner)
    if corner and labelled:
        return [0, 1] if _ascends(names) or is_marked else [0]
    # The corner is no entry. Unless both of its lines are labels, the first entry is damaged.
    is_numbered = counts_from(index) in ((0, 1) if len(index) > 1 else (0,))
    has_both = (
        (start in (0, 1, *YEARS) and is_numbered)
        or (is_marked and (all(map(str.isdecimal, index)) or is_a_scale(index)))
        or (stands_out(index, columns) and (all(map(str.isdecimal, names)) or is_a_scale(names)))
    )
    if corner:
        return [int(has_both)]
    from_zero = 0 in (start, counts_from(index))
    filtered = from_zero and len(index) > 1 and all(map(str.isdecimal, index))
    return [int(bool(names) and all(names) and (labelled or has_both or filtered))]


def _ascends(names: list[str]) -> bool:
    """As years or numbers of columns do."""
    if not all(map(str.isdecimal, names)):
        return False
    steps = {int(b) - int(a) for a, b in itertools.pairwise(names)}
    return names == ["0"] or (len(steps) == 1 and min(steps) > 0)


def _index_choices(names: Cells | None, rows: list[list[str]]) -> list[int]:
    """How many columns at the left may be an index. The first answer is the fewest."""
    column, *others = zip(*rows, strict=True)
    if not others:
        return [0]
    if names and len(names) > len(others) and not names[0]:  # pandas leaves each level unnamed
        left = next(i for i, name in enumerate(names) if name)
        return [left, left + 1] if others[left:] and _KEY_NAME.fullmatch(names[left]) else [left]
    if are_labels(column):  # a second level may follow, as in country, year
        is_numbered = len({*column}) < len(column) and others[0][:2] == ("0", "1")
        is_marked = len(rows) > 1 and stands_out(others[0], others[1:], column)
        return [1, 2] if others[1:] and (is_numbered or is_marked) else [1]
    start = counts_from(column) if len(column) > 1 else None
    is_marked = len(rows) > (2 if start == 1 else 1) and stands_out(column, others)
    if names is None:
        return [0, 1] if start == 0 or is_marked else [0]
    if len(names) == len(others):  # R's header between spaces, or a title of as many words
        return [0, 1] if all(map(str.isdecimal, column)) and len({*column}) == len(column) else [0]
    if _INDEX_NAME.fullmatch(names[0]):
        return [1] if start is not None else [0, 1]
    is_counted = start in (0, 1) and names[0] != "0"
    is_pivot = is_word(names[0]) and all(map(is_number, names[1:]))
    return [0, 1] if is_counted or is_marked or is_pivot or _KEY_NAME.fullmatch(names[0]) else [0]


def _check_corner(rows: list[Row], offset: int, request: Request) -> None:
    """A first cell that is no number may be a damaged entry, or the corner of the labels."""
    (line, (corner, *names)), *below = rows
    if (corner and not is_word(corner)) or not (names and below):
        return
    if all(map(is_number, [*names, *(row.cells[0] for row in below)])):
        flags = f"--skip-rows{request.ending} {line} --skip-columns{request.ending} 1"
        raise CommandError(
            f"line {line}, column {offset + 1} is {repr(corner[:40]) if corner else 'empty'}; "
            f"if that line and that column are labels, give {flags}"
        )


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
    if cell.startswith("["):
        raise CommandError(f"{place} is {cell[:40]!r}; write each row on a line, with no brackets")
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
