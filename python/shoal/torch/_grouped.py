"""`grouped` on tensors: direct, as the custom op `torch.ops.shoal.grouped`, or by stacks."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
from torch import Tensor

from shoal import _operands
from shoal._grouped.eager import call_eagerly
from shoal._grouped.runner import Member, Runner
from shoal._planning import Function
from shoal.torch import _internals, _ops
from shoal.torch._eager import PLAIN
from shoal.torch._tensors import FRAMEWORK


def _cut(items: Sequence[Any], length: int) -> list[Sequence[Any]]:
    return [items[start : start + length] for start in range(0, len(items), length)]


def _members_of(operands: Sequence[Any], function: Function) -> list[Sequence[Any]]:
    return _cut(operands, len(_operands.roles(function)))


def _compute(operands: Sequence[Any], text: str, backend: str | None, with_info: bool) -> list[Any]:
    function = _ops.decode(text)
    found = call_eagerly(PLAIN, function, backend, _members_of(operands, function), with_info)
    return [result for results in found for result in results]


def _fake(operands: Sequence[Any], text: str, backend: str | None, with_info: bool) -> list[Any]:
    function = _ops.decode(text)
    members = _members_of(operands, function)
    return [x for member in members for x in _ops.call(function, backend, member, with_info)]


_library = torch.library.Library("shoal", "FRAGMENT")
_library.define(
    "grouped(Tensor[] operands, str function, str? backend, bool with_info) -> Tensor[]",
    tags=torch.Tag.pt2_compliant_tag,
)
_library.impl("grouped", _compute, "CompositeExplicitAutograd")
torch.library.register_fake("shoal::grouped", _fake, lib=_library)


def _needs_rules(operands: Sequence[Any]) -> bool:
    """Whether derivatives, vmap or a subclass's own rules apply, which the group's op lacks."""
    if torch.is_grad_enabled() and any(a.requires_grad for a in operands):
        return True
    if any(type(a) is not Tensor and type(a) is not torch.nn.Parameter for a in operands):
        return True
    return bool(_internals.transforms_are_active() or _internals.may_have_tangents())


class TorchRunner(Runner):
    def call(
        self, function: Function, backend: str | None, members: Sequence[Member], with_info: bool
    ) -> Sequence[Sequence[Any]]:
        operands = [a for member in members for a in member]
        is_watched = _ops.needs_dispatcher(operands) or _internals.may_have_tangents()
        if not is_watched:
            with _internals.without_function_modes():
                framework = FRAMEWORK if _internals.autocast_is_active() else PLAIN
                return call_eagerly(framework, function, backend, members, with_info)
        members = [FRAMEWORK.accept(function, member) for member in members]
        operands = [a for member in members for a in member]
        if _needs_rules(operands):
            return self.by_stacks(
                lambda *member: tuple(FRAMEWORK.call(function, backend, member, with_info)), members
            )
        found = torch.ops.shoal.grouped.default(operands, _ops.encode(function), backend, with_info)
        return _cut(found, len(found) // len(members))

    def kind_of(self, a: Any) -> Hashable:
        return a.dtype, tuple(a.shape), a.device, a.requires_grad

    def mapped(self, call: Callable[..., Sequence[Any]], members: Sequence[Member]) -> Any:
        stacks = [torch.stack(column) for column in zip(*members, strict=True)]
        results = call(*stacks) if len(stacks) == 1 else torch.vmap(call)(*stacks)
        return list(zip(*[result.unbind() for result in results], strict=True))


RUNNER: Runner = TorchRunner()
