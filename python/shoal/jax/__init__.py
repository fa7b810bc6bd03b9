"""shoal's kernels under `jnp.linalg`, `jax.scipy.linalg` and `jax.lax.linalg`."""

from shoal.jax._install import install, uninstall
from shoal.jax._targets import registrations

__all__ = ["install", "registrations", "uninstall"]
