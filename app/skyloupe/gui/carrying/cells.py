"""How a track's cells look in the grid of crops."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skyloupe.core.track import describe_frames, stretches_of
from skyloupe.core.translation import tr, tr_in, tr_n
from skyloupe.core.wording import joined
from skyloupe.features.propagation.doubts import describe_doubt
from skyloupe.features.propagation.flight_frames import FlightFrames, StillFrames, describe_frame
from skyloupe.features.propagation.review import Obstacle, State, TrackCell
from skyloupe.gui.canvas.painting import Drawable, Outline, Overlay, proposal_overlay
from skyloupe.gui.common import theme
from skyloupe.gui.crops.cells import Cell, Mark
from skyloupe.media.picture import Fingerprint, Picture

_GREY, _ACCEPTED = "#b4bac3", "#2fd6a5"
_BLANK_GREY = 42
_MOST_NAMED = 4  # stretches of frames in a message

MARKS = {
    State.CARRIED: Mark("mdi6.fast-forward", theme.PROPOSAL),
    State.DOUBTFUL: Mark("mdi6.alert", theme.WARNING),
    State.LOST: Mark("mdi6.help-circle", theme.NEGATIVE),
    State.REJECTED: Mark("mdi6.close-thick", theme.NEGATIVE),
    State.GONE: Mark("mdi6.exit-run", _GREY),
    State.ABSENT: Mark("mdi6.eye-off-outline", _GREY),
    State.ACCEPTED: Mark("mdi6.check-bold", _ACCEPTED),
}


@dataclass(frozen=True, slots=True)
class _FrameSource:
    flight: FlightFrames
    frame: int

    def read(self) -> Picture:
        return self.flight.read(self.frame)


@dataclass(frozen=True, slots=True)
class _Blank:
    def read(self) -> Picture:
        return Picture(np.full((1, 1, 3), _BLANK_GREY, np.uint8), Fingerprint(1, 1, ""))


def name_of(state: State) -> str:
    return {
        State.CARRIED: tr("carried"),
        State.DOUBTFUL: tr("doubtful"),
        State.LOST: tr("lost"),
        State.REJECTED: tr("rejected"),
        State.GONE: tr("gone"),
        State.ABSENT: tr("absent"),
        State.ACCEPTED: tr("accepted"),
    }[state]


def grid_cell(flight: FlightFrames, cell: TrackCell) -> Cell:
    state, number = cell.state, f"{cell.frame + 1:,}"
    is_plain = state in (State.CARRIED, State.ACCEPTED)
    caption = number if is_plain else f"{number} · {name_of(state)}"
    if state is State.DOUBTFUL:
        caption = f"{number} · {describe_doubt(cell.doubt)}"
    source = _FrameSource(flight, cell.frame)
    tooltip = describe_cell(flight, cell)
    return Cell(cell.key, source, cell.box, _overlays(cell), caption, MARKS[state], tooltip)


def blank_cell(track: str, frame: int) -> Cell:
    """Keeps the place of a result that is still to come."""
    return Cell((track, frame), _Blank(), None, (), f"{frame + 1:,}", None, tr("Not carried yet"))


def describe_cell(flight: FlightFrames, cell: TrackCell) -> str:
    text = tr("Track {number} on {frame}: {state}.").format(
        number=flight.number_of(cell.track),
        frame=describe_frame(flight, cell.frame),
        state=name_of(cell.state),
    )
    return f"{text} {describe_doubt(cell.doubt)}".strip()


def row_title(flight: FlightFrames, cells: Sequence[TrackCell]) -> str:
    counts = Counter(cell.state for cell in cells)
    class_name = next((x.shape.class_name for x in cells if x.shape), "")
    title = (
        tr("Track {number}, {class_name}:  {counts}")
        if class_name
        else tr("Track {number}:  {counts}")
    )
    tally = tr_in("crops of a track", "{count:,} {state}")
    tallies = (tally.format(count=counts[x], state=name_of(x)) for x in MARKS if counts[x])
    number = flight.number_of(cells[0].track)
    return title.format(number=number, class_name=class_name, counts=" · ".join(tallies))


def describe_finishing(flight: FlightFrames, count: int, left: dict[Obstacle, list[int]]) -> str:
    reasons = {
        Obstacle.PROPOSAL: tr("Left out, since a proposal is open: {frames}."),
        Obstacle.LOST: tr("Left out, since a person is lost or rejected: {frames}."),
        Obstacle.NOT_CARRIED: tr("Left out, since a person was not carried there: {frames}."),
        Obstacle.ONLY_BOXES: tr("Left out, since a box has no mask: {frames}."),
        Obstacle.UNSEEN: tr("Left out, since you have not seen that a person is gone: {frames}."),
    }
    text = tr_n("Finished {count:,} frame.", "Finished {count:,} frames.", count).format(
        count=count
    )
    lines = (reasons[why].format(frames=list_frames(flight, x)) for why, x in left.items())
    return " ".join([text if count else tr("No frame was finished."), *lines])


def describe_skipped(causes: Sequence[str]) -> str:
    lines = [tr("Skipped {problem}").format(problem=x) for x in causes[:_MOST_NAMED]]
    return "\n".join(lines + ["…"] * (len(causes) > _MOST_NAMED))


def list_frames(flight: FlightFrames, frames: list[int]) -> str:
    """Stretches by the numbers under the crops. Stills are named too."""

    def named(stretch: range) -> str:
        if not isinstance(flight, StillFrames):
            return describe_frames(stretch)
        names = dict.fromkeys(
            flight.name_of(x).rpartition("/")[2] for x in (stretch[0], stretch[-1])
        )
        return f"{describe_frames(stretch)} ({' – '.join(names)})"

    stretches = stretches_of(frames)
    more = [describe_frames(x) for x in stretches[_MOST_NAMED : 10 * _MOST_NAMED]]
    rest = ["…"] if len(stretches) > 10 * _MOST_NAMED else []
    return joined([*map(named, stretches[:_MOST_NAMED]), *more, *rest])


def _overlays(cell: TrackCell) -> tuple[Drawable, ...]:
    if not (shape := cell.instance()):
        return ()
    is_open = cell.state.is_proposal
    if not shape.mask:
        return (Outline(shape.bounds, theme.PROPOSAL if is_open else _ACCEPTED, dashed=is_open),)
    if is_open:
        return (proposal_overlay(shape.mask, in_hand=False),)
    return (Overlay(shape.mask, _ACCEPTED, fill=0),)
