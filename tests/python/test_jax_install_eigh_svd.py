"""JAX's eigh and svd running shoal's kernels: every parameter, and the derivatives."""

import functools
import re

import numpy as np
import pytest
from answers import DTYPES, adjoint, check, hermitian, matrices
from lowering import run_on_shoal, targets
from spaces import only

shoal_jax = pytest.importorskip("shoal.jax", exc_type=ModuleNotFoundError)

pytestmark = pytest.mark.usefixtures("installed")
jax_spaces = only("jax-cpu", "jax-gpu")
thin_and_full = pytest.mark.parametrize("full", [False, True], ids=["thin", "full"])


@jax_spaces
@pytest.mark.parametrize("dtype", DTYPES)
def test_numpy_and_scipy_functions(jax, space, dtype):
    a = hermitian(matrices((3, 6, 6), dtype))
    for name in ("eigh", "eigvalsh", "svd", "svdvals"):
        check(name, a, run_on_shoal(jax, space, getattr(jax.numpy.linalg, name), a))
    check("eigh", a, run_on_shoal(jax, space, jax.scipy.linalg.eigh, a))
    check("svd", a, run_on_shoal(jax, space, jax.vmap(jax.scipy.linalg.svd), a))


@jax_spaces
@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize(
    "params", [{}, {"sort_eigenvalues": False}, {"subset_by_index": (0, 5)}], ids=str
)
def test_eigh_reads_the_triangle_that_jax_names(jax, space, lower, params):
    a = matrices((2, 5, 5), "complex128")
    eigh = functools.partial(jax.lax.linalg.eigh, lower=lower, symmetrize_input=False, **params)
    v, w = run_on_shoal(jax, space, eigh, a)
    check("eigh", a if lower else adjoint(a), [w, v])


@jax_spaces
@thin_and_full
@pytest.mark.parametrize("shape", [(2, 7, 3), (3, 7)], ids=str)
def test_svd_of_a_matrix_that_is_not_square(jax, space, shape, full):
    a = matrices(shape, "complex128")
    svd = functools.partial(jax.lax.linalg.svd, full_matrices=full)
    outputs = run_on_shoal(jax, space, svd, a)
    assert [output.shape for output in outputs] == [x.shape for x in np.linalg.svd(a, full)]
    check("svd", a, outputs)
    check("svdvals", a, run_on_shoal(jax, space, functools.partial(svd, compute_uv=False), a))


@jax_spaces
@thin_and_full
@pytest.mark.parametrize("shape", [(2, 0, 3), (3, 0), (0, 3, 2)], ids=str)
def test_an_empty_svd(jax, space, shape, full):
    a = np.zeros(shape)
    outputs = jax.lax.linalg.svd(space.put(a), full_matrices=full)
    for output, expected in zip(outputs, np.linalg.svd(a, full), strict=True):
        np.testing.assert_array_equal(output, expected, strict=True)


@jax_spaces
def test_what_jax_builds_on_the_svd(jax, space):
    a = matrices((7, 3))
    (inverse,) = run_on_shoal(jax, space, jax.numpy.linalg.pinv, a)
    np.testing.assert_allclose(inverse, np.linalg.pinv(a), atol=1e-13)
    assert run_on_shoal(jax, space, jax.numpy.linalg.matrix_rank, a @ a.T) == [3]


def apply_function(jax, name, a):
    """A function of the matrix that uses every output, and does not depend on their phases."""
    if name == "eigh":
        w, v = jax.numpy.linalg.eigh(a)
        return v * jax.numpy.sin(w[None].astype(a.dtype)) @ v.conj().T
    u, s, vh = jax.numpy.linalg.svd(a, full_matrices=False)
    return u * jax.numpy.sin(s[None].astype(a.dtype)) @ vh


@jax_spaces
@pytest.mark.parametrize(("name", "shape"), [("eigh", (4, 4)), ("svd", (5, 3)), ("svd", (3, 5))])
def test_a_batched_derivative_agrees_with_differences(jax, space, name, shape):
    a, direction = (matrices((2, *shape), "complex128", seed) for seed in (0, 1))
    function = jax.jit(jax.vmap(functools.partial(apply_function, jax, name)))
    _, tangent = run_on_shoal(jax, space, lambda x: jax.jvp(function, (x,), (direction,)), a)
    ahead, behind = (space.get(function(space.put(a + h * direction))) for h in (1e-6, -1e-6))
    np.testing.assert_allclose(tangent, (ahead - behind) / 2e-6, atol=1e-7)


@jax_spaces
@pytest.mark.parametrize("name", ["eigvalsh", "svdvals"])
def test_the_gradient_of_the_values(jax, space, name):
    a = hermitian(matrices((4, 4)))
    # Their squares sum to those of the entries.
    gradient = jax.grad(lambda x: (getattr(jax.numpy.linalg, name)(x) ** 2).sum())
    np.testing.assert_allclose(run_on_shoal(jax, space, gradient, a)[0], 2 * a, atol=1e-12)


@jax_spaces
@pytest.mark.parametrize(
    ("op", "shape", "params"),
    [
        ("eigh", (5, 5), {"symmetrize_input": False}),
        ("svd", (3, 5), {}),
        ("svd", (5, 3), {"full_matrices": False}),
    ],
    ids=str,
)
def test_xla_adds_no_transposes_or_copies(jax, space, op, shape, params):
    function = jax.jit(functools.partial(getattr(jax.lax.linalg, op), **params))
    compiled = function.lower(space.put(matrices((3, *shape)))).compile().as_text()
    assert f"shoal_{op}" in compiled
    assert not re.search(r"\b(transpose|copy|fusion)\(", compiled)


def test_an_algorithm_that_the_user_chose_is_left_to_jax(jax):
    lax = jax.lax.linalg
    eigh = functools.partial(lax.eigh, implementation=lax.EighImplementation.QR)
    assert targets(jax, eigh) == {"lapack_dsyevd_ffi"}
    svd = functools.partial(lax.svd, algorithm=lax.SvdAlgorithm.QR)
    assert targets(jax, svd) == {"lapack_dgesvd_ffi"}
    assert targets(jax, functools.partial(svd, algorithm=lax.SvdAlgorithm.DEFAULT)) == {"shoal_svd"}


@pytest.mark.parametrize(("op", "params"), [("eigh", {}), ("svd", {"full_matrices": False})])
def test_a_part_beyond_the_spectrum_is_still_an_error(jax, op, params):
    function = functools.partial(getattr(jax.lax.linalg, op), **params)
    assert targets(jax, functools.partial(function, subset_by_index=(0, 4))) == {f"shoal_{op}"}
    with pytest.raises(NotImplementedError, match="subset_by_index"):
        targets(jax, functools.partial(function, subset_by_index=(2, 5)))


@pytest.mark.parametrize(
    ("shape", "target"), [("b, 5, 3", "shoal_svd"), ("m, 3", "lapack"), ("5, n", "lapack")]
)
def test_a_symbolic_side_is_left_to_jax(jax, shape, target):
    operand = jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), "float64")
    allowed = map(jax.export.DisabledSafetyCheck.custom_call, shoal_jax.registrations()["cpu"])
    svd = jax.jit(jax.lax.linalg.svd)
    exported = jax.export.export(svd, platforms=["cpu"], disabled_checks=list(allowed))(operand)
    assert f"custom_call @{target}" in exported.mlir_module()
