"""The slips that give a wrong score and no error."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import Track
from skyloupe.core.wording import counted
from skyloupe.formats import track_files
from skyloupe.media.folders import fold
from skyloupe.metrics.tracks import Comparison
from skyloupe.project.sequences.discovery import Channel
from skyloupe.project.sequences.sequence_set import Sequence

_START = 5  # a tracker is given its first box, so it can hardly be wrong this early
_THERMAL_FRAME = 640, 512
_MOVING = 1  # px a frame; a slower target cannot show an offset
_LEAST_EVIDENCE = 8  # frames


def refuse_wrong_length(path: Path, result: Track, truth: Track) -> None:
    if len(result) != len(truth):
        hint = " Is the first frame missing?" if len(result) == len(truth) - 1 else ""
        raise SkyloupeError(
            f"{path}: {counted(len(result), 'frame')}, but the truth has {len(truth):,}.{hint} "
            "Write a line for every frame, with [] and not an empty line for absent, or use "
            "--any-length (in the window, Any length) for the protocol's own handling."
        )


def refuse_other_coordinates(path: Path, seen: Comparison, sequence: Sequence) -> None:
    first = _first_frames(seen)
    if not first.size or (as_written := np.median(seen.ious[first])) >= 0.5:
        return

    def fit(result: Track, truth: Track) -> float:
        return float(np.median(Comparison(result, truth.resized(len(result))).ious[first]))

    if fit(seen.result.from_corners(), seen.truth) > max(0.5, 1.5 * as_written):
        raise SkyloupeError(
            f"{path}: its boxes are corners (x1,y1,x2,y2), not x,y,w,h. "
            "Use --corners (in the window, Corners)."
        )
    if sequence.other_labels:
        other = fit(seen.result, track_files.read_labels(sequence.other_labels).track) > 0.5
    else:  # Anti-UAV's visible frames are 1920 × 1080
        beyond = (seen.result.centres[seen.result.has_area] > _THERMAL_FRAME).any(axis=1).mean()
        inside = (seen.truth.centres <= _THERMAL_FRAME).all()
        later = first[len(first) // 2 :]
        zooms = seen.result.boxes[later] / seen.truth.boxes[later].clip(1)
        enlarged = ((zooms > 1.5) & (zooms < 4)).all() and np.ptp(zooms, axis=0).max() < 0.7
        named = fold(path.stem).endswith("_rgb")
        other = bool(as_written < 0.1 and inside and (beyond > 0.3 or enlarged or named))
    if other:
        theirs = next(channel for channel in Channel if channel is not sequence.channel)
        choice = f", or use --channel {theirs}" if sequence.other_labels else ""
        raise SkyloupeError(
            f"{path}: its boxes seem to be from the {theirs} camera, but the truth is "
            f"{sequence.channel}. Run the tracker on the {sequence.channel} video{choice}."
        )


def doubts_about(seen: Comparison) -> list[str]:
    """In words that fit any number of files, so that one notice serves a whole tracker."""
    doubts = []
    if (seen.result.present & ~seen.result.has_area & ~seen.truth.present).any():
        doubts.append(
            "0,0,0,0 on absent frames earns no credit in SA. Write [] instead, or use "
            "--zeros-absent (in the window, Zeros are absent)."
        )
    if shift := _offset(seen):
        doubts.append(
            f"The boxes fit the truth of the frame {'after' if shift > 0 else 'before'} much "
            "better than their own. Check whether the frames count from 0 or from 1."
        )
    elif (first := _first_frames(seen)).size and seen.ious[first[-3:]].max() < 0.2:
        doubts.append(
            "The boxes are off the target from the start. Check that they are x, y, width and "
            "height in pixels, from the top left corner."
        )
    return doubts


def _first_frames(seen: Comparison) -> NDArray[np.intp]:
    return np.flatnonzero(seen.truth.has_area & seen.result.has_area)[:_START]


def _offset(seen: Comparison) -> int:
    """1 if each box belongs to the next frame, -1 if to the one before, and otherwise 0."""
    truth = seen.truth
    near = seen.result.has_area & truth.has_area & (seen.errors <= 2 * truth.speeds + truth.sizes)
    usable = near[1:-2] & near[2:-1] & truth.has_area[:-3] & truth.has_area[3:]
    frames = np.flatnonzero(usable & (truth.speeds[2:-1] >= _MOVING)) + 2
    if len(frames) < _LEAST_EVIDENCE:
        return 0
    # On a jerky path the steps expose an offset, whatever the bias; on a smooth one the places do.
    mine, true = (track.centres @ (1, 1j) for track in (seen.result, truth))
    places, steps = mine[frames], mine[frames] - mine[frames - 1]

    def misfits(shift: int) -> tuple[float, float]:
        there = true[frames + shift]
        return np.abs(steps - there + true[frames + shift - 1]).sum(), np.abs(places - there).sum()

    own_steps, own_places = misfits(0)
    for shift in (1, -1):
        step_misfit, place_misfit = misfits(shift)
        if place_misfit < own_places and (
            step_misfit < 0.7 * own_steps
            or (place_misfit < 0.45 * own_places and step_misfit < 1.01 * own_steps)
        ):
            return shift
    return 0
