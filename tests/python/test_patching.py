"""A library's function is replaced in place, and restored."""

import functools
import inspect

import numpy as np
import pytest

import shoal
from shoal._ledger import Left
from shoal._patching import Patches


@pytest.fixture
def function():
    """With a closure, a decorator and every kind of parameter."""
    first = "own"

    def inner(a, /, b=2, *rest, c=3, **options):
        return first, a, b, rest, c, options

    return functools.wraps(inner)(functools.partial(inner))


def stand_in(original, a, /, b, *rest, c, **options):
    if c is None:
        raise Left("no c")
    return "ours", *original(a, b, *rest, c=c, **options)[1:]


def test_a_function_keeps_its_signature_until_one_undo_restores_it(function):
    patches, code = Patches("library"), function.__wrapped__.__code__
    signature = inspect.signature(function)
    for _ in range(2):
        patches.replace("op", function, stand_in)
    assert function(1) == ("ours", 1, 2, (), 3, {})
    assert function(1, 4, 5, c=6, d=7) == ("ours", 1, 4, (5,), 6, {"d": 7})
    assert inspect.signature(function) == signature
    with pytest.raises(TypeError, match=r"inner\(\) missing 1 required"):
        function()
    patches.undo()
    assert function.__wrapped__.__code__ is code


def test_a_call_that_is_left_is_recorded_and_runs_the_original(function):
    Patches("library").replace("op", function, stand_in)
    with shoal.report() as calls:
        assert function(np.eye(2), c=None)[0] == "own"
    assert "no c" in str(calls)


def test_a_function_with_other_parameters_is_left_alone(function):
    with pytest.warns(RuntimeWarning, match="shoal leaves op to library"):
        Patches("library").replace("op", function, lambda original, a: "ours")
    assert function(1)[0] == "own"
