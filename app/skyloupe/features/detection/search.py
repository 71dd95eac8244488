"""Searches of one picture with one model. Each is saved, so that none is made twice.

Candidates, `find` and `check` share them. They are in the user's cache folder, since a check writes
nothing into a dataset. A file is named by the hashes of all that made it, so it is never stale.
"""

import hashlib
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from threading import Event

import msgspec
import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.files import write_atomically
from skyloupe.core.user_folders import user_cache_folder
from skyloupe.features.detection.detections import Detection, find_in
from skyloupe.features.detection.finder import Found
from skyloupe.features.detection.likeness import with_appearances
from skyloupe.features.detection.scale import choose_scale
from skyloupe.features.detection.tiles import TileBlender
from skyloupe.inference.segmenters.messages import STARTER, TilePredictor
from skyloupe.media.decoding import open_image
from skyloupe.media.picture import Fingerprint, Picture, read_picture, sha256_of
from skyloupe.media.thermal import is_thermal, without_colour
from skyloupe.project.records import MaskRecord

FOLDER = user_cache_folder() / "searches"

_VERSION = 1  # raise it with any change to a segmenter's detections, or to their appearances


class _DetectionRecord(msgspec.Struct, array_like=True):
    box: tuple[int, int, int, int]
    confidence: float
    peak: int
    mask: MaskRecord | None
    appearance: bytes


class _SearchRecord(msgspec.Struct):
    model: str
    is_thermal: bool
    image: Fingerprint
    detections: list[_DetectionRecord]


@dataclass(frozen=True, slots=True)
class SearchJob:
    path: Path
    item: str
    person_size: float | None = None
    embedded: bytes | None = None  # the picture, where `path` is a label file that holds it

    @property
    def tagged_file(self) -> Path | None:
        """The file whose tags give the altitude, and say whether it is thermal."""
        return None if self.embedded else self.path

    def read(self) -> Picture:
        return read_picture(self.path, self.embedded)


@dataclass(frozen=True, slots=True)
class SavedSearch:
    """The place of one search in the cache, whether or not it has been made."""

    model: str  # its identity
    picture: str  # the hash of the file
    scale: float | None = None  # the detector's

    @classmethod
    def by_finder(cls, identity: str, job: SearchJob) -> "SavedSearch":
        """Sizes of person that lead to the same scale share a search."""
        with open_image(job.path, job.embedded) as image:
            frame = Box.of_size(*image.size)
        scale = choose_scale(frame, job.person_size, job.tagged_file)
        return cls(identity, sha256_of(job.path, job.embedded), scale)

    @classmethod
    def by_segmenter(cls, sha256: str, job: SearchJob) -> "SavedSearch":
        return cls(sha256, sha256_of(job.path, job.embedded))

    def read(self, item: str) -> Found | None:
        """None if it is missing or damaged."""
        for scale in dict.fromkeys((self.scale, None)):
            with suppress(OSError, ValueError, msgspec.DecodeError):
                data = self._path(scale).read_bytes()
                record = msgspec.msgpack.decode(data, type=_SearchRecord)
                detections = [_detection_of(item, each) for each in record.detections]
                return Found(detections, record.model, record.is_thermal, record.image)
        return None

    def write(self, found: Found) -> Found:
        """Saves it, unless the file has changed meanwhile. After a failure, it is made again."""
        detections = list(map(_record_of, found.detections))
        record = _SearchRecord(found.model, found.is_thermal, found.fingerprint, detections)
        if found.fingerprint.sha256 == self.picture:
            with suppress(OSError):
                path = self._path(None if found.is_thermal else self.scale)
                write_atomically(path, msgspec.msgpack.encode(record))
        return found

    def _path(self, scale: float | None) -> Path:
        model = hashlib.sha256(f"{_VERSION} {self.model}".encode()).hexdigest()[:16]
        return FOLDER / model / f"{self.picture[:32]}-{scale or 0:.3f}"


def segmenter_search(predictor: TilePredictor, job: SearchJob, stop: Event | None = None) -> Found:
    picture, name = job.read(), predictor.info.name
    thermal = is_thermal(job.tagged_file, picture.rgb)
    # The user's own model has learned from the pictures as they are.
    rgb = without_colour(picture.rgb) if thermal and name == STARTER.stem else picture.rgb
    detections = find_in(job.item, TileBlender(predictor, rgb).finish(stop))
    return Found(with_appearances(detections, picture.rgb), name, thermal, picture.fingerprint)


def _record_of(detection: Detection) -> _DetectionRecord:
    mask = MaskRecord.of(detection.mask) if detection.mask else None
    appearance = b"" if detection.appearance is None else detection.appearance.tobytes()
    box = astuple(detection.box)
    return _DetectionRecord(box, detection.confidence, detection.peak, mask, appearance)


def _detection_of(item: str, record: _DetectionRecord) -> Detection:
    mask = record.mask.to_mask() if record.mask else None
    appearance = np.frombuffer(record.appearance, np.float32) if record.appearance else None
    return Detection(item, Box(*record.box), record.confidence, record.peak, mask, appearance)
