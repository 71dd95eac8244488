"""The overlay's model, scored on each frame of the open video that has masks."""

from functools import partial

import numpy as np
import pyqtgraph
from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from skyloupe.core import colours
from skyloupe.core.translation import localised, tr
from skyloupe.features.detection.saved_maps import Background
from skyloupe.features.mask_eval.frame_scores import LANES, FrameScores, score_video
from skyloupe.features.mask_eval.live import Watcher
from skyloupe.features.mask_eval.score_cache import ScoreCache
from skyloupe.formats.tables import Column
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.common.widgets import ElidedLabel, as_tooltip, column
from skyloupe.gui.detection.service import PredictorService
from skyloupe.gui.tracking.lane_view import LaneView
from skyloupe.gui.tracking.player import Player
from skyloupe.gui.tracking.review_state import ReviewState
from skyloupe.gui.tracking.video_editor import VideoEditor

_RESCORE_MS = 500  # after an edit, since the next one often follows
_SCORED_ALPHA = 45


class ScoreLanes(LaneView):
    """A bar for each frame, over a pale one that tells a score of 0 from no score."""

    def __init__(self, player: Player) -> None:
        super().__init__(player, [localised(lane.title) for lane in LANES])
        self.ci.layout.setVerticalSpacing(3)

    def show_scores(self, scores: FrameScores) -> None:
        for plot, lane in zip(self.plots, LANES, strict=True):
            plot.clear()
            self._draw(plot, lane, scores)

    def _draw(self, plot: pyqtgraph.PlotItem, lane: Column, scores: FrameScores) -> None:
        frames, values, trained = scores.lane(lane)
        top = 1 if lane.better > 0 else float(values.max(initial=0)) or 1
        pale = QColor(colours.BASELINE)
        pale.setAlpha(_SCORED_ALPHA)
        colour = colours.MISS if lane.better > 0 else colours.FALSE_ALARM
        for x, heights, brush in (
            (frames, np.full(len(frames), top), pale),
            (frames[trained], values[trained], QColor(colours.BASELINE)),
            (frames[~trained], values[~trained], QColor(colour)),
        ):
            if (drawn := heights > 0).any():  # the pen keeps a bar visible on a long video
                bars = {"x": x[drawn] + 1, "height": heights[drawn], "width": 1}
                item = pyqtgraph.BarGraphItem(**bars, brush=brush, pen=brush)
                plot.addItem(item, ignoreBounds=True)
        plot.setYRange(0, top, padding=0)
        plot.getAxis("left").setTicks([[]])


class ModelLanes(QWidget):
    """It works while the overlay is on and the video has masks, and is wanted only then."""

    wanted = Signal(bool)

    def __init__(self, state: ReviewState, editor: VideoEditor, service: PredictorService) -> None:
        super().__init__()
        self._state, self._editor, self._service = state, editor, service
        self.scores = FrameScores()
        self.lanes = ScoreLanes(editor.player)
        self.summary, self.frame_line = ElidedLabel(), ElidedLabel()
        self._job, self._cache = LatestJob(self), ScoreCache()
        self._subject: object = None  # the video and the model
        self._revision: int | None = None
        self._is_wanted = False
        self._pause = QTimer(self, singleShot=True, interval=_RESCORE_MS)
        self._pause.timeout.connect(self._start)
        lines = column(self.summary, self.frame_line, spacing=0)
        lines.setContentsMargins(8, 2, 8, 0)
        self.setLayout(column(lines, self.lanes, spacing=0, grow=self.lanes))
        for signal in (service.changed, state.changed, editor.changed):
            signal.connect(self._follow)
        editor.player.shown.connect(self._describe_frame)

    def _follow(self) -> None:
        service, video = self._service, self._editor.video
        subject = service.shown and (video, service.predictor)
        if (subject, video.revision) == (self._subject, self._revision):
            return
        self._job.cancel()
        if subject != self._subject:
            self._show(FrameScores())
        self._subject, self._revision = subject, video.revision
        is_wanted = service.shown and any(x.instances for x in video.records.values())
        if is_wanted != self._is_wanted:
            self._is_wanted = is_wanted
            self.wanted.emit(is_wanted)
        self._pause.start()

    def _start(self) -> None:
        videos, sequence, service = self._state.project, self._state.sequence, self._service
        model, predictor = service.model, service.predictor
        if not (self._is_wanted and videos and sequence and predictor):
            return

        def work(task: Task) -> FrameScores:
            background = Background(task.stop, predictor)
            watcher = Watcher(self._cache, background, partial(task.post, self._show))
            return score_video(model, videos, sequence, task.watch, watcher)

        self._job.submit(work, self._show, lambda problem: self.summary.setText(str(problem)))

    def _show(self, scores: FrameScores) -> None:
        self.scores = scores
        self.lanes.show_scores(scores)
        self.summary.setText(scores.summary or tr("Waiting for the model…"))
        self.summary.setToolTip(as_tooltip(scores.summary))
        self._describe_frame()

    def _describe_frame(self) -> None:
        self.frame_line.setText(self.scores.describe(self._editor.player.frame))
