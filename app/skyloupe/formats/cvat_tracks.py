"""One target's boxes as a CVAT track, whose frames count from 0."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import Track
from skyloupe.formats.annotations import cvat
from skyloupe.formats.documents import read_xml

MAX_FRAMES = 10_000_000

_LABEL = "target"


def read(path: Path) -> Track:
    """A target that left and came back may be several tracks, but only one at a time."""
    root = read_xml(path)
    shown = [box for box in root.findall("track/box") if box.get("outside") != "1"]
    try:
        frames = [int(box.get("frame", "")) for box in shown]
        corners = [cvat.numbers(box, *cvat.CORNERS) for box in shown]
        length = max(int(root.findtext("meta/*/stop_frame", "-1")), *frames, -1) + 1
    except ValueError as error:
        raise SkyloupeError(f"{path}: a frame or a corner is not a number ({error})") from error
    if not (0 < length <= MAX_FRAMES and min(frames, default=0) >= 0) or root.findall("image"):
        raise SkyloupeError(f'{path}: not a track of boxes. Export it as "CVAT for video".')
    if len(set(frames)) < len(frames):
        raise SkyloupeError(f"{path}: two boxes on one frame, but a sequence has one target")
    boxes, present = np.zeros((length, 4)), np.zeros(length, bool)
    boxes[frames], present[frames] = np.reshape(corners, (-1, 4)), True
    boxes[:, 2:] -= boxes[:, :2]
    return Track(boxes.round(2), present)


def write(path: Path, track: Track) -> None:
    root, task = cvat.document([_LABEL])
    last_frame = len(track) - 1
    facts = {"mode": "interpolation", "size": len(track), "start_frame": 0}
    for name, value in (facts | {"stop_frame": last_frame}).items():
        SubElement(task, name).text = str(value)
    element = SubElement(root, "track", id="0", label=_LABEL, source="manual")
    for frame in range(len(track)):
        # CVAT ends a stretch with one more box, marked as outside.
        if box := track.at(frame) or track.at(frame - 1):
            element.append(_box(frame, box, outside=track.at(frame) is None))
    cvat.save(path, root)


def _box(frame: int, box: tuple[float, float, float, float], *, outside: bool) -> Element:
    x, y, width, height = box
    corners = (f"{value:.2f}" for value in (x, y, x + width, y + height))
    state = {"frame": frame, "keyframe": 1, "outside": int(outside), "occluded": 0, "z_order": 0}
    fields = state | dict(zip(cvat.CORNERS, corners, strict=True))
    return Element("box", {name: str(value) for name, value in fields.items()})
