"""Every name that shoal takes from CuPy without a promise of stability. Each has a test."""

LU_FACTOR = "cupyx.scipy.linalg._decomp_lu:_lu_factor"
"""The function that both `lu` and `lu_factor` call."""
