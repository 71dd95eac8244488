"""The picture's instances and proposals, their class, and what can be done to them."""

from PySide6.QtCore import QItemSelection, QItemSelectionModel, Qt
from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QComboBox, QListView, QSizePolicy, QWidget

from skyloupe.core import edits
from skyloupe.core.annotation import Instance, Source
from skyloupe.core.translation import tr
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common import theme
from skyloupe.gui.common.widgets import HintedList, button, column, label, row, swatch, tool_button
from skyloupe.gui.editor.picture_editor import PictureEditor

_BUTTONS = ("refine", "fill_holes", "remove_specks", "merge", "delete")


class InstancePanel(QWidget):
    def __init__(self, editor: PictureEditor, actions: Actions) -> None:
        super().__init__()
        self._editor = editor
        self._listed: tuple[Instance, ...] = ()
        self._state: object = None
        self._syncing = False
        self._model = QStandardItemModel(self)
        self.view = HintedList(tr("Nothing is marked yet.\nClick an object with the Points tool."))
        self.view.setModel(self._model)
        self.view.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.view.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.view.setMinimumHeight(64)
        self.classes = QComboBox()
        self.classes.setToolTip(tr("The class of the selection, and of new instances"))
        self.classes.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.classes.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        heading = row(
            label(tr("Instances"), "heading"), self.classes, tool_button(actions["add_class"])
        )
        heading.setStretch(1, 1)
        buttons = row(
            *(tool_button(actions[name], text_below=True) for name in _BUTTONS), spacing=0
        )
        self._outline = button("", actions["outline_boxes"].trigger)
        self.setLayout(column(heading, self.view, self._outline, buttons, spacing=4))

        self.view.selectionModel().selectionChanged.connect(self._select)
        self.view.doubleClicked.connect(actions["zoom_to_target"].trigger)
        self.classes.textActivated.connect(self.set_class)
        editor.changed.connect(self._refresh)
        self._outline.hide()

    def set_class(self, name: str) -> None:
        self._editor.class_name = name
        self._editor.edit_selected(
            tr("change class"), lambda old, ids: edits.set_class(old, ids, name)
        )

    def _select(self) -> None:
        if self._syncing:
            return
        chosen = [self._listed[x.row()] for x in self.view.selectionModel().selectedRows()]
        if proposals := [x for x in chosen if x in self._editor.annotation.proposals]:
            self._editor.select_proposal(proposals[0])
        else:
            self._editor.select(each.id for each in chosen)

    def _refresh(self) -> None:
        editor, selected = self._editor, self._editor.selected
        self._syncing = True
        listed = editor.annotation.objects + editor.annotation.proposals
        if (state := (listed, len(editor.annotation.proposals))) != self._state:
            self._listed, self._state = listed, state
            self._model.setRowCount(len(listed))
            for index, instance in enumerate(listed):
                self._model.setItem(index, self._entry(instance))
        selection = QItemSelection()
        for index, instance in enumerate(listed):
            if instance in selected or (not selected and instance == editor.proposal):
                selection.select(self._model.index(index, 0), self._model.index(index, 0))
                self.view.scrollTo(self._model.index(index, 0))
        flags = QItemSelectionModel.SelectionFlag.ClearAndSelect
        self.view.selectionModel().select(selection, flags)
        self._syncing = False
        boxes = sum(each.origin.source is Source.IMPORT for each in editor.annotation.boxes)
        text = tr("Outline the boxes: {count:,} ({key})")
        self._outline.setText(text.format(count=boxes, key=with_keys("{outline_boxes}")))
        # Otherwise it is the main button.
        self._outline.setVisible(bool(boxes and editor.annotation.instances))
        if editor.classes != [self.classes.itemText(x) for x in range(self.classes.count())]:
            self.classes.clear()
            self.classes.addItems(editor.classes)
        self.classes.setCurrentText(selected[0].class_name if selected else editor.class_name)

    def _entry(self, instance: Instance) -> QStandardItem:
        editor, source = self._editor, instance.origin.source
        is_proposal = instance in editor.annotation.proposals
        if is_proposal:
            state = tr("proposal")
        elif instance.mask:
            state = {
                Source.SAM: "SAM",
                Source.PROPOSAL: tr("model"),
                Source.BRUSH: tr("brush"),
                Source.POLYGON: tr("polygon"),
                Source.IMPORT: tr("import"),
            }[source]
        elif instance.is_keyframe or source is Source.IMPORT:
            state = tr("box")
        else:
            state = tr("interpolated")
        width, height = instance.bounds[2:]
        size = f"{instance.mask.area:,}" if instance.mask else f"{width:.0f} × {height:.0f}"
        number = editor.number_of(instance) or "?"
        entry = QStandardItem(f"{number}  {instance.class_name} · {size} px · {state}")
        entry.setIcon(swatch(theme.PROPOSAL if is_proposal else editor.colour_of(instance)))
        return entry
