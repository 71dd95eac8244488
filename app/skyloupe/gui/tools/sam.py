"""Prompting SAM. Points and the box share one conversation, so the user can mix them."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from skyloupe.core.drawing import Point
from skyloupe.core.prompt import Click
from skyloupe.core.view import View
from skyloupe.gui.canvas.canvas import Pointer
from skyloupe.gui.canvas.painting import Overlay, draw_line, rect_path, screen_rect
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common import theme
from skyloupe.gui.editor.editor import Editor
from skyloupe.gui.loupe.controller import Assistant
from skyloupe.gui.tools.tool import Tool

_DRAG_DISTANCE = 5  # screen pixels, below which a drag was meant as a click


class SamTool(Tool):
    """A click is a point and a drag is a box, whichever of the two tools is chosen.

    They differ in what they do unasked: only points preview under the cursor.
    """

    def __init__(self, editor: Editor, assistant: Assistant, *, boxes: bool) -> None:
        super().__init__(editor)
        self._assistant, self._boxes = assistant, boxes
        self._start: Pointer | None = None
        self._at: Point | None = None

    @property
    def busy(self) -> bool:
        return self._assistant.active or self._start is not None

    @property
    def hint(self) -> str:
        service, prompting = self._assistant.service, self._assistant.prompting
        if service.problem:
            return "SAM is unavailable. The brush ({brush}) and the polygon ({polygon}) still work"
        asking = (prompting.started and not prompting.proposal) or self._assistant.backlog
        if asking and not service.sam:
            return "SAM will answer as soon as it has loaded"
        if asking:
            return "SAM is looking…"
        if proposal := prompting.proposal:
            if not (prompting.shown and prompting.shown.mask):
                return "SAM found nothing there. Click again, drag a box, or press {cancel}"
            if prompting.shown.mask.area > 0.8 * self.frame.width * self.frame.height:
                return "This mask is nearly the whole image. If the click missed, press {cancel}"
            place = f"{prompting.choice + 1} of {len(proposal.candidates)}"
            choice = "{next_candidate}: candidate " + place
            state = choice if proposal.settled else "SAM is looking again…"
            return "{accept} accepts; click adds; right-click removes; {cancel} cancels; " + state
        if prompting.instance:
            return "Click what is missing; right-click what is too much; {cancel} cancels"
        ask = "Drag a box round" if self._boxes else "Click"
        if self.editor.annotation.instances:
            return ask + " the next person; {brush} and {eraser} fix a mask; {finish} finishes"
        return ask + " a person; the wheel zooms; {sweep} sweeps the image tile by tile"

    def press(self, pointer: Pointer) -> None:
        self._start, self._at = pointer, pointer.point

    def move(self, pointer: Pointer) -> None:
        self._at = pointer.point
        free = self.frame.contains(*pointer.point) and not self._start
        wanted = not self._boxes and free and not self.editor.annotation.instance_at(*pointer.pixel)
        if not self._start or self._is_drag(pointer.point):
            self._assistant.hover(Click(*pointer.pixel) if wanted else None)

    def release(self, pointer: Pointer) -> None:
        start, dragged = self._start, self._is_drag(pointer.point)
        self._start = None
        if start is None:
            return
        if self._assistant.service.problem:
            self.editor.said.emit(with_keys(self.hint))
        elif dragged:
            (left, right), (top, bottom) = map(sorted, zip(start.point, pointer.point, strict=True))
            if box := self.frame.clip(round(left), round(top), round(right), round(bottom)):
                self._assistant.set_box(box)
        elif self.frame.contains(*start.point):
            self._click(Click(*start.pixel, positive=not (start.right or start.shift)))

    def leave(self) -> None:
        self._at = None
        self._assistant.hover(None)

    def keep(self) -> None:
        self._start = None
        self._assistant.keep()

    def cancel(self) -> None:
        self._start = None
        self._assistant.cancel()

    def take_back(self) -> None:
        self._assistant.take_back()

    def overlays(self, instances: dict[str, Overlay]) -> list[Overlay]:
        prompting, preview = self._assistant.prompting, self._assistant.preview
        refined = prompting.instance.id if prompting.instance else None
        drawn = [overlay for key, overlay in instances.items() if key != refined]
        if prompting.shown:
            drawn.append(Overlay(prompting.shown.mask, theme.PROPOSAL, fill=0.28))
        elif preview:
            drawn.append(Overlay(preview.best.mask, theme.PROPOSAL, fill=0.08, dashed=True))
        return drawn

    def paint(self, painter: QPainter, view: View) -> None:
        prompting, preview = self._assistant.prompting, self._assistant.preview
        if shown := prompting.shown or (preview and preview.best):
            painter.setPen(QPen(QColor(255, 255, 255, 110), 1, Qt.PenStyle.DashLine))
            if shown.window:
                painter.drawRect(screen_rect(view, shown.window))
        if self._start and self._at and self._is_drag(self._at):
            corners = (QPointF(*view.to_screen(*point)) for point in (self._start.point, self._at))
            draw_line(painter, rect_path(QRectF(*corners)), theme.PROPOSAL)
        elif self._boxes and self._at and not prompting.prompt.box:
            self._paint_guides(painter, view, self._at)
        for each in (prompting, *(entry.prompting for entry in self._assistant.awaited)):
            if each.prompt.box:
                outline = rect_path(screen_rect(view, each.prompt.box))
                draw_line(painter, outline, theme.PROPOSAL, dashed=each is not prompting)
            for click in each.prompt.clicks:
                _paint_click(painter, view, click)

    def _is_drag(self, point: Point) -> bool:
        start = self._start
        if start is None or start.right:
            return False
        return math.dist(start.point, point) * start.zoom >= _DRAG_DISTANCE

    def _click(self, click: Click) -> None:
        assistant, editor = self._assistant, self.editor
        if not assistant.active:
            under = editor.annotation.instance_at(click.x, click.y)
            if under:
                editor.select([under.id])
                if click.positive:
                    editor.said.emit(
                        with_keys(
                            "{refine} refines it; {brush} and {eraser} paint; {delete} deletes"
                        )
                    )
                    return
                assistant.refine(under)
            elif not click.positive:
                editor.said.emit("Click the person first; a right-click then removes a part")
                return
        assistant.click(click)

    @staticmethod
    def _paint_guides(painter: QPainter, view: View, point: Point) -> None:
        x, y = view.to_screen(*point)
        painter.setPen(QColor(255, 255, 255, 90))
        painter.drawLine(QPointF(x, 0), QPointF(x, view.height))
        painter.drawLine(QPointF(0, y), QPointF(view.width, y))


def _paint_click(painter: QPainter, view: View, click: Click) -> None:
    """A plus or a minus, so that colour is not the only difference. Tiny when zoomed out."""
    centre, radius = QPointF(*view.to_screen(*click.box.centre)), 5 if view.zoom >= 1.5 else 2
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor("white"), 1))
    painter.setBrush(QColor(theme.POSITIVE if click.positive else theme.NEGATIVE))
    painter.drawEllipse(centre, radius, radius)
    for arm in [QPointF(radius - 2, 0)] + [QPointF(0, radius - 2)] * click.positive:
        painter.drawLine(centre - arm, centre + arm)
