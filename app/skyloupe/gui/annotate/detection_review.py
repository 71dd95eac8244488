"""Going to a candidate, and the verdict on it or on several."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QObject, Signal

from skyloupe.core.annotation import Annotation, Instance
from skyloupe.core.translation import tr, tr_n
from skyloupe.features.detection.detections import Detection
from skyloupe.features.loupe.accepting import as_proposal, edits_to_accept, edits_to_reject
from skyloupe.gui.annotate.candidate_list import CandidateList
from skyloupe.gui.annotate.folder_search import FolderSearch
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.loupe.controller import SamController
from skyloupe.project.change_sets import ChangeSet
from skyloupe.project.saving import PictureDocument


class DetectionReview(QObject):
    changed = Signal()
    arrived = Signal()  # the image of `current` is on screen
    returned = Signal()  # to the image of the last verdict, for that to be undone

    def __init__(
        self, editor: ImageEditor, sam_controller: SamController, search: FolderSearch
    ) -> None:
        super().__init__(editor)
        self._editor, self._sam_controller, self.search = editor, sam_controller, search
        self.candidates = CandidateList(editor, search)
        self.current: Detection | None = None
        self.selected: list[Detection] = []  # in the grid, while none is `current`
        self.outlines = True  # with SAM, even where a segmenter has given a mask
        self.goes_on = True  # to the next candidate, after a verdict
        self._last: Detection | None = None  # where the next step goes on from
        self._judged: list[Detection] = []  # in a row, with no other edit since
        self._accepted_in: dict[str, None] = {}  # the images that have not been carried from
        self._is_returning = self._is_judging = False
        self.candidates.changed.connect(self._follow_list)
        search.changed.connect(self.changed)
        editor.project_changed.connect(self._accepted_in.clear)
        editor.changed.connect(self._follow_editor)
        editor.applied.connect(self._follow_edit)
        editor.loaded.connect(self._announce)

    @property
    def listed(self) -> list[Detection]:
        return self.candidates.listed

    @property
    def in_hand(self) -> Detection | None:
        """The one candidate that the keys would accept or reject."""
        editor, current = self._editor, self.current
        return current if current and editor.document and current.item == editor.item else None

    @property
    def proposal(self) -> Instance | None:
        """The candidate in hand, as an instance."""
        return as_proposal(self.in_hand, self._editor.class_name) if self.in_hand else None

    @property
    def here(self) -> list[Detection]:
        item = self._editor.item if self._editor.document else None
        return [each for each in self.listed if each.item == item]

    @property
    def can_undo(self) -> bool:
        """Undo is by image, but the step to the next candidate must leave a verdict in reach."""
        return bool(self.in_hand and self._judged)

    @property
    def to_carry(self) -> list[str]:
        """The frames of flights on which candidates were accepted since the last carrying."""
        project = self._editor.project
        flights = {x: project.flights.known.of(x) for x in self._accepted_in} if project else {}
        return [item for item, flight in flights.items() if flight and flight.is_flight]

    def note_carrying(self) -> None:
        self._accepted_in.clear()
        self._judged.clear()
        self.changed.emit()

    def go_to(self, detection: Detection) -> None:
        editor = self._editor
        editor.leaving.emit()
        editor.select([])
        self.current, self._last, self.selected = detection, detection, []
        self.candidates.hold(detection)
        if detection.item != editor.item:
            editor.go_to(detection.item)
        self.changed.emit()
        self._announce()

    def step(self, direction: int) -> None:
        if following := self.candidates.after(self._last, direction):
            self.go_to(following)

    def select(self, detections: Sequence[Detection]) -> None:
        """Chooses candidates for one verdict on them all."""
        self._editor.leaving.emit()
        self._editor.select([])
        self.current, self.selected = None, list(detections)
        self._judged.clear()
        self.changed.emit()

    def sort(self) -> None:
        self.let_go()
        self._last = None
        self.candidates.sort()

    def accept(self) -> None:
        detection, proposal = self.in_hand, self.proposal
        if not (detection and proposal):
            return
        self.current, self._is_judging = None, True
        self._accepted_in[detection.item] = None
        if (self.outlines or not detection.mask) and not self._sam_controller.service.problem:
            self._sam_controller.refine_proposal(
                detection.box, detection.model, selects=not self.goes_on
            )
        else:
            self._editor.accept(proposal)
        self._note_verdict(detection, tr("Accepted."))

    def reject(self) -> None:
        if (detection := self.in_hand) and (proposal := self.proposal):
            self.current, self._is_judging = None, True
            self._editor.reject(proposal)
            self._note_verdict(detection, tr("Rejected."))

    def accept_all(self, detections: Sequence[Detection]) -> None:
        editor, sam = self._editor, self._sam_controller.service.sam
        assert editor.project
        path_of, keeps_masks = editor.project.path_of, not self.outlines
        edits = edits_to_accept(
            detections, editor.class_name, sam, path_of, keeps_masks=keeps_masks
        )
        count, text = len(detections), tr("Accepted. {undo} takes them all back.")
        if not (sam or all(each.mask for each in detections)):
            text = tr("Accepted as boxes, since SAM is not ready. {outline_boxes} outlines them.")

        def finish(changes: ChangeSet) -> None:
            self._accepted_in.update(dict.fromkeys(changes.items))
            self._finish_all(text, changes)

        label = tr_n("accept {count:,} candidate", "accept {count:,} candidates", count)
        self.let_go()
        editor.edit_many(label.format(count=count), edits, finish)

    def reject_all(self, detections: Sequence[Detection]) -> None:
        count, text = len(detections), tr("Rejected. {undo} takes them all back.")
        label = tr_n("reject {count:,} candidate", "reject {count:,} candidates", count)
        self.let_go()
        self._editor.edit_many(
            label.format(count=count), edits_to_reject(detections), partial(self._finish_all, text)
        )

    def undo(self) -> None:
        """Goes to the image of the last verdict, where `returned` has it undone."""
        self.current, self._is_returning = None, True
        if (item := self._judged[-1].item) == self._editor.item:
            self._announce()
        else:
            self._editor.go_to(item)

    def let_go(self) -> None:
        if self.current or self.selected:
            self.current, self.selected = None, []
            self._judged.clear()
            self.changed.emit()

    def _note_verdict(self, detection: Detection, verdict: str) -> None:
        self._is_judging = False
        self._judged.append(detection)
        if self.goes_on and self.listed:
            self.step(1)
            return
        rest = tr("{next_candidate} goes to the next candidate")
        if not self.listed:
            rest = tr("No candidate is left. Models miss people, so look through each image too")
        self._editor.said.emit(f"{verdict} {with_keys(rest)}")
        self.changed.emit()

    def _finish_all(self, text: str, changes: ChangeSet) -> None:
        if changes.changes:
            self._editor.said.emit(with_keys(text))
        self.changed.emit()

    def _announce(self) -> None:
        is_returning, self._is_returning = self._is_returning, False
        if is_returning and self._judged and self._judged[-1].item == self._editor.item:
            judged = list(self._judged)
            self.returned.emit()
            if back := [each for each in judged if each in self.listed]:
                self._judged = [each for each in judged if each not in back]
                self.go_to(back[-1])
        elif self.in_hand:
            self.arrived.emit()

    def _follow_edit(self, _document: PictureDocument, before: Annotation) -> None:
        is_outline = any(each.proposed_by for each in before.waiting)
        if not (self._is_judging or is_outline):
            self._judged.clear()

    def _follow_editor(self) -> None:
        editor = self._editor
        if editor.selected or (self.current and self.current.item != editor.item):
            self.let_go()

    def _follow_list(self) -> None:
        present, listed = self.search.index.present, set(self.listed)
        self._last = self._last and present(self._last)
        current = self.current and present(self.current)
        self.current = current if current in listed else None
        self.selected = [x for x in map(present, self.selected) if x and x in listed]
        self.changed.emit()
