"""Undo and redo."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from skyloupe.core.annotation import Annotation
from skyloupe.core.edits import set_attributes
from skyloupe.core.mask import Mask


@dataclass(frozen=True, slots=True)
class _Step:
    label: str
    difference: Annotation


class History:
    """One image's annotation, and the ways back and forward from it.

    A step holds only the pixels that changed, so a dab on a huge mask costs a few bytes.
    """

    def __init__(self, annotation: Annotation) -> None:
        self.current = annotation
        self._undo: list[_Step] = []
        self._redo: list[_Step] = []
        self._typing: str | None = None

    @property
    def undo_label(self) -> str | None:
        return self._undo[-1].label if self._undo else None

    @property
    def redo_label(self) -> str | None:
        return self._redo[-1].label if self._redo else None

    def record(self, label: str, annotation: Annotation, *, typing: bool = False) -> None:
        """Consecutive `typing` edits with one label, which change no mask, undo as one."""
        if annotation == self.current:
            return
        if not (typing and self._typing == label):
            self._undo.append(_Step(label, _xor_masks(self.current, annotation)))
        self._typing = label if typing else None
        self._redo.clear()
        self.current = annotation

    def adopt_attributes(self, values: Mapping[str, str]) -> None:
        """Takes values that somebody else has set. They are no edit, so undo leaves them."""
        if values:
            self.current = set_attributes(self.current, values)
            for steps in (self._undo, self._redo):
                steps[:] = (_Step(x.label, set_attributes(x.difference, values)) for x in steps)

    def undo(self) -> None:
        self._move(self._undo, self._redo)

    def redo(self) -> None:
        self._move(self._redo, self._undo)

    def _move(self, source: list[_Step], opposite: list[_Step]) -> None:
        if not source:
            return
        step = source.pop()
        restored = _xor_masks(step.difference, self.current)
        opposite.append(_Step(step.label, _xor_masks(self.current, restored)))
        # Undoing a stroke does not make a tile unseen, or ask SAM again.
        now = self.current
        self.current = replace(restored, inspected=now.inspected, waiting=now.waiting)
        self._typing = None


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
