"""The panel of images: search, filter, flights, selection and progress."""

from collections.abc import Callable

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QMouseEvent, QShowEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QComboBox,
    QLineEdit,
    QProgressBar,
    QSizePolicy,
    QWidget,
)

from skyloupe.core.progress import with_progress
from skyloupe.core.translation import tr
from skyloupe.features.team.team import Share
from skyloupe.gui.annotate.item_model import ALL_IMAGES, FILTERS, QUEUE, ItemModel
from skyloupe.gui.annotate.item_rows import ROW_HEIGHT, RowDelegate
from skyloupe.gui.common.catch_up import CatchUp
from skyloupe.gui.common.jobs import Task
from skyloupe.gui.common.widgets import HintedList, column, label, row
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.project.flights import Flight
from skyloupe.project.project import Summary
from skyloupe.project.store_watcher import StoreChanges
from skyloupe.project.stored_files import ITEMS

_Flag = QItemSelectionModel.SelectionFlag


class ItemList(QWidget):
    selection_changed = Signal()
    queue_done = Signal()

    def __init__(self, editor: ImageEditor) -> None:
        super().__init__()
        self._editor = editor
        self.model = ItemModel(self)
        self.search = QLineEdit(placeholderText=tr("Search names"), clearButtonEnabled=True)
        self.filter, self.order = QComboBox(), QComboBox()
        for name in FILTERS:
            self.filter.addItem(tr(name), name)
        self.order.addItems([tr("By name"), tr("Worst IoU")])
        self.view = _View(self.model)
        self.progress, self._bar = label(kind="muted"), QProgressBar(textVisible=False)
        self._bar.setFixedHeight(5)
        self.sample_only = QCheckBox(tr("Only the audit's sample"))
        self.sample_only.setChecked(True)
        self.sample_only.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.sample_only.toggled.connect(self._arrange)
        choices = column(row(self.filter, self.order), self.sample_only)
        self.found_layout = label(kind="muted", wrap=True)
        self.found_layout.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.found_layout.hide()
        self._below = column()
        below = self._below, self._bar, self.progress, self.found_layout
        self.setLayout(column(self.search, choices, self.view, *below, margin=8))

        self._scrolled = QTimer(self, singleShot=True, interval=60)
        self._scrolled.timeout.connect(self._load_thumbnails)
        scroll_bar = self.view.verticalScrollBar()
        relaid = self.model.modelReset, self.model.rowsInserted, self.model.rowsRemoved
        for signal in (scroll_bar.valueChanged, scroll_bar.rangeChanged, *relaid):
            signal.connect(lambda *_: self._scrolled.start())
        self.search.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.search.textChanged.connect(self._arrange)
        for choice in (self.filter, self.order):
            choice.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            choice.activated.connect(self._arrange)
        self.view.chosen.connect(self._open)
        self.model.modelReset.connect(self._mark_current)
        for signal in (self.view.selectionModel().selectionChanged, *relaid):
            signal.connect(self.selection_changed)
        self.model.summaries_changed.connect(self._show_progress)
        for signal in (self.model.summaries_changed, self.model.thumbnail_arrived):
            signal.connect(lambda: self.view.viewport().update())
        editor.project_changed.connect(self._load_project)
        editor.listed_again.connect(self._load_project)
        editor.item_changed.connect(self._reveal_current)
        self.model.flights_changed.connect(self._reveal_current)
        editor.changed.connect(self._follow_editor)
        editor.changed_elsewhere.connect(self._summarise)
        self._catch_up = CatchUp(self, self._plan_summaries, self._show_summaries)
        editor.files_changed.connect(self._follow_files)

    @property
    def selected(self) -> list[str]:
        """The selected images, in the list's order. A collapsed flight stands for its own."""
        model, items = self.model, list[str]()
        ranges = self.view.selectionModel().selection().toList()
        for top, bottom in sorted((each.top(), each.bottom()) for each in ranges):
            for line in model.lines[top : bottom + 1]:
                if isinstance(line, str):
                    items.append(line)
                elif not model.is_expanded(line):
                    items += model.rows_of(line)
        return items

    def add_below(self, widget: QWidget) -> None:
        self._below.addWidget(widget)

    def set_share(self, share: Share) -> None:
        """Offers the queue as the first filter, for as long as the share has any image."""
        had_queue, self.model.share = bool(self.model.share.items), share
        if share.items and not had_queue:
            self.filter.insertItem(0, tr(QUEUE), QUEUE)
        elif had_queue and not share.items:
            self.filter.removeItem(0)
        if self.model.is_queue:
            self._arrange()

    def choose_queue(self, is_chosen: bool) -> None:
        if is_chosen != self.model.is_queue:
            self.filter.setCurrentText(tr(QUEUE if is_chosen else ALL_IMAGES))
            self._arrange()
            self._reveal_current()

    def step_in_queue(self) -> None:
        """Goes on from an image that has just been finished, and may still wait for SAM."""
        summaries = (self.model.summary(x) for x in self.model.items if x != self._editor.item)
        if all(each.status.finished for each in summaries):
            self.queue_done.emit()
        else:
            self.step(1, unfinished=True)

    def step(self, direction: int, *, unfinished: bool = False) -> bool:
        """Opens the next listed image, if there is one. The search for unfinished ones wraps."""
        rows, item = self.model.rows[::direction], self._editor.item
        start = rows.index(item) + 1 if item in rows else 0
        ahead = rows[start:]
        if unfinished:
            others = ahead + rows[: max(0, start - 1)]
            ahead = [each for each in others if not self.model.summary(each).status.finished]
        if ahead:
            self._editor.go_to(ahead[0])
        elif unfinished:
            self._editor.said.emit(tr("No other listed image is unfinished"))
        elif direction > 0:
            self._editor.said.emit(tr("This is the last image"))
        else:
            self._editor.said.emit(tr("This is the first image"))
        return bool(ahead)

    def _load_project(self) -> None:
        if project := self._editor.project:
            self.sample_only.setVisible(project.blind_audit is not None)
            self.found_layout.setText(tr("Layout: {layout}.").format(layout=project.layout))
            self.found_layout.setVisible(bool(project.layout))
            self._catch_up.clear()
            self.model.set_project(project)

    def _arrange(self) -> None:
        worst_first = self.order.currentIndex() == 1
        self.model.sample_only = self.sample_only.isChecked()
        self.model.arrange(self.search.text(), self.filter.currentData(), worst_first)
        self._show_progress()

    def showEvent(self, event: QShowEvent) -> None:
        """A verdict in another tab may have sent an image back."""
        for item, summary in list(self.model.summaries.items()):
            document = self._editor.project and self._editor.project.open_document(item)
            if document and document.annotation.status is not summary.status:
                self._summarise(item)

    def _open(self, item: str) -> None:
        self.search.clearFocus()  # or it would take the keys that are meant for the image
        if item != self._editor.item:
            self._editor.go_to(item)

    def _reveal_current(self) -> None:
        if flight := self.model.flights.of(self._editor.item or ""):
            self.model.set_expanded(flight, True)
        self._mark_current()

    def _mark_current(self) -> None:
        if self._editor.item in self.model.lines:
            index = self.model.index(self.model.lines.index(self._editor.item))
            self.view.selectionModel().setCurrentIndex(index, _Flag.ClearAndSelect)

    def _follow_editor(self) -> None:
        editor = self._editor
        if editor.document:
            self.model.set_summary(editor.document.item, editor.summary)
        elif editor.load_problem and editor.item:
            summary = self.model.summary(editor.item).with_problem(editor.load_problem)
            self.model.set_summary(editor.item, summary)

    def _summarise(self, item: str) -> None:
        if self._editor.project:
            self.model.set_summary(item, self._editor.project.summarise(item))

    def _follow_files(self, changes: StoreChanges) -> None:
        if project := self._editor.project:
            shown = ITEMS, *project.store.folders_of(project.annotator)
            self._catch_up.add(x.item for x in changes.files if x.folder in shown or x.is_copy)

    def _plan_summaries(self, items: set[str]) -> Callable[[Task], dict[str, Summary]] | None:
        if project := self._editor.project:
            listed = items.intersection(project.items)
            return lambda task: {x: project.summarise(x) for x in with_progress(listed, task.watch)}
        return None

    def _show_summaries(self, _: set[str], summaries: dict[str, Summary]) -> None:
        """The editor is ahead of the files for the image on screen, and for unsaved ones."""
        assert self._editor.project
        ahead = {self._editor.item, *(each.item for each in self._editor.project.unsaved)}
        self.model.set_summaries({x: y for x, y in summaries.items() if x not in ahead})

    def _show_progress(self) -> None:
        total, finished = len(self.model.items), self.model.count_finished(self.model.items)
        self._bar.setRange(0, max(total, 1))
        self._bar.setValue(finished)
        text = tr("{finished:,} of {total:,} finished")
        if not self.model.surveyed:
            text = tr("{finished:,} of {total:,} finished, counting…")
        self.progress.setText(text.format(finished=finished, total=total))

    def _load_thumbnails(self) -> None:
        first = self.view.verticalScrollBar().value()
        tallest = self.screen().size().height() // ROW_HEIGHT
        lines = self.model.lines[first : first + tallest + 1]
        self.model.load_thumbnails(line for line in lines if isinstance(line, str))


class _View(HintedList):
    """A click opens an image or folds a flight. With Shift or Ctrl, it only selects.

    Qt's own handling would start a range at the last click, and not at the open image.
    """

    chosen = Signal(str)  # an image, by a plain click

    def __init__(self, model: ItemModel) -> None:
        super().__init__(tr("No image matches.\nChange the search or the filter."))
        self._model = model
        self.setModel(model)
        self.setItemDelegate(RowDelegate(model))
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)

    def line_at(self, point: QPoint) -> str | Flight | None:
        index = self.indexAt(point)
        return self._model.lines[index.row()] if index.isValid() else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index, selection = self.indexAt(event.position().toPoint()), self.selectionModel()
        if not index.isValid():
            return
        line, modifiers = self._model.lines[index.row()], event.modifiers()
        if event.button() != Qt.MouseButton.LeftButton:
            if isinstance(line, str) and not selection.isSelected(index):  # for the menu
                selection.setCurrentIndex(index, _Flag.ClearAndSelect)
        elif modifiers & Qt.KeyboardModifier.ShiftModifier and self.currentIndex().isValid():
            selection.select(QItemSelection(self.currentIndex(), index), _Flag.ClearAndSelect)
        elif modifiers & Qt.KeyboardModifier.ControlModifier:
            selection.setCurrentIndex(index, _Flag.Toggle)
        elif isinstance(line, Flight):
            self._model.set_expanded(line, not self._model.is_expanded(line))
            self.viewport().update()
        else:
            selection.setCurrentIndex(index, _Flag.ClearAndSelect)
            self.chosen.emit(line)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """A drag selects nothing, since lines may have moved under the pointer since the press."""

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        """The press has done all."""
