"""The table of operations. An entry joins `shoal bench`, and with a `command` is a subcommand."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

import shoal
from shoal.cli import residuals, spectra
from shoal.cli.devices import Array


class Operand(Enum):
    """The matrices that an operation takes."""

    SQUARE = auto()
    HERMITIAN = auto()
    RECTANGULAR = auto()

    @property
    def is_square(self) -> bool:
        return self is not Operand.RECTANGULAR


@dataclass(frozen=True)
class Peer:
    """Another library's call, which returns the same outputs in the same order."""

    function: str  # a dotted path
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Flag:
    """Sets a boolean option of the function."""

    name: str
    option: str
    help: str


@dataclass(frozen=True)
class Command:
    help: str
    flags: tuple[Flag, ...] = ()
    values_only: str | None = None  # the operation that `--values-only` runs instead
    spectrum: spectra.Spectrum | None = None
    values: Callable[[Mapping[str, Array]], Array] = itemgetter("w")  # the spectrum, from outputs


@dataclass(frozen=True)
class Operation:
    name: str  # in shoal.linalg
    errors: Callable[..., residuals.Errors]  # (a, *outputs)
    peers: Mapping[str, Peer]
    command: Command | None = None
    only_output: str | None = None  # its name, where the result is not a named tuple
    operand: Operand = Operand.SQUARE
    options: Mapping[str, Any] = field(default_factory=dict)  # unless a flag says otherwise

    @property
    def function(self) -> Callable[..., Any]:
        function: Callable[..., Any] = getattr(shoal.linalg, self.name)
        return function


def _as_in_numpy(name: str, **options: Any) -> dict[str, Peer]:
    modules = {"jax": "jax.numpy", "torch": "torch", "cupy": "cupy", "lapack": "numpy"}
    return {peer: Peer(f"{module}.linalg.{name}", options) for peer, module in modules.items()}


def _as_in_scipy(name: str, **options: Any) -> dict[str, Peer]:
    modules = {"jax": "jax.scipy", "lapack": "scipy"}
    return {peer: Peer(f"{module}.linalg.{name}", options) for peer, module in modules.items()}


def _schur_values(outputs: Mapping[str, Array]) -> Array:
    t = outputs["t"]
    w = np.diagonal(t, 0, -2, -1).astype(np.result_type(t.dtype, np.complex64))
    matrix, first = np.nonzero(np.diagonal(t, -1, -2, -1))
    pair = first[:, None] + np.arange(2)
    blocks = t[matrix[:, None, None], pair[:, :, None], pair[:, None, :]]
    w[matrix[:, None], pair] = shoal.linalg.eigvals(blocks, backend="native")
    return w


_TABLE = (
    Operation(
        "eig",
        residuals.eig_errors,
        _as_in_numpy("eig"),
        Command(
            "eigenvalues and eigenvectors of the matrices in a file",
            flags=(Flag("left", "left", "compute the left eigenvectors too"),),
            values_only="eigvals",
            spectrum=spectra.COMPLEX,
        ),
    ),
    Operation("eigvals", residuals.eigenvalue_errors, _as_in_numpy("eigvals"), only_output="w"),
    Operation(
        "schur",
        residuals.schur_errors,
        _as_in_scipy("schur"),
        Command(
            "Schur forms of the matrices in a file", spectrum=spectra.COMPLEX, values=_schur_values
        ),
    ),
    Operation(
        "hessenberg",
        residuals.hessenberg_errors,
        _as_in_scipy("hessenberg", calc_q=True),
        Command("Hessenberg forms of the matrices in a file"),
    ),
    Operation(
        "eigh",
        residuals.eigh_errors,
        _as_in_numpy("eigh"),
        Command(
            "eigenvalues and eigenvectors of the symmetric or Hermitian matrices in a file",
            values_only="eigvalsh",
            spectrum=spectra.REAL,
        ),
        operand=Operand.HERMITIAN,
    ),
    Operation(
        "eigvalsh",
        partial(residuals.value_errors, np.linalg.eigvalsh),
        _as_in_numpy("eigvalsh"),
        Command(
            "eigenvalues of the symmetric or Hermitian matrices in a file", spectrum=spectra.REAL
        ),
        only_output="w",
        operand=Operand.HERMITIAN,
    ),
    Operation(
        "svd",
        residuals.svd_errors,
        _as_in_numpy("svd", full_matrices=False),
        Command(
            "singular values and vectors of the matrices in a file",
            flags=(Flag("full", "full_matrices", "make u and vh square (default: thin)"),),
            values_only="svdvals",
            spectrum=spectra.SINGULAR,
            values=itemgetter("s"),
        ),
        operand=Operand.RECTANGULAR,
        options={"full_matrices": False},
    ),
    Operation(
        "svdvals",
        partial(residuals.value_errors, np.linalg.svdvals),
        {**_as_in_numpy("svdvals"), "cupy": Peer("cupy.linalg.svd", {"compute_uv": False})},
        Command(
            "singular values of the matrices in a file",
            spectrum=spectra.SINGULAR,
            values=itemgetter("s"),
        ),
        only_output="s",
        operand=Operand.RECTANGULAR,
    ),
)
OPERATIONS = {operation.name: operation for operation in _TABLE}
