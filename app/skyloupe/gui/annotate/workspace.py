"""Lays out the Annotate tab, and connects its commands."""

from collections.abc import Callable, Iterator
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QFrame,
    QScrollArea,
    QTabWidget,
)

from skyloupe.core.annotation import Instance
from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.core.translation import tr
from skyloupe.features.detection.detections import Detection
from skyloupe.gui.annotate.detection_grid import DetectionGrid, outline_of
from skyloupe.gui.annotate.detection_review import DetectionReview
from skyloupe.gui.annotate.filmstrip import Filmstrip
from skyloupe.gui.annotate.folder_search import FolderSearch
from skyloupe.gui.annotate.image_panel import ImagePanel
from skyloupe.gui.annotate.item_list import ItemList
from skyloupe.gui.annotate.model_panel import ModelPanel
from skyloupe.gui.annotate.reference_panel import ReferencePanel
from skyloupe.gui.annotate.selection_commands import SelectionCommands
from skyloupe.gui.canvas.painting import Drawable, Overlay, Ring
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common import theme
from skyloupe.gui.common.widgets import column, panel
from skyloupe.gui.detection.finder_service import FinderService
from skyloupe.gui.detection.model_bar import ModelBar
from skyloupe.gui.detection.overlay import LiveOverlay
from skyloupe.gui.detection.service import PredictorService
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.loupe.service import SamService
from skyloupe.gui.panels.contrast_bar import ContrastBar
from skyloupe.gui.panels.editor_view import EditorView
from skyloupe.gui.panels.finish_bar import FinishBar
from skyloupe.gui.panels.pins import AnnotatorPins
from skyloupe.project.document import Document
from skyloupe.project.store import VERIFIED

_CANDIDATE_MARGIN = 5


class AnnotateWorkspace(EditorView):
    editor: ImageEditor

    def __init__(
        self,
        editor: ImageEditor,
        service: SamService,
        predictors: PredictorService,
        finder: FinderService,
        actions: Actions,
    ) -> None:
        super().__init__(editor, service, actions)
        self.guides: list[Overlay] = []  # drawn under the instances, to redraw from
        self.pins = AnnotatorPins(self.canvas, editor)
        self.items = ItemList(editor)
        self.selection = SelectionCommands(editor, self.items, actions)
        self.filmstrip = Filmstrip(editor, self.items.model, actions)
        self.follower.fits_when_lost = True  # numbered photos may have nothing in common
        self.overlay = LiveOverlay(predictors, self.canvas)
        self.search = FolderSearch(editor, finder, self.overlay)
        self.detection_review = DetectionReview(editor, self.sam_controller, self.search)
        self.sheet = DetectionGrid(editor, self.detection_review, actions)
        self.model_bar = ModelBar(self.overlay)
        self.model = ModelPanel(editor, self.overlay, actions)
        self.lists = QTabWidget()
        self.reference = ReferencePanel(editor, self.items.model, actions)
        self.image = ImagePanel(editor, self.items.model, actions)
        self.finish_bar = FinishBar(self, actions, tr("Next image"))
        self.contrast_bar = ContrastBar(editor)
        self._lay_out()
        self._connect()
        self.refresh()

    @property
    def proposal(self) -> Instance | None:
        return self.detection_review.proposal or super().proposal

    @property
    def hint(self) -> str:
        editor = self.editor
        if self.detection_review.selected:
            return tr("{accept} accepts the selected candidates; {delete} rejects them")
        if self.detection_review.in_hand and not self.toolbox.tool.busy:
            return tr(
                "{accept} accepts; {delete} rejects; {next_candidate} skips it. "
                "To judge several at once, Ctrl+click them, or press {select_all} for the page"
            )
        if editor.document:
            return super().hint
        return tr("Opening the image…") if editor.item and not editor.load_problem else ""

    def accepted(self) -> list[str]:
        """While Candidates is in view, the frames on which some were accepted and not carried."""
        return self.detection_review.to_carry if self.sheet.isVisible() else []

    def take_accepted(self) -> list[str]:
        if items := self.accepted():
            self.detection_review.note_carrying()
        return items

    def enter(self) -> None:
        self.editor.with_document(Document.refresh)
        super().enter()

    def set_bare(self, bare: bool) -> None:
        super().set_bare(bare)
        self.sheet.view.set_bare(bare)

    def take_dropped(self, paths: list[Path]) -> bool:
        return False

    def refresh(self) -> None:
        super().refresh()
        self.lists.setTabVisible(1, self._is_sighted)

    def _lay_out(self) -> None:
        tools = self._build_toolbar(("fit", "zoom_to_target", "sweep"))
        bars = self.guideline, self.filmstrip, self.model_bar, self.contrast_bar
        middle = column(tools, self.carry_bar, self.canvas, *bars, spacing=0, grow=self.canvas)
        stack = column(self.instances, self.reference, self.model, self.image, spacing=10)
        stack.setStretch(0, 1)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setWidget(panel(stack))
        scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        bar = scroll.verticalScrollBar().sizeHint().width()  # so that it covers nothing
        scroll.setMinimumWidth(self.instances.minimumSizeHint().width() + bar)
        side = panel(column(self.magnifier, scroll, self.finish_bar, margin=8, spacing=8))
        self.lists.addTab(self.items, tr("Images"))
        self.lists.addTab(self.sheet, tr("Candidates"))
        self.lists.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.lists.setMinimumHeight(240)  # on a low screen, it gives way to the statistics
        for pane in (self.lists, panel(middle), side):
            self.addWidget(pane)
        self.setStretchFactor(1, 1)
        self.setSizes([240, 820, 296])

    def _connect(self) -> None:
        items, review = self.items, self.detection_review
        self._actions.connect(
            {
                "add_attribute": lambda: self._declare("attribute"),
                "previous_image": lambda: items.step(-1),
                "next_image": lambda: items.step(1),
                "previous_unfinished": lambda: items.step(-1, unfinished=True),
                "next_unfinished": lambda: items.step(1, unfinished=True),
                "local_contrast": self.contrast_bar.toggle_contrast,
                "search_folder": self._search,
                "refresh": self.sheet.sort,
                "cancel": review.let_go,
            }
        )
        self._actions.describe(refresh=tr("Sort the candidates again"))
        self.editor.loaded.connect(self._show_image)
        self.editor.loaded.connect(self.follower.follow)
        self.follower.proposal_found.connect(self.editor.select_proposal)
        items.model.flights_changed.connect(self.ghosts.refresh)
        self.canvas.pressed.connect(self.filmstrip.hold_still)
        self.canvas.pressed.connect(review.let_go)
        review.returned.connect(super()._undo)
        review.arrived.connect(self._show_candidate, Qt.ConnectionType.QueuedConnection)
        for signal in (
            self._actions["show_reference"].toggled,
            self.overlay.changed,
            review.changed,
            self.lists.currentChanged,
        ):
            signal.connect(self.refresh)

    @property
    def _is_sighted(self) -> bool:
        return bool(self.editor.project and not self.editor.project.blind_audit)

    @property
    def _shown_reference(self) -> Mask | None:
        reference = self.editor.reference
        return reference.mask if reference and self._actions["show_reference"].isChecked() else None

    def _command_states(self) -> dict[str, object]:
        project = self.editor.project
        states = super()._command_states()
        return states | {
            "delete": states["delete"] or self.detection_review.selected,
            "show_reference": project and project.references,
            **dict.fromkeys(("add_attribute", "search_folder", "score_model"), self._is_sighted),
            **dict.fromkeys(("rename_class", "guideline"), self._is_sighted),
            "rename_annotator": self._is_sighted and project and project.annotator != VERIFIED,
        }

    def _underlays(self) -> Iterator[Drawable]:
        yield from self.overlay.drawables()
        review = self.detection_review
        if self.lists.currentWidget() is self.sheet or self.overlay.prediction is not None:
            yield from (Ring(each.box, theme.PROPOSAL, dashed=True) for each in review.here)
            if not review.in_hand:  # in a crowd, it must be plain which one the keys are for
                yield from map(outline_of, review.here)
        yield from self.guides
        if reference := self._shown_reference:
            yield Overlay(reference, theme.REFERENCE, fill=0, dashed=True)

    def _other_focus(self) -> Box | None:
        return self._shown_reference.box if self._shown_reference else self.pins.first_place

    def _undo_label(self) -> str | None:
        return tr("the last verdict") if self.detection_review.can_undo else super()._undo_label()

    def _undo(self) -> None:
        if self.detection_review.can_undo:
            self.detection_review.undo()
        else:
            super()._undo()

    def _go_on(self) -> None:
        if self.items.model.is_queue:
            self.items.step_in_queue()
        else:
            super()._go_on()

    def _accept_proposal(self) -> None:
        if self.detection_review.in_hand:
            self.detection_review.accept()
        elif self.detection_review.selected:
            self._judge_selected(self.detection_review.accept_all)
        else:
            super()._accept_proposal()

    def _delete(self) -> None:
        if self.detection_review.in_hand:
            self.detection_review.reject()
        elif self.detection_review.selected:
            self._judge_selected(self.detection_review.reject_all)
        else:
            super()._delete()

    def _judge_selected(self, judge: Callable[[list[Detection]], None]) -> None:
        if seen := self.sheet.to_judge:
            judge(seen)

    def _select_all(self) -> None:
        review = self.detection_review
        is_listing = self.sheet.isVisible() and review.listed and not self.editor.selected
        if is_listing and not self.toolbox.tool.busy:
            self.sheet.select_page()
        else:
            super()._select_all()

    def _has_candidates(self) -> bool:
        return bool(self.detection_review.listed) or super()._has_candidates()

    def _step_candidate(self, step: int) -> None:
        if self.detection_review.listed and not self.sam_controller.active:
            self.detection_review.step(step)
        else:
            super()._step_candidate(step)

    def _search(self) -> None:
        self.lists.setCurrentWidget(self.sheet)
        self.search.toggle()

    def _show_candidate(self) -> None:
        if detection := self.detection_review.in_hand:
            self.lists.setCurrentWidget(self.sheet)
            self.canvas.zoom_to(detection.box, _CANDIDATE_MARGIN)

    def _show_image(self) -> None:
        problem, advice = self.editor.load_problem, tr("Press {next_image} for the next image.")
        message = f"{problem}\n\n{with_keys(advice)}" if problem else ""
        self.canvas.show_picture(self.editor.display, message)
