"""A gradient through a batch of eigenproblems in JAX, before and after `shoal.jax.install()`.

Each matrix is a chain of resonators with gain and loss. The loss is the growth rate of its worst
mode, plus how unevenly its modes spread along the chain.
"""

import time
from typing import Any

import jax
import jax.numpy as jnp

import shoal.jax

SITES = 16


def loss(gains: Any) -> Any:
    coupling = jnp.eye(SITES, k=1) + jnp.eye(SITES, k=-1)
    chains = coupling + 1j * gains[..., None] * jnp.eye(SITES)
    w, v = jax.lax.linalg.eig(chains, compute_left_eigenvectors=False, enable_eigvec_derivs=True)
    return (jax.nn.logsumexp(10 * w.imag, -1) + (abs(v) ** 4).sum((-2, -1))).mean()


def timed(label: str, gains: Any) -> Any:
    gradient = jax.jit(jax.grad(loss))
    gradient(gains).block_until_ready()
    start = time.perf_counter()
    found = gradient(gains).block_until_ready()
    print(f"{label}: {1e3 * (time.perf_counter() - start):.2f} ms")
    return found


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    gains = 0.1 * jax.random.normal(jax.random.key(0), (512, SITES))
    print(f"{len(gains)} chains of {SITES} on {jax.default_backend()}")
    before = timed("before", gains)
    shoal.jax.install(("cpu", "cuda", "rocm"))
    after = timed("after", gains)
    print(f"relative difference: {jnp.linalg.norm(after - before) / jnp.linalg.norm(before):.1e}")


if __name__ == "__main__":
    main()
