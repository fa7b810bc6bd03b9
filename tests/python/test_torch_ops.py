"""shoal's functions as custom ops: derivatives, opcheck, torch.compile and torch.vmap."""

import subprocess
import sys

import pytest
from answers import as_list, matrices
from differentiable import CASES, REPEATED, each_case, inner, like
from spaces import only

from shoal import linalg, random, sparse

torch = pytest.importorskip("torch")
ops = pytest.importorskip("shoal.torch")._ops

pytestmark = only("torch-cpu", "torch-gpu")
DENSE = [name for name in CASES if name not in ("coo", "csc", "todense", "lu_solve")]


def leaves(space, case, dtype="complex128"):
    return [space.put(a).requires_grad_() for a in case.operands(dtype)]


def check_gradient(space, case, dtype):
    operands, tensors = case.operands(dtype), leaves(space, case, dtype)
    directions, weights = like(operands, 10), like(case.outputs(*operands), 20)
    pulled = torch.autograd.grad(case.outputs(*tensors), tensors, [*map(space.put, weights)])
    expected = inner(weights, case.differences(operands, directions))
    assert inner(map(space.get, pulled), directions) == pytest.approx(expected, rel=1e-6)


@each_case
def test_against_finite_differences(space, case, dtype):
    check_gradient(space, case, dtype)


@pytest.mark.parametrize("name", REPEATED)
def test_losses_of_a_whole_cluster_are_exact(space, name):
    check_gradient(space, REPEATED[name], "complex128")


@pytest.mark.parametrize("name", ["eig", "eigvalsh", "svd-tall", "qr-r", "lstsq", "det"])
def test_second_derivatives(space, name):
    case = CASES[name]
    assert torch.autograd.gradgradcheck(case.outputs, leaves(space, case), fast_mode=True)


def test_operands_of_mixed_dtypes_get_gradients_of_their_own(space):
    a, b = space.put(matrices((3, 3), "float32")), space.put(matrices((3,), "complex128"))
    tensors = a.requires_grad_(), b.requires_grad_()
    ours = torch.autograd.grad(linalg.solve(a, b).abs().sum(), tensors)
    theirs = torch.autograd.grad(torch.linalg.solve(a.to(b.dtype), b).abs().sum(), tensors)
    torch.testing.assert_close(ours, theirs)


# funmh calls its caller's function between two operations, so it is no operator of its own.
@pytest.mark.parametrize("name", [name for name in CASES if name != "funmh"])
def test_opcheck(space, name, monkeypatch):
    calls, call = [], ops.call
    monkeypatch.setattr(ops, "call", lambda *given: calls.append(given) or call(*given))
    CASES[name].outputs(*leaves(space, CASES[name], "float64"))
    monkeypatch.undo()
    function, backend, operands, _ = calls[-1]
    fresh = [a.detach().clone().requires_grad_(a.requires_grad) for a in operands]
    op = getattr(torch.ops.shoal, function.operation).default
    assert set(torch.library.opcheck(op, (fresh, ops.encode(function), backend)).values()) == {
        "SUCCESS"
    }


@pytest.mark.parametrize("name", DENSE)
def test_vmap_of_each_operand(space, name):
    case = CASES[name]
    operands = [*map(space.put, case.operands("float64"))]
    for i, a in enumerate(operands):

        def of_one(x, i=i):
            return case.outputs(*operands[:i], x, *operands[i + 1 :])

        mapped = torch.vmap(of_one, in_dims=-1)(torch.stack([a, 2 * a], -1))
        torch.testing.assert_close([x[1] for x in mapped], of_one(2 * a))


@pytest.mark.parametrize("name", ["eig", "eigh", "svd", "inv", "det", "expm", "polar"])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_a_vectorized_jacobian(space, name, dtype):
    def function(a):
        return sum(abs(x).reshape(-1)[:3] for x in as_list(getattr(linalg, name)(a)))

    jacobian, a = torch.autograd.functional.jacobian, space.put(matrices((3, 3), dtype))
    torch.testing.assert_close(jacobian(function, a, vectorize=True), jacobian(function, a))


def test_autocast_widens_halves_and_rounds_nothing(space):
    def outcome(a):
        a = a.detach().requires_grad_()
        found = linalg.solve(a, a.mT) + linalg.funmh(a, torch.tanh) + linalg.inv(a.detach())
        pushed = torch.func.jvp(linalg.inv, (a,), (a.mT,))[1]
        return found, pushed, torch.autograd.grad(found.sum(), a)[0].bfloat16()

    half = space.put(matrices((2, 4, 4), "float32")).bfloat16()
    expected = outcome(half.float())
    with torch.autocast(half.device.type, torch.bfloat16):
        torch.testing.assert_close(outcome(half.float()), expected)
        torch.testing.assert_close(outcome(half)[:2], expected[:2])
        assert linalg.inv(half.double()).dtype == torch.float64
    with pytest.raises(TypeError, match="got bfloat16"):
        linalg.inv(half)


def test_the_transformations_of_torch_func(space):
    def loss(a):
        return (linalg.svdvals(a) ** 2).sum() + linalg.solve(a, a[0]).sum() * 0

    a = space.put(matrices((3, 4, 4)))
    torch.testing.assert_close(torch.vmap(torch.func.grad(loss))(a), 2 * a)
    theirs = torch.func.jacrev(torch.linalg.inv)(a[0])
    torch.testing.assert_close(torch.func.jacrev(linalg.inv)(a[0]), theirs)


def test_one_compiled_graph_with_its_backward(space):
    def loss(a, key, matrix):
        (w, v), info = linalg.eigh(a, UPLO="U", broadening=1e-12, return_info=True)
        noise = random.normal(key, (4,), torch.float64)
        x = linalg.solve(a, sparse.matmul(matrix, noise)) * linalg.svdvals(a) + linalg.qr(a).r.sum(
            -1
        )
        return (x * w).sum() + v.sum() + info.sum()

    compiled = torch.compile(loss, backend="aot_eager", fullgraph=True)
    others = space.put(random.key(0)), sparse.CSR.fromdense(space.put(matrices((4, 4))))
    for count in 2, 3, 5:
        a = space.put(matrices((count, 4, 4))).requires_grad_()
        ours, eager = (torch.autograd.grad(f(a, *others), a) for f in (compiled, loss))
        torch.testing.assert_close(ours, eager)


def test_a_first_call_may_be_a_compiled_one(space):
    program = f"""
import shoal, torch
a = torch.eye(2, device={space.device.replace("hip", "cuda")!r})
print(torch.compile(lambda a: shoal.linalg.det(2 * a), backend="eager", fullgraph=True)(a).item())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "4.0\n", done.stderr
