"""The dialog that asks how to split a dataset."""

from collections.abc import Sequence

from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QSpinBox, QWidget

from skyloupe.core.translation import tr, tr_in
from skyloupe.features.datasets.splits.splitting import SplitConfig
from skyloupe.features.datasets.survey import SCENE
from skyloupe.gui.common.dialogs import FormDialog
from skyloupe.gui.common.widgets import label, row


class SplitDialog(FormDialog):
    def __init__(self, parent: QWidget, attributes: Sequence[str], has_split: bool) -> None:
        super().__init__(parent, tr("Split into train, val and test"), tr_in("dataset", "Split"))
        self.val = QSpinBox(prefix="val ", suffix="%", maximum=49, value=10)
        self.test = QSpinBox(prefix="test ", suffix="%", maximum=50, value=10)
        self.seed, self.by, self._train = QSpinBox(maximum=10**9), QComboBox(), label()
        for name in dict.fromkeys([SCENE, *attributes]):
            self.by.addItem(tr(SCENE) if name == SCENE else name, name)
        self.by_name = QCheckBox(tr("Treat names such as a_001 and a_002 as one flight"))
        self.by_name.setChecked(True)
        self.afresh = QCheckBox(tr("Split afresh: also move the images that are already placed"))
        form = QFormLayout(verticalSpacing=8)
        form.addRow(tr_in("proportion", "Shares"), row(self._train, self.val, self.test))
        form.addRow(tr("Balance by size and"), self.by)
        form.addRow(tr("Seed"), self.seed)
        explanation = tr(
            "Frames of one flight, overlapping shots and copies stay together. With too few "
            "flights, one is cut into stretches, and the shots between them are excluded. Each "
            "image gets the attribute “split”, which you can change by hand."
        )
        self.lay_out(label(explanation, wrap=True), form, self.by_name, self.afresh)
        self.afresh.setVisible(has_split)
        for share in (self.val, self.test):
            share.valueChanged.connect(self._show_rest)
        self._show_rest()

    @property
    def config(self) -> SplitConfig:
        return SplitConfig(
            shares=f"{self._rest}/{self.val.value()}/{self.test.value()}",
            seed=self.seed.value(),
            by=self.by.currentData(),
            by_name=self.by_name.isChecked(),
            afresh=self.afresh.isChecked(),
        )

    @property
    def _rest(self) -> int:
        return 100 - self.val.value() - self.test.value()

    def _show_rest(self) -> None:
        self._train.setText(f"train {self._rest}%")
