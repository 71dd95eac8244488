"""A large preview of one frame of the grid."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.features.datasets.frames.screening import open_video
from skyloupe.gui.canvas.painting import to_qimage
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.common.theme import CANVAS
from skyloupe.gui.common.widgets import fitted
from skyloupe.media.footage import as_rgb
from skyloupe.media.picture import shrunk

if TYPE_CHECKING:
    from skyloupe.media.video import Video


class FramePreview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self._job = LatestJob(self)
        self._video: Video | None = None  # its own, so that a preview does not delay the grid
        self.setMinimumSize(240, 160)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_frame(self, video: Path, index: int, thumbnail: bytes) -> None:
        """Shows the thumbnail at once, and the full frame once it is decoded."""
        self._show(QImage.fromData(thumbnail))
        side = round(max(self.width(), self.height()) * self.devicePixelRatioF())
        self._job.submit(lambda _: self._read(video, index, side), self._show)

    def clear(self) -> None:
        self._show(QImage())
        self._job.submit(lambda _: self._close_video())

    def shut_down(self) -> None:
        self._job.close()
        self._close_video()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(CANVAS))
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(fitted(self.image.size(), self.rect()), self.image)

    def _show(self, image: QImage) -> None:
        self.image = image
        self.update()

    def _read(self, path: Path, index: int, side: int) -> QImage:
        """Decodes a frame in the background. It is empty on an error, which the grid shows."""
        with suppress(SkyloupeError):
            if not (self._video and self._video.path == path):
                self._close_video()
                self._video = open_video(path)
            return to_qimage(shrunk(as_rgb(self._video[index]), side))
        return QImage()

    def _close_video(self) -> None:
        if self._video:
            self._video.close()
        self._video = None
