"""Times shoal.linalg on one CPU thread against the best of NumPy, SciPy and PyTorch.

    python benchmarks/cpu_sweep.py --ops solve qr --orders 8 64 512 --batches 1 16
    python benchmarks/cpu_sweep.py --ops lu_solve qr --shapes 3000x3000 2000000x3

Each cell has shoal's microseconds and the best peer's time over shoal's. A case is lost if shoal is
more than 10% and more than 5 microseconds behind. Then the cell names the peer, and the script
exits with 1.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import contextlib
import itertools
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import torch

import shoal
from shoal import linalg
from shoal.cli.bench.cases import DTYPES, Shape, parse_shape
from shoal.cli.bench.matrices import generate
from shoal.cli.operations import FUNCTIONS, OPERATIONS, Operand

Function = Callable[..., Any]

MARGIN, SLACK_SECONDS = 1.1, 5e-6
ROUND_SECONDS = 1e-3
# A peer that is this many times behind after its first calls is not timed again.
HOPELESS = 3


class Entry(NamedTuple):
    function: Function
    peers: dict[str, Function]
    operand: Operand = Operand.SQUARE
    has_sides: bool = False
    operands: Callable[..., Sequence[Any]] = lambda *given: given


def unchecked(name: str, **options: Any) -> Function:
    return partial(getattr(scipy.linalg, name), check_finite=False, **options)


def from_table(name: str) -> Entry:
    operation = OPERATIONS[name]
    peers = {
        key: operation.peers[key].call for key in ("lapack", "torch") if key in operation.peers
    }
    function = partial(operation.function, **operation.options)
    return Entry(function, peers, operation.operand, operation.right_hand_sides)


def packed_qr(a: Any, *others: Any) -> Sequence[Any]:
    return *linalg.qr(a, mode="raw"), *others


def pencil(a: Any) -> Sequence[Any]:
    return a[..., ::-1, ::-1].copy(), a


ENTRIES = {name: from_table(name) for name, entry in OPERATIONS.items() if not entry.gradient} | {
    "lu_solve": Entry(
        linalg.lu_solve,
        {
            "scipy": lambda lu, p, b: scipy.linalg.lu_solve((lu, p), b, check_finite=False),
            "torch": lambda lu, p, b: torch.linalg.lu_solve(lu, p + 1, b),
        },
        Operand.INVERTIBLE,
        has_sides=True,
        operands=lambda a, b: (*linalg.lu_factor(a), b),
    ),
    "ldl_factor": Entry(
        partial(linalg.ldl_factor, hermitian=True),
        {"torch": partial(torch.linalg.ldl_factor_ex, hermitian=True)},
        Operand.HERMITIAN,
    ),
    "ldl_solve": Entry(
        partial(linalg.ldl_solve, hermitian=True),
        {"torch": partial(torch.linalg.ldl_solve, hermitian=True)},
        Operand.HERMITIAN,
        has_sides=True,
        operands=lambda a, b: (*linalg.ldl_factor(a, hermitian=True), b),
    ),
    "householder_product": Entry(
        linalg.householder_product, {"torch": torch.linalg.householder_product}, operands=packed_qr
    ),
    "apply_q": Entry(linalg.apply_q, {"torch": torch.ormqr}, has_sides=True, operands=packed_qr),
    "generalized_eigh": Entry(
        linalg.eigh, {"scipy": unchecked("eigh")}, Operand.POSITIVE_DEFINITE, operands=pencil
    ),
    "generalized_eigvalsh": Entry(
        linalg.eigvalsh, {"scipy": unchecked("eigvalsh")}, Operand.POSITIVE_DEFINITE, False, pencil
    ),
    "sorted_schur": Entry(
        partial(linalg.schur, sort="lhp"), {"scipy": unchecked("schur", sort="lhp")}
    ),
}

# The table has NumPy's function for these. In single precision NumPy works in double.
ALSO_IN_SCIPY = {
    **{name: unchecked(name) for name in ("eig", "eigvals", "eigvalsh", "svdvals", "det", "pinv")},
    **{name: unchecked(name, assume_a="general") for name in ("solve", "inv")},
    "eigh": unchecked("eigh", driver="evd"),
    "svd": unchecked("svd", full_matrices=False),
    "qr": unchecked("qr", mode="economic"),
    "cholesky": unchecked("cholesky", lower=True),
}


def calls_for(name: str, dtype: str, shape: Shape, sides: int, backend: str) -> dict[str, Function]:
    entry = ENTRIES[name]
    function = name if name in FUNCTIONS else None
    stacks = generate("normal", entry.operand, dtype, shape, sides, function).whole()
    arrays = entry.operands(*(stack[0] if shape.batch == 1 else stack for stack in stacks))
    tensors = [torch.from_numpy(a) for a in arrays]
    peers = entry.peers | ({"scipy": ALSO_IN_SCIPY[name]} if name in ALSO_IN_SCIPY else {})
    calls = {key: partial(f, *(tensors if key == "torch" else arrays)) for key, f in peers.items()}
    return {"shoal": partial(entry.function, *arrays, backend=backend), **calls}


def seconds_of(call: Function, count: int) -> float:
    start = time.thread_time()
    for _ in range(count):
        call()
    return (time.thread_time() - start) / count


def race(calls: dict[str, Function], rounds: int) -> dict[str, float]:
    """The best time of each call, from rounds that take turns."""
    best = {"shoal": seconds_of(calls["shoal"], 1)}
    for key in calls.keys() - best.keys():
        with contextlib.suppress(ValueError, np.linalg.LinAlgError):  # not every peer takes a stack
            best[key] = seconds_of(calls[key], 1)
    for turn in range(rounds):
        for key, seconds in best.items():
            is_hopeless = seconds > max(HOPELESS * best["shoal"], ROUND_SECONDS * 10 * (turn == 0))
            if not is_hopeless:
                best[key] = min(seconds, seconds_of(calls[key], int(ROUND_SECONDS / seconds) + 1))
    return best


def cell(shape: Shape, times: dict[str, float]) -> tuple[str, bool]:
    """The text for a case, and whether it is lost."""
    own = times.pop("shoal")
    peer = min(times, key=times.__getitem__, default="")
    best = times.get(peer, np.nan)
    lost = own > max(MARGIN * best, best + SLACK_SECONDS)
    return f"{shape} {own * 1e6:.0f} {best / own:.2f}x{f' LOST to {peer}' * lost}", lost


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--ops", nargs="+", choices=ENTRIES, default=[*ENTRIES], metavar="OP")
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=["float64"])
    parser.add_argument("--orders", nargs="+", type=int, default=[1, 4, 12, 24, 48, 128, 512])
    parser.add_argument("--batches", nargs="+", type=int, default=[1])
    parser.add_argument("--shapes", nargs="+", type=parse_shape, help="in place of those two")
    parser.add_argument("--rhs", nargs="+", default=["1", "n"], help="counts, or n")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--backend", default="auto")
    given = parser.parse_args()
    shoal.set_num_threads(1)
    shapes = given.shapes or [Shape(batch, n, n) for batch in given.batches for n in given.orders]

    losses = 0
    for name, dtype in itertools.product(given.ops, given.dtypes):
        entry = ENTRIES[name]
        rectangular = not entry.operand.is_square or entry.operands is packed_qr
        for rhs in given.rhs if entry.has_sides else ["0"]:
            cells = []
            for shape in (s for s in shapes if s.rows == s.columns or rectangular):
                sides = shape.columns if rhs == "n" else int(rhs)
                calls = calls_for(name, dtype, shape, sides, given.backend)
                text, lost = cell(shape, race(calls, given.rounds))
                cells.append(text)
                losses += lost
            print(
                f"{name} {dtype}{f' rhs {rhs}' * entry.has_sides}:", " | ".join(cells), flush=True
            )
    print(f"{losses} lost")
    return 1 if losses else 0


if __name__ == "__main__":
    sys.exit(main())
