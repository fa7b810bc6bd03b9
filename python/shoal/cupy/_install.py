"""Puts shoal's kernels inside CuPy's own functions."""

import pkgutil
from collections.abc import Iterable

import cupy

from shoal._choices import some_of
from shoal._patching import Patches, StandIn
from shoal.cupy import _internals, _linalg, _scipy

# For each name in `ops`, the function that is replaced, and by what.
_STAND_INS: dict[str, tuple[str, StandIn]] = {
    **{op: (f"cupy.linalg:{op}", stand_in) for op, stand_in in _linalg.STAND_INS.items()},
    "lu_factor": (_internals.LU_FACTOR, _scipy.lu_factor),
    "lu_solve": ("cupyx.scipy.linalg:lu_solve", _scipy.lu_solve),
    "solve_triangular": ("cupyx.scipy.linalg:solve_triangular", _scipy.solve_triangular),
    "expm": ("cupyx.scipy.linalg:expm", _scipy.expm),
}

# shoal's kernels are untimed on AMD, so there they replace only what has no device path.
_DEFAULT_ON_ROCM = ("eig", "eigvals")

_patches = Patches("cupy")


def install(ops: str | Iterable[str] | None = None) -> None:
    """Makes `cupy.linalg` and `cupyx.scipy.linalg` run shoal's kernels.

    A program needs no other change, even where it has already imported those functions by name. It
    keeps CuPy's dtypes, layouts, warnings and exceptions. A call that shoal cannot do, or would do
    no faster, stays with CuPy.

    `ops` are names of CuPy's functions, such as "eigh" or "lu_solve". The default is all that shoal
    has, but on ROCm only "eig" and "eigvals". A second call adds to the first. If this version of
    CuPy lacks one of the functions, nothing is changed and RuntimeError is raised.

    Equivalent: none in NumPy or SciPy. The command `shoal run` does this for an unedited program.

    >>> import cupy
    >>> import shoal.cupy
    >>> shoal.cupy.install()
    >>> print(cupy.linalg.eigvalsh(cupy.array([[5.0, 2.0], [2.0, 2.0]])).round(3))
    [1. 6.]
    >>> shoal.cupy.uninstall()
    """
    if ops is None:
        ops = _DEFAULT_ON_ROCM if cupy.cuda.runtime.is_hip else _STAND_INS
    chosen = some_of("ops", ops, _STAND_INS)
    try:
        functions = {op: pkgutil.resolve_name(_STAND_INS[op][0]) for op in chosen}
    except (AttributeError, ImportError) as error:
        raise RuntimeError(
            f"shoal cannot work with CuPy {cupy.__version__}: {error}. It is tested with 14.2"
        ) from error
    for op, function in functions.items():
        _patches.replace(op, function, _STAND_INS[op][1])


def uninstall() -> None:
    """Undoes every `install`, so CuPy runs its own kernels. `shoal.linalg` still takes its arrays.

    Equivalent: none in NumPy or SciPy.

    >>> import cupy
    >>> import shoal.cupy
    >>> shoal.cupy.install("inv")
    >>> shoal.cupy.uninstall()
    >>> print(shoal.linalg.inv(cupy.array([[4.0]])))
    [[0.25]]
    """
    _patches.undo()
