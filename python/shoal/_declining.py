"""Under `install()`, what shoal cannot do stays with the framework, and the user is told once."""

import functools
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
