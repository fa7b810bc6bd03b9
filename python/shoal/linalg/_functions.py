"""Functions of matrices, and the polar decomposition."""

import numbers
from collections.abc import Callable
from typing import Any, overload

from shoal._choices import choice
from shoal._derivatives import hermitian as hermitian_rules
from shoal._dispatch import Question, apply
from shoal._frameworks import framework_of
from shoal._operands import DTYPES, name_of
from shoal._planning import Function
from shoal._typing import Array, Backend, Like, Off, On
from shoal.linalg._options import Side, Triangle, upper_option
from shoal.linalg._results import EigResult, PolarResult

_FROM_EIGH = Function("funmh", "from_eigh")
_LEFT = {"left": True, "right": False}


def _principal(name: str, hermitian: bool, uplo: Triangle) -> Function:
    upper = upper_option(name, uplo)
    return Function(name, name, (("hermitian", True), upper) if hermitian else ())


def _real(option: str, value: Any) -> tuple[str, float]:
    if not isinstance(value, float | int | numbers.Real):
        raise TypeError(f"powmh: expected a real number for the {option}, got {value!r}")
    return option, float(value)


@overload
def expm(
    a: Like[Array],
    *,
    hermitian: bool = ...,
    UPLO: Triangle = ...,
    backend: Backend = ...,
    return_info: Off = ...,
) -> Array: ...
@overload
def expm(
    a: Like[Array],
    *,
    hermitian: bool = ...,
    UPLO: Triangle = ...,
    backend: Backend = ...,
    return_info: On,
) -> tuple[Array, Array]: ...
def expm(
    a: Like[Array],
    *,
    hermitian: bool = False,
    UPLO: Triangle = "L",
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """The exponential of square matrices `a`.

    With `hermitian=True`, only the lower triangle of `a` is read, or with `UPLO="U"` the upper one,
    and the result is exactly Hermitian. A matrix whose exponential overflows gives NaN, and an
    `info` of -3.

    Equivalent: `scipy.linalg.expm`.

    >>> quarter_turn = shoal.linalg.expm([[0.0, -np.pi / 2], [np.pi / 2, 0.0]])
    >>> print(quarter_turn.round(3) + 0)
    [[ 0. -1.]
     [ 1.  0.]]
    """
    return apply(_principal("expm", hermitian, UPLO), None, (a,), backend, return_info)


@overload
def sqrtm(
    a: Like[Array],
    *,
    hermitian: bool = ...,
    UPLO: Triangle = ...,
    backend: Backend = ...,
    return_info: Off = ...,
) -> Array: ...
@overload
def sqrtm(
    a: Like[Array],
    *,
    hermitian: bool = ...,
    UPLO: Triangle = ...,
    backend: Backend = ...,
    return_info: On,
) -> tuple[Array, Array]: ...
def sqrtm(
    a: Like[Array],
    *,
    hermitian: bool = False,
    UPLO: Triangle = "L",
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """The principal root of square matrices `a`: its eigenvalues are in the right half-plane.

    A singular matrix has one if its zero eigenvalues have no Jordan block. An eigenvalue that is
    negative only by rounding counts as zero. `hermitian` and `UPLO` are as in `expm`.

    Equivalent: `scipy.linalg.sqrtm`. Here the result has the dtype of `a`, so a real matrix with a
    negative eigenvalue gives NaN, and an `info` of -3. Pass it as a complex one.

    >>> print(shoal.linalg.sqrtm([[4.0, 5.0], [0.0, 9.0]]).round(3))
    [[2. 1.]
     [0. 3.]]
    """
    return apply(_principal("sqrtm", hermitian, UPLO), None, (a,), backend, return_info)


@overload
def logm(
    a: Like[Array],
    *,
    hermitian: bool = ...,
    UPLO: Triangle = ...,
    backend: Backend = ...,
    return_info: Off = ...,
) -> Array: ...
@overload
def logm(
    a: Like[Array],
    *,
    hermitian: bool = ...,
    UPLO: Triangle = ...,
    backend: Backend = ...,
    return_info: On,
) -> tuple[Array, Array]: ...
def logm(
    a: Like[Array],
    *,
    hermitian: bool = False,
    UPLO: Triangle = "L",
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """The principal logarithm of square matrices `a`.

    Its eigenvalues' imaginary parts are in (-pi, pi]. `hermitian` and `UPLO` are as in `expm`.

    Equivalent: `scipy.linalg.logm`. Here the result has the dtype of `a`, so a real matrix with a
    negative eigenvalue gives NaN, and an `info` of -3. So does any singular matrix.

    >>> print(shoal.linalg.logm([[1.0, 2.0], [0.0, 1.0]]).round(3))
    [[0. 2.]
     [0. 0.]]
    """
    return apply(_principal("logm", hermitian, UPLO), None, (a,), backend, return_info)


@overload
def powmh(
    a: Like[Array],
    p: float,
    *,
    floor: float | None = ...,
    UPLO: Triangle = ...,
    backend: Backend = ...,
    return_info: Off = ...,
) -> Array: ...
@overload
def powmh(
    a: Like[Array],
    p: float,
    *,
    floor: float | None = ...,
    UPLO: Triangle = ...,
    backend: Backend = ...,
    return_info: On,
) -> tuple[Array, Array]: ...
def powmh(
    a: Like[Array],
    p: float,
    *,
    floor: float | None = None,
    UPLO: Triangle = "L",
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """Real symmetric or complex Hermitian matrices `a` to the power `p`, which is a real number.

    Eigenvalues under `floor` are raised to it first. Only the lower triangle of `a` is read, or
    with `UPLO="U"` the upper one. A matrix gives NaN, and an `info` of -3, if `p` is negative and
    it is singular, or if `p` is a fraction and it is real with a negative eigenvalue.

    Equivalent: `scipy.linalg.fractional_matrix_power`, which takes any matrix and has no `floor`.

    >>> print(shoal.linalg.powmh([[16.0, 0.0], [0.0, 0.0]], -0.25, floor=1e-4).round(3))
    [[ 0.5  0. ]
     [ 0.  10. ]]
    """
    least = () if floor is None else (_real("floor", floor),)
    function = Function("powmh", "powmh", (upper_option("powmh", UPLO), _real("power", p), *least))
    return apply(function, None, (a,), backend, return_info)


@overload
def funmh(
    a: Like[Array],
    f: Callable[[Any], Any],
    *,
    UPLO: Triangle = ...,
    backend: Backend = ...,
    return_info: Off = ...,
) -> Array: ...
@overload
def funmh(
    a: Like[Array],
    f: Callable[[Any], Any],
    *,
    UPLO: Triangle = ...,
    backend: Backend = ...,
    return_info: On,
) -> tuple[Array, Array]: ...
def funmh(
    a: Like[Array],
    f: Callable[[Any], Any],
    *,
    UPLO: Triangle = "L",
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """v @ diag(f(w)) @ v^H, where `w` and `v` are the eigenvalues and vectors of Hermitian `a`.

    `f` works elementwise, on arrays of the framework of `a`. It is given real numbers, and may
    return complex ones. For derivatives it is also called between the eigenvalues, on arrays with
    more leading dimensions. Only the lower triangle of `a` is read, or with `UPLO="U"` the upper
    one. A matrix for which a value of `f` is not finite gives NaN, and an `info` of -3.

    Equivalent: `scipy.linalg.funm`, for a Hermitian matrix.

    >>> nearest_semidefinite = shoal.linalg.funmh([[1.0, 3.0], [3.0, 1.0]], lambda w: w.clip(0))
    >>> print(nearest_semidefinite.round(3))
    [[2. 2.]
     [2. 2.]]
    """
    if not callable(f):
        raise TypeError(f"funmh: expected a function for f, got {f!r}")
    function = Function("funmh", "eigh", (upper_option("funmh", UPLO),))
    if type(a) is Question:
        return apply(function, None, (a,), backend, False)
    framework = framework_of(a)
    (a,) = framework.accept(function, (a,))
    (w, v), info = apply(function, EigResult, (framework.constant(a),), backend, True)

    def inexact(points: Any) -> Any:
        values = f(points)
        if getattr(values, "shape", None) != points.shape:
            got = f"shape {tuple(values.shape)}" if hasattr(values, "shape") else repr(values)
            raise ValueError(
                f"funmh: expected f to keep the shape {tuple(points.shape)}, got {got}"
            )
        return (
            values if name_of(values.dtype) in DTYPES else framework.cast(values, name_of(w.dtype))
        )

    x, of_values = apply(_FROM_EIGH, None, (v, inexact(w)), None, True)
    if 0 not in x.shape:
        x = framework.differentiably(
            function, a, x, lambda call: hermitian_rules.attach_funmh(call, x, inexact, w, v)
        )
    return (x, info + of_values * framework.cast(info == 0, "int32")) if return_info else x


@overload
def polar(
    a: Like[Array],
    *,
    side: Side = ...,
    proper: bool = ...,
    backend: Backend = ...,
    return_info: Off = ...,
) -> PolarResult[Array]: ...
@overload
def polar(
    a: Like[Array], *, side: Side = ..., proper: bool = ..., backend: Backend = ..., return_info: On
) -> tuple[PolarResult[Array], Array]: ...
def polar(
    a: Like[Array],
    *,
    side: Side = "right",
    proper: bool = False,
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """The polar decomposition `(u, p)` of matrices `a` of any shape: a = u @ p.

    `u` has the shape of `a`, and is the nearest matrix to it whose columns or rows are orthonormal.
    `p` is Hermitian and positive semidefinite. With `side="left"`, a = p @ u.

    With `proper=True`, for real square `a`, `u` is the nearest rotation: its determinant is +1.
    Where that of `a` is negative, so is then one eigenvalue of `p`.

    Equivalent: `scipy.linalg.polar`, which has no `proper`.

    >>> u, p = shoal.linalg.polar([[0.0, -3.0], [2.0, 0.0]])
    >>> print(u.round(3) + 0, p.diagonal().round(3))
    [[ 0. -1.]
     [ 1.  0.]] [2. 3.]
    """
    options = ("left", choice("polar", "side", side, _LEFT)), ("proper", bool(proper))
    return apply(Function("polar", "polar", options), PolarResult, (a,), backend, return_info)
