"""The bar that chooses how the Masks tab shows a map."""

from PySide6.QtGui import QActionGroup

from skyloupe.core.translation import tr
from skyloupe.features.mask_eval.images import THRESHOLD
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.widgets import STRETCH, label, panel, row, slider, tool_bar
from skyloupe.gui.mask_eval.panes import describe_threshold


class ViewBar:
    def __init__(self, actions: Actions) -> None:
        self.widget = tool_bar()
        views = QActionGroup(self.widget)
        for name in ("errors", "heat_map"):
            views.addAction(actions[name])
        actions["errors"].setChecked(True)
        actions.add_to(self.widget, ["errors", "heat_map"], ["side_by_side"])
        self.widget.addSeparator()
        self.threshold, text = slider(0, 254, tr("Threshold")), label()
        self.threshold.setFixedWidth(220)
        self.threshold.setToolTip(tr("For the view only. The tables stay at 0.5."))
        self.threshold.valueChanged.connect(lambda level: text.setText(describe_threshold(level)))
        self.threshold.setValue(THRESHOLD)
        parts = label(tr("Threshold"), "muted"), self.threshold, text
        self.widget.addWidget(panel(row(*parts, STRETCH, margin=8)))
