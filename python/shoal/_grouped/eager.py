"""A group of calls on arrays that have an address.

Lists may change from call to call, so the cache keeps only what each member's layouts settle.
"""

import functools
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

Run = Callable[[Sequence[Member]], Sequence[Sequence[Any]]]
"""From members to what `Framework.call` gives for each."""


class Prepared(NamedTuple):
    """One member."""

    core: dict[str, Any]
    """For each backend that a group may have."""
    outputs: tuple[Allocation, ...]
    allocate: Callable[[], list[Any]]
    kind: tuple[Device, str]
    """Its device and dtype."""
    place: Any


Allocator = Callable[[Sequence[Prepared]], Callable[[], list[Any]]]
"""Gives a function that allocates the outputs of all these members, one after another."""


def _separately(prepared: Sequence[Prepared]) -> Callable[[], list[Any]]:
    return lambda: [x for each in prepared for x in each.allocate()]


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
) -> Prepared | None:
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
    return Prepared(
        {backend: _planning.member(function, backend, *problem) for backend in ("auto", "native")},
        tuple(arrays),
        framework.allocator(arrays, layouts[0][3]),
        (device, dtypes[0]),
        layouts[0][3],
    )


def _as_one_group(
    framework: EagerFramework,
    function: Function,
    route: Route,
    prepared: Sequence[Prepared],
    allocate: Callable[[], list[Any]],
    one_by_one: Run,
) -> Run:
    """For members of one kind."""
    _, shown, _, (device, dtype), place = prepared[0]
    module, on_cpu = _native.module(device.platform), device.platform == "cpu"
    alignment = module.input_alignment(dtype)

    @functools.cache
    def planned(backend: str) -> tuple[Any, Callable[[], list[Any]]]:
        with _planning.errors_named_for(function):
            group = module.Group([each.core[backend] for each in prepared], device.ordinal)
        scratch = Allocation((max(group.workspace_bytes, 1),), framework.dtype("uint8"), False)
        return group, framework.allocator([scratch], place)

    def run(members: Sequence[Member]) -> Sequence[Sequence[Any]]:
        inputs = [*map(framework.address, chain.from_iterable(members))]
        if math.gcd(*inputs) % alignment:
            return one_by_one(members)
        group, allocate_workspace = planned(framework.route_now(function, route, device).backend)
        outputs, workspace = allocate(), allocate_workspace()
        group.launch(
            inputs,
            [*map(framework.address, outputs)],
            framework.address(*workspace),
            0 if on_cpu else framework.stream(device),
            framework.threads() if on_cpu else 0,
        )
        framework.release(workspace, outputs, device)
        return [*zip(*[iter(outputs)] * len(shown), strict=True)]

    return run


def _preparer(framework: EagerFramework, function: Function, with_info: bool) -> Any:
    """A function from members to what is prepared for each."""
    known: dict[Hashable, Prepared | None] = {}

    def prepare_all(members: Sequence[Member]) -> list[Prepared | None]:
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


def prepare_group(
    framework: EagerFramework,
    function: Function,
    backend: str | None,
    members: Sequence[Member],
    with_info: bool,
    allocator: Allocator = _separately,
) -> Run:
    """For any members with the layouts of these, which the framework has accepted."""
    route = _planning.choose_route(function, backend)
    prepared = _preparer(framework, function, with_info)(members)

    def one_by_one(own: Sequence[Member]) -> list[Sequence[Any]]:
        return [framework.call(function, backend, member, with_info) for member in own]

    def run_for(own: Sequence[Any]) -> Run:
        # Another library's routines gain nothing by a group.
        if own[0] is None or route.backend not in ("auto", "native"):
            return one_by_one
        return _as_one_group(framework, function, route, own, allocator(own), one_by_one)

    kinds = [each and each.kind for each in prepared]
    if kinds.count(kinds[0]) == len(kinds):
        return run_for(prepared)

    def run_part(part: Sequence[Any]) -> Sequence[Sequence[Any]]:
        own, operands = zip(*part, strict=True)
        return run_for(own)(operands)

    return lambda given: in_parts(kinds, [*zip(prepared, given, strict=True)], run_part)


class EagerRunner(Runner):
    def call(
        self, function: Function, backend: str | None, members: Sequence[Member], with_info: bool
    ) -> Sequence[Sequence[Any]]:
        framework = framework_of(members[0][0])
        assert isinstance(framework, EagerFramework)
        members = [framework.accept(function, member) for member in members]
        return prepare_group(framework, function, backend, members, with_info)(members)

    def kind_of(self, a: Any) -> Hashable:
        return a.dtype, tuple(a.shape), str(framework_of(a).place(a))

    def mapped(self, call: Callable[..., Sequence[Any]], members: Sequence[Member]) -> Any:
        """These frameworks have no vmap, so a member has one operand."""
        package = sys.modules[type(members[0][0]).__module__.partition(".")[0]]
        results = call(package.stack([a for (a,) in members]))
        return [[result[k, ...] for result in results] for k in range(len(members))]


RUNNER: Runner = EagerRunner()
