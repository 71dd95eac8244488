"""A sequence's suspect labels: what to say of them, and how to repair them."""

from dataclasses import dataclass

from skyloupe.core.annotation import Instance, Origin, Source
from skyloupe.core.keyframes import is_target, with_range, without_range
from skyloupe.core.track import Floats, Track, describe_frames
from skyloupe.core.translation import tr, tr_n
from skyloupe.core.wording import joined
from skyloupe.features.tracking.runs import Run
from skyloupe.metrics.suspect_labels import (
    Reason,
    find_suspect_labels,
    followed_boxes,
    interpolated_boxes,
)
from skyloupe.project.sequences.frame_edits import put_keyframe
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.project.sequences.video_edit import VideoEdit
from skyloupe.reports.results import Figures


@dataclass(frozen=True, eq=False)
class Suspect:
    """A stretch of one sequence on which the truth is probably at fault."""

    sequence: Sequence
    truth: Track
    frames: range
    reason: Reason
    confirmed_by: dict[str, Track]  # trackers' results, by name
    is_dismissed: bool = False  # the user has found the label to be right

    @property
    def id(self) -> str:
        return f"{self.sequence.name}\n{self.frames.start}"

    @property
    def repaired(self) -> Floats | None:
        """The proposed boxes: along the trackers' path if any confirm it, or else in a line."""
        if self.confirmed_by:
            return followed_boxes(self.truth, self.frames, list(self.confirmed_by.values()))
        return interpolated_boxes(self.truth, self.frames)

    def describe(self) -> str:
        count = len(self.frames)
        what = {
            Reason.JUMP: tr_n(
                "The label jumps away on frame {frames}, and then comes back.",
                "The label jumps away on frames {frames}, and then comes back.",
                count,
            ),
            Reason.FREEZE: tr_n(
                "The label stands still on frame {frames}, while the target moves.",
                "The label stands still on frames {frames}, while the target moves.",
                count,
            ),
            Reason.ABSENT: tr_n(
                "The target is labelled as absent on frame {frames} only.",
                "The target is labelled as absent on frames {frames} only.",
                count,
            ),
            Reason.TRACKERS_AGREE: tr_n(
                "The label leaves the trackers' common path on frame {frames}.",
                "The label leaves the trackers' common path on frames {frames}.",
                count,
            ),
        }[self.reason]
        who = tr("No tracker confirms this.")
        if self.confirmed_by:
            who = tr("Confirmed by {trackers}.").format(trackers=joined(self.confirmed_by))
        return f"{what.format(frames=describe_frames(self.frames))} {who}"

    def item(self) -> Figures:
        return {
            "first": self.frames.start + 1,
            "last": self.frames.stop,
            "reason": self.reason,
            "trackers": list(self.confirmed_by),
        }


def find_suspects(
    sequence: Sequence, truth: Track, runs: list[Run], dismissed: list[range]
) -> list[Suspect]:
    """Only scored results count, since a refused one may be of other frames or coordinates."""
    results = {run.tracker.name: run.track for run in runs if run.score and run.track}
    right = set().union(*dismissed)
    return [
        Suspect(
            sequence,
            truth,
            each.frames,
            each.reason,
            {name: results[name] for name in each.trackers},
            is_dismissed=right.issuperset(each.frames),
        )
        for each in find_suspect_labels(truth, results)
    ]


def toggle_dismissed(edit: VideoEdit, suspect: Suspect) -> None:
    """Records that the label is right on its frames, or takes that back."""
    change = without_range if suspect.is_dismissed else with_range
    edit.dismissed = change(edit.dismissed, suspect.frames)


def repair(edit: VideoEdit, suspect: Suspect) -> None:
    """Gives each of its frames the proposed box, as a keyframe of the target."""
    boxes, frames = suspect.repaired, suspect.frames
    assert boxes is not None
    targets = [track for track in edit.tracks if is_target(track)]
    origin = Origin(Source.PROPOSAL, ", ".join(suspect.confirmed_by) or None)
    for frame, (x, y, width, height) in zip(frames, boxes.round(2).tolist(), strict=True):
        # An imported target may be several tracks. The one that is shown there is replaced.
        track = next(
            x for at in (frame, frames[0] - 1) for x in targets if edit.video.box_at(x, at)
        )
        name = edit.tracks[track].class_name
        box = Instance(rect=(x, y, width, height), track=track, class_name=name, origin=origin)
        put_keyframe(edit, frame, box)
