"""One image's candidates, kept in the store so that a search goes on where it stopped."""

from contextlib import suppress
from threading import Event

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_atomically
from skyloupe.features.detection.detections import Detection, find_in
from skyloupe.features.detection.tiles import TileBlender
from skyloupe.inference.segmenters.messages import TilePredictor
from skyloupe.media.picture import read_picture, sha256_of
from skyloupe.project import records
from skyloupe.project.detection_record import DetectionRecord, DetectionsRecord
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import FORMAT_VERSION, MaskRecord, TooNewError
from skyloupe.project.store import SaveError, Store


def search_image(
    store: Store, item: str, predictor: TilePredictor, stop: Event | None = None
) -> list[Detection]:
    path = store.proposals / predictor.info.sha256[:16] / f"{item}.json"
    is_too_new = False
    try:
        stored = RecordFile(path, DetectionsRecord).read()
        if stored and stored.image.sha256 == sha256_of(store.media / item):
            cached = ((x, x.mask.to_mask()) for x in stored.detections)
            return [Detection(item, mask.box, x.confidence, x.peak, mask) for x, mask in cached]
    except SkyloupeError as problem:  # a damaged file is just made again
        is_too_new = isinstance(problem, TooNewError)
    picture = read_picture(store.media / item)
    detections = find_in(item, TileBlender(predictor, picture.rgb).finish(stop))
    kept = [DetectionRecord(MaskRecord.of(x.region), x.confidence, x.peak) for x in detections]
    record = DetectionsRecord(version=FORMAT_VERSION, image=picture.fingerprint, detections=kept)
    if not is_too_new:
        with suppress(SaveError), store.writing():  # on a read-only disk they are found again
            write_atomically(path, records.encode(record))
    return detections
