"""Each operation as a custom op, `torch.ops.shoal.NAME(operands, function, backend)`.

`function` is a Function as JSON. An op returns what the user sees, and then any `info`.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling

from shoal import _derivatives, _native, _operands, _planning
from shoal._frameworks.base import require_one_device
from shoal._planning import Function
from shoal.torch import _autodiff, _internals, _modes
from shoal.torch._arguments import arrange, decode, encode
from shoal.torch._eager import PLAIN
from shoal.torch._transforms import backward_rule, forward_rule, primals

_HAS_INFO = {op: _planning.has_info(op) for op in _native.module("cpu").operations()}
IS_SPARSE = {op: _planning.spec_of(op).is_sparse for op in _HAS_INFO}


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


def _is_recorded(operands: Sequence[Any]) -> bool:
    return bool(torch.is_grad_enabled() and any(a.requires_grad for a in operands))


def call(
    function: Function, backend: str | None, operands: Sequence[Any], with_info: bool = False
) -> Sequence[Any]:
    if any(hasattr(a, "device_mesh") for a in operands):
        from shoal.torch import _sharded  # DTensor takes a second to import

        return _sharded.call(
            function, operands, lambda own: call(function, backend, own, with_info)
        )
    hidden: Sequence[int] = ()
    moves = _internals.may_have_tangents()
    if moves or _is_recorded(operands):
        function, hidden = _derivatives.with_vectors(function)
    if moves or (not is_compiling() and _internals.transforms_are_active()):
        results = _transformable(function, backend, tuple(hidden), *operands)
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
    function = decode(text)
    return list(PLAIN.call(function, backend, operands, _HAS_INFO[function.operation]))


def _fake(operands: Sequence[Any], text: str, backend: str | None) -> list[Any]:
    function, dtypes, arrangement = arrange(decode(text), operands)
    require_one_device(function, [a.device for a in operands])
    outputs = _planning.outputs(function, dtypes[0], arrangement.shares)
    outputs[0] = _operands.shown_share(function, arrangement, outputs[0][0]), outputs[0][1]
    outputs = outputs[: len(outputs) - function.intermediates]
    outputs += [((), "int32")] * _HAS_INFO[function.operation]
    return [
        operands[0].new_empty((*arrangement.batch, *share), dtype=PLAIN.dtype(name))
        for share, name in outputs
    ]


def _mapped(
    function: Function, axes: Sequence[Any], operands: Sequence[Any], run: Callable[..., Any]
) -> list[Any]:
    """`run` of the operands with the axis of torch.vmap in front of their batch."""
    mapped = [axis is not None for axis in axes]
    moved = [a if i is None else a.movedim(i, 0) for a, i in zip(operands, axes, strict=True)]
    samples = [a.new_empty(a.shape[m:], device="meta") for a, m in zip(moved, mapped, strict=True)]
    arrangement = arrange(function, samples)[2]
    lined_up = []
    for a, is_mapped, own, share in zip(
        moved, mapped, arrangement.batches, arrangement.shares, strict=True
    ):
        missing = [1] * (len(arrangement.batch) - len(own))
        lined_up.append(a.reshape(len(a) if is_mapped else 1, *missing, *own, *share))
    results = list(run(*lined_up))
    if arrangement.vector:
        results[0] = results[0].squeeze(arrangement.side_axis)
    return results


def _vectorized(
    _: Any, axes: Sequence[Any], operands: Sequence[Any], text: str, backend: str | None
) -> tuple[list[Any], int]:
    function = decode(text)
    return _mapped(function, axes[0], operands, lambda *a: _op(function)([*a], text, backend)), 0


def _save_context(ctx: Any, inputs: Sequence[Any], output: Sequence[Any]) -> None:
    operands, ctx.text, ctx.backend = inputs
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*operands, *output)


class _Saved:
    """A call as the rules want it: in one dtype, with every factor, and with no bare vector."""

    def __init__(self, ctx: Any, saved: Sequence[Any], wanted: Sequence[bool]) -> None:
        self.operands, outputs = saved[: len(wanted)], [*saved[len(wanted) :]]
        function, self._dtypes, self._arrangement = arrange(decode(ctx.text), self.operands)
        self.infos = _HAS_INFO[function.operation]
        outputs = outputs[: len(outputs) - self.infos]
        function, self.hidden = _derivatives.with_vectors(function)
        if self.hidden:  # the op was called by hand, or a transformation has hidden requires_grad
            outputs = [*call(function, ctx.backend, self.operands, False)]
        inputs, outputs = self.like_inputs(self.operands), self.as_matrices(outputs, 0)
        self.call = _autodiff.TorchCall(
            call_in_a_rule, ctx.backend, function, inputs, outputs, wanted
        )

    def as_matrices(self, arrays: list[Any], i: int) -> list[Any]:
        """The i-th is the right-hand side or its solution."""
        if self._arrangement.vector and arrays[i] is not None:
            arrays[i] = arrays[i].unsqueeze(self._arrangement.side_axis)
        return arrays

    def like_inputs(self, arrays: Sequence[Any]) -> list[Any]:
        named = zip(arrays, self._dtypes, strict=True)
        return self.as_matrices([a if a is None else PLAIN.converted(a, t) for a, t in named], -1)


def _pull_back(ctx: Any, cotangents: Sequence[Any], wanted: Sequence[bool]) -> list[Any]:
    saved, given = _Saved(ctx, ctx.saved_tensors, wanted), [*cotangents]
    for i in saved.hidden:
        given.insert(i, None)
    found = _modes.pull_back(saved.call, saved.as_matrices(given, 0)[: len(saved.call.outputs)])
    return [
        g if g is None else (g if a.is_complex() else g.real).reshape(a.shape).to(a.dtype)
        for g, a in zip(found, saved.operands, strict=True)
    ]


@backward_rule
def _pull_back_to_list(ctx: Any, *cotangents: Any) -> list[Any]:
    return _pull_back(ctx, cotangents, ctx.needs_input_grad[0])


def _backward(ctx: Any, cotangents: Sequence[Any]) -> tuple[list[Any], None, None]:
    return [*_pull_back_to_list(ctx, *cotangents)], None, None


def _transformable(
    function: Function, backend: str | None, hidden: tuple[int, ...], *operands: Any
) -> Sequence[Any]:
    """The user never sees the outputs that are `hidden`, so they need no tangents."""
    watches = _derivatives.has_kinks(function) and function.watches == 1
    if watches and _internals.may_have_tangents() and _is_recorded(operands):
        function = function._replace(watches=2)  # its tangents may go on through a backward pass
    # The compiler would trace only the forward, and so drop the tangents.
    apply = torch.compiler.disable(_Transformable.apply) if is_compiling() else _Transformable.apply
    results: Sequence[Any] = apply(encode(function), backend, hidden, *operands)
    return results


class _Transformable(torch.autograd.Function):  # type: ignore[misc]
    """The op in the only form that torch.func.grad and the forward mode take."""

    @staticmethod
    def forward(text: str, backend: str | None, _: Any, *operands: Any) -> tuple[Any, ...]:
        return tuple(_op(decode(text))(list(operands), text, backend))

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Sequence[Any]) -> None:
        text, backend, ctx.hidden, *operands = inputs
        _save_context(ctx, (operands, text, backend), output)
        ctx.save_for_forward(*operands, *output)
        ctx.mark_non_differentiable(*(output[i] for i in ctx.hidden))

    @staticmethod
    def vmap(
        _: Any, axes: Sequence[Any], text: str, backend: str | None, hidden: Any, *operands: Any
    ) -> tuple[tuple[Any, ...], int]:
        run = functools.partial(_transformable, decode(text), backend, hidden)
        return tuple(_mapped(decode(text), axes[3:], operands, run)), 0

    @staticmethod
    @forward_rule
    def jvp(ctx: Any, *given: Any) -> Sequence[Any]:
        tensors, tangents = primals(ctx), given[3:]
        saved = _Saved(ctx, tensors, [tangent is not None for tangent in tangents])
        saved.call.may_be_differentiated = (
            saved.call.function.watches > 1
            or _internals.differentiating_levels() > 1
            or any(_internals.is_recorded(a) for a in (*tensors, *tangents) if a is not None)
        )
        pushed = _modes.push_forward(saved.call, saved.like_inputs(tangents), ctx.hidden)
        named = zip(pushed, tensors[len(tangents) :], strict=False)
        return *(t if t is None else t.reshape(x.shape) for t, x in named), *[None] * saved.infos

    @staticmethod
    @backward_rule
    def backward(ctx: Any, *cotangents: Any) -> Sequence[Any]:
        return None, None, None, *_pull_back(ctx, cotangents, ctx.needs_input_grad[3:])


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
