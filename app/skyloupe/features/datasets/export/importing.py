"""Copying a dataset's annotations into a project."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from skyloupe.core.annotation import Status
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_atomically
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.core.translation import tr
from skyloupe.core.wording import first_and_more
from skyloupe.features.datasets.export.folder_writer import changed_pixels
from skyloupe.features.datasets.export.layout import Layout
from skyloupe.features.datasets.export.pictures import copy_picture
from skyloupe.features.datasets.export.result import ExportResult
from skyloupe.formats.annotations.drawing import naming_file
from skyloupe.formats.annotations.labels import IGNORED, Writer
from skyloupe.media.folders import STORE_FOLDER
from skyloupe.media.picture import check_unresized, read_fingerprint
from skyloupe.project.attributes import attribute_record, read_attributes
from skyloupe.project.dataset import PROPOSALS, Dataset, DatasetItem, DatasetNotes
from skyloupe.project.foreign_dataset import explain_absence, find_foreign
from skyloupe.project.project import Project
from skyloupe.project.records import AnnotationRecord
from skyloupe.project.store import SaveError, Store


def import_into(
    project: Project, source: Path, on_progress: OnProgress | None = None
) -> ExportResult:
    """Imports labels as the annotator's work. Images that they have begun are not changed."""
    store = project.store
    if (dataset := find_foreign(source, images=store.media)) is None:
        raise explain_absence(source)
    pairs = {
        x.pictures[0].relative_to(store.media).as_posix(): item
        for item, x in dataset.entries.items()
        if x.pictures and x.pictures[0].is_relative_to(store.media)
    }
    if not pairs:
        text = tr("{source}: none of its images is in {folder}")
        raise SkyloupeError(text.format(source=source, folder=store.media))
    result = _copy(dataset, pairs, store, project.annotator, on_progress)
    if others := dataset.entries.keys() - set(pairs.values()):
        text = tr("Not in this project, and left out: {images}.")
        result.warnings.append(text.format(images=first_and_more(others)))
    return result


def copy_linked(project: Project, on_progress: OnProgress | None = None) -> ExportResult:
    """Copies the linked annotations into the project, and unlinks them if nothing is lost."""
    store, linked = project.store, project.linked
    assert linked and store.link  # noqa: PT018
    result = _copy(
        linked.dataset, linked.items, store, store.link.annotator, on_progress, is_linked=True
    )
    if result.failed:
        return result
    if any(linked.read(item).ignored for item in linked.items):
        text = tr("The regions to ignore are still read from {source}, so keep its files.")
        result.warnings.append(text.format(source=linked.dataset.source))
    else:
        store.unlink()
    return result


def write_project(
    dataset: Dataset, root: Path, layout: Layout, annotator: str, on_progress: OnProgress | None
) -> ExportResult:
    """Writes a new project with a copy of every image, annotated or not."""
    store = Store(root, root / STORE_FOLDER)
    store.classes = dataset.classes or store.classes
    names = layout.names(dataset.items)
    pairs = {f"{Writer.PICTURES}/{name}": item for item, name in names.items()}
    return _copy(dataset, pairs, store, annotator, on_progress, layout)


def _copy(
    dataset: Dataset,
    pairs: Mapping[str, str],
    store: Store,
    annotator: str,
    on_progress: OnProgress | None,
    with_pictures: Layout | None = None,
    *,
    is_linked: bool = False,
) -> ExportResult:
    """Copies annotations into a store. `pairs` maps the store's items to the dataset's."""
    result, notes = (
        ExportResult(warnings=list(dataset.notices), layout=dataset.layout),
        DatasetNotes(),
    )
    for item, source_item in with_progress(pairs.items(), on_progress):
        try:
            source, target = dataset.path_of(source_item), store.media / item
            if with_pictures and source.is_file():
                copy_picture(source, target, strip_location=with_pictures.strips_location)
            loaded = dataset.read(source_item)
            if with_pictures and loaded.embedded:
                write_atomically(target, loaded.embedded)
                if with_pictures.strips_location:
                    copy_picture(target, target, strip_location=True)
            if _has_work(store, annotator, item):
                text = tr("Keeps the masks that {annotator} has already")
                notes.add(item, text.format(annotator=annotator))
                continue
            result.changed_pixels[item] = _save(store, annotator, item, loaded)
        except SaveError:
            raise
        except SkyloupeError as problem:
            result.failed[item] = str(problem)
            continue
        notes.take(item, loaded)
        notes.skipped += Counter({PROPOSALS: len(loaded.annotation.proposals)})
        result.exported.append(item)
        if not target.is_file():
            result.missing.append(item)
    if is_linked:
        del notes.skipped[IGNORED]  # they are still read from there
    result.close(notes)
    return result


def _has_work(store: Store, annotator: str, item: str) -> bool:
    file = store.annotation_file(annotator, item)
    record = file.read() if file.path.exists() else None
    return record is not None and (
        record.status is not Status.TODO or bool(record.note or record.waiting)
    )


def _save(store: Store, annotator: str, item: str, loaded: DatasetItem) -> int:
    """Saves one image's annotation. Returns how many pixels differ when it is read back."""
    annotation = replace(loaded.annotation, proposals=())
    image, path = loaded.image, store.media / item
    file, attributes_file = store.annotation_file(annotator, item), store.item_file(item)
    if image and path.is_file():
        check_unresized(path, image.frame)
        image = read_fingerprint(path)
    store.classes = list(dict.fromkeys([*store.classes, *annotation.class_names]))
    with store.writing():
        if annotation.attributes:
            attributes_file.write(
                attribute_record({**annotation.attributes, **read_attributes(attributes_file)})
            )
        if image is None:
            return 0
        if file.path.exists():
            file.read()  # it holds no work, and may be replaced
        with naming_file(path):
            file.write(AnnotationRecord.of(annotation, image, annotator))
    stored = file.read()
    assert stored
    both = annotation.instances, stored.to_annotation().instances
    return changed_pixels(*([each.mask for each in instances] for instances in both))
