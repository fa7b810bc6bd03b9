"""Times shoal.sparse's products on one CPU thread against the better of SciPy's and PyTorch's.

    python benchmarks/cpu_sparse_sweep.py --orders 10000 1000000 --columns 1 32

The matrices are square, with their entries in random places. The cells are those of cpu_sweep.py.
"""

import argparse
import itertools
import operator
import sys
from functools import partial
from typing import Any

from cpu_sweep import cell, race  # isort: skip (it limits the libraries' threads)

import numpy as np
import scipy.sparse
import torch

import shoal
from shoal.cli.bench.cases import DTYPES, Shape

FORMS = ["csr", "csc", "coo"]


def matrix_of(form: str, dtype: str, order: int, row_length: int) -> Any:
    """As COO, its entries are not sorted."""
    rng = np.random.default_rng(0)
    places = rng.integers(order, size=(2, order * row_length), dtype=np.int32)
    values = rng.standard_normal(order * row_length).astype(dtype)
    return scipy.sparse.coo_array((values, tuple(places)), shape=(order, order)).asformat(form)


def as_tensor(a: Any) -> Any:
    if a.format == "coo":
        return torch.sparse_coo_tensor(np.array(a.coords), a.data, a.shape, check_invariants=True)
    make = torch.sparse_csr_tensor if a.format == "csr" else torch.sparse_csc_tensor
    return make(
        *map(torch.from_numpy, (a.indptr, a.indices, a.data)), a.shape, check_invariants=True
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS)
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=["float32", "float64"])
    parser.add_argument("--orders", nargs="+", type=int, default=[1000, 10_000, 200_000])
    parser.add_argument("--row-length", type=int, default=16, help="on average")
    parser.add_argument("--columns", nargs="+", type=int, default=[1, 4, 32], help="of x")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    shoal.set_num_threads(1)

    losses = 0
    for form, dtype in itertools.product(given.forms, given.dtypes):
        matrices = [matrix_of(form, dtype, order, given.row_length) for order in given.orders]
        for columns in given.columns:
            cells = []
            for a in matrices:
                x = np.ones((a.shape[1], columns) if columns > 1 else a.shape[1], dtype)
                products = {
                    "shoal": partial(operator.matmul, shoal.sparse.asarray(a), x),
                    "scipy": partial(operator.matmul, a, x),
                    "torch": partial(operator.matmul, as_tensor(a), torch.from_numpy(x)),
                }
                text, lost = cell(Shape(1, *a.shape), race(products, given.rounds))
                cells.append(text)
                losses += lost
            print(f"{form} {dtype} columns {columns}:", " | ".join(cells), flush=True)
    print(f"{losses} lost")
    return 1 if losses else 0


if __name__ == "__main__":
    sys.exit(main())
