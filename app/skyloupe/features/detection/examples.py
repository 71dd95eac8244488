"""The user's examples for ranking: how the accepted, drawn and rejected places look."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.features.detection.likeness import Appearance, appearance_of
from skyloupe.media.picture import read_picture
from skyloupe.media.thermal import is_thermal

Place = tuple[str, Box]

_MOST_EXAMPLES = 200  # of each kind
_MOST_READ = 40  # of each kind, among those that are no candidate, and so need a picture decoded


class Example(NamedTuple):
    appearance: Appearance
    is_thermal: bool


class ExampleReader:
    """An example looks as the candidate at its place does. Any other is read from its picture."""

    def __init__(self, path_of: Callable[[str], Path]) -> None:
        self._path_of = path_of
        self._read: dict[Place, Example | None] = {}

    def read(self, places: list[Place], known: Callable[[Place], Example | None]) -> list[Example]:
        examples = {place: known(place) for place in _sample(places, _MOST_EXAMPLES)}
        others = _sample([place for place, each in examples.items() if each is None], _MOST_READ)
        for item, boxes in grouped(x for x in others if x not in self._read).items():
            self._read |= {(item, box): None for box in boxes}
            with suppress(SkyloupeError):  # it is reported where the image is opened
                picture = read_picture(path := self._path_of(item))
                thermal = is_thermal(path, picture.rgb)
                for box in filter(picture.frame.covers, boxes):
                    self._read[item, box] = Example(appearance_of(picture.rgb, box), thermal)
        examples |= {place: self._read[place] for place in others}
        return list(filter(None, examples.values()))


def _sample(every: list[Place], most: int) -> list[Place]:
    """At most that many, from all over the list. One more in the list changes few of them."""
    return sorted(every, key=lambda each: zlib.crc32(ascii(each).encode()))[:most]
