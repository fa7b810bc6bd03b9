"""Registers shoal's sparse matrices as pytrees, so that they pass through jit, vmap and grad."""

import jax

from shoal.sparse import COO, CSC, CSR


def _register(form: type[COO | CSC | CSR]) -> None:
    jax.tree_util.register_pytree_node(
        form, lambda a: (a.arrays, a.sides), lambda sides, arrays: form.of(arrays, sides)
    )


for _form in (COO, CSC, CSR):
    _register(_form)
