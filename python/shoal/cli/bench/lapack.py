"""LAPACK on every core: a share of the batch for each, with one BLAS thread.

The workers are processes, since threads would queue for the GIL and for OpenBLAS's memory lock.
Each keeps its share and its results, so that a timed call moves no matrices.
"""

import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

import shoal
from shoal.cli.bench.frameworks import Call, Framework
from shoal.cli.bench.matrices import Batch
from shoal.cli.devices import Array, Device, as_tuple

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@contextmanager
def _as_a_worker_starts() -> Iterator[None]:
    """What a new process inherits: one BLAS thread, and Ctrl-C left to its parent."""
    environment = os.environ.copy()
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        os.environ.clear()
        os.environ.update(environment)


def _serve(pipe: Connection) -> None:
    """Answer (function, share), "run" and "fetch" until the parent goes."""
    function: Any = None
    share: Sequence[Array] = ()
    result = None
    with suppress(EOFError, OSError):
        while True:
            request = pipe.recv()
            reply: Any = None
            if request == "run":
                result = None  # so that the allocator can use the same memory again
                start = time.perf_counter()
                try:
                    result = function(*share)
                    reply = time.perf_counter() - start
                except Exception as error:  # raised again by the parent
                    reply = error
            elif request == "fetch":
                reply = as_tuple(result)
            else:
                function, share = request
            pipe.send(reply)


class Lapack(Framework):
    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self.smallest_part = shoal.get_num_threads()
        self._pipes: list[Connection] = []
        self._workers = []
        context = multiprocessing.get_context("spawn")
        with _as_a_worker_starts():
            for _ in range(self.smallest_part):
                ours, theirs = context.Pipe()
                self._pipes.append(ours)
                self._workers.append(context.Process(target=_serve, args=(theirs,), daemon=True))
                self._workers[-1].start()
                theirs.close()
        self._ask([(None, None)] * len(self._pipes))  # their start must not disturb a timing
        self._busy = 0

    def _ask(self, requests: Sequence[Any]) -> list[Any]:
        for pipe, request in zip(self._pipes, requests, strict=False):
            pipe.send(request)
        replies = [pipe.recv() for pipe in self._pipes[: len(requests)]]
        for reply in replies:
            if isinstance(reply, Exception):
                raise reply
        return replies

    def bind(self, function: Callable[..., Any], a: Batch) -> Call:
        whole = a.whole()
        if a.size == 1:  # nothing to spread, so BLAS keeps its own threads
            self._busy = 0
            return lambda: function(*whole)
        self._busy = min(a.size, len(self._pipes))
        shares = zip(*(np.array_split(stack, self._busy) for stack in whole), strict=True)
        self._ask([(function, share) for share in shares])
        return lambda: self._ask(["run"] * self._busy)

    def timer(self, clock: Framework) -> Callable[[Call], tuple[float, Any]]:
        """A lone worker reads its own clock: a program on one thread would send no messages."""
        return (lambda call: (call()[0], None)) if self._busy == 1 else clock.time

    def fetch(self, result: Any) -> tuple[Array, ...]:
        if not self._busy:
            return as_tuple(result)
        shares = self._ask(["fetch"] * self._busy)
        return tuple(np.concatenate(output) for output in zip(*shares, strict=True))

    def close(self) -> None:
        for worker, pipe in zip(self._workers, self._pipes, strict=True):
            worker.terminate()
            worker.join()
            pipe.close()
