"""The Candidates panel: a crop of each candidate in the folder, the likeliest first."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QWidget

from skyloupe.core.translation import tr
from skyloupe.features.detection.candidates import Listing, Ranked
from skyloupe.features.detection.detections import Detection
from skyloupe.gui.annotate.detection_review import DetectionReview
from skyloupe.gui.annotate.search_menu import offer_search_models, title_of_choice
from skyloupe.gui.annotate.search_summary import describe_models, describe_progress, empty_hint
from skyloupe.gui.canvas.painting import Drawable, Outline, proposal_overlay
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common import theme
from skyloupe.gui.common.widgets import (
    as_menu_text,
    as_tooltip,
    button,
    choice_box,
    column,
    label,
    menu_button,
    row,
)
from skyloupe.gui.crops.cells import Cell, Mark, StillSource
from skyloupe.gui.crops.grid import CropGrid
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.project.project import Project

_CROP = 66
_CLEARANCE = 0.1  # round a box, as a share of it, or its outline would hide a thin person
_RAISED = Mark("mdi6.arrow-up-bold", theme.ATTENTION)


class DetectionGrid(QWidget):
    def __init__(self, editor: ImageEditor, review: DetectionReview, actions: Actions) -> None:
        super().__init__()
        self._editor, self._review, self._actions = editor, review, actions
        self._shown: list[tuple[Detection, Ranked]] = []
        self._marked: Detection | None = None
        self._is_following = False  # the grid's selection is being set from the review's
        self.start = button("", actions["search_folder"].trigger, "primary")
        self.models = menu_button("", partial(offer_search_models, review))
        self.kinds = choice_box(
            tr("In unfinished images"), tr("With the weak ones"), tr("Missed in finished images?")
        )
        self._sort = button(tr("Sort"), actions["refresh"].trigger)
        self.view = CropGrid("", side=_CROP)
        self.used, self.count = label(kind="muted", wrap=True), label(kind="muted", wrap=True)
        self.used.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 2)  # so no crop moves
        self.goes_on = QCheckBox(tr("Go on after a verdict"))
        self.goes_on.setChecked(review.goes_on)
        self._accept = button("", actions["accept"].trigger)
        self._reject = button("", actions["delete"].trigger)
        self._carry = button("", actions["carry"].trigger)
        self._lay_out()
        self._connect()
        self._refresh()

    @property
    def to_judge(self) -> list[Detection]:
        """The selected candidates whose crops have been on screen."""
        seen = {cell.key for cell in self.view.selected if self.view.was_drawn(cell)}
        return [each for each in self._review.selected if each in seen]

    def select_page(self) -> None:
        page = {cell.key for cell in self.view.page}
        self._review.select([each for each in self._review.listed if each in page])

    def sort(self) -> None:
        self._review.sort()
        self.view.scrollToTop()

    def _lay_out(self) -> None:
        for each in (self.view, self.goes_on):
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        top = self.start, self.models, self.used, row(self.kinds, self._sort, grow=self.kinds)
        verdicts = row(self._accept, self._reject)
        bottom = self.count, self.goes_on, verdicts, self._carry
        self.setLayout(column(*top, self.view, *bottom, margin=6, spacing=4, grow=self.view))

    def _connect(self) -> None:
        editor, review, view = self._editor, self._review, self.view
        self.kinds.activated.connect(lambda index: review.candidates.show(Listing(index)))
        self.goes_on.toggled.connect(partial(setattr, review, "goes_on"))
        view.cell_clicked.connect(lambda cell: review.go_to(cell.key))
        view.selection_changed.connect(self._take_selection)
        view.page_changed.connect(self._show_verdicts)
        review.candidates.about_to_sort.connect(self._hold_page)
        editor.enhancement_changed.connect(lambda: view.set_enhancement(editor.enhancement))
        for signal in (review.changed, editor.loaded):
            signal.connect(self._refresh)

    def _hold_page(self) -> None:
        """What is in view stays in place once the user points at it, or has begun with it."""
        view, review = self.view, self._review
        is_touched = view.underMouse() or view.verticalScrollBar().value() or view.selected
        if is_touched and view.isVisible():
            for each in (*review.listed[: view.reached][-1:], *review.selected):
                review.candidates.hold(each)

    def _take_selection(self) -> None:
        if not self._is_following:
            chosen = {cell.key for cell in self.view.selected}
            self._review.select([each for each in self._review.listed if each in chosen])

    def _refresh(self) -> None:
        review, search = self._review, self._review.search
        self._show_cells()
        self._show_verdicts()
        start = tr("Find candidates ({search_folder})")
        if search.is_running or search.is_outdated:
            start = tr("Stop") if search.is_running else tr("Run again at your masks' scale")
        self.start.setText(with_keys(start))
        self.models.setText(as_menu_text(f"{title_of_choice(search)} ▾"))
        self.used.setText(describe_models(search))
        self.count.setText(describe_progress(self._editor.project, review))
        self.count.setToolTip(as_tooltip("\n".join(list(search.problems.values())[:20])))
        self._sort.setEnabled(not review.candidates.is_sorted)
        self._sort.setToolTip(with_keys(tr("Puts the likeliest first again ({refresh})")))
        self.view.hint = empty_hint(review)
        self.view.viewport().update()

    def _show_cells(self) -> None:
        review, project, current = self._review, self._editor.project, self._review.current
        self._is_following = True
        shown = [(each, review.candidates.ranks[each]) for each in review.listed]
        if project and shown != self._shown:
            self._shown = shown
            self.view.set_cells([_cell(project, *each) for each in shown])
        chosen = [current] if current else review.selected
        if set(chosen) != {cell.key for cell in self.view.selected}:
            self.view.select(chosen, scroll=bool(current) and current is not self._marked)
        self._marked, self._is_following = current, False

    def _show_verdicts(self) -> None:
        count, review = len(self.to_judge), self._review
        texts = tr("Accept ({accept})"), tr("Reject ({delete})")
        if count > 1:
            texts = tr("Accept {{count:,}}"), tr("Reject {{count:,}}")
        for verdict, text in zip((self._accept, self._reject), texts, strict=True):
            verdict.setText(with_keys(text).format(count=count))
            verdict.setEnabled(bool(count or review.in_hand))
        self._carry.setText(with_keys(tr("Carry the accepted ({carry})")))
        self._carry.setEnabled(bool(review.to_carry))
        self._carry.setToolTip(
            tr("Carries the people whom you have accepted through their flights, both ways")
        )


def outline_of(detection: Detection) -> Drawable:
    """A candidate as every proposal is drawn."""
    if detection.mask:
        return proposal_overlay(detection.mask, in_hand=False)
    (x, y, width, height), gap = detection.box.rect, _CLEARANCE * detection.box.longer_side
    rect = x - gap, y - gap, width + 2 * gap, height + 2 * gap
    return Outline(rect, theme.PROPOSAL, dashed=True)


def _cell(project: Project, detection: Detection, rank: Ranked) -> Cell:
    text = tr("{model} gives it a score of {confidence:.2f}.")
    lines = [detection.item, text.format(model=detection.model, confidence=detection.confidence)]
    if rank.is_raised:
        lines.append(tr("It is listed because it looks like the people whom you have marked."))
    source, mark = StillSource(project.path_of(detection.item)), _RAISED if rank.is_raised else None
    caption, outlines = f"{rank.score:.2f}", (outline_of(detection),)
    return Cell(detection, source, detection.box, outlines, caption, mark, "\n".join(lines))
