"""What this installation and this machine can do."""

import contextlib
import operator
from typing import NamedTuple

from shoal import _native
from shoal._frameworks import eager


class BackendStatus(NamedTuple):
    platform: str
    built: bool
    detail: str


class DeviceStatus(NamedTuple):
    device: str
    name: str
    memory_bytes: int
    processors: int


class LibraryStatus(NamedTuple):
    name: str
    found: bool
    detail: str


class System(NamedTuple):
    backends: list[BackendStatus]
    devices: list[DeviceStatus]
    libraries: list[LibraryStatus]


def _devices(platform: str) -> list[DeviceStatus]:
    module = _native.module(platform)
    return [
        DeviceStatus(str(_native.Device(platform, ordinal)), *module.device_properties(ordinal))
        for ordinal in range(module.device_count())
    ]


def hardware() -> tuple[list[BackendStatus], list[DeviceStatus]]:
    """The part of `system` that opens no library."""
    backends, devices = [], []
    for platform in _native.PLATFORMS:
        try:
            found = _devices(platform)
        except RuntimeError as error:
            detail = str(error)
        else:
            detail = f"{len(found)} device{'' if len(found) == 1 else 's'}"
            devices += found
        backends.append(BackendStatus(platform, _native.is_built(platform), detail))
    return backends, devices


def _libraries() -> list[LibraryStatus]:
    """Every module has LAPACK and MAGMA, and a GPU's has its vendor's libraries too."""
    by_name: dict[str, LibraryStatus] = {}
    for platform in _native.PLATFORMS:
        with contextlib.suppress(RuntimeError):  # its back end's status says why
            for row in _native.module(platform).library_status():
                by_name.setdefault(row[0], LibraryStatus(*row))
    return list(by_name.values())


def system() -> System:
    """Reports what this installation can use on this machine, and why anything is missing.

    The result has three lists of named tuples: `backends` (platform, built, detail), `devices`
    (device, name, memory_bytes, processors) and `libraries` (name, found, detail). The command
    `shoal info` prints them.

    Equivalent: `numpy.show_runtime`, which prints its report.

    >>> found = shoal.system()
    >>> [backend.platform for backend in found.backends]
    ['cpu', 'cuda', 'hip']
    >>> found.devices[0].device
    'cpu'
    """
    return System(*hardware(), _libraries())


def get_num_threads() -> int:
    """The number of threads that a call on the CPU may use.

    Until `set_num_threads` is called it is SHOAL_NUM_THREADS, if that is set. Otherwise it is the
    number of processors that the process may use, or OMP_NUM_THREADS if that is less.

    Equivalent: `torch.get_num_threads`. NumPy has none.

    >>> shoal.get_num_threads() >= 1
    True
    """
    return int(_native.module("cpu").cpu_threads())


def set_num_threads(n: int, /) -> None:
    """Lets later calls on the CPU use `n` threads.

    Equivalent: `torch.set_num_threads`. NumPy leaves this to the variables of its BLAS.

    >>> before = shoal.get_num_threads()
    >>> shoal.set_num_threads(2)
    >>> shoal.get_num_threads()
    2
    >>> shoal.set_num_threads(before)
    """
    if not 1 <= operator.index(n) < 2**31:
        raise ValueError(f"set_num_threads: expected a positive number of threads, got {n}")
    _native.module("cpu").set_cpu_threads(operator.index(n))
    eager.forget_plans()  # a plan may have sized its workspace by the old number
