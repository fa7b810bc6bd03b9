"""The forward mode of shoal's functions in PyTorch, alone and within other derivatives."""

import numpy as np
import pytest
from answers import matrices
from autodiff import by_differences
from differentiable import CASES, like
from spaces import only

from shoal import linalg

torch = pytest.importorskip("torch")
func, forward_ad = torch.func, torch.autograd.forward_ad

pytestmark = only("torch-cpu", "torch-gpu")


def derivative(modes, loss, a, direction):
    """Of `loss(a + t * direction)` by t. `modes` has "f" or "r" for each order, from the first."""

    def along(t):
        return loss(a + t * direction)

    for mode in modes:
        along = (func.jacfwd if mode == "f" else func.jacrev)(along)
    return along(a.real.new_zeros(())).item()


@pytest.mark.parametrize("name", CASES)
def test_tangents_against_finite_differences(space, name):
    case = CASES[name]
    directions = like(operands := case.operands("complex128"), 10)
    with forward_ad.dual_level():
        duals = map(forward_ad.make_dual, map(space.put, operands), map(space.put, directions))
        found = [space.get(forward_ad.unpack_dual(x).tangent) for x in case.outputs(*duals)]
    for tangent, expected in zip(found, case.differences(operands, directions), strict=True):
        np.testing.assert_allclose(tangent, expected, atol=1e-6 * (1 + abs(expected).max()))


@pytest.mark.parametrize("modes", ["ff", "fr", "rf"])
@pytest.mark.parametrize("name", ["eigh", "svdvals", "inv", "det-singular", "expm", "funmh"])
def test_second_order(space, name, modes):
    def loss(a):
        return sum((x * x + x).real.sum() for x in CASES[name].outputs(a))

    (direction,) = like(operands := CASES[name].operands("complex128"), 10)
    expected = by_differences(loss, *operands, direction, 2, 1e-3)
    found = derivative(modes, loss, space.put(*operands), space.put(direction))
    assert found == pytest.approx(expected, rel=1e-6)


def test_only_the_vectors_of_a_cluster_have_no_tangent(space):
    a, direction = space.put(np.diag([1.0, 1, 3])), space.put(np.ones((3, 3)))
    w, v = func.jvp(linalg.eigh, (a,), (direction,))[1]
    assert w.tolist() == [1, 1, 1]
    assert v[:, :2].isnan().all()
    assert v[:, 2].tolist() == [0.5, 0.5, 0]


@pytest.mark.parametrize("modes", ["ff", "fr", "rf", "rr", "rrf"])
@pytest.mark.parametrize("at", [0, 1])
def test_equal_values_have_no_higher_derivatives(space, modes, at):
    def loss(a):
        return (linalg.eigvalsh(a) ** 2).sum()

    assert np.isnan(derivative(modes, loss, space.put(at * np.eye(2)), space.put(1 - np.eye(2))))


def test_the_vectorized_derivatives_of_torch_autograd(space):
    def loss(a):
        return (linalg.polar(a).u * linalg.solve(a, a.mT)).sum()

    a, functional = space.put(matrices((2, 2))), torch.autograd.functional
    expected = functional.hessian(loss, a)
    for strategy in "reverse-mode", "forward-mode":
        found = functional.hessian(loss, a, vectorize=True, outer_jacobian_strategy=strategy)
        torch.testing.assert_close(found, expected)


def test_the_compiler_drops_no_tangent(space):
    def with_duals(a):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(linalg.inv(forward_ad.make_dual(a, 2 * a))).tangent

    a = space.put(matrices((3, 3)))
    for pushed in with_duals, lambda a: func.jvp(linalg.inv, (a,), (2 * a,))[1]:
        torch.testing.assert_close(torch.compile(pushed, backend="aot_eager")(a), -2 * a.inverse())
