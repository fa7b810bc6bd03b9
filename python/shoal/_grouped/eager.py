"""A group of calls on arrays that have an address.

Lists change from call to call, so the cache keeps only what each member's layouts settle, and the
core plans the group anew.
"""

import math
import sys
from collections.abc import Callable, Hashable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from shoal import _native, _operands, _planning
from shoal._frameworks import framework_of, strides
from shoal._frameworks.cache import CACHE, CAPACITY
from shoal._frameworks.eager import Allocation, EagerFramework, Layout
from shoal._grouped.runner import Member, Runner, in_parts
from shoal._native import Device
from shoal._planning import Function, Route


class _Prepared(NamedTuple):
    """One member, for each of the backends that a group may have."""

    core: dict[str, Any]
    allocate: Callable[[], list[Any]]
    where: tuple[Device, Any, int]
    """Its device, the framework's name for that, and the alignment that its inputs need."""


def _input_strides(
    framework: EagerFramework, layout: Layout, dtype: str, batch: Any, own_batch: Any
) -> strides.Strides | None:
    kind, shape, steps, _ = layout
    if steps is None or kind != framework.dtype(dtype):
        return None
    steps = strides.in_elements(tuple(shape), steps, framework.stride_of_element(kind))
    return None if steps is None else strides.as_batch(batch, own_batch, steps)


def _prepare(
    framework: EagerFramework, function: Function, with_info: bool, operands: Member
) -> _Prepared | None:
    """None for a member that has to be converted, copied or folded, which its own call does."""
    layouts = [*map(framework.layout, operands)]
    function, dtypes, device = framework.describe(function, operands)
    arrangement = _operands.arrange(function, dtypes[0], [tuple(each[1]) for each in layouts])
    batch = arrangement.batch
    named = zip(layouts, dtypes, arrangement.batches, strict=True)
    inputs = [_input_strides(framework, layout, name, batch, own) for layout, name, own in named]
    if arrangement.folding or None in inputs:
        return None
    if arrangement.vector and inputs[-1]:
        inputs[-1] = 0, inputs[-1][1], inputs[-1][1]

    outputs = _planning.outputs(function, dtypes[0], arrangement.shares)
    outputs[0] = _operands.shown_share(function, arrangement, outputs[0][0]), outputs[0][1]
    outputs = outputs[: len(outputs) - function.intermediates] + [((), "int32")] * with_info
    arrays = [Allocation((*batch, *share), framework.dtype(name), False) for share, name in outputs]
    problem = dtypes[0], *arrangement.problem, device.platform, inputs, with_info
    alignment = _native.module("cpu").input_alignment(dtypes[0])
    return _Prepared(
        {backend: _planning.member(function, backend, *problem) for backend in ("auto", "native")},
        framework.allocator(arrays, layouts[0][3]),
        (device, layouts[0][3], alignment),
    )


def _launch(
    framework: EagerFramework,
    function: Function,
    route: Route,
    members: Sequence[Member],
    prepared: Sequence[_Prepared],
) -> list[Sequence[Any]] | None:
    """For members on one device. None if one is misaligned."""
    device, place, _ = prepared[0].where
    inputs = [*map(framework.address, chain.from_iterable(members))]
    count = len(members[0])
    if math.gcd(*inputs) % 8 and any(
        address % prepared[i // count].where[2] for i, address in enumerate(inputs)
    ):
        return None
    backend = framework.route_now(function, route, device).backend
    with _planning.errors_named_for(function):
        group = _native.module(device.platform).Group(
            [each.core[backend] for each in prepared], device.ordinal
        )
    results: list[Sequence[Any]] = [each.allocate() for each in prepared]
    outputs = [*chain.from_iterable(results)]
    scratch = Allocation((max(group.workspace_bytes, 1),), framework.dtype("uint8"), False)
    (workspace,) = framework.allocator([scratch], place)()
    on_cpu = device.platform == "cpu"
    group.launch(
        inputs,
        [*map(framework.address, outputs)],
        framework.address(workspace),
        0 if on_cpu else framework.stream(device),
        framework.threads() if on_cpu else 0,
    )
    framework.release([workspace], outputs, device)
    return results


def _preparer(framework: EagerFramework, function: Function, with_info: bool) -> Any:
    """A function from members to what is prepared for each."""
    known: dict[Hashable, _Prepared | None] = {}

    def prepare_all(members: Sequence[Member]) -> list[_Prepared | None]:
        nonlocal known
        own = known = known if len(known) < 4 * CAPACITY else {}
        found = []
        for member in members:
            key = (*map(framework.layout, member),)
            try:
                found.append(own[key])
            except KeyError:
                own[key] = _prepare(framework, function, with_info, member)
                found.append(own[key])
        return found

    key = framework, function, with_info, "grouped"
    return CACHE.find(key, ()) or CACHE.add(key, prepare_all)


def call_eagerly(
    framework: EagerFramework,
    function: Function,
    backend: str | None,
    members: Sequence[Member],
    with_info: bool,
) -> Sequence[Sequence[Any]]:
    route = _planning.choose_route(function, backend)
    members = [framework.accept(function, member) for member in members]
    prepared = _preparer(framework, function, with_info)(members)

    def run(own: Sequence[Member], ready: Sequence[Any]) -> Sequence[Sequence[Any]]:
        # Another library's routines gain nothing by a group.
        together = ready[0] is not None and route.backend in ("auto", "native")
        found = _launch(framework, function, route, own, ready) if together else None
        return found or [framework.call(function, backend, member, with_info) for member in own]

    devices = [each and each.where[0] for each in prepared]
    if len({*devices}) == 1:
        return run(members, prepared)
    pairs = [*zip(members, prepared, strict=True)]
    return in_parts(devices, pairs, lambda part: run(*zip(*part, strict=True)))


class EagerRunner(Runner):
    def call(
        self, function: Function, backend: str | None, members: Sequence[Member], with_info: bool
    ) -> Sequence[Sequence[Any]]:
        framework = framework_of(members[0][0])
        assert isinstance(framework, EagerFramework)
        return call_eagerly(framework, function, backend, members, with_info)

    def kind_of(self, a: Any) -> Hashable:
        return a.dtype, tuple(a.shape), str(framework_of(a).place(a))

    def mapped(self, call: Callable[..., Sequence[Any]], members: Sequence[Member]) -> Any:
        """These frameworks have no vmap, so a member has one operand."""
        package = sys.modules[type(members[0][0]).__module__.partition(".")[0]]
        results = call(package.stack([a for (a,) in members]))
        return [[result[k, ...] for result in results] for k in range(len(members))]


RUNNER: Runner = EagerRunner()
