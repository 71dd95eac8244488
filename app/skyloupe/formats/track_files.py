"""Trackers' results and labels, as text, JSON or CVAT's XML, whatever the file's suffix."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import read_text, write_text
from skyloupe.core.track import Track
from skyloupe.formats import cvat_tracks, track_text
from skyloupe.formats.documents import parse_json

MAX_BYTES = 100_000_000
MAX_COORDINATE = 1e9

# The order of the ten flags in Anti-UAV410's `att` files.
FLAGS = "TC", "OV", "SV", "FM", "OC", "DBC", "TS", "SS", "MS", "NS"

_JSON = re.compile(r'\s*(\{|\[\s*\[)|.{0,200}"(res|exist|gt_rect)"\s*:', re.DOTALL)


@dataclass(frozen=True, slots=True)
class TrackLabels:
    track: Track
    attributes: frozenset[str]  # those that hold on any frame
    extras: dict[str, Any]  # the file's other keys, which an export keeps


def read_result(path: Path) -> Track:
    return _read(path)[0]


def write_result(path: Path, track: Track) -> None:
    """Writes JSON, the one form in which the official toolkit reads an absence."""
    rows = zip(track.boxes.round(3).tolist(), track.present.tolist(), strict=True)
    write_text(path, json.dumps({"res": [box if present else [] for box, present in rows]}))


def read_labels(path: Path) -> TrackLabels:
    """Reads a label file. `exist` wins over a box; without it, a frame with area exists."""
    track, fields = _read(path)
    exists = track.present if "exist" in fields else track.has_area
    extras = {key: value for key, value in fields.items() if key not in ("exist", "gt_rect", "res")}
    flags = (
        key for key, x in extras.items() if isinstance(x, list) and len(x) == len(track) and 1 in x
    )
    return TrackLabels(Track(track.boxes * exists[:, None], exists), frozenset(flags), extras)


def write_labels(path: Path, track: Track, extras: dict[str, Any]) -> None:
    """Writes Anti-UAV's JSON. An absence is four zeros, which every reader takes."""
    rows = [[int(x) if x.is_integer() else x for x in row] for row in track.boxes.round(2).tolist()]
    fields = {"exist": track.present.astype(int).tolist(), "gt_rect": rows}
    write_text(path, json.dumps(fields | extras))


def read_flags(path: Path) -> frozenset[str]:
    cells = re.findall(r"[^\s,;|\"]+", read_text(path, MAX_BYTES))
    if len(cells) != len(FLAGS) or not set(cells) <= {"0", "1"}:
        raise SkyloupeError(f"{path}: expected ten flags of 0 or 1, for {', '.join(FLAGS)}")
    return frozenset(name for name, cell in zip(FLAGS, cells, strict=True) if cell == "1")


def read_attribute_names(path: Path) -> dict[str, frozenset[str]]:
    """Anti-UAV300's `label_new` file, which lists the attributes of each sequence."""
    fields = parse_json(read_text(path, MAX_BYTES), path)
    if not (isinstance(fields, dict) and all(isinstance(x, list) for x in fields.values())):
        raise SkyloupeError(f"{path}: expected a list of attributes for each sequence")
    return {sequence: frozenset(map(str, names)) for sequence, names in fields.items()}


def _read(path: Path) -> tuple[Track, dict[str, Any]]:
    text = read_text(path, MAX_BYTES)
    fields: dict[str, Any] = {}
    if _JSON.match(text):
        content = parse_json(text, path)
        fields = content if isinstance(content, dict) else {"res": content}
        track = _from_json(fields, path)
    elif text.lstrip().startswith("<"):
        track = cvat_tracks.read_target(path)
    else:
        track = track_text.parse(text, path)
    if not np.abs(track.boxes).max() < MAX_COORDINATE:
        frame = int((~(np.abs(track.boxes) < MAX_COORDINATE)).any(axis=1).argmax()) + 1
        raise SkyloupeError(
            f"{path}, frame {frame}: NaN, or a number too large for a pixel. "
            "If it means that the target is absent, write [] instead."
        )
    if track.boxes[:, 2:].min() < 0:
        frame = int((track.boxes[:, 2:] < 0).any(axis=1).argmax()) + 1
        raise SkyloupeError(
            f"{path}, frame {frame}: a negative width or height. "
            "If it means that the target is absent, write [] instead."
        )
    return track, fields


def _from_json(fields: dict[str, Any], path: Path) -> Track:
    entries = fields.get("res", fields.get("gt_rect"))
    if not (isinstance(entries, list) and entries):
        raise SkyloupeError(f'{path}: no boxes. Expected a list under "res" or "gt_rect".')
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
                raise SkyloupeError(
                    f"{path}, frame {index + 1}: not a box of four numbers"
                ) from error
    if "exist" in fields:
        exists = fields["exist"]
        if not (
            isinstance(exists, list)
            and len(exists) == len(entries)
            and all(x in (0, 1, "0", "1") for x in exists)
        ):
            raise SkyloupeError(
                f'{path}: "exist" must be 0 or 1 for each of {len(entries):,} boxes'
            )
        present = np.array([int(x) for x in exists], bool)
        boxes[~present] = 0
    return Track(boxes, present)
