"""Every name that shoal takes from JAX without a promise of stability. Each has a test."""

import functools
import importlib
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax

Rule = Callable[..., Any]

_OLDEST = (0, 10, 2)

# The functions that JAX makes of several primitives, and looks up whenever it traces a call.
_COMPOSITES = {
    "solve": ("jax._src.lax.linalg", "_solve"),
    "slogdet": ("jax._src.numpy.linalg", "_slogdet_lu"),
}

# The functions whose code shoal replaces. A call of the public one comes to these.
_FUNCTIONS = {
    "expm": ("jax.scipy.linalg", "expm"),
    "sqrtm": ("jax._src.scipy.linalg", "_sqrtm"),
    "polar": ("jax._src.scipy.linalg", "_polar_2d"),
    "solve_sylvester": ("jax._src.scipy.linalg", "_solve_sylvester_2d"),
    "eigh": ("jax._src.scipy.linalg", "_eigh"),
    "solve": ("jax._src.scipy.linalg", "_solve"),
    "pinv": ("jax._src.numpy.linalg", "_pinv"),
    "lstsq": ("jax.numpy.linalg", "lstsq"),
}


def _unsupported(why: object) -> str:
    return (
        f"shoal cannot work with jax {jax.__version__}: {why}. It needs 0.10.2 or later, "
        "and is tested up to 0.12.2"
    )


if jax.__version_info__ < _OLDEST:
    raise ImportError(_unsupported("that is too old"))
try:
    from jax._src import ad_util
    from jax._src.checkify import error_checks, nan_error_check
    from jax._src.core import auto_insert_reshard
    from jax._src.interpreters.mlir import _lowerings, _platform_specific_lowerings
    from jax._src.interpreters.partial_eval import dce_rules
    from jax._src.numpy.util import promote_dtypes_inexact
    from jax.extend.core import Primitive, jaxpr_as_fun
    from jax.extend.mlir import ir
    from jax.interpreters import ad, batching, mlir, xla
except ImportError as error:
    raise ImportError(_unsupported(error)) from error


def _find(module: str, name: str) -> Any:
    try:
        return getattr(importlib.import_module(module), name)
    except (AttributeError, ImportError) as error:
        raise RuntimeError(_unsupported(f"it has no {module}.{name}")) from error


def new_primitive(name: str, abstract_eval: Rule, batch: Rule) -> Any:
    """A primitive with several results, which is compiled when it is called eagerly."""
    primitive = Primitive(name)
    primitive.multiple_results = True
    primitive.def_impl(functools.partial(xla.apply_primitive, primitive))
    primitive.def_abstract_eval(abstract_eval)
    batching.primitive_batchers[primitive] = batch
    return primitive


def set_derivatives(primitive: Any, jvp: Rule, transpose: Rule) -> None:
    ad.primitive_jvps[primitive] = jvp
    ad.primitive_transposes[primitive] = transpose


def get_jvp(primitive: Any) -> Rule | None:
    rule: Rule | None = ad.primitive_jvps.get(primitive)
    return rule


def set_jvp(primitive: Any, rule: Rule | None) -> None:
    if rule is None:
        ad.primitive_jvps.pop(primitive, None)
    else:
        ad.primitive_jvps[primitive] = rule


def check_for_nans(primitive: Any) -> None:
    """Has checkify look at the results, as it does at those of JAX's own solves."""
    error_checks[primitive] = functools.partial(nan_error_check, primitive)


def is_zero(tangent: Any) -> bool:
    return type(tangent) is ad.Zero


def zero_tangent(primal: Any) -> Any:
    return ad.Zero(jax.typeof(primal).to_tangent_aval())


def is_linear(operand: Any) -> bool:
    """Whether a transposition asks for this operand's cotangent, and so has no value for it."""
    return bool(ad.is_undefined_primal(operand))


def zeros_of_type(kind: Any) -> Any:
    return ad_util.zeros_like_aval(kind)


def instantiate(a: Any) -> Any:
    """An array as it is, or zeros in place of a symbolic zero or an undefined primal."""
    return zeros_of_type(a.aval) if is_zero(a) or is_linear(a) else a


def find_primitive(name: str, *, sparse: bool = False) -> Any:
    """jax.lax.linalg exports all the dense ones that shoal takes but geqrf and geqp3."""
    return _find("jax.experimental.sparse" if sparse else "jax._src.lax.linalg", f"{name}_p")


def find_function(name: str) -> Any:
    return _find(*_FUNCTIONS[name])


def promote(*arrays: Any) -> list[Any]:
    """To the one floating dtype in which JAX's linear algebra would compute."""
    return list(promote_dtypes_inexact(*arrays))


def traced(function: Rule, operands: Sequence[Any]) -> tuple[Rule, list[Any]]:
    """`function`, fixed with the settings that hold now, and its results' types."""
    program = jax.make_jaxpr(function)(*operands)
    run = jaxpr_as_fun(program)
    return lambda *arrays: run(*arrays), list(program.out_avals)


def get_composite(name: str) -> Any:
    return _find(*_COMPOSITES[name])


def set_composite(name: str, function: Rule) -> None:
    module, attribute = _COMPOSITES[name]
    setattr(importlib.import_module(module), attribute, function)


def replace_eigh_without_vectors(replacement: Rule | None) -> None:
    """`replacement(type, params)` gives a primitive for the values and its parameters, or None."""

    def prune(used: Sequence[bool], *rest: Any) -> tuple[list[bool], Any]:
        call = rest[-1]  # jax 0.12 passes which operands are live before it
        if not any(used):
            return [False], None
        if not used[0] and replacement and (found := replacement(call.invars[0].aval, call.params)):
            call = call.replace(primitive=found[0], params=found[1], outvars=call.outvars[1:])
        return [True], call

    if replacement is None:
        dce_rules.pop(jax.lax.linalg.eigh_p, None)
    else:
        dce_rules[jax.lax.linalg.eigh_p] = prune


def vary_alike(operands: Sequence[Any]) -> Sequence[Any]:
    """Under shard_map, marks each operand as varying over every mesh axis that one of them does."""
    alike: Sequence[Any] = auto_insert_reshard(*operands)
    return alike


def with_batch_in_front(operands: Sequence[Any], axes: Sequence[int | None]) -> list[Any]:
    """For a batching rule. An operand that is not mapped gets the axis too, sharded alike."""
    moved = [
        a if i is None else jax.numpy.moveaxis(a, i, 0) for a, i in zip(operands, axes, strict=True)
    ]
    first = next(a for a, i in zip(moved, axes, strict=True) if i is not None)
    mesh_axis = jax.typeof(first).sharding.spec[0]
    return [
        batching.broadcast(a, first.shape[0], 0, mesh_axis) if i is None else a
        for a, i in zip(moved, axes, strict=True)
    ]


def get_generic_lowering(primitive: Any) -> Rule | None:
    """The rule for a platform that has none of its own."""
    entry = _lowerings.get(primitive)
    return None if entry is None else entry.rule


def get_lowering(primitive: Any, platform: str) -> Rule | None:
    entry = _platform_specific_lowerings[platform].get(primitive)
    return None if entry is None else entry.rule


def set_lowering(primitive: Any, platform: str | None, rule: Rule | None) -> None:
    """With no platform, for all that have no rule of their own."""
    if rule is None:
        _platform_specific_lowerings[platform].pop(primitive, None)
    else:
        mlir.register_lowering(primitive, rule, platform=platform)


def lower_function(function: Callable[..., Any], ctx: Any, operands: Sequence[Any]) -> Any:
    """Lowers a JAX function, which returns a sequence, in place of a primitive."""
    return mlir.lower_fun(function, multiple_results=True)(ctx, *operands)


def is_for_export(ctx: Any) -> bool:
    return bool(ctx.module_context.lowering_parameters.for_export)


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
