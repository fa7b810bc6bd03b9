"""The arguments of a custom op: its Function as JSON, and the arrangement of its tensors."""

import functools
import json
from collections.abc import Sequence
from typing import Any

from shoal import _operands
from shoal._operands import Arrangement
from shoal._planning import Function
from shoal.torch import _internals


def _constant_text(*fields: Any) -> str:
    return json.dumps(fields)


_internals.mark_as_constant(_constant_text)


def encode(function: Function) -> str:
    """Field by field, since torch.compile does not take a named tuple for a constant."""
    return _constant_text(*function)


@functools.lru_cache(maxsize=1024)
def decode(text: str) -> Function:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return Function(*frozen(json.loads(text)))


def arrange(function: Function, operands: Sequence[Any]) -> tuple[Function, list[str], Arrangement]:
    """A batch may stay symbolic. A compiled program is made for one size of matrix."""
    function, dtypes = _operands.resolve(function, [_operands.name_of(a.dtype) for a in operands])
    shapes = [
        [int(size) if axis >= a.ndim - role.rank else size for axis, size in enumerate(a.shape)]
        for role, a in zip(_operands.roles(function), operands, strict=True)
    ]
    return function, dtypes, _operands.arrange(function, dtypes[0], [*map(tuple, shapes)])
