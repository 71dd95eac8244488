"""Checks for common mistakes in result files, which would give a wrong score and no error."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import Track
from skyloupe.core.translation import join_text, tr, tr_n
from skyloupe.formats import track_files
from skyloupe.formats.layouts.sequences.recording import Channel
from skyloupe.media.folders import fold
from skyloupe.metrics.tracks import Comparison
from skyloupe.project.sequences.sequence import Sequence

_START = 5  # a tracker is given its first box, so it can hardly be wrong this early
_THERMAL_FRAME = 640, 512
_MOVING = 1  # px a frame; a slower target cannot show an offset
_MIN_MOVING_FRAMES = 8


def refuse_wrong_length(path: Path, result: Track, truth: Track) -> None:
    if len(result) != len(truth):
        problem = tr_n(
            "{path}: {count:,} frame, but the truth has {total:,}.",
            "{path}: {count:,} frames, but the truth has {total:,}.",
            len(result),
        ).format(path=path, count=len(result), total=len(truth))
        hint = [tr("Is the first frame missing?")] if len(result) == len(truth) - 1 else []
        advice = tr(
            "Write a line for every frame, with [] and not an empty line for absent, or use "
            "--any-length (in the window, Any length) for the protocol's own handling."
        )
        raise SkyloupeError(join_text(" ", [problem, *hint, advice]))


def are_corners(comparison: Comparison) -> bool:
    """Whether the first boxes fit the truth only if they are read as x1, y1, x2, y2."""
    if not (first := _first_frames(comparison)).size:
        return False
    as_corners = Comparison(comparison.result.from_corners(), comparison.truth)
    as_written = np.median(comparison.ious[first])
    return bool(as_written < 0.5 and np.median(as_corners.ious[first]) > max(0.5, 1.5 * as_written))


def refuse_other_coordinates(path: Path, comparison: Comparison, sequence: Sequence) -> None:
    first = _first_frames(comparison)
    if not first.size or (as_written := np.median(comparison.ious[first])) >= 0.5:
        return
    result, truth = comparison.result, comparison.truth
    if are_corners(comparison):
        text = tr(
            "{path}: its boxes are corners (x1,y1,x2,y2), not x,y,w,h. "
            "Use --corners (in the window, Corners)."
        )
        raise SkyloupeError(text.format(path=path))
    if sequence.other_labels:
        labels = track_files.read_labels(sequence.other_labels).track.resized(len(result))
        other = bool(np.median(Comparison(result, labels).ious[first]) > 0.5)
    else:  # Anti-UAV's visible frames are 1920 × 1080
        beyond = (result.centres[result.has_area] > _THERMAL_FRAME).any(axis=1).mean()
        inside = (truth.centres <= _THERMAL_FRAME).all()
        later = first[len(first) // 2 :]
        zooms = result.boxes[later] / truth.boxes[later].clip(1)
        enlarged = ((zooms > 1.5) & (zooms < 4)).all() and np.ptp(zooms, axis=0).max() < 0.7
        named = fold(path.stem).endswith("_rgb")
        other = bool(as_written < 0.1 and inside and (beyond > 0.3 or enlarged or named))
    if other:
        raise SkyloupeError(_describe_other_camera(path, sequence))


def _describe_other_camera(path: Path, sequence: Sequence) -> str:
    theirs = next(channel for channel in Channel if channel is not sequence.channel)
    problem = tr("{path}: its boxes seem to be from the {other} camera, but the truth is {camera}.")
    advice = tr("Run the tracker on the {camera} video.")
    if sequence.other_labels:
        advice = tr("Run the tracker on the {camera} video, or use --channel {option}.")
    return join_text(" ", [problem, advice]).format(
        path=path, camera=tr(sequence.channel), other=tr(theirs), option=theirs
    )


def doubts_about(comparison: Comparison) -> list[str]:
    """Warnings about a result. They name no file, so one notice can cover a whole tracker."""
    doubts = []
    result, truth = comparison.result, comparison.truth
    if (result.present & ~result.has_area & truth.known & ~truth.present).any():
        doubts.append(
            tr(
                "0,0,0,0 on absent frames earns no credit in SA. Write [] instead, or use "
                "--zeros-absent (in the window, Zeros are absent)."
            )
        )
    if truth.has_area[1:].any() and not result.has_area[1:].any():
        doubts.append(
            tr(
                "No box after the first frame has an area. Check the tracker, and use --corners "
                "(in the window, Corners) only if its boxes are x1,y1,x2,y2."
            )
        )
    if not result.known[1:].all():
        doubts.append(
            tr(
                "VOT's toolkit started the tracker again after a failure, so its figures are not "
                "those of one pass."
            )
        )
    if shift := _frame_offset(comparison):
        if shift > 0:
            doubt = tr("The boxes fit the truth of the frame after much better than their own.")
        else:
            doubt = tr("The boxes fit the truth of the frame before much better than their own.")
        doubts.append(
            join_text(" ", [doubt, tr("Check whether the frames count from 0 or from 1.")])
        )
    elif (first := _first_frames(comparison)).size and comparison.ious[first[-3:]].max() < 0.2:
        doubts.append(
            tr(
                "The boxes are off the target from the start. Check that they are x, y, width and "
                "height in pixels, from the top left corner."
            )
        )
    return doubts


def _first_frames(comparison: Comparison) -> NDArray[np.intp]:
    own = comparison.result.has_area & comparison.result.known
    return np.flatnonzero(comparison.truth.has_area & own)[:_START]


def _frame_offset(comparison: Comparison) -> int:
    """1 if each box belongs to the next frame, -1 if to the one before, and otherwise 0."""
    result, truth = comparison.result, comparison.truth
    near = result.has_area & truth.has_area & (comparison.errors <= 2 * truth.speeds + truth.sizes)
    usable = near[1:-2] & near[2:-1] & truth.has_area[:-3] & truth.has_area[3:]
    frames = np.flatnonzero(usable & (truth.speeds[2:-1] >= _MOVING)) + 2
    if len(frames) < _MIN_MOVING_FRAMES:
        return 0
    # On a jerky path, the steps between frames reveal an offset even if the boxes are biased.
    # On a smooth path, the positions reveal it.
    mine, true = (track.centres @ (1, 1j) for track in (result, truth))
    positions, steps = mine[frames], mine[frames] - mine[frames - 1]

    def errors(shift: int) -> tuple[float, float]:
        there = true[frames + shift]
        step_errors = np.abs(steps - there + true[frames + shift - 1])
        return step_errors.sum(), np.abs(positions - there).sum()

    own_step_error, own_position_error = errors(0)
    for shift in (1, -1):
        step_error, position_error = errors(shift)
        if position_error < own_position_error and (
            step_error < 0.7 * own_step_error
            or (position_error < 0.45 * own_position_error and step_error < 1.01 * own_step_error)
        ):
            return shift
    return 0
