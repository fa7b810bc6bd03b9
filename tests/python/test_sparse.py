"""shoal.sparse against SciPy, from every framework."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from answers import DTYPES, matrices
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from spaces import only

import shoal
from shoal.sparse import COO, CSC, CSR, asarray, matmul

each_format = pytest.mark.parametrize("form", [CSR, CSC, COO])
native_spaces = only("numpy", "shoal-gpu")


def dense(shape, dtype="float64", seed=0, share=0.3):
    return matrices(shape, dtype, seed) * (np.random.default_rng(seed).random(shape) < share)


def put(space, form, a):
    return form.from_scipy(scipy.sparse.coo_array(a), like=space.put(np.ones(1)))


def assert_product(y, a, x):
    """Entry by entry, against the sum of the terms' sizes."""
    a, x = a.astype("complex128"), x.astype("complex128")
    bound = 30 * np.finfo(y.dtype).eps * (abs(a) @ abs(x))
    assert y.shape == bound.shape
    assert (abs(y - a @ x) <= bound).all()


@each_format
def test_products_and_conversions_in_every_framework(space, form):
    a, x = dense((9, 7), "complex64"), matrices((9, 7), "complex64", 1)
    matrix = put(space, form, a)
    y = matrix @ space.put(x[0])
    assert space.place(y) == space.place(matrix.data)
    assert_product(space.get(y), a, x[0])
    assert_product(space.get(matrix.T @ space.put(x)), a.T, x)
    assert_product(space.get(matmul(matrix, space.put(x), transpose=True)), a.T, x)
    for converted, kind in (matrix, form), (matrix.tocsr(), CSR), (matrix.tocoo(), COO):
        assert type(converted) is kind
        assert (converted.shape, converted.nse) == (a.shape, np.count_nonzero(a))
        np.testing.assert_array_equal(space.get(converted.todense()), a, strict=True)


@only("numpy", "jax-cpu", "torch-cpu", "torch-gpu", "cupy-gpu")
def test_a_dense_operand_on_the_left(space):
    a, x = dense((5, 4)), matrices((3, 5))
    for left in x, x[0]:
        assert_product(space.get(space.put(left) @ put(space, CSR, a)), left, a)


@native_spaces
@settings(deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(
    sides=st.tuples(*[st.sampled_from([0, 1, 2, 33, 300, 13000])] * 2),
    entries=st.sampled_from([0, 1, 40, 3000, 20000]),
    columns=st.sampled_from([1, 3, 32, 37]),
    dtype=st.sampled_from(DTYPES),
    index_dtype=st.sampled_from(["int32", "int64", "uint16"]),
    flags=st.tuples(*[st.booleans()] * 4),
)
def test_products_equal_scipys(space, sides, entries, columns, dtype, index_dtype, flags):
    """Rows are skewed, entries are repeated, and some indices are out of range."""
    compressed, in_order, transpose, deterministic = flags
    rng, (m, n) = np.random.default_rng(entries + sum(sides)), sides
    row = (rng.random(entries) ** 6 * (m + 1)).astype(index_dtype)
    row = np.sort(row) if in_order else row
    col, data = rng.integers(-1, n + 1, entries).astype(index_dtype), matrices((entries,), dtype)
    inside = (row < m) & (col >= 0) & (col < n)
    places = row[inside], col[inside]
    reference, sizes = (
        scipy.sparse.coo_array((values[inside], places), shape=sides).tocsr()
        for values in (data.astype(complex), abs(data))
    )
    reference, sizes = (reference.T, sizes.T) if transpose else (reference, sizes)
    a = COO([*map(space.put, (data, row, col))], shape=sides)
    x = matrices((reference.shape[1], columns), dtype, 1)
    options = {"transpose": transpose, "deterministic": deterministic}
    y = space.get(matmul(a.tocsr() if compressed else a, space.put(x), **options))
    assert (y.shape, y.dtype) == ((reference.shape[0], columns), x.dtype)
    assert (abs(y - reference @ x) <= 30 * np.finfo(dtype).eps * (sizes @ abs(x))).all()


@native_spaces
@pytest.mark.filterwarnings("ignore:The default value for `spmatrix`")
def test_the_public_matrices(space, data_dir):
    files = sorted((data_dir / "matrices").glob("*.mtx*"))
    assert files
    for a in map(scipy.sparse.csr_array, map(scipy.io.mmread, files)):
        x = matrices((a.shape[1], 2))
        assert_product(space.get(put(space, CSR, a) @ space.put(x)), a, x)


@pytest.mark.parametrize("form", [CSR, COO])
def test_batches_with_a_pattern_each_or_one_for_all(space, form):
    a, x = dense((2, 3, 6, 5)), matrices((3, 5, 2))
    each = form.fromdense(space.put(a))
    assert (each.shape, each.nse) == (a.shape, np.count_nonzero(a, (-2, -1)).max())
    assert_product(space.get(each @ space.put(x)), a, x)
    data, *pattern = form.fromdense(a[0, 0]).arrays
    scales = np.arange(3.0)[:, None]
    shared = form([*map(space.put, (scales * data, *pattern))], shape=(6, 5))
    assert_product(space.get(shared @ space.put(x)), scales[..., None] * a[0, 0], x)


@pytest.mark.parametrize("form", [CSR, COO])
def test_fromdense_pads_or_cuts_off_and_counts(space, form):
    a = np.array([[0, 1, 0], [np.nan, 0, 3.0]])
    for nse, kept in (5, a), (2, np.where(a == 3, 0, a)):
        matrix, count = form.fromdense(
            space.put(a), nse=nse, index_dtype="int64", return_count=True
        )
        assert (matrix.nse, space.get(count), space.get(matrix.arrays[1]).dtype) == (
            nse,
            3,
            "int64",
        )
        np.testing.assert_array_equal(space.get(matrix.todense()), kept)


@only("numpy", "shoal-gpu", "jax-cpu", "jax-gpu")
@pytest.mark.parametrize("name", ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_narrow_values_are_summed_in_float32(jax, space, name):
    """Eighths, so that those sums are exact and only the result is rounded."""
    dtype, rng = jax.numpy.dtype(name), np.random.default_rng(0)
    a, x = rng.integers(-2, 4, (5, 700)) / 8, rng.integers(0, 4, (700, 3)) / 8
    matrix = CSR.fromdense(space.put(a.astype(dtype)))
    for product in matrix, matrix.tocoo():
        y = space.get(product @ space.put(x.astype(dtype)))
        np.testing.assert_array_equal(y, (a @ x).astype(dtype), strict=True)
    assert space.get(matrix @ space.put(x.astype("float32"))).dtype == "float32"


@native_spaces
def test_the_same_bits_every_time(space):
    a, x = dense((1000, 1000), "float32", share=0.25), space.put(matrices((1000,), "float32"))
    for form, options in (CSR, {}), (COO, {}), (CSC, {"deterministic": True}):
        matrix = put(space, form, a)
        kernel = shoal.explain(matmul, matrix, x, **options).kernel
        assert "atomic" not in kernel.removesuffix(" if sorted, else atomics")
        assert len({space.get(matmul(matrix, x, **options)).tobytes() for _ in range(5)}) == 1


@only("cupy-gpu")
def test_more_than_two_to_the_31_entries(space):
    cupy = pytest.importorskip("cupy")
    if cupy.cuda.Device().mem_info[0] < 40 * 2**30:
        pytest.skip("the GPU has less than 40 GiB free")
    rows, length = 2**21 + 2**10, 2**10
    indices = cupy.arange(rows * length)
    indices %= length
    arrays = cupy.ones(rows * length, "float32"), indices, cupy.arange(rows + 1) * length
    assert (CSR(arrays, shape=(rows, length)) @ cupy.ones(length, "float32") == length).all()


@pytest.mark.parametrize("kind", ["csr", "csc", "coo"])
@only("numpy", "cupy-gpu", "torch-cpu", "torch-gpu")
@pytest.mark.filterwarnings("ignore:Sparse .* beta")
def test_other_libraries_matrices(space, kind, request):
    a, x = dense((6, 4)), matrices((4, 2))
    if "torch" in request.node.name:
        theirs = space.put(a).to_sparse(
            layout=getattr(pytest.importorskip("torch"), f"sparse_{kind}")
        )
        theirs = theirs / 2 + theirs / 2 if kind == "coo" else theirs
    else:
        library = pytest.importorskip(
            "scipy.sparse" if space.device == "cpu" else "cupyx.scipy.sparse"
        )
        theirs = getattr(library, f"{kind}_matrix")(space.put(a))
    assert asarray(theirs).format == kind
    assert_product(space.get(matmul(theirs, space.put(x))), a, x)


ONES, ZEROS = np.ones(3), np.zeros(3, int)


@pytest.mark.parametrize(
    ("error", "cause", "call"),
    [
        (
            ValueError,
            "^CSR: expected indptr to have 5",
            lambda: CSR((ONES, ZEROS, ZEROS), shape=(4, 4)),
        ),
        (ValueError, "^COO: expected col to have 3", lambda: COO((ONES, ZEROS, [0]), shape=(4, 4))),
        (
            TypeError,
            "^COO: expected integers for row",
            lambda: COO((ONES, ONES, ZEROS), shape=(4, 4)),
        ),
        (ValueError, "each side to be a count", lambda: COO((ONES, ZEROS, ZEROS), shape=(-1, 4))),
        (ValueError, "expected a shape of", lambda: COO((ONES, ZEROS, ZEROS), shape=(2, 4, 4))),
        (ValueError, "three arrays", lambda: COO((ONES, (ZEROS, ZEROS)), shape=(4, 4))),
        (ValueError, "^matmul: expected x to have 2 rows", lambda: CSR.fromdense(np.eye(2)) @ ONES),
        (TypeError, "expected a CSR, CSC or COO", lambda: matmul(np.eye(3), ONES)),
        (TypeError, "expected a CSR, CSC or COO", lambda: asarray(scipy.sparse.lil_array((2, 2)))),
        (TypeError, "int32 or int64", lambda: CSR.fromdense(np.eye(2), index_dtype=float)),
        (ValueError, "nse to be a count", lambda: CSR.fromdense(np.eye(2), nse=-1)),
        (ValueError, "expected a matrix", lambda: CSR.fromdense(ONES)),
    ],
)
def test_misuse_is_named(error, cause, call):
    with pytest.raises(error, match=cause):
        call()


def test_a_matrix_too_large_to_be_dense():
    a = COO(([2.0], [2**40], [1]), shape=(2**41, 2**41))
    assert repr(a) == f"COO(shape=({2**41}, {2**41}), nse=1, dtype=float64)"


@native_spaces
def test_a_long_sum_in_single_precision_does_not_stall(space):
    count = 20 * 2**20
    ones, zeros = space.put(np.ones(count, "float32")), space.put(np.zeros(count, "int32"))
    steps = space.put(np.arange(count, dtype="int32"))
    row = COO((ones, zeros, steps), shape=(1, count))
    column = CSR((ones, zeros, space.put(np.arange(count + 1, dtype="int32"))), shape=(count, 1))
    assert space.get(row @ ones) == count
    assert space.get(matmul(column, ones, transpose=True)) == count
    assert space.get(COO((ones, zeros, zeros), shape=(1, 1)).todense()) == count
