"""Trackers' results and labels, as text, JSON or CVAT's XML, whatever the file's suffix."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import read_text, write_text
from skyloupe.core.track import Track
from skyloupe.core.translation import tr
from skyloupe.formats import cvat_tracks, mot_tracks, track_text
from skyloupe.formats.documents import parse_json
from skyloupe.formats.track_text import BoxRows
from skyloupe.formats.video_tracks import VideoTracks

MAX_BYTES = 100_000_000
MAX_COORDINATE = 1e9

_BOX_KEYS = "res", "gt_rect", "gt"
_HEAD_BYTES = 65_536
_LABEL_STUDIO = '"videorectangle"'
_JSON = re.compile(r'\s*(\{|\[\s*\[)|.{0,200}"(res|exist|gt_rect)"\s*:', re.DOTALL)

Length = Callable[[], int]
"""Gives a sequence's number of frames, or 0. It may open a video, so is seldom called."""


@dataclass(frozen=True, slots=True)
class TrackLabels:
    track: Track
    attributes: frozenset[str]  # those that hold on any frame
    extras: dict[str, Any]  # the file's other keys, which an export keeps
    is_plain: bool = True  # one target's boxes, as opposed to tracks with ids and classes
    is_open_ended: bool = False  # whether its last row need not be the sequence's last frame


def holds_tracks(path: Path) -> bool:
    """Whether a file begins as tracks do, unlike the labels of stills or a list of names."""
    head = ""
    with suppress(OSError), path.open("rb") as file:
        head = file.read(_HEAD_BYTES).decode("utf-8-sig", "replace")
    if head.lstrip().startswith(("<", "{")):
        return bool(re.search(r'<track\b|"(gt_rect|exist)"\s*:', head))
    return _LABEL_STUDIO in head or track_text.starts_with_boxes(head)


def read_result(
    path: Path,
    truth: Track | None = None,
    *,
    corners: bool = False,
    zeros_absent: bool = False,
    warn: Callable[[str], None] = lambda _: None,
) -> Track:
    """A tracker's boxes. Its `gaps` are the frames on which it was given the `truth`'s box."""
    rows, _ = _read(path)
    if isinstance(rows, VideoTracks):
        return replace(rows.target(path), gaps=None)
    length = len(truth) if truth else 0
    track, said = (_as_result(x, path, length) for x in (_without_voids(rows, path), rows))
    void = said.present & ~track.present  # a tracker also writes NaN when its arithmetic fails
    if truth and 2 * truth.resized(len(void)).present[void].sum() > void.sum():
        warn(
            tr(
                "NaN or a negative box is read as absent, but on most such frames the target is "
                "present. Check that it is not a fault in the tracker."
            )
        )
    if corners and rows.from_corners:  # the header has done all but count the last pixel
        track = Track(track.boxes + np.outer(track.present, (0, 0, 1, 1)), track.present)
    elif corners:
        track = track.from_corners()
    track = Track(track.boxes, track.has_area) if zeros_absent else track
    if rows.starts is None or len(rows.starts) != len(track):
        return track
    given = (truth or track).resized(len(track))
    boxes = np.where(rows.starts[:, None], given.boxes, track.boxes)
    return Track(boxes, np.where(rows.starts, given.present, track.present), rows.starts)


def write_result(path: Path, track: Track) -> None:
    """Writes JSON, the one form in which the official toolkit reads an absence."""
    rows = zip(track.boxes.round(3).tolist(), track.present.tolist(), strict=True)
    write_text(path, json.dumps({"res": [box if present else [] for box, present in rows]}))


def read_labels(path: Path, task: int | None = None, length: Length = lambda: 0) -> TrackLabels:
    """Reads a label file. `exist` wins over a box; without it, a frame with area exists.

    `task` chooses one video of a CVAT project.
    """
    (rows, fields), is_open_ended = _read(path, task), False
    if isinstance(rows, VideoTracks):
        track = rows.target(path)
    elif "frame" in (rows := _without_voids(rows, path)).columns:
        track = mot_tracks.target_of(rows, path, frames := length())
        is_open_ended = not frames
    else:
        track = Track(rows.boxes, rows.present)
        if rows.empty_lines and len(track) + rows.empty_lines == length():
            text = tr(
                "{path}: its empty lines seem to stand for frames, so the later boxes would be "
                "misplaced. Write [] where the target is absent."
            )
            raise SkyloupeError(text.format(path=path))
    exists = track.present if "exist" in fields else track.has_area
    extras = {key: value for key, value in fields.items() if key not in ("exist", *_BOX_KEYS)}
    flags = frozenset(key for key, x in extras.items() if _is_flag_array(x, len(track)))
    track = Track(track.boxes * exists[:, None], exists, track.gaps)
    is_plain = isinstance(rows, BoxRows) and "id" not in rows.columns
    return TrackLabels(track, flags, extras, is_plain, is_open_ended)


def track_from_json(fields: dict[str, Any], name: str) -> Track:
    """The boxes of JSON that has been parsed already. `name` stands for its file in messages."""
    rows = _without_voids(_from_json(fields, Path(name)), Path(name))
    return Track(rows.boxes, rows.present)


def count_frames(path: Path) -> int:
    """The number of frames that a label file covers, or 0 if it cannot be read."""
    with suppress(SkyloupeError):  # reported when the labels are wanted
        return len(read_labels(path).track)
    return 0


def read_tracks(
    path: Path,
    task: int | None,
    length: Length,
    size: Box | None,
    classes: Mapping[str, str],
) -> VideoTracks:
    """All the tracks of a file that is not plain. `size` is the video's."""
    rows, _ = _read(path, task, size)
    if isinstance(rows, VideoTracks):
        return rows
    return mot_tracks.tracks_of(_without_voids(rows, path), path, length(), classes)


def write_labels(path: Path, track: Track, extras: dict[str, Any]) -> None:
    """Writes Anti-UAV's JSON. An absence is four zeros, which every reader takes."""
    rows = [[int(x) if x.is_integer() else x for x in row] for row in track.boxes.round(2).tolist()]
    fields = {"exist": track.present.astype(int).tolist(), "gt_rect": rows}
    write_text(path, json.dumps(fields | extras))


def _read(
    path: Path, task: int | None = None, size: Box | None = None
) -> tuple[BoxRows | VideoTracks, dict[str, Any]]:
    if path.suffix.lower() == ".xml":  # which names its own encoding, and is parsed only once
        return cvat_tracks.read(path, size, task), {}
    text = read_text(path, MAX_BYTES)
    if _JSON.match(text):
        content = parse_json(text, path)
        fields = content if isinstance(content, dict) else {"res": content}
        return _from_json(fields, path), fields
    if re.match(r"\s*<(\?|!|annotations?\b)", text):
        return cvat_tracks.read(path, size, task), {}
    if _LABEL_STUDIO in text[:_HEAD_BYTES]:
        message = tr("{path}: Label Studio's tracks are not read. Convert them to a table.")
        raise SkyloupeError(message.format(path=path))
    return track_text.parse(text, path), {}


def _without_voids(rows: BoxRows, path: Path) -> BoxRows:
    """NaN or a negative number means absent, if no number is above 0. Refuses other such boxes."""
    void = (rows.boxes != 0).any(axis=1) & ~(rows.boxes > 0).any(axis=1)
    for cause, wrong in (
        (tr("NaN, or a number too large for a pixel"), ~(np.abs(rows.boxes) < MAX_COORDINATE)),
        (tr("a negative width or height"), rows.boxes[:, 2:] < 0),
    ):
        if (found := wrong.any(axis=1) & ~void).any():
            row = int(found.argmax())
            frame = rows.columns["frame"][row] if "frame" in rows.columns else row + 1
            text = tr(
                "{path}, frame {frame}: {cause}. If it means that the target is absent, write [] "
                "instead."
            )
            raise SkyloupeError(text.format(path=path, frame=frame, cause=cause))
    return replace(rows, boxes=np.where(void[:, None], 0, rows.boxes), present=rows.present & ~void)


def _as_result(rows: BoxRows, path: Path, length: int) -> Track:
    if "frame" in rows.columns:
        return mot_tracks.result_of(rows, path, length)
    return Track(rows.boxes, rows.present)


def _is_flag_array(values: object, length: int) -> bool:
    """Whether it marks an attribute on some frames. CST Anti-UAV's sizes are no such flags."""
    if not (isinstance(values, list) and len(values) == length):
        return False
    return 1 in values and values.count(0) + values.count(1) == length


def _from_json(fields: dict[str, Any], path: Path) -> BoxRows:
    entries = next((fields[key] for key in _BOX_KEYS if key in fields), None)
    if not (isinstance(entries, list) and entries):
        text = tr('{path}: no boxes. Expected a list under "res" or "gt_rect".')
        raise SkyloupeError(text.format(path=path))
    boxes, present = np.zeros((len(entries), 4)), np.zeros(len(entries), bool)
    for index, entry in enumerate(entries):
        says_absent = isinstance(entry, int | float) or (
            isinstance(entry, list) and len(entry) == 1
        )
        if entry and not says_absent:
            try:
                x, y, width, height = entry if isinstance(entry, list) else list[float]()
                boxes[index], present[index] = (x, y, width, height), True
            except (TypeError, ValueError, OverflowError) as error:
                text = tr("{path}, frame {frame}: not a box of four numbers")
                raise SkyloupeError(text.format(path=path, frame=index + 1)) from error
    if "exist" in fields:
        exists = fields["exist"]
        if not (
            isinstance(exists, list)
            and len(exists) == len(entries)
            and all(x in (0, 1, "0", "1") for x in exists)
        ):
            text = tr('{path}: "exist" must be 0 or 1 for each of {count:,} boxes')
            raise SkyloupeError(text.format(path=path, count=len(entries)))
        present = np.array([int(x) for x in exists], bool)
        boxes[~present] = 0
    return BoxRows(boxes, present)
