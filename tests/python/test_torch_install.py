"""PyTorch's own functions running shoal's kernels, held against its own."""

import contextlib
from functools import partial

import numpy as np
import pytest
from answers import as_list, matrices
from spaces import only
from torch_calls import (
    CALLS,
    SQUARE,
    TALL,
    each_call,
    installed,
    invariant,
    operands,
)

torch = pytest.importorskip("torch")
shoal_torch = pytest.importorskip("shoal.torch")
L = torch.linalg

pytestmark = only("torch-cpu", "torch-gpu")

DIFFERENTIABLE = [name for name in CALLS if not name.startswith(("geqrf", "qr-r", "ldl"))]
REVERSE_ONLY = "ormqr", "ormqr-right", "cholesky-older", "triangular_solve"


@each_call
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_values_strides_and_gradients_are_pytorchs(space, name, dtype):
    differentiable = name in DIFFERENTIABLE

    def outcome():
        tensors = operands(space, name, dtype)
        layouts = [(x.shape, x.stride(), x.dtype) for x in as_list(CALLS[name][0](*tensors))]
        tensors = [a.requires_grad_(differentiable) for a in tensors]
        values = invariant(name, as_list(CALLS[name][0](*tensors)))
        loss = sum(x.real.sin().sum() for x in values)
        return layouts, [*values, *(torch.autograd.grad(loss, tensors) if differentiable else ())]

    layouts, values = outcome()
    with installed() as calls:
        our_layouts, our_values = outcome()
    assert {call.taken for call in calls} == {True}
    assert our_layouts == layouts
    torch.testing.assert_close(our_values, values, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", [name for name in DIFFERENTIABLE if name not in REVERSE_ONLY])
def test_tangents_are_pytorchs(space, name):
    forward = torch.autograd.forward_ad

    def tangents():
        with forward.dual_level():
            duals = [forward.make_dual(a, a * a) for a in operands(space, name, "float64")]
            values = invariant(name, as_list(CALLS[name][0](*duals)))
            return [forward.unpack_dual(x).tangent for x in values]

    expected = tangents()
    with installed() as calls:
        torch.testing.assert_close(tangents(), expected, rtol=1e-9, atol=1e-9)
    assert any(tangent is not None for tangent in expected)
    assert {call.taken for call in calls} == {True}


@pytest.mark.parametrize("name", [name for name in CALLS if name != "matrix_exp"])
def test_out(space, name):
    function, tensors = CALLS[name][0], operands(space, name, "float32")
    with installed() as calls:
        expected = as_list(function(*tensors))
        for make in (lambda x: x.new_empty(0), lambda x: x.new_empty(*x.shape, 2)[..., 0]):
            out, before = [*map(make, expected)], calls.total()
            returned = as_list(function(*tensors, out=out if len(out) > 1 else out[0]))
            assert calls.total() > before
            assert all(x is y for x, y in zip(returned, out, strict=True))
            torch.testing.assert_close(out, expected, rtol=0, atol=0)
    assert all(call.taken for call in calls)


@pytest.mark.parametrize(
    "call",
    [
        lambda a: L.cholesky(-a),
        lambda a: L.cholesky_ex(-a, check_errors=True),
        lambda a: L.inv(0 * a),
        lambda a: L.solve(0 * a, a),
        lambda a: L.lu_factor(0 * a),
        lambda a: L.eig(a / 0),
        lambda a: L.eigh(a[:, :2]),
        lambda a: L.eigh(a, UPLO="X"),
        lambda a: L.qr(a, mode="raw"),
        lambda a: L.det(a.int()),
        lambda a: L.svd(a.half()),
        lambda a: L.solve(a, a.double()),
        lambda a: L.solve(a, a[:2]),
        lambda a: L.solve_triangular(a, a[0], upper=True),
        lambda a: L.householder_product(a[None], a[0]),
        lambda a: L.lu_solve(a, a[0].long(), a),
        lambda a: L.inv(a, out=a.int()),
        lambda a: torch.cholesky(-a),
        lambda a: L.svd(a, driver="gesdd"),
        lambda a: L.svd(a.cpu(), driver="gesvd"),
        lambda a: L.lstsq(a, a, driver="qr"),
        lambda a: L.lstsq(a[None], a[0]),
        lambda a: L.lstsq(a.expand(8, 3, 3) * a[0], a.expand(8, 3, 3), driver="gels"),
        lambda a: torch.ormqr(a, a[0, :2], a),
        lambda a: L.matrix_exp(a[:2]),
        lambda a: L.ldl_factor(0 * a),
        lambda a: L.ldl_solve(a, a[0], a),
    ],
)
def test_exceptions_are_pytorchs(space, call):
    a = torch.eye(3, device=space.put(matrices((1,))).device)
    with pytest.raises(RuntimeError) as theirs:
        call(a)
    with installed(), pytest.raises(RuntimeError) as ours:
        call(a)
    assert (ours.type, str(ours.value)) == (theirs.type, str(theirs.value))


def test_the_ex_forms_report_without_raising(space):
    a = space.put([[[1.0, 0], [0, 1]], [[1, 1], [1, 1]]])
    with installed() as calls:
        results = L.cholesky_ex(a), L.inv_ex(a), L.lu_factor_ex(a), L.solve_ex(a, a)
    assert [result.info.tolist() for result in results] == [[0, 2]] * 4
    assert [call.taken for call in calls] == [space.device != "cpu", True, True, True]


@pytest.mark.parametrize("driver", ["gelsy", "gelsd", "gelss"])
def test_lstsq_has_the_outputs_of_each_driver(space, driver):
    if space.device != "cpu":
        pytest.skip("a GPU has only gels")
    a, b = (space.put(matrices(shape, "complex128")) for shape in (TALL, (2, 5, 2)))
    graded = a * torch.tensor([1, 1e-4, 0])
    cases = [(a, b, None), (a[:1], b, None), (a.mT, b[:, :3], None), (graded, b[..., 0], None)]
    cases += [(a[0] * torch.tensor([1, 1, 1e-14]), b[0], 1e-10)]
    for case in cases:
        # PyTorch overwrites a matrix that is broadcast, and its gelsy may read stale pivots.
        expected = L.lstsq(
            case[0].expand(*case[1].shape[: case[0].ndim - 2], -1, -1), *case[1:], driver="gelss"
        )
        layouts = [(x.shape, x.stride(), x.dtype) for x in L.lstsq(*case, driver=driver)]
        with installed() as calls:
            found = L.lstsq(*case, driver=driver)
        assert [(call.operation, call.taken) for call in calls] == [("lstsq", True)]
        assert [(x.shape, x.stride(), x.dtype) for x in found] == layouts
        for x, y in zip(found, expected, strict=True):
            if x.numel():
                torch.testing.assert_close(x.expand_as(y), y)


def test_gels_keeps_a_column_however_small(space):
    scales = space.put(np.float32([1e-12, 1, 1e12]))
    a = space.put(matrices(TALL, "float32"))
    with installed() as calls:
        x = L.lstsq(a * scales, a.sum(-1), driver="gels").solution
    assert [(call.operation, call.taken) for call in calls] == [("lstsq", True)]
    torch.testing.assert_close(x * scales, torch.ones_like(x))


@pytest.mark.parametrize("driver", ["gesvd", "gesvdj", "gesvda"])
def test_svd_with_a_driver(space, driver):
    if space.device == "cpu":
        pytest.skip("a CPU has no drivers")
    a = space.put(matrices(TALL))
    strides = [x.stride() for x in L.svd(a, full_matrices=False, driver=driver)]
    with installed() as calls:
        u, s, vh = L.svd(a, full_matrices=False, driver=driver)
    assert [call.taken for call in calls] == [True]
    assert [x.stride() for x in (u, s, vh)] == strides
    torch.testing.assert_close(u * s[:, None] @ vh, a)


def test_a_hermitian_ldl_with_long_pivots(space):
    a = space.put(matrices(SQUARE, "complex128"))
    a = a + a.mH
    with installed() as calls:
        ld, pivots = L.ldl_factor(a, hermitian=True)
        if space.device == "cpu":  # PyTorch refuses this on a GPU
            x = L.ldl_solve(ld, pivots.long(), a @ a, hermitian=True)
            torch.testing.assert_close(x, a)
    assert {call.taken for call in calls} == {True}
    torch.testing.assert_close((ld.cpu(), pivots.cpu()), L.ldl_factor(a.cpu(), hermitian=True))


def test_what_pytorch_does_faster_is_left(space):
    a = space.put(np.eye(400, dtype="float32"))
    with installed() as calls:
        L.ldl_solve(*L.ldl_factor(a), a)
    assert [call.how for call in calls] == ["PyTorch's kernel is faster at this size"] * 2


def test_a_call_that_is_left_is_tried_once(space):
    a = space.put(np.zeros((8, 3, 2)))
    with installed() as calls, contextlib.suppress(L.LinAlgError):
        L.lstsq(a, a, driver="gels")
    assert [(call.taken, count) for call, count in calls.items()] == [(False, 1)]


def test_the_backward_pass_of_matrix_exp_is_fused_unless_it_is_watched(space):
    a = space.put(matrices((2, 2), "complex128")).requires_grad_()
    with installed() as calls:
        L.matrix_exp(a).real.sum().backward()
        assert [call.operation for call in calls] == ["matrix_exp", "expm_frechet"]
        batched = {"check_batched_grad": True, "fast_mode": True}
        assert torch.autograd.gradcheck(L.matrix_exp, a, check_forward_ad=True, **batched)
        assert torch.autograd.gradgradcheck(L.matrix_exp, a, check_fwd_over_rev=True, **batched)
        gradient = torch.func.grad(lambda a: L.matrix_exp(a).real.sum())(a)
    torch.testing.assert_close(gradient, a.grad)


def test_an_exponential_that_overflows_is_pytorchs(space):
    def outcome():
        a = space.put(np.float32([[[200, 0], [0, 1]], [[0, 1], [0, 0]]])).requires_grad_()
        return (x := L.matrix_exp(a)), torch.autograd.grad(x.sum(), a)

    expected = outcome()
    with installed():
        torch.testing.assert_close(outcome(), expected, equal_nan=True)


@pytest.mark.parametrize(
    ("call", "operations"),
    [
        (torch.svd, "svd"),
        (torch.pinverse, "svd"),
        (L.cond, "svd"),
        (L.matrix_rank, "svd"),
        (partial(L.matrix_norm, ord="nuc"), "svd"),
        (partial(L.pinv, hermitian=True), "eigh"),
        (partial(torch.svd_lowrank, q=2), "qr svd"),
        (torch.qr, "qr"),
        (lambda a: torch.orgqr(a, a[0]), "householder_product"),
        (torch.lu, "lu_factor"),
        (lambda a: a.lu_solve(*a.lu()), "lu_factor lu_solve"),
        (torch.inverse, "inv"),
        (partial(L.cond, p=1), "inv"),
        (partial(L.matrix_power, n=-2), "inv"),
        (partial(L.tensorinv, ind=1), "inv"),
        (lambda a: L.tensorsolve(a.mT, a[0]), "solve"),
        (torch.det, "det"),
        (torch.logdet, "slogdet"),
        (torch.matrix_exp, "matrix_exp"),
    ],
)
def test_other_spellings_reach_the_same_kernels(space, call, operations):
    with installed() as calls:
        call(space.put(matrices((4, 4))))
    assert {(each.operation, each.taken) for each in calls} == {
        (x, True) for x in operations.split()
    }


def test_a_device_may_be_a_torch_device_or_have_an_index(space):
    a = space.put(matrices((3, 3)))
    for device, taken in (a.device, True), (f"{a.device.type}:0", True), (["cuda:7"], False):
        with installed(devices=device) as calls:
            L.inv(a)
        assert any(call.taken for call in calls) == taken
    with pytest.raises(ValueError, match="expected devices among 'cuda', 'cpu', got 'meta'"):
        shoal_torch.install(torch.device("meta"))


def test_only_the_named_ops_and_only_until_uninstall(space):
    a = space.put(matrices((3, 3)))
    with installed(ops="svd") as calls:
        L.svdvals(a), L.inv(a)
        shoal_torch.install(("cpu", "cuda"), ["svd", "det"])
        L.det(a)
        shoal_torch.uninstall()
        L.svdvals(a), L.det(a)
    assert [(call.operation, count) for call, count in calls.items()] == [("svd", 1), ("det", 1)]
    with pytest.raises(ValueError, match=r"expected ops among 'eig', .* got 'schur'"):
        shoal_torch.install(ops="schur")


def test_a_version_that_cannot_be_patched(space, monkeypatch):
    monkeypatch.delattr(torch.library, "get_kernel")
    with pytest.raises(
        RuntimeError, match=f"shoal cannot replace eig in torch {torch.__version__[:4]}"
    ):
        shoal_torch.install("cpu")


def test_under_compile_and_vmap(space):
    def program(a):
        return L.solve(a, L.eigh(a).eigenvalues) + L.svdvals(a)

    a = space.put(matrices((3, 4, 4)))
    expected = program(a)
    for transformed in (
        torch.compile(program, backend="aot_eager", fullgraph=True),
        torch.vmap(program),
    ):
        with installed() as calls:
            torch.testing.assert_close(transformed(a), expected)
        assert {call.operation for call in calls if call.taken} >= {"eigh", "svd"}


def test_a_capture_skips_the_check_that_waits(space):
    if space.device == "cpu":
        pytest.skip("a CPU has no graphs")
    a = space.put(matrices((4, 8, 8)))
    with installed():
        expected = L.svdvals(2 * a)
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            s = L.svdvals(a)
    a *= 2
    graph.replay()
    assert torch.equal(s, expected)


def test_a_kernel_is_not_traced_when_its_caller_is_skipped(space):
    graphs, a = [], space.put(matrices((3, 4, 4)))

    def backend(graph, _):
        graphs.append(graph)
        return graph

    skipped = torch.compiler.disable(lambda a: L.lu(a).U, recursive=False)
    with installed() as calls:
        torch.compile(lambda a: skipped(a), backend=backend)(a)
    assert [call.taken for call in calls] == [True]
    assert not graphs


@pytest.mark.parametrize("n", [2, 40, 300])
def test_a_loss_may_mask_out_the_cholesky_factors_that_failed(space, n):
    def outcome(put):
        a = put(np.tile(np.eye(n) + 0.5, (2, 1, 1)))
        a[1, n // 2, n // 2] = -1
        factor, info = L.cholesky_ex(a.requires_grad_())
        (gradient,) = torch.autograd.grad(factor[info == 0].sum(), a)
        assert factor.isfinite().all()
        return factor[:, : n // 2, : n // 2], info, gradient

    expected = outcome(torch.tensor)  # on a GPU, PyTorch's own factor has NaN
    with installed() as calls:
        torch.testing.assert_close(outcome(space.put), expected, check_device=False)
    assert space.device == "cpu" or all(call.taken for call in calls)
