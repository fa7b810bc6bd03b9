"""Puts shoal's kernels under JAX's own primitives, which keep their derivatives and vmap rules."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import jax

from shoal import _planning
from shoal._planning import Function, Shape
from shoal.jax import _internals, _targets


def _eig(
    matrix: Shape,
    *,
    compute_left_eigenvectors: bool,
    compute_right_eigenvectors: bool,
    **params: Any,
) -> Function | None:
    if params["implementation"] is not None:
        return None
    left, right = bool(compute_left_eigenvectors), bool(compute_right_eigenvectors)
    return Function("eig", "eig", (("left", left), ("vectors", right)))


def _schur(matrix: Shape, *, compute_schur_vectors: bool, **params: Any) -> Function | None:
    if params["sort_eig_vals"]:
        return None
    return Function("schur", "schur", (("vectors", bool(compute_schur_vectors)),))


def _hessenberg(matrix: Shape) -> Function | None:
    return Function("hessenberg", "hessenberg", (("packed", True),))


def _is_whole_spectrum(matrix: Shape, subset_by_index: tuple[int, int] | None) -> bool:
    return subset_by_index in (None, (0, min(matrix)))


def _eigh(matrix: Shape, *, lower: bool, **params: Any) -> Function | None:
    # sort_eigenvalues=False only frees the order, so ascending serves it too.
    if params["algorithm"] is not None or not _is_whole_spectrum(matrix, params["subset_by_index"]):
        return None
    return Function("eigh", "eigh", (("upper", not lower),))


def _svd(matrix: Shape, *, full_matrices: bool, compute_uv: bool, **params: Any) -> Function | None:
    chosen = params["algorithm"] not in (None, jax.lax.linalg.SvdAlgorithm.DEFAULT)
    if chosen or not _is_whole_spectrum(matrix, params["subset_by_index"]):
        return None
    return Function("svd", "svd", (("vectors", bool(compute_uv)), ("full", bool(full_matrices))))


class _Override(NamedTuple):
    """How shoal stands in for the primitive of jax.lax.linalg that has the operation's name."""

    translate: Callable[..., Function | None]
    """Reads a matrix's shape and the primitive's parameters. None leaves the call to JAX."""
    default_on_rocm: bool
    """shoal's kernels are untimed on AMD, so there they replace only what has no device path."""
    values_swapped: bool = False
    """JAX has the values and the first factor the other way round: (v, w) and (s, u, vh)."""


_OVERRIDES = {
    "eig": _Override(_eig, default_on_rocm=True),
    "schur": _Override(_schur, default_on_rocm=True),
    "hessenberg": _Override(_hessenberg, default_on_rocm=True),
    "eigh": _Override(_eigh, default_on_rocm=False, values_swapped=True),
    "svd": _Override(_svd, default_on_rocm=False, values_swapped=True),
}

# JAX's own rule, if it has one, for each (operation, platform) that shoal has taken.
_replaced: dict[tuple[str, str], _internals.Rule | None] = {}


def _primitive(op: str) -> Any:
    return getattr(jax.lax.linalg, f"{op}_p")


def _lower(
    op: str, platform: str, original: _internals.Rule | None, ctx: Any, a: Any, **params: Any
) -> Any:
    (operand,) = ctx.avals_in
    override, matrix = _OVERRIDES[op], operand.shape[-2:]
    known_size = not any(map(jax.export.is_symbolic_dim, matrix))
    served = known_size and operand.dtype.name in _planning.DTYPES
    if served and (function := override.translate(matrix, **params)):
        route = _planning.choose_route(function, None)
        *outputs, _ = _targets.lower(ctx, a, function=function, route=route, platform=platform)
        if override.values_swapped:
            outputs[:2] = reversed(outputs[:2])
        return outputs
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

    `platforms` are among "cuda", "rocm" and "cpu". `ops` are among "eig", "schur", "hessenberg",
    "eigh" and "svd". The default is all, but on "rocm" only the first three, which JAX cannot run
    on the device. A second call adds to the first. JAX's caches are cleared, so functions that
    were already compiled are compiled again.
    """
    chosen_platforms = _chosen("platforms", platforms, _targets.PLATFORMS)
    for op in _chosen("ops", _OVERRIDES if ops is None else ops, _OVERRIDES):
        for platform in chosen_platforms:
            if ops is None and platform == "rocm" and not _OVERRIDES[op].default_on_rocm:
                continue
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
