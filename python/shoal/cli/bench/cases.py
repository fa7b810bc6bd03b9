"""The operations, types and shapes that are timed."""

import argparse
import itertools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from shoal.cli.devices import Device
from shoal.cli.operations import FUNCTIONS, OPERATIONS, Operand

DTYPES = ("float32", "float64", "complex64", "complex128")

_ORDERS = (3, 8, 16, 32, 64, 128)
_ENTRIES_TO_FILL_A_GPU = 2**22
# With only one or two waves of blocks on the GPU, a sweep would show steps from wave quantization.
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
    rhs: int | str | None = None  # a count, or "n" for as many as the matrices have columns

    @property
    def right_hand_sides(self) -> int:
        return self.shape.columns if self.rhs == "n" else int(self.rhs or 0)

    def __str__(self) -> str:
        return f"{self.op} {self.dtype} {self.shape}{f' rhs {self.rhs}' if self.rhs else ''}"


_GENERAL_EIGENPROBLEMS = ("eig", "eigvals", "schur", "hessenberg")
# Shapes from applications, each timed in the type that it has there.
_APPLICATIONS = [
    Case(op, dtype, Shape(*shape), rhs)
    for ops, dtype, shape, rhs in (
        (_GENERAL_EIGENPROBLEMS, "complex64", (243, 100, 100), None),
        (_GENERAL_EIGENPROBLEMS, "complex128", (243, 100, 100), None),
        (("eigh", "eigvalsh"), "float32", (500, 100, 100), None),
        (("eigh", "eigvalsh"), "complex128", (1024, 40, 40), None),
        (("svd", "svdvals"), "float32", (1000, 60, 3), None),
        (("svd", "svdvals"), "float32", (300, 900, 100), None),
        (("qr",), "float32", (10000, 256, 32), None),
        (("solve_triangular",), "float32", (1, 3, 3), 10**6),
    )
    for op in ops
]

# The functions and equations have these cases in place of the default shapes: (dtype, batch, n).
_BY_SCHUR_FORM = ("float64", 65536, 4), ("float64", 4096, 32), ("float64", 256, 128)
_FUNCTION_CASES = {
    **dict.fromkeys(FUNCTIONS, _BY_SCHUR_FORM),
    "expm": (
        ("float32", 262144, 3),
        ("complex128", 65536, 4),
        ("float32", 65536, 8),
        ("complex64", 16384, 16),
        ("float64", 4096, 32),
        ("complex128", 4096, 32),
        ("float32", 1024, 64),
        ("complex128", 1024, 64),
        ("float64", 256, 128),
        ("complex128", 16, 512),
    ),
    "expm_gradient": (
        ("float32", 262144, 3),
        ("complex64", 16384, 16),
        ("float64", 4096, 32),
        ("complex128", 4096, 32),
        ("float64", 256, 128),
    ),
    "powmh": (
        ("float32", 262144, 3),
        ("float32", 16384, 16),
        ("float64", 4096, 32),
        ("float32", 1024, 64),
    ),
    "powmh_gradient": (("float32", 262144, 3), ("float32", 16384, 16), ("float32", 1024, 64)),
    "polar": (("float32", 262144, 3), ("float32", 16384, 16), ("float32", 16, 768)),
}

FULL_OPS = ("eig", "eigh", "svd", "qr", "qrp", "lu", "cholesky", "solve")
_LARGE_SHAPES = Shape(64, 256, 256), Shape(16, 512, 512), Shape(1, 1024, 1024)
# In some types only, since a peer may take seconds for each.
_LARGEST = [
    Case(op, dtype, Shape(*shape))
    for ops, dtype, shape in (
        (("eig", "eigh", "svd", "qr", "qrp", "lu", "cholesky"), "float64", (1, 4096, 4096)),
        (("eigh", "qr", "lu", "cholesky"), "float32", (1, 4096, 4096)),
        (("eigh",), "float32", (16, 1024, 1024)),
        (("svd",), "complex128", (1, 400, 400)),
        (("qr", "cholesky"), "float32", (640, 512, 512)),
        (("lu",), "float32", (4096, 256, 256)),
    )
    for op in ops
]


def parse_rhs(text: str) -> int | str:
    if not re.fullmatch(r"n|[1-9]\d*", text):
        raise argparse.ArgumentTypeError(f"expected a positive count or n, got {text!r}")
    return text if text == "n" else int(text)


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


def sweep_shapes(orders: Sequence[range], batches: Sequence[int], device: Device) -> list[Shape]:
    """Largest first: the part of a batch that a slow peer got is then safe for the next size."""
    descending = sorted(set(itertools.chain(*orders)), reverse=True)
    entries = _ENTRIES_IN_A_SWEEP if device.is_gpu else _ENTRIES_TO_FILL_A_GPU
    given = [Shape(batch, n, n) for batch in dict.fromkeys(batches) for n in descending]
    return given or [_filling(n, device, entries) for n in descending]


def _function_cases(op: str, dtypes: Sequence[str] | None, device: Device) -> list[Case]:
    cases = (
        Case(op, dtype, _share(Shape(batch, n, n), device))
        for usual, batch, n in _FUNCTION_CASES[op]
        for dtype in dtypes or [usual]
    )
    return list(dict.fromkeys(cases))


def choose_cases(
    ops: Sequence[str],
    dtypes: Sequence[str] | None,
    shapes: Sequence[Shape] | None,
    device: Device,
    rhs: Sequence[int | str] = (1,),
) -> list[Case]:
    """Cases with the same input are adjacent. A shape goes to the operations that take it."""
    functions = [op for op in ops if op in FUNCTIONS and not shapes]
    cases = [case for op in functions for case in _function_cases(op, dtypes, device)]
    for operand in Operand:
        chosen = [op for op in ops if OPERATIONS[op].operand is operand and op not in functions]
        usual = ("float32", "float64", *["complex128"] * (operand is Operand.SQUARE))
        cases += [
            Case(op, dtype, shape, count)
            for dtype in dtypes or usual
            for shape in shapes or [_filling(n, device) for n in _ORDERS]
            for op in chosen
            for count in (rhs if OPERATIONS[op].right_hand_sides else [None])
            if shape.rows == shape.columns or not operand.is_square
        ]
        cases += [
            case._replace(shape=_share(case.shape, device))
            for case in (() if shapes else _APPLICATIONS)
            if case.op in chosen and case.dtype in (dtypes or DTYPES)
        ]
    return cases


def large_cases(device: Device) -> list[Case]:
    """What a full run adds to the default shapes."""
    return [*choose_cases(FULL_OPS, None, _LARGE_SHAPES, device), *_LARGEST] * device.is_gpu
