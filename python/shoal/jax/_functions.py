"""The functions of jax.scipy.linalg and jax.numpy.linalg that are one of shoal's operations.

Each stand-in takes JAX's function and its arguments, and raises Left if the call is to stay there.
"""

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from shoal import _patching
from shoal._cpu_tuning import LIMITS
from shoal._declining import LARGEST_LSTSQ_BY_QR
from shoal._derivatives.call import adjoint
from shoal._ledger import Left
from shoal._patching import Patches, StandIn
from shoal._planning import Function
from shoal.jax import _either, _fused, _internals, _primitive, _targets
from shoal.jax._either import Limits

# Above this, a general solve's derivative gains more by reusing the LU than by one kernel.
_LARGEST_REFACTORED = 32

# JAX's expm halves a matrix until its norm is under twice this, by the bits of its precision.
_PADE_NORMS = {32: 3.925724783138660, 64: 5.371920351148152}

_SHARED = "the batch shares a matrix"

_patches = Patches("jax")


def _run(name: str, operation: str, *operands: Any, **options: bool | float) -> Sequence[Any]:
    function = Function(name, operation, tuple(options.items()))
    return _primitive.stand_in(function, _internals.promote(*operands))


def _require_entries(a: Any) -> None:
    shape = getattr(a, "shape", ())
    if any(map(jax.export.is_symbolic_dim, shape[-2:])):
        raise Left("a symbolic size")
    if len(shape) < 2 or 0 in shape[-2:]:
        raise Left("nothing to compute")


def _bind(
    op: str, by_jax: _either.Way, by_shoal: _either.Way, *operands: Any, lacking: Sequence[int] = ()
) -> list[Any]:
    is_small = LIMITS["jax"][op].fits(operands[0].shape, is_complex=jnp.iscomplexobj(operands[0]))
    slower = {} if is_small else {"cpu": "JAX's separate steps are faster at this size"}
    shared = {0: {"cpu": _SHARED}}  # JAX factors it once
    return _either.bind(op, by_jax, by_shoal, operands, Limits(lacking, slower, shared))


def _as_way(function: Callable[..., Any], *arguments: Any, **options: Any) -> _either.Way:
    return lambda *arrays: jax.tree.leaves(function(*arrays, *arguments, **options))


def _expm(original: Any, A: Any, *, upper_triangular: bool, max_squarings: int) -> Any:
    options = {"upper_triangular": upper_triangular, "max_squarings": max_squarings}
    if getattr(A, "ndim", 0) > 2:
        return original(A, **options)  # which maps this function over the stack
    _require_entries(A)

    def by_shoal(a: Any) -> list[Any]:
        (x,) = _run("expm", "expm", a)
        norm = jnp.linalg.norm(jax.lax.stop_gradient(a.astype(x.dtype)), 1)
        squarings = jnp.floor(jnp.log2(norm / _PADE_NORMS[jnp.finfo(x.dtype).bits]))
        return [jnp.where(jnp.maximum(squarings, 0) > max_squarings, jnp.nan, x)]

    return _bind("expm", _as_way(original, **options), by_shoal, A)[0]


def _sqrtm(original: Any, A: Any) -> Any:
    def by_shoal(a: Any) -> Sequence[Any]:
        (a,) = _internals.promote(a)
        return _run("sqrtm", "sqrtm", a.astype(jnp.result_type(a.dtype, "complex64")))

    _require_entries(A)
    return _bind("sqrtm", _as_way(original), by_shoal, A, lacking=[0])[0]


def _polar(original: Any, a: Any, side: str, method: str, eps: Any, max_iterations: Any) -> Any:
    _require_entries(a)
    if eps is not None or max_iterations is not None:
        raise Left("eps= or max_iterations= is given")
    by_jax = _as_way(original, side, method, None, None)
    by_shoal = functools.partial(_run, "polar", "polar", left=side == "left")
    lacking = [0] * (method == "qdwh")  # its loop cannot be reversed
    return tuple(_bind("polar", by_jax, by_shoal, a, lacking=lacking))


def _solve_sylvester(original: Any, A: Any, B: Any, C: Any, *, method: str, tol: Any) -> Any:
    def by_jax(a: Any, b: Any, c: Any, tol: Any) -> list[Any]:
        return [original(a, b, c, method=method, tol=tol)]

    def by_shoal(a: Any, b: Any, c: Any, tol: Any) -> list[Any]:
        (x,) = _run("solve_sylvester", "solve_sylvester", a, b, c)
        (of_a,), (of_b,) = (
            _run("eigvals", "eig", jax.lax.stop_gradient(each), vectors=False) for each in (a, b)
        )
        return [jnp.where((abs(of_a[:, None] + of_b) < tol).any(), jnp.nan, x)]

    _require_entries(C)
    by_eig = method == "eigen"  # which is the only one that JAX itself has on a GPU
    slower = {"cpu": 'method="eigen"'} if by_eig else {}
    shared = dict.fromkeys(_targets.PLATFORMS if by_eig else ["cpu"], _SHARED)
    limits = Limits([0, 1], slower, {0: shared, 1: shared})
    return _either.bind("solve_sylvester", by_jax, by_shoal, [A, B, C, jnp.asarray(tol)], limits)[0]


def _eigh(
    original: Any, a: Any, b: Any, lower: bool, eigvals_only: bool, eigvals: Any, type: int
) -> Any:
    if b is None or eigvals is not None or type != 1:
        return original(a, b, lower, eigvals_only, eigvals, type)

    def by_shoal(*pair: Any) -> Sequence[Any]:
        # As JAX does without b, whatever `lower` is.
        symmetrized = ((x + adjoint(x)) / 2 for x in _internals.promote(*pair))
        return _run("eigh", "generalized_eigh", *symmetrized, vectors=not eigvals_only)

    by_jax = _as_way(original, lower, eigvals_only, None, 1)
    w, *v = _either.bind("eigh", by_jax, by_shoal, [jnp.asarray(a), jnp.asarray(b)], Limits())
    return (w, *v) if v else w


def _linear_solve(a: Any, b: Any, *, vectors: bool, positive: bool, lower: bool) -> list[Any]:
    """As in JAX, the derivative is by every entry of `a`, even if only a triangle is read."""
    a, b = _internals.vary_alike(_internals.promote(a, b[..., None] if vectors else b))
    operation, matrix, options = "solve", jax.lax.stop_gradient(a), {}
    if positive:
        operation, options = "cho_solve", {"upper": not lower}
        (matrix,) = _run("cholesky", "cholesky", matrix, **options)

    def solve(_: Any, y: Any) -> Any:
        return _run("solve", operation, matrix, y, **options)[0]

    def solve_transposed(_: Any, y: Any) -> Any:
        return solve(_, y.conj()).conj() if positive else _run("solve", "solve", matrix.mT, y)[0]

    b = jnp.broadcast_to(b, (*jnp.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:]))
    product = functools.partial(jnp.matmul, a, precision="highest")
    x = jax.lax.custom_linear_solve(product, b, solve, solve_transposed)
    return [x[..., 0] if vectors else x]


def _solve(original: Any, a: Any, b: Any, assume_a: str, lower: bool) -> Any:
    a, b, positive = jnp.asarray(a), jnp.asarray(b), assume_a == "pos"
    if a.ndim < 2 or 0 in b.shape or not _fused.is_small(a.shape[-1]):
        return original(a, b, assume_a, lower)  # whose steps are shoal's
    if not positive and a.shape[-1] > _LARGEST_REFACTORED:
        return original(a, b, assume_a, lower)
    vectors = b.ndim == (a.ndim - 1 if positive else 1)
    by_shoal = functools.partial(_linear_solve, vectors=vectors, positive=positive, lower=lower)
    return _bind("solve", _as_way(original, assume_a, lower), by_shoal, a, b)[0]


def _pinv(original: Any, a: Any, rtol: Any, hermitian: bool) -> Any:
    if rtol is not None or hermitian:  # a kernel cannot take an rtol that is traced
        return original(a, rtol, hermitian)

    def by_shoal(a: Any) -> Sequence[Any]:
        (a,) = _internals.promote(a)
        return _run("pinv", "pinv", a, rtol=10 * max(a.shape[-2:]) * float(jnp.finfo(a.dtype).eps))

    _require_entries(a)
    return _bind("pinv", _as_way(original, None, False), by_shoal, a)[0]


def _least_squares(rcond: float | None, a: Any, b: Any) -> list[Any]:
    """The singular values have their own call, which XLA drops if they are not used."""
    a, b = _internals.promote(a, b)
    eps = float(jnp.finfo(a.dtype).eps)
    rtol = eps * max(a.shape) if rcond is None else eps if rcond < 0 else rcond
    rtol *= 1 - eps  # JAX keeps a value that is just at the cutoff
    x, rank = _run("lstsq", "qr_lstsq", a, b, rtol=rtol)
    misfit = (b - jnp.matmul(a, x, precision="highest")).reshape(len(b), -1)
    (s,) = _run("svdvals", "svd", a, vectors=False)
    return [x, (misfit * misfit.conj()).real.sum(0), rank.astype(int), s]


def _fixed_lstsq(original: Any, a: Any, b: Any, rcond: float | None) -> tuple[Any, ...]:
    _require_entries(a)
    if min(a.shape) > LARGEST_LSTSQ_BY_QR:
        return tuple(original(a, b, rcond))
    by_shoal = functools.partial(_least_squares, rcond)
    return tuple(_bind("lstsq", _as_way(original, rcond), by_shoal, a, b))


@functools.partial(jax.jit, static_argnums=(0, 3))
def _compiled_lstsq(original: Any, a: Any, b: Any, rcond: float | None) -> Any:
    return _patching.call("jax", "lstsq", _fixed_lstsq, original, a, b, rcond)


def _lstsq(original: Any, a: Any, b: Any, rcond: Any, *, numpy_resid: bool) -> Any:
    # Each value of rcond needs its own program, so a call that is not part of one stays with JAX.
    fixed = rcond is None or (isinstance(rcond, float | int) and isinstance(a, jax.core.Tracer))
    if numpy_resid or not fixed or not all(isinstance(x, jax.Array | np.ndarray) for x in (a, b)):
        return original(a, b, rcond, numpy_resid=numpy_resid)
    return _compiled_lstsq(original, a, b, rcond)


STAND_INS: dict[str, StandIn] = {
    "expm": _expm,
    "sqrtm": _sqrtm,
    "polar": _polar,
    "solve_sylvester": _solve_sylvester,
    "eigh": _eigh,
    "solve": _solve,
    "pinv": _pinv,
    "lstsq": _lstsq,
}


def find(ops: Collection[str]) -> dict[str, Any]:
    """JAX's functions for those of these names that have a stand-in."""
    return {op: _internals.find_function(op) for op in STAND_INS if op in ops}


def patch(functions: dict[str, Any]) -> None:
    """Replaces the functions that `find` gave, and restores all others."""
    _patches.undo()
    for op, function in functions.items():
        _patches.replace(op, function, STAND_INS[op])
