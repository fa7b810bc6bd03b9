"""Other libraries' sparse matrices, seen as shoal's."""

from typing import Any

from shoal.sparse._formats import COO, CSC, CSR, Sparse

_FORMATS: dict[str, type[Sparse]] = {"csr": CSR, "csc": CSC, "coo": COO}


def _of_torch(a: Any) -> Sparse | None:
    layout = str(a.layout).removeprefix("torch.sparse_")
    if layout not in _FORMATS or a.dense_dim() > 0:
        return None
    if layout == "csr":
        return CSR.of((a.values(), a.col_indices(), a.crow_indices()), tuple(a.shape[-2:]))
    if layout == "csc":
        return CSC.of((a.values(), a.row_indices(), a.ccol_indices()), tuple(a.shape[-2:]))
    if a.ndim != 2:
        return None
    # To coalesce is to sort and wait, but only then do the values keep their derivative.
    a = a.coalesce() if a.requires_grad else a
    values = a.values() if a.is_coalesced() else a._values()
    return COO.of((values, *a._indices()), tuple(a.shape))


def wrap_negative_indices(a: Sparse) -> Sparse:
    """JAX counts a negative index from the end, where shoal would skip the entry."""

    def wrapped(indices: Any, size: int | None) -> Any:
        if size is None or indices.dtype.kind == "u":
            return indices
        xp = indices.__array_namespace__()
        wide = indices if indices.dtype.itemsize >= 4 else indices.astype("int32")
        return xp.where(wide < 0, wide + min(size, xp.iinfo(wide.dtype).max), wide)

    rows, cols = a.sides
    sizes = {"coo": (rows, cols), "csr": (cols, None), "csc": (rows, None)}[a.format]
    return a.of((a.data, *map(wrapped, a.arrays[1:], sizes)), a.sides)


def _of_jax(a: Any, kind: str) -> Sparse | None:
    if getattr(a, "n_dense", 0) > 0 or getattr(a, "n_sparse", 2) != 2:
        return None
    if kind == "bcoo":
        return wrap_negative_indices(
            COO.of((a.data, a.indices[..., 0], a.indices[..., 1]), a.shape[-2:])
        )
    matrix = _with_usual_names(a, kind.removeprefix("b"))
    return matrix and wrap_negative_indices(matrix)


def _with_usual_names(a: Any, kind: str) -> Sparse | None:
    if kind not in _FORMATS or len(a.shape) < 2:
        return None
    arrays = (a.data, a.row, a.col) if kind == "coo" else (a.data, a.indices, a.indptr)
    return _FORMATS[kind].of(arrays, tuple(a.shape[-2:]))


def asarray(a: Any) -> Sparse:
    """Wraps a CSR, CSC or COO matrix of SciPy, CuPy, PyTorch or JAX as shoal's, in the same format.

    The result shares the arrays of `a`. JAX's BCSR and BCOO are taken if they have two sparse
    dimensions and no dense one. Anything else raises TypeError.

    Equivalent: none in SciPy. It is to sparse matrices what `numpy.asarray` is to dense ones.

    >>> import scipy.sparse
    >>> shoal.sparse.asarray(scipy.sparse.eye_array(3, format="csr"))
    CSR(shape=(3, 3), nse=3, dtype=float64)
    """
    if isinstance(a, Sparse):
        return a
    home, matrix = type(a).__module__, None
    if home.startswith(("scipy.sparse", "cupyx.scipy.sparse")) and a.ndim == 2:
        matrix = _with_usual_names(a, a.format)
    elif home.startswith("jax.experimental.sparse"):
        matrix = _of_jax(a, type(a).__name__.lower())
    elif home.startswith("torch") and hasattr(a, "layout"):
        matrix = _of_torch(a)
    if matrix is None:
        raise TypeError(
            "expected a CSR, CSC or COO matrix with two sparse dimensions and no dense one, "
            f"got {home}.{type(a).__name__} of shape {getattr(a, 'shape', None)}"
        )
    return matrix
