"""The table of operations. An entry joins `shoal bench`, and with a `command` is a subcommand."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np

import shoal
from shoal.cli import figures, function_errors, peers, residuals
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
    """Sets an option of the function: to `value`, or to the word or number that follows it."""

    name: str
    option: str
    help: str
    value: bool | str | None = True
    choices: tuple[str, ...] = ()
    required: bool = False


@dataclass(frozen=True)
class File:
    """An operand after the first. `--key-NAME` chooses its array."""

    name: str
    help: str
    optional: bool = False


@dataclass(frozen=True)
class Command:
    help: str
    figures: Figures | None = None
    flags: tuple[Flag, ...] = ()
    values_only: str | None = None  # the operation that `--values-only` runs instead
    breakdown: str | None = None  # what an info above 0 means, where that is a failure
    name: str | None = None  # where it is not the operation's
    files: tuple[File, ...] = ()
    outside: str = "the matrix is outside the function's domain"  # what an info of -3 means
    general: str | None = None  # the command for a matrix that should be Hermitian and is not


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
    checked_options: tuple[str, ...] = ()  # those that `errors` takes too
    gradient: bool = False  # whether a cotangent follows the operand, and its gradient the output

    @property
    def function(self) -> Callable[..., Any]:
        function: Callable[..., Any] = getattr(shoal.linalg, self.calls or self.name)
        return function

    def errors_with(self, options: Mapping[str, Any]) -> Callable[..., residuals.Errors]:
        return partial(self.errors, **{k: options[k] for k in self.checked_options if k in options})


_INDEFINITE = "not positive definite (leading minor of order {})"
_RTOL = Flag("rtol", "rtol", "drop singular values up to this times the largest", None)
_OF_A_SOLVE = "n eps |A| |x|"
_OF_A_FUNCTION = "n eps cond |X|"
_METRIC = File("b", "a positive definite B, for A v = w B v", optional=True)
_SIDES = File("b", "a file of right-hand sides: a vector, or columns")
_Q = File("q", "a file of the matrices Q")
_HERMITIAN = Flag("hermitian", "hermitian", "the matrices are symmetric or Hermitian")
_IF_NEGATIVE = "real with a negative eigenvalue (save such a one as complex)"
_SINGULAR_EQUATION = "the equation is singular ({}), or its solution overflows"
_TIMED_POWER = -0.25

_FACTORIZATIONS = (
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
        Command("eigenvalues of the matrices in a file", figures.COMPLEX),
        only_output="w",
        unit=None,
    ),
    Operation(
        "schur",
        residuals.schur_errors,
        peers.as_in_scipy("schur"),
        Command(
            "Schur forms of the matrices in a file",
            figures.SCHUR,
            flags=(
                Flag("complex", "output", "make t triangular for a real matrix too", "complex"),
                Flag(
                    "sort",
                    "sort",
                    "put first the eigenvalues in the left or right half-plane, "
                    "or inside or outside the unit circle",
                    choices=("lhp", "rhp", "iuc", "ouc"),
                ),
            ),
        ),
        checked_options=("sort",),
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
            files=(_METRIC,),
            general="eig",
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
            files=(_METRIC,),
            general="eig",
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
            general="lu",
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
            files=(_SIDES,),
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
        Command(
            "least-squares solutions of A x = b, from a file of each",
            figures.FIT,
            (_RTOL,),
            files=(_SIDES,),
        ),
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
_FUNCTIONS = (
    Operation(
        "expm",
        function_errors.expm_errors,
        peers.EXPM,
        Command(
            "exponentials of the matrices in a file",
            flags=(_HERMITIAN,),
            outside="the exponential overflows",
            general="expm without --hermitian",
        ),
        only_output="x",
        unit=_OF_A_FUNCTION,
    ),
    Operation(
        "expm_gradient",
        function_errors.expm_gradient_errors,
        peers.EXPM,
        calls="expm",
        gradient=True,
    ),
    Operation(
        "sqrtm",
        function_errors.sqrtm_errors,
        peers.SQRTM,
        Command(
            "principal square roots of the matrices in a file",
            flags=(_HERMITIAN,),
            outside=f"the matrix is {_IF_NEGATIVE}, or is singular and has no root",
            general="sqrtm without --hermitian",
        ),
        only_output="x",
        unit="n eps |X|^2",
    ),
    Operation(
        "logm",
        function_errors.logm_errors,
        peers.only_in_scipy("logm"),
        Command(
            "principal logarithms of the matrices in a file",
            flags=(_HERMITIAN,),
            outside=f"the matrix is singular, or {_IF_NEGATIVE}, or its logarithm overflows",
            general="logm without --hermitian",
        ),
        only_output="x",
        unit="n eps cond |A|",
    ),
    Operation(
        "powmh",
        function_errors.powmh_errors,
        peers.power_by_eigh(_TIMED_POWER),
        Command(
            "a power of the symmetric or Hermitian matrices in a file",
            flags=(
                Flag("power", "p", "a real number, like -0.25", None, required=True),
                Flag("floor", "floor", "raise smaller eigenvalues to this first", None),
            ),
            outside="the power overflows, or does not exist for an eigenvalue that is zero or "
            "negative (--floor raises those)",
        ),
        only_output="x",
        operand=Operand.HERMITIAN,
        options={"p": _TIMED_POWER},
        unit=_OF_A_FUNCTION,
        checked_options=("p", "floor"),
    ),
    Operation(
        "powmh_gradient",
        function_errors.powmh_gradient_errors,
        peers.power_by_eigh(_TIMED_POWER),
        calls="powmh",
        operand=Operand.HERMITIAN,
        options={"p": _TIMED_POWER},
        checked_options=("p",),
        gradient=True,
    ),
    Operation(
        "polar",
        function_errors.polar_errors,
        peers.POLAR,
        Command(
            "polar decompositions of the matrices in a file",
            flags=(
                Flag(
                    "side", "side", "A = P U or A = U P (default: right)", choices=("left", "right")
                ),
                Flag("proper", "proper", "make u a rotation, for real square matrices"),
            ),
            outside="the factor p overflows",
        ),
        operand=Operand.RECTANGULAR,
        options={"side": "right"},
        checked_options=("side", "proper"),
    ),
    Operation(
        "solve_sylvester",
        function_errors.sylvester_errors,
        peers.only_in_scipy("solve_sylvester"),
        Command(
            "solutions of A X + X B = Q, from a file of each",
            files=(File("b", "a file of the square matrices B"), _Q),
            outside=_SINGULAR_EQUATION.format("an eigenvalue of A is minus one of B"),
        ),
        only_output="x",
        unit="n eps (|A| + |B|) |X|",
    ),
    Operation(
        "solve_continuous_lyapunov",
        function_errors.continuous_lyapunov_errors,
        peers.only_in_scipy("solve_continuous_lyapunov"),
        Command(
            "solutions of A X + X A^H = Q, from a file of each",
            files=(_Q,),
            outside=_SINGULAR_EQUATION.format("an eigenvalue of A is minus one of A^H"),
        ),
        only_output="x",
        unit="n eps 2 |A| |X|",
    ),
    Operation(
        "solve_discrete_lyapunov",
        function_errors.discrete_lyapunov_errors,
        peers.only_in_scipy("solve_discrete_lyapunov"),
        Command(
            "solutions of A X A^H - X + Q = 0, from a file of each",
            files=(_Q,),
            outside=_SINGULAR_EQUATION.format("an eigenvalue of A times one of A^H is 1"),
        ),
        only_output="x",
        unit="n eps (|A|^2 + 1) |X|",
    ),
)
OPERATIONS = {operation.name: operation for operation in (*_FACTORIZATIONS, *_FUNCTIONS)}
FUNCTIONS = tuple(operation.name for operation in _FUNCTIONS)
