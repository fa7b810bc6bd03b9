"""The cache that serves a repeated call of PyTorch's under `install()`."""

import sys
import weakref
from functools import partial
from unittest import mock

import pytest
from answers import as_list, matrices
from spaces import only
from torch_calls import CALLS, each_call, installed, invariant, operands

from shoal import _planning
from shoal._frameworks import eager
from shoal._native import Device

torch = pytest.importorskip("torch")
shoal_torch = pytest.importorskip("shoal.torch")
L = torch.linalg

pytestmark = only("torch-cpu", "torch-gpu")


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
