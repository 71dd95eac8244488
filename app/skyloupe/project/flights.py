"""The one rule for which flight an image belongs to, and the order of a flight's frames.

It is the attribute, else the recorded origin, else the folder and the name less its last number.
A camera's own numbers, as in `DJI_0018`, name no flight: only their pixels can relate such photos.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal
from unicodedata import normalize

from skyloupe.core.files import storable_name
from skyloupe.core.grouping import grouped
from skyloupe.core.translation import tr
from skyloupe.formats.layouts.vocabulary import PICTURE_FOLDERS
from skyloupe.formats.splits import split_named
from skyloupe.media.folders import fold, natural_order
from skyloupe.media.frame_order import in_order
from skyloupe.media.frame_origin import FrameOrigin

FLIGHT = "flight"
FLIGHT_ATTRIBUTES = FLIGHT, "video", "source video"  # one flight may have several videos

_FOLDER = "folder:"
_LAST_NUMBER = re.compile(r"(.*?)[\W_]*(?<!\d)\d+(\D*)")
_CAMERA = r"_?(dji|img|image|dsc[fn]?|photo|pic|p|pxl|gopr|g|max|irx|flir)"
_TIMESTAMP = r"[ _-]?(19|20)\d{6}([ _-]?\d{6})?"
_CAMERA_PREFIX = re.compile(f"({_CAMERA})?({_TIMESTAMP})?")
_AUGMENTED = re.compile(r"(.+)\.rf\.[0-9a-f]+", re.IGNORECASE)  # as Roboflow names its copies
_MULTI_LENS_NAME = re.compile(r"dji_(?:(\d{10})\d{4}_)?(\d+)_(?:[dstvwz]|ms_\w+)")


@dataclass(frozen=True, slots=True)
class FlightId:
    """Identifies a flight. All its images have an equal one."""

    source: Literal["attribute", "origin", "name"]
    key: str
    title: str = field(compare=False)


@dataclass(frozen=True, slots=True)
class Flight:
    """A flight's images in frame order, or the images of one folder that belong to no flight."""

    id: str  # can be stored: it stays the same when frames are added or removed
    title: str
    items: tuple[str, ...] = field(hash=False)

    @property
    def is_flight(self) -> bool:
        return not self.id.startswith(_FOLDER)

    @property
    def is_guessed(self) -> bool:
        """Whether only the names of its files say that it is a flight."""
        return self.id.startswith("name:")


class Flights:
    """Every image in exactly one `Flight`. They are in the order of their first images."""

    def __init__(self, flights: Iterable[Flight] = ()) -> None:
        self._by_id = {flight.id: flight for flight in flights}
        self._places = {x: (each, place) for each in self for place, x in enumerate(each.items)}

    def __iter__(self) -> Iterator[Flight]:
        return iter(self._by_id.values())

    def __len__(self) -> int:
        return len(self._by_id)

    def get(self, flight_id: str) -> Flight | None:
        return self._by_id.get(flight_id)

    def of(self, item: str) -> Flight | None:
        """None only for an image that was not listed."""
        return self._places[item][0] if item in self._places else None

    def neighbour(self, item: str, step: int) -> str | None:
        """The frame that is `step` places further in the image's flight, if there is one."""
        flight, place = self._places.get(item, (None, 0))
        is_there = flight and flight.is_flight and 0 <= place + step < len(flight.items)
        return flight.items[place + step] if flight and is_there else None


def group_flights(images: Iterable[tuple[str, Mapping[str, str], FrameOrigin | None]]) -> Flights:
    """The flights of images, each given with its attributes and its recorded origin."""
    found = {item: (flight_of(item, named, origin), origin) for item, named, origin in images}
    sizes = Counter(flight for flight, _ in found.values())
    ids, titles = {}, dict[str, str]()
    for item, (flight, _) in found.items():
        # A number in a name that no other image shares, as in `hut2.jpg`, is no frame's number.
        if flight and (flight.source != "name" or sizes[flight] > 1):
            ids[item], title = f"{flight.source}:{flight.key}", flight.title
        else:
            folder = item.rpartition("/")[0]
            ids[item], title = _FOLDER + fold(folder), folder or tr("Other images")
        titles.setdefault(ids[item], title)
    flights, uses = [], Counter[str]()
    for key, items in grouped((key, item) for item, key in ids.items()).items():
        uses[title := titles[key]] += 1
        title += f" ({uses[title]})" if uses[title] > 1 else ""  # cameras reuse names
        if not key.startswith(_FOLDER):
            items = _in_frame_order({item: found[item][1] for item in items})
        flights.append(Flight(storable_name(key), title, tuple(items)))
    return Flights(flights)


def flight_of(
    item: str, attributes: Mapping[str, str], origin: FrameOrigin | None = None
) -> FlightId | None:
    """The flight of an image. None if its attributes, origin and name give none."""
    values = {fold(name): value.strip() for name, value in attributes.items()}
    if named := next(filter(None, map(values.get, FLIGHT_ATTRIBUTES)), None):
        return FlightId("attribute", fold(named), named)
    if origin:  # by its content, since cameras reuse names and people rename videos
        return FlightId("origin", origin.digest or origin.video, origin.video)
    folders, stem = _folders_of(item), PurePosixPath(item).stem
    copy = _AUGMENTED.fullmatch(stem)
    if not (numbered := _LAST_NUMBER.fullmatch(normalize("NFC", copy[1] if copy else stem))):
        return None
    prefix, ending = numbered.groups()
    if _CAMERA_PREFIX.fullmatch(fold(prefix)) if prefix else not folders:
        return None
    title = "/".join(filter(None, [*folders, prefix + ending]))
    return FlightId("name", fold(title), title)


def original_of(item: str) -> str | None:
    """The name of the image that this one is an augmented copy of, if its own name tells."""
    copy = _AUGMENTED.fullmatch(normalised_path(item).stem)
    return copy[1] if copy else None


def exposure_of(item: str) -> str | None:
    """A key shared by the files that one shot gives with several lenses (`_T`, `_W`)."""
    path = normalised_path(item)
    found = _MULTI_LENS_NAME.fullmatch(path.stem)  # the lenses' timestamps can differ by a second
    return str(path.parent / "_".join(filter(None, ["dji", *found.groups()]))) if found else None


def normalised_path(item: str) -> PurePosixPath:
    """The path in lower case, without folders such as `train` or `Imgs`."""
    path = fold(item)
    return PurePosixPath(*_folders_of(path), PurePosixPath(path).name)


def _folders_of(item: str) -> list[str]:
    folders = PurePosixPath(item).parts[:-1]
    return [x for x in folders if not (fold(x) in PICTURE_FOLDERS or split_named(x))]


def _in_frame_order(origins: Mapping[str, FrameOrigin | None]) -> list[str]:
    """By video and index where those are recorded, and by name otherwise."""
    by_name = grouped((str(normalised_path(x).with_suffix("")), x) for x in origins)
    videos = {x.digest or x.video: natural_order(x.video) for x in origins.values() if x}

    def place(item: str) -> tuple[object, ...]:
        if origin := origins[item]:
            return videos[key := origin.digest or origin.video], key, origin.index
        return ()

    return sorted((item for name in in_order(by_name) for item in by_name[name]), key=place)
