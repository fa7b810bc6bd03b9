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
        assert plan.device == self.device
        assert self.backend in (plan.route, "auto")
        return plan

    def lacks(self, function, options):
        if self.backend != "vendor" or self.device == "cpu":
            return False
        forms = (shoal.linalg.schur, shoal.linalg.hessenberg)
        return function in forms or options.get("left") or options.get("pivoting")

    def among(self, calls, names):
        """Those of the named calls that this route has, for a test that makes several."""
        return [name for name in names if not self.lacks(*calls[name][:2])]

    def call(self, function, *arrays, **options):
        """The outputs and then the info, as NumPy arrays."""
        if self.lacks(function, options):
            pytest.skip("the vendor has no routine for this")
        operands = [self.put(a) for a in arrays]
        self.explain(function, *operands, **options)
        result, info = function(*operands, backend=self.backend, return_info=True, **options)
        outputs = (*result, info) if isinstance(result, tuple) else (result, info)
        return [np.asarray(x) if self.device == "cpu" else x.numpy() for x in outputs]

    def check(self, operation, stack):
        """Solves a stack of matrices, checks each answer, and returns the outputs."""
        if operation == "eig" and self.lacks(*CALLS["eig"][:2]):
            operation = "right eig"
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

# OPERATIONS take any square matrix. Of the others, two are for one that is Hermitian or not square.
CALLS = OPERATIONS | {
    "right eig": (shoal.linalg.eig, {}, criteria.check_right_eig),
    "upper eigh": (shoal.linalg.eigh, {"UPLO": "U"}, criteria.check_eigh),
    "full svd": (shoal.linalg.svd, {}, criteria.check_svd),
}

_SYSTEM = shoal.system()
_GPU = next((found.device for found in _SYSTEM.devices if found.device != "cpu"), None)
_HAS_SOLVER = any(x.found for x in _SYSTEM.libraries if x.name.endswith("SOLVER"))
_NEEDS_GPU = pytest.mark.skipif(not _GPU, reason="no GPU")

_NATIVE = pytest.param(Route("native", "cpu"), id="native")
_VENDOR = pytest.param(Route("vendor", "cpu"), id="vendor")
_NATIVE_GPU = pytest.param(Route("native", _GPU), id="gpu", marks=_NEEDS_GPU)
_AUTO_GPU = pytest.param(Route("auto", _GPU), id="gpu-auto", marks=_NEEDS_GPU)
_VENDOR_GPU = pytest.param(
    Route("vendor", _GPU),
    id="gpu-vendor",
    marks=[_NEEDS_GPU, pytest.mark.skipif(not _HAS_SOLVER, reason="no solver library")],
)

on_every_route = pytest.mark.parametrize("route", [_NATIVE, _VENDOR, _NATIVE_GPU, _VENDOR_GPU])
# Only large matrices make `auto` a route of its own.
on_every_route_and_auto = pytest.mark.parametrize(
    "route", [_NATIVE, _VENDOR, _NATIVE_GPU, _VENDOR_GPU, _AUTO_GPU]
)
# What a call takes unless the vendor's GPU library is named.
on_default_routes = pytest.mark.parametrize("route", [_NATIVE, _VENDOR, _NATIVE_GPU, _AUTO_GPU])
on_all_but_lapack = pytest.mark.parametrize("route", [_NATIVE, _NATIVE_GPU, _VENDOR_GPU, _AUTO_GPU])
on_native_routes = pytest.mark.parametrize("route", [_NATIVE, _NATIVE_GPU])
on_a_gpu = pytest.mark.parametrize("route", [_NATIVE_GPU])
