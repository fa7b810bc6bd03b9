"""Sylvester's and Lyapunov's matrix equations."""

from typing import Any, overload

from shoal._dispatch import apply
from shoal._planning import Function
from shoal._typing import Array, Backend, Like, Off, On

_SYLVESTER = Function("solve_sylvester", "solve_sylvester")
_CONTINUOUS_LYAPUNOV = Function("solve_continuous_lyapunov", "solve_continuous_lyapunov")
_DISCRETE_LYAPUNOV = Function("solve_discrete_lyapunov", "solve_discrete_lyapunov")


@overload
def solve_sylvester(
    a: Like[Array],
    b: Like[Array],
    q: Like[Array],
    *,
    backend: Backend = ...,
    return_info: Off = ...,
) -> Array: ...
@overload
def solve_sylvester(
    a: Like[Array], b: Like[Array], q: Like[Array], *, backend: Backend = ..., return_info: On
) -> tuple[Array, Array]: ...
def solve_sylvester(
    a: Like[Array],
    b: Like[Array],
    q: Like[Array],
    *,
    backend: Backend = None,
    return_info: bool = False,
) -> Any:
    """Solves a @ x + x @ b = q, for `a` of shape (..., m, m), `b` (..., n, n) and `q` (..., m, n).

    Equivalent: `scipy.linalg.solve_sylvester`. Here a singular equation, in which an eigenvalue of
    `a` is minus one of `b` to within rounding, gives NaN and an `info` of -3.

    >>> x = shoal.linalg.solve_sylvester([[1.0, 1.0], [0.0, 2.0]], [[3.0]], [[6.0], [10.0]])
    >>> print(x.round(3))
    [[1.]
     [2.]]
    """
    return apply(_SYLVESTER, None, (a, b, q), backend, return_info)


@overload
def solve_continuous_lyapunov(
    a: Like[Array], q: Like[Array], *, backend: Backend = ..., return_info: Off = ...
) -> Array: ...
@overload
def solve_continuous_lyapunov(
    a: Like[Array], q: Like[Array], *, backend: Backend = ..., return_info: On
) -> tuple[Array, Array]: ...
def solve_continuous_lyapunov(
    a: Like[Array], q: Like[Array], *, backend: Backend = None, return_info: bool = False
) -> Any:
    """Solves a @ x + x @ a^H = q, for square matrices `a` and `q`.

    Equivalent: `scipy.linalg.solve_continuous_lyapunov`. Here a singular equation, as with an
    eigenvalue of `a` on the imaginary axis, gives NaN and an `info` of -3.

    >>> x = shoal.linalg.solve_continuous_lyapunov([[-1.0, 0.0], [0.0, -2.0]], -np.ones((2, 2)))
    >>> print(x.round(3))
    [[0.5   0.333]
     [0.333 0.25 ]]
    """
    return apply(_CONTINUOUS_LYAPUNOV, None, (a, q), backend, return_info)


@overload
def solve_discrete_lyapunov(
    a: Like[Array], q: Like[Array], *, backend: Backend = ..., return_info: Off = ...
) -> Array: ...
@overload
def solve_discrete_lyapunov(
    a: Like[Array], q: Like[Array], *, backend: Backend = ..., return_info: On
) -> tuple[Array, Array]: ...
def solve_discrete_lyapunov(
    a: Like[Array], q: Like[Array], *, backend: Backend = None, return_info: bool = False
) -> Any:
    """Solves a @ x @ a^H - x + q = 0, for square matrices `a` and `q`.

    Equivalent: `scipy.linalg.solve_discrete_lyapunov`. Here a singular equation, as with an
    eigenvalue of `a` on the unit circle, gives NaN and an `info` of -3.

    >>> print(shoal.linalg.solve_discrete_lyapunov([[0.5]], [[3.0]]).round(3))
    [[4.]]
    """
    return apply(_DISCRETE_LYAPUNOV, None, (a, q), backend, return_info)
