"""`shoal info`: what this installation can use."""

import argparse
import platform
from collections.abc import Callable

import shoal
from shoal.cli.terminal import format_bytes, show, table


def add_commands(add_parser: Callable[..., argparse.ArgumentParser]) -> None:
    text = "show the devices, built back ends and libraries"
    add_parser("info", help=text, description=text).set_defaults(run=_run)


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
