"""Options that several functions share."""

from shoal._choices import choice

_RIGHT = {"left": False, "right": True}
_PLAIN, _TRANSPOSE = (), (("transpose", True),)
ADJOINT = (*_TRANSPOSE, ("conjugate", True))
_TRANS = {"N": _PLAIN, "T": _TRANSPOSE, "C": ADJOINT, 0: _PLAIN, 1: _TRANSPOSE, 2: ADJOINT}


def side_option(caller: str, side: str) -> tuple[str, bool]:
    return "right", choice(caller, "side", side, _RIGHT)


def trans_options(caller: str, trans: str | int) -> tuple[tuple[str, bool], ...]:
    return choice(caller, "trans", trans, _TRANS)
