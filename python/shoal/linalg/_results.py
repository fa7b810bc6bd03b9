"""The named tuples that functions with several results return."""

from typing import Any, NamedTuple


class EigResult(NamedTuple):
    """a @ v = v * w. NumPy's names for the two fields work too."""

    w: Any
    v: Any

    @property
    def eigenvalues(self) -> Any:
        return self.w

    @property
    def eigenvectors(self) -> Any:
        return self.v


class LeftEigResult(NamedTuple):
    """a @ vr = vr * w, and a^H @ vl = vl * conj(w)."""

    w: Any
    vl: Any
    vr: Any


class SchurResult(NamedTuple):
    """a = z @ t @ z^H."""

    t: Any
    z: Any


class HessenbergResult(NamedTuple):
    """a = q @ h @ q^H."""

    h: Any
    q: Any


class SVDResult(NamedTuple):
    """a = u[..., :k] @ (s[..., None] * vh[..., :k, :]). NumPy's names for the fields work too."""

    u: Any
    s: Any
    vh: Any

    @property
    def U(self) -> Any:
        return self.u

    @property
    def S(self) -> Any:
        return self.s

    @property
    def Vh(self) -> Any:
        return self.vh


class QRResult(NamedTuple):
    """a = q @ r. NumPy's names for the fields work too."""

    q: Any
    r: Any

    @property
    def Q(self) -> Any:
        return self.q

    @property
    def R(self) -> Any:
        return self.r


class PivotedQRResult(NamedTuple):
    """a[:, p] = q @ r."""

    q: Any
    r: Any
    p: Any


class PivotedRResult(NamedTuple):
    """a[:, p] = q @ r, for a q that was not formed."""

    r: Any
    p: Any


class RawQRResult(NamedTuple):
    """r on and above the diagonal of `packed`, and q as reflectors below it, scaled by `tau`."""

    packed: Any
    tau: Any


class PivotedRawQRResult(NamedTuple):
    """The packed factors of a[:, p]."""

    packed: Any
    tau: Any
    p: Any


class LUResult(NamedTuple):
    """u on and above the diagonal of `lu`, and l below it. Row i was swapped with pivots[i]."""

    lu: Any
    pivots: Any


class SlogdetResult(NamedTuple):
    """det(a) = sign * exp(logabsdet)."""

    sign: Any
    logabsdet: Any


class LstsqResult(NamedTuple):
    """The shortest x that minimizes |a @ x - b|, and the rank that a was taken to have."""

    x: Any
    rank: Any
