"""The editor in which a verifier corrects one image."""

from functools import partial

from PySide6.QtCore import QObject

from skyloupe.core.annotation import Instance
from skyloupe.core.errors import SkyloupeError
from skyloupe.features.agreement.correction import Correction
from skyloupe.features.check.review_list import Row
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.editor.picture_editor import PictureEditor
from skyloupe.media.display import Display
from skyloupe.media.picture import read_picture
from skyloupe.project.dataset_rule import changed_image
from skyloupe.project.document import Document
from skyloupe.project.project import Project
from skyloupe.project.saving import PictureDocument
from skyloupe.project.store import VERIFIED


class FixEditor(PictureEditor):
    project: Project | None
    document: Correction | None

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.row: Row | None = None
        self.load_problem: SkyloupeError | None = None
        self._loader = LatestJob(self)

    @property
    def saved_document(self) -> Document | None:
        return self.document.document if self.document else None

    def flight_frame(self) -> None:
        """None, since the verifier goes from mask to mask and not along a flight."""

    def previous_frame(self) -> None:
        """None, as above."""

    def open(self, project: Project, row: Row) -> None:
        self.project, self.row, self.class_name = project, row, project.store.classes[0]
        path = project.path_of(row.image.item)
        show = partial(self._show, project, row)
        self._loader.submit(lambda _: Display(read_picture(path)), show, self._fail)
        self.changed.emit()

    def close(self) -> None:
        self._loader.cancel()
        self.project = self.row = self.document = self.display = self.load_problem = None
        self.item_changed.emit()
        self.select([])

    def step_history(self, *, redo: bool) -> None:
        if self.document:
            self.document.step_history(redo=redo)
            self.edited.emit()
            self.changed.emit()

    def _disputed(self, document: PictureDocument) -> list[Instance]:
        opened = self.row and self.row.entry.instance
        return [each for each in document.annotation.instances if each == opened]

    def _show(self, project: Project, row: Row, display: Display) -> None:
        state, picture = row.image, display.picture.fingerprint
        if not (state.image and state.image.matches(picture)):
            self._fail(changed_image(state.item))
            return
        verified = project.as_annotator(VERIFIED).document(state.item, picture)
        self.display, self.document = display, Correction(verified, state, project.annotator)
        self.select([row.entry.instance.id] if row.entry.instance else [])
        self.loaded.emit()

    def _fail(self, problem: SkyloupeError) -> None:
        self.load_problem = problem
        self.loaded.emit()
