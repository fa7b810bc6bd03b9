"""Calls NumPy and SciPy with and without `shoal.numpy.install()`, and compares what happens."""

import contextlib
import warnings
from typing import Any, NamedTuple

import numpy as np

import shoal
import shoal.numpy

COUNT = 2100
"""Matrices of order 4 in a stack that every operation takes."""


def normal(*shape, dtype="float64", seed=0):
    parts = np.random.default_rng([seed, *shape]).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def regular(count=COUNT, m=4, n=4, dtype="float64"):
    """Well conditioned, with eigenvalues in the right half-plane."""
    return normal(count, m, n, dtype=dtype) / 3 + 2 * np.eye(m, n, dtype=dtype)


def definite(count=COUNT, n=4, dtype="float64"):
    a = regular(count, n, n, dtype)
    a = a @ a.conj().mT
    return (a + a.conj().mT) / 2


@contextlib.contextmanager
def installed(ops=None):
    shoal.numpy.install(ops)
    try:
        yield
    finally:
        shoal.numpy.uninstall()


class Outcome(NamedTuple):
    value: Any
    error: Any
    warnings: list


def outcome(call):
    value = error = None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            value = call()
        except Exception as raised:
            error = type(raised), str(raised)
    return Outcome(value, error, [(w.category, str(w.message)) for w in caught])


def both_ways(call):
    """The library's own results, those under shoal, and the report. Nothing else may differ."""
    own = outcome(call)
    with installed():
        ours = outcome(call)
        with shoal.report() as calls:
            reported = outcome(call)
    assert (ours.error, ours.warnings) == (own.error, own.warnings) == reported[1:]
    assert type(ours.value) is type(own.value)
    for x, y, z in zip(*map(parts, (ours.value, own.value, reported.value)), strict=True):
        assert (type(x), x.dtype, x.shape) == (type(y), y.dtype, y.shape)
        np.testing.assert_array_equal(x, z)
    return parts(own.value), parts(ours.value), calls


def parts(value):
    return [] if value is None else [*value] if isinstance(value, tuple | list) else [value]


def assert_close(found, expected, dtype=None):
    """To a few hundred eps of each matrix's largest entry."""
    found, expected = np.asarray(found), np.asarray(expected)
    if expected.dtype.kind in "biu":
        return np.testing.assert_array_equal(found, expected)
    axes = tuple(range(1, expected.ndim))
    scale = np.nan_to_num(abs(expected)).max(axes, keepdims=True, initial=1e-30)
    bound = 300 * np.finfo(dtype or expected.dtype).eps
    with np.errstate(invalid="ignore"):
        same = (found == expected) | (np.isnan(found) & np.isnan(expected))
        return np.testing.assert_array_less(np.where(same, 0, abs(found - expected) / scale), bound)


def assert_taken(call, dtype=None):
    own, ours, calls = both_ways(call)
    assert (len(calls.taken), calls.left) == (1, [])
    for x, y in zip(ours, own, strict=True):
        assert_close(x, y, dtype)
    return own, ours


def assert_left(call, reason):
    own, ours, calls = both_ways(call)
    assert not calls.taken
    assert [reason in each.how for each in calls.left] == [True], calls
    for x, y in zip(ours, own, strict=True):
        np.testing.assert_array_equal(x, y)
