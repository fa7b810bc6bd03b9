"""What is particular to CuPy: streams and graphs."""

import pytest
from answers import assert_same_bits, check, fetch, matrices
from spaces import only

import shoal
from shoal import linalg

cupy = pytest.importorskip("cupy")

# The larger needs a workspace.
pytestmark = [only("cupy-gpu"), pytest.mark.parametrize("n", [8, 130])]


def test_work_is_ordered_on_the_current_stream(space, n):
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
            outputs = fetch(space, linalg.eig(x))
    check("eig", a, outputs)


def test_a_graph_is_replayed_on_new_data(space, n):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = space.put(matrices((4, n, n), "complex128"))
        stream.synchronize()
        stream.begin_capture()
        result = linalg.eig(x)
        graph = stream.end_capture()
        # The pool would put this in the graph's workspace, had that been freed.
        bystander = cupy.zeros(max(shoal.explain(linalg.eig, x).workspace_bytes, 1), "uint8")
        for seed in (1, 2):
            x[...] = space.put(matrices(x.shape, "complex128", seed))
            graph.launch(stream)
            assert_same_bits(space, result, linalg.eig(x))
        assert not space.get(bystander).any()
