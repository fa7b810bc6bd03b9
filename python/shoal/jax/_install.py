"""Puts shoal's kernels under JAX's own primitives, and inside the functions made of them."""

import functools
import inspect
from collections.abc import Iterable
from typing import Any

import jax

from shoal import _declining, _ledger
from shoal._choices import some_of
from shoal._cpu_tuning import LIMITS
from shoal._ledger import Left
from shoal.jax import _dense, _either, _functions, _fused, _internals, _rules, _sparse, _targets

_STAND_INS = _dense.STAND_INS | _sparse.STAND_INS
_OPS = [*_STAND_INS | _functions.STAND_INS]

# shoal's kernels are untimed on AMD, so there they replace only what has no device path.
_DEFAULT_ON_ROCM = ("eig", "schur", "hessenberg", "geqp3", "sqrtm", "solve_sylvester")

# JAX's rule for that platform alone, if any, for each (operation, platform) that shoal has taken.
_replaced: dict[tuple[str, str], _internals.Rule | None] = {}


def _primitive_of(op: str) -> Any:
    return _internals.find_primitive(op, sparse=op in _sparse.STAND_INS)


def _require_known(op: str, operands: Any, params: dict[str, Any]) -> None:
    try:
        inspect.signature(_STAND_INS[op]).bind(*operands, **params)
    except TypeError as error:
        why = f"jax {jax.__version__} calls it in a way that shoal does not know ({error})"
        _declining.warn_once(f"shoal leaves {op} to JAX: {why}")
        raise Left(why) from None


def _lower(op: str, platform: str, ctx: Any, *operands: Any, **params: Any) -> Any:
    try:
        _either.require_lowering(op, platform, ctx)
        _require_known(op, operands, params)
        stand_in = functools.partial(_STAND_INS[op], **params)
        return _internals.lower_function(stand_in, ctx, operands)
    except Left as reason:
        _ledger.record("jax", op, ctx.avals_in, taken=False, how=str(reason))
    original = _replaced[op, platform] or _internals.get_generic_lowering(_primitive_of(op))
    if original is None:
        raise NotImplementedError(
            f"{op}: neither shoal nor JAX has a {platform} kernel for "
            f"{', '.join(a.str_short() for a in ctx.avals_in)} with {params}"
        )
    return original(ctx, *operands, **params)


def _patch(pairs: set[tuple[str, str]]) -> None:
    """All but the lowerings. If JAX lacks a name, this raises before it changes anything."""
    ops = {op for op, _ in pairs}
    functions = _functions.find(ops)
    _fused.patch(ops)
    _functions.patch(functions)
    _rules.patch(ops)
    _either.installed = pairs


def install(
    platforms: str | Iterable[str] = ("cuda", "rocm"), ops: str | Iterable[str] | None = None
) -> None:
    """Makes JAX's own linear algebra and sparse products run shoal's kernels.

    A program that calls `jax.numpy.linalg`, `jax.scipy.linalg` or `jax.experimental.sparse` needs
    no other change, even where it has already imported their functions by name. A call that shoal
    cannot do stays with JAX. Where JAX has no implementation or no derivative, as for `eigh(a, b)`
    or the gradient of `sqrtm`, shoal's serves.

    `platforms` are among "cuda", "rocm" and "cpu". `ops` are names of JAX's primitives and
    functions, such as "eig", "lu", "expm" or "csr_matvec". The default is all that shoal has, but
    on "rocm" only what JAX cannot run on the device. A second call adds to the first. JAX's caches
    are cleared, so functions that were already compiled are compiled again.
    If this version of JAX cannot be patched, nothing is changed and RuntimeError is raised.

    Equivalent: none in NumPy or SciPy. The command `shoal run` does this for an unedited program.

    >>> import jax
    >>> import shoal.jax
    >>> shoal.jax.install("cpu")  # with no arguments: on GPUs
    >>> a = jax.device_put(np.array([[5.0, 2.0], [2.0, 2.0]]), jax.devices("cpu")[0])
    >>> print(np.round(jax.numpy.linalg.eigvalsh(a).tolist(), 3))
    [1. 6.]
    >>> "shoal_eigh" in jax.jit(jax.numpy.linalg.eigh).lower(a).as_text()
    True
    >>> shoal.jax.uninstall()
    """
    chosen_platforms = some_of("platforms", platforms, _targets.PLATFORMS)
    chosen = some_of("ops", _OPS if ops is None else ops, _OPS)
    primitives = {op: _primitive_of(op) for op in chosen if op in _STAND_INS}
    pairs = [
        (op, platform)
        for op in chosen
        for platform in chosen_platforms
        if ops is not None or platform != "rocm" or op in _DEFAULT_ON_ROCM
    ]
    _patch({*_either.installed, *pairs})
    if "cpu" in chosen_platforms:
        _either.where_faster.difference_update(chosen)
    for op, platform in pairs:
        if primitive := primitives.get(op):
            _replaced.setdefault((op, platform), _internals.get_lowering(primitive, platform))
            _internals.set_lowering(primitive, platform, functools.partial(_lower, op, platform))
    jax.clear_caches()


def install_where_faster() -> None:
    """On the CPU, for the calls that gain. What the program has installed there stays whole."""
    ops = [op for op in LIMITS["jax"] if (op, "cpu") not in _either.installed]
    install("cpu", ops)
    _either.where_faster.update(ops)


def uninstall() -> None:
    """Undoes every `install`, and clears JAX's caches. `shoal.linalg` still takes JAX arrays.

    Equivalent: none in NumPy or SciPy.

    >>> import jax
    >>> import shoal.jax
    >>> shoal.jax.install()
    >>> shoal.jax.uninstall()
    >>> "shoal" in jax.jit(jax.numpy.linalg.eigh).lower(np.eye(2)).as_text()
    False
    """
    while _replaced:
        (op, platform), original = _replaced.popitem()
        _internals.set_lowering(_primitive_of(op), platform, original)
    _patch(set())
    _either.where_faster.clear()
    jax.clear_caches()
