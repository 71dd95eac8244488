"""Tracks of boxes and masks in CVAT's XML for video, whose frames count from 0."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import file_errors
from skyloupe.core.mask import Mask
from skyloupe.core.places import with_place
from skyloupe.core.track import Rect
from skyloupe.core.translation import tr, tr_later, translatable
from skyloupe.formats.annotations import coco_raster, cvat
from skyloupe.formats.annotations.drawing import Drawing, Ring, naming_file
from skyloupe.formats.annotations.labels import clean_class_name
from skyloupe.formats.documents import read_xml
from skyloupe.formats.video_tracks import MAX_FRAMES, VideoTrack, VideoTracks

MAX_FILLED_IN = 300_000  # shapes that a file leaves to be interpolated

_ANY_FRAME = Box.of_size(15_000, 15_000)  # where neither the file nor a video gives a size
_NOT_VIDEO = translatable('not the tracks of a video. Export it as "CVAT for video".')


class _Task(NamedTuple):
    """One video's part of a file. A project has several."""

    video: str  # its file's name without the suffix, where that is known
    meta: Element
    tracks: list[Element]
    offset: int = 0  # a project numbers each task's frames on from those of the task before


def videos_in(path: Path) -> list[str]:
    """The name of each task's video, without its suffix."""
    return [task.video for task in _tasks(path)]


def read(path: Path, frame: Box | None = None, number: int | None = None) -> VideoTracks:
    """Every track with a shape on each frame, as CVAT shows it.

    `frame` is the video's size, and `number` chooses one of a project's tasks.
    """
    tasks = _tasks(path)
    if (number or 0) >= len(tasks) or (number is None and len(tasks) > 1):
        text = tr("{path}: a project of {count} videos, but named after one. Give it another name.")
        raise SkyloupeError(text.format(path=path, count=len(tasks)))
    task = tasks[number or 0]
    with naming_file(path):
        listed = [(track, _by_frame(track, task.offset)) for track in task.tracks]
        keyframes = {number for _, shapes in listed for number, _ in shapes}
        shown = _shown_frames(task.meta, max(keyframes, default=-1))
        if not 0 < (length := shown.stop) <= MAX_FRAMES:
            raise ValueError(tr(_NOT_VIDEO))
        if sum(len(x) - 1 for _, y in listed for x, _, _ in _stretches(y, length)) > MAX_FILLED_IN:
            text = tr("more than {limit:,} shapes are left to be interpolated")
            raise ValueError(text.format(limit=MAX_FILLED_IN))
        gaps = np.ones(length, bool)
        gaps[shown.start :: shown.step] = gaps[list(keyframes)] = False
        sides = (task.meta.findtext(f".//original_size/{x}") for x in ("width", "height"))
        size = (float(side or 0) for side in sides)
        drawing = Drawing(frame or _ANY_FRAME, *size, as_stored=False)
        if frame and drawing.frame != frame:
            made_for, video = (f"{x.width} × {x.height}" for x in (drawing.frame, frame))
            text = tr("made for a {made_for} video, but this one is {video}")
            raise ValueError(text.format(made_for=made_for, video=video))
        objects: dict[object, tuple[str, dict[int, Rect | Mask]]] = {}
        for track, shapes in listed:
            name, group = clean_class_name(track.get("label", "")), track.get("group_id", "0")
            drawn = {x: shape for x, shape in _draw(shapes, length, drawing) if not gaps[x]}
            # A track holds one kind of shape, so an object with both is a group of two.
            joins = group != "0" and drawn.keys().isdisjoint(
                objects.get((name, group), ("", ()))[1]
            )
            objects.setdefault((name, group) if joins else track, (name, {}))[1].update(drawn)
    tracks = [VideoTrack(*each) for each in objects.values() if each[1]]
    known = None if drawing.frame == _ANY_FRAME else drawing.frame
    return VideoTracks(tracks, length, known, +drawing.skipped, gaps)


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


def _tasks(path: Path) -> list[_Task]:
    with file_errors(path, "read"):
        state = path.stat()
    return _read_tasks(path.absolute(), path, state.st_mtime_ns, state.st_size)


@lru_cache(1)  # or a project would be parsed again for each of its videos
def _read_tasks(_absolute: Path, path: Path, *_state: int) -> list[_Task]:
    root = read_xml(path)
    meta, tracks = next(iter(root.findall("meta")), Element("meta")), root.findall("track")
    if root.tag != "annotations" or root.findall("image"):
        raise SkyloupeError(with_place(path, tr(_NOT_VIDEO)))
    if len(listed := meta.findall("project/tasks/task")) < 2:
        return [_Task(_video_of(meta), meta, tracks)]
    if not {x.get("task_id") for x in tracks} <= {x.findtext("id") for x in listed}:
        text = tr("{path}: a track belongs to none of the project's tasks")
        raise SkyloupeError(text.format(path=path))
    names = [_video_of(task) for task in listed]
    if len(set(names)) < len(names):  # such as an `IR.mp4` in each sequence's folder
        names = [PureWindowsPath(task.findtext("name", "")).name for task in listed]
    tasks, offset, subset = [], 0, None
    with naming_file(path):
        for name, task in zip(names, listed, strict=True):
            own = [track for track in tracks if track.get("task_id") == task.findtext("id")]
            offset, subset = offset * (subset == (now := task.findtext("subset"))), now
            first = min((x for track in own for x, _ in _by_frame(track, 0)), default=offset)
            tasks.append(_Task(name, task, own, offset if first >= offset else 0))
            shown = _shown_frames(task, -1)
            offset += shown.start + shown.step * len(shown)
    return tasks


def _video_of(meta: Element) -> str:
    names = (meta.findtext(place) for place in (".//source", "name", "task/name"))
    return PureWindowsPath(next(filter(None, names), "")).stem


def _shown_frames(meta: Element, last_keyframe: int) -> range:
    """The frames that CVAT showed to the annotator."""
    start = max(0, int(meta.findtext(".//start_frame") or 0))
    found = re.search(r"step\s*=\s*([1-9]\d*)", meta.findtext(".//frame_filter") or "")
    step = int(found[1]) if found else 1
    last = start + (int(meta.findtext(".//size") or 0) - 1) * step
    return range(start, max(int(meta.findtext(".//stop_frame") or last), last_keyframe) + 1, step)


def _by_frame(track: Element, offset: int) -> list[tuple[int, Element]]:
    shapes = {int(cvat.numbers(x, "frame")[0]) - offset: x for x in track if x.tag != "attribute"}
    if min(shapes, default=0) < 0:
        raise ValueError(tr("a frame has a negative number"))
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
        drawing.skipped[translatable("attributes of objects")] += len(shape.findall("attribute"))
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
            drawing.skipped[tr_later("{kind} shapes").format(kind=shape.tag)] += 1


def _corners(box: Element) -> list[float]:
    """Left, top, right and bottom. A rotated box gives the upright one round it."""
    if not np.isfinite(ring := cvat.outline_of(box)).all():
        raise ValueError(tr("a corner of a box is not a number"))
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
