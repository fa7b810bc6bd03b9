"""Reads the matrices in LAPACK's test input files, which are Fortran list-directed text."""

import re

import numpy as np

VALUE = re.compile(r"\(([^,]+),([^)]+)\)|([^\s,]+)")


class Records:
    """The lines after the first that matches `heading`."""

    def __init__(self, path, heading):
        text = re.split(f"(?m)^.{heading}.*\n", path.read_text(), maxsplit=1)[1]
        self.lines = iter(text.upper().replace("D", "E").splitlines())

    def read(self, count):
        """As Fortran does: starts on a new line, and drops what is left of its last."""
        values = []
        while len(values) < count:
            for real, imaginary, alone in VALUE.findall(next(self.lines)):
                values.append(complex(float(real or alone), float(imaginary or 0)))
        return np.array(values[:count])

    def integers(self, count):
        return self.read(count).real.astype(int)

    def rows(self, count, length):
        return np.array([self.read(length) for _ in range(count)])


def _in_precision(path, a):
    dtype = np.dtype({"s": "f4", "d": "f8", "c": "c8", "z": "c16"}[path.name[0]])
    return (a if dtype.kind == "c" else a.real).astype(dtype)


def eigenvalue_cases(path):
    """Each matrix, its published eigenvalues, and their reciprocal condition numbers."""
    records = Records(path, "VX 21")
    while n := records.integers(1)[0]:
        a = _in_precision(path, records.rows(n, n))
        real, imaginary, condition, _ = records.rows(n, 4).real.T
        yield a, real + 1j * imaginary, condition


def schur_cases(path):
    records = Records(path, "SX 21")
    while (sizes := records.integers(2))[0]:
        n, selected = sizes
        records.read(selected)
        yield _in_precision(path, records.rows(n, n))
        records.read(2)


def balancing_cases(path):
    records = Records(path, "BL:")
    while n := records.integers(1)[0]:
        yield _in_precision(path, records.rows(n, n))
        records.read(2)
        records.rows(n + 1, n)  # the balanced matrix and its scale
