"""One image with the editor's tools, for the verifier to fix or to look at closely."""

from collections.abc import Iterator

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QMouseEvent

from skyloupe.core.annotation import smallest_at
from skyloupe.core.box import Box
from skyloupe.core.translation import tr
from skyloupe.features.agreement.review_entries import entries_of
from skyloupe.gui.canvas.painting import Drawable, Outline
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common import theme
from skyloupe.gui.common.widgets import ElidedLabel, button, column, label, panel, row
from skyloupe.gui.loupe.service import SamService
from skyloupe.gui.panels.contrast_bar import ContrastBar
from skyloupe.gui.panels.editor_view import EditorView
from skyloupe.gui.panels.pins import Pins
from skyloupe.gui.verifying.cells import describe, former_outlines
from skyloupe.gui.verifying.fix_editor import FixEditor

_MARGIN = 3
_PIN_RADIUS = 12


class FixView(EditorView):
    editor: FixEditor

    ended = Signal(bool)  # whether the verifier approved what they had opened
    pinned = Signal(object)  # the key of an entry, or a place

    def __init__(self, editor: FixEditor, service: SamService, actions: Actions) -> None:
        super().__init__(editor, service, actions)
        self.contrast_bar, self.pins = ContrastBar(editor), Pins(self.canvas)
        self._title, self._about = ElidedLabel(), label(kind="muted", wrap=True)
        self._done = button("", actions["finish"].trigger, "primary")
        self._send_back = button("", actions["send_back"].trigger)
        self._former: list[Drawable] = []
        self._is_pinning = False
        self._lay_out()
        actions.connect(
            {"send_back": self._begin_pinning, "local_contrast": self.contrast_bar.toggle_contrast}
        )
        actions.describe(finish=tr("Approve, and go back to the crops"))
        editor.loaded.connect(self._show_image)
        editor.item_changed.connect(self._show_image)
        self.canvas.installEventFilter(self)
        self.refresh()

    @property
    def hint(self) -> str:
        if not self.editor.document:
            return tr("{cancel} goes back to the crops")
        if self._is_pinning:
            return tr("Click the mask or the place that your note is about; {cancel} cancels")
        if self.editor.selected and not self.toolbox.tool.busy:
            return tr(
                "Drag a box round the person for a new mask; {refine} refines this one; "
                "{brush} and {eraser} paint; {delete} deletes it"
            )
        return super().hint

    def refresh(self) -> None:
        editor, instances = self.editor, self.editor.annotation.instances
        if editor.row and editor.row.is_gap and (place := editor.row.entry.place):
            instances = tuple(each for each in instances if place.overlap(each.box))
        if editor.row and editor.row.is_overview and instances:
            self._done.setText(with_keys(tr("Next image ({finish})")))
        elif instances or self.is_mask_pending:
            self._done.setText(with_keys(tr("Approve and go back ({finish})")))
        else:
            self._done.setText(with_keys(tr("Confirm that nobody is here ({finish})")))
        self._send_back.setText(with_keys(tr("Send back… ({send_back})")))
        for each in (self._done, self._send_back):
            each.setEnabled(editor.document is not None)
        super().refresh()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """While a note is being pinned, a click is for that and not for the tool."""
        if not (self._is_pinning and isinstance(event, QMouseEvent) and watched is self.canvas):
            return False
        if event.button() != Qt.MouseButton.LeftButton or event.modifiers():
            return False
        if event.type() == QEvent.Type.MouseButtonRelease:
            self._pin(*self.canvas.view.to_image(event.position().x(), event.position().y()))
        return True

    def _lay_out(self) -> None:
        tools = self._build_toolbar(("fit", "zoom_to_target", "sweep"))
        middle = column(
            tools, self.canvas, self.guideline, self.contrast_bar, spacing=0, grow=self.canvas
        )
        self._title.setProperty("kind", "key")
        back = button(tr("Back to the crops"), lambda: self._end(approved=False))
        parts = self.magnifier, self._title, self._about, self.instances
        side = panel(
            column(*parts, row(back, self._send_back), self._done, margin=8, grow=self.instances)
        )
        side.setMinimumWidth(300)
        for pane in (panel(middle), side):
            self.addWidget(pane)
        self.setStretchFactor(0, 1)
        self.setSizes([1050, 310])

    def _show_image(self) -> None:
        editor, self._is_pinning = self.editor, False
        title, *lines = describe(editor.row) if editor.row else [""]
        self._title.setText(title)
        self._about.setText("\n".join(lines)[:400])
        entries = entries_of(editor.document.start) if editor.document else []
        self._former = [outline for each in entries for outline in former_outlines(each)]
        self.pins.show(editor.document.start.send_backs if editor.document else [])
        self.canvas.show_picture(editor.display, str(editor.load_problem or ""))
        if place := self._other_focus():
            self.canvas.zoom_to(place, _MARGIN)
        self.refresh()

    def _underlays(self) -> Iterator[Drawable]:
        yield from self._former
        if self.editor.row and self.editor.row.is_gap and (place := self._other_focus()):
            yield Outline(place.rect, theme.REFERENCE, dashed=True)

    def _other_focus(self) -> Box | None:
        return self.editor.row.entry.place if self.editor.row and self.editor.document else None

    def _command_states(self) -> dict[str, object]:
        states = super()._command_states() | {"send_back": self.editor.document}
        return states | dict.fromkeys(("reopen", "rename_class", "rename_annotator"), False)

    def _cancel(self) -> None:
        if self._is_pinning:
            self._set_pinning(False)
        elif self.toolbox.tool.busy or self.editor.selected:
            super()._cancel()
        else:
            self._end(approved=False)

    def _finish(self) -> None:
        if self.editor.annotation.proposals or self.needs_outlines:
            super()._finish()  # which deals with those first
        else:
            self._end(approved=True)

    def _end(self, *, approved: bool) -> None:
        if self.may_leave():
            self.ended.emit(approved)

    def _begin_pinning(self) -> None:
        self._set_pinning(True)

    def _set_pinning(self, pinning: bool) -> None:
        self._is_pinning = pinning
        self.canvas.setCursor(
            Qt.CursorShape.PointingHandCursor if pinning else self.toolbox.tool.cursor
        )
        self.refresh()
        self.editor.said.emit(with_keys(self.hint))

    def _pin(self, x: float, y: float) -> None:
        document = self.editor.document
        if document and document.image.frame.contains(x, y):
            self._set_pinning(False)
            hit = smallest_at(document.annotation.instances, int(x), int(y))
            keys = [e.key for e in entries_of(document.start) if hit and e.instance == hit]
            self.pinned.emit(
                keys[0] if keys else document.image.frame.around([(x, y)], _PIN_RADIUS)
            )
