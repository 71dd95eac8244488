"""Reading what relates images to each other: their flights, their order and their pixels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import groupby, pairwise
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress, on_every_core
from skyloupe.formats.splits import TILE_OF, attribute_value
from skyloupe.media.folders import natural_order
from skyloupe.media.frame_origin import read_origin
from skyloupe.media.picture import read_thumbnail
from skyloupe.media.tags import read_capture_time
from skyloupe.metrics.likeness import Signature, find_copies, signature
from skyloupe.metrics.overlap_graph import Link
from skyloupe.metrics.overlap_search import NEIGHBOURS, OverlapSearch
from skyloupe.metrics.registration import SIDE, Features, find_features
from skyloupe.project.flights import FlightId, flight_of, normalised_path

_CHUNK = 32  # images that are read at once


@dataclass(frozen=True, slots=True, eq=False)
class Shot:
    """An image, with what its name, its attributes and its header say of it."""

    name: str
    path: Path
    flight: FlightId | None
    tile_of: str | None
    frame: int  # its index in its video, or 0
    time: datetime | None

    @classmethod
    def read(
        cls, name: str, path: Path, attributes: Mapping[str, str], *, by_name: bool = True
    ) -> "Shot":
        origin = read_origin(path)
        whole = attribute_value(attributes, TILE_OF)
        flight = flight_of(f"{whole}.png" if whole else name, attributes, origin)
        if flight and flight.source == "name" and not by_name:
            flight = None
        frame = origin.index if origin else 0
        return cls(name, path, flight, whole, frame, read_capture_time(path))

    @property
    def series(self) -> tuple[str, str]:
        """Its flight, or else its folder."""
        flight = self.flight
        return (
            (flight.source, flight.key) if flight else ("", str(normalised_path(self.name).parent))
        )


@dataclass(frozen=True)
class ShotLinks:
    overlaps: list[Link]
    copies: list[Link]
    unreadable: int  # how many images could not be compared

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """Images that were seen to overlap, or to be copies."""
        return [link[:2] for link in (*self.overlaps, *self.copies)]


def in_order(shots: Sequence[Shot]) -> list[Shot]:
    """The shots sorted by flight. Capture times are not used, since an export loses them."""

    def place(shot: Shot) -> tuple[object, ...]:
        stem = str(normalised_path(shot.name).with_suffix(""))
        return *map(natural_order, shot.series), shot.frame, natural_order(stem)

    return sorted(shots, key=place)


def find_links(ordered: Sequence[Shot], on_progress: OnProgress | None) -> ShotLinks:
    runs = ordered, _other_neighbours(ordered)
    signatures: dict[str, Signature] = {}
    overlaps, done = [], 0
    for run in runs:
        search = OverlapSearch()
        for shot, found in _described(run):
            if found:
                signatures[shot.name] = found[0]
                search.add(shot.name, found[1])
            done += 1
            if on_progress:
                on_progress(done, sum(map(len, runs)))
        overlaps += search.finish()
    names = list(signatures)
    copies = [(names[a], names[b], how) for a, b, how in find_copies(list(signatures.values()))]
    return ShotLinks(overlaps, copies, len(ordered) - len(names))


def _other_neighbours(ordered: Sequence[Shot]) -> list[Shot]:
    """Shots that follow each other in time or where a camera's numbers wrap, but not by name."""
    place = {shot: index for index, shot in enumerate(ordered)}
    timed = sorted((shot.time, place[shot]) for shot in ordered if shot.time)
    pairs = list(pairwise(ordered[index] for _, index in timed))
    for _, photos in groupby((x for x in ordered if not x.flight), lambda shot: shot.series):
        folder = list(photos)
        pairs.append((folder[-1], folder[0]))
    apart = ((a, b) for a, b in pairs if abs(place[a] - place[b]) > NEIGHBOURS)
    return [shot for shot, _ in groupby(shot for pair in apart for shot in pair)]


def _described(shots: Sequence[Shot]) -> Iterator[tuple[Shot, tuple[Signature, Features] | None]]:
    for start in range(0, len(shots), _CHUNK):
        chunk = shots[start : start + _CHUNK]
        yield from zip(chunk, on_every_core(_describe_pixels, chunk, None), strict=True)


def _describe_pixels(shot: Shot) -> tuple[Signature, Features] | None:
    try:
        thumbnail = read_thumbnail(shot.path, SIDE)
    except SkyloupeError:
        return None
    return signature(thumbnail), find_features(thumbnail)
