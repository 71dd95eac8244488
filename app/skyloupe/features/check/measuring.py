"""The slow part of the check, on one picture: SAM's opinion of its masks, and the camera's move."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event

from cachetools import LRUCache

from skyloupe.core.annotation import Source
from skyloupe.core.box import Box
from skyloupe.core.cleanup import SPECK_SHARE
from skyloupe.core.errors import CancelledError, SkyloupeError
from skyloupe.core.mask import Mask, union
from skyloupe.core.translation import tr
from skyloupe.features.check.cache import PictureRecord
from skyloupe.features.check.doubts import Reason, Suspicion
from skyloupe.features.check.evidence import is_piece_of, measure
from skyloupe.features.check.frames import Frame, PictureFile
from skyloupe.features.check.rule import weigh
from skyloupe.inference.sam.messages import SamModel
from skyloupe.media.decoding import ImageError
from skyloupe.media.display import Display
from skyloupe.metrics.camera import Landmarks, landmarks_of, motion_between
from skyloupe.metrics.mistakes import is_speck
from skyloupe.project.records import MaskRecord

_PIECE_GAP = 0.5  # the most between two pieces of a person, as a share of the larger one's length
_EXPLAINED = -1  # the odds of a mask that is a piece of a person who is marked well


@dataclass(frozen=True, slots=True)
class Job:
    """What is still to be measured on a picture. It is small, since all jobs wait in memory."""

    item: str
    file: PictureFile
    size: Box
    masks: Sequence[MaskRecord]
    wanted: dict[str, tuple[int, list[int]]]  # by its cache key, a mask and its neighbours
    is_imported: bool
    previous: PictureFile | None

    @classmethod
    def of(cls, frame: Frame, before: Frame | None, known: PictureRecord | None) -> "Job | None":
        """None if all is known."""
        record = known or PictureRecord()
        places = zip(frame.cache_keys, enumerate(frame.neighbours), strict=True)
        wanted = {key: place for key, place in places if key not in record.masks}
        previous = before.file if before and before.file.sha256 not in record.motions else None
        if known and not (wanted or previous):
            return None
        masks = [MaskRecord.of(mask) for mask in frame.masks] if wanted else []
        is_imported = any(x.origin.source is Source.IMPORT for x in frame.annotation.instances)
        return cls(frame.item, frame.file, frame.size, masks, wanted, is_imported, previous)


@dataclass
class Measurer:
    """Does jobs. It asks for SAM only when a job has a new mask."""

    sam: Callable[[], SamModel]
    stop: Event | None = None
    _landmarks: LRUCache[str, Landmarks] = field(default_factory=lambda: LRUCache(2))

    def measure(self, job: Job) -> PictureRecord | ImageError:
        """A picture's own problem is returned, since it stops no other. SAM's are raised."""
        if self.stop and self.stop.is_set():
            raise CancelledError
        try:
            picture = job.file.read()
        except ImageError as problem:
            return problem
        if picture.frame != job.size:
            return ImageError(job.file.path, tr("its size is not that of its masks"))
        record, display = PictureRecord(), Display(picture)
        masks = [each.to_mask() for each in job.masks]
        largest = max((mask.area for mask in masks), default=0)
        for key, (index, near) in job.wanted.items():
            record.masks[key] = (
                Suspicion.slight(Reason.SPECKS)
                if is_speck(masks[index].area, largest)
                else self._assess(display, masks[index], [masks[x] for x in near], job.is_imported)
            )
        if before := job.previous:
            first = self._landmarks.get(before.sha256)
            with suppress(SkyloupeError):  # reported for that image
                first = first or landmarks_of(before.read().rgb)
            second = self._landmarks[job.file.sha256] = landmarks_of(picture.rgb)
            motion = first and motion_between(first, second)
            record.motions[before.sha256] = motion.matrix.tolist() if motion else None
        return record

    def _assess(
        self, display: Display, mask: Mask, near: list[Mask], is_imported: bool
    ) -> Suspicion:
        others = [each for each in near if (each & mask).area < mask.area / 2]  # not duplicates
        found = weigh(mask, measure(self.sam(), display, mask, union(others), self.stop))
        if found.odds < _EXPLAINED or found.reason is Reason.HOLLOW:
            return found
        # A binary mask is split at its gaps, so a branch across a person gives two instances.
        pieces = [each for each in others if is_imported and _may_be_one(mask, each)]
        if pieces and is_piece_of(self.sam(), display, mask, union([mask, *pieces]), self.stop):
            return found._replace(odds=_EXPLAINED)
        is_crumb = any(mask.area < SPECK_SHARE * each.area for each in others)
        return Suspicion.slight(Reason.SPECKS) if is_crumb and found.odds > 0 else found


def _may_be_one(first: Mask, second: Mask) -> bool:
    reach = _PIECE_GAP * max(first.box.longer_side, second.box.longer_side)
    return first.box.gap_to(second.box) <= reach and not first & second
