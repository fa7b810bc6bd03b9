"""The matrix functions on every kind of array, under transformations, and with bad calls."""

from functools import partial

import numpy as np
import pytest
from answers import as_list, matrices
from lowering import COLLECTIVES, cpu_mesh
from spaces import only

import shoal
from shoal import linalg

CALLS = {
    "expm": linalg.expm,
    "sqrtm": linalg.sqrtm,
    "logm": partial(linalg.logm, hermitian=True),
    "powmh": partial(linalg.powmh, p=-0.5, floor=4),
    "funmh": partial(linalg.funmh, f=lambda w: w * w),
    "polar": partial(linalg.polar, side="left"),
    "schur": partial(linalg.schur, sort="ouc", output="complex"),
    "sylvester": lambda a, **options: linalg.solve_sylvester(a, a, a, **options),
    "continuous": lambda a, **options: linalg.solve_continuous_lyapunov(a, a, **options),
    "discrete": lambda a, **options: linalg.solve_discrete_lyapunov(a, a, **options),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
A = matrices((2, 3, 6, 6)) / 4 + 4 * np.eye(6)


def assert_like_numpy(space, call, found):
    expected = as_list(call(A))
    for x, y in zip(map(space.get, as_list(found)), expected, strict=True):
        assert (x.shape, x.dtype) == (y.shape, y.dtype)
        np.testing.assert_allclose(x, y, atol=1e-9)


@each_call
def test_every_kind_of_array(space, call):
    x = space.put(A)
    if isinstance(x, shoal.DeviceArray) and call is CALLS["funmh"]:
        pytest.skip("these arrays have no arithmetic for f")
    found, info = call(x, return_info=True)
    assert_like_numpy(space, call, found)
    np.testing.assert_array_equal(space.get(info), np.zeros((2, 3), "int32"), strict=True)


@each_call
@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0)])
def test_empty_stacks(call, shape):
    found, info = call(np.zeros(shape), return_info=True)
    assert as_list(found)[0].shape == shape
    assert info.tolist() == [0] * shape[0]
    assert not any(x.any() for x in as_list(found))


@only("jax-cpu", "jax-gpu")
@each_call
def test_under_jit_and_vmap(jax, space, call):
    assert_like_numpy(space, call, jax.jit(jax.vmap(call))(space.put(A)))


@pytest.mark.parametrize("axis_type", ["Auto", "Explicit"])
def test_a_sharded_batch_stays_sharded_in_the_gradient(jax, axis_type):
    def loss(a):
        return sum(abs(as_list(call(a))[0]).sum() for call in CALLS.values())

    with jax.set_mesh(cpu_mesh(jax, axis_type)):
        a = jax.device_put(np.tile(A[0, 0], (8, 1, 1)), jax.P(("x", "y")))
        text = jax.jit(jax.grad(loss)).lower(a).compile().as_text()
    assert not any(name in text for name in COLLECTIVES.split("|"))


def test_a_gradient_is_exported_for_any_batch_without_a_gpu(jax):
    def loss(a):
        return sum(abs(as_list(call(a))[0]).sum() for call in CALLS.values())

    shoal_jax = pytest.importorskip("shoal.jax")
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 6, 6"), "float64")
    checks = [*map(jax.export.DisabledSafetyCheck.custom_call, shoal_jax.registrations()["cpu"])]
    export = partial(jax.export.export, jax.jit(jax.grad(loss)), disabled_checks=checks)
    assert "shoal_expm_frechet" in export(platforms=["cuda"])(shape).mlir_module()
    exported = export(platforms=["cpu"])(shape)
    a = jax.device_put(A[0], jax.devices("cpu")[0])
    np.testing.assert_allclose(exported.call(a), jax.jit(jax.grad(loss))(a), atol=1e-9)


@only("torch-cpu", "torch-gpu")
@each_call
def test_under_the_transformations_of_pytorch(space, call):
    torch = pytest.importorskip("torch")
    assert_like_numpy(space, call, torch.vmap(call)(space.put(A)))

    def loss(a):
        return abs(as_list(call(a))[0]).square().sum()

    x = space.put(A).requires_grad_()
    (expected,) = torch.autograd.grad(loss(x), x)
    torch.testing.assert_close(torch.vmap(torch.func.grad(loss))(x), expected)
    torch.compiler.reset()
    whole = call is not CALLS["funmh"]
    compiled = torch.compile(lambda a: as_list(call(a))[0], backend="aot_eager", fullgraph=whole)
    torch.testing.assert_close(torch.autograd.grad(abs(compiled(x)).square().sum(), x)[0], expected)


@pytest.mark.parametrize("name", sorted(CALLS.keys() - {"funmh"}))
def test_the_workspace_is_lean(name):
    function = CALLS[name] if isinstance(CALLS[name], partial) else partial(CALLS[name])
    function, inputs = {
        "sylvester": (partial(linalg.solve_sylvester), 3),
        "continuous": (partial(linalg.solve_continuous_lyapunov), 2),
        "discrete": (partial(linalg.solve_discrete_lyapunov), 2),
    }.get(name, (function, 1))
    for n in *range(1, 40), 50, 101, 129, 200, 1000:
        a = np.broadcast_to(np.complex64(0) if name == "schur" else np.float32(0), (3, n, n))
        plan = shoal.explain(function.func, *[a] * inputs, backend="native", **function.keywords)
        assert plan.workspace_bytes <= (8 * (inputs + 1) * a.nbytes if n > 4 else 0), n


@pytest.mark.parametrize(
    ("function", "of_number", "at_zero"), [(linalg.sqrtm, np.sqrt, 0), (linalg.logm, np.log, -3)]
)
def test_real_matrices_of_order_one_take_the_vector_kernels(function, of_number, at_zero):
    numbers = np.array([4, 1, 0.3, 1e-320, 1e308, 0, -1, -1e-300, np.inf, np.nan])
    a = numbers.reshape(-1, 1, 1)
    assert shoal.explain(function, a).kernel.startswith("SIMD")
    x, info = function(a, return_info=True)
    assert info.tolist() == [0, 0, 0, 0, 0, at_zero, -3, -3, -1, -1]
    np.testing.assert_allclose(x[info == 0].ravel(), of_number(numbers[info == 0]), rtol=1e-15)
    assert np.isnan(x[info != 0]).all()


def test_a_function_that_is_not_finite_at_an_eigenvalue():
    a = np.array([np.eye(2), -np.eye(2), np.eye(2) * np.nan], "float32")
    x, info = linalg.funmh(a, lambda w: np.where(w > 0, w, np.inf), return_info=True)
    assert info.tolist() == [0, -3, -1]
    assert np.isnan(x[1:]).all()
    np.testing.assert_array_equal(linalg.funmh(a[:2], lambda w: w > 0), a[:2].clip(0), strict=True)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: linalg.expm(np.ones((2, 3))), ValueError, "^expm: expected .*square.* got 2x3"),
        (lambda: linalg.sqrtm(A, UPLO="X"), ValueError, "^sqrtm: expected UPLO to be 'L' or 'U'"),
        (lambda: linalg.powmh(A, 1j), TypeError, "^powmh: expected a real number for the power"),
        (lambda: linalg.powmh(A, np.nan), ValueError, "^powmh: expected a finite power"),
        (lambda: linalg.powmh(A, 2, floor=np.inf), ValueError, "^powmh: expected a finite floor"),
        (lambda: linalg.funmh(A, "exp"), TypeError, "^funmh: expected a function"),
        (
            lambda: linalg.funmh(A, np.sum),
            ValueError,
            r"^funmh: expected f to keep the shape \(2, 3, 6\)",
        ),
        (lambda: linalg.polar(A + 0j, proper=True), ValueError, "^polar: expected a real square"),
        (lambda: linalg.polar(A, side="up"), ValueError, "^polar: expected side to be"),
        (lambda: linalg.schur(A, sort=abs), ValueError, "^schur: expected sort to be None, 'lhp'"),
        (
            lambda: linalg.solve_sylvester(A, np.ones((2, 3)), A),
            ValueError,
            "expected b to have 3 rows",
        ),
        (
            lambda: linalg.solve_sylvester(A, np.eye(2), A),
            ValueError,
            "expected q to have 2 columns",
        ),
        (
            lambda: linalg.solve_discrete_lyapunov(A, np.ones(6)),
            ValueError,
            "a stack of matrices for q",
        ),
    ],
)
def test_a_bad_call_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
