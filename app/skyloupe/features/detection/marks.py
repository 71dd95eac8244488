"""What the annotations so far say of the people in a folder: where they are, and how large."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from skyloupe.core.annotation import Annotation
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.features.detection.scale import typical_size
from skyloupe.inference.detectors.weights import PERSON_CLASSES
from skyloupe.project.project import Project


@dataclass(frozen=True, slots=True)
class Marks:
    """The places in one image that its annotator has accepted or drawn, and has rejected."""

    frame: Box | None = None  # None if nobody has looked at it
    people: tuple[Box, ...] = ()
    rejected: frozenset[Box] = frozenset()
    is_finished: bool = False

    @classmethod
    def of(cls, annotation: Annotation, frame: Box | None, classes: Sequence[str]) -> Self:
        """Where some of the project's `classes` are named as people, no other class counts."""
        named = [name for name in classes if name.lower() in PERSON_CLASSES]
        people = tuple(x.box for x in annotation.objects if not named or x.class_name in named)
        return cls(frame, people, annotation.rejected, annotation.status.finished)


class PersonSizes:
    """The usual size of a person, for each size of picture, since a folder may mix cameras."""

    def __init__(self, marks: Iterable[Marks]) -> None:
        boxes = grouped((each.frame, box) for each in marks for box in each.people)
        self._sizes = {frame: typical_size(own) for frame, own in boxes.items()}

    def of(self, frame: Box) -> float | None:
        """None while pictures of that size have too few masks."""
        return self._sizes.get(frame)


def read_annotations(project: Project) -> Iterator[tuple[str, Annotation, Box | None]]:
    """Each image with its annotation, and the frame that this was made for."""
    for item in project.items:
        with suppress(SkyloupeError):  # a damaged file is reported where its image is listed
            annotation, image = project.read(item)
            yield item, annotation, image.frame if image else None
