"""The places where an array can live, behind one interface, for tests to run in all of them."""

import functools
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pytest

import shoal

NAMES = ["numpy", "cupy-gpu", "paddle-cpu"]
NAMES += [f"{name}-{kind}" for name in ("shoal", "jax", "torch") for kind in ("cpu", "gpu")]


class Space(NamedTuple):
    device: str
    put: Callable
    get: Callable
    place: Callable[[Any], Any]
    """An array's type and device, for comparing."""


def only(*names):
    return pytest.mark.parametrize("space", names, indirect=True)


@functools.cache
def _system():
    return shoal.system()


def requires_gpu():
    return os.environ.get("SHOAL_REQUIRE_GPU") == "1"


def _without_gpu(why):
    return pytest.fail(why) if requires_gpu() else pytest.skip(why)


def gpu():
    for device in _system().devices:
        if device.device != "cpu":
            return device.device
    causes = "; ".join(backend.detail for backend in _system().backends[1:])
    return _without_gpu(f"no GPU ({causes})")


def _numpy(device):
    return Space(device, np.array, np.asarray, type)


def _shoal(device):
    put = functools.partial(shoal.to_device, device=device)
    return Space(device, put, lambda x: x.numpy(), lambda x: (type(x), x.device))


def _jax(device):
    jax = pytest.importorskip("jax")
    try:
        target = jax.devices("cpu" if device == "cpu" else "gpu")[0]
    except RuntimeError:
        _without_gpu("this JAX has no GPU support")
    put = functools.partial(jax.device_put, device=target)
    return Space(device, put, np.asarray, lambda x: (type(x), x.devices()))


def _torch(device):
    torch = pytest.importorskip("torch")
    if device != "cpu" and not torch.cuda.is_available():
        _without_gpu("this PyTorch has no GPU support")
    return Space(
        device,
        lambda a: torch.from_numpy(np.array(a)).to(device.replace("hip", "cuda")),
        lambda x: x.numpy(force=True),
        lambda x: (type(x), x.device),
    )


def _cupy(device):
    cupy = pytest.importorskip("cupy")
    return Space(device, cupy.array, cupy.asnumpy, lambda x: (type(x), x.device.id))


def _paddle(device):
    paddle = pytest.importorskip("paddle")
    return Space(
        device,
        lambda a: paddle.to_tensor(np.array(a), place="cpu"),
        lambda x: x.numpy(),
        lambda x: (type(x), str(x.place)),
    )


def open_space(name):
    framework, _, kind = name.partition("-")
    openers = {
        "numpy": _numpy,
        "shoal": _shoal,
        "jax": _jax,
        "torch": _torch,
        "cupy": _cupy,
        "paddle": _paddle,
    }
    return openers[framework](gpu() if kind == "gpu" else "cpu")
