"""shoal.report() lists what was taken and what was left, and changes nothing else."""

import pickle
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest
import scipy.linalg
from drop_in import regular
from processes import run_python

import shoal
from shoal import _job, _ledger

ON_THE_CPU = "not installed on the CPU"
UNHOOKED = "not installed for this operation"


def outcomes(calls):
    return {each.operation: each.how for each in calls}


@pytest.fixture
def torch():
    adapter = pytest.importorskip("shoal.torch", exc_type=ImportError)
    yield sys.modules["torch"]
    adapter.uninstall()


def test_numpy_and_scipy():
    a, inv, solve = np.eye(3, dtype="float32") + 1, np.linalg.inv, scipy.linalg.solve
    with shoal.report() as calls:
        assert np.linalg.inv is inv  # __array_function__ goes by that
        assert pickle.loads(pickle.dumps(scipy.linalg.solve)) is scipy.linalg.solve
        for _ in range(2):
            inv(a)
        scipy.linalg.cho_solve(scipy.linalg.cho_factor(a), b=[1, 2, 3])
        scipy.linalg.pinvh(a)  # which calls others
        np.linalg.qr(a), np.linalg.solve(a, a[0]), scipy.linalg.norm(a), scipy.linalg.toeplitz(a)
        with pytest.raises(np.linalg.LinAlgError):
            np.linalg.cholesky(-a)
    inv(a)
    assert calls.left[0][:4] + calls.left[0][-1:] == ("numpy", "inv", "float32", ((3, 3),), 2)
    assert calls.left[2][:4] == ("scipy", "cho_solve", "float32", ((3, 3), (3,)))
    names = ["inv", "cho_factor", "cho_solve", "pinvh", "qr", "solve", "cholesky"]
    assert ([each.operation for each in calls], calls.taken) == (names, [])
    assert (scipy.linalg.solve, _ledger.entries) == (solve, None)


def test_the_functions_of_scipy_keep_their_identity():
    expm, code = scipy.linalg.expm, scipy.linalg.expm.__code__
    with shoal.report() as calls:
        inside = scipy.linalg.expm
        expm(np.eye(2))
        scipy.linalg.solve_lyapunov(np.eye(2), np.eye(2))
    assert pickle.loads(pickle.dumps(inside)) is inside is expm
    assert ([*outcomes(calls)], expm.__code__) == (["expm", "solve_continuous_lyapunov"], code)


def test_scipy_with_install_on_either_side():
    det, a = scipy.linalg.det, np.tile(np.eye(3), (999, 1, 1))
    code = det.__code__
    try:
        with shoal.report() as first:
            det(a)
            shoal.numpy.install()
            det(a)
        assert det.__code__ is not code
        with shoal.report() as second:
            det(a)
            shoal.numpy.uninstall()
            det(a)
    finally:
        shoal.numpy.uninstall()
    assert [(each.taken, each.times) for each in first] == [(False, 1), (True, 1)]
    assert [(each.taken, each.times) for each in second] == [(True, 1), (False, 1)]
    assert det.__code__ is code


def test_reports_overlap_and_see_other_threads():
    with shoal.report() as outer:
        with shoal.report() as inner:
            np.linalg.det(np.eye(2))
        with ThreadPoolExecutor() as pool:
            pool.submit(np.linalg.inv, np.eye(2))
    assert ([*outcomes(outer)], [*outcomes(inner)]) == (["det", "inv"], ["det"])


@pytest.mark.filterwarnings("ignore:.*is deprecated")
def test_every_solver_of_pytorch_is_seen_and_gives_the_same_bits(torch):
    la, a = torch.linalg, torch.eye(3) + 1
    lu, ldl, qr = la.lu_factor(a), la.ldl_factor(a), torch.geqrf(a)
    of_one = "cholesky det eig eigh eigvals inv ldl_factor lu lu_factor matrix_exp pinv qr svd"
    cases = {name: (getattr(la, name), a) for name in [*of_one.split(), "slogdet"]} | {
        "cholesky_inverse": (torch.cholesky_inverse, a),
        "cholesky_solve": (torch.cholesky_solve, a, a),
        "geqrf": (torch.geqrf, a),
        "householder_product": (la.householder_product, *qr),
        "ldl_solve": (la.ldl_solve, *ldl, a),
        "lstsq": (lambda: la.lstsq(a, a, driver="gels"),),
        "lu_solve": (la.lu_solve, *lu, a),
        "ormqr": (torch.ormqr, *qr, a),
        "solve": (la.solve, a, a),
        "solve_triangular": (lambda: la.solve_triangular(a, a, upper=True),),
        "triangular_solve": (torch.triangular_solve, a, a),
    }
    expected = [function(*operands) for function, *operands in cases.values()]
    with shoal.report() as calls:
        found = [function(*operands) for function, *operands in cases.values()]
        la.inv(a.to("meta"))
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    assert [(c.operation, c.how, c.times) for c in calls] == [(n, ON_THE_CPU, 1) for n in cases]


@pytest.mark.parametrize("installed_first", [True, False])
def test_pytorch_with_install_on_either_side(torch, installed_first):
    a = (torch.eye(3) + 1).requires_grad_()
    if installed_first:
        shoal.torch.install("cpu", ["inv", "lu_factor"])
    with shoal.report() as calls:
        shoal.torch.install("cpu", ["inv", "lu_factor"])
        torch.linalg.inv(a)
        torch.linalg.cholesky(a).sum().backward()
        torch.linalg.lu_factor(a.detach()[:0])
        with pytest.raises(torch.linalg.LinAlgError, match="not positive-definite"):
            torch.linalg.cholesky(-a)
    assert outcomes(calls.taken) == {"inv": "native"}
    left = {"cholesky": UNHOOKED, "solve_triangular": UNHOOKED, "lu_factor": "nothing to compute"}
    assert outcomes(calls.left) == left
    assert sum(each.times for each in calls if each.operation == "lu_factor") == 1
    with shoal.report() as calls:
        torch.linalg.inv(a)
        shoal.torch.uninstall()
        torch.linalg.inv(a)
    assert [each.how for each in calls] == ["native", ON_THE_CPU]


def test_jax_with_install_on_either_side(jax):
    adapter, linalg = pytest.importorskip("shoal.jax"), jax.lax.linalg

    def lowered(function):
        traced = jax.jit(function).trace(np.eye(3, dtype="float32"))
        return traced.lower(lowering_platforms=("cpu",)).as_text()

    stock = lowered(linalg.cholesky)
    try:
        with shoal.report() as first:
            assert lowered(linalg.cholesky) == stock
            adapter.install("cpu", "cholesky")
            ours = lowered(linalg.cholesky)
            lowered(linalg.svd)
        assert lowered(linalg.cholesky) == ours != stock
        with shoal.report() as second:
            adapter.uninstall()
            lowered(linalg.cholesky)
    finally:
        adapter.uninstall()
    assert [each.operation for each in first.taken] == ["cholesky"]
    assert outcomes(first.left) == {"cholesky": ON_THE_CPU, "svd": UNHOOKED}
    assert outcomes(second) == {"cholesky": ON_THE_CPU}
    assert "counted when it is compiled" in str(first)


def test_cupy_with_install_on_either_side():
    cupy = pytest.importorskip("cupy")
    adapter, a = pytest.importorskip("shoal.cupy"), cupy.eye(3)
    try:
        with shoal.report() as calls:
            cupy.linalg.inv(a)
            adapter.install(ops="inv")
            cupy.linalg.inv(a), cupy.linalg.qr(a)
    finally:
        adapter.uninstall()
    found = [(each.operation, each.taken, each.times) for each in calls]
    assert found == [("inv", False, 1), ("inv", True, 1), ("qr", False, 1)]


def test_a_library_that_is_imported_in_the_block():
    source = """
import shoal
with shoal.report() as calls:
    from scipy.linalg import det
    det([[1.0]])
det([[1.0]])
print([(each.framework, each.operation, each.times) for each in calls])
"""
    assert run_python(source) == "[('scipy', 'det', 1)]"


@pytest.mark.parametrize(
    ("outcomes", "line"),
    [
        ([], "the program made none that shoal would run faster\n"),
        (["rare", "common", "common"], "svd stayed with cupy (common)\n"),
        (["rare", None, "rare"], None),
    ],
)
def test_a_job_says_why_it_took_nothing(monkeypatch, outcomes, line):
    monkeypatch.delenv(_job.VARIABLE, raising=False)
    for name in "jax", "torch":
        monkeypatch.setitem(sys.modules, name, None)
    steps = []
    adapter = SimpleNamespace(install=lambda: steps.append("in"), uninstall=lambda: steps.pop())
    monkeypatch.setitem(sys.modules, "cupy", ModuleType("cupy"))
    monkeypatch.setitem(sys.modules, "shoal.cupy", adapter)
    monkeypatch.setitem(sys.modules, "shoal.numpy", SimpleNamespace(install=int, uninstall=int))
    job = _job.Job(_job.new_environment(cpu="none", report=False)[_job.VARIABLE])
    job.start()
    for why in outcomes:
        _ledger.record("cupy", "svd", [np.eye(2)], taken=not why, how=why or "native")
    # After the first call that is taken, the others pay nothing.
    assert (steps, _ledger.entries is None) == (["in"], line is None)
    job.stop()
    text = job.finish()
    assert text.startswith(f"shoal: took no call: {line}") if line else not text
    assert (steps, _ledger.entries) == ([], None)


def test_beside_a_gpu_a_job_says_how_to_take_the_cpus_calls(monkeypatch, torch):
    monkeypatch.delenv(_job.VARIABLE, raising=False)
    monkeypatch.setitem(sys.modules, "jax", None)
    job = _job.Job(_job.new_environment(cpu="none", report=True)[_job.VARIABLE])
    job.start()
    for _ in range(2):
        np.linalg.det(np.eye(2))
    torch.linalg.det(torch.eye(2))
    job.stop()
    assert re.search("det stayed with torch .* only with --cpu\n$", job.finish())


@pytest.fixture
def job_without_a_gpu(monkeypatch):
    monkeypatch.delenv(_job.VARIABLE, raising=False)
    job = _job.Job(_job.new_environment(cpu="faster", report=False)[_job.VARIABLE])
    job.start()
    yield
    job.stop()
    job.finish()


def test_without_a_gpu_jax_keeps_what_lapack_does_as_fast(jax, job_without_a_gpu):
    def is_taken(function, *shape):
        traced = jax.jit(function).trace(jax.ShapeDtypeStruct(shape, "float32"))
        return "@shoal_" in traced.lower(lowering_platforms=("cpu",)).as_text()

    la = jax.numpy.linalg
    for function in la.cholesky, la.inv, la.eigvalsh, jax.scipy.linalg.expm:
        found = [is_taken(function, *s) for s in [(999, 4, 4), (4, 4), (2, 4, 4), (99, 99, 99)]]
        assert found == [True, False, False, False]
    assert is_taken(jax.vmap(jax.grad(lambda a: la.eigh(a)[0].sum())), 999, 4, 4)
    for solve in la.solve, jax.scipy.linalg.solve, la.lstsq:
        each, shared = jax.vmap(solve), jax.vmap(solve, (None, 0))
        assert is_taken(lambda a: each(a, a), 999, 4, 4)  # noqa: B023
        assert not is_taken(lambda a: shared(a[0], a), 999, 4, 4)  # noqa: B023
    shoal.jax.install("cpu", "cholesky")
    assert (is_taken(la.cholesky, 4, 4), is_taken(la.eigvalsh, 4, 4)) == (True, False)


def test_without_a_gpu_a_jax_program_still_exports(jax, job_without_a_gpu):
    a, la = np.tile(np.diag([1.0, 2, 3, 4]), (999, 1, 1)), jax.numpy.linalg
    program = jax.jit(lambda a: la.eigvalsh(la.inv(la.cholesky(jax.scipy.linalg.expm(a)))))
    with shoal.report() as calls:
        exported = jax.export.export(program, platforms=["cpu"])(a)
    assert not calls.taken
    assert outcomes(calls.left)["cholesky"] == "jax.export would refuse shoal's kernel"
    on_cpu = jax.device_put(a, jax.devices("cpu")[0])
    np.testing.assert_allclose(exported.call(on_cpu)[0], np.exp([-2, -1.5, -1, -0.5]))


def test_without_a_gpu_a_gradient_still_exports(jax, job_without_a_gpu):
    a, la = np.tile(np.diag([1.0, 2, 3, 4]), (999, 1, 1)), jax.scipy.linalg
    identity = np.broadcast_to(np.eye(4), a.shape)
    gradient = jax.jit(jax.grad(lambda a: (identity * (la.expm(a) + la.solve(a, identity))).sum()))
    w, on_cpu = np.diag(a[0]), jax.device_put(a, jax.devices("cpu")[0])
    for call in gradient, jax.export.export(gradient, platforms=["cpu"])(a).call:
        np.testing.assert_allclose(call(on_cpu)[0], np.diag(np.exp(w) - w**-2), atol=1e-10)


def test_a_job_keeps_what_the_program_installed_before_it(torch, request):
    shoal.torch.install("cpu", "inv")
    request.getfixturevalue("job_without_a_gpu")
    with shoal.report() as calls:
        torch.linalg.inv(torch.eye(99)), torch.linalg.det(torch.eye(99))
    assert [(each.operation, each.taken) for each in calls] == [("inv", True), ("det", False)]


def test_without_a_gpu_pytorch_keeps_what_lapack_does_as_fast(torch, job_without_a_gpu):
    with shoal.report() as calls:
        for count, n in (999, 4), (1, 4), (2, 4), (99, 99):
            a = 2 * torch.eye(n).repeat(count, 1, 1)
            assert (torch.linalg.solve(a, a.sum(-1)) == 1).all()
    assert [each.how for each in calls] == [
        "native",
        "a single matrix",
        "the stack is too short to gain",
        "LAPACK is as fast at this size",
    ]
    shoal.torch.install("cpu")
    with shoal.report() as calls:
        torch.linalg.inv_ex(a[0], out=(torch.empty(0), torch.empty(0, dtype=torch.int32)))
        torch.linalg.matrix_exp(a[0].requires_grad_()).sum().backward()
    assert [*outcomes(calls.taken)] == ["inv"]
    assert outcomes(calls.left) == {"matrix_exp": "PyTorch's kernel is faster at this size"}


@pytest.mark.parametrize("name", ["solve", "inv", "det", "slogdet"])
def test_without_a_gpu_pytorchs_derivatives_are_unchanged(torch, name, request):
    a = torch.from_numpy(regular(999)).requires_grad_()

    def gradient():
        x = getattr(torch.linalg, name)(*[a, a.mT][: 1 + (name == "solve")])
        return torch.autograd.grad(x[-1].square().sum(), a)[0]

    own = gradient()
    request.getfixturevalue("job_without_a_gpu")
    with shoal.report() as calls:
        torch.testing.assert_close(gradient(), own, rtol=1e-11, atol=1e-11)
    assert name in outcomes(calls.taken)


def test_the_extension_of_a_notebook(tmp_path):
    pytest.importorskip("jax")
    pytest.importorskip("IPython")
    source = """
import contextlib, os, subprocess, sys
from IPython.core.interactiveshell import InteractiveShell
cell, before = InteractiveShell.instance().run_cell, dict(os.environ)
def show():
    import jax, numpy, shoal._declining
    traced = jax.jit(jax.lax.linalg.cholesky).trace(numpy.ones((9999, 2, 2), "float32"))
    child = [sys.executable, "-c", "import sys; print('_shoal_job' in sys.modules, end='')"]
    text = traced.lower(lowering_platforms=("cuda",)).as_text()
    on_cpu = "shoal_cholesky" in traced.lower(lowering_platforms=("cpu",)).as_text()
    assert on_cpu == ("shoal_cholesky" in text and not shoal._declining.has_a_gpu())
    print("shoal_cholesky" in text, subprocess.check_output(child, text=True))
with contextlib.redirect_stderr(sys.stdout):
    cell("%load_ext shoal\\n%unload_ext shoal")
    print(os.environ == before)
    cell("%load_ext shoal")
    show()
    cell("%unload_ext shoal")
    show()
"""
    assert run_python(source, IPYTHONDIR=str(tmp_path), JAX_PLATFORMS="cpu").splitlines() == [
        "shoal: took no call: the program imported none of NumPy, JAX, PyTorch and CuPy",
        "True",
        "True True",
        "False False",
    ]
