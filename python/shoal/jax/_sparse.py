"""What the primitives of jax.experimental.sparse are in shoal's terms, as in _dense.py."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from shoal import sparse
from shoal._ledger import Left
from shoal._planning import Function, Shape
from shoal.jax._primitive import stand_in
from shoal.sparse._foreign import wrap_negative_indices


def _matrix(form: Any, arrays: Sequence[Any], shape: Shape) -> Any:
    if any(map(jax.export.is_symbolic_dim, shape[-2:])):
        raise Left("a symbolic size")
    return wrap_negative_indices(form.of(arrays, tuple(map(int, shape[-2:]))))


def _multiply(a: Any, x: Any, transpose: bool) -> Any:
    return stand_in(a.product(bool(transpose), False), (*a.arrays, x))[0]


def _todense(a: Any) -> Sequence[Any]:
    return stand_in(a.function("todense", "todense"), a.arrays)


def _csr_todense(*arrays: Any, shape: Shape) -> Sequence[Any]:
    return _todense(_matrix(sparse.CSR, arrays, shape))


def _coo_todense(*arrays: Any, spinfo: Any) -> Sequence[Any]:
    return _todense(_matrix(sparse.COO, arrays, spinfo.shape))


def _csr_product(*operands: Any, shape: Shape, transpose: bool) -> Sequence[Any]:
    return (_multiply(_matrix(sparse.CSR, operands[:3], shape), operands[3], transpose),)


def _coo_product(*operands: Any, spinfo: Any, transpose: bool) -> Sequence[Any]:
    return (_multiply(_matrix(sparse.COO, operands[:3], spinfo.shape), operands[3], transpose),)


def _fromdense(form: str, a: Any, *, nse: Any, index_dtype: Any) -> Sequence[Any]:
    if jax.export.is_symbolic_dim(nse):
        raise Left("a symbolic size")
    wide = jax.dtypes.canonicalize_dtype(index_dtype).itemsize == 8
    options = ("entries", int(nse)), ("index_dtype", "int64" if wide else "int32")
    data, *indices, count = stand_in(Function("fromdense", f"{form}_fromdense", options), (a,))
    if form == "coo":  # JAX pads it at (0, 0)
        indices = [jnp.where(jnp.arange(nse, dtype=count.dtype) < count, i, 0) for i in indices]
    return data, *(i.astype(jax.dtypes.canonicalize_dtype(index_dtype)) for i in indices)


def _dot_general(a: Any, shape: Shape, x: Any, dimension_numbers: Any, result_dtype: Any) -> Any:
    """A batch of matrices times one dense operand, or one each."""
    (own, other), (own_batch, other_batch) = (map(tuple, pair) for pair in dimension_numbers)
    depth = len(shape) - 2
    plain = len(own) == 1 and own[0] >= depth and own_batch == tuple(range(len(own_batch)))
    if not plain or a.data.ndim != depth + 1 or result_dtype not in (None, x.dtype):
        raise Left("not a plain product")
    free = [axis for axis in range(x.ndim) if axis not in (*other, *other_batch)]
    x = x.transpose(*other_batch, *other, *free)
    columns = x.shape[len(other_batch) + 1 :]
    lined_up = (*x.shape[: len(other_batch)], *[1] * (depth - len(own_batch)))
    x = x.reshape(*lined_up, shape[own[0]], math.prod(columns))
    y = _multiply(a, x, transpose=own[0] == depth)
    return jnp.broadcast_to(y, (*shape[:-2], *y.shape[-2:])).reshape(
        *shape[:-2], y.shape[-2], *columns
    )


def _bcoo_dot_general(
    data: Any,
    indices: Any,
    x: Any,
    *,
    dimension_numbers: Any,
    preferred_element_type: Any,
    lhs_spinfo: Any,
) -> Sequence[Any]:
    shape = lhs_spinfo.shape
    if indices.shape[-1] != 2 or indices.ndim != len(shape):
        raise Left("not a plain product")
    places = [indices[..., axis] for axis in (-2, -1)]
    a = _matrix(sparse.COO, (data, *places), shape)
    return (_dot_general(a, shape, x, dimension_numbers, preferred_element_type),)


def _bcsr_dot_general(
    *operands: Any, dimension_numbers: Any, preferred_element_type: Any, lhs_spinfo: Any
) -> Sequence[Any]:
    shape = lhs_spinfo.shape
    if operands[1].ndim != len(shape) - 1:
        raise Left("not a plain product")
    a = _matrix(sparse.CSR, operands[:3], shape)
    return (_dot_general(a, shape, operands[3], dimension_numbers, preferred_element_type),)


STAND_INS: dict[str, Callable[..., Sequence[Any]]] = {
    "csr_todense": _csr_todense,
    "csr_fromdense": functools.partial(_fromdense, "csr"),
    "csr_matvec": _csr_product,
    "csr_matmat": _csr_product,
    "coo_todense": _coo_todense,
    "coo_fromdense": functools.partial(_fromdense, "coo"),
    "coo_matvec": _coo_product,
    "coo_matmat": _coo_product,
    "bcoo_dot_general": _bcoo_dot_general,
    "bcsr_dot_general": _bcsr_dot_general,
}
