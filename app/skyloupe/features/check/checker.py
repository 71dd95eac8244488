"""Checks a dataset's masks, for the window and the command alike."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from threading import Event

import numpy as np

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.pieces import Objects
from skyloupe.features.check.cache import Cache, PictureRecord
from skyloupe.features.check.continuity import REACH, Sighting, compare
from skyloupe.features.check.doubts import Doubt, ImageCheck, Reason, Suspicion, doubt_key
from skyloupe.features.check.frames import Frame
from skyloupe.features.check.measuring import Job, Measurer
from skyloupe.inference.sam.messages import SamModel
from skyloupe.inference.sam.weights import DEFAULT_MODEL, identity_of
from skyloupe.media.frame_origin import read_origin
from skyloupe.metrics import mistakes
from skyloupe.metrics.camera import Motion
from skyloupe.project.dataset import Dataset, DatasetNotes
from skyloupe.project.dismissals import dismissed_keys
from skyloupe.project.flights import Flights, group_flights
from skyloupe.project.project_dataset import ProjectDataset
from skyloupe.project.store import Store

_STRETCH = 32  # frames that are in memory together


@dataclass(frozen=True, slots=True)
class _Stretch:
    """The `items` that are asked for, among the frames round them that have something to check."""

    items: list[str]
    frames: list[Frame]


class Checker:
    """The doubts about a dataset's masks. Its calls read files, so make them in the background.

    `store` holds the dismissals, and `model` names the SAM that `run` is given.
    """

    def __init__(self, dataset: Dataset, store: Store, model: str = DEFAULT_MODEL) -> None:
        self._dataset, self._store, self._cache = dataset, store, Cache(identity_of(model))
        self._problems: dict[str, str] = {}
        self.notes = DatasetNotes()

    def run(
        self, sam: SamModel, stop: Event | None = None, items: Sequence[str] | None = None
    ) -> Iterator[ImageCheck]:
        """Yields each image's check. Only new masks cost time. `stop` raises `CancelledError`."""
        return self._checks(items, Measurer(lambda: sam, stop))

    def stored(self, items: Sequence[str] | None = None) -> Iterator[ImageCheck]:
        """The checks that need no more work, without SAM or decoding a picture."""
        return self._checks(items, None)

    def jobs(self) -> Iterator[Job]:
        """The work that `stored` still needs, for a batch to do and to `keep`."""
        for stretch in self._stretches(None):
            for before, frame in pairwise([None, *stretch.frames]):
                if frame and frame.item in stretch.items and (job := self._job(frame, before)):
                    yield job

    def keep(self, job: Job, result: PictureRecord | SkyloupeError) -> None:
        if isinstance(result, PictureRecord):
            self._cache.add(job.file.sha256, result)
        else:
            self._problems[job.item] = str(result)

    def _checks(
        self, items: Sequence[str] | None, measurer: Measurer | None
    ) -> Iterator[ImageCheck]:
        if measurer:
            self._problems = {}  # the files may have been repaired
        for stretch in self._stretches(items):
            frames, dismissed = stretch.frames, dismissed_keys(self._store)[0]
            places, outliers = {x.item: n for n, x in enumerate(frames)}, _outliers(frames)
            for item in stretch.items:
                if (place := places.get(item)) is not None and measurer:
                    for near in range(max(0, place - REACH), min(place + REACH + 1, len(frames))):
                        if job := self._job(frames[near], frames[near - 1] if near else None):
                            self.keep(job, measurer.measure(job))
                if place is None or item in self._problems:
                    yield ImageCheck(item, problem=self._problems.get(item))
                elif (found := self._suspicions(frames[place])) is not None:
                    for number in outliers.get(item, ()):
                        found[number].append(Suspicion.slight(Reason.UNUSUAL_SIZE))
                    yield _check(frames[place], found, self._sightings(frames, place), dismissed)

    def _job(self, frame: Frame, before: Frame | None) -> Job | None:
        is_usable = frame.item not in self._problems
        return Job.of(frame, before, self._cache.read(frame.file.sha256)) if is_usable else None

    def _suspicions(self, frame: Frame) -> list[list[Suspicion]] | None:
        """What each mask raises on its own picture. None if one is not measured yet."""
        record = self._cache.read(frame.file.sha256)
        if record is None or not record.masks.keys() >= set(frame.cache_keys):
            return None
        return [[record.masks[key]] for key in frame.cache_keys]

    def _sightings(self, frames: Sequence[Frame], place: int) -> Iterator[Sighting]:
        """The masks that raise no doubt in the frames on each side, while the ground is shared."""
        own = frames[place]
        for others in (frames[place::-1], frames[place:]):
            matrix = np.eye(3)
            for nearer, frame in pairwise(others[: REACH + 1]):
                earlier, later = sorted((nearer, frame), key=lambda each: each.number)
                record = self._cache.read(later.file.sha256) or PictureRecord()
                if (step := record.motions.get(earlier.file.sha256)) is None:
                    break
                matrix = matrix @ (step if frame is earlier else np.linalg.inv(step))
                motion, offset = Motion(matrix, own.size), frame.number - own.number
                found = zip(frame.annotation.instances, self._suspicions(frame) or (), strict=False)
                trusted = (instance for instance, (suspicion,) in found if suspicion.odds <= 0)
                yield from (Sighting.of(each, frame.size, offset, motion) for each in trusted)

    def _stretches(self, items: Sequence[str] | None) -> Iterator[_Stretch]:
        wanted = self._dataset.items if items is None else items
        places = ((self._places.get(item, ((item,), 0)), item) for item in wanted)
        by_stretch = grouped(((x[0], n // _STRETCH), (x, n, item)) for (x, n), item in places)
        for (_, number), members in by_stretch.items():
            flight, start = members[0][0], number * _STRETCH
            near = range(max(0, start - REACH), min(start + _STRETCH + REACH, len(flight)))
            frames = filter(None, (self._read(flight[each], each) for each in near))
            yield _Stretch([item for *_, item in sorted(members, key=lambda x: x[1])], list(frames))

    @cached_property
    def _places(self) -> dict[str, tuple[Sequence[str], int]]:
        """Each image's flight, and its place there.

        Names only give the order. Whether two images show the same ground is up to their pixels.
        """
        flights = _flights_of(self._dataset)
        return {item: (x.items, number) for x in flights for number, item in enumerate(x.items)}

    def _read(self, item: str, number: int) -> Frame | None:
        try:
            loaded = self._dataset.read(item)
            self.notes.take(item, loaded)
            if loaded.annotation.boxes or not loaded.outlined:
                self.notes.add(item, "Has boxes with no mask, which are not checked")
            return Frame.of(item, number, self._dataset.path_of(item), loaded)
        except SkyloupeError as problem:
            self._problems[item] = str(problem)
            return None


def _check(
    frame: Frame, found: list[list[Suspicion]], others: Iterator[Sighting], dismissed: set[str]
) -> ImageCheck:
    for suspicions, mask in zip(found, frame.masks, strict=True):
        if mistakes.count_specks(mask) and len(Objects.of(mask).areas) > 1:
            suspicions.append(Suspicion.slight(Reason.SPECKS))
    for _, second, _ in mistakes.duplicate_pairs(frame.masks):
        found[second].append(Suspicion(Reason.DUPLICATE, 4))
    in_flight, gaps = compare(frame, others)
    doubts = [
        Doubt.of(key, each.id, each.box, own + in_flight.get(each.id, []), key in dismissed)
        for key, each, own in zip(frame.keys, frame.annotation.instances, found, strict=True)
    ]
    for gap in gaps:
        key = doubt_key(f"missing in {frame.file.sha256}", gap.last_seen)
        missing = Suspicion(Reason.MISSING, gap.odds)
        doubts.append(Doubt.of(key, None, gap.box, [missing], key in dismissed))
    return ImageCheck(frame.item, tuple(sorted(doubts, key=lambda x: -x.value)), frame.file.sha256)


def _outliers(frames: Sequence[Frame]) -> dict[str, list[int]]:
    """The masks whose size is far from that of their class in these frames, by image."""
    masks = grouped(
        (each.class_name, (frame.item, number, each.mask.area / frame.size.area))
        for frame in frames
        for number, each in enumerate(frame.annotation.instances)
    )
    found = defaultdict(list)
    for members in masks.values():
        for index in mistakes.size_outliers([share for *_, share in members]):
            item, number, _ = members[index]
            found[item].append(number)
    return found


def _flights_of(dataset: Dataset) -> Flights:
    if isinstance(dataset, ProjectDataset):
        return dataset.project.flights.read()

    def attributes_of(item: str) -> Mapping[str, str]:
        with suppress(SkyloupeError):  # reported when the image is read
            return dataset.attributes_of(item)
        return {}

    items = dataset.items
    return group_flights((x, attributes_of(x), read_origin(dataset.path_of(x))) for x in items)
