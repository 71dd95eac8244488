"""Chooses the measures that a paper's table shows."""

from collections.abc import Collection, Sequence

from PySide6.QtWidgets import QCheckBox, QDialog, QGridLayout, QWidget

from skyloupe.core.translation import localised, tr
from skyloupe.formats.tables import Column
from skyloupe.gui.common.dialogs import confirm_buttons
from skyloupe.gui.common.widgets import STRETCH, as_tooltip, choice_box, column, label, row

_ROWS = 4


class ColumnsDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        columns: Sequence[Column],
        chosen: Collection[str],
        by_attribute: Sequence[Column] = (),
    ) -> None:
        """`by_attribute` has the choices for the table by attribute, if there is one."""
        super().__init__(parent)
        self.setWindowTitle(tr("Measures"))
        buttons, self.apply = confirm_buttons(self, tr("Apply"))
        self.boxes = {x.key: QCheckBox(localised(x.title)) for x in columns}
        grid = QGridLayout()
        for index, each in enumerate(columns):
            box = self.boxes[each.key]
            box.setChecked(each.key in chosen)
            box.setToolTip(as_tooltip(localised(each.hint)))
            box.toggled.connect(lambda: self.apply.setEnabled(bool(self.chosen)))
            grid.addWidget(box, index % _ROWS, index // _ROWS)
        self.by_attribute = choice_box()
        for each in by_attribute:
            self.by_attribute.addItem(localised(each.title), each.key)
        more = [row(label(tr("By attribute")), self.by_attribute, STRETCH)] if by_attribute else []
        self.setLayout(column(grid, *more, buttons, margin=12, spacing=12))

    @property
    def chosen(self) -> list[str]:
        return [key for key, box in self.boxes.items() if box.isChecked()]
