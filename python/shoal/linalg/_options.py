"""Options that several functions share."""

import math
import numbers
from typing import Literal, TypeAlias, TypedDict

from shoal._choices import choice
from shoal._planning import Function
from shoal._typing import Backend

Side: TypeAlias = Literal["left", "right"]
Trans: TypeAlias = Literal["N", "T", "C", 0, 1, 2]
Triangle: TypeAlias = Literal["L", "U", "l", "u"]
Repeated: TypeAlias = Literal["subspace"] | None


class VectorOptions(TypedDict, total=False):
    """The options of eig, eigh and svd that do not change the type of the result."""

    repeated: Repeated
    broadening: float
    backend: Backend


_UPPER = {"L": False, "U": True}
_RIGHT = {"left": False, "right": True}
_PLAIN, _TRANSPOSE = (), (("transpose", True),)
ADJOINT = (*_TRANSPOSE, ("conjugate", True))
_TRANS = {"N": _PLAIN, "T": _TRANSPOSE, "C": ADJOINT, 0: _PLAIN, 1: _TRANSPOSE, 2: ADJOINT}


def side_option(caller: str, side: Side) -> tuple[str, bool]:
    return "right", choice(caller, "side", side, _RIGHT)


def upper_option(caller: str, uplo: Triangle) -> tuple[str, bool]:
    return "upper", choice(caller, "UPLO", uplo.upper() if uplo in ("l", "u") else uplo, _UPPER)


def trans_options(caller: str, trans: Trans) -> tuple[tuple[str, bool], ...]:
    return choice(caller, "trans", trans, _TRANS)


def at_repeated_values(function: Function, repeated: Repeated, broadening: float = 0.0) -> Function:
    """`function`, with the options that say how to differentiate it where values coincide."""
    if repeated is not None:
        by_subspace = choice(function.name, "repeated", repeated, {None: False, "subspace": True})
        function = function._replace(by_subspace=by_subspace)
    if not (isinstance(broadening, float | int | numbers.Real) and 0 <= broadening < math.inf):
        raise ValueError(
            f"{function.name}: expected broadening to be a number that is not negative, "
            f"got {broadening!r}"
        )
    return function._replace(broadening=float(broadening)) if broadening else function
