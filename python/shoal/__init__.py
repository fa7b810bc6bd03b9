"""Batched linear algebra, sparse products and random numbers on GPUs and CPUs.

`shoal.linalg`, `shoal.sparse` and `shoal.random` take the arrays of NumPy, JAX, PyTorch, CuPy and
Paddle. `shoal.jax.install()` and `shoal.torch.install()` put the same kernels under those two
frameworks' own functions.

The examples in the docstrings assume `import numpy as np` and `import shoal`.
"""

from shoal import linalg, random, sparse
from shoal._device_array import DeviceArray, synchronize, to_device
from shoal._dispatch import explain
from shoal._system import get_num_threads, set_num_threads, system

__version__ = "0.1.0"

__all__ = [
    "DeviceArray",
    "explain",
    "get_num_threads",
    "linalg",
    "random",
    "set_num_threads",
    "sparse",
    "synchronize",
    "system",
    "to_device",
]
