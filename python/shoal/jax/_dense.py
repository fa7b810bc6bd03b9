"""What the primitives of jax.lax.linalg are in shoal's terms.

Each function here is given the operands and the primitive's parameters, and raises Left if the
call is to stay with JAX.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax

from shoal._ledger import Left
from shoal._planning import Function
from shoal.jax._primitive import stand_in


def _run(operation: str, /, *operands: Any, **options: Any) -> Sequence[Any]:
    flags = tuple((name, bool(value)) for name, value in options.items())
    return stand_in(Function(operation, operation, flags), operands)


def _unless_chosen(parameter: str, chosen: bool) -> None:
    if chosen:
        raise Left(f"{parameter}= is given")


def is_whole_spectrum(a: Any, subset_by_index: tuple[int, int] | None) -> bool:
    return subset_by_index is None or subset_by_index == (0, min(a.shape[-2:]))


def _part(a: Any, subset_by_index: tuple[int, int] | None) -> slice:
    """The whole spectrum is computed, and this part of it is kept."""
    if any(map(jax.export.is_symbolic_dim, a.shape[-2:])):
        raise Left("a symbolic size")
    if subset_by_index is None or is_whole_spectrum(a, subset_by_index):
        return slice(None)
    if not 0 <= subset_by_index[0] < subset_by_index[1] <= min(a.shape[-2:]):
        raise Left("subset_by_index= is out of range")
    return slice(*subset_by_index)


def _eig(
    a: Any,
    *,
    compute_left_eigenvectors: bool,
    compute_right_eigenvectors: bool,
    enable_eigvec_derivs: bool = False,
    implementation: Any,
) -> Sequence[Any]:
    _unless_chosen("implementation", implementation is not None)
    return _run("eig", a, left=compute_left_eigenvectors, vectors=compute_right_eigenvectors)


def _schur(
    a: Any, *, compute_schur_vectors: bool, sort_eig_vals: bool, select_callable: Any
) -> Sequence[Any]:
    _unless_chosen("sort_eig_vals", sort_eig_vals)
    return _run("schur", a, vectors=compute_schur_vectors)


def _eigh(
    a: Any, *, lower: bool, sort_eigenvalues: bool, subset_by_index: Any, algorithm: Any
) -> Sequence[Any]:
    # sort_eigenvalues=False only frees the order, so ascending serves it too.
    _unless_chosen("algorithm", algorithm is not None)
    part = _part(a, subset_by_index)
    w, v = _run("eigh", a, upper=not lower)
    return v[..., part], w[..., part]


def _svd(
    a: Any, *, full_matrices: bool, compute_uv: bool, subset_by_index: Any, algorithm: Any
) -> Sequence[Any]:
    _unless_chosen("algorithm", algorithm not in (None, jax.lax.linalg.SvdAlgorithm.DEFAULT))
    part = _part(a, subset_by_index)
    outputs = _run("svd", a, vectors=compute_uv, full=full_matrices)
    if not compute_uv:
        return [outputs[0][..., part]]
    u, s, vh = outputs
    return s[..., part], u[..., part], vh[..., part, :]


def _geqp3(a: Any, pinned: Any, *, use_magma: bool | None) -> Sequence[Any]:
    _unless_chosen("use_magma", bool(use_magma))
    packed, tau, p = _run("qr", a, pinned, packed=True, pivoting=True, pinned=True)
    return packed, p + 1, tau


def _ormqr(*operands: Any, left: bool, transpose: bool) -> Sequence[Any]:
    return _run("apply_q", *operands, right=not left, transpose=transpose, conjugate=transpose)


def _permutation(pivots: Any, *, permutation_size: Any) -> Sequence[Any]:
    if jax.export.is_symbolic_dim(permutation_size):
        raise Left("a symbolic size")
    name = "pivots_to_permutation"
    return stand_in(Function(name, name, (("size", int(permutation_size)),)), (pivots,))


def _tridiagonal(a: Any, *, lower: bool) -> Sequence[Any]:
    return _run("tridiagonal", a, upper=not lower)


def _tridiagonal_solve(*operands: Any, perturb_singular: bool) -> Sequence[Any]:
    return _run("tridiagonal_solve", *operands, perturb_singular=perturb_singular)


def _triangular_solve(
    *operands: Any,
    left_side: bool,
    lower: bool,
    transpose_a: bool,
    conjugate_a: bool,
    unit_diagonal: bool,
) -> Sequence[Any]:
    return _run(
        "solve_triangular",
        *operands,
        right=not left_side,
        upper=not lower,
        transpose=transpose_a,
        conjugate=conjugate_a,
        unit_diagonal=unit_diagonal,
    )


def _always(operation: str, **options: bool) -> Callable[..., Sequence[Any]]:
    return lambda *operands: _run(operation, *operands, **options)


STAND_INS: dict[str, Callable[..., Sequence[Any]]] = {
    "eig": _eig,
    "schur": _schur,
    "hessenberg": _always("hessenberg", packed=True),
    "eigh": _eigh,
    "svd": _svd,
    "cholesky": _always("cholesky"),
    "cholesky_update": _always("cholesky_update"),
    "lu": _always("lu_factor", permutation=True),
    "lu_pivots_to_permutation": _permutation,
    "geqrf": _always("qr", packed=True),
    "geqp3": _geqp3,
    "householder_product": _always("householder_product"),
    "ormqr": _ormqr,
    "tridiagonal": _tridiagonal,
    "triangular_solve": _triangular_solve,
    "tridiagonal_solve": _tridiagonal_solve,
}
