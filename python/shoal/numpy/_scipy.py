"""Translates between the arguments and results of `scipy.linalg` and those of a stand-in.

A stand-in's positional parameters name SciPy's operands, and its keywords the options that it
knows. A call that sets any other option stays with SciPy. The keyword `looped` says whether SciPy
loops over the stack in Python: its compiled loops give other results in places.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from shoal import _ledger
from shoal._cpu_tuning import Limits
from shoal._ledger import Left
from shoal.numpy import _scipy_solvers, _scipy_spectra
from shoal.numpy._offers import DOUBTFUL, StandIn, answer, flatten, require, settle
from shoal.numpy._running import Stack

STAND_INS: dict[str, StandIn] = _scipy_solvers.STAND_INS | _scipy_spectra.STAND_INS

_ARRAYS = np.ndarray, np.memmap

# The results that SciPy's loop stacks as LAPACK gave them.
_BY_COLUMNS = {
    **dict.fromkeys(("cholesky", "cho_factor", "cho_solve", "lu_factor", "lu_solve"), (0,)),
    **dict.fromkeys(("solve_triangular", "solve_banded", "lstsq", "qr", "pinv"), (0,)),
    **dict.fromkeys(("eig", "eigh", "hessenberg"), (1, 2)),
    "schur": (0, 1),
    "svd": (0, 2),
}


def _dtype_of(a: Any) -> str:
    """SciPy's functions do not agree on the precision for narrower integers."""
    if a.dtype.kind in "iu" and a.itemsize >= 4:
        return "d"
    require(a.dtype.char in "fdFD" and a.dtype.isnative, "another dtype")
    return str(a.dtype.char)


def _by_columns(x: Stack) -> Stack:
    return np.ascontiguousarray(x.swapaxes(-1, -2)).swapaxes(-1, -2)


class Translation:
    def __init__(self, operation: str, function: Any, limits: Limits, *, looped: bool) -> None:
        self._operation, self._limits, self._looped = operation, limits, looped
        self._stand_in = STAND_INS[operation]
        self._signature = inspect.signature(function)
        known = inspect.signature(self._stand_in).parameters.values()
        self._operands = [each.name for each in known if each.kind != each.KEYWORD_ONLY]
        self._options = {each.name for each in known} - {*self._operands}

    def _bind(self, arguments: Sequence[Any], given: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        try:
            bound = self._signature.bind(*arguments, **given)
        except TypeError as error:
            raise Left(str(error)) from None
        bound.apply_defaults()
        options = bound.arguments
        operands = {name: options.pop(name) for name in self._operands}
        if self._operation in ("eigh", "eigvalsh") and operands["b"] is None:
            del operands["b"]
        return operands, options

    def _require_known(self, operands: dict[str, Any], options: dict[str, Any]) -> None:
        for name, value in options.items():
            default = self._signature.parameters[name].default
            if value is default:
                continue
            if type(default) is bool:
                is_flag = isinstance(value, int | np.bool_) and value in (0, 1)
                require(is_flag, f"{name}= is not a boolean")
            if name.startswith("overwrite_"):
                # Nothing need be overwritten, but a program may rely on what is.
                a = operands.get(name.removeprefix("overwrite_"))
                copied = self._looped and (
                    a is None or (a.ndim > 1 and a.strides[-2] != a.itemsize)
                )
                require(copied or not value, f"{name}= may be obeyed")
            elif name not in self._options and name != "check_finite":
                require(type(value) is type(default) and value == default, f"{name}= is given")

    def _attempt(self, original: Any, /, *arguments: Any, **given: Any) -> Any:
        operands, options = self._bind(arguments, given)
        require(all(type(a) in _ARRAYS for a in operands.values()), "not a plain array")
        self._require_known(operands, options)
        vector = self._operands[-1] == "b" and "b" in operands and operands["b"].ndim == 1
        if vector:
            operands["b"] = operands["b"][:, None]
        matrices = [a for name, a in operands.items() if name != "piv"]
        dtypes = {*map(_dtype_of, matrices)}
        require(len({char.lower() for char in dtypes}) == 1, "operands of two precisions")
        dtype = np.dtype(min(dtypes))  # the complex one, if there are two
        require(len(dtypes) == 1 or self._operands[-1] == "b", "real and complex operands")
        self._limits.require([a.shape for a in matrices], is_complex=dtype.kind == "c")
        require(min(matrices[0].shape[-2:]) > 1, "SciPy has a formula for this size")
        require(all(np.isfinite(a).all() for a in matrices), DOUBTFUL)
        require("piv" not in operands or operands["piv"].dtype == np.int32, "another dtype")

        def own(a: Stack) -> Any:
            try:
                return original(a, **options)
            except Exception:  # its message may count the matrices of the whole stack
                raise Left(DOUBTFUL) from None

        ranked = [(np.asarray(a), 1 if name == "piv" else 2) for name, a in operands.items()]
        batch, stacks = flatten(ranked, dtype)
        known = options | {"looped": self._looped}
        stand_in = functools.partial(self._stand_in, **{k: known[k] for k in self._options})
        results = answer(stand_in, batch, stacks, own if len(stacks) == 1 else None)
        return self._packed(results, options, len(batch), vector)

    def _packed(self, results: list[Stack], options: Any, depth: int, vector: bool) -> Any:
        if vector:  # the second result of lstsq has a residual for each right-hand side, or none
            results[:2] = [x.squeeze(-1) if x.size else x for x in results[:2]]
        if not self._looped:
            return results[0] if len(results) == 1 and self._operation != "qr" else tuple(results)
        by_columns = _BY_COLUMNS.get(self._operation, ()) if options.get("mode") != "r" else ()
        for i, x in enumerate(results):
            if i in by_columns and x.ndim == depth + 2:
                results[i] = _by_columns(x)
        return results[0] if len(results) == 1 else results

    def offer(self, original: Callable[..., Any]) -> Callable[..., Any]:
        operation, least = self._operation, self._limits.least_entries
        attempt = functools.partial(self._attempt, original)

        def offer(*arguments: Any, **options: Any) -> Any:
            for a in (*arguments, *options.values()) if options else arguments:
                if type(a) in _ARRAYS and a.ndim > 2 and a.size >= least:
                    break
            else:
                if not _ledger.is_counting:
                    return None
            return settle("scipy", operation, attempt, original, arguments, options)

        return offer
