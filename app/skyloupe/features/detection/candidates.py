"""A folder's candidates: which are still open, and their order. The window and `find` share it."""

import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skyloupe.core.annotation import Annotation
from skyloupe.core.box import Box
from skyloupe.core.grouping import grouped
from skyloupe.features.detection.detections import (
    DEFAULT_THRESHOLD,
    Detection,
    detection_at,
    is_reviewed,
    joined,
)
from skyloupe.features.detection.examples import Example, ExampleReader, Place
from skyloupe.features.detection.finder import Found
from skyloupe.features.detection.likeness import likeness
from skyloupe.features.detection.marks import Marks, PersonSizes

_SUREST = 0.999  # so that no model is too sure to be outweighed


class Listing(IntEnum):
    PROPOSED = 0  # in unfinished images
    WITH_WEAK = 1
    MISSED = 2  # the confident ones in finished images


@dataclass(frozen=True, slots=True)
class ImageCandidates:
    marks: Marks = field(default_factory=Marks)
    found: tuple[Detection, ...] = ()
    open: tuple[Detection, ...] = ()  # those that are neither marked, carried nor rejected
    is_thermal: bool = False


class Ranked(NamedTuple):
    detection: Detection
    score: float  # its confidence, moved up or down by its likeness to the user's examples
    is_raised: bool  # it is proposed only for that likeness


class CandidateIndex:
    """Each image's candidates and marks. A copy of `images` can be ranked on any thread."""

    def __init__(self, classes: Callable[[], Sequence[str]]) -> None:
        self.images: dict[str, ImageCandidates] = {}
        self._classes = classes
        self._sizes: PersonSizes | None = None

    @property
    def sizes(self) -> PersonSizes:
        """Any thread may ask for them."""
        sizes = self._sizes or PersonSizes(x.marks for x in list(self.images.values()))
        self._sizes = sizes
        return sizes

    def put(self, item: str, searches: Sequence[Found], annotation: Annotation) -> None:
        """Takes in an image's searches by one model or more, in place of the earlier ones."""
        found: list[Detection] = []
        for each in searches:
            found = joined(
                found, [replace(x, item=item, model=each.model) for x in each.detections]
            )
        old = self.images.get(item, ImageCandidates())
        self.images[item] = replace(old, found=tuple(found), is_thermal=searches[0].is_thermal)
        self.follow(item, annotation, searches[0].fingerprint.frame)

    def follow(self, item: str, annotation: Annotation, frame: Box | None) -> bool:
        """Takes in an image's new annotation, and returns whether that has changed anything."""
        old = self.images.get(item, ImageCandidates())
        unreviewed = tuple(x for x in old.found if not is_reviewed(x, annotation))
        marks = Marks.of(annotation, frame, self._classes())
        self.images[item] = new = replace(old, marks=marks, open=unreviewed)
        if marks.people != old.marks.people:
            self._sizes = None
        return new != old

    def present(self, detection: Detection) -> Detection | None:
        """A candidate or, if its image has been searched again, the new one at its place."""
        found = self.images.get(detection.item, ImageCandidates()).found
        return detection if detection in found else detection_at(detection.box, found)

    def is_open(self, detection: Detection, listing: Listing) -> bool:
        image = self.images.get(detection.item)
        return bool(image and detection in image.open and _is_listed(image, listing))


class Ranker:
    """Orders candidates. It may read pictures for the user's examples, and remembers those."""

    def __init__(self, path_of: Callable[[str], Path]) -> None:
        self._examples = ExampleReader(path_of)

    def rank(
        self,
        images: Mapping[str, ImageCandidates],
        listing: Listing = Listing.PROPOSED,
        threshold: float = DEFAULT_THRESHOLD,
        most: int | None = None,
    ) -> list[Ranked]:
        """The candidates to list, the likeliest first. Likeness adds some, and never hides one."""
        ordered = dict(sorted(images.items()))  # so that the order of the searches changes nothing
        wanted = [x for image in ordered.values() if _is_listed(image, listing) for x in image.open]
        if not wanted:
            return []
        shift_of = self._likeness(ordered)
        shifts = np.array([shift_of.get(each, 0) for each in wanted], float)
        scores = _shifted((each.confidence for each in wanted), shifts)
        peaks = 255 * _shifted((each.peak / 255 for each in wanted), shifts)
        ranked = []
        for each, score, peak in zip(wanted, scores.tolist(), peaks.round().tolist(), strict=True):
            is_raised = each.peak <= threshold < peak
            is_proposed = each.peak > threshold or is_raised
            if (is_proposed, True, each.is_confident)[listing]:
                ranked.append(Ranked(each, score, is_raised))
        return heapq.nlargest(most or len(ranked), ranked, key=attrgetter("score"))

    def _likeness(self, images: Mapping[str, ImageCandidates]) -> dict[Detection, float]:
        """Colour and thermal are ranked apart, since people look nothing alike in the two."""

        def known(place: Place) -> Example | None:
            image = images[place[0]]
            found = detection_at(place[1], image.found)
            appearance = found.appearance if found else None
            return None if appearance is None else Example(appearance, image.is_thermal)

        people = [(item, box) for item, x in images.items() for box in x.marks.people]
        rejected = [(item, box) for item, x in images.items() for box in x.marks.rejected]
        examples = [self._examples.read(places, known) for places in (people, rejected)]
        shifts: dict[Detection, float] = {}
        for is_thermal, own in grouped((x.is_thermal, x) for x in images.values()).items():
            looks = {x: x.appearance for y in own for x in y.found if x.appearance is not None}
            alike = ([x.appearance for x in y if x.is_thermal == is_thermal] for y in examples)
            shifts.update(zip(looks, likeness(list(looks.values()), *alike).tolist(), strict=True))
        return shifts


def _is_listed(image: ImageCandidates, listing: Listing) -> bool:
    return image.marks.is_finished == (listing is Listing.MISSED)


def _shifted(probabilities: Iterable[float], shifts: NDArray[np.float64]) -> NDArray[np.float64]:
    """With the shifts added to their log odds."""
    values = np.minimum(np.fromiter(probabilities, float), _SUREST)
    return np.asarray(values / (values + (1 - values) * np.exp(-shifts)))
