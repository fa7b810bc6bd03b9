"""Proof of whose kernels a JAX function runs, and where."""

import re

import pytest
from answers import fetch

COLLECTIVES = "all-gather|all-reduce|all-to-all|collective-permute|reduce-scatter"


def targets(jax, function, platform="cpu", dtype="float64"):
    traced = jax.jit(function).trace(jax.ShapeDtypeStruct((2, 4, 4), dtype))
    text = traced.lower(lowering_platforms=(platform,)).as_text()
    return {name.removesuffix("_scratch") for name in re.findall(r"custom_call @(\w+)", text)}


def run_on_shoal(jax, space, function, a):
    compiled = jax.jit(function).lower(space.put(a)).compile()
    assert 'custom_call_target="shoal_' in compiled.as_text()
    return fetch(space, compiled(space.put(a)))


def cpu_mesh(jax, axis_type):
    devices = jax.devices("cpu")[:4]
    if len(devices) < 4:
        pytest.skip("needs 4 CPU devices")
    types = (getattr(jax.sharding.AxisType, axis_type),) * 2
    return jax.make_mesh((2, 2), ("x", "y"), axis_types=types, devices=devices)
