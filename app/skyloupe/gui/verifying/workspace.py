"""The Verify tab: the crops, or in their place the one image that is being fixed."""

from collections.abc import Collection, Sequence
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QStackedWidget

from skyloupe.core.box import Box
from skyloupe.core.translation import tr
from skyloupe.features.agreement.review_entries import EntryState
from skyloupe.features.check.review_list import Row, Show
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.dialogs import FormDialog
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.widgets import label
from skyloupe.gui.detection.finder_service import FinderService
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.loupe.service import SamService
from skyloupe.gui.verifying.crop_view import CropView
from skyloupe.gui.verifying.fix_editor import FixEditor
from skyloupe.gui.verifying.fix_view import FixView
from skyloupe.gui.verifying.loader import ReviewLoader
from skyloupe.gui.verifying.missed_search import MissedSearch
from skyloupe.gui.verifying.summary import step_after
from skyloupe.gui.verifying.verdicts import VerdictSteps

_LONGEST_NOTE = 500


class VerifyWorkspace(QStackedWidget):
    comparison_wanted = Signal(str)  # an image with several passes
    wanted = Signal()  # this tab, by `show_items`

    def __init__(
        self,
        editor: ImageEditor,
        service: SamService,
        finder: FinderService,
        crop_actions: Actions,
        fix_actions: Actions,
        notices: Notices,
    ) -> None:
        super().__init__()
        self._notices, self._scopes = notices, (crop_actions, fix_actions)
        self._notes: list[str] = []  # the latest first
        self.loader = ReviewLoader(self, editor, service)
        self.missed = MissedSearch(self.loader, finder)
        self._steps = VerdictSteps(editor, self.loader, notices)
        self.crops = CropView(self.loader, self.missed, self._steps, crop_actions)
        self.fixing = FixView(FixEditor(self), service, fix_actions)
        self.addWidget(self.crops)
        self.addWidget(self.fixing)
        fixer = self.fixing.editor
        crop_actions.connect({"local_contrast": self.fixing.contrast_bar.toggle_contrast})
        fixer.enhancement_changed.connect(
            lambda: self.crops.grid.set_enhancement(fixer.enhancement)
        )
        fixer.edited.connect(editor.changed)  # which reports an edit that was not saved
        editor.files_changed.connect(fixer.files_changed)
        editor.changed.connect(lambda: self.crops.refresh() if self.isVisible() else None)
        self.crops.said.connect(editor.said)
        self.crops.opened.connect(self._open)
        self.crops.send_back_wanted.connect(self._send_back_rows)
        self.fixing.ended.connect(self._end_fixing)
        self.fixing.pinned.connect(self._send_back_place)

    @property
    def hint(self) -> str:
        if self.currentWidget() is self.fixing:
            return self.fixing.hint
        if self.crops.has_only_gaps:
            return tr(
                "A dashed box has no mask. Double-click it to add the person. "
                "{accept} says that nobody is there."
            )
        if self.loader.review.filter.show is not Show.MARKED and (step := step_after(self.loader)):
            return step
        if self.loader.review.filter.show is Show.EMPTY:
            return tr(
                "Look for a missed person: double-click to see the images large, one by one. "
                "{accept} confirms the page as empty."
            )
        if self.loader.review.filter.show is Show.MARKED:
            return tr(
                "Look for a person without a mask: double-click to see the images large, "
                "one by one, and to add one."
            )
        if self.loader.is_checking and self.crops.is_untouched:
            return tr(
                "Wait for the check, and the most doubtful masks move to the front. "
                "Or begin now: double-click a wrong mask, then {accept} approves the page."
            )
        return tr(
            "Double-click a wrong mask to fix it, or click it to delete it or send it back. "
            "Then {accept} approves the page. Hold V to hide the outlines."
        )

    def enter(self) -> None:
        self._show(fixing=self.currentWidget() is self.fixing)

    def take_dropped(self, paths: list[Path]) -> bool:
        return False

    def set_bare(self, bare: bool) -> None:
        self.crops.grid.set_bare(bare)
        self.fixing.set_bare(bare)

    def show_items(self, items: Collection[str], title: str, show: Show = Show.OPEN) -> None:
        """Comes into view with only these images, listed under a title, or with all if none."""
        if self.may_leave():
            self.wanted.emit()
            self.crops.filters.choose_items(items, title, show)

    def may_leave(self) -> bool:
        """Ends any fixing. False if the user would rather wait for SAM."""
        if self.fixing.editor.row and not self.fixing.may_leave():
            return False
        self._end_fixing(approved=False)
        return True

    def hideEvent(self, event: object) -> None:
        self.loader.set_active(False)

    def showEvent(self, event: object) -> None:
        self.loader.set_active(True)
        self.crops.sort_if_untouched()

    def _show(self, *, fixing: bool) -> None:
        self.setCurrentWidget(self.fixing if fixing else self.crops)
        if any(scope.active for scope in self._scopes):
            self._scopes[not fixing].set_active(False)
            self._scopes[fixing].set_active(True)
            self.fixing.enter() if fixing else self.crops.grid.setFocus()
        self.fixing.refresh()
        self.crops.refresh()

    def _open(self, row: Row) -> None:
        project = self.loader.project
        if row.problem:
            self._notices.post("outcome", row.problem)
        elif row.entry.state is EntryState.COMPARED:
            self.crops.grid.clearSelection()  # or the key would not approve the page afterwards
            self.comparison_wanted.emit(row.image.item)
        elif project and not row.is_gone:
            self.fixing.editor.open(project, row)
            self._show(fixing=True)

    def _end_fixing(self, approved: bool) -> None:
        fixer = self.fixing.editor
        if not (row := fixer.row):
            return
        if correction := fixer.document:
            self._notices.attempt(lambda: self._steps.record(row, correction, approved=approved))
        fixer.close()
        self.crops.grid.clearSelection()
        following = self.crops.next_to_see(row) if approved and not row.entry.place else None
        if following and not following.entry.place:  # whole images are looked through in a row
            self._open(following)
        else:
            self._show(fixing=False)

    def _send_back_rows(self, rows: Sequence[Row]) -> None:
        if (note := self._ask_for_note(rows)) is not None:
            pins = [(x, x.entry.place if x.is_gap and x.entry.place else x.entry.key) for x in rows]
            self.crops.grid.clearSelection()
            self._notices.attempt(lambda: self._steps.send_back(pins, note))

    def _send_back_place(self, about: str | Box) -> None:
        row = self.fixing.editor.row
        if row and (note := self._ask_for_note([row])) is not None and self.may_leave():
            self._notices.attempt(lambda: self._steps.send_back([(row, about)], note))

    def _ask_for_note(self, rows: Sequence[Row]) -> str | None:
        """Suggests the reason for the doubt, and offers the notes that were given before."""
        reasons = [x.doubt.reasons[0].sentence for x in rows if x.doubt and x.is_doubtful]
        names = ", ".join(dict.fromkeys(x.image.annotator or "" for x in rows))
        dialog, field = FormDialog(self, tr("Send back"), tr("Send back")), QComboBox(editable=True)
        field.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        field.addItems(list(dict.fromkeys([reasons[0] if reasons else "", *self._notes])))
        line = field.lineEdit()
        assert line
        line.setMaxLength(_LONGEST_NOTE)
        line.setPlaceholderText(tr("What should they look at?"))
        line.selectAll()
        text = tr("{names} will see your note pinned to this place.")
        dialog.lay_out(label(text.format(names=names), wrap=True), field)
        field.setFocus()
        if not dialog.ask():
            return None
        self._notes.insert(0, note := field.currentText().strip())
        return note
