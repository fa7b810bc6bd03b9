"""Backward errors of a stack of results, one number per matrix.

Residuals are Frobenius norms in units of n * eps * |A|, with n the longer side and the eps of the
input's precision. They are evaluated in double precision after an exact scaling, so no scale
overflows. Each function takes an operation's operands, and then its outputs.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from shoal.cli.devices import Array

Errors = dict[str, Array]

ERROR_LIMIT = 30.0

_EIGENVALUES_SAMPLED = 4


def in_double(x: Array) -> Array:
    return np.asarray(x, np.result_type(x.dtype, np.float64))


def adjoint(x: Array) -> Array:
    return x.conj().swapaxes(-1, -2)


def frobenius(x: Array) -> Array:
    return np.asarray(np.linalg.norm(x, axis=(-2, -1)))


def largest_part(a: Array) -> Array:
    """Per matrix, the largest real or imaginary part: unlike a modulus, it cannot overflow."""
    parts = (a.real, a.imag) if np.iscomplexobj(a) else (a,)
    return np.asarray(np.max([abs(part).max(axis=(-2, -1), initial=0) for part in parts], axis=0))


@dataclass(frozen=True)
class Scaled:
    a: Array  # with entries near one
    factor: Array  # a power of two, shaped (batch, 1, 1)
    norm: Array
    unit: Array  # n * eps * |a|


def rounding(a: Array) -> float:
    return int(max(a.shape[-2:])) * float(np.finfo(a.dtype).eps)


def scale(a: Array) -> Scaled:
    precision = np.finfo(a.dtype)
    # Below the normal range, rounding errors no longer shrink with the matrix.
    tiny = float(precision.tiny)
    _, exponent = np.frexp(np.maximum(in_double(largest_part(a)), tiny))
    factor = np.ldexp(1.0, -exponent)[..., None, None]
    scaled = a * factor
    norm = np.maximum(frobenius(scaled), tiny * factor[..., 0, 0])
    return Scaled(scaled, factor, norm, rounding(a) * norm)


def orthogonality(a: Array, q: Array) -> Array:
    """Of the columns of a factor of `a`."""
    q = in_double(q)
    return frobenius(adjoint(q) @ q - np.eye(q.shape[-1])) / rounding(a)


def _eigenvector_residual(a: Array, w: Array, v: Array) -> Array:
    """The worst column's, relative to its length, so that a zero vector does not pass."""
    v = in_double(v)
    residuals = np.linalg.norm(a @ v - v * w, axis=-2) / np.linalg.norm(v, axis=-2)
    return np.asarray(residuals.max(axis=-1))


def eig_errors(a: Array, w: Array, *vectors: Array) -> Errors:
    """`vectors` is (v,) or (vl, vr)."""
    scaled = scale(a)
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
    scaled = scale(a)
    n = a.shape[-1]
    w = w * scaled.factor[:, 0]
    sample = w[:, np.linspace(0, n - 1, min(n, _EIGENVALUES_SAMPLED), dtype=int)]
    shifted = scaled.a[:, None] - sample[..., None, None] * np.eye(n)
    distance = [max(map(_distance_to_singular, shifts)) for shifts in shifted]
    trace = abs(np.trace(scaled.a, axis1=-2, axis2=-1) - w.sum(axis=-1)) / np.sqrt(n)
    return {"residual": np.maximum(distance, trace) / scaled.unit}


def hessenberg_errors(a: Array, h: Array, q: Array) -> Errors:
    """Of A = Q H Q*. What H holds below its subdiagonal counts as error."""
    scaled = scale(a)
    h = h * scaled.factor
    residual = np.maximum(frobenius(scaled.a @ q - q @ h), frobenius(np.tril(h, -2)))
    return {"residual": residual / scaled.unit, "orthogonality": orthogonality(a, q)}


def _misplaced_by(a: Array, t: Array, count: Array, sort: str) -> Array:
    """How far an eigenvalue of T is on the wrong side: the first `count` are in the region."""
    scaled = scale(a)
    t = t * scaled.factor
    w, below, above = (np.diagonal(t, k, -2, -1) for k in (0, -1, 1))
    # A 2x2 block has equal diagonal entries, which are the real part of its eigenvalues.
    squares = np.pad(abs(below * above), ((0, 0), (1, 1)))
    moduli = np.sqrt(abs(w) ** 2 + squares[:, :-1] + squares[:, 1:])
    outside = w.real if sort in ("lhp", "rhp") else moduli - scaled.factor[:, 0]
    belongs_inside = (np.arange(a.shape[-1]) < count[:, None]) == (sort in ("lhp", "iuc"))
    return np.asarray(np.where(belongs_inside, outside, -outside).max(axis=-1) / scaled.unit)


def schur_errors(a: Array, t: Array, z: Array, *count: Array, sort: str | None = None) -> Errors:
    """Of A = Z T Z*, with T triangular but for separate 2x2 blocks where it is real."""
    errors = hessenberg_errors(a, t, z)
    below = np.diagonal(t, -1, -2, -1) != 0
    if sort:
        errors["residual"] = np.maximum(errors["residual"], _misplaced_by(a, t, count[0], sort))
    misplaced = below if np.iscomplexobj(t) else below[:, 1:] & below[:, :-1]
    errors["residual"][misplaced.any(axis=-1)] = np.inf
    return errors


def _unless_ascending(values: Array) -> Array:
    """Zero, or infinity for a matrix whose values are out of order."""
    return np.where((values[:, 1:] < values[:, :-1]).any(axis=-1), np.inf, 0.0)


def eigh_errors(a: Array, *more: Array) -> Errors:
    """Of A V = V diag(w), with w ascending. `more` is (w, v) or (b, w, v). Both triangles count."""
    *metric, w, v = more
    if metric:
        return _generalized_eigh_errors(a, metric[0], w, v)
    scaled = scale(a)
    residual = frobenius(scaled.a @ v - v * (w[:, None, :] * scaled.factor)) / scaled.unit
    return {"residual": residual + _unless_ascending(w), "orthogonality": orthogonality(a, v)}


def _generalized_eigh_errors(a: Array, b: Array, w: Array, v: Array) -> Errors:
    """Of A V = B V diag(w) and V* B V = I. |A| stands for (|A| + |w| |B|) |V|."""
    left, right, vectors = scale(a), scale(b), scale(v)
    values = w[:, None, :] * left.factor / right.factor
    image = right.a @ vectors.a
    unit = (left.unit + abs(values).max(axis=(-2, -1)) * right.unit) * vectors.norm
    residual = frobenius(left.a @ vectors.a - image * values) / unit
    identity = np.eye(a.shape[-1]) * (right.factor * vectors.factor * vectors.factor)
    drift = frobenius(adjoint(vectors.a) @ image - identity) / (right.unit * vectors.norm**2)
    return {"residual": residual + _unless_ascending(w), "orthogonality": drift}


def svd_errors(a: Array, u: Array, s: Array, vh: Array) -> Errors:
    """Of A = U diag(s) Vh, thin or full, with s descending and not negative."""
    scaled = scale(a)
    k = s.shape[-1]
    product = (u[..., :k] * (s[:, None, :] * scaled.factor)) @ vh[:, :k]
    disorder = _unless_ascending(np.pad(s[:, ::-1], ((0, 0), (1, 0))))
    return {
        "residual": frobenius(scaled.a - product) / scaled.unit + disorder,
        "orthogonality": np.maximum(orthogonality(a, u), orthogonality(a, adjoint(vh))),
    }


def value_errors(reference: Callable[[Array], Array], a: Array, values: Array) -> Errors:
    """The distance from the `reference` function's values, found in double precision.

    For a Hermitian matrix's eigenvalues, and for singular values, this is the backward error.
    """
    scaled = scale(a)
    distance = np.linalg.norm(values * scaled.factor[:, 0] - reference(scaled.a), axis=-1)
    return {"residual": distance / scaled.unit}


def qr_errors(a: Array, q: Array, r: Array, p: Array | None = None) -> Errors:
    """Of A[:, p] = Q R, thin or full. With pivoting, no later column of R may be the longer."""
    scaled = scale(a)
    r = r * scaled.factor
    columns = scaled.a if p is None else np.take_along_axis(scaled.a, p[:, None, :], -1)
    residual = np.maximum(frobenius(columns - q @ r), frobenius(np.tril(r, -1)))
    if p is not None:
        diagonal = abs(np.diagonal(r, 0, -2, -1))
        longest = np.sqrt(np.cumsum(abs(r[:, ::-1]) ** 2, axis=-2))[:, ::-1].max(axis=-1)
        # Lengths that are downdated keep only half of their digits.
        slack = 1 + ERROR_LIMIT * np.sqrt(rounding(a))
        excess = longest[:, : diagonal.shape[-1]] - slack * diagonal
        residual = np.maximum(residual, excess.max(axis=-1))
    return {"residual": residual / scaled.unit, "orthogonality": orthogonality(a, q)}


def lu_errors(a: Array, lu: Array, pivots: Array, *, first_row: int = 0) -> Errors:
    """Of P A = L U."""
    scaled = scale(a)
    rows, k = a.shape[-2], min(a.shape[-2:])
    swapped, each = scaled.a, np.arange(len(a))
    for row, other in enumerate(pivots.T - first_row):
        swapped[each, row], swapped[each, other] = swapped[each, other], swapped[each, row]
    lower = np.tril(lu[..., :k], -1) + np.eye(rows, k)
    product = lower @ (np.triu(lu[:, :k]) * scaled.factor)
    return {"residual": frobenius(swapped - product) / scaled.unit}


def cholesky_errors(a: Array, factor: Array) -> Errors:
    """Of A = L L*. What L holds above its diagonal counts as error."""
    scaled = scale(a)
    factor = factor * np.sqrt(scaled.factor)
    residual = np.maximum(
        frobenius(scaled.a - factor @ adjoint(factor)), frobenius(np.triu(factor, 1))
    )
    return {"residual": residual / scaled.unit}


def _columns(x: Array) -> Scaled:
    """Each column scaled by itself, as the matrices of shape (batch, columns, 1, rows)."""
    return scale(x.mT[:, :, None, :])


def solve_errors(a: Array, b: Array, x: Array) -> Errors:
    """Of A x = b, for the worst column, and relative to its length as well."""
    scaled, columns = scale(a), _columns(x)
    misfit = columns.a[:, :, 0] @ scaled.a.mT - b.mT * scaled.factor * columns.factor[..., 0]
    worst = (np.linalg.norm(misfit, axis=-1) / columns.norm).max(axis=-1, initial=0)
    return {"residual": worst / scaled.unit}


def cho_solve_errors(factor: Array, b: Array, x: Array) -> Errors:
    return solve_errors(factor @ adjoint(factor), b, x)


def inv_errors(a: Array, x: Array) -> Errors:
    """Of A X = I or X A = I, relative to |X| as well. A stable method makes only one side small."""
    scaled, inverse = scale(a), scale(x)
    identity = np.eye(a.shape[-1]) * scaled.factor * inverse.factor
    sides = [
        frobenius(product - identity) for product in (scaled.a @ inverse.a, inverse.a @ scaled.a)
    ]
    return {"residual": np.minimum(*sides) / (scaled.unit * inverse.norm)}


def lstsq_errors(a: Array, b: Array, x: Array, *_rank: Array) -> Errors:
    """Of A* (b - A x) = 0, for the worst column, and relative to |A| |x| + |b| as well."""
    scaled, columns = scale(a), _columns(b)
    x = x.mT / scaled.factor * columns.factor[..., 0]
    slope = (columns.a[:, :, 0] - x @ scaled.a.mT) @ scaled.a.conj()
    size = scaled.norm[:, None] * np.linalg.norm(x, axis=-1) + columns.norm
    worst = (np.linalg.norm(slope, axis=-1) / size).max(axis=-1, initial=0)
    return {"residual": worst / scaled.unit}


def pinv_errors(a: Array, x: Array) -> Errors:
    """Of three of Penrose's equations, over |X| as well. The fourth's product may be huge."""
    if a.shape[-2] < a.shape[-1]:
        a, x = adjoint(a), adjoint(x)
    scaled = scale(a)
    x = x / scaled.factor
    projector, size = x @ scaled.a, np.maximum(frobenius(x), 1)
    defects = (
        frobenius(scaled.a @ projector - scaled.a) / scaled.norm,
        frobenius(projector @ x - x) / size,
        frobenius(projector - adjoint(projector)),
    )
    return {"residual": np.max(defects, axis=0) / (scaled.unit * size)}


def slogdet_errors(a: Array, sign: Array, logabsdet: Array) -> Errors:
    """The relative distance from NumPy's value in double precision, over the condition number."""
    scaled = scale(a)
    true_sign, true_log = np.linalg.slogdet(scaled.a)
    true_log -= a.shape[-1] * np.log(scaled.factor[:, 0, 0])
    condition = np.linalg.cond(scaled.a, "fro").real
    of_modulus = abs(logabsdet - true_log) / (condition + abs(true_log))
    return {"residual": np.maximum(abs(sign - true_sign) / condition, of_modulus) / rounding(a)}


def det_errors(a: Array, det: Array) -> Errors:
    return slogdet_errors(a, np.sign(det), np.log(abs(in_double(det))))


def condition_numbers(a: Array) -> Array:
    """In the 1-norm, which needs an inverse and not an SVD."""
    return np.asarray(np.linalg.cond(scale(a).a, 1).real)


def misfits(a: Array, b: Array, x: Array) -> Array:
    """The length of b - A x, for the worst column."""
    scaled = scale(a)
    columns = _columns(b - scaled.a @ (x / scaled.factor))
    return np.asarray((frobenius(columns.a) / columns.factor[..., 0, 0]).max(axis=-1, initial=0))
