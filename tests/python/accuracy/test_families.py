"""eigh and svd on every hard family, at sizes that reach each of their tiers."""

import pytest

from .families import hard_hermitian_matrices, hard_matrices
from .routes import DTYPES, on_a_gpu, on_every_route

pytestmark = pytest.mark.parametrize("dtype", DTYPES)

ORDERS = [1, 2, 3, 4, 5, 9, 20, 45]
RECTANGLES = [(5, 1), (2, 3), (60, 3), (7, 30), (37, 34)]

# A GPU has more tiers than a CPU, and changes between them near these sizes.
GPU_ORDERS = [6, 8, 16, 17, 24, 32, 33, 64, 65, 100, 128, 129, 200]
GPU_RECTANGLES = [(1, 300), (300, 2), (3, 60), (200, 16), (33, 64), (400, 100), (130, 200)]


def check_eigh(route, n, dtype):
    stack = hard_hermitian_matrices(n, dtype)
    for operation in ("eigh", "upper eigh", "eigvalsh"):
        route.check(operation, stack)


def check_svd(route, shape, dtype):
    stack = hard_matrices(shape, dtype)
    route.check("svd", stack)
    route.check("svdvals", stack)
    if shape[0] != shape[1]:
        route.check("full svd", stack)


@on_every_route
@pytest.mark.parametrize("n", ORDERS)
def test_eigh(route, n, dtype):
    check_eigh(route, n, dtype)


@on_every_route
@pytest.mark.parametrize("shape", [(n, n) for n in ORDERS] + RECTANGLES, ids=str)
def test_svd(route, shape, dtype):
    check_svd(route, shape, dtype)


@on_a_gpu
@pytest.mark.parametrize("n", GPU_ORDERS)
def test_eigh_in_more_tiers(route, n, dtype):
    check_eigh(route, n, dtype)


@on_a_gpu
@pytest.mark.parametrize("shape", [(n, n) for n in GPU_ORDERS] + GPU_RECTANGLES, ids=str)
def test_svd_in_more_tiers(route, shape, dtype):
    check_svd(route, shape, dtype)
