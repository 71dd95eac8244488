"""Keeps a probability map in step with what one canvas shows."""

import hashlib
from collections.abc import Hashable
from functools import partial

import cv2
import numpy as np
from PySide6.QtCore import QEvent, QObject, Signal

from skyloupe.core.box import Box
from skyloupe.core.mask import Map
from skyloupe.features.detection.tiles import TileBlender
from skyloupe.gui.canvas.canvas import Canvas
from skyloupe.gui.canvas.painting import HeatMap
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.detection.service import PredictorService
from skyloupe.media.display import Display

_TINT = "#ff2bd6"  # which neither ground nor a class has


class LiveOverlay(QObject):
    """The map of a canvas. `values` always belongs to `display`, and fills in until `done` is 1."""

    changed = Signal()

    def __init__(self, service: PredictorService, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.service, self._canvas = service, canvas
        self.display: Display | None = None
        self.values: Map | None = None
        self.done = 0.0
        self.gains: tuple[float, float] | None = None  # the least and most, of a finished gate
        self._request: object = None
        self._seen: Box | None = None
        self._job = LatestJob(self)
        service.changed.connect(self._follow)
        service.changed.connect(self.changed)
        canvas.scene_changed.connect(self._follow)
        canvas.installEventFilter(self)

    @property
    def prediction(self) -> Map | None:
        """The complete map, or None while it fills in or a layer is shown in its place."""
        return self.values if self.done == 1 and self.service.layer is None else None

    def drawables(self) -> list[HeatMap]:
        if self.values is None:
            return []
        threshold = -1 if self._shows_gate else self.service.threshold
        return [HeatMap(self.values, threshold, None if self.service.layer else _TINT)]

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.Hide):
            self._follow()
        return False

    @property
    def _shows_gate(self) -> bool:
        return (self.service.layer or "").endswith("gate")

    def _follow(self) -> None:
        service, canvas, view = self.service, self._canvas, self._canvas.view
        display = canvas.display if service.shown and canvas.isVisible() else None
        predictor, layer = service.predictor, service.layer
        if display:
            corners = *view.to_image(0, 0), *view.to_image(view.width, view.height)
            self._seen = display.picture.frame.clip(*map(round, corners))
        if (request := display and (display, predictor, layer)) == self._request:
            return
        self._job.cancel()
        self._request, self.display = request, display
        self._show(None, 0)
        if not (display and predictor):
            return
        picture = display.picture
        # A video's frame has no file, and so no hash yet.
        content = picture.fingerprint.sha256 or hashlib.sha256(picture.rgb.tobytes()).hexdigest()
        if (key := (predictor.info.sha256, layer, content)) in service.maps:
            self._finish(key, service.maps[key])
            return

        def work(task: Task) -> Map:
            blender = TileBlender(predictor, picture.rgb, layer=layer)
            while blender.done < 1:
                task.post(self._show, blender.values, blender.done)
                blender.advance(self._seen, task.stop)
            return blender.values

        self._job.submit(work, partial(self._finish, key), service.recover)

    def _finish(self, key: Hashable, values: Map) -> None:
        self.service.note_answer()
        if values.nbytes <= self.service.maps.maxsize:
            self.service.maps[key] = values
        if self._shows_gate:  # its mean varies little, and would look flat
            stretched = cv2.normalize(values, values.copy(), 0, 255, cv2.NORM_MINMAX)
            gains = 1 + float(values.min()) / 255, 1 + float(values.max()) / 255
            self._show(np.asarray(stretched, np.uint8), 1, gains)
        else:
            self._show(values, 1)

    def _show(
        self, values: Map | None, done: float, gains: tuple[float, float] | None = None
    ) -> None:
        self.values, self.done, self.gains = values, done, gains
        self.changed.emit()
