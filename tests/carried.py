"""Small flights with exact masks, and results of carrying that are made up for a test."""

from functools import cache, partial

import cv2
import numpy as np
from PIL import Image

from skyloupe.core import carried, edits
from skyloupe.core.annotation import CarryNote, Instance, NoteKind, Origin, Source
from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.features.demo.scenes import generate_scene
from skyloupe.features.propagation.flight_frames import StillFrames
from skyloupe.media.picture import read_fingerprint
from skyloupe.project.project import Project

WIDTH, HEIGHT = 400, 300
_COLOURS = (220, 40, 40), (40, 60, 230)


@cache
def _ground(seed):
    return generate_scene(seed, "scrub", people=0, width=640, height=360).rgb


def person(number, frame):
    """The true mask of the first or the second person."""
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    centre = 150 + 150 * number - 5 * frame, 100 + 90 * number
    return Mask(cv2.ellipse(pixels, centre, (9, 16), 10 * number, 0, 360, 1, -1))


def picture(frame, seed=0):
    """The camera pans to the right, and both people walk with it a little."""
    rgb = _ground(seed)[20 : 20 + HEIGHT, 7 * frame : 7 * frame + WIDTH].copy()
    for number, colour in enumerate(_COLOURS):
        mask = person(number, frame)
        rgb[mask.box.slices][mask.pixels] = colour
    return rgb


def write_stills(root, count, name="ridge_{:03d}.png", first=0, seed=0):
    root.mkdir(parents=True, exist_ok=True)
    for frame in range(first, first + count):
        Image.fromarray(picture(frame, seed)).save(root / name.format(frame), compress_level=1)
    return root


def open_flight(root):
    """The first flight, as it is on disk."""
    project = Project(root, annotator="kim")
    project.store.upgrade()
    return StillFrames(project, next(iter(project.flights.read())))


def update(flight, frame, change):
    is_still = isinstance(flight, StillFrames)
    image = read_fingerprint(flight.project.path_of(flight.name_of(frame))) if is_still else None
    flight.update({frame: change}, image)


def draw(flight, frame, mask, track=None):
    instance = Instance(mask=mask, class_name="person", origin=Origin(Source.BRUSH), track=track)
    update(flight, frame, partial(edits.put, instance=instance))
    return instance


def record(flight, frame, track, mask=None, kind=NoteKind.CARRIED, doubt=""):
    origin = Origin(Source.PROPOSAL, "a model")
    proposal = mask and Instance(mask=mask, class_name="person", origin=origin, track=track)
    box = mask.box if mask else Box(100, 70, 160, 130) if kind is NoteKind.LOST else None
    note = CarryNote(track=track, kind=kind, doubt=doubt, box=box)
    update(flight, frame, partial(carried.record, note=note, proposal=proposal))


def tracks_of(instances):
    return sorted(each.track for each in instances)
