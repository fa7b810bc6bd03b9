"""Derivatives of the Hessenberg and Schur forms.

Both are a = q t q^H with q unitary, so dq = q x for a skew-Hermitian x. That x is fixed by the
constraint that the zeros of t stay zero.
"""

from collections.abc import Sequence
from typing import Any

from shoal._derivatives import kinks, spectra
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


def _in_a_cluster(call: Call, t: Any, w: Any, clustered: Any) -> Any:
    """For each diagonal entry of t, whether the nearest eigenvalue in w is in a cluster."""
    xp, own = call.xp, call.cast(call.diagonal(t), name_of(w.dtype))
    if not is_complex(t):
        size = xp.sqrt(abs(call.diagonal(t, -1))) * xp.sqrt(abs(call.diagonal(t.mT, -1)))
        own = own + 1j * (size + xp.roll(size, 1, -1))  # a conjugate pair is in a cluster together
    distances = abs(own[..., None] - w[..., None, :])
    nearest = distances == xp.amin(distances, -1)[..., None]
    return (nearest & clustered.any(-2)[..., None, :]).any(-1)


def schur(call: Call, _: bool) -> Rule:
    """The leading columns of z span invariant subspaces, which follow the eigenvectors."""
    xp, (t, z) = call.xp, call.outputs
    w, vectors = call.run("eig", t)
    basis, fixed = spectra.Basis(call, t, w, vectors), call.constant(t)
    # A normal 2x2 block is in standard form however it is rotated.
    below = abs(call.diagonal(fixed, -1))
    normal = (below > 0) & (abs(call.diagonal(fixed + fixed.mT, -1)) <= 32 * call.eps(t) * below)

    def pull_back(gt: Any, gz: Any) -> Sequence[Any]:
        if is_complex(t):
            gz = spectra.pull_back_phase(call, z, gz, call.diagonal(_commutator(call, t, gt)).imag)
        else:
            gt = _keeping_blocks_standard(call, t, z, gt, gz, (below > 0) & ~normal)
        x, inverse = basis.v, basis.inverse
        lower = xp.where(t == 0, xp.tril(_rotation_gradient(call, t, z, gt, gz), -1), 0)
        inner = call.product(adjoint(x), call.cast(lower, name_of(x.dtype)), adjoint(inverse))
        correction = call.product(adjoint(inverse), basis.gaps.inverse.conj() * inner, adjoint(x))
        correction = correction if is_complex(t) else correction.real
        return (call.product(z, gt + correction, adjoint(z)),)

    # The columns from a cluster's first eigenvalue to its last are not unique.
    marked = _in_a_cluster(call, fixed, call.constant(w), basis.gaps.clustered)
    marked = marked | normal | xp.roll(normal, 1, -1)
    free = call.from_first(marked) & xp.flip(call.from_first(xp.flip(marked, (-1,))), (-1,))
    free, anywhere = free[..., None, :], marked.any(-1)[..., None, None]
    if call.function.by_subspace:
        return Rule(pull_back, [kinks.Kink(anywhere)] * 2, basis.defective)
    of_t, of_z = (kinks.certain(xp, x) for x in ((free | free.mT) & ~call.on_diagonal(t), free))
    both = of_t._replace(second=anywhere), of_z._replace(second=anywhere)
    return Rule(pull_back, both, basis.defective)
