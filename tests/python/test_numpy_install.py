"""numpy.linalg under shoal.numpy.install() does what it did before."""

import inspect
import os
import pickle
import warnings

import numpy as np
import pytest
from drop_in import (
    COUNT,
    assert_close,
    assert_left,
    assert_taken,
    both_ways,
    definite,
    installed,
    normal,
    regular,
)
from numpy import linalg as la
from numpy.linalg import inv, qr
from processes import run_python

import shoal
from shoal._cpu_tuning import LIMITS
from shoal.numpy import _internals, _numpy, _shared

dtypes = pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])

UNIQUE = {
    "cholesky": la.cholesky,
    "cholesky upper": lambda a: la.cholesky(a, upper=True),
    "det": la.det,
    "slogdet": la.slogdet,
    "inv": la.inv,
    "matrix_power": lambda a: la.matrix_power(a, -1),
    "solve": lambda a: la.solve(a, a[::-1, :, :3]),
    "solve a vector": lambda a: la.solve(a, a[0, 0]),
    "solve one b": lambda a: la.solve(a, a[0]),
    "solve one a": lambda a: la.solve(a[0], a),
    "solve crosswise": lambda a: la.solve(a[:, None], a[:2]),
    "eigvalsh": la.eigvalsh,
    "eigvalsh upper": lambda a: la.eigvalsh(a, "U"),
    "svdvals": lambda a: la.svdvals(a[..., :3]),
    "pinv": lambda a: la.pinv(a[..., :3]),
    "pinv hermitian": lambda a: la.pinv(a, hermitian=True),
    "matrix_rank": la.matrix_rank,
    "cond": la.cond,
    "cond 1": lambda a: la.cond(a, 1),
    "norm": lambda a: la.norm(a, "nuc", (-2, -1)),
    **{
        f"qr {mode} {part}": lambda a, mode=mode, part=part: la.qr(a[:, : part[0], : part[1]], mode)
        for mode in ("reduced", "complete", "r", "raw")
        for part in ((4, 3), (3, 4))
    },
}


@dtypes
@pytest.mark.parametrize("name", UNIQUE)
def test_a_unique_result_is_numpys(name, dtype):
    a = definite(dtype=dtype) + np.triu(normal(COUNT, 4, 4, dtype=dtype), 1) / 200
    assert_taken(lambda: UNIQUE[name](a))


@dtypes
def test_vectors_differ_only_by_their_phases(dtype):
    a, tall = definite(dtype=dtype), regular(m=5, dtype=dtype)
    for uplo, half in ("L", np.tril), ("U", np.triu):
        (w0, _), (w, v), calls = both_ways(lambda: la.eigh(half(a), uplo))  # noqa: B023
        assert calls.taken
        assert_close(w, w0)
        assert_close(v * w[:, None] @ v.conj().mT, a)
    for full in True, False:
        (_, s0, _), (u, s, vh), calls = both_ways(lambda: la.svd(tall, full))  # noqa: B023
        assert calls.taken
        assert_close(s, s0)
        assert_close(u[..., :4] * s[:, None] @ vh, tall)


@dtypes
@pytest.mark.parametrize("make", [regular, definite])
def test_eig_is_real_just_where_numpys_is(make, dtype):
    a = make(dtype=dtype)
    _, (w, v), calls = both_ways(lambda: la.eig(a))
    _, (values,), more = both_ways(lambda: la.eigvals(a))
    assert len(calls.taken + more.taken) == 2
    assert_close(a @ v, v * w[:, None])
    assert_close(values.prod(1), la.det(a))


def test_pairs_that_may_be_real_are_lapacks_to_judge():
    a, turns = definite(), la.qr(normal(40, 4, 4)).Q
    a[:40] = turns @ np.diag([1.0, 1, 1, 2]) @ turns.mT
    (w0,), (w,), _ = both_ways(lambda: la.eigvals(a))
    assert not (w.imag.any(1) & ~w0.imag.any(1)).any()


def test_single_precision_is_computed_in_double():
    a = (1 / (np.arange(4) + np.arange(4)[:, None] + 1 + normal(COUNT, 1, 1) ** 2)).astype("f")
    (own,), (ours,) = assert_taken(lambda: la.inv(a))
    assert la.cond(a).min() > 1e4
    np.testing.assert_allclose(ours, own, rtol=2e-7)


class Labelled(np.ndarray):
    pass


def unaligned(a):
    return np.frombuffer(b"." + a.tobytes(), a.dtype, offset=1).reshape(a.shape)


@pytest.mark.parametrize(
    "change",
    [
        lambda a: (8 * a).astype("int8"),
        lambda a: np.broadcast_to(np.tri(4, dtype=bool), a.shape),
        lambda a: a.astype(">f8"),
        lambda a: a.view(Labelled),
        lambda a: a.tolist(),
        lambda a: a.reshape(2, -1, 4, 4).swapaxes(0, 1),
        lambda a: a.mT[::-1],
        np.asfortranarray,
        unaligned,
    ],
)
def test_any_kind_of_stack(change):
    a = change(regular())
    before = np.array(a)
    assert_taken(lambda: la.inv(a))
    assert_taken(lambda: la.solve(a, np.arange(4)))
    both_ways(lambda: la.qr(a))
    np.testing.assert_array_equal(a, before)


SPOILED = {
    "zero": np.zeros((4, 4)),
    "equal rows": np.array([[49, 3, 5, 7], [1, 9, 2, 1], [49, 3, 5, 7], [2, 1, 1, 8]]) / 7,
    "integers": np.arange(16.0).reshape(4, 4),
    "semidefinite": np.outer([0.1, 0.3, 0.7, 1.1], [0.1, 0.3, 0.7, 1.1]),
    "nan": np.diag([1, np.nan, 1, 1]),
    "inf": np.diag([1, np.inf, 1, 1]),
    "huge": 1e200 * np.eye(4),
    "tiny": 1e-200 * np.eye(4),
}


@pytest.mark.parametrize("kind", SPOILED)
@pytest.mark.parametrize("name", ["cholesky", "det", "slogdet", "inv", "solve a vector", "cond 1"])
@pytest.mark.parametrize("state", ["warn", "raise"])
def test_a_doubtful_matrix_has_numpys_own_result_or_error(name, kind, state):
    a = definite()
    a[7] = SPOILED[kind]
    with np.errstate(all=state):
        own, ours, calls = both_ways(lambda: UNIQUE[name](a))
    assert len(calls) == 1
    for x, y in zip(ours, own, strict=True):
        np.testing.assert_allclose(x[7], y[7], rtol=4e-16 * (name == "cholesky"))
        assert_close(np.delete(x, 7, 0), np.delete(y, 7, 0))


@pytest.mark.parametrize("function", [la.eigh, la.eigvalsh, la.eig, la.svd, la.qr, la.pinv])
def test_a_nan_has_numpys_own_result_or_error(function):
    a = definite()
    a[7] = SPOILED["nan"]
    own, ours, _ = both_ways(lambda: function(a))
    for x, y in zip(ours, own, strict=True):
        np.testing.assert_array_equal(x[7], y[7])


@pytest.mark.parametrize("n", [3, 4, 8])
def test_the_rank_of_deficient_matrices_is_as_sure_as_numpys(n):
    a = normal(2000, n, n - 1) @ normal(2000, n - 1, n)
    (ranks,), (ours,) = assert_taken(lambda: la.matrix_rank(a))
    assert {*ranks} == {*ours} == {n - 1}
    (own,), (ours,), _ = both_ways(lambda: la.pinv(a))
    assert max(abs(own).max(), abs(ours).max()) < 1e9


def test_a_warning_comes_from_numpys_module():
    with installed(), warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", module="numpy.linalg")
        assert np.isinf(la.det(SPOILED["huge"]))


def test_a_stack_that_is_taken_in_parts(monkeypatch):
    monkeypatch.setattr(_shared, "_BYTES_OF_A_PART", 10_000)
    a = regular()
    assert_taken(lambda: la.solve(a, a[::-1]))
    a[-1] = 0
    assert_taken(lambda: la.slogdet(a))


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: la.svd(normal(80, 80)), "a single matrix"),
        (lambda: la.qr(normal(1, 80, 80)), "a single matrix"),
        (lambda: la.inv(regular(2)), "too short"),
        (lambda: la.inv(normal(0, 4, 4)), "too short"),
        (lambda: la.det(normal(70, 70, 70)), "LAPACK is as fast"),
        (lambda: la.solve(regular(), normal(COUNT, 4, 0)), "empty"),
        (lambda: la.solve(regular(), normal(COUNT, 3, 1)), "expected"),
        (lambda: la.solve(regular(), normal(7, 4, 1)), "broadcast"),
        (lambda: la.solve(regular(), np.float64(1)), "too few dimensions"),
        (lambda: la.inv(regular().astype(object)), "another dtype"),
        (lambda: la.qr(regular().astype("float16")), "another dtype"),
        (lambda: la.qr(regular(), "economic"), "another mode"),
        (lambda: la.lstsq(normal(4, 4), normal(4))[0], "not installed for this operation"),
    ],
)
def test_what_stays_with_numpy(call, reason):
    assert_left(call, reason)


def test_seeded_samples_keep_their_bits():
    covariance = definite(1, 40)[0]
    assert_left(
        lambda: np.random.default_rng(0).multivariate_normal(np.zeros(40), covariance, 1000),
        "a single matrix",
    )


def test_names_imported_earlier_and_uninstall():
    a, signature, code = regular(), inspect.signature(qr), qr.__wrapped__.__code__
    with shoal.report() as calls:
        with installed("inv"):
            inv(a), qr(a)
            shoal.numpy.install(["qr"])
            inv(a), qr(a)
            assert (la.inv, pickle.loads(pickle.dumps(qr))) == (inv, qr)
            assert inspect.signature(qr) == signature
        inv(a)
    assert [(each.operation, each.how, each.times) for each in calls] == [
        ("inv", "native", 2),
        ("qr", "not installed for this operation", 1),
        ("qr", "native", 1),
        ("inv", "not installed for NumPy", 1),
    ]
    assert qr.__wrapped__.__code__ is code
    assert _internals._linalg._umath_linalg is _internals._umath_linalg
    with pytest.raises(ValueError, match=r"expected ops among .* got 'norm'"):
        shoal.numpy.install("norm")


def test_an_array_of_another_library_is_still_its_own():
    class Duck:
        def __array_function__(self, function, *_):
            return function

    with installed():
        assert (inv(Duck()), qr(Duck())) == (inv, qr)


def test_each_private_name_of_numpy():
    assert {*_numpy.UFUNCS, *_internals.SECOND_HALVES} <= _internals.UFUNCS.keys()
    assert {*map(_internals.operation_of, _numpy.UFUNCS)} <= {*la.__all__}
    assert type(qr(np.eye(2))) is _internals.QRResult


def test_each_operation_has_limits():
    assert {*map(_internals.operation_of, _numpy.UFUNCS), "qr"} == LIMITS["numpy"].keys()


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one processor")
@pytest.mark.skipif(not _internals.blas_thread_counter()(), reason="this NumPy has another BLAS")
def test_the_limit_on_numpys_blas_holds_for_shoal():
    source = """
import ctypes, os, numpy as np, shoal.numpy
from shoal.numpy._internals import _umath_linalg, blas_thread_counter
setter = blas_thread_counter().__name__.replace("get_num", "set_num").replace("Get_Max", "Set_Num")
a = np.random.default_rng(0).standard_normal((4000, 8, 8))
shoal.numpy.install()
for limit in 1, 2:
    getattr(ctypes.CDLL(_umath_linalg.__file__), setter)(limit)  # as threadpoolctl does
    before = len(os.listdir("/proc/self/task"))
    np.linalg.eig(a)
    print(len(os.listdir("/proc/self/task")) - before)
"""
    unset = dict.fromkeys(("SHOAL_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"))
    assert run_python(source, **unset).split() == ["0", "1"]
