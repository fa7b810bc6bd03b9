"""The three formats, and the conversions between them and dense matrices."""

import abc
import operator
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from shoal import _operands
from shoal._dispatch import apply
from shoal._frameworks import framework_of
from shoal._frameworks.numpy_arrays import refuse_lists_of_arrays
from shoal._planning import Function, Shape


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


class Sparse(abc.ABC):
    """What the formats share."""

    __slots__ = ("_plain_product", "arrays", "sides")
    __array_ufunc__ = None  # so that NumPy leaves `x @ a` to this class

    format: ClassVar[str]
    arrays: tuple[Any, ...]
    """In the constructor's order."""
    sides: Shape
    """The rows and columns of one matrix."""
    _plain_product: Function
    """Kept from the first `@`: to make it again would take a tenth of a small product's time."""

    def __init__(self, arrays: Sequence[Any], *, shape: Sequence[int]) -> None:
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
    def from_scipy(cls, a: Any, *, like: Any = None) -> Self:
        """One of SciPy's matrices, in the framework and on the device of `like`, or in NumPy."""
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
    def data(self) -> Any:
        return self.arrays[0]

    @property
    def shape(self) -> Shape:
        """The batch's dimensions, then the rows and columns."""
        return (*self._batch(), *self.sides)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> Any:
        return self.data.dtype

    @property
    def nse(self) -> int:
        """The number of stored entries of one matrix, with any padding."""
        return int(self.data.shape[-1])

    @property
    @abc.abstractmethod
    def T(self) -> "Sparse":
        """Each matrix transposed, on the same arrays."""

    @abc.abstractmethod
    def tocoo(self) -> "COO": ...

    def tocsr(self) -> "CSR":
        """Sorted by rows. Each row keeps its entries in their order, repeated ones too."""
        coo = self.tocoo()
        arrays = apply(coo.function("tocsr", "tocsr"), _Arrays, coo.arrays, None, False)
        return CSR.of(arrays, self.sides)

    def todense(self) -> Any:
        return apply(self.function("todense", "todense"), None, self.arrays, None, False)

    def product(self, transpose: bool, deterministic: bool) -> Function:
        return self.function("matmul", "matmul", transpose=transpose, deterministic=deterministic)

    def __matmul__(self, x: Any) -> Any:
        if not hasattr(self, "_plain_product"):
            self._plain_product = self.product(False, False)
        return apply(self._plain_product, None, (*self.arrays, x), None, False)

    def __rmatmul__(self, x: Any) -> Any:
        if len(getattr(x, "shape", ())) == 1:
            return self.T @ x
        return (self.T @ x.mT).mT if hasattr(x, "mT") else NotImplemented

    def __repr__(self) -> str:
        dtype = _operands.name_of(self.dtype)
        return f"{type(self).__name__}(shape={self.shape}, nse={self.nse}, dtype={dtype})"


class _Extractable(Sparse):
    __slots__ = ()

    @classmethod
    def fromdense(
        cls, a: Any, *, nse: int | None = None, index_dtype: Any = None, return_count: bool = False
    ) -> Any:
        """The nonzeros of each matrix in row-major order: the first `nse`, padded if need be.

        Without `nse` the call waits for the device, and takes as many as the fullest matrix has.
        `return_count` gives `(matrix, count)`, with the nonzeros of each, to compare with `nse`.
        """
        *arrays, count = _from_dense(cls.format, a, nse, index_dtype)
        matrix = cls.of(arrays, tuple(np.shape(a)[-2:]))
        return (matrix, count) if return_count else matrix


class COO(_Extractable):
    """`COO((data, row, col), shape=(m, n))`: entry i is data[i], at (row[i], col[i])."""

    __slots__ = ()
    format = "coo"

    @property
    def row(self) -> Any:
        return self.arrays[1]

    @property
    def col(self) -> Any:
        return self.arrays[2]

    @property
    def T(self) -> "COO":
        return COO.of((self.data, self.col, self.row), self.sides[::-1])

    def tocoo(self) -> "COO":
        return self


class _Compressed(Sparse):
    __slots__ = ()

    @property
    def indices(self) -> Any:
        return self.arrays[1]

    @property
    def indptr(self) -> Any:
        return self.arrays[2]


class CSR(_Compressed, _Extractable):
    """`CSR((data, indices, indptr), shape=(m, n))`: row i starts at entry indptr[i]."""

    __slots__ = ()
    format = "csr"

    @property
    def T(self) -> "CSC":
        return CSC.of(self.arrays, self.sides[::-1])

    def tocsr(self) -> "CSR":
        return self

    def tocoo(self) -> COO:
        function = self.function("tocoo", "tocoo").with_options(entries=self.nse)
        row = apply(function, None, (self.indptr,), None, False)
        return COO.of((self.data, row, self.indices), self.sides)


class CSC(_Compressed):
    """`CSC((data, indices, indptr), shape=(m, n))`: the transpose of a `CSR` of (n, m)."""

    __slots__ = ()
    format = "csc"

    @property
    def T(self) -> CSR:
        return CSR.of(self.arrays, self.sides[::-1])

    def function(self, name: str, operation: str, **options: bool) -> Function:
        return self.T.function(name, operation, **options)

    def product(self, transpose: bool, deterministic: bool) -> Function:
        return self.T.product(not transpose, deterministic)

    def tocoo(self) -> COO:
        return self.T.tocoo().T

    def todense(self) -> Any:
        return self.tocoo().todense()
