"""Matrices from applications, and the cases that LAPACK tests itself with."""

import numpy as np
import pytest

from . import criteria, lapack_cases
from .data import collection_matrix, data_file
from .routes import OPERATIONS, on_every_route_and_auto

pytestmark = on_every_route_and_auto

SMALL = [
    *("karate", "bfwa62", "west0067", "GD06_theory", "bcsstk03", "gent113", "lund_a"),
    *("fs_183_6", "rdb200", "impcol_a"),
]
LARGE = ["plskz362", "Erdos971", "west0479", "494_bus", "young1c", "olm1000"]
LARGEST = {
    **{"1138_bus": 1138, "mhd1280b.gz": 1280, "hangGlider_2.gz": 1647, "bcsstk13.gz": 2003},
    "cryg2500.gz": 2500,
}


@pytest.mark.parametrize("operation", ["eig", "schur", "hessenberg"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", SMALL)
def test_small_collection_matrix(route, name, dtype, operation):
    route.check(operation, collection_matrix(name).astype(dtype)[None])


@pytest.mark.parametrize("name", LARGE)
def test_large_collection_matrix(route, name):
    route.check("eig", collection_matrix(name)[None])


@pytest.mark.parametrize("operation", ["right eig", "schur"])
@pytest.mark.parametrize("name", [*SMALL[-3:], *LARGE, *LARGEST])
def test_collection_matrix_in_blocks(route, name, operation):
    route.skip_if_slow(LARGEST.get(name, 0))
    a = collection_matrix(name)
    route.skip_if_slow(len(a))
    route.check(operation, a[None])


@pytest.mark.parametrize(("prefix", "count"), [("s", 39), ("d", 39), ("c", 22), ("z", 22)])
def test_lapack_eigenvalue_cases(route, prefix, count):
    cases = list(lapack_cases.eigenvalue_cases(data_file(f"lapack/{prefix}ed.in")))
    assert len(cases) == count
    for a, published, reciprocal_condition in cases:
        # The matrices and their eigenvalues were both printed to five digits.
        tolerance = 1e-4 * np.linalg.norm(a, 1) / np.maximum(reciprocal_condition, 1e-30)
        for operation in ("eig", "eigvals"):
            w = route.check(operation, a[None])[0][0]
            criteria.assert_same_spectrum(w, published, tolerance)


@pytest.mark.parametrize("prefix", "sdcz")
def test_lapack_schur_cases(route, prefix):
    cases = list(lapack_cases.schur_cases(data_file(f"lapack/{prefix}ed.in")))
    assert len(cases) > 10
    for a in cases:
        route.check("schur", a[None])


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("prefix", "sdcz")
def test_lapack_balancing_cases(route, prefix, operation):
    cases = list(lapack_cases.balancing_cases(data_file(f"lapack/{prefix}bal.in")))
    assert len(cases) == 13
    for a in cases:
        route.check(operation, a[None])
