"""What becomes of a call that NumPy or SciPy offers to shoal.

A *stand-in* takes flat stacks, and returns its results followed by a flag for each matrix that is
*doubtful*: one that failed, or might fail in LAPACK. It raises Left to hand back the whole call.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from shoal import _ledger
from shoal._ledger import Left
from shoal._planning import Shape
from shoal.numpy import _running
from shoal.numpy._running import Stack

StandIn = Callable[..., Sequence[Any]]

DOUBTFUL = "a matrix is nearly singular, not finite or outside the function's domain"

# NumPy reads an operand in place however it broadcasts. A copy that is far larger may not fit.
_MOST_EXPANDED_BYTES = 2**26


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Left(otherwise)


def flatten(operands: Sequence[tuple[Any, int]], dtype: Any) -> tuple[Shape, list[Stack]]:
    """The batch's shape, and a flat stack for each pair of an operand and the rank of its share.

    A share of rank 1 is a list of pivots.
    """
    batches = {a.shape[:-rank] for a, rank in operands}
    batch = batches.pop() if len(batches) == 1 else np.broadcast_shapes(*batches)
    count, stacks = math.prod(batch), []
    for a, rank in operands:
        require(a.ndim >= rank and a.size, "an operand is empty, or has too few dimensions")
        share = a.shape[-rank:]
        a = a.astype(dtype if rank == 2 else np.int32, copy=False)
        if a.shape[:-rank] != batch:
            a = np.broadcast_to(a, batch + share)
        if a.nbytes > _MOST_EXPANDED_BYTES:
            steps = [step for size, step in zip(batch, a.strides, strict=False) if size > 1]
            require(all(steps) or not any(steps), "an operand would have to be expanded")
        stacks.append(a.reshape(count, *share))
    return batch, stacks


def answer(
    stand_in: StandIn,
    batch: Shape,
    stacks: Sequence[Stack],
    own: Callable[..., Any] | None,
) -> list[Stack]:
    """The stand-in's results, or for a doubtful matrix those of the library's `own` function."""
    with np.errstate(all="ignore"):
        *results, doubtful = stand_in(*stacks)
    if doubts := np.count_nonzero(doubtful):
        if own is None or doubts == len(doubtful):
            raise Left(DOUBTFUL)
        chosen, route = np.flatnonzero(doubtful), _running.thread.route
        redone = own(*(a[chosen] for a in stacks))
        _running.thread.route = f"{route}, but for some doubtful matrices"
        for i, part in enumerate(redone if isinstance(redone, tuple | list) else [redone]):
            results[i] = results[i].astype(np.result_type(results[i], part), copy=False)
            results[i][chosen] = part
    return [x.reshape(batch + x.shape[1:]) for x in results] if len(batch) > 1 else results


def settle(
    framework: str,
    operation: str,
    attempt: Callable[..., Any],
    original: Callable[..., Any],
    arguments: Sequence[Any],
    options: dict[str, Any],
) -> Any:
    """The result of `attempt`, or None if it hands the call back. A report hears which."""
    if _ledger.entries is not None:
        return _reported(framework, operation, attempt, original, arguments, options)
    try:
        return _attempted(attempt, arguments, options)
    except Left:
        return None


def _attempted(attempt: Callable[..., Any], arguments: Sequence[Any], options: Any) -> Any:
    try:
        return attempt(*arguments, **options)
    except np.linalg.LinAlgError:  # NumPy's own, for a doubtful matrix
        raise
    except ValueError as error:
        raise Left(str(error)) from None
    except MemoryError:
        raise Left("no memory for shoal's workspace") from None


def _reported(
    framework: str,
    operation: str,
    attempt: Callable[..., Any],
    original: Callable[..., Any],
    arguments: Sequence[Any],
    options: dict[str, Any],
) -> Any:
    why = DOUBTFUL

    def record(how: str, *, taken: bool) -> None:
        if operands := _ledger.arrays([*arguments, *options.values()]):
            _ledger.record(framework, operation, operands, taken=taken, how=how)

    with _ledger.accounting(lambda: record(why, taken=False), explains=(framework, operation)):
        try:
            results = _attempted(attempt, arguments, options)
        except Left as reason:
            why = str(reason)
        else:
            record(_running.thread.route, taken=True)
            return results
        # Here the calls that it makes are seen to be its parts.
        return original(*arguments, **options) if _ledger.is_counting else None
