"""The derivative of each operation, written once for JAX and PyTorch.

A rule takes the outputs' cotangents to the inputs'. As in PyTorch, a real loss changes by
Re(sum(conj(cotangent) * change)). A rule is linear in the cotangents, so JAX transposes it to get
the forward mode, and it is made of differentiable steps, so it has derivatives itself.
"""

from collections.abc import Callable, Sequence
from typing import Any

from shoal import _operands
from shoal._derivatives import factors, forms, reflectors, solves, sparse, spectra
from shoal._derivatives.call import Call, is_complex
from shoal._planning import Function

_RULES: dict[str, Callable[..., Sequence[Any]]] = {
    "eig": spectra.eig,
    "eigh": spectra.eigh,
    "generalized_eigh": spectra.eigh,
    "svd": spectra.svd,
    "pinv": spectra.pinv,
    "lstsq": spectra.lstsq,
    "schur": forms.schur,
    "hessenberg": forms.hessenberg,
    "qr": factors.qr,
    "cholesky": factors.cholesky,
    "lu_factor": factors.lu_factor,
    "householder_product": reflectors.householder_product,
    "apply_q": reflectors.apply_q,
    "solve": solves.solve,
    "inv": solves.inv,
    "det": solves.det,
    "slogdet": solves.slogdet,
    "cho_solve": solves.cho_solve,
    "lu_solve": solves.lu_solve,
    "solve_triangular": solves.solve_triangular,
    "tridiagonal_solve": solves.tridiagonal_solve,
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


def with_vectors(function: Function) -> tuple[Function, tuple[int, ...]]:
    """The function whose outputs the rule needs, and those of them that `function` lacks."""
    if dict(function.options).get("vectors", True):
        return function, ()
    return function.with_options(vectors=True), _VECTORS[function.operation]


def _fitted(cotangent: Any, operand: Any) -> Any:
    """Undoes broadcasting, and the step from real to complex."""
    if is_complex(cotangent) and not is_complex(operand):
        cotangent = cotangent.real
    for _ in range(cotangent.ndim - operand.ndim):
        cotangent = cotangent.sum(0)
    for axis, size in enumerate(operand.shape):
        if size == 1 and cotangent.shape[axis] != 1:
            cotangent = cotangent.sum(axis, keepdims=True)
    return cotangent


def pull_back(call: Call, cotangents: Sequence[Any]) -> list[Any]:
    """A cotangent for each input that is wanted, and None for the others. None stands for zero."""
    shown = call.outputs[: len(call.outputs) - call.function.intermediates]
    given = [*cotangents[: len(shown)]]
    for i, output in enumerate(shown):
        optional = i in _VECTORS.get(call.function.operation, ()) and not call.option("packed")
        if given[i] is None and not optional:
            given[i] = call.xp.zeros_like(output)
    if any(0 in a.shape for a in (*call.inputs[:1], *shown[:1])):
        found = [call.xp.zeros_like(a) for a in call.inputs]
    else:
        found = [*_RULES[call.function.operation](call, *given)]
    return [
        call.cast(_fitted(found[i], a), _operands.name_of(a.dtype)) if call.wanted[i] else None
        for i, a in enumerate(call.inputs)
    ]
