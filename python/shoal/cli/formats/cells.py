"""What a cell of a table is: a number, a word, or neither."""

import re
from collections.abc import Sequence

Number = float | complex

_GROUPED = {
    mark: re.compile(
        rf"[+-]?[1-9]\d{{0,2}}([{other}\xa0\u202f'\u2019])\d{{3}}(\1\d{{3}})*(\{mark}\d*)?"
    )
    for mark, other in (".,", ",.")
}
_REAL = r"(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|nan)"
# As NumPy, MATLAB, Excel and Julia write them. NumPy once wrote 1+-2j.
_COMPLEX = re.compile(
    rf"(?:(?P<real>[+-]?{_REAL}) *(?=[+-]))?(?P<sign>\+?-?) *(?P<imaginary>{_REAL})?(?:i|j|im)"
)
_NO_VALUE = re.compile(r"(?i)n/?a|null|none|<na>|true|false|#[\w/]+[!?]?")
_DATE_OR_TIME = re.compile(r"\d+([-/.:])\d+\1\d+\b|\d+:\d\d\b|\d{4}(-?[MQW]|-)\d\d?$")


def number(cell: str, mark: str = ".") -> Number | None:
    """With that decimal mark. The other one can only stand between thousands."""
    text = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
    if grouped := _GROUPED[mark].fullmatch(text):
        text = text.replace(grouped[1], "")
    if "_" in text or ("," if mark == "." else ".") in text or text.endswith(","):
        return None
    text = text.replace(mark, ".").replace("d", "e")  # Fortran's exponent
    try:
        return float(text)
    except ValueError:
        return _complex(text[1:-1].strip() if text[:1] + text[-1:] == "()" else text)


def _complex(text: str) -> complex | None:
    parts = _COMPLEX.fullmatch(text)
    if not parts or (text.isalpha() and not parts["imaginary"]):  # i and j are names of columns
        return None
    imaginary = float(parts["imaginary"] or 1)
    return complex(float(parts["real"] or 0), -imaginary if "-" in parts["sign"] else imaginary)


def numbers(cells: Sequence[str], mark: str) -> Sequence[Number | None]:
    """As `number`, and quick for a row of plain real numbers."""
    joined = "".join(cells)
    if "_" not in joined and ("," if mark == "." else ".") not in joined:
        try:
            return list(map(float, cells))
        except ValueError:
            pass
    return [number(cell, mark) for cell in cells]


def is_number(cell: str) -> bool:
    return number(cell, ".") is not None or number(cell, ",") is not None


def is_word(cell: str) -> bool:
    """Text that cannot be a number that is missing or damaged, such as NA or 1.5kg."""
    first = re.search(r"[^\W_]", cell)
    return bool(first and first[0].isalpha() and not _NO_VALUE.fullmatch(cell)) and not (
        is_number(cell)
    )


def is_label(cell: str) -> bool:
    return is_word(cell) or bool(_DATE_OR_TIME.match(cell) and not is_number(cell))


def are_labels(cells: Sequence[str]) -> bool:
    """Among labels, one such as NA or 3M is a label too."""
    named = all(cell and not is_number(cell) for cell in cells)
    return named and 2 * sum(map(is_label, cells)) > len(cells)


def counts_from(cells: Sequence[str]) -> int | None:
    """The first of them, if they are consecutive whole numbers."""
    if not cells or not re.fullmatch(r"[0-9]{1,9}", cells[0]):
        return None
    start = int(cells[0])
    return start if all(cell == str(i) for i, cell in enumerate(cells, start)) else None
