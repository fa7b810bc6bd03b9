"""Every name that shoal takes from JAX without a promise of stability. Each has a test."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from jax._src.core import auto_insert_reshard
from jax._src.interpreters.mlir import _lowerings, _platform_specific_lowerings
from jax._src.lax import linalg
from jax.extend.core import Primitive
from jax.extend.mlir import ir
from jax.interpreters import batching, mlir, xla

Rule = Callable[..., Any]


def new_primitive(name: str, abstract_eval: Rule, batch: Rule) -> Any:
    """A primitive with several results, which is compiled when it is called eagerly."""
    primitive = Primitive(name)
    primitive.multiple_results = True
    primitive.def_impl(functools.partial(xla.apply_primitive, primitive))
    primitive.def_abstract_eval(abstract_eval)
    batching.primitive_batchers[primitive] = batch
    return primitive


def linalg_primitive(name: str) -> Any:
    """jax.lax.linalg exports all that shoal takes but geqrf and geqp3."""
    return getattr(linalg, f"{name}_p")


def vary_alike(operands: Sequence[Any]) -> Sequence[Any]:
    """Under shard_map, marks each operand as varying over every mesh axis that one of them does."""
    alike: Sequence[Any] = auto_insert_reshard(*operands)
    return alike


def get_generic_lowering(primitive: Any) -> Rule | None:
    """The rule for a platform that has none of its own."""
    entry = _lowerings.get(primitive)
    return None if entry is None else entry.rule


def get_lowering(primitive: Any, platform: str) -> Rule | None:
    entry = _platform_specific_lowerings[platform].get(primitive)
    return None if entry is None else entry.rule


def set_lowering(primitive: Any, platform: str, rule: Rule | None) -> None:
    if rule is None:
        _platform_specific_lowerings[platform].pop(primitive, None)
    else:
        mlir.register_lowering(primitive, rule, platform=platform)


def lower_function(function: Callable[..., Any], ctx: Any, operands: Sequence[Any]) -> Any:
    """Lowers a JAX function, which returns a sequence, in place of a primitive."""
    return mlir.lower_fun(function, multiple_results=True)(ctx, *operands)


def partitions(ctx: Any) -> int:
    """The number of devices over which XLA may yet spread what is being lowered."""
    axes = ctx.module_context.axis_context
    if hasattr(axes, "manual_axes"):  # inside a shard_map
        return math.prod(
            size for name, size in axes.mesh.shape.items() if name not in axes.manual_axes
        )
    return int(axes.num_devices)


def parse_attribute(text: str) -> Any:
    """An MLIR attribute. Only for use inside a lowering rule."""
    return ir.Attribute.parse(text)
