"""Prompting SAM. Points and the box share one session, so the user can mix them."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from skyloupe.core.annotation import smallest_at
from skyloupe.core.carried import is_carried
from skyloupe.core.drawing import Point
from skyloupe.core.prompt import Click
from skyloupe.core.translation import tr
from skyloupe.core.view import View
from skyloupe.gui.canvas.canvas import Pointer
from skyloupe.gui.canvas.painting import (
    Overlay,
    draw_line,
    proposal_overlay,
    rect_path,
    screen_rect,
)
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common import theme
from skyloupe.gui.editor.picture_editor import PictureEditor
from skyloupe.gui.loupe.controller import SamController
from skyloupe.gui.tools.tool import Tool

_DRAG_DISTANCE = 5  # screen pixels, below which a drag was meant as a click


class SamTool(Tool):
    """A click is a point and a drag is a box, whichever of the two tools is chosen.

    They differ in what they do unasked: only points preview under the cursor.
    """

    def __init__(
        self, editor: PictureEditor, sam_controller: SamController, *, boxes: bool
    ) -> None:
        super().__init__(editor)
        self._sam_controller, self._boxes = sam_controller, boxes
        self._start: Pointer | None = None
        self._at: Point | None = None

    @property
    def busy(self) -> bool:
        return self._sam_controller.active or self._start is not None

    @property
    def hint(self) -> str:
        service, session = self._sam_controller.service, self._sam_controller.session
        if not self.editor.display:
            return tr("SAM needs the frame, and there is none")
        if service.problem:
            return tr(
                "SAM is unavailable. The brush ({brush}) and the polygon ({polygon}) still work"
            )
        asking = session.waiting or self._sam_controller.backlog
        if asking and not service.sam:
            return tr("SAM will answer as soon as it has loaded")
        if asking:
            return tr("SAM is looking…")
        if proposal := session.proposal:
            if not (session.shown and session.shown.mask):
                return tr("SAM found only ground there. Click again, or drag a box")
            return _hint_for_mask(session.choice + 1, len(proposal.candidates))
        if session.instance:
            return tr("Click what is missing; right-click what is too much; {cancel} cancels")
        if self._boxes and self.editor.annotation.instances:
            return tr(
                "Drag a box round the next person; {brush} and {eraser} fix a mask; "
                "{finish} finishes"
            )
        if self._boxes:
            return tr(
                "Drag a box round a person; the wheel zooms; {sweep} sweeps the image tile by tile"
            )
        if self.editor.annotation.instances:
            return tr("Click the next person; {brush} and {eraser} fix a mask; {finish} finishes")
        return tr("Click a person; the wheel zooms; {sweep} sweeps the image tile by tile")

    def press(self, pointer: Pointer) -> None:
        self._start, self._at = pointer, pointer.point

    def move(self, pointer: Pointer) -> None:
        self._at = pointer.point
        free = self.frame.contains(*pointer.point) and not self._start
        wanted = (
            not self._boxes
            and free
            and not smallest_at(self.editor.annotation.instances, *pointer.pixel)
        )
        if not self._start or self._is_drag(pointer.point):
            self._sam_controller.hover(Click(*pointer.pixel) if wanted else None)

    def release(self, pointer: Pointer) -> None:
        start, dragged = self._start, self._is_drag(pointer.point)
        self._start = None
        if start is None:
            return
        if self._sam_controller.service.problem or not self.editor.display:
            self.editor.said.emit(with_keys(self.hint))
        elif dragged:
            (left, right), (top, bottom) = map(sorted, zip(start.point, pointer.point, strict=True))
            if box := self.frame.clip(round(left), round(top), round(right), round(bottom)):
                self._sam_controller.set_box(box)
        elif self.frame.contains(*start.point):
            self._click(Click(*start.pixel, positive=not (start.right or start.shift)))

    def leave(self) -> None:
        self._at = None
        self._sam_controller.hover(None)

    def keep(self) -> None:
        self._start = None
        self._sam_controller.keep()

    def set_aside(self) -> None:
        self._start = None
        self._sam_controller.keep(accept=False)

    def cancel(self) -> None:
        self._start = None
        self._sam_controller.cancel()

    def take_back(self) -> None:
        self._sam_controller.take_back()

    def overlays(self, instances: dict[str, Overlay]) -> list[Overlay]:
        session, preview = self._sam_controller.session, self._sam_controller.preview
        refined = session.instance.id if session.instance else None
        drawn = [overlay for key, overlay in instances.items() if key != refined]
        if session.shown:
            drawn.append(proposal_overlay(session.shown.mask, in_hand=True))
        elif preview:
            drawn.append(proposal_overlay(preview.best.mask, in_hand=False))
        return drawn

    def paint(self, painter: QPainter, view: View) -> None:
        session, preview = self._sam_controller.session, self._sam_controller.preview
        if shown := session.shown or (preview and preview.best):
            painter.setPen(QPen(QColor(255, 255, 255, 110), 1, Qt.PenStyle.DashLine))
            if shown.window:
                painter.drawRect(screen_rect(view, shown.window))
        if self._start and self._at and self._is_drag(self._at):
            corners = (QPointF(*view.to_screen(*point)) for point in (self._start.point, self._at))
            draw_line(painter, rect_path(QRectF(*corners)), theme.PROPOSAL)
        elif self._boxes and self._at and not session.prompt.box:
            self._paint_guides(painter, view, self._at)

    def paint_prompts(self, painter: QPainter, view: View) -> None:
        """The open prompt, and those that await their masks whichever tool is in use."""
        session = self._sam_controller.session
        for each in (session, *(entry.session for entry in self._sam_controller.awaited)):
            if each.prompt.box:
                outline = rect_path(screen_rect(view, each.prompt.box))
                draw_line(painter, outline, theme.PROPOSAL, dashed=each is not session)
            for click in each.prompt.clicks:
                _paint_click(painter, view, click)

    def _is_drag(self, point: Point) -> bool:
        start = self._start
        if start is None or start.right:
            return False
        return math.dist(start.point, point) * start.zoom >= _DRAG_DISTANCE

    def _click(self, click: Click) -> None:
        sam_controller, editor = self._sam_controller, self.editor
        if click.positive:
            sam_controller.leave_if_elsewhere(click.box)
        if not sam_controller.active:
            under = smallest_at(editor.annotation.instances, click.x, click.y)
            proposals = filter(is_carried, editor.annotation.proposals)
            if not (under or click.positive) and (
                proposed := smallest_at(proposals, click.x, click.y)
            ):
                sam_controller.refine(proposed)
            elif under:
                editor.select([under.id])
                if click.positive:
                    editor.said.emit(
                        with_keys(
                            tr("{refine} refines it; {brush} and {eraser} paint; {delete} deletes")
                        )
                    )
                    return
                sam_controller.refine(under)
            elif not click.positive:
                editor.said.emit(tr("Click the person first; a right-click then removes a part"))
                return
        sam_controller.click(click)

    @staticmethod
    def _paint_guides(painter: QPainter, view: View, point: Point) -> None:
        x, y = view.to_screen(*point)
        painter.setPen(QColor(255, 255, 255, 90))
        painter.drawLine(QPointF(x, 0), QPointF(x, view.height))
        painter.drawLine(QPointF(0, y), QPointF(view.width, y))


def _hint_for_mask(number: int, count: int) -> str:
    if count == 1:
        return tr("{accept} accepts; click adds; right-click removes; {cancel} cancels")
    return tr(
        "{{accept}} accepts; click adds; right-click removes; {{cancel}} cancels; "
        "{{next_candidate}}: mask {number} of {count}"
    ).format(number=number, count=count)


def _paint_click(painter: QPainter, view: View, click: Click) -> None:
    """A plus or a minus, so that colour is not the only difference. Tiny when zoomed out."""
    centre, radius = QPointF(*view.to_screen(*click.box.centre)), 5 if view.zoom >= 1.5 else 2
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor("white"), 1))
    painter.setBrush(QColor(theme.POSITIVE if click.positive else theme.NEGATIVE))
    painter.drawEllipse(centre, radius, radius)
    for arm in [QPointF(radius - 2, 0)] + [QPointF(0, radius - 2)] * click.positive:
        painter.drawLine(centre - arm, centre + arm)
