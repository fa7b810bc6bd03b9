"""The product of any library's sparse matrix with a dense one."""

from typing import Any

from shoal import _dispatch
from shoal._typing import Array, Like
from shoal.sparse import _foreign


def matmul(
    a: Any, x: Like[Array], *, transpose: bool = False, deterministic: bool = False
) -> Array:
    """The product a @ x of a sparse matrix with a dense `x`, or a.T @ x with `transpose=True`.

    `a` is anything that `asarray` takes, so another library's matrix needs no conversion. `x` is a
    vector (n,) or has shape (..., n, k), and its leading dimensions broadcast with those of `a`.

    A product with CSR, or with COO that is sorted by rows, gives the same bits every time. On a GPU
    any other may add its terms in a varying order, unless you pass `deterministic=True`.

    Equivalent: `a @ x` for a `scipy.sparse.csr_array`. Here both may be stacks, on any device.

    >>> import scipy.sparse
    >>> a = scipy.sparse.csr_array([[1.0, 2.0], [0.0, 3.0]])
    >>> print(shoal.sparse.matmul(a, np.array([1.0, 10.0])))
    [21. 30.]
    """
    asked = type(a) is _dispatch.Question
    matrix = _foreign.asarray(a.array if asked else a)
    data, *indices = matrix.arrays
    operands = (_dispatch.Question(data) if asked else data, *indices, x)
    function = matrix.product(bool(transpose), bool(deterministic))
    y: Array = _dispatch.apply(function, None, operands, None, False)
    return y
