"""Threefry2x32 random numbers: the streams of `jax.random`, for any framework's arrays.

A key is a pair of uint32 words, (..., 2), or one of JAX's typed keys. A stack of keys gives a stack
of results. These are of the key's framework and device, or of those of the array `like`.

`offset` is the place, in the key's stream, of the first value: a shard that passes its position
gets its own slice of the global array. It is an integer, or an array of them that broadcasts with
the keys. `layout` is "partitionable", JAX's default, or "legacy", which JAX uses with
`jax_threefry_partitionable` off.
"""

import math
import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from shoal import _operands
from shoal._choices import choice
from shoal._dispatch import apply
from shoal._frameworks import framework_of
from shoal._planning import Function, Shape

__all__ = ["Hash", "bits", "fold_in", "key", "normal", "split", "threefry2x32", "uniform"]

_IS_LEGACY = {"partitionable": False, "legacy": True}
_BITS = ("uint8", "uint16", "uint32", "uint64")
_REALS = ("float16", "bfloat16", "float32", "float64")


class Hash(NamedTuple):
    """The two words of each hash."""

    y0: Any
    y1: Any


def _integer(caller: str, name: str, value: int, least: int, bits: int) -> int:
    """Modulo 2^bits."""
    if not least <= value < 2**bits:
        raise ValueError(f"{caller}: expected {name} from {least} to 2^{bits} - 1, got {value}")
    return int(value % 2**bits)


def _beside(a: Any, like: Any) -> Any:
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
        return _beside(words, like), lambda moved: moved
    return _beside(words, like), wrap


def _shape(caller: str, shape: int | Sequence[int]) -> Shape:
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


def key(seed: Any, *, like: Any = None) -> Any:
    """The key of a seed, as two uint32 words. An array of seeds gives a key for each.

    A Python integer counts as 64 bits, and gives a NumPy array unless there is a `like`. A seed of
    32 bits or fewer has a first word of zero.
    """
    if isinstance(seed, int):
        words = divmod(_integer("key", "a seed", seed, -(2**63), 64), 2**32)
        return _beside(np.array(words, np.uint32), like)
    return _beside(apply(Function("key", "random_key"), None, (seed,), None, False), like)


def split(
    key: Any,
    num: int | Sequence[int] = 2,
    *,
    like: Any = None,
    offset: Any = 0,
    layout: str = "partitionable",
) -> Any:
    """New keys: `num` of them, or an array of that shape."""
    words, wrap = _words("split", key, like)
    return wrap(_draw("split", "random_split", words, _shape("split", num), offset, layout))


def fold_in(key: Any, data: Any, *, like: Any = None, layout: str = "partitionable") -> Any:
    """A new key for each 32-bit integer of `data`. It is the same in both layouts."""
    choice("fold_in", "layout", layout, _IS_LEGACY)
    words, wrap = _words("fold_in", key, like)
    if isinstance(data, int | np.integer):
        data = _integer("fold_in", "data", int(data), -(2**31), 32)
    return wrap(
        _draw("fold_in", "random_split", words, (), data, "partitionable", index_dtype="uint32")
    )


def bits(
    key: Any,
    shape: int | Sequence[int] = (),
    dtype: Any = None,
    *,
    like: Any = None,
    offset: Any = 0,
    layout: str = "partitionable",
) -> Any:
    """Unsigned integers of 8 to 64 bits. The default is 32, or what JAX's is on its arrays."""
    words, _ = _words("bits", key, like)
    name = _dtype("bits", dtype, words, _BITS)
    return _draw("bits", "random_bits", words, _shape("bits", shape), offset, layout, dtype=name)


def uniform(
    key: Any,
    shape: int | Sequence[int] = (),
    dtype: Any = None,
    minval: Any = 0.0,
    maxval: Any = 1.0,
    *,
    like: Any = None,
    offset: Any = 0,
    layout: str = "partitionable",
) -> Any:
    """Numbers from `minval` up to `maxval`, which may be arrays that broadcast to the result.

    `dtype` is float16, bfloat16, float32 or float64, with a default as in `bits`.
    """
    words, _ = _words("uniform", key, like)
    name = _dtype("uniform", dtype, words, _REALS)
    arguments = "uniform", "random_uniform", words, _shape("uniform", shape), offset, layout
    if isinstance(minval, numbers.Real) and isinstance(maxval, numbers.Real):
        return _draw(*arguments, dtype=name, minval=float(minval), maxval=float(maxval))
    unit = _draw(*arguments, dtype=name)

    def lined_up(bound: Any) -> Any:
        """JAX can be told to refuse operands of different ranks."""
        if isinstance(bound, numbers.Real):
            return bound
        shape = (*[1] * (unit.ndim - bound.ndim), *bound.shape)
        return framework_of(words).cast(bound, name).reshape(shape)

    low, high = lined_up(minval), lined_up(maxval)
    values = (unit * (high - low) + low).clip(min=low)
    if values.shape != unit.shape:
        raise ValueError(
            f"uniform: expected minval and maxval to broadcast to {tuple(unit.shape)}, "
            f"got {tuple(values.shape)}"
        )
    return values


def normal(
    key: Any,
    shape: int | Sequence[int] = (),
    dtype: Any = None,
    *,
    like: Any = None,
    offset: Any = 0,
    layout: str = "partitionable",
) -> Any:
    """Standard normal numbers, of the dtypes of `uniform` or complex."""
    words, _ = _words("normal", key, like)
    name = _dtype("normal", dtype, words, (*_REALS, "complex64", "complex128"))
    sizes = _shape("normal", shape)
    return _draw("normal", "random_normal", words, sizes, offset, layout, dtype=name)


def threefry2x32(k0: Any, k1: Any, x0: Any, x1: Any) -> Hash:
    """The hash of the counters (x0, x1) under the keys (k0, k1): uint32 words that broadcast."""
    name, given = "threefry2x32", (k0, k1, x0, x1)
    like = next((a for a in given if not isinstance(a, int | np.integer)), None)
    words = [
        _beside(np.array(_integer(name, "a word", int(a), 0, 32), np.uint32), like)
        if isinstance(a, int | np.integer)
        else a
        for a in given
    ]
    hashed: Hash = apply(Function(name, name), Hash, words, None, False)
    return hashed
