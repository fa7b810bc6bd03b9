"""What the rules of shoal._derivatives need of PyTorch, and the checks on what they find."""

import functools
from collections.abc import Callable, Sequence
from itertools import compress
from math import nan
from typing import Any

import torch

from shoal._derivatives import Derivative, fitted, kinks
from shoal._derivatives.call import Call, Map, is_complex, precision_is_lowered
from shoal._planning import Function
from shoal.torch import _internals
from shoal.torch._eager import PLAIN

_DOUBLE = {torch.float32: torch.float64, torch.complex64: torch.complex128}


def primals(ctx: Any) -> list[Any]:
    """What was saved for the forward mode, without the tangents that are being pushed."""
    return [torch.autograd.forward_ad.unpack_dual(a).primal for a in ctx.saved_tensors]


def push_forward(
    pull_back: Callable[..., Sequence[Any]], outputs: Sequence[Any], tangents: Sequence[Any]
) -> Sequence[Any]:
    """The outputs' tangents, by transposing a linear `pull_back`. A tangent of None is zero."""
    if _internals.forward_levels() > 1:
        raise NotImplementedError(
            "PyTorch cannot take a forward derivative of shoal's forward derivative; "
            "make one of the two a reverse one, as torch.func.hessian does"
        )
    moves = [tangent is not None for tangent in tangents]

    def pulled(*cotangents: Any) -> list[Any]:
        return [*compress(pull_back(*cotangents), moves)]

    transposed = torch.func.vjp(pulled, *map(torch.zeros_like, outputs))[1]
    pushed: Sequence[Any] = transposed([*compress(tangents, moves)])
    return pushed


class _DifferentiatedAs(torch.autograd.Function):  # type: ignore[misc]
    generate_vmap_rule = True

    @staticmethod
    def forward(quick: Any, exact: Any, *arrays: Any) -> tuple[Any, ...]:
        return tuple(a.view_as(a) for a in quick(*arrays))

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        ctx.exact = inputs[1]
        ctx.save_for_backward(*inputs[2:])

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> tuple[Any, ...]:
        arrays = dict(enumerate(ctx.saved_tensors))

        def exact(moving: dict[int, Any]) -> tuple[Any, ...]:
            return tuple(ctx.exact(*(arrays | moving).values()))

        wanted = {i: a for i, a in arrays.items() if ctx.needs_input_grad[2 + i]}
        (found,) = torch.func.vjp(exact, wanted)[1](cotangents)
        return None, None, *map(found.get, arrays)


class _FixedPoint(torch.autograd.Function):  # type: ignore[misc]
    generate_vmap_rule = True

    @staticmethod
    def forward(change: Any, b: Any, *arrays: Any) -> Any:
        return b.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        ctx.change = inputs[0]
        ctx.save_for_backward(output, *inputs[2:])
        ctx.save_for_forward(output, *inputs[2:])

    @staticmethod
    def jvp(ctx: Any, _: Any, db: Any, *tangents: Any) -> Any:
        x, *arrays = primals(ctx)
        if any(tangent is not None for tangent in tangents):
            pull_back = torch.func.vjp(functools.partial(ctx.change, x), *arrays)[1]
            db = (0 if db is None else db) + push_forward(pull_back, [x], tangents)[0]
        return _FixedPoint.apply(ctx.change, db, *arrays)

    @staticmethod
    def backward(ctx: Any, gx: Any) -> tuple[Any, ...]:
        (x, *arrays), change = ctx.saved_tensors, ctx.change

        def adjoint(y: Any, *others: Any) -> Any:
            return torch.func.vjp(lambda z: change(z, *others), torch.zeros_like(y))[1](y)[0]

        gb = _FixedPoint.apply(adjoint, gx, *arrays)
        if not any(ctx.needs_input_grad[2:]):
            return None, gb, *[None] * len(arrays)
        return None, gb, *torch.func.vjp(functools.partial(change, x), *arrays)[1](gb)


class _WithRule(torch.autograd.Function):  # type: ignore[misc]
    generate_vmap_rule = True

    @staticmethod
    def forward(rule: Any, x: Any, *arrays: Any) -> Any:
        return x.clone()  # a view could not be changed in place

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        ctx.rule = inputs[0]
        ctx.save_for_backward(*inputs[2:])
        ctx.save_for_forward(*inputs[1:])
        ctx.set_materialize_grads(False)

    @staticmethod
    def jvp(ctx: Any, _: Any, dx: Any, *tangents: Any) -> Any:
        (x, *arrays), wanted = primals(ctx), [tangent is not None for tangent in tangents]
        pull_back = functools.partial(ctx.rule, arrays, wanted)
        pushed = push_forward(pull_back, [x], tangents)[0] if any(wanted) else 0
        return pushed + (0 if dx is None else dx)

    @staticmethod
    def backward(ctx: Any, gx: Any) -> tuple[Any, ...]:
        if gx is None:
            return (None,) * len(ctx.needs_input_grad)
        with torch.autocast(gx.device.type, enabled=False):
            return None, gx, *ctx.rule(ctx.saved_tensors, ctx.needs_input_grad[2:], gx)


class TorchCall(Call):
    xp = torch

    def __init__(self, run: Callable[..., Sequence[Any]], backend: str | None, *call: Any) -> None:
        """`run(function, backend, operands)` is differentiable."""
        super().__init__(*call)
        self._run, self._backend, self._device = run, backend, self.inputs[0].device
        self.may_be_differentiated = torch.is_grad_enabled() or _internals.may_have_tangents()
        on_gpu = self._device.type == "cuda"
        setting = (torch.backends.cuda if on_gpu else torch.backends.mkldnn).matmul.fp32_precision
        self._rounds = setting in ("tf32", "bf16") or (on_gpu and precision_is_lowered("float32"))
        self._rounds_doubles = on_gpu and precision_is_lowered("float64")

    def evaluate(self, function: Function, operands: Sequence[Any]) -> Sequence[Any]:
        # A derivative needs other operations than its function, which only this route is sure of.
        return self._run(function, self._backend if self._backend == "native" else None, operands)

    def again(self, function: Function, operands: Sequence[Any]) -> Sequence[Any]:
        return self._run(function, self._backend, operands)

    def arange(self, count: int) -> Any:
        return torch.arange(count, device=self._device)

    def integers(self, values: Sequence[int]) -> Any:
        return torch.tensor(values, device=self._device)

    def cast(self, a: Any, dtype: str) -> Any:
        return PLAIN.cast(a, dtype)

    def take_along(self, a: Any, indices: Any, axis: int) -> Any:
        return torch.take_along_dim(a, indices.long(), axis)

    def multiply(self, a: Any, b: Any) -> Any:
        if self._rounds_doubles:
            return self.run("dense_matmul", a, b)
        if self._rounds and a.dtype in _DOUBLE:
            return (a.to(_DOUBLE[a.dtype]) @ b.to(_DOUBLE[a.dtype])).to(a.dtype)
        return a @ b

    def constant(self, a: Any) -> Any:
        return a.detach() if self.may_be_differentiated else a

    def differentiated_as(
        self, quick: Callable[..., Sequence[Any]], exact: Callable[..., Sequence[Any]], *arrays: Any
    ) -> Sequence[Any]:
        if not self.may_be_differentiated:
            return quick(*arrays)
        results: Sequence[Any] = _DifferentiatedAs.apply(quick, exact, *arrays)
        return results

    def fixed_point(self, b: Any, change: Callable[..., Any], *arrays: Any) -> Any:
        return _FixedPoint.apply(change, b, *arrays)

    def solve(self, apply: Map, b: Any, invert: Map, invert_transpose: Map) -> Any:
        return invert(b)

    def slope(self, f: Map) -> Map:
        def at(x: Any) -> Any:
            y, pull_back = torch.func.vjp(f, x)
            (real,) = pull_back(torch.ones_like(y))
            return (
                torch.complex(real, *pull_back(torch.full_like(y, 1j))) if is_complex(y) else real
            )

        return at

    def with_rule(self, x: Any, rule: Callable[[Call, Any], Sequence[Any]], *arrays: Any) -> Any:
        run, backend, function = self._run, self._backend, self.function

        def pull_back(inputs: Sequence[Any], wanted: Sequence[bool], gx: Any) -> Sequence[Any]:
            return rule(TorchCall(run, backend, function, inputs, (), wanted), gx)

        return _WithRule.apply(pull_back, x, *arrays)


def _trap(call: Call, derivative: Derivative, cotangents: Sequence[Any]) -> Any:
    """Zero for each matrix. Its derivatives are NaN where the loss has no second one."""
    depth = derivative.depth
    whole = [call.inputs[i].expand(derivative.shapes[i]) for i in derivative.checked]
    anchor = kinks.anchor(torch, whole, depth)
    lacks = kinks.lacks_second(torch, derivative.kinks, cotangents, depth)
    named = zip(derivative.kinks, cotangents, strict=True)
    marked = [g * torch.where(kink.second, nan, 0.0) for kink, g in named if kink and g is not None]
    trap = kinks.spoil(torch, anchor, lacks) + kinks.anchor(torch, marked, depth)
    # `where` hands zeros back to what it does not choose, and those meet the NaN.
    return torch.where(torch.zeros_like(trap, dtype=torch.bool), trap, 0)


def pull_back(call: Call, cotangents: Sequence[Any]) -> list[Any]:
    """A cotangent for each input that is wanted, given one or None for each output."""
    # No custom op takes the batches of `jacobian(vectorize=True)`.
    batched = any(g is not None and _internals.is_batch_of_cotangents(g) for g in cotangents)
    call.fuses = not (call.may_be_differentiated or batched)
    derivative = Derivative(call, [g is not None for g in cotangents])
    found, depth = derivative.pull_back(cotangents), derivative.depth
    if derivative.checked and any(g is not None for g in cotangents):
        ignored = kinks.is_ignored(torch, cotangents, depth)
        for i in derivative.checked:
            if call.may_be_differentiated:
                found[i] = kinks.clear(torch, found[i], ignored)
            else:  # the same values in fewer launches
                found[i] = found[i].masked_fill(kinks.for_entries(ignored, found[i]), 0)
        first = found[derivative.checked[0]]
        lacks = kinks.lacks_first(torch, derivative.kinks, cotangents, first, depth)
        traps = call.may_be_differentiated and any(derivative.kinks)
        trap = _trap(call, derivative, cotangents) if traps else None
        for i in derivative.checked:
            g = kinks.spoil(torch, found[i], lacks | derivative.hopeless)
            found[i] = g if trap is None else g + kinks.for_entries(trap, g)
    return [g if g is None else fitted(g, a.shape) for g, a in zip(found, call.inputs, strict=True)]
