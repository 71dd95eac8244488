"""A canvas with the editor's tools, panels and commands. Each workspace lays them out."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QInputDialog, QSplitter, QToolBar

from skyloupe.core import edits
from skyloupe.core.annotation import Instance, Source
from skyloupe.core.box import Box
from skyloupe.core.cleanup import fill_holes, remove_specks
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr, tr_n
from skyloupe.core.view import View
from skyloupe.gui.canvas.canvas import ZOOM_STEP, Canvas
from skyloupe.gui.canvas.magnifier import Magnifier
from skyloupe.gui.canvas.painting import (
    Drawable,
    Outline,
    Overlay,
    Ring,
    draw_tag,
    proposal_overlay,
)
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common import theme
from skyloupe.gui.common.dialogs import wait_for_sam
from skyloupe.gui.common.widgets import column, label, panel, slider, tool_bar
from skyloupe.gui.editor.flight_frame import CameraMotion
from skyloupe.gui.editor.picture_editor import PictureEditor
from skyloupe.gui.loupe.controller import SamController
from skyloupe.gui.loupe.service import SamService
from skyloupe.gui.panels.carry_bar import CarryBar
from skyloupe.gui.panels.ghosts import Ghosts
from skyloupe.gui.panels.guideline_bar import GuidelineBar
from skyloupe.gui.panels.instance_panel import InstancePanel
from skyloupe.gui.panels.rename_dialog import ask_to_rename
from skyloupe.gui.panels.sweeper import Sweeper
from skyloupe.gui.panels.view_follower import ViewFollower
from skyloupe.gui.tools.brush import BRUSH_SIZES
from skyloupe.gui.tools.toolbox import Toolbox

_TARGET_MARGIN = 3
_PROJECT_COMMANDS = "add_class", "rename_class", "rename_annotator", "guideline"


class EditorView(QSplitter):
    """A subclass calls `refresh` once it is built, and overrides what its pictures add."""

    refreshed = Signal()

    def __init__(self, editor: PictureEditor, service: SamService, actions: Actions) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=1)
        self.editor, self._actions = editor, actions
        self.canvas = canvas = Canvas()
        self.magnifier = Magnifier(canvas)
        self.sam_controller = SamController(editor, service, lambda: canvas.visible_side)
        self.toolbox = Toolbox(editor, self.sam_controller, canvas, actions)
        self.instances = InstancePanel(editor, actions)
        self.guideline = GuidelineBar(editor, actions)
        self.brush_size = slider(0, len(BRUSH_SIZES) - 1, tr("Brush size"))
        self.carry_bar = CarryBar(actions)
        self._sweeper = Sweeper(editor, canvas)
        self.follower = ViewFollower(editor, canvas, camera := CameraMotion())
        self.ghosts = Ghosts(editor, canvas, camera, actions["ghosts"])
        canvas.decorations.append(self._paint_numbers)
        self._connect_editing()
        editor.enhancement_changed.connect(lambda: canvas.set_enhancement(editor.enhancement))
        for signal in (editor.changed, self.toolbox.changed, self.ghosts.changed):
            signal.connect(self.refresh)

    @property
    def commands(self) -> Actions:
        return self._actions

    @property
    def proposal(self) -> Instance | None:
        """What the keys accept and reject while no tool is busy."""
        return self.editor.proposal

    @property
    def is_mask_pending(self) -> bool:
        return self.toolbox.tool.busy or bool(self.sam_controller.awaited)

    @property
    def needs_outlines(self) -> bool:
        """Whether finishing would leave out an object that somebody has drawn a box round."""
        annotation, awaited = self.editor.annotation, self.sam_controller.awaited
        asked = {each.to_keep().refines for each in awaited}
        boxes = (x for x in annotation.boxes if not (x.track and self.editor.keeps_boxes))
        drawn = (x for x in boxes if x.origin.source is not Source.IMPORT)
        return (annotation.is_only_boxes and not awaited) or any(x.id not in asked for x in drawn)

    @property
    def hint(self) -> str:
        if self.editor.wanted_track(self.editor.document) and not self.toolbox.tool.busy:
            return tr(
                "Mark this person or touch the mask up, with any tool; {absent}: not here; "
                "{review} goes back to the review; {cancel} to mark somebody else"
            )
        if self.proposal and not self.toolbox.tool.busy:
            if self.editor.selected:
                return tr("{accept} accepts the dashed proposal; {cancel} deselects")
            return tr("{accept} accepts the dashed proposal; {delete} rejects it")
        return self.toolbox.tool.hint

    def enter(self) -> None:
        self.toolbox.show_choice()
        self.canvas.setFocus()

    def set_bare(self, bare: bool) -> None:
        self.canvas.set_bare(bare)

    def settle(self, *, boxes_of_tracks_only: bool = False) -> None:
        """Accepts the open mask. On a still, it also asks SAM for the masks of the boxes."""
        self.toolbox.keep()
        if not self.editor.keeps_boxes:
            self.sam_controller.outline_boxes(of_tracks=boxes_of_tracks_only)

    def may_leave(self) -> bool:
        """Saves open work and waits for SAM. False if the user would rather stay."""
        self.editor.leaving.emit()
        backlog = self.sam_controller.backlog
        if backlog and not wait_for_sam(self, backlog):
            return False
        self.sam_controller.drop_backlog()
        return True

    def refresh(self) -> None:
        editor, in_hand = self.editor, None if self.toolbox.tool.busy else self.proposal
        annotation, selected = editor.annotation, editor.selected
        masks = {
            each.id: Overlay(each.mask, editor.colour_of(each), 0.3 if each in selected else 0.08)
            for each in annotation.objects
        }
        proposals = dict.fromkeys([*annotation.proposals, *filter(None, [in_hand])])
        proposed = {x: proposal_overlay(x.mask, in_hand=x == in_hand) for x in proposals if x.mask}
        masks |= {x.id: proposed.pop(x) for x in list(proposed) if x.id not in masks}
        drawn = [*self._underlays(), *self.ghosts.overlays()]
        for each in annotation.boxes:
            drawn += self._box_marks(each, editor.colour_of(each), dashed=False)
        drawn += [x for x in self.toolbox.tool.overlays(masks) if x.mask or x.stroke]
        drawn += proposed.values()
        for each in (x for x in proposals if not x.mask):
            drawn += self._box_marks(each, theme.PROPOSAL, dashed=True)
        self.canvas.set_overlays(drawn)
        self.magnifier.set_target(self._magnified())
        self._actions.enable(**self._command_states())
        self._actions.describe_history(self._undo_label(), self._redo_label())
        self.refreshed.emit()

    def _build_toolbar(self, *groups: tuple[str, ...]) -> QToolBar:
        bar = tool_bar()
        bar.setStyleSheet("QToolButton { padding: 3px 2px; }")  # to fit a small screen
        self._actions.add_to(bar, self.toolbox.tools)
        size_label = label(kind="muted")
        size_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        holder = panel(column(self.brush_size, size_label, margin=3, spacing=2))
        holder.setFixedWidth(88)
        bar.addWidget(holder)
        self._actions.add_to(bar, ("undo", "redo"), *groups)

        def resize_brush(index: int) -> None:
            self.toolbox.set_brush_size(BRUSH_SIZES[index])
            size_label.setText(tr("Size {size} px").format(size=BRUSH_SIZES[index]))

        self.brush_size.valueChanged.connect(resize_brush)
        resize_brush(0)
        return bar

    def _connect_editing(self) -> None:
        editor, canvas, size = self.editor, self.canvas, self.brush_size
        # Connected first, so that these act on a mask that is still open, too.
        accepting = "fill_holes", "remove_specks", "merge", "finish", "outline_boxes", "refine"
        self._actions.connect(dict.fromkeys(accepting, self.toolbox.keep))
        self._actions.connect(
            {
                "accept": self._accept,
                "delete": self._delete,
                "cancel": self._cancel,
                "undo": self._undo,
                "redo": partial(editor.step_history, redo=True),
                "refine": self._refine,
                "next_candidate": partial(self._step_candidate, 1),
                "previous_candidate": partial(self._step_candidate, -1),
                "fill_holes": lambda: editor.edit_selected(
                    tr("fill holes"), partial(edits.reshape, change=fill_holes)
                ),
                "remove_specks": lambda: editor.edit_selected(
                    tr("remove specks"), partial(edits.reshape, change=remove_specks)
                ),
                "merge": lambda: editor.edit_selected(tr("merge"), edits.merge),
                "select_all": self._select_all,
                "add_class": self._add_class,
                "rename_class": partial(ask_to_rename, self, editor, "class"),
                "rename_annotator": partial(ask_to_rename, self, editor, "annotator"),
                "smaller_brush": lambda: size.setValue(size.value() - 1),
                "larger_brush": lambda: size.setValue(size.value() + 1),
                "finish": self._finish,
                "reopen": lambda: editor.edit(tr("reopen"), edits.reopen),
                "outline_boxes": self.sam_controller.outline_boxes,
                "drop_boxes": lambda: editor.edit(tr("discard the boxes"), edits.drop_boxes),
                "fit": canvas.fit,
                "zoom_to_target": self._zoom_to_target,
                "zoom_in": lambda: canvas.zoom_by(ZOOM_STEP),
                "zoom_out": lambda: canvas.zoom_by(1 / ZOOM_STEP),
                "sweep": lambda: self._sweeper.step(1),
                "sweep_back": lambda: self._sweeper.step(-1),
                "sweep_reset": self._sweeper.reset,
            }
        )

    def _command_states(self) -> dict[str, object]:
        editor, busy, selected = self.editor, self.toolbox.tool.busy, self.editor.selected
        masked = [each for each in selected if each.mask]
        return {
            "undo": self._undo_label(),
            "redo": self._redo_label() and not busy,
            "merge": len(masked) > 1,
            "reopen": editor.annotation.status.finished,
            **dict.fromkeys(_PROJECT_COMMANDS, editor.project),
            **dict.fromkeys(("fill_holes", "remove_specks"), masked or busy),
            "refine": selected or busy or self.proposal,
            "delete": selected or self.is_mask_pending or self.proposal,
            **dict.fromkeys(("finish", "sweep", "sweep_back", "sweep_reset"), editor.document),
            **dict.fromkeys(("outline_boxes", "drop_boxes"), editor.annotation.boxes),
            **dict.fromkeys(("next_candidate", "previous_candidate"), self._has_candidates()),
        }

    def _undo_label(self) -> str | None:
        return tr("last step") if self.is_mask_pending else self.editor.history_label(redo=False)

    def _redo_label(self) -> str | None:
        return self.editor.history_label(redo=True)

    def _underlays(self) -> Iterator[Drawable]:
        """What is drawn beneath the instances."""
        yield from ()

    def _box_marks(self, instance: Instance, colour: str, *, dashed: bool) -> list[Drawable]:
        outline = Outline(instance.bounds, colour, dashed, bold=instance in self.editor.selected)
        return [outline, Ring(instance.box, colour, dashed)]

    def _numbered(self) -> list[Instance]:
        """The instances whose numbers are written on the picture."""
        annotation = self.editor.annotation
        return [each for each in annotation.objects + annotation.proposals if each.track]

    def _paint_numbers(self, painter: QPainter, view: View) -> None:
        editor = self.editor
        for each in self._numbered():
            colour = (
                theme.PROPOSAL if each in editor.annotation.proposals else editor.colour_of(each)
            )
            if number := editor.number_of(each):
                draw_tag(painter, view.to_screen(*each.bounds[:2]), str(number), colour)

    def _focus(self) -> Box | None:
        """The place of the open mask, the selection or the proposal."""
        if (shown := self.sam_controller.session.shown) and shown.mask:
            return shown.mask.box
        return next((x.box for x in (*self.editor.selected, self.proposal) if x), None)

    def _magnified(self) -> Box | None:
        return self._focus() or self._other_focus()

    def _other_focus(self) -> Box | None:
        """What to look at while nothing is in hand."""
        return None

    def _accept(self) -> None:
        self.canvas.setFocus()
        if self.toolbox.tool.busy:
            self.toolbox.keep()
        else:
            self._accept_proposal()

    def _accept_proposal(self) -> None:
        if self.proposal:
            self.editor.accept(self.proposal)

    def _delete(self) -> None:
        if self.toolbox.tool.busy:
            self.toolbox.tool.cancel()
        elif self.sam_controller.awaited:
            self.sam_controller.take_back()
        elif self.editor.selected:
            self.editor.edit_selected(tr("delete"), edits.delete)
        elif self.proposal:
            self.editor.reject(self.proposal)

    def _select_all(self) -> None:
        self.editor.select(each.id for each in self.editor.annotation.objects)

    def _cancel(self) -> None:
        if not self.canvas.hasFocus():
            self.canvas.setFocus()
        elif self.toolbox.tool.busy:
            self.toolbox.tool.cancel()
        else:
            self.editor.forget_aim()
            self.editor.select([])

    def _undo(self) -> None:
        if self.toolbox.tool.busy:
            self.toolbox.tool.take_back()
        elif self.sam_controller.awaited:
            self.sam_controller.take_back()
        else:
            self.editor.step_history(redo=False)

    def _refine(self) -> None:
        editor = self.editor
        if not editor.selected and (proposal := self.proposal) and editor.document:
            editor.put(tr("accept the proposal"), proposal, editor.document)
        if selected := editor.selected:
            self.toolbox.choose("points")
            self.sam_controller.refine(selected[0])

    def _has_candidates(self) -> bool:
        return bool(self.sam_controller.active or self.editor.proposal)

    def _step_candidate(self, step: int) -> None:
        """Goes through SAM's masks, or else through the saved proposals."""
        proposals, current = self.editor.annotation.proposals, self.editor.proposal
        if self.sam_controller.active:
            self.sam_controller.cycle(step)
        elif current:
            place = proposals.index(current) + (0 if self.editor.selected else step)
            self.editor.select_proposal(proposals[place % len(proposals)])

    def _finish(self) -> None:
        editor, awaited = self.editor, self.sam_controller.awaited
        if count := len(editor.annotation.proposals) + sum(not x.accepted for x in awaited):
            text = tr_n(
                "First decide on the proposal: {accept} accepts, and {delete} rejects",
                "First decide on the proposals: {accept} accepts one, and {delete} rejects it",
                count,
            )
            editor.select([])
            editor.said.emit(with_keys(text))
        elif self.needs_outlines:
            self.sam_controller.outline_boxes()
        else:
            if not self.sam_controller.finish_when_answered():
                editor.edit(tr("finish"), edits.finish)
            if not (editor.saved_document and editor.saved_document.problem):
                self._go_on()

    def _go_on(self) -> None:
        self._actions["next_image"].trigger()

    def _add_class(self) -> None:
        if name := self._declare("class"):
            self.editor.class_name = name
            self.editor.select([])

    def _declare(self, kind: str) -> str:
        title, question = {
            "class": (tr("Add class"), tr("Name of the new class:")),
            "attribute": (tr("Add attribute"), tr("Name of the new attribute:")),
        }[kind]
        text, confirmed = QInputDialog.getText(self, title, question)
        name, project = text.strip() if confirmed else "", self.editor.project
        if name and project:
            try:
                project.store.declare(**{"class_name" if kind == "class" else kind: name})
            except SkyloupeError as problem:  # it stays in memory, and goes with the next save
                self.editor.said.emit(str(problem))
            self.editor.changed.emit()
        return name

    def _zoom_to_target(self) -> None:
        """To what is in hand; when already there, on to the next instance."""
        editor, box = self.editor, self._focus()
        objects, selected = editor.annotation.objects, editor.selected
        is_there = selected and self.canvas.view.centre == selected[0].box.centre
        if objects and not self.sam_controller.active and (is_there or not box):
            target = objects[(objects.index(selected[0]) + 1) % len(objects) if selected else 0]
            editor.select([target.id])
            box = target.box
        if box := box or self._other_focus() or next((x.box for x in self.ghosts.masks), None):
            self.canvas.zoom_to(box, _TARGET_MARGIN)
