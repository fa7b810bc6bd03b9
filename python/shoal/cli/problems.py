"""A command's files as flat stacks of matrices that fit each other and the memory."""

import argparse
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import shoal
from shoal.cli import file_options, hermitian, inputs
from shoal.cli.devices import Array, Device
from shoal.cli.operations import Command, Operation
from shoal.cli.terminal import CommandError, tell

Shape = tuple[int, ...]


class Given(NamedTuple):
    name: str  # of the operand
    path: Path
    key: str | None


class Source(NamedTuple):
    name: str
    path: Path
    array: Array
    notes: list[str]  # what the reader skipped or assumed


@dataclass(frozen=True)
class Problems:
    sources: list[Source]
    batch_shape: Shape
    stacks: list[Array]  # one for each source, in one dtype and of one length
    matrices_per_call: int

    @property
    def has_vector(self) -> bool:
        return self.sources[-1].array.ndim == 1


def given_files(command: Command, arguments: argparse.Namespace) -> list[Given]:
    files = [Given("a", arguments.file, arguments.key)]
    for name in (file.name for file in command.files):
        path, key = getattr(arguments, name), getattr(arguments, f"key_{name}")
        if path:
            files.append(Given(name, path, key))
        elif key:
            raise CommandError(
                f"--key-{name} names an array in the file {name.upper()}, and none is given"
            )
    return files


def _extent(shapes: Sequence[Shape], options: Mapping[str, Any]) -> tuple[int, int]:
    """The shorter and longer side of a matrix as large as a problem's inputs or outputs."""
    rows, columns = shapes[0][-2:]
    shorter, longer = sorted((rows, columns))
    long_side = "left" if rows > columns else "right"  # where the polar factor P is the larger
    if options.get("full_matrices") or options.get("side") == long_side:
        shorter = longer
    if options.get("mode") == "complete":
        shorter = rows
    longer = max(longer, *(shape[-2] for shape in shapes))
    return shorter + sum(shape[-1] for shape in shapes[1:]), longer


def _matrices_per_call(extent: tuple[int, int], device: Device) -> int:
    """Enough to fill the device, and few enough that progress moves and scratch stays small."""
    shorter, longer = extent
    by_memory = 2**24 // max(shorter * longer, 1)
    by_time = shoal.get_num_threads() * max(1, 2**25 // (shorter**2 * longer + 200))
    return max(1, by_memory if device.is_gpu else min(by_memory, by_time))


def _as_matrices(shape: Shape) -> Shape:
    return (*shape, 1) if len(shape) == 1 else shape


def _check_stacks(earlier: Sequence[Source], shape: Shape) -> None:
    for source in earlier:
        batch = source.array.shape[:-2]
        try:
            np.broadcast_shapes(batch, shape[:-2])
        except ValueError:
            other = f"{source.name.upper()}'s of {batch}"
            raise CommandError(f"a stack of {shape[:-2]} does not go with {other}") from None


def _check_q(earlier: Sequence[Source], q: Shape) -> None:
    """Raise unless Q has as many rows as A, and as many columns as B, or as A if there is no B."""
    rows, columns = earlier[0].array.shape[-1], earlier[-1].array.shape[-1]
    if q[-2:] != (rows, columns):
        others = " and ".join(source.name.upper() for source in earlier)
        hint = "; is it transposed?" * (q[-2:] == (columns, rows))
        raise CommandError(
            f"expected {rows:,} x {columns:,} to go with {others}, got shape {q}{hint}"
        )


def _check_fit(a: Shape, b: Shape) -> None:
    """Raise unless B, of shape `b`, goes with A."""
    if _as_matrices(b)[-2] != a[-2]:
        hint = _stacking(a, b) or "; is it transposed?" * (b[-1] == a[-2])
        raise CommandError(f"expected {a[-2]:,} rows, as A has, got shape {b}{hint}")


def _stacking(a: Shape, b: Shape) -> str:
    """Advice, if B looks like a vector for each matrix of A."""
    vectors = len(b) > 1 and b == a[:-1]
    return f"; for a vector to each matrix, save B in the shape {(*b, 1)}" * vectors


@dataclass(frozen=True)
class Reader:
    arguments: argparse.Namespace
    operation: Operation
    command: Command
    options: Mapping[str, Any]
    device: Device

    def read(self) -> Problems:
        sources: list[Source] = []
        for name, path, key in given_files(self.command, self.arguments):
            ending = f"-{name}" if sources else ""
            notes: list[str] = []
            sides = name == "b" and self.operation.right_hand_sides
            array = inputs.read_matrices(
                path,
                key,
                partial(self._admit, sources, name),
                square=self.operation.operand.is_square and not sides and name != "q",
                vector=sides,
                ending=ending,
                layout=file_options.layout(self.arguments, ending),
                notes=notes,
            )
            sources.append(Source(name, path, array, notes))
            advice = (
                _stacking(sources[0].array.shape, array.shape) if self._has_rows_of_a(name) else ""
            )
            if advice and array.shape[-2] > 1:
                tell(f"warning: B's last two dimensions are taken for a matrix{advice}")
        general = self.command.general if len(sources) == 1 else None
        dtype = self._working_dtype([source.array.dtype for source in sources])
        arrays = [self._convert(source, dtype, general) for source in sources]
        batch = np.broadcast_shapes(*(x.shape[:-2] for x in arrays))
        stacks = [
            np.broadcast_to(x, (*batch, *x.shape[-2:])).reshape(math.prod(batch), *x.shape[-2:])
            for x in arrays
        ]
        extent = _extent([x.shape for x in arrays], self.options)
        return Problems(sources, batch, stacks, _matrices_per_call(extent, self.device))

    def _working_dtype(self, stored: Sequence[np.dtype]) -> np.dtype:
        return np.result_type(*(inputs.working_dtype(x, self.arguments.precision) for x in stored))

    def _has_rows_of_a(self, name: str) -> bool:
        operation = self.operation
        return name == "b" and (operation.right_hand_sides or operation.operand.is_hermitian)

    def _admit(self, earlier: list[Source], name: str, shape: Shape, stored: np.dtype) -> None:
        arrays = [source.array for source in earlier]
        if name == "q":
            _check_q(earlier, shape)
        elif self._has_rows_of_a(name):
            _check_fit(arrays[0].shape, shape)
        _check_stacks(earlier, shape)
        shapes = [*(x.shape for x in arrays), _as_matrices(shape)]
        self._check_memory(shapes, [*(x.dtype for x in arrays), stored])

    def _check_memory(self, shapes: Sequence[Shape], stored: Sequence[np.dtype]) -> None:
        itemsize, device = self._working_dtype(stored).itemsize, self.device
        count = math.prod(np.broadcast_shapes(*(shape[:-2] for shape in shapes)))
        extent = _extent(shapes, self.options)
        size = count * math.prod(extent)
        in_one_call = min(count, _matrices_per_call(extent, device)) * math.prod(extent)
        # Bytes per entry: the input and two outputs, the workspace, and the check's scratch.
        values_only = self.operation.unit is None
        operands = itemsize * (1 if values_only else 5)
        scratch = itemsize * 4 if values_only else 16 * 5
        needed = size * (stored[0].itemsize + operands) + in_one_call * scratch
        remedy = "with the other --side" if "side" in self.options else "without --full"
        advice = f"; it needs less {remedy}" if extent != _extent(shapes, {}) else ""
        inputs.check_memory(needed, inputs.host_memory(), "this machine", advice)
        if device.is_gpu:
            inputs.check_memory(in_one_call * 2 * operands, device.memory_bytes, device.id, advice)

    def _convert(self, source: Source, dtype: np.dtype, general: str | None) -> Array:
        a, operand = source.array.reshape(_as_matrices(source.array.shape)), self.operation.operand
        if not operand.is_hermitian:
            return inputs.convert(a, dtype)
        if self.arguments.triangle:  # first, since the other triangle may hold anything
            return inputs.convert(hermitian.mirror(a, self.arguments.triangle), dtype)
        try:
            return hermitian.reconcile(inputs.convert(a, dtype), a.dtype, general)
        except CommandError as error:
            raise CommandError(f"{inputs.name_of(source.path)}: {error}") from error
