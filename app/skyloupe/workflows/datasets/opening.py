"""From a path to a dataset, in whatever format it is."""

from dataclasses import dataclass, replace
from pathlib import Path

from skyloupe.formats.annotations.catalogue import Kind
from skyloupe.media.folders import LABEL_SUFFIXES, MASK_FOLDERS, fold
from skyloupe.project.store import VERIFIED, Store
from skyloupe.workflows.datasets.dataset import Dataset, Reading
from skyloupe.workflows.datasets.foreign import ForeignDataset, explain_absence, find_foreign
from skyloupe.workflows.project import Project, main_annotators

_UNJUDGED = "its verdicts are not complete, so are not used"


@dataclass(eq=False)
class ProjectDataset(Dataset):
    project: Project
    judged: frozenset[str]  # the images on which a verifier's masks win

    @classmethod
    def of(cls, project: Project, *, use_verified: bool = True) -> "ProjectDataset":
        store = project.store
        judged = frozenset(store.annotated_items(VERIFIED) if use_verified else ())
        lists = project.items, list(store.classes), list(project.notices)
        return cls(store.media, "Skyloupe", store.media, *lists, project, judged)

    def read(self, item: str) -> Reading:
        project = self.project
        if item in self.judged and (record := project.verified_record(item)):
            verified = replace(record.to_annotation(), attributes=project.attributes_of(item))
            return Reading(verified, record.image, verified=True)
        annotation, image = project.read(item)
        reading = replace(project.inherited_reading(item), annotation=annotation, image=image)
        if item in self.judged and project.has_begun_verdicts(item):
            return replace(reading, remarks=[*reading.remarks, _UNJUDGED])
        return reading

    def own_places(self) -> list[Path]:
        project = self.project
        linked = project.inherited.dataset.own_places() if project.inherited else []
        return [self.media, project.store.folder, project.references.folder.resolve(), *linked]


@dataclass(eq=False)
class ReferenceDataset(ProjectDataset):
    """A project's images and attributes, with its reference masks."""

    masks: ForeignDataset

    def read(self, item: str) -> Reading:
        path, media = self.path_of(item), self.masks.media
        theirs = path.relative_to(media).as_posix() if path.is_relative_to(media) else ""
        reading, own = self.masks.read(theirs), self.project.attributes_of(item)
        attributes = {**reading.annotation.attributes, **own}
        return replace(reading, annotation=replace(reading.annotation, attributes=attributes))


def open_dataset(
    path: Path,
    *,
    project: Path | None = None,
    annotator: str | None = None,
    kind: Kind | None = None,
    images: Path | None = None,
    use_verified: bool = True,
    lenient: bool = False,
) -> Dataset:
    """Saved work wins over other tools' files.

    With `lenient`, bare images will do, and so will the busiest of several annotators.
    """
    store = Store.open(path, project)
    is_label_file = path.is_file() and path.suffix.lower() in LABEL_SUFFIXES
    has_work = store.annotators() or store.annotated_items(VERIFIED)
    is_masks = fold(path.name) in MASK_FOLDERS and path.resolve() != store.media
    is_ours = kind is Kind.SKYLOUPE or (has_work and not (kind or is_label_file or is_masks))
    if is_ours or path.name == "project.json":
        busiest = _busiest(store) if lenient and not annotator else None
        saved = Project.of_saved_work(path, project, annotator or busiest)
        if busiest:
            saved.notices.append(f"The masks are {busiest}'s. For another's, add --annotator.")
        return ProjectDataset.of(saved, use_verified=use_verified)
    found = find_foreign(path, kind, images=images)
    # The window may have given such a folder scenes or a split, and no masks of its own.
    is_described = found and found.kind is Kind.PNG and store.exists and store.media == found.source
    if found and not (is_described and found.has_pictures):
        return found
    if not (found or lenient) or is_label_file:
        raise explain_absence(path)
    return dataset_of(Project(path, project=project, annotator=annotator))


def dataset_of(project: Project, *, use_verified: bool = True) -> Dataset:
    """The annotator's work or, before there is any, the reference masks."""
    own = ProjectDataset.of(project, use_verified=use_verified)
    if not stands_on_references(project):
        return own
    references = project.references
    is_inside = references.folder == project.store.media
    masks = find_foreign(references.folder, Kind.PNG, images=None if is_inside else own.media)
    assert masks
    return ReferenceDataset(**vars(replace(own, title=masks.title)), masks=masks)


def stands_on_references(project: Project) -> bool:
    return bool(project.references) and not project.store.annotated_items(project.annotator)


def _busiest(store: Store) -> str | None:
    """None unless there is a choice."""
    names = main_annotators(store)
    return max(names, key=lambda name: len(store.annotated_items(name))) if len(names) > 1 else None
