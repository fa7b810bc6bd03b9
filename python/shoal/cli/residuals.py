"""Backward errors of a stack of results, one number per matrix.

Residuals are Frobenius norms in units of n * eps * |A|, with n the longer side and the eps of the
input's precision. They are evaluated in double precision after an exact scaling, so no scale
overflows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from shoal.cli.devices import Array

Errors = dict[str, Array]

ERROR_LIMIT = 30.0
UNITS = {"residual": "n eps |A|", "orthogonality": "n eps"}

_EIGENVALUES_SAMPLED = 4


def _double(x: Array) -> Array:
    return np.asarray(x, np.result_type(x.dtype, np.float64))


def adjoint(x: Array) -> Array:
    return x.conj().swapaxes(-1, -2)


def _norm(x: Array) -> Array:
    return np.asarray(np.linalg.norm(x, axis=(-2, -1)))


def largest_part(a: Array) -> Array:
    """Per matrix, the largest real or imaginary part: unlike a modulus, it cannot overflow."""
    parts = (a.real, a.imag) if np.iscomplexobj(a) else (a,)
    return np.asarray(np.max([abs(part).max(axis=(-2, -1), initial=0) for part in parts], axis=0))


@dataclass(frozen=True)
class _Scaled:
    a: Array  # with entries near one
    factor: Array  # a power of two, shaped (batch, 1, 1)
    unit: Array  # n * eps * |a|


def _rounding(a: Array) -> float:
    return int(max(a.shape[-2:])) * float(np.finfo(a.dtype).eps)


def _scaled(a: Array) -> _Scaled:
    precision = np.finfo(a.dtype)
    # Below the normal range, rounding errors no longer shrink with the matrix.
    tiny = float(precision.tiny)
    _, exponent = np.frexp(np.maximum(_double(largest_part(a)), tiny))
    factor = np.ldexp(1.0, -exponent)[:, None, None]
    scaled = a * factor
    norm = np.maximum(_norm(scaled), tiny * factor[:, 0, 0])
    return _Scaled(scaled, factor, _rounding(a) * norm)


def _orthogonality(a: Array, q: Array) -> Array:
    """Of the columns of a factor of `a`."""
    q = _double(q)
    return _norm(adjoint(q) @ q - np.eye(q.shape[-1])) / _rounding(a)


def _eigenvector_residual(a: Array, w: Array, v: Array) -> Array:
    """The worst column's, relative to its length, so that a zero vector does not pass."""
    v = _double(v)
    residuals = np.linalg.norm(a @ v - v * w, axis=-2) / np.linalg.norm(v, axis=-2)
    return np.asarray(residuals.max(axis=-1))


def eig_errors(a: Array, w: Array, *vectors: Array) -> Errors:
    """`vectors` is (v,) or (vl, vr)."""
    scaled = _scaled(a)
    w = w[:, None, :] * scaled.factor
    worst = _eigenvector_residual(scaled.a, w, vectors[-1])
    for left in vectors[:-1]:
        worst = np.maximum(worst, _eigenvector_residual(adjoint(scaled.a), w.conj(), left))
    return {"residual": worst / scaled.unit}


def _distance_to_singular(m: Array) -> float:
    """The smallest singular value, from above, by a step of inverse iteration: an SVD is slow."""
    factor, substitute = scipy.linalg.get_lapack_funcs(("getrf", "getrs"), (m,))
    lu, pivots, _ = factor(m)
    x, _ = substitute(lu, pivots, np.cos(np.arange(len(m)) ** 2), trans=2)
    x, _ = substitute(lu, pivots, x / np.linalg.norm(x))
    growth = float(np.linalg.norm(x))
    return 1 / growth if growth > 0 else 0.0  # a singular matrix overflows


def eigenvalue_errors(a: Array, w: Array) -> Errors:
    """How far A is from a matrix with a few of these eigenvalues, or with their total as trace."""
    scaled = _scaled(a)
    n = a.shape[-1]
    w = w * scaled.factor[:, 0]
    sample = w[:, np.linspace(0, n - 1, min(n, _EIGENVALUES_SAMPLED), dtype=int)]
    shifted = scaled.a[:, None] - sample[..., None, None] * np.eye(n)
    distance = [max(map(_distance_to_singular, shifts)) for shifts in shifted]
    trace = abs(np.trace(scaled.a, axis1=-2, axis2=-1) - w.sum(axis=-1)) / np.sqrt(n)
    return {"residual": np.maximum(distance, trace) / scaled.unit}


def hessenberg_errors(a: Array, h: Array, q: Array) -> Errors:
    """Of A = Q H Q*. What H holds below its subdiagonal counts as error."""
    scaled = _scaled(a)
    h = h * scaled.factor
    residual = np.maximum(_norm(scaled.a @ q - q @ h), _norm(np.tril(h, -2)))
    return {"residual": residual / scaled.unit, "orthogonality": _orthogonality(a, q)}


def schur_errors(a: Array, t: Array, z: Array) -> Errors:
    """Of A = Z T Z*, with T triangular but for separate 2x2 blocks where A is real."""
    errors = hessenberg_errors(a, t, z)
    below = np.diagonal(t, -1, -2, -1) != 0
    misplaced = below if np.iscomplexobj(a) else below[:, 1:] & below[:, :-1]
    errors["residual"][misplaced.any(axis=-1)] = np.inf
    return errors


def _unless_ascending(values: Array) -> Array:
    """Zero, or infinity for a matrix whose values are out of order."""
    return np.where((values[:, 1:] < values[:, :-1]).any(axis=-1), np.inf, 0.0)


def eigh_errors(a: Array, w: Array, v: Array) -> Errors:
    """Of A V = V diag(w), with w ascending. Both triangles of A count."""
    scaled = _scaled(a)
    residual = _norm(scaled.a @ v - v * (w[:, None, :] * scaled.factor)) / scaled.unit
    return {"residual": residual + _unless_ascending(w), "orthogonality": _orthogonality(a, v)}


def svd_errors(a: Array, u: Array, s: Array, vh: Array) -> Errors:
    """Of A = U diag(s) Vh, thin or full, with s descending and not negative."""
    scaled = _scaled(a)
    k = s.shape[-1]
    product = (u[..., :k] * (s[:, None, :] * scaled.factor)) @ vh[:, :k]
    disorder = _unless_ascending(np.pad(s[:, ::-1], ((0, 0), (1, 0))))
    return {
        "residual": _norm(scaled.a - product) / scaled.unit + disorder,
        "orthogonality": np.maximum(_orthogonality(a, u), _orthogonality(a, adjoint(vh))),
    }


def value_errors(reference: Callable[[Array], Array], a: Array, values: Array) -> Errors:
    """The distance from the `reference` function's values, found in double precision.

    For a Hermitian matrix's eigenvalues, and for singular values, this is the backward error.
    """
    scaled = _scaled(a)
    distance = np.linalg.norm(values * scaled.factor[:, 0] - reference(scaled.a), axis=-1)
    return {"residual": distance / scaled.unit}
