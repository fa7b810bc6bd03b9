"""Directional derivatives of any order in each mode of JAX and PyTorch, behind one interface."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from spaces import Space, open_space


class Autodiff(NamedTuple):
    space: Space
    modes: str
    """For the first order, the second and so on: "f" for forward and "r" for reverse."""
    steps: dict[str, Callable]
    finish: Callable

    def constant(self, values, like):
        """An array of the kind of `like`, which may be NumPy's."""
        values = np.asarray(values)
        return values if isinstance(like, np.ndarray) else self.space.put(values)

    def derivative(self, loss, a, direction, order=1):
        """Of `loss(a + t * direction)` by t, at 0."""
        direction = self.space.put(np.asarray(direction, a.dtype))
        for k in range(order):
            loss = self.steps[self.modes[min(k, len(self.modes) - 1)]](loss, direction)
        return float(self.space.get(self.finish(loss)(self.space.put(a))))

    def gradient(self, loss, a):
        return self.space.get(self.finish(self.steps["gradient"](loss))(self.space.put(a)))


def _of_jax(jax):
    def gradient(f):
        return lambda a: jax.grad(f)(a).conj()

    steps = {
        "gradient": gradient,
        "f": lambda f, e: lambda a: jax.jvp(f, (a,), (e,))[1],
        "r": lambda f, e: lambda a: (gradient(f)(a).conj() * e).real.sum(),
    }
    return steps, jax.jit


def _of_torch(torch):
    def gradient(f):
        return lambda a: torch.autograd.grad(f(a), a)[0]

    def reverse(f, e):
        def at(a):
            outer, a.is_watched = a.is_watched, True
            loss = f(a)
            return (torch.autograd.grad(loss, a, create_graph=outer)[0].conj() * e).real.sum()

        return at

    def finish(f):
        def at(a):
            a.is_watched = False  # whether a further derivative follows
            return f(a.requires_grad_())

        return at

    return {"gradient": gradient, "r": reverse}, finish


def open_autodiff(request):
    name, modes = request.param.rsplit("-", 1)
    if name.startswith("jax"):
        jax = request.getfixturevalue("jax")
        with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
            yield Autodiff(open_space(name), modes, *_of_jax(jax))
    else:
        yield Autodiff(open_space(name), modes, *_of_torch(pytest.importorskip("torch")))


def modes(*jax_modes):
    """Parametrizes the fixture `autodiff`. PyTorch's forward mode has tests of its own."""
    names = [*(f"jax-cpu-{each}" for each in jax_modes), "torch-cpu-r"]
    return pytest.mark.parametrize(
        "autodiff", [*names, f"jax-gpu-{jax_modes[-1]}", "torch-gpu-r"], indirect=True
    )


def by_differences(loss, a, direction, order, step):
    """From the polynomial through nine values, in double precision."""
    a = a.astype(np.promote_types(a.dtype, "float64"))
    places = np.arange(-4, 5)
    values = [float(loss(a + t * step * direction)) for t in places]
    return np.polynomial.Polynomial.fit(places, values, 8).deriv(order)(0) / step**order
