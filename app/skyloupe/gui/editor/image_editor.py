"""The editor for a project of stills."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from skyloupe.core.annotation import Instance, Status
from skyloupe.core.box import Box
from skyloupe.core.carried import marked_or_carried
from skyloupe.core.errors import SkyloupeError
from skyloupe.features.agreement.audit_passes import readable_record
from skyloupe.features.loupe.nearby import instances_near
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.editor.change_runner import ChangeRunner, OnDone
from skyloupe.gui.editor.flight_frame import FlightFrame
from skyloupe.gui.editor.picture_editor import PictureEditor
from skyloupe.media.display import Display
from skyloupe.media.picture import Picture, read_picture
from skyloupe.project.change_sets import ItemEdit
from skyloupe.project.document import Document
from skyloupe.project.image_hashes import FileState, state_of
from skyloupe.project.project import Project, Summary
from skyloupe.project.references import Reference, References
from skyloupe.project.saving import PictureDocument
from skyloupe.project.store import VERIFIED
from skyloupe.project.store_watcher import StoreChanges
from skyloupe.project.verdicts import send_backs_of

_PINNED_IOU = 0.3  # of a mask's box with the place of a note, which was that box before any fix


@dataclass(frozen=True, slots=True)
class _Loaded:
    display: Display
    file_state: FileState | None
    reference: Reference | None
    reference_problem: SkyloupeError | None
    neighbours: list[Instance]


class ImageEditor(PictureEditor):
    """Loads one image at a time, in the background, with its reference mask."""

    project_changed = Signal()
    listed_again = Signal()  # images were found to have been renamed or changed

    project: Project | None
    document: Document | None

    def __init__(self, parent: QWidget, notices: Notices) -> None:
        super().__init__(parent)
        self.changes = ChangeRunner(parent, self, notices)
        self.item: str | None = None
        self.load_problem: SkyloupeError | None = None
        self.reference: Reference | None = None
        self.reference_problem: SkyloupeError | None = None
        self._file_state: FileState | None = None
        self._neighbours: list[Instance] = []
        self._loader, self._checker = LatestJob(self), LatestJob(self)
        self.renamed.connect(self.reload)

    @property
    def saved_document(self) -> Document | None:
        return self.document

    @property
    def summary(self) -> Summary:
        problem = (self.document and self.document.problem) or self.reference_problem
        if self.project and self.item:
            problem = problem or self.project.version_problem(self.item)
        return Summary.of(self.annotation, self.reference).with_problem(problem)

    @property
    def nearby_instances(self) -> list[Instance]:
        return [*self.annotation.instances, *self._neighbours]

    def flight_frame(self) -> FlightFrame | None:
        display = self.display
        return self._frame(self.item, lambda _: display.picture) if display else None

    def previous_frame(self) -> FlightFrame | None:
        item = self.project.flights.known.neighbour(self.item or "", -1) if self.project else None
        return self._frame(item, read_picture)

    def open(self, project: Project, item: str) -> None:
        self.leaving.emit()
        self.project, self.item, self.document = project, None, None
        self.class_name = project.store.classes[0]
        self.poller.watch(project.store)
        self.project_changed.emit()
        self.go_to(item)
        self.check_files()

    def check_files(self) -> None:
        """Looks for renamed and changed images. That takes long, so no image waits for it."""
        if self.project:
            self._checker.submit(partial(self._check, self.project), on_error=lambda _: None)

    def go_to(self, item: str) -> None:
        if self.project is None:
            return
        self.leaving.emit()
        if self.document:
            self.project.release(self.document)
        self.item, self._selection = item, frozenset()
        self.document = self.display = self.load_problem = None
        self.reference = self.reference_problem = None
        self.item_changed.emit()
        self.changed.emit()
        self._loader.submit(partial(self._load, self.project, item), self._show, self._fail)

    def set_references(self, references: References) -> None:
        if self.project and self.item:
            self.project.references = references
            self.project_changed.emit()
            self.go_to(self.item)

    def reload(self) -> None:
        """After the files of many images have changed. The view stays."""
        self.project_changed.emit()
        self.with_document(Document.refresh)

    def edit_many(
        self, label: str, edits: Collection[ItemEdit], on_done: OnDone | None = None
    ) -> None:
        """Changes many images as one undo step. It returns at once, and `on_done` comes later."""
        if self.project:
            self.changes.run(self.project, label, edits, on_done)

    def history_label(self, *, redo: bool) -> str | None:
        step = self.document and self.changes.next_step(self.document, redo=redo)
        return step.label if step else super().history_label(redo=redo)

    def step_history(self, *, redo: bool) -> None:
        if self.document and (step := self.changes.next_step(self.document, redo=redo)):
            self.changes.reverse(step)
        else:
            before = self.annotation
            self.with_document(Document.redo if redo else Document.undo)
            self._announce_step(before)

    def with_document(self, act: Callable[[Document], object]) -> None:
        if self.document:
            before = self.document.annotation
            act(self.document)
            if self.document.annotation is not before:
                self.edited.emit()
            self.changed.emit()

    def _follow_files(self, changes: StoreChanges) -> None:
        # A sync program may delete a file before it writes the new one.
        project, own = self.project, (x for x in changes.files if x.item == self.item)
        if project and any((project.store.folder / file.path).exists() for file in own):
            self.with_document(Document.refresh)
        super()._follow_files(changes)

    def _disputed(self, document: PictureDocument) -> list[Instance]:
        places, masks = self._pinned_places(document.item), document.annotation.instances
        return [x for x in masks if any(x.box.iou(place) >= _PINNED_IOU for place in places)]

    def _pinned_places(self, item: str) -> list[Box]:
        """Where send-backs point, also once the image is finished, since SAM may answer late."""
        project = self.project
        if not project or project.blind_audit or project.annotator == VERIFIED:
            return []
        verified = readable_record(project.store, VERIFIED, item)
        pins = send_backs_of(verified.to_annotation(), project.annotator) if verified else []
        return [pin.place for pin in pins if pin.place]

    def _frame(self, item: str | None, read: Callable[[Path], Picture]) -> FlightFrame | None:
        """A blind audit has no flights, since a neighbouring frame could give a person away."""
        if not ((project := self.project) and item) or project.blind_audit:
            return None
        if not ((flight := project.flights.known.of(item)) and flight.is_flight):
            return None
        return FlightFrame(
            (project.store.media, flight.id),
            (item, state_of(project.path_of(item))),
            lambda: read(project.path_of(item)).rgb,
            lambda: marked_or_carried(project.read(item)[0]),
        )

    def _load(self, project: Project, item: str, task: Task) -> _Loaded:
        """Runs in the background."""
        if project.is_outdated(item) and project.list_again(task.watch):
            self.listed_again.emit()
            if item not in project.items:
                task.post(self._follow_renaming, item)
        state = state_of(project.path_of(item))
        display = Display(read_picture(project.path_of(item)))
        with suppress(SkyloupeError):  # drawn here, off the window's thread; the document reports
            project.linked_item(item)
        neighbours = instances_near(project, item)
        try:
            reference = project.references.read(item, display.picture.frame)
        except SkyloupeError as problem:
            return _Loaded(display, state, None, problem, neighbours)
        return _Loaded(display, state, reference, None, neighbours)

    def _check(self, project: Project, task: Task) -> None:
        """Runs in the background."""
        if project.list_again(task.watch):
            self.listed_again.emit()
            task.post(self._show_check)

    def _show_check(self) -> None:
        assert self.project
        assert self.item
        state = state_of(self.project.path_of(self.item))
        if self.load_problem or (self.document and state != self._file_state):
            self._follow_renaming(self.item)
        else:
            self.with_document(Document.refresh)

    def _follow_renaming(self, item: str) -> None:
        """Shows the same picture under its new name, or else what has its old one."""
        assert self.project
        items, new = self.project.items, self.project.store.linker.links.renamed.get(item)
        if choices := [name for name in (new, item, *items[:1]) if name and name in items]:
            self.go_to(choices[0])

    def _show(self, loaded: _Loaded) -> None:
        assert self.project
        assert self.item
        self.display, self._file_state = loaded.display, loaded.file_state
        self.reference, self.reference_problem = loaded.reference, loaded.reference_problem
        self._neighbours = loaded.neighbours
        self.document = self.project.document(self.item, loaded.display.picture.fingerprint)
        is_sent_back = self.document.annotation.status is Status.SENT_BACK
        if is_sent_back and len(self._pinned_places(self.item)) == 1:  # so that the brush fixes it
            self._selection = frozenset(each.id for each in self._disputed(self.document)[:1])
        self.loaded.emit()
        self.changed.emit()

    def _fail(self, problem: SkyloupeError) -> None:
        self.load_problem = problem
        self.loaded.emit()
        self.changed.emit()
