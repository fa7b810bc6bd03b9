"""Derivatives of the matrix functions where eigenvectors and singular vectors have none."""

from functools import partial

import numpy as np
import pytest
from answers import as_list, matrices
from autodiff import by_differences, modes
from differentiable import with_clusters

from shoal import linalg
from shoal._frameworks import framework_of

EYE = np.eye(4)
JORDAN = 2 * EYE + np.eye(4, k=1)
ROTATION = np.linalg.qr(matrices((4, 4))).Q
ROTATION = ROTATION * np.sign([np.linalg.det(ROTATION), 1, 1, 1])
REPEATED = with_clusters([1, 1, 1 + 1e-9, 3], "complex128")
FLAT = np.diag([2.0, 1, 1, 0]) @ ROTATION
SPLIT = ROTATION @ (np.diag([-1.0, -1, -1, 2]) + np.eye(4, k=1)) @ ROTATION.T


def beside(values, like):
    return values if isinstance(like, np.ndarray) else framework_of(like).put(values, like)


def stable_projector(a):
    z = linalg.schur(a, sort="lhp", repeated="subspace").z[:, :3]
    return z @ z.mT.conj()


CASES = {
    "expm-zero": (linalg.expm, 0 * EYE),
    "expm-Jordan": (linalg.expm, JORDAN + 0j),
    "sqrtm-Jordan": (linalg.sqrtm, JORDAN),
    "logm-identity": (linalg.logm, EYE),
    "logm-Jordan": (linalg.logm, JORDAN * (1 + 1j)),
    "expm-hermitian": (partial(linalg.expm, hermitian=True), REPEATED),
    "sqrtm-hermitian": (partial(linalg.sqrtm, hermitian=True, UPLO="U"), EYE),
    "logm-hermitian": (partial(linalg.logm, hermitian=True), REPEATED - 2 * EYE),
    "powmh": (partial(linalg.powmh, p=-0.25), REPEATED),
    "powmh-floor": (partial(linalg.powmh, p=-0.5, floor=0.5), np.diag([0.0, 0, 1, 1])),
    "powmh-whole": (partial(linalg.powmh, p=3), np.diag([-1.0, 0, 0, 1])),
    "funmh": (partial(linalg.funmh, f=lambda w: 1 / (w + 1j)), REPEATED.real),
    "funmh-step": (partial(linalg.funmh, f=lambda w: w > 2), REPEATED),
    "polar-rotation": (linalg.polar, ROTATION),
    "polar-complex": (partial(linalg.polar, side="left"), REPEATED[:3]),
    "polar-flat": (partial(linalg.polar, proper=True), FLAT),
    "polar-reflection": (partial(linalg.polar, proper=True), ROTATION * [2, 2, 2, -1]),
    "sylvester": (lambda a: linalg.solve_sylvester(a, a.mT, beside(ROTATION, a)), JORDAN),
    "continuous": (lambda a: linalg.solve_continuous_lyapunov(a, a), JORDAN + 0j),
    "discrete": (lambda a: linalg.solve_discrete_lyapunov(a / 4, a), JORDAN),
}


def loss_of(function):
    def loss(a):
        outputs = as_list(function(a))
        weights = (beside(matrices(x.shape, "complex128", k), a) for k, x in enumerate(outputs))
        return sum((x * (w + x / 4)).real.sum() for x, w in zip(outputs, weights, strict=True))

    return loss


def check(autodiff, function, a, order):
    loss, direction = loss_of(function), matrices(a.shape, a.dtype, 5)
    expected = by_differences(loss, a, direction, order, 4e-3)
    assert autodiff.derivative(loss, a, direction, order) == pytest.approx(expected, rel=1e-7)


@modes("ff", "rr")
@pytest.mark.parametrize("name", CASES)
def test_first_and_second_order(autodiff, name):
    for order in 1, 2:
        check(autodiff, *CASES[name], order)


@modes("r")
@pytest.mark.parametrize(
    "name", ["expm-Jordan", "logm-Jordan", "powmh", "polar-complex", "discrete"]
)
@pytest.mark.parametrize("n", [40, 131])
def test_larger_matrices(autodiff, name, n):
    a = matrices((n, n), "complex128") / (4 * np.sqrt(n)) + 2 * np.eye(n)
    loss, direction = loss_of(CASES[name][0]), matrices((n, n), "complex128", 5) / n
    expected = (loss(a + 1e-4 * direction) - loss(a - 1e-4 * direction)) / 2e-4
    assert autodiff.derivative(loss, a, direction) == pytest.approx(expected, rel=1e-6)


@modes("fr", "rf")
@pytest.mark.parametrize("name", ["expm-Jordan", "logm-Jordan", "funmh", "polar-complex"])
def test_mixed_modes(autodiff, name):
    check(autodiff, *CASES[name], 2)


@pytest.mark.parametrize("name", CASES)
def test_the_forward_mode_of_pytorch(name):
    torch = pytest.importorskip("torch")
    function, a = CASES[name]
    loss, direction = loss_of(function), matrices(a.shape, a.dtype, 5)
    x, e, forward = torch.tensor(a), torch.tensor(direction), torch.autograd.forward_ad
    first, second = (by_differences(loss, a, direction, order, 4e-3) for order in (1, 2))

    def pushed(f):
        return lambda x: torch.func.jvp(f, (x,), (e,))[1]

    def pulled(f):
        return lambda x: (torch.func.grad(f)(x).conj() * e).real.sum()

    with forward.dual_level():
        dual = loss(forward.make_dual(x.clone().requires_grad_(), e))
        assert forward.unpack_dual(dual).tangent.item() == pytest.approx(first, rel=1e-7)
        watched = x.clone().requires_grad_()
        (gradient,) = torch.autograd.grad(loss(forward.make_dual(watched, e)), watched)
        found = (forward.unpack_dual(gradient).tangent.conj() * e).real.sum()
        assert found.item() == pytest.approx(second, rel=1e-7)
    for derivative in pushed(pulled(loss)), pulled(pushed(loss)), pushed(pushed(loss)):
        assert derivative(x).item() == pytest.approx(second, rel=1e-7)


@modes("frf")
@pytest.mark.parametrize("name", ["expm-zero", "polar-rotation", "powmh", "funmh"])
def test_the_third_order_is_right_or_nan(autodiff, name):
    function, a = CASES[name]
    loss, direction = loss_of(function), matrices(a.shape, a.dtype, 5)
    found = autodiff.derivative(loss, a, direction, 3)
    if name.endswith("mh"):
        assert np.isnan(found)
    else:
        assert found == pytest.approx(by_differences(loss, a, direction, 3, 1e-2), rel=1e-5)


@modes("f", "r")
@pytest.mark.parametrize(
    "a", [SPLIT, SPLIT + 0j, ROTATION.T @ SPLIT @ ROTATION, np.triu(JORDAN * [-1, -1, -1, 1])]
)
def test_an_invariant_subspace_with_a_jordan_block(autodiff, a):
    check(autodiff, stable_projector, a, 1)


@modes("r")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("fused", [True, False])
def test_divided_differences_do_not_cancel(autodiff, dtype, fused):
    """At a diagonal matrix the gradient of the sum is the table of differences itself."""
    eps = float(np.finfo(dtype).eps)
    w = np.array(
        [1e-12, 3e-12, 1, *(1 + eps * 8.0 ** np.arange(8 if dtype == "float32" else 18))], dtype
    )
    root = (
        partial(linalg.sqrtm, hermitian=True)
        if fused
        else partial(linalg.funmh, f=lambda w: w**0.5)
    )
    found = autodiff.gradient(lambda a: root(a).sum(), np.diag(w))
    expected = 1 / (np.sqrt(w.astype(float)) + np.sqrt(w.astype(float))[:, None])
    np.testing.assert_allclose(
        found, np.tril(expected) + np.tril(expected, -1), rtol=(8 if fused else 100) * eps
    )


@modes("rf", "fr")
def test_a_parameter_inside_f(autodiff):
    """The last entry of the point is the parameter, so the derivatives are mixed ones."""

    def function(point):
        return linalg.funmh(point[:, :4], lambda w: 1 / (w + 2 + point[3, 4]))

    for order in 1, 2:
        check(autodiff, function, np.column_stack([REPEATED.real, np.ones(4)]), order)


@modes("r")
@pytest.mark.parametrize("name", ["expm-zero", "logm-identity", "powmh", "polar-rotation", "funmh"])
def test_a_failed_matrix_that_the_loss_ignores(autodiff, name):
    function, a = CASES[name]
    stack = np.stack([a, a * np.nan])
    found = autodiff.gradient(lambda a: as_list(function(a))[0][0].real.sum(), stack)
    alone = autodiff.gradient(lambda a: as_list(function(a))[0].real.sum(), a)
    np.testing.assert_allclose(found, [alone, 0 * alone], atol=1e-14)
    assert np.isnan(autodiff.gradient(lambda a: as_list(function(a))[0].real.sum(), stack)[1]).any()


@modes("f", "r")
def test_where_there_is_no_derivative(autodiff):
    singular = np.diag([0.0, 0, 1, 2])
    for function in linalg.sqrtm, partial(linalg.sqrtm, hermitian=True), linalg.polar:
        assert np.isnan(autodiff.derivative(loss_of(function), singular, matrices((4, 4))))
