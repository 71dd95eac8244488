"""Tracks of boxes and masks in CVAT's XML for video, whose frames count from 0."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.core.track import Rect, Track
from skyloupe.formats.annotations import coco_raster, cvat
from skyloupe.formats.annotations.drawing import Drawing, Ring, naming_file
from skyloupe.formats.annotations.labels import clean_class_name
from skyloupe.formats.documents import read_xml

MAX_FRAMES = 10_000_000
MAX_FILLED_IN = 300_000  # shapes that a file leaves to be interpolated

_ANY_FRAME = Box.of_size(15_000, 15_000)  # where neither the file nor a video gives a size


class SeveralTargetsError(SkyloupeError):
    """A label file has two targets on one frame, so single-object trackers cannot be scored."""


class VideoTrack(NamedTuple):
    class_name: str
    shapes: Mapping[int, Rect | Mask]


@dataclass(frozen=True, slots=True)
class VideoTracks:
    tracks: Sequence[VideoTrack]
    length: int
    frame: Box | None = None
    skipped: Counter[str] = field(default_factory=Counter)  # what we cannot hold, by kind

    def targets(self) -> list[VideoTrack]:
        """The tracks that trackers are scored on: those with boxes, if there are any."""
        boxed = [x for x in self.tracks if any(isinstance(y, tuple) for y in x.shapes.values())]
        return boxed or list(self.tracks)


def read_target(path: Path) -> Track:
    """One target's boxes. If it left and came back it may be several tracks, one at a time."""
    video = read(path)
    boxes, present = np.zeros((video.length, 4)), np.zeros(video.length, bool)
    for _, shapes in video.targets():
        if present[frames := list(shapes)].any():
            raise SeveralTargetsError(
                f"{path}: two boxes on one frame, but a sequence has one target"
            )
        boxes[frames] = [x.box.rect if isinstance(x, Mask) else x for x in shapes.values()]
        present[frames] = True
    return Track(boxes, present)


def read(path: Path, frame: Box | None = None) -> VideoTracks:
    """Every track with a shape on each frame, as CVAT shows it. `frame` is the video's size."""
    root = read_xml(path)
    with naming_file(path):
        listed = [(track, _by_frame(track)) for track in root.findall("track")]
        ends = (shapes[-1][0] for _, shapes in listed if shapes)
        last = root.findtext("meta/*/stop_frame") or int(root.findtext("meta/*/size") or 0) - 1
        length = max([int(last), *ends]) + 1
        if not 0 < length <= MAX_FRAMES or root.findall("image"):
            raise ValueError('not the tracks of a video. Export it as "CVAT for video".')
        if sum(len(x) - 1 for _, y in listed for x, _, _ in _stretches(y, length)) > MAX_FILLED_IN:
            raise ValueError(f"more than {MAX_FILLED_IN:,} shapes are left to be interpolated")
        size = (float(root.findtext(f"meta//original_size/{x}") or 0) for x in ("width", "height"))
        drawing = Drawing(frame or _ANY_FRAME, *size, as_stored=False)
        if frame and drawing.frame != frame:
            made_for, video = (f"{x.width} × {x.height}" for x in (drawing.frame, frame))
            raise ValueError(f"made for a {made_for} video, but this one is {video}")
        objects: dict[object, tuple[str, dict[int, Rect | Mask]]] = {}
        for track, shapes in listed:
            name, group = clean_class_name(track.get("label", "")), track.get("group_id", "0")
            drawn = dict(_draw(shapes, length, drawing))
            # A track holds one kind of shape, so an object with both is a group of two.
            joins = group != "0" and drawn.keys().isdisjoint(
                objects.get((name, group), ("", ()))[1]
            )
            objects.setdefault((name, group) if joins else track, (name, {}))[1].update(drawn)
    tracks = [VideoTrack(*each) for each in objects.values() if each[1]]
    known = None if drawing.frame == _ANY_FRAME else drawing.frame
    return VideoTracks(tracks, length, known, +drawing.skipped)


def write(path: Path, video: VideoTracks) -> None:
    root, task = cvat.document(list(dict.fromkeys(track.class_name for track in video.tracks)))
    facts = {"mode": "interpolation", "size": video.length, "start_frame": 0}
    for name, value in (facts | {"stop_frame": video.length - 1}).items():
        SubElement(task, name).text = str(value)
    if video.frame:
        size = SubElement(task, "original_size")
        SubElement(size, "width").text = str(video.frame.width)
        SubElement(size, "height").text = str(video.frame.height)
    for group, (class_name, shapes) in enumerate(video.tracks, start=1):
        kinds = ({x: y for x, y in shapes.items() if isinstance(y, z)} for z in (tuple, Mask))
        parts = list(filter(None, kinds))
        for part in parts:
            about = {"id": str(len(root.findall("track"))), "label": class_name, "source": "manual"}
            track = SubElement(root, "track", about | {"group_id": str(group * (len(parts) > 1))})
            for frame, shape in sorted(part.items()):
                track.append(_element(frame, shape, outside=False))
                if frame + 1 < video.length and frame + 1 not in part:  # which ends a stretch
                    track.append(_element(frame + 1, shape, outside=True))
    cvat.save(path, root)


def _by_frame(track: Element) -> list[tuple[int, Element]]:
    shapes = {int(cvat.numbers(x, "frame")[0]): x for x in track if x.tag != "attribute"}
    if min(shapes, default=0) < 0:
        raise ValueError("a frame has a negative number")
    return sorted(shapes.items())


def _stretches(
    shapes: list[tuple[int, Element]], length: int
) -> Iterator[tuple[range, Element, Element]]:
    """The frames that each visible shape lasts for, with the shape that it moves towards."""
    for (first, shape), (stop, following) in pairwise(
        [*shapes, *((length, x) for _, x in shapes[-1:])]
    ):
        if shape.get("outside") != "1":
            yield range(first, stop), shape, following if following.tag == shape.tag else shape


def _draw(
    shapes: list[tuple[int, Element]], length: int, drawing: Drawing
) -> Iterator[tuple[int, Rect | Mask]]:
    for frames, shape, following in _stretches(shapes, length):
        shares = [(frame, step / len(frames)) for step, frame in enumerate(frames)]
        drawing.skipped["attributes of objects"] += len(shape.findall("attribute"))
        if shape.tag == "box":
            ends = list(zip(_corners(shape), _corners(following), strict=True))
            for frame, share in shares:
                x, y, right, bottom = (a + share * (b - a) for a, b in ends)
                yield frame, (round(x, 2), round(y, 2), round(right - x, 2), round(bottom - y, 2))
        elif shape.tag == "mask":  # CVAT holds a mask still until the next one
            if mask := cvat.mask_of(shape, drawing)():
                yield from ((frame, mask) for frame in frames)
        elif shape.tag in ("polygon", "ellipse"):
            first = last = drawing.ring(cvat.outline_of(shape).tolist())
            if len(frames) > 1:
                first, last = _paired(first, drawing.ring(cvat.outline_of(following).tolist()))
            for frame, share in shares:
                ring = drawing.ring((first + share * (last - first)).tolist()) if share else first
                if mask := coco_raster.fill(ring, drawing.frame):
                    yield frame, mask
        else:
            drawing.skipped[f"{shape.tag} shapes"] += 1


def _corners(box: Element) -> list[float]:
    """Left, top, right and bottom. A rotated box gives the upright one round it."""
    if not np.isfinite(ring := cvat.outline_of(box)).all():
        raise ValueError("a corner of a box is not a number")
    return [*ring.min(axis=0).tolist(), *ring.max(axis=0).tolist()]


def _paired(first: Ring, last: Ring) -> tuple[Ring, Ring]:
    """Two outlines with the same number of points. Each keeps its own corners."""
    if len(first) == len(last) or not (len(first) and len(last)):
        return first, last if len(first) == len(last) else first
    closed = [np.vstack([ring, ring[:1]]) for ring in (first, last)]
    lengths = [np.append(0, np.hypot(*np.diff(x, axis=0).T).cumsum()) for x in closed]
    own = [each / max(each[-1], 1e-9) for each in lengths]
    a, b = (
        np.column_stack([np.interp(np.union1d(*own), places, axis) for axis in ring.T])
        for places, ring in zip(own, closed, strict=True)
    )
    return a, b


def _element(frame: int, shape: Rect | Mask, *, outside: bool) -> Element:
    state = {"frame": frame, "keyframe": 1, "outside": int(outside), "occluded": 0, "z_order": 0}
    fields = {name: str(value) for name, value in state.items()}
    if isinstance(shape, Mask):
        return Element("mask", fields | cvat.mask_fields(shape))
    x, y, width, height = shape
    corners = (f"{value:.2f}" for value in (x, y, x + width, y + height))
    return Element("box", fields | dict(zip(cvat.CORNERS, corners, strict=True)))
