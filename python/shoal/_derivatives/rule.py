"""What each operation gives for one call."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from shoal._derivatives.kinks import Kinks


class Rule(NamedTuple):
    pull_back: Callable[..., Sequence[Any]]
    """From a cotangent for each output to one for each input."""
    kinks: Kinks = ()
    """For the first outputs."""
    hopeless: Any = False
    """The matrices that give NaN to every loss: even one with no cotangent may depend on them."""
