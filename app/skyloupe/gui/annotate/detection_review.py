"""The segmenter's candidates: finding them, going to one, and the verdict on it."""

from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from skyloupe.core.annotation import Annotation, Instance, Origin, Source
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.wording import first_and_more
from skyloupe.features.detection.detections import Detection, DetectionIndex, find_in
from skyloupe.features.detection.search import search_image
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.detection.overlay import LiveOverlay
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.loupe.controller import SamController
from skyloupe.workers.child import ChildError
from skyloupe.workers.protocol import Priority

_REDRAW_MS = 300


class DetectionReview(QObject):
    changed = Signal()
    arrived = Signal()  # the image of `current` is on screen
    returned = Signal()  # to the image of the last verdict, for that to be undone

    def __init__(
        self, editor: ImageEditor, sam_controller: SamController, overlay: LiveOverlay
    ) -> None:
        super().__init__(editor)
        self._editor, self._sam_controller, self._overlay = editor, sam_controller, overlay
        self.service = overlay.service
        self.index = DetectionIndex()
        self.listed: list[Detection] = []
        self.current: Detection | None = None
        self.missed = self.refines = self.searching = False
        self.goes_on = True  # to the next candidate, after a verdict
        self._problems: list[str] = []
        self._last_confidence: float | None = None  # where the next step goes on from
        self._judged: Detection | None = None  # the last, until something else is edited
        self._returning_to: Detection | None = None
        self._basis: object = None
        self._search, self._reader = LatestJob(self), LatestJob(self)
        self._redraw = QTimer(self, interval=_REDRAW_MS, singleShot=True)
        self._redraw.timeout.connect(self._list)
        for signal in (editor.project_changed, self.service.changed):
            signal.connect(self._follow_basis)
        overlay.changed.connect(self._take_overlay)
        editor.changed.connect(self._follow_editor)
        editor.edited.connect(self._forget_verdict)
        editor.changed_elsewhere.connect(self._follow_other)
        editor.loaded.connect(self._announce)
        sam_controller.changed.connect(self._list)

    @property
    def in_hand(self) -> Detection | None:
        """What the keys that accept and reject would act on."""
        editor, current = self._editor, self.current
        return current if current and editor.document and current.item == editor.item else None

    @property
    def proposal(self) -> Instance | None:
        """The candidate in hand, as an instance."""
        if not (detection := self.in_hand):
            return None
        origin = Origin(Source.PROPOSAL, self.service.name)
        return Instance(mask=detection.region, class_name=self._editor.class_name, origin=origin)

    @property
    def here(self) -> list[Detection]:
        item = self._editor.item if self._editor.document else None
        return self._unclaimed(self.index.open_in(item or "", self.service.threshold))

    @property
    def judged_elsewhere(self) -> bool:
        """Undo is by image, but the step to the next candidate must leave a verdict in reach."""
        return bool(self.in_hand and self._judged and self._judged.item != self._editor.item)

    @property
    def problem(self) -> str:
        return f"Left out: {first_and_more(self._problems)}." if self._problems else ""

    def toggle_search(self) -> None:
        self.searching, self._problems = not self.searching, []
        self._search.cancel()
        if self.searching:
            self._submit()
            self.service.start()
        self._list()

    def show_missed(self, missed: bool) -> None:
        self.missed, self._last_confidence = missed, None
        self._list()

    def go_to(self, detection: Detection) -> None:
        editor = self._editor
        editor.leaving.emit()
        editor.select([])
        if detection.item != editor.item:
            editor.go_to(detection.item)
        self.current, self._last_confidence = detection, detection.confidence
        self.changed.emit()
        self._announce()

    def step(self, direction: int) -> None:
        listed, last = self.listed[::direction], self._last_confidence
        if self.current in listed:
            ahead = listed[listed.index(self.current) + 1 :]
        else:
            ahead = [x for x in listed if last is None or direction * (last - x.confidence) >= 0]
        if listed:
            self.go_to((ahead or listed)[0])

    def accept(self) -> None:
        detection, proposal = self.in_hand, self.proposal
        if not (detection and proposal):
            return
        self.current = None
        if self.refines and not self._sam_controller.service.problem:
            self._sam_controller.refine_proposal(detection.box, self.service.name)
        else:
            self._editor.accept(proposal)
        self._note_verdict(detection, "Accepted")

    def reject(self) -> None:
        if (detection := self.in_hand) and (proposal := self.proposal):
            self._editor.reject(proposal)
            self._note_verdict(detection, "Rejected")

    def return_to_verdict(self) -> None:
        detection = self._returning_to = self._judged
        assert detection
        self._editor.go_to(detection.item)

    def let_go(self) -> None:
        if self.current:
            self.current = None
            self.changed.emit()

    def _note_verdict(self, detection: Detection, verdict: str) -> None:
        self._judged = detection
        if self.goes_on and self.listed:
            self.step(1)
        else:
            rest = (
                "{next_candidate} goes to the next candidate" if self.listed else "It was the last"
            )
            self._editor.said.emit(f"{verdict}. {with_keys(rest)}")

    def _forget_verdict(self) -> None:
        self._judged = None

    def _announce(self) -> None:
        detection, self._returning_to = self._returning_to, None
        if detection and detection.item == self._editor.item:
            self._judged = None
            self.returned.emit()
            if detection in self.listed:
                self.go_to(detection)
        elif self.in_hand:
            self.arrived.emit()

    def _follow_basis(self) -> None:
        """Another project, annotator or model has other candidates."""
        project, predictor = self._editor.project, self.service.predictor
        if (basis := (project, predictor)) != self._basis:
            same_project = isinstance(self._basis, tuple) and self._basis[0] is project
            self._basis, self.index, self._last_confidence = basis, DetectionIndex(), None
            self._reader.cancel()
            self._judged = None
            self.searching &= same_project
            self._submit()
        self.searching &= not self.service.problem
        self._list()

    def _submit(self) -> None:
        self._search.cancel()
        project, predictor = self._editor.project, self.service.predictor
        if not (self.searching and project and predictor):
            return
        searcher = predictor.at(Priority.BACKGROUND)
        waiting = [item for item in project.items if item not in self.index.found]

        def work(task: Task) -> None:
            for item in waiting:
                try:
                    detections = search_image(project.store, item, searcher, task.stop)
                    task.post(self._take, item, detections, project.read(item)[0])
                except ChildError:
                    raise
                except SkyloupeError as problem:
                    task.post(self._problems.append, str(problem))

        self._search.submit(work, self._end_search, self.service.recover)

    def _end_search(self, _: None) -> None:
        self.service.note_answer()
        self.searching = False
        self._list()

    def _take_overlay(self) -> None:
        editor, values = self._editor, self._overlay.prediction
        item, display = editor.item, self._overlay.display
        if values is None or not (item and display and display is editor.display):
            return
        if item not in self.index.found:
            self._reader.submit(
                lambda _: find_in(item, values),
                partial(self._take, item, annotation=editor.annotation),
            )

    def _take(self, item: str, detections: list[Detection], annotation: Annotation) -> None:
        is_open = self._editor.document and item == self._editor.item
        self.index.add(item, detections, self._editor.annotation if is_open else annotation)
        if is_open:
            self._list()
        elif not self._redraw.isActive():
            self._redraw.start()

    def _follow_editor(self) -> None:
        editor = self._editor
        if editor.selected or (self.current and self.current.item != editor.item):
            self.let_go()
        if editor.document and self.index.follow(editor.document.item, editor.annotation):
            self._list()

    def _follow_other(self, item: str) -> None:
        if self._editor.project and (document := self._editor.project.open_document(item)):
            self.index.follow(item, document.annotation)
            self._list()

    def _unclaimed(self, detections: list[Detection]) -> list[Detection]:
        """Without those that were accepted, and still wait for SAM's mask."""
        claimed = {(x.document.item, x.session.prompt.box) for x in self._sam_controller.backlog}
        return [x for x in detections if (x.item, x.box) not in claimed]

    def _list(self) -> None:
        threshold = self.service.threshold
        self.listed = self._unclaimed(self.index.ranked(threshold, missed=self.missed))
        if self.current not in self.listed:
            self.current = None
        self.changed.emit()
