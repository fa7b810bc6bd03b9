"""Puts shoal's kernels under JAX's own primitives, which keep their derivatives and vmap rules."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import jax

from shoal import _planning
from shoal._planning import Function
from shoal.jax import _internals, _targets


def _eig(
    *, compute_left_eigenvectors: bool, compute_right_eigenvectors: bool, **params: Any
) -> Function | None:
    if params["implementation"] is not None:
        return None
    left, right = bool(compute_left_eigenvectors), bool(compute_right_eigenvectors)
    return Function("eig", "eig", (("left", left), ("vectors", right)))


def _schur(*, compute_schur_vectors: bool, **params: Any) -> Function | None:
    if params["sort_eig_vals"]:
        return None
    return Function("schur", "schur", (("vectors", bool(compute_schur_vectors)),))


def _hessenberg() -> Function | None:
    return Function("hessenberg", "hessenberg", (("packed", True),))


# Each reads the parameters of jax.lax.linalg's primitive of that name. None leaves the call to JAX.
_TRANSLATORS: dict[str, Callable[..., Function | None]] = {
    "eig": _eig,
    "schur": _schur,
    "hessenberg": _hessenberg,
}

# JAX's own rule, if it has one, for each (operation, platform) that shoal has taken.
_replaced: dict[tuple[str, str], _internals.Rule | None] = {}


def _primitive(op: str) -> Any:
    return getattr(jax.lax.linalg, f"{op}_p")


def _lower(
    op: str, platform: str, original: _internals.Rule | None, ctx: Any, a: Any, **params: Any
) -> Any:
    (operand,) = ctx.avals_in
    function = _TRANSLATORS[op](**params)
    known_size = not jax.export.is_symbolic_dim(operand.shape[-1])
    if function is not None and known_size and operand.dtype.name in _planning.DTYPES:
        route = _planning.choose_route(function, None)
        return _targets.lower(ctx, a, function=function, route=route, platform=platform)[:-1]
    if original is None:
        raise NotImplementedError(
            f"{op}: neither shoal nor JAX has a {platform} kernel for {operand.str_short()} "
            f"with {params}"
        )
    return original(ctx, a, **params)


def _chosen(argument: str, names: str | Iterable[str], known: Iterable[str]) -> list[str]:
    chosen = [names] if isinstance(names, str) else list(names)
    for name in chosen:
        if name not in known:
            choices = ", ".join(map(repr, known))
            raise ValueError(f"install: expected {argument} among {choices}, got {name!r}")
    return chosen


def install(
    platforms: str | Iterable[str] = ("cuda", "rocm"), ops: str | Iterable[str] | None = None
) -> None:
    """Makes `jnp.linalg`, `jax.scipy.linalg` and `jax.lax.linalg` run shoal's kernels.

    `platforms` are among "cuda", "rocm" and "cpu". `ops` are among "eig", "schur" and
    "hessenberg"; the default is all. A second call adds to the first. JAX's caches are cleared,
    so functions that were already compiled are compiled again.
    """
    chosen_platforms = _chosen("platforms", platforms, _targets.PLATFORMS)
    for op in _chosen("ops", _TRANSLATORS if ops is None else ops, _TRANSLATORS):
        for platform in chosen_platforms:
            current = _internals.get_lowering(_primitive(op), platform)
            original = _replaced.setdefault((op, platform), current)
            rule = functools.partial(_lower, op, platform, original)
            _internals.set_lowering(_primitive(op), platform, rule)
    jax.clear_caches()


def uninstall() -> None:
    """Gives JAX its own kernels back. `shoal.linalg` still takes JAX arrays."""
    while _replaced:
        (op, platform), original = _replaced.popitem()
        _internals.set_lowering(_primitive(op), platform, original)
    jax.clear_caches()
