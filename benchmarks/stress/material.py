"""Generated projects of any size. The images and frames are small, so that there can be many."""

import numpy as np
from PIL import Image

from skyloupe.core.annotation import Annotation, Instance, Origin, Source, Status
from skyloupe.core.mask import Mask, union
from skyloupe.features.demo.tracking import simulate_tracker
from skyloupe.formats import mask_png
from skyloupe.media.picture import read_picture
from skyloupe.metrics.episodes import FailureKind
from skyloupe.project import records
from skyloupe.project.store import Store
from tests.flights import write_flight
from tests.footage import gliding, track_of, write_label_json

ANNOTATORS = "kim", "lee", "pat"
_FIGURE = np.hypot(*np.ogrid[-0.9:0.9:18j, -0.9:0.9:10j]) < 1


def write_images(root, count, seed=0, *, size=(160, 120), annotators=ANNOTATORS, models=()):
    """With `models`, there are also reference masks, and a folder of maps for each."""
    random = np.random.default_rng(seed)
    (root / "Imgs").mkdir(parents=True)
    store = Store.open(root)
    for number in range(count):
        item = f"Imgs/{random.bytes(6).hex()}x.png"  # no two names look like frames of one video
        ground = Image.fromarray(random.integers(30, 150, (12, 16, 3), np.uint8))
        rgb = np.array(ground.resize(size, Image.Resampling.NEAREST))
        places = [(20 + 45 * x, int(random.integers(10, 90))) for x in range(1 + number % 3)]
        for left, top in places:
            rgb[Mask(_FIGURE, left, top).box.slices][_FIGURE] = 230, 120, 90
        Image.fromarray(rgb).save(root / item, compress_level=1)
        image = read_picture(root / item).fingerprint
        for name in annotators:
            people = tuple(
                Instance(mask=mask, class_name="person", origin=Origin(Source.BRUSH))
                for mask in _roughly(places, random)
            )
            annotation = Annotation(status=Status.DONE, instances=people)
            record = records.AnnotationRecord.of(annotation, image, name)
            _put(store.annotation_file(name, item), record)
        if annotators:
            facts = {"scene": ("forest", "meadow", "snow")[number % 3]}
            _put(store.item_file(item), records.ItemRecord(version=1, attributes=facts))
        for folder in [root / "GT", *(store.predictions / x for x in models)] if models else ():
            mask_png.write(folder / item[5:], union(_roughly(places, random)), image.frame)
    if annotators:
        store.declare(class_name="dog")
    return root


def write_videos(root, count, frames=40):
    """Returns the folder of the sequences. Two trackers' results are kept with the project."""
    for number in range(count):
        flight = write_flight(root / f"thermal/flight{number}", frames, seed=number)
        _write_results(root / "skyloupe/runs", f"flight{number}", flight.truth(), number)
    return root / "thermal"


def write_labelled_sequences(root, count, frames):
    """With no video. Returns the trackers' folders and that of the labels."""
    rows = gliding(frames, speed=0.5)
    for number in range(count):
        write_label_json(root / f"labels/s{number}/IR_label.json", rows)
        _write_results(root / "runs", f"s{number}", track_of(rows), number)
    return sorted((root / "runs").iterdir()), root / "labels"


def _write_results(runs, name, truth, seed):
    random, part = np.random.default_rng(seed), len(truth) // 5
    for tracker, failure in (("local", FailureKind.LOST), ("global", FailureKind.DRIFTED)):
        faults = [(failure, range(x * part, (x + 1) * part)) for x in (1, 3)]
        (runs / tracker).mkdir(parents=True, exist_ok=True)
        boxes = simulate_tracker(truth, faults, random).boxes
        np.savetxt(runs / tracker / f"{name}.txt", boxes, "%.2f", ",")


def _roughly(places, random):
    return [Mask(_FIGURE, *map(int, place + random.integers(-2, 3, 2))) for place in places]


def _put(file, record):
    """Not synced, which would take most of the time."""
    file.path.parent.mkdir(parents=True, exist_ok=True)
    file.path.write_bytes(records.encode(record))
