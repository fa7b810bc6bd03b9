"""What a command asks of a file, and what the reader tells it in return."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from shoal.cli.terminal import CommandError, format_bytes

Shape = tuple[int, ...]
Admit = Callable[[Shape, np.dtype], None]

_LISTED = 12


@dataclass(frozen=True)
class Layout:
    """The user's word on what a file leaves open. None where there was none."""

    skip_rows: int | None = None
    skip_columns: int | None = None
    decimal: str | None = None  # "point" or "comma"
    batch_axes: str | None = None  # "first" or "last"


def check_memory(needed: int, available: int, where: str, advice: str = "") -> None:
    if needed > available:
        raise CommandError(
            f"too large: it needs about {format_bytes(needed)} of memory, "
            f"and {where} has {format_bytes(available)}{advice}"
        )


def listed(names: Collection[str]) -> str:
    """Names from a file, which may be many and may hold control characters."""
    first = [name if name.isprintable() else ascii(name) for name in list(names)[:_LISTED]]
    return ", ".join(first) + f" and {len(names) - _LISTED:,} more" * (len(names) > _LISTED)


@dataclass(frozen=True)
class Request:
    admit: Admit  # raises if the command cannot take this shape and dtype
    memory: int
    key: str | None
    ending: str  # of this file's flags, as in --key-b
    vector: bool  # whether these are right-hand sides
    layout: Layout
    notes: list[str] = field(default_factory=list)  # what was skipped or assumed

    @property
    def is_first(self) -> bool:
        return not self.ending

    def fits(self, shape: Shape) -> bool:
        try:
            self.admit(shape, np.dtype(np.float64))
        except CommandError:
            return False
        return True

    def oriented(self, shape: Shape) -> Shape:
        """For a format that has no vectors: one column, or a row that fits only as a vector."""
        if not self.vector or len(shape) != 2:
            return shape
        is_row = shape[0] == 1 and not self.fits(shape) and self.fits(shape[1:])
        return (shape[0] * shape[1],) if is_row or shape[1] == 1 else shape

    def reserve(self, needed: int) -> None:
        check_memory(needed, self.memory, "this machine")

    def choose(self, names: Collection[str], usual: str | None = None) -> str:
        """The array that the key names, else the only one, else the `usual` one."""
        if not names:
            raise CommandError("it holds no arrays of numbers")
        if self.key is None and len(names) == 1:
            return next(iter(names))
        name = usual if self.key is None else self.key
        if name is None or name not in names:
            cause = "it holds several arrays" if self.key is None else f"it has no array {name!r}"
            raise CommandError(f"{cause}; choose with --key{self.ending} from: {listed(names)}")
        if self.key is None:
            self.notes.append(f"read {listed([name])}, and skipped {listed(_but(name, names))}")
        return name

    def ambiguous(self, what: str, flag: str, meanings: Mapping[str, str]) -> CommandError:
        ways = (f"--{flag}{self.ending} {value} {meaning}" for value, meaning in meanings.items())
        return CommandError(f"{what}, which is ambiguous; give {', or '.join(ways)}")

    def take_no_key(self) -> None:
        if self.key is not None:
            raise CommandError(f"--key{self.ending} names an array, and this file has no names")


def _but(name: str, names: Collection[str]) -> list[str]:
    return [other for other in names if other != name]
