"""A project as a dataset, and opening a dataset in any format."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from skyloupe.core.annotation import Annotation
from skyloupe.core.errors import SkyloupeError
from skyloupe.formats.annotations import catalogue
from skyloupe.formats.annotations.catalogue import FormatName
from skyloupe.formats.layouts.appearance import look_of
from skyloupe.formats.layouts.neighbours import masks_near
from skyloupe.formats.layouts.scan import scan_folder
from skyloupe.formats.layouts.vocabulary import Role, is_plain, role_of
from skyloupe.project.dataset import Dataset, DatasetItem
from skyloupe.project.dataset_rule import DatasetRule
from skyloupe.project.foreign_dataset import ForeignDataset, explain_absence, find_foreign
from skyloupe.project.linked_annotations import find_masks
from skyloupe.project.project import Project, main_annotators
from skyloupe.project.store import VERIFIED, Store


@dataclass(eq=False)
class ProjectDataset(Dataset):
    """The work of a project's whole team, or of one annotator, by the `DatasetRule`."""

    project: Project
    rule: DatasetRule

    @classmethod
    def of(
        cls, project: Project, annotator: str | None = None, *, use_verified: bool = True
    ) -> "ProjectDataset":
        store = project.store
        rule = DatasetRule(store, annotator, use_verified=use_verified)
        lists = rule.items(project.items), list(store.classes), list(project.notices)
        layout = project.layout if project.linked else ""
        return cls(store.media, "Skyloupe", store.media, *lists, project, rule, layout=layout)

    @property
    def sole_annotator(self) -> str | None:
        """The name of the only annotator. None if there are several."""
        names = [self.rule.annotator] if self.rule.annotator else main_annotators(self.rule.store)
        return names[0] if len(names) == 1 and names[0] != VERIFIED else None

    def read(self, item: str) -> DatasetItem:
        chosen, attributes = self.rule.select(item), self.project.attributes_of(item)
        record, imported = chosen.record, DatasetItem()
        if record and chosen.annotator:
            imported = self.project.labels_behind(chosen.annotator, item, record.image.frame)
        annotation = record.to_annotation() if record else Annotation()
        return replace(
            imported,
            annotation=replace(annotation, attributes=attributes),
            image=record.image if record else None,
            verified=chosen.annotator == VERIFIED,
            remarks=[*imported.remarks, *chosen.remarks],
        )

    def attributes_of(self, item: str) -> Mapping[str, str]:
        project, linked = self.project, self.project.linked
        if linked and not project.store.item_file(item).path.exists():
            return linked.dataset.attributes_of(linked.items.get(item, ""))
        return project.attributes_of(item)

    def own_places(self) -> list[Path]:
        project = self.project
        linked = project.linked.dataset.own_places() if project.linked else []
        return [self.media, project.store.folder, project.references.folder.resolve(), *linked]


@dataclass(eq=False)
class ReferenceDataset(ProjectDataset):
    """A project's images and attributes, with its reference masks."""

    masks: ForeignDataset

    def read(self, item: str) -> DatasetItem:
        loaded = self.masks.read(self._their_name(item))
        attributes = {**loaded.annotation.attributes, **self.project.attributes_of(item)}
        return replace(loaded, annotation=replace(loaded.annotation, attributes=attributes))

    def attributes_of(self, item: str) -> Mapping[str, str]:
        return {**self.masks.attributes_of(self._their_name(item)), **super().attributes_of(item)}

    def _their_name(self, item: str) -> str:
        path, media = self.path_of(item), self.masks.media
        return path.relative_to(media).as_posix() if path.is_relative_to(media) else ""


def open_dataset(
    path: Path,
    *,
    project: Path | None = None,
    annotator: str | None = None,
    kind: FormatName | None = None,
    images: Path | None = None,
    use_verified: bool = True,
    lenient: bool = False,
) -> Dataset:
    """Opens a project's saved work or, if there is none, another tool's files.

    With `lenient`, a folder of images with no annotations is a dataset too.
    """
    if kind is FormatName.MOT:
        raise SkyloupeError(f"{path}: stills are needed here, and mot is for the tracks of videos")
    store = Store.open(path, project)
    is_label_file = catalogue.is_label_file(path)
    is_masks = _is_mask_folder(path) and path.resolve() != store.media
    is_ours = kind is FormatName.SKYLOUPE or (
        has_work(store) and not (kind or is_label_file or is_masks)
    )
    if is_ours or path.name == "project.json":
        return open_saved_work(path, project, annotator, use_verified=use_verified)
    found = find_foreign(path, [kind] if kind else [], images=images)
    # The window may have given such a folder scenes or a split, and no masks of its own.
    is_described = (
        found and found.formats == [FormatName.PNG] and store.exists and store.media == found.source
    )
    if found and not (is_described and found.has_pictures and not has_work(store)):
        _add_saved_attributes(found, project)
        return found
    has_masks_near = path.is_dir() and not found and masks_near(path.resolve())
    if not (found or lenient or has_masks_near) or is_label_file:
        raise explain_absence(path)
    return dataset_of(Project(path, project=project, annotator=annotator))


def open_saved_work(
    path: Path, project: Path | None, annotator: str | None, *, use_verified: bool = True
) -> ProjectDataset:
    """Opens the whole team's work, or that of one `annotator`."""
    anybody = next(iter(Store.open(path, project).annotators()), None)
    saved = Project.of_saved_work(path, project, annotator or anybody)
    return ProjectDataset.of(saved, annotator and saved.annotator, use_verified=use_verified)


def dataset_of(
    project: Project, annotator: str | None = None, *, use_verified: bool = True
) -> Dataset:
    """The team's work or, before there is any, the reference masks."""
    own = ProjectDataset.of(project, annotator, use_verified=use_verified)
    references = project.references
    if not references or has_work(project.store):
        return own
    masks = find_masks(references.folder, project.store)
    assert masks
    return ReferenceDataset(
        **vars(replace(own, title=masks.title, layout=project.layout)), masks=masks
    )


def has_work(store: Store) -> bool:
    return bool(store.annotators() or store.annotated_items(VERIFIED))


def _is_mask_folder(path: Path) -> bool:
    if not (path.is_dir() and role_of(path.name) is Role.TRUTH and is_plain(path.name)):
        return False
    images = scan_folder(path).images
    return bool(images) and not look_of(path, images).is_photo


def _add_saved_attributes(dataset: ForeignDataset, project: Path | None) -> None:
    """Adds the attributes, such as a split, that a project has saved for the same pictures."""
    picture = next((x.pictures[0] for x in dataset.entries.values() if x.pictures), None)
    if picture and (store := Store.open(picture, project)).exists:
        for item in dataset.items:
            path = dataset.path_of(item)
            if path.is_relative_to(store.media) and (
                saved := store.item_file(path.relative_to(store.media).as_posix()).read()
            ):
                dataset.attributes[item] = {**dataset.attributes_of(item), **saved.attributes}
