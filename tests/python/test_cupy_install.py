"""CuPy's own functions running shoal's kernels, beside what they do without."""

import pkgutil
import warnings
from collections import Counter

import numpy as np
import pytest
from answers import DTYPES, adjoint, as_list, check, hermitian, matrices
from spaces import only

from shoal import _ledger

cupy = pytest.importorskip("cupy")
cupyx = pytest.importorskip("cupyx")
scipy_linalg = pytest.importorskip("cupyx.scipy.linalg")
shoal_cupy = pytest.importorskip("shoal.cupy")

pytestmark = [only("cupy-gpu"), pytest.mark.usefixtures("space")]
each_dtype = pytest.mark.parametrize("dtype", DTYPES)
# CuPy has another algorithm, and other layouts, for each of these.
SQUARE = [(5, 5), (2, 3, 5, 5), (2, 40, 40)]
OBLONG = [(7, 4), (4, 7), (3, 7, 4), (3, 4, 7), (2, 40, 9), (2, 9, 40)]


@pytest.fixture(autouse=True)
def ledger(monkeypatch):
    monkeypatch.setattr(_ledger, "entries", Counter())
    yield
    shoal_cupy.uninstall()


def outcome(name, operands, options):
    """What a call returns or raises, its warnings, and its operands after it."""
    function = getattr(cupy.linalg, name, None) or getattr(scipy_linalg, name)
    arrays = [cupy.array(a, order="F" if np.isfortran(a) else "C") for a in operands]
    arguments = [tuple(arrays[:2]), arrays[2]] if name == "lu_solve" else arrays
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*arguments, **options)
        except Exception as error:
            result = error
    return result, [str(each.message) for each in caught], arrays


def layout(a):
    """The axes from the slowest to the fastest."""
    return sorted(
        (axis for axis in range(a.ndim) if a.shape[axis] > 1), key=lambda i: -a.strides[i]
    )


def compare(name, *operands, taken=True, unique=True, **options):
    """Asserts that a call does what CuPy's own does, and gives its results or its exception."""
    expected, expected_warnings, expected_arrays = outcome(name, operands, options)
    shoal_cupy.install()
    _ledger.entries.clear()
    found, found_warnings, arrays = outcome(name, operands, options)
    shoal_cupy.uninstall()
    operation = "lu_factor" if name == "lu" else name
    assert [each.taken for each in _ledger.entries if each.operation == operation] == [taken]
    assert (type(found), found_warnings) == (type(expected), expected_warnings)
    if isinstance(found, Exception):
        assert str(found) == str(expected)
        return found
    results = as_list(found)
    for x, y in zip([*results, *arrays], [*as_list(expected), *expected_arrays], strict=True):
        assert (x.shape, x.dtype, layout(x)) == (y.shape, y.dtype, layout(y))
        if unique and x.size:
            eps = np.finfo(x.dtype).eps if x.dtype.kind in "fc" else 0
            scale = abs(np.nan_to_num(y.get(), posinf=0, neginf=0)).max()
            np.testing.assert_allclose(x.get(), y.get(), rtol=0, atol=2000 * eps * scale)
    return [x.get() for x in results]


def regular(shape, dtype="float64"):
    """Well conditioned, as are its triangles, and with a determinant near 1."""
    return (np.eye(*shape[-2:]) + matrices(shape, dtype) / (4 * max(shape[-2:]))).astype(dtype)


@each_dtype
@pytest.mark.parametrize("shape", SQUARE, ids=str)
def test_functions_of_a_square_matrix(shape, dtype):
    a = regular(shape, dtype)
    for name in ("cholesky", "inv", "det", "slogdet", "eigvalsh"):
        compare(name, hermitian(a) if name == "eigvalsh" else a)
    compare("inv", np.asfortranarray(a))
    for name in ("eig", "eigvals"):
        check(name, a, compare(name, a, unique=False))
    check("eigh", a, compare("eigh", a, unique=False))
    check("eigh", adjoint(a), compare("eigh", a, unique=False, UPLO="U"))


@each_dtype
@pytest.mark.parametrize("shape", SQUARE + OBLONG, ids=str)
def test_functions_of_any_matrix(shape, dtype):
    a = regular(shape, dtype)
    for mode in ("reduced", "complete", "r", "raw"):
        compare("qr", a, mode=mode)
    for full in (False, True):
        check("svd", a, compare("svd", a, unique=False, full_matrices=full))
    compare("svd", a, compute_uv=False)
    compare("pinv", a)


@each_dtype
@pytest.mark.parametrize("shape", [*SQUARE, (2, 260, 260)], ids=str)
def test_solves(shape, dtype):
    a, b = regular(shape, dtype), matrices((*shape[:-1], 3), dtype, 1)
    for sides in (b, b.mT.copy().mT):
        compare("solve", a, sides)
    compare("solve", a[..., :5, :5].copy(), b.flat[:5])
    for trans, lower in [(0, True), ("T", False), (2, True)]:
        for sides in (b, b[..., 0]):
            compare("solve_triangular", a, sides, trans=trans, lower=lower)
    compare("solve_triangular", a, b, unit_diagonal=True, check_finite=True)
    compare("solve_triangular", a, b[..., 0], overwrite_b=True, taken=a.ndim > 2)


@each_dtype
@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("order", "CF")
def test_lu_and_what_it_may_overwrite(order, overwrite, dtype):
    a = np.array(regular((6, 6), dtype)[::-1], order=order)
    b = np.array(matrices((6, 3), dtype), order=order)
    factors = compare("lu_factor", a, overwrite_a=overwrite)
    for trans in range(3):
        compare("lu_solve", *factors, b, trans=trans, overwrite_b=overwrite)
    compare("lu_solve", *factors, b[:, 0], overwrite_b=overwrite)
    in_place = overwrite and order == "F"
    compare(
        "solve_triangular", regular((6, 6), dtype), b, overwrite_b=overwrite, taken=not in_place
    )
    compare("lu", a[2:], overwrite_a=overwrite)
    compare("lu", a[:, :4], permute_l=True)


@each_dtype
@pytest.mark.parametrize("shape", [(9, 4), (4, 4), (4, 9)], ids=str)
def test_least_squares(shape, dtype):
    a, b = regular(shape, dtype), matrices((shape[0], 2), dtype, 1)
    compare("lstsq", a, b)
    compare("lstsq", a, b[:, 0], rcond=-1)
    a[1] *= 1e-3
    a[:, 1] *= 1e-3
    assert compare("lstsq", a, b, rcond=0.2)[2] == 3
    compare("pinv", a, rcond=0.2)


@each_dtype
def test_the_exponential(dtype):
    compare("expm", matrices((6, 6), dtype))


def test_cupy_keeps_what_it_does_as_fast():
    a = np.asfortranarray(regular((520, 520), "float32"))
    pivots = np.arange(520, dtype="int32")
    for b, few in [(a[:, :8], True), (a[:, :9], False)]:
        compare("solve_triangular", a, b, taken=not few)
        compare("lu_solve", a, pivots, b, taken=few)


def test_dtypes_are_promoted_as_in_cupy():
    a = np.array([[4, 1], [1, 3]], "int32")
    for name in ("cholesky", "inv", "det", "eigvalsh", "pinv", "expm"):
        compare(name, a)
    compare("solve", a.astype("float32"), a.astype("complex64"))
    compare("solve", a.astype("float32"), a.astype("int8"))
    compare("eigvalsh", a.astype("float16"), taken=False)


@pytest.mark.parametrize("shape", [(3, 3), (2, 3, 3)], ids=str)
def test_a_failure_raises_only_under_errstate(shape):
    a = np.ones(shape)
    for name, operands in [("cholesky", [-a]), ("inv", [a]), ("solve", [a, a])]:
        assert not np.isfinite(compare(name, *operands, unique=False)[0]).all()
        with cupyx.errstate(linalg="raise"):
            assert isinstance(compare(name, *operands, taken=False), np.linalg.LinAlgError)
            compare(name, *[regular(shape)] * len(operands))
    with cupyx.errstate(linalg="raise"):
        assert not compare("det", a)[0].any()
        compare("slogdet", a)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
@pytest.mark.parametrize("n", [3, 200])
def test_a_failed_cholesky_keeps_its_finished_columns(n, dtype):
    a = np.stack([hermitian(regular((n, n), dtype))] * 4)
    a[1, n // 2, n // 2], a[2, 1, 1] = -1, np.nan
    a[3, -1] = 0  # the last pivot is zero, which still gives a factor
    assert np.isfinite(compare("cholesky", a)[0]).all((1, 2)).tolist() == [True, False, False, True]
    compare("cholesky", a[1])


def test_cupy_raises_and_warns_in_its_own_words():
    a, nan = regular((3, 3)), np.full((3, 3), np.nan)
    raising = [
        compare("inv", a[:2], taken=False),
        compare("cholesky", a.astype("float16"), taken=False),
        compare("qr", a, mode="full", taken=False),
        compare("eigh", a, UPLO="l", taken=False),
        compare("solve", a, np.stack([a, a]), taken=False),
        compare("lu_factor", nan, taken=False),
        compare("solve_triangular", a, nan, check_finite=True, taken=False),
        compare("expm", 1e3 * a, taken=False),
    ]
    assert all(isinstance(each, Exception) for each in raising)
    compare("lu_factor", np.ones((3, 3)), taken=False, unique=False)
    compare("svd", np.ones((2, 0, 3)), taken=False)


def test_only_what_is_named_is_taken_until_uninstall():
    inv, det, a = cupy.linalg.inv, cupy.linalg.det, cupy.eye(3)
    with pytest.raises(ValueError, match=r"^install: expected ops among .* got 'eigs'"):
        shoal_cupy.install(["det", "eigs"])
    shoal_cupy.install("inv")
    shoal_cupy.install(["inv", "svd"])
    inv(a), det(a), cupy.linalg.matrix_rank(a), np.linalg.inv(a)
    shoal_cupy.uninstall()
    inv(a)
    assert {each.operation: count for each, count in _ledger.entries.items()} == {
        "inv": 2,
        "svd": 1,
    }


def test_the_private_name_exists():
    assert callable(pkgutil.resolve_name(shoal_cupy._internals.LU_FACTOR))
