"""Derivatives of the LDL factorization and of its solve. Pivots are held fixed.

Both work with P A P^T = L D L^*, where * is the adjoint for a Hermitian A and else the transpose.
"""

from collections.abc import Sequence
from typing import Any

from shoal._derivatives import kinks
from shoal._derivatives.call import Call, adjoint
from shoal._derivatives.factors import steps_done
from shoal._derivatives.rule import Rule


class _Factors:
    """L and D. A packed column of L lacks the swaps of the later steps."""

    def __init__(self, call: Call, ld: Any, pivots: Any) -> None:
        self._call, xp, n = call, call.xp, ld.shape[-1]
        batch = xp.broadcast_shapes(ld.shape[:-2], pivots.shape[:-1])
        ld, pivots = xp.broadcast_to(ld, (*batch, n, n)), xp.broadcast_to(pivots, (*batch, n))
        steps = call.arange(n)
        starts_pair = (pivots < 0) & (call.cast(pivots < 0, "int32").cumsum(-1) % 2 == 1)
        swaps = xp.where(starts_pair, steps, abs(pivots) - 1)
        self.in_l = steps[:, None] > (steps + call.cast(starts_pair, "int32"))[..., None, :]
        self._order = call.run("pivots_to_permutation", swaps)
        later = xp.where(self.in_l.mT, swaps[..., None, :], steps)
        self._rows = call.run("pivots_to_permutation", later).mT
        lower, half = self.unpacked(ld)
        self.lower, self.d = lower + call.identity(lower), self.folded(half, whole=True)

    def star(self, a: Any) -> Any:
        return adjoint(a) if self._call.option("hermitian") else a.mT

    def folded(self, a: Any, whole: bool = False) -> Any:
        """a + a^*, with half its diagonal: all of it, or its lower triangle."""
        both = a + self.star(a)
        both = self._call.xp.where(self._call.on_diagonal(both), both / 2, both)
        return both if whole else self._call.xp.tril(both)

    def unpacked(self, ld: Any) -> tuple[Any, Any]:
        """The part that is below D's blocks, and the part that is in them."""
        xp = self._call.xp
        below = self._call.take_along(xp.where(self.in_l, ld, 0), self._rows, -2)
        return below, xp.where(self.in_l, 0, xp.tril(ld))

    def packed(self, lower: Any, d: Any) -> Any:
        """The inverse of `unpacked`, from the places in question of two whole matrices."""
        xp = self._call.xp
        both = xp.where(self.in_l, lower, d)
        rows = self._rows[(None,) * (both.ndim - self._rows.ndim)]
        return self._call.take_along(both, xp.argsort(rows.mT).mT, -2)

    def permuted(self, a: Any, undo: bool = False) -> Any:
        order = self._call.xp.argsort(self._order) if undo else self._order
        return self._call.take(self._call.take(a, order, -2), order, -1)


def ldl_factor(call: Call, _: bool) -> Rule:
    xp, (ld, pivots) = call.xp, call.outputs
    is_zero = (call.diagonal(ld) == 0) & (pivots > 0)

    def pull_back(gld: Any, _: Any) -> Sequence[Any]:
        factors = _Factors(call, ld, pivots)
        lower, (glower, gd) = factors.lower, factors.unpacked(gld)
        inner = xp.where(factors.in_l, call.product(adjoint(lower), glower), 0)
        regular = xp.where(call.on_diagonal(ld) & is_zero[..., None], 1, factors.d)
        inner = adjoint(call.run("solve", regular, adjoint(inner))) + gd
        ga = call.solve_adjoint(lower, factors.star(call.solve_adjoint(lower, inner)))
        return (factors.folded(factors.permuted(ga, undo=True)),)

    done, steps = steps_done(call, is_zero), call.arange(ld.shape[-1])
    free = (steps[:, None] > done) & (steps >= done) & (steps[:, None] >= steps)
    return Rule(pull_back, (kinks.certain(xp, free),))


def ldl_solve(call: Call, gx: Any) -> Sequence[Any]:
    ld, pivots, _ = call.inputs
    if call.option("hermitian"):
        gb = call.evaluate(call.function, (ld, pivots, gx))[0]
    else:
        gb = call.evaluate(call.function, (ld, pivots, gx.conj()))[0].conj()
    if not call.wanted[0]:
        return None, None, gb
    factors = _Factors(call, ld, pivots)
    ga = factors.permuted(-call.product(gb, adjoint(call.outputs[0])))
    half = call.product(ga + factors.star(ga), adjoint(factors.star(factors.lower)))
    gd = factors.folded(call.product(adjoint(factors.lower), half)) / 2
    return factors.packed(call.product(half, adjoint(factors.d)), gd), None, gb
