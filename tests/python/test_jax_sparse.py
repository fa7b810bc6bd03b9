"""Sparse matrices under JAX's transformations, and JAX's own running shoal's kernels."""

import functools

import numpy as np
import pytest
from answers import matrices
from spaces import only

from shoal.sparse import COO, CSR, matmul

sparse = pytest.importorskip("jax.experimental.sparse")

jax_spaces = only("jax-cpu", "jax-gpu")
A = matrices((2, 6, 5)) * (matrices((2, 6, 5), seed=1) > 0)


def on_shoal(jax, target, function, *operands):
    compiled = jax.jit(function).lower(*operands).compile()
    assert f'"shoal_{target}"' in compiled.as_text()
    return compiled(*operands)


@jax_spaces
@pytest.mark.parametrize("form", [CSR, COO])
def test_a_matrix_is_a_pytree(jax, space, form):
    x = matrices((5,))
    a = jax.jit(functools.partial(form.fromdense, nse=30))(space.put(A))
    np.testing.assert_allclose(jax.jit(jax.vmap(matmul, (0, None)))(a, space.put(x)), A @ x)


@jax_spaces
@pytest.mark.parametrize("kind", ["CSR", "COO", "BCSR", "BCOO"])
def test_jaxs_matrices_are_accepted(jax, space, kind):
    a, options = (A, {"n_batch": 1}) if kind.startswith("B") else (A[0], {})
    theirs = getattr(sparse, kind).fromdense(space.put(a), nse=30, **options)
    x = matrices((5, 2))
    np.testing.assert_allclose(matmul(theirs, space.put(x)), a @ x)


@jax_spaces
@pytest.mark.parametrize("form", ["csr", "coo"])
def test_the_csr_and_coo_primitives(jax, installed, space, form):
    def theirs(name, **options):
        return functools.partial(getattr(sparse, f"{form}_{name}"), **options)

    a = on_shoal(jax, f"{form}_fromdense", theirs("fromdense", nse=25), space.put(A[0]))
    if form == "coo":
        assert (a.row[-1], a.col[-1], a.data[-1]) == (0, 0, 0)
    np.testing.assert_array_equal(on_shoal(jax, f"{form}_todense", theirs("todense"), a), A[0])
    x = matrices((6, 5))
    y = on_shoal(jax, f"{form}_matmul", theirs("matvec"), a, space.put(x[0]))
    np.testing.assert_allclose(y, A[0] @ x[0])
    y = on_shoal(jax, f"{form}_matmul", theirs("matmat", transpose=True), a, space.put(x))
    np.testing.assert_allclose(y, A[0].T @ x)


@jax_spaces
@pytest.mark.parametrize("form", ["csr", "coo"])
@pytest.mark.parametrize(
    ("shape", "numbers"),
    [
        ((5,), (([2], [0]), ([], []))),
        ((3, 2, 6), (([1], [2]), ([0], [1]))),
        ((3, 5, 4), (([2], [1]), ([], []))),
    ],
)
def test_plain_batched_products(jax, installed, space, form, shape, numbers):
    a = getattr(sparse, f"B{form.upper()}").fromdense(space.put(A), nse=30, n_batch=1)
    product = functools.partial(getattr(sparse, f"b{form}_dot_general"), dimension_numbers=numbers)
    x = space.put(matrices(shape))
    y = on_shoal(jax, f"{form}_matmul", product, a, x)
    np.testing.assert_allclose(y, jax.lax.dot_general(A, x, numbers), strict=True)


@pytest.mark.parametrize(("a", "options"), [(A, {}), (A, {"n_dense": 1}), (A[0].astype(int), {})])
def test_other_products_stay_with_jax(jax, installed, a, options):
    theirs, x = sparse.BCOO.fromdense(a, **options), np.ones(a.shape[0], a.dtype)
    product = functools.partial(sparse.bcoo_dot_general, dimension_numbers=(([0], [0]), ([], [])))
    assert "shoal_" not in jax.jit(product).lower(theirs, x).as_text()
    np.testing.assert_allclose(product(theirs, x), a.sum(0))


@jax_spaces
@pytest.mark.parametrize("index", [(-1, -1), (0, -2), (-3, 0), (1, 2)], ids=str)
def test_an_index_of_jaxs_matrix_means_what_jax_says(jax, space, index):
    theirs = sparse.BCOO((space.put(np.ones(1)), space.put(np.array([index]))), shape=(2, 2))
    x = space.put(np.array([1.0, 2.0]))
    np.testing.assert_array_equal(matmul(theirs, x), theirs @ x)
