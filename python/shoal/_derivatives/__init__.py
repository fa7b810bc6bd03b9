"""The derivative of each operation, written once for JAX and PyTorch.

A rule takes the outputs' cotangents to the inputs'. As in PyTorch, a real loss changes by
Re(sum(conj(cotangent) * change)). A rule is linear in the cotangents, so JAX transposes it to get
the forward mode, and it is made of differentiable steps, so it has derivatives itself.
"""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any

from shoal import _folding, _operands, _planning
from shoal._derivatives import (
    determinants,
    factors,
    forms,
    functions,
    hermitian,
    indefinite,
    polar,
    reflectors,
    singular,
    solves,
    sparse,
    spectra,
)
from shoal._derivatives.call import Call, is_complex
from shoal._derivatives.rule import Rule
from shoal._planning import Function, Shape

# These have points with no derivative. Each is told whether its vectors matter.
_WITH_KINKS: dict[str, Callable[[Call, bool], Rule]] = {
    "eig": spectra.eig,
    "eigh": spectra.eigh,
    "generalized_eigh": spectra.eigh,
    "svd": singular.svd,
    "schur": forms.schur,
    "sorted_schur": forms.schur,
    "hessenberg": forms.hessenberg,
    "qr": factors.qr,
    "lu_factor": factors.lu_factor,
    "ldl_factor": indefinite.ldl_factor,
    "slogdet": determinants.slogdet,
}

_FUNCTIONS: dict[str, Callable[..., Sequence[Any]]] = {
    "expm": functions.expm,
    "expm_frechet": functions.expm_frechet,
    "sqrtm": functions.sqrtm,
    "logm": functions.logm,
    "solve_sylvester": functions.solve_sylvester,
    "solve_continuous_lyapunov": functions.solve_continuous_lyapunov,
    "solve_discrete_lyapunov": functions.solve_discrete_lyapunov,
    "from_eigh": hermitian.from_eigh,
    **{f"{name}mh_frechet": hermitian.frechet for name in ("exp", "log", "pow", "fun")},
    "polar": polar.polar,
    "polar_frechet": polar.frechet,
}

_SMOOTH: dict[str, Callable[..., Sequence[Any]]] = {
    "pinv": singular.pinv,
    "lstsq": singular.lstsq,
    "qr_lstsq": singular.lstsq,
    "cholesky": factors.cholesky,
    "householder_product": reflectors.householder_product,
    "apply_q": reflectors.apply_q,
    "solve": solves.solve,
    "inv": solves.inv,
    "det": determinants.det,
    "cho_solve": solves.cho_solve,
    "lu_solve": solves.lu_solve,
    "ldl_solve": indefinite.ldl_solve,
    "solve_triangular": solves.solve_triangular,
    "tridiagonal_solve": solves.tridiagonal_solve,
    "dense_matmul": solves.dense_matmul,
    "solve_commutator": forms.solve_commutator,
    **_FUNCTIONS,
    "csr_matmul": sparse.matmul,
    "coo_matmul": sparse.matmul,
    "csr_todense": sparse.todense,
    "coo_todense": sparse.todense,
    "csr_fromdense": sparse.fromdense,
    "coo_fromdense": sparse.fromdense,
    "coo_tocsr": sparse.tocsr,
}

# The outputs that the option "vectors" adds. Their cotangents may be None.
_VECTORS = {"eig": (1,), "eigh": (1,), "generalized_eigh": (1,), "svd": (0, 2), "qr": (0,)}


def _is_hermitian(function: Function) -> bool:
    """Whether it is a function of a Hermitian matrix, through its eigenvalues."""
    is_declared = function.operation in _FUNCTIONS and ("hermitian", True) in function.options
    return is_declared or function.operation == "powmh"


def _factors(function: Function) -> tuple[int, ...]:
    """The outputs that the option "factors" adds, if the rule needs them."""
    if function.operation == "polar":
        return 2, 3, 4
    return (1, 2) if _is_hermitian(function) else ()


def with_vectors(function: Function) -> tuple[Function, tuple[int, ...]]:
    """The function whose outputs the rule needs, and those of them that `function` lacks."""
    if _factors(function) and ("factors", True) not in function.options:
        return function.with_options(factors=True), _factors(function)
    if dict(function.options).get("vectors", True):
        return function, ()
    return function.with_options(vectors=True), _VECTORS[function.operation]


def has_kinks(function: Function) -> bool:
    return function.operation in _WITH_KINKS


def fitted(cotangent: Any, shape: Shape) -> Any:
    """Sums a cotangent over the axes along which an operand of this `shape` was broadcast."""
    for _ in range(cotangent.ndim - len(shape)):
        cotangent = cotangent.sum(0)
    for axis, size in enumerate(shape):
        if size == 1 and cotangent.shape[axis] != 1:
            cotangent = cotangent.sum(axis, keepdims=True)
    return cotangent


def _changed(call: Call, inputs: Sequence[Any], outputs: Sequence[Any]) -> Call:
    other = copy.copy(call)
    other.inputs, other.outputs = inputs, outputs
    return other


def _without_kink_checks(call: Call) -> Call:
    """The call, with outputs whose own derivatives stay finite at a kink, as the rule assumes."""
    count, function = len(call.inputs), call.function._replace(watches=0)
    inexact = [i for i, a in enumerate(call.outputs) if "int" not in _operands.name_of(a.dtype)]

    def again(*arrays: Any) -> Sequence[Any]:
        outputs = call.again(function, arrays[:count])
        return [outputs[i] for i in inexact]

    known = [call.constant(call.outputs[i]) for i in inexact]
    found = call.differentiated_as(lambda *arrays: arrays[count:], again, *call.inputs, *known)
    smooth = dict(zip(inexact, found, strict=True))
    return _changed(call, call.inputs, [smooth.get(i, a) for i, a in enumerate(call.outputs)])


def _folded(call: Call, folding: _folding.Folding, gx: Any, *others: Any) -> Sequence[Any]:
    """The rule with right-hand sides joined, so that a shared matrix gets just one cotangent."""
    *matrices, b = call.inputs
    b = call.xp.broadcast_to(b, (*folding.batch, *b.shape[-2:]))
    b, x, gx = (folding.join(a, call.xp.moveaxis) for a in (b, call.outputs[0], gx))
    joined = _changed(call, (*matrices, b), (x, *call.outputs[1:]))
    *gmatrices, gb = _SMOOTH[call.function.operation](joined, gx, *others)
    return *gmatrices, None if gb is None else folding.part(gb, call.xp.moveaxis)


class Derivative:
    """The rule for one call."""

    def __init__(self, call: Call, given: Sequence[bool]) -> None:
        """`given` tells which of the outputs that the user sees may have a cotangent."""
        function, self._call = call.function, call
        self._shown = call.outputs[: len(given)]
        self._optional = () if call.option("packed") else _VECTORS.get(function.operation, ())
        if _factors(function):
            self._optional = tuple(range(1, len(given)))
        dtype = _operands.name_of(call.inputs[0].dtype)
        arrangement = _operands.arrange(function, dtype, [tuple(a.shape) for a in call.inputs])
        empty = any(0 in a.shape for a in (call.inputs[0], call.outputs[0]))
        if empty:
            rule = Rule(lambda *_: [call.xp.zeros_like(a) for a in call.inputs])
        elif has_kinks(function):
            vectors = any(
                used for i, used in enumerate(given) if i != (function.operation == "svd")
            )
            smooth = _without_kink_checks(call) if call.may_be_differentiated else call
            rule = _WITH_KINKS[function.operation](smooth, vectors or call.may_be_differentiated)
        elif _is_hermitian(function):
            rule = Rule(functools.partial(hermitian.function, call))
        elif arrangement.folding and call.may_regroup():
            rule = Rule(functools.partial(_folded, call, arrangement.folding))
        else:
            rule = Rule(functools.partial(_SMOOTH[function.operation], call))
        self._rule, self.hopeless = rule, rule.hopeless
        self.kinks = [*rule.kinks, *[None] * (len(given) - len(rule.kinks))]
        self.depth = len(arrangement.batch)

        # A cotangent is checked while it has the whole batch, unless that would take much room.
        watched = _planning.has_info(function.operation) and function.watches > 0 and not empty
        # These rules are one kernel, which itself gives zeros for a matrix that the loss ignores.
        is_one_kernel = function.operation == "expm" or bool(_factors(function))
        watched &= not (call.fuses and is_one_kernel and not any(given[1:]))
        solves = _operands.roles(function)[-1].right_hand_sides
        self.checked = [
            i
            for i, own in enumerate(arrangement.batches)
            if watched and call.wanted[i]
            if own == arrangement.batch or not solves or i == len(call.inputs) - 1
        ]
        self.shapes = [
            (*arrangement.batch, *arrangement.shares[i]) if i in self.checked else tuple(a.shape)
            for i, a in enumerate(call.inputs)
        ]

    def pull_back(self, cotangents: Sequence[Any]) -> list[Any]:
        """A cotangent in `shapes` for each input that is wanted. None stands for zero."""
        call = self._call
        given = [
            call.xp.zeros_like(output) if g is None and i not in self._optional else g
            for i, (g, output) in enumerate(zip(cotangents, self._shown, strict=True))
        ]
        found: list[Any] = [None] * len(call.inputs)
        for i, (g, a) in enumerate(zip(self._rule.pull_back(*given), call.inputs, strict=False)):
            if call.wanted[i]:
                part = g.real if is_complex(g) and not is_complex(a) else g
                if i in self.checked and tuple(part.shape) != self.shapes[i]:
                    part = call.xp.broadcast_to(part, self.shapes[i])
                found[i] = call.cast(fitted(part, self.shapes[i]), _operands.name_of(a.dtype))
        return found
