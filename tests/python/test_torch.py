"""What is particular to PyTorch's tensors: streams, graphs and private names."""

import numpy as np
import pytest
from answers import FACTORIZATIONS, assert_same_bits, call, check, fetch, matrices
from direct import each_case
from spaces import only

import shoal
from shoal import linalg

torch = pytest.importorskip("torch")
internals = pytest.importorskip("shoal.torch")._internals
FRAMEWORK = pytest.importorskip("shoal.torch._tensors").FRAMEWORK

# The larger needs a workspace.
sizes = pytest.mark.parametrize("n", [8, 130])
each_factorization = pytest.mark.parametrize("name", FACTORIZATIONS)


def test_a_tangent_is_never_dropped_in_silence():
    x = torch.from_numpy(matrices((3, 3)))
    forward = torch.autograd.forward_ad
    with forward.dual_level(), pytest.raises(NotImplementedError, match="tangent"):
        linalg.eig(forward.make_dual(x.detach(), torch.ones_like(x)))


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


@only("torch-cpu", "torch-gpu")
def test_a_repeated_call_sees_every_change_in_its_operand(space, monkeypatch):
    a = space.put(matrices((3, 4, 4), "complex64"))
    expected = linalg.inv(a)
    with monkeypatch.context() as patch:
        patch.setattr(type(FRAMEWORK), "call", None)  # so only a repeat can answer
        torch.testing.assert_close(linalg.inv(2 * a), expected / 2)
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
