"""Every form of QR, LU, Cholesky and the solves, each with hard operands and a criterion.

Functions that take factors are given LAPACK's. What must never be read holds NaN.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg
from answers import adjoint, matrices

from shoal import linalg

from . import direct_criteria as criteria
from .criteria import exponent_of, in_double, normalized, shifted
from .families import (
    hard_hermitian_matrices,
    hard_matrices,
    invertible_matrices,
    positive_definite_matrices,
)
from .routes import check_each

RIGHT_HAND_SIDES = 3


class Call(NamedTuple):
    function: Callable
    options: dict
    criterion: Callable
    operands: Callable
    """From a shape and a dtype to a stack for each operand."""

    def run(self, route, *stacks):
        return route.call(self.function, *stacks, **self.options)

    def check(self, route, *stacks):
        """Checks the answer for each matrix, and returns the outputs."""
        *outputs, info = self.run(route, *stacks)
        factors_any_matrix = self.function is linalg.lu_factor
        np.testing.assert_array_equal(info, first_zeros(outputs[0]) if factors_any_matrix else 0)
        check_each(functools.partial(self.criterion, **self.options), *stacks, *outputs)
        return outputs


def first_zeros(triangles):
    """The position from 1 of the first zero on each diagonal, or 0."""
    zeros = np.diagonal(triangles, 0, -2, -1) == 0
    return np.where(zeros.any(axis=-1), zeros.argmax(axis=-1) + 1, 0)


def poisoned(a, *, upper=False):
    """The triangle to be read, and NaN in the other."""
    lower = np.where(np.tri(a.shape[-1], dtype=bool), a, np.nan)
    return adjoint(lower).copy() if upper else lower


def images(a, columns=RIGHT_HAND_SIDES):
    """Right-hand sides whose solutions are near one, whatever the scale of `a`."""
    x = matrices((len(a), a.shape[-1], columns), a.dtype, seed=5) / 4
    return (a @ in_double(x)).astype(a.dtype)


def _stacked(function, stack):
    return [np.array(parts) for parts in zip(*map(function, stack), strict=True)]


def _any(shape, dtype):
    return [hard_matrices(shape, dtype)]


def _reflectors(shape, dtype):
    """Of Q only the first columns are formed, so no wide matrix is taken."""
    stack = hard_matrices((max(shape), min(shape)), dtype)[::4]
    packed, tau = _stacked(lambda a: scipy.linalg.qr(a, mode="raw")[0], stack)
    return [np.where(np.tri(*packed.shape[1:], -1, dtype=bool), packed, np.nan), tau]


def _reflectors_and(side):
    def operands(shape, dtype):
        packed, tau = _reflectors(shape, dtype)
        c = hard_matrices((max(shape), RIGHT_HAND_SIDES), dtype)[-len(packed) :]
        return [packed, tau, c if side == "left" else c.mT.copy()]

    return operands


def _definite(upper):
    return lambda shape, dtype: [poisoned(positive_definite_matrices(shape[0], dtype), upper=upper)]


def _invertible(shape, dtype):
    return [invertible_matrices(shape[0], dtype)]


def _not_tiny(stack):
    """Those whose inverse is in range."""
    finfo = np.finfo(stack.dtype)
    largest = np.abs(stack).max(axis=(1, 2))
    return [stack[(largest == 0) | (largest > finfo.tiny / finfo.eps**3)]]


def _system(shape, dtype):
    a = invertible_matrices(shape[0], dtype)
    return [a, images(a)]


def _lapack_lu(a):
    """Of the normalized matrix, with U scaled back: not every LAPACK takes a subnormal pivot."""
    lu, pivots = scipy.linalg.lu_factor(*normalized(a))
    return (np.tril(lu, -1) + shifted(np.triu(lu), exponent_of(a))).astype(a.dtype), pivots


def _factored_system(shape, dtype):
    a = invertible_matrices(shape[0], dtype)[::-2]
    return [*_stacked(_lapack_lu, a), images(a)]


def _definite_system(upper):
    def operands(shape, dtype):
        a = positive_definite_matrices(shape[0], dtype)
        return [poisoned(np.linalg.cholesky(a), upper=upper), images(a)]

    return operands


def _triangular_system(shape, dtype):
    a = invertible_matrices(shape[0], dtype)
    lower = np.linalg.qr(a, mode="r").mT.copy()
    return [poisoned(lower), images(lower)]


def _fit(shape, dtype):
    a = hard_matrices(shape, dtype)
    b = matrices((len(a), shape[0], RIGHT_HAND_SIDES), dtype, seed=5) / 8
    return [a, b * np.abs(a).max(axis=(1, 2), keepdims=True)]


def _pencil(upper):
    def operands(shape, dtype):
        b = positive_definite_matrices(shape[0], dtype)[:-2]  # not those of extreme scale
        a = hard_hermitian_matrices(shape[0], dtype)[::-1][2:][: len(b)]
        return [poisoned(a, upper=upper), poisoned(b, upper=upper)]

    return operands


ANY_SHAPE = {
    "qr": Call(linalg.qr, {}, criteria.check_qr, _any),
    "complete qr": Call(linalg.qr, {"mode": "complete"}, criteria.check_qr, _any),
    "r": Call(linalg.qr, {"mode": "r"}, criteria.check_r, _any),
    "raw qr": Call(linalg.qr, {"mode": "raw"}, criteria.check_raw_qr, _any),
    "pivoted qr": Call(linalg.qr, {"pivoting": True}, criteria.check_qr, _any),
    "pivoted raw qr": Call(
        linalg.qr, {"mode": "raw", "pivoting": True}, criteria.check_raw_qr, _any
    ),
    "householder_product": Call(
        linalg.householder_product, {}, criteria.check_householder_product, _reflectors
    ),
    **{
        f"apply_q {side} {'adjoint' * adjoint}".strip(): Call(
            linalg.apply_q,
            {"side": side, "adjoint": adjoint},
            criteria.check_apply_q,
            _reflectors_and(side),
        )
        for side in ("left", "right")
        for adjoint in (False, True)
    },
    "lu": Call(linalg.lu_factor, {}, criteria.check_lu, _any),
    "lstsq": Call(linalg.lstsq, {}, criteria.check_lstsq, _fit),
    "pinv": Call(linalg.pinv, {}, criteria.check_pinv, lambda *of: _not_tiny(*_any(*of))),
}
SQUARE = {
    "cholesky": Call(linalg.cholesky, {}, criteria.check_cholesky, _definite(False)),
    "upper cholesky": Call(
        linalg.cholesky, {"upper": True}, criteria.check_cholesky, _definite(True)
    ),
    "cho_solve": Call(linalg.cho_solve, {}, criteria.check_cho_solve, _definite_system(False)),
    "upper cho_solve": Call(
        linalg.cho_solve, {"upper": True}, criteria.check_cho_solve, _definite_system(True)
    ),
    "solve": Call(linalg.solve, {}, criteria.check_solve, _system),
    **{
        f"lu_solve {trans}": Call(
            linalg.lu_solve, {"trans": trans}, criteria.check_lu_solve, _factored_system
        )
        for trans in "NTC"
    },
    "solve_triangular": Call(
        linalg.solve_triangular,
        {"lower": True},
        criteria.check_solve_triangular,
        _triangular_system,
    ),
    "inv": Call(linalg.inv, {}, criteria.check_inv, lambda *of: _not_tiny(*_invertible(*of))),
    "det": Call(linalg.det, {}, criteria.check_det, _invertible),
    "slogdet": Call(linalg.slogdet, {}, criteria.check_slogdet, _invertible),
    "generalized eigh": Call(linalg.eigh, {}, criteria.check_generalized_eigh, _pencil(False)),
    "upper generalized eigh": Call(
        linalg.eigh, {"UPLO": "U"}, criteria.check_generalized_eigh, _pencil(True)
    ),
    "generalized eigvalsh": Call(
        linalg.eigvalsh, {}, criteria.check_generalized_eigvalsh, _pencil(False)
    ),
}
DIRECT = ANY_SHAPE | SQUARE
