"""Each operation as a custom op, `torch.ops.shoal.NAME(operands, function, backend)`.

`function` is a Function as JSON. An op returns what the user sees, and then any `info`.
"""

import functools
import json
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling

from shoal import _derivatives, _native, _operands, _planning
from shoal._frameworks.base import require_one_device
from shoal._operands import Arrangement
from shoal._planning import Function
from shoal.torch import _autodiff, _internals
from shoal.torch._eager import PLAIN

_HAS_INFO = {op: _planning.has_info(op) for op in _native.module("cpu").operations()}


def _constant_text(*fields: Any) -> str:
    return json.dumps(fields)


_internals.mark_as_constant(_constant_text)


def encode(function: Function) -> str:
    """Field by field, since torch.compile does not take a named tuple for a constant."""
    return _constant_text(*function)


@functools.lru_cache(maxsize=1024)
def _decode(text: str) -> Function:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return Function(*frozen(json.loads(text)))


def _op(function: Function) -> Any:
    return getattr(torch.ops.shoal, function.operation).default


def needs_dispatcher(operands: Sequence[Any]) -> bool:
    """Whether a tracer, a transformation, a tensor subclass or autograd has to see the call."""
    if (
        is_compiling()
        or _internals.transforms_are_active()
        or _internals.dispatch_modes()
        or _internals.is_jit_tracing()
    ):
        return True
    for a in operands:
        if type(a) is not Tensor or (a.requires_grad and torch.is_grad_enabled()):
            return True
    return False


def call(
    function: Function, backend: str | None, operands: Sequence[Any], with_info: bool = False
) -> Sequence[Any]:
    hidden: Sequence[int] = ()
    if torch.is_grad_enabled() and any(a.requires_grad for a in operands):
        function, hidden = _derivatives.with_vectors(function)
    if not is_compiling() and (
        _internals.transforms_are_active() or any(map(_internals.has_tangent, operands))
    ):
        results = _Transformable.apply(encode(function), backend, *operands)
    else:
        results = _op(function)(list(operands), encode(function), backend)
    count = len(results) - (_HAS_INFO[function.operation] and not with_info)
    return [results[i] for i in range(count) if i not in hidden]


def call_in_a_rule(
    function: Function, backend: str | None, operands: Sequence[Any]
) -> Sequence[Any]:
    """An eager backward pass is bound by the host, and the dispatcher takes most of a call."""
    is_watched = needs_dispatcher(operands) or _internals.may_have_tangents()
    # What a finished transformation has saved is still wrapped, and has no storage.
    if is_watched or not all(map(_internals.has_storage, operands)):
        return call(function, backend, operands)
    return PLAIN.call(function, backend, operands, False)


def _compute(operands: Sequence[Any], text: str, backend: str | None) -> list[Any]:
    function = _decode(text)
    return list(PLAIN.call(function, backend, operands, _HAS_INFO[function.operation]))


def _arrange(
    function: Function, operands: Sequence[Any]
) -> tuple[Function, list[str], Arrangement]:
    """A batch may stay symbolic. A compiled program is made for one size of matrix."""
    function, dtypes = _operands.resolve(function, [_operands.name_of(a.dtype) for a in operands])
    shapes = [
        [int(size) if axis >= a.ndim - role.rank else size for axis, size in enumerate(a.shape)]
        for role, a in zip(_operands.roles(function), operands, strict=True)
    ]
    return function, dtypes, _operands.arrange(function, dtypes[0], [*map(tuple, shapes)])


def _fake(operands: Sequence[Any], text: str, backend: str | None) -> list[Any]:
    function, dtypes, arrangement = _arrange(_decode(text), operands)
    require_one_device(function, [a.device for a in operands])
    outputs = _planning.outputs(function, dtypes[0], arrangement.shares)
    outputs[0] = _operands.shown_share(function, arrangement, outputs[0][0]), outputs[0][1]
    outputs = outputs[: len(outputs) - function.intermediates]
    outputs += [((), "int32")] * _HAS_INFO[function.operation]
    return [
        operands[0].new_empty((*arrangement.batch, *share), dtype=PLAIN.dtype(name))
        for share, name in outputs
    ]


def _vectorized(
    _: Any, axes: Sequence[Any], operands: Sequence[Any], text: str, backend: str | None
) -> tuple[list[Any], list[int]]:
    function, mapped = _decode(text), [axis is not None for axis in axes[0]]
    moved = [a if i is None else a.movedim(i, 0) for a, i in zip(operands, axes[0], strict=True)]
    samples = [a.new_empty(a.shape[m:], device="meta") for a, m in zip(moved, mapped, strict=True)]
    arrangement = _arrange(function, samples)[2]
    lined_up = []
    for a, is_mapped, own, share in zip(
        moved, mapped, arrangement.batches, arrangement.shares, strict=True
    ):
        missing = [1] * (len(arrangement.batch) - len(own))
        lined_up.append(a.reshape(len(a) if is_mapped else 1, *missing, *own, *share))
    results = list(_op(function)(lined_up, text, backend))
    if arrangement.vector:
        results[0] = results[0].squeeze(arrangement.side_axis)
    return results, [0] * len(results)


def _save_context(ctx: Any, inputs: Sequence[Any], output: Sequence[Any]) -> None:
    operands, ctx.text, ctx.backend = inputs
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*operands, *output)


def _pull_back(
    ctx: Any, saved: Sequence[Any], cotangents: Sequence[Any], wanted: Sequence[bool]
) -> list[Any]:
    operands, outputs, given = saved[: len(wanted)], [*saved[len(wanted) :]], [*cotangents]
    function, dtypes, arrangement = _arrange(_decode(ctx.text), operands)
    outputs = outputs[: len(outputs) - _HAS_INFO[function.operation]]
    function, hidden = _derivatives.with_vectors(function)
    if hidden:  # the op was called by hand, or under a transformation that hides requires_grad
        outputs = [*call(function, ctx.backend, operands, False)]
        for i in hidden:
            given.insert(i, None)
    inputs = [*map(PLAIN.converted, operands, dtypes)]
    if arrangement.vector:
        for arrays, i in (inputs, -1), (outputs, 0), (given, 0):
            arrays[i] = None if arrays[i] is None else arrays[i].unsqueeze(arrangement.side_axis)
    rule = _autodiff.TorchCall(call_in_a_rule, ctx.backend, function, inputs, outputs, wanted)
    with torch.autocast(operands[0].device.type, enabled=False):
        found = _autodiff.pull_back(rule, given[: len(outputs)])
    return [
        g if g is None else (g if a.is_complex() else g.real).reshape(a.shape).to(a.dtype)
        for g, a in zip(found, operands, strict=True)
    ]


def _backward(ctx: Any, cotangents: Sequence[Any]) -> tuple[list[Any], None, None]:
    return _pull_back(ctx, ctx.saved_tensors, cotangents, ctx.needs_input_grad[0]), None, None


class _Transformable(torch.autograd.Function):  # type: ignore[misc]
    """The same derivative, in the only form that torch.func.grad takes."""

    generate_vmap_rule = True

    @staticmethod
    def forward(text: str, backend: str | None, *operands: Any) -> tuple[Any, ...]:
        return tuple(_op(_decode(text))(list(operands), text, backend))

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Sequence[Any]) -> None:
        _save_context(ctx, (inputs[2:], *inputs[:2]), output)
        ctx.save_for_forward(*inputs[2:], *output)

    @staticmethod
    def jvp(ctx: Any, _text: Any, _backend: Any, *tangents: Any) -> tuple[Any, ...]:
        function, saved = _decode(ctx.text), _autodiff.primals(ctx)
        if not _derivatives.is_matrix_function(function):
            raise NotImplementedError(
                f"{function.name}: in PyTorch this has derivatives in reverse mode only, and this "
                "tensor has a tangent"
            )
        wanted, infos = [t is not None for t in tangents], _HAS_INFO[function.operation]
        moving = saved[len(tangents) : len(saved) - infos]
        pushed = _autodiff.push_forward(
            lambda *g: _pull_back(ctx, saved, g, wanted), moving, tangents
        )
        return *pushed, *[None] * infos

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> tuple[Any, ...]:
        return None, None, *_pull_back(ctx, ctx.saved_tensors, cotangents, ctx.needs_input_grad[2:])


_library = torch.library.Library("shoal", "DEF")
for _name in _HAS_INFO:
    _library.define(
        f"{_name}(Tensor[] operands, str function, str? backend) -> Tensor[]",
        tags=torch.Tag.pt2_compliant_tag,
    )
    _library.impl(_name, _compute, "CompositeExplicitAutograd")
    _qualified = f"shoal::{_name}"
    torch.library.register_fake(_qualified, _fake, lib=_library)
    torch.library.register_vmap(_qualified, _vectorized, lib=_library)
    torch.library.register_autograd(
        _qualified, _backward, setup_context=_save_context, lib=_library
    )
