"""PyTorch's own functions running shoal's kernels, held against its own."""

import contextlib
import sys
import weakref
from collections import Counter
from functools import partial
from unittest import mock

import numpy as np
import pytest
from answers import as_list, matrices
from spaces import only

from shoal import _ledger, _planning
from shoal._frameworks import eager
from shoal._native import Device

torch = pytest.importorskip("torch")
shoal_torch = pytest.importorskip("shoal.torch")
L = torch.linalg

pytestmark = only("torch-cpu", "torch-gpu")


@contextlib.contextmanager
def installed(*, counting=True, devices=("cpu", "cuda"), **options):
    """Gives the calls that are made meanwhile, if it is `counting` them as --report does."""
    shoal_torch.install(devices, **options)
    _ledger.entries = Counter() if counting else None
    try:
        yield _ledger.entries
    finally:
        _ledger.entries = None
        shoal_torch.uninstall()


def lu_solve(a, b, **options):
    return L.lu_solve(*L.lu_factor(a), b, **options)


def ldl_solve(a, b, **options):
    return L.ldl_solve(*L.ldl_factor(a), b, **options)


SQUARE, TALL = (2, 4, 4), (2, 5, 3)
CALLS = {
    "eig": (L.eig, SQUARE),
    "eigvals": (L.eigvals, SQUARE),
    "eigh": (partial(L.eigh, UPLO="U"), SQUARE),
    "eigvalsh": (L.eigvalsh, SQUARE),
    "svd": (partial(L.svd, full_matrices=False), TALL),
    "svdvals": (L.svdvals, TALL),
    "qr": (L.qr, TALL),
    "qr-complete": (partial(L.qr, mode="complete"), (2, 3, 5)),
    "qr-r": (partial(L.qr, mode="r"), TALL),
    "geqrf": (torch.geqrf, TALL),
    "householder_product": (L.householder_product, TALL, (2, 2)),
    "ormqr": (partial(torch.ormqr, transpose=True), TALL, (2, 3), (2, 5, 2)),
    "ormqr-right": (partial(torch.ormqr, left=False), TALL, (2, 3), (2, 4, 5)),
    "lstsq": (L.lstsq, TALL, (2, 5, 2)),
    "lstsq-vectors": (partial(L.lstsq, driver="gels"), TALL, (2, 5)),
    "lstsq-wide": (partial(L.lstsq, driver="gels"), (2, 3, 5), (1, 3, 2)),
    "matrix_exp": (L.matrix_exp, SQUARE),
    "triangular_solve": (partial(torch.triangular_solve, transpose=True), (3, 1, 4, 2), SQUARE),
    "cholesky-older": (partial(torch.cholesky, upper=True), SQUARE),
    "cholesky": (partial(L.cholesky, upper=True), SQUARE),
    "cholesky_ex": (L.cholesky_ex, SQUARE),
    "cholesky_solve": (torch.cholesky_solve, (3, 1, 4, 2), SQUARE),
    "cholesky_inverse": (torch.cholesky_inverse, SQUARE),
    "lu": (L.lu, TALL),
    "lu_factor_ex": (L.lu_factor_ex, TALL),
    "lu_solve": (partial(lu_solve, adjoint=True), (4, 4), (2, 4, 3)),
    "lu_solve-right": (partial(lu_solve, left=False, adjoint=True), SQUARE, (3, 4)),
    "ldl_factor_ex": (L.ldl_factor_ex, SQUARE),
    "ldl_solve": (ldl_solve, SQUARE, (4, 3)),
    "solve": (L.solve, SQUARE, (2, 4, 3)),
    "solve-vectors": (L.solve, SQUARE, (2, 4)),
    "solve-shared": (L.solve_ex, (4, 4), (3, 4, 1)),
    "solve-right": (partial(L.solve, left=False), SQUARE, (3, 4)),
    "solve_triangular": (partial(L.solve_triangular, upper=True), (4, 4), (2, 4, 1)),
    "solve_triangular-right": (
        partial(L.solve_triangular, upper=False, left=False),
        SQUARE,
        (3, 4),
    ),
    "inv": (L.inv_ex, SQUARE),
    "det": (L.det, SQUARE),
    "slogdet": (L.slogdet, SQUARE),
}
DIFFERENTIABLE = [name for name in CALLS if not name.startswith(("geqrf", "qr-r", "ldl"))]
REVERSE_ONLY = "ormqr", "ormqr-right", "cholesky-older", "triangular_solve"
each_call = pytest.mark.parametrize("name", CALLS)


def operands(space, name, dtype):
    made = [space.put(matrices(shape, dtype, i)) for i, shape in enumerate(CALLS[name][1:])]
    if name.startswith("cholesky"):
        made[-1] = made[-1] @ made[-1].mH + torch.eye(4, device=made[-1].device)
    return made


def invariant(name, results):
    """What does not depend on the order of eigenvalues, or on the phases of vectors."""
    if name in ("eig", "eigvals"):
        return [(x**2 if x.ndim == 2 else x.abs()).sum(-1) for x in results]
    return [x.abs() for x in results] if name in ("eigh", "svd") else results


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


def test_a_repeated_call_sees_every_change_in_its_arguments(space):
    a, b = (space.put(matrices(shape, "complex128")) for shape in ((2, 4, 4), (2, 4, 3)))
    changes = torch.conj, torch._neg_view, lambda a: a.mT, lambda a: a[1:], torch.clone
    cases = [(change(a), upper) for change in changes for upper in (False, True)]
    expected = [L.solve_triangular(changed, b, upper=upper) for changed, upper in cases]
    with installed() as calls:
        for scale in 1, 2:
            for (changed, upper), x in zip(cases, expected, strict=True):
                found = L.solve_triangular(changed, scale * b, upper=upper)
                torch.testing.assert_close(found, scale * x)
    assert {call.taken for call in calls} == {True}


@each_call
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_a_repeated_call_plans_nothing_and_has_pytorchs_results(space, name, dtype):
    function, first = CALLS[name][0], operands(space, name, dtype)
    second = [2 * a for a in first]
    expected = as_list(function(*second))
    with installed() as calls:
        function(*first)
        with mock.patch.object(_planning, "plan", wraps=_planning.plan) as plan:
            results = as_list(function(*second))
    assert not plan.called
    assert {(call.taken, count) for call, count in calls.items()} == {(True, 2)}
    assert [x.stride() for x in results] == [x.stride() for x in expected]
    torch.testing.assert_close(
        invariant(name, results), invariant(name, expected), rtol=1e-9, atol=1e-9
    )


@each_call
def test_the_cache_keeps_no_tensor_alive(space, name):
    eager.forget_plans()  # so that this call is the one that is prepared
    with installed():
        tensors = operands(space, name, "float64")
        tensors += as_list(CALLS[name][0](*tensors))
    references = [*map(weakref.ref, tensors)]
    del tensors
    assert all(reference() is None for reference in references)


def functions_run_by(call):
    """The Python functions, by name."""
    names, old = [], sys.getprofile()
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    try:
        call()
    finally:
        sys.setprofile(old)
    return names


def test_a_report_counts_repeated_calls_on_the_path_that_runs_without_it(space):
    call = partial(L.inv_ex, space.put(matrices((2, 3, 3))))
    with installed(counting=False):
        call()
        unobserved = functions_run_by(call)
    with installed() as calls, mock.patch.object(_planning, "plan", wraps=_planning.plan) as plan:
        observed = [functions_run_by(call) for _ in range(3)]
    assert not plan.called
    assert unobserved
    assert [names[: len(unobserved)] for names in observed] == [unobserved] * 3
    assert calls == {("torch", "inv", "float64", ((2, 3, 3),), True, "native"): 3}


def test_a_repeated_call_skips_no_check_of_values(space):
    a = space.put(matrices((3, 3)))
    with installed():
        L.inv_ex(a, check_errors=True)
        with pytest.raises(L.LinAlgError, match="singular"):
            L.inv_ex(0 * a, check_errors=True)
        if space.device == "cpu":
            lu, pivots = L.lu_factor(a)
            L.lu_solve(lu, pivots, a)
            with pytest.raises(RuntimeError, match="ivots given to lu_solve must"):
                L.lu_solve(lu, pivots + 3, a)


def test_a_repeated_call_follows_the_environment(space, monkeypatch):
    a = space.put(matrices((3, 3)))
    with installed() as calls:
        for backend in "native", "vendor", "native", "vendor", "native":
            monkeypatch.setenv("SHOAL_BACKEND", backend)
            L.svdvals(a)
    assert {call.how: count for call, count in calls.items()} == {"native": 3, "vendor": 2}


def test_a_repeated_call_asks_each_time_whether_it_is_captured(space, monkeypatch, request):
    """On a CPU, with the question and its answer put in."""
    if space.device != "cpu":
        pytest.skip("a GPU has captures of its own")
    a, framework = space.put(matrices((3, 3))), shoal_torch._eager.PLAIN
    eager.forget_plans()
    request.addfinalizer(eager.forget_plans)
    monkeypatch.setenv("SHOAL_BACKEND", "vendor")
    monkeypatch.setattr(_planning, "may_wait", lambda *_: True)
    route_now = framework.route_now
    monkeypatch.setattr(framework, "route_now", lambda f, r, _: route_now(f, r, Device("cuda")))
    with installed() as calls, mock.patch.object(_planning, "plan", wraps=_planning.plan) as plan:
        for capturing, plans in (True, 1), (False, 2), (True, 2), (False, 2), (True, 2):
            monkeypatch.setattr(framework, "is_capturing", lambda _, now=capturing: now)
            L.svdvals(a)
            assert plan.call_count == plans
    assert {call.how: count for call, count in calls.items()} == {"native": 3, "vendor": 2}


def test_a_repeated_call_that_runs_out_of_memory_is_left(space):
    a = space.put(matrices((3, 3)))
    with installed() as calls:
        expected = L.inv(a)
        with (
            mock.patch.object(torch, "empty_strided", side_effect=torch.OutOfMemoryError),
            mock.patch.object(shoal_torch._eager, "current_gpu", return_value=-1),
        ):
            torch.testing.assert_close(L.inv(a), expected)
        L.inv(a)
    assert {call.taken: count for call, count in calls.items()} == {True: 2, False: 1}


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
