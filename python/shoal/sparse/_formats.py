"""The three formats, and the conversions between them and dense matrices."""

import abc
import operator
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Self, overload

import numpy as np

from shoal import _operands
from shoal._dispatch import apply
from shoal._frameworks import framework_of
from shoal._frameworks.numpy_arrays import refuse_lists_of_arrays
from shoal._planning import Function, Shape
from shoal._typing import Array, Held, Like, Off, On


class _Arrays(NamedTuple):
    data: Any
    first: Any
    second: Any


class _Counted(NamedTuple):
    data: Any
    first: Any
    second: Any
    nonzeros: Any


def _size(caller: str, name: str, value: Any) -> int:
    if not (hasattr(value, "__index__") and 0 <= value < 2**54):
        raise ValueError(f"{caller}: expected {name} to be a count, got {value!r}")
    return operator.index(value)


def _from_dense(form: str, a: Any, nse: int | None, index_dtype: Any) -> _Counted:
    def extract(entries: int) -> _Counted:
        if index_dtype is None:
            name = "int32" if max(entries, *np.shape(a)[-2:], 0) < 2**31 else "int64"
        else:
            typed = np.dtype(index_dtype) if isinstance(index_dtype, type) else index_dtype
            name = _operands.name_of(typed)
        if name not in ("int32", "int64"):
            raise TypeError(f"fromdense: expected an index_dtype of int32 or int64, got {name}")
        options = ("entries", entries), ("index_dtype", framework_of(a).canonical(name))
        function = Function("fromdense", f"{form}_fromdense", options)
        counted: _Counted = apply(function, _Counted, (a,), None, False)
        return counted

    if nse is None:
        nonzeros = extract(0).nonzeros
        nse = int(framework_of(nonzeros).get(nonzeros).max(initial=0))
    return extract(_size("fromdense", "nse", nse))


class Sparse(abc.ABC, Generic[Held]):
    """A sparse matrix or a stack of them, in any of the three formats."""

    __slots__ = ("_plain_product", "arrays", "sides")
    __array_ufunc__ = None  # so that NumPy leaves `x @ a` to this class

    format: ClassVar[str]
    arrays: tuple[Any, ...]
    """The three arrays, in the constructor's order."""
    sides: Shape
    """The rows and columns of one matrix."""
    _plain_product: Function
    """Cached by the first `@`, since building it takes a tenth of a small product's time."""

    def __init__(self, arrays: Sequence[Like[Held]], *, shape: Sequence[int]) -> None:
        caller = type(self).__name__
        if len(arrays) != 3 or len(shape) < 2:
            raise ValueError(
                f"{caller}: expected three arrays and a shape with rows and columns, "
                f"got {len(arrays)} and {tuple(shape)}"
            )
        for a in arrays:
            refuse_lists_of_arrays(caller, a)
        self.arrays = tuple(np.asarray(a) if isinstance(a, list | tuple) else a for a in arrays)
        self.sides = tuple(_size(caller, "each side", side) for side in shape[-2:])
        if len(shape) > 2 and tuple(shape) != self.shape:
            raise ValueError(f"{caller}: expected a shape of {self.shape}, got {tuple(shape)}")
        self._batch()

    @classmethod
    def of(cls, arrays: Sequence[Any], sides: Shape) -> Self:
        """As the constructor, with no checks."""
        matrix = object.__new__(cls)
        matrix.arrays, matrix.sides = tuple(arrays), sides
        return matrix

    @classmethod
    def from_scipy(cls, a: Any, *, like: Like[Held] | None = None) -> Self:
        """Converts a SciPy sparse matrix of any format to this one.

        The result is in the framework and on the device of the array `like`, by default NumPy.
        """
        if not hasattr(a, "asformat") or a.ndim != 2:
            raise TypeError(f"from_scipy: expected a sparse matrix of SciPy, got {a!r}")
        a = a.asformat(cls.format)
        arrays = (a.data, a.row, a.col) if cls.format == "coo" else (a.data, a.indices, a.indptr)
        if like is not None:
            arrays = (*(framework_of(like).put(array, like) for array in arrays),)
        return cls(arrays, shape=a.shape)

    def function(self, name: str, operation: str, **options: bool) -> Function:
        """The core's operation on this matrix's arrays."""
        sizes = ("rows", self.sides[0]), ("cols", self.sides[1])
        return Function(name, f"{self.format}_{operation}", (*sizes, *options.items()))

    def _batch(self) -> Shape:
        """Raises unless the arrays agree with each other and with the shape."""
        function = self.function(type(self).__name__, "todense")
        given = [_operands.name_of(a.dtype) for a in self.arrays]
        function, dtypes = _operands.resolve(function, given, framework_of(self.data).canonical)
        # As a product with no columns, since the dense matrix may be too large to describe.
        product = function._replace(operation=function.operation.replace("todense", "matmul"))
        shapes = [*(a.shape for a in self.arrays), (int(dict(function.options)["cols"]), 0)]
        return _operands.arrange(product, dtypes[0], shapes).batch

    @property
    def data(self) -> Held:
        """The stored values, of shape (..., nse)."""
        data: Held = self.arrays[0]
        return data

    @property
    def shape(self) -> Shape:
        """The batch's dimensions, then the rows and columns."""
        return (*self._batch(), *self.sides)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> Any:
        return self.arrays[0].dtype

    @property
    def nse(self) -> int:
        """The number of stored entries of one matrix, with any padding."""
        return int(self.arrays[0].shape[-1])

    @property
    @abc.abstractmethod
    def T(self) -> "Sparse[Held]":
        """Each matrix transposed, on the same arrays."""

    @abc.abstractmethod
    def tocoo(self) -> "COO[Held]":
        """The same matrix as a `COO`, with its entries in the same order."""

    def tocsr(self) -> "CSR[Held]":
        """The same matrix as a `CSR`. Each row keeps its entries in order, repeated ones too."""
        coo = self.tocoo()
        arrays = apply(coo.function("tocsr", "tocsr"), _Arrays, coo.arrays, None, False)
        return CSR.of(arrays, self.sides)

    def todense(self) -> Held:
        """The same matrix as a dense array, like SciPy's `toarray`. Repeated entries add up."""
        dense: Held = apply(self.function("todense", "todense"), None, self.arrays, None, False)
        return dense

    def product(self, transpose: bool, deterministic: bool) -> Function:
        return self.function("matmul", "matmul", transpose=transpose, deterministic=deterministic)

    def __matmul__(self, x: Like[Array]) -> Array:
        if not hasattr(self, "_plain_product"):
            self._plain_product = self.product(False, False)
        y: Array = apply(self._plain_product, None, (*self.arrays, x), None, False)
        return y

    def __rmatmul__(self, x: Like[Array]) -> Array:
        if len(getattr(x, "shape", ())) == 1:
            return self.T @ x
        if not hasattr(x, "mT"):
            return NotImplemented
        y: Array = (self.T @ x.mT).mT
        return y

    def __repr__(self) -> str:
        dtype = _operands.name_of(self.dtype)
        return f"{type(self).__name__}(shape={self.shape}, nse={self.nse}, dtype={dtype})"


class _FromDense(Sparse[Held]):
    __slots__ = ()

    @overload
    @classmethod
    def fromdense(
        cls,
        a: Like[Held],
        *,
        nse: int | None = ...,
        index_dtype: Any = ...,
        return_count: Off = ...,
    ) -> Self: ...
    @overload
    @classmethod
    def fromdense(
        cls, a: Like[Held], *, nse: int | None = ..., index_dtype: Any = ..., return_count: On
    ) -> tuple[Self, Held]: ...
    @classmethod
    def fromdense(
        cls, a: Any, *, nse: int | None = None, index_dtype: Any = None, return_count: bool = False
    ) -> Any:
        """The nonzeros of dense matrices `a`, (..., m, n), in row-major order.

        Each matrix of the stack stores `nse` entries: its first nonzeros, padded with entries that
        are out of range. Without `nse` the call waits for the device, and takes as many as the
        fullest matrix has. `index_dtype` is int32 or int64, by default the narrower that will do.
        `return_count=True` returns `(matrix, count)`, with the number of nonzeros of each matrix,
        which shows whether `nse` was too small.
        """
        *arrays, count = _from_dense(cls.format, a, nse, index_dtype)
        matrix = cls.of(arrays, tuple(np.shape(a)[-2:]))
        return (matrix, count) if return_count else matrix


class COO(_FromDense[Held]):
    """A sparse matrix in coordinate format: `COO((data, row, col), shape=(m, n))`.

    Entry i has the value data[..., i], at (row[..., i], col[..., i]). The arrays are used as they
    are, with no copy. `fromdense` and `from_scipy` make one from other matrices.

    Equivalent: `scipy.sparse.coo_array`, whose constructor takes `(data, (row, col))`. Here the
    arrays may be of any framework, and their leading dimensions make a stack. Only products with
    dense arrays, transposes and conversions exist.

    >>> a = shoal.sparse.COO(([1.0, 2.0, 3.0], [0, 1, 1], [1, 0, 0]), shape=(2, 2))
    >>> print(a.todense())  # repeated entries add up
    [[0. 1.]
     [5. 0.]]
    """

    __slots__ = ()
    format = "coo"

    @property
    def row(self) -> Held:
        """The row of each entry."""
        indices: Held = self.arrays[1]
        return indices

    @property
    def col(self) -> Held:
        """The column of each entry."""
        indices: Held = self.arrays[2]
        return indices

    @property
    def T(self) -> "COO[Held]":
        return COO.of((self.data, self.col, self.row), self.sides[::-1])

    def tocoo(self) -> "COO[Held]":
        return self


class _Compressed(Sparse[Held]):
    __slots__ = ()

    @property
    def indices(self) -> Held:
        """The column of each entry in a `CSR`, and its row in a `CSC`."""
        indices: Held = self.arrays[1]
        return indices

    @property
    def indptr(self) -> Held:
        """Where each row of a `CSR`, or column of a `CSC`, starts, and where the last one ends."""
        indices: Held = self.arrays[2]
        return indices


class CSR(_Compressed[Held], _FromDense[Held]):
    """A matrix in compressed sparse row format: `CSR((data, indices, indptr), shape=(m, n))`.

    Row i has the values data[..., indptr[i]:indptr[i + 1]], in the columns that `indices` gives.
    The arrays are used as they are, with no copy. `fromdense` and `from_scipy` make one from other
    matrices.

    Equivalent: `scipy.sparse.csr_array`. Here the arrays may be of any framework, and their leading
    dimensions make a stack. It has only products with dense arrays, transposes and conversions.

    >>> data = [[1.0, 2.0, 3.0], [10.0, 20.0, 30.0]]  # two matrices with one pattern
    >>> a = shoal.sparse.CSR((data, [0, 2, 1], [0, 2, 3]), shape=(2, 3))
    >>> a
    CSR(shape=(2, 2, 3), nse=3, dtype=float64)
    >>> print(a @ np.array([1.0, 1.0, 2.0]))
    [[ 5.  3.]
     [50. 30.]]
    """

    __slots__ = ()
    format = "csr"

    @property
    def T(self) -> "CSC[Held]":
        return CSC.of(self.arrays, self.sides[::-1])

    def tocsr(self) -> "CSR[Held]":
        return self

    def tocoo(self) -> "COO[Held]":
        function = self.function("tocoo", "tocoo").with_options(entries=self.nse)
        row = apply(function, None, (self.indptr,), None, False)
        return COO.of((self.data, row, self.indices), self.sides)


class CSC(_Compressed[Held]):
    """A matrix in compressed sparse column format: `CSC((data, indices, indptr), shape=(m, n))`.

    Column j has the values data[..., indptr[j]:indptr[j + 1]], in the rows that `indices` gives. It
    is the transpose of the `CSR` on the same arrays.

    Equivalent: `scipy.sparse.csc_array`, with the differences that `CSR` has. There is no
    `fromdense`: use `CSR.fromdense(a.mT).T`.

    >>> a = shoal.sparse.CSC(([1.0, 2.0, 3.0], [0, 1, 1], [0, 2, 3]), shape=(2, 2))
    >>> print(a.todense())
    [[1. 0.]
     [2. 3.]]
    """

    __slots__ = ()
    format = "csc"

    @property
    def T(self) -> "CSR[Held]":
        return CSR.of(self.arrays, self.sides[::-1])

    def function(self, name: str, operation: str, **options: bool) -> Function:
        return self.T.function(name, operation, **options)

    def product(self, transpose: bool, deterministic: bool) -> Function:
        return self.T.product(not transpose, deterministic)

    def tocoo(self) -> "COO[Held]":
        return self.T.tocoo().T

    def todense(self) -> Held:
        return self.tocoo().todense()
