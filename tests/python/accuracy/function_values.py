"""Matrix functions in many digits, their condition numbers, and matrices that are hard for them."""

import functools

import mpmath
import numpy as np
import scipy.linalg

SCALAR = {"expm": mpmath.exp, "sqrtm": mpmath.sqrt, "logm": mpmath.log}


@functools.lru_cache(maxsize=64)
def _eigensystem(entries, n):
    """Of a matrix so near that only its Jordan blocks notice: they come apart (Davies, 2007)."""
    a = mpmath.matrix(np.reshape(entries, (n, n)).tolist())
    noise = mpmath.matrix(np.random.default_rng(0).standard_normal((n, n)).tolist())
    w, v = mpmath.eig(a + noise * (mpmath.mnorm(a, 1) * mpmath.mpf(10) ** -70))
    return w, v, v**-1


def exact(name, a):
    with mpmath.workdps(150):
        w, v, inverse = _eigensystem(tuple(a.astype(complex).flat), len(a))
        x = v * mpmath.diag([SCALAR[name](value) for value in w]) * inverse
        return np.array(x.tolist(), dtype=complex)


def _frechet(a, e):
    return scipy.linalg.expm(np.block([[a, e], [0 * a, a]]))[: len(a), len(a) :]


def condition(name, a, x):
    """The relative one, in the Frobenius norm, from the Kronecker form of the derivative."""
    a, eye = a.astype(complex), np.eye(len(a))
    if name == "sqrtm":
        size = 1 / scipy.linalg.svdvals(np.kron(x, eye) + np.kron(eye, x.T))[-1]
    else:
        point = a if name == "expm" else x
        shift = np.linalg.eigvals(point).real.max()
        units = np.eye(a.size).reshape(-1, *a.shape)
        columns = [_frechet(point - shift * eye, e).ravel() for e in units]
        s = scipy.linalg.svdvals(columns)
        size = s[0] * np.exp(shift) if name == "expm" else np.exp(-shift) / s[-1]
    return size / norm(x) * norm(a)


def norm(a):
    return scipy.linalg.norm(a.astype(complex).ravel(), check_finite=False)


def error_ratio(name, a, found):
    """The relative error over n eps max(1, condition)."""
    x = exact(name, a)
    unit = len(a) * float(np.finfo(a.dtype).eps) * max(1, condition(name, a, x))
    return norm(found - x) / norm(x) / unit


def normal(rng, shape, dtype):
    parts = rng.standard_normal((2, *shape))
    return parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]


def hard_matrices(name, n, dtype, seed=0):
    """By family. For a root or a logarithm, no eigenvalue is on the closed negative axis."""
    rng, eye = np.random.default_rng(seed), np.eye(n)
    single = np.finfo(dtype).bits == 32
    g = normal(rng, (n, n), dtype) / np.sqrt(n)
    g /= max(1, abs(np.linalg.eigvals(g)).max())
    q = np.linalg.qr(normal(rng, (n, n), dtype)).Q

    def rotated(t):
        return q @ t @ q.conj().T

    def turns(angle):
        blocks = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
        return scipy.linalg.block_diag(
            *[np.multiply(blocks, 1 + k) for k in range(n // 2)], eye[: n % 2, : n % 2]
        )

    grades = np.logspace(0, -4 if single else -8, n)
    upper = np.triu(normal(rng, (n, n), dtype), 1)
    shifted = g + 2 * eye
    families = {
        "random": shifted,
        "tiny": shifted * 1e-20,
        "near the identity": eye + g * 1e-4,
        "nonnormal": rotated(np.diag(rng.uniform(1, 3, n)) + (2 if single else 20) * upper),
        "triangular": np.diag(rng.uniform(1, 3, n)) + 100 * upper.T,
        "defective": rotated(2 * eye + np.eye(n, k=1)),
        "Jordan block": eye + np.eye(n, k=1),
        "graded": grades[:, None] * shifted / grades
        if name == "expm"
        else rotated(np.diag(grades)),
        "near the branch cut": rotated(turns(np.pi - (1e-3 if single else 1e-8))),
    }
    if name != "expm":
        families |= {"large": shifted * 1e3, "huge": shifted * (1e30 if single else 1e250)}
    else:
        skew = g - g.conj().T
        rates = abs(g) * np.logspace(3, 0, n)[:, None]
        families |= {
            "rotation": skew * 7.8,
            "many turns": skew * 1e3,
            "decay": -20 * shifted,
            "growth": 20 * g,
            "Markov": rates - np.diag(rates.sum(1)),
            "nilpotent": rotated(10 * upper),
        }
    return {family: a.astype(dtype) for family, a in families.items()}
