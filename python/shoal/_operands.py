"""What a call's dtypes and shapes mean together, whatever the framework."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from shoal import _native, _planning
from shoal._folding import Folding
from shoal._planning import Function, Shape

DTYPES = ("float32", "float64", "complex64", "complex128")
NARROW_DTYPES = ("float16", "bfloat16", "float8_e4m3fn", "float8_e5m2")

_REAL = {"complex64": "float32", "complex128": "float64"}
_MAX_RIGHT_HAND_SIDES = 2**30


class Role(NamedTuple):
    """What an operation wants of one of its inputs."""

    name: str
    rank: int
    dtype: str
    """For indices, flags and keys. Values take theirs from the call."""
    right_hand_sides: bool
    is_real: bool
    """Even in a complex problem, as the eigenvalues of a Hermitian matrix are."""

    @property
    def indices(self) -> bool:
        return _is_integral(self.dtype)


@functools.lru_cache(maxsize=256)
def roles(function: Function) -> tuple[Role, ...]:
    rows = _native.module("cpu").inputs(function.operation, dict(function.options))
    return tuple(itertools.starmap(Role, rows))


def _is_integral(dtype: str) -> bool:
    return dtype.startswith(("bool", "int", "uint"))


def promote(caller: str, dtype: str) -> str:
    """The dtype that an array of `dtype` is computed in, as in numpy.linalg."""
    if dtype in DTYPES:
        return dtype
    if _is_integral(dtype):
        return "float64"
    raise TypeError(f"{caller}: expected {', '.join(DTYPES)}, integers or booleans, got {dtype}")


def name_of(dtype: Any) -> str:
    """NumPy's name for any framework's dtype."""
    return str(getattr(dtype, "name", dtype)).lower().removeprefix("torch.")


def is_sparse(function: Function) -> bool:
    return _planning.spec_of(function.operation).is_sparse


def _dtype_of_values(function: Function, given: Sequence[str]) -> str:
    if not is_sparse(function):
        least = "complex64" if function.in_complex else "float32"
        return np.result_type(least, *(promote(function.name, dtype) for dtype in given)).name
    if given[0] in NARROW_DTYPES and len(set(given)) == 1:
        return given[0]
    widened = ["float32" if dtype in NARROW_DTYPES else dtype for dtype in given]
    for dtype in widened:
        promote(function.name, dtype)
    return promote(function.name, np.result_type(*widened).name)


def _dtype_of_indices(function: Function, given: Sequence[str]) -> str:
    if any(dtype.endswith("64") for dtype in given):
        return "int64"
    if "uint32" in given:
        return "int64" if is_sparse(function) else "uint32"
    return "int32"


def resolve(
    function: Function, given: Sequence[str], canonical: Callable[[str], str] = str
) -> tuple[Function, list[str]]:
    """The function for operands of these dtypes, and the dtype that the core reads each in.

    The first of those is the problem's. `canonical` replaces a dtype that the framework lacks.
    """
    named = list(zip(roles(function), given, strict=True))
    for role, dtype in named:
        if role.indices and not _is_integral(dtype):
            raise TypeError(f"{function.name}: expected integers for {role.name}, got {dtype}")
    # Pivots and flags are always int32. Sparse indices, seeds and offsets keep their width.
    indices = [dtype for role, dtype in named if role.dtype == "int32"]
    free = "index_dtype" not in dict(function.options)
    if indices and free and _planning.spec_of(function.operation).has_index_dtype:
        function = function.with_options(
            index_dtype=canonical(_dtype_of_indices(function, indices))
        )
    values = [dtype for role, dtype in named if not role.indices]
    common = canonical(_dtype_of_values(function, values)) if values else ""
    real = _REAL.get(common, common)
    return function, [
        role.dtype if role.indices else real if role.is_real else common for role in roles(function)
    ]


def overflows(given: str, dtype: str) -> bool:
    """Whether integers could wrap on their way to the dtype that the core reads pivots in."""
    return dtype == "int32" and given in ("int64", "uint64")


def converted(a: Any, dtype: str, cast: Callable[[Any, str], Any]) -> Any:
    """`cast(a, dtype)`, but saturating: a pivot out of range stays so, and a flag stays set."""
    if overflows(name_of(a.dtype), dtype):
        a = cast(a, "float64").clip(-(2**31), 2**31 - 1)
    return cast(a, dtype)


class Arrangement(NamedTuple):
    """Operands, each split into its batch dimensions and one matrix's share."""

    batch: Shape
    """What the operands' own batches broadcast to."""
    batches: tuple[Shape, ...]
    shares: tuple[Shape, ...]
    side_axis: int
    """The axis that counts right-hand sides: -1, or -2 where they are rows."""
    vector: bool
    """The right-hand side came as a vector. Its share has a `side_axis` of length 1."""
    folding: Folding | None = None
    """If right-hand sides of the batch share a matrix, and are best solved as one problem."""

    @property
    def folds(self) -> bool:
        """Whether that leaves one problem in all, which strides can often show with no copy."""
        return self.folding is not None and math.prod(self.folding.rest) == 1

    @property
    def turns(self) -> bool:
        """Whether folding has to transpose the right-hand sides and their solutions."""
        return self.folds and self.side_axis == -1 and self.shares[-1][-1] > 1

    @property
    def problem(self) -> tuple[int, tuple[Shape, ...]]:
        """The number of matrices and the shares that the core is given."""
        if self.folding is None:
            return math.prod(self.batch), self.shares
        folded = list(self.shares[-1])
        folded[self.side_axis] *= self.folding.size
        return math.prod(self.folding.rest), (*self.shares[:-1], tuple(folded))


def shown_share(function: Function, arrangement: Arrangement, share: Shape) -> Shape:
    """What the user sees of one matrix's share of the first output."""
    if function.shape is not None:
        return (*function.shape, *share[1:])
    return (math.prod(share),) if arrangement.vector else share


def _broadcast(function: Function, batches: Sequence[Shape]) -> Shape:
    # np.broadcast_shapes would refuse JAX's symbolic sizes.
    batch: list[int] = []
    for sizes in itertools.zip_longest(*map(reversed, batches), fillvalue=1):
        longer = [size for size in sizes if size != 1] or [1]
        if any(size != longer[0] for size in longer):
            named = zip(roles(function), batches, strict=True)
            got = " and ".join(f"{own} for {role.name}" for role, own in named)
            raise ValueError(f"{function.name}: expected batch shapes that broadcast, got {got}")
        batch.insert(0, longer[0])
    return tuple(batch)


def _folding(function: Function, arrangement: Arrangement) -> Folding | None:
    """The one that pays, if there is any."""
    batch, (*matrices, share) = arrangement.batch, arrangement.shares
    if not all(isinstance(size, int) for size in batch):
        return None
    own = _broadcast(function, [*arrangement.batches[:-1], (1,) * len(batch)])
    axes = tuple(axis for axis, size in enumerate(batch) if size > own[axis])
    folded = arrangement._replace(folding=Folding(batch, axes, arrangement.side_axis))
    sides = math.prod(batch[axis] for axis in axes) * share[arrangement.side_axis]
    if not axes or 0 in batch or not 0 < sides <= _MAX_RIGHT_HAND_SIDES:
        return None
    # Two transposing copies move the right-hand sides four times, to spare reading the matrix.
    spares = 4 * math.prod(share) <= math.prod(matrices[0])
    if folded.folds:
        pays = not _planning.is_native_only(function.operation) and (spares or not folded.turns)
    else:
        pays = spares and not function.column_major
    return folded.folding if pays else None


def _split(function: Function, role: Role, shape: Shape, side_axis: int) -> tuple[Shape, Shape]:
    if role.right_hand_sides and len(shape) == 1:
        return (), (*shape, 1) if side_axis == -1 else (1, *shape)
    if len(shape) < role.rank:
        kind = "a matrix or a stack of matrices" if role.rank == 2 else "a stack of vectors"
        if role.rank == 1 or role.right_hand_sides:
            kind = f"a vector{', ' if role.rank == 2 else ' or '}{kind}"
        raise ValueError(f"{function.name}: expected {kind} for {role.name}, got shape {shape}")
    depth = len(shape) - role.rank
    if not all(isinstance(size, int) for size in shape[depth:]):
        raise ValueError(f"{function.name}: expected matrices of a known size, got shape {shape}")
    return shape[:depth], shape[depth:]


def arrange(function: Function, dtype: str, shapes: Sequence[Shape]) -> Arrangement:
    """Raises ValueError if operands of these shapes will not do."""
    side_axis = -2 if ("right", True) in function.options else -1
    named = zip(roles(function), shapes, strict=True)
    parts = [_split(function, role, tuple(shape), side_axis) for role, shape in named]
    batches, shares = zip(*parts, strict=True)
    _planning.outputs(function, dtype, shares)
    solves = roles(function)[-1].right_hand_sides
    vector = solves and len(shapes[-1]) == 1
    batch = _broadcast(function, batches)
    arrangement = Arrangement(batch, batches, shares, side_axis, vector)
    return arrangement._replace(folding=_folding(function, arrangement)) if solves else arrangement
