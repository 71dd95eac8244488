"""Above the video: its title, and the verdicts on its proposals while it has any."""

from PySide6.QtWidgets import QFrame, QWidget

from skyloupe.core.translation import tr, tr_n
from skyloupe.gui.common.widgets import ElidedLabel, button, row
from skyloupe.gui.tracking.carrying import CarryController, describe_stretches


class ProposalBar(QFrame):
    """It keeps its height, so that the picture does not move under the user's hand."""

    def __init__(self, carrying: CarryController, title: QWidget) -> None:
        super().__init__()
        self._carrying, self._title, self.text = carrying, title, ElidedLabel()
        self._stop = button(tr("Stop"), carrying.stop)
        self._verdicts = [
            button(tr("Accept to here"), carrying.accept_seen),
            button(tr("Accept all"), carrying.accept_all),
            button(tr("Discard"), carrying.discard),
        ]
        self.setLayout(layout := row(title, self.text, self._stop, *self._verdicts))
        layout.setContentsMargins(8, 1, 4, 1)
        for index in (0, 1):
            layout.setStretch(index, 1)
        self.setFixedHeight(self._stop.sizeHint().height() + 2)
        for signal in (carrying.editor.changed, carrying.changed):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        carrying, proposed = self._carrying, self._carrying.proposed
        is_shown = bool(proposed or carrying.running)
        if self.property("kind") != (kind := "good news" * is_shown):
            self.setProperty("kind", kind)
            self.style().polish(self)
        self._title.setVisible(not is_shown)
        self._stop.setVisible(carrying.running is not None)
        for part in (self.text, *self._verdicts):
            part.setVisible(is_shown)
            part.setEnabled(part is self.text or bool(proposed))
        self._verdicts[0].setEnabled(
            bool(proposed) and min(proposed) <= carrying.editor.player.frame
        )
        state = tr("Carrying…") if carrying.running else carrying.reason
        text = tr_n("A proposal on frame {frames}.", "Proposals on frames {frames}.", len(proposed))
        listed = text.format(frames=describe_stretches(proposed)) if proposed else ""
        self.text.setText(f"{listed} {state}".strip())
