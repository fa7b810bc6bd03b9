"""Arguments that name one of a few things, or several."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

_Meaning = TypeVar("_Meaning")


def choice(caller: str, option: str, value: Any, meanings: Mapping[Any, _Meaning]) -> _Meaning:
    try:
        return meanings[value]
    except (KeyError, TypeError):
        *others, last = map(repr, meanings)
        raise ValueError(
            f"{caller}: expected {option} to be {', '.join(others)} or {last}, got {value!r}"
        ) from None


def some_of(argument: str, names: str | Iterable[str], known: Iterable[str]) -> list[str]:
    """An argument of `install`."""
    chosen = [names] if isinstance(names, str) else list(names)
    for name in chosen:
        if name not in known:
            choices = ", ".join(map(repr, known))
            raise ValueError(f"install: expected {argument} among {choices}, got {name!r}")
    return chosen
