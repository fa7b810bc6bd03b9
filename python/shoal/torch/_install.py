"""Puts shoal's kernels under ATen's ops, below autograd, so that PyTorch's derivatives stay."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from shoal import _ledger
from shoal._choices import some_of
from shoal._frameworks.cache import CACHE
from shoal._ledger import Left
from shoal.torch import _aten, _internals
from shoal.torch._eager import default_backend

_DEVICES = ("cuda", "cpu")

# shoal's kernels are untimed on AMD, so there they replace only what has no device path.
_DEFAULT_ON_ROCM = ("eig", "eigvals")

# An override lasts as long as its library.
_libraries: dict[tuple[str, str], Any] = {}


def _call(
    override: _aten.Override, arguments: Sequence[Any], options: dict[str, Any]
) -> Sequence[Any]:
    """As `PlainTensors.call`, but with the op's own arguments for a key.

    So a hit skips their translation too. That counts most in a backward pass, whose thread runs
    Python with cold caches.
    """
    tensors, others = arguments[: override.tensors], arguments[override.tensors :]
    sizes = tensors[0].numel(), tensors[-1].numel()
    key = override.translate, default_backend(), sizes, others, *options.items()
    run = CACHE.find(key, tensors) or CACHE.add(
        key, override.translate(*arguments, **options), _internals.guard_for(tensors)
    )
    return run(*tensors)


def _call_with_out(
    override: _aten.Override, arguments: Sequence[Any], options: dict[str, Any], names: list[str]
) -> Sequence[Any]:
    """`names` are those of the options that are tensors for the results."""
    others = dict(options)
    targets = [others.pop(name) for name in names]
    pairs = list(zip(targets, _call(override, arguments, others), strict=True))
    for out, result in pairs:
        fits = out.shape == result.shape or not out.numel()
        if not fits or (out.dtype, out.device) != (result.dtype, result.device):
            raise Left("out= has another shape, dtype or device")
    for out, result in pairs:
        if out.shape != result.shape:
            out.resize_(result.shape).as_strided_(result.shape, result.stride())
        out.copy_(result)
    return targets


def _kernel(op: str, overload: str, key: str) -> Callable[..., Any]:
    override, original = _aten.OVERRIDES[op], torch.library.get_kernel(f"aten::{overload}", key)
    keys = torch.DispatchKeySet(getattr(torch.DispatchKey, key))
    outs = _internals.out_arguments(overload)

    def kernel(*arguments: Any, **options: Any) -> Any:
        try:
            if outs:
                results = _call_with_out(override, arguments, options, outs)
            else:
                results = _call(override, arguments, options)
            return results[0] if len(results) == 1 else tuple(results)
        except Left as reason:
            _ledger.record("torch", op, arguments[: override.tensors], taken=False, how=str(reason))
        return original.call_boxed(keys, *arguments, **options)

    # torch.compile would otherwise trace a kernel that is called from code that it has skipped.
    _internals.hide_from_compiler(kernel)
    return kernel


def _kernels(op: str, key: str) -> dict[str, Callable[..., Any]]:
    try:
        return {name: _kernel(op, name, key) for name in _aten.OVERRIDES[op][:2] if name}
    except (AttributeError, RuntimeError) as error:
        raise RuntimeError(
            f"shoal cannot replace {op} in torch {torch.__version__}: {error}. "
            "It needs 2.11 or later"
        ) from error


def install(
    devices: str | Iterable[str] = ("cuda",), ops: str | Iterable[str] | None = None
) -> None:
    """Makes `torch.linalg` run shoal's kernels.

    A program needs no other change, and keeps PyTorch's derivatives and exceptions. A call that
    shoal cannot do stays with PyTorch.

    `devices` are among "cuda" and "cpu". `ops` are names of PyTorch's functions, such as "eigh" or
    "cholesky_solve". The default is all that shoal has, but on ROCm only "eig" and "eigvals". A
    second call adds to the first. If this version of PyTorch cannot be patched, nothing is changed
    and RuntimeError is raised.

    Equivalent: none in NumPy or SciPy. The command `shoal run` does this for an unedited program.

    >>> import torch
    >>> import shoal.torch
    >>> shoal.torch.install("cpu")  # with no arguments: on GPUs
    >>> print(torch.linalg.eigvalsh(torch.tensor([[5.0, 2.0], [2.0, 2.0]])).numpy().round(3))
    [1. 6.]
    >>> shoal.torch.uninstall()
    """
    chosen_devices = some_of("devices", devices, _DEVICES)
    pending = {}
    for op in some_of("ops", _aten.OVERRIDES if ops is None else ops, _aten.OVERRIDES):
        untimed = ops is None and torch.version.hip and op not in _DEFAULT_ON_ROCM
        for device in chosen_devices:
            skipped = device == "cuda" and (untimed or not torch.backends.cuda.is_built())
            if not skipped and (op, device) not in _libraries:
                pending[op, device] = _kernels(op, device.upper())
    _aten.learn_conventions()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for (op, device), kernels in pending.items():
            library = _libraries[op, device] = torch.library.Library("aten", "IMPL")
            for overload, kernel in kernels.items():
                library.impl(overload, kernel, device.upper())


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
