"""Checks that the folders of src/ are layers, and that algorithms know nothing of launches."""

import functools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SRC = Path(__file__).resolve().parent.parent / "src"

# A folder includes only itself and those on earlier lines. Its subfolders are a part of it.
# Any other folder of linalg/ stands at "linalg/*", so a new operation needs no line here.
LAYERS = [
    ["core"],
    ["platform"],
    ["external", "team"],
    ["operation"],
    ["linalg/direct", "linalg/lapack", "linalg/permutation"],
    ["linalg/blocked"],
    ["linalg/vendor", "linalg/magma", "linalg/pipeline", "linalg/strips"],
    ["linalg/lu", "linalg/eigh_svd"],
    ["linalg/cholesky", "linalg/householder"],
    ["linalg/reduction"],
    ["linalg/qr", "linalg/eig", "linalg/eigh"],
    ["linalg/svd"],
    ["linalg/*", "sparse", "random"],
    ["linalg/simd"],
    ["api"],
    ["group"],
]
HEIGHTS = {folder: height for height, folders in enumerate(LAYERS) for folder in folders}

INCLUDE = re.compile(r'^#include "(?!shoal/)(.+)"', re.MULTILINE)
DEVICE_FUNCTION = re.compile(r"SHOAL_DEVICE [^;{]*\{")


def folder_of(path: str) -> str:
    return "/".join(path.split("/")[: 2 if path.startswith("linalg/") else 1])


def height_of(folder: str) -> int:
    return HEIGHTS.get(folder, HEIGHTS["linalg/*"])


def problems(sources: dict[str, str]) -> Iterator[str]:
    """`sources` has the text of each file, by its path under src/."""
    includes = {path: INCLUDE.findall(text) for path, text in sources.items()}

    @functools.cache
    def launches(path: str) -> bool:
        return path == "platform/launch.hpp" or any(map(launches, includes.get(path, [])))

    for path, text in sources.items():
        own = folder_of(path)
        if own not in HEIGHTS and not re.fullmatch(r"linalg/\w+", own):
            yield f"{path}: its folder is not a layer"
        for header in includes[path]:
            if folder_of(header) != own and height_of(folder_of(header)) >= height_of(own):
                yield f"{path}: includes {header}, which is not in a lower layer"
        is_kernel = path.endswith(("_kernels.cpp", "kernel.hpp")) or own == "platform"
        if not is_kernel and DEVICE_FUNCTION.search(text) and launches(path):
            yield f"{path}: has an algorithm, and reaches platform/launch.hpp"
        if "SHOAL_SCALAR" in text and path != "platform/kernel.hpp":
            yield f"{path}: names SHOAL_SCALAR"


def main() -> int:
    sources = {str(file.relative_to(SRC)): file.read_text() for file in SRC.rglob("*.[ch]pp")}
    found = sorted(problems(sources))
    print("\n".join(found) or f"{len(sources)} files keep to their layers")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
