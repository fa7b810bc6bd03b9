"""The checks pass LAPACK's answers and catch wrong ones, at any scale."""

import numpy as np
import pytest
import scipy.linalg

from shoal.cli.bench.cases import Shape
from shoal.cli.bench.matrices import generate
from shoal.cli.devices import as_tuple
from shoal.cli.operations import FUNCTIONS, OPERATIONS, Operand

REFERENCES = {
    "eig": lambda a: scipy.linalg.eig(a, left=True),
    "eigvals": lambda a: (scipy.linalg.eigvals(a),),
    "schur": scipy.linalg.schur,
    "hessenberg": lambda a: scipy.linalg.hessenberg(a, calc_q=True),
    "eigh": scipy.linalg.eigh,
    "eigvalsh": lambda a: (scipy.linalg.eigvalsh(a),),
    "svd": scipy.linalg.svd,
    "svdvals": lambda a: (scipy.linalg.svdvals(a),),
}


def worst(name, a, *outputs):
    errors = OPERATIONS[name].errors_with(OPERATIONS[name].options)
    with np.errstate(all="ignore"):
        return np.max(list(errors(a[None], *(x[None] for x in outputs)).values()))


def matrix(dtype, name="eig"):
    real, imaginary = np.random.default_rng(2).standard_normal((2, 7, 7))
    a = (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)
    shaped = {Operand.HERMITIAN: a + a.conj().T, Operand.RECTANGULAR: a[:, :5]}
    return shaped.get(OPERATIONS[name].operand, a)


@pytest.mark.parametrize("name", REFERENCES)
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_the_error_does_not_depend_on_the_scale(name, dtype):
    a = matrix(dtype, name)
    outputs = REFERENCES[name](a)
    unscaled = worst(name, a, *outputs)
    assert 0.01 < unscaled < 30 or (name, unscaled) in {("eigvalsh", 0), ("svdvals", 0)}
    exponent = np.finfo(dtype).maxexp - 20
    for scale in (2.0**exponent, 2.0**-exponent):
        scaled = [x * scale if index == (name == "svd") else x for index, x in enumerate(outputs)]
        assert worst(name, a * scale, *scaled) == pytest.approx(unscaled, rel=0.01)


@pytest.mark.parametrize("name", REFERENCES)
@pytest.mark.parametrize("error", [1e-10, np.nan])
def test_one_wrong_entry_in_any_output_is_caught(name, error):
    a = matrix("float64", name)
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


def test_values_out_of_order_or_negative_are_caught():
    a, identity = np.diag([2.0, 1.0]), np.eye(2)
    assert worst("svd", a, identity, np.array([2.0, 1]), identity) == 0
    assert worst("eigh", a, np.array([2.0, 1]), identity) == np.inf
    assert worst("svd", a, identity[::-1], np.array([1.0, 2]), identity[::-1]) == np.inf
    assert worst("svd", a, np.diag([1.0, -1]), np.array([2.0, -1]), identity) == np.inf


@pytest.mark.parametrize("wide", [False, True])
def test_the_extra_vectors_of_a_full_svd_are_checked(wide):
    a = matrix("complex128", "svd")
    u, s, vh = scipy.linalg.svd(a)
    u[:, -1] = u[:, -2]
    assert worst("svd", *((a.T, vh.T, s, u.T) if wide else (a, u, s, vh))) > 30


def test_eigenvalues_alone():
    a = matrix("float64")
    shifted_apart = scipy.linalg.eigvals(a) + 1e-10 * np.array([1, -1, 0, 0, 0, 0, 0])
    assert worst("eigvals", a, shifted_apart) > 30
    jordan = np.eye(40) + np.eye(40, k=1)
    assert worst("eigvals", jordan, np.ones(40, complex)) == 0
    assert worst("eigvals", jordan, np.full(40, 1 + 2.0**-52, complex)) < 1


def direct_problem(name, dtype, scale=1.0):
    """The operands, and then LAPACK's outputs for them."""
    operation = OPERATIONS[name]
    shape = Shape(1, 7, 7 if operation.operand.is_square else 5)
    sides, function = 2 * operation.right_hand_sides, name if name in FUNCTIONS else None
    batch = generate("normal", operation.operand, dtype, shape, sides, function)
    operands = [stack[0] * scale for stack in batch.whole()]
    return operands, [np.array(x) for x in as_tuple(operation.peers["lapack"].call(*operands))]


@pytest.mark.filterwarnings(
    "ignore::RuntimeWarning"
)  # from the sums of squares that SciPy's lstsq adds
@pytest.mark.parametrize(
    "name", [k for k, op in OPERATIONS.items() if k not in REFERENCES and not op.gradient]
)
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_factors_and_solutions_pass_unless_an_entry_is_wrong(name, dtype):
    far = 2.0 ** (np.finfo(dtype).maxexp - 20)
    # SciPy's matrix functions are themselves wrong at such scales.
    for scale in (1.0,) if name in ("det", "cho_solve", *FUNCTIONS) else (1.0, far, 1 / far):
        operands, outputs = direct_problem(name, dtype, scale)
        assert worst(name, *operands, *outputs) < 30
        for output in outputs:
            right = output.flat[-1]
            error = 1e5 * np.finfo(dtype).eps * abs(output).max()
            for wrong in [right - 1] if output.dtype.kind == "i" else [right + error, np.nan]:
                output.flat[-1] = wrong
                assert not worst(name, *operands, *outputs) < 30
            output.flat[-1] = right


@pytest.mark.parametrize("name", ["expm", "powmh"])
def test_a_gradient_passes_only_if_it_gives_the_change_along_a_direction(name):
    (a,), (x,) = direct_problem(name, "complex128")
    function, cotangent = OPERATIONS[name].peers["lapack"].call, matrix("complex128", "eigh")
    # At the adjoint, the change along the cotangent is the gradient.
    ahead, behind = (function(a.conj().T + step * cotangent) for step in (1e-7, -1e-7))
    a, cotangent, x, gradient = (
        y.astype("complex64") for y in (a, cotangent, x, (ahead - behind) / 2e-7)
    )
    assert worst(f"{name}_gradient", a, cotangent, x, gradient) < 30
    for wrong in (gradient.conj(), 1.01 * gradient):
        assert worst(f"{name}_gradient", a, cotangent, x, wrong) > 30


def test_columns_out_of_greedy_order_are_caught():
    a = np.diag([1.0, 2.0])
    assert worst("qr", a, np.eye(2), a) == 0
    assert worst("qrp", a, np.eye(2), a, np.arange(2)) > 30


def test_a_generalized_eigenproblem():
    a, b = matrix("complex128", "eigh"), np.diag(np.arange(1.0, 8)) * 2.0**200
    w, v = scipy.linalg.eigh(a, b)
    assert 0.001 < worst("eigh", a, b, w, v) < 30
    assert worst("eigh", a, b, w * (1 + 1e-10), v) > 30
    assert worst("eigh", a, b, w, v * (1 + 1e-10)) > 30
