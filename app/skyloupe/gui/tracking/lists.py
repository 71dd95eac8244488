"""The places to go: failures, sequences and flags."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QTabWidget

from skyloupe.features.tracking import presentation
from skyloupe.gui.comparison.table_view import TableView
from skyloupe.gui.tracking.player import Player
from skyloupe.gui.tracking.review_state import ReviewState


class Lists(QTabWidget):
    went = Signal()  # to a frame

    def __init__(self, state: ReviewState, player: Player) -> None:
        super().__init__()
        self._state, self._player = state, player
        self._open: str | None = None
        self.failures, self.sequences, self.flags = views = [TableView("id") for _ in range(3)]
        for view, title in zip(views, ("Failures", "Sequences", "Flags"), strict=True):
            self.addTab(view, title)
            view.picked.connect(self.go_to)
        self.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setStyleSheet("QTabBar::tab { padding: 6px 10px; }")
        self.currentChanged.connect(self.refresh)
        state.reviewed.connect(self.refresh)
        state.sequence_changed.connect(self._mark_sequence)

    @property
    def view(self) -> TableView:
        return (self.failures, self.sequences, self.flags)[self.currentIndex()]

    def refresh(self) -> None:
        """Only the list in view."""
        review, tracker = self._state.review, self._state.tracker
        if review is None:
            return
        if self.view is self.sequences:
            table = presentation.sequence_table(review, tracker)
        elif self.view is self.flags:
            table = presentation.flag_table(review)
        else:
            table = presentation.episode_table(review, [tracker] if tracker else [])
        self.view.set_table(table)

    def step(self, direction: int) -> None:
        """Through the failures, or through the flags if those are in view."""
        if self.view is self.sequences:
            self.setCurrentWidget(self.failures)
        if ahead := self.view.after(self._open, direction):
            self.go_to(ahead[0]["id"])
        else:
            self._state.said.emit(f"There are no more {self.tabText(self.currentIndex()).lower()}")

    def go_to(self, name: str) -> None:
        state, player = self._state, self._player
        assert state.review
        row = next(row for row in self.view.rows if row["id"] == name)
        sequence = next(x for x in state.review.truth.sequences if x.name == row["sequence"])
        self._open = name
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
