"""The sizes at which PyTorch's own kernel is the faster, so that `install` leaves the call.

They were measured on an H200.
"""

import math
from typing import Any

from shoal.torch._launching import require

_REASON = "PyTorch's kernel is faster at this size"

_LARGEST_LDL_ON_A_CPU = 128


def require_ldl_factor(a: Any) -> None:
    """PyTorch's time on a GPU grows as n times the batch, and that of shoal's one block as n^3."""
    require(a.ndim >= 2)
    side_by_side = min(math.prod(a.shape[:-2]), 16)
    largest = 384 * math.sqrt(side_by_side) if a.is_cuda else _LARGEST_LDL_ON_A_CPU
    require(a.shape[-1] <= max(largest, _LARGEST_LDL_ON_A_CPU), _REASON)


def require_ldl_solve(b: Any) -> None:
    require(b.shape[-2] <= (2048 if b.is_cuda else _LARGEST_LDL_ON_A_CPU), _REASON)
