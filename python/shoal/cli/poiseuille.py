"""Linear stability of plane Poiseuille flow, U = 1 - y^2 between walls at y = -1 and 1.

A wave v(y) exp(i alpha (x - c t)) obeys the Orr-Sommerfeld equation

    (U - c) L v - U'' v = L^2 v / (i alpha Re),    L = d^2/dy^2 - alpha^2,

with v = v' = 0 at the walls, and grows if Im c > 0. Chebyshev collocation (Trefethen, Spectral
Methods in MATLAB, chapter 14) makes the wave speeds c the eigenvalues of a small dense matrix.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from shoal.cli.devices import Array
from shoal.cli.terminal import CommandError

Eigenvalues = Callable[[Array], Array]  # of a stack of matrices

ORDER = 64  # interior collocation points

_MOST_NEWTON_STEPS = 12


def _derivatives() -> tuple[Array, Array, Array]:
    """The interior points, and there the second and fourth derivatives with clamped ends."""
    y = np.cos(np.linspace(0, np.pi, ORDER + 2))
    weights = (-1.0) ** np.arange(ORDER + 2)
    weights[[0, -1]] /= 2
    d1 = weights / weights[:, None] / (y[:, None] - y + np.eye(ORDER + 2))
    d1 -= np.diag(d1.sum(axis=1))
    d2, d3, d4 = (np.linalg.matrix_power(d1, k)[1:-1, 1:-1] for k in (2, 3, 4))
    y = y[1:-1]
    # Writing v = (1 - y^2) q, with q zero at the walls, makes v' zero there too.
    envelope = 1 - y**2
    return y, d2, (envelope[:, None] * d4 - 8 * y[:, None] * d3 - 12 * d2) / envelope


def orr_sommerfeld(wavenumbers: Array, reynolds: Array) -> Array:
    """A matrix for each wavenumber (first axis) and Reynolds number (second axis)."""
    y, d2, d4 = _derivatives()
    identity = np.eye(ORDER)
    alpha = wavenumbers[:, None, None, None]
    laplacian = d2 - alpha**2 * identity
    inertia = np.linalg.solve(laplacian, (1 - y**2)[:, None] * laplacian + 2 * identity)
    viscosity = np.linalg.solve(laplacian, d4 - 2 * alpha**2 * d2 + alpha**4 * identity)
    matrices: Array = viscosity * (1j / (alpha * reynolds[:, None, None]))
    matrices += inertia
    return matrices


def wave_speeds(eigenvalues: Eigenvalues, wavenumbers: Array, reynolds: Array) -> Array:
    """The least stable wave's speed at each point of a grid, from one batched call."""
    c = eigenvalues(orr_sommerfeld(wavenumbers, reynolds).reshape(-1, ORDER, ORDER))
    least_stable: Array = c[np.arange(len(c)), c.imag.argmax(axis=1)]
    return least_stable.reshape(len(wavenumbers), len(reynolds))


@dataclass(frozen=True)
class StabilityMap:
    TICKS: ClassVar = (2000, 5000, 10000, 20000, 50000)  # Reynolds numbers, from end to end

    wavenumbers: Array
    reynolds: Array
    growth: Array  # Im c, by wavenumber and Reynolds number

    @classmethod
    def _axes(cls, rows: int, columns: int) -> tuple[Array, Array]:
        return np.linspace(0.5, 1.2, rows), np.geomspace(cls.TICKS[0], cls.TICKS[-1], columns)

    @classmethod
    def compute(cls, eigenvalues: Eigenvalues, side: int) -> Self:
        axes = cls._axes(side, side)
        return cls(*axes, wave_speeds(eigenvalues, *axes).imag)

    def resampled(self, rows: int, columns: int) -> Self:
        """The same map on another grid, for drawing."""
        interpolate = importlib.import_module("scipy.interpolate")  # slow to import
        spline = interpolate.RectBivariateSpline(
            self.wavenumbers, np.log(self.reynolds), self.growth
        )
        wavenumbers, reynolds = self._axes(rows, columns)
        return type(self)(wavenumbers, reynolds, spline(wavenumbers, np.log(reynolds)))


class CriticalPoint(NamedTuple):
    reynolds: float
    wavenumber: float


def critical_point(eigenvalues: Eigenvalues, stability: StabilityMap) -> CriticalPoint:
    """The lowest Reynolds number at which a wave grows, refined from the map's.

    There the growth g and its derivative by the wavenumber both vanish. Each Newton step takes
    its differences from one batch of 3 x 3 matrices.
    """
    column = (stability.growth > 0).any(axis=0).argmax()
    point = np.array(
        [stability.reynolds[column], stability.wavenumbers[stability.growth[:, column].argmax()]]
    )
    spacing = np.array([10.0, 5e-4])
    for _ in range(_MOST_NEWTON_STEPS):
        reynolds, wavenumbers = point[:, None] + spacing[:, None] * np.arange(-1, 2)
        g = wave_speeds(eigenvalues, wavenumbers, reynolds).imag
        slope = (g[2] - g[0]) / 2
        jacobian = [
            [(g[1, 2] - g[1, 0]) / 2, slope[1]],
            [(slope[2] - slope[0]) / 2, g[2, 1] - 2 * g[1, 1] + g[0, 1]],
        ]
        step = np.linalg.solve(jacobian, [g[1, 1], slope[1]])
        point -= step * spacing
        if abs(step).max() < 1e-2:
            return CriticalPoint(*point.tolist())
    raise CommandError("the search for the critical Reynolds number did not converge")
