"""Reads the public test matrices, or skips the test where they are absent."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from answers import DTYPES


def data_file(name):
    default = Path(__file__).resolve().parents[4] / "shared" / "data"
    path = Path(os.environ.get("SHOAL_TEST_DATA", default)) / name
    if not path.exists():
        pytest.skip(f"no test data at {path}: set SHOAL_TEST_DATA")
    return path


def collection_matrix(name):
    """Dense, and in double. The name ends in .gz if the file's does."""
    stem = name.removesuffix(".gz")
    stored = scipy.io.mmread(data_file(f"matrices/{stem}.mtx{name[len(stem) :]}"), spmatrix=False)
    a = stored if isinstance(stored, np.ndarray) else stored.toarray()
    return a.astype(np.result_type(a, np.float64))


def stacks(a):
    """The matrix as it is and, if it is small, in the other dtypes too."""
    dtypes = DTYPES if min(a.shape) <= 128 else [a.dtype]
    return [a.astype(dtype)[None] for dtype in dtypes]


def certified_regression(name):
    """The design matrix, responses and certified coefficients of one of NIST's sets."""
    lines = data_file(f"nist/{name}.dat").read_text().splitlines()
    certified = dict(re.findall(r"(?m)^ +B(\d+) +(\S+)", "\n".join(lines[:60])))
    y, *predictors = np.loadtxt(lines[60:], unpack=True)
    if len(predictors) > 1:
        columns = [np.ones_like(y), *predictors]
    else:
        columns = [predictors[0] ** int(power) for power in certified]
    return np.column_stack(columns), y, np.array([*certified.values()], float)


def bidiagonal(name):
    """A matrix of STCollection: upper bidiagonal, or the upper triangle of a tridiagonal."""
    _, diagonal, above = np.loadtxt(data_file(f"stcollection/{name}.dat"), skiprows=1, unpack=True)
    return np.diag(diagonal) + np.diag(above[:-1], 1)


def published_values(file_name):
    return np.loadtxt(data_file(f"stcollection/{file_name}"), skiprows=1)
