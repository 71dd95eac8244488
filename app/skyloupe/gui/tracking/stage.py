"""The video with its boxes, and the tools that correct the truth on it."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QSizePolicy, QToolBar, QWidget

from skyloupe.core import colours
from skyloupe.core.prompt import Click
from skyloupe.core.track import Rect
from skyloupe.features.tracking.rendering import ColouredTrack
from skyloupe.gui.canvas.canvas import ZOOM_STEP, Canvas, Pointer
from skyloupe.gui.canvas.painting import Drawable, Outline, Overlay, draw_caption
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common import theme
from skyloupe.gui.common.widgets import column, label, row, tool_bar
from skyloupe.gui.detection.model_bar import ModelBar
from skyloupe.gui.detection.overlay import LiveOverlay
from skyloupe.gui.detection.service import PredictorService
from skyloupe.gui.loupe.service import SamService
from skyloupe.gui.tracking.box_tool import BoxDrag
from skyloupe.gui.tracking.carrying import CarryController
from skyloupe.gui.tracking.editor import TrackEditor
from skyloupe.gui.tracking.frame_panel import FramePanel
from skyloupe.gui.tracking.player import Player
from skyloupe.gui.tracking.proposal_bar import ProposalBar
from skyloupe.gui.tracking.sam_tool import SamOnFrames
from skyloupe.gui.tracking.transport import PlaybackBar
from skyloupe.metrics.imagery import pixels_of
from skyloupe.project.sequences.sequence_set import describe_frames
from skyloupe.project.sequences.track_document import TrackDocument

_TOOLS = "select", "draw_box", "points", "box"
_TRAIL = 25  # frames


class VideoView(QWidget):
    def __init__(
        self,
        editor: TrackEditor,
        service: SamService,
        predictors: PredictorService,
        actions: Actions,
        weights: Mapping[str, str],
    ) -> None:
        super().__init__()
        self._editor, self._service, self._actions = editor, service, actions
        self.player, self.canvas = Player(self), Canvas(drag_pans=True)
        self.canvas.setMinimumSize(240, 160)
        self.sam, self._drag = SamOnFrames(editor, self.player, service), BoxDrag(self)
        self.transport = PlaybackBar(self.player, actions)
        self.side = FramePanel(editor, self.player, self.canvas, actions)
        self.carrying = CarryController(editor, self.player, service, weights)
        self.overlay = LiveOverlay(predictors, self.canvas)
        self._on_box: Callable[[Rect], None] | None = None
        self.title, self.warning = label(kind="muted"), ""
        self.title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.title.setContentsMargins(10, 0, 4, 0)
        self.tool, self._pressed = "select", False
        top = row(self._build_toolbar(), self.title, spacing=0)
        top.setStretch(1, 1)
        middle = row(self.canvas, self.side, spacing=0)
        middle.setStretch(0, 1)
        self.canvas.decorations.append(
            lambda painter, view: draw_caption(painter, view, self.warning)
        )
        bars = ModelBar(self.overlay), ProposalBar(self.carrying), self.transport
        layout = column(top, middle, *bars, spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._connect()
        self._refresh()

    def shut_down(self) -> None:
        for part in (self.sam, self.carrying, self.player):
            part.shut_down()
        self.overlay.close()

    def ask_for_box(self, on_box: Callable[[Rect], None]) -> None:
        """The next drag goes there, and changes no label."""
        self.player.pause()
        self._on_box, self.canvas.drag_pans = on_box, False
        self.canvas.setCursor(Qt.CursorShape.CrossCursor)
        self._draw()

    def choose(self, tool: str) -> None:
        self.tool, self.canvas.drag_pans, self._on_box = tool, tool == "select", None
        self._actions[tool].setChecked(True)
        cursors = Qt.CursorShape
        self.canvas.setCursor(cursors.OpenHandCursor if tool == "select" else cursors.CrossCursor)
        if tool in ("points", "box"):
            self._service.start()
        self._draw()

    def _build_toolbar(self) -> QToolBar:
        bar = tool_bar()
        bar.setStyleSheet("QToolButton { padding: 3px 0; }")  # leaves room for the scores beside it
        self._actions["select"].actionGroup().addAction(self._actions["draw_box"])
        self._actions.add_to(
            bar,
            _TOOLS,
            ("interpolate", "carry", "absent", "delete"),
            ("undo", "redo"),
            ("flag", "fit", "zoom_to_target"),
        )
        return bar

    def _connect(self) -> None:
        editor, player, canvas = self._editor, self.player, self.canvas
        self._actions.connect({tool: partial(self.choose, tool) for tool in _TOOLS})
        self._actions.connect(
            {
                "interpolate": self._interpolate,
                "absent": self._mark_absent,
                "delete": self._revert,
                "flag": self._flag,
                "undo": partial(self._take_back, TrackDocument.undo),
                "redo": partial(self._take_back, TrackDocument.redo),
                "carry": self._carry,
                "accept": self._accept,
                "cancel": self._cancel,
                "next_candidate": lambda: self.sam.cycle(1),
                "previous_candidate": lambda: self.sam.cycle(-1),
                "fit": canvas.fit,
                "zoom_to_target": self._zoom_to_target,
                "zoom_in": lambda: canvas.zoom_by(ZOOM_STEP),
                "zoom_out": lambda: canvas.zoom_by(1 / ZOOM_STEP),
            }
        )
        self._actions.describe(delete="Delete keyframes and absences")
        canvas.pressed.connect(self._press)
        canvas.moved.connect(self._drag.move)
        canvas.released.connect(self._release)
        editor.sequence_changed.connect(self._open_sequence)
        player.opened.connect(editor.draw_tracks)
        player.shown.connect(self._show_frame)
        editor.changed.connect(self._refresh)
        for signal in (self._drag.changed, self.sam.changed, self.side.reasons.toggled):
            signal.connect(self._draw)
        self.overlay.changed.connect(self._draw)

    @property
    def _true_box(self) -> Rect | None:
        tracks = self._editor.tracks
        return tracks[0].track.at(self.player.frame) if tracks else None

    @property
    def _shown_box(self) -> Rect | None:
        """A proposal can be dragged into place, and so becomes the user's own."""
        proposal = self._editor.proposed.get(self.player.frame)
        return proposal.box if proposal else self._true_box

    def _open_sequence(self) -> None:
        assert self._editor.sequence
        if self._on_box:
            self.choose(self.tool)
        self.player.open(self._editor.sequence)

    def _press(self, pointer: Pointer) -> None:
        self.player.pause()
        self._pressed = True
        if self._editor.tracks and not pointer.right:
            editing = self.tool == "draw_box" and not self._on_box
            self._drag.press(pointer, self._shown_box if editing else None)

    def _release(self, pointer: Pointer) -> None:
        rect, player = self._drag.finish(), self.player
        if player.display is None or not (player.length and self._pressed):
            return
        frame, visible = player.display.picture.frame, self.canvas.visible_side
        if on_box := self._on_box:
            if rect:
                self.choose(self.tool)
                on_box(rect)
        elif self.tool == "draw_box":
            if rect:
                self._editor.edit(lambda edits: edits.with_box(player.frame, rect))
        elif rect and (box := pixels_of(rect, frame)):
            self.sam.set_box(box, visible)
        elif frame.contains(*pointer.pixel):
            self.sam.click(Click(*pointer.pixel, not (pointer.right or pointer.shift)), visible)

    def _interpolate(self) -> None:
        """The stretch that the frame is in, or that ends on it."""
        edits = self._editor.corrections
        end = edits.next_keyframe(self.player.frame)
        if end is None or end == min(edits.keyframes):
            self._editor.said.emit(
                with_keys("Draw boxes on two frames. Then press {interpolate} on the later one.")
            )
            return
        linked = not edits.keyframes[end].linked
        self._editor.edit(lambda old: old.with_link(end, linked))
        frames = describe_frames(range(max(x for x in edits.keyframes if x < end), end + 1))
        self._editor.said.emit(f"Frames {frames} are {'' if linked else 'no longer '}interpolated")

    def _carry(self) -> None:
        if self.sam.waiting:
            self._editor.said.emit("Wait for SAM's mask, and then carry it")
        else:
            self.sam.forget()
            self.carrying.start()

    def _accept(self) -> None:
        if self.sam.current:
            self.sam.forget()
        else:
            self.carrying.accept_seen()

    def _mark_absent(self) -> None:
        frames = self.player.chosen
        self._editor.edit(lambda edits: edits.with_absence(frames))
        self._editor.said.emit(f"Marked as absent: {describe_frames(frames)}")

    def _revert(self) -> None:
        frames = self.player.chosen
        self.sam.forget(cancel=True)
        self._editor.edit(lambda edits: edits.without(frames))
        self._editor.said.emit(f"Deleted any keyframes and absences on {describe_frames(frames)}")

    def _flag(self) -> None:
        self.player.pause()
        frame = self.player.frame
        old = self._editor.corrections.notes.get(frame)
        question = f"A note on frame {frame + 1}" + (
            ":" if old is None else " (clear it to unflag):"
        )
        text, confirmed = QInputDialog.getText(self, "Flag", question, text=old or "")
        if confirmed:
            note = text.strip() or ("" if old is None else None)
            self._editor.edit(lambda edits: edits.with_note(frame, note))

    def _take_back(self, move: Callable[[TrackDocument], None]) -> None:
        """Goes to where the change is, so that nothing is undone out of sight."""
        before = self._editor.corrections
        self.sam.forget(cancel=True)
        self._editor.with_document(move)
        if (frame := before.first_difference(self._editor.corrections)) is not None:
            self.player.seek(frame)

    def _cancel(self) -> None:
        self._drag.finish()
        self._pressed = False  # or letting go of the button would count as a click
        if self._on_box:
            self.choose(self.tool)
        elif self.carrying.running:
            self.carrying.stop()
        elif self.sam.current:
            self.sam.forget(cancel=True)
        else:
            self.player.set_span(None)

    def _zoom_to_target(self) -> None:
        if box := self.side.target:
            self.canvas.zoom_to(box, margin=3)

    def _show_frame(self) -> None:
        player = self.player
        if player.display:
            self.canvas.swap_picture(player.display)
        else:
            self.canvas.show_picture(None, "Opening…")
        self._draw()

    def _refresh(self) -> None:
        document, ready = self._editor.document, self.player.length
        self._actions.enable(
            **dict.fromkeys(
                ("interpolate", "absent", "delete", "flag", "range_start", "range_end"), ready
            ),
            carry=ready and self._editor.sequence and self._editor.sequence.recording.media,
            undo=document and document.undo_steps,
            redo=document and document.redo_steps,
        )
        self._draw()

    def _draw(self) -> None:
        frame, editor = self.player.frame, self._editor
        overlays: list[Drawable] = [
            x for each in editor.tracks[::-1] if (x := _outline(each, frame))
        ]
        if (key := editor.corrections.keyframes.get(frame)) and key.mask and self._true_box:
            overlays.insert(0, Overlay(key.mask, theme.PROPOSAL, fill=0))
        overlays[:0] = [*self.overlay.drawables(), *self.side.reasons.overlays()]
        if proposal := editor.proposed.get(frame):
            overlays.append(
                Overlay(proposal.mask, theme.PROPOSAL, dashed=True)
                if proposal.mask
                else Outline(proposal.box, theme.PROPOSAL, dashed=True)
            )
        if question := self.sam.current:
            marks = {True: theme.POSITIVE, False: theme.NEGATIVE}
            overlays += [Outline(x.box.rect, marks[x.positive]) for x in question.prompt.clicks]
            if question.prompt.box and question in self.sam.waiting:
                overlays.append(Outline(question.prompt.box.rect, theme.PROPOSAL, dashed=True))
        if self._drag.rect:
            overlays.append(Outline(self._drag.rect, theme.PROPOSAL))
        self.canvas.set_overlays(overlays)
        waiting = self.sam.waiting and "Waiting for SAM…"
        asking = self._on_box and with_keys(
            "Drag a box round the target to start from it. {cancel} cancels."
        )
        self.warning = asking or waiting or self.player.problem or ""


def _outline(drawn: ColouredTrack, frame: int) -> Outline | None:
    if (box := drawn.track.at(frame)) is None:
        return None
    recent = slice(max(0, frame - _TRAIL), frame + 1)
    trail = drawn.track.centres[recent][drawn.track.has_area[recent]].tolist()
    return Outline(box, drawn.colour, dashed=drawn.colour == colours.TRUTH, trail=trail)
