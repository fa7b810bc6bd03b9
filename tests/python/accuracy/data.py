"""Reads the public test matrices, or skips the test where they are absent."""

import os
from pathlib import Path

import numpy as np
import pytest
import scipy.io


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


def bidiagonal(name):
    """A matrix of STCollection: upper bidiagonal, or the upper triangle of a tridiagonal."""
    _, diagonal, above = np.loadtxt(data_file(f"stcollection/{name}.dat"), skiprows=1, unpack=True)
    return np.diag(diagonal) + np.diag(above[:-1], 1)


def published_values(file_name):
    return np.loadtxt(data_file(f"stcollection/{file_name}"), skiprows=1)
