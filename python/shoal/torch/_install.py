"""Puts shoal's kernels under ATen's ops, below autograd, so that PyTorch's derivatives stay."""

import functools
import re
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from shoal import _ledger
from shoal._choices import some_of
from shoal._cpu_tuning import LIMITS, Limits
from shoal._frameworks.cache import CACHE, Run
from shoal._ledger import Left
from shoal._planning import Shape
from shoal.torch import _aten, _exponential, _internals
from shoal.torch._eager import default_backend

_DEVICES = ("cuda", "cpu")

# shoal's kernels are untimed on AMD, so there they replace only what has no device path.
_DEFAULT_ON_ROCM = ("eig", "eigvals")

# An override lasts as long as its library. Each has one, by its overload and dispatch key.
_libraries: dict[tuple[str, str], Any] = {}

# Each op with each device that it is installed on. A device without an index is all of its type.
_chosen: set[tuple[str, Any]] = set()

# The ops that are installed on the CPU unasked, and so only for the calls that gain.
_where_faster: set[str] = set()


class _Thread(threading.local):
    leaving: str | None = None
    """The op that has gone back to PyTorch's kernel, which may call the form with `out=`."""


_thread = _Thread()


def _is_chosen(op: str, a: Any) -> bool:
    return (op, a.device) in _chosen or (op, torch.device(a.device.type)) in _chosen


def _fill(targets: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
    """Copies results to the tensors of `out=`. An empty one takes its result's strides."""
    pairs = list(zip(targets, results, strict=True))
    for out, result in pairs:
        fits = out.shape == result.shape or not out.numel()
        if not fits or (out.dtype, out.device) != (result.dtype, result.device):
            raise Left("out= has another shape, dtype or device")
    for out, result in pairs:
        if out.shape != result.shape:
            out.resize_(result.untyped_storage().nbytes() // result.itemsize)
            out.as_strided_(result.shape, result.stride())
        out.copy_(result)
    return targets


@functools.lru_cache(maxsize=1024)
def _why_no_gain(limits: Limits, a: Shape, b: Shape, is_complex: bool) -> str | None:
    """Most calls on a CPU are left, and take only microseconds, so this must take less."""
    try:
        limits.require([a, b], is_complex=is_complex)
    except Left as reason:
        return str(reason)
    return None


def _kernel(op: str, overload: str, key: str) -> Callable[..., Any]:
    """As `PlainTensors.call`, but the cache's key is the op's own arguments.

    So a hit skips their translation too. That counts most in a backward pass, whose thread runs
    Python with cold caches.
    """
    original = torch.library.get_kernel(f"aten::{overload}", key)
    keys = torch.DispatchKeySet(getattr(torch.DispatchKey, key))
    *_, count, translate = _aten.OVERRIDES[op]
    outs, on_cpu = _internals.out_arguments(overload), key == "CPU"

    def translated(arguments: Sequence[Any], options: dict[str, Any]) -> Run:
        if not _is_chosen(op, arguments[0]):
            raise Left(f"shoal is not installed on {arguments[0].device}")
        return translate(*arguments, **options)

    def kernel(*arguments: Any, **given: Any) -> Any:
        if outs and _thread.leaving == op:
            return original.call_boxed(keys, *arguments, **given)
        tensors = arguments[:count]
        if on_cpu and op in _where_faster:
            a, b = tensors[0], tensors[-1]
            if why := _why_no_gain(LIMITS["torch"][op], a.shape, b.shape, a.is_complex()):
                if _ledger.is_counting:
                    _ledger.record("torch", op, tensors, taken=False, how=why)
                return original.call_boxed(keys, *arguments, **given)
        options = {name: given[name] for name in given if name not in outs} if outs else given
        sizes = tensors[0].numel(), tensors[-1].numel()
        entry = op, default_backend(), sizes, arguments[count:], *options.items()
        try:
            run = CACHE.find(entry, tensors) or CACHE.add(
                entry, translated(arguments, options), _internals.guard_for(tensors)
            )
            results = run(*tensors)
            if outs:
                results = _fill([given[name] for name in outs], results)
            return results[0] if len(results) == 1 else tuple(results)
        except Left as reason:
            _ledger.record("torch", op, tensors, taken=False, how=str(reason))
        outer, _thread.leaving = _thread.leaving, op
        try:
            return original.call_boxed(keys, *arguments, **given)
        finally:
            _thread.leaving = outer

    # torch.compile would otherwise trace a kernel that is called from code that it has skipped.
    _internals.hide_from_compiler(kernel)
    return kernel


def _kernels(op: str, key: str, *, outs: bool) -> dict[tuple[str, str], Callable[..., Any]]:
    """Those that are not yet installed, by the overload that each is for and its dispatch key."""
    override = _aten.OVERRIDES[op]
    overloads = override.op, override.out if outs else None
    names = [name for name in overloads if name and (name, key) not in _libraries]
    try:
        kernels = {(name, key): _kernel(op, name, key) for name in names}
        if op == "matrix_exp" and names:
            above, is_taken = f"Autograd{key}", functools.partial(_is_chosen, op)
            kernels[names[0], above] = _exponential.autograd_kernel(above, is_taken)
    except (AttributeError, RuntimeError) as error:
        raise RuntimeError(
            f"shoal cannot replace {op} in torch {torch.__version__}: {error}. "
            "It needs 2.11 or later"
        ) from error
    return kernels


def _override(chosen: Sequence[tuple[str, Any]], *, outs: bool) -> None:
    kernels: dict[tuple[str, str], Callable[..., Any]] = {}
    for op, key in dict.fromkeys((op, device.type.upper()) for op, device in chosen):
        kernels |= _kernels(op, key, outs=outs)
    _aten.learn_conventions()
    _chosen.update(chosen)
    if any(device.index is not None for _, device in chosen):
        CACHE.clear()  # it may hold calls on other GPUs, from before an `uninstall`
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for (overload, key), kernel in kernels.items():
            library = _libraries[overload, key] = torch.library.Library("aten", "IMPL")
            library.impl(overload, kernel, key, with_keyset=key.startswith("Autograd"))


def _devices(devices: str | torch.device | Iterable[str | torch.device]) -> list[Any]:
    names = [*map(str, [devices] if isinstance(devices, str | torch.device) else devices)]
    some_of("devices", [re.sub(r":\d+$", "", name) for name in names], _DEVICES)
    return [torch.device("cpu" if name.startswith("cpu") else name) for name in names]


def install(
    devices: str | torch.device | Iterable[str | torch.device] = ("cuda",),
    ops: str | Iterable[str] | None = None,
) -> None:
    """Makes `torch.linalg` run shoal's kernels.

    A program needs no other change, and keeps PyTorch's derivatives and exceptions. A call that
    shoal cannot do stays with PyTorch.

    `devices` are among "cpu", "cuda" for every GPU and "cuda:0" for one, by name or as a
    `torch.device`. `ops` are names of PyTorch's functions, such as "eigh" or "cholesky_solve". The
    default is all that shoal has, but on ROCm only "eig" and "eigvals". A second call adds to the
    first. If this version of PyTorch cannot be patched, nothing is changed and RuntimeError is
    raised.

    Equivalent: none in NumPy or SciPy. The command `shoal run` does this for an unedited program.

    >>> import torch
    >>> import shoal.torch
    >>> shoal.torch.install("cpu")  # with no arguments: on GPUs
    >>> print(torch.linalg.eigvalsh(torch.tensor([[5.0, 2.0], [2.0, 2.0]])).numpy().round(3))
    [1. 6.]
    >>> shoal.torch.uninstall()
    """
    places, chosen = _devices(devices), []
    for op in some_of("ops", _aten.OVERRIDES if ops is None else ops, _aten.OVERRIDES):
        untimed = ops is None and torch.version.hip and op not in _DEFAULT_ON_ROCM
        for device in places:
            if device.type == "cpu" or (torch.backends.cuda.is_built() and not untimed):
                chosen.append((op, device))
    _override(chosen, outs=True)
    _where_faster.difference_update(op for op, device in chosen if device.type == "cpu")


def install_where_faster() -> None:
    """On the CPU, for the calls that gain. What the program has installed there stays whole.

    PyTorch's own kernels call the forms with `out=`, so a call that is left would pay for those.
    """
    cpu = torch.device("cpu")
    ops = [op for op in LIMITS["torch"] if (op, cpu) not in _chosen]
    _override([(op, cpu) for op in ops], outs=False)
    _where_faster.update(ops)


def uninstall() -> None:
    """Undoes every `install`, so PyTorch runs its own kernels. `shoal.linalg` still takes tensors.

    Equivalent: none in NumPy or SciPy.

    >>> import torch
    >>> import shoal.torch
    >>> shoal.torch.install("cpu", ops="inv")
    >>> shoal.torch.uninstall()
    >>> shoal.linalg.inv(torch.tensor([[4.0]]))
    tensor([[0.2500]])
    """
    while _libraries:
        _internals.remove_kernels(_libraries.popitem()[1])
    _chosen.clear()
    _where_faster.clear()
