"""Proof of whose kernels a JAX function runs."""

import re

from answers import fetch


def targets(jax, function, platform="cpu", dtype="float64"):
    traced = jax.jit(function).trace(jax.ShapeDtypeStruct((2, 4, 4), dtype))
    text = traced.lower(lowering_platforms=(platform,)).as_text()
    return {name.removesuffix("_scratch") for name in re.findall(r"custom_call @(\w+)", text)}


def run_on_shoal(jax, space, function, a):
    compiled = jax.jit(function).lower(space.put(a)).compile()
    assert 'custom_call_target="shoal_' in compiled.as_text()
    return fetch(space, compiled(space.put(a)))
