"""shoal's kernels under JAX's own linear algebra and sparse products."""

from shoal.jax import _arrays, _pytrees  # noqa: F401 (they register derivatives and pytrees)
from shoal.jax._install import install, uninstall
from shoal.jax._targets import registrations, threefry2x32_descriptor

__all__ = ["install", "registrations", "threefry2x32_descriptor", "uninstall"]
