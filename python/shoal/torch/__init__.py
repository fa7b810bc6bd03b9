"""shoal's kernels under `torch.linalg`. Importing this also defines `torch.ops.shoal`."""

from shoal.torch import _tensors  # noqa: F401
from shoal.torch._install import install, uninstall

__all__ = ["install", "uninstall"]
