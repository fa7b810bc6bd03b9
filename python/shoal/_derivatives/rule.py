"""A derivative rule: the vector-Jacobian product of one call, and where it does not hold."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from shoal._derivatives.kinks import Kinks


class Rule(NamedTuple):
    pull_back: Callable[..., Sequence[Any]]
    """From a cotangent for each output to one for each input."""
    kinks: Kinks = ()
    """One for each output, in order. Those at the end may be left out."""
    hopeless: Any = False
    """The matrices that give NaN to every loss: even one with no cotangent may depend on them."""
