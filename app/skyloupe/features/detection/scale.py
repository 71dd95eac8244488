"""The scale at which the detector looks at a picture."""

import math
import statistics
from collections.abc import Iterable
from pathlib import Path

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.media.flight import read_flight
from skyloupe.media.tags import read_focal_length

PERSON_SIZES = 4, 10_000  # px

_WANTED_SIZE = 48  # px: a person's longer side, as the detector should see it
_USUAL_SIDE = 2640  # px: as its longer side, it brings the people of many photos near that size
_USUAL_SCALES = 0.5, 2
_LARGEST_SCALE, _MOST_PIXELS = 3, 30e6
_LEAST_SIDE = 800  # px: large people are still seen at the size of the detector's training photos
_LEAST_BOXES = 3

_PERSON_METRES = 1.2  # between the width of the shoulders, seen from above, and the height
_FILM_DIAGONAL, _USUAL_FOCAL_LENGTH = 43.3, 24  # mm, for 35 mm film
_LEAST_METRES, _LEAST_DEGREES = 5, 20  # lower or flatter than this, the distance is unknown


def typical_size(boxes: Iterable[Box]) -> float | None:
    """The median longer side, in coarse steps so that one more box seldom changes it.

    None if there are too few boxes to tell.
    """
    sides = [box.longer_side for box in boxes]
    if len(sides) < _LEAST_BOXES:
        return None
    size: float = 2 ** (round(2 * math.log2(statistics.median(sides))) / 2)
    return round(size, 1)


def check_person_size(size: float | None) -> None:
    least, most = PERSON_SIZES
    if size is not None and not least <= size <= most:
        raise SkyloupeError(f"A person's size must be from {least} to {most:,} px, not {size:g}.")


def choose_scale(frame: Box, person_size: float | None = None, path: Path | None = None) -> float:
    """The scale for people of a known size, or else by the file's altitude, or by the frame."""
    usual = _clipped(_USUAL_SIDE / frame.longer_side, *_USUAL_SCALES)
    least = min(usual, _LEAST_SIDE / math.sqrt(frame.area))
    most = max(usual, min(_LARGEST_SCALE, math.sqrt(_MOST_PIXELS / frame.area)))
    if person_size:
        return _clipped(_WANTED_SIZE / person_size, least, most)
    if path and (size := _size_by_altitude(path, frame)):
        # The altitude is above the take-off point, and the ground may be far from that level.
        return _clipped(_WANTED_SIZE / size, max(least, usual / 1.5), min(most, usual * 2))
    return usual


def _size_by_altitude(path: Path, frame: Box) -> float | None:
    """How large a person in the middle of the picture is, on level ground."""
    if not (flight := read_flight(path)):
        return None
    metres = flight.above_takeoff or 0
    degrees = 90 if flight.gimbal_pitch is None else -flight.gimbal_pitch
    if metres < _LEAST_METRES or not _LEAST_DEGREES <= degrees <= 180 - _LEAST_DEGREES:
        return None
    millimetres = read_focal_length(path) or _USUAL_FOCAL_LENGTH
    focal_pixels = millimetres / _FILM_DIAGONAL * math.hypot(frame.width, frame.height)
    return _PERSON_METRES * focal_pixels * math.sin(math.radians(degrees)) / metres


def _clipped(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)
