"""What the rules of shoal._derivatives need of PyTorch."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from shoal._derivatives.call import Call, Map, is_complex, precision_is_lowered
from shoal._planning import Function
from shoal.torch import _internals
from shoal.torch._eager import PLAIN
from shoal.torch._transforms import backward_rule, forward_rule, primals, transposed

_DOUBLE = {torch.float32: torch.float64, torch.complex64: torch.complex128}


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
    @backward_rule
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
    @forward_rule
    def jvp(ctx: Any, _: Any, db: Any, *tangents: Any) -> Sequence[Any]:
        x, *arrays = primals(ctx)
        if any(tangent is not None for tangent in tangents):
            pull_back = torch.func.vjp(functools.partial(ctx.change, x), *arrays)[1]
            db = (0 if db is None else db) + transposed(pull_back, [x], tangents)[0]
        return [_FixedPoint.apply(ctx.change, db, *arrays)]

    @staticmethod
    @backward_rule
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
        ctx.save_for_backward(*inputs[1:])  # torch.vmap needs the two to be the same
        ctx.save_for_forward(*inputs[1:])
        ctx.set_materialize_grads(False)

    @staticmethod
    @forward_rule
    def jvp(ctx: Any, _: Any, dx: Any, *tangents: Any) -> Sequence[Any]:
        (x, *arrays), wanted = primals(ctx), [tangent is not None for tangent in tangents]
        pull_back = functools.partial(ctx.rule, arrays, wanted)
        pushed = transposed(pull_back, [x], tangents)[0] if any(wanted) else 0
        return [pushed + (0 if dx is None else dx)]

    @staticmethod
    @backward_rule
    def backward(ctx: Any, gx: Any) -> tuple[Any, ...]:
        if gx is None:
            return (None,) * len(ctx.needs_input_grad)
        return None, gx, *ctx.rule(ctx.saved_tensors[1:], ctx.needs_input_grad[2:], gx)


class _Functions:
    """Those of torch, whose `isfinite` refuses a lazily conjugated tensor under torch.vmap."""

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(torch, name))

    @staticmethod
    def isfinite(a: Any) -> Any:
        return torch.isfinite(a.resolve_conj())


class TorchCall(Call):
    xp = _Functions()

    def __init__(self, run: Callable[..., Sequence[Any]], backend: str | None, *call: Any) -> None:
        """`run(function, backend, operands)` is differentiable."""
        super().__init__(*call)
        self._run, self._backend, self._device = run, backend, self.inputs[0].device
        self._has_tangents = _internals.may_have_tangents()
        self.may_be_differentiated = torch.is_grad_enabled() or self._has_tangents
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
        return a.detach() if self.may_be_differentiated or self._has_tangents else a

    def differentiated_as(
        self, quick: Callable[..., Sequence[Any]], exact: Callable[..., Sequence[Any]], *arrays: Any
    ) -> Sequence[Any]:
        if not self.may_be_differentiated:
            return quick(*arrays)
        if self._has_tangents:
            both = zip(quick(*map(self.constant, arrays)), exact(*arrays), strict=True)
            return [value + self.change_of(moving) for value, moving in both]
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
