"""Whole programs that know nothing of shoal. Those here are written once for JAX and PyTorch."""

import importlib
import importlib.util
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from shoal.cli.bench.applications import APPLICATIONS, LIBRARIES
from shoal.cli.devices import Array, Device

NAMES = ("eigh", "svd", "solve", "layers", "kalman", "dispatch", *APPLICATIONS)

_CPU_SHARE = 32
_FILTER_STEPS = 100


class Dialect(NamedTuple):
    """What the two frameworks spell differently."""

    xp: Any
    gradient: Callable[..., Any]
    """Of a function at its one argument."""
    eig: Callable[..., Any]
    scan: Callable[..., Any]
    """The last state, from a step, the first state and a stack of inputs."""


def _of_jax() -> Dialect:
    jax = importlib.import_module("jax")
    return Dialect(
        jax.numpy,
        lambda function, a: jax.grad(function)(a),
        partial(jax.lax.linalg.eig, compute_left_eigenvectors=False, enable_eigvec_derivs=True),
        lambda step, state, xs: jax.lax.scan(lambda s, x: (step(s, x), None), state, xs)[0],
    )


def _of_torch() -> Dialect:
    torch = importlib.import_module("torch")

    def gradient(function: Callable[..., Any], a: Any) -> Any:
        leaf = a.detach().requires_grad_()
        return torch.autograd.grad(function(leaf), leaf)[0]

    def scan(step: Callable[..., Any], state: Any, xs: Any) -> Any:
        for x in xs:
            state = step(state, x)
        return state

    return Dialect(torch, gradient, torch.linalg.eig, scan)


DIALECTS = {"jax": _of_jax, "torch": _of_torch}


class Program(NamedTuple):
    name: str
    shape: str
    function: Callable[..., Any]
    """Of a dialect and the operands. Its one result does not depend on any choice of signs."""
    operands: Sequence[Array]
    host_only: bool = False
    """What is timed is an eager call's return, not the end of its work."""


def _through_eigh(d: Dialect, a: Any) -> Any:
    def loss(a: Any) -> Any:
        w, v = d.xp.linalg.eigh(a + a.mT)
        return (v * d.xp.tanh(w)[..., None, :] @ v.mT).sum()

    return d.gradient(loss, a)


def _through_svd(d: Dialect, a: Any) -> Any:
    def loss(a: Any) -> Any:
        u, s, vh = d.xp.linalg.svd(a, full_matrices=False)
        return (u * d.xp.tanh(s)[..., None, :] @ vh).sum()

    return d.gradient(loss, a)


def _through_solve(d: Dialect, a: Any, b: Any) -> Any:
    return d.gradient(lambda a: (d.xp.linalg.solve(a, b) ** 2).sum(), a)


_THROUGH: dict[str, Callable[..., Any]] = {
    "eigh": _through_eigh,
    "svd": _through_svd,
    "solve": _through_solve,
}


def _through_layers(d: Dialect, a: Any, source: Any) -> Any:
    """As in coupled-wave analysis: the modes of each layer carry a field across it."""

    def loss(a: Any) -> Any:
        (w, v), field = d.eig(a), source
        for layer in range(len(a)):
            modes = d.xp.linalg.solve(v[layer], field)
            field = v[layer] @ (d.xp.exp(1j * w[layer])[:, None] * modes)
        return (abs(field) ** 2).sum()

    return d.gradient(loss, a)


def _kalman(d: Dialect, motion: Any, sensor: Any, noise: Any, x: Any, p: Any, readings: Any) -> Any:
    def step(state: tuple[Any, Any], reading: Any) -> tuple[Any, Any]:
        x, p = motion @ state[0], motion @ state[1] @ motion.mT + noise
        gain = d.xp.linalg.solve(sensor @ (p + noise) @ sensor.mT, sensor @ p).mT
        return x + gain @ (reading - sensor @ x), p - gain @ sensor @ p

    return d.scan(step, (x, p), readings)[0]


def frameworks(name: str, among: Collection[str]) -> list[str]:
    """Those that can run the program on this machine."""
    if name in LIBRARIES and not importlib.util.find_spec(name):
        return []
    return [each for each in (["torch"] if name in APPLICATIONS else DIALECTS) if each in among]


def needs(name: str) -> str:
    if name not in APPLICATIONS:
        return "JAX or PyTorch among the peers"
    return "PyTorch among the peers" + f", and {name} installed" * (name in LIBRARIES)


def programs(name: str, device: Device) -> Iterator[Program]:
    random = np.random.default_rng(0)
    normal, share = random.standard_normal, 1 if device.is_gpu else _CPU_SHARE
    if name in APPLICATIONS:
        title, shape, step, tensors = APPLICATIONS[name](random, share)
        yield Program(title, shape, lambda d, *tensors: step(d.xp, *tensors), tensors)
    elif name in _THROUGH:
        for count, n in (4096 // share, 8), (256 // share, 64):
            operands = [normal((count, n, n)) / math.sqrt(n)]
            if name == "solve":
                operands = [operands[0] + 3 * np.eye(n), normal((count, n, 4))]
            yield Program(f"gradient through {name}", f"{count}x{n}x{n}", _THROUGH[name], operands)
    elif name == "layers":
        n = 386 if device.is_gpu else 50
        a, source = (normal((*shape, 2)) @ [1, 1j] / math.sqrt(n) for shape in ((3, n, n), (n, 1)))
        yield Program("gradient through eig and solves", f"3x{n}x{n}", _through_layers, (a, source))
    elif name == "kalman":
        for count in 1, 4096 // share:
            model = np.eye(6) + 0.1 * np.eye(6, k=3), np.eye(3, 6), 0.01 * np.eye(6)
            start = np.zeros((count, 6, 1)), np.tile(np.eye(6), (count, 1, 1))
            readings = normal((_FILTER_STEPS, count, 3, 1))
            yield Program("Kalman filter", f"{count}x6x6", _kalman, (*model, *start, readings))
    else:
        a = normal((16, 4, 4))
        yield Program("host time of det", "16x4x4", lambda d, a: d.xp.linalg.det(a), [a], True)
        yield Program("host time of qr", "16x4x4", lambda d, a: d.xp.linalg.qr(a)[1], [a], True)
