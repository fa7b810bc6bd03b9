"""The libraries whose arrays and functions are timed, behind one small interface."""

import importlib
import os
import pkgutil
import time
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

import shoal
from shoal.cli.devices import Array, Device, as_tuple
from shoal.cli.operations import Peer

Call = Callable[[], Any]

# Several times the largest cache of any GPU that we build for.
_EVICTION_BYTES = 2**28


def resolve(peer: Peer) -> Callable[..., Any]:
    return partial(pkgutil.resolve_name(peer.function), **peer.options)


class Framework:
    """shoal's own arrays, which on a CPU are NumPy's. A constructor raises if it cannot serve."""

    clock = "wall time to a synchronized device"
    smallest_part = 1  # of a batch, that keeps the library as busy as it can be

    def __init__(self, device: Device) -> None:
        self.device = device
        self.version: str = shoal.__version__

    def put(self, a: Array) -> Any:
        return self.device.put(a)

    def fetch(self, result: Any) -> tuple[Array, ...]:
        return tuple(self._to_host(output) for output in as_tuple(result))

    def _to_host(self, output: Any) -> Array:
        return self.device.fetch(output)

    def bind(self, function: Callable[..., Any], a: Array) -> Call:
        """Make `a` resident. When the call returns, its work is done or on the default stream."""
        return partial(function, self.put(a))

    def evict_cache(self) -> None:
        self.device.put(np.zeros((1, _EVICTION_BYTES // 8)))  # uploads pass through the cache

    def time(self, call: Call) -> tuple[float, Any]:
        """The seconds that a call takes on an idle device, and its result."""
        self.device.wait()
        start = time.perf_counter()
        result = call()
        self.device.wait()
        return time.perf_counter() - start, result

    def close(self) -> None:
        """Release what would outlive the run."""


class Jax(Framework):
    def __init__(self, device: Device) -> None:
        super().__init__(device)
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        self._jax = importlib.import_module("jax")
        self._jax.config.update("jax_enable_x64", val=True)
        self.version = self._jax.__version__
        self._target = self._jax.devices("gpu" if device.is_gpu else "cpu")[device.ordinal]

    def put(self, a: Array) -> Any:
        return self._jax.device_put(a, self._target).block_until_ready()

    def _to_host(self, output: Any) -> Array:
        return np.asarray(output)

    def bind(self, function: Callable[..., Any], a: Array) -> Call:
        resident = self.put(a)
        compiled = self._jax.jit(function).lower(resident).compile()
        # JAX has a stream of its own, which only this wait joins to the clock's.
        return lambda: self._jax.block_until_ready(compiled(resident))


class _WithEvents(Framework):
    """A library that can read a GPU's own clock."""

    clock = "GPU events around the call, from an idle device"

    def _new_event(self) -> Any:
        raise NotImplementedError

    def _milliseconds(self, start: Any, end: Any) -> float:
        raise NotImplementedError

    @cached_property
    def _filler(self) -> Any:
        return self.put(np.zeros(_EVICTION_BYTES // 4, np.float32))

    def evict_cache(self) -> None:
        self._filler.sum()  # reading leaves nothing to be written back during the next call

    def time(self, call: Call) -> tuple[float, Any]:
        start, end = self._new_event(), self._new_event()
        end.record()  # the first use of an event may create it
        end.synchronize()
        start.record()
        result = call()
        end.record()
        end.synchronize()
        return self._milliseconds(start, end) / 1e3, result


class Torch(_WithEvents):
    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self._torch = importlib.import_module("torch")
        self.version = str(self._torch.__version__)
        self._target = f"cuda:{device.ordinal}" if device.is_gpu else "cpu"
        if device.is_gpu:
            if not self._torch.cuda.is_available():
                raise RuntimeError("this build of PyTorch sees no GPU")
            self._torch.cuda.set_device(device.ordinal)

    def put(self, a: Array) -> Any:
        return self._torch.from_numpy(a).to(self._target)

    def _to_host(self, output: Any) -> Array:
        return np.asarray(output.numpy(force=True))

    def _new_event(self) -> Any:
        return self._torch.cuda.Event(enable_timing=True)

    def _milliseconds(self, start: Any, end: Any) -> float:
        return float(start.elapsed_time(end))


class Cupy(_WithEvents):
    def __init__(self, device: Device) -> None:
        super().__init__(device)
        if not device.is_gpu:
            raise RuntimeError("it runs on GPUs only")
        self._cupy = importlib.import_module("cupy")
        self.version = self._cupy.__version__
        self._cupy.cuda.Device(device.ordinal).use()

    def put(self, a: Array) -> Any:
        return self._cupy.asarray(a)

    def _to_host(self, output: Any) -> Array:
        return np.asarray(output.get())

    def _new_event(self) -> Any:
        return self._cupy.cuda.Event()

    def _milliseconds(self, start: Any, end: Any) -> float:
        return float(self._cupy.cuda.get_elapsed_time(start, end))
