"""The bar above the verifier's crops: which of them are shown, and how far the check has come."""

from collections.abc import Collection

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QProgressBar, QWidget

from skyloupe.core.translation import tr, tr_n
from skyloupe.features.check.review_list import RowFilter, Show
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.widgets import ElidedLabel, button, choice_box, label, row
from skyloupe.gui.verifying.loader import ReviewLoader


class FilterBar(QWidget):
    chosen = Signal()

    def __init__(self, loader: ReviewLoader, actions: Actions) -> None:
        super().__init__()
        self._loader = loader
        self._given: dict[str, frozenset[str]] = {}  # images that another tab has asked for
        self._places: dict[str, Collection[str]] = {}
        self.kind = choice_box(
            tr("Masks to verify"),
            tr("Doubtful masks"),
            tr("Empty images"),
            tr("Images with masks"),
            tr("Sent back"),
            tr("Changed by a verifier"),
            tr("Everything"),
        )
        self.flight, self.annotator = choice_box(), choice_box()
        for box in (self.kind, self.flight, self.annotator):
            box.setMinimumContentsLength(14)
            box.activated.connect(lambda _: self.chosen.emit())
        self.progress, self._bar = ElidedLabel(), QProgressBar(textVisible=False)
        self._bar.setFixedSize(80, 6)
        self._pause = button("", lambda: loader.set_paused(not loader.is_paused))
        self._sort = button("", actions["refresh"].trigger)
        self._sort.setToolTip(tr("Puts the most doubtful first, and hides what is decided"))
        self._sort.setStyleSheet("QPushButton { padding: 3px 8px; }")  # the same when it is urged
        self._sort.setFixedHeight(self.kind.sizeHint().height())
        sizes = [button("–", actions["zoom_out"].trigger), button("+", actions["zoom_in"].trigger)]
        for each, name in zip(sizes, (tr("Smaller crops"), tr("Larger crops")), strict=True):
            each.setFixedWidth(28)
            each.setToolTip(name)
        choices = label(tr("Show"), "muted"), self.kind, self.flight, self.annotator
        checking = self.progress, self._bar, self._pause, self._sort
        self.setLayout(
            row(*choices, *checking, label(tr("Size"), "muted"), *sizes, grow=self.progress)
        )
        self.progress.setContentsMargins(8, 0, 0, 0)
        loader.replaced.connect(self._reset)
        loader.changed.connect(self._list_choices)
        for signal in (loader.progressed, loader.service.progressed):
            signal.connect(self._show_check)
        self._list_choices()

    @property
    def filter(self) -> RowFilter:
        items = self._places[self.flight.currentText()] if self.flight.currentIndex() else None
        name = self.annotator.currentText() if self.annotator.currentIndex() else None
        show = list(Show)[self.kind.currentIndex()]
        return RowFilter(show, None if items is None else frozenset(items), name)

    def choose_items(self, items: Collection[str], title: str, show: Show) -> None:
        self._given = {title: frozenset(items)} if items else {}
        self._list_choices()
        self.flight.setCurrentIndex(1 if items else 0)
        self.annotator.setCurrentIndex(0)
        self.choose_kind(show)

    def choose_kind(self, show: Show) -> None:
        self.kind.setCurrentIndex(list(Show).index(show))
        self.chosen.emit()

    def urge_sorting(self, count: int) -> None:
        """Makes the button stand out while this many doubtful masks are not at the front."""
        text = (
            tr("Doubtful first: {{count:,}} ({refresh})") if count else tr("Sort again ({refresh})")
        )
        self._sort.setText(with_keys(text).format(count=count))
        self._sort.setProperty("kind", "primary" if count else "")
        self._sort.style().polish(self._sort)

    def _list_choices(self) -> None:
        loader, project = self._loader, self._loader.project
        flights = {x.title: x.items for x in project.flights.known} if project else {}
        self._places = {**self._given, **flights, **self._given}
        names = {x.annotator for x in loader.review.states.values() if x.annotator}
        _fill(self.flight, [tr("All flights"), *self._places])
        _fill(self.annotator, [tr("All annotators"), *sorted(names)])
        self._show_check()

    def _show_check(self) -> None:
        loader, review = self._loader, self._loader.review
        total = len(review.to_check) if loader.is_loaded else 0
        left = total and len(review.to_check - review.checked)
        self._bar.setRange(0, total)
        self._bar.setValue(total - left)
        for part in (self._bar, self._pause):
            part.setVisible(bool(left and loader.service.sam))
        self._pause.setText(tr("Resume") if loader.is_paused else tr("Pause"))
        self.progress.setText(self._describe_check(total, left))
        self.progress.setToolTip(self.progress.text())

    def _describe_check(self, total: int, left: int) -> str:
        loader, service = self._loader, self._loader.service
        count = loader.review.tally.open[Show.DOUBTFUL]
        found = tr_n("{count:,} doubtful mask", "{count:,} doubtful masks", count).format(
            count=count
        )
        if not left:
            return found if total else ""
        if service.problem:
            return tr("Not sorted by doubt, since SAM is unavailable")
        if not service.sam:
            return tr("The check for doubtful masks waits for SAM…")
        text = tr("Checked {done:,} of {total:,} images: {found}")
        return text.format(done=total - left, total=total, found=found)

    def _reset(self) -> None:
        self._given = {}
        for box in (self.kind, self.flight, self.annotator):
            box.setCurrentIndex(0)
        self._list_choices()


def _fill(box: QComboBox, texts: list[str]) -> None:
    if texts != [box.itemText(index) for index in range(box.count())]:
        current = box.currentText()
        box.clear()
        box.addItems(texts)
        box.setCurrentIndex(texts.index(current) if current in texts else 0)
