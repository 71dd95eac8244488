"""How this image, and the set so far, compare with the reference masks."""

from statistics import fmean

from skyloupe.core.translation import tr, tr_n
from skyloupe.gui.annotate.iou_panel import IouPanel
from skyloupe.gui.annotate.item_model import ItemModel
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.editor.image_editor import ImageEditor


class ReferencePanel(IouPanel):
    def __init__(self, editor: ImageEditor, items: ItemModel, actions: Actions) -> None:
        super().__init__(tr("Reference"), actions["show_reference"], actions["references"])
        self._editor, self._items = editor, items
        editor.changed.connect(self._refresh)
        items.summaries_changed.connect(self._refresh)

    def _refresh(self) -> None:
        editor = self._editor
        self.setHidden(bool(editor.project and editor.project.blind_audit))
        available = bool(editor.project and editor.project.references)
        self.figure.setVisible(available)
        if not available:
            self.detail.setText(tr("Choose masks to compare with, by IoU."))
            return
        iou = self._items.summary(editor.item).iou if editor.document and editor.item else None
        scores = [each.iou for each in self._items.summaries.values() if each.iou is not None]
        lines = [self._why_undefined()] if iou is None else []
        if scores:
            count = len(scores)
            text = tr_n(
                "Mean {iou:.3f}, {count:,} image", "Mean {iou:.3f}, {count:,} images", count
            )
            lines.append(text.format(iou=fmean(scores), count=count))
        self.show_iou(iou, "\n".join(lines))

    def _why_undefined(self) -> str:
        editor = self._editor
        if editor.document is None:
            return tr("No image")
        if editor.reference is None:
            return tr("Unusable reference") if editor.reference_problem else tr("No reference here")
        return tr("Both are empty") if editor.annotation.has_verdict else tr("Nothing marked yet")
