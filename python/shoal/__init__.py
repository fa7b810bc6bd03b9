"""Batched matrix factorizations on GPUs and CPUs, for NumPy, JAX, PyTorch and CuPy arrays."""

from shoal import linalg
from shoal._device_array import DeviceArray, synchronize, to_device
from shoal._dispatch import explain
from shoal._system import get_num_threads, set_num_threads, system

__version__ = "0.1.0"

__all__ = [
    "DeviceArray",
    "explain",
    "get_num_threads",
    "linalg",
    "set_num_threads",
    "synchronize",
    "system",
    "to_device",
]
