"""What a command tells of a run: a summary and any small results, as text or as JSON."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from shoal.cli.devices import Array
from shoal.cli.figures import Figure
from shoal.cli.saving import FORMAT_VERSION, Answer
from shoal.cli.streams import CommandError, write
from shoal.cli.terminal import fields, format_value, show

_MOST_ENTRIES, _MOST_COLUMNS = 100, 10
_ENTRIES_IN_A_LINE = 12


def small_results(answer: Answer) -> dict[str, Array]:
    """Those that are worth printing."""
    small = {}
    for name in answer.names:
        try:
            a = answer[name]
        except CommandError:  # a determinant that only its logarithm can hold
            continue
        columns = a.shape[-1] if a.ndim > 1 else 1
        if name != "info" and 0 < a.size <= _MOST_ENTRIES and columns <= _MOST_COLUMNS:
            small[name] = a
    return small


def solution(x: Array) -> Figure:
    """The first entries of a vector."""
    more = [f"and {x.size - _ENTRIES_IN_A_LINE:,} more"] * (x.size > _ENTRIES_IN_A_LINE)
    return Figure("x", ", ".join([*map(format_value, x.flat[:_ENTRIES_IN_A_LINE]), *more]))


def show_text(figures: Sequence[Figure], results: Mapping[str, Array]) -> None:
    show(fields((figure.label, figure.text) for figure in figures))
    labels = {figure.label for figure in figures}
    for name, a in results.items():
        is_told = a.ndim == 0 or (name == "x" and "x" in labels and a.size <= _ENTRIES_IN_A_LINE)
        if not is_told and not ("det" in results and name != "det"):
            write("".join(f"{line}\n" for line in _lines(name, a)))


def _lines(name: str, a: Array) -> Iterator[str]:
    """Never wrapped, so that a row can be copied."""
    for index in np.ndindex(a.shape[:-2]):
        rows = a[index].reshape(len(a[index]), -1)
        cells = [[format_value(x) if a.dtype.kind in "fc" else str(x) for x in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        yield f"\n{name}{list(index) if index else ''} ="
        yield from ("  " + "   ".join(map(str.rjust, row, widths)) for row in cells)


def show_json(figures: Sequence[Figure], **parts: Any) -> None:
    document = {"format_version": FORMAT_VERSION, "operation": parts.pop("operation")}
    for figure in figures:
        if figure.value is not None:
            document[figure.key or re.sub(r"\W+", "_", figure.label)] = figure.value
    write(json.dumps(_plain(document | parts), allow_nan=False) + "\n")


def _plain(value: Any) -> Any:
    """JSON has no complex numbers, infinities or NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, complex):
        return _plain({"real": value.real, "imag": value.imag})
    return None if isinstance(value, float) and not math.isfinite(value) else value
