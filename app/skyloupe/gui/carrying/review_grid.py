"""A flight's review in the grid of crops, and which of its cells the user has seen."""

import time
from collections.abc import Callable, Hashable, Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QPaintEvent

from skyloupe.features.propagation.jobs import CarryJob
from skyloupe.features.propagation.review import FlightReview, TrackCell
from skyloupe.gui.carrying.cells import blank_cell, grid_cell, row_title
from skyloupe.gui.crops.cells import Cell, Section
from skyloupe.gui.crops.grid import CropGrid

PART = 240  # the most frames that are in the grid at once, so that a long video stays quick
SEEN_SECONDS = 0.5  # a crop that has only just appeared was not looked at


class ReviewGrid(CropGrid):
    """It has a section for each track, which wraps.

    The frames that are still to be carried have blank cells, so that no crop moves as they come.
    """

    def __init__(self) -> None:
        super().__init__("", caption_lines=2)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.review: FlightReview | None = None
        self.rows: dict[str, list[TrackCell]] = {}
        self.part = 0
        self._jobs: list[CarryJob] = []
        self._shown: dict[Hashable, tuple[TrackCell, Cell]] = {}
        self._seen_since: dict[Hashable, tuple[TrackCell, float]] = {}
        self._drawn: list[TrackCell] = []

    @property
    def parts(self) -> list[int]:
        """The parts of the flight that have cells."""
        return sorted({cell.frame // PART for cell in self.all_cells})

    @property
    def all_cells(self) -> list[TrackCell]:
        """Those of every part."""
        return [cell for row in self.rows.values() for cell in row]

    def show_review(self, review: FlightReview | None, frame: int = 0) -> None:
        """For another flight, it starts at the top of the part that holds `frame`."""
        if not (review and self.review and review.flight == self.review.flight):
            self._shown, self._seen_since, self.part = {}, {}, frame // PART
            self.set_sections([])
            self.reload()
        self.review = review
        self.refresh()

    def show_part(self, part: int) -> None:
        self.part = part
        self.refresh()
        self.scrollToTop()

    def follow_jobs(self, jobs: list[CarryJob]) -> None:
        if jobs != self._jobs:
            self._jobs = jobs
            self.refresh()

    def refresh(self) -> None:
        self.rows = self.review.rows() if self.review else {}
        self.part = min(self.parts, key=lambda part: abs(part - self.part), default=self.part)
        old, self._shown, sections = self._shown, {}, []
        for track, row in self.rows.items():
            assert self.review
            flight = self.review.flight
            own = [cell for cell in row if cell.frame // PART == self.part]
            for cell in own:
                kept = old.get(cell.key)
                self._shown[cell.key] = (
                    kept if kept and kept[0] == cell else (cell, grid_cell(flight, cell))
                )
            if own:
                by_frame = {frame: blank_cell(track, frame) for frame in self._due(track)}
                by_frame |= {cell.frame: self._shown[cell.key][1] for cell in own}
                cells = [by_frame[frame] for frame in sorted(by_frame)]
                sections.append(Section(row_title(flight, row), cells, key=track))
        self.set_sections(sections)
        if self._shown and not old and not self.track_cells(self.page):
            self.scrollTo(
                self._model.index_of(next(iter(self._shown))), self.ScrollHint.PositionAtBottom
            )

    def track_cells(self, cells: Iterable[Cell]) -> list[TrackCell]:
        """Without the blank ones."""
        return [self._shown[cell.key][0] for cell in cells if cell.key in self._shown]

    def was_seen(self, cell: TrackCell) -> bool:
        """Whether it has been on screen for a moment, as it is now."""
        seen, since = self._seen_since.get(cell.key, (None, 0))
        return seen == cell and time.monotonic() - since >= SEEN_SECONDS

    def next_cell(
        self, wanted: Callable[[TrackCell], bool], after: Cell | None, step: int = 1
    ) -> TrackCell | None:
        """The next such cell in reading order. The search wraps, and goes through all the parts."""
        cells = sorted(self.all_cells, key=lambda cell: cell.frame // PART)[::step]
        keys = [cell.key for cell in cells]
        start = keys.index(after.key) + 1 if after and after.key in keys else 0
        return next(filter(wanted, cells[start:] + cells[:start]), None)

    def bring_into_view(self, cell: TrackCell) -> None:
        if cell.frame // PART != self.part:
            self.show_part(cell.frame // PART)
        if cell.key not in (each.key for each in self.page):
            self.scroll_to_top(cell.key)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        before, self._drawn = self._drawn, self.track_cells(self.drawn)
        for cell in before:
            if cell not in self._drawn and not self.was_seen(cell):  # it was only scrolled past
                self._seen_since.pop(cell.key, None)
        for cell in self._drawn:
            if self._seen_since.get(cell.key, (None,))[0] != cell:
                self._seen_since[cell.key] = cell, time.monotonic()

    def _due(self, track: str) -> list[int]:
        """The frames of this part through which a track is being carried."""
        review, frames = self.review, range(self.part * PART, (self.part + 1) * PART)
        if not (review and review.flight.is_flight):  # or it is not known how far that will go
            return []
        jobs = [x for x in self._jobs if x.flight == review.flight and not x.is_fix]
        within = (x for job in jobs if track in job.anchors for x in frames if job.is_within(x))
        return [frame for frame in within if frame not in review.finished]
