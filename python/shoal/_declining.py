"""Under `install()`, what shoal cannot do stays with the framework, and the user is told once."""

import functools
import glob
import os
import warnings

from shoal import _native
from shoal._ledger import Left

LARGEST_LSTSQ_BY_QR = 100
"""Beyond this shorter side it takes an SVD, whose values a framework's own steps then share."""


@functools.cache
def warn_once(text: str) -> None:
    try:
        warnings.warn(text, RuntimeWarning, stacklevel=1)
    except RuntimeWarning as warning:  # a program that makes errors of warnings worked without us
        warnings.showwarning(warning, RuntimeWarning, __file__, 0)


@functools.cache
def _obstacle(device: _native.Device) -> str | None:
    return _native.obstacle(device)


def require_device(framework: str, device: _native.Device) -> None:
    """Raises Left if shoal cannot drive it."""
    if device.platform != "cpu" and (why := _obstacle(device)):
        warn_once(f"shoal leaves the GPU's calls to {framework}: {why}")
        raise Left(why)


# The device files of each platform's GPUs, and the variables that can hide them. dxg is WSL's.
_GPU_SIGNS = {
    "cuda": (("/dev/nvidia[0-9]*", "/dev/dxg"), ("CUDA_VISIBLE_DEVICES",)),
    "hip": (("/dev/kfd", "/dev/dxg"), ("HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")),
}


def has_a_gpu() -> bool:
    """One that this build has a back end for.

    The driver is not asked: that takes seconds, and a child that is forked later cannot use it.
    """
    return any(
        any(map(glob.glob, files))
        and all(os.getenv(name) not in ("", "-1") for name in variables)
        and _native.is_built(platform)
        for platform, (files, variables) in _GPU_SIGNS.items()
    )
