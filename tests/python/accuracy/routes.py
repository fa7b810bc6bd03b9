"""Calls through shoal.linalg on a named route, with proof that this route ran."""

import os
from typing import NamedTuple

import numpy as np
import pytest

import shoal

from . import criteria

DTYPES = ["float32", "float64", "complex64", "complex128"]


def check_each(criterion, *stacks):
    for index, arrays in enumerate(zip(*stacks, strict=True)):
        try:
            criterion(*arrays)
        except AssertionError as error:
            error.add_note(f"matrix {index} in a stack of {stacks[0].shape}")
            raise


class Route(NamedTuple):
    backend: str
    device: str

    def put(self, a):
        return a if self.device == "cpu" else shoal.to_device(a, self.device)

    def explain(self, function, *operands, **options):
        plan = shoal.explain(function, *operands, backend=self.backend, **options)
        assert (plan.route, plan.device) == self
        return plan

    def call(self, function, *arrays, **options):
        """The outputs and then the info, as NumPy arrays."""
        operands = [self.put(a) for a in arrays]
        self.explain(function, *operands, **options)
        result, info = function(*operands, backend=self.backend, return_info=True, **options)
        outputs = (*result, info) if isinstance(result, tuple) else (result, info)
        return [np.asarray(x) if self.device == "cpu" else x.numpy() for x in outputs]

    def check(self, operation, stack):
        """Solves a stack of matrices, checks each answer, and returns the outputs."""
        function, options, criterion = CALLS[operation]
        *outputs, info = self.call(function, stack, **options)
        np.testing.assert_array_equal(info, 0)
        check_each(criterion, stack, *outputs)
        return outputs

    def skip_if_slow(self, short_side):
        """By default a CPU gets the small matrices only. SHOAL_TEST_MAX_ORDER moves the limit."""
        limit = int(os.environ.get("SHOAL_TEST_MAX_ORDER", 340 if self.device == "cpu" else 2500))
        if short_side > limit:
            pytest.skip(
                f"larger than {limit}, the limit on {self.device}: set SHOAL_TEST_MAX_ORDER"
            )


OPERATIONS = {
    "eig": (shoal.linalg.eig, {"left": True}, criteria.check_eig),
    "eigvals": (shoal.linalg.eigvals, {}, criteria.check_eigvals),
    "schur": (shoal.linalg.schur, {}, criteria.check_schur),
    "hessenberg": (shoal.linalg.hessenberg, {}, criteria.check_hessenberg),
    "eigh": (shoal.linalg.eigh, {}, criteria.check_eigh),
    "eigvalsh": (shoal.linalg.eigvalsh, {}, criteria.check_eigvalsh),
    "svd": (shoal.linalg.svd, {"full_matrices": False}, criteria.check_svd),
    "svdvals": (shoal.linalg.svdvals, {}, criteria.check_svdvals),
}

# OPERATIONS take any square matrix. These two are for one that is Hermitian, or is not square.
CALLS = OPERATIONS | {
    "upper eigh": (shoal.linalg.eigh, {"UPLO": "U"}, criteria.check_eigh),
    "full svd": (shoal.linalg.svd, {}, criteria.check_svd),
}

_GPU = next((found.device for found in shoal.system().devices if found.device != "cpu"), None)

_NATIVE = pytest.param(Route("native", "cpu"), id="native")
_VENDOR = pytest.param(Route("vendor", "cpu"), id="vendor")
_NATIVE_GPU = pytest.param(
    Route("native", _GPU), id="gpu", marks=pytest.mark.skipif(not _GPU, reason="no GPU")
)

on_every_route = pytest.mark.parametrize("route", [_NATIVE, _VENDOR, _NATIVE_GPU])
on_native_routes = pytest.mark.parametrize("route", [_NATIVE, _NATIVE_GPU])
on_a_gpu = pytest.mark.parametrize("route", [_NATIVE_GPU])
