"""The operations, types and shapes that are timed."""

import argparse
import itertools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from shoal.cli.devices import Device
from shoal.cli.operations import OPERATIONS, Operand

DTYPES = ("float32", "float64", "complex64", "complex128")

_ORDERS = (3, 8, 16, 32, 64, 128)
_ENTRIES_TO_FILL_A_GPU = 2**22
# With one or two rounds of matrices on the GPU, a step would show the rounding of that count.
_ENTRIES_IN_A_SWEEP = 2**24
_LARGEST_BATCH = 2**18
_CPU_SHARE = 32


class Shape(NamedTuple):
    batch: int
    rows: int
    columns: int

    def __str__(self) -> str:
        return "x".join(map(str, self))


class Case(NamedTuple):
    op: str
    dtype: str
    shape: Shape


_DEFAULT_DTYPES = {
    Operand.SQUARE: ("float32", "float64", "complex128"),
    Operand.HERMITIAN: ("float32", "float64"),
    Operand.RECTANGULAR: ("float32", "float64"),
}
# Shapes from applications, each timed in the type that it has there.
_APPLICATIONS = {
    Operand.SQUARE: (("complex64", Shape(243, 100, 100)), ("complex128", Shape(243, 100, 100))),
    Operand.HERMITIAN: (("float32", Shape(500, 100, 100)), ("complex128", Shape(1024, 40, 40))),
    Operand.RECTANGULAR: (("float32", Shape(1000, 60, 3)), ("float32", Shape(300, 900, 100))),
}


def parse_shape(text: str) -> Shape:
    sizes = text.lower().split("x")
    if len(sizes) not in (2, 3) or not all(size.isdecimal() and int(size) for size in sizes):
        raise argparse.ArgumentTypeError(f"expected a shape like 4096x32x32 or 64x64, got {text!r}")
    return Shape(*[1, *map(int, sizes)][-3:])


def parse_orders(text: str) -> range:
    if match := re.fullmatch(r"([1-9]\d{0,4})(?:-([1-9]\d{0,4})(?::([1-9]\d*))?)?", text):
        first, last, step = match.groups()
        if orders := range(int(first), int(last or first) + 1, int(step or 1)):
            return orders
    raise argparse.ArgumentTypeError(f"expected sizes like 32, 1-128 or 8-128:8, got {text!r}")


def _share(shape: Shape, device: Device) -> Shape:
    return shape if device.is_gpu else shape._replace(batch=math.ceil(shape.batch / _CPU_SHARE))


def _filling(n: int, device: Device, entries: int = _ENTRIES_TO_FILL_A_GPU) -> Shape:
    batch = min(max(entries // n**2, 1), _LARGEST_BATCH)
    return _share(Shape(batch, n, n), device)


def sweep_shapes(orders: Sequence[range], batch: int | None, device: Device) -> list[Shape]:
    """Largest first: the part of a batch that a slow peer got is then safe for the next size."""
    descending = sorted(set(itertools.chain(*orders)), reverse=True)
    entries = _ENTRIES_IN_A_SWEEP if device.is_gpu else _ENTRIES_TO_FILL_A_GPU
    return [Shape(batch, n, n) if batch else _filling(n, device, entries) for n in descending]


def choose_cases(
    ops: Sequence[str], dtypes: Sequence[str] | None, shapes: Sequence[Shape] | None, device: Device
) -> list[Case]:
    """Cases with the same input are adjacent. A shape goes to the operations that take it."""
    cases = []
    for operand in Operand:
        usual = shapes or [_filling(n, device) for n in _ORDERS]
        pairs = list(itertools.product(dtypes or _DEFAULT_DTYPES[operand], usual))
        for dtype, shape in () if shapes else _APPLICATIONS[operand]:
            if dtype in (dtypes or DTYPES):
                pairs.append((dtype, _share(shape, device)))
        cases += [
            Case(op, dtype, shape)
            for (dtype, shape), op in itertools.product(pairs, ops)
            if OPERATIONS[op].operand is operand
            and (shape.rows == shape.columns or not operand.is_square)
        ]
    return cases
