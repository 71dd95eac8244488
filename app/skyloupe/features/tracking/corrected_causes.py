"""The causes that the user has chosen for failures, in place of the measured ones.

A correction names a result by its boxes and a failure by its frames. So it outlives a renamed
folder, an edit of the truth and a new way of cutting failures, and never passes to another result.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from skyloupe.core.keyframes import without_range
from skyloupe.core.track import Track, describe_frames
from skyloupe.core.translation import tr
from skyloupe.features.tracking.diagnosis import Cause
from skyloupe.features.tracking.runs import Run, TrackerFailure
from skyloupe.project.sequences.video_annotation import CauseCorrection
from skyloupe.project.sequences.video_edit import VideoEdit


def correct_cause(edit: VideoEdit, failure: TrackerFailure, cause: Cause | None) -> None:
    """With None, the measured cause holds again. The run's other failures keep their causes."""
    run, frames = failure.run, failure.episode.frames
    assert run.track
    result, name = _digest(run.track), run.tracker.folder.name
    others = [x.episode.frames for x in run.failures if x is not failure]
    kept = []
    for old in edit.causes:
        if old.result != result or not _shared(old.frames, frames):
            kept.append(old)
        else:
            parts = without_range((old.frames,), frames)
            kept += [replace(old, frames=x) for x in parts if any(_covers(x, y) for y in others)]
    edit.causes = (*kept, *([CauseCorrection(name, result, frames, cause.value)] if cause else []))


def apply_corrections(runs: list[Run], corrections: list[CauseCorrection]) -> Iterator[str]:
    """Sets each failure's `correction`, on one sequence. Yields a notice for each unused one."""
    results = {run: _digest(run.track) for run in runs if corrections and run.score and run.track}
    used: set[CauseCorrection] = set()
    for run in runs:
        own = [x for x in corrections if x.result == results.get(run) and x.cause in list(Cause)]
        for failure in run.failures:
            covering = [x for x in own if _covers(x.frames, failure.episode.frames)]
            causes = {Cause(x.cause) for x in covering}
            failure.correction = causes.pop() if len(causes) == 1 else None
            used.update(covering if failure.correction else ())
    for each in corrections:
        scored = [run for run, result in results.items() if result == each.result]
        named = [run for run in results if run.tracker.folder.name == each.tracker]
        if each not in used and (about := scored or named):
            yield _describe_unused(each, about[0], has_changed=not scored)


def _describe_unused(correction: CauseCorrection, run: Run, *, has_changed: bool) -> str:
    text = tr(
        '{tracker}, {sequence}: the corrected cause "{cause}" on frames {frames} is kept, but '
        "not used. {reason}"
    )
    if has_changed:
        reason = tr("The tracker's result has changed since.")
    elif any(_covers(correction.frames, x.episode.frames) for x in run.failures):
        reason = tr("It is no known cause, or another one was chosen for the same failure.")
    else:
        reason = tr("No failure lies mostly on those frames now.")
    return text.format(
        tracker=run.tracker.name,
        sequence=run.sequence.name,
        cause=tr(correction.cause) if correction.cause in list(Cause) else correction.cause,
        frames=describe_frames(correction.frames),
        reason=reason,
    )


def _covers(corrected: range, failure: range) -> bool:
    return 2 * _shared(corrected, failure) > len(failure)


def _shared(first: range, second: range) -> int:
    return max(0, min(first.stop, second.stop) - max(first.start, second.start))


def _digest(track: Track) -> str:
    """Of the boxes, so that it does not depend on how their file was saved."""
    return hashlib.sha256(np.rint(track.boxes * 100).astype("<i8").tobytes()).hexdigest()[:16]
