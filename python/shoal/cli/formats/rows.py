"""The text of a table as rows of cells: its comments, its separator and its empty margins."""

import csv
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TextIO

from shoal.cli.formats.cells import is_number
from shoal.cli.formats.request import Request
from shoal.cli.formats.text import Binary, decoded
from shoal.cli.terminal import CommandError, format_bytes

_MOST_CHARACTERS = 2**30
_CHUNK = 2**24
_BYTES_PER_LINE, _BYTES_PER_CELL = 320, 72  # of Python's lists and strings
# Excel's #N/A or #### begins a row, not a comment.
_COMMENT = re.compile(r'\s*"?(?!#(?:[A-Z][A-Z/0]*[!?]?|##+)\s*[,;\t]|#N/A|#[A-Z/0]+[!?])[#%]')
_ENDS_IN_A_NUMBER = re.compile(r'(?i)(?:\d[.ij]?\)?|nan|inf)[\s,;|"]*$')
_ONE_NUMBER = re.compile(r"\s*[+-]?\d+(,\d+)?([eE][+-]?\d+)?\s*")
_SPACED_COMPLEX = re.compile(r"(?<=\d) +([+-]) +(?=[\d.]+(?:[eE][+-]?\d+)?[ij])")

Line = tuple[int, str]


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass
class Grid:
    rows: list[Row]
    separator: str
    skipped: list[str]


def counted(count: int, thing: str) -> list[str]:
    return [f"{count:,} {thing}{'s' * (count > 1)}"] if count else []


def read_grid(stream: Binary, request: Request) -> Grid:
    with decoded(stream) as file:
        text = _read_text(file, request).rstrip("\x1a \n")  # DOS ends a file with Ctrl-Z
    _check_octave(text)
    everything = list(enumerate(text.split("\n"), 1))
    declared = re.fullmatch(r'(?i)"?sep=(.)"?[\s,;]*', everything[0][1])
    given = request.layout.skip_rows or 0
    lines = [line for line in everything[max(given, bool(declared)) :] if line[1].strip()]
    empty = len(everything) - max(given, bool(declared)) - len(lines)
    data = [line for line in lines if not _COMMENT.match(line[1])]
    separator = declared[1] if declared else _separator(data, request)
    rows = list(_split(data, separator))
    filled = [row for row in rows if any(row.cells)]
    if not filled:
        raise CommandError(
            "it holds no numbers" + " below the rows that were skipped" * bool(given)
        )
    _check_comments([line for line in lines if _COMMENT.match(line[1])], filled, separator)
    skipped = counted(len(lines) - len(data), "comment line")
    skipped += counted(empty + len(rows) - len(filled), "empty row")
    return Grid(filled, separator, skipped)


def _check_comments(comments: list[Line], rows: list[Row], separator: str) -> None:
    """Among rows with labels, one that begins with "% change" or "#3" may be no comment."""
    if is_number(rows[-1].cells[0]):
        return
    for line, text in comments:
        label, *cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        if len(cells) == len(rows[-1].cells) - 1 > 0 and all(map(is_number, cells)):
            raise CommandError(
                f"line {line} may be a comment, or a row with the label {label[:40]!r}; "
                "delete the line, or change the label"
            )


def _read_text(file: TextIO, request: Request) -> str:
    """In chunks, so that a small file that unpacks to a huge one is stopped early."""
    chunks, needed = [], 0
    while chunk := file.read(_CHUNK):
        if "\0" in chunk:
            raise CommandError("it is not text, or is damaged: it has NUL bytes")
        chunks.append(chunk)
        if len(chunks) * _CHUNK > _MOST_CHARACTERS:
            raise CommandError(f"too large: the limit for text is {format_bytes(_MOST_CHARACTERS)}")
        cells = max(map(chunk.count, ",;\t|")) or min(chunk.count(" "), len(chunk) // 2)
        needed += 3 * len(chunk) + _BYTES_PER_LINE * chunk.count("\n") + _BYTES_PER_CELL * cells
        request.reserve(needed)
    return "".join(chunks)


def _check_octave(text: str) -> None:
    """Octave's text is a table under comments only if it is one plain matrix."""
    kinds = re.findall(r"(?m)^# type: (.*)\n(# ndims)?", text) if "# name: " in text else []
    if kinds and kinds != [("matrix", "")]:
        raise CommandError("Octave's text is read only for one real matrix; save it with -v7")


def _separator(lines: list[Line], request: Request) -> str:
    """Judged by the last lines that end in a number, since titles come first and hold anything."""
    last = [text.strip(" ") for _, text in lines[-2:]]
    numeric = (text for _, text in reversed(lines) if _ENDS_IN_A_NUMBER.search(text[-200:]))
    sample = re.sub(r'"[^"]*"', '""', next(numeric, "".join(last))).strip(" ")
    if re.search(r"[^,;\t]\t+[^\t]", sample) and not re.search(r"[,;]\t", sample):
        return "\t"
    for separator in ";|":
        if separator in sample:
            return separator
    if _is_spaced(sample):
        return " "
    if _has_decimal_commas(lines, request):
        return ";"
    if last and not re.search(r"[\s,]", sample.strip()):  # one column, or a last row cut short
        before = re.sub('"[^"]*"', "", last[0])
        found = [each for each in ";\t," if each in before]
        return found[0] if found else " " if _is_spaced(before) else ","
    return "," if "," in sample else " "


def _is_spaced(text: str) -> bool:
    last = text.rsplit(maxsplit=2)[-2:]
    return len(last) == 2 and all(map(is_number, last))


def _has_decimal_commas(lines: list[Line], request: Request) -> bool:
    """Whether lines such as 1,5 are one column. Nothing in such a line tells it from two."""
    heading = list(itertools.takewhile(lambda line: not _ONE_NUMBER.fullmatch(line[1]), lines))
    body = lines[len(heading) :]
    if not body or not all(_ONE_NUMBER.fullmatch(text) for _, text in body):
        return False
    commas = [line for line in body if "," in line[1]]
    if request.layout.decimal or not commas or any("," in text for _, text in heading[-1:]):
        return request.layout.decimal == "comma"
    # Two columns are the rule for a matrix, and one for right-hand sides.
    fractions = any(re.search(r"-0,|,0\d|,\d{12}", text) for _, text in commas)
    if request.vector or fractions or (heading and request.fits((len(body), 1))):
        line, text = commas[0]
        meanings = {"comma": "if it is one number", "point": "if it is two"}
        raise request.ambiguous(f"line {line} is {text.strip()[:60]!r}", "decimal", meanings)
    return False


def _split(lines: list[Line], separator: str) -> Iterator[Row]:
    texts = (text for _, text in lines)
    if separator == " ":
        texts = (_SPACED_COMPLEX.sub(r"\1", text.replace("\t", " ").strip()) for text in texts)
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True)
    start = 0
    try:
        for cells in reader:
            yield Row(lines[start][0], list(map(str.strip, cells)))
            start = reader.line_num
    except csv.Error as error:
        raise CommandError(f"line {lines[start][0]} has bad quotes or cells: {error}") from error
