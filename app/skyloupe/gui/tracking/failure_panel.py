"""The open failure: what it cost, its likely cause, and the frames round its start."""

from contextlib import closing
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QAction, QIcon, QPixmap
from PySide6.QtWidgets import QWidget

from skyloupe.core.track import describe_frames
from skyloupe.features.tracking.rendering import STRIP_OFFSETS, filmstrip
from skyloupe.features.tracking.runs import TrackerFailure, examine
from skyloupe.gui.canvas.painting import to_qimage
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.common.widgets import STRETCH, column, label, row, tool_button
from skyloupe.gui.tracking.player import Player
from skyloupe.gui.tracking.review_state import ReviewState
from skyloupe.media.picture import Rgb

_SIDE = 58


class FailurePanel(QWidget):
    examined = Signal()

    def __init__(self, state: ReviewState, player: Player, rerun: QAction) -> None:
        super().__init__()
        self._state, self._player = state, player
        self._shown: TrackerFailure | None = None
        self._numbers: list[int] = []
        self.job = LatestJob(self)
        self.text = label(wrap=True)
        self.cells = [tool_button() for _ in STRIP_OFFSETS]
        for index, cell in enumerate(self.cells):
            cell.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)
            cell.setIconSize(QSize(_SIDE, _SIDE))
            cell.setStyleSheet("padding: 0")
            cell.clicked.connect(partial(self._seek, index))
        strip = row(*self.cells, STRETCH, spacing=0)
        self.setLayout(column(self.text, strip, row(tool_button(rerun), STRETCH), spacing=4))
        self.hide()
        state.changed.connect(self._refresh)

    def _seek(self, index: int, _checked: bool = False) -> None:
        self._player.seek(self._numbers[index])

    def _refresh(self) -> None:
        failure, look = self._state.failure, self._player.look
        tracks, ratio = self._state.tracks, self.devicePixelRatioF()
        if failure is self._shown or (failure and not tracks):
            return
        self._shown = failure
        self.job.cancel()
        self.setVisible(failure is not None)
        if failure is None:
            return
        filmed = failure.run.sequence.recording.media is not None
        self._show(failure, {})
        own = [each for each in tracks if each is tracks[0] or each.track is failure.run.track]

        def read() -> dict[int, Rgb]:
            examine([failure])
            with closing(failure.run.sequence.open_frames()) as frames:
                return filmstrip(
                    frames, own, failure.episode.frames.start, look, round(_SIDE * ratio)
                )

        if filmed:  # the player reports what cannot be read
            self.job.submit(lambda _: read(), partial(self._show, failure), lambda _: None)

    def _show(self, failure: TrackerFailure, strip: dict[int, Rgb]) -> None:
        episode = failure.episode
        self.text.setText(
            f"{failure.run.tracker.name}, {failure.run.sequence.name}\n"
            f"{episode.failure.capitalize()} on frames {describe_frames(episode.frames)}, for "
            f"{episode.cost:.1f} points of this sequence's SA. {failure.diagnosis.describe()}"
        )
        self._numbers = list(strip)
        for index, cell in enumerate(self.cells):
            cell.setVisible(index < len(strip))
        for cell, (number, rgb) in zip(self.cells, strip.items(), strict=False):
            cell.setIcon(QIcon(QPixmap.fromImage(to_qimage(rgb))))
            cell.setToolTip(f"Frame {number + 1}")
        if strip:
            self.examined.emit()
