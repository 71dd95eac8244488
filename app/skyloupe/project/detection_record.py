"""One model's detections in one image. They can be made again, so a damaged file is replaced."""

from typing import Annotated

import msgspec

from skyloupe.media.picture import Fingerprint
from skyloupe.project.records import MaskRecord, Record


class DetectionRecord(msgspec.Struct):
    mask: MaskRecord
    confidence: Annotated[float, msgspec.Meta(ge=0, le=1)]
    peak: int


class DetectionsRecord(Record, kw_only=True):
    image: Fingerprint
    detections: list[DetectionRecord] = msgspec.field(name="findings")
