"""The page that sets one method against another, in the Masks tab and in the Tracks tab."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Generic, TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import localised, tr
from skyloupe.formats.tables import Column, Table
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.common.widgets import as_tooltip, choice_box, column, label, panel, row, swatch
from skyloupe.gui.comparison.table_view import TableView
from skyloupe.reports.results import Figures
from skyloupe.reports.versus import Pairing, Versus

Result = TypeVar("Result")

_SIDE_WIDTH = 236
_MAIN_COLUMNS = 4  # the name, both scores and their difference


class VersusPage(QWidget, Generic[Result]):
    """The choice of A, B and a measure, the overall difference, and a row for each item.

    It compares only while it is in view. Subclasses implement the methods at the end.
    """

    chosen = Signal(Pairing)

    def __init__(self, item_key: str, detail: QWidget, shares: tuple[int, int], hint: str) -> None:
        """The items and `detail` divide the width by `shares`. `hint` asks for a second method."""
        super().__init__()
        self.pairing = Pairing()  # only what the user chose, so the rest follows the results
        self.a, self.b, self.measure = choice_box(), choice_box(), choice_box()
        self.summary, self.items = label(wrap=True), TableView(item_key)
        self.summary.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.summary.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.items.hides_overflow, self.items.main_columns = True, _MAIN_COLUMNS
        self.measure.setToolTip(tr("The score to compare them by"))
        self.shown = "", ""  # A and B
        self._choice: Figures = {}
        self._job, self._is_stale = LatestJob(self), False
        for box in (self.a, self.b):
            box.activated.connect(partial(self._choose_method, box is self.a))
        self.measure.activated.connect(self._choose_measure)
        self.choices = row(self.measure)
        names = (
            row(label(x, "heading"), box, grow=box) for x, box in (("A", self.a), ("B", self.b))
        )
        side = panel(
            column(*names, self.choices, self.summary, margin=6, spacing=3, grow=self.summary)
        )
        side.setFixedWidth(_SIDE_WIDTH)
        body = row(side, self.items, detail, spacing=4)
        body.setStretchFactor(self.items, shares[0])
        body.setStretchFactor(detail, shares[1])
        self._content = panel(body)
        self._invitation, self._hint = hint, label(hint, "muted")
        self._hint.setMargin(12)
        self.setLayout(column(self._hint, self._content))
        self._content.hide()

    def offer(self, colours: dict[str, str], measures: Sequence[Column]) -> None:
        """Takes new results. `colours` has each method's, by name. Choices stay if they can."""
        for box in (self.a, self.b):
            shown = box.currentText()
            box.clear()
            for name, colour in colours.items():
                box.addItem(swatch(colour), name)
            box.view().setMinimumWidth(box.view().sizeHintForColumn(0) + 24)
            box.setCurrentText(shown)
        shown = self.measure.currentText()
        self.measure.clear()
        for measure in measures:
            self.measure.addItem(localised(measure.title), measure.key)
        self.measure.setCurrentText(shown)
        if len(colours) < 2:
            self._choose(Pairing())
            self.wait(self._invitation)
        else:
            self._hint.hide()
            self._content.show()
            self._choose(self.pairing.within(list(colours), [each.key for each in measures]))
            self.refresh()

    def wait(self, reason: str) -> None:
        """Shows why there is nothing to compare, until the next `offer`."""
        self._job.cancel()
        self._is_stale = False
        self._content.hide()
        self._hint.setText(reason)
        self._hint.show()

    def refresh(self) -> None:
        self._job.cancel()
        self._is_stale = not self.isVisible()
        if not self._is_stale:
            work = self.plan(self.pairing)
            self._job.submit(
                lambda task: work(partial(task.post, self._show_progress)), self.show_result
            )

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self._is_stale:
            self.refresh()

    def show_scores(self, versus: Versus, items: Table) -> None:
        self.items.set_table(items)
        if versus.choice() != self._choice:  # and not merely scored again, after an edit
            self._choice = versus.choice()
            self.items.scrollToTop()
        self.shown = versus.a, versus.b
        for box, name in ((self.a, versus.a), (self.b, versus.b)):
            box.setCurrentText(name)
            box.setToolTip(as_tooltip(name))
        self.measure.setCurrentIndex(self.measure.findData(versus.measure.key))
        self.summary.setText(text := versus.describe())
        self.summary.setToolTip(as_tooltip(text))

    def _show_progress(self, done: int, total: int) -> None:
        text = tr("Looking for images that overlap, which count as one flight: {done:.0%}")
        self.summary.setText(text.format(done=done / total))
        self.summary.setToolTip("")

    def _choose_method(self, is_a: bool, _index: int) -> None:
        """Choosing the method that is on the other side swaps the two."""
        a, b = self.a.currentText(), self.b.currentText()
        if a == b:
            other = next((name for name in self.shown if name != a), "")
            a, b = (a, other) if is_a else (other, b)
        self.shown = a, b
        self._choose(replace(self.pairing, a=a or None, b=b or None))
        self.refresh()

    def _choose_measure(self) -> None:
        self._choose(replace(self.pairing, measure=self.measure.currentData()))
        self.refresh()

    def _choose(self, pairing: Pairing) -> None:
        self.pairing = pairing
        self.chosen.emit(pairing)

    def plan(self, pairing: Pairing) -> Callable[[OnProgress], Result]:
        """The comparison to run in the background. Only a search for overlaps has progress."""
        raise NotImplementedError

    def show_result(self, result: Result) -> None:
        raise NotImplementedError
