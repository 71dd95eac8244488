"""Lays out the Annotate tab, and connects its commands."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QFrame,
    QInputDialog,
    QScrollArea,
    QSplitter,
    QTabWidget,
    QToolBar,
)

from skyloupe.core import edits
from skyloupe.core.cleanup import fill_holes, remove_specks
from skyloupe.core.errors import SkyloupeError
from skyloupe.gui.annotate.contrast_bar import ContrastBar
from skyloupe.gui.annotate.detection_grid import DetectionGrid
from skyloupe.gui.annotate.detection_review import DetectionReview
from skyloupe.gui.annotate.finish_bar import FinishBar
from skyloupe.gui.annotate.image_panel import ImagePanel
from skyloupe.gui.annotate.instance_panel import InstancePanel
from skyloupe.gui.annotate.item_list import ItemList
from skyloupe.gui.annotate.model_panel import ModelPanel
from skyloupe.gui.annotate.reference_panel import ReferencePanel
from skyloupe.gui.annotate.sweeper import Sweeper
from skyloupe.gui.canvas.canvas import ZOOM_STEP, Canvas
from skyloupe.gui.canvas.magnifier import Magnifier
from skyloupe.gui.canvas.painting import Drawable, Outline, Overlay, Ring
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common import theme
from skyloupe.gui.common.widgets import column, label, panel, slider, tool_bar
from skyloupe.gui.detection.model_bar import ModelBar
from skyloupe.gui.detection.overlay import LiveOverlay
from skyloupe.gui.detection.service import PredictorService
from skyloupe.gui.editor.editor import Editor
from skyloupe.gui.loupe.controller import SamController
from skyloupe.gui.loupe.service import SamService
from skyloupe.gui.tools.brush import BRUSH_SIZES
from skyloupe.gui.tools.toolbox import Toolbox

_TARGET_MARGIN, _CANDIDATE_MARGIN = 3, 5


class AnnotateWorkspace(QSplitter):
    def __init__(
        self, editor: Editor, service: SamService, predictors: PredictorService, actions: Actions
    ) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=1)
        self._editor, self._actions = editor, actions
        self.guides: list[Overlay] = []  # drawn under the instances, to redraw from
        self.canvas = Canvas()
        self.magnifier = Magnifier(self.canvas)
        self.sam_controller = SamController(editor, service, lambda: self.canvas.visible_side)
        self.toolbox = Toolbox(editor, self.sam_controller, self.canvas, actions)
        self.items = ItemList(editor)
        self.overlay = LiveOverlay(predictors, self.canvas)
        self.detection_review = DetectionReview(editor, self.sam_controller, self.overlay)
        self.sheet = DetectionGrid(editor, self.detection_review, actions)
        self.model_bar = ModelBar(self.overlay)
        self.model = ModelPanel(editor, self.overlay, actions)
        self.lists = QTabWidget()
        self.instances = InstancePanel(editor, actions)
        self.reference = ReferencePanel(editor, self.items.model, actions)
        self.image = ImagePanel(editor, self.items.model, actions)
        self.finish_bar = FinishBar(editor, actions)
        self.contrast_bar = ContrastBar(editor)
        self.brush_size = slider(0, len(BRUSH_SIZES) - 1, "Brush size")
        self._sweeper = Sweeper(editor, self.canvas)
        self._lay_out()
        self._connect_commands()
        self._connect_detections()
        editor.loaded.connect(self._show_image)
        editor.enhancement_changed.connect(lambda: self.canvas.set_enhancement(editor.enhancement))
        for signal in (
            editor.changed,
            self.toolbox.changed,
            self.overlay.changed,
            self.detection_review.changed,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def shut_down(self) -> None:
        for part in (
            self.sam_controller,
            self.items.model,
            self.overlay,
            self.detection_review,
            self.model.job,
        ):
            part.close()

    def _lay_out(self) -> None:
        middle = column(
            self._build_toolbar(), self.canvas, self.model_bar, self.contrast_bar, spacing=0
        )
        middle.setStretch(1, 1)
        stack = column(self.instances, self.reference, self.model, self.image, spacing=10)
        stack.setStretch(0, 1)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setWidget(panel(stack))
        scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        side = panel(column(self.magnifier, scroll, self.finish_bar, margin=8, spacing=8))
        side.setMinimumWidth(284)
        self.lists.addTab(self.items, "Images")
        self.lists.addTab(self.sheet, "Candidates")
        self.lists.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for pane in (self.lists, panel(middle), side):
            self.addWidget(pane)
        self.setStretchFactor(1, 1)
        self.setSizes([240, 820, 296])

    def _build_toolbar(self) -> QToolBar:
        bar = tool_bar()
        self._actions.add_to(bar, self.toolbox.tools)
        size_label = label(kind="muted")
        size_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        holder = panel(column(self.brush_size, size_label, margin=3, spacing=2))
        holder.setFixedWidth(96)
        bar.addWidget(holder)
        self._actions.add_to(bar, ("undo", "redo"), ("fit", "zoom_to_target", "sweep"))

        def resize_brush(index: int) -> None:
            self.toolbox.set_brush_size(BRUSH_SIZES[index])
            size_label.setText(f"Size {BRUSH_SIZES[index]} px")

        self.brush_size.valueChanged.connect(resize_brush)
        resize_brush(0)
        return bar

    def _connect_commands(self) -> None:
        editor, canvas, items, size = self._editor, self.canvas, self.items, self.brush_size
        on_selection = {
            "fill_holes": lambda: editor.reshape("fill holes", editor.selected, fill_holes),
            "remove_specks": lambda: editor.reshape(
                "remove specks", editor.selected, remove_specks
            ),
            "merge": lambda: editor.edit_selected("merge", edits.merge),
            "delete": lambda: editor.edit_selected("delete", edits.delete),
        }
        # Connected first, so that these act on a mask that is still open, too.
        self._actions.connect(dict.fromkeys(on_selection, self.toolbox.keep))
        self._actions.connect(on_selection)
        self._actions.connect(
            {
                "select_all": lambda: editor.select(i.id for i in editor.annotation.instances),
                "add_class": self._add_class,
                "add_attribute": lambda: self._declare("attribute"),
                "smaller_brush": lambda: size.setValue(size.value() - 1),
                "larger_brush": lambda: size.setValue(size.value() + 1),
                "previous_image": lambda: items.step(-1),
                "next_image": lambda: items.step(1),
                "previous_unfinished": lambda: items.step(-1, unfinished=True),
                "next_unfinished": lambda: items.step(1, unfinished=True),
                "finish": self._finish,
                "reopen": lambda: editor.edit("reopen", edits.reopen),
                "outline_boxes": self._outline_boxes,
                "drop_boxes": lambda: editor.edit("discard the boxes", edits.drop_boxes),
                "fit": canvas.fit,
                "zoom_to_target": self._zoom_to_target,
                "zoom_in": lambda: canvas.zoom_by(ZOOM_STEP),
                "zoom_out": lambda: canvas.zoom_by(1 / ZOOM_STEP),
                "sweep": lambda: self._sweeper.step(1),
                "sweep_back": lambda: self._sweeper.step(-1),
                "sweep_reset": self._sweeper.reset,
            }
        )
        self._actions["show_reference"].toggled.connect(self._refresh)

    def _connect_detections(self) -> None:
        """It shares the tools' keys. A candidate is let go once a tool has work in hand."""
        detection_review = self.detection_review
        self._actions.connect(
            {
                "search_folder": self._search,
                "undo": self._undo,
                "next_candidate": lambda: detection_review.step(1),
                "previous_candidate": lambda: detection_review.step(-1),
                "accept": detection_review.accept,
                "delete": detection_review.reject,
                "cancel": detection_review.let_go,
            }
        )
        self.canvas.pressed.connect(detection_review.let_go)
        detection_review.returned.connect(self.toolbox.undo)
        detection_review.arrived.connect(self._show_candidate, Qt.ConnectionType.QueuedConnection)

    def _undo(self) -> None:
        if self.detection_review.judged_elsewhere:
            self.detection_review.return_to_verdict()
        else:
            self.toolbox.undo()

    def _search(self) -> None:
        self.lists.setCurrentWidget(self.sheet)
        self.detection_review.toggle_search()

    def _show_candidate(self) -> None:
        if detection := self.detection_review.in_hand:
            self.lists.setCurrentWidget(self.sheet)
            self.canvas.zoom_to(detection.mask.box, _CANDIDATE_MARGIN)
            self._editor.said.emit(
                with_keys("{accept} accepts; {delete} rejects; {next_candidate} skips it")
            )

    def _finish(self) -> None:
        editor = self._editor
        self.toolbox.keep()
        if editor.annotation.is_only_boxes and not self.sam_controller.awaited:
            self.sam_controller.outline_boxes()  # or it would be confirmed empty
            return
        if not self.sam_controller.finish_when_answered():
            editor.edit("finish", edits.finish)
        if not (editor.document and editor.document.problem):
            self.items.step(1)

    def _outline_boxes(self) -> None:
        self.toolbox.keep()
        self.sam_controller.outline_boxes()

    def _add_class(self) -> None:
        if name := self._declare("class"):
            self._editor.class_name = name
            self._editor.select([])

    def _declare(self, kind: str) -> str:
        text, confirmed = QInputDialog.getText(self, f"Add {kind}", f"Name of the new {kind}:")
        name, project = text.strip() if confirmed else "", self._editor.project
        if name and project:
            try:
                project.store.declare(**{"class_name" if kind == "class" else kind: name})
            except SkyloupeError as problem:  # it stays in memory, and goes with the next save
                self._editor.said.emit(str(problem))
            self._editor.changed.emit()
        return name

    def _zoom_to_target(self) -> None:
        """To the open mask or the selection; when already there, on to the next instance."""
        editor, shown = self._editor, self.sam_controller.session.shown
        if shown and shown.mask:
            self.canvas.zoom_to(shown.mask.box, _TARGET_MARGIN)
        elif instances := editor.annotation.instances:
            target = (editor.selected or instances)[0]
            if self.canvas.view.centre == target.mask.box.centre:
                target = instances[(instances.index(target) + 1) % len(instances)]
            editor.select([target.id])
            self.canvas.zoom_to(target.mask.box, _TARGET_MARGIN)
        elif editor.reference and self._actions["show_reference"].isChecked():
            self.canvas.zoom_to(editor.reference.box, _TARGET_MARGIN)

    def _show_image(self) -> None:
        problem = self._editor.load_problem
        message = (
            f"{problem}\n\n" + with_keys("Press {next_image} for the next image.")
            if problem
            else ""
        )
        self.canvas.show_picture(self._editor.display, message)

    def _refresh(self) -> None:
        editor, tool, shown = self._editor, self.toolbox.tool, self.sam_controller.session.shown
        selected = {instance.id: instance for instance in editor.selected}
        overlays = tool.overlays(
            {
                each.id: Overlay(
                    each.mask,
                    editor.colour_of(each.class_name),
                    0.3 if each.id in selected else 0.08,
                )
                for each in editor.annotation.instances
            }
        )
        if editor.reference and self._actions["show_reference"].isChecked():
            overlays.insert(0, Overlay(editor.reference, theme.REFERENCE, fill=0, dashed=True))
        self.canvas.set_overlays(
            [*self._model_marks(), *self._imported_boxes(), *self.guides, *overlays]
        )
        foci = shown, self.detection_review.in_hand, *selected.values()
        targets = [each.mask for each in foci if each and each.mask]
        self.magnifier.set_target(targets[0].box if targets else None)
        self.finish_bar.refresh(mask_pending=tool.busy or bool(self.sam_controller.awaited))
        self._enable_commands()

    def _imported_boxes(self) -> Iterator[Drawable]:
        for each in self._editor.annotation.boxes:
            colour = self._editor.colour_of(each.class_name)
            yield from (Outline(each.box.rect, colour, dashed=True), Ring(each.box, colour, True))

    def _model_marks(self) -> list[Drawable]:
        marks: list[Drawable] = [*self.overlay.drawables()]
        if self.overlay.prediction is not None:
            marks += [
                Ring(x.mask.box, theme.PROPOSAL, dashed=True) for x in self.detection_review.here
            ]
        if detection := self.detection_review.in_hand:
            marks.append(Overlay(detection.mask, theme.PROPOSAL, fill=0, dashed=True))
        return marks

    def _enable_commands(self) -> None:
        editor, busy, actions = self._editor, self.toolbox.tool.busy, self._actions
        document, selected = editor.document, editor.selected
        history = document.history if document else None
        undo = (
            "last step" if busy or self.sam_controller.awaited else history and history.undo_label
        )
        undo = "the last verdict" if self.detection_review.judged_elsewhere else undo
        sighted = editor.project and not editor.project.blind_audit
        redo = history and history.redo_label
        actions.describe(undo=f"Undo {undo or ''}", redo=f"Redo {redo or ''}")
        actions.enable(
            undo=undo,
            redo=redo and not busy,
            merge=len(selected) > 1,
            reopen=editor.annotation.status.finished,
            show_reference=editor.project and editor.project.references,
            **dict.fromkeys(("refine", "fill_holes", "remove_specks"), selected or busy),
            delete=selected or busy or self.detection_review.in_hand,
            **dict.fromkeys(
                ("next_candidate", "previous_candidate"),
                self.sam_controller.active or self.detection_review.listed,
            ),
            **dict.fromkeys(("finish", "sweep", "sweep_back", "sweep_reset"), document),
            **dict.fromkeys(("outline_boxes", "drop_boxes"), editor.annotation.boxes),
            add_class=editor.project,
            **dict.fromkeys(("add_attribute", "search_folder"), sighted),
        )
        self.lists.setTabVisible(1, bool(sighted))
