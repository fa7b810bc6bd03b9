"""Puts shoal's kernels under ATen's ops, below autograd, so that PyTorch's derivatives stay."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from shoal import _ledger
from shoal._choices import some_of
from shoal._ledger import Left
from shoal.torch import _aten, _internals, _shortcuts

_DEVICES = ("cuda", "cpu")

# shoal's kernels are untimed on AMD, so there they replace only what has no device path.
_DEFAULT_ON_ROCM = ("eig", "eigvals")

# An override lasts as long as its library.
_libraries: dict[tuple[str, str], Any] = {}


def _filling(function: Callable[..., Any], names: Sequence[str]) -> Callable[..., Any]:
    """The form of a function that takes tensors for its results, by these names."""

    def fill(*arguments: Any, **options: Any) -> Any:
        targets = [options.pop(name) for name in names]
        pairs = list(zip(targets, function(*arguments, **options), strict=True))
        for out, result in pairs:
            fits = out.shape == result.shape or not out.numel()
            if not fits or (out.dtype, out.device) != (result.dtype, result.device):
                raise Left("out= has another shape, dtype or device")
        for out, result in pairs:
            if out.shape != result.shape:
                out.resize_(result.shape).as_strided_(result.shape, result.stride())
            out.copy_(result)
        return targets

    return fill


def _kernel(op: str, overload: str, key: str) -> Callable[..., Any]:
    function, original = (
        _aten.STAND_INS[op].function,
        torch.library.get_kernel(f"aten::{overload}", key),
    )
    keys = torch.DispatchKeySet(getattr(torch.DispatchKey, key))
    names = _internals.out_arguments(overload)
    function = _filling(function, names) if names else _shortcuts.remembering(function)

    def kernel(*arguments: Any, **options: Any) -> Any:
        try:
            results = function(*arguments, **options)
            return results[0] if len(results) == 1 else tuple(results)
        except Left as reason:
            operands = [a for a in arguments if isinstance(a, torch.Tensor)]
            _ledger.record("torch", op, operands, taken=False, how=str(reason))
        return original.call_boxed(keys, *arguments, **options)

    # torch.compile would otherwise trace a kernel that is called from code that it has skipped.
    _internals.hide_from_compiler(kernel)
    return kernel


def _kernels(op: str, key: str) -> dict[str, Callable[..., Any]]:
    try:
        return {name: _kernel(op, name, key) for name in _aten.STAND_INS[op][:2] if name}
    except (AttributeError, RuntimeError) as error:
        raise RuntimeError(
            f"shoal cannot replace {op} in torch {torch.__version__}: {error}. "
            "It needs 2.11 or later"
        ) from error


def install(
    devices: str | Iterable[str] = ("cuda",), ops: str | Iterable[str] | None = None
) -> None:
    """Makes `torch.linalg` run shoal's kernels.

    `devices` are among "cuda" and "cpu". `ops` are names of PyTorch's functions, such as "eigh" or
    "cholesky_solve". The default is all that shoal has, but on ROCm only "eig" and "eigvals". A
    second call adds to the first.

    If this version of PyTorch cannot be patched, nothing is changed and RuntimeError is raised.
    """
    chosen_devices = some_of("devices", devices, _DEVICES)
    pending = {}
    for op in some_of("ops", _aten.STAND_INS if ops is None else ops, _aten.STAND_INS):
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
    """Gives PyTorch its own kernels back. `shoal.linalg` still takes tensors."""
    while _libraries:
        _internals.remove_kernels(_libraries.popitem()[1])
