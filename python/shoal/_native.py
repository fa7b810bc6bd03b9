"""The compiled modules, one for each platform, and the devices that they drive."""

import functools
import importlib
import importlib.util
import re
from typing import Any, NamedTuple

PLATFORMS = ("cpu", "cuda", "hip")


class Device(NamedTuple):
    platform: str
    ordinal: int = 0

    def __str__(self) -> str:
        return "cpu" if self.platform == "cpu" else f"{self.platform}:{self.ordinal}"


CPU = Device("cpu")


def parse_device(name: str) -> Device:
    if name == "cpu":
        return CPU
    match = re.fullmatch(r"(cuda|hip)(?::([0-9]{1,4}))?", name) if isinstance(name, str) else None
    if match is None:
        raise ValueError(f"expected a device such as 'cpu', 'cuda:0' or 'hip:0', got {name!r}")
    return Device(match[1], int(match[2] or 0))


def is_built(platform: str) -> bool:
    return importlib.util.find_spec(f"shoal._{platform}") is not None


@functools.cache
def module(platform: str) -> Any:
    """The platform's module, imported at first use. Raises RuntimeError if it cannot be."""
    if not is_built(platform):
        raise RuntimeError(f"shoal was built without its {platform} back end")
    try:
        return importlib.import_module(f"shoal._{platform}")
    except ImportError as error:
        raise RuntimeError(f"shoal's {platform} back end does not load: {error}") from error
