"""Normals of a point cloud, by one batched eigh.

A point's nearest neighbours lie close to its tangent plane. So the normal is the direction in
which they vary least: the first eigenvector of their 3x3 covariance. Its sign is arbitrary.

    python examples/point_cloud_normals.py                     # a torus, whose normals are known
    python examples/point_cloud_normals.py scan.xyz -o normals.xyz --device cuda:0
"""

import argparse
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

import shoal

Array = NDArray[np.float64]

# Neighbours whose second variance is below this share of the largest lie on a line or a point.
THINNEST_PLANE = 1e-10


def torus(count: int) -> tuple[Array, Array]:
    """Random points on a torus of radii 1 and 0.4, and its normals there."""
    around, across = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, count, 1))
    centres = np.hstack([np.cos(around), np.sin(around), np.zeros_like(around)])
    normals = np.cos(across) * centres + np.sin(across) * [0, 0, 1]
    return centres + 0.4 * normals, normals


def read_points(path: Path) -> Array:
    """A line `x y z` for each point. Further columns, such as colours, are skipped."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of an empty file
            points = np.loadtxt(path, usecols=(0, 1, 2), ndmin=2, encoding="utf-8-sig")
    except ValueError as error:
        raise ValueError(f"{path}: expected lines of x y z between spaces: {error}") from error
    if not np.isfinite(points).all():
        first = np.isfinite(points).all(axis=1).argmin() + 1
        raise ValueError(f"{path}: point {first} is not finite")
    return points


def covariances(points: Array, neighbours: int) -> Array:
    if not 3 <= neighbours <= len(points):
        raise ValueError(
            f"--neighbours must be from 3 to the number of points, {len(points)}; got {neighbours}"
        )
    _, nearest = KDTree(points).query(points, neighbours, workers=-1)
    # Centre before squaring, or a cloud far from the origin loses its detail.
    offsets: Array = points[nearest] - points[:, None]
    offsets -= offsets.mean(axis=1, keepdims=True)
    scatter: Array = offsets.mT @ offsets
    return scatter / neighbours


def eigh_on(device: str, a: Array) -> tuple[Array, Array, float]:
    """The values, the vectors, and the seconds that the call took."""
    resident = shoal.to_device(a, device)
    shoal.linalg.eigh(shoal.to_device(a[:1], device))  # the first call loads the kernel
    shoal.synchronize(device)
    start = time.perf_counter()
    w, v = shoal.linalg.eigh(resident)
    shoal.synchronize(device)
    seconds = time.perf_counter() - start
    return w.numpy(), v.numpy(), seconds


def run(arguments: argparse.Namespace) -> None:
    source, output = arguments.file, arguments.output
    if source and output and output.exists() and output.samefile(source):
        raise ValueError(f"cannot write {output}: it is the input file")
    points, truth = (read_points(source), None) if source else torus(50_000)

    w, v, seconds = eigh_on(arguments.device, covariances(points, arguments.neighbours))
    planar = w[:, 1] > THINNEST_PLANE * w[:, 2]
    normals = np.where(planar[:, None], v[:, :, 0], np.nan)

    if output:
        np.savetxt(output, np.hstack([points, normals]), fmt="%s")
    print(f"{len(points):,} points, {arguments.neighbours} neighbours each")
    print(f"eigh on {arguments.device}: {1e3 * seconds:.3g} ms")
    if lost := np.count_nonzero(~planar):
        print(f"no normal (NaN) for {lost:,} points whose neighbours span no plane")
    if planar.any():
        roughness = np.median(w[planar, 0] / w[planar].sum(axis=1))
        print(f"share of the variance along the normal: median {roughness:.2g}")
    if truth is not None:
        sines = np.linalg.norm(np.cross(normals, truth)[planar], axis=1)
        median, most, worst = np.percentile(np.degrees(np.arcsin(sines.clip(0, 1))), [50, 99, 100])
        print(f"angular error in degrees: median {median:.2f}, 99% {most:.2f}, worst {worst:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Normals of a point cloud, by one batched eigh.")
    parser.add_argument("file", type=Path, nargs="?", help="lines of x y z (default: a torus)")
    parser.add_argument("-o", "--output", type=Path, help="write lines of x y z nx ny nz")
    parser.add_argument("--neighbours", type=int, default=16, help="(default: %(default)s)")
    parser.add_argument("--device", default="cpu", help="cpu, cuda:N or hip:N (default: cpu)")
    try:
        run(parser.parse_args())
    except (OSError, RuntimeError, ValueError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
