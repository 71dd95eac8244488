"""Still-camera thermal videos, altered so that trackers fail on them as they do on a gimbal's."""

from contextlib import closing

import cv2
import numpy as np

from skyloupe.core.track import Track
from skyloupe.formats import track_files
from skyloupe.media.clips import write_clip
from skyloupe.media.video import Video
from skyloupe.metrics.imagery import as_grey


def write_altered(source, alteration, folder):
    """Writes the altered sequence into `folder`. The same source always gives the same result."""
    random = np.random.default_rng(int(source.name[-3:]))
    boxes = track_files.read_labels(source / "IR_label.json").track.boxes
    with closing(Video(source / "IR.mp4")) as video:
        frames = [as_grey(video[number]) for number in range(min(len(video), len(boxes)))]
    boxes = boxes[: len(frames)]
    for step in ALTERATIONS[alteration]:
        frames, boxes = step(frames, boxes, random)
    size, centres = frames[0].shape[::-1], _centres(boxes)
    present = (np.minimum(centres, size - centres).min(axis=1) > 0) & (boxes[:, 2] > 0)
    track = Track(boxes.round() * present[:, None], present)
    track_files.write_labels(folder / "IR_label.json", track, {})
    colour = (cv2.cvtColor(x.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB) for x in frames)
    write_clip(folder / "IR.mp4", colour, size, 30)


def _shaken(frames, boxes, random):
    """A window follows the drone with a lag, and is now and then jerked."""
    size, window = np.array(frames[0].shape[::-1]), np.array([224, 176])
    corner, corners = _centres(boxes)[0] - window / 2, []
    for number, centre in enumerate(_centres(boxes)):
        jerk = random.normal(0, 35, 2) * (number % 70 == 45)
        corner = corner + 0.02 * (centre - window / 2 - corner) + random.normal(0, 0.7, 2) + jerk
        corners.append((corner := corner.clip(0, size - window)).astype(int))
    cut = [
        x[top : top + window[1], left : left + window[0]]
        for x, (left, top) in zip(frames, corners, strict=True)
    ]
    return cut, boxes - np.pad(corners, ((0, 0), (0, 2)))


def _overlaid(frames, boxes, random):
    """A line of text and a reticle's bar lie across the drone's path. The labels jitter."""
    ink, (first, second) = np.zeros(frames[0].shape, np.uint8), _centres(boxes)[[110, 230]]
    x, y = first.astype(int).tolist()
    cv2.putText(ink, "AZ 52.49 EL 0.87", (x - 60, y + 5), cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
    x, y = second.astype(int).tolist()
    ink[max(0, y - 35) : y + 35, x : x + 2] = 1
    ink[-30:-28, 20:90] = 1
    # Cameras write in black where the picture is bright.
    drawn = [np.where(ink, 255 * (cv2.blur(x, (25, 25)) < 140), x) for x in frames]
    return drawn, boxes + random.normal(0, 1.2, boxes.shape)


def _lowered(frames, boxes, random):
    """The drone is cut out, and dips in front of the trees and buildings."""
    scene = np.median(frames[::10], axis=0).astype(np.float32)
    depth = random.uniform(0.7, 0.9) * scene.shape[0] - _centres(boxes)[170, 1]
    drops = np.interp(np.arange(len(frames)), (20, 150, 190, 300), (0, depth, depth, 0))
    moves = np.stack([0 * drops, drops], axis=1)
    moved = [
        _pasted(scene + random.normal(0, 1, scene.shape), *each)
        for each in zip(frames, boxes, moves, strict=True)
    ]
    return moved, boxes + np.pad(moves, ((0, 0), (0, 2)))


def _twinned(frames, boxes, random):
    """A mirrored copy of the drone crosses its path twice."""
    twinned, speed = [], random.uniform(0.8, 1.5) * random.choice([-1, 1])
    for number, (frame, box) in enumerate(zip(frames, boxes, strict=True)):
        since = number - (70 if number < 160 else 220)
        move = np.array([speed * since, 0.3 * since + 2])
        twinned.append(_pasted(frame, frame, box, move, mirrored=True))
    return twinned, boxes


def _pasted(scene, frame, box, move, *, mirrored=False):
    """The scene with the drone from `frame`, which is warmer than its sky, moved by `move`."""
    x, y, width, height = box.clip(0).astype(int)
    patch, cover = frame[y : y + height, x : x + width], np.zeros(scene.shape, np.float32)
    if not patch.size:
        return scene
    sky, warmest = np.median(patch), patch.max()
    share = ((patch - sky) / max(warmest - sky, 1) * 1.1 - 0.1).clip(0)
    cover[y : y + height, x : x + width] = share[:, ::-1] if mirrored else share
    cover = cv2.warpAffine(cover, np.column_stack([np.eye(2), move]), scene.shape[::-1])
    return (scene + cover * (warmest - scene)).astype(np.float32)


def _centres(boxes):
    return boxes[:, :2] + boxes[:, 2:] / 2


ALTERATIONS = {
    "shaken": [_shaken],
    "overlaid": [_shaken, _overlaid],
    "lowered": [_lowered],
    "twinned": [_twinned],
}
