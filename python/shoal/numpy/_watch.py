"""Records the calls of `numpy.linalg` by its ufuncs: libraries know its functions by identity."""

import functools

from shoal import _watching
from shoal.numpy import _internals


def watch() -> _watching.Stop:
    wraps = {
        name: functools.partial(_watching.watched, "numpy", _internals.operation_of(name))
        for name in _internals.UFUNCS.keys() - _internals.SECOND_HALVES
    }
    _internals.wrap_ufuncs("report", wraps)
    return lambda: _internals.wrap_ufuncs("report", {})
