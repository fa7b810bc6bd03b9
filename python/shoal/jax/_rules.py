"""The derivatives that JAX's primitives lack: of a Schur form, and of part of a spectrum.

JAX has a rule for part of an SVD, but it ignores the other singular vectors, and so is wrong.
"""

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax

from shoal._ledger import Left
from shoal.jax import _dense, _either, _internals

_originals: dict[str, _internals.Rule | None] = {}


def _by_original(op: str, primals: Any, tangents: Any, **params: Any) -> Any:
    if (rule := _originals[op]) is None:
        raise NotImplementedError(f"Differentiation rule for '{op}' not implemented")
    return rule(primals, tangents, **params)


@functools.cache
def _differentiable(op: str, **params: Any) -> Callable[[Any], Any]:
    """The primitive as a function that has shoal's derivative where that is installed."""

    def by_jax(a: Any) -> list[Any]:
        return list(_internals.find_primitive(op).bind(a, **params))

    def push_forward(primals: Any, tangents: Any) -> tuple[list[Any], ...]:
        return tuple(map(list, _by_original(op, primals, tangents, **params)))

    def by_shoal(a: Any) -> Sequence[Any]:
        if op != "schur":
            return _dense.STAND_INS[op](a, **params)
        both = _dense.STAND_INS[op](a, **params | {"compute_schur_vectors": True})
        return both[: 1 + params["compute_schur_vectors"]]

    own = jax.custom_jvp(by_jax)
    own.defjvp(push_forward)
    compiled: Callable[[Any], Any] = jax.jit(
        lambda a: _either.bind(op, own, by_shoal, [a], _either.Limits(lacking=[0]))
    )
    return compiled


def _jvp(op: str, primals: Any, tangents: Any, **params: Any) -> Any:
    if op == "schur" or not _dense.is_whole_spectrum(primals[0], params.get("subset_by_index")):
        try:
            return _either.push_forward(_differentiable(op, **params), primals, tangents)
        except Left:
            pass
    return _by_original(op, primals, tangents, **params)


def patch(ops: Collection[str]) -> None:
    """Gives shoal's rules to those of these primitives that need one, and JAX's to all others."""
    for op in ("schur", "eigh", "svd"):
        primitive = _internals.find_primitive(op)
        original = _originals.setdefault(op, _internals.get_jvp(primitive))
        _internals.set_jvp(primitive, functools.partial(_jvp, op) if op in ops else original)
