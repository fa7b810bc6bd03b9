"""A file's matrices as Hermitian ones.

The library reads one triangle and never looks at the other. So that no file is answered from half
of its entries by mistake, the two must agree unless the user has named one.
"""

import math
from collections.abc import Iterator

import numpy as np

from shoal.cli.devices import Array
from shoal.cli.residuals import adjoint, largest_part
from shoal.cli.terminal import CommandError, format_value

TRIANGLES = ("lower", "upper")

_ROUNDINGS = 256  # that a product such as Q D Q* may leave between mirrored entries
_ENTRIES_AT_A_TIME = 2**20


def _parts(a: Array) -> Iterator[tuple[int, Array]]:
    """Views of a contiguous array as short stacks, each with the index of its first matrix."""
    n = a.shape[-1]
    stack = a.reshape(math.prod(a.shape[:-2]), n, n)
    step = max(1, _ENTRIES_AT_A_TIME // max(n * n, 1))
    for start in range(0, len(stack) if n else 0, step):
        yield start, stack[start : start + step]


def mirror(a: Array, triangle: str) -> Array:
    """The Hermitian matrices that have this triangle of `a`, which may be overwritten."""
    a = np.ascontiguousarray(a)
    diagonal = np.arange(a.shape[-1])
    for _, part in _parts(a):
        below = diagonal[:, None] > diagonal
        np.copyto(part, adjoint(part), where=below if triangle == "upper" else below.T)
        part[:, diagonal, diagonal] = part[:, diagonal, diagonal].real
    return a


def reconcile(a: Array, stored: np.dtype, instead: str | None) -> Array:
    """As `mirror`, if the triangles differ by no more than rounding, in the file or since.

    `instead` is the command for matrices whose triangles do differ, if there is one.
    """
    limit = _rounding_limit(a.dtype, stored)
    for start, part in _parts(a):
        finite = np.isfinite(part).all(axis=(-2, -1))
        part[~finite] = np.nan  # such a matrix must fail, whichever triangle is read
        if (apart := _differ(part, adjoint(part), limit)).any():
            first = int(apart.argmax())
            where = [int(i) for i in np.unravel_index(start + first, a.shape[:-2])]
            raise CommandError(_explain(part[first], where, limit, instead))
    return mirror(a, "lower")


def _rounding_limit(working: np.dtype, stored: np.dtype) -> float:
    """Relative to the largest entry. Half precision is for storage: its sums are made in single."""
    kept = float(np.finfo(stored).eps) if stored.kind in "fc" else 0.0
    summed = max(min(kept, float(np.finfo(np.float32).eps)), float(np.finfo(working).eps))
    return max(_ROUNDINGS * summed, 2 * kept)


def _differ(a: Array, b: Array, limit: float) -> Array:
    with np.errstate(over="ignore"):
        gap = largest_part(a - b)
    return np.asarray(gap > limit * np.maximum(largest_part(a), np.finfo(a.dtype).tiny))


def _explain(a: Array, where: list[int], limit: float, instead: str | None) -> str:
    with np.errstate(over="ignore"):
        i, j = map(int, np.unravel_index(abs(a - adjoint(a)).argmax(), a.shape))
    evidence = f"a{[*where, i, j]} is {format_value(a[i, j], exact=True)}"
    if i != j:
        evidence += f" and a{[*where, j, i]} is {format_value(a[j, i], exact=True)}"
    below, above = np.tril(a, -1).any(), np.triu(a, 1).any()
    start, ending = (
        (f"Use shoal {instead}, or read", f": use shoal {instead}") if instead else ("Read", "")
    )
    advice = f"{start} one triangle alone with --triangle lower or upper"
    if below != above:
        filled = "lower" if below else "upper"
        advice = f"If it holds just the {filled} triangle of one that is, add --triangle {filled}"
    elif not _differ(a, -a.T, limit):
        advice = f"It is skew-symmetric{ending}"
    elif not _differ(a, a.T, limit):
        advice = f"It is complex symmetric{ending}"
    kind = "Hermitian" if np.iscomplexobj(a) else "symmetric"
    return f"the matrix is not {kind}: {evidence}, counting from 0. {advice}"
