"""One tracker against another, with a click to each stretch where they part."""

from collections.abc import Callable
from functools import partial

from skyloupe.core.colours import series_colour
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.features.tracking.presentation import measures
from skyloupe.features.tracking.versus import TrackerVersus, compare_trackers
from skyloupe.formats.tables import Table
from skyloupe.gui.comparison.table_view import TableView
from skyloupe.gui.comparison.versus_page import VersusPage
from skyloupe.gui.tracking.player import Player
from skyloupe.gui.tracking.review_state import ReviewState
from skyloupe.reports.versus import Pairing

_Compared = tuple[TrackerVersus, Table] | None  # with the table of its sequences


class TrackersVersusPage(VersusPage[_Compared]):
    def __init__(self, state: ReviewState, player: Player) -> None:
        stretches = TableView("id")
        hint = tr("Run or add a second tracker, to see where the two differ.")
        super().__init__("sequence", stretches, (3, 2), hint)
        self._state, self._player, self.stretches = state, player, stretches
        self._versus: TrackerVersus | None = None
        self._open: str | None = None
        self.items.main_columns += 2  # who is better, and the frames apart
        self.items.picked.connect(self._open_sequence)
        stretches.picked.connect(self._open_stretch)
        self.chosen.connect(partial(setattr, state, "pairing"))
        state.reviewed.connect(self._follow_review)
        state.sequence_changed.connect(self._list_stretches)

    def step(self, direction: int) -> None:
        """Goes to the next stretch in the list, and after the last to the next sequence's."""
        if ahead := self.stretches.after(self._open, direction):
            self._open_stretch(ahead[0]["id"])
            return
        sequence = self._state.sequence
        later = self.items.after(sequence.name if sequence and self._open else None, direction)
        if name := next((row["sequence"] for row in later if row["apart"]), None):
            self._open_sequence(name, direction)
        else:
            self._state.said.emit(tr("There are no more disagreements"))

    def plan(self, pairing: Pairing) -> Callable[[OnProgress], _Compared]:
        review = self._state.review

        def compare(_: OnProgress) -> _Compared:
            versus = compare_trackers(review, pairing) if review else None
            return (versus, versus.sequence_table()) if versus else None

        return compare

    def show_result(self, result: _Compared) -> None:
        if result:
            self._versus, sequences = result
            self._list_stretches()
            self.show_scores(self._versus.scores, sequences)

    def _follow_review(self) -> None:
        if review := self._state.review:
            colours = {x.name: series_colour(place) for place, x in enumerate(review.runs)}
            self.pairing = self._state.pairing  # it may have been restored
            self.offer(colours, measures(review))

    def _list_stretches(self) -> None:
        name = self._state.sequence.name if self._state.sequence else None
        listed = self._versus.disagreement_table(name) if self._versus else Table("", [], [])
        self.stretches.set_table(listed)
        self.items.mark(name)

    def _open_sequence(self, name: str, direction: int = 1) -> None:
        sequences = self._state.project.sequences if self._state.project else []
        if sequence := next((x for x in sequences if x.name == name), None):
            self._player.pause()
            self._state.open(sequence)
            if rows := self.stretches.after(None, direction):
                self._open_stretch(rows[0]["id"])
            else:
                self._state.said.emit(tr("A and B do not part anywhere in this sequence"))

    def _open_stretch(self, name: str) -> None:
        frames = next(row["range"] for row in self.stretches.rows if row["id"] == name)
        self._open = name
        self.stretches.mark(name)
        self._player.pause()
        self._player.set_span(frames)
        self._player.seek(frames.start)
