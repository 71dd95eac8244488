"""The side panel for annotating a video: the frame's instances, and the active track."""

from PySide6.QtWidgets import QWidget

from skyloupe.core.keyframes import is_target
from skyloupe.core.translation import tr
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.widgets import STRETCH, column, label, row, tool_button
from skyloupe.gui.panels.contrast_bar import ContrastBar
from skyloupe.gui.panels.finish_bar import FinishBar
from skyloupe.gui.tracking.video_view import VideoView

_BUTTONS = "new_track", "add_keyframe", "interpolate", "split_track", "join_tracks"


class TrackPanel(QWidget):
    def __init__(self, view: VideoView, actions: Actions) -> None:
        super().__init__()
        self._view, editor = view, view.editor
        self.track = label(kind="heading")
        self.contrast_bar = ContrastBar(editor, stacked=True)
        self.finish_bar = FinishBar(view, actions, tr("Next frame"))
        buttons = row(*(tool_button(actions[x], text_below=True) for x in _BUTTONS), spacing=0)
        compare = row(tool_button(actions["compare_tracks"]), STRETCH)
        parts = view.instances, self.track, buttons, compare, self.contrast_bar, self.finish_bar
        layout = column(*parts, margin=8, spacing=10)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        actions.connect({"local_contrast": self.contrast_bar.toggle_contrast})
        view.refreshed.connect(self._refresh)
        view.refresh()

    def _refresh(self) -> None:
        editor = self._view.editor
        if info := editor.video.tracks.get(editor.track or ""):
            text = tr("Track {number}: {class_name}")
            if is_target(editor.track):
                text = tr("Track {number}: {class_name}, the truth for trackers")
            self.track.setText(text.format(number=info.number, class_name=info.class_name))
        else:
            self.track.setText(tr("The next object starts a track"))
