"""The libraries whose arrays and functions are timed, behind one small interface."""

import importlib
import os
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

import shoal
from shoal.cli.bench.matrices import Batch
from shoal.cli.devices import Array, Device, as_tuple

Call = Callable[[], Any]

# Several times the largest cache of any GPU that we build for.
_EVICTION_BYTES = 2**28
# Of a GPU's memory, the share that one library's pool may keep from the others.
_POOL_SHARE = 1 / 8
# Of a multiprocessor or a compute unit, in every GPU that we build for.
_INTEGER_LANES = 64


class Framework:
    """shoal's own arrays, which on a CPU are NumPy's. A constructor raises if it cannot serve."""

    clock = "wall time to a synchronized device"
    smallest_part = 1  # of a batch, that keeps the library as busy as it can be

    def __init__(self, device: Device) -> None:
        self.device = device
        self.version: str = shoal.__version__

    def put(self, a: Array) -> Any:
        return self.device.put(a)

    def put_batch(self, a: Batch) -> list[Any]:
        return [self.put(stack) for stack in a.whole()]

    def prepare(self, calls: Sequence[tuple[Callable[..., Any], Batch]]) -> None:
        """A hint of what will be bound next. No work on it continues after the return."""

    def fetch(self, result: Any) -> tuple[Array, ...]:
        return tuple(self._to_host(output) for output in as_tuple(result))

    def _to_host(self, output: Any) -> Array:
        return self.device.fetch(output)

    def sample(self, result: Any, indices: Array) -> list[Array] | None:
        """The outputs for these matrices, or None unless those of the whole batch are finite."""
        outputs = self.fetch(result)
        if not all(np.isfinite(output).all() for output in outputs):
            return None
        return [output[indices] for output in outputs]

    def bind(self, function: Callable[..., Any], a: Batch) -> Call:
        """Make `a` resident. When the call returns, its work is done or on the default stream."""
        return partial(function, *self.put_batch(a))

    def bind_resident(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Call:
        """As `bind`, for arguments that are on the device."""
        return partial(function, *arguments)

    def with_gradient(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """What takes `a` and a cotangent to `function(a)` and its gradient, as PyTorch has it."""
        raise NotImplementedError("it has no derivatives")

    @property
    def has_arithmetic(self) -> bool:
        return type(self) is not Framework or not self.device.is_gpu

    def logic_a_second(self) -> float | None:
        """The 32-bit shifts and xors that the device can do, if the library can tell."""
        return None

    def capture(self, call: Call) -> Call:
        """What replays a graph of the call."""
        raise NotImplementedError

    def evict_cache(self) -> None:
        self.device.put(np.zeros((1, _EVICTION_BYTES // 8)))  # uploads pass through the cache

    def time(self, call: Call) -> tuple[float, Any]:
        """The seconds that a call takes on an idle device, and its result."""
        self.device.wait()
        start = time.perf_counter()
        result = call()
        self.device.wait()
        return time.perf_counter() - start, result

    def timer(self, clock: "Framework") -> Callable[[Call], tuple[float, Any]]:
        """What times the call that was bound last."""
        return clock.time

    def time_queued(self, call: Call) -> tuple[float, Any]:
        """As `time`, but behind work that hides the launch, if the clock can tell the two apart."""
        return self.time(call)

    def trim(self) -> None:
        """Give back pooled memory if it is much: a sweep would leave a block of every size."""

    def close(self) -> None:
        """Release what would outlive the run."""


@cache
def _repeater(size: int) -> Callable[..., Any]:
    arange = importlib.import_module("jax.numpy").arange
    return lambda *stacks: [stack[arange(size) % len(stack)] for stack in stacks]


@cache
def _with_gradient_in_jax(function: Callable[..., Any]) -> Callable[..., Any]:
    """Cached, since a program that was compiled ahead is found by its function."""

    def both(a: Any, cotangent: Any) -> tuple[Any, Any]:
        x, pull_back = importlib.import_module("jax").vjp(function, a)
        return x, pull_back(cotangent.conj())[0].conj()

    return both


class Jax(Framework):
    """Compiling takes far longer than running, so it is done ahead, on every core."""

    def __init__(self, device: Device) -> None:
        super().__init__(device)
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        self._jax = importlib.import_module("jax")
        self._jax.config.update("jax_enable_x64", val=True)
        self.version = self._jax.__version__
        self._target = self._jax.devices("gpu" if device.is_gpu else "cpu")[device.ordinal]
        self._compiled: dict[Hashable, Future[Any]] = {}

    def put(self, a: Array) -> Any:
        return self._jax.device_put(a, self._target).block_until_ready()

    def _to_host(self, output: Any) -> Array:
        return np.asarray(output)

    def with_gradient(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return _with_gradient_in_jax(function)

    def _compile(self, function: Callable[..., Any], types: Sequence[Any]) -> Any:
        place = self._jax.sharding.SingleDeviceSharding(self._target)
        operands = [self._jax.ShapeDtypeStruct(*pair, sharding=place) for pair in types]
        return self._jax.jit(function).lower(*operands).compile()

    def _program(self, function: Callable[..., Any], types: Sequence[Any]) -> Any:
        prepared = self._compiled.get((function, types))
        return prepared.result() if prepared else self._compile(function, types)

    def prepare(self, calls: Sequence[tuple[Callable[..., Any], Batch]]) -> None:
        wanted = {(function, a.types(a.size)) for function, a in calls}
        wanted |= {(_repeater(a.size), a.types()) for _, a in calls if a.repeats}
        with ThreadPoolExecutor(shoal.get_num_threads()) as pool:
            self._compiled = {key: pool.submit(self._compile, *key) for key in wanted}

    def put_batch(self, a: Batch) -> list[Any]:
        stacks = [self.put(stack) for stack in a.distinct]
        if a.repeats:
            stacks = self._program(_repeater(a.size), a.types())(*stacks)
        return list(self._jax.block_until_ready(stacks))

    def bind(self, function: Callable[..., Any], a: Batch) -> Call:
        resident, compiled = self.put_batch(a), self._program(function, a.types(a.size))
        # JAX has a stream of its own, which only this wait joins to the clock's.
        return lambda: self._jax.block_until_ready(compiled(*resident))

    def bind_resident(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Call:
        compiled = self._jax.jit(function).lower(*arguments).compile()
        return lambda: self._jax.block_until_ready(compiled(*arguments))


@dataclass(frozen=True)
class _Replay:
    recorded: Call  # holds the input, which the graph reads
    launch: Call
    result: Any

    def __call__(self) -> Any:
        self.launch()
        return self.result


class _WithEvents(Framework):
    """A library that can read a GPU's own clock, and spare a large batch the trip to the host."""

    clock = "GPU events around the call, from an idle device"

    _library: Any

    def put_batch(self, a: Batch) -> list[Any]:
        indices = self.put(np.arange(a.size) % len(a.distinct[0]))
        return [self.put(stack)[indices] for stack in a.distinct]

    def sample(self, result: Any, indices: Array) -> list[Array] | None:
        outputs = as_tuple(result)
        if not all(bool(self._library.isfinite(output).all()) for output in outputs):
            return None
        return [self._to_host(output[self.put(indices)]) for output in outputs]

    def capture(self, call: Call) -> Call:
        self.time(call)  # loads the kernels, and leaves the input ready for another stream
        return _Replay(call, *self._record(call))

    def _record(self, call: Call) -> tuple[Call, Any]:
        """What launches a graph of the call on the default stream, and the arrays it writes."""
        raise NotImplementedError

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
        return self._time(call, idle=True)

    def time_queued(self, call: Call) -> tuple[float, Any]:
        return self._time(call, idle=False)

    def _time(self, call: Call, *, idle: bool) -> tuple[float, Any]:
        start, end = self._new_event(), self._new_event()
        end.record()  # the first use of an event may create it
        if idle:
            end.synchronize()
        else:
            self.evict_cache()
        start.record()
        result = call()
        end.record()
        end.synchronize()
        return self._milliseconds(start, end) / 1e3, result


class Torch(_WithEvents):
    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self._library = importlib.import_module("torch")
        self.version = str(self._library.__version__)
        self._target = f"cuda:{device.ordinal}" if device.is_gpu else "cpu"
        if device.is_gpu:
            if not self._library.cuda.is_available():
                raise RuntimeError("this build of PyTorch sees no GPU")
            self._library.cuda.set_device(device.ordinal)
        elif self._library.get_num_threads() > shoal.get_num_threads():
            self._library.set_num_threads(shoal.get_num_threads())

    def put(self, a: Array) -> Any:
        return self._library.from_numpy(a).to(self._target)

    def _to_host(self, output: Any) -> Array:
        return np.asarray(output.numpy(force=True))

    def with_gradient(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def both(a: Any, cotangent: Any) -> tuple[Any, Any]:
            a = a.detach().requires_grad_()  # a new leaf, which belongs to a capture's stream
            x = function(a)
            return x.detach(), *self._library.autograd.grad(x, a, cotangent)

        return both

    def _record(self, call: Call) -> tuple[Call, Any]:
        graph = self._library.cuda.CUDAGraph()
        with self._library.cuda.graph(graph, capture_error_mode="thread_local"):  # JAX has threads
            result = call()
        return graph.replay, result

    def logic_a_second(self) -> float | None:
        if not self.device.is_gpu:
            return None
        gpu = self._library.cuda.get_device_properties(self.device.ordinal)
        return float(_INTEGER_LANES * gpu.multi_processor_count * gpu.clock_rate * 1e3)

    def trim(self) -> None:
        cuda = self._library.cuda
        if self.device.is_gpu and cuda.memory_reserved() > _POOL_SHARE * self.device.memory_bytes:
            cuda.empty_cache()

    def _new_event(self) -> Any:
        return self._library.cuda.Event(enable_timing=True)

    def _milliseconds(self, start: Any, end: Any) -> float:
        return float(start.elapsed_time(end))


class Cupy(_WithEvents):
    def __init__(self, device: Device) -> None:
        super().__init__(device)
        if not device.is_gpu:
            raise RuntimeError("it runs on GPUs only")
        self._library = importlib.import_module("cupy")
        self.version = self._library.__version__
        self._library.cuda.Device(device.ordinal).use()

    def put(self, a: Array) -> Any:
        return self._library.asarray(a)

    def _to_host(self, output: Any) -> Array:
        return np.asarray(output.get())

    def _record(self, call: Call) -> tuple[Call, Any]:
        with self._library.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            try:
                result = call()
            finally:
                graph = stream.end_capture()
        return graph.launch, result

    def logic_a_second(self) -> float | None:
        gpu = self._library.cuda.Device(self.device.ordinal).attributes
        return float(_INTEGER_LANES * gpu["MultiProcessorCount"] * gpu["ClockRate"] * 1e3)

    def trim(self) -> None:
        pool = self._library.get_default_memory_pool()
        if pool.total_bytes() > _POOL_SHARE * self.device.memory_bytes:
            pool.free_all_blocks()

    def _new_event(self) -> Any:
        return self._library.cuda.Event()

    def _milliseconds(self, start: Any, end: Any) -> float:
        return float(self._library.cuda.get_elapsed_time(start, end))
