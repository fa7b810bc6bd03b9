"""What a type checker tells a user about shoal's results."""

import importlib.util
from pathlib import Path

import pytest
from processes import start_python

import shoal

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("mypy"), reason="no mypy")

# The program is checked and never run. An ignore that is not needed is an error too.
PROGRAM = """
from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import shoal
from shoal import linalg, random, sparse
{imports}

def on_a_framework(a: Tensor) -> None:
    assert_type(linalg.inv(a), Tensor)
    assert_type(linalg.solve(a, a, return_info=True), tuple[Tensor, Tensor])
    assert_type(linalg.solve_triangular(a, a, lower=True, trans="T"), Tensor)
    assert_type(linalg.eigh(a, UPLO="U", backend="native").eigenvalues, Tensor)
    assert_type(linalg.eig(a, left=True), linalg.LeftEigResult[Tensor])
    assert_type(linalg.svd(a, return_info=True), tuple[linalg.SVDResult[Tensor], Tensor])
    assert_type(linalg.qr(a), linalg.QRResult[Tensor])
    assert_type(linalg.qr(a, mode="r"), Tensor)
    assert_type(linalg.qr(a, mode="raw", pivoting=True), linalg.PivotedRawQRResult[Tensor])
    assert_type(linalg.ldl_solve(*linalg.ldl_factor(a, hermitian=True), a), Tensor)
    x, rank = linalg.lstsq(a, a)
    assert_type(x, Tensor)

    assert_type(random.normal(a, (2, 3)), Tensor)
    assert_type(random.key(0, like=a), Tensor)
    assert_type(random.uniform(random.key(0), 3, like=a), Tensor)
    assert_type(random.threefry2x32(0, 0, a, a).y0, Tensor)

    matrix = sparse.CSR((a, a, a), shape=(2, 2))
    assert_type(matrix.T, sparse.CSC[Tensor])
    assert_type(matrix.tocoo().todense(), Tensor)
    assert_type(matrix @ a, Tensor)
    assert_type(sparse.matmul(matrix, a), Tensor)
    assert_type(sparse.COO.fromdense(a), sparse.COO[Tensor])


def on_numpy(a: NDArray[np.float32]) -> None:
    assert_type(linalg.eigvals(a), NDArray[Any])  # complex, so not of the type of `a`
    assert_type(linalg.det([[1, 2], [3, 4]]), NDArray[Any])
    assert_type(linalg.lu_factor(a), linalg.LUResult[NDArray[Any]])
    assert_type(linalg.solve(a, [1.0, 2.0]), NDArray[Any])
    assert_type(random.split(random.key(0)), NDArray[Any])
    assert_type(sparse.CSR.fromdense(a) @ a, NDArray[Any])
    assert_type(linalg.inv(shoal.to_device(a, "cpu")), shoal.DeviceArray)


def mistakes(a: NDArray[np.float32]) -> None:
    linalg.qr(a, mode="economic")  # type: ignore[call-overload]
    linalg.eig(a, backend="lapack")  # type: ignore[call-overload]
    linalg.solve_triangular(a, a)  # type: ignore[call-overload]
    linalg.svd(a, compute_uv=False)  # type: ignore[call-overload]
    linalg.eigh(a).vectors  # type: ignore[attr-defined]
    random.bits(a, layout="old")  # type: ignore[call-overload]
"""

IMPORTS = {
    "shoal": "Tensor = shoal.DeviceArray",
    "torch": "from torch import Tensor",
    "jax": "from jax import Array as Tensor",
    "paddle": "from paddle import Tensor",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One for all the runs, which then share mypy's cache."""
    return tmp_path_factory.mktemp("types")


@pytest.mark.parametrize("framework", IMPORTS)
def test_a_result_has_the_type_of_the_operands(folder, framework):
    if not importlib.util.find_spec(framework):
        pytest.skip(f"no {framework}")
    program = folder / f"with_{framework}.py"
    program.write_text(PROGRAM.format(imports=IMPORTS[framework]))
    done = start_python(
        *("-m", "mypy", program, "--strict", "--config-file=", "--follow-imports=silent"),
        f"--cache-dir={folder / 'cache'}",
        MYPYPATH=str(Path(shoal.__file__).parents[1]),
    )
    assert done.returncode == 0, done.stdout + done.stderr
