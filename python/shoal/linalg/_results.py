"""The named tuples that functions with several results return."""

from typing import Generic, NamedTuple

from shoal._typing import Held


class EigResult(NamedTuple, Generic[Held]):
    """What `eig` and `eigh` return: eigenvalues `w` and eigenvectors `v`, with a @ v = v * w.

    Equivalent: the result of `numpy.linalg.eig`, whose names for the fields work too.

    >>> result = shoal.linalg.eigh([[5.0, 2.0], [2.0, 2.0]])
    >>> print(result.w.round(3), result.eigenvectors is result.v)
    [1. 6.] True
    """

    w: Held
    v: Held

    @property
    def eigenvalues(self) -> Held:
        return self.w

    @property
    def eigenvectors(self) -> Held:
        return self.v


class LeftEigResult(NamedTuple, Generic[Held]):
    """What `eig(a, left=True)` returns: a @ vr = vr * w, and a^H @ vl = vl * conj(w).

    Equivalent: the tuple of `scipy.linalg.eig` with `left=True`.

    >>> a = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> result = shoal.linalg.eig(a, left=True)
    >>> np.allclose(a.T @ result.vl, result.vl * result.w.conj())
    True
    """

    w: Held
    vl: Held
    vr: Held


class SchurResult(NamedTuple, Generic[Held]):
    """What `schur` returns: the Schur form `t` and the Schur vectors `z`, with a = z @ t @ z^H.

    Equivalent: the tuple of `scipy.linalg.schur`.

    >>> print(shoal.linalg.schur([[1.0, 2.0], [3.0, 4.0]]).t.trace().round(3))
    5.0
    """

    t: Held
    z: Held


class SortedSchurResult(NamedTuple, Generic[Held]):
    """What `schur` returns with `sort`: `t`, `z`, and the `count` of eigenvalues that were chosen.

    Equivalent: the tuple of `scipy.linalg.schur` with `sort`.

    >>> print(shoal.linalg.schur([[1.0, 2.0], [3.0, 4.0]], sort="lhp").count)
    1
    """

    t: Held
    z: Held
    count: Held  # type: ignore[assignment]  # it hides a tuple's method


class PolarResult(NamedTuple, Generic[Held]):
    """What `polar` returns: `u`, whose columns or rows are orthonormal, and the Hermitian `p`.

    Equivalent: the tuple of `scipy.linalg.polar`.

    >>> print(shoal.linalg.polar([[3.0], [4.0]]).p.round(3))
    [[5.]]
    """

    u: Held
    p: Held


class HessenbergResult(NamedTuple, Generic[Held]):
    """What `hessenberg` returns: the form `h` and the unitary `q`, with a = q @ h @ q^H.

    Equivalent: the tuple of `scipy.linalg.hessenberg` with `calc_q=True`.

    >>> print(abs(shoal.linalg.hessenberg(np.ones((3, 3))).h[:, 0]).round(3))
    [1.    1.414 0.   ]
    """

    h: Held
    q: Held


class SVDResult(NamedTuple, Generic[Held]):
    """What `svd` returns: a = u[..., :k] @ (s[..., None] * vh[..., :k, :]), with k = min(m, n).

    Equivalent: the result of `numpy.linalg.svd`, whose names for the fields work too.

    >>> result = shoal.linalg.svd(np.ones((5, 3, 2)))
    >>> result.u.shape, result.s.shape, result.Vh.shape
    ((5, 3, 3), (5, 2), (5, 2, 2))
    """

    u: Held
    s: Held
    vh: Held

    @property
    def U(self) -> Held:
        return self.u

    @property
    def S(self) -> Held:
        return self.s

    @property
    def Vh(self) -> Held:
        return self.vh


class QRResult(NamedTuple, Generic[Held]):
    """What `qr` returns in the modes "reduced" and "complete": a = q @ r.

    Equivalent: the result of `numpy.linalg.qr`, whose names for the fields work too.

    >>> result = shoal.linalg.qr(np.ones((5, 3, 2)))
    >>> result.q.shape, result.R.shape
    ((5, 3, 2), (5, 2, 2))
    """

    q: Held
    r: Held

    @property
    def Q(self) -> Held:
        return self.q

    @property
    def R(self) -> Held:
        return self.r


class PivotedQRResult(NamedTuple, Generic[Held]):
    """What `qr(a, pivoting=True)` returns: a[:, p] = q @ r.

    Equivalent: the tuple of `scipy.linalg.qr` with `pivoting=True`.

    >>> a = np.array([[3.0, 1.0], [4.0, 7.0]])
    >>> result = shoal.linalg.qr(a, pivoting=True)
    >>> np.allclose(a[:, result.p], result.q @ result.r)
    True
    """

    q: Held
    r: Held
    p: Held


class PivotedRResult(NamedTuple, Generic[Held]):
    """What `qr(a, mode="r", pivoting=True)` returns: a[:, p] = q @ r, but q is not formed.

    Equivalent: the tuple of `scipy.linalg.qr` with the same options, whose `r` has m rows.

    >>> result = shoal.linalg.qr(np.diag([1.0, 3.0, 2.0]), mode="r", pivoting=True)
    >>> print(abs(result.r.diagonal()).round(3), result.p)
    [3. 2. 1.] [1 2 0]
    """

    r: Held
    p: Held


class RawQRResult(NamedTuple, Generic[Held]):
    """What `qr(a, mode="raw")` returns: the factorization in LAPACK's packed form.

    `packed` holds r on and above its diagonal, and the Householder vectors below it. `tau` holds
    their scale factors.

    Equivalent: the first item of `scipy.linalg.qr` with `mode="raw"`.

    >>> result = shoal.linalg.qr(np.ones((5, 3, 2)), mode="raw")
    >>> result.packed.shape, result.tau.shape
    ((5, 3, 2), (5, 2))
    """

    packed: Held
    tau: Held


class PivotedRawQRResult(NamedTuple, Generic[Held]):
    """What `qr(a, mode="raw", pivoting=True)` returns: a `RawQRResult` of a[:, p], then `p`.

    Equivalent: `scipy.linalg.qr` with the same options, which gives `((packed, tau), r, p)`.

    >>> print(shoal.linalg.qr(np.diag([1.0, 3.0, 2.0]), mode="raw", pivoting=True).p)
    [1 2 0]
    """

    packed: Held
    tau: Held
    p: Held


class LUResult(NamedTuple, Generic[Held]):
    """What `lu_factor` returns: both factors in `lu`, and the row swaps in `pivots`.

    Equivalent: the tuple of `scipy.linalg.lu_factor`.

    >>> print(shoal.linalg.lu_factor([[1.0, 2.0], [4.0, 4.0]]).pivots)
    [1 1]
    """

    lu: Held
    pivots: Held


class LDLResult(NamedTuple, Generic[Held]):
    """What `ldl_factor` returns: L and D in the lower triangle of `ld`, and the `pivots`.

    Equivalent: the result of `torch.linalg.ldl_factor`.

    >>> print(shoal.linalg.ldl_factor([[0.0, 1.0], [1.0, 0.0]]).pivots)
    [-2 -2]
    """

    ld: Held
    pivots: Held


class SlogdetResult(NamedTuple, Generic[Held]):
    """What `slogdet` returns: det(a) = sign * exp(logabsdet).

    Equivalent: the result of `numpy.linalg.slogdet`.

    >>> result = shoal.linalg.slogdet([[1.0, 2.0], [3.0, 4.0]])
    >>> print((result.sign * np.exp(result.logabsdet)).round(3))
    -2.0
    """

    sign: Held
    logabsdet: Held


class LstsqResult(NamedTuple, Generic[Held]):
    """What `lstsq` returns: the solution `x`, and the `rank` that the matrix was taken to have.

    Equivalent: the first and third results of `numpy.linalg.lstsq`.

    >>> result = shoal.linalg.lstsq([[1.0, 1.0]], [4.0])
    >>> print(result.x.round(3), result.rank)
    [2. 2.] 1
    """

    x: Held
    rank: Held
