"""Calls through shoal.linalg on a named route, with proof that this route ran."""

from typing import NamedTuple

import numpy as np
import pytest

import shoal

from . import criteria

DTYPES = ["float32", "float64", "complex64", "complex128"]


class Route(NamedTuple):
    backend: str
    device: str

    def call(self, function, a, **options):
        """The outputs and then the info, as NumPy arrays."""
        operand = a if self.device == "cpu" else shoal.to_device(a, self.device)
        plan = shoal.explain(function, operand, backend=self.backend, **options)
        assert (plan.route, plan.device) == self
        result, info = function(operand, backend=self.backend, return_info=True, **options)
        outputs = (*result, info) if isinstance(result, tuple) else (result, info)
        return [np.asarray(x) if self.device == "cpu" else x.numpy() for x in outputs]

    def check(self, operation, stack):
        """Solves a stack of matrices, checks each answer, and returns the outputs."""
        function, options, criterion = OPERATIONS[operation]
        *outputs, info = self.call(function, stack, **options)
        np.testing.assert_array_equal(info, 0)
        for a, *result in zip(stack, *outputs, strict=True):
            criterion(a, *result)
        return outputs


OPERATIONS = {
    "eig": (shoal.linalg.eig, {"left": True}, criteria.check_eig),
    "eigvals": (shoal.linalg.eigvals, {}, criteria.check_eigvals),
    "schur": (shoal.linalg.schur, {}, criteria.check_schur),
    "hessenberg": (shoal.linalg.hessenberg, {}, criteria.check_hessenberg),
}

_GPU = next((found.device for found in shoal.system().devices if found.device != "cpu"), None)

on_every_route = pytest.mark.parametrize(
    "route",
    [
        pytest.param(Route("native", "cpu"), id="native"),
        pytest.param(Route("vendor", "cpu"), id="vendor"),
        pytest.param(
            Route("native", _GPU), id="gpu", marks=pytest.mark.skipif(not _GPU, reason="no GPU")
        ),
    ],
)
