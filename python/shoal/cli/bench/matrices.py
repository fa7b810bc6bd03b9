"""The kinds of input that are timed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shoal.cli.bench.cases import Shape
from shoal.cli.devices import Array
from shoal.cli.operations import Operand
from shoal.cli.residuals import adjoint

_FEW_ENTRIES = 2**18


@dataclass(frozen=True)
class Batch:
    """`size` matrices: the `distinct` ones, over again if they are fewer."""

    distinct: Array
    size: int

    def first(self, count: int) -> "Batch":
        return Batch(self.distinct[:count], count)

    def __getitem__(self, indices: Array) -> Array:
        return np.asarray(self.distinct[indices % len(self.distinct)])

    def whole(self) -> Array:
        return self.distinct if self.size == len(self.distinct) else self[np.arange(self.size)]


def _graded(g: Array) -> Array:
    """Entries that fall by six decades from one corner to the other."""
    rows, columns = (np.logspace(0, -3, side) for side in g.shape[-2:])
    return np.asarray(g * columns * rows[:, None])


def _orthogonal(g: Array) -> Array:
    """Every eigenvalue on the unit circle, where QR shifts do worst."""
    q, r = np.linalg.qr(g)
    return np.asarray(q * np.sign(np.diagonal(r, 0, -2, -1).real)[:, None, :])


def _in_random_bases(g: Array, t: Array) -> Array:
    q = _orthogonal(g)
    return np.asarray(q @ t @ adjoint(q))


def _repeated(g: Array) -> Array:
    """The eigenvalues 1, 2 and 3, a third of them each."""
    return _in_random_bases(g, np.diag(1.0 + np.arange(g.shape[-1]) % 3))


def _rank_deficient(g: Array) -> Array:
    """Every other eigenvalue zero, and the rest spread from 1 to 2."""
    n = g.shape[-1]
    return _in_random_bases(g, np.diag(np.linspace(1, 2, n) * (np.arange(n) % 2 == 0)))


def _defective(g: Array) -> Array:
    """One Jordan block."""
    return _in_random_bases(g, np.eye(g.shape[-1]) + np.eye(g.shape[-1], k=1))


# Each takes standard normal matrices: the first group of any shape, the second square ones.
_BY_ENTRIES: dict[str, Callable[[Array], Array]] = {"normal": lambda g: g, "graded": _graded}
_BY_SPECTRUM: dict[str, Callable[[Array], Array]] = {
    "clustered": lambda g: _repeated(g) + 1e-6 * g,
    "repeated": _repeated,
    "rank-deficient": _rank_deficient,
    "defective": _defective,
    "orthogonal": _orthogonal,
}
INPUTS = {**_BY_ENTRIES, **_BY_SPECTRUM}


def _with_singular_values_of(kind: str, g: Array) -> Array:
    """The square matrix of this kind, between a basis of the longer side and its own."""
    rows, columns = g.shape[-2:]
    if rows < columns:
        return adjoint(_with_singular_values_of(kind, adjoint(g)))
    return np.asarray(_orthogonal(g) @ INPUTS[kind](adjoint(g[:, :columns])))


def generate(kind: str, operand: Operand, dtype: str, shape: Shape, *, few: bool = False) -> Batch:
    """The same matrices in every run. With `few`, only as many differ as are quickly made."""
    batch, rows, columns = shape
    count = min(batch, max(_FEW_ENTRIES // (rows * columns), 1)) if few else batch
    parts = 2 if dtype.startswith("complex") else 1
    g = np.random.default_rng(shape).standard_normal((count, rows, parts * columns))
    g = g.view(complex if parts == 2 else float)
    if operand is Operand.RECTANGULAR and kind in _BY_SPECTRUM:
        a = _with_singular_values_of(kind, g)
    else:
        a = INPUTS[kind](g)
    if operand is Operand.HERMITIAN:
        a = (a + adjoint(a)) / 2
    return Batch(np.ascontiguousarray(a, dtype), batch)
