"""Runs an operation of the core on flat stacks of NumPy's.

A program that selects matrices by their values has a new batch size in every call. The cache of
eager calls would take over 100 microseconds for each. So only what does not depend on that size is
kept here, and each call is planned anew, in 4.
"""

import functools
import math
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal import _declining, _native, _planning
from shoal._ledger import Left
from shoal._planning import Function, Shape
from shoal.numpy import _internals

Stack = NDArray[Any]
"""Its first axis is the whole batch."""


class _Thread(threading.local):
    route = ""
    """That of the latest run."""


thread = _Thread()


class _Layouts(NamedTuple):
    dtype: str
    outputs: list[tuple[Shape, np.dtype[Any]]]
    """One matrix's share of each, and of `info`."""
    input_strides: list[tuple[int, int, int]]
    output_strides: list[tuple[int, int, int]]
    shown: int
    """The number of outputs that are not intermediate."""


def _row_major(share: Shape) -> tuple[int, int, int]:
    return math.prod(share), share[1] if len(share) == 2 else 1, 1


@functools.lru_cache(maxsize=512)
def _layouts(function: Function, dtype: np.dtype[Any], *shares: Shape) -> _Layouts:
    outputs = _planning.outputs(function, dtype.name, shares)
    return _Layouts(
        dtype.name,
        [(share, np.dtype(name)) for share, name in [*outputs, ((), "int32")]],
        [*map(_row_major, shares)],
        [_row_major(share) for share, _ in outputs],
        len(outputs) - function.intermediates,
    )


def _plan(function: Function, dtype: str, count: int, shares: Sequence[Shape]) -> Any:
    core = _native.module("cpu")
    if core.default_backend():
        route = _planning.choose_route(function, None)
        return _planning.plan(function, route, dtype, count, shares, _native.CPU)[0]
    options = dict(function.options)
    return core.Problem(function.operation, options, dtype, count, shares, "auto").plan(0)


def run(operation: str, /, *operands: Stack, **options: Any) -> list[Stack]:
    """The outputs and then `info`, for operands of one length and the dtypes that the core reads.

    An operand whose first stride is 0 is read once for the whole batch.
    """
    core, count = _native.module("cpu"), len(operands[0])
    function = Function(operation, operation, tuple(options.items()))
    shares = [a.shape[1:] for a in operands]
    layouts = _layouts(function, operands[0].dtype, *shares)
    inputs, strides = [], []
    for a, (step, row, column) in zip(operands, layouts.input_strides, strict=True):
        if not a.strides[0]:
            a, step = a[:1], 0
        flags = a.flags
        inputs.append(a if flags.c_contiguous and flags.aligned else a.copy())
        strides.append((step, row, column))
    arrays = [np.empty((count, *share), dtype) for share, dtype in layouts.outputs]
    try:
        plan = _plan(function, layouts.dtype, count, shares)
        workspace = [np.empty(plan.workspace_bytes, np.uint8)] if plan.workspace_bytes else []
        addresses = [*map(core.host_address, inputs + arrays + workspace)]
        launcher = core.Launcher(plan, strides, layouts.output_strides, True)
        launcher.launch(addresses, 0, _internals.blas_thread_counter()())
    except RuntimeError as error:
        _declining.warn_once(f"shoal leaves a call to NumPy or SciPy: {error}")
        raise Left(str(error)) from None
    thread.route = plan.route
    del arrays[layouts.shown : -1]
    return arrays
