"""shoal's kernels under `numpy.linalg` and `scipy.linalg`, for stacks of matrices."""

from shoal.numpy._install import install, uninstall

__all__ = ["install", "uninstall"]
