"""QR, LU, Cholesky and the solves on matrices from applications, and NIST's regressions."""

import numpy as np
import pytest
import scipy.linalg

from shoal import linalg

from .data import certified_regression, collection_matrix, stacks
from .direct_calls import DIRECT, images
from .routes import on_every_route_and_auto

pytestmark = on_every_route_and_auto

INVERTIBLE = {
    **{"bfwa62": 62, "west0067": 67, "fs_183_6": 183, "rdb200": 200, "impcol_a": 207},
    **{"west0479": 479, "young1c": 841, "olm1000": 1000},
}
POSITIVE_DEFINITE = {
    **{"bcsstk03": 112, "lund_a": 147, "494_bus": 494, "1138_bus": 1138, "mhd1280b.gz": 1280},
    "bcsstk13.gz": 2003,
}
RANKS = {
    **{"GD06_theory": 20, "karate": 24, "lp_afiro": 27, "ash219": 85, "gent113": 107},
    "illc1033.gz": 320,
}
OTHERS = {"plskz362": 362, "Erdos971": 472, "hangGlider_2.gz": 1647, "cryg2500.gz": 2500}
REGRESSIONS = [
    *("Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"),
    *(f"Wampler{number}" for number in range(1, 6)),
]


@pytest.mark.parametrize("name", INVERTIBLE)
def test_invertible_collection_matrix(route, name):
    route.skip_if_slow(INVERTIBLE[name])
    for stack in stacks(collection_matrix(name)):
        for call in route.among(DIRECT, ("qr", "pivoted qr", "lu", "inv", "slogdet")):
            DIRECT[call].check(route, stack)
        DIRECT["solve"].check(route, stack, images(stack))


@pytest.mark.parametrize("name", POSITIVE_DEFINITE)
def test_positive_definite_collection_matrix(route, name):
    route.skip_if_slow(POSITIVE_DEFINITE[name])
    for stack in stacks(collection_matrix(name)):
        (factor,) = DIRECT["cholesky"].check(route, stack)
        DIRECT["cho_solve"].check(route, factor, images(stack))


@pytest.mark.parametrize("name", RANKS)
def test_the_rank_of_a_collection_matrix(route, name):
    for stack in stacks(collection_matrix(name)):
        r = DIRECT["pivoted qr"].check(route, stack)[1][0]
        zero = max(stack.shape) * np.finfo(r.dtype).eps * abs(r[0, 0])
        assert np.count_nonzero(abs(np.diag(r)) > zero) == RANKS[name]
        b = np.ones((1, stack.shape[1], 1), stack.dtype)
        assert DIRECT["lstsq"].check(route, stack, b)[1] == RANKS[name]
        DIRECT["pinv"].check(route, stack)
        DIRECT["lu"].check(route, stack)


@pytest.mark.parametrize("name", OTHERS)
def test_a_collection_matrix_that_may_be_singular(route, name):
    route.skip_if_slow(OTHERS[name])
    for call in route.among(DIRECT, ("lu", "qr", "pivoted qr")):
        DIRECT[call].check(route, collection_matrix(name)[None])


@pytest.mark.parametrize("rtol", [None, 0.0])
@pytest.mark.parametrize("name", REGRESSIONS)
def test_a_certified_regression_is_within_a_digit_of_lapack(route, name, rtol):
    a, y, certified = certified_regression(name)

    def digits(x):
        """Of the worst coefficient. Fifteen are certified."""
        return -np.log10(max(np.abs(x / certified - 1).max(), 1e-15))

    cond = max(a.shape) * np.finfo(float).eps if rtol is None else rtol
    lapack_x, _, lapack_rank, _ = scipy.linalg.lstsq(a, y, cond)
    x, rank, _ = route.call(linalg.lstsq, a, y, rtol=rtol)
    assert rank == lapack_rank
    assert digits(x) >= digits(lapack_x) - 1
