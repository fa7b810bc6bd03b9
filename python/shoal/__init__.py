"""Batched linear algebra, sparse products and random numbers on GPUs and CPUs.

`shoal.linalg`, `shoal.sparse` and `shoal.random` take the arrays of NumPy, JAX, PyTorch, CuPy and
Paddle. The `install()` of `shoal.numpy`, `shoal.jax`, `shoal.torch` or `shoal.cupy` puts the same
kernels under that framework's own functions. In a notebook, `%load_ext shoal` does all four.

The examples in the docstrings assume `import numpy as np` and `import shoal`.
"""

TYPE_CHECKING = False  # importing typing would take most of the command's start-up

# Each name is imported at its first use. The `shoal` command can then answer --version, and take
# charge of Ctrl-C, before NumPy loads.
if TYPE_CHECKING:
    from shoal import linalg, random, sparse
    from shoal import numpy as numpy
    from shoal._device_array import DeviceArray, synchronize, to_device
    from shoal._dispatch import explain
    from shoal._grouped import grouped
    from shoal._notebook import load_ipython_extension as load_ipython_extension
    from shoal._notebook import unload_ipython_extension as unload_ipython_extension
    from shoal._report import report
    from shoal._system import get_num_threads, set_num_threads, system
else:
    _SUBMODULES = ("linalg", "numpy", "random", "sparse")
    _HOMES = {
        **dict.fromkeys(("DeviceArray", "synchronize", "to_device"), "_device_array"),
        **dict.fromkeys(("load_ipython_extension", "unload_ipython_extension"), "_notebook"),
        **dict.fromkeys(("get_num_threads", "set_num_threads", "system"), "_system"),
        "explain": "_dispatch",
        "grouped": "_grouped",
        "report": "_report",
    }

    def __getattr__(name):
        import importlib

        if name in _SUBMODULES:
            return importlib.import_module(f"shoal.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'shoal' has no attribute {name!r}")
        value = globals()[name] = getattr(importlib.import_module(f"shoal.{_HOMES[name]}"), name)
        return value

    def __dir__():
        return sorted({*globals(), *_SUBMODULES, *_HOMES})


__version__ = "0.1.0"

__all__ = [
    "DeviceArray",
    "explain",
    "get_num_threads",
    "grouped",
    "linalg",
    "random",
    "report",
    "set_num_threads",
    "sparse",
    "synchronize",
    "system",
    "to_device",
]
