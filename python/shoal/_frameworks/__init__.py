"""One adapter for each kind of array. Each is imported when an array of its kind first arrives."""

import sys

from shoal._frameworks.base import Framework

_BY_TYPE: dict[type, Framework] = {}


def is_a(a: object, module: str, array_type: str) -> bool:
    return module in sys.modules and isinstance(a, getattr(sys.modules[module], array_type, ()))


def _adapter(a: object) -> Framework:
    # Statements, since torch.compile can follow those and not importlib.
    if is_a(a, "torch", "Tensor"):
        from shoal.torch._tensors import FRAMEWORK
    elif is_a(a, "jax", "Array"):
        from shoal.jax._arrays import FRAMEWORK
    elif is_a(a, "cupy", "ndarray"):
        from shoal._frameworks.cupy_arrays import FRAMEWORK
    elif is_a(a, "paddle", "Tensor"):
        from shoal._frameworks.paddle_tensors import FRAMEWORK
    elif is_a(a, "shoal", "DeviceArray"):
        from shoal._frameworks.device_arrays import FRAMEWORK
    else:
        from shoal._frameworks.numpy_arrays import FRAMEWORK
    return FRAMEWORK


def framework_of(a: object) -> Framework:
    if (framework := _BY_TYPE.get(type(a))) is None:
        framework = _BY_TYPE[type(a)] = _adapter(a)
    return framework
