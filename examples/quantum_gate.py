"""Finds pulses that make two coupled qubits perform a CNOT gate, by gradients through `expm`.

This is GRAPE (Khaneja, Reiss, Kehlet, Schulte-Herbrueggen and Glaser, 2005), in JAX. Each pulse is
constant within a slice of time, so the gate is a product of exponentials, which are one batch.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg
import scipy.optimize

import shoal

SLICES, DURATION = 40, 2.0

ONE, X, Y, Z = np.eye(2), np.eye(2)[::-1], np.array([[0, -1j], [1j, 0]]), np.diag([1, -1])
COUPLING = np.kron(Z, Z)
CONTROLS = np.array([np.kron(X, ONE), np.kron(Y, ONE), np.kron(ONE, X), np.kron(ONE, Y)])
CNOT = np.eye(4)[[0, 1, 3, 2]]


def generators(pulses: Any) -> Any:
    """-i H dt for each slice."""
    hamiltonians = COUPLING + (pulses.reshape(SLICES, -1, 1, 1) * CONTROLS).sum(1)
    return -1j * DURATION / SLICES * hamiltonians


def infidelity(pulses: Any) -> Any:
    """Zero if the gate is a CNOT, whatever its global phase."""
    steps = shoal.linalg.expm(generators(pulses))
    gate, _ = jax.lax.scan(lambda u, step: (step @ u, None), jnp.eye(4, dtype=complex), steps)
    return 1 - abs(jnp.vdot(CNOT, gate) / 4) ** 2


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    objective = jax.jit(jax.value_and_grad(infidelity))
    guess = np.random.default_rng(0).standard_normal(SLICES * len(CONTROLS))
    print(f"{len(CONTROLS)} pulses of {SLICES} slices on {jax.default_backend()}")
    print(f"infidelity of the guess: {objective(guess)[0]:.1e}")
    found = scipy.optimize.minimize(objective, guess, jac=True, method="L-BFGS-B", tol=1e-12)
    print(f"infidelity after {found.nit} steps: {found.fun:.1e}")

    gate = np.linalg.multi_dot([scipy.linalg.expm(g) for g in generators(found.x)[::-1]])
    print(f"distance from a CNOT, by SciPy's expm: {abs(gate / gate[0, 0] - CNOT).max():.1e}")


if __name__ == "__main__":
    main()
