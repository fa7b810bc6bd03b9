"""A command's one or two files as flat stacks of matrices that fit each other and the memory."""

import argparse
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import shoal
from shoal.cli import hermitian, inputs
from shoal.cli.devices import Array, Device
from shoal.cli.operations import Operand, Operation
from shoal.cli.terminal import CommandError, tell

Shape = tuple[int, ...]


class Source(NamedTuple):
    path: Path
    array: Array


@dataclass(frozen=True)
class Problems:
    sources: list[Source]
    batch_shape: Shape
    stacks: list[Array]  # A's, and B's if there is one, in one dtype and of one length
    matrices_per_call: int

    @property
    def has_vector(self) -> bool:
        return self.sources[-1].array.ndim == 1


def _extent(shapes: Sequence[Shape], options: Mapping[str, Any]) -> tuple[int, int]:
    """The shorter and longer side of a matrix as large as a problem's inputs or outputs."""
    rows, columns = shapes[0][-2:]
    shorter, longer = sorted((rows, columns))
    if options.get("full_matrices"):
        shorter = longer
    if options.get("mode") == "complete":
        shorter = rows
    return shorter + sum(shape[-1] for shape in shapes[1:]), longer


def _matrices_per_call(extent: tuple[int, int], device: Device) -> int:
    """Enough to fill the device, and few enough that progress moves and scratch stays small."""
    shorter, longer = extent
    by_memory = 2**24 // max(shorter * longer, 1)
    by_time = shoal.get_num_threads() * max(1, 2**25 // (shorter**2 * longer + 200))
    return max(1, by_memory if device.is_gpu else min(by_memory, by_time))


def _as_matrices(shape: Shape) -> Shape:
    return (*shape, 1) if len(shape) == 1 else shape


def _check_fit(a: Shape, b: Shape) -> None:
    """Raise unless B, of shape `b`, goes with A."""
    rows = _as_matrices(b)[-2]
    vectors = len(b) > 1 and b == a[:-1]
    stacking = f"for a vector to each matrix, save B in the shape {(*b, 1)}"
    if rows != a[-2]:
        hint = f"; {stacking}" if vectors else "; is it transposed?" * (b[-1] == a[-2])
        raise CommandError(f"expected {a[-2]:,} rows, as A has, got shape {b}{hint}")
    try:
        np.broadcast_shapes(a[:-2], b[:-2])
    except ValueError:
        raise CommandError(f"a stack of {b[:-2]} does not go with A's of {a[:-2]}") from None
    if vectors and rows > 1:
        tell(f"warning: B's last two dimensions are taken for a matrix; {stacking}")


@dataclass(frozen=True)
class Reader:
    arguments: argparse.Namespace
    operation: Operation
    options: Mapping[str, Any]
    device: Device

    def read(self) -> Problems:
        arguments, sides = self.arguments, self.operation.right_hand_sides
        square = self.operation.operand.is_square
        a = inputs.read_matrices(arguments.file, arguments.key, self._admit_a, square=square)
        sources = [Source(arguments.file, a)]
        if arguments.b:
            admit = partial(self._admit_b, a)
            b = inputs.read_matrices(
                arguments.b, arguments.key_b, admit, square=not sides, vector=sides, flag="--key-b"
            )
            sources.append(Source(arguments.b, b))
        elif arguments.key_b:
            raise CommandError("--key-b names an array in the file B, and none is given")
        dtype = self._working_dtype([source.array.dtype for source in sources])
        arrays = [self._convert(source, dtype) for source in sources]
        batch = np.broadcast_shapes(*(x.shape[:-2] for x in arrays))
        stacks = [
            np.broadcast_to(x, (*batch, *x.shape[-2:])).reshape(math.prod(batch), *x.shape[-2:])
            for x in arrays
        ]
        extent = _extent([x.shape for x in arrays], self.options)
        return Problems(sources, batch, stacks, _matrices_per_call(extent, self.device))

    def _working_dtype(self, stored: Sequence[np.dtype]) -> np.dtype:
        return np.result_type(*(inputs.working_dtype(x, self.arguments.precision) for x in stored))

    def _admit_a(self, shape: Shape, stored: np.dtype) -> None:
        self._check_memory([shape], [stored])

    def _admit_b(self, a: Array, shape: Shape, stored: np.dtype) -> None:
        _check_fit(a.shape, shape)
        self._check_memory([a.shape, _as_matrices(shape)], [a.dtype, stored])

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
        advice = "; it needs less without --full" if extent != _extent(shapes, {}) else ""
        inputs.check_memory(needed, inputs.host_memory(), "this machine", advice)
        if device.is_gpu:
            inputs.check_memory(in_one_call * 2 * operands, device.memory_bytes, device.id, advice)

    def _convert(self, source: Source, dtype: np.dtype) -> Array:
        a, operand = source.array.reshape(_as_matrices(source.array.shape)), self.operation.operand
        if not operand.is_hermitian:
            return inputs.convert(a, dtype)
        if self.arguments.triangle:  # first, since the other triangle may hold anything
            return inputs.convert(hermitian.mirror(a, self.arguments.triangle), dtype)
        instead = None if self.arguments.b else "eig" if operand is Operand.HERMITIAN else "lu"
        try:
            return hermitian.reconcile(inputs.convert(a, dtype), a.dtype, instead)
        except CommandError as error:
            raise CommandError(f"{source.path}: {error}") from error
