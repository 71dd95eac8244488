"""Checks a choice that a script gives as text."""

from collections.abc import Iterable
from enum import StrEnum
from typing import TypeVar

from skyloupe.core.errors import SkyloupeError

Choice = TypeVar("Choice", bound=StrEnum)


def choose(text: str, choices: Iterable[Choice]) -> Choice:
    """The choice of that name, in any letter case, as the commands take it."""
    by_name = {choice.lower(): choice for choice in choices}
    if (choice := by_name.get(str(text).lower())) is None:
        raise SkyloupeError(f"{text}: choose from {', '.join(by_name)}")
    return choice
