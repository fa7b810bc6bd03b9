"""What is particular to PyTorch's tensors: streams, graphs and private names."""

from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from answers import FACTORIZATIONS, assert_same_bits, call, check, fetch, matrices
from direct import each_case
from spaces import only

import shoal
from shoal import _planning, linalg
from shoal._frameworks import cache, eager

torch = pytest.importorskip("torch")
internals = pytest.importorskip("shoal.torch")._internals

# The larger needs a workspace.
sizes = pytest.mark.parametrize("n", [8, 130])
each_factorization = pytest.mark.parametrize("name", FACTORIZATIONS)


def test_tensors_that_shoal_cannot_read():
    with pytest.raises(TypeError, match=r"^eig: expected a dense tensor, got torch\.sparse_coo"):
        linalg.eig(torch.eye(2).to_sparse())
    with pytest.raises(TypeError, match="got bfloat16"):
        linalg.eig(torch.eye(2, dtype=torch.bfloat16))
    with pytest.raises(ValueError, match="got one on meta"):
        linalg.eig(torch.eye(2, device="meta"))


def test_the_default_device_does_not_move_the_results():
    x = torch.eye(2)
    with torch.device("meta"):
        assert linalg.eigvals(x).device == x.device


@only("torch-gpu")
def test_the_private_stream_query_agrees_with_the_public_one(space):
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        assert internals.current_stream(0) == stream.cuda_stream


@only("torch-gpu")
def test_the_private_allocation_agrees_with_the_public_one(space):
    assert internals.current_gpu() == torch.cuda.current_device()
    x = space.put(matrices((2, 1, 3, 3)))
    for result in linalg.inv(x), linalg.det(x[0, 0]), linalg.inv(x[:, :0]):
        public = torch.empty(result.shape, dtype=x.dtype, device=x.device)
        assert (result.stride(), result.device) == (public.stride(), public.device)
    assert linalg.inv(x).requires_grad_().sum().grad_fn is not None
    with torch.inference_mode():
        assert linalg.inv(x).is_inference()


def test_the_private_queries_see_what_watches_a_call():
    seen = []

    def look(x):
        queries = (
            internals.transforms_are_active,
            internals.dispatch_modes,
            internals.is_jit_tracing,
        )
        seen.append([bool(query()) for query in queries])
        return x + 1

    x = torch.ones(2)
    look(x), torch.vmap(look)(x)
    with pytest.importorskip("torch.utils.flop_counter").FlopCounterMode(display=False):
        look(x)
    assert seen == [[False, False, False], [True, False, False], [False, True, False]]
    if hasattr(torch.jit, "trace"):  # gone by 2.16
        torch.jit.trace(look, x, check_trace=False)
        assert seen[3:] == [[False, False, True]]


def test_the_private_queries_see_what_differentiates_a_call():
    seen, x, func = [], torch.ones(2), torch.func

    def look(x):
        seen.append((internals.differentiating_levels(), internals.is_recorded(x)))
        return x.sum()

    look(x), func.hessian(look)(x), func.jacfwd(func.jacfwd(look))(x)
    torch.vmap(look)(x.requires_grad_())
    assert seen == [(0, False), (2, True), (2, False), (0, True)]


def test_the_private_names_strip_a_tangent_and_restore_the_forward_mode():
    x, forward = torch.ones(2, 3), torch.autograd.forward_ad
    with forward.dual_level():
        dual = forward.make_dual(x, x)
        primal, tangent = forward.unpack_dual(torch.vmap(internals.primal, 1, 1)(dual))
        assert primal.equal(x)
        assert tangent is None
        for enabled in False, True:
            with internals.forward_mode(enabled):
                doubled = 2 * dual
            assert (forward.unpack_dual(doubled).tangent is not None) == enabled


def test_the_private_names_open_and_close_a_batch_of_cotangents():
    def hook(g):
        assert internals.is_batch_of_cotangents(g)
        level, (opened, plain, absent), axes = internals.open_batches([g, x, None])
        assert (opened.shape, plain is x, absent, axes) == ((3, 2), True, None, [0, None, None])
        return internals.close_batch(5 * opened, level)

    x, batch = torch.ones(2, requires_grad=True), torch.arange(6.0).view(3, 2)
    (y := x.clone()).register_hook(hook)
    assert torch.autograd.grad(y, x, batch, is_grads_batched=True)[0].equal(5 * batch)


def test_the_private_names_see_and_suspend_autocast():
    x = torch.eye(2)
    assert not internals.autocast_is_active()
    with torch.autocast("cpu"):
        assert internals.autocast_is_active()
        with internals.without_autocast():
            assert (x @ x).dtype == torch.float32
        assert (x @ x).dtype == torch.bfloat16


def test_the_private_query_sees_a_tensor_that_outlives_its_transformation():
    kept = []
    torch.func.grad(lambda x: kept.append(x) or x.sum())(torch.ones(2))
    assert not internals.has_storage(kept[0])
    assert internals.has_storage(torch.ones(2))


def test_the_private_names_see_and_suspend_a_function_mode():
    assert not internals.function_modes_are_active()
    with torch.device("meta"):
        assert internals.function_modes_are_active()
        with internals.without_function_modes():
            assert torch.empty(1).is_cpu
        assert torch.empty(1).is_meta


def test_the_private_mark_is_what_the_public_decorator_leaves():
    ours, theirs = (lambda: 0), torch.compiler.assume_constant_result(lambda: 0)
    internals.mark_as_constant(ours)
    assert vars(ours) == vars(theirs)


def test_the_private_schema_names_the_arguments_for_results():
    assert internals.out_arguments("linalg_qr.out") == ["Q", "R"]
    assert internals.out_arguments("linalg_qr") == []


def test_the_private_dual_level_follows_the_public_one():
    forward = torch.autograd.forward_ad
    with forward.dual_level() as level:
        assert forward._current_level == level >= 0
    assert forward._current_level < 0


@only("torch-gpu")
@sizes
@each_factorization
def test_work_is_ordered_on_the_current_stream(space, name, n):
    a = matrices((4, n, n), "complex128")
    source, ballast = space.put(a), torch.ones(8192, 8192, device="cuda")
    x = torch.zeros_like(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(2):  # the first round loads kernels and fills the pool, which may wait
            x.zero_()
            torch.cuda.synchronize()
            torch.mm(ballast, ballast)  # any other stream would get to x while it is still zero
            outputs = fetch(space, call(name, x.copy_(source)))
    check(name, a, outputs)


@only("torch-gpu")
@sizes
@each_factorization
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x.conj()], ids=["in place", "copied"])
def test_a_graph_is_replayed_on_new_data(space, name, n, view):
    x = space.put(matrices((4, n, n), "complex128"))
    call(name, x, backend="native")  # so that the graph has cuBLAS's products too
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result, info = call(name, view(x), return_info=True)
    for seed in (1, 2):
        a = matrices(x.shape, "complex128", seed)
        a[seed, 0, 0] = float("nan")
        x.copy_(space.put(a))
        graph.replay()
        assert info.tolist() == [-(k == seed) for k in range(4)]
        assert_same_bits(space, result, call(name, view(x), backend="native"))


@only("torch-gpu")
def test_a_capture_avoids_the_routes_that_wait(space, monkeypatch):
    monkeypatch.setenv("SHOAL_BACKEND", "vendor")
    a = matrices((1, 200, 200))
    x = space.put(np.zeros_like(a))
    for _ in range(2):  # before and after the vendor's plan is made
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            assert shoal.explain(linalg.svd, x).route == "native"
            with pytest.raises(RuntimeError, match=r"^svd: the vendor route cannot be captured"):
                linalg.svd(x, backend="vendor")
            result = call("svd", x)
        call("svd", x)
    x.copy_(space.put(a))
    graph.replay()
    check("svd", a, fetch(space, result))


@only("torch-gpu")
@each_case()
def test_a_graph_of_a_direct_method_is_replayed_on_new_data(space, case):
    old, new = zip(*case.operands([(2, 1)] * (len(case.makers) - 1) + [(2, 3)]), strict=True)
    arrays = [space.put(a) for a in old]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = case.function(*arrays)
    for x, a in zip(arrays, new, strict=True):
        x.copy_(space.put(a))
    graph.replay()
    case.check(space, new, result)


@pytest.fixture
def plan():
    """Counts the plans that are made, starting from an empty cache."""
    eager.forget_plans()
    with mock.patch.object(_planning, "plan", wraps=_planning.plan) as counting:
        yield counting


@only("torch-cpu", "torch-gpu")
def test_a_repeated_call_sees_every_change_in_its_operand(space, plan):
    a = space.put(matrices((3, 4, 4), "complex64"))
    expected = linalg.inv(a)
    torch.testing.assert_close(linalg.inv(2 * a), expected / 2)
    assert plan.call_count == 1
    for change in torch.conj, torch._neg_view, lambda a: a.mT, lambda a: a[1:]:
        torch.testing.assert_close(linalg.inv(change(a)), change(expected))
        linalg.inv(a)
    assert linalg.inv(a.to(torch.complex128)).dtype == torch.complex128
    a.requires_grad_()
    with torch.no_grad():
        assert not linalg.inv(a).requires_grad
    assert linalg.inv(a).requires_grad


def test_a_repeated_call_copies_what_is_misaligned():
    a = torch.eye(2, dtype=torch.float64)
    shifted = torch.frombuffer(bytearray(b"1234" + a.numpy().tobytes()), dtype=a.dtype, offset=4)
    for operand in a, shifted.view(2, 2), a:
        assert linalg.det(operand) == 1


@only("torch-cpu", "torch-gpu")
def test_each_layout_is_planned_once(space, plan):
    a, b = (space.put(matrices((6, 4, 4), "complex64", seed)) for seed in (0, 1))
    pairs = [(a, a), (a, b.conj()), (a.mT, b), (a[::2], b[:3]), (a[:2, None], b[:3, :, :1])]
    pairs += [(a[:count], b[:count]) for count in range(1, 6)]
    for x, y in pairs * 3:
        torch.testing.assert_close(
            linalg.solve(x, y), torch.linalg.solve(x, y), atol=1e-3, rtol=1e-3
        )
    assert plan.call_count == len(pairs)


def test_a_repeated_call_still_sees_a_tangent():
    x, forward = torch.eye(3), torch.autograd.forward_ad
    linalg.inv(x)
    with forward.dual_level():
        assert linalg.inv(x).equal(x)
        assert forward.unpack_dual(linalg.inv(forward.make_dual(x.clone(), x))).tangent.equal(-x)


def test_the_cache_is_bounded(plan, monkeypatch):
    monkeypatch.setattr(cache, "CAPACITY", 4)
    for n in 1, 2, 3, 4, 1:
        linalg.det(torch.eye(n))
    assert plan.call_count == 4
    for n in 5, 1:
        linalg.det(torch.eye(n))
    assert plan.call_count == 6


def test_threads_share_a_cache_that_overflows(monkeypatch):
    monkeypatch.setattr(cache, "CAPACITY", 4)
    orders = [*range(1, 8)] * 40
    with ThreadPoolExecutor(4) as pool:
        found = [*pool.map(lambda n: linalg.det(2 * torch.eye(n)).item(), orders)]
    assert found == [2**n for n in orders]
