"""Undo and redo."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Generic, TypeVar

from skyloupe.core.annotation import Annotation
from skyloupe.core.edits import set_attributes
from skyloupe.core.mask import Mask

Change = TypeVar("Change")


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


class AnnotationHistory(History[Annotation]):
    """One image's annotation and its history. A step holds only the pixels that changed."""

    def __init__(self, annotation: Annotation) -> None:
        super().__init__()
        self.current = annotation

    def record(self, label: str, annotation: Annotation, *, typing: bool = False) -> None:
        """Makes an edit. A `typing` edit must change no mask."""
        if annotation != self.current:
            self.push(label, _xor_masks(self.current, annotation), typing=typing)
            self.current = annotation

    def adopt_attributes(self, values: Mapping[str, str]) -> None:
        """Takes values that somebody else has set. They are no edit, so undo leaves them."""
        if values:
            self.current = set_attributes(self.current, values)
            for steps in (self._undo, self._redo):
                steps[:] = ((label, set_attributes(change, values)) for label, change in steps)

    def _make(self, change: Annotation) -> Annotation:
        now, restored = self.current, _xor_masks(change, self.current)
        # Undoing a stroke does not make a tile unseen, or ask SAM again.
        self.current = replace(restored, inspected=now.inspected, waiting=now.waiting)
        return _xor_masks(now, restored)


def _xor_masks(annotation: Annotation, base: Annotation) -> Annotation:
    """Turns masks into their differences from `base`, or such differences back into masks."""
    masks, empty = {instance.id: instance.mask for instance in base.instances}, Mask()
    return replace(
        annotation,
        instances=tuple(
            replace(instance, mask=instance.mask ^ masks.get(instance.id, empty))
            for instance in annotation.instances
        ),
    )
