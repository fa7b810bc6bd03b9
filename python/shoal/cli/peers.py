"""Other libraries' calls, each in its quickest form and brought to shoal's order of outputs."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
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
    batched: bool = False  # at every size, so that it need not be tried on a part first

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


def _mapped(function: Function, a: Any) -> Any:
    return importlib.import_module("jax").vmap(function)(a)


def _looped_in_cupy(function: Function, a: Any) -> Any:
    return importlib.import_module("cupy").stack([function(matrix) for matrix in a])


def _in_full_precision(through: Function, function: Function, a: Any) -> Any:
    """On a GPU, JAX's products would round float32 to TF32."""
    with importlib.import_module("jax").default_matmul_precision("highest"):
        return through(function, a)


def _power(p: float, eigh: Function, a: Any) -> Any:
    w, v = eigh(a)
    return (v * w[..., None, :] ** p) @ v.conj().swapaxes(-1, -2)


def _polar(svd: Function, a: Any) -> Any:
    u, s, vh = svd(a)
    return u @ vh, (vh.conj().swapaxes(-1, -2) * s[..., None, :]) @ vh


def _built_on(name: str, through: Function, **options: Any) -> dict[str, Peer]:
    """A library's own factorization, and its products."""
    found = {k: replace(peer, through=through) for k, peer in as_in_numpy(name, **options).items()}
    return {**found, "jax": replace(found["jax"], through=partial(_in_full_precision, through))}


def power_by_eigh(p: float) -> dict[str, Peer]:
    return _built_on("eigh", partial(_power, p))


def only_in_scipy(name: str) -> dict[str, Peer]:
    return {"lapack": Peer(f"scipy.linalg.{name}")}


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
EXPM = {
    **only_in_scipy("expm"),
    "jax": Peer("jax.scipy.linalg.expm", batched=True),
    "torch": Peer("torch.linalg.matrix_exp", batched=True),
    "cupy": Peer("cupyx.scipy.linalg.expm", {}, _looped_in_cupy),
}
SQRTM = {
    **only_in_scipy("sqrtm"),
    "jax": Peer("jax.scipy.linalg.sqrtm", {}, partial(_in_full_precision, _mapped)),
}
POLAR = {
    **_built_on("svd", _polar, full_matrices=False),
    **only_in_scipy("polar"),
    "jax": Peer("jax.scipy.linalg.polar", {}, partial(_in_full_precision, _mapped), batched=True),
}
