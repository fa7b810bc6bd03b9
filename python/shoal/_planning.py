"""From a call to a checked problem and its plan, whatever the framework."""

import contextlib
import math
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from shoal import _native

Shape = tuple[int, ...]

BACKENDS = ("auto", "native", "vendor", "magma")
DTYPES = ("float32", "float64", "complex64", "complex128")


class Function(NamedTuple):
    """An operation of the core with its options set, under the name that users know."""

    name: str
    operation: str
    options: tuple[tuple[str, bool], ...] = ()


class Route(NamedTuple):
    backend: str
    required: bool
    """Named in the call. Otherwise it is a preference, which gives way to "auto"."""


_NAMED = {backend: Route(backend, required=True) for backend in BACKENDS}
_PREFERRED = {backend: Route(backend, required=False) for backend in BACKENDS}


def choose_route(function: Function, backend: str | None) -> Route:
    if backend is None:
        source, routes = "SHOAL_BACKEND", _PREFERRED
        backend = os.environ.get(source) or "auto"
    else:
        source, routes = "backend", _NAMED
    if backend not in BACKENDS:
        choices = ", ".join(map(repr, BACKENDS))
        raise ValueError(
            f"{function.name}: expected {source} to be one of {choices}, got {backend!r}"
        )
    return routes[backend]


def promote(caller: str, dtype: str) -> str:
    """The dtype that an array of `dtype` is computed in, as in numpy.linalg."""
    if dtype in DTYPES:
        return dtype
    if dtype.startswith(("bool", "int", "uint")):
        return "float64"
    raise TypeError(f"{caller}: expected {', '.join(DTYPES)}, integers or booleans, got {dtype}")


def check_rank(function: Function, shape: Shape) -> None:
    if len(shape) < 2:
        raise ValueError(
            f"{function.name}: expected a matrix or a stack of matrices, got shape {tuple(shape)}"
        )


@contextlib.contextmanager
def _errors_named_for(function: Function) -> Iterator[None]:
    """The core knows only the operation: it would call eigvals "eig"."""
    try:
        yield
    except (ValueError, RuntimeError) as error:
        cause = str(error).removeprefix(f"{function.operation}: ")
        raise type(error)(f"{function.name}: {cause}") from None


def _problem(function: Function, dtype: str, shape: Shape, backend: str, platform: str) -> Any:
    *batch, rows, cols = shape
    return _native.module(platform).Problem(
        function.operation, dict(function.options), dtype, math.prod(batch), rows, cols, backend
    )


def outputs(function: Function, dtype: str, shape: Shape) -> list[tuple[Shape, str]]:
    """The shape and dtype of each output. Raises ValueError if the operand's shape will not do."""
    check_rank(function, shape)
    with _errors_named_for(function):
        shares = _problem(function, dtype, shape[-2:], "auto", "cpu").outputs()
    return [((*shape[:-2], *share), share_dtype) for share, share_dtype in shares]


def native_workspace_per_matrix(function: Function, dtype: str, shape: Shape) -> int:
    return int(_problem(function, dtype, shape[-2:], "native", "cpu").native_workspace_per_matrix())


def plan(
    function: Function, route: Route, dtype: str, shape: Shape, device: _native.Device
) -> tuple[Any, str]:
    """The core's plan, and the backend that it was asked for."""

    def attempt(backend: str) -> tuple[Any, str]:
        problem = _problem(function, dtype, shape, backend, device.platform)
        return problem.plan(device.ordinal), backend

    check_rank(function, shape)
    with _errors_named_for(function):
        if not route.required and route.backend != "auto":
            with contextlib.suppress(RuntimeError):
                return attempt(route.backend)
        return attempt(route.backend if route.required else "auto")
