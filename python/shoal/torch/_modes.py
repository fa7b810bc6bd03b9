"""The reverse and the forward derivative of a call, with NaN wherever it has none."""

from collections.abc import Sequence
from itertools import compress
from math import nan
from typing import Any

import torch

from shoal._derivatives import Derivative, fitted, kinks
from shoal._derivatives.call import Call
from shoal.torch._transforms import backward_rule, forward_rule, primals, transposed


class _Trap(torch.autograd.Function):  # type: ignore[misc]
    """Zeros like x, whose derivatives by it are NaN where `marked`.

    In the mode that `spares`, "forward" or "reverse", a tangent or cotangent of zero stays zero.
    """

    generate_vmap_rule = True

    @staticmethod
    def forward(x: Any, marked: Any, spares: str) -> Any:
        return torch.zeros_like(x)

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        *tensors, ctx.spares = inputs
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)
        ctx.set_materialize_grads(False)

    @staticmethod
    @forward_rule
    def jvp(ctx: Any, dx: Any, *_: Any) -> Sequence[Any]:
        x, marked = primals(ctx)
        return [_undefined(x, marked & (dx != 0) if ctx.spares == "forward" else marked)]

    @staticmethod
    @backward_rule
    def backward(ctx: Any, g: Any) -> Sequence[Any]:
        x, marked = ctx.saved_tensors
        if g is None:
            return None, None, None
        return _undefined(x, marked & (g != 0) if ctx.spares == "reverse" else marked), None, None


def _undefined(x: Any, marked: Any) -> Any:
    """NaN where `marked`, in its derivatives by x too, and otherwise zero."""
    values = torch.where(marked, nan, torch.zeros_like(x))
    return values + _Trap.apply(x.expand_as(values), marked, "reverse")


def _spread(anchor: Any, like: Any) -> Any:
    return kinks.for_entries(anchor, like).expand(like.shape)


def _anchor(call: Call, derivative: Derivative, *others: Any) -> Any:
    whole = [call.inputs[i].expand(derivative.shapes[i]) for i in derivative.checked]
    return kinks.anchor(torch, [a.resolve_conj() for a in (*whole, *others)], derivative.depth)


def _with_traps(call: Call, derivative: Derivative, cotangents: Sequence[Any], found: Any) -> Any:
    """An input's cotangent, whose derivatives are NaN where the loss has no second one."""
    named = zip(derivative.kinks, cotangents, strict=True)
    used = [_Trap.apply(g, kink.second, "forward") for kink, g in named if kink and g is not None]
    if not used:
        return found
    lacks = kinks.lacks_second(torch, derivative.kinks, cotangents, derivative.depth)
    anchor = _spread(_anchor(call, derivative), found)
    found = found + _Trap.apply(anchor, kinks.for_entries(lacks, found), "reverse")
    return found + kinks.for_entries(kinks.anchor(torch, used, derivative.depth), found)


def pull_back(call: Call, cotangents: Sequence[Any]) -> list[Any]:
    """A cotangent for each input that is wanted, given one or None for each output."""
    call.fuses = not call.may_be_differentiated
    derivative = Derivative(call, [g is not None for g in cotangents])
    found, depth = derivative.pull_back(cotangents), derivative.depth
    if derivative.checked and any(g is not None for g in cotangents):
        ignored = kinks.is_ignored(torch, cotangents, depth)
        for i in derivative.checked:
            if call.may_be_differentiated:
                found[i] = kinks.clear(call.xp, found[i], ignored)
            else:  # the same values in fewer launches
                found[i] = found[i].masked_fill(kinks.for_entries(ignored, found[i]), 0)
        first = found[derivative.checked[0]]
        lacks = kinks.lacks_first(torch, derivative.kinks, cotangents, first, depth)
        for i in derivative.checked:
            found[i] = kinks.spoil(torch, found[i], lacks | derivative.hopeless)
            if call.may_be_differentiated:
                found[i] = _with_traps(call, derivative, cotangents, found[i])
    return [g if g is None else fitted(g, a.shape) for g, a in zip(found, call.inputs, strict=True)]


def _at_kink(call: Call, tangent: Any, kink: kinks.Kink, anchor: Any | None) -> Any:
    """An output's tangent, with NaN where it has none, and with an `anchor` in its derivatives."""
    if (lacking := kink.second if call.function.watches > 1 else kink.first) is not None:
        tangent = tangent + torch.where(lacking, nan, torch.zeros_like(tangent))
    if anchor is None:
        return tangent
    anchor = _spread(anchor, tangent)
    tangent = tangent + _Trap.apply(anchor, kink.second, "reverse")
    if kink.mean is None:
        return tangent
    # Values that are exactly equal may be used and get no cotangent, as by their squares at zero.
    return tangent + _Trap.apply(anchor, kink.mean.diagonal(0, -2, -1) < 1, "forward")


def push_forward(call: Call, tangents: Sequence[Any], hidden: Sequence[int]) -> list[Any]:
    """A tangent for each output but integers and the `hidden`, given one for each wanted input."""
    inexact = (x.is_floating_point() or x.is_complex() for x in call.outputs)
    moves = [may_move and i not in hidden for i, may_move in enumerate(inexact)]
    derivative, places = Derivative(call, moves), [*compress(range(len(moves)), moves)]
    given = [
        t if t is None else t.expand(shape)
        for t, shape in zip(tangents, derivative.shapes, strict=True)
    ]
    anchor = None
    if derivative.checked and any(derivative.kinks) and call.may_be_differentiated:
        anchor = _anchor(call, derivative, *(given[i] for i in derivative.checked))
    for i in derivative.checked:
        given[i] = kinks.spoil(torch, given[i], derivative.hopeless)

    def in_order(values: Sequence[Any]) -> list[Any]:
        return [*map(dict(zip(places, values, strict=True)).get, range(len(moves)))]

    outputs = [*compress(call.outputs, moves)]
    pushed = in_order(transposed(lambda *g: derivative.pull_back(in_order(g)), outputs, given))
    return [
        _at_kink(call, t, kink, anchor) if kink and t is not None and derivative.checked else t
        for t, kink in zip(pushed, derivative.kinks, strict=True)
    ]
