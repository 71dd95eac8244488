from PySide6.QtCore import Qt

from skyloupe.core.annotation import smallest_at
from skyloupe.core.translation import tr
from skyloupe.gui.canvas.canvas import Pointer
from skyloupe.gui.tools.tool import Tool


class SelectTool(Tool):
    cursor = Qt.CursorShape.ArrowCursor
    pans = True

    @property
    def hint(self) -> str:
        return tr("Click an instance; Shift+click adds another; {merge} merges; {delete} deletes")

    def press(self, pointer: Pointer) -> None:
        annotation = self.editor.annotation
        instance = smallest_at(annotation.proposals + annotation.objects, *pointer.pixel)
        if instance and instance in annotation.proposals:
            self.editor.select_proposal(instance)
            return
        clicked = {instance.id} if instance else set()
        kept = {each.id for each in self.editor.selected} if pointer.shift else set()
        self.editor.select(kept ^ clicked)
