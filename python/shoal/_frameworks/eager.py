"""A call on arrays that have an address: the framework allocates, and the core runs at once."""

import abc
import functools
import math
from collections.abc import Callable, Hashable, Sequence
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from shoal import _native, _operands, _planning
from shoal._folding import Folding
from shoal._frameworks import strides as _strides
from shoal._frameworks.base import Description, Framework, require_one_device
from shoal._frameworks.strides import Strides
from shoal._native import Device
from shoal._operands import Arrangement
from shoal._planning import Function, Route, Shape

Layout = tuple[Any, Shape, Shape | None, Hashable, int]
"""An array's dtype, shape, strides and device, in its framework's terms, and its address modulo 8.

The strides are None if the memory does not hold the values as they are.
"""


class Copy(NamedTuple):
    """A row-major copy of an array, or of its matrices' transposes, broadcast to `shape`."""

    shape: Shape
    dtype: Any
    transposed: bool = False


class EagerFramework(Framework):
    """The defaults suit arrays that have NumPy's dtypes and strides.

    A small kernel takes no longer than its call. So whatever follows from the operands' layouts
    is worked out once, by `_prepare`, and a call only allocates and passes addresses.
    """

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

    def blueprint(self, shape: Shape, dtype: Any, place: Any, by_columns: bool) -> tuple[Any, ...]:
        """The arguments for `empty`. Only PyTorch asks for matrices `by_columns`."""
        return shape, dtype, place

    empty: Callable[..., Any]
    """A new array."""

    address: Callable[..., int]
    """Of an array's first element."""

    @abc.abstractmethod
    def copy(self, a: Any, copy: Copy) -> Any:
        """On the same device and the current stream."""

    def stream(self, device: Device) -> int:
        return 0

    moveaxis: Callable[..., Any] = staticmethod(np.moveaxis)

    def threads(self, device: Device) -> int:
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

    def release(self, temporaries: Sequence[Any], results: Sequence[Any], device: Device) -> None:
        """Called once the work is enqueued. A stream-ordered allocator needs nothing more."""

    def remember(self, key: Hashable, operands: Sequence[Any], prepared: "Prepared") -> None:
        """A framework that has a `repeat` may keep this among the `recent_calls(key)`."""

    def describe(self, function: Function, operands: Sequence[Any]) -> Description:
        return _read(self, function, [*map(self.layout, operands)])

    def call(
        self, function: Function, backend: str | None, operands: Sequence[Any], with_info: bool
    ) -> Sequence[Any]:
        route = _planning.choose_route(function, backend)
        layouts = [*map(self.layout, operands)]
        prepared = _prepare_unless_it_may_wait(self, function, route, with_info, *layouts)
        if isinstance(prepared, Rewriting):
            return self._rewritten(prepared, function, backend, operands, with_info)
        if isinstance(prepared, Device):
            route = self.route_now(function, route, prepared)
            prepared = _prepare(self, function, route, with_info, *layouts)
        else:
            self.remember((self, function, route, with_info, len(operands)), operands, prepared)
        launch, device, blueprints, detour = prepared
        arrays = [*starmap(self.empty, blueprints)]
        if detour is None:
            launch(
                [*map(self.address, (*operands, *arrays))],
                self.stream(device),
                self.threads(device),
            )
            return arrays

        given = zip(operands, detour.inputs, strict=True)
        inputs = [a if copy is None else self.copy(a, copy) for a, copy in given]
        launch([*map(self.address, (*inputs, *arrays))], self.stream(device), self.threads(device))
        results = [
            arrays[i] if copy is None else self.copy(arrays[i], copy) for i, copy in detour.results
        ]
        lasting = {*map(id, operands), *map(id, results)}
        self.release([a for a in (*inputs, *arrays) if id(a) not in lasting], results, device)
        return results

    def _rewritten(
        self,
        how: "Rewriting",
        function: Function,
        backend: str | None,
        operands: Sequence[Any],
        with_info: bool,
    ) -> Sequence[Any]:
        named = zip(operands, how.narrowed, strict=True)
        given = [self.converted(a, "int32") if narrows else a for a, narrows in named]
        if folding := how.folding:
            b = self.copy(given[-1], Copy((*folding.batch, *given[-1].shape[-2:]), given[-1].dtype))
            given[-1] = self.through(b, lambda x: folding.join(x, self.moveaxis))
        results = found = [*EagerFramework.call(self, function, backend, given, with_info)]
        if folding:
            x, depth = (
                self.through(found[0], lambda x: folding.part(x, self.moveaxis)),
                len(folding.batch),
            )
            results = [
                self.copy(a, Copy((*folding.batch, *a.shape[depth:]), a.dtype))
                for a in (x, *found[1:])
            ]
        self.release([*given, *found], results, how.device)
        return results


class Rewriting(NamedTuple):
    """A call that the framework's own operations must first turn into another."""

    device: Device
    narrowed: list[bool]
    """For each operand: whether it holds integers that are too wide."""
    folding: Folding | None


class Detour(NamedTuple):
    """What a call has to do if the core's arrays are not just the operands and the results."""

    inputs: list[Copy | None]
    results: list[tuple[int, Copy | None]]
    """The allocated array that each result is, or is a copy of."""


class Prepared(NamedTuple):
    launch: Callable[[list[int], int, int], None]
    device: Device
    blueprints: list[tuple[Any, ...]]
    """For the outputs, then for `info` and the workspace if there are any."""
    detour: Detour | None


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
    dtype, shape, strides, _, misalignment = layout
    alignment = _native.module("cpu").input_alignment(name)
    if strides is None or dtype != framework.dtype(name) or misalignment % alignment:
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


def _by_columns(arrangement: Arrangement, share: Shape, name: str) -> _Output:
    """Folded solutions lie in just this way."""
    step = 0 if arrangement.folds else math.prod(share)
    return _Output((*arrangement.batch, *share), name, (step, 1, share[0]))


@functools.lru_cache(maxsize=1024)
def _prepare_unless_it_may_wait(
    framework: EagerFramework, function: Function, route: Route, with_info: bool, *layouts: Layout
) -> Prepared | Rewriting | Device:
    """Otherwise the GPU, which has to be asked at each call whether it is capturing.

    Even to plan such a route may allocate, and so spoil a capture.
    """
    function, dtypes, device = _read(framework, function, layouts)
    arrangement = _operands.arrange(function, dtypes[0], [tuple(each[1]) for each in layouts])
    narrowed = [*map(_operands.overflows, (_operands.name_of(each[0]) for each in layouts), dtypes)]
    folding = None if arrangement.folds else arrangement.folding
    if folding or any(narrowed):
        return Rewriting(device, narrowed, folding)
    if device.platform != "cpu" and _planning.may_wait(
        function, route, dtypes[0], *arrangement.problem, device.platform
    ):
        return device
    return _prepare(framework, function, route, with_info, *layouts)


@functools.lru_cache(maxsize=1024)
def recent_calls(key: Hashable) -> list[Any]:
    return []


def forget_plans() -> None:
    recent_calls.cache_clear()
    _prepare_unless_it_may_wait.cache_clear()
    _prepare.cache_clear()


@functools.lru_cache(maxsize=1024)
def _prepare(
    framework: EagerFramework, function: Function, route: Route, with_info: bool, *layouts: Layout
) -> Prepared:
    function, dtypes, device = _read(framework, function, layouts)
    shapes = [tuple(layout[1]) for layout in layouts]
    arrangement = _operands.arrange(function, dtypes[0], shapes)
    plan, _ = _planning.plan(function, route, dtypes[0], *arrangement.problem, device)

    inputs = []
    for i, (layout, name) in enumerate(zip(layouts, dtypes, strict=True)):
        strides = _strides_in_place(framework, layout, name)
        inputs.append(_input(arrangement, i, shapes[i], strides, framework.dtype(name)))
    shares = _planning.outputs(function, dtypes[0], arrangement.shares)
    outputs = [_output(framework, arrangement, *share, i == 0) for i, share in enumerate(shares)]
    for i in function.column_major:
        outputs[i] = _by_columns(arrangement, *shares[i])
    if (seen := _operands.shown_share(function, arrangement, shares[0][0])) != shares[0][0]:
        outputs[0] = outputs[0]._replace(shape=(*arrangement.batch, *seen))
    launcher = _native.module(device.platform).Launcher(
        plan, [strides for strides, _ in inputs], [output.strides for output in outputs], with_info
    )

    shown = list(range(len(outputs) - function.intermediates))
    if with_info:
        shown.append(len(outputs))
        outputs.append(_output(framework, arrangement, (), "int32", first=False))
    arrays = [(output.shape, output.dtype) for output in outputs]
    if plan.workspace_bytes:
        arrays.append(((plan.workspace_bytes,), "uint8"))
    place = layouts[0][3]
    blueprints = [
        framework.blueprint(size, framework.dtype(name), place, i in function.column_major)
        for i, (size, name) in enumerate(arrays)
    ]

    detour = Detour([copy for _, copy in inputs], [(i, outputs[i].copy) for i in shown])
    direct = len(shown) == len(arrays) and not any([*detour.inputs, *(o.copy for o in outputs)])
    return Prepared(launcher.launch, device, blueprints, None if direct else detour)
