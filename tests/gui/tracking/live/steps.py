"""What a user does to run a tracker in the window."""

from PySide6.QtCore import Qt

from skyloupe.core.keyframes import TARGET
from tests.gui.user import stored_video

LENGTH, JERK = 40, 20


def start(user, tracker, scope=None, *, key="Ctrl+R", **settings):
    def answer(dialog):
        dialog.trackers.setCurrentText(tracker)
        if scope:
            dialog.scope.setCurrentIndex(dialog.scope.findText(scope, Qt.MatchContains))
        for name, value in settings.items():
            field = dialog.fields[name]
            field.setChecked(value) if isinstance(value, bool) else field.setValue(value)
        user.press("Run", dialog)

    with user.answering(answer):
        user.keys(key)


def wait_for_end(user, name):
    tab = user.tab
    user.wait(lambda: not tab.live.experiment and tab.state.run)
    user.wait(lambda: tab.state.tracker.name == name and tab.state.run.track)
    tab.video_view.player.pause()


def go_to(user, frame):
    player = user.tab.video_view.player
    player.pause()
    player.seek(frame)
    user.wait(lambda: player.frame == frame)


def drag_box(user, box):
    x, y, width, height = box
    user.drag((x - 0.5, y - 0.5), (x + 3, y + 3), (x + width - 0.5, y + height - 0.5))


def keyframes(root):
    video = stored_video(root)
    return {frame: video.at(frame).objects[0] for frame in video.keyframes[TARGET].frames}
