"""One image's candidates, kept in the store so that a search goes on where it stopped."""

from contextlib import suppress
from threading import Event

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_atomically
from skyloupe.features.detection.detections import Finding, find_in
from skyloupe.features.detection.tiles import Mosaic
from skyloupe.inference.segmenters.messages import Predictor
from skyloupe.media.picture import read_picture, sha256_of
from skyloupe.project import records
from skyloupe.project.detection_record import FindingRecord, FindingsRecord
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import FORMAT_VERSION, MaskRecord
from skyloupe.project.store import SaveError, Store


def search_image(
    store: Store, item: str, predictor: Predictor, stop: Event | None = None
) -> list[Finding]:
    path = store.proposals / predictor.info.sha256[:16] / f"{item}.json"
    with suppress(SkyloupeError):
        stored = RecordFile(path, FindingsRecord).read()
        if stored and stored.image.sha256 == sha256_of(store.media / item):
            return [
                Finding(item, x.mask.to_mask(), x.confidence, x.peak, x.thumbnail)
                for x in stored.findings
            ]
    picture = read_picture(store.media / item)
    findings = find_in(item, picture.rgb, Mosaic(predictor, picture.rgb).finish(stop))
    kept = [
        FindingRecord(MaskRecord.of(x.mask), x.confidence, x.peak, x.thumbnail) for x in findings
    ]
    record = FindingsRecord(version=FORMAT_VERSION, image=picture.fingerprint, findings=kept)
    with suppress(SaveError), store.writing():  # on a read-only disk they are only found again
        write_atomically(path, records.encode(record))
    return findings
