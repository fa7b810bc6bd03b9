"""Every name that shoal takes from JAX without a promise of stability. Each has a test."""

import functools
from collections.abc import Callable
from typing import Any

from jax._src.interpreters.mlir import _platform_specific_lowerings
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


def get_lowering(primitive: Any, platform: str) -> Rule | None:
    entry = _platform_specific_lowerings[platform].get(primitive)
    return None if entry is None else entry.rule


def set_lowering(primitive: Any, platform: str, rule: Rule | None) -> None:
    if rule is None:
        _platform_specific_lowerings[platform].pop(primitive, None)
    else:
        mlir.register_lowering(primitive, rule, platform=platform)


def parse_attribute(text: str) -> Any:
    """An MLIR attribute. Only for use inside a lowering rule."""
    return ir.Attribute.parse(text)
