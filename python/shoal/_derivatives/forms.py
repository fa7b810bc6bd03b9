"""Derivatives of the Hessenberg and Schur forms.

Both are a = q t q^H with q unitary, so dq = q x for a skew-Hermitian x. That x is fixed by the
constraint that the zeros of t stay zero.
"""

from collections.abc import Sequence
from math import inf
from typing import Any

from shoal._derivatives import clusters, kinks, spectra
from shoal._derivatives.call import Call, adjoint, is_complex
from shoal._derivatives.rule import Rule
from shoal._operands import name_of


def _commutator(call: Call, t: Any, gt: Any) -> Any:
    """t^H gt - gt t^H."""
    return call.product(adjoint(t), gt) - call.product(gt, adjoint(t))


def _rotation_gradient(call: Call, t: Any, q: Any, gt: Any, gq: Any) -> Any:
    """The loss's gradient by x: entry (i, j) is for rotating column j of q towards column i."""
    whole = call.product(adjoint(q), gq) + _commutator(call, t, gt)
    return whole - adjoint(whole)


def hessenberg(call: Call, _: bool) -> Rule:
    xp, (h, q) = call.xp, call.outputs
    n = h.shape[-1]
    steps = call.arange(n)

    def pull_back(gh: Any, gq: Any) -> Sequence[Any]:
        """Solves for the Lagrange multipliers of the zeros of h, from the last column back."""
        gx, rows = _rotation_gradient(call, h, q, gh, gq), steps[:, None]
        multipliers = xp.zeros_like(h[..., :1])
        for c in range(n - 1, 0, -1):
            column = gx[..., c : c + 1] + call.product(adjoint(h), multipliers[..., :1])
            column = column - call.product(multipliers, adjoint(h[..., c : c + 1, c:]))
            across = call.product(adjoint(multipliers), h[..., c : c + 1])
            column = column - xp.concatenate([xp.zeros_like(h[..., :c, :1]), across], -2)
            column = xp.where(rows > c, column, xp.where(rows == c, column / 2, 0))
            below = h[..., c : c + 1, c - 1 : c]
            column = column * call.quotient(below, below != 0)
            multipliers = xp.concatenate([column, multipliers], -1)
        return (call.product(q, gh + multipliers, adjoint(q)),)

    # After a zero on the subdiagonal, q is not unique, unless only a real last column is left.
    splits = (call.diagonal(h.mT, 1) == 0) & (steps > 0) & ((steps < n - 1) | is_complex(h))
    free = call.from_first(splits)[..., None, :]
    of_h = (free | free.mT) & (steps[:, None] <= steps + 1)
    return Rule(pull_back, (kinks.certain(xp, of_h), kinks.certain(xp, free)))


def _keeping_blocks_standard(call: Call, t: Any, z: Any, gt: Any, gz: Any, rotates: Any) -> Any:
    """Adds to gt the effect of the rotation that keeps each 2x2 block's diagonal entries equal."""
    skew = call.diagonal(t + t.mT, -1)
    gangle = call.diagonal(_rotation_gradient(call, t, z, gt, gz), -1)
    shift = gangle * call.quotient(2 * skew, rotates)
    return gt + call.from_diagonal(call.xp.roll(shift, 1, -1) - shift)


def _eigenvalues(call: Call, t: Any, dtype: str) -> Any:
    """In the order of the diagonal."""
    xp, own = call.xp, call.cast(call.diagonal(t), dtype)
    if is_complex(t):
        return own
    size = xp.sqrt(abs(call.diagonal(t, -1))) * xp.sqrt(abs(call.diagonal(t.mT, -1)))
    return own + 1j * (size - xp.roll(size, 1, -1))


def _clusters(call: Call, a: Any, t: Any, z: Any) -> tuple[Any, Any, Any]:
    """Of constants: which pairs of eigenvalues rounding could join, which are equal, and which
    eigenvalues are defective. Eigenvectors serve only to tell the eigenvalues' conditions."""
    xp, eps = call.xp, call.eps(t)
    w, left, right = call.run("eig", t, left=True)
    left, right = (call.product(call.cast(z, name_of(w.dtype)), x) for x in (left, right))
    rows = adjoint(left) / (left.conj() * right).sum(-2)[..., None]
    own = _eigenvalues(call, t, name_of(w.dtype))
    distances = abs(own[..., None] - w[..., None, :])
    nearest = distances == xp.amin(distances, -1)[..., None]
    scales = xp.where(nearest, spectra.error_scales(call, a, w, rows, right)[..., None, :], 0)
    dependent = (nearest & ~(xp.amax(abs(rows), -1) < eps**-0.5)[..., None, :]).any(-1)

    # A defective eigenvalue's condition is infinite, but rounding has moved it only about as far
    # as it is from its nearest neighbour.
    gaps = abs(own[..., None] - own[..., None, :])
    neighbour = xp.amin(xp.where(call.on_diagonal(t), inf, gaps), -1)
    peak = xp.amax(abs(t), (-2, -1))[..., None]
    most = neighbour / (4 * eps) + peak * t.shape[-1]
    # Vectors that are all but dependent make the first-order estimate worthless.
    scales = xp.where(dependent & (neighbour <= eps**0.25 * peak), inf, xp.amax(scales, -1))
    clustered = clusters.between(call, own, xp.where(scales < most, scales, most)).clustered
    return clustered, gaps <= eps * abs(own)[..., None], dependent & clustered.any(-1)


def solve_commutator(call: Call, gx: Any) -> Sequence[Any]:
    (t, _, keep), transpose = call.inputs, call.option("transpose")
    gc, gt = call.run("solve_commutator", t, gx, keep, transpose=not transpose), None
    if call.wanted[0]:
        x = adjoint(call.outputs[0])
        gt = call.product(x, gc) - call.product(gc, x)
        gt = adjoint(gt) if transpose else gt
    return gt, gc, call.xp.zeros_like(keep)


def schur(call: Call, _: bool) -> Rule:
    """The leading columns of z span invariant subspaces, each of which follows a Sylvester
    equation. One triangular solve has them all. It does not rotate a cluster within itself."""
    xp, (t, z, *_count) = call.xp, call.outputs
    fixed = call.constant(t)
    clustered, equal, defective = _clusters(
        call, call.constant(call.inputs[0]), fixed, call.constant(z)
    )
    by_subspace = call.function.by_subspace or call.function.watches == 0
    keep = call.cast(~(clustered if by_subspace else equal), name_of(t.dtype))
    # A normal 2x2 block is in standard form however it is rotated.
    below = abs(call.diagonal(fixed, -1))
    normal = (below > 0) & (abs(call.diagonal(fixed + fixed.mT, -1)) <= 32 * call.eps(t) * below)

    def pull_back(gt: Any, gz: Any, *_: Any) -> Sequence[Any]:
        if is_complex(t):
            gz = spectra.pull_back_phase(call, z, gz, call.diagonal(_commutator(call, t, gt)).imag)
        else:
            rotates = (below > 0) & ~normal & ~(clustered.any(-1) & by_subspace)
            gt = _keeping_blocks_standard(call, t, z, gt, gz, rotates)
        turning = _rotation_gradient(call, t, z, gt, gz)
        multipliers = call.run("solve_commutator", t, turning, keep, transpose=True)
        return (call.product(z, gt - multipliers, adjoint(z)),)

    # The columns from a cluster's first eigenvalue to its last are not unique.
    marked = clustered.any(-1) | normal | xp.roll(normal, 1, -1)
    free = call.from_first(marked) & xp.flip(call.from_first(xp.flip(marked, (-1,))), (-1,))
    free, anywhere = free[..., None, :], marked.any(-1)[..., None, None]
    if call.function.by_subspace:
        return Rule(pull_back, [kinks.Kink(anywhere)] * 2)
    in_t = xp.where(call.on_diagonal(t), defective[..., None, :], free | free.mT)
    return Rule(pull_back, [kinks.certain(xp, x)._replace(second=anywhere) for x in (in_t, free)])
