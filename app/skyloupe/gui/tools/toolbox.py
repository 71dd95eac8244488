"""The tools of one canvas, and which of them has the mouse."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QActionGroup

from skyloupe.gui.canvas.canvas import Canvas, Pointer
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.editor.editor import Editor
from skyloupe.gui.loupe.controller import SamController
from skyloupe.gui.tools.brush import BrushTool
from skyloupe.gui.tools.polygon import PolygonTool
from skyloupe.gui.tools.sam import SamTool
from skyloupe.gui.tools.select import SelectTool
from skyloupe.gui.tools.tool import Tool
from skyloupe.project.document import Document


class Toolbox(QObject):
    changed = Signal()

    def __init__(
        self, editor: Editor, sam_controller: SamController, canvas: Canvas, actions: Actions
    ) -> None:
        super().__init__(editor)
        self._editor, self._sam_controller = editor, sam_controller
        self._canvas, self._actions = canvas, actions
        self.points = SamTool(editor, sam_controller, boxes=False)
        self._brushes = BrushTool(editor, erases=False), BrushTool(editor, erases=True)
        self.tools: dict[str, Tool] = {
            "points": self.points,
            "box": SamTool(editor, sam_controller, boxes=True),
            "brush": self._brushes[0],
            "eraser": self._brushes[1],
            "polygon": PolygonTool(editor, subtracts=False),
            "cut": PolygonTool(editor, subtracts=True),
            "select": SelectTool(editor),
        }
        self.tool: Tool = self.points
        group = QActionGroup(self)
        for name, tool in self.tools.items():
            group.addAction(actions[name])
            tool.changed.connect(self.changed)
        actions["points"].setChecked(True)
        actions.connect({name: partial(self.choose, name) for name in self.tools})
        actions.connect(
            {
                "accept": self._accept,
                "cancel": self._cancel,
                "redo": lambda: editor.with_document(Document.redo),
                "refine": self._refine,
                "next_candidate": lambda: sam_controller.cycle(1),
                "previous_candidate": lambda: sam_controller.cycle(-1),
            }
        )
        sam_controller.changed.connect(self.changed)
        editor.leaving.connect(self._keep_on_leaving)
        canvas.pressed.connect(lambda pointer: self._send(self.tool.press, pointer))
        canvas.moved.connect(lambda pointer: self._send(self.tool.move, pointer))
        canvas.released.connect(lambda pointer: self._send(self.tool.release, pointer))
        canvas.left.connect(self._leave)
        canvas.decorations.append(lambda painter, view: self.tool.paint(painter, view))

    def choose(self, name: str) -> None:
        """Work in progress is kept, so B after a click goes on with SAM's mask."""
        tool = self.tools[name]
        if not (isinstance(tool, SamTool) and isinstance(self.tool, SamTool)):
            self.tool.keep()
        self.tool.leave()
        self.tool = tool
        self._actions[name].setChecked(True)
        self._canvas.setCursor(tool.cursor)
        self.changed.emit()

    def keep(self) -> None:
        self.tool.keep()

    def set_brush_size(self, size: int) -> None:
        for brush in self._brushes:
            brush.size = size
        self._canvas.update()

    def _send(self, handler: Callable[[Pointer], None], pointer: Pointer) -> None:
        if self._editor.document:
            handler(pointer)
            self._canvas.update()

    def _leave(self) -> None:
        self.tool.leave()
        self._canvas.update()

    def _keep_on_leaving(self) -> None:
        before = self._editor.annotation
        self.tool.keep()
        if self._editor.annotation != before:
            self._editor.said.emit(f"Kept the mask that was open on {self._editor.item}")

    def _accept(self) -> None:
        self._canvas.setFocus()
        self.tool.keep()

    def _cancel(self) -> None:
        if not self._canvas.hasFocus():
            self._canvas.setFocus()
        elif self.tool.busy:
            self.tool.cancel()
        else:
            self._editor.select([])

    def undo(self) -> None:
        if self.tool.busy:
            self.tool.take_back()
        elif self._sam_controller.awaited:
            self._sam_controller.take_back()
        else:
            self._editor.with_document(Document.undo)

    def _refine(self) -> None:
        self.tool.keep()
        if selected := self._editor.selected:
            self.choose("points")
            self._sam_controller.refine(selected[0])
