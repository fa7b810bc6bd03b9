"""Calls of QR, LU, Cholesky and the solves, each with what NumPy or SciPy gives for one matrix."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
import scipy.linalg
from answers import adjoint, fetch, matrices

from shoal import linalg

N = 8
FLAGS = np.array([0, 0, 3, 0, 0, 1, 0, 0], np.int32)


def general(rows, cols):
    return lambda dtype, seed: matrices((rows, cols), dtype, seed)


def conditioned(dtype, seed):
    """Its rows are shuffled, so that LU has to pivot."""
    shifted = matrices((N, N), dtype, seed) + 12 * np.eye(N, dtype=dtype)
    return np.random.default_rng(seed).permutation(shifted)


def definite(dtype, seed):
    a = matrices((N, N), dtype, seed)
    return a + adjoint(a) + 20 * np.eye(N, dtype=dtype)


def factor(factorize, source, index):
    return lambda dtype, seed: factorize(source(dtype, seed))[index]


def raw_qr(a):
    return scipy.linalg.qr(a, mode="raw")[0]


def square_q(packed, tau):
    q = np.eye(len(packed), dtype=packed.dtype)
    for k, scale in enumerate(tau):
        v = np.concatenate([np.zeros(k), [1], packed[k + 1 :, k]]).astype(q.dtype)
        q -= scale * np.outer(q @ v, v.conj())
    return q


def pivoted_qr(a, pinned=None):
    flags = np.zeros(a.shape[1]) if pinned is None else pinned
    front, rest = np.flatnonzero(flags), np.flatnonzero(flags == 0)
    complement = np.linalg.qr(a[:, front], mode="complete").Q[:, len(front) :]
    p = np.append(front, rest[scipy.linalg.qr(adjoint(complement) @ a[:, rest], pivoting=True)[2]])
    return *np.linalg.qr(a[:, p]), p.astype(np.int32)


def pivoted_raw_qr(a):
    p = pivoted_qr(a)[2]
    return *raw_qr(a[:, p]), p


def permutation(pivots, size):
    order = np.arange(size, dtype=np.int32)
    for i, j in enumerate(pivots):
        order[[i, j]] = order[[j, i]]
    return order


def generalized_eigh(a, b):
    w, v = scipy.linalg.eigh(a, b)
    largest = v[abs(v).argmax(0), range(len(w))]
    return w, v * abs(largest) / largest


def lu_factor(a):
    lu, pivots = scipy.linalg.lu_factor(a)
    return lu, pivots.astype(np.int32)


def indefinite(dtype, seed):
    """Symmetric, and with a diagonal so small that some pivots are pairs."""
    a = matrices((N, N), dtype, seed) + 12 * np.eye(N, dtype=dtype)[::-1]
    return a + a.T


def ldl_factor(a):
    ld, pivots, _ = scipy.linalg.get_lapack_funcs("sytrf", [a])(a, lower=True)
    return np.tril(ld), pivots


def ldl_solve(ld, pivots, b):
    return scipy.linalg.get_lapack_funcs("sytrs", [ld])(ld, pivots, b, lower=True)[0]


def lstsq(a, b, rtol=None):
    x, _, rank, _ = np.linalg.lstsq(a, b, rtol)
    return x, np.int32(rank)


class Case(NamedTuple):
    function: Callable
    """Takes every array by position."""
    reference: Callable
    makers: tuple[Callable, ...]
    """One for each operand, from a dtype and a seed."""

    def operands(self, batches, dtype="float64"):
        """`batches` has each operand's batch shape, or is the one that all have."""
        if not isinstance(batches, list):
            batches = [batches] * len(self.makers)
        stacks = []
        for make, batch in zip(self.makers, batches, strict=True):
            stack = np.array([make(dtype, seed) for seed in range(np.prod(batch, dtype=int))])
            stacks.append(stack.reshape(*batch, *stack.shape[1:]))
        return stacks

    def expected(self, operands):
        shares = [make("float64", 0).shape for make in self.makers]
        pairs = list(zip(operands, shares, strict=True))
        batch = np.broadcast_shapes(*(a.shape[: -len(share)] for a, share in pairs))
        whole = [np.broadcast_to(a, batch + share) for a, share in pairs]
        each = [self.reference(*(a[i] for a in whole)) for i in np.ndindex(batch)]
        outputs = zip(*each, strict=True) if isinstance(each[0], tuple) else [each]
        return [np.reshape(output, batch + np.shape(output[0])) for output in outputs]

    def check(self, space, operands, result):
        assert_close(fetch(space, result), self.expected(operands))


def assert_close(outputs, expected):
    """The inputs here are well conditioned, so results agree entry by entry."""
    for output, reference in zip(outputs, expected, strict=True):
        eps = np.finfo(output.dtype).eps if output.dtype.kind in "fc" else 0
        scale = abs(reference).max(initial=0)
        np.testing.assert_allclose(output, reference, 0, 30 * N * eps * scale, strict=True)


def case(name, reference, *makers, **options):
    function = getattr(linalg, name)
    return Case(functools.partial(function, **options) if options else function, reference, makers)


TALL, WIDE, COLUMN, COLUMNS = general(20, N), general(3, N), general(N, 1), general(N, 2)
PACKED, TAU = (factor(raw_qr, general(N, 3), index) for index in (0, 1))
LU, PIVOTS = (factor(lu_factor, conditioned, index) for index in (0, 1))
LDL = [factor(ldl_factor, indefinite, index) for index in (0, 1)]
solve = np.linalg.solve

CASES = {
    "qr": case("qr", np.linalg.qr, TALL),
    "qr complete": case("qr", lambda a: np.linalg.qr(a, "complete"), TALL, mode="complete"),
    "qr r": case("qr", lambda a: np.linalg.qr(a, "r"), TALL, mode="r"),
    "qr raw": case("qr", raw_qr, WIDE, mode="raw"),
    "qr pivoted": case("qr", pivoted_qr, TALL, pivoting=True),
    "qr pivoted r": case("qr", lambda a: pivoted_qr(a)[1:], TALL, mode="r", pivoting=True),
    "qr pivoted raw": case("qr", pivoted_raw_qr, TALL, mode="raw", pivoting=True),
    "qr pinned": Case(
        lambda a, pinned, **options: linalg.qr(a, pivoting=True, pinned=pinned, **options),
        pivoted_qr,
        (TALL, lambda dtype, seed: np.roll(FLAGS, seed)),
    ),
    "householder_product": case("householder_product", lambda *q: square_q(*q)[:, :3], PACKED, TAU),
    "apply_q": case("apply_q", lambda p, t, c: square_q(p, t) @ c, PACKED, TAU, COLUMNS),
    "apply_q right adjoint": case(
        "apply_q",
        lambda p, t, c: c @ adjoint(square_q(p, t)),
        *(PACKED, TAU, WIDE),
        side="right",
        adjoint=True,
    ),
    "cholesky": case("cholesky", np.linalg.cholesky, definite),
    "cholesky upper": case("cholesky", scipy.linalg.cholesky, definite, upper=True),
    "cho_solve": case(
        "cho_solve", lambda f, b: scipy.linalg.cho_solve((f, True), b), definite, COLUMN
    ),
    "cho_solve upper": case(
        "cho_solve", lambda f, b: scipy.linalg.cho_solve((f, False), b), definite, COLUMNS, upper=1
    ),
    "lu_factor": case("lu_factor", lu_factor, TALL),
    "lu_solve": case("lu_solve", lambda *x: scipy.linalg.lu_solve(x[:2], x[2]), LU, PIVOTS, COLUMN),
    "lu_solve adjoint": case(
        "lu_solve", lambda *x: scipy.linalg.lu_solve(x[:2], x[2], 2), LU, PIVOTS, COLUMNS, trans="C"
    ),
    "ldl_factor": case("ldl_factor", ldl_factor, indefinite),
    "ldl_solve": case("ldl_solve", ldl_solve, *LDL, COLUMNS),
    "pivots_to_permutation": case("pivots_to_permutation", lambda p: permutation(p, N), PIVOTS),
    "pivots_to_permutation size": case(
        "pivots_to_permutation", lambda p: permutation(p, 11), PIVOTS, size=11
    ),
    "solve_triangular": case(
        "solve_triangular", lambda a, b: solve(np.tril(a), b), definite, COLUMNS, lower=True
    ),
    "solve_triangular right transposed unit": case(
        "solve_triangular",
        lambda a, b: solve(np.triu(a, 1) + np.eye(N, dtype=a.dtype), b.T).T,
        *(lambda *source: definite(*source) / 8, WIDE),
        lower=False,
        side="right",
        trans=1,
        unit_diagonal=True,
    ),
    "solve": case("solve", solve, conditioned, COLUMN),
    "solve several": case("solve", solve, conditioned, COLUMNS),
    "solve many": case("solve", solve, conditioned, general(N, 5)),
    "inv": case("inv", np.linalg.inv, conditioned),
    "det": case("det", np.linalg.det, conditioned),
    "slogdet": case("slogdet", np.linalg.slogdet, conditioned),
    "pinv": case("pinv", np.linalg.pinv, TALL),
    "lstsq": case("lstsq", lstsq, TALL, general(20, 2)),
    "lstsq wide": case("lstsq", lstsq, WIDE, general(3, 1)),
    "eigh": case(
        "eigh",
        generalized_eigh,
        lambda *source: definite(*source) + np.diag(np.arange(N) * 30).astype(source[0]),
        lambda dtype, seed: definite(dtype, seed + 50) + 60 * np.eye(N, dtype=dtype),
    ),
    "eigvalsh upper": case(
        "eigvalsh",
        lambda a, b: scipy.linalg.eigvalsh(np.triu(a) + adjoint(np.triu(a, 1)), b),
        lambda *source: np.triu(definite(*source)),
        lambda dtype, seed: definite(dtype, seed + 50),
        UPLO="U",
    ),
}
SEVERAL_OPERANDS = [name for name, case in CASES.items() if len(case.makers) > 1]


def each_case(*names):
    names = names or list(CASES)
    return pytest.mark.parametrize("case", [CASES[name] for name in names], ids=names)
