"""Finding the related images that would leak between splits."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Self

import scipy

from skyloupe.core.grouping import grouped
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.metrics.overlap_graph import OverlapGraph
from skyloupe.project.flights import FlightId, exposure_of, original_of
from skyloupe.project.shots import Shot, ShotLinks, find_links, in_order

_LONG_FLIGHT = 10  # images
_UNSEEN_OVERLAP = 0.05  # of a flight, before and after a frame that cannot be registered


@dataclass(frozen=True, slots=True)
class LeakageGroup:
    """Images that belong in one split."""

    reason: str
    images: list[str]


@dataclass(frozen=True, eq=False)
class LeakageGraph:
    """How the images of a dataset are related. All lists of images are in the order of `shots`."""

    shots: list[Shot]
    links: ShotLinks

    @classmethod
    def find(cls, shots: Sequence[Shot], on_progress: OnProgress | None) -> Self:
        ordered = in_order(shots)
        return cls(ordered, find_links(ordered, on_progress))

    @cached_property
    def flights(self) -> dict[FlightId, list[str]]:
        return grouped((shot.flight, shot.name) for shot in self.shots if shot.flight)

    @cached_property
    def groups(self) -> list[list[str]]:
        """Images that are related in any way, even through others. Each image is in one group."""
        return self._joined([*self.flights.values(), *self.exposures, *self.links.pairs])

    @cached_property
    def exposures(self) -> list[list[str]]:
        """The images grouped by the exposure that they come from. No cut divides a group."""
        return self._joined(each.images for each in self._derived)

    def overlapping(self, images: Iterable[str]) -> set[str]:
        """These images, and those that show some of the same ground or that probably do."""
        views = {image: self._graph.overlapping(image) for image in images}
        found = set[str]().union(*set(views.values()))
        # Water and sky cannot be registered, though a video's next frames show the same people.
        alone = (self._recorded_places.get(x) for x, view in views.items() if len(view) == 1)
        for flight, places in grouped(filter(None, alone)).items():
            frames, end = self.flights[flight], 0
            reach = math.ceil(_UNSEEN_OVERLAP * len(frames))
            for place in sorted(places):
                start, end = max(end, place - reach), place + reach + 1
                found.update(frames[start:end])
        return found

    def leaks(self, splits: Mapping[str, str]) -> list[LeakageGroup]:
        """The groups that lie in more than one split."""
        copies = self._joined(link[:2] for link in self.links.copies)
        original = {image: group[0] for group in copies for image in group}
        # Only the shots at the border are named, since all of a survey is joined by overlaps.
        crossing = (
            (a, b)
            for a, b, _ in self.links.overlaps
            if splits[a] != splits[b] and original[a] != original[b]
        )
        found = [
            *self.leaking_flights(splits),
            *self._derived,
            *(LeakageGroup(tr("near-duplicates"), x) for x in copies),
            *(LeakageGroup(tr("overlapping shots"), x) for x in self._joined(crossing)),
        ]
        return [each for each in found if len({splits[image] for image in each.images}) > 1]

    def leaking_flights(self, splits: Mapping[str, str]) -> list[LeakageGroup]:
        """The flights in several splits, except those that were properly cut into stretches."""
        linked = {image for pair in self.links.pairs for image in pair}
        had_to_cut = len(self.groups) < len(set(splits.values()))
        leaks = []
        for flight, images in self.flights.items():
            along = [splits[image] for image in images]
            if len(set(along)) == 1 or self.is_only_numbering(flight):
                continue
            # Where shots are seen to overlap, an overlap across the cut would be seen too.
            is_checked = not linked.isdisjoint(images)
            is_most = len(images) >= max(_LONG_FLIGHT, len(self.shots) / 2)
            if count_returns(along) or not (is_checked or had_to_cut or is_most):
                is_named = flight.source == "name"
                text = tr("named like frames of {flight}") if is_named else tr("frames of {flight}")
                leaks.append(LeakageGroup(text.format(flight=flight.title), images))
        return leaks

    def is_only_numbering(self, flight: FlightId) -> bool:
        """Whether a flight is only a name that all images share, as in a numbered dataset."""
        return flight.source == "name" and len(self.flights[flight]) == len(self.shots)

    @cached_property
    def _derived(self) -> list[LeakageGroup]:
        groups = defaultdict(list)
        for shot in self.shots:
            sources = {
                tr("tiles of {image}"): shot.tile_of,
                tr("variants of {image}"): original_of(shot.name),
                tr("lenses of {image}"): exposure_of(shot.name),
            }
            for kind in filter(sources.get, sources):
                groups[kind.format(image=sources[kind])].append(shot.name)
        return [LeakageGroup(reason, images) for reason, images in groups.items()]

    @cached_property
    def _recorded_places(self) -> dict[str, tuple[FlightId, int]]:
        """Each image's flight and its index there, unless only a name gives the flight."""
        recorded = (flight for flight in self.flights if flight.source != "name")
        return {x: (each, place) for each in recorded for place, x in enumerate(self.flights[each])}

    @cached_property
    def _graph(self) -> OverlapGraph:
        """The graph of overlaps. For a near-duplicate, a registered transform is preferred."""
        return OverlapGraph([*self.links.copies, *self.links.overlaps])

    def _joined(self, sets: Iterable[Sequence[str]]) -> list[list[str]]:
        names = [shot.name for shot in self.shots]
        joined = scipy.cluster.hierarchy.DisjointSet(names)
        for first, *others in sets:
            for image in others:
                joined.merge(first, image)
        return list(grouped((joined[name], name) for name in names).values())


def count_returns(splits: Sequence[Hashable]) -> int:
    """How often a flight goes back to a split that it has left: 0 if each has one stretch."""
    return len(list(groupby(splits))) - len(set(splits))
