"""shoal.grouped gives what a loop gives, on every kind of array."""

import numpy as np
import pytest
import spaces

import shoal
from shoal import _native, linalg
from shoal._frameworks.cache import CACHE

SIZES = [5, 7, 0, 3, 7, 12, 1]


def definite(sizes=SIZES, dtype="float64"):
    rng = np.random.default_rng(0)
    halves = [rng.standard_normal((n, n)) for n in sizes]
    return [(g @ g.T + np.diag(np.arange(1, len(g) + 1))).astype(dtype) for g in halves]


def sides(shape):
    return [np.random.default_rng(n).standard_normal(shape(n)) for n in SIZES]


def leaves(result):
    if isinstance(result, tuple | list):
        return [leaf for part in result for leaf in leaves(part)]
    return [result]


def assert_like(found, expected, get=np.asarray):
    assert [type(each) is tuple for each in found] == [type(each) is tuple for each in expected]
    for x, y in zip(map(get, leaves(found)), leaves(expected), strict=True):
        assert (x.shape, x.dtype) == (y.shape, y.dtype)
        np.testing.assert_allclose(x, y, atol=1e-4 if x.dtype == "float32" else 1e-11, rtol=1e-5)


@pytest.fixture
def groups(monkeypatch):
    """The numbers of members and of batches, for each group that the core has planned eagerly."""
    planned = []
    CACHE.clear()

    def spy(module):
        make = module.Group

        def group(members, ordinal):
            planned.append((len(members), len(made := make(members, ordinal))))
            return made

        monkeypatch.setattr(module, "Group", group)

    for platform in {each.device.partition(":")[0] for each in shoal.system().devices}:
        spy(_native.module(platform))
    return planned


CALLS = {
    "eigh": (linalg.eigh, [definite()], {"UPLO": "U", "return_info": True}),
    "eigh of two": (linalg.eigh, [definite(), [np.diag(np.arange(1.0, n + 1)) for n in SIZES]], {}),
    "qr": (linalg.qr, [sides(lambda n: (2, n + 2, n))], {}),
    "solve": (linalg.solve, [definite(), sides(lambda n: n)], {}),
}


@pytest.mark.parametrize("name", CALLS)
def test_every_kind_of_array_gets_the_results_of_a_loop(space, name, groups):
    fn, lists, options = CALLS[name]
    given = [[space.put(a) for a in arrays] for arrays in lists]
    found = shoal.grouped(fn, *given, **options)
    assert_like(found, [fn(*arrays, **options) for arrays in zip(*lists, strict=True)], space.get)
    assert all(space.place(x) == space.place(given[0][0]) for x in leaves(found))
    if "jax" not in type(given[0][0]).__module__:
        ((members, batches),) = groups
        assert batches < members == len(SIZES)


@spaces.only("numpy", "torch-gpu")
def test_every_function_is_served(space):
    a, b, off = definite(), sides(lambda n: (n, 2)), sides(lambda n: n)
    lu, pivots = zip(*map(linalg.lu_factor, a), strict=True)
    packed, tau = zip(*(linalg.qr(each, mode="raw") for each in a), strict=True)
    arguments = {
        "solve cho_solve lstsq": ([a, b], {}),
        "solve_triangular": ([a, b], {"lower": True}),
        "lu_solve": ([lu, pivots, b], {}),
        "ldl_solve": ([*zip(*map(linalg.ldl_factor, a), strict=True), b], {}),
        "householder_product": ([packed, tau], {}),
        "apply_q": ([packed, tau, b], {}),
        "pivots_to_permutation": ([pivots], {}),
        "tridiagonal_solve": ([off, [9 + np.diag(x) for x in a], off, b], {}),
        "powmh": ([a], {"p": -0.25}),
        "funmh": ([a], {"f": lambda w: 1 / w}),
        "expm": ([[x / 16 for x in a]], {}),
        "solve_sylvester": ([a, a, a], {}),
        "solve_continuous_lyapunov solve_discrete_lyapunov": ([[x + 1 for x in a], a], {}),
        "eig eigvals schur": ([[np.triu(x) for x in a]], {}),
    }
    special = {name: given for names, given in arguments.items() for name in names.split()}
    for name in linalg.__all__:
        if not isinstance(fn := getattr(linalg, name), type):
            lists, options = special.get(name, ([a], {}))
            found = shoal.grouped(fn, *([*map(space.put, each)] for each in lists), **options)
            expected = [fn(*arrays, **options) for arrays in zip(*lists, strict=True)]
            assert_like(found, expected, space.get)


def test_members_may_differ_in_dtype_layout_and_parameters():
    a, b, c = definite([4, 6, 6])
    misaligned = np.frombuffer(b"." + c.tobytes(), offset=1).reshape(6, 6)
    for last in c, misaligned:
        arrays = [a.astype("float32"), b[::-1, ::-1], b.T, [[4, 1], [1, 3]], np.stack([c, b]), last]
        powers = [0.5, -0.25, -0.25, 2, 0.5, 0.5]
        assert_like(
            shoal.grouped(linalg.powmh, arrays, powers), [*map(linalg.powmh, arrays, powers)]
        )
        assert_like(shoal.grouped(linalg.inv, arrays), [*map(linalg.inv, arrays)])
    assert_like(
        shoal.grouped(linalg.solve, [b, c], [np.ones((9, 6, 1))] * 2, backend="vendor"),
        [linalg.solve(x, np.ones((9, 6, 1))) for x in (b, c)],
    )
    assert shoal.grouped(linalg.inv, []) == []


def test_a_failure_stays_with_its_member(space):
    arrays = definite([6, 6, 7])
    arrays[1][2, 2] = -1
    found = shoal.grouped(linalg.cholesky, map(space.put, arrays), return_info=True)
    assert [int(space.get(info)) for _, info in found] == [0, 3, 0]
    assert [bool(np.isnan(space.get(x)).any()) for x, _ in found] == [False, True, False]


@pytest.mark.parametrize(
    ("arguments", "error", "text"),
    [
        ((np.linalg.inv, [np.eye(2)]), TypeError, "a function of shoal.linalg"),
        ((linalg.inv,), ValueError, "got none"),
        ((linalg.inv, 3), TypeError, "expected lists, got int"),
        ((linalg.solve, [np.eye(2)] * 2, [np.ones(2)]), ValueError, "lengths 2 and 1"),
        ((linalg.inv, [np.eye(2), np.ones((2, 3))]), ValueError, "inv: expected a square.*2x3"),
    ],
)
def test_misuse_is_named(arguments, error, text):
    with pytest.raises(error, match=text):
        shoal.grouped(*arguments)


def loss(apply, a, b):
    """`apply` is shoal.grouped or a loop."""
    return sum(
        (x * x).sum() + w[0]
        for x, w in zip(apply(linalg.solve, a, b), apply(linalg.eigvalsh, a), strict=True)
    )


def loop(fn, *lists):
    return [*map(fn, *lists)]


def small_problem(space):
    a = definite([5, 6, 5])
    a[2] += 1
    return [*map(space.put, a)], [space.put(x[0]) for x in a[::-1]]


@spaces.only("jax-cpu", "jax-gpu")
def test_jax_makes_one_call_and_has_derivatives(jax, space):
    a, b = small_problem(space)
    solve = jax.jit(lambda a, b: shoal.grouped(linalg.solve, a, b))
    assert solve.lower(a, b).as_text().count("custom_call @shoal") == 1
    twice = [jax.numpy.stack([x, 2 * x]) for x in b]
    assert_like(jax.vmap(solve, (None, 0))(a, twice), [np.stack([x, 2 * x]) for x in solve(a, b)])
    found, expected = (
        jax.jit(jax.grad(loss, (1, 2)), static_argnums=0)(apply, a, b)
        for apply in (shoal.grouped, loop)
    )
    assert_like(found, jax.tree.map(np.asarray, expected))


def test_a_sharded_batch_stays_sharded(jax):
    mesh = jax.sharding.Mesh(np.array(jax.devices("cpu")), "batch")
    sharding = jax.NamedSharding(mesh, jax.P("batch"))
    stacks = [np.stack(definite([n] * mesh.size)) for n in (3, 5, 3)]
    invert = jax.jit(lambda a: shoal.grouped(linalg.inv, a))
    sharded = jax.device_put(stacks, sharding)
    assert "all-gather" not in invert.lower(sharded).compile().as_text()
    assert_like(invert(sharded), [*map(np.linalg.inv, stacks)])


@spaces.only("torch-cpu", "torch-gpu")
def test_pytorch_compiles_one_op_and_has_derivatives(space, groups):
    torch = pytest.importorskip("torch")
    a, b = small_problem(space)
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(shoal.grouped, a, b), loss(loop, a, b))
    assert [members for members, _ in groups] == [3, 3]
    # A second call has the same layouts, and a third has others.
    for own in a, [x + 1 for x in a], [x.triu().mT for x in a]:
        assert_like(
            shoal.grouped(linalg.inv, own), [np.linalg.inv(space.get(x)) for x in own], space.get
        )
    assert len(groups) == 4
    given = [x.requires_grad_() for x in a + b]
    expected = torch.autograd.grad(loss(loop, a, b), given)
    for run in loss, compiled:
        torch.testing.assert_close(torch.autograd.grad(run(shoal.grouped, a, b), given), expected)


@spaces.only("torch-gpu")
def test_the_work_is_on_the_callers_stream_and_can_be_captured(space, groups):
    torch = pytest.importorskip("torch")
    hosts = definite([5, 20, 30, 60, 300, 600], "float32")
    arrays, stream = [torch.zeros_like(space.put(a)) for a in hosts], torch.cuda.Stream()
    sources, graph = [*map(space.put, hosts)], torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        replayed = shoal.grouped(linalg.cholesky, arrays)
    with torch.cuda.stream(stream):
        torch.cuda._sleep(10_000_000)  # so that a side stream that did not wait would read zeros
        torch._foreach_copy_(arrays, sources)
        found = [x.clone() for x in shoal.grouped(linalg.cholesky, arrays)]
        graph.replay()
    stream.synchronize()
    assert groups[0] == (6, 6)
    for results in found, replayed:
        assert_like(results, [*map(linalg.cholesky, hosts)], space.get)
