"""Turns the verifier's decisions on rows into undo steps."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from PySide6.QtCore import QObject, Signal

from skyloupe.core.annotation import Annotation
from skyloupe.core.box import Box
from skyloupe.core.grouping import grouped
from skyloupe.core.translation import tr, tr_n
from skyloupe.features.agreement import verification
from skyloupe.features.agreement.correction import Correction
from skyloupe.features.check.review_list import Row
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.editor.change_runner import BulkStep
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.verifying.loader import ReviewLoader
from skyloupe.project.change_sets import ChangeSet, ItemEdit
from skyloupe.project.dismissals import set_dismissed
from skyloupe.project.project import Project
from skyloupe.project.stages import ImageState

_OnKeys = Callable[[ImageState, str, Collection[str]], Annotation]


class VerdictSteps(QObject):
    reversed = Signal(list)  # the rows of a step that is being undone or redone

    def __init__(self, editor: ImageEditor, loader: ReviewLoader, notices: Notices) -> None:
        super().__init__(loader)
        self._editor, self._loader, self._notices = editor, loader, notices
        self._rows: dict[BulkStep, Sequence[Row]] = {}
        self._dismissals: dict[BulkStep, tuple[Sequence[Row], bool]] = {}
        loader.replaced.connect(self._rows.clear)
        loader.replaced.connect(self._dismissals.clear)

    def next_label(self, *, redo: bool) -> str | None:
        step = self._editor.changes.next_step(redo=redo)
        return step.label if step else None

    def reverse(self, *, redo: bool) -> None:
        if not (step := self._editor.changes.next_step(redo=redo)):
            return

        def follow(changes: ChangeSet) -> None:
            rows, dismissed = self._dismissals.get(step, ((), False))
            self._save_dismissed(_saved(rows, changes), dismissed == redo)

        self._editor.changes.reverse(step, follow)
        self.reversed.emit(list(self._rows.get(step, ())))

    def approve(self, rows: Sequence[Row]) -> None:
        """Approving a mask dismisses its doubt too."""
        label = tr_n("approve {count:,} crop", "approve {count:,} crops", len(rows))
        edits = self._edits(verification.approve, rows)
        doubtful = [row for row in rows if row.is_doubtful]
        self._run(label.format(count=len(rows)), rows, edits, doubtful)

    def delete(self, rows: Sequence[Row]) -> None:
        label = tr_n("delete {count:,} mask", "delete {count:,} masks", len(rows))
        self._run(label.format(count=len(rows)), rows, self._edits(verification.delete, rows))

    def withdraw(self, rows: Sequence[Row]) -> None:
        edits = self._edits(verification.withdraw, rows)
        doubts = [row for row in rows if row.doubt and row.doubt.dismissed]
        self._run(tr("withdraw the verdict"), rows, edits, doubts, dismissed=False)

    def dismiss(self, rows: Sequence[Row]) -> None:
        self._run(tr("dismiss the doubt"), rows, [], rows)

    def send_back(self, pins: Sequence[tuple[Row, str | Box]], note: str) -> None:
        project, edits = self._project, list[ItemEdit]()
        for row, about in pins:
            decide = partial(
                verification.send_back, verifier=project.annotator, note=note, about=about
            )
            edits += verification.edits_for(project.store, row.image, decide)
        self._run(tr("send back"), [row for row, _ in pins], edits)

    def record(self, row: Row, correction: Correction, *, approved: bool) -> None:
        """Makes all that was done in the editor one step, and ends the send-backs it settles."""
        if approved:
            correction.approve(row.entry.key)
        project, change = self._project, correction.change
        dismissed = [row] if approved and row.is_doubtful else []
        if change.before != change.after or dismissed:
            statuses = verification.status_edits(project.store, correction.start, change.after)
            changes = [change, *ChangeSet.plan(project, statuses).apply().changes]
            step = self._editor.changes.record(tr("the fix"), ChangeSet(project, changes))
            self._rows[step] = [row]
            self._dismiss(step, dismissed, True)

    @property
    def _project(self) -> Project:
        assert self._loader.project
        return self._loader.project

    def _edits(self, decide: _OnKeys, rows: Sequence[Row]) -> list[ItemEdit]:
        project, edits = self._project, list[ItemEdit]()
        for own in grouped((x.image.item, x) for x in rows if not x.is_gap).values():
            keys = [each.entry.key for each in own]

            def decision(state: ImageState, keys: list[str] = keys) -> Annotation:
                return decide(state, project.annotator, keys)

            edits += verification.edits_for(project.store, own[0].image, decision)
        return edits

    def _run(
        self,
        label: str,
        rows: Sequence[Row],
        edits: list[ItemEdit],
        doubts: Sequence[Row] = (),
        *,
        dismissed: bool = True,
    ) -> None:
        """Saves the edits. Only then do the doubts change, so none is lost to a failed verdict."""
        runner, project = self._editor.changes, self._project

        def follow(changes: ChangeSet) -> None:
            self._dismiss(step, _saved(doubts, changes), dismissed)

        if edits:
            step = runner.run(project, label, edits, follow)
        else:
            step = runner.record(label, nothing := ChangeSet(project, []))
            follow(nothing)
        self._rows[step] = rows

    def _dismiss(self, step: BulkStep, rows: Sequence[Row], dismissed: bool) -> None:
        self._dismissals[step] = rows, dismissed
        self._save_dismissed(rows, dismissed)

    def _save_dismissed(self, rows: Sequence[Row], dismissed: bool) -> None:
        project, loader = self._project, self._loader

        def save() -> None:
            keys = [row.doubt.key for row in rows if row.doubt]
            set_dismissed(project.store, project.annotator, keys, dismissed)
            loader.review.set_dismissed(rows, dismissed)
            loader.announce()

        if rows:
            self._notices.attempt(save)


def _saved(rows: Sequence[Row], changes: ChangeSet) -> list[Row]:
    """The rows, less those whose images the change set had to leave as they were."""
    made = set(changes.items).difference(changes.overtaken)
    is_whole = not (changes.problems or changes.overtaken)
    return [row for row in rows if is_whole or row.image.item in made]
