"""The places to go: failures, sequences, suspect labels and flags."""

from operator import itemgetter

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QTabWidget

from skyloupe.core.translation import tr, tr_n
from skyloupe.features.tracking import presentation
from skyloupe.features.tracking.failure_tables import episode_table, suspect_table
from skyloupe.formats.tables import Record, Table
from skyloupe.gui.comparison.table_view import TableView
from skyloupe.gui.tracking.place_list import PlaceList
from skyloupe.gui.tracking.player import Player
from skyloupe.gui.tracking.review_state import ReviewState


class Lists(QTabWidget):
    went = Signal()  # to a frame

    def __init__(self, state: ReviewState, player: Player) -> None:
        super().__init__()
        self._state, self._player = state, player
        self._open: str | None = None
        self._beyond: dict[int, list[str]] = {}  # the suspect labels on each side of the open one
        self.failures = PlaceList(
            tr("The chosen tracker's failures are listed here, if it has any."),
            {
                "cost": lambda _: "",
                "sequence": lambda row: tr(", ").join([row["frames"], tr(row["failure"])]),
                "cause": _status_of_cause,
            },
        )
        self.suspects = PlaceList(
            tr("Labels that look wrong are listed here, if there are any."),
            {"sequence": itemgetter("frames"), "reason": _support_for_suspect},
        )
        self.sequences, self.flags = TableView("id"), TableView("id")
        self.sequences.hides_overflow = True
        for view, title in (
            (self.failures, tr("Failures")),
            (self.sequences, tr("Sequences")),
            (self.suspects, tr("Suspect labels")),
            (self.flags, tr("Flags")),
        ):
            self.addTab(view, title)
            view.picked.connect(self.go_to)
        self.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setStyleSheet("QTabBar::tab { padding: 6px 10px; }")
        self.currentChanged.connect(self.refresh)
        state.reviewed.connect(self.refresh)
        state.sequence_changed.connect(self._mark_sequence)

    @property
    def view(self) -> TableView:
        view = self.currentWidget()
        assert isinstance(view, TableView)
        return view

    @property
    def table(self) -> Table:
        """The list in view, with all its columns."""
        review, tracker = self._state.review, self._state.tracker
        assert review
        if self.view is self.sequences:
            return presentation.sequence_table(review, tracker)
        if self.view is self.flags:
            return presentation.flag_table(review)
        if self.view is self.suspects:
            return suspect_table(review, with_dismissed=True)
        return episode_table(review, [tracker] if tracker else [])

    def refresh(self) -> None:
        """Only the list in view."""
        if self._state.review:
            self.view.set_table(self.table)

    def step(self, direction: int) -> None:
        """Through the list in view, or through the failures in place of the sequences."""
        if self.view is self.sequences:
            self.setCurrentWidget(self.failures)
        ahead = [row["id"] for row in self.view.after(self._open, direction)]
        if len(ahead) == len(self.view.rows) and self.view is self.suspects and self._beyond:
            # The open one was repaired, so go on from where it stood.
            still_listed = set(ahead)
            ahead = [name for name in self._beyond[direction] if name in still_listed]
        dismissed = {row["id"] for row in self.view.rows if row.get("dismissed")}
        if ahead := [name for name in ahead if name not in dismissed]:
            self.go_to(ahead[0])
        else:
            texts: dict[TableView, str] = {
                self.failures: tr("There are no more failures"),
                self.suspects: tr("There are no more suspect labels"),
                self.flags: tr("There are no more flags"),
            }
            self._state.said.emit(texts[self.view])

    def go_to(self, name: str) -> None:
        state, player = self._state, self._player
        assert state.review
        row = next(row for row in self.view.rows if row["id"] == name)
        sequence = next(x for x in state.review.truth.sequences if x.name == row["sequence"])
        self._open = name
        sides = (1, -1) if self.view is self.suspects else ()
        self._beyond = {x: [y["id"] for y in self.view.after(name, x)] for x in sides}
        self.view.mark(name)
        player.pause()
        state.open(sequence, row.get("incident"))
        if frames := row.get("range"):
            player.set_span(frames if len(frames) > 1 else None)
            player.seek(frames.start)
        self.went.emit()

    def _mark_sequence(self) -> None:
        if self._state.sequence:
            self.sequences.mark(self._state.sequence.name)


def _status_of_cause(row: Record) -> str:
    if row["corrected_from"]:
        return tr("corrected")
    return tr("provisional") if row["provisional"] else ""


def _support_for_suspect(row: Record) -> str:
    if row["dismissed"]:
        return tr("dismissed")
    count = len(row["incident"].confirmed_by)
    text = tr_n("{count} tracker confirms", "{count} trackers confirm", count)
    return text.format(count=count) if count else ""
