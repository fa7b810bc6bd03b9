"""shoal's kernels under CuPy's own linear algebra."""

from shoal.cupy._install import install, uninstall

__all__ = ["install", "uninstall"]
