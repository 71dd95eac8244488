"""The verifier's grid of crops, and the verdicts that can be given in it."""

from collections.abc import Callable, Sequence
from itertools import dropwhile, islice

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QPushButton, QWidget

from skyloupe.core.translation import tr, tr_n
from skyloupe.features.agreement.review_entries import EntryState
from skyloupe.features.check.review_list import Row, Show
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.widgets import ElidedLabel, button, column, row
from skyloupe.gui.crops.cells import Cell
from skyloupe.gui.crops.grid import CropGrid
from skyloupe.gui.verifying.cells import cell_of
from skyloupe.gui.verifying.filter_bar import FilterBar
from skyloupe.gui.verifying.loader import ReviewLoader
from skyloupe.gui.verifying.missed_search import MissedBar, MissedSearch
from skyloupe.gui.verifying.summary import describe_progress, empty_hint
from skyloupe.gui.verifying.verdicts import VerdictSteps

_SIDE, _WHOLE_IMAGE_SIDE, _WHOLE_IMAGE_ASPECT = 112, 240, 16 / 9
_AHEAD = 400  # cells beyond those that were seen. To make them all at once would freeze the window
_SETTLE_MS = 300  # a second press by mistake must not approve a page that has only just appeared
_RESORTED_MS = 2000  # nor a press that was meant for the page as it was before the check ended


class CropView(QWidget):
    opened = Signal(Row)
    send_back_wanted = Signal(list)  # of rows
    said = Signal(str)
    refreshed = Signal()

    def __init__(
        self, loader: ReviewLoader, missed: MissedSearch, steps: VerdictSteps, actions: Actions
    ) -> None:
        super().__init__()
        self._loader, self._steps, self._actions = loader, steps, actions
        self.filters = FilterBar(loader, actions)
        self.missed = MissedBar(missed, actions)
        self.grid = CropGrid("", side=_SIDE, caption_lines=2)
        self.summary = ElidedLabel()
        self._cells: dict[Row, Cell] = {}
        self._rows: dict[object, Row] = {}
        self._shows_images = False
        self._settling = QTimer(self, interval=_SETTLE_MS, singleShot=True)
        self._resorted = QTimer(self, interval=_RESORTED_MS, singleShot=True)
        self._buttons = {
            name: button("", actions[name].trigger, "primary" if name == "accept" else "")
            for name in ("redraw", "delete", "send_back", "dismiss_doubt", "withdraw", "accept")
        }
        self._buttons["accept"].setMinimumWidth(190)
        bottom = row(self.summary, *self._buttons.values(), grow=self.summary)
        self.setLayout(
            column(self.filters, self.missed, self.grid, bottom, margin=6, grow=self.grid)
        )
        self._connect()
        self._show_rows()

    @property
    def selected(self) -> list[Row]:
        return [row for row in self._rows_of(self.grid.selected) if not row.is_gone]

    @property
    def to_approve(self) -> list[Row]:
        """What the key would approve: the selection, or else the page, as far as it was seen.

        To approve a gap says that nobody is there, so gaps take a press of their own.
        """
        rows = self._seen_and_open
        return [x for x in rows if not x.is_gap] or rows

    @property
    def _seen_and_open(self) -> list[Row]:
        grid = self.grid
        if selected := grid.selected:
            return [x for x in self._rows_of(list(filter(grid.was_drawn, selected))) if x.is_open]
        return [x for x in self._rows_of(grid.drawn) if x.is_open] if self.is_settled else []

    @property
    def has_only_gaps(self) -> bool:
        """Whether the key would say that nobody is there."""
        return any(each.is_gap for each in self.to_approve)

    @property
    def is_settled(self) -> bool:
        """Whether the page has stood still for long enough to have been seen."""
        return not (self._settling.isActive() or self._resorted.isActive())

    @property
    def is_untouched(self) -> bool:
        """Whether the verifier has yet to scroll, select or decide anything in this list."""
        is_at_top = not (self.grid.verticalScrollBar().value() or self.grid.selected)
        return is_at_top and all(x.is_open or not _takes_verdict(x) for x in self._rows.values())

    def refresh(self) -> None:
        self.filters.urge_sorting(self._late_doubts)
        selected, count = self.selected, len(self.to_approve)
        if self.has_only_gaps:
            approve = tr("Nobody is there: {count:,}")
        elif selected:
            approve = tr_n("Approve {count:,} selected", "Approve {count:,} selected", count)
        else:
            approve = tr("Approve the page: {count:,}") if count else tr("Approve the page")
        select_first = tr("First click a crop.")
        states: dict[str, tuple[str, object, str]] = {
            "redraw": (tr("Fix"), selected, select_first),
            "delete": (tr("Delete"), self._chosen(_has_mask), tr("First click a mask.")),
            "send_back": (tr("Send back…"), self._chosen(_takes_verdict), select_first),
            "dismiss_doubt": (
                tr("Dismiss doubt"),
                self._chosen(lambda x: x.is_doubtful),
                tr("First click a doubtful mask."),
            ),
            "withdraw": (
                tr("Withdraw"),
                self._chosen(_has_verdict),
                tr("First click a crop that has a verdict."),
            ),
            "accept": (approve.format(count=count), count, tr("No open crop is shown here.")),
        }
        for name, (text, is_enabled, reason) in states.items():
            _set_state(
                self._buttons[name], f"{text} ({with_keys(f'{{{name}}}')})", is_enabled, reason
            )
        undo, redo = (self._steps.next_label(redo=x) for x in (False, True))
        enabled = {name: state[1] for name, state in states.items()}
        self._actions.enable(**{**enabled, "accept": True}, undo=undo, redo=redo)
        self._actions.describe_history(undo, redo)
        self.refreshed.emit()

    def next_to_see(self, after: Row) -> Row | None:
        ahead = dropwhile(lambda each: each.key != after.key, self._loader.review.rows)
        return next((x for x in islice(ahead, 1, None) if x.is_open or x.is_overview), None)

    def _connect(self) -> None:
        grid, steps, loader = self.grid, self._steps, self._loader
        self._actions.connect(
            {
                "accept": self._approve,
                "redraw": lambda: self.opened.emit(self.selected[0]),
                "delete": lambda: self._decide(steps.delete, _has_mask),
                "send_back": lambda: self.send_back_wanted.emit(self._chosen(_takes_verdict)),
                "dismiss_doubt": lambda: self._decide(steps.dismiss, lambda x: x.is_doubtful),
                "withdraw": lambda: self._decide(steps.withdraw, _has_verdict),
                "undo": lambda: steps.reverse(redo=False),
                "redo": lambda: steps.reverse(redo=True),
                "select_all": lambda: grid.select([x.key for x in grid.page], scroll=False),
                "cancel": grid.clearSelection,
                "zoom_in": lambda: grid.step_side(1),
                "zoom_out": lambda: grid.step_side(-1),
                "next_image": lambda: grid.step_page(1),
                "previous_image": lambda: grid.step_page(-1),
                "next_unfinished": lambda: self._go_on(self._rows_of(grid.page)),
                "refresh": self._start_again,
            }
        )
        self._actions.describe(
            accept=tr("Approve the page, or the selection"),
            redraw=tr("Fix the mask"),
            delete=tr("Delete the mask"),
            next_image=tr("Next page"),
            previous_image=tr("Previous page"),
            next_unfinished=tr("Next open crop"),
            refresh=tr("Sort again"),
        )
        self.filters.chosen.connect(self._start_again)
        for signal in (loader.changed, loader.replaced):
            signal.connect(self._show_rows)
        loader.replaced.connect(grid.reload)
        loader.progressed.connect(self._show_hint)
        loader.check_ended.connect(self._sort_after_check)
        grid.cell_opened.connect(lambda cell: self.opened.emit(self._rows[cell.key]))
        grid.page_changed.connect(self._follow_page)
        grid.verticalScrollBar().valueChanged.connect(self._follow_page)
        for signal in (grid.selection_changed, self._settling.timeout, self._resorted.timeout):
            signal.connect(self.refresh)
        steps.reversed.connect(self._reveal)

    def _rows_of(self, cells: Sequence[Cell]) -> list[Row]:
        return [self._rows[cell.key] for cell in cells if cell.key in self._rows]

    def _chosen(self, suits: Callable[[Row], bool]) -> list[Row]:
        return list(filter(suits, self.selected))

    def _decide(self, give: Callable[[list[Row]], None], suits: Callable[[Row], bool]) -> None:
        """The selection is let go, so that the key that approves is for the page again."""
        rows = self._chosen(suits)
        self.grid.clearSelection()
        give(rows)

    def _approve(self) -> None:
        grid, rows = self.grid, self.to_approve
        has_selection, page = bool(grid.selected), self._rows_of(grid.page)
        seen = len(self._seen_and_open)
        unseen = sum(x.is_open for x in page) - seen
        grid.clearSelection()
        if rows:
            self._steps.approve(rows)
        elif has_selection:
            text = tr("No selected crop was open. Press {accept} again to approve the page")
            self.said.emit(with_keys(text))
        if has_selection:
            return
        if unseen:
            text = tr_n(
                "{count:,} crop has not been shown yet, and is not approved",
                "{count:,} crops have not been shown yet, and are not approved",
                unseen,
            )
            self.said.emit(text.format(count=unseen))
        elif seen > len(rows):
            self._settling.start()
        else:
            self._go_on(page)

    def _go_on(self, page: Sequence[Row]) -> None:
        """Goes to the next open row, or to one that was passed over, or to the other list."""
        keys, review = {each.key for each in page}, self._loader.review
        passed = (x for x in review.rows if x.is_open and x.key not in keys)
        other = {Show.OPEN: Show.EMPTY, Show.EMPTY: Show.OPEN}.get(review.filter.show)
        if following := (page and self.next_to_see(page[-1])) or next(passed, None):
            review.seen = max(review.seen, review.rows.index(following))
            self._show_rows()
            self.grid.scroll_to_top(following.key)
        elif other and review.tally.open[other]:
            self.filters.choose_kind(other)

    def _reveal(self, rows: list[Row]) -> None:
        if rows and rows[0].key not in self._rows:  # it was decided in another list
            whole = Show.MARKED if rows[0].is_overview else Show.EMPTY
            self.filters.choose_kind(Show.OPEN if rows[0].entry.place else whole)
        elif rows and rows[0].key not in {cell.key for cell in self.grid.page}:
            self.grid.scroll_to_top(rows[0].key)

    def sort_if_untouched(self) -> None:
        """For when the view appears, since doubts may have been found while it was hidden."""
        if self.is_untouched:
            self._start_again()

    def _sort_after_check(self) -> None:
        if self.isVisible() and self.is_untouched and self._late_doubts:
            self._resorted.start()
            self._start_again()
            self.said.emit(tr("The check has ended, and the most doubtful masks are now first"))

    def _start_again(self) -> None:
        self.grid.set_cells([])
        self._loader.review.start_again(self.filters.filter)
        self._loader.announce()

    def _follow_page(self) -> None:
        self._settling.start()
        self._note_seen()
        review = self._loader.review
        if len(self._rows) < min(len(review.rows), review.seen + _AHEAD // 2):
            self._show_rows()
        self.refresh()

    @property
    def _late_doubts(self) -> int:
        """The number of doubts, if the page was filled before those that should lead it came."""
        review = self._loader.review
        count = review.tally.open[Show.DOUBTFUL] if review.filter.show is Show.OPEN else 0
        leading = [each for each in self._rows_of(self.grid.page) if each.is_open][:count]
        return 0 if all(each.is_doubtful for each in leading) else count

    def _note_seen(self) -> None:
        review = self._loader.review
        review.seen = max(review.seen, self.grid.reached) if self.isVisible() else review.seen

    def _show_rows(self) -> None:
        project, review, old = self._loader.project, self._loader.review, self._cells
        if self._shows_images != (wanted := review.filter.show in (Show.EMPTY, Show.MARKED)):
            self._shows_images = wanted
            self.grid.set_side(
                *((_WHOLE_IMAGE_SIDE, _WHOLE_IMAGE_ASPECT) if wanted else (_SIDE, 1))
            )
        rows = review.rows[: review.seen + _AHEAD]
        self._cells = {x: old.get(x) or cell_of(x, project) for x in rows} if project else {}
        self._rows = {each.key: each for each in rows}
        self.grid.set_cells(list(self._cells.values()))
        self._note_seen()
        self.summary.setText(describe_progress(self._loader))
        self.summary.setToolTip(self.summary.text())
        self._show_hint()
        self.refresh()

    def _show_hint(self) -> None:
        if not self._rows:
            self.grid.hint = empty_hint(self._loader)
            self.grid.viewport().update()


def _takes_verdict(row: Row) -> bool:
    """Verdicts on several passes are given in the Agreement tab."""
    return not (row.entry.state is EntryState.COMPARED or row.is_overview)


def _has_mask(row: Row) -> bool:
    return row.entry.instance is not None


def _has_verdict(row: Row) -> bool:
    return _takes_verdict(row) and (not row.is_open or bool(row.doubt and row.doubt.dismissed))


def _set_state(widget: QPushButton, text: str, is_enabled: object, reason: str) -> None:
    widget.setText(text)
    widget.setEnabled(bool(is_enabled))
    widget.setToolTip("" if is_enabled else reason)
