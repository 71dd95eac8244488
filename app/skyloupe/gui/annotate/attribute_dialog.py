"""Asks for an attribute, its value, and the images that get it."""

from collections.abc import Mapping, Sequence

from PySide6.QtWidgets import (
    QButtonGroup,
    QComboBox,
    QCompleter,
    QFormLayout,
    QRadioButton,
    QWidget,
)

from skyloupe.core.translation import tr, tr_in, tr_n
from skyloupe.gui.annotate.item_model import ItemModel
from skyloupe.gui.common.dialogs import FormDialog
from skyloupe.gui.common.widgets import as_menu_text, column, label
from skyloupe.media.folders import fold
from skyloupe.project.flights import FLIGHT


class AttributeDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        model: ItemModel,
        names: Sequence[str],
        scopes: Mapping[str, Sequence[str]],
        *,
        for_flight: bool,
    ) -> None:
        """`scopes` are the sets of images to choose from, by their wording. The first is chosen."""
        title = tr("Make one flight") if for_flight else tr("Set an attribute for many images")
        super().__init__(parent, title, "")
        self._model, self._names, self._scopes = model, names, list(scopes.values())
        self._name, self._value = QComboBox(editable=True), QComboBox(editable=True)
        self._name.addItems([FLIGHT] if for_flight else names)
        self._choices, self._remark = QButtonGroup(self), label(kind="muted", wrap=True)
        for index, text in enumerate(scopes):
            self._choices.addButton(QRadioButton(as_menu_text(text)), index)
        self._choices.button(0).setChecked(True)
        self._remark.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        form = QFormLayout()
        if for_flight:
            text = tr(
                "The images of a flight follow one another and show the same people, so masks can "
                "be carried through them. This sets their attribute “flight”."
            )
            form.addRow(label(text, wrap=True))
        else:
            form.addRow(tr("Attribute"), self._name)
        form.addRow(tr("Flight's name") if for_flight else tr("Value"), self._value)
        form.addRow(tr_in("which images", "For"), column(*self._choices.buttons(), spacing=4))
        self.lay_out(form, self._remark)
        for field in (self._name, self._value):
            field.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
            field.setCompleter(QCompleter(field))  # an empty one, or “a 1” would become “a 10”
            field.setSizeAdjustPolicy(field.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._name.editTextChanged.connect(self._offer_values)
        self._value.editTextChanged.connect(self._refresh)
        self._choices.idClicked.connect(self._refresh)
        self._offer_values()
        self._value.setFocus()

    @property
    def name(self) -> str:
        """In the spelling that the project already has, if it has one."""
        typed = self._name.currentText().strip()
        return next((each for each in self._names if fold(each) == fold(typed)), typed)

    @property
    def value(self) -> str:
        return self._value.currentText().strip()

    @property
    def items(self) -> Sequence[str]:
        return self._scopes[self._choices.checkedId()]

    def _offer_values(self) -> None:
        self._value.clear()
        self._value.addItems(self._model.values_of(self.name))
        self._refresh()

    def _refresh(self) -> None:
        name, value, count = self.name, self.value, len(self.items)
        present = (self._model.summary(item).attributes.get(name) for item in self.items)
        replaced = sum(each not in (None, value) for each in present)
        if value or not replaced:
            verb = tr_n("Set for {count:,} image", "Set for {count:,} images", count)
            remark = tr_n(
                "{count:,} of them has another value, which is replaced.",
                "{count:,} of them have another value, which is replaced.",
                replaced,
            )
        else:
            verb = tr_n("Remove from {count:,} image", "Remove from {count:,} images", replaced)
            remark, count = tr("Type a value. With none, the attribute is removed."), replaced
        self._remark.setText(remark.format(count=replaced) if replaced else "")
        self.confirm.setText(verb.format(count=count))
        self.confirm.setEnabled(bool(name and (value or replaced)))
