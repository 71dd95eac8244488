"""An image in the verifier's editor, where each edit is saved as a verdict at once."""

from dataclasses import replace

from skyloupe.core.annotation import Annotation, Status
from skyloupe.core.history import AnnotationHistory
from skyloupe.features.agreement import verification
from skyloupe.features.agreement.review_entries import WHOLE_IMAGE
from skyloupe.project.document import Document
from skyloupe.project.journal import ItemChange
from skyloupe.project.stages import ImageState
from skyloupe.project.store import VERIFIED


class Correction:
    """A `PictureDocument` with the verified masks and those that are still open.

    Only the masks that are changed reach `document`, so opening an image approves nothing.
    """

    def __init__(self, document: Document, state: ImageState, verifier: str) -> None:
        self.document, self.item, self.image = document, document.item, document.image
        self._verifier = verifier
        self.start = replace(state, verified=document.annotation)
        self._saved = document.annotation
        masks, boxes = verification.working_masks(self.start), verification.boxes_of(self.start)
        working = replace(self._saved, instances=masks, boxes=boxes, status=Status.IN_PROGRESS)
        # With the notes of carrying, a missed person who is added joins their track.
        self.history = AnnotationHistory(replace(working, carried=state.first.carried))

    @property
    def annotation(self) -> Annotation:
        return self.history.current

    @property
    def change(self) -> ItemChange:
        """All that has been saved, for undoing it in one step."""
        return ItemChange(VERIFIED, self.item, self.image, self.start.verified, self._saved)

    def apply(self, label: str, annotation: Annotation, *, typing: bool = False) -> None:
        self.history.record(label, annotation, typing=typing)
        self._save()

    def update(self, annotation: Annotation) -> None:
        self.history.current = annotation
        self._save()

    def step_history(self, *, redo: bool) -> None:
        self.history.redo() if redo else self.history.undo()
        self._save()

    def approve(self, key: str) -> None:
        """Approves an entry if it was left as it is, and the image if no mask is left."""
        for each in (key, WHOLE_IMAGE):
            state = replace(self.start, verified=self.document.annotation)
            self._write(verification.approve(state, self._verifier, [each]))

    def _save(self) -> None:
        """Starts from the same verdicts each time, so that many strokes make one verdict."""
        if self.document.annotation != self._saved:  # a verdict was given elsewhere meanwhile
            self.start = replace(self.start, verified=self.document.annotation)
        now = self.annotation
        self._write(
            replace(
                verification.correct(self.start, self._verifier, now.instances),
                boxes=now.boxes,
                proposals=now.proposals,
                waiting=now.waiting,
                inspected=now.inspected,
            )
        )

    def _write(self, verified: Annotation) -> None:
        self.document.update(verified)
        self._saved = self.document.annotation
