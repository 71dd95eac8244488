"""The slips that give a wrong score and no error."""

from pathlib import Path

import numpy as np

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import Track
from skyloupe.core.wording import counted
from skyloupe.formats import track_files
from skyloupe.media.folders import fold
from skyloupe.metrics.tracks import Comparison
from skyloupe.workflows.tracks.discovery import Channel
from skyloupe.workflows.tracks.sequences import Sequence

_START = 5  # a tracker is given its first box, so it can hardly be wrong this early
_THERMAL_FRAME = 640, 512
_MOVING = 1  # px a frame; a slower target cannot show an offset
_LEAST_EVIDENCE = 8  # frames


def refuse_wrong_length(path: Path, result: Track, truth: Track) -> None:
    if len(result) != len(truth):
        hint = " Is the first frame missing?" if len(result) == len(truth) - 1 else ""
        raise SkyloupeError(
            f"{path}: {counted(len(result), 'frame')}, but the truth has {len(truth):,}.{hint} "
            "Write a line for every frame, with [] for absent, or use --any-length (in the window, "
            "Any length) for the protocol's own handling."
        )


def refuse_other_coordinates(path: Path, seen: Comparison, sequence: Sequence) -> None:
    first = np.flatnonzero(seen.truth.has_area & seen.result.has_area)[:_START]
    if not first.size or (as_written := seen.ious[first].mean()) >= 0.5:
        return

    def fit(result: Track, truth: Track) -> float:
        return float(Comparison(result, truth.resized(len(result))).ious[first].mean())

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
        enlarged = (seen.result.sizes[first] > 1.5 * seen.truth.sizes[first]).all()
        named = fold(path.stem).endswith("_rgb")
        other = bool(as_written < 0.1 and inside and (beyond > 0.3 or enlarged or named))
    if other:
        theirs = next(channel for channel in Channel if channel is not sequence.channel)
        raise SkyloupeError(
            f"{path}: its boxes seem to be from the {theirs} camera, but the truth is "
            f"{sequence.channel}. Run the tracker on the {sequence.channel} video, or score "
            f"against the {theirs} labels (--channel {theirs})."
        )


def warnings_about(path: Path, seen: Comparison) -> list[str]:
    warnings = []
    if zeros := np.count_nonzero(seen.result.present & ~seen.result.has_area & ~seen.truth.present):
        points = 100 * zeros / len(seen.truth)
        warnings.append(
            f"{path}: 0,0,0,0 on {counted(int(zeros), 'absent frame')} earns no credit, which "
            f"costs {points:.1f} points of its SA. Write [] instead, or use --zeros-absent (in the "
            "window, Zeros are absent)."
        )
    if shift := _offset(seen):
        warnings.append(
            f"{path}: its boxes fit the truth of the frame {'after' if shift > 0 else 'before'} "
            "much better than their own. Check whether its frames count from 0 or from 1."
        )
    return warnings


def _offset(seen: Comparison) -> int:
    """1 if each box belongs to the next frame, -1 if to the one before, and otherwise 0."""
    truth = seen.truth
    moving = truth.speeds >= _MOVING
    near = seen.result.has_area & (seen.errors <= 2 * truth.speeds + truth.sizes)
    frames = np.flatnonzero(moving[1:-1] & moving[2:] & near[1:-1]) + 1
    if len(frames) < _LEAST_EVIDENCE:
        return 0
    centres, own = seen.result.centres[frames], seen.errors[frames]
    for shift in (1, -1):
        shifted = np.hypot(*(centres - truth.centres[frames + shift]).T)
        if np.count_nonzero(shifted < 0.6 * own) > 0.6 * len(frames):
            return shift
    return 0
