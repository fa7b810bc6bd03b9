"""Symmetric and rectangular matrices from applications, and STCollection's hard ones."""

import numpy as np
import pytest
from answers import hermitian

from . import criteria
from .data import bidiagonal, collection_matrix, published_values, stacks
from .routes import on_all_but_lapack

pytestmark = on_all_but_lapack

HERMITIAN = {
    **{"karate": 34, "GD06_theory": 101, "bcsstk03": 112, "lund_a": 147, "Erdos971": 472},
    **{"494_bus": 494, "1138_bus": 1138, "mhd1280b.gz": 1280, "hangGlider_2.gz": 1647},
    **{"bcsstk13.gz": 2003, "zenios.gz": 2873, "bcspwr10.gz": 5300},
}
RECTANGULAR_OR_SINGULAR = {
    **{"illc1033_b": 1, "lp_afiro": 27, "ash219": 85, "GD06_theory": 101, "gent113": 113},
    **{"illc1033.gz": 320, "Franz6_id1959_aug.gz": 3016},
    **{"plskz362": 362, "west0479": 479, "young1c": 841, "olm1000": 1000, "cryg2500.gz": 2500},
}
TRIDIAGONAL = [
    *("Fann04", "Fournier_100", "Julien_30", "Lipshitz_3", "Moler_200", "Orti", "T_0125b"),
    *("T_0010_stexrfailure_TGK", "T_1000", "T_494_bus", "T_Godunov_073", "T_Godunov_1e-7"),
    *("T_Laguerre_128a", "T_SkewW21gve+6", "T_W21_g_1e+00", "T_W21_g_1e+12", "T_W21_g_1e-04"),
    *("T_bcsstkm03_3", "T_bcsstkm10_2", "T_bug056", "T_bug126_U", "T_nasa2146", "T_nos7"),
    "T_plat1919",
]
BIDIAGONAL = [
    *("B_05_2", "B_05_d3eq0", "B_16_smallsv", "B_20_graded", "B_40_graded", "B_Kimura_985"),
    *("B_bug255_bdsdc", "B_bug414", "B_gg_30_1D-5", "B_glued_09b"),
]


@pytest.mark.parametrize("name", HERMITIAN)
def test_hermitian_collection_matrix(route, name):
    route.skip_if_slow(HERMITIAN[name])
    for stack in stacks(collection_matrix(name)):
        route.check("eigh", stack)
        route.check("eigvalsh", stack)


@pytest.mark.parametrize("name", RECTANGULAR_OR_SINGULAR)
def test_rectangular_collection_matrix(route, name):
    route.skip_if_slow(RECTANGULAR_OR_SINGULAR[name])
    for stack in stacks(collection_matrix(name)):
        route.check("svd", stack)
        route.check("svdvals", stack)
        if max(stack.shape) < 1000:
            route.check("full svd", stack.mT)


@pytest.mark.parametrize("name", TRIDIAGONAL)
def test_hard_tridiagonal(route, name):
    published = published_values(f"{name}.eig")
    route.skip_if_slow(len(published))
    for stack in stacks(hermitian(bidiagonal(name).T)):
        # The published values are good to 1e-14 of the largest.
        eps = np.finfo(stack.dtype).eps
        tolerance = (criteria.THRESHOLD * len(published) * eps + 1e-14) * np.abs(published).max()
        for operation in ("eigh", "eigvalsh"):
            w = route.check(operation, stack)[0][0]
            np.testing.assert_allclose(w, published, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", BIDIAGONAL)
def test_hard_bidiagonal(route, name):
    a = bidiagonal(name)
    route.skip_if_slow(len(a))
    for stack in stacks(a):
        both_ways = np.concatenate([stack, stack.mT])
        route.check("svd", both_ways)
        route.check("svdvals", both_ways)


@pytest.mark.parametrize("name", ["B_20_graded", "B_40_graded"])
def test_published_singular_values(route, name):
    published = published_values(f"{name}.sv")
    s = route.check("svdvals", bidiagonal(name)[None])[0][0]
    np.testing.assert_allclose(s, published, rtol=0, atol=1e-6 * published[0])
