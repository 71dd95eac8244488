"""Rows that give their frame, as tracks; and MOTChallenge's files. Their frames count from 1."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_text
from skyloupe.core.keyframes import TARGET
from skyloupe.core.mask import Mask
from skyloupe.core.track import Flags, Rect, Track
from skyloupe.core.translation import tr, translatable
from skyloupe.formats.annotations.labels import clean_class_name
from skyloupe.formats.track_text import BoxRows
from skyloupe.formats.video_tracks import (
    MAX_FRAMES,
    VideoTrack,
    VideoTracks,
    bounds_of,
    several_targets,
)

TRUTH, CLASS_LIST, INFO = "gt/gt.txt", "gt/labels.txt", "seqinfo.ini"

_FEWEST_STEPS = 3  # fewer rows at even distances may be chance


def result_of(rows: BoxRows, path: Path, length: int) -> Track:
    """A tracker's boxes, on at least `length` frames. It has none on a frame with no row."""
    return _placed(rows, _frames(rows, path), rows.present, path, length)


def target_of(rows: BoxRows, path: Path, length: int) -> Track:
    """The truth for one target, on at least `length` frames."""
    frames = _frames(rows, path)
    track = _placed(rows, frames, rows.present & ~_ignored(rows), path, length)
    return Track(track.boxes, track.present, _gaps(rows, frames, len(track)))


def tracks_of(rows: BoxRows, path: Path, length: int, classes: Mapping[str, str]) -> VideoTracks:
    """Every track. `classes` gives the name for each number in the rows."""
    frames, ignored = _frames(rows, path), _ignored(rows)
    ids = rows.columns.get("id", [""] * len(frames))
    kinds = rows.columns.get("class", [""] * len(frames))
    kept = np.flatnonzero(rows.present & ~ignored & (rows.boxes[:, 2:] > 0).all(axis=1)).tolist()
    names = _class_names({kinds[row] for row in kept}, classes)
    tracks: dict[tuple[str, str, int], dict[int, Rect | Mask]] = {}
    uses = Counter[tuple[str, str, int]]()
    for row in kept:
        key, frame = (ids[row], kinds[row]), int(frames[row])
        uses[*key, frame] += 1  # detections all have the id -1
        x, y, width, height = rows.boxes[row].tolist()
        tracks.setdefault((*key, uses[*key, frame]), {})[frame] = x, y, width, height
    length = max(length, int(frames.max()) + 1)
    skipped = +Counter({translatable("boxes that are marked to be ignored"): int(ignored.sum())})
    in_order = sorted(tracks.items(), key=lambda each: (len(each[0][0]), each[0]))
    found = [VideoTrack(names[kind], shapes) for (_, kind, _), shapes in in_order]
    return VideoTracks(found, length, None, skipped, _gaps(rows, frames, length))


def write_rows(path: Path, video: VideoTracks) -> None:
    """Writes frame, id, box, 1 for "counts", the class's number from 1, and full visibility."""
    classes = _classes_in(video)
    rows = sorted(
        (frame + 1, number, *bounds_of(shape), 1, classes.index(class_name) + 1, 1)
        for number, (class_name, shapes) in enumerate(video.tracks, start=1)
        for frame, shape in shapes.items()
    )
    write_text(path, "".join(",".join(f"{round(x, 2):.10g}" for x in row) + "\n" for row in rows))


def write_folder(folder: Path, video: VideoTracks, rate: float | None) -> None:
    """Writes one sequence as MOTChallenge lays it out, without the frames."""
    write_rows(folder / TRUTH, video)
    if (classes := _classes_in(video)) not in ([], [TARGET]):
        write_text(folder / CLASS_LIST, "".join(f"{name}\n" for name in classes))
    facts = {
        "name": folder.name,
        "frameRate": rate and round(rate),
        "seqLength": video.length,
        "imWidth": video.frame and video.frame.width,
        "imHeight": video.frame and video.frame.height,
    }
    lines = (f"{name}={value}\n" for name, value in facts.items() if value)
    write_text(folder / INFO, "[Sequence]\n" + "".join(lines))


def _frames(rows: BoxRows, path: Path) -> NDArray[np.intp]:
    """Each row's frame, from 0. A file that has a frame 0 counts from there."""
    numbers = np.array(rows.columns["frame"], float)
    if (wrong := ~np.isin(numbers, numbers.clip(0, MAX_FRAMES).round())).any():
        text = tr("{path}: {number:g} is not the number of a frame, from 0 to {limit:,}")
        raise SkyloupeError(text.format(path=path, number=numbers[wrong][0], limit=MAX_FRAMES))
    return np.asarray(numbers - min(numbers.min(), 1), np.intp)


def _ignored(rows: BoxRows) -> Flags:
    """A truth marks these with 0. If all rows have 0, the column means something else."""
    marked = np.array([x == "0" for x in rows.columns.get("flag", [""] * len(rows.present))])
    return np.asarray(marked & ~marked.all())


def _placed(rows: BoxRows, frames: NDArray[np.intp], used: Flags, path: Path, length: int) -> Track:
    counts = np.bincount(frames[used], minlength=max(length, frames.max() + 1))
    if counts.max() > 1:
        raise several_targets(path, int((counts > 1).argmax()))
    boxes = np.zeros((len(counts), 4))
    boxes[frames[used]] = rows.boxes[used]
    return Track(boxes, counts > 0)


def _gaps(rows: BoxRows, frames: NDArray[np.intp], length: int) -> Flags:
    """The frames that nobody labelled.

    MOTChallenge lists every visible object, so a frame with no row is empty, unless the rows
    are of every nth frame. A table with no ids says nothing of a frame that it leaves out.
    """
    every, listed = np.arange(length), np.unique(frames)
    if "id" not in rows.columns:
        return ~np.isin(every, listed)
    step = np.gcd.reduce(np.diff(listed)) if len(listed) >= _FEWEST_STEPS else 1
    only_ignored = np.setdiff1d(listed, frames[~_ignored(rows)])
    return np.asarray(((every - listed[0]) % step != 0) | np.isin(every, only_ignored))


def _class_names(kinds: set[str], known: Mapping[str, str]) -> dict[str, str]:
    def name_of(kind: str) -> str:
        if kind in known or any(map(str.isalpha, kind)):
            return clean_class_name(known.get(kind, kind))
        return f"class {kind}" if len(kinds) > 1 else TARGET

    return {kind: name_of(kind) for kind in kinds}


def _classes_in(video: VideoTracks) -> list[str]:
    return list(dict.fromkeys(track.class_name for track in video.tracks))
