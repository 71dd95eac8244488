"""Undo and redo."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import count
from typing import Generic, NamedTuple, TypeVar

from skyloupe.core.annotation import Annotation
from skyloupe.core.difference import Difference
from skyloupe.core.edits import rename_classes

Change = TypeVar("Change")

_CLOCK = count(1)


def next_tick() -> int:
    """A number that grows with each call. It puts the steps of all histories in one order."""
    return next(_CLOCK)


class Ticks(NamedTuple):
    """When a history was last used. Each is 0 if there is no such step."""

    undo: int = 0  # when the step that undo would take back was made, or redone
    redo: int = 0  # when the step that redo would make was undone
    edit: int = 0  # when the last new step was made


class History(ABC, Generic[Change]):
    """Stacks of labelled changes. A subclass says how one is made."""

    def __init__(self) -> None:
        self._undo: list[tuple[str, Change]] = []
        self._redo: list[tuple[str, Change]] = []
        self._typing: str | None = None

    @property
    def undo_label(self) -> str | None:
        return self._undo[-1][0] if self._undo else None

    @property
    def redo_label(self) -> str | None:
        return self._redo[-1][0] if self._redo else None

    def push(self, label: str, inverse: Change, *, typing: bool = False) -> None:
        """Records how to undo an edit. Consecutive `typing` edits with one label undo as one."""
        if not (typing and self._typing == label):
            self._undo.append((label, inverse))
        self._typing = label if typing else None
        self._redo.clear()

    def clear(self) -> None:
        self._undo.clear()
        self._redo.clear()

    def _rewrite(self, rewritten: Callable[[Change], Change]) -> None:
        for steps in (self._undo, self._redo):
            steps[:] = [(label, rewritten(change)) for label, change in steps]

    def undo(self) -> Change | None:
        """Returns the change that it made, if any."""
        return self._move(self._undo, self._redo)

    def redo(self) -> Change | None:
        return self._move(self._redo, self._undo)

    @abstractmethod
    def _make(self, change: Change) -> Change:
        """Makes a change, and returns its inverse."""

    def _move(
        self, source: list[tuple[str, Change]], opposite: list[tuple[str, Change]]
    ) -> Change | None:
        if not source:
            return None
        (label, change), self._typing = source.pop(), None
        opposite.append((label, self._make(change)))
        return change


class _Step(NamedTuple):
    difference: Difference
    tick: int


class AnnotationHistory(History[_Step]):
    """One image's annotation and its history.

    A step holds only what its edit changed, so `current` may also be set directly, and undo
    will leave that change alone.
    """

    def __init__(self, annotation: Annotation) -> None:
        super().__init__()
        self.current = annotation
        self._last_edit = 0

    @property
    def ticks(self) -> Ticks:
        undo, redo = (steps[-1][1].tick if steps else 0 for steps in (self._undo, self._redo))
        return Ticks(undo, redo, self._last_edit)

    def record(self, label: str, annotation: Annotation, *, typing: bool = False) -> None:
        if annotation == self.current:
            return
        before = self.current
        if typing and self._typing == label:
            before = self._undo.pop()[1].difference.apply(before)
        self._last_edit, self._typing = next_tick(), None
        step = _Step(Difference.between(annotation, before), self._last_edit)
        self.push(label, step, typing=typing)
        self.current = annotation

    def rename_classes(self, name_of: Callable[[str], str]) -> None:
        """In the annotation and in every step, so that undo brings no old name back."""

        def renamed(step: _Step) -> _Step:
            versions = step.difference.old, step.difference.new
            return _Step(Difference(*(rename_classes(x, name_of) for x in versions)), step.tick)

        self.current = rename_classes(self.current, name_of)
        self._rewrite(renamed)

    def _make(self, change: _Step) -> _Step:
        before, self.current = self.current, change.difference.apply(self.current)
        return _Step(Difference.between(self.current, before), next_tick())
