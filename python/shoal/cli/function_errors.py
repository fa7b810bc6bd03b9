"""Errors of matrix functions and equations, one number per matrix, as in `residuals`.

Where a function has no equation to satisfy, it is compared with a value in double precision, and
the relative distance is in units of n * eps times the condition number.
"""

from collections.abc import Callable

import numpy as np
import scipy.linalg

from shoal.cli.devices import Array
from shoal.cli.residuals import (
    ERROR_LIMIT,
    Errors,
    adjoint,
    frobenius,
    in_double,
    orthogonality,
    rounding,
    scale,
)

_TAYLOR_DEGREE = 18  # exact in double precision for a norm under 1
_POWER_STEPS = 4
_LOG_RANGE = 750  # past the logarithm of any double
# Of the way from an eigenvalue to where it belongs. No simple ratio, lest another one lie there.
_PART_WAY = 0.618


def _relative_distance(x: Array, reference: Array) -> Array:
    """Over the larger of the two. It is 1 from a reference that has overflowed."""
    ours, theirs = scale(x), scale(reference)
    factor = np.minimum(ours.factor, theirs.factor)
    size = np.maximum(*(y.norm * (factor / y.factor)[:, 0, 0] for y in (ours, theirs)))
    distance = frobenius(x * factor - reference * factor) / size
    return np.asarray(np.where(np.isfinite(theirs.norm) | ~np.isfinite(ours.norm), distance, 1.0))


def _size(a: Array) -> Array:
    scaled = scale(a)
    return np.asarray(scaled.norm / scaled.factor[:, 0, 0])


def _exp(a: Array) -> Array:
    """By scaling and squaring a Taylor sum. SciPy's can be 3,000 eps off on a benign matrix."""
    squarings = np.maximum(np.frexp(_size(a))[1], 0)
    small, identity = a * np.ldexp(1.0, -squarings)[:, None, None], np.eye(a.shape[-1])
    x: Array = identity
    for k in range(_TAYLOR_DEGREE, 0, -1):
        x = identity + small @ x / k
    for k in range(squarings.max()):
        unfinished = x[squarings > k]
        x[squarings > k] = unfinished @ unfinished
    return x


def _exp_and_change(a: Array, direction: Array) -> tuple[Array, Array]:
    """exp(A), and its Frechet derivative in that direction."""
    n = a.shape[-1]
    both = _exp(np.block([[a, direction], [np.zeros_like(a), a]]))
    return both[:, :n, :n], both[:, :n, n:]


def _sensitivity_of_exp(a: Array) -> Array:
    """The norm of exp's Frechet derivative over that of exp, from below, by the power method."""
    n = a.shape[-1]
    # The shift keeps the ratio. Only a matrix too sensitive to check can still go out of range.
    a = a - np.linalg.eigvals(a).real.max(axis=-1)[:, None, None] * np.eye(n)
    direction = np.broadcast_to(np.cos(np.arange(n * n) ** 2).reshape(n, n), a.shape)
    for _ in range(_POWER_STEPS):
        x, direction = _exp_and_change(a, direction / frobenius(direction)[:, None, None])
        a = adjoint(a)
    return np.asarray(np.nan_to_num(frobenius(direction) / frobenius(x), nan=np.inf))


def _distance_from_exp(a: Array, x: Array, unit: float) -> Array:
    a = in_double(a)
    if not np.isfinite(a).all():
        return np.full(len(a), np.inf)
    distance, size = _relative_distance(x, _exp(a)) / unit, _size(a)
    # No matrix is better conditioned than a multiple of I. Few need the costly estimate.
    condition = np.maximum(size / np.sqrt(a.shape[-1]), 1)
    if (far := distance > ERROR_LIMIT * condition).any():
        # Far from a normal matrix, the squarings keep their accuracy only on a triangle.
        forms = [scipy.linalg.schur(matrix, "complex") for matrix in a[far]]
        t, z = map(np.array, zip(*forms, strict=True))
        distance[far] = _relative_distance(x[far], z @ _exp(t) @ adjoint(z)) / unit
        condition[far] = np.maximum(condition[far], size[far] * _sensitivity_of_exp(t))
    return np.asarray(distance / condition)


def _off_the_branch(x: Array, nearest: Callable[[Array], Array], unit: float) -> Array:
    """How far X is, at least, from having all of its eigenvalues where `nearest` leaves them.

    Rounding moves a defective eigenvalue far, but then all points on the way are nearly ones too.
    """
    scaled = scale(x)
    if not np.isfinite(scaled.a).all():
        return np.full(len(x), np.inf)
    w = np.linalg.eigvals(scaled.a).astype(complex) / scaled.factor[:, 0]
    way = nearest(w) - w
    distance = np.zeros(len(x))
    for i in np.flatnonzero(way.any(axis=-1)):
        point = (w[i] + _PART_WAY * way[i])[abs(way[i]).argmax()] * scaled.factor[i]
        distance[i] = np.linalg.svdvals(scaled.a[i] - point * np.eye(x.shape[-1]))[-1]
    return np.asarray(distance / (unit * scaled.norm))


def expm_errors(a: Array, x: Array) -> Errors:
    return {"error": _distance_from_exp(a, x, rounding(a))}


def logm_errors(a: Array, x: Array) -> Errors:
    """Of exp(X) = A, over the condition number of exp, with X on the principal branch."""

    def in_the_strip(w: Array) -> Array:
        return np.asarray(w.real.clip(-_LOG_RANGE, _LOG_RANGE) + 1j * w.imag.clip(-np.pi, np.pi))

    branch = _off_the_branch(x, in_the_strip, rounding(a))
    return {"residual": np.maximum(_distance_from_exp(x, a, rounding(a)), branch)}


def sqrtm_errors(a: Array, x: Array) -> Errors:
    """Of X X = A, over |X|^2, with no eigenvalue of X in the left half-plane."""
    root = scale(x)
    misfit = frobenius(root.a @ root.a - a * root.factor * root.factor)
    # Below the normal range, rounding errors no longer shrink with the matrix.
    least = np.finfo(a.dtype).tiny * root.factor[:, 0, 0] * x.any(axis=(-2, -1))
    size = np.maximum(root.norm**2, least * root.factor[:, 0, 0])
    branch = _off_the_branch(x, lambda w: w - np.minimum(w.real, 0), rounding(a))
    return {"residual": np.maximum(misfit / (rounding(a) * size), branch)}


def powmh_errors(a: Array, x: Array, *, p: float, floor: float | None = None) -> Errors:
    """The distance from the power by NumPy's `eigh`."""
    scaled = scale(a)
    w, v = np.linalg.eigh(scaled.a)
    # An eigenvalue may be out of the range of a double while its power is not.
    w, step = (y.astype(np.longdouble) / scaled.factor[:, 0] for y in (w, scaled.unit[:, None]))

    def power(w: Array) -> Array:
        w = w if floor is None else np.maximum(w, floor)
        return np.asarray(abs(w) ** p * np.where(w < 0, np.exp(1j * np.pi * (p % 2)), 1))

    # What a change of A by `step` does to the power: along an eigenvector, or by turning two.
    values = power(w)
    turned = np.diff(values) * step / np.maximum(np.diff(w), step)
    changes = np.concatenate([power(w - step) - values, power(w + step) - values, turned], axis=-1)
    size = np.maximum(np.linalg.norm(values, axis=-1), np.finfo(a.dtype).tiny)
    allowed = rounding(a) + np.fmin(abs(changes).max(axis=-1) / size, 1).astype(float)
    reference = (v * values.astype(complex)[:, None, :]) @ adjoint(v)
    return {"error": _relative_distance(x, reference) / allowed}


def polar_errors(
    a: Array, u: Array, p: Array, *, side: str = "right", proper: bool = False
) -> Errors:
    """Of A = U P and P = U* A, with P Hermitian and semidefinite.

    With `proper`, U is a rotation, and the least eigenvalue of P in modulus may be negative.
    """
    if side == "left":
        a, u, p = adjoint(a), adjoint(u), adjoint(p)
    scaled = scale(a)
    p = p * scaled.factor
    misfits = [scaled.a - u @ p, p - adjoint(u) @ scaled.a, p - adjoint(p)]
    w = np.linalg.eigvalsh(np.nan_to_num(p))
    negative = -w[:, :2].sum(axis=-1) * (w.shape[-1] > 1) if proper else -w[:, 0]
    residual = np.max([*map(frobenius, misfits), negative], axis=0) / scaled.unit
    if proper:
        residual[np.linalg.det(u) < 0] = np.inf
    tall = u if u.shape[-2] >= u.shape[-1] else adjoint(u)
    return {"residual": residual, "orthogonality": orthogonality(a, tall)}


def sylvester_errors(a: Array, b: Array, q: Array, x: Array) -> Errors:
    """Of A X + X B = Q, over (|A| + |B|) |X|."""
    factor, solution = np.minimum(scale(a).factor, scale(b).factor), scale(x)
    a, b = a * factor, b * factor
    misfit = frobenius(a @ solution.a + solution.a @ b - q * factor * solution.factor)
    return {"residual": misfit / (rounding(q) * (frobenius(a) + frobenius(b)) * solution.norm)}


def continuous_lyapunov_errors(a: Array, q: Array, x: Array) -> Errors:
    return sylvester_errors(a, adjoint(a), q, x)


def discrete_lyapunov_errors(a: Array, q: Array, x: Array) -> Errors:
    """Of A X A* - X + Q = 0, over (|A|^2 + 1) |X|."""
    factor, solution = np.minimum(scale(a).factor, 1), scale(x)
    a = a * factor
    rest = (q * factor * solution.factor - solution.a * factor) * factor
    size = (frobenius(a) ** 2 + factor[:, 0, 0] ** 2) * solution.norm
    return {"residual": frobenius(a @ solution.a @ adjoint(a) + rest) / (rounding(q) * size)}


def expm_gradient_errors(a: Array, cotangent: Array, x: Array, gradient: Array) -> Errors:
    """For the benchmark's matrices, whose condition number is about |A|."""
    _, reference = _exp_and_change(adjoint(in_double(a)), in_double(cotangent))
    unit = rounding(a) * np.maximum(_size(a), 1)
    return {**expm_errors(a, x), "gradient": _relative_distance(gradient, reference) / unit}


def powmh_gradient_errors(
    a: Array, cotangent: Array, x: Array, gradient: Array, *, p: float
) -> Errors:
    """For positive definite A. Libraries differ in all but the gradient's Hermitian part."""
    w, v = np.linalg.eigh(in_double(a))
    logs = np.log(w[:, :, None] / w[:, None, :])
    ratios = np.where(logs == 0, p, np.expm1(p * logs) / np.expm1(logs))
    differences = ratios * w[:, None, :] ** (p - 1)
    reference = v @ (differences * (adjoint(v) @ cotangent @ v)) @ adjoint(v)
    distance = _relative_distance(gradient + adjoint(gradient), reference + adjoint(reference))
    unit = rounding(a) * w[:, -1] / w[:, 0]
    return {**powmh_errors(a, x, p=p), "gradient": distance / unit}
