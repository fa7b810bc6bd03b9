"""The backward pass of `torch.linalg.matrix_exp`, as one kernel.

PyTorch's exponentiates a block matrix of twice the order, and is no op that could be replaced. So
this alone stands in at the level of autograd, for plain tensors in reverse mode.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import torch

from shoal._frameworks.cache import CACHE
from shoal._ledger import Left
from shoal.torch import _internals, _tuning
from shoal.torch._eager import default_backend
from shoal.torch._launching import function_of, launcher
from shoal.torch._ops import needs_dispatcher

_ADJOINT = function_of("expm_frechet", (), transpose=True, conjugate=True)


def _fused(a: Any, g: Any) -> Any:
    key = _ADJOINT, default_backend(), a.numel()
    run = CACHE.find(key, (a, g)) or CACHE.add(
        key, launcher(_ADJOINT, check=True), _internals.guard_for((a, g))
    )
    return run(a, g)[0]


def _by_blocks(a: Any, g: Any) -> Any:
    """PyTorch's own formula (Mathias, 1996), which any transformation can follow."""
    n, rows = a.shape[-1], ([a.mH, g], [torch.zeros_like(a), a.mH])
    return torch.linalg.matrix_exp(torch.cat([torch.cat(row, -1) for row in rows], -2))[..., :n, n:]


class LinalgMatrixExp(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, a: Any, compute: Callable[[], Any]) -> Any:
        ctx.save_for_backward(a)
        ctx.set_materialize_grads(False)
        return compute()

    @staticmethod
    def backward(ctx: Any, g: Any) -> tuple[Any, None]:
        if g is None:
            return None, None
        (a,) = ctx.saved_tensors
        is_watched = needs_dispatcher((g,)) or torch.is_grad_enabled()
        if not (is_watched or _internals.may_have_tangents()) and _internals.has_storage(g):
            with contextlib.suppress(Left):
                return _fused(a, g), None
        return _by_blocks(a, g), None


def autograd_kernel(key: str, is_taken: Callable[[Any], bool]) -> Callable[..., Any]:
    """For a dispatch key such as "AutogradCUDA", and the tensors that `install` was told of."""
    original = torch.library.get_kernel("aten::linalg_matrix_exp", key)

    def kernel(keys: Any, a: Any) -> Any:
        is_plain = type(a) in (torch.Tensor, torch.nn.Parameter) and not (
            _internals.transforms_are_active()
            or _internals.dispatch_modes()
            or _internals.may_have_tangents()
        )
        is_recorded = is_plain and a.requires_grad and torch.is_grad_enabled()
        if is_recorded and is_taken(a) and _tuning.has_quick_expm(a):
            return LinalgMatrixExp.apply(a, lambda: original.call_boxed(keys, a))
        return original.call_boxed(keys, a)

    _internals.hide_from_compiler(kernel)
    return kernel
