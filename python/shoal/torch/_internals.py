"""Every private name that shoal takes from PyTorch. Each has a test.

Most stand in for a public call that would take a good part of a small kernel's time.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

empty_on_current_gpu = torch._C._dynamo.guards._empty_strided_cuda
transforms_are_active = torch._C._are_functorch_transforms_active
dispatch_modes = torch._C._len_torch_dispatch_stack
has_storage = torch._C._has_storage
is_jit_tracing = torch._C._is_tracing
function_modes_are_active = torch._C._is_torch_function_mode_enabled
without_function_modes = torch._C.DisableTorchFunction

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


def has_tangent(a: Any) -> bool:
    return may_have_tangents() and forward_ad.unpack_dual(a).tangent is not None


def forward_levels() -> int:
    """How many calls of torch.func.jvp are under way."""
    levels = torch._C._functorch.get_interpreter_stack() or ()
    return sum(level.key() == torch._C._functorch.TransformType.Jvp for level in levels)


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


is_batch_of_cotangents: Callable[[Any], bool] = torch._C._functorch.is_legacy_batchedtensor
