"""Decides whether a build takes nvcc from NVIDIA's wheels. As a program, it installs them if so."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from importlib import metadata
from typing import NamedTuple

Settings = Mapping[str, str | list[str]]

# All are pinned, since nvcc's wheel would accept parts of a later release than it can read.
RELEASE = "13.0"
WHEELS = (
    "nvidia-cuda-nvcc",
    "nvidia-cuda-crt",
    "nvidia-cuda-cccl",
    "nvidia-cuda-runtime",
    "nvidia-nvvm",
)
OLDEST_DRIVER = 580
OLDEST_ARCHITECTURE = 75


class Choice(NamedTuple):
    wanted: bool = False
    architectures: tuple[int, ...] = ()
    why_not: str = ""


def _cmake_variable(name: str, settings: Settings) -> str:
    """The last value that it is given, in any of the ways that scikit-build-core has."""

    def given(key: str) -> Iterator[str]:
        for value in (settings.get(key, []), settings.get(f"skbuild.{key}", [])):
            yield from [value] if isinstance(value, str) else value

    words = [f"{name}={value}" for value in given(f"cmake.define.{name}")]
    words += [os.environ.get("SKBUILD_CMAKE_DEFINE", ""), *given("cmake.args")]
    words += [os.environ.get(variable, "") for variable in ("SKBUILD_CMAKE_ARGS", "CMAKE_ARGS")]
    values = re.findall(rf"""(?:-D|\b){name}(?::\w+)?=["']?([^\s;"']*)""", " ".join(words))
    return values[-1] if values else ""


def _has_nvcc(settings: Settings) -> bool:
    named = os.environ.get("CUDACXX") or _cmake_variable("CMAKE_CUDA_COMPILER", settings)
    toolkit = os.environ.get("CUDA_PATH")
    return bool(named or shutil.which("nvcc") or (toolkit and shutil.which(f"{toolkit}/bin/nvcc")))


def choose(settings: Settings) -> Choice:
    mode = _cmake_variable("SHOAL_CUDA", settings).upper() or "AUTO"
    if mode in ("OFF", "0", "NO", "N", "FALSE") or _has_nvcc(settings):
        return Choice()
    if not shutil.which("nvidia-smi"):
        return Choice(why_not="there is no NVIDIA driver")
    query = ["nvidia-smi", "--query-gpu=driver_version,compute_cap", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True).stdout
    gpus = re.findall(r"^(\d+)[\d.]*, (\d+)\.(\d)$", answer, re.MULTILINE)
    if not gpus:
        said = answer.strip().partition("\n")[0]
        return Choice(why_not=f"nvidia-smi describes no GPU ({said})")
    driver = int(gpus[0][0])
    found = sorted({int(major + minor) for _, major, minor in gpus})
    served = tuple(each for each in found if each >= OLDEST_ARCHITECTURE)
    remedy = "install a CUDA 12 toolkit, 12.4 or later"
    if not served:
        return Choice(why_not=f"NVIDIA's wheels cannot compile for sm_{found[-1]}: {remedy}")
    # ON overrules this, for a driver that NVIDIA's compatibility package has made newer.
    if driver < OLDEST_DRIVER and mode == "AUTO":
        problem = f"NVIDIA's wheels need driver {OLDEST_DRIVER}, not {driver}"
        return Choice(why_not=f"{problem}: update it, or {remedy}")
    return Choice(wanted=True, architectures=served)


def _is_installed(wheel: str) -> bool:
    copy = next(iter(metadata.distributions(name=wheel)), None)
    return copy is not None and copy.version.startswith(f"{RELEASE}.")


def requirements(settings: Settings) -> list[str]:
    return [f"{wheel}=={RELEASE}.*" for wheel in WHEELS] if choose(settings).wanted else []


def environment(settings: Settings) -> dict[str, str]:
    """The variables that lead cuda.cmake to the wheels' nvcc, or tell it why there is none."""
    choice = choose(settings)
    if not choice.wanted:
        return {"SHOAL_WHY_NO_WHEELS": choice.why_not}
    if not all(map(_is_installed, WHEELS)):
        command = " ".join(["pip install", *map(repr, requirements(settings))])
        return {"SHOAL_WHY_NO_WHEELS": f"NVIDIA's wheels are not installed: {command}"}
    root = metadata.distribution(WHEELS[0]).locate_file("nvidia/cu13")
    architectures = ";".join(f"{each}-real" for each in choice.architectures)
    return {
        "CUDACXX": f"{root}/bin/nvcc",
        "CUDAARCHS": os.environ.get("CUDAARCHS", architectures),
        # nvcc looks for its runtime in lib64, which the wheels do not have.
        "LIBRARY_PATH": ":".join(filter(None, [f"{root}/lib", os.environ.get("LIBRARY_PATH")])),
    }


if __name__ == "__main__":
    if (needed := requirements({})) and not all(map(_is_installed, WHEELS)):
        sys.exit(subprocess.call([sys.executable, "-m", "pip", "install", *needed]))
