"""Every private name that shoal takes from PyTorch. Each has a test.

Most stand in for a public call that would take a good part of a small kernel's time.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

_functorch = torch._C._functorch

empty_on_current_gpu = torch._C._dynamo.guards._empty_strided_cuda
part_of = torch._C._dynamo.guards._reinterpret_tensor
transforms_are_active = torch._C._are_functorch_transforms_active
dispatch_modes = torch._C._len_torch_dispatch_stack
has_storage = torch._C._has_storage
is_jit_tracing = torch._C._is_tracing
function_modes_are_active = torch._C._is_torch_function_mode_enabled
without_function_modes = torch._C.DisableTorchFunction
autocast_is_active = torch._C._is_any_autocast_enabled
without_autocast = torch._C._DisableAutocast
forward_mode = forward_ad._set_fwd_grad_enabled

# A build for the CPU alone lacks these, and never needs them.
current_gpu: Any = getattr(torch._C, "_cuda_getDevice", None)
current_stream: Any = getattr(torch._C, "_cuda_getCurrentRawStream", None)


def guard_for(tensors: Sequence[Any]) -> Callable[..., bool]:
    """Tells whether its arguments are like these in all but their values and addresses."""
    if len({*map(id, tensors)}) < len(tensors):  # PyTorch's guard refuses a tensor given twice
        guards = [guard_for([a]) for a in tensors]
        return lambda *given: all(each(a) for each, a in zip(guards, given, strict=True))
    guard = torch._C._dynamo.guards.TensorGuards
    check: Callable[..., bool] = guard(
        *tensors, dynamic_dims_sizes=None, dynamic_dims_strides=None
    ).check
    return check


def may_have_tangents() -> bool:
    return bool(forward_ad._current_level >= 0)


def primal(a: Any) -> Any:
    """Without its tangent at the current level. `unpack_dual` refuses a tensor of torch.vmap."""
    if not _functorch.is_batchedtensor(a):
        return forward_ad.unpack_dual(a).primal
    axis, level = _functorch.maybe_get_bdim(a), _functorch.maybe_get_level(a)
    return _functorch._add_batch_dim(primal(_functorch.get_unwrapped(a)), axis, level)


def differentiating_levels() -> int:
    """How many calls of torch.func.jvp, grad and vjp are under way."""
    levels = _functorch.get_interpreter_stack() or ()
    return sum(level.key() != _functorch.TransformType.Vmap for level in levels)


def is_recorded(a: Any) -> bool:
    """Whether the tensor requires a gradient, under however many transformations."""
    while not a.requires_grad and _functorch.is_functorch_wrapped_tensor(a):
        a = _functorch.get_unwrapped(a)
    return bool(a.requires_grad)


def mark_as_constant(function: Any) -> None:
    """As torch.compiler.assume_constant_result, which takes seconds to import the compiler."""
    function._dynamo_marked_constant = True


def hide_from_compiler(function: Any) -> None:
    """As torch.compiler.disable, but with no wrapper, and without importing the compiler."""
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))


def out_arguments(overload: str) -> list[str]:
    """Of an op of ATen, such as "linalg_qr.out"."""
    name, _, variant = overload.partition(".")
    schema = getattr(getattr(torch.ops.aten, name), variant or "default")._schema
    return [argument.name for argument in schema.arguments if argument.is_out]


def remove_kernels(library: Any) -> None:
    library._destroy()


is_batch_of_cotangents: Callable[[Any], bool] = _functorch.is_legacy_batchedtensor


def open_batches(given: Sequence[Any]) -> tuple[int, list[Any], list[int | None]]:
    """The outermost level of such batches, the tensors with that level in front, and its axes.

    A tensor does not tell its levels. But one that lacks a level gets the size that is asked for.
    """
    for level in range(1, 64):
        opened = [a if a is None else torch._remove_batch_dim(a, level, 0, 0) for a in given]
        axes = [None if a is None or not len(a) else 0 for a in opened]
        if 0 in axes:
            break
    return level, [a if i is None else x for a, x, i in zip(given, opened, axes, strict=True)], axes


def close_batch(a: Any, level: int) -> Any:
    return torch._add_batch_dim(a, 0, level)
