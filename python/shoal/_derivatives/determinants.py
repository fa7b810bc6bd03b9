"""Derivatives of determinants."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from shoal._derivatives.call import Call, adjoint, is_complex
from shoal._derivatives.rule import Rule
from shoal._operands import name_of

# The order of the trailing block, with the smallest pivots, that higher derivatives never invert.
_TRAILING = 5


def slogdet(call: Call, _: bool) -> Rule:
    sign = call.outputs[0]

    def pull_back(gsign: Any, glog: Any) -> Sequence[Any]:
        scale = glog + 1j * (sign.conj() * gsign).imag if is_complex(sign) else glog
        return (scale[..., None, None] * adjoint(call.run("inv", call.inputs[0])),)

    # sign * exp(logabsdet) gives a singular matrix no cotangent, and yet has a derivative there.
    return Rule(pull_back, hopeless=sign == 0)


def _factored(call: Call, a: Any) -> tuple[Any, Any, Any]:
    """a[:, p] = q @ r, where the triangle r has its small pivots last."""
    xp = call.xp
    order = xp.argsort(-xp.amax(abs(a), -1))  # which keeps small rows' digits (Powell and Reid)
    q, r, p = call.run("qr", call.take(a, order, -2), pivoting=True)
    return call.take(q, xp.argsort(order), -2), r, p


def _from_basis(call: Call, adjugate_times_q: Any, q: Any, p: Any) -> Any:
    back = call.xp.argsort(p)
    phase = call.run("det", call.take(q, back, -1))
    return phase[..., None, None] * call.take(adjugate_times_q, back, -2)


def _adjugate(call: Call, a: Any) -> Sequence[Any]:
    xp, (q, r, p) = call.xp, _factored(call, a)
    pivots = call.diagonal(r)
    last = call.arange(r.shape[-1]) == r.shape[-1] - 1
    regular = xp.where(call.on_diagonal(r) & (last | (pivots == 0))[..., None, :], 1, r)
    weighted = xp.where(last, 1, pivots[..., -1:])[..., None] * adjoint(q)
    solved = call.run("solve_triangular", regular, weighted, upper=True)
    return (_from_basis(call, xp.where(last, 1, pivots).prod(-1)[..., None, None] * solved, q, p),)


def _sign(permutation: Sequence[int]) -> int:
    return -1 if sum(i > j for i, j in itertools.combinations(permutation, 2)) % 2 else 1


def _small_adjugate(call: Call, a: Any) -> Any:
    """By Leibniz's formula, as a polynomial in the entries."""
    k = a.shape[-1]
    if k == 1:
        return call.xp.ones_like(a)
    permutations = list(itertools.permutations(range(k)))
    terms = [(i, each) for j in range(k) for i in range(k) for each in permutations if each[i] == j]
    places = [[row * k + each[row] for row in range(k) if row != i] for i, each in terms]
    flat = a.reshape(*a.shape[:-2], 1, k * k)
    product = call.integers([_sign(each) for _, each in terms])
    for column in zip(*places, strict=True):
        # To gather them would make a GPU add up the derivative in no fixed order.
        chosen = call.cast(call.arange(k * k)[:, None] == call.integers(column), name_of(a.dtype))
        product = product * call.product(flat, chosen)[..., 0, :]
    return product.reshape(*a.shape, len(permutations) // k).sum(-1)


def _smooth_adjugate(call: Call, a: Any) -> Sequence[Any]:
    """The adjugate from a Schur complement, in a fixed basis, so that it can be differentiated."""
    xp, n = call.xp, a.shape[-1]
    if n <= _TRAILING:
        return (_small_adjugate(call, a),)
    (q, r, p), k = _factored(call, call.constant(a)), n - _TRAILING
    # A zero pivot outside the trailing block is replaced by one of the size of a rounding error.
    pivots = call.diagonal(r)
    zero = (pivots == 0) & (call.arange(n) < k)
    least = xp.amin(xp.where(pivots == 0, xp.amax(abs(pivots), -1)[..., None], abs(pivots)), -1)
    floor = call.eps(r) * xp.where(least > 0, least, 1)
    change = call.product(adjoint(q), call.take(call.change_of(a), p, -1))
    b = r + call.from_diagonal(xp.where(zero, floor[..., None], 0)) + change

    inverse = call.run("inv", b[..., :k, :k])
    right, below = call.product(inverse, b[..., :k, k:]), call.product(b[..., k:, :k], inverse)
    complement = b[..., k:, k:] - call.product(b[..., k:, :k], right)
    small = _small_adjugate(call, complement)
    eye = xp.broadcast_to(call.identity(small), small.shape)
    whole = call.product(
        xp.concatenate([-right, eye], -2), small, xp.concatenate([-below, eye], -1)
    )
    determinant = (complement[..., 0, :] * small[..., 0]).sum(-1)[..., None, None]
    padded = xp.concatenate([inverse, xp.zeros_like(right)], -1)
    whole = whole + determinant * xp.concatenate([padded, xp.zeros_like(b[..., k:, :])], -2)
    whole = whole * call.run("det", b[..., :k, :k])[..., None, None]
    # That is right for _TRAILING more orders, after which this power's derivatives are infinite.
    short = zero.any(-1)[..., None, None]
    limit = xp.where(short, xp.where(short, change.real, 1) ** (_TRAILING + 0.5), 0)
    return (_from_basis(call, call.product(whole + limit, adjoint(q)), q, p),)


def det(call: Call, gdet: Any) -> Sequence[Any]:
    """By the adjugate, which a singular matrix has too."""
    quick, exact = (functools.partial(each, call) for each in (_adjugate, _smooth_adjugate))
    (adjugate,) = call.differentiated_as(quick, exact, call.inputs[0])
    return (gdet[..., None, None] * adjoint(adjugate),)
