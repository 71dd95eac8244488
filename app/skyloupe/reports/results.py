"""The base class of results, with their problems and notices."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from skyloupe.core.errors import SkyloupeError, UnfinishedError

Figures = dict[str, Any]


@dataclass(frozen=True, eq=False)
class ComparisonResult(ABC):
    problems: list[str]  # files that could not be used
    unfinished: list[str]
    notices: list[str]

    @abstractmethod
    def summary(self) -> Figures: ...

    @abstractmethod
    def items(self) -> list[Figures]: ...

    def warnings(self) -> list[str]:
        """One line that counts the problems and points to the notes, or none."""
        found = {
            "could not be used": self.problems,
            "unfinished": self.unfinished,
            "to note": self.notices,
        }
        counts = ", ".join(f"{len(lines):,} {what}" for what, lines in found.items() if lines)
        return [f"⚠ {counts}. See Notes."] if counts else []

    def as_json(self) -> Figures:
        return {"summary": self.summary() | {"notices": self.notices}, "items": self.items()}


def split_problems(problems: Iterable[SkyloupeError]) -> tuple[list[str], list[str]]:
    """The messages about bad input and about unfinished images, each once."""
    unfinished = {str(problem): isinstance(problem, UnfinishedError) for problem in problems}
    return [x for x in unfinished if not unfinished[x]], [x for x in unfinished if unfinished[x]]
