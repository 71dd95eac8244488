"""The video with the trackers' boxes, and the editor on its frames."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtGui import QPainter

from skyloupe.core.annotation import Instance
from skyloupe.core.box import Box
from skyloupe.core.keyframes import TARGET
from skyloupe.core.track import Rect, Track, describe_frames
from skyloupe.core.translation import tr, tr_n
from skyloupe.core.view import View
from skyloupe.gui.canvas.painting import Drawable, Outline, draw_caption
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.widgets import column, panel, row
from skyloupe.gui.detection.model_bar import ModelBar
from skyloupe.gui.detection.overlay import LiveOverlay
from skyloupe.gui.detection.service import PredictorService
from skyloupe.gui.loupe.service import SamService
from skyloupe.gui.panels.editor_view import EditorView
from skyloupe.gui.tools.box import BoxTool
from skyloupe.gui.tools.tool import Tool
from skyloupe.gui.tracking.frame_panel import FramePanel
from skyloupe.gui.tracking.playback_bar import PlaybackBar
from skyloupe.gui.tracking.review_state import ReviewState
from skyloupe.gui.tracking.track_commands import TrackCommands
from skyloupe.gui.tracking.video_editor import VideoEditor
from skyloupe.project.sequences import track_edits

_TRAIL = 25  # frames


class VideoView(EditorView):
    reopening = Signal()  # the videos are about to be read again

    editor: VideoEditor

    def __init__(
        self,
        review: ReviewState,
        service: SamService,
        predictors: PredictorService,
        actions: Actions,
    ) -> None:
        super().__init__(editor := VideoEditor(review), service, actions)
        self._review, self.player = review, editor.player
        self.playback_bar = PlaybackBar(self.player, actions)
        self.side = FramePanel(review, editor, self.magnifier, actions)
        self.overlay = LiveOverlay(predictors, self.canvas)
        self.title = self.carry_bar.title
        self._commands = TrackCommands(self, editor, actions, self.toolbox.keep)
        self._asking: tuple[Tool, Tool] | None = None  # for a box, and the tool before that
        self._lay_out()
        self._connect()
        self.toolbox.choose("select")

    @property
    def hint(self) -> str:
        if (
            self.toolbox.tool.busy
            or self.proposal
            or self.editor.wanted_track(self.editor.document)
        ):
            return super().hint
        if self.editor.is_starting_track:
            return tr("Mark the new object, with any tool")
        if not self.toolbox.tool.pans:
            return super().hint
        if not self._review.runs:
            return tr(
                "To mark an object, press {points} for SAM or {draw_box} for a box; {play} plays; "
                "{previous_image} and {next_image} step; {next_candidate}: next track"
            )
        return tr(
            "{play} plays; {previous_image} and {next_image} step; {next_unfinished}: next "
            "failure; {next_candidate}: next track; Shift+drag on the lanes picks a range"
        )

    def shut_down(self) -> None:
        self.player.shut_down()

    def ask_for_box(self, on_box: Callable[[Rect], None]) -> None:
        """The next drag goes there, and changes no label."""

        def take(rect: Rect) -> None:
            self._stop_asking()
            on_box(rect)

        self.player.pause()
        self._stop_asking()
        self._asking = BoxTool(self.editor, take), self.toolbox.tool
        self.toolbox.use(self._asking[0])

    def _lay_out(self) -> None:
        tools = self._build_toolbar(("absent", "flag"), ("fit", "zoom_to_target"))
        middle = row(self.canvas, self.side, spacing=0, grow=self.canvas)
        parts = tools, self.carry_bar, middle, ModelBar(self.overlay)
        self.addWidget(
            panel(column(*parts, self.guideline, self.playback_bar, spacing=0, grow=middle))
        )

    def _connect(self) -> None:
        review, player = self._review, self.player
        self.canvas.decorations.append(self._paint_text)
        self.canvas.pressed.connect(player.pause)
        # Not sooner, since a review of trackers has no need of SAM.
        self._actions.connect(dict.fromkeys(("points", "box"), self.sam_controller.service.start))
        review.sequence_changed.connect(self._open_sequence)
        review.said.connect(self.editor.said)
        self.editor.changed.connect(review.follow_edits)
        player.opened.connect(review.draw_tracks)
        player.shown.connect(self._show_frame)
        player.state_changed.connect(self.ghosts.refresh)
        self.editor.loaded.connect(self.follower.follow)
        for signal in (review.changed, self.side.reasons.toggled, self.overlay.changed):
            signal.connect(self.refresh)

    def _open_sequence(self) -> None:
        assert self._review.project and self._review.sequence
        self._stop_asking()
        self.editor.open(self._review.project, self._review.sequence)

    def _show_frame(self) -> None:
        if display := self.player.display:
            self.canvas.swap_picture(display)
        else:
            self.canvas.show_picture(None, tr("Opening…"))

    @property
    def _is_asking(self) -> bool:
        return bool(self._asking and self._asking[0] is self.toolbox.tool)

    def _stop_asking(self) -> None:
        if self._asking and self._is_asking:
            self.toolbox.tool.cancel()
            self.toolbox.use(self._asking[1])
        self._asking = None

    def _command_states(self) -> dict[str, object]:
        editor = self.editor
        own = dict.fromkeys(("delete", "range_start", "range_end"), editor.document)
        return super()._command_states() | self._commands.states() | own

    def _underlays(self) -> Iterator[Drawable]:
        yield from (*self.overlay.drawables(), *self.side.reasons.overlays())
        for each in self._review.tracks[:0:-1]:
            if box := each.track.at(self.player.frame):
                yield Outline(box, each.colour, trail=self._trail_of(each.track))

    def _box_marks(self, instance: Instance, colour: str, *, dashed: bool) -> list[Drawable]:
        """With no ring, which would hide the trackers' boxes. The target has its trail."""
        is_bold = instance in self.editor.selected and len(self.editor.annotation.objects) > 1
        outline, tracks = (
            Outline(instance.bounds, colour, dashed, bold=is_bold),
            self._review.tracks,
        )
        if tracks and instance.track == TARGET and instance in self.editor.annotation.boxes:
            return [replace(outline, trail=self._trail_of(tracks[0].track))]
        return [outline]

    def _trail_of(self, track: Track) -> list[tuple[float, float]]:
        recent = slice(max(0, self.player.frame - _TRAIL), self.player.frame + 1)
        return [(x, y) for x, y in track.centres[recent][track.has_area[recent]].tolist()]

    def _numbered(self) -> list[Instance]:
        return super()._numbered() if len(self.editor.video.tracks) > 1 else []

    def _paint_text(self, painter: QPainter, view: View) -> None:
        asking = tr("Drag a box round the target to start from it. {cancel} cancels.")
        draw_caption(
            painter, view, with_keys(asking) if self._is_asking else self.player.problem or ""
        )

    def _magnified(self) -> Box | None:
        return self.side.around(self._focus()) or self._other_focus()

    def _other_focus(self) -> Box | None:
        return self.side.target

    def _accept_proposal(self) -> None:
        """Takes the stretch of proposals that leads here, since the user has played through it."""
        editor = self.editor
        if proposal := self.proposal:
            editor.select_proposal(proposal)
        track = editor.track or ""
        if frames := track_edits.stretch_to(editor.video, track, self.player.frame):
            editor.edit_video(
                tr("accept the proposals"), lambda x: track_edits.accept(x, track, frames)
            )
            if following := editor.proposal:  # or Del, meant for that one, would hit this one
                editor.select_proposal(following)
            else:
                editor.select(each.id for each in editor.annotation.objects if each.track == track)
            text = tr_n(
                "Accepted the proposal on frame {frames}",
                "Accepted the proposals on frames {frames}",
                len(frames),
            )
            editor.said.emit(text.format(frames=describe_frames(frames)))

    def _delete(self) -> None:
        is_one_frame = len(self.player.chosen) == 1
        if self.is_mask_pending or (is_one_frame and (self.editor.selected or self.proposal)):
            selected = () if self.is_mask_pending else self.editor.selected
            super()._delete()
            if not all(each.is_keyframe for each in selected):
                self.editor.said.emit(tr("That was no keyframe, so the track is now absent here"))
        elif self.editor.track:
            self._commands.clear()

    def _cancel(self) -> None:
        if self._is_asking:
            self._stop_asking()
        elif self.player.span and not self.toolbox.tool.busy:
            self.player.set_span(None)
        else:
            super()._cancel()

    def _has_candidates(self) -> bool:
        return bool(self.editor.video.tracks) or super()._has_candidates()

    def _step_candidate(self, step: int) -> None:
        """Goes through SAM's masks, or else through the tracks."""
        tracks, active = self.editor.video.used_tracks, self.editor.track
        if self.sam_controller.active:
            super()._step_candidate(step)
        elif tracks:
            place = tracks.index(active) + step if active in tracks else 0
            self.editor.pick_track(tracks[place % len(tracks)])

    def _finish(self) -> None:
        if len(self.player.chosen) > 1:
            self._commands.finish_range()
        else:
            super()._finish()
