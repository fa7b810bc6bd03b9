"""The primitive that brings shoal._derivatives.kinks into JAX's linear programs.

It stands between the inputs' tangents and the rule. Forward, it passes them on and gives NaN for
the tangents of outputs that have no derivative. Transposed, it makes the inputs' cotangents NaN if
the outputs' cotangents show that the loss uses such an output.
"""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from shoal._derivatives import kinks
from shoal.jax import _internals


@contextlib.contextmanager
def numpy_promotion() -> Iterator[None]:
    with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
        yield


class Check(NamedTuple):
    kinks: kinks.Kinks
    anchor: Any
    """It gives the primitive a derivative even where its linear operands have none."""
    unused: Any
    """For each matrix: whether every order so far has ignored it."""


def guard(
    inputs: Sequence[Any], outputs: Sequence[Any], check: Check, *, reverse: bool, second: bool
) -> tuple[list[Any], list[Any]]:
    """`outputs` may hold None for zeros. `second` is for an order above the first."""
    operands, tree = jax.tree.flatten((list(inputs), list(outputs), check))
    results = _guard_p.bind(
        *_internals.vary_alike(operands), tree=tree, reverse=reverse, second=second
    )
    linear: tuple[list[Any], list[Any]] = _linear_part(tree, results)
    return linear


def _linear_part(tree: Any, results: Sequence[Any]) -> Any:
    return jax.tree.unflatten(tree, [*results, *[0] * (tree.num_leaves - len(results))])[:2]


def _abstract_eval(*operands: Any, tree: Any, **_: bool) -> list[Any]:
    return list(jax.tree.leaves(jax.tree.unflatten(tree, operands)[:2]))


def _evaluate(*operands: Any, tree: Any, reverse: bool, second: bool) -> list[Any]:
    inputs, outputs, check = jax.tree.unflatten(tree, operands)
    depth = check.anchor.ndim
    with numpy_promotion():
        if reverse:
            ignored = check.unused & kinks.is_ignored(jnp, outputs, depth)
            inputs = [kinks.clear(jnp, a, ignored) for a in inputs]
            lacks = (
                kinks.lacks_second(jnp, check.kinks, outputs, depth)
                if second
                else kinks.lacks_first(jnp, check.kinks, outputs, inputs[0], depth)
            )
            inputs = [kinks.spoil(jnp, a, lacks) for a in inputs]
        else:
            masks = [kink and (kink.second if second else kink.first) for kink in check.kinks]
            outputs = [
                g if g is None or mask is None else jnp.where(mask, jnp.nan, g)
                for g, mask in zip(outputs, masks, strict=True)
            ]
    return list(jax.tree.leaves((inputs, outputs)))


def _vectorized(operands: Sequence[Any], axes: Sequence[Any], **params: Any) -> Any:
    lined_up = _internals.with_batch_in_front(operands, axes)
    results = _guard_p.bind(*lined_up, **params)
    return results, [0] * len(results)


def _transpose(
    cotangents: Sequence[Any], *operands: Any, tree: Any, reverse: bool, second: bool
) -> list[Any]:
    check = jax.tree.unflatten(tree, operands)[2]
    inputs, outputs = _linear_part(tree, cotangents)
    inputs = [*map(_internals.instantiate, inputs)]
    if reverse:
        outputs = [g if g is None else _internals.instantiate(g) for g in outputs]
        found = jax.tree.leaves(guard(inputs, outputs, check, reverse=False, second=second))
    else:
        outputs = [None if g is None or _internals.is_zero(g) else g for g in outputs]
        found = inputs
        if any(g is not None for g in outputs):
            found = guard(inputs, outputs, check, reverse=True, second=second)[0]
    found = [*found, *[None] * (len(operands) - len(found))]
    return [g if _internals.is_linear(a) else None for g, a in zip(found, operands, strict=True)]


def _at_ties(change: Any, kink: kinks.Kink | None, tangent: Any) -> Any:
    """Makes the reverse of a forward derivative NaN if it may use values that are exactly equal.

    Every cotangent may be zero then, as for the sum of their squares at zero.
    """
    if kink is None or kink.mean is None or tangent is None:
        return tangent
    tied = jnp.diagonal(kink.mean, axis1=-2, axis2=-1) < 1
    factor = jnp.where(tied, jnp.nan, jnp.zeros_like(tied, dtype=change.dtype))
    return tangent + (change[..., None] * factor).astype(tangent.dtype)


def _jvp(
    primals: Sequence[Any], tangents: Sequence[Any], *, tree: Any, reverse: bool, second: bool
) -> tuple[list[Any], list[Any]]:
    results = _guard_p.bind(*primals, tree=tree, reverse=reverse, second=second)
    _, outputs, check = jax.tree.unflatten(tree, primals)
    dinputs, doutputs, dcheck = jax.tree.unflatten(tree, tangents)
    moves, depth = not _internals.is_zero(dcheck.anchor), check.anchor.ndim
    if not reverse:
        if moves:
            zeros = jax.tree.map(jnp.zeros_like, outputs)
            doutputs = guard([dcheck.anchor], zeros, check, reverse=False, second=True)[1]
            doutputs = [*map(functools.partial(_at_ties, dcheck.anchor), check.kinks, doutputs)]
        return results, [*dinputs, *(g for g in doutputs if g is not None)]

    with numpy_promotion():
        ignored = check.unused & kinks.is_ignored(jnp, outputs, depth)
        doutputs = [g if g is None else _internals.instantiate(g) for g in doutputs]
        dinputs, doutputs = guard(
            [*map(_internals.instantiate, dinputs)],
            doutputs,
            check._replace(unused=ignored),
            reverse=True,
            second=True,
        )
        lacks = kinks.lacks_second(jnp, check.kinks, outputs, depth)
        if moves and lacks is not False:
            trap = dcheck.anchor * jnp.where(lacks, jnp.nan, jnp.zeros_like(check.anchor))
            dinputs = [a + kinks.for_entries(trap, a) for a in dinputs]
    return results, jax.tree.leaves((dinputs, doutputs))


def _lower(ctx: Any, *operands: Any, **params: Any) -> Any:
    return _internals.lower_function(lambda *arrays: _evaluate(*arrays, **params), ctx, operands)


_guard_p: Any = _internals.new_primitive("shoal_guard", _abstract_eval, _vectorized)
_internals.set_derivatives(_guard_p, _jvp, _transpose)
_internals.set_lowering(_guard_p, None, _lower)
