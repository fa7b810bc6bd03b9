"""The calls of PyTorch's that `install()` takes, with operands for each."""

import contextlib
from collections import Counter
from functools import partial

import pytest
from answers import matrices

from shoal import _ledger

torch = pytest.importorskip("torch")
shoal_torch = pytest.importorskip("shoal.torch")
L = torch.linalg


@contextlib.contextmanager
def installed(*, counting=True, devices=("cpu", "cuda"), **options):
    """Gives the calls that are made meanwhile, if it is `counting` them as --report does."""
    shoal_torch.install(devices, **options)
    _ledger.entries = Counter() if counting else None
    try:
        yield _ledger.entries
    finally:
        _ledger.entries = None
        shoal_torch.uninstall()


def lu_solve(a, b, **options):
    return L.lu_solve(*L.lu_factor(a), b, **options)


def ldl_solve(a, b, **options):
    return L.ldl_solve(*L.ldl_factor(a), b, **options)


SQUARE, TALL = (2, 4, 4), (2, 5, 3)
CALLS = {
    "eig": (L.eig, SQUARE),
    "eigvals": (L.eigvals, SQUARE),
    "eigh": (partial(L.eigh, UPLO="U"), SQUARE),
    "eigvalsh": (L.eigvalsh, SQUARE),
    "svd": (partial(L.svd, full_matrices=False), TALL),
    "svdvals": (L.svdvals, TALL),
    "qr": (L.qr, TALL),
    "qr-complete": (partial(L.qr, mode="complete"), (2, 3, 5)),
    "qr-r": (partial(L.qr, mode="r"), TALL),
    "geqrf": (torch.geqrf, TALL),
    "householder_product": (L.householder_product, TALL, (2, 2)),
    "ormqr": (partial(torch.ormqr, transpose=True), TALL, (2, 3), (2, 5, 2)),
    "ormqr-right": (partial(torch.ormqr, left=False), TALL, (2, 3), (2, 4, 5)),
    "lstsq": (L.lstsq, TALL, (2, 5, 2)),
    "lstsq-vectors": (partial(L.lstsq, driver="gels"), TALL, (2, 5)),
    "lstsq-wide": (partial(L.lstsq, driver="gels"), (2, 3, 5), (1, 3, 2)),
    "matrix_exp": (L.matrix_exp, SQUARE),
    "triangular_solve": (partial(torch.triangular_solve, transpose=True), (3, 1, 4, 2), SQUARE),
    "cholesky-older": (partial(torch.cholesky, upper=True), SQUARE),
    "cholesky": (partial(L.cholesky, upper=True), SQUARE),
    "cholesky_ex": (L.cholesky_ex, SQUARE),
    "cholesky_solve": (torch.cholesky_solve, (3, 1, 4, 2), SQUARE),
    "cholesky_inverse": (torch.cholesky_inverse, SQUARE),
    "lu": (L.lu, TALL),
    "lu_factor_ex": (L.lu_factor_ex, TALL),
    "lu_solve": (partial(lu_solve, adjoint=True), (4, 4), (2, 4, 3)),
    "lu_solve-right": (partial(lu_solve, left=False, adjoint=True), SQUARE, (3, 4)),
    "ldl_factor_ex": (L.ldl_factor_ex, SQUARE),
    "ldl_solve": (ldl_solve, SQUARE, (4, 3)),
    "solve": (L.solve, SQUARE, (2, 4, 3)),
    "solve-vectors": (L.solve, SQUARE, (2, 4)),
    "solve-shared": (L.solve_ex, (4, 4), (3, 4, 1)),
    "solve-right": (partial(L.solve, left=False), SQUARE, (3, 4)),
    "solve_triangular": (partial(L.solve_triangular, upper=True), (4, 4), (2, 4, 1)),
    "solve_triangular-right": (
        partial(L.solve_triangular, upper=False, left=False),
        SQUARE,
        (3, 4),
    ),
    "inv": (L.inv_ex, SQUARE),
    "det": (L.det, SQUARE),
    "slogdet": (L.slogdet, SQUARE),
}
each_call = pytest.mark.parametrize("name", CALLS)


def operands(space, name, dtype):
    made = [space.put(matrices(shape, dtype, i)) for i, shape in enumerate(CALLS[name][1:])]
    if name.startswith("cholesky"):
        made[-1] = made[-1] @ made[-1].mH + torch.eye(4, device=made[-1].device)
    return made


def invariant(name, results):
    """What does not depend on the order of eigenvalues, or on the phases of vectors."""
    if name in ("eig", "eigvals"):
        return [(x**2 if x.ndim == 2 else x.abs()).sum(-1) for x in results]
    return [x.abs() for x in results] if name in ("eigh", "svd") else results
