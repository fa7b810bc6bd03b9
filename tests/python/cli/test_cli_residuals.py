"""The checks pass LAPACK's answers and catch wrong ones, at any scale."""

import numpy as np
import pytest
import scipy.linalg

from shoal.cli.operations import OPERATIONS

REFERENCES = {
    "eig": lambda a: scipy.linalg.eig(a, left=True),
    "eigvals": lambda a: (scipy.linalg.eigvals(a),),
    "schur": scipy.linalg.schur,
    "hessenberg": lambda a: scipy.linalg.hessenberg(a, calc_q=True),
}


def worst(name, a, *outputs):
    with np.errstate(all="ignore"):
        return np.max(list(OPERATIONS[name].errors(a[None], *(x[None] for x in outputs)).values()))


def matrix(dtype):
    real, imaginary = np.random.default_rng(2).standard_normal((2, 7, 7))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_the_error_does_not_depend_on_the_scale(name, dtype):
    a = matrix(dtype)
    first, *rest = REFERENCES[name](a)
    unscaled = worst(name, a, first, *rest)
    assert 0.01 < unscaled < 30
    exponent = np.finfo(dtype).maxexp - 20
    for scale in (2.0**exponent, 2.0**-exponent):
        assert worst(name, a * scale, first * scale, *rest) == pytest.approx(unscaled, rel=0.01)


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize("error", [1e-10, np.nan])
def test_one_wrong_entry_in_any_output_is_caught(name, error):
    a = matrix("float64")
    outputs = REFERENCES[name](a)
    for index in range(len(outputs)):
        spoiled = [output.copy() for output in outputs]
        spoiled[index].flat[1] += error
        assert not worst(name, a, *spoiled) < 30


def test_the_unit_is_n_eps_times_the_norm():
    a, w = np.diag([3.0, 4.0]), np.array([3.0, 4 + 2.0**-40])
    assert worst("eig", a, w, np.eye(2)) == pytest.approx(2.0**-40 / (2 * 2.0**-52 * 5))


def test_answers_that_satisfy_the_equation_alone_are_caught():
    a = matrix("float64")
    assert not worst("eig", a, np.zeros(7), np.zeros((7, 7))) < 30
    assert worst("hessenberg", a, a, np.eye(7)) > 30
    assert worst("schur", a, *REFERENCES["hessenberg"](a)) > 30
    assert worst("eigvals", a, np.full(7, scipy.linalg.eigvals(a)[0])) > 30


def test_eigenvalues_alone():
    a = matrix("float64")
    shifted_apart = scipy.linalg.eigvals(a) + 1e-10 * np.array([1, -1, 0, 0, 0, 0, 0])
    assert worst("eigvals", a, shifted_apart) > 30
    jordan = np.eye(40) + np.eye(40, k=1)
    assert worst("eigvals", jordan, np.ones(40, complex)) == 0
    assert worst("eigvals", jordan, np.full(40, 1 + 2.0**-52, complex)) < 1
