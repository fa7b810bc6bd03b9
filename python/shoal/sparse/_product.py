"""The product of any library's sparse matrix with a dense one."""

from typing import Any

from shoal import _dispatch
from shoal.sparse import _foreign


def matmul(a: Any, x: Any, *, transpose: bool = False, deterministic: bool = False) -> Any:
    """a @ x, or with `transpose` a.T @ x, where `x` is a vector (n,) or has shape (..., n, k).

    `a` is anything that `asarray` takes. A product with CSR, or with COO that is sorted by rows,
    gives the same bits every time. Any other may add with atomics, unless it is `deterministic`.
    """
    asked = type(a) is _dispatch.Question
    matrix = _foreign.asarray(a.array if asked else a)
    data, *indices = matrix.arrays
    operands = (_dispatch.Question(data) if asked else data, *indices, x)
    function = matrix.product(bool(transpose), bool(deterministic))
    return _dispatch.apply(function, None, operands, None, False)
