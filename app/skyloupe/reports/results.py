"""The base class of results, with their problems and notices."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from skyloupe.core.errors import SkyloupeError, UnfinishedError
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined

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

    def layouts(self) -> dict[str, str]:
        """How each source's folder was read, by its name. The truth or the dataset comes first."""
        return {}

    def describe_layouts(self) -> list[str]:
        return [describe_layout(name, layout) for name, layout in self.layouts().items() if layout]

    def warnings(self) -> list[str]:
        """One line that counts the problems and points to the notes, or none."""
        found = {
            tr("{count:,} could not be used"): self.problems,
            tr("{count:,} unfinished"): self.unfinished,
            tr("{count:,} to note"): self.notices,
        }
        counts = joined(x.format(count=len(y)) for x, y in found.items() if y)
        return [tr("⚠ {counts}. See Notes.").format(counts=counts)] if counts else []

    def as_json(self, **more: object) -> Figures:
        """`more` is added to the summary."""
        summary = self.summary() | more | {"notices": self.notices}
        if layouts := {name: layout or None for name, layout in self.layouts().items()}:
            summary |= {"layout": next(iter(layouts.values())), "layouts": layouts}
        return {"summary": summary, "items": self.items()}


def describe_layout(name: str, layout: str) -> str:
    return tr("Layout of {name}: {layout}.").format(name=name, layout=layout)


def split_problems(problems: Iterable[SkyloupeError]) -> tuple[list[str], list[str]]:
    """The messages about bad input and about unfinished images, each once."""
    unfinished = {str(problem): isinstance(problem, UnfinishedError) for problem in problems}
    return [x for x in unfinished if not unfinished[x]], [x for x in unfinished if unfinished[x]]
