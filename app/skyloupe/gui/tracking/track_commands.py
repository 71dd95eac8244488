"""The commands that act on a whole track, or on a range of frames."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtWidgets import QInputDialog, QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import describe_frames
from skyloupe.core.translation import tr
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.tracking.video_editor import VideoEditor
from skyloupe.project.sequences import track_edits
from skyloupe.project.sequences.video_edit import VideoEdit

Result = TypeVar("Result")


class TrackCommands:
    def __init__(
        self, parent: QWidget, editor: VideoEditor, actions: Actions, accept: Callable[[], None]
    ) -> None:
        """`accept` takes the mask that is still open, before any of them."""
        self._parent, self._editor, self._player = parent, editor, editor.player
        handlers: dict[str, Callable[[], None]] = {
            "new_track": partial(editor.pick_track, None),
            "add_keyframe": self._add_keyframe,
            "interpolate": self._interpolate,
            "absent": self._mark_absent,
            "split_track": self._split,
            "join_tracks": self._join,
        }
        actions.connect(dict.fromkeys(handlers, accept))
        actions.connect({name: partial(self._run, handler) for name, handler in handlers.items()})
        actions.connect({"flag": self._flag})

    def states(self) -> dict[str, object]:
        editor = self._editor
        has_track = editor.document and editor.track
        return {
            **dict.fromkeys(("new_track", "absent", "flag", "interpolate"), editor.document),
            **dict.fromkeys(("add_keyframe", "split_track"), has_track),
            "join_tracks": has_track and len(editor.video.used_tracks) > 1,
        }

    def clear(self) -> None:
        frames = self._player.chosen
        self._edit(tr("delete"), partial(track_edits.clear, frames=frames))
        self._say(tr("Deleted the track's keyframes, absences and proposals on {frames}"), frames)

    def finish_range(self) -> None:
        frames = self._player.chosen
        if left := self._editor.edit_video(
            tr("finish"), partial(track_edits.finish, frames=frames)
        ):
            text = tr("Finished {frames}, except {left:,} with a proposal or with only boxes")
            self._editor.said.emit(text.format(frames=describe_frames(frames), left=left))
        else:
            self._say(tr("Finished {frames}"), frames)

    def _run(self, handler: Callable[[], None]) -> None:
        try:
            handler()
        except SkyloupeError as problem:
            self._editor.said.emit(str(problem))

    def _edit(self, label: str, change: Callable[[VideoEdit, str], Result]) -> Result:
        """Edits the active track. A video with no track gets one."""
        editor = self._editor
        return editor.edit_video(
            label, lambda edit: change(edit, editor.track or edit.add_track(editor.class_name))
        )

    def _say(self, text: str, frames: range) -> None:
        self._editor.said.emit(text.format(frames=describe_frames(frames)))

    def _add_keyframe(self) -> None:
        self._edit(
            tr("add a keyframe"),
            partial(track_edits.add_keyframe, frame=self._player.frame),
        )
        self._editor.pick_track(self._editor.track)

    def _interpolate(self) -> None:
        toggle = partial(track_edits.toggle_interpolation, frame=self._player.frame)
        frames, is_linked = self._edit(tr("interpolate"), toggle)
        if is_linked:
            self._say(tr("Frames {frames} are interpolated"), frames)
        else:
            self._say(tr("Frames {frames} are no longer interpolated"), frames)

    def _mark_absent(self) -> None:
        frames = self._player.chosen
        self._edit(tr("mark as absent"), partial(track_edits.mark_absent, frames=frames))
        self._say(tr("Marked as absent: {frames}"), frames)

    def _split(self) -> None:
        editor = self._editor
        new = self._edit(
            tr("split the track"), partial(track_edits.split, frame=self._player.frame)
        )
        editor.pick_track(new)
        text = tr("From this frame on, it is track {number}")
        editor.said.emit(text.format(number=editor.video.tracks[new].number))

    def _join(self) -> None:
        editor, tracks = self._editor, self._editor.video.tracks
        others = (track for track in editor.video.used_tracks if track != editor.track)
        names = {f"{tracks[x].number}  {tracks[x].class_name}": x for x in others}
        name, confirmed = next(iter(names)), True
        if len(names) > 1:
            question = tr("Which track is the same object?")
            name, confirmed = QInputDialog.getItem(
                self._parent, tr("Join tracks"), question, list(names), editable=False
            )
        if confirmed:
            kept = self._edit(tr("join the tracks"), partial(track_edits.join, second=names[name]))
            editor.pick_track(kept)
            editor.said.emit(tr("Both are now track {number}").format(number=tracks[kept].number))

    def _flag(self) -> None:
        self._player.pause()
        frame = self._player.frame
        old = self._editor.video.notes.get(frame)
        question = tr("A note on frame {frame}:")
        if old is not None:
            question = tr("A note on frame {frame} (clear it to unflag):")
        text, confirmed = QInputDialog.getText(
            self._parent, tr("Flag"), question.format(frame=frame + 1), text=old or ""
        )
        if confirmed and (text.strip() or old is None):
            note = {frame: text.strip()}
            self._editor.edit_video(tr("flag"), lambda edit: edit.notes.update(note))
        elif confirmed:
            self._editor.edit_video(tr("unflag"), lambda edit: edit.notes.pop(frame))
