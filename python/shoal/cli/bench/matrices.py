"""The kinds of input that are timed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from shoal.cli.bench.cases import Shape
from shoal.cli.devices import Array
from shoal.cli.operations import Operand
from shoal.cli.residuals import adjoint

# Of the matrices that differ. More would take longer to make than to time.
_MOST_ENTRIES, _FEW_ENTRIES = 2**22, 2**18
# From this order on, fewer than one G in 10^9 has an eigenvalue to the left of -1.9.
_NO_STRAY_EIGENVALUES = 32


@dataclass(frozen=True)
class Batch:
    """`size` problems: the `distinct` ones, a stack for each operand, over again if too few."""

    distinct: tuple[Array, ...]
    size: int

    def first(self, count: int) -> "Batch":
        return Batch(tuple(stack[:count] for stack in self.distinct), count)

    def __getitem__(self, indices: Array) -> tuple[Array, ...]:
        return tuple(stack[indices % len(stack)] for stack in self.distinct)

    @property
    def repeats(self) -> bool:
        return self.size > len(self.distinct[0])

    def whole(self) -> tuple[Array, ...]:
        return self[np.arange(self.size)] if self.repeats else self.distinct

    def types(self, count: int | None = None) -> tuple[tuple[tuple[int, ...], np.dtype], ...]:
        """The shape and dtype of each stack: of the distinct problems, or of `count`."""
        return tuple(((count or len(x), *x.shape[1:]), x.dtype) for x in self.distinct)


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


def _normal(random: np.random.Generator, dtype: str, count: int, rows: int, columns: int) -> Array:
    parts = 2 if dtype.startswith("complex") else 1
    g = random.standard_normal((count, rows, parts * columns))
    return g.view(complex if parts == 2 else float)


def _as_operand(a: Array, operand: Operand, random: np.random.Generator) -> Array:
    n = a.shape[-1]
    shift = 4 * (np.sqrt(n) + 2)  # well past the norm of any kind
    if operand is Operand.INVERTIBLE:  # with a determinant in range, and pivots to be sought
        order = random.random(a.shape[:-1]).argsort()
        return np.asarray((a / shift + np.eye(n))[np.arange(len(a))[:, None], order])
    if operand in (Operand.SQUARE, Operand.RECTANGULAR):
        return a
    a = np.asarray((a + adjoint(a)) / 2)
    if operand is Operand.HERMITIAN:
        return a
    a += shift * np.eye(n)
    return np.asarray(np.linalg.cholesky(a) if operand is Operand.TRIANGULAR else a)


def _shifted(g: Array, shift: float | Array) -> Array:
    return np.asarray(g + shift * np.eye(g.shape[-1]))


def _in_the_right_half_plane(g: Array) -> Array:
    """G + 2 I, or more for the few whose eigenvalues would have real parts under 0.1."""
    if g.shape[-1] >= _NO_STRAY_EIGENVALUES:
        return _shifted(g, 2)
    leftmost = np.linalg.eigvals(g).real.min(axis=-1)
    return _shifted(g, np.maximum(2, 0.1 - leftmost)[:, None, None])


def _gram(g: Array) -> Array:
    a = g @ adjoint(g)
    return _shifted((a + adjoint(a)) / 2, 0.1)


# A function's operands. Each call of `g` gives new matrices of the chosen kind, divided by sqrt(n),
# and each call of `normal` new standard normal ones.
_Draw = Callable[[], Array]
_OF_FUNCTIONS: dict[str, Callable[[_Draw, _Draw], list[Array]]] = {
    "expm": lambda g, _: [2 * g()],
    "expm_gradient": lambda g, normal: [2 * g(), normal()],
    "sqrtm": lambda g, _: [_in_the_right_half_plane(g())],
    "logm": lambda g, _: [_in_the_right_half_plane(g())],
    "powmh": lambda g, _: [_gram(g())],
    "powmh_gradient": lambda g, normal: [_gram(g()), normal()],
    "polar": lambda g, _: [g()],
    "solve_sylvester": lambda g, normal: [_shifted(g(), 2), _shifted(g(), 2), normal()],
    "solve_continuous_lyapunov": lambda g, normal: [_shifted(g(), -2), normal()],
    "solve_discrete_lyapunov": lambda g, normal: [g() / 2, normal()],
}


def generate(
    kind: str,
    operand: Operand,
    dtype: str,
    shape: Shape,
    sides: int = 0,
    function: str | None = None,
    *,
    few: bool = False,
) -> Batch:
    """The same matrices in every run, with `sides` right-hand sides for each if that is not 0.

    For a `function` or an equation, they are the operands of that operation.
    """
    batch, rows, columns = shape
    entries = _FEW_ENTRIES if few else _MOST_ENTRIES
    count = min(batch, max(entries // (rows * max(columns, sides)), 1))
    random = np.random.default_rng(shape)
    normal = partial(_normal, random, dtype, count, rows, columns)
    by_values = operand is Operand.RECTANGULAR and kind in _BY_SPECTRUM
    of_kind = partial(_with_singular_values_of, kind) if by_values else INPUTS[kind]
    if function:
        stacks = _OF_FUNCTIONS[function](lambda: of_kind(normal()) / np.sqrt(columns), normal)
    else:
        stacks = [_as_operand(of_kind(normal()), operand, random)]
    stacks += [_normal(random, dtype, count, rows, sides)] if sides else []
    return Batch(tuple(np.ascontiguousarray(stack, dtype) for stack in stacks), batch)
