"""The calls on a CPU for which shoal is faster than NumPy, SciPy, JAX or PyTorch.

They all call LAPACK, so shoal gains only on stacks of small matrices. JAX and PyTorch follow this
where nobody has asked for the CPU, as under `shoal run` without a GPU; their matrix functions keep
to the longest sides even then. benchmarks/cpu_limits.py measures the table.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from shoal._ledger import Left


class Limits(NamedTuple):
    least_entries: int
    """In the whole stack."""
    longest_side: int
    longest_complex_side: int
    least_count: int = 8

    def fits(self, shape: Sequence[int], *, is_complex: bool) -> bool:
        longest = self.longest_complex_side if is_complex else self.longest_side
        return max(shape[-2:], default=0) <= longest

    def require(self, shapes: Sequence[Sequence[int]], *, is_complex: bool) -> None:
        """Raises Left unless shoal is faster for operands of these shapes."""
        # An operand with fewer dimensions than another may be a stack of vectors or of pivots.
        depth = max(map(len, shapes))
        deepest = [shape for shape in shapes if len(shape) == depth]
        count = max(math.prod(shape[:-2]) for shape in deepest)
        if count < self.least_count or max(map(math.prod, deepest)) < self.least_entries:
            raise Left("a single matrix" if count == 1 else "the stack is too short to gain")
        if not all(self.fits(shape, is_complex=is_complex) for shape in deepest):
            raise Left("LAPACK is as fast at this size")


def _each(names: str, limits: Limits) -> dict[str, Limits]:
    return dict.fromkeys(names.split(), limits)


# The names are those of each `install`'s `ops`. A longest side of 0 leaves every call.
LIMITS = {
    "numpy": {
        "cholesky": Limits(32768, 48, 48, 64),
        **_each("det slogdet solve", Limits(24576, 48, 32, 64)),
        "inv": Limits(8192, 48, 32, 16),
        "qr": Limits(2048, 48, 48, 16),
        **_each("eigh eigvalsh svd eig eigvals", Limits(1024, 64, 64, 16)),
    },
    # Where this release of SciPy loops over a stack in C.
    "scipy": {
        **_each("cholesky cho_factor", Limits(32768, 32, 32, 64)),
        **_each("det inv solve lu", Limits(8192, 32, 32, 64)),
        **_each("qr lstsq pinv", Limits(4096, 32, 32, 16)),
        "expm": Limits(128, 32, 32, 16),
        "sqrtm": Limits(4096, 8, 8),
        **_each("eigh eigvalsh svd svdvals eig eigvals", Limits(2048, 32, 32, 16)),
    },
    # Where it loops in Python.
    "scipy looped": {
        **_each("cholesky cho_factor cho_solve lu_factor lu_solve", Limits(128, 32, 32, 16)),
        **_each("inv solve solve_triangular solve_banded", Limits(128, 32, 32, 16)),
        **_each("qr lstsq pinv pinvh eigh eigvalsh svd svdvals", Limits(128, 32, 32, 16)),
        **_each("eig eigvals polar logm", Limits(128, 32, 32, 16)),
        **_each("schur hessenberg solve_sylvester", Limits(128, 16, 16, 16)),
        **_each("solve_continuous_lyapunov solve_discrete_lyapunov", Limits(128, 16, 16, 16)),
    },
    "jax": {
        **_each("cholesky triangular_solve", Limits(8192, 32, 32, 32)),
        **_each("lu solve geqrf householder_product", Limits(1024, 32, 32)),
        **_each("eigh svd eig expm polar pinv lstsq", Limits(256, 32, 32)),
        "schur": Limits(1024, 16, 16),
        "sqrtm": Limits(256, 64, 64),
    },
    "torch": {
        **_each("cholesky lu_factor", Limits(16384, 48, 48, 16)),
        "solve": Limits(4096, 48, 48, 16),
        **_each("det slogdet inv qr cholesky_solve", Limits(1024, 48, 48, 16)),
        **_each("eigh svd eig eigvals matrix_exp", Limits(256, 48, 48)),
        **_each("lu_solve solve_triangular", Limits(8192, 48, 48, 128)),
    },
}
