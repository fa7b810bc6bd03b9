"""Other libraries' calls, each in its quickest form and brought to shoal's order of outputs."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from shoal.cli import residuals

Function = Callable[..., Any]


@dataclass(frozen=True)
class Peer:
    function: str  # a dotted path
    options: Mapping[str, Any] = field(default_factory=dict)
    through: Function | None = None  # (function, *operands), where its signature is not shoal's
    errors: Callable[..., residuals.Errors] | None = None  # where its outputs mean something else

    @cached_property
    def call(self) -> Function:
        function = partial(pkgutil.resolve_name(self.function), **self.options)
        return partial(self.through, function) if self.through else function


def _without_info(function: Function, *operands: Any) -> Any:
    return function(*operands)[:-1]


def _first_output(function: Function, *operands: Any) -> Any:
    return function(*operands)[0]


def _first_output_mapped(function: Function, *operands: Any) -> Any:
    return importlib.import_module("jax").vmap(function)(*operands)[0]


def _b_first(function: Function, a: Any, b: Any) -> Any:
    return function(b, a)


def _as_lower_factor(function: Function, factor: Any, b: Any) -> Any:
    return function((factor, True), b)


def as_in_numpy(name: str, **options: Any) -> dict[str, Peer]:
    modules = {"jax": "jax.numpy", "torch": "torch", "cupy": "cupy", "lapack": "numpy"}
    return {peer: Peer(f"{module}.linalg.{name}", options) for peer, module in modules.items()}


def as_in_scipy(name: str, through: Function | None = None, **options: Any) -> dict[str, Peer]:
    return {
        "jax": Peer(f"jax.scipy.linalg.{name}", options, through),
        "lapack": Peer(f"scipy.linalg.{name}", {**options, "check_finite": False}, through),
    }


def without_waiting(name: str) -> dict[str, Peer]:
    """PyTorch's plain call waits for the device, so as to raise for a matrix that failed."""
    return {**as_in_numpy(name), "torch": Peer(f"torch.linalg.{name}_ex", {}, _without_info)}


SVDVALS = {**as_in_numpy("svdvals"), "cupy": Peer("cupy.linalg.svd", {"compute_uv": False})}
LU = {
    **as_in_scipy("lu_factor"),
    "torch": Peer(
        "torch.linalg.lu_factor_ex", {}, _without_info, partial(residuals.lu_errors, first_row=1)
    ),
}
CHOLESKY = {
    **without_waiting("cholesky"),
    "jax": Peer("jax.lax.linalg.cholesky", {"symmetrize_input": False}),
}
CHO_SOLVE = {
    **as_in_scipy("cho_solve", _as_lower_factor),
    "torch": Peer("torch.cholesky_solve", {}, _b_first),
}
SOLVE_TRIANGULAR = {
    **as_in_scipy("solve_triangular", lower=True),
    "torch": Peer("torch.linalg.solve_triangular", {"upper": False}),
    "cupy": Peer("cupyx.scipy.linalg.solve_triangular", {"lower": True}),
}
LSTSQ = {
    "jax": Peer("jax.numpy.linalg.lstsq", {}, _first_output_mapped),
    "torch": Peer("torch.linalg.lstsq", {}, _first_output),
    "lapack": Peer("scipy.linalg.lstsq", {"check_finite": False}, _first_output),
}
