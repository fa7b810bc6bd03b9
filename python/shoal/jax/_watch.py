"""Records the primitives of linear algebra that JAX lowers by itself.

A watcher wraps JAX's own rule, which is either in JAX's table or kept by `install`. So it does not
matter when `install` and `uninstall` are called.
"""

import functools
from typing import Any

import jax

from shoal import _ledger, _watching
from shoal.jax import _install, _internals, _targets

# The first is seen in its parts, and the second is a product.
_IGNORED = ("qr", "symmetric_product")


def _own_rule(op: str, platform: str) -> _internals.Rule | None:
    if (op, platform) in _install._replaced:
        return _install._replaced[op, platform]
    return _internals.get_lowering(_install._primitive_of(op), platform)


def _set_own_rule(op: str, platform: str, rule: _internals.Rule | None) -> None:
    if (op, platform) in _install._replaced:
        _install._replaced[op, platform] = rule
    else:
        _internals.set_lowering(_install._primitive_of(op), platform, rule)


def _lower(
    op: str, platform: str, rule: _internals.Rule, ctx: Any, /, *operands: Any, **params: Any
) -> Any:
    if (op, platform) not in _install._replaced:  # or else `install` has told its reason
        how = _ledger.not_installed(platform, [each for _, each in _install._replaced])
        _ledger.record("jax", op, ctx.avals_in, taken=False, how=how)
    return rule(ctx, *operands, **params)


def watch() -> _watching.Stop:
    public = (name.removesuffix("_p") for name in dir(jax.lax.linalg) if name.endswith("_p"))
    before = {}
    for op in {*public, *_install._STAND_INS}.difference(_IGNORED):
        for platform in _targets.PLATFORMS:
            own = _own_rule(op, platform)
            if rule := own or _internals.get_generic_lowering(_install._primitive_of(op)):
                before[op, platform] = own
                _set_own_rule(op, platform, functools.partial(_lower, op, platform, rule))

    def stop() -> None:
        for (op, platform), own in before.items():
            _set_own_rule(op, platform, own)

    return stop
