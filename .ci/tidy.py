"""Runs clang-tidy on each host source once, and on each kernel source as its targets see it."""

import argparse
import functools
import json
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMON = ["-std=c++20", "-Wall", "-Wextra", f"-I{ROOT}/include", f"-I{ROOT}/src"]

# Between them the targets reach the real and the complex branches in both precisions.
SCALARS = {"CPU": "float64", "EMULATED": "complex64", "CUDA": "complex128", "HIP": "float32"}

# Only src/platform has code of its own for a GPU, and between them these include all of it.
GPU_SAMPLE = {
    "multishift_kernels.cpp",
    "lu_kernels.cpp",
    "scatter_product_kernels.cpp",
    "substitution_kernels.cpp",
}

# Likewise for the SIMD kernels. Only platform/simd/vector.hpp differs between the sets.
INSTRUCTION_SETS = {"baseline": ["-DSHOAL_SIMD_SCALAR=Complex<double>"]}
if platform.machine() == "x86_64":
    INSTRUCTION_SETS["avx2"] = ["-DSHOAL_SIMD_SCALAR=float", "-mavx2", "-mfma"]

UNIT_SIZE = 7

# The analyzer follows a numerical loop until it meets its limit, which is 225,000 by default.
ANALYZER_LIMIT = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=20000"]

# To parse these takes a third of a source's time, so they are precompiled.
HEAVY_HEADERS = {
    *("algorithm", "cmath", "complex", "functional", "gtest/gtest.h"),
    *("random", "string", "thread", "vector"),
}
INCLUDE = re.compile(r'^#include [<"](.+)[">]', re.MULTILINE)

Job = tuple[str, Path, list[str]]


def host_jobs(build: Path) -> Iterator[Job]:
    """With CMake's flags."""
    entries = json.loads((build / "compile_commands.json").read_text())
    for source, entry in {Path(entry["file"]): entry for entry in entries}.items():
        foreign = any(source.is_relative_to(other) for other in (build.resolve(), sys.prefix))
        if not foreign and not source.stem.endswith("_simd"):
            words = shlex.split(entry["command"])
            yield "host", source, words[1 : words.index("-o")]


def toolkit(compiler: str) -> Path | None:
    path = shutil.which(compiler)
    if path is None:
        print(f"{compiler} was not found, so its back end is not checked")
        return None
    return Path(path).resolve().parent.parent


def gpu_flags() -> dict[str, list[str]]:
    flags = {}
    if cuda := toolkit("nvcc"):
        flags["CUDA"] = [
            *("-x", "cuda", f"--cuda-path={cuda}", "--cuda-gpu-arch=sm_90", "--cuda-host-only"),
            *("-Wno-unknown-cuda-version", "-isystem", f"{cuda}/include/cccl"),
        ]
    if rocm := toolkit("hipcc"):
        flags["HIP"] = [
            *("-x", "hip", f"--rocm-path={rocm}", "--offload-arch=gfx90a", "--cuda-host-only"),
            # HIP 5's headers need a macro that newer compilers no longer define.
            *("-nogpulib", "-D__AMDGCN_WAVEFRONT_SIZE=64"),
        ]
    return flags


def target_jobs() -> Iterator[Job]:
    gpus = gpu_flags()
    for target, language in {"CPU": [], "EMULATED": [], **gpus}.items():
        flags = [*language, *COMMON, f"-DSHOAL_TARGET_{target}"]
        flags.append(f"-DSHOAL_SCALAR={SCALARS[target]}")
        sources = sorted(ROOT.glob("src/**/*_kernels.cpp"))
        if target in gpus:
            sources = [source for source in sources if source.name in GPU_SAMPLE]
            sources += sorted(ROOT.glob("src/platform/gpu/*.cpp"))
        yield from ((target, source, flags) for source in sources)


def simd_jobs() -> Iterator[Job]:
    for target, flags in INSTRUCTION_SETS.items():
        flags = [*COMMON, f"-DSHOAL_SIMD_SET={target}", *flags]
        yield from ((target, source, flags) for source in sorted(ROOT.glob("src/**/*_simd.cpp")))


def in_units(jobs: list[Job], folder: Path) -> Iterator[Job]:
    """The emulated lanes' kernels go several at a time. For the CPU, each is checked alone."""
    emulated = [job for job in jobs if job[0] == "EMULATED"]
    for first in range(0, len(emulated), UNIT_SIZE):
        targets, sources, flags = zip(*emulated[first : first + UNIT_SIZE], strict=True)
        # By this name the analyzer knows to follow the functions of included sources.
        unit = folder / f"UnifiedSource{first}_kernels.cpp"
        unit.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in sources))
        yield targets[0], unit, flags[0]
    yield from (job for job in jobs if job[0] != "EMULATED")


@functools.cache
def heavy_headers(file: Path) -> frozenset[str]:
    """Those that the file includes, itself or through the project's headers."""
    names = INCLUDE.findall(file.read_text())
    folders = (file.parent, ROOT / "src", ROOT / "include", ROOT / "tests/cpp")
    own = [folder / name for name in names for folder in folders if (folder / name).is_file()]
    return frozenset(HEAVY_HEADERS.intersection(names).union(*map(heavy_headers, own)))


def with_precompiled_headers(jobs: list[Job], clang: Path, folder: Path) -> Iterator[Job]:
    """A source gets only the headers that it includes anyway, so a missing #include still shows."""
    groups = defaultdict(list)
    for target, source, flags in jobs:
        groups[target, tuple(flags), heavy_headers(source)].append(source)
    for number, ((target, shared, headers), sources) in enumerate(groups.items()):
        flags = list(shared)
        if len(sources) > 2 and target not in ("CUDA", "HIP") and clang.exists():
            header = folder / f"{number}.hpp"
            header.write_text("".join(f"#include <{name}>\n" for name in sorted(headers)))
            output = f"{header}.pch"
            command = [str(clang), *flags, "-fpch-instantiate-templates", str(header), "-o", output]
            subprocess.run(command, check=True)
            flags += ["-include-pch", output]
        yield from ((target, source, flags) for source in sources)


def check(clang_tidy: str, job: Job) -> bool:
    target, source, flags = job
    name = source.relative_to(ROOT)
    # The analyzer spends minutes following the branches of GoogleTest's macros. A kernel has the
    # same source on each target, and is analyzed on the emulated lanes.
    repeated = target != "EMULATED" and name.stem.endswith("_kernels")
    skipped = ["-clang-analyzer-*"] if name.parts[0] == "tests" or repeated else []
    # A launch finds `start` by its argument's namespace, which does not see an unnamed one.
    skipped += ["-misc-use-internal-linkage"] if name.stem.endswith(("_kernels", "_simd")) else []
    checks = [f"--checks={','.join(skipped)}"] if skipped else []
    command = [clang_tidy, "--quiet", *checks, str(source), "--", *flags, *ANALYZER_LIMIT]
    result = subprocess.run(command, capture_output=True, text=True)
    verdict = "ok" if result.returncode == 0 else f"failed\n{result.stdout}{result.stderr}"
    print(f"clang-tidy {name} ({target}): {verdict}", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured CMake build folder")
    parser.add_argument("--clang-tidy", default="clang-tidy-22")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", default="", help="check only paths that contain this text")
    arguments = parser.parse_args()
    jobs = [*target_jobs(), *simd_jobs(), *host_jobs(arguments.build)]
    jobs = [job for job in jobs if arguments.only in str(job[1])]
    # clang-tidy reads only what the compiler of its own release has precompiled.
    clang = Path(shutil.which(arguments.clang_tidy) or "").resolve().parent / "clang++"
    with (
        tempfile.TemporaryDirectory(dir=arguments.build.resolve()) as folder,
        ThreadPoolExecutor(arguments.jobs) as pool,
    ):
        ready = with_precompiled_headers(list(in_units(jobs, Path(folder))), clang, Path(folder))
        passed = list(pool.map(lambda job: check(arguments.clang_tidy, job), ready))
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
