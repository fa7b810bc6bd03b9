"""Runs NumPy's or SciPy's own tests under `shoal.numpy.install()`, and counts shoal's calls.

The arguments are pytest's. Most of those tests use one matrix, so here shoal takes that too, and
any side up to 512. With SHOAL_BACKEND=native, the large ones also run shoal's kernels.
"""

import sys
from collections import Counter

import pytest

import shoal.numpy
from shoal import _ledger
from shoal._cpu_tuning import LIMITS, Limits
from shoal.numpy import _numpy, _offers, _scipy

taken, left = Counter(), Counter()


def count(entry):
    if entry.taken:
        taken[entry.framework, entry.operation] += 1
    else:
        left[entry.framework, entry.how[:80]] += 1


def answer(stand_in, batch, stacks, own):
    """For a single matrix too."""
    if batch:
        return _offers.answer(stand_in, batch, stacks, own)
    return [x[0] for x in _offers.answer(stand_in, batch, stacks, None)]


def packed(translation, results, options, depth, vector, as_a_stack=_scipy.Translation._packed):
    """SciPy has tuples for a single matrix where its loop has lists."""
    results = as_a_stack(translation, results, options, depth, vector)
    if depth or isinstance(results, tuple):
        return results
    if isinstance(results, list):
        return tuple(results)
    return (results,) if translation._operation == "qr" else results


def main():
    for table in LIMITS.values():
        table.update(dict.fromkeys(table, Limits(0, 512, 512, 1)))
    _numpy.answer = _scipy.answer = answer
    _scipy.Translation._packed = packed
    shoal.numpy.install()
    _ledger.listen(count)
    status = pytest.main(sys.argv[1:])
    for title, calls in ("taken", taken), ("left", left):
        print(f"\n{calls.total()} calls {title}")
        for key, times in calls.most_common():
            print(f"{times:8}", *key)
    return status


if __name__ == "__main__":
    sys.exit(main())
