"""The sizes at which PyTorch's own kernel is the faster, so that `install` leaves the call.

They were measured on an H200.
"""

import math
from typing import Any

from shoal._cpu_tuning import LIMITS
from shoal.torch._launching import require

_REASON = "PyTorch's kernel is faster at this size"

_LARGEST_LDL_ON_A_CPU = 128
_LARGEST_LDL_ON_CHIP = 96


def _side_by_side(a: Any) -> int:
    """How many matrices are sure to cost shoal no more than one. PyTorch takes them in turn."""
    return min(math.prod(a.shape[:-2]), 16)


def require_ldl_factor(a: Any) -> None:
    """On a GPU, PyTorch's time for a matrix grows as n, and that of shoal's one block as n^3."""
    require(a.ndim >= 2)
    largest = 384 * math.sqrt(_side_by_side(a)) if a.is_cuda else _LARGEST_LDL_ON_A_CPU
    require(not a.numel() or a.shape[-1] <= largest, _REASON)


def require_ldl_solve(ld: Any, b: Any) -> None:
    """If the factors are not on chip, one block has all their right-hand sides."""
    n, sides = b.shape[-2:]
    is_quick = n <= _LARGEST_LDL_ON_CHIP or (n <= 2048 and n * sides <= 16384 * _side_by_side(ld))
    require(is_quick if b.is_cuda else n <= _LARGEST_LDL_ON_A_CPU, _REASON)


def has_quick_expm(a: Any) -> bool:
    """On a CPU, PyTorch's products are its BLAS's."""
    return bool(a.is_cuda) or LIMITS["torch"]["matrix_exp"].fits(a.shape, is_complex=a.is_complex())


def require_expm(a: Any) -> None:
    require(has_quick_expm(a), _REASON)


def require_ormqr(c: Any) -> None:
    require(not c.is_cuda or c.shape[-2] * c.shape[-1] < 10**6, _REASON)


def require_gesvda(a: Any) -> None:
    """That driver approximates, through the eigenvalues of a^H a, which is small for a long a."""
    require(a.ndim >= 2)
    short, long = sorted(a.shape[-2:])
    require(long < 256 or long < 2 * short, _REASON)
