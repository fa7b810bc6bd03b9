"""The JAX programs whose exports are kept in the folder of each release.

To add a release, install it and run this file with the new folder as its argument.
"""

import re
import sys
from pathlib import Path

from shoal import linalg, random, sparse


def _factorizations(a, backend="native"):
    gram = a @ a.mT + len(a[0]) * a.__array_namespace__().eye(len(a[0]))[None]
    return (
        abs(linalg.eig(a, backend=backend).w).sum(-1),
        linalg.eigh(gram, backend=backend).w,
        linalg.svd(a, backend=backend).s,
        linalg.qr(a, backend=backend).r,
        linalg.cholesky(gram, backend=backend),
        linalg.solve(gram, a, backend=backend),
        linalg.solve_triangular(gram, a[..., :1], lower=True, backend=backend),
        linalg.inv(gram, backend=backend),
        linalg.slogdet(a, backend=backend).logabsdet,
        linalg.lstsq(gram, a[..., :2], backend=backend).x,
    )


def _throughput(data):
    row, col = ((abs(data) * scale).astype("int32") % 101 for scale in (1024, 65536))
    return (
        sparse.COO((data, row, col), shape=(101, 101)) @ data[:101],
        linalg.tridiagonal_solve(data, data + 20, data, data),
        random.uniform(random.key(row[1]), (5,), dtype="float32"),
    )


# The function, and the shape and dtype of its operand.
PROGRAMS = {
    "on-chip": (_factorizations, (3, 5, 5), "float64"),
    "blocked": (_factorizations, (2, 260, 260), "float64"),
    "vendor": (lambda a: _factorizations(a, "vendor"), (2, 40, 40), "float64"),
    "throughput": (_throughput, (20_000,), "float32"),
}


def export(folder):
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_traceback_in_locations_limit", 0)
    for name, (function, shape, dtype) in PROGRAMS.items():
        operand = jax.ShapeDtypeStruct(shape, dtype)
        for platform in ("cpu", "cuda"):
            lowered = jax.jit(function).trace(operand).lower(lowering_platforms=(platform,))
            targets = set(re.findall(r"custom_call @(\w+)", lowered.as_text()))
            allowed = [jax.export.DisabledSafetyCheck.custom_call(target) for target in targets]
            exporter = jax.export.export(
                jax.jit(function), platforms=(platform,), disabled_checks=allowed
            )
            (folder / f"{name}.{platform}.jax").write_bytes(exporter(operand).serialize())


if __name__ == "__main__":
    export(Path(sys.argv[1]))
