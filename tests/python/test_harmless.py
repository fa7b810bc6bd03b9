"""Programs that work without shoal keep working with it: their threads, their exit, their GPU."""

import os
import types

import numpy as np
import pytest
import spaces
from processes import run_python, start_python

import shoal
from shoal import _native

needs_two_processors = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one processor")
NO_LIMITS = dict.fromkeys(("SHOAL_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"))


@pytest.mark.parametrize("backend", ["native", "vendor"])
def test_a_daemon_thread_may_be_in_a_call_at_the_exit(backend):
    source = """
import sys, threading, numpy as np, shoal
a, called = np.random.default_rng(0).standard_normal((40, 12, 12)), threading.Event()
def work():
    while True:
        shoal.linalg.eig(a, backend=sys.argv[1])
        called.set()
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
called.wait()
print("done")
"""
    assert run_python(source, backend) == "done"


def test_a_scipy_with_64_bit_integers_is_passed_over():
    source = """
import ctypes, numpy as np, shoal
from scipy.linalg.cython_lapack import __pyx_capi__ as table
name_of, capsule = ctypes.pythonapi.PyCapsule_GetName, ctypes.pythonapi.PyCapsule_New
name_of.restype, name_of.argtypes = ctypes.c_char_p, [ctypes.py_object]
capsule.restype = ctypes.py_object
names = {key: name_of(value).replace(b"int *", b"int64_t *") for key, value in table.items()}
table.update({key: capsule(ctypes.CDLL(None).abort, name, None) for key, name in names.items()})
a = np.random.default_rng(0).standard_normal((200, 200))
print(np.allclose(shoal.linalg.solve(a, a), np.eye(200)))
"""
    assert run_python(source) == "True"


@needs_two_processors
@pytest.mark.parametrize(
    ("setup", "environment", "started"),
    [
        ("", {}, True),
        ("", {"OMP_NUM_THREADS": "1"}, False),
        ("", {"OMP_NUM_THREADS": "1", "SHOAL_NUM_THREADS": "2"}, True),
        ("import torch; torch.set_num_threads(1); a = torch.from_numpy(a)", {}, False),
        (
            "import torch; torch.set_num_threads(1); a = torch.from_numpy(a)",
            {"SHOAL_NUM_THREADS": "2"},
            True,
        ),
    ],
)
def test_other_limits_on_threads_hold_unless_shoal_has_its_own(setup, environment, started):
    if "torch" in setup:
        pytest.importorskip("torch")
    source = f"""
import os, numpy as np, shoal
a = np.random.default_rng(0).standard_normal((2000, 12, 12))
{setup}
before = len(os.listdir("/proc/self/task"))
shoal.linalg.eig(a, backend="native")
print(len(os.listdir("/proc/self/task")) > before)
"""
    assert run_python(source, **NO_LIMITS | environment) == str(started)


@needs_two_processors
def test_a_child_that_is_forked_during_a_call_has_all_of_the_blas_threads():
    source = """
import ctypes, os, threading, warnings, numpy as np, shoal
from scipy.linalg import cython_lapack
count = getattr(ctypes.CDLL(cython_lapack.__file__), "scipy_openblas_get_num_threads", None)
if count is None:
    raise SystemExit(print("unknown"))
usual, a = count(), np.random.default_rng(0).standard_normal((400, 60, 60))
call = threading.Thread(target=shoal.linalg.eig, args=[a], kwargs={"backend": "vendor"})
call.start()
while count() == usual and call.is_alive():
    pass
during = count()
warnings.simplefilter("ignore", DeprecationWarning)
if os.fork() == 0:
    os._exit(count())
print(during, os.waitstatus_to_exitcode(os.wait()[1]) == usual)
"""
    printed = run_python(source, **NO_LIMITS)
    if printed == "unknown":
        pytest.skip("this SciPy has another BLAS")
    assert printed == "1 True"


@needs_two_processors
def test_a_call_on_a_tensor_leaves_no_blas_thread_spinning():
    pytest.importorskip("torch")
    source = """
import time, numpy as np, shoal, torch
a = torch.from_numpy(np.random.default_rng(0).standard_normal((300, 300)))
shoal.linalg.inv(a)
time.sleep(0.4)  # a BLAS also spins when it has been loaded
before = time.process_time() - time.thread_time()
shoal.linalg.inv(a)
time.sleep(0.1)
print(time.process_time() - time.thread_time() - before)
"""
    # `make test` sets the timeout so that OpenBLAS's threads never spin.
    spinning = {**NO_LIMITS, "MKL_NUM_THREADS": None, "OPENBLAS_THREAD_TIMEOUT": None}
    assert float(run_python(source, **spinning)) < 1e-3


WITHOUT_GPU_BACK_ENDS = """
import shoal._native
shoal._native.is_built = lambda platform: platform == "cpu"
"""
PROGRAMS = {
    "torch": """
import torch, shoal.torch
shoal.torch.install()
a = torch.diag(torch.tensor([2.0, 1.0], device="cuda"))
print(torch.linalg.eigh(a)[0].tolist(), torch.linalg.svdvals(a).tolist())
""",
    "jax": """
import jax.numpy as jnp, shoal.jax
shoal.jax.install()
a = jnp.diag(jnp.array([2.0, 1.0]))
print(jnp.linalg.eigh(a)[0].tolist(), jnp.linalg.svdvals(a).tolist())
""",
}


@spaces.only("torch-gpu", "jax-gpu")
def test_a_build_that_cannot_drive_the_gpu_warns_once_and_leaves_it(space, request):
    program = PROGRAMS[request.node.callspec.params["space"].removesuffix("-gpu")]
    done = start_python("-W", "error::RuntimeWarning", "-c", WITHOUT_GPU_BACK_ENDS + program)
    assert (done.returncode, done.stdout) == (0, "[1.0, 2.0] [2.0, 1.0]\n")
    assert done.stderr.count("build shoal again") == 1


@spaces.only("shoal-gpu")
def test_info_names_the_remedy_too(space):
    source = WITHOUT_GPU_BACK_ENDS + "from shoal.cli import main; main(['info'])"
    assert "install() leaves it to the framework" in run_python(source)


@pytest.mark.parametrize(
    ("failing", "remedy"),
    [("device_properties", "update the driver"), ("require_kernels", "CMAKE_CUDA_ARCHITECTURES")],
)
def test_each_obstacle_has_its_remedy(monkeypatch, failing, remedy):
    def refuse(_):
        raise RuntimeError("the cause")

    functions = {"device_properties": int, "require_kernels": int, failing: refuse}
    monkeypatch.setattr(_native, "module", lambda _: types.SimpleNamespace(**functions))
    why = _native.obstacle(_native.Device("cuda"))
    assert why.startswith("the cause; ")
    assert remedy in why


LOWERING = [
    {"NVIDIA_TF32_OVERRIDE": "1"},
    {"CUBLAS_EMULATE_SINGLE_PRECISION": "1", "CUBLAS_EMULATION_STRATEGY": "eager"},
    {
        "CUBLAS_EMULATE_DOUBLE_PRECISION": "1",
        "CUBLAS_EMULATION_STRATEGY": "eager",
        "CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT": "16",
    },
]


@spaces.only("shoal-gpu")
@pytest.mark.parametrize("environment", LOWERING, ids=lambda variables: next(iter(variables)))
def test_no_variable_lowers_the_precision(space, environment):
    source = """
import sys, numpy as np, shoal
from shoal import linalg
def error(found, a):
    return np.linalg.norm(found - a) / np.linalg.norm(a) / np.finfo(a.dtype).eps
errors = []
for dtype in ("float32", "float64", "complex64"):
    for shape in ((4, 1024, 1024), (1, 2048, 2048)):
        a = np.random.default_rng(0).standard_normal(shape).astype(dtype)
        q, r = (x.numpy() for x in linalg.qr(shoal.to_device(a, sys.argv[1])))
        a += 200 * np.eye(shape[1], dtype=dtype)
        x = linalg.solve(*[shoal.to_device(a, sys.argv[1])] * 2).numpy()
        errors += [error(q @ r + 200 * np.eye(shape[1]), a), error(a @ x, a)]
print(max(errors))
"""
    assert float(run_python(source, space.device, **environment)) < 30


@spaces.only("torch-gpu", "jax-gpu", "jax-cpu")
@pytest.mark.parametrize(("dtype", "environment"), [("float32", 0), ("float64", 2)])
def test_no_variable_lowers_the_precision_of_a_gradient(space, request, dtype, environment):
    gradient = {
        "torch": "import torch; x = torch.tensor(a, device='cuda', requires_grad=True); "
        "(inv(x) * x.detach()).sum().backward(); found = x.grad.cpu().numpy()",
        "jax": "import jax; jax.config.update('jax_enable_x64', a.dtype == float); "
        "found = np.asarray(jax.grad(lambda x: (inv(x) * a).sum())(a))",
    }[request.node.callspec.params["space"].partition("-")[0]]
    source = f"""
import numpy as np
from shoal.linalg import inv
a = (np.random.default_rng(0).standard_normal((1024, 1024)) + 100 * np.eye(1024)).astype("{dtype}")
{gradient}
t = np.linalg.inv(a.astype(float)).T
print(np.linalg.norm(found + t @ a @ t) / np.linalg.norm(found) / np.finfo("{dtype}").eps)
"""
    assert float(start_python("-c", source, **LOWERING[environment]).stdout) < 30


@spaces.only("jax-cpu")
def test_rules_keep_their_derivatives_with_shoals_own_product(space, monkeypatch):
    jax = pytest.importorskip("jax")
    from shoal.linalg import inv

    def hessian():
        a = np.array([[2 + 1j, 1], [0.5, 3]], "complex64")
        program = jax.hessian(lambda t: abs(inv(a * t + 1)).sum())
        return program(1.0), str(jax.make_jaxpr(program)(1.0))

    expected, usual = hessian()
    monkeypatch.setenv("CUBLAS_EMULATE_DOUBLE_PRECISION", "1")
    jax.clear_caches()
    found, own = hessian()
    jax.clear_caches()
    assert "dense_matmul" in own
    assert "dense_matmul" not in usual
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@spaces.only("cupy-gpu")
def test_the_libraries_are_found_before_cupy_has_loaded_them(space):
    source = """
import cupy, shoal
print(float(shoal.linalg.det(cupy.eye(300), backend="vendor")))
"""
    assert run_python(source) == "1.0"


@spaces.only("torch-gpu")
def test_the_first_call_of_a_process_may_be_captured(space):
    source = """
import torch, shoal
a, graph = torch.randn(4, 1024, 1024, device="cuda"), torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    q, r = shoal.linalg.qr(a)
graph.replay()
print(torch.allclose(q @ r, a, atol=1e-3), "libcublas" in open("/proc/self/maps").read())
"""
    assert run_python(source) == "True True"


@spaces.only("shoal-gpu")
def test_a_call_on_another_gpu_makes_no_context_on_the_first(space):
    if sum(found.device.startswith("cuda") for found in shoal.system().devices) < 2:
        pytest.skip("needs two NVIDIA GPUs")
    source = """
import ctypes, numpy as np, shoal
shoal.linalg.inv(shoal.to_device(np.tile(np.eye(300), (4, 1, 1)), "cuda:1"), backend="vendor")
flags, active = ctypes.c_uint(), ctypes.c_int()
ctypes.CDLL("libcuda.so.1").cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(active))
print(active.value)
"""
    assert run_python(source) == "0"


def test_a_required_gpu_that_is_absent_fails_the_run():
    done = start_python(
        *("-m", "pytest", "--collect-only", __file__),
        SHOAL_REQUIRE_GPU="1",
        CUDA_VISIBLE_DEVICES="",
        HIP_VISIBLE_DEVICES="-1",
    )
    assert done.returncode != 0
    assert "SHOAL_REQUIRE_GPU is set, but there is no GPU" in done.stderr
