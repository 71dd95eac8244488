"""Under the video while there are proposals: which they are, and the verdicts on them."""

from PySide6.QtWidgets import QFrame

from skyloupe.core.translation import tr_n
from skyloupe.gui.common.widgets import ElidedLabel, button, row
from skyloupe.gui.tracking.carrying import CarryController, describe_stretches


class ProposalBar(QFrame):
    def __init__(self, carrying: CarryController) -> None:
        super().__init__()
        self._carrying, self.text = carrying, ElidedLabel()
        self._stop = button("Stop", carrying.stop)
        self._verdicts = [
            button("Accept to here", carrying.accept_seen),
            button("Accept all", carrying.accept_all),
            button("Discard", carrying.discard),
        ]
        layout = row(self.text, self._stop, *self._verdicts, margin=4)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.setProperty("kind", "good news")
        for signal in (carrying.editor.changed, carrying.changed):
            signal.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        carrying, proposed = self._carrying, self._carrying.proposed
        self.setVisible(bool(proposed or carrying.running))
        self._stop.setVisible(carrying.running is not None)
        for verdict in self._verdicts[1:]:
            verdict.setEnabled(bool(proposed))
        self._verdicts[0].setEnabled(
            bool(proposed) and min(proposed) <= carrying.editor.player.frame
        )
        state = "Carrying…" if carrying.running else carrying.reason
        text = tr_n("A proposal on frame {frames}.", "Proposals on frames {frames}.", len(proposed))
        listed = text.format(frames=describe_stretches(proposed)) if proposed else ""
        self.text.setText(f"{listed} {state}".strip())
