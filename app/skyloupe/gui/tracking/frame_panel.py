"""Beside the video: a magnifier on the target, and this frame's figures and flight data."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from skyloupe.core import colours
from skyloupe.core.box import Box
from skyloupe.core.keyframes import TARGET, is_target
from skyloupe.core.translation import tr
from skyloupe.features.datasets.frames.provenance import describe_flight
from skyloupe.gui.canvas.magnifier import Magnifier
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.widgets import column
from skyloupe.gui.tracking.review_state import ReviewState
from skyloupe.gui.tracking.tracker_maps import TrackerMaps
from skyloupe.gui.tracking.video_editor import VideoEditor
from skyloupe.metrics.imagery import pixels_of
from skyloupe.metrics.tracks import Comparison

_MARGIN = 14  # px of the frame round the target


class FramePanel(QWidget):
    def __init__(
        self, state: ReviewState, frames: VideoEditor, magnifier: Magnifier, actions: Actions
    ) -> None:
        super().__init__()
        self._state, self._frames, self._player = state, frames, frames.player
        self.magnifier, self.figures = magnifier, _Figures()
        self.reasons = TrackerMaps(state, frames.player, actions)
        self._last: Box | None = None
        self._compared: list[Comparison | None] = []
        layout = column(self.magnifier, self.reasons, self.figures, margin=6, spacing=4)
        self.magnifier.setMinimumHeight(80)  # on a low screen, it gives way to the figures
        layout.setStretch(0, 4)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.setFixedWidth(270)
        self._compare()
        state.changed.connect(self._compare)
        frames.changed.connect(self._refresh)

    @property
    def target(self) -> Box | None:
        """The surroundings of the true box or else of a tracker's, on this frame or the last."""
        player = self._player
        boxes = (each.track.at(player.frame) for each in self._state.tracks)
        if player.display and (box := next(filter(None, boxes), None)):
            self._last = pixels_of(box, player.display.picture.frame, _MARGIN)
        return self._last

    def around(self, box: Box | None) -> Box | None:
        display = self._player.display
        return pixels_of(box.rect, display.picture.frame, _MARGIN) if box and display else None

    def _compare(self) -> None:
        self._compared = [run.compared() for run in self._state.runs]
        self.magnifier.setMaximumHeight(140 if self.reasons.wanted else 190)
        self.reasons.setVisible(self.reasons.wanted)
        self._refresh()

    def _refresh(self) -> None:
        state, frame = self._state, self._player.frame
        lines = [(colours.TRUTH, tr("Truth"), self._describe_truth())] if state.tracks else []
        for index, (run, seen) in enumerate(zip(state.runs, self._compared, strict=False)):
            if run.track is None or frame >= len(run.track):
                text = tr("no result")
            elif not run.track.has_area[frame]:
                text = "0,0,0,0" if run.track.present[frame] else tr("absent")
            elif seen and frame < len(seen.truth) and seen.truth.has_area[frame]:
                text = f"IoU {seen.ious[frame]:.2f}, {seen.errors[frame]:.0f} px"
            else:
                text = tr("present")
            lines.append((colours.series_colour(index), run.tracker.name, text))
        if (note := self._frames.video.notes.get(frame)) is not None:
            lines.insert(0, (colours.DISPUTED, tr("Flag"), note))
        lines += [("transparent", x, "") for x in describe_flight(self._player.log.at(frame))]
        self.figures.set_lines(lines)

    def _describe_truth(self) -> str:
        video, frame = self._frames.video, self._player.frame
        targets = [track for track in video.tracks if is_target(track)]
        for track in targets:
            if box := video.box_at(track, frame):
                keys = video.keyframes[track]
                text = tr("{size}, interpolated") if keys.is_linked_at(frame) else "{size}"
                if key := keys.at.get(frame):
                    accepted = tr("{size}, accepted") if track == TARGET else "{size}"
                    text = tr("{size}, keyframe") if key.by_hand else accepted
                return text.format(size=f"{box[2]:.0f} × {box[3]:.0f} px")
        in_labels = video.labels and frame < len(video.labels) and video.labels.known[frame]
        is_said = frame in video.finished or in_labels
        is_absent = is_said or any(video.tracks[track].is_absent(frame) for track in targets)
        return tr("absent") if is_absent else tr("not labelled")


class _Figures(QWidget):
    """Painted by hand, since labels would lay the panel out again on every frame."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[tuple[str, str, str]] = []  # a colour, a name and a value
        self.setMinimumHeight(3 * (self.fontMetrics().height() + 3))

    def set_lines(self, lines: list[tuple[str, str, str]]) -> None:
        self.lines = lines
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, align = self.fontMetrics(), Qt.AlignmentFlag
        middle = align.AlignVCenter | Qt.TextFlag.TextDontClip  # a line of Chinese is taller
        with QPainter(self) as painter:
            for index, (colour, name, value) in enumerate(self.lines):
                line = QRect(
                    16, index * (metrics.height() + 3), self.width() - 16, metrics.height()
                )
                painter.fillRect(0, line.center().y() - 4, 10, 10, QColor(colour))
                value = metrics.elidedText(value, Qt.TextElideMode.ElideRight, line.width() - 45)
                room = line.width() - metrics.horizontalAdvance(value) - 8
                painter.drawText(
                    line,
                    align.AlignLeft | middle,
                    metrics.elidedText(name, Qt.TextElideMode.ElideLeft, room),
                )
                painter.drawText(line, align.AlignRight | middle, value)
