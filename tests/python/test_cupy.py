"""What is particular to CuPy: streams and graphs."""

import pytest
from answers import FACTORIZATIONS, assert_same_bits, call, check, fetch, matrices
from direct import each_case
from spaces import only

import shoal
from shoal import linalg

cupy = pytest.importorskip("cupy")

pytestmark = only("cupy-gpu")
each_factorization = pytest.mark.parametrize("name", FACTORIZATIONS)
# The larger needs a workspace.
sizes = pytest.mark.parametrize("n", [8, 130])


@sizes
@each_factorization
def test_work_is_ordered_on_the_current_stream(space, name, n):
    a = matrices((4, n, n), "complex128")
    source, ballast = space.put(a), cupy.ones(2**26)
    x = cupy.zeros_like(source)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        for _ in range(2):  # the first round loads kernels and fills the pool, which may wait
            x.fill(0)
            cupy.cuda.Device().synchronize()
            for _ in range(50):
                ballast += 1  # any other stream would get to x while it is still zero
            x[...] = source
            outputs = fetch(space, call(name, x))
    check(name, a, outputs)


@sizes
@each_factorization
def test_a_graph_is_replayed_on_new_data(space, name, n):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = space.put(matrices((4, n, n), "complex128"))
        call(name, x, backend="native")  # so that the graph has cuBLAS's products too
        stream.synchronize()
        stream.begin_capture()
        result = call(name, x)
        graph = stream.end_capture()
        # The pool would put this in the graph's workspace, had that been freed.
        workspace_bytes = shoal.explain(getattr(linalg, name), x, backend="native").workspace_bytes
        bystander = cupy.zeros(max(workspace_bytes, 1), "uint8")
        for seed in (1, 2):
            x[...] = space.put(matrices(x.shape, "complex128", seed))
            graph.launch(stream)
            assert_same_bits(space, result, call(name, x, backend="native"))
        assert not space.get(bystander).any()


def test_a_capture_of_one_large_matrix_takes_the_native_route(space):
    g = matrices((1, 2048, 2048), "float32")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = space.put(g + g.mT) + 400 * cupy.eye(2048, dtype="float32")
        stream.synchronize()
        stream.begin_capture()
        explanation, factor = shoal.explain(linalg.cholesky, x), linalg.cholesky(x)
        stream.end_capture().launch(stream)
        assert explanation.route == "native"
        expected = space.get(linalg.cholesky(x))
        assert abs(space.get(factor) - expected).max() < 1e-4 * abs(expected).max()


@each_case("qr pinned", "cholesky", "lu_solve", "solve several", "lstsq", "eigh")
def test_a_graph_of_a_direct_method_is_replayed_on_new_data(space, case):
    old, new = zip(*case.operands([(2, 1)] * (len(case.makers) - 1) + [(2, 3)]), strict=True)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        arrays = [space.put(a) for a in old]
        case.function(*arrays)  # CuPy compiles its copies at first use
        stream.synchronize()
        stream.begin_capture()
        result = case.function(*arrays)
        graph = stream.end_capture()
        for x, a in zip(arrays, new, strict=True):
            x[...] = space.put(a)
        graph.launch(stream)
        case.check(space, new, result)


@pytest.mark.parametrize("n", [3, 8])
@pytest.mark.parametrize("name", ["eigh", "svd"])
def test_arrays_of_more_than_2_to_the_31_elements(space, request, name, n):
    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    if cupy.cuda.Device().mem_info[0] < 40 * 2**30:
        pytest.skip("needs 40 GiB of free GPU memory")
    request.addfinalizer(pool.free_all_blocks)
    a = matrices((101, n, n), "float32")
    x = cupy.empty((2**31 // a.size + 2, *a.shape), "float32")
    x[...] = space.put(a)
    samples = [space.get(output[::-997].copy()) for output in call(name, x)]  # from the last back
    check(name, a, [sample[0] for sample in samples])
    assert all((sample == sample[0]).all() for sample in samples)
