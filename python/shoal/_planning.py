"""From a call to a checked problem and its plan, whatever the framework."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from shoal import _native

Shape = tuple[int, ...]

BACKENDS = ("auto", "native", "vendor", "magma")


class Function(NamedTuple):
    """An operation of the core with its options set, under the name that users know."""

    name: str
    operation: str
    options: tuple[tuple[str, bool | int | float | str], ...] = ()
    shape: Shape | None = None
    """What the user sees of the first dimension of the first output, if not just that."""
    broadening: float = 0.0
    """In derivatives, 1 / gap becomes gap / (gap^2 + broadening)."""
    by_subspace: bool = False
    """The caller has declared that its loss depends only on the span of each cluster's vectors."""
    watches: int = 1
    """The order of derivative whose kinks give NaN, with all above it. 0 is for none."""
    column_major: tuple[int, ...] = ()
    """The outputs that PyTorch's own function lays out by columns. Not with the option "right"."""
    in_complex: bool = False
    """Real operands are converted to complex ones."""

    @property
    def intermediates(self) -> int:
        """The outputs, at the end, that the core needs room for and the user never sees."""
        return int(_native.module("cpu").intermediates(self.operation, dict(self.options)))

    def with_options(self, **options: bool | int | float | str) -> "Function":
        return self._replace(options=tuple((dict(self.options) | options).items()))


class Spec(NamedTuple):
    """What the core says of an operation, whatever its options."""

    is_sparse: bool
    has_info: bool
    is_native_only: bool
    has_index_dtype: bool


@functools.cache
def spec_of(operation: str) -> Spec:
    return Spec(**_native.module("cpu").describe(operation))


@functools.cache
def has_info(operation: str) -> bool:
    return spec_of(operation).has_info


@functools.cache
def is_native_only(operation: str) -> bool:
    return spec_of(operation).is_native_only


class Route(NamedTuple):
    backend: str
    required: bool
    """Named in the call. Otherwise it is a preference, which gives way to "auto"."""


_NAMED = {backend: Route(backend, required=True) for backend in BACKENDS}
_PREFERRED = {backend: Route(backend, required=False) for backend in BACKENDS}


def choose_route(function: Function, backend: str | None) -> Route:
    if is_native_only(function.operation):
        return _NAMED["native"]
    if backend is None:
        source, routes = "SHOAL_BACKEND", _PREFERRED
        backend = _native.module("cpu").default_backend() or "auto"
    else:
        source, routes = "backend", _NAMED
    if backend not in BACKENDS:
        choices = ", ".join(map(repr, BACKENDS))
        raise ValueError(
            f"{function.name}: expected {source} to be one of {choices}, got {backend!r}"
        )
    return routes[backend]


@contextlib.contextmanager
def errors_named_for(function: Function) -> Iterator[None]:
    """The core knows only the operation: it would call eigvals "eig"."""
    try:
        yield
    except (ValueError, RuntimeError) as error:
        cause = str(error).removeprefix(f"{function.operation}: ")
        raise type(error)(f"{function.name}: {cause}") from None


def _problem(
    function: Function,
    dtype: str,
    shares: Sequence[Shape],
    count: int = 1,
    backend: str = "native",
    platform: str = "cpu",
) -> Any:
    return _native.module(platform).Problem(
        function.operation, dict(function.options), dtype, count, shares, backend
    )


def member(
    function: Function,
    backend: str,
    dtype: str,
    count: int,
    shares: Sequence[Shape],
    platform: str,
    *layout: Any,
) -> Any:
    """The core's Member of a group. The `layout` is its inputs' strides, and if it has `info`."""
    problem = _problem(function, dtype, shares, count, backend, platform)
    return _native.module(platform).Member(problem, *layout)


def outputs(function: Function, dtype: str, shares: Sequence[Shape]) -> list[tuple[Shape, str]]:
    """One matrix's share of each output, and its dtype, given its share of each input."""
    with errors_named_for(function):
        return [(tuple(share), kind) for share, kind in _problem(function, dtype, shares).outputs()]


def native_workspace_per_matrix(function: Function, dtype: str, shares: Sequence[Shape]) -> int:
    with errors_named_for(function):
        return int(_problem(function, dtype, shares).native_workspace_per_matrix())


def may_wait(
    function: Function, route: Route, dtype: str, count: int, shares: Sequence[Shape], platform: str
) -> bool:
    """Whether a call may take a route that a GPU's graph cannot capture. No GPU is asked."""
    if platform == "cpu":
        return False
    if route.backend != "auto":
        return route.backend != "native"
    with errors_named_for(function):
        return bool(_problem(function, dtype, shares, count).preferred_route(platform) != "native")


def route_for_derivatives(route: Route) -> Route:
    """A derivative needs other operations than its function, which a named route may lack."""
    return _PREFERRED[route.backend]


def route_in_a_capture(function: Function, route: Route) -> Route:
    if route.required and route.backend not in ("auto", "native"):
        raise RuntimeError(
            f"{function.name}: the {route.backend} route cannot be captured in a graph; "
            "use backend auto or native"
        )
    return _NAMED["native"]


def plan(
    function: Function,
    route: Route,
    dtype: str,
    count: int,
    shares: Sequence[Shape],
    device: _native.Device,
) -> tuple[Any, str]:
    """The core's plan for `count` matrices, and the backend that it was asked for."""

    def attempt(backend: str) -> tuple[Any, str]:
        problem = _problem(function, dtype, shares, count, backend, device.platform)
        return problem.plan(device.ordinal), backend

    with errors_named_for(function):
        if not route.required and route.backend != "auto":
            with contextlib.suppress(RuntimeError):
                return attempt(route.backend)
        return attempt(route.backend if route.required else "auto")
