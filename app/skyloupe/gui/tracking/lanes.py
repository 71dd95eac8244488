"""The lanes of the trackers and of the annotated tracks."""

import math
from typing import Any

import numpy as np
import pyqtgraph
from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtGui import (
    QColor,
    QMouseEvent,
)

from skyloupe.core import colours
from skyloupe.core.track import Flags, Floats, runs_of, stretches_of
from skyloupe.core.translation import tr, tr_in
from skyloupe.gui.common import theme
from skyloupe.gui.tracking.lane_view import LaneView
from skyloupe.gui.tracking.review_state import ReviewState
from skyloupe.gui.tracking.video_editor import VideoEditor

_ERROR_CEILING = 50  # px, where the precision curve ends
_LIVE_REDRAW_MS = 300
_TRACKS = 2  # the place of their lane
_MOST_SYMBOLS = 300  # more keyframes than this are drawn as a line


class Lanes(LaneView):
    def __init__(self, state: ReviewState, frames: VideoEditor) -> None:
        tracks = tr_in("lane", "Tracks")
        titles = "IoU", tr("Error, px"), tracks, tr("Size, speed"), tr("Presence, peak")
        super().__init__(frames.player, titles, _TRACKS)
        self._state, self._frames = state, frames
        self.tracks: list[str] = []  # those with a lane, from the top
        self._drawn: object = None
        self._rest = QTimer(self, interval=_LIVE_REDRAW_MS, singleShot=True)
        self._rest.timeout.connect(self._refresh)
        state.changed.connect(self._refresh)
        frames.track_changed.connect(self._refresh, Qt.ConnectionType.QueuedConnection)

    def y_of(self, row: int) -> int:
        """Where a track's lane lies on the widget."""
        return int(self.mapFromScene(self._view.mapViewToScene(QPointF(0, -row - 0.5))).y())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        lanes, point = self._view, self.mapToScene(event.position().toPoint())
        row = math.floor(-lanes.mapSceneToView(point).y())
        if 0 <= row < len(self.tracks) and self.tracks[row] != self._frames.track:
            self._frames.pick_track(self.tracks[row])
        super().mousePressEvent(event)

    def _refresh(self) -> None:
        state, revision = self._state, self._frames.video.revision
        drawn = state.tracks, state.tracker, len(state.trace), self._frames.track, revision
        if self._drawn == drawn or self._rest.isActive():
            return
        if self._player.limit is not None:  # a running tracker changes them many times a second
            self._rest.start()
        self._drawn = drawn
        for plot in self.plots:
            plot.clear()
        if not state.tracks:
            return
        ious, errors, presence, target, belief = self.plots
        self._draw_scores(belief)
        for index, run in sorted(
            enumerate(state.runs), key=lambda x: x[1].tracker == state.tracker
        ):
            colour = colours.series_colour(index)
            if seen := run.compared():
                visible = np.where(seen.truth.has_area, 1, np.nan)
                self._curve(ious, seen.ious * visible, colour, seen.truth.known)
                error = np.minimum(seen.errors, _ERROR_CEILING) * visible
                error = np.where(seen.result.has_area, error, np.nan)
                self._curve(errors, error, colour, seen.truth.known)
            if run.tracker == state.tracker:
                self._bars(ious, [x.episode.frames for x in run.failures], 0, 1, colour, alpha=45)
        self._draw_tracks(presence)
        truth = state.tracks[0].track
        self._curve(target, np.where(truth.has_area, truth.speeds, np.nan), colours.BASELINE)
        sizes = np.where(truth.has_area, truth.sizes, np.nan)
        self._curve(target, sizes, colours.TRUTH, truth.known)
        top = int(max(truth.sizes.max(initial=0), truth.speeds.max(initial=0)) // 10 + 1) * 10
        for plot, high in ((ious, 1), (errors, _ERROR_CEILING), (target, top), (belief, 1)):
            plot.setYRange(0, high, padding=0.18)
            plot.getAxis("left").setTicks([[(0, "0"), (high, str(high))]])
        for plot in (ious, errors):
            self._show_lane(plot, bool(state.runs))
        self.ci.setGeometry(self.range)  # it grows by itself, but does not shrink

    def _draw_tracks(self, plot: Any) -> None:
        """A lane for each annotated track, and beneath them one for each tracker."""
        frames, results = self._frames, self._state.tracks[1:]
        video, self.tracks = frames.video, frames.video.used_tracks
        for row, track in enumerate(self.tracks):
            keys, colour = video.keyframes[track], frames.colour_of_track(track)
            if track == frames.track and len(self.tracks) > 1:
                self._bars(plot, [range(self._player.length)], -row - 1, 1, colour, alpha=60)
            self._bars(plot, list(video.tracks[track].absent), -row - 0.58, 0.16, colours.BASELINE)
            self._bars(plot, runs_of(video.boxes(track)[0].has_area), -row - 0.85, 0.7, colour)
            self._bars(plot, stretches_of(video.proposed[track]), -row - 0.85, 0.7, theme.PROPOSAL)
            drawn = [frame for frame in keys.frames if keys.at[frame].by_hand]
            drawn = drawn if len(drawn) <= _MOST_SYMBOLS else []
            lined = keys.interpolated() + stretches_of(keys.at.keys() - drawn)
            self._bars(plot, lined, -row - 0.6, 0.2, "black", alpha=150)
            self._symbols(plot, drawn, row, "d", "white")
        self._symbols(plot, list(video.notes), 0, "t", colours.DISPUTED)
        for row, each in enumerate(results, start=len(self.tracks)):
            self._bars(plot, runs_of(each.track.has_area), -row - 0.85, 0.7, each.colour)
        rows = max(1, len(self.tracks) + len(results))
        plot.setYRange(-rows, 0, padding=0.02)
        numbers = [(-row - 0.5, str(video.tracks[x].number)) for row, x in enumerate(self.tracks)]
        plot.getAxis("left").setTicks([numbers])
        self.ci.layout.setRowMinimumHeight(_TRACKS, min(10 * rows, 0.5 * self.height()))
        self.ci.layout.setRowMaximumHeight(_TRACKS, 28 * rows)

    def _symbols(self, plot: Any, frames: list[int], row: int, symbol: str, colour: str) -> None:
        x, y = [frame + 1 for frame in frames], [-row - 0.5] * len(frames)
        plot.addItem(pyqtgraph.ScatterPlotItem(x, y, symbol=symbol, size=9, pen="k", brush=colour))

    def _show_lane(self, plot: Any, shown: bool) -> None:
        row = self.plots.index(plot)
        for item in (plot, self._titles[row]):
            item.setVisible(shown)
            item.setMaximumHeight(10_000 if shown else 0)
        self.ci.layout.setRowStretchFactor(row, 100 * shown)
        self.ci.layout.setRowSpacing(row, 5 * shown)

    def _draw_scores(self, plot: Any) -> None:
        """The chosen tracker's presence and peak score."""
        trace, run = self._state.trace, self._state.run
        values = np.array([(x.presence, x.score) for x in trace], float).reshape(-1, 2)
        shown = bool(np.isfinite(values).any())
        self._show_lane(plot, shown)
        if shown and run:
            self._curve(plot, values[:, 1], colours.BASELINE)
            self._curve(plot, values[:, 0], colours.series_colour(self._state.runs.index(run)))

    def _curve(self, plot: Any, values: Floats, colour: str, known: Flags | None = None) -> None:
        """It joins the `known` frames, since a labelled frame between gaps would draw no line."""
        pen = pyqtgraph.mkPen(colour, width=self.devicePixelRatioF())  # it is in device pixels
        frames = np.arange(len(values)) if known is None else np.flatnonzero(known)
        curve = pyqtgraph.PlotCurveItem(frames + 1, values[frames], pen=pen, connect="finite")
        plot.addItem(curve, ignoreBounds=True)

    def _bars(
        self,
        plot: Any,
        spans: list[range],
        bottom: float,
        height: float,
        colour: str,
        alpha: int = 255,
    ) -> None:
        if spans:
            brush = QColor(colour)
            brush.setAlpha(alpha)
            lefts, rights = [x.start + 0.5 for x in spans], [x.stop + 0.5 for x in spans]
            bars = pyqtgraph.BarGraphItem(
                x0=lefts,
                x1=rights,
                y0=bottom,
                height=height,
                brush=brush,
                pen=pyqtgraph.mkPen(None),
            )
            plot.addItem(bars, ignoreBounds=True)
