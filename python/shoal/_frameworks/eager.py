"""A call on arrays that have an address: the framework allocates, and the core runs at once.

A small kernel takes no longer than its call. So `prepare` works out once whatever follows from the
operands' layouts, the cache keeps the result, and a call only allocates and passes addresses.
"""

import abc
import functools
import math
from collections.abc import Callable, Hashable, Sequence
from itertools import starmap
from operator import mod
from typing import Any, NamedTuple

import numpy as np

from shoal import _native, _operands, _planning
from shoal._folding import Folding
from shoal._frameworks import strides as _strides
from shoal._frameworks.base import Description, Framework, require_one_device
from shoal._frameworks.cache import CACHE
from shoal._frameworks.strides import Strides
from shoal._native import Device
from shoal._operands import Arrangement
from shoal._planning import Function, Route, Shape

Layout = tuple[Any, Shape, Shape | None, Hashable]
"""An array's dtype, shape, strides and device, in its framework's terms.

The strides are None if the memory does not hold the values as they are.
"""


class Allocation(NamedTuple):
    shape: Shape
    dtype: Any
    column_major: bool
    """Only PyTorch asks for that."""


class Copy(NamedTuple):
    """A row-major copy of an array, or of its matrices' transposes, broadcast to `shape`."""

    shape: Shape
    dtype: Any
    transposed: bool = False


class EagerFramework(Framework):
    """The defaults suit arrays that have NumPy's dtypes and strides."""

    @abc.abstractmethod
    def layout(self, a: Any) -> Layout:
        """As cheaply as it can be had."""

    @abc.abstractmethod
    def device(self, function: Function, place: Any) -> Device:
        """Translates the device that `layout` gave."""

    def dtype(self, name: str) -> Any:
        return np.dtype(name)

    def stride_of_element(self, dtype: Any) -> int:
        return int(dtype.itemsize)

    def allocator(self, arrays: Sequence[Allocation], place: Any) -> Callable[[], list[Any]]:
        """A function that allocates these arrays anew at each call."""
        arguments = [(array.shape, array.dtype, place) for array in arrays]
        return lambda: [*starmap(self.empty, arguments)]

    empty: Callable[..., Any]
    """A new array of a shape, dtype and device, for the default `allocator`."""

    address: Callable[..., int]
    """Of an array's first element."""

    @abc.abstractmethod
    def copy(self, a: Any, copy: Copy) -> Any:
        """On the same device and the current stream."""

    def stream(self, device: Device) -> int:
        """The current stream of a GPU."""
        return 0

    moveaxis: Callable[..., Any] = staticmethod(np.moveaxis)

    def threads(self) -> int:
        """The framework's own limit for a call on the CPU, or 0."""
        return 0

    def is_capturing(self, device: Device) -> bool:
        module = _native.module(device.platform)
        return bool(module.is_capturing(device.ordinal, self.stream(device)))

    def through(self, a: Any, function: Callable[[Any], Any]) -> Any:
        """Applies a function that is made of the framework's operations."""
        return function(a)

    def converted(self, a: Any, dtype: str) -> Any:
        """`cast`, with no integer wrapped round."""
        return _operands.converted(a, dtype, self.cast)

    def release(self, used: Sequence[Any], results: Sequence[Any], device: Device) -> None:
        """Called once work is enqueued that has temporaries among the arrays `used`.

        A stream-ordered allocator needs nothing more.
        """

    def describe(self, function: Function, operands: Sequence[Any]) -> Description:
        return _read(self, function, [*map(self.layout, operands)])

    def call(
        self, function: Function, backend: str | None, operands: Sequence[Any], with_info: bool
    ) -> Sequence[Any]:
        operands, route = self.accept(function, operands), _planning.choose_route(function, backend)
        key = self, function, route, with_info, *map(self.layout, operands)
        run = CACHE.find(key, operands) or CACHE.add(
            key, prepare(self, function, route, with_info, operands).run
        )
        return run(operands)


class Prepared(NamedTuple):
    """A call with all settled but its operands' addresses. It holds no array."""

    run: Callable[[Sequence[Any]], Sequence[Any]]
    """From the operands to what `Framework.call` returns."""
    route: Callable[[], str]
    """The name of the route that `run` has just taken."""


class _Output(NamedTuple):
    shape: Shape
    dtype: str
    strides: Strides
    copy: Copy | None = None
    """Makes the result of it, if it is not that already."""


def _read(framework: EagerFramework, function: Function, layouts: Sequence[Layout]) -> Description:
    given = [_operands.name_of(layout[0]) for layout in layouts]
    function, dtypes = _operands.resolve(function, given)
    devices = [framework.device(function, layout[3]) for layout in layouts]
    require_one_device(function, devices)
    return Description(function, dtypes, devices[0])


def _strides_in_place(framework: EagerFramework, layout: Layout, name: str) -> Shape | None:
    """In elements. None unless the core can read the memory as values of the dtype `name`."""
    dtype, shape, strides, _ = layout
    if strides is None or dtype != framework.dtype(name):
        return None
    return _strides.in_elements(shape, strides, framework.stride_of_element(dtype))


def _input(
    arrangement: Arrangement, index: int, shape: Shape, strides: Shape | None, dtype: Any
) -> tuple[Strides, Copy | None]:
    """How the core reads an operand, and the copy to read instead if it has to be one."""
    batch, own, share = arrangement.batch, arrangement.batches[index], arrangement.shares[index]
    last = index == len(arrangement.shares) - 1
    if arrangement.folds and last:
        if strides and (seen := _strides.as_one_matrix(shape, strides, arrangement.side_axis)):
            return seen, None
        stored, seen = _folded(arrangement, own, share)
        return seen, Copy(stored, dtype, arrangement.turns)
    if arrangement.vector and last:
        step = strides[0] if strides else 1
        return (0, step, step), None if strides else Copy(shape, dtype)
    if strides is not None and (seen := _strides.as_batch(batch, own, strides)):
        return seen, None
    if math.prod(own) == 1:
        return _row_major(share, count=1), Copy(shape, dtype)
    return _row_major(share), Copy((*batch, *share), dtype)


def _row_major(share: Shape, count: int | None = None) -> Strides:
    rows, cols, *_ = *share, 1, 1
    return 0 if count == 1 else rows * cols, cols, 1


def _folded(arrangement: Arrangement, batch: Shape, share: Shape) -> tuple[Shape, Strides]:
    """The shape of an array that holds right-hand sides one after another, and its strides."""
    rows, cols = share
    stored = (*batch, cols, rows) if arrangement.turns else (*batch, rows, cols)
    return stored, (0, 1, rows) if arrangement.side_axis == -1 else (0, cols, 1)


def _output(
    framework: EagerFramework, arrangement: Arrangement, share: Shape, name: str, first: bool
) -> _Output:
    batch, dtype = arrangement.batch, framework.dtype(name)
    if arrangement.folds and first:
        stored, strides = _folded(arrangement, batch, share)
        copy = Copy((*batch, *share), dtype, transposed=True) if arrangement.turns else None
        return _Output(stored, name, strides, copy)
    if arrangement.folds:
        return _Output(share, name, _row_major(share), Copy((*batch, *share), dtype))
    return _Output((*batch, *share), name, _row_major(share))


def _column_major(arrangement: Arrangement, share: Shape, name: str) -> _Output:
    """Folded solutions lie in just this way."""
    step = 0 if arrangement.folds else math.prod(share)
    return _Output((*arrangement.batch, *share), name, (step, 1, share[0]))


def forget_plans() -> None:
    CACHE.clear()


def prepare(
    framework: EagerFramework,
    function: Function,
    route: Route,
    with_info: bool,
    operands: Sequence[Any],
) -> Prepared:
    """For any operands with the layouts of these. Raises if they will not do."""
    layouts = [*map(framework.layout, operands)]
    resolved, dtypes, device = _read(framework, function, layouts)
    arrangement = _operands.arrange(resolved, dtypes[0], [tuple(each[1]) for each in layouts])
    narrowed = [*map(_operands.overflows, (_operands.name_of(each[0]) for each in layouts), dtypes)]
    folding = None if arrangement.folds else arrangement.folding
    if folding or any(narrowed):
        inner = functools.partial(prepare, framework, function, route, with_info)
        return _prepare_rewritten(framework, device, narrowed, folding, inner)

    def on_route(route: Route) -> Prepared:
        plan, _ = _planning.plan(resolved, route, dtypes[0], *arrangement.problem, device)
        call = Description(resolved, dtypes, device)
        return _prepare_launch(framework, call, arrangement, plan, with_info, layouts)

    if not _planning.may_wait(resolved, route, dtypes[0], *arrangement.problem, device.platform):
        return on_route(route)

    # Each call asks whether a graph is being captured. Even to plan a route that waits may
    # allocate, and so spoil a capture, so a route is planned only once a call takes it.
    planned = functools.cache(on_route)

    def now() -> Prepared:
        return planned(framework.route_now(function, route, device))

    return Prepared(lambda operands: now().run(operands), lambda: now().route())


def _prepare_rewritten(
    framework: EagerFramework,
    device: Device,
    narrowed: Sequence[bool],
    folding: Folding | None,
    prepare_inner: Callable[[Sequence[Any]], Prepared],
) -> Prepared:
    """A call that the framework's own operations first turn into another, the inner one.

    They convert the operands that are `narrowed` to int32, and fold the right-hand sides.
    """
    inner: Prepared | None = None  # until the first call shows the layouts that they give

    def run(operands: Sequence[Any]) -> Sequence[Any]:
        nonlocal inner
        named = zip(operands, narrowed, strict=True)
        given = [framework.converted(a, "int32") if narrows else a for a, narrows in named]
        between = []
        if folding:
            b = given[-1]
            b = framework.copy(b, Copy((*folding.batch, *b.shape[-2:]), b.dtype))
            given[-1] = framework.through(b, lambda x: folding.join(x, framework.moveaxis))
        inner = inner or prepare_inner(given)
        results = found = inner.run(given)
        if folding:
            x = framework.through(found[0], lambda x: folding.part(x, framework.moveaxis))
            between = [b, x]
            results = [
                framework.copy(a, Copy((*folding.batch, *a.shape[len(folding.batch) :]), a.dtype))
                for a in (x, *found[1:])
            ]
        framework.release([*given, *between, *found], results, device)
        return results

    return Prepared(run, lambda: inner.route() if inner else "")


def _outputs(
    framework: EagerFramework, function: Function, dtype: str, arrangement: Arrangement
) -> list[_Output]:
    shares = _planning.outputs(function, dtype, arrangement.shares)
    outputs = [_output(framework, arrangement, *share, i == 0) for i, share in enumerate(shares)]
    for i in function.column_major:
        outputs[i] = _column_major(arrangement, *shares[i])
    if (seen := _operands.shown_share(function, arrangement, shares[0][0])) != shares[0][0]:
        outputs[0] = outputs[0]._replace(shape=(*arrangement.batch, *seen))
    return outputs


def _prepare_launch(
    framework: EagerFramework,
    call: Description,
    arrangement: Arrangement,
    plan: Any,
    with_info: bool,
    layouts: Sequence[Layout],
) -> Prepared:
    """One run of `plan`, with copies of the operands and outputs that strides cannot describe."""
    function, dtypes, device = call
    inputs = []
    for i, (layout, name) in enumerate(zip(layouts, dtypes, strict=True)):
        strides = _strides_in_place(framework, layout, name)
        inputs.append(_input(arrangement, i, tuple(layout[1]), strides, framework.dtype(name)))
    outputs = _outputs(framework, function, dtypes[0], arrangement)
    launcher = _native.module(device.platform).Launcher(
        plan, [strides for strides, _ in inputs], [output.strides for output in outputs], with_info
    )

    # A call allocates the outputs, then `info` and the workspace if there are any.
    returned = list(range(len(outputs) - function.intermediates))
    if with_info:
        returned.append(len(outputs))
        outputs.append(_output(framework, arrangement, (), "int32", first=False))
    allocations = [
        Allocation(output.shape, framework.dtype(output.dtype), i in function.column_major)
        for i, output in enumerate(outputs)
    ]
    if plan.workspace_bytes:
        allocations.append(Allocation((plan.workspace_bytes,), framework.dtype("uint8"), False))
    allocate = framework.allocator(allocations, layouts[0][3])

    copies_in = [copy for _, copy in inputs]
    copies_out = [(i, outputs[i].copy) for i in returned]
    # The usual case, in which the results are just the arrays that were allocated.
    is_direct = len(returned) == len(allocations) and not any(
        [*copies_in, *(output.copy for output in outputs)]
    )
    copies_operands, launch, address = any(copies_in), launcher.launch, framework.address
    alignments = [*map(_native.module("cpu").input_alignment, dtypes)]
    strictest, on_cpu = max(alignments), device.platform == "cpu"

    @functools.cache
    def realigning(*misaligned: bool) -> Prepared:
        unreadable = [
            (dtype, shape, None if copied else strides, place)
            for (dtype, shape, strides, place), copied in zip(layouts, misaligned, strict=True)
        ]
        return _prepare_launch(framework, call, arrangement, plan, with_info, unreadable)

    def run(operands: Sequence[Any]) -> Sequence[Any]:
        given = operands
        if copies_operands:
            named = zip(operands, copies_in, strict=True)
            given = [a if copy is None else framework.copy(a, copy) for a, copy in named]
        addresses = [*map(address, given)]
        if math.gcd(*addresses) % strictest and any(map(mod, addresses, alignments)):
            return realigning(*map(bool, map(mod, addresses, alignments))).run(operands)
        arrays = allocate()
        addresses += map(address, arrays)
        if on_cpu:
            launch(addresses, 0, framework.threads())
        else:
            launch(addresses, framework.stream(device), 0)
        if is_direct:
            return arrays
        results = [arrays[i] if c is None else framework.copy(arrays[i], c) for i, c in copies_out]
        framework.release([*given, *arrays], results, device)
        return results

    return Prepared(run, lambda: plan.route)
