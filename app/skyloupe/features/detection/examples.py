"""The user's examples for ranking: how the accepted, drawn and rejected places look."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.features.detection.detections import Detection, detection_at
from skyloupe.features.detection.likeness import Appearance, appearance_of
from skyloupe.features.detection.marks import Marks
from skyloupe.media.picture import read_picture

_Place = tuple[str, Box]

_MOST_EXAMPLES = 200  # of each kind
_MOST_READ = 40  # of each kind, among those that are no candidate, and so need a picture decoded


class Examples(NamedTuple):
    accepted: list[Appearance]
    rejected: list[Appearance]


class ExampleReader:
    """An example looks as the candidate at its place does. Any other is read from its picture."""

    def __init__(self, path_of: Callable[[str], Path]) -> None:
        self._path_of = path_of
        self._read: dict[_Place, Appearance | None] = {}

    def read(self, images: Mapping[str, tuple[Marks, Sequence[Detection]]]) -> Examples:
        people = [(x, box) for x, (marks, _) in images.items() for box in marks.people]
        rejected = [(x, box) for x, (marks, _) in images.items() for box in marks.rejected]
        found = {item: detections for item, (_, detections) in images.items()}
        return Examples(self._appearances(people, found), self._appearances(rejected, found))

    def _appearances(
        self, places: list[_Place], found: Mapping[str, Sequence[Detection]]
    ) -> list[Appearance]:
        known = {x: _appearance_at(x[1], found[x[0]]) for x in _sample(places, _MOST_EXAMPLES)}
        others = _sample([place for place, each in known.items() if each is None], _MOST_READ)
        for item, boxes in grouped(x for x in others if x not in self._read).items():
            self._read |= {(item, box): None for box in boxes}
            with suppress(SkyloupeError):  # it is reported where the image is opened
                picture = read_picture(self._path_of(item))
                inside = (box for box in boxes if picture.frame.covers(box))
                self._read |= {(item, box): appearance_of(picture.rgb, box) for box in inside}
        known |= {place: self._read[place] for place in others}
        return [each for each in known.values() if each is not None]


def _appearance_at(box: Box, found: Sequence[Detection]) -> Appearance | None:
    detection = detection_at(box, found)
    return detection.appearance if detection else None


def _sample(every: list[_Place], most: int) -> list[_Place]:
    """At most that many, from all over the list. One more in the list changes few of them."""
    return sorted(every, key=lambda each: zlib.crc32(ascii(each).encode()))[:most]
