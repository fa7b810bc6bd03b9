"""The compiled modules, one for each platform, and the devices that they drive."""

import functools
import importlib
import importlib.util
import re
from pathlib import Path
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


def _folders_of_wheels() -> list[str]:
    """Where pip puts cuBLAS and cuSOLVER, for CUDA 13 and 12. CuPy loads them only when it must."""
    spec = importlib.util.find_spec("nvidia")
    roots = (spec and spec.submodule_search_locations) or []
    folders = (Path(root, name, "lib") for root in roots for name in ("cu13", "cublas"))
    return [str(folder) for folder in folders if folder.is_dir()]


@functools.cache
def module(platform: str) -> Any:
    """The platform's module, imported at first use. Raises RuntimeError if it cannot be."""
    if not is_built(platform):
        raise RuntimeError(f"shoal was built without its {platform} back end")
    try:
        loaded = importlib.import_module(f"shoal._{platform}")
    except ImportError as error:
        raise RuntimeError(f"shoal's {platform} back end does not load: {error}") from error
    if platform == "cuda":
        loaded.provide_gpu_folders(_folders_of_wheels())
    return loaded


def obstacle(device: Device) -> str | None:
    """Why shoal cannot run on a device and what to do about it, or None if it can."""
    nvidia = device.platform == "cuda"
    remedy = "build shoal again on this machine" + ("" if nvidia else ", with hipcc on the PATH")
    try:
        drives = module(device.platform)
        remedy = "update the driver, or build shoal with a toolkit that it supports"
        drives.device_properties(device.ordinal)
        setting = "CMAKE_CUDA_ARCHITECTURES" if nvidia else "SHOAL_HIP_ARCHITECTURES"
        remedy = f"build shoal again on this machine, or with this GPU in {setting}"
        drives.require_kernels(device.ordinal)
    except RuntimeError as error:
        return f"{error}; {remedy}"
    return None
