"""What lets a `torch.autograd.Function` serve under every one of PyTorch's transformations."""

import functools
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import torch

from shoal.torch import _internals

Rule = Callable[..., Sequence[Any]]
"""From a context, and cotangents or tangents, to those at the other end. None is zero."""


def _placed(values: Sequence[Any], present: Sequence[bool]) -> tuple[Any, ...]:
    remaining = iter(values)
    return tuple(next(remaining) if there else None for there in present)


def _over_batches(rule: Callable[..., Sequence[Any]], given: Sequence[Any]) -> Sequence[Any]:
    """Turns the batches of `torch.autograd.functional.jacobian(vectorize=True)` into torch.vmap's.

    No custom op takes the former, and a Function would cut them off from autograd.
    """
    if not any(a is not None and _internals.is_batch_of_cotangents(a) for a in given):
        return rule(*given)
    level, opened, axes = _internals.open_batches(given)
    present: list[bool] = []

    def of_one(*tensors: Any) -> list[Any]:
        found = _over_batches(rule, tensors)
        present[:] = [a is not None for a in found]
        return [*compress(found, present)]

    found = torch.vmap(of_one, tuple(axes))(*opened)
    return _placed([_internals.close_batch(a, level) for a in found], present)


def backward_rule(rule: Rule) -> Rule:
    """For a Function's `backward`, which then takes batches, and keeps its precision."""

    @functools.wraps(rule)
    def wrapped(ctx: Any, *given: Any) -> tuple[Any, ...]:
        with _internals.without_autocast():
            return tuple(_over_batches(functools.partial(rule, ctx), given))

    return wrapped


def forward_rule(rule: Rule) -> Callable[..., Any]:
    """The same for its `jvp`, which must take what it has saved from `primals`.

    PyTorch turns the forward mode off there, so that an outer level would see a constant.
    """
    batched = backward_rule(rule)

    @functools.wraps(rule)
    def wrapped(ctx: Any, *tangents: Any) -> Any:
        with _internals.forward_mode(True):
            pushed = batched(ctx, *tangents)
        return pushed[0] if len(pushed) == 1 else pushed

    return wrapped


def primals(ctx: Any) -> list[Any]:
    """What was saved for the forward mode, without the tangents that are being pushed."""
    return [*map(_internals.primal, ctx.saved_tensors)]


def transposed(
    pull_back: Callable[..., Sequence[Any]], outputs: Sequence[Any], tangents: Sequence[Any]
) -> Sequence[Any]:
    """The outputs' tangents, by transposing a linear `pull_back`. A tangent of None is zero."""
    moves = [tangent is not None for tangent in tangents]

    def pulled(*cotangents: Any) -> list[Any]:
        return [*compress(pull_back(*cotangents), moves)]

    push = torch.func.vjp(pulled, *map(torch.zeros_like, outputs))[1]
    return [tangent.resolve_conj() for tangent in push([*compress(tangents, moves)])]
