"""Puts shoal's kernels under JAX's own primitives, which keep their derivatives and vmap rules."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import jax

from shoal import _operands, _planning
from shoal._planning import Function, Shape
from shoal.jax import _internals, _primitive, _targets


def _function(operation: str, **options: Any) -> Function:
    return Function(operation, operation, tuple((k, bool(v)) for k, v in options.items()))


def _eig(
    matrix: Shape,
    *,
    compute_left_eigenvectors: bool,
    compute_right_eigenvectors: bool,
    **params: Any,
) -> Function | None:
    if params["implementation"] is not None:
        return None
    return _function("eig", left=compute_left_eigenvectors, vectors=compute_right_eigenvectors)


def _schur(matrix: Shape, *, compute_schur_vectors: bool, **params: Any) -> Function | None:
    if params["sort_eig_vals"]:
        return None
    return _function("schur", vectors=compute_schur_vectors)


def _is_whole_spectrum(matrix: Shape, subset_by_index: tuple[int, int] | None) -> bool:
    known = not any(map(jax.export.is_symbolic_dim, matrix))
    return known and subset_by_index in (None, (0, min(matrix)))


def _eigh(matrix: Shape, *, lower: bool, **params: Any) -> Function | None:
    # sort_eigenvalues=False only frees the order, so ascending serves it too.
    if params["algorithm"] is not None or not _is_whole_spectrum(matrix, params["subset_by_index"]):
        return None
    return _function("eigh", upper=not lower)


def _svd(matrix: Shape, *, full_matrices: bool, compute_uv: bool, **params: Any) -> Function | None:
    chosen = params["algorithm"] not in (None, jax.lax.linalg.SvdAlgorithm.DEFAULT)
    if chosen or not _is_whole_spectrum(matrix, params["subset_by_index"]):
        return None
    return _function("svd", vectors=compute_uv, full=full_matrices)


def _geqp3(matrix: Shape, *, use_magma: bool | None) -> Function | None:
    return None if use_magma else _function("qr", packed=True, pivoting=True, pinned=True)


def _ormqr(matrix: Shape, *, left: bool, transpose: bool) -> Function | None:
    return _function("apply_q", right=not left, transpose=transpose, conjugate=transpose)


def _permutation(pivots: Shape, *, permutation_size: Any) -> Function | None:
    if jax.export.is_symbolic_dim(permutation_size):
        return None
    return _function("pivots_to_permutation")._replace(options=(("size", int(permutation_size)),))


def _tridiagonal(matrix: Shape, *, lower: bool) -> Function | None:
    return _function("tridiagonal", upper=not lower)


def _triangular_solve(matrix: Shape, **params: Any) -> Function | None:
    return _function(
        "solve_triangular",
        right=not params["left_side"],
        upper=not params["lower"],
        transpose=params["transpose_a"],
        conjugate=params["conjugate_a"],
        unit_diagonal=params["unit_diagonal"],
    )


def _always(operation: str, **options: bool) -> Callable[[Shape], Function]:
    return lambda matrix: _function(operation, **options)


def _values_swapped(*outputs: Any) -> Sequence[Any]:
    """JAX has the values and the first factor the other way round: (v, w) and (s, u, vh)."""
    return (*reversed(outputs[:2]), *outputs[2:])


class _Override(NamedTuple):
    """How shoal stands in for one of the primitives of jax.lax.linalg."""

    translate: Callable[..., Function | None]
    """Reads a matrix's shape and the primitive's parameters. None leaves the call to JAX."""
    default_on_rocm: bool = False
    """shoal's kernels are untimed on AMD, so there they replace only what has no device path."""
    finish: Callable[..., Sequence[Any]] = lambda *outputs: outputs
    """Makes JAX's results of shoal's outputs."""


_OVERRIDES = {
    "eig": _Override(_eig, default_on_rocm=True),
    "schur": _Override(_schur, default_on_rocm=True),
    "hessenberg": _Override(_always("hessenberg", packed=True), default_on_rocm=True),
    "eigh": _Override(_eigh, finish=_values_swapped),
    "svd": _Override(_svd, finish=_values_swapped),
    "cholesky": _Override(_always("cholesky")),
    "cholesky_update": _Override(_always("cholesky_update")),
    "lu": _Override(_always("lu_factor", permutation=True)),
    "lu_pivots_to_permutation": _Override(_permutation),
    "geqrf": _Override(_always("qr", packed=True)),
    "geqp3": _Override(_geqp3, default_on_rocm=True, finish=lambda a, tau, p: (a, p + 1, tau)),
    "householder_product": _Override(_always("householder_product")),
    "ormqr": _Override(_ormqr),
    "tridiagonal": _Override(_tridiagonal),
    "triangular_solve": _Override(_triangular_solve),
}

# JAX's rule for that platform alone, if any, for each (operation, platform) that shoal has taken.
_replaced: dict[tuple[str, str], _internals.Rule | None] = {}


def _serves(function: Function, operands: Sequence[Any]) -> bool:
    """JAX's primitives take more dtypes than shoal's kernels, and symbolic or sharded matrices."""
    for role, a in zip(_operands.roles(function), operands, strict=True):
        if a.dtype.name not in (("int32",) if role.indices else _operands.DTYPES):
            return False
        if any(map(jax.export.is_symbolic_dim, a.shape[-role.rank :])):
            return False
        if _primitive.splits_a_share(role, a):
            return False
    return True


def _lower(op: str, platform: str, ctx: Any, *operands: Any, **params: Any) -> Any:
    override = _OVERRIDES[op]
    matrix = ctx.avals_in[0].shape[-2:]
    function = override.translate(matrix, **params)
    if function and _serves(function, ctx.avals_in):
        route = _planning.choose_route(function, None)

        def on_shoal(*arrays: Any) -> Sequence[Any]:
            return override.finish(*_primitive.bind(function, route, arrays)[:-1])

        return _internals.lower_function(on_shoal, ctx, operands)
    primitive = _internals.linalg_primitive(op)
    original = _replaced[op, platform] or _internals.get_generic_lowering(primitive)
    if original is None:
        raise NotImplementedError(
            f"{op}: neither shoal nor JAX has a {platform} kernel for "
            f"{', '.join(a.str_short() for a in ctx.avals_in)} with {params}"
        )
    return original(ctx, *operands, **params)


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

    `platforms` are among "cuda", "rocm" and "cpu". `ops` are names of JAX's primitives: "eig",
    "schur", "hessenberg", "eigh", "svd", "cholesky", "cholesky_update", "lu",
    "lu_pivots_to_permutation", "geqrf", "geqp3", "householder_product", "ormqr", "tridiagonal" and
    "triangular_solve". The default is all, but on "rocm" only the first three and "geqp3", which
    JAX cannot run on the device. A second call adds to the first. JAX's caches are cleared, so
    functions that were already compiled are compiled again.
    """
    chosen_platforms = _chosen("platforms", platforms, _targets.PLATFORMS)
    for op in _chosen("ops", _OVERRIDES if ops is None else ops, _OVERRIDES):
        for platform in chosen_platforms:
            if ops is None and platform == "rocm" and not _OVERRIDES[op].default_on_rocm:
                continue
            primitive = _internals.linalg_primitive(op)
            _replaced.setdefault((op, platform), _internals.get_lowering(primitive, platform))
            _internals.set_lowering(primitive, platform, functools.partial(_lower, op, platform))
    jax.clear_caches()


def uninstall() -> None:
    """Gives JAX its own kernels back. `shoal.linalg` still takes JAX arrays."""
    while _replaced:
        (op, platform), original = _replaced.popitem()
        _internals.set_lowering(_internals.linalg_primitive(op), platform, original)
    jax.clear_caches()
