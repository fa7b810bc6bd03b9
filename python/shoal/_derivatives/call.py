"""What a rule is given, and the arithmetic that rules share."""

import abc
import functools
from collections.abc import Callable, Sequence
from typing import Any

from shoal import _native, _operands
from shoal._planning import Function

Map = Callable[[Any], Any]


def adjoint(a: Any) -> Any:
    return a.mT.conj()


def is_complex(a: Any) -> bool:
    return _operands.name_of(a.dtype).startswith("complex")


def precision_is_lowered(dtype: str) -> bool:
    """Whether the environment makes NVIDIA's libraries round, whatever a framework asks for."""
    return bool(_native.module("cpu").precision_is_lowered(dtype))


class Call(abc.ABC):
    """One call of an operation, in a framework. No right-hand side is a bare vector."""

    xp: Any
    """jax.numpy or torch, of which rules use what is spelled alike in both."""

    may_be_differentiated = True
    """If not, a rule can skip what is zero here and matters only to its own derivatives."""

    fuses = False
    """Whether a rule may give its cotangents to a kernel that has no derivative itself."""

    def __init__(
        self,
        function: Function,
        inputs: Sequence[Any],
        outputs: Sequence[Any],
        wanted: Sequence[bool],
    ) -> None:
        self.function, self.inputs, self.outputs, self.wanted = function, inputs, outputs, wanted

    @abc.abstractmethod
    def evaluate(self, function: Function, operands: Sequence[Any]) -> Sequence[Any]: ...

    @abc.abstractmethod
    def arange(self, count: int) -> Any: ...

    @abc.abstractmethod
    def integers(self, values: Sequence[int]) -> Any: ...

    @abc.abstractmethod
    def cast(self, a: Any, dtype: str) -> Any: ...

    @abc.abstractmethod
    def take_along(self, a: Any, indices: Any, axis: int) -> Any:
        """As NumPy's take_along_axis."""

    @abc.abstractmethod
    def multiply(self, a: Any, b: Any) -> Any:
        """a @ b in full precision, whatever the program has asked of its own products."""

    @abc.abstractmethod
    def constant(self, a: Any) -> Any:
        """The same values, with a derivative of zero."""

    @abc.abstractmethod
    def differentiated_as(
        self, quick: Callable[..., Sequence[Any]], exact: Callable[..., Sequence[Any]], *arrays: Any
    ) -> Sequence[Any]:
        """`quick(*arrays)`, with the derivatives of `exact`, which has the same values."""

    @abc.abstractmethod
    def fixed_point(self, b: Any, change: Callable[..., Any], *arrays: Any) -> Any:
        """The x = b + change(x, *arrays), for a change that is linear in x and, here, zero.

        So x is b, but its derivatives are not b's.
        """

    @abc.abstractmethod
    def solve(self, apply: Map, b: Any, invert: Map, invert_transpose: Map) -> Any:
        """`invert(b)`: the x with apply(x) = b, for a linear `apply`.

        `invert` is differentiable, but may scale by the size of b, which JAX could not transpose.
        """

    @abc.abstractmethod
    def slope(self, f: Map) -> Map:
        """The derivative of an elementwise function of real numbers."""

    @abc.abstractmethod
    def with_rule(self, x: Any, rule: Callable[["Call", Any], Sequence[Any]], *arrays: Any) -> Any:
        """x, with more derivatives: `rule(call, gx)` has those by the `arrays`, its inputs."""

    @abc.abstractmethod
    def again(self, function: Function, operands: Sequence[Any]) -> Sequence[Any]:
        """`evaluate` on the call's own route, which gives the call's own vectors."""

    def may_regroup(self) -> bool:
        """Whether the axes of the batch may be joined."""
        return True

    def product(self, *factors: Any) -> Any:
        return functools.reduce(self.multiply, factors)

    def change_of(self, a: Any) -> Any:
        """Zero, with the derivatives of `a`."""
        return a - self.constant(a)

    def plus_vanishing(self, y: Any, term: Callable[..., Any], g: Any, *arrays: Any) -> Any:
        """y + term(g, *arrays), for a term of g's shape that is linear in g and, here, zero.

        The term is evaluated only if the result is differentiated.
        """
        if not self.may_be_differentiated:
            return y

        def change(pair: Any, *others: Any) -> Any:
            return self.xp.stack([self.xp.zeros_like(pair[0]), term(pair[0], *others)])

        return self.fixed_point(self.xp.stack([g, y]), change, *arrays)[1]

    def eps(self, a: Any) -> float:
        return float(self.xp.finfo(a.dtype).eps)

    def from_first(self, flags: Any) -> Any:
        """Along the last axis: whether this flag or one before it is set."""
        return self.cast(flags, "int32").cumsum(-1) > 0

    def run(self, operation: str, *operands: Any, **options: Any) -> Any:
        """One of the core's operations: its outputs, or the only one."""
        function = Function(self.function.name, operation, tuple(options.items()))
        outputs = self.evaluate(function, operands)
        return outputs[0] if len(outputs) == 1 else outputs

    def option(self, name: str) -> Any:
        return dict(self.function.options).get(name, False)

    def take(self, a: Any, indices: Any, axis: int) -> Any:
        """Rows or columns, by a stack of vectors of indices. The two batches broadcast."""
        indices = indices[..., :, None] if axis == -2 else indices[..., None, :]
        rank = max(a.ndim, indices.ndim)
        a, indices = (x[(None,) * (rank - x.ndim)] for x in (a, indices))
        return self.take_along(a, indices, axis)

    def on_diagonal(self, a: Any, offset: int = 0) -> Any:
        """A mask of the shape of one of these matrices."""
        return self.arange(a.shape[-2])[:, None] + offset == self.arange(a.shape[-1])

    def identity(self, a: Any) -> Any:
        """Of the shape and dtype of one of these matrices."""
        return self.cast(self.on_diagonal(a), _operands.name_of(a.dtype))

    def diagonal(self, a: Any, offset: int = 0) -> Any:
        """An entry for each column, which is zero if that diagonal misses the column."""
        return self.xp.where(self.on_diagonal(a, offset), a, 0).sum(-2)

    def from_diagonal(self, d: Any) -> Any:
        steps = self.arange(d.shape[-1])
        return self.xp.where(steps[:, None] == steps, d[..., None, :], 0)

    def triangle(self, a: Any, upper: bool, strict: bool = False) -> Any:
        return self.xp.triu(a, int(strict)) if upper else self.xp.tril(a, -int(strict))

    def unit_lower(self, a: Any) -> Any:
        return self.xp.tril(a, -1) + self.identity(a)

    def hermitian(self, a: Any, upper: bool) -> Any:
        """The matrix that one triangle stands for."""
        half = self.triangle(a, upper)
        both = half + adjoint(half)
        return self.xp.where(self.on_diagonal(both), both / 2, both)

    def stored_half(self, cotangent: Any, upper: bool) -> Any:
        """The cotangent of the triangle that is read, from that of the whole Hermitian matrix."""
        half = (cotangent + adjoint(cotangent)) / 2
        return self.triangle(half, upper) + self.triangle(half, upper, strict=True)

    def quotient(self, x: Any, keep: Any) -> Any:
        """1 / x where `keep` holds, and otherwise zero with a derivative of zero."""
        return self.xp.where(keep, 1 / self.xp.where(keep, x, 1), 0)

    def solve_adjoint(self, t: Any, b: Any, **options: bool) -> Any:
        """Solves t^H x = b for a triangular t."""
        return self.run("solve_triangular", t, b, transpose=True, conjugate=True, **options)
