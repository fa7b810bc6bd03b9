"""When a singular value counts as zero."""

import math


def default_rtol(m: int, n: int, eps: float) -> float:
    """The default of lstsq and pinv for an m x n matrix, as the core computes it.

    NumPy's max(m, n) eps passes 1 for a very tall float32 matrix, whose rounding errors are in
    fact a few hundred eps. Hence the cap.
    """
    return min(max(m, n) * eps, math.sqrt(eps))
