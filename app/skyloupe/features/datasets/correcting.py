"""Correcting a published dataset: its masks become a project's first pass."""

from contextlib import suppress
from pathlib import Path

from skyloupe.core.annotation import Instance
from skyloupe.core.errors import SkyloupeError, system_errors
from skyloupe.core.translation import tr
from skyloupe.formats.annotations.catalogue import FormatName
from skyloupe.project.dataset import Dataset
from skyloupe.project.linked_annotations import LinkedDataset, find_masks
from skyloupe.project.location import correction_stores
from skyloupe.project.project import Project
from skyloupe.project.project_dataset import ProjectDataset
from skyloupe.project.store import Store
from skyloupe.reports.results import Figures


def is_correction(project: Project) -> bool:
    """Whether the project started from a folder of masks. Only `take_masks` links one."""
    link = project.store.link
    return bool(link and link.format == FormatName.PNG and not link.other_formats)


def original_of(dataset: Dataset) -> LinkedDataset | None:
    """The published masks that a dataset corrects, if it corrects any."""
    if isinstance(dataset, ProjectDataset) and is_correction(dataset.project):
        return dataset.project.linked
    return None


def published_instances(original: LinkedDataset, item: str) -> tuple[Instance, ...] | None:
    """An image's original masks, with today's class names. None if no file of them can be read."""
    with suppress(SkyloupeError):
        if record := original.annotation(item):
            return original.aliases.present(record).to_annotation().instances
    return None


def root_of(media: Path, masks: Path) -> Path | None:
    """The dataset's folder, which has the pictures and their masks. None if they lie far apart."""
    return next((x for x in (media, media.parent) if masks.is_relative_to(x)), None)


def take_masks(project: Project, folder: Path | None = None) -> LinkedDataset:
    """Makes the reference masks, or those in `folder`, the annotator's first pass.

    Nothing is copied. A mask is read from its file until its image is edited. A project that has
    no store yet gets one outside the dataset.
    """
    store = project.store
    if project.linked and is_correction(project):
        return project.linked
    if store.link:
        text = tr("{project}: already started from other annotations. Use a new --project.")
        raise SkyloupeError(text.format(project=store.folder))
    if folder is None and project.references:
        folder = project.references.folder
    if not (folder and (masks := find_masks(folder, store)) and masks.has_pictures):
        text = tr("{images}: no masks were found for these images. Open a folder with Imgs and GT.")
        raise SkyloupeError(text.format(images=store.media))
    project.linked = LinkedDataset(masks, store, project.annotator)
    if not (store.exists or store.is_apart):
        _move_out(store, root_of(store.media, folder.resolve()) or store.media)
    with store.writing():  # which records the link
        return project.linked


def _move_out(store: Store, root: Path) -> None:
    beside, own = correction_stores(root)
    try:
        store.move_to(beside)
    except SkyloupeError:  # the disk is read-only, or another dataset's project is there
        store.move_to(own)


@system_errors()
def start_correction(
    path: str | Path, *, project: str | Path | None = None, annotator: str | None = None
) -> Figures:
    """What `skyloupe correct --json` does and prints."""
    opened = Project(Path(path), project=Path(project) if project else None, annotator=annotator)
    linked, store = take_masks(opened), opened.store
    assert store.link
    items = [{"image": item, "has_mask": item in linked.items} for item in opened.items]
    summary = {
        "images": len(items),
        "with_mask": sum(item in linked.items for item in opened.items),
        "annotator": store.link.annotator,
        "project": str(store.folder),
        "notices": linked.dataset.notices,
    }
    return {"summary": summary, "items": items}
