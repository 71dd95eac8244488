"""What the review's keys do. Each returns the sentence that tells the user."""

from collections.abc import Callable, Collection

from skyloupe.core.translation import tr, tr_n
from skyloupe.features.propagation import review
from skyloupe.features.propagation.flight_frames import Changes
from skyloupe.features.propagation.review import State, TrackCell
from skyloupe.gui.carrying.cells import describe_finishing
from skyloupe.gui.carrying.queue import CarryQueue
from skyloupe.gui.carrying.review_grid import ReviewGrid
from skyloupe.gui.commands.keymap import with_keys

_SETTLED = State.ACCEPTED, State.ABSENT


class Verdicts:
    def __init__(
        self, grid: ReviewGrid, queue: CarryQueue, edit: Callable[[str, Changes], None]
    ) -> None:
        self._grid, self._queue, self._edit = grid, queue, edit

    @property
    def has_open_cells(self) -> bool:
        return any(x.state.is_proposal or x.state.is_missing for x in self._grid.all_cells)

    def acceptable(self) -> list[TrackCell]:
        """A doubtful cell counts only in a selection that has no other proposals."""
        grid = self._grid
        chosen = grid.track_cells(grid.selected or grid.page)
        sure = [cell for cell in chosen if cell.state is State.CARRIED]
        if sure or not grid.selected:
            return sure
        return [cell for cell in chosen if cell.state is State.DOUBTFUL]

    def discardable(self) -> list[TrackCell]:
        return [cell for cell in self._grid.all_cells if cell.state not in _SETTLED]

    def accept(self) -> str:
        grid, wanted = self._grid, self.acceptable()
        seen, is_page = [cell for cell in wanted if grid.was_seen(cell)], not grid.selected
        text = tr_n("Accepted {count:,} proposal.", "Accepted {count:,} proposals.", len(seen))
        parts = [text.format(count=len(seen))] if seen else []
        if unseen := len(wanted) - len(seen):
            text = tr_n(
                "{count:,} has not been on screen for long enough, and stays open.",
                "{count:,} have not been on screen for long enough, and stay open.",
                unseen,
            )
            parts.append(text.format(count=unseen))
        self._edit(tr("accept the proposals"), review.accepting(seen))
        if is_page and not unseen:
            if following := self.next_page():
                grid.bring_into_view(following)
            else:
                parts.append(self._describe_rest())
        return " ".join(parts)

    def reject(self) -> str:
        chosen = [x for x in self._grid.track_cells(self._grid.selected) if x.state.is_proposal]
        if not chosen:
            return tr("Select the proposals to reject, with Ctrl+click, Shift+click or the arrows.")
        self._edit(tr("reject the proposals"), review.rejecting(chosen))
        self._grid.select((cell.key for cell in chosen), scroll=False)
        return with_keys(
            tr("Click a crop to mark the person, or press {absent} if they are absent.")
        )

    def mark_absent(self) -> str:
        chosen = [x for x in self._grid.track_cells(self._grid.selected) if x.state not in _SETTLED]
        self._edit(tr("mark as absent"), review.marking_absent(chosen))
        return "" if chosen else tr("First select the crops without the person.")

    def discard(self) -> None:
        if self._grid.review:
            self._queue.stop(self._grid.review.flight)
            self._edit(tr("discard the proposals"), review.discarding(self.discardable()))

    def finish(self) -> str:
        grid, current = self._grid, self._grid.review
        assert current
        frames: Collection[int] = {cell.frame for cell in grid.track_cells(grid.selected)}
        if not frames:
            frames = {cell.frame for cell in grid.all_cells}
            frames = range(min(frames), max(frames) + 1) if current.flight.is_flight else frames
        unseen = {x.frame for x in grid.all_cells if x.state is State.GONE and not grid.was_seen(x)}
        changes, left = current.finishing(frames, unseen, self._queue.jobs_on(current.flight))
        self._edit(tr("finish the frames"), changes)
        return describe_finishing(current.flight, len(changes), left)

    def go_to_problem(self, step: int) -> str:
        if not (found := self._grid.next_cell(_is_problem, self._grid.current, step)):
            return tr("Nothing is doubtful or lost.")
        self._grid.bring_into_view(found)
        self._grid.select([found.key])
        return ""

    def next_page(self) -> TrackCell | None:
        """The next cell out of view that is sure and open, or that has not been seen at all."""
        grid, page = self._grid, self._grid.page
        shown = {each.key for each in page}

        def is_wanted(cell: TrackCell) -> bool:
            is_new = cell.state not in _SETTLED and not grid.was_seen(cell)
            return cell.key not in shown and (cell.state is State.CARRIED or is_new)

        return grid.next_cell(is_wanted, page[-1] if page else None)

    def _describe_rest(self) -> str:
        if not (count := sum(map(_is_problem, self._grid.all_cells))):
            return "" if self._queue.jobs else with_keys(tr("{finish} finishes the frames."))
        text = tr_n(
            "{count:,} is doubtful or lost: {key} goes to it.",
            "{count:,} are doubtful or lost: {key} goes to the next.",
            count,
        )
        return text.format(count=count, key=with_keys("{next_unfinished}"))


def _is_problem(cell: TrackCell) -> bool:
    return cell.state is State.DOUBTFUL or cell.state.is_missing
