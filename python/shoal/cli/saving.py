"""Results as files. An .npz or .mat holds them all, and an .npy, .csv or .mtx holds one."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from shoal.cli.devices import Array
from shoal.cli.terminal import CommandError

FORMAT_VERSION = 1
FOR_ALL, FOR_ONE = (".npz", ".mat"), (".npy", ".csv", ".mtx")

_MAIN = ("x", "w", "s", "t", "h", "r", "lu", "l", "u")  # the first that a command has
_MOST_BYTES_IN_MATLAB = 2**31 - 2**10


@dataclass(frozen=True)
class Answer:
    """What a command has computed. The arrays have the input's leading dimensions."""

    operation: str
    batch_shape: tuple[int, ...]
    arrays: Mapping[str, Array]  # the function's results, and `info`

    @property
    def main(self) -> str:
        """The result that a file of one array gets, unless the user names another."""
        return (
            "det" if "logabsdet" in self.arrays else next(filter(self.arrays.__contains__, _MAIN))
        )

    def __getitem__(self, name: str) -> Array:
        if name != "det":
            return self.arrays[name]
        sign, logarithm = self.arrays["sign"], self.arrays["logabsdet"]
        with np.errstate(all="ignore"):
            modulus = np.exp(logarithm)
        in_range = np.isfinite(modulus) & (modulus >= np.finfo(modulus.dtype).tiny)
        if (np.isfinite(logarithm) & ~in_range).any():
            raise CommandError(
                f"a determinant is out of the range of {sign.dtype}; save an .npz or .mat file, "
                "which has its sign and logarithm"
            )
        return np.asarray(sign * modulus)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([self.main, *self.arrays]))


@dataclass(frozen=True)
class Target:
    path: Path
    name: str | None  # of the one result that the user has asked for

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def names(self, answer: Answer) -> list[str]:
        return list(answer.arrays) if self.suffix in FOR_ALL else [self.name or answer.main]

    def check(self, answer: Answer) -> None:
        """Raise if the results will not suit the file. Only their shapes need be known."""
        for name in self.names(answer):
            if name not in answer.names:
                raise CommandError(
                    f"there is no result {name!r}; --save takes {', '.join(answer.names)}"
                )
            a = answer.arrays["sign" if name == "det" else name]
            if self.suffix in (".csv", ".mtx") and a.ndim > 2:
                raise CommandError(
                    f"cannot write {self.path}: it can hold one matrix, and {name} has the shape "
                    f"{a.shape}; use .npy, .npz or .mat"
                )
            if self.suffix == ".mat" and a.nbytes > _MOST_BYTES_IN_MATLAB:
                raise CommandError(f"cannot write {self.path}: {name} is over 2 GiB; use .npz")

    def write(self, answer: Answer, draft: Path) -> None:
        label: dict[str, Any] = {"format_version": FORMAT_VERSION, "operation": answer.operation}
        arrays: dict[str, Any] = {name: answer[name] for name in self.names(answer)}
        first = next(iter(arrays.values()))
        if self.suffix == ".csv":
            _write_csv(draft, _as_matrix(first))
            return
        with draft.open("wb") as file:
            if self.suffix == ".npz":
                np.savez(file, **label, **arrays)
            elif self.suffix == ".mat":
                pages = {name: _as_pages(a, len(answer.batch_shape)) for name, a in arrays.items()}
                scipy.io.savemat(file, label | pages)
            elif self.suffix == ".npy":
                np.save(file, first)
            else:
                scipy.io.mmwrite(file, _as_matrix(first), symmetry="general")


def _as_matrix(a: Array) -> Array:
    """A vector is a column. Text is read as double, so its digits must be those of a double."""
    wide = a.astype(np.result_type(a.dtype, np.float64)) if a.dtype.kind in "fc" else a
    return wide.reshape((*a.shape, 1, 1)[:2])


def _as_pages(a: Array, batch_axes: int) -> Array:
    """As MATLAB's page functions give them: a matrix, column or scalar, and then the batch."""
    matrices = a.reshape((*a.shape, 1, 1)[: batch_axes + 2])
    return np.moveaxis(matrices, (-2, -1), (0, 1))


def _write_csv(path: Path, a: Array) -> None:
    def cell(value: Any) -> str:
        """The shortest digits that give the same number. NumPy and MATLAB both read 1.0+2.0j."""
        return f"{value.real}{value.imag:+}j" if isinstance(value, complex) else str(value)

    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(map(cell, row.tolist()) for row in a)
