"""Derivatives of the Hessenberg and Schur forms.

Both are a = q t q^H, where q turns by whatever keeps the zeros of t.
"""

from collections.abc import Sequence
from typing import Any

from shoal._derivatives import kinks, spectra
from shoal._derivatives.call import Call, adjoint, is_complex
from shoal._derivatives.rule import Rule
from shoal._operands import name_of


def _pull(call: Call, t: Any, gt: Any) -> Any:
    return call.product(adjoint(t), gt) - call.product(gt, adjoint(t))


def _torque(call: Call, t: Any, q: Any, gt: Any, gq: Any) -> Any:
    """Entry (i, j) is the loss's derivative by a turn of column j of q towards column i."""
    whole = call.product(adjoint(q), gq) + _pull(call, t, gt)
    return whole - adjoint(whole)


def hessenberg(call: Call, _: bool) -> Rule:
    xp, (h, q) = call.xp, call.outputs
    n = h.shape[-1]
    steps = call.arange(n)

    def pull_back(gh: Any, gq: Any) -> Sequence[Any]:
        """Finds, from the last column back, the multipliers of the zeros that cancel the torque."""
        torque, rows = _torque(call, h, q, gh, gq), steps[:, None]
        known = xp.zeros_like(h[..., :1])
        for c in range(n - 1, 0, -1):
            column = torque[..., c : c + 1] + call.product(adjoint(h), known[..., :1])
            column = column - call.product(known, adjoint(h[..., c : c + 1, c:]))
            across = call.product(adjoint(known), h[..., c : c + 1])
            column = column - xp.concatenate([xp.zeros_like(h[..., :c, :1]), across], -2)
            column = xp.where(rows > c, column, xp.where(rows == c, column / 2, 0))
            below = h[..., c : c + 1, c - 1 : c]
            known = xp.concatenate([column * call.quotient(below, below != 0), known], -1)
        return (call.product(q, gh + known, adjoint(q)),)

    # A zero under the diagonal leaves the next column of q free, but for a real matrix's last.
    splits = (call.diagonal(h.mT, 1) == 0) & (steps > 0) & ((steps < n - 1) | is_complex(h))
    free = call.from_first(splits)[..., None, :]
    of_h = (free | free.mT) & (steps[:, None] <= steps + 1)
    return Rule(pull_back, (kinks.certain(xp, of_h), kinks.certain(xp, free)))


def _keeping_blocks_standard(call: Call, t: Any, z: Any, gt: Any, gz: Any, turns: Any) -> Any:
    """Adds to gt what comes of turning each 2x2 block, so that its diagonal stays level."""
    skew = call.diagonal(t + t.mT, -1)
    share = call.diagonal(_torque(call, t, z, gt, gz), -1) * call.quotient(2 * skew, turns)
    return gt + call.from_diagonal(call.xp.roll(share, 1, -1) - share)


def _in_a_cluster(call: Call, t: Any, w: Any, blurred: Any) -> Any:
    """For each place on the diagonal, whose value is the nearest of w."""
    xp, own = call.xp, call.cast(call.diagonal(t), name_of(w.dtype))
    if not is_complex(t):
        size = xp.sqrt(abs(call.diagonal(t, -1))) * xp.sqrt(abs(call.diagonal(t.mT, -1)))
        own = own + 1j * (size + xp.roll(size, 1, -1))  # a conjugate pair is in a cluster together
    distances = abs(own[..., None] - w[..., None, :])
    nearest = distances == xp.amin(distances, -1)[..., None]
    return (nearest & blurred.any(-2)[..., None, :]).any(-1)


def schur(call: Call, _: bool) -> Rule:
    """The leading columns of z span invariant subspaces, which follow the eigenvectors."""
    xp, (t, z) = call.xp, call.outputs
    w, vectors = call.run("eig", t)
    basis, fixed = spectra.Basis(call, t, w, vectors), call.constant(t)
    # A normal 2x2 block is in standard form however it is turned.
    below = abs(call.diagonal(fixed, -1))
    normal = (below > 0) & (abs(call.diagonal(fixed + fixed.mT, -1)) <= 32 * call.eps(t) * below)

    def pull_back(gt: Any, gz: Any) -> Sequence[Any]:
        if is_complex(t):
            gz = spectra.free_of_phase(call, z, gz, call.diagonal(_pull(call, t, gt)).imag)
        else:
            gt = _keeping_blocks_standard(call, t, z, gt, gz, (below > 0) & ~normal)
        x, inverse = basis.v, basis.inverse
        lower = xp.where(t == 0, xp.tril(_torque(call, t, z, gt, gz), -1), 0)
        inner = call.product(adjoint(x), call.cast(lower, name_of(x.dtype)), adjoint(inverse))
        turned = call.product(adjoint(inverse), basis.gaps.inverse.conj() * inner, adjoint(x))
        return (call.product(z, gt + (turned if is_complex(t) else turned.real), adjoint(z)),)

    # A cluster frees every column from its first to its last.
    marked = _in_a_cluster(call, fixed, call.constant(w), basis.gaps.blurred)
    marked = marked | normal | xp.roll(normal, 1, -1)
    free = call.from_first(marked) & xp.flip(call.from_first(xp.flip(marked, (-1,))), (-1,))
    free, anywhere = free[..., None, :], marked.any(-1)[..., None, None]
    if call.function.by_subspace:
        return Rule(pull_back, [kinks.Kink(anywhere)] * 2, basis.defective)
    of_t, of_z = (kinks.certain(xp, x) for x in ((free | free.mT) & ~call.on_diagonal(t), free))
    both = of_t._replace(second=anywhere), of_z._replace(second=anywhere)
    return Rule(pull_back, both, basis.defective)
