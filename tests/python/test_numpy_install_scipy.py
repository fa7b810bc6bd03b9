"""scipy.linalg under shoal.numpy.install() does what it did before."""

import inspect
import warnings
from functools import partial

import numpy as np
import pytest
import scipy
from drop_in import (
    assert_close,
    assert_left,
    assert_taken,
    both_ways,
    definite,
    installed,
    normal,
    regular,
)
from processes import run_python
from scipy import linalg as la
from scipy.linalg import cho_solve, expm

import shoal
from shoal import _declining
from shoal._cpu_tuning import LIMITS
from shoal.numpy import _install, _internals, _scipy

pytestmark = pytest.mark.skipif(
    not scipy.__version__.startswith(_install._KNOWN_SCIPY), reason="shoal leaves this SciPy"
)
dtypes = pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
COUNT = 16


@pytest.fixture(autouse=True)
def short_stacks(monkeypatch):
    """SciPy's loops are slow."""
    for table in LIMITS["scipy"], LIMITS["scipy looped"]:
        for name, limits in table.items():
            monkeypatch.setitem(table, name, limits._replace(least_entries=0, least_count=8))


def with_factors(solve, factor, **options):
    """The factors are made outside the call that is compared."""
    return lambda a, h: partial(solve, factor(h if solve is la.cho_solve else a), a, **options)


def calling(function, *operands, **options):
    """The operands are expressions in `a` and `h`."""

    def bind(a, h):
        scope = {"a": a, "h": h, "np": np}
        return partial(function, *(eval(each, scope) for each in operands), **options)

    return bind


# `a` is general, and `h` is positive definite in either triangle, but not Hermitian.
UNIQUE = {
    **{
        f"{function.__name__} {lower}": calling(function, "h", lower=lower)
        for function in (la.cholesky, la.cho_factor, la.eigvalsh, la.pinvh)
        for lower in (False, True)
    },
    **{
        f"{function.__name__} {a}": calling(function, a)
        for function in (la.lu_factor, la.lu, la.svdvals, la.pinv, la.polar, la.qr)
        for a in ("a[:, ::-1, :3]", "a[:, 1:]")
    },
    **{f.__name__: calling(f, "a") for f in (la.det, la.inv, la.expm, la.sqrtm, la.hessenberg)},
    **{f"lu_solve {t}": with_factors(la.lu_solve, la.lu_factor, trans=t) for t in range(3)},
    **{
        f"solve_triangular {trans}": calling(
            la.solve_triangular, "a", "h", trans=trans, lower=trans == 2, unit_diagonal=trans == "T"
        )
        for trans in (0, "T", 2)
    },
    **{
        f"{function.__name__} {a} {b}": calling(function, a, b)
        for function in (la.solve, la.solve_triangular)
        for a, b in [("a", "h[..., :1]"), ("a", "h[0, 0].real"), ("a[0]", "h"), ("a[:, None]", "h")]
    },
    **{
        f"lstsq {a} {b}": calling(la.lstsq, a, b)
        for a, b in [("a[..., :3]", "h"), ("a[..., :3]", "h[0, 0]"), ("a[:, :3]", "h[0, 0, :3]")]
    },
    "cho_solve": with_factors(la.cho_solve, la.cho_factor),
    "cho_solve lower": with_factors(la.cho_solve, partial(la.cho_factor, lower=True)),
    "solve pos": calling(la.solve, "h", "a", assume_a="pos"),
    "solve pos lower": calling(la.solve, "h", "a", assume_a="pos", lower=True),
    "solve_banded": calling(
        la.solve_banded, "(1, 1)", "h[:, :3] + np.float32([[0], [20], [0]])", "h"
    ),
    "lu indices": calling(la.lu, "a[:, [1, 2, 3, 0]]", p_indices=True),
    "lu permuted": calling(la.lu, "a[:, [1, 2, 3, 0]]", permute_l=True),
    "qr economic": calling(la.qr, "a[..., :3]", mode="economic"),
    "qr r": calling(la.qr, "a[..., :3]", mode="r"),
    "qr pivoted": calling(la.qr, "a", pivoting=True),
    "svd values": calling(la.svd, "a", compute_uv=False, check_finite=False),
    "eigh values": calling(la.eigh, "h", "h[::-1]", eigvals_only=True),
    "hessenberg q": calling(la.hessenberg, "a", calc_q=True),
    "pinv rank": calling(la.pinv, "a * (h[0, 0] != h[0, 0, 0])", rtol=1e-3, return_rank=True),
    "polar left": calling(la.polar, "a", side="left"),
    "solve_sylvester": calling(la.solve_sylvester, "a", "h[0, :3, :3]", "a[..., :3]"),
    "solve_continuous_lyapunov": calling(la.solve_continuous_lyapunov, "a", "h"),
    "solve_discrete_lyapunov": calling(la.solve_discrete_lyapunov, "a / 8", "h"),
}


def operands(dtype="float64"):
    a = regular(COUNT, dtype=dtype)
    return a, definite(COUNT, dtype=dtype) + np.triu(a, 1) / 8


def is_by_columns(x):
    return x.ndim > 2 and min(x.shape[-2:]) > 1 and x.strides[-2] < x.strides[-1]


@dtypes
@pytest.mark.parametrize("name", UNIQUE)
def test_a_unique_result_is_scipys(name, dtype):
    own, ours = assert_taken(UNIQUE[name](*operands(dtype)), dtype)
    assert [*map(is_by_columns, ours)] == [*map(is_by_columns, own)]


def taken(call):
    own, ours, calls = both_ways(call)
    assert (len(calls.taken), calls.left) == (1, [])
    assert [*map(is_by_columns, ours)] == [*map(is_by_columns, own)]
    return ours


@dtypes
def test_results_with_free_signs_or_order(dtype):
    a, h = regular(COUNT, dtype=dtype), definite(COUNT, dtype=dtype)
    for each in a, h:
        w, left, right = taken(partial(la.eig, each, left=True))
        assert_close(each @ right, right * w[:, None])
        assert_close(left.conj().mT @ each, w[..., None] * left.conj().mT)
        assert_close(taken(partial(la.eigvals, each))[0].prod(1), np.linalg.det(each))
    for b in None, h[::-1]:
        w, v = taken(partial(la.eigh, np.triu(h), b, lower=False))
        assert_close(h @ v, (v if b is None else b @ v) * w[:, None])
    for full in True, False:
        u, s, vh = taken(partial(la.svd, a[..., :3], full))
        assert_close(u[..., :3] * s[:, None] @ vh, a[..., :3])
    for output in "real", "complex":
        t, z = taken(partial(la.schur, a, output))
        assert_close(z @ t @ z.conj().mT, a, dtype)
    for sort in "lhp", "rhp", "iuc", "ouc":
        b = normal(COUNT, 4, 4, dtype=dtype)
        assert_close(taken(partial(la.schur, b, sort=sort))[2], la.schur(b, sort=sort)[2])


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_logm(dtype):
    assert_taken(partial(la.logm, regular(COUNT, dtype=dtype)))


@pytest.mark.parametrize("function", [la.sqrtm, la.logm])
def test_a_negative_eigenvalue_makes_the_stack_complex(function):
    a = regular(COUNT)
    a[3] = -definite(1)[0]
    assert assert_taken(partial(function, a))[1][0].dtype == complex


@pytest.mark.parametrize("function", [la.inv, la.expm, la.sqrtm, la.logm])
def test_a_triangle_keeps_its_zeros(function):
    a = regular(COUNT) + 3 * np.tri(4, k=-1) * (np.arange(COUNT) < 4)[:, None, None]
    a[:4], a[4:8] = np.tril(a[:4]), np.triu(a[4:8])
    _, (x,) = assert_taken(partial(function, a / 2))  # SciPy's expm loses digits on `a` itself
    assert not np.triu(x[:4], 1).any()
    assert not np.tril(x[4:8], -1).any()


@dtypes
def test_a_hermitian_matrix_has_a_hermitian_inverse(dtype):
    _, (x,) = assert_taken(partial(la.inv, definite(COUNT, dtype=dtype)))
    np.testing.assert_array_equal(x, x.conj().mT)


@pytest.mark.parametrize("name", ["det", "inv", "sqrtm", "lu a[:, 1:]", "solve a h[..., :1]"])
def test_integers(name):
    assert_taken(UNIQUE[name](*((2 * x).astype("int32") for x in operands())))


SPOILED = {
    "zero": np.zeros((4, 4)),
    "integers": np.arange(16.0).reshape(4, 4),
    "ill-conditioned": np.eye(4) - 1e5 * np.eye(4, k=1),
    "nan": np.diag([1, np.nan, 1, 1]),
    "unread nan": np.eye(4) + np.diag([np.nan], -3),
    "large": 800 * np.eye(4),
}


@pytest.mark.parametrize("kind", SPOILED)
def test_a_doubtful_matrix_has_scipys_own_warning_or_error(kind):
    a, h = operands()
    a[3] = h[3] = SPOILED[kind]
    for function in la.cholesky, la.det, la.inv, la.lu_factor, la.expm, la.sqrtm, la.logm, la.eigh:
        both_ways(partial(function, h))
    for function in la.solve, la.solve_triangular, la.lstsq, la.solve_continuous_lyapunov:
        both_ways(partial(function, a, h))
    both_ways(partial(la.eigvalsh, a, h))
    both_ways(partial(la.solve_discrete_lyapunov, np.nan_to_num(a) + np.eye(4), h))
    (own,), (ours,), _ = both_ways(partial(la.det, a, check_finite=False))
    np.testing.assert_allclose(ours[3], own[3], rtol=1e-15)


@pytest.mark.parametrize("count", [1, COUNT])
def test_a_warning_names_the_callers_line(count):
    a = np.squeeze(np.tile(SPOILED["ill-conditioned"], (count, 1, 1)))

    def places():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            la.solve(a, a), la.lu_factor(0 * a)
        return [(w.filename, w.lineno) for w in caught]

    before = places()
    with installed():
        assert places() == before != []


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (calling(la.eigvalsh, "h[0]"), "a single matrix"),
        (calling(la.eigvalsh, "h[:2]"), "too short"),
        (calling(la.eigh, "h", subset_by_index=[0, 1]), "subset_by_index= is given"),
        (calling(la.eig, "a", "h"), "b= is given"),
        (calling(la.svd, "a", lapack_driver="gesvd"), "lapack_driver= is given"),
        (calling(la.solve, "a", "h", assume_a="sym"), "assume_a= has another value"),
        (calling(la.solve, "a", "h.astype('f')"), "two precisions"),
        (calling(la.cholesky, "h", lower="no"), "lower= is not a boolean"),
        (calling(la.expm, "a.astype('int8')"), "another dtype"),
        (calling(la.expm, "a.tolist()"), "not a plain array"),
        (calling(la.expm, "a[..., :3]"), "square"),
        (calling(la.logm, "a.astype('f')"), "single precision"),
        (calling(la.det, "a[:, :1, :1]"), "formula"),
        (lambda a, h: lambda: la.cosm(a), "not installed for this operation"),
    ],
)
def test_what_stays_with_scipy(case, reason):
    assert_left(case(*operands()), reason)


def test_an_unknown_keyword_is_scipys_error():
    with installed(), pytest.raises(TypeError, match="triangle"):
        calling(la.cholesky, "h", triangle=0)(*operands())()


def test_an_operand_is_overwritten_just_where_scipy_would():
    for function in la.cholesky, la.lu, la.det:
        for a in definite(COUNT), definite(COUNT).mT:
            own, ours = a.copy("K"), a.copy("K")
            function(own, overwrite_a=True)
            with installed():
                function(ours, overwrite_a=True)
            np.testing.assert_array_equal(ours, own)


def test_names_imported_earlier_and_uninstall():
    a, code, signature = definite(COUNT), expm.__code__, inspect.signature(expm)
    with installed(), shoal.report() as calls:
        expm(A=a), expm(a[0]), cho_solve((a, True), a)
        assert inspect.signature(expm) == signature
    found = [(each.framework, each.operation, each.taken) for each in calls]
    assert found == [
        ("scipy", "expm", True),
        ("scipy", "expm", False),
        ("scipy", "cho_solve", True),
    ]
    assert expm.__code__ is code


def test_scipy_is_changed_when_the_program_imports_it():
    source = """
import sys, numpy as np, shoal.numpy
shoal.numpy.install()
a = np.tile(np.eye(3), (1000, 1, 1))
np.linalg.svd(a)
print("scipy" in sys.modules)
from scipy.linalg import expm
with shoal.report() as calls:
    expm(a)
print(calls.taken[0].operation)
"""
    assert run_python(source).split() == ["False", "expm"]


def test_an_unknown_scipy_is_left_with_one_warning(monkeypatch):
    monkeypatch.setattr(scipy, "__version__", "2.0.0")
    _declining.warn_once.cache_clear()
    code = expm.__code__
    with (
        pytest.warns(RuntimeWarning, match="shoal leaves SciPy 2.0.0") as caught,
        installed(),
        installed(),
    ):
        assert expm.__code__ is code
    assert len(caught) == 1


@pytest.mark.parametrize("name", _scipy.STAND_INS)
def test_each_function_has_the_stand_ins_parameters(name):
    known = inspect.signature(_scipy.STAND_INS[name]).parameters.values()
    needed = {each.name for each in known if each.default is each.empty} - {"looped"}
    assert needed <= inspect.signature(_internals.scipy_function(name)).parameters.keys()


def test_each_function_has_limits():
    assert LIMITS["scipy"].keys() | LIMITS["scipy looped"].keys() == _scipy.STAND_INS.keys()


def test_scipys_loop_is_recognized():
    a = regular(2)
    for function in la.polar, la.lu, la.eig:
        assert _internals.is_looped(function) == isinstance(function(a), list)
