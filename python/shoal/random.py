"""Random numbers for any framework's arrays: the Threefry2x32 streams of `jax.random`.

There is no hidden state. Each function takes a key, and the same key always gives the same
numbers, so `split` a key to get new ones. A key is a pair of uint32 words, (..., 2), or one of
JAX's typed keys. A stack of keys gives a stack of results.

The functions share three keywords:

- `like` is an array whose framework and device the result takes. By default it takes the key's.
- `offset` is the position of the first value in the key's stream, so that each shard of a large
  array can draw its own part. It is an integer, or an array of them that broadcasts with the keys.
- `layout` is "partitionable", JAX's default, or "legacy", which JAX uses when
  `jax_threefry_partitionable` is off.
"""

import math
import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypedDict, Unpack, overload

import numpy as np

from shoal import _operands
from shoal._choices import choice
from shoal._dispatch import apply
from shoal._frameworks import framework_of
from shoal._planning import Function, Shape
from shoal._typing import Array, Held, Like

__all__ = ["Hash", "bits", "fold_in", "key", "normal", "split", "threefry2x32", "uniform"]

_IS_LEGACY = {"partitionable": False, "legacy": True}
_BITS = ("uint8", "uint16", "uint32", "uint64")
_REALS = ("float16", "bfloat16", "float32", "float64")

_Layout: TypeAlias = Literal["partitionable", "legacy"]
_Sizes: TypeAlias = int | Sequence[int]


class _Position(TypedDict, total=False):
    offset: int | Like[Any]
    layout: _Layout


class Hash(NamedTuple, Generic[Held]):
    """What `threefry2x32` returns: the two uint32 words of each hash.

    Equivalent: the two halves of the result of `jax.extend.random.threefry_2x32`.

    >>> shoal.random.threefry2x32(0, 0, 0, np.arange(3, dtype="uint32")).y0.shape
    (3,)
    """

    y0: Held
    y1: Held


def _integer(caller: str, name: str, value: int, least: int, bits: int) -> int:
    """`value` modulo 2^bits. Raises ValueError unless least <= value < 2^bits."""
    if not least <= value < 2**bits:
        raise ValueError(f"{caller}: expected {name} from {least} to 2^{bits} - 1, got {value}")
    return int(value % 2**bits)


def _moved_like(a: Any, like: Any) -> Any:
    """`a` in the framework and on the device of `like`, if that is not None."""
    if like is None:
        return a
    source, target = framework_of(a), framework_of(like)
    if source is target and source.place(a) == target.place(like):
        return a
    return target.put(source.get(a), like)


def _words(caller: str, keys: Any, like: Any) -> tuple[Any, Callable[[Any], Any]]:
    words, wrap = framework_of(keys).unwrap_keys(caller, keys)
    if isinstance(words, numbers.Number):
        raise TypeError(f"{caller}: expected a key, got the number {words}; make one with key()")
    if like is not None and framework_of(like) is not framework_of(words):
        return _moved_like(words, like), lambda moved: moved
    return _moved_like(words, like), wrap


def _shape(caller: str, shape: _Sizes) -> Shape:
    try:
        sizes = tuple(map(operator.index, shape if isinstance(shape, Sequence) else (shape,)))
    except TypeError:
        raise TypeError(f"{caller}: expected a shape of integers, got {shape!r}") from None
    if min(sizes, default=0) < 0 or math.prod([size or 1 for size in sizes]) > 2**54:
        raise ValueError(f"{caller}: expected a shape of 0 to 2^54 entries, got {sizes}")
    return sizes


def _dtype(caller: str, dtype: Any, words: Any, allowed: Sequence[str]) -> str:
    framework = framework_of(words)
    if dtype is None or dtype is float:
        name = ("uint" if allowed is _BITS and dtype is None else "float") + str(
            framework.default_bits()
        )
    else:
        name = _operands.name_of(np.dtype(dtype) if isinstance(dtype, type) else dtype)
    if name not in allowed:
        raise TypeError(f"{caller}: expected a dtype among {', '.join(allowed)}, got {name}")
    return framework.canonical(name)


def _draw(
    caller: str, operation: str, words: Any, shape: Shape, offset: Any, layout: str, **options: Any
) -> Any:
    options |= {"entries": math.prod(shape), "legacy": choice(caller, "layout", layout, _IS_LEGACY)}
    framework, shift = framework_of(words), None
    if not isinstance(offset, int | np.integer):
        shift = offset
    elif 0 < offset < 2**32 and framework.compiles:
        shift = framework.put(np.array(offset, np.uint32), words)
    else:
        options["offset"] = _integer(caller, "an offset", int(offset), 0, 64)
    options["shifted"] = shift is not None
    function = Function(caller, operation, tuple(options.items()), shape=shape)
    return apply(function, None, (words,) if shift is None else (words, shift), None, False)


@overload
def key(seed: int | Like[Array], *, like: None = ...) -> Array: ...
@overload
def key(seed: int | Like[Any], *, like: Like[Array]) -> Array: ...
def key(seed: int | Like[Any], *, like: Like[Any] | None = None) -> Any:
    """Makes a key, two uint32 words, from an integer `seed`, or one from each in an array.

    A Python integer counts as 64 bits, and gives a NumPy array unless `like` is given. A seed of
    32 bits or fewer has a first word of zero.

    Equivalent: `jax.random.PRNGKey`. It plays the part of `numpy.random.default_rng`, but the
    numbers are not NumPy's, and drawing them does not advance the key.

    >>> shoal.random.key(42)
    array([ 0, 42], dtype=uint32)
    """
    if isinstance(seed, int):
        words = divmod(_integer("key", "a seed", seed, -(2**63), 64), 2**32)
        return _moved_like(np.array(words, np.uint32), like)
    return _moved_like(apply(Function("key", "random_key"), None, (seed,), None, False), like)


@overload
def split(
    key: Like[Array], num: _Sizes = ..., *, like: None = ..., **options: Unpack[_Position]
) -> Array: ...
@overload
def split(
    key: Like[Any], num: _Sizes = ..., *, like: Like[Array], **options: Unpack[_Position]
) -> Array: ...
def split(
    key: Like[Any],
    num: _Sizes = 2,
    *,
    like: Like[Any] | None = None,
    offset: int | Like[Any] = 0,
    layout: _Layout = "partitionable",
) -> Any:
    """Derives `num` independent keys from `key`. `num` may also be a shape.

    Equivalent: `jax.random.split`, bit for bit. NumPy's is `numpy.random.Generator.spawn`.

    >>> first, second = shoal.random.split(shoal.random.key(42))
    >>> print(first)
    [1832780943  270669613]
    """
    words, wrap = _words("split", key, like)
    return wrap(_draw("split", "random_split", words, _shape("split", num), offset, layout))


@overload
def fold_in(
    key: Like[Array], data: int | Like[Any], *, like: None = ..., layout: _Layout = ...
) -> Array: ...
@overload
def fold_in(
    key: Like[Any], data: int | Like[Any], *, like: Like[Array], layout: _Layout = ...
) -> Array: ...
def fold_in(
    key: Like[Any],
    data: int | Like[Any],
    *,
    like: Like[Any] | None = None,
    layout: _Layout = "partitionable",
) -> Any:
    """Derives a new key from `key` and a 32-bit integer, such as the number of a step.

    If `data` is an array, each of its integers gives a key. Both layouts give the same result.

    Equivalent: `jax.random.fold_in`, bit for bit. NumPy has none.

    >>> print(shoal.random.fold_in(shoal.random.key(42), 7))
    [2547012911 1371500959]
    """
    choice("fold_in", "layout", layout, _IS_LEGACY)
    words, wrap = _words("fold_in", key, like)
    if isinstance(data, int | np.integer):
        data = _integer("fold_in", "data", int(data), -(2**31), 32)
    return wrap(
        _draw("fold_in", "random_split", words, (), data, "partitionable", index_dtype="uint32")
    )


@overload
def bits(
    key: Like[Array],
    shape: _Sizes = ...,
    dtype: Any = ...,
    *,
    like: None = ...,
    **options: Unpack[_Position],
) -> Array: ...
@overload
def bits(
    key: Like[Any],
    shape: _Sizes = ...,
    dtype: Any = ...,
    *,
    like: Like[Array],
    **options: Unpack[_Position],
) -> Array: ...
def bits(
    key: Like[Any],
    shape: _Sizes = (),
    dtype: Any = None,
    *,
    like: Like[Any] | None = None,
    offset: int | Like[Any] = 0,
    layout: _Layout = "partitionable",
) -> Any:
    """Random unsigned integers of the given `shape`, uniform over the whole range of `dtype`.

    `dtype` is uint8, uint16, uint32 or uint64. The default has 32 bits, or on JAX's arrays 64 under
    `jax_enable_x64`.

    Equivalent: `jax.random.bits`, bit for bit. In NumPy, `numpy.random.Generator.integers` is
    nearest.

    >>> print(shoal.random.bits(shoal.random.key(42), 3, "uint8"))
    [162 217 249]
    """
    words, _ = _words("bits", key, like)
    name = _dtype("bits", dtype, words, _BITS)
    return _draw("bits", "random_bits", words, _shape("bits", shape), offset, layout, dtype=name)


@overload
def uniform(
    key: Like[Array],
    shape: _Sizes = ...,
    dtype: Any = ...,
    minval: float | Like[Any] = ...,
    maxval: float | Like[Any] = ...,
    *,
    like: None = ...,
    **options: Unpack[_Position],
) -> Array: ...
@overload
def uniform(
    key: Like[Any],
    shape: _Sizes = ...,
    dtype: Any = ...,
    minval: float | Like[Any] = ...,
    maxval: float | Like[Any] = ...,
    *,
    like: Like[Array],
    **options: Unpack[_Position],
) -> Array: ...
def uniform(
    key: Like[Any],
    shape: _Sizes = (),
    dtype: Any = None,
    minval: float | Like[Any] = 0.0,
    maxval: float | Like[Any] = 1.0,
    *,
    like: Like[Any] | None = None,
    offset: int | Like[Any] = 0,
    layout: _Layout = "partitionable",
) -> Any:
    """Random numbers of the given `shape`, uniform from `minval` up to `maxval`.

    The bounds may be arrays that broadcast to the result. `dtype` is float16, bfloat16, float32 or
    float64. The default has 32 bits, or on JAX's arrays 64 under `jax_enable_x64`.

    Equivalent: `jax.random.uniform`, bit for bit on [0, 1). `numpy.random.Generator.uniform` has
    the same distribution, with other numbers.

    >>> print(shoal.random.uniform(shoal.random.key(42), 3).round(3))
    [0.489 0.68  0.616]
    """
    words, _ = _words("uniform", key, like)
    name = _dtype("uniform", dtype, words, _REALS)
    arguments = "uniform", "random_uniform", words, _shape("uniform", shape), offset, layout
    if isinstance(minval, numbers.Real) and isinstance(maxval, numbers.Real):
        return _draw(*arguments, dtype=name, minval=float(minval), maxval=float(maxval))
    unit = _draw(*arguments, dtype=name)

    def with_full_rank(bound: Any) -> Any:
        """JAX can be told to refuse operands of different ranks."""
        if isinstance(bound, numbers.Real):
            return bound
        shape = (*[1] * (unit.ndim - bound.ndim), *bound.shape)
        return framework_of(words).cast(bound, name).reshape(shape)

    low, high = with_full_rank(minval), with_full_rank(maxval)
    values = (unit * (high - low) + low).clip(min=low)
    if values.shape != unit.shape:
        raise ValueError(
            f"uniform: expected minval and maxval to broadcast to {tuple(unit.shape)}, "
            f"got {tuple(values.shape)}"
        )
    return values


@overload
def normal(
    key: Like[Array],
    shape: _Sizes = ...,
    dtype: Any = ...,
    *,
    like: None = ...,
    **options: Unpack[_Position],
) -> Array: ...
@overload
def normal(
    key: Like[Any],
    shape: _Sizes = ...,
    dtype: Any = ...,
    *,
    like: Like[Array],
    **options: Unpack[_Position],
) -> Array: ...
def normal(
    key: Like[Any],
    shape: _Sizes = (),
    dtype: Any = None,
    *,
    like: Like[Any] | None = None,
    offset: int | Like[Any] = 0,
    layout: _Layout = "partitionable",
) -> Any:
    """Random numbers of the given `shape`, normal with mean 0 and variance 1.

    `dtype` is as in `uniform`, or complex64 or complex128.

    Equivalent: `jax.random.normal`, but for rounding. `numpy.random.Generator.standard_normal` has
    the same distribution, with other numbers.

    >>> key = shoal.random.key(42)
    >>> print(shoal.random.normal(key, 3).round(3))
    [-0.028  0.467  0.296]
    >>> print(shoal.random.normal(key, 2, offset=1).round(3))  # a part of the same stream
    [0.467 0.296]
    """
    words, _ = _words("normal", key, like)
    name = _dtype("normal", dtype, words, (*_REALS, "complex64", "complex128"))
    sizes = _shape("normal", shape)
    return _draw("normal", "random_normal", words, sizes, offset, layout, dtype=name)


def threefry2x32(
    k0: int | Like[Array], k1: int | Like[Array], x0: int | Like[Array], x1: int | Like[Array]
) -> Hash[Array]:
    """The Threefry2x32 hash, of 20 rounds, from which all the other functions draw.

    It hashes the counters (x0, x1) under the keys (k0, k1), and returns `(y0, y1)`. All are uint32
    words. The four arguments are integers, or arrays that broadcast.

    Equivalent: `jax.extend.random.threefry_2x32`, which takes the words stacked. NumPy has none.

    >>> y0, y1 = shoal.random.threefry2x32(0, 0, 0, 0)
    >>> hex(y0), hex(y1)
    ('0x6b200159', '0x99ba4efe')
    """
    name, given = "threefry2x32", (k0, k1, x0, x1)
    like = next((a for a in given if not isinstance(a, int | np.integer)), None)
    words = [
        _moved_like(np.array(_integer(name, "a word", int(a), 0, 32), np.uint32), like)
        if isinstance(a, int | np.integer)
        else a
        for a in given
    ]
    hashed: Hash[Array] = apply(Function(name, name), Hash, words, None, False)
    return hashed
