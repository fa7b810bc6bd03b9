"""Runs an operation in place of one of CuPy's functions, or raises Left.

A call that should raise or warn is left too: CuPy then does that itself, in its own words.
"""

import pkgutil
from collections.abc import Sequence
from typing import Any

import cupy

from shoal import _declining, _ledger
from shoal._frameworks.cache import CACHE, Run
from shoal._frameworks.cupy_arrays import CupyArrays
from shoal._frameworks.eager import prepare
from shoal._ledger import Left
from shoal._planning import Function, Route, choose_route

_CUPY = CupyArrays()
_error_state = pkgutil.resolve_name("cupyx:geterr")


def require(holds: object, otherwise: str = "CuPy checks these operands") -> None:
    if not holds:
        raise Left(otherwise)


def require_arrays(a: Any, *others: Any) -> None:
    """The first is a matrix, or a stack of them."""
    for each in (a, *others):
        require(type(each) is cupy.ndarray, "not a plain array of CuPy's")
    require(a.ndim >= 2)


def failures_raise() -> bool:
    """Under `cupyx.errstate(linalg="raise")`, where CuPy waits for the device to tell."""
    return bool(_error_state()["linalg"] == "raise")


def _prepare(
    function: Function, route: Route, info: bool, check: bool, operands: Sequence[Any]
) -> Run:
    require(all(a.size for a in operands), "nothing to compute")
    require(all(a.dtype.char in "fdFD" or a.dtype.kind in "biu" for a in operands), "another dtype")
    device = cupy.cuda.runtime.getDevice()
    require(all(a.device.id == device for a in operands), "an array on another device")
    _declining.require_device("CuPy", _CUPY.device(function, device))
    prepared = prepare(_CUPY, function, route, info or check, operands)

    def launch(operands: Sequence[Any]) -> Sequence[Any]:
        results = prepared.run(operands)
        if check:
            require(not results[-1].get().any(), "a matrix failed")
            results = results if info else results[:-1]
        if _ledger.entries is not None:
            _ledger.record("cupy", function.name, operands, taken=True, how=prepared.route())
        return results

    return launch


def run(
    function: Function, *operands: Any, info: bool = False, check: bool = False
) -> Sequence[Any]:
    """With `info` the results end with it. With `check` it waits, and leaves a call that fails."""
    route = choose_route(function, None)
    key = (
        run,
        function,
        route,
        info,
        check,
        cupy.cuda.runtime.getDevice(),
        *map(_CUPY.layout, operands),
    )
    try:
        launch = CACHE.find(key, operands) or CACHE.add(
            key, _prepare(function, route, info, check, operands)
        )
        return launch(operands)
    except ValueError as error:
        raise Left(str(error)) from None
    except MemoryError:
        raise Left("no memory for shoal's workspace") from None
    except RuntimeError as error:
        _declining.warn_once(f"shoal leaves a call to CuPy: {error}")
        raise Left(str(error)) from None


def solve_for(function: Function, *operands: Any, vectors: bool, check: bool = False) -> Any:
    """The last operand holds right-hand sides: matrices, or else `vectors`."""
    if not vectors:
        return run(function, *operands, check=check)[0]
    *matrices, b = operands
    return run(function, *matrices, b[..., None], check=check)[0].squeeze(-1)
