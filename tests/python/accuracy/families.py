"""Seeded matrices of the kinds on which factorizations go wrong, in any shape and dtype."""

import functools

import numpy as np
from answers import hermitian, matrices


def _spectra(k, eps):
    steps = np.arange(k)
    fraction = steps / max(k - 1, 1)
    return [
        eps**fraction,
        (-1.0) ** steps * eps ** (fraction / 2),
        1 + eps * steps,  # one cluster, as tight as can be told apart
        1 + np.sqrt(eps) * fraction,
        steps % 3 + 30 * eps * steps,  # three clusters
        np.ones(k),
        (-1.0) ** steps,
        steps // 2 + 1.0,  # each value twice
        np.where(steps == 0, 1, eps),
        np.where(steps == 0, eps, 1),
        np.where(steps < k / 2, 1 + fraction, 0),  # half the rank
    ]


def _with_spectra(shape, dtype, is_hermitian):
    wide, k = np.result_type(dtype, np.float64), min(shape)
    left, right = (np.linalg.qr(matrices((n, k), wide, seed)).Q for seed, n in enumerate(shape))
    right = left if is_hermitian else right
    return [left * values @ right.conj().T for values in _spectra(k, float(np.finfo(dtype).eps))]


def _structured(shape, dtype):
    finfo = np.finfo(dtype)
    eps, tiny, largest = float(finfo.eps), float(finfo.tiny), float(finfo.max)
    a = matrices(shape, np.result_type(dtype, np.float64), seed=2)
    i, j = np.indices(shape)
    down, across = i / max(shape[0] - 1, 1), j / max(shape[1] - 1, 1)
    beside = abs(i - j) == 1
    glue = np.where(np.maximum(i, j) % 7 == 0, np.sqrt(eps), 1)
    return [
        a,
        a * eps ** (down + across),  # graded both ways
        a * eps ** (2 - down - across),
        a * tiny**down,  # its squares underflow
        a * tiny ** (1 - across),
        a * eps ** abs(down - across),
        a * (i == j),
        np.where(i == j, 1, eps * a),
        a * beside,  # a zero diagonal
        (i == j) * abs(i - min(shape) // 2) + beside,  # Wilkinson's, with its close pairs
        (i == j) * abs(i % 7 - 3) + beside * glue,  # copies of his, weakly joined
        a * ((i == j) | (i == 0) | (j == 0)),  # an arrow
        a * (i % 3 != 0) * (j % 3 != 0),
        a * (abs(a) > 2),
        a[:, :1] * a[:1, :].conj(),
        1 / (i + j + 1),  # Hilbert's
        a * (largest / 8 / max(shape)),
        a * tiny,
    ]


def _made_once(make):
    """Tests of one shape and dtype follow each other. Each gets a copy of its own."""
    remembered = functools.lru_cache(maxsize=4)(make)
    return functools.wraps(make)(lambda size, dtype: remembered(size, dtype).copy())


@_made_once
def hard_matrices(shape, dtype):
    """A stack, with one matrix of each kind."""
    return np.array(_with_spectra(shape, dtype, False) + _structured(shape, dtype), dtype)


def hard_hermitian_matrices(n, dtype):
    return hermitian(
        np.array(_with_spectra((n, n), dtype, True) + _structured((n, n), dtype), dtype)
    )


@_made_once
def invertible_matrices(n, dtype):
    """The hard matrices that rounding cannot make singular. The last two are of extreme scale."""
    eps = float(np.finfo(dtype).eps)
    stack = hard_matrices((n, n), dtype)
    wide = stack.astype(np.result_type(dtype, np.float64))
    s = np.linalg.svdvals(wide / np.abs(wide).max(axis=(1, 2), keepdims=True).clip(1e-300))
    grades = eps ** np.linspace(0, 1, n)
    needing_pivots = np.roll(np.eye(n), 1, axis=0) + eps * matrices((n, n), wide.dtype)
    graded = grades[:, None] * matrices((n, n), wide.dtype) * grades[::-1]
    return np.array([needing_pivots, graded, *stack[s[:, -1] > 30 * eps * s[:, 0]]], dtype)


@_made_once
def positive_definite_matrices(n, dtype):
    """The last two are of extreme scale."""
    finfo, wide = np.finfo(dtype), np.result_type(dtype, np.float64)
    floor = 10 * n * float(finfo.eps)
    basis = np.linalg.qr(matrices((n, n), wide)).Q
    stack = [
        basis * (abs(values) + floor * abs(values).max(initial=1)) @ basis.conj().T
        for values in _spectra(n, floor)
    ]
    i, j = np.indices((n, n)) + 1
    grades = float(finfo.eps) ** np.linspace(0, 1, n)
    plain = basis * np.linspace(1, 2, n) @ basis.conj().T
    stack += [
        np.minimum(i, j) / np.maximum(i, j),  # Lehmer's
        2.0 * (i == j) - (abs(i - j) == 1),
        1 / (i + j - 1) + floor * (i == j),
        grades[:, None] * plain * grades,
        plain * (float(finfo.max) / 8 / n),
        plain * float(finfo.tiny),
    ]
    return hermitian(np.array(stack, dtype))
