"""Records ATen's linear algebra that stays with PyTorch.

The watchers are kernels for BackendSelect, which is the last stop before a device's kernel. So they
see every thread and every backward pass, and it does not matter when `install` is called.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from shoal import _ledger, _watching
from shoal.torch import _aten, _install, _internals

_OLDER = ("cholesky", "cholesky_inverse", "cholesky_solve", "geqrf", "ormqr", "triangular_solve")

_KEY = torch.DispatchKey.BackendSelect
# A key's bit is higher than those of all the keys that come after it.
_LATER_KEYS = torch.DispatchKeySet.from_raw_repr(torch.DispatchKeySet(_KEY).raw_repr() - 1)


def _ops() -> Iterator[tuple[str, Any]]:
    """With the names of their functions. A composite op is seen in its parts."""
    functions = {name for name in dir(torch.linalg) if name[0] != "_"} - _watching.IGNORED
    names = [(name, f"{prefix}linalg_{name}") for name in functions for prefix in ("", "_")]
    for function, name in [*names, *zip(_OLDER, _OLDER, strict=True)]:
        packet = getattr(torch.ops.aten, name, None)
        for op in (getattr(packet, overload) for overload in packet.overloads()) if packet else ():
            if not op.has_kernel_for_dispatch_key(torch.DispatchKey.CompositeImplicitAutograd):
                yield function.removesuffix("_ex"), op


def _record(operation: str, arguments: tuple[Any, ...]) -> None:
    with _internals.without_function_modes():
        if tensors := [a for a in arguments if isinstance(a, torch.Tensor) and not a.is_nested]:
            installed = [device.type for _, device in _install._chosen]
            how = _ledger.not_installed(tensors[0].device.type, installed)
            _ledger.record("torch", operation, tensors, taken=False, how=how)


def _watcher(operation: str, op: Any) -> Callable[..., Any]:
    def kernel(keys: Any, *arguments: Any, **options: Any) -> Any:
        if keys.has(torch.DispatchKey.Meta):  # a compiler is finding shapes
            return op.redispatch(keys & _LATER_KEYS, *arguments, **options)
        with _ledger.accounting(functools.partial(_record, operation, arguments)):
            return op.redispatch(keys & _LATER_KEYS, *arguments, **options)

    _internals.hide_from_compiler(kernel)
    return kernel


def watch() -> _watching.Stop:
    _aten.learn_conventions()  # its calls are not the program's
    library = torch.library.Library("aten", "IMPL")
    for operation, op in _ops():
        library.impl(op, _watcher(operation, op), _KEY.name, with_keyset=True)
    return lambda: _internals.remove_kernels(library)
