"""`shoal info`: what this installation can use."""

import argparse
import platform
from collections.abc import Callable, Iterator
from pathlib import Path

import shoal
from shoal import _native, _planning
from shoal.cli.terminal import format_bytes, show, table

_DRIVERS = {"cuda": "/dev/nvidiactl", "hip": "/dev/kfd"}
_OPERATIONS = ("eig", "eigh", "svd", "qr", "lu_factor", "cholesky")
_BATCHES_AND_ORDERS = ((4096, 8), (256, 128), (16, 512), (1, 512), (4, 2048), (1, 2048))


def add_commands(add_parser: Callable[..., argparse.ArgumentParser]) -> None:
    text = "show the devices, built back ends and libraries, and the routes that auto takes"
    add_parser("info", help=text, description=text).set_defaults(run=_run)


def _choices(device: str, operation: str) -> Iterator[str]:
    function, place = _planning.Function(operation, operation), _native.parse_device(device)
    route = _planning.choose_route(function, "auto")
    for batch, n in _BATCHES_AND_ORDERS:
        yield _planning.plan(function, route, "float64", batch, [(n, n)], place)[0].route


def _run(_: argparse.Namespace) -> None:
    system = shoal.system()
    devices = (
        (d.device, d.name, format_bytes(d.memory_bytes), str(d.processors)) for d in system.devices
    )
    backends = (
        (b.platform, "built" if b.built else "not built", b.detail) for b in system.backends
    )
    libraries = ((x.name, "found" if x.found else "not found", x.detail) for x in system.libraries)
    show(
        f"shoal {shoal.__version__}, Python {platform.python_version()}",
        "",
        table(("device", "name", "memory", "processors"), devices, numbers_from=2),
        "",
        table(("back end", "state", "detail"), backends),
        "",
        table(("library", "state", "detail"), libraries),
    )
    places = [_native.parse_device(d.device) for d in system.devices]
    # A platform with no device of shoal's may still have a GPU of the framework's.
    places += [_native.Device(name) for name, path in _DRIVERS.items() if Path(path).exists()]
    obstacles = {place: _native.obstacle(place) for place in places}
    for place, why in obstacles.items():
        if why:
            show("", f"shoal cannot use {place}, and install() leaves it to the framework: {why}")
    shapes = [f"{batch}x{n}x{n}" for batch, n in _BATCHES_AND_ORDERS]
    # Every GPU of a platform goes by the same table.
    for device in (
        str(place) for place, why in obstacles.items() if place.ordinal == 0 and not why
    ):
        rows = ([operation, *_choices(device, operation)] for operation in _OPERATIONS)
        show("", table([f"auto on {device}, float64", *shapes], rows))
