"""Options that several functions share."""

from collections.abc import Mapping
from typing import Any, TypeVar

_Meaning = TypeVar("_Meaning")

_RIGHT = {"left": False, "right": True}
_PLAIN, _TRANSPOSE = (), (("transpose", True),)
ADJOINT = (*_TRANSPOSE, ("conjugate", True))
_TRANS = {"N": _PLAIN, "T": _TRANSPOSE, "C": ADJOINT, 0: _PLAIN, 1: _TRANSPOSE, 2: ADJOINT}


def choice(caller: str, option: str, value: Any, meanings: Mapping[Any, _Meaning]) -> _Meaning:
    try:
        return meanings[value]
    except (KeyError, TypeError):
        *others, last = map(repr, meanings)
        raise ValueError(
            f"{caller}: expected {option} to be {', '.join(others)} or {last}, got {value!r}"
        ) from None


def side_option(caller: str, side: str) -> tuple[str, bool]:
    return "right", choice(caller, "side", side, _RIGHT)


def trans_options(caller: str, trans: str | int) -> tuple[tuple[str, bool], ...]:
    return choice(caller, "trans", trans, _TRANS)
