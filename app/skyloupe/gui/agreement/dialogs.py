"""The dialogs for a new audit, and for sending an image back."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from skyloupe.core.translation import tr, tr_in, translatable
from skyloupe.features.agreement.audit import BY_SIZE, DEFAULT_COUNT, free_name, new_seed
from skyloupe.features.comparison.layers import Layer
from skyloupe.gui.common.dialogs import FormDialog
from skyloupe.gui.common.widgets import as_menu_text, label, row
from skyloupe.project.annotators import same_annotator
from skyloupe.project.audit_record import MAX_NAME, MAX_SAMPLE
from skyloupe.project.project import Project

_AUDIT_EXPLANATION = translatable(
    "A random sample of finished images goes to a second annotator, who sees nobody else's masks "
    "until they hand it in."
)


class AuditDialog(FormDialog):
    def __init__(self, parent: QWidget, project: Project) -> None:
        super().__init__(parent, tr("New audit"), tr("Start"))
        store = project.store
        names = sorted(store.annotators(), key=lambda x: not same_annotator(x, project.annotator))
        self.annotator, self.auditor = QComboBox(), QComboBox(editable=True)
        self.annotator.addItems(names)
        self.auditor.addItems(["", *names])
        self.amount = QSpinBox(minimum=1, maximum=MAX_SAMPLE)
        self.unit, self.stratify = QComboBox(), QComboBox()
        self.unit.addItems([tr_in("after a number", "images"), tr("% of the finished images")])
        self.stratify.addItems([tr_in("stratify by", "Nothing"), tr("size"), *store.attributes])
        self._strata = None, BY_SIZE, *store.attributes
        self.seed = QSpinBox(maximum=10**9, value=new_seed())
        self.name = QLineEdit(free_name(store), maxLength=MAX_NAME)
        self.problem = label(kind="alarm", wrap=True)
        self.problem.hide()
        form = QFormLayout()
        form.addRow(tr("Check the work of"), self.annotator)
        form.addRow(tr("Second pass by"), self.auditor)
        form.addRow(tr_in("of an audit", "Sample"), row(self.amount, self.unit))
        form.addRow(tr("Stratify by"), self.stratify)
        form.addRow(tr("Seed"), self.seed)
        form.addRow(tr("Name"), self.name)
        self.lay_out(label(tr(_AUDIT_EXPLANATION), wrap=True), form, self.problem)
        self.amount.setValue(min(DEFAULT_COUNT, len(project.items)))
        self.auditor.editTextChanged.connect(
            lambda text: self.confirm.setEnabled(bool(text.strip()))
        )
        self.confirm.setEnabled(False)
        self.auditor.setFocus()

    @property
    def options(self) -> dict[str, Any]:
        """The arguments of `start_audit`."""
        amount = self.amount.value()
        return {
            "auditor": self.auditor.currentText(),
            **({"share": amount / 100} if self.unit.currentIndex() else {"count": amount}),
            "seed": self.seed.value(),
            "stratify": self._strata[self.stratify.currentIndex()],
            "name": self.name.text(),
        }


class SendBackDialog(FormDialog):
    def __init__(self, parent: QWidget, names: Mapping[Layer, str], ticked: list[Layer]) -> None:
        super().__init__(parent, tr("Send back"), tr("Send back"))
        self.note = QLineEdit(placeholderText=tr("What should they look at?"))
        self._boxes = {layer: QCheckBox(as_menu_text(name)) for layer, name in names.items()}
        for layer, box in self._boxes.items():
            box.setChecked(layer in ticked or not set(ticked) & names.keys())
            box.toggled.connect(lambda: self.confirm.setEnabled(bool(self.recipients)))
        caveat = label(tr("It does not reach anybody who works from a package."), "muted")
        self.lay_out(label(tr("Send this image back to")), *self._boxes.values(), caveat, self.note)
        self.note.setFocus()

    @property
    def recipients(self) -> list[Layer]:
        return [layer for layer, box in self._boxes.items() if box.isChecked()]
