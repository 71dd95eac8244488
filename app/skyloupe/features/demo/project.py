"""The demo as files on disk."""

import uuid
from dataclasses import replace
from pathlib import Path

from PIL import Image

from skyloupe.core import edits
from skyloupe.core.annotation import Instance, Origin, Source, Status, now
from skyloupe.core.cleanup import remove_specks
from skyloupe.core.files import write_atomically
from skyloupe.core.mask import Mask, union
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.core.translation import translatable
from skyloupe.core.user_folders import user_data_folder
from skyloupe.features.agreement.audit import close_audit
from skyloupe.features.demo.scenes import generate_flight, generate_scene
from skyloupe.features.demo.simulation import ANNOTATORS, MODELS, simulate_map, simulate_masks
from skyloupe.features.demo.tracking import add_sequences
from skyloupe.formats import mask_png
from skyloupe.formats.annotations import png
from skyloupe.media.decoding import encode_image
from skyloupe.media.picture import Rgb, read_picture
from skyloupe.project.audit_record import AuditRecord
from skyloupe.project.document import Document
from skyloupe.project.records import FORMAT_VERSION
from skyloupe.project.store import Store

NOTICE = translatable(
    "In this demo the images and videos are generated. Its annotators, trackers and models are "
    "simulated: they are the truth, with mistakes added. The Model menu has a real one."
)
# Landscape and number of people. One frame is empty, as most real ones are.
_FRAMES = (("meadow", 3), ("scrub", 2), ("karst", 2), ("meadow", 0), ("forest", 1), ("scrub", 3))
_FLIGHT = [f"{png.PICTURES}/walk_{10 * number:04}.jpg" for number in range(12)]


def demo_folder() -> Path:
    return user_data_folder() / "demo"


def create_demo(folder: Path, on_progress: OnProgress | None = None) -> None:
    """Creates the demo. It adds only what is missing, so work done in the demo is kept."""
    folder.mkdir(parents=True, exist_ok=True)
    store = Store.open(folder, folder)
    store.upgrade()  # for edits to its videos
    for index in with_progress(range(len(_FRAMES)), on_progress):
        _add_frame(store, index)
    _add_flight(store)
    _add_audits(store)
    add_sequences(store.media, store.runs)


def _add_frame(store: Store, index: int) -> None:
    landscape, count = _FRAMES[index]
    stem = f"{index + 1:02}_{landscape}"
    item = f"{png.PICTURES}/{stem}.jpg"
    maps = [store.predictions / name / f"{stem}.png" for name in MODELS]
    if (store.media / item).exists() and maps[-1].exists():  # the last thing written
        return
    scene = generate_scene(index, landscape, count)
    people = [remove_specks(person) for person in scene.people]
    _add_photo(store.media / item, scene.rgb)
    image = read_picture(store.media / item).fingerprint
    mask_png.write(store.media / png.MASKS / f"{stem}.png", union(people), image.frame)
    for number, (name, errors) in enumerate(ANNOTATORS.items()):
        masks = simulate_masks(people, image.frame, errors, (number, index, 7))
        _annotate(Document(store, name, item, image), masks, landscape)
    for number, (path, errors) in enumerate(zip(maps, MODELS.values(), strict=True)):
        mask_png.write_map(path, simulate_map(people, image.frame, errors, (index, number, 1)))


def _add_flight(store: Store) -> None:
    """Adds frames that nobody has annotated, to try carrying on."""
    if not all((store.media / item).exists() for item in _FLIGHT):
        for item, rgb in zip(_FLIGHT, generate_flight(3, "meadow", len(_FLIGHT)), strict=True):
            _add_photo(store.media / item, rgb)


def _add_photo(path: Path, rgb: Rgb) -> None:
    if not path.exists():
        write_atomically(path, encode_image(Image.fromarray(rgb), "JPEG", quality=92))


def _add_audits(store: Store) -> None:
    """Adds audits of the first annotator, which makes those masks the dataset."""
    first, *auditors = ANNOTATORS
    items = sorted(store.annotated_items(first))
    for auditor in auditors:
        if not (file := store.audit_file(auditor)).path.exists():
            audit = AuditRecord(
                version=FORMAT_VERSION,
                id=uuid.uuid4().hex,
                name=auditor,
                annotator=first,
                auditor=auditor,
                seed=0,
                stratified_by=None,
                population=len(items),
                items=items,
                created=now(),
            )
            file.write(audit)
            close_audit(store, audit)


def _annotate(document: Document, masks: list[Mask], landscape: str) -> None:
    annotation, origin = document.annotation, Origin(Source.IMPORT)
    if annotation.status is Status.TODO:
        instances = tuple(Instance(mask=x, class_name="person", origin=origin) for x in masks if x)
        attributes = {"scene": landscape, **annotation.attributes}
        annotation = replace(annotation, instances=instances, attributes=attributes)
        document.apply("simulate", edits.finish(annotation))
    if document.problem:
        raise document.problem
