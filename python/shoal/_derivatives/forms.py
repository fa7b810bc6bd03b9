"""Derivatives of the Hessenberg and Schur forms.

Both are a = q t q^H, where q turns by whatever keeps the zeros of t.
"""

from collections.abc import Sequence
from typing import Any

from shoal._derivatives import spectra
from shoal._derivatives.call import Call, adjoint, is_complex
from shoal._operands import name_of


def _torque(t: Any, q: Any, gt: Any, gq: Any) -> Any:
    """Entry (i, j) is the loss's derivative by a turn of column j of q towards column i."""
    whole = adjoint(q) @ gq + adjoint(t) @ gt - gt @ adjoint(t)
    return whole - adjoint(whole)


def hessenberg(call: Call, gh: Any, gq: Any) -> Sequence[Any]:
    """Finds, from the last column back, the multipliers of the zeros that cancel the torque."""
    xp, (h, q) = call.xp, call.outputs
    torque, rows = _torque(h, q, gh, gq), call.arange(h.shape[-1])[:, None]
    known = xp.zeros_like(h[..., :1])
    for c in range(h.shape[-1] - 1, 0, -1):
        column = torque[..., c : c + 1] + adjoint(h) @ known[..., :1]
        column = column - known @ adjoint(h[..., c : c + 1, c:])
        across = adjoint(known) @ h[..., c : c + 1]
        column = column - xp.concatenate([xp.zeros_like(h[..., :c, :1]), across], -2)
        column = xp.where(rows > c, column, xp.where(rows == c, column / 2, 0))
        below = h[..., c : c + 1, c - 1 : c]
        known = xp.concatenate([column * call.quotient(below, below != 0), known], -1)
    return (q @ (gh + known) @ adjoint(q),)


def _keeping_blocks_standard(call: Call, t: Any, z: Any, gt: Any, gz: Any) -> Any:
    """Adds to gt what comes of turning each 2x2 block, so that its diagonal stays level."""
    skew = call.diagonal(t + t.mT, -1)
    is_block = (call.diagonal(t, -1) != 0) & (skew != 0)
    share = call.diagonal(_torque(t, z, gt, gz), -1) * call.quotient(2 * skew, is_block)
    return gt + call.from_diagonal(call.xp.roll(share, 1, -1) - share)


def schur(call: Call, gt: Any, gz: Any) -> Sequence[Any]:
    """The leading columns of z span invariant subspaces, which follow the eigenvectors."""
    xp, (t, z) = call.xp, call.outputs
    if not is_complex(t):
        gt = _keeping_blocks_standard(call, t, z, gt, gz)
    w, vectors = call.run("eig", t)
    x, inverse = spectra.basis(call, vectors)
    below = call.cast(xp.where(t == 0, xp.tril(_torque(t, z, gt, gz), -1), 0), name_of(x.dtype))
    gaps = spectra.inverse_gaps(call, w, spectra.NONNORMAL_WIDTH).conj()
    turned = adjoint(inverse) @ (gaps * (adjoint(x) @ below @ adjoint(inverse))) @ adjoint(x)
    return (z @ (gt + (turned if is_complex(t) else turned.real)) @ adjoint(z),)
