"""One adapter for each kind of array. Each is imported when an array of its kind first arrives."""

import importlib
import sys

from shoal._frameworks.base import Framework

# The module that defines an array type, that type, and its adapter's module.
_ARRAY_TYPES = (
    ("jax", "Array", "shoal.jax._arrays"),
    ("torch", "Tensor", "shoal._frameworks.torch_tensors"),
    ("cupy", "ndarray", "shoal._frameworks.cupy_arrays"),
    ("shoal", "DeviceArray", "shoal._frameworks.device_arrays"),
)
_BY_TYPE: dict[type, Framework] = {}


def _adapter_module(a: object) -> str:
    for owner, array_type, adapter in _ARRAY_TYPES:
        if isinstance(a, getattr(sys.modules.get(owner), array_type, ())):
            return adapter
    return "shoal._frameworks.numpy_arrays"


def framework_of(a: object) -> Framework:
    try:
        return _BY_TYPE[type(a)]
    except KeyError:
        pass
    framework: Framework = importlib.import_module(_adapter_module(a)).FRAMEWORK
    _BY_TYPE[type(a)] = framework
    return framework
