"""Operands that are not plain row-major arrays."""

import numpy as np
import pytest
import scipy.sparse
from answers import FACTORIZATIONS, assert_same_bits, call, check, fetch, matrices
from spaces import only

from shoal import linalg

strided_spaces = only("numpy", "torch-cpu", "torch-gpu", "cupy-gpu")


def broadcast(x, shape):
    return x.expand(shape) if hasattr(x, "expand") else np.broadcast_to(x, shape)


# Views of an array of shape (4, 6, 8, 8), and whether shoal has to copy each.
VIEWS = {
    "transposed": (lambda x: x.swapaxes(-1, -2), False),
    "corner": (lambda x: x[..., 1:6, 3:8], False),
    "every other entry": (lambda x: x[..., ::2, 1::2], False),
    "every other matrix": (lambda x: x[:, ::2], False),
    "batch of length one": (lambda x: x[::2, 3:4], False),
    "batch innermost": (lambda x: x[0, :, :6].swapaxes(0, 2), False),
    "real part": (lambda x: x.real, False),
    "broadcast batch": (lambda x: broadcast(x[0, 0], (3, 2, 8, 8)), False),
    "broadcast rows": (lambda x: broadcast(x[0, :, :1], (6, 8, 8)), False),
    "partly broadcast batch": (lambda x: broadcast(x[0], (2, 6, 8, 8)), True),
    "ragged batch": (lambda x: x[:, :5], True),
    "swapped batch": (lambda x: x.swapaxes(0, 1), True),
}


def check_like_a_copy(space, view):
    plain = space.put(np.ascontiguousarray(space.get(view)))
    for name in FACTORIZATIONS:
        assert_same_bits(space, call(name, view), call(name, plain))


@strided_spaces
@pytest.mark.parametrize("kind", VIEWS)
def test_a_view_is_read_in_place_if_its_batch_has_one_stride(space, copies, kind):
    take, needs_copy = VIEWS[kind]
    check_like_a_copy(space, take(space.put(matrices((4, 6, 8, 8), "complex128"))))
    assert len(copies) == needs_copy * len(FACTORIZATIONS)


@strided_spaces
@pytest.mark.parametrize("kind", ["transposed", "every other entry", "swapped batch"])
@pytest.mark.parametrize("matrix", [(40, 6), (6, 40), (1, 5), (6, 8)], ids=str)
def test_a_view_that_is_not_square(space, kind, matrix):
    view = VIEWS[kind][0](space.put(matrices((2, 3, *matrix), "complex64")))
    plain = space.put(np.ascontiguousarray(space.get(view)))
    assert_same_bits(space, linalg.svd(view), linalg.svd(plain))


@only("numpy", "cupy-gpu")
def test_negative_strides(space, copies):
    check_like_a_copy(space, space.put(matrices((3, 2, 5, 5)))[::-1, ::-1, ::-1, ::-1])
    assert not copies


@only("numpy")
@pytest.mark.parametrize(("offset", "needs_copy"), [(1, True), (4, True), (8, False)])
def test_unaligned_read_only_memory(space, copies, offset, needs_copy):
    a = matrices((3, 4, 4), "complex128")
    check_like_a_copy(space, np.ndarray(a.shape, a.dtype, bytes(offset) + a.tobytes(), offset))
    assert len(copies) == needs_copy * len(FACTORIZATIONS)


@only("numpy")
@pytest.mark.parametrize("padding", ["u1", "f8"])
def test_a_field_of_a_structured_array(space, padding):
    records = np.zeros((3, 4, 4), [("value", "c16"), ("padding", padding)])
    records["value"] = matrices(records.shape, "complex128")
    check_like_a_copy(space, records["value"])


@only("numpy")
def test_the_other_byte_order(space):
    a = matrices((3, 4, 4), "complex64")
    assert_same_bits(space, linalg.eig(a.astype(a.dtype.newbyteorder())), linalg.eig(a))


@only("torch-cpu", "torch-gpu")
def test_lazy_conjugation_and_negation(space):
    a = matrices((3, 4, 4), "complex128")
    conjugate = space.put(a).conj()
    assert conjugate.is_conj()
    assert conjugate.imag.is_neg()
    check("eig", a.conj(), fetch(space, linalg.eig(conjugate)))
    check("eig", -a.imag, fetch(space, linalg.eig(conjugate.imag)))


def test_nested_lists():
    np.testing.assert_allclose(linalg.eigvals([[0, 1], [-1, 0]]), [1j, -1j], atol=1e-15)
    assert linalg.eigvals([np.eye(2, dtype="f"), np.eye(2, dtype="f")]).dtype == np.complex64


class ForeignArray:
    def __dlpack__(self):
        raise AssertionError

    def __array__(self, dtype=None, copy=None):
        raise AssertionError("copied to the host")


@pytest.mark.parametrize(
    ("operand", "error", "message"),
    [
        ([[1, 2], [3]], ValueError, "equal lengths"),
        ([[[1], 2], [3, 4]], ValueError, "2x1|equal lengths"),
        ([], ValueError, r"got shape \(0,\)"),
        ([["a", "b"], ["c", "d"]], TypeError, "got str"),
        (np.eye(2, dtype=object), TypeError, "got object"),
        (np.eye(2, dtype=np.longdouble), TypeError, "got float128"),
        (np.ma.masked_equal(np.eye(2), 0), TypeError, "masked"),
        (None, TypeError, "got NoneType"),
        (scipy.sparse.eye_array(3, format="csr"), TypeError, "got csr_array"),
        (ForeignArray(), TypeError, "got ForeignArray"),
    ],
)
def test_what_is_not_a_numeric_matrix_is_refused(operand, error, message):
    with pytest.raises(error, match=f"^eigvals: expected .*({message})"):
        linalg.eigvals(operand)


@strided_spaces
def test_too_large_a_matrix_is_refused_before_it_is_copied(space, copies):
    huge = broadcast(space.put(np.ones(1, np.int32)), (1000, 65537, 65537))
    with pytest.raises(ValueError, match=r"^schur: expected .* at most 65536, got 65537x65537"):
        linalg.schur(huge)
    assert not copies


@strided_spaces
def test_too_long_a_side_is_refused_before_it_is_copied(space, copies):
    huge = broadcast(space.put(np.ones(1, np.int32)), (1000, 2**30 + 1, 2))
    with pytest.raises(ValueError, match=r"^svdvals: expected .* got 1073741825x2"):
        linalg.svdvals(huge)
    assert not copies


def test_too_large_a_list_is_refused_before_it_is_copied():
    with pytest.raises(ValueError, match="at most 65536"):
        linalg.eig([[0.0] * 10**6] * 10**6)
