"""`grouped` on tensors: direct, as the custom op `torch.ops.shoal.grouped`, or by stacks."""

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from itertools import chain
from typing import Any

import torch
from torch import Tensor

from shoal import _operands
from shoal._frameworks.cache import CACHE
from shoal._frameworks.strides import row_major
from shoal._grouped.eager import Allocator, Prepared, prepare_group
from shoal._grouped.runner import Member, Runner
from shoal._planning import Function, Shape
from shoal.torch import _internals, _ops
from shoal.torch._arguments import decode, encode
from shoal.torch._eager import PLAIN, default_backend
from shoal.torch._tensors import FRAMEWORK


def _cut(items: Sequence[Any], length: int) -> list[Sequence[Any]]:
    return [items[start : start + length] for start in range(0, len(items), length)]


def _members_of(operands: Sequence[Any], function: Function) -> list[Sequence[Any]]:
    return _cut(operands, len(_operands.roles(function)))


def _carved(prepared: Sequence[Prepared]) -> Callable[[], list[Any]]:
    """Cuts the members' first outputs from one tensor, their second from another, and so on.

    To allocate and free each by itself would take longer than all the rest of the call.
    """
    sizes, pieces = [0] * len(prepared[0].outputs), []
    for each in prepared:
        for k, (shape, _, _) in enumerate(each.outputs):
            strides, room = _packed(shape)
            pieces.append((k, shape, strides, sizes[k]))
            sizes[k] += room
    dtypes, place = [output.dtype for output in prepared[0].outputs], prepared[0].place

    def allocate() -> list[Any]:
        wholes = [torch.empty(n, dtype=t, device=place) for n, t in zip(sizes, dtypes, strict=True)]
        cut = _internals.part_of
        return [cut(wholes[k], shape, strides, start) for k, shape, strides, start in pieces]

    return allocate


@functools.lru_cache(maxsize=4096)
def _packed(shape: Shape) -> tuple[Shape, int]:
    """Its strides, and its entries up to a multiple of 16, which keeps the next one aligned."""
    return row_major(tuple(max(size, 1) for size in shape)), -(-math.prod(shape) // 16) * 16


def _directly(
    function: Function,
    backend: str | None,
    members: Sequence[Member],
    with_info: bool,
    *allocator: Allocator,
) -> Sequence[Sequence[Any]]:
    """An optimizer's lists are alike at every step, so the last of each length is kept."""
    operands = [*chain.from_iterable(members)]
    key = function, backend or default_backend(), with_info, *allocator, len(operands), "grouped"
    if (run := CACHE.find(key, operands)) is None:
        members = [PLAIN.accept(function, member) for member in members]
        prepared = prepare_group(PLAIN, function, backend, members, with_info, *allocator)
        run = CACHE.replace(key, prepared, _internals.guard_for(operands))
    return run(members)


def _compute(operands: Sequence[Any], text: str, backend: str | None, with_info: bool) -> list[Any]:
    """A custom op's results may not share memory."""
    function = decode(text)
    return [
        *chain.from_iterable(
            _directly(function, backend, _members_of(operands, function), with_info)
        )
    ]


def _fake(operands: Sequence[Any], text: str, backend: str | None, with_info: bool) -> list[Any]:
    function = decode(text)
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
        if _internals.autocast_is_active():
            members = [FRAMEWORK.accept(function, member) for member in members]
        operands = [a for member in members for a in member]
        if not _ops.needs_dispatcher(operands) and not _internals.may_have_tangents():
            with _internals.without_function_modes():
                return _directly(function, backend, members, with_info, _carved)
        PLAIN.accept(function, operands)
        if _needs_rules(operands):
            return self.by_stacks(
                lambda *member: tuple(FRAMEWORK.call(function, backend, member, with_info)), members
            )
        found = torch.ops.shoal.grouped.default(operands, encode(function), backend, with_info)
        return _cut(found, len(found) // len(members))

    def kind_of(self, a: Any) -> Hashable:
        return a.dtype, tuple(a.shape), a.device, a.requires_grad

    def mapped(self, call: Callable[..., Sequence[Any]], members: Sequence[Member]) -> Any:
        stacks = [torch.stack(column) for column in zip(*members, strict=True)]
        results = call(*stacks) if len(stacks) == 1 else torch.vmap(call)(*stacks)
        return list(zip(*[result.unbind() for result in results], strict=True))


RUNNER: Runner = TorchRunner()
