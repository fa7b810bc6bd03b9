"""The stacks for which shoal is faster than NumPy or SciPy."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from shoal._ledger import Left

_LEAST_COUNT = 8


class Limits(NamedTuple):
    least_entries: int
    largest: int
    largest_complex: int

    def require(self, matrices: Sequence[Any], dtype: Any) -> None:
        """Raises Left unless shoal is faster for these operands, computed in that dtype."""
        count = max(math.prod(a.shape[:-2]) for a in matrices)
        if count == 1:
            raise Left("a single matrix")
        shape = matrices[0].shape[-2:]
        if count < _LEAST_COUNT or count * math.prod(shape) < self.least_entries:
            raise Left("the stack is too short to gain")
        if max(shape) > (self.largest_complex if dtype.kind == "c" else self.largest):
            raise Left("LAPACK is as fast at this size")


COMPILED = {
    **dict.fromkeys(
        ("cholesky", "cho_factor", "det", "slogdet", "inv", "solve"), Limits(8192, 4, 4)
    ),
    **dict.fromkeys(("lu", "expm", "sqrtm", "lstsq", "qr", "pinv"), Limits(4096, 8, 8)),
    **dict.fromkeys(("eigh", "eigvalsh", "svd", "svdvals", "eig", "eigvals"), Limits(4096, 8, 8)),
}
"""Against a loop in C: all of NumPy's, and some of SciPy's."""

LOOPED = dict.fromkeys(
    (
        *COMPILED,
        "cho_solve",
        "lu_factor",
        "lu_solve",
        "solve_triangular",
        "solve_banded",
        "pinvh",
        "schur",
        "hessenberg",
        "polar",
        "logm",
        "solve_sylvester",
        "solve_continuous_lyapunov",
        "solve_discrete_lyapunov",
    ),
    Limits(128, 16, 16),
)
"""Against SciPy's loop in Python."""
