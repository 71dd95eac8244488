"""The large view: zooming and panning are its own, and all other input goes to the tool."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from skyloupe.core.box import Box
from skyloupe.core.drawing import Point
from skyloupe.core.view import View
from skyloupe.gui.canvas.painting import Drawable, render_picture, with_overlays
from skyloupe.gui.common import theme
from skyloupe.media.display import Display, Enhancement

MAX_ZOOM = 64
ZOOM_STEP = 1.25

Decoration = Callable[[QPainter, View], None]


@dataclass(frozen=True, slots=True)
class Pointer:
    """A mouse event, in image coordinates."""

    point: Point
    zoom: float
    right: bool = False
    shift: bool = False
    double: bool = False

    @property
    def pixel(self) -> tuple[int, int]:
        return int(self.point[0] // 1), int(self.point[1] // 1)


class Canvas(QWidget):
    pressed = Signal(Pointer)
    moved = Signal(Pointer)
    released = Signal(Pointer)
    left = Signal()
    view_changed = Signal()
    steered = Signal()  # by the user's own zooming or panning
    resized = Signal()
    scene_changed = Signal()

    def __init__(self, *, drag_pans: bool = False) -> None:
        """With `drag_pans` the left button pans without Ctrl, and tools get only its clicks."""
        super().__init__()
        self.drag_pans = drag_pans
        self.display: Display | None = None
        self.enhancement = Enhancement()
        self.view = View((0, 0), 1, 1, 1)
        self.fitted = True  # the whole image stays in view as the widget is resized
        self.message = ""
        self.decorations: list[Decoration] = []
        self._overlays: Sequence[Drawable] = ()
        self._bare = False
        self._picture: QImage | None = None
        self._composed: QImage | None = None
        self._pan_from: QPointF | None = None
        self._pressed_at = QPointF()
        self._tool_button: Qt.MouseButton | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(240, 120)
        self.setCursor(Qt.CursorShape.OpenHandCursor if drag_pans else Qt.CursorShape.CrossCursor)

    @property
    def overlays(self) -> Sequence[Drawable]:
        return () if self._bare else self._overlays

    @property
    def is_held(self) -> bool:
        """Whether a mouse button is down on it."""
        return self._tool_button is not None or self._pan_from is not None

    @property
    def visible_side(self) -> int:
        return round(min(self.view.width, self.view.height) / self.view.zoom)

    def show_picture(self, display: Display | None, message: str = "") -> None:
        self.display, self.message = display, message
        self.fit()

    def swap_picture(self, display: Display) -> None:
        """The next frame of a video keeps the view."""
        if self.display is None or self.display.picture.frame != display.picture.frame:
            self.show_picture(display)
        else:
            self.display, self._picture = display, None
            self._redraw()

    def set_enhancement(self, enhancement: Enhancement) -> None:
        self.enhancement, self._picture = enhancement, None
        self._redraw()

    def set_overlays(self, overlays: Sequence[Drawable]) -> None:
        self._overlays = overlays
        self._redraw()

    def set_bare(self, bare: bool) -> None:
        """Shows the image alone."""
        self._bare = bare
        self._redraw()

    def fit(self) -> None:
        if self.display:
            frame = self.display.picture.frame
            self.look_at(frame.centre, self.view.zoom_to_fit(frame))
        self.fitted, self._picture = True, None
        self._redraw()

    def zoom_to(self, box: Box, margin: float) -> None:
        """With a large box, the margin gives way, so that the picture is never shown smaller."""
        zoom = self.view.zoom_to_fit(box) / margin
        if self.display and zoom < self.view.zoom_to_fit(self.display.picture.frame):
            self.fit()
        else:
            self.look_at(box.centre, zoom)

    def look_at(self, centre: Point, zoom: float) -> None:
        self._set_view(replace(self.view, centre=centre, zoom=self._allowed(zoom)))

    def zoom_by(self, factor: float, anchor: Point | None = None) -> None:
        anchor = anchor or (self.width() / 2, self.height() / 2)
        self._set_view(self.view.zoomed(self._allowed(self.view.zoom * factor), anchor))
        self.steered.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.display is None:
                painter.fillRect(self.rect(), QColor(theme.CANVAS))
                painter.setPen(QColor("#c4c9d1"))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(40, 0, -40, 0), flags, self.message)
                return
            painter.drawImage(0, 0, self._compose(self.display))
            for decorate in () if self._bare else self.decorations:
                painter.save()
                decorate(painter, self.view)
                painter.restore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.view = replace(self.view, width=self.width(), height=self.height())
        self._picture = self._composed = None
        if self.fitted:
            self.fit()
        self.resized.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        anchor = event.position().x(), event.position().y()
        self.zoom_by(ZOOM_STEP ** (event.angleDelta().y() / 120), anchor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        button, buttons = event.button(), Qt.MouseButton
        pans = self.drag_pans or event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if self._tool_button is not None:
            return
        if button == buttons.MiddleButton or (button == buttons.LeftButton and pans):
            self._pan_from = self._pressed_at = event.position()
        elif button in (buttons.LeftButton, buttons.RightButton):
            self._tool_button = button
            self.pressed.emit(self._pointer(event))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pan_from is not None:
            shift, self._pan_from = event.position() - self._pan_from, event.position()
            self._set_view(self.view.panned(shift.x(), shift.y()))
            self.steered.emit()
        else:
            self.moved.emit(self._pointer(event))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_click = (
            self._pan_from is not None
            and (event.position() - self._pressed_at).manhattanLength() < 4
        )
        self._pan_from = None
        if is_click and self.drag_pans and event.button() == Qt.MouseButton.LeftButton:
            self._tool_button = event.button()
            self.pressed.emit(self._pointer(event))
        if event.button() == self._tool_button:
            self._tool_button = None
            self.released.emit(self._pointer(event))

    def leaveEvent(self, event: QEvent) -> None:
        self.left.emit()

    def _pointer(self, event: QMouseEvent) -> Pointer:
        # At 125% or 150%, the widget may begin within a screen pixel, and Qt then rounds its place.
        ratio, corner = self.devicePixelRatioF(), QPointF(self.mapTo(self.window(), QPoint()))
        pixel = (corner + event.position()) * ratio - QPointF((corner * ratio).toPoint())
        return Pointer(
            # The middle of the screen pixel, which is where its colour was taken from.
            self.view.at_pixel_ratio(ratio).to_image(pixel.x() + 0.5, pixel.y() + 0.5),
            self.view.zoom,
            right=event.button() == Qt.MouseButton.RightButton,
            shift=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier),
            double=event.type() == QEvent.Type.MouseButtonDblClick,
        )

    def _allowed(self, zoom: float) -> float:
        whole = self.view.zoom_to_fit(self.display.picture.frame) if self.display else 1
        return min(max(zoom, min(whole / 2, 1)), MAX_ZOOM)

    def _set_view(self, view: View) -> None:
        if self.display is None:
            return
        frame, (x, y) = self.display.picture.frame, view.centre
        centre = min(max(x, 0), frame.width), min(max(y, 0), frame.height)
        self.view, self.fitted, self._picture = replace(view, centre=centre), False, None
        self._redraw()
        self.view_changed.emit()

    def _redraw(self) -> None:
        self._composed = None
        self.update()
        self.scene_changed.emit()

    def _compose(self, display: Display) -> QImage:
        ratio = self.devicePixelRatioF()
        view = self.view.at_pixel_ratio(ratio)
        if self._picture is None or self._picture.width() != view.width:
            self._picture, self._composed = render_picture(display, view, self.enhancement), None
        if self._composed is None:
            self._composed = with_overlays(self._picture, view, self.overlays, ratio)
        return self._composed
