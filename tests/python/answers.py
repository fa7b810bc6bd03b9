"""Inputs, and checks that an adapter handed back the factorization of what it was given."""

import numpy as np

import shoal

DTYPES = ["float32", "float64", "complex64", "complex128"]
SQUARE_FUNCTIONS = ["eig", "eigvals", "schur", "hessenberg", "eigh", "eigvalsh"]
FUNCTIONS = [*SQUARE_FUNCTIONS, "svd", "svdvals"]
FACTORIZATIONS = ["eig", "eigh", "svd"]
"""One function for each family of kernels."""


def matrices(shape, dtype="float64", seed=0):
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def adjoint(a):
    return np.swapaxes(a, -1, -2).conj()


def hermitian(a):
    """The matrix that eigh sees in the lower triangle of `a`."""
    below = np.tril(a, -1)
    return below + adjoint(below) + np.triu(np.tril(a.real))


def assert_small(error, a):
    """Within the accuracy contract, for each matrix of `a`."""
    bound = 30 * max(a.shape[-2:]) * np.finfo(error.dtype).eps * np.linalg.norm(a, axis=(-2, -1))
    np.testing.assert_array_less(np.linalg.norm(error, axis=(-2, -1)), bound)


def check_eigenvectors(a, w, v):
    assert_small(a @ v - v * w[..., None, :], a)
    np.testing.assert_allclose(np.linalg.norm(v, axis=-2), 1, rtol=1e-5)


def check_similarity(a, form, q, subdiagonals):
    assert_small(q @ form @ adjoint(q) - a, a)
    assert not np.tril(form, -1 - subdiagonals).any()


def check_orthonormal(q):
    identity = np.eye(q.shape[-1], dtype=q.dtype)
    assert_small(adjoint(q) @ q - identity, q)


def check_values(a, values, reference):
    np.testing.assert_equal(values.shape, reference.shape)
    assert_small((values - reference.astype(values.dtype))[..., None], a)


def check_eigh(a, w, v=None):
    check_values(a, w, np.linalg.eigvalsh(a))
    if v is not None:
        check_eigenvectors(a, w, v)
        check_orthonormal(v)


def check_svd(a, u, s, vh):
    k = min(a.shape[-2:])
    check_values(a, s, np.linalg.svdvals(a))
    assert_small(u[..., :k] @ (s[..., None] * vh[..., :k, :]) - a, a)
    check_orthonormal(u)
    check_orthonormal(adjoint(vh))


def check(name, a, outputs):
    """`outputs` are the NumPy arrays that the function of that name gave for `a`."""
    if name == "eig":
        check_eigenvectors(a, outputs[0], outputs[-1])
        if len(outputs) == 3:
            check_eigenvectors(adjoint(a), outputs[0].conj(), outputs[1])
    elif name == "eigvals":
        shifted = a[..., None, :, :] - outputs[0][..., None, None] * np.eye(a.shape[-1], dtype="f")
        assert_small(np.linalg.svd(shifted, compute_uv=False)[..., -1:], a)
        assert_small((outputs[0].sum(-1) - np.trace(a, axis1=-2, axis2=-1))[..., None, None], a)
    elif name in ("eigh", "eigvalsh"):
        check_eigh(hermitian(a), *outputs)
    elif name == "svd":
        check_svd(a, *outputs)
    elif name == "svdvals":
        check_values(a, *outputs, np.linalg.svdvals(a))
    else:
        triangular = name == "schur" and a.dtype.kind == "c"
        check_similarity(a, *outputs, subdiagonals=0 if triangular else 1)


def as_list(result):
    return list(result) if isinstance(result, tuple | list) else [result]


def fetch(space, result):
    return [space.get(x) for x in as_list(result)]


def call(name, x, **options):
    return getattr(shoal.linalg, name)(x, **options)


def assert_same_bits(space, actual, expected):
    for x, y in zip(fetch(space, actual), fetch(space, expected), strict=True):
        np.testing.assert_array_equal(x, y, strict=True)
