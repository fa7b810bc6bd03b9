"""backend=, SHOAL_BACKEND and explain."""

import numpy as np
import pytest
from answers import FACTORIZATIONS, assert_same_bits, check, fetch, matrices
from spaces import only

import shoal
from shoal import _planning, linalg
from shoal._frameworks import eager, framework_of
from shoal._native import Device

A = matrices((3, 6, 6))


def skip_without(name):
    found = {library.name: library for library in shoal.system().libraries}.get(name)
    if not (found and found.found):
        pytest.skip(f"no {name}: {found.detail if found else 'not in this build'}")


@only("numpy", "jax-cpu")
@pytest.mark.parametrize("backend", ["native", "vendor"])
@pytest.mark.parametrize("name", FACTORIZATIONS)
def test_the_named_route_is_the_one_that_runs(space, monkeypatch, backend, name):
    function, x = getattr(linalg, name), space.put(A)
    other = "native" if backend == "vendor" else "vendor"
    named = function(x, backend=backend)
    check(name, A, fetch(space, named))
    # The two routes round differently, which tells them apart.
    assert not np.array_equal(named[-1], function(x, backend=other)[-1])

    monkeypatch.setenv("SHOAL_BACKEND", backend)
    assert shoal.explain(function, x).route == backend
    assert_same_bits(space, function(x), named)

    monkeypatch.setenv("SHOAL_BACKEND", other)
    assert shoal.explain(function, x, backend=backend).route == backend
    assert_same_bits(space, function(x, backend=backend), named)


def test_a_named_route_that_cannot_serve_is_an_error(space):
    with pytest.raises(RuntimeError, match=r"(?i)schur: .*magma"):
        fetch(space, linalg.schur(space.put(A), backend="magma"))


def test_a_default_route_that_cannot_serve_gives_way(space, monkeypatch):
    x = space.put(A)
    expected = linalg.schur(x, backend="auto")
    monkeypatch.setenv("SHOAL_BACKEND", "magma")
    assert_same_bits(space, linalg.schur(x), expected)


@only("shoal-gpu", "jax-gpu", "torch-gpu", "cupy-gpu")
def test_auto_takes_the_vendor_for_one_large_matrix_only(space):
    skip_without("cuSOLVER")
    large = space.put(matrices((1, 8192, 8192), "float32"))
    explanation = shoal.explain(linalg.lu_factor, large)
    assert (explanation.route, explanation.capturable) == ("vendor", False)
    assert_same_bits(space, linalg.lu_factor(large), linalg.lu_factor(large, backend="vendor"))
    assert shoal.explain(linalg.lu_factor, space.put(A)).route == "native"
    assert "trsm" not in shoal.explain(linalg.inv, large).kernel


def test_magma(space):
    skip_without("MAGMA")
    x = space.put(A)
    assert shoal.explain(linalg.eig, x, backend="magma").kernel.startswith("MAGMA dgeev")
    named = linalg.eig(x, backend="magma")
    check("eig", A, fetch(space, named))
    assert not np.array_equal(space.get(named.v), space.get(linalg.eig(x, backend="native").v))
    q, r, p = fetch(space, linalg.qr(x, pivoting=True, backend="magma"))
    np.testing.assert_allclose(q @ r, np.take_along_axis(A, p[:, None], -1), atol=1e-13)


@only("numpy")
def test_an_eager_call_asks_each_time_whether_it_is_captured(space, monkeypatch, request):
    """On a CPU, with the question and its answer put in."""
    framework, x = framework_of(A), space.put(A)
    expected = {True: linalg.svd(x, backend="native"), False: linalg.svd(x, backend="vendor")}
    eager.forget_plans()
    request.addfinalizer(eager.forget_plans)
    monkeypatch.setattr(_planning, "may_wait", lambda *_: True)
    route_now = framework.route_now
    monkeypatch.setattr(framework, "route_now", lambda f, r, _: route_now(f, r, Device("cuda")))
    monkeypatch.setenv("SHOAL_BACKEND", "vendor")
    for capturing in (False, True, False, True):
        monkeypatch.setattr(framework, "is_capturing", lambda _, now=capturing: now)
        assert_same_bits(space, linalg.svd(x), expected[capturing])
    with pytest.raises(RuntimeError, match=r"^svd: the magma route cannot be captured in a graph"):
        linalg.svd(x, backend="magma")


def test_an_unknown_route_is_an_error_wherever_it_is_named(monkeypatch):
    with pytest.raises(ValueError, match=r"^eig: expected backend to be one of 'auto', .*'gpu'"):
        linalg.eig(A, backend="gpu")
    monkeypatch.setenv("SHOAL_BACKEND", "lapack")
    with pytest.raises(ValueError, match=r"^eig: expected SHOAL_BACKEND .* got 'lapack'"):
        linalg.eig(A)


@pytest.mark.parametrize(
    ("name", "options"),
    [("eig", {"left": True}), ("eigh", {"UPLO": "U"}), ("svd", {"full_matrices": False})],
)
def test_explain_describes_a_small_native_call(space, name, options):
    explanation = shoal.explain(getattr(linalg, name), space.put(A), backend="native", **options)
    assert explanation._replace(kernel="", capturable=None) == ("native", "", space.device, 0, None)
    assert explanation.kernel
    assert explanation.capturable or space.device == "cpu"


def test_explain_allocates_nothing():
    huge = np.broadcast_to(np.int8(1), (1000, 60000, 60000))
    assert shoal.explain(linalg.eig, huge, backend="native").workspace_bytes > 10**12


def test_explain_refuses_what_the_call_would():
    with pytest.raises(TypeError, match=r"^explain: expected a function of shoal\.linalg"):
        shoal.explain(np.linalg.eig, A)
    with pytest.raises(TypeError, match="left"):
        shoal.explain(linalg.schur, A, left=True)
    with pytest.raises(ValueError, match=r"^eigvals: expected .*square"):
        shoal.explain(linalg.eigvals, np.ones((2, 3)))
