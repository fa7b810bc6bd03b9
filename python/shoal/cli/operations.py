"""The table of operations. An entry joins `shoal bench`, and with a `command` is a subcommand."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np

import shoal
from shoal.cli import figures, peers, residuals
from shoal.cli.figures import Figures
from shoal.cli.peers import Peer


class Operand(Enum):
    """The matrices that an operation takes first."""

    SQUARE = auto()
    HERMITIAN = auto()
    RECTANGULAR = auto()
    POSITIVE_DEFINITE = auto()
    INVERTIBLE = auto()
    TRIANGULAR = auto()

    @property
    def is_square(self) -> bool:
        return self is not Operand.RECTANGULAR

    @property
    def is_hermitian(self) -> bool:
        return self in (Operand.HERMITIAN, Operand.POSITIVE_DEFINITE)


@dataclass(frozen=True)
class Flag:
    """Sets an option of the function: to `value`, or to the number that follows the flag."""

    name: str
    option: str
    help: str
    value: bool | str | None = True


@dataclass(frozen=True)
class Command:
    help: str
    figures: Figures | None = None
    flags: tuple[Flag, ...] = ()
    values_only: str | None = None  # the operation that `--values-only` runs instead
    breakdown: str | None = None  # what an info above 0 means, where that is a failure
    name: str | None = None  # where it is not the operation's


@dataclass(frozen=True)
class Operation:
    name: str
    errors: Callable[..., residuals.Errors]  # (*operands, *outputs)
    peers: Mapping[str, Peer]
    command: Command | None = None
    calls: str | None = None  # the function of shoal.linalg, where it has another name
    only_output: str | None = None  # its name, where the result is not a named tuple
    operand: Operand = Operand.SQUARE
    right_hand_sides: bool = False  # whether they follow the matrices
    options: Mapping[str, Any] = field(default_factory=dict)  # unless a flag says otherwise
    unit: str | None = "n eps |A|"  # of the residual. None if the check costs as much as the call

    @property
    def function(self) -> Callable[..., Any]:
        function: Callable[..., Any] = getattr(shoal.linalg, self.calls or self.name)
        return function


_INDEFINITE = "not positive definite (leading minor of order {})"
_RTOL = Flag("rtol", "rtol", "drop singular values up to this times the largest", None)
_OF_A_SOLVE = "n eps |A| |x|"

_TABLE = (
    Operation(
        "eig",
        residuals.eig_errors,
        peers.as_in_numpy("eig"),
        Command(
            "eigenvalues and eigenvectors of the matrices in a file",
            figures.COMPLEX,
            flags=(Flag("left", "left", "compute the left eigenvectors too"),),
            values_only="eigvals",
        ),
    ),
    Operation(
        "eigvals",
        residuals.eigenvalue_errors,
        peers.as_in_numpy("eigvals"),
        only_output="w",
        unit=None,
    ),
    Operation(
        "schur",
        residuals.schur_errors,
        peers.as_in_scipy("schur"),
        Command("Schur forms of the matrices in a file", figures.SCHUR),
    ),
    Operation(
        "hessenberg",
        residuals.hessenberg_errors,
        peers.as_in_scipy("hessenberg", calc_q=True),
        Command("Hessenberg forms of the matrices in a file"),
    ),
    Operation(
        "eigh",
        residuals.eigh_errors,
        peers.as_in_numpy("eigh"),
        Command(
            "eigenvalues and eigenvectors of the symmetric or Hermitian matrices in a file",
            figures.REAL,
            values_only="eigvalsh",
            breakdown=f"B is {_INDEFINITE}",
        ),
        operand=Operand.HERMITIAN,
    ),
    Operation(
        "eigvalsh",
        partial(residuals.value_errors, np.linalg.eigvalsh),
        peers.as_in_numpy("eigvalsh"),
        Command(
            "eigenvalues of the symmetric or Hermitian matrices in a file",
            figures.REAL,
            breakdown=f"B is {_INDEFINITE}",
        ),
        only_output="w",
        operand=Operand.HERMITIAN,
        unit=None,
    ),
    Operation(
        "svd",
        residuals.svd_errors,
        peers.as_in_numpy("svd", full_matrices=False),
        Command(
            "singular values and vectors of the matrices in a file",
            figures.SINGULAR,
            flags=(Flag("full", "full_matrices", "make u and vh square (default: thin)"),),
            values_only="svdvals",
        ),
        operand=Operand.RECTANGULAR,
        options={"full_matrices": False},
    ),
    Operation(
        "svdvals",
        partial(residuals.value_errors, np.linalg.svdvals),
        peers.SVDVALS,
        Command("singular values of the matrices in a file", figures.SINGULAR),
        only_output="s",
        operand=Operand.RECTANGULAR,
        unit=None,
    ),
    Operation(
        "qr",
        residuals.qr_errors,
        peers.as_in_numpy("qr"),
        Command(
            "QR factors of the matrices in a file",
            figures.RANK,
            flags=(
                Flag("full", "mode", "make q square (default: thin)", "complete"),
                Flag("pivoting", "pivoting", "take the longest column first, and tell the rank"),
            ),
        ),
        operand=Operand.RECTANGULAR,
    ),
    Operation(
        "qrp",
        residuals.qr_errors,
        peers.as_in_scipy("qr", mode="economic", pivoting=True),
        calls="qr",
        operand=Operand.RECTANGULAR,
        options={"pivoting": True},
    ),
    Operation(
        "lu",
        residuals.lu_errors,
        peers.LU,
        Command("LU factors of the matrices in a file, with partial pivoting", figures.PIVOTS),
        calls="lu_factor",
        operand=Operand.RECTANGULAR,
    ),
    Operation(
        "cholesky",
        residuals.cholesky_errors,
        peers.CHOLESKY,
        Command(
            "lower Cholesky factors of the positive definite matrices in a file",
            breakdown=f"the matrix is {_INDEFINITE}",
        ),
        only_output="l",
        operand=Operand.POSITIVE_DEFINITE,
    ),
    Operation(
        "solve",
        residuals.solve_errors,
        peers.without_waiting("solve"),
        Command(
            "solutions of A x = b, from a file of each",
            figures.CONDITION,
            breakdown="the matrix is singular (pivot {} is zero; shoal lstsq takes such a one)",
        ),
        only_output="x",
        operand=Operand.INVERTIBLE,
        right_hand_sides=True,
        unit=_OF_A_SOLVE,
    ),
    Operation(
        "cho_solve",
        residuals.cho_solve_errors,
        peers.CHO_SOLVE,
        operand=Operand.TRIANGULAR,
        right_hand_sides=True,
    ),
    Operation(
        "solve_triangular",
        residuals.solve_errors,
        peers.SOLVE_TRIANGULAR,
        operand=Operand.TRIANGULAR,
        right_hand_sides=True,
        options={"lower": True},
    ),
    Operation(
        "inv",
        residuals.inv_errors,
        peers.without_waiting("inv"),
        Command(
            "inverses of the matrices in a file",
            figures.CONDITION,
            breakdown="the matrix is singular (pivot {} is zero; shoal pinv takes such a one)",
        ),
        only_output="x",
        operand=Operand.INVERTIBLE,
        unit=_OF_A_SOLVE,
    ),
    Operation("det", residuals.det_errors, peers.as_in_numpy("det"), operand=Operand.INVERTIBLE),
    Operation(
        "slogdet",
        residuals.slogdet_errors,
        peers.as_in_numpy("slogdet"),
        # Most matrices from applications have a determinant out of any type's range.
        Command("determinants of the matrices in a file", figures.DETERMINANT, name="det"),
        operand=Operand.INVERTIBLE,
        unit=None,
    ),
    Operation(
        "lstsq",
        residuals.lstsq_errors,
        peers.LSTSQ,
        Command("least-squares solutions of A x = b, from a file of each", figures.FIT, (_RTOL,)),
        operand=Operand.RECTANGULAR,
        right_hand_sides=True,
        unit="n eps |A| (|A| |x| + |b|)",
    ),
    Operation(
        "pinv",
        residuals.pinv_errors,
        peers.as_in_numpy("pinv"),
        Command("pseudoinverses of the matrices in a file", flags=(_RTOL,)),
        only_output="x",
        operand=Operand.RECTANGULAR,
        unit=_OF_A_SOLVE,
    ),
)
OPERATIONS = {operation.name: operation for operation in _TABLE}
