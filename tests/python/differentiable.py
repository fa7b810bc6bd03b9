"""Calls of every function that has derivatives, and finite differences to hold them against."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
from answers import adjoint, as_list, matrices

from shoal import linalg, sparse
from shoal._frameworks import framework_of


class Case(NamedTuple):
    function: Callable
    shapes: tuple
    prepare: Callable = lambda *operands: operands

    def operands(self, dtype):
        made = [matrices(shape, dtype, seed) for seed, shape in enumerate(self.shapes)]
        return [np.array(a) for a in self.prepare(*made)]

    def outputs(self, *operands):
        """Those that are not integers."""
        return [x for x in as_list(self.function(*operands)) if "int" not in str(x.dtype)]

    def differences(self, operands, directions, step=1e-6):
        ahead, behind = (
            self.outputs(*(a + h * d for a, d in zip(operands, directions, strict=True)))
            for h in (step, -step)
        )
        return [(x - y) / (2 * step) for x, y in zip(ahead, behind, strict=True)]


def like(arrays, seed):
    return [matrices(a.shape, a.dtype, seed + i) for i, a in enumerate(arrays)]


def inner(first, second):
    return sum(np.vdot(x, y).real for x, y in zip(first, second, strict=True))


def _definite(a):
    return a @ adjoint(a) + np.eye(a.shape[-1])


def _definite_if_real(a):
    """A real matrix with a negative eigenvalue has no real logarithm."""
    return (a if np.iscomplexobj(a) else _definite(a),)


def _dominant(a, *others):
    return a + 4 * np.eye(a.shape[-1]), *others


def _constant(values, like):
    """Integers, in the framework of `like`."""
    return framework_of(like).put(np.array(values), like)


def _lu_solve(lu, b):
    return linalg.lu_solve(lu, _constant([2, 3, 2, 3], lu), b, trans="C")


def _through_ldl(a, b, hermitian=False):
    ld, pivots = linalg.ldl_factor(a, hermitian=hermitian)
    return ld, linalg.ldl_solve(ld, pivots, b, hermitian=hermitian)


def _hollow(a, b):
    """With a small diagonal, LDL swaps rows and takes pairs of them."""
    return a * (1 - 0.9 * np.eye(a.shape[-1])), b


def _full_svd(a):
    """The columns beyond the first k have a derivative only as a span."""
    u, s, vh = linalg.svd(a, repeated="subspace")
    k = s.shape[-1]
    rest, rows = u[..., k:], vh[..., k:, :]
    return u[..., :k], s, vh[..., :k, :], rest @ rest.mT.conj(), rows.mT.conj() @ rows


def _coo(data):
    """Unsorted, with a repeated entry and two that are out of range."""
    places = [3, 0, 1, 0, 4, 2, 1], [0, 2, 1, 2, 1, -1, 0]
    return sparse.COO((data, *(_constant(i, data) for i in places)), shape=(4, 3))


def _with_a_gap(a):
    u, _, vh = np.linalg.svd(a, full_matrices=False)
    return (u * [2, 2, 0.01] @ vh,)


SQUARE, TALL, WIDE = (2, 4, 4), (2, 5, 3), (2, 3, 5)
CASES = {
    "eig": Case(linalg.eig, (SQUARE,)),
    "eig-left": Case(partial(linalg.eig, left=True), (SQUARE,)),
    "eigvals": Case(linalg.eigvals, (SQUARE,)),
    "schur": Case(linalg.schur, ((2, 5, 5),)),
    "hessenberg": Case(linalg.hessenberg, (SQUARE,)),
    "eigh": Case(linalg.eigh, (SQUARE,)),
    "eigvalsh": Case(partial(linalg.eigvalsh, UPLO="U"), (SQUARE,)),
    "eigh-pair": Case(linalg.eigh, (SQUARE, (4, 4)), lambda a, b: (a, _definite(b))),
    "eigvalsh-pair": Case(linalg.eigvalsh, (SQUARE, SQUARE), lambda a, b: (a, _definite(b))),
    "svd-tall": Case(partial(linalg.svd, full_matrices=False), (TALL,)),
    "svd-full-tall": Case(_full_svd, (TALL,)),
    "svd-full-wide": Case(_full_svd, (WIDE,)),
    "svd-null-vector": Case(linalg.svd, ((2, 3, 4),)),
    "svdvals": Case(linalg.svdvals, (WIDE,)),
    "pinv": Case(linalg.pinv, (WIDE,)),
    "pinv-truncated": Case(partial(linalg.pinv, rtol=0.1), (TALL,), _with_a_gap),
    "lstsq": Case(linalg.lstsq, (TALL, (5,))),
    "qr": Case(linalg.qr, (TALL,)),
    "qr-complete": Case(partial(linalg.qr, mode="complete"), (TALL,)),
    "qr-pivoted-wide": Case(partial(linalg.qr, pivoting=True), (WIDE,)),
    "qr-r": Case(partial(linalg.qr, mode="r", pivoting=True), (TALL,)),
    "qr-raw-tall": Case(partial(linalg.qr, mode="raw"), (TALL,)),
    "qr-raw-wide": Case(partial(linalg.qr, mode="raw"), (WIDE,)),
    "householder_product": Case(linalg.householder_product, (TALL, (2,))),
    "apply_q": Case(linalg.apply_q, (TALL, (2, 3), (5, 2))),
    "apply_q-adjoint": Case(partial(linalg.apply_q, adjoint=True), (TALL, (3,), (5,))),
    "apply_q-right": Case(partial(linalg.apply_q, side="right"), (TALL, (3,), WIDE)),
    "cholesky": Case(linalg.cholesky, (SQUARE,), lambda a: (_definite(a),)),
    "cholesky-upper": Case(
        partial(linalg.cholesky, upper=True), (SQUARE,), lambda a: (_definite(a),)
    ),
    "cho_solve": Case(linalg.cho_solve, (SQUARE, (4, 2)), _dominant),
    "cho_solve-upper": Case(partial(linalg.cho_solve, upper=True), (SQUARE, (4,)), _dominant),
    "lu-tall": Case(linalg.lu_factor, (TALL,)),
    "lu-wide": Case(linalg.lu_factor, (WIDE,)),
    "lu_solve": Case(_lu_solve, (SQUARE, (2, 4, 2)), _dominant),
    "ldl": Case(_through_ldl, ((2, 5, 5), (5,)), _hollow),
    "ldl-hermitian": Case(partial(_through_ldl, hermitian=True), ((5, 5), (2, 5, 1)), _hollow),
    "solve": Case(linalg.solve, ((2, 1, 4, 4), (3, 4, 2))),
    "solve-folded": Case(linalg.solve, ((4, 4), (3, 4, 1))),
    "solve-partly-folded": Case(linalg.solve, ((2, 1, 4, 4), (2, 3, 4, 1))),
    "solve_triangular": Case(
        partial(linalg.solve_triangular, lower=False), (SQUARE, (4,)), _dominant
    ),
    "solve_triangular-right": Case(
        partial(linalg.solve_triangular, lower=True, side="right", trans="T", unit_diagonal=True),
        (SQUARE, (2, 4)),
    ),
    "inv": Case(linalg.inv, (SQUARE,)),
    "det": Case(linalg.det, (SQUARE,)),
    "det-singular": Case(linalg.det, (SQUARE,), lambda a: (np.triu(a, 1),)),
    "slogdet": Case(linalg.slogdet, (SQUARE,)),
    "tridiagonal_solve": Case(linalg.tridiagonal_solve, ((5,), (2, 5), (5,), (5, 2))),
    "schur-sorted": Case(partial(linalg.schur, sort="rhp"), ((2, 5, 5),)),
    "expm": Case(linalg.expm, (SQUARE,)),
    "sqrtm": Case(linalg.sqrtm, (SQUARE,), _dominant),
    "logm": Case(linalg.logm, (SQUARE,), _dominant),
    "expm-hermitian": Case(partial(linalg.expm, hermitian=True, UPLO="U"), (SQUARE,)),
    "logm-indefinite": Case(partial(linalg.logm, hermitian=True), (SQUARE,), _definite_if_real),
    "powmh": Case(partial(linalg.powmh, p=-0.25, floor=0.5), (SQUARE,)),
    "funmh": Case(partial(linalg.funmh, f=lambda w: 1 / (w * w + 1)), (SQUARE,)),
    "polar-tall": Case(linalg.polar, (TALL,)),
    "polar-wide-left": Case(partial(linalg.polar, side="left"), (WIDE,)),
    "sylvester": Case(linalg.solve_sylvester, ((2, 3, 3), (5, 5), WIDE)),
    "continuous_lyapunov": Case(linalg.solve_continuous_lyapunov, (SQUARE, (4, 4))),
    "discrete_lyapunov": Case(linalg.solve_discrete_lyapunov, ((4, 4), SQUARE)),
    "coo": Case(lambda data, x: _coo(data) @ x, ((2, 7), (3, 2))),
    "csc": Case(lambda data, x: _coo(data).tocsr().T @ x, ((7,), (2, 4, 2))),
    "todense": Case(lambda data: _coo(data).tocsr().todense(), ((2, 7),)),
    "fromdense": Case(lambda a: sparse.CSR.fromdense(a, nse=14).data, (TALL,)),
}

# A complex case takes every step of a real one, but for these.
_REAL_TOO = ("eig", "schur", "eigh", "svd-tall", "qr-raw-wide", "slogdet", "funmh", "polar-tall")
each_case = pytest.mark.parametrize(
    ("case", "dtype"),
    [pytest.param(case, "complex128", id=name) for name, case in CASES.items()]
    + [pytest.param(CASES[name], "float64", id=f"{name}-real") for name in _REAL_TOO],
)


def with_clusters(values, dtype, *, normal=True):
    q = matrices((len(values),) * 2, dtype)
    q = np.linalg.qr(q).Q if normal else q
    return (q * np.array(values, dtype) @ np.linalg.inv(q)).astype(dtype)


def _projector(a):
    w, v = linalg.eigh(a, repeated="subspace")
    return v[:, :3] @ v[:, :3].mT.conj(), (w**2).sum()


def _oblique_projector(a):
    w, v = linalg.eig(a, repeated="subspace")
    chosen = framework_of(v).cast(w.real[None] < 1.5, "complex128")
    return v * chosen @ linalg.inv(v), (w**2).sum()


def _polar_and_projector(a):
    u, s, vh = linalg.svd(a, repeated="subspace")
    return u @ vh, u[:, 2:] @ u[:, 2:].mT.conj(), (s**3).sum()


REPEATED = {
    "eigh": Case(_projector, ((1,),), lambda x: (with_clusters([1, 1, 1, 2, 3], x.dtype),)),
    "eig": Case(
        _oblique_projector,
        ((1,),),
        lambda x: (with_clusters([1, 1, 1, 2, 3], x.dtype, normal=False),),
    ),
    "svd": Case(
        _polar_and_projector, ((1,),), lambda x: (with_clusters([1, 1, 1, 2, 3], x.dtype),)
    ),
}
