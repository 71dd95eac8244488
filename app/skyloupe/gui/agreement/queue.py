"""The image that the verifier is judging. Widgets change it here, and redraw on its signals."""

import hashlib
from collections.abc import Sequence
from string import ascii_uppercase

from PySide6.QtCore import QObject, Signal

from skyloupe.core.annotation import Annotation
from skyloupe.core.verdict import VerdictChoice
from skyloupe.features.agreement.adjudication import Adjudication, item_of
from skyloupe.features.agreement.cases import Case
from skyloupe.features.agreement.inspection import AgreementPreview
from skyloupe.features.agreement.verdicts import ReviewStatus, open_cases
from skyloupe.features.comparison.layers import Layer
from skyloupe.project.document import Document


class ReviewQueue(QObject):
    """The current image and case.

    `document` is None if the image is not in the open project, or has boxes: a verdict saves masks.
    """

    changed = Signal()
    case_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.adjudication: Adjudication | None = None
        self.preview: AgreementPreview | None = None
        self.document: Document | None = None
        self.case: Case | None = None
        self.names_hidden = False
        self._layers: Sequence[Layer] = ()
        self._redrawn: tuple[Adjudication, Document, list[Case], Case | None] | None = None

    @property
    def verified(self) -> Annotation:
        return self.document.annotation if self.document else Annotation()

    @property
    def review_status(self) -> ReviewStatus:
        if self.adjudication and self.document and self.preview:
            return self.adjudication.review_status(self.document, self.preview.image)
        return ReviewStatus.OPEN if self.open_cases else ReviewStatus.AGREED

    @property
    def cases(self) -> list[Case]:
        return self.preview.cases if self.preview else []

    @property
    def open_cases(self) -> list[Case]:
        return [case for case in open_cases(self.verified, self.cases) if case.disputed]

    @property
    def letters(self) -> dict[Layer, str]:
        """Each layer's letter. With names hidden, the letters are shuffled for each image."""
        layers = self._layers
        if self.names_hidden and self.preview:
            image = self.preview.image.row.name
            layers = sorted(
                layers, key=lambda x: hashlib.sha256(ascii((image, x.name)).encode()).digest()
            )
        return {layer: letter_of(index) for index, layer in enumerate(layers)}

    @property
    def names(self) -> dict[Layer, str]:
        letters = self.letters
        return letters if self.names_hidden else {x: lettered(letters[x], x) for x in letters}

    def show(self, preview: AgreementPreview | None, layers: Sequence[Layer] = ()) -> None:
        self.preview, self.document = preview, None
        self._layers = layers or self._layers
        if preview and self.adjudication and not (preview.picture_problem or preview.has_boxes):
            fingerprint = preview.display.picture.fingerprint
            if item := item_of(preview.image.row, self.adjudication.project):
                self.document = self.adjudication.document(item, fingerprint)
        self.choose(next(iter(self.open_cases or self.cases), None))

    def choose(self, case: Case | None) -> None:
        self.case = case
        self.changed.emit()
        self.case_changed.emit()

    def step(self, direction: int) -> None:
        if self.case:
            self.choose(self.cases[(self.cases.index(self.case) + direction) % len(self.cases)])

    def hide_names(self, hidden: bool) -> None:
        self.names_hidden = hidden
        self.changed.emit()

    def give(
        self, choice: VerdictChoice, layers: Sequence[Layer], *, whole: bool, note: str = ""
    ) -> None:
        if self.adjudication and self.document:
            case = None if whole else self.case
            place = self.case.extent.box if self.case and note else None
            self.adjudication.give(
                self.document, self.cases, choice, layers, case=case, note=note, place=place
            )
            self.changed.emit()

    def begin_redrawing(self, *, whole: bool) -> None:
        assert self.adjudication and self.document
        case = None if whole else self.case
        self.adjudication.begin_redrawing(self.document, self.cases, case)
        self._redrawn = self.adjudication, self.document, self.cases, case

    def end_redrawing(self) -> bool:
        """Returns whether the redrawing gave a verdict."""
        assert self._redrawn
        finished = self._redrawn[0].end_redrawing(*self._redrawn[1:])
        self.changed.emit()
        return finished


def letter_of(index: int) -> str:
    return ascii_uppercase[index] if index < len(ascii_uppercase) else str(index + 1)


def lettered(letter: str, layer: Layer) -> str:
    return letter if layer.name == letter else f"{letter}: {layer.name}"
