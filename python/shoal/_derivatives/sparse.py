"""Derivatives of the sparse operations. An entry that is skipped has none."""

from collections.abc import Sequence
from typing import Any

from shoal import _operands
from shoal._derivatives.call import Call


def _sides(call: Call) -> dict[str, int]:
    return {"rows": call.option("rows"), "cols": call.option("cols")}


def _places(call: Call) -> tuple[Any, Any, Any]:
    """Each entry's row and column, zero if it is outside the matrix, and whether it is inside."""
    data, row, col = call.inputs[:3]
    if call.function.operation.startswith("csr"):
        row, col = call.run("csr_tocoo", col, entries=data.shape[-1], **_sides(call)), row
    inside = (row >= 0) & (row < call.option("rows")) & (col >= 0) & (col < call.option("cols"))
    return call.xp.where(inside, row, 0), call.xp.where(inside, col, 0), inside


def _widened(call: Call, a: Any) -> Any:
    return call.cast(a, "float32") if _operands.name_of(a.dtype) in _operands.NARROW_DTYPES else a


def matmul(call: Call, gy: Any) -> Sequence[Any]:
    *matrix, x = call.inputs
    transpose, gdata, gx = call.option("transpose"), None, None
    if call.wanted[0] and x.shape[-2] == 0:
        gdata = call.xp.zeros_like(matrix[0])
    elif call.wanted[0]:
        row, col, inside = _places(call)
        left = call.take(_widened(call, gy), col if transpose else row, -2)
        right = call.take(_widened(call, x), row if transpose else col, -2)
        # Before the product, so that a NaN that no entry meets does no harm.
        terms = left * call.xp.where(inside[..., None], right.conj(), 0)
        gdata = call.xp.where(inside, terms.sum(-1), 0)
    if call.wanted[3]:
        flipped = call.function.with_options(transpose=not transpose)
        gx = call.evaluate(flipped, (*matrix, gy.conj()))[0].conj()
    return gdata, None, None, gx


def todense(call: Call, ga: Any) -> Sequence[Any]:
    row, col, inside = _places(call)
    flat = _widened(call, ga).reshape(*ga.shape[:-2], 1, ga.shape[-2] * ga.shape[-1])
    place = call.cast(row, "int64") * ga.shape[-1] + col
    return (call.xp.where(inside, call.take(flat, place, -1)[..., 0, :], 0),)


def fromdense(call: Call, gdata: Any, *_: Any) -> Sequence[Any]:
    rows, cols = call.inputs[0].shape[-2:]
    operation = call.function.operation.replace("from", "to")
    return (call.run(operation, gdata, *call.outputs[1:3], rows=rows, cols=cols),)


def tocsr(call: Call, gdata: Any, *_: Any) -> Sequence[Any]:
    row, rows = call.inputs[1], call.option("rows")
    order = call.xp.argsort(call.xp.where((row >= 0) & (row < rows), row, rows), stable=True)
    stored = _widened(call, gdata)[..., None, :]
    return (call.take(stored, call.xp.argsort(order), -1)[..., 0, :],)
