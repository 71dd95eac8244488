"""Finding another tool's annotations in a folder, and reading them as a dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePosixPath

from skyloupe.core.annotation import Annotation, Instance, Origin, Source, Status
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.translation import join_text, tr
from skyloupe.core.wording import first_and_more, joined_by_and
from skyloupe.formats.annotations import attributes
from skyloupe.formats.annotations.catalogue import FORMATS, FormatName
from skyloupe.formats.annotations.labels import (
    Entry,
    ImageLabels,
    clean_class_name,
    storable_text,
)
from skyloupe.formats.layouts import yolo_yaml
from skyloupe.formats.layouts.image_lookup import LocatedImage
from skyloupe.formats.layouts.label_files import LabelFiles, choose_label_files
from skyloupe.formats.layouts.pairing import pair
from skyloupe.formats.layouts.parts import Part, check_parts, read_parts
from skyloupe.formats.layouts.scan import Scan, scan_folder, some_of
from skyloupe.formats.layouts.split_lists import listed_splits
from skyloupe.formats.layouts.unknown_files import (
    damage_in,
    describe_labels_beside,
    describe_unknown,
)
from skyloupe.formats.layouts.vocabulary import dataset_folder
from skyloupe.formats.splits import SPLIT, split_named, split_of
from skyloupe.media.folders import common_folder, natural_order
from skyloupe.media.picture import Fingerprint, read_frame
from skyloupe.project.dataset import Dataset, DatasetItem
from skyloupe.project.location import recorded_place


@dataclass(eq=False)
class ForeignDataset(Dataset):
    kinds: dict[str, FormatName]  # of each entry
    entries: dict[str, LocatedImage]
    attributes: dict[str, dict[str, str]]
    unlabelled: list[Path] = field(default_factory=list)  # the pictures that no file describes

    @property
    def formats(self) -> list[FormatName]:
        """Those that are read, the preferred one first."""
        return list(dict.fromkeys(self.kinds.values()))

    @property
    def has_pictures(self) -> bool:
        return any(each.pictures for each in self.entries.values())

    def read(self, item: str, size: Box | None = None) -> DatasetItem:
        """`size` stands in for an image that is missing."""
        known = self.attributes_of(item)
        if (located := self.entries.get(item)) is None:
            return DatasetItem(Annotation(attributes=known))
        entry, pictures = located.entry, located.pictures
        if len(pictures) > 1:
            text = tr("{file}: fits both {names}. Rename one.")
            names = joined_by_and(each.name for each in pictures[:2])
            raise SkyloupeError(text.format(file=entry.file, names=names))
        labels = entry.read(pictures[0] if pictures else size)
        annotation = _annotation(labels, entry.file, known)
        image = Fingerprint(labels.frame.width, labels.frame.height, "")
        return DatasetItem(
            annotation,
            image,
            False,
            labels.skipped,
            labels.remarks,
            labels.embedded,
            labels.ignored,
            labels.outlined,
        )

    def attributes_of(self, item: str) -> Mapping[str, str]:
        return self.attributes.get(item, {})

    def without_yolo_file(self) -> dict[str, Path]:
        """The pictures with no file, in the splits and datasets that have YOLO labels."""

        def part_of(item: str) -> tuple[str, str | None]:
            return dataset_folder(item), split_of(item, self.attributes_of(item))

        labelled = {part_of(item) for item, kind in self.kinds.items() if kind is FormatName.YOLO}
        inside = (x for x in self.unlabelled if x.is_relative_to(self.media))
        pictures = {picture.relative_to(self.media).as_posix(): picture for picture in inside}
        return {item: picture for item, picture in pictures.items() if part_of(item) in labelled}

    def add_backgrounds(self) -> None:
        """Counts each picture with no YOLO file as empty."""
        empty = self.without_yolo_file()
        for item, picture in empty.items():
            entry = Entry(picture, item, partial(_no_labels, picture))
            self.entries[item] = LocatedImage(entry, PurePosixPath(item), [picture])
            self.kinds[item] = FormatName.YOLO
        if empty:
            text = tr("{images}: no label file, which in YOLO means that nothing is there.")
            self.notices.append(text.format(images=first_and_more(empty)))

    def own_places(self) -> list[Path]:
        files = {x for each in self.entries.values() for x in (each.entry.file, *each.pictures)}
        return list(files)


def find_foreign(
    path: Path,
    kinds: Sequence[FormatName] = (),
    *,
    images: Path | None = None,
    scan: Scan | None = None,
    masks: bool = True,
    scored: bool = False,
) -> ForeignDataset | None:
    """The dataset in a folder or a label file, if any.

    `kinds` may limit the formats and order them. Without `masks`, PNGs are a dataset only together
    with another format. With `scored`, a missing YOLO file is no cause for a notice.
    """
    path = path.resolve()
    if yolo_yaml.is_yaml(path):
        return _listed_in_yaml(path)
    root = path if path.is_dir() else path.parent
    scan = replace(scan, root=root) if scan else scan_folder(root)
    choices, unknown = choose_label_files(path, scan, kinds, own_masks=masks)
    if not choices or not (masks or _has_label_files(choices)):
        return None
    parts, notices = read_parts(path, choices, scan, images)
    if not (masks or _has_label_files(parts)):
        return None
    check_parts(path, parts, scan)
    dataset = _build_dataset(path, root, parts)
    if path == root == dataset.media and (scan.masks or _has_label_files(parts)):
        dataset.items = sorted({*dataset.items, *scan.images}, key=natural_order)
    dataset.unlabelled, dataset.layout = parts[0].unlabelled, _describe_layout(dataset, scan)
    _add_attributes(dataset, root, scan)
    unseen = set(dataset.items) - dataset.entries.keys()
    if dataset.formats != [FormatName.YOLO]:
        unseen = set(dataset.without_yolo_file())
    if unseen and not scored:
        text = tr(
            "{images}: no label file, so not looked at. If nothing is there, give it an empty one."
        )
        dataset.notices.append(text.format(images=first_and_more(unseen)))
    if path == root:
        read = {each.entry.file for part in parts for each in part.located}
        dataset.notices += scan.notices()
        dataset.notices += describe_unknown(scan, [x for x in unknown if x not in read])
    dataset.notices += notices
    return dataset


def explain_absence(path: Path) -> SkyloupeError:
    """The error for a path with no known annotations. It names any file that is damaged."""
    scan = scan_folder(path) if path.is_dir() else None
    files = [path / name for name in scan.labels] if scan else [path]
    if damaged := next(damage_in(files), None):
        return damaged[1]
    notices = (
        [*scan.notices(), *describe_unknown(scan, files), *describe_labels_beside(scan)]
        if scan
        else []
    )
    titles = ", ".join(each.title for each in FORMATS.values())
    text = tr(
        "{path}: no annotations here, of ours or as {formats}. If they are kept elsewhere, "
        "add --project or, for another tool's, name their folder and add --images."
    )
    return SkyloupeError(join_text("\n", [text.format(path=path, formats=titles), *notices]))


def _has_label_files(found: Sequence[LabelFiles | Part]) -> bool:
    return any(each.kind is not FormatName.PNG for each in found)


def _listed_in_yaml(path: Path) -> ForeignDataset:
    listing, located, splits = yolo_yaml.read(path)
    common = common_folder(picture.parent for picture in splits)
    root = path.parent if common.is_relative_to(path.parent) else common
    dataset = _build_dataset(path, root, [Part(FormatName.YOLO, listing, located, [])])
    items = {picture.relative_to(root).as_posix(): picture for picture in splits}
    dataset.items = sorted(items, key=natural_order)
    dataset.unlabelled = [items[x] for x in dataset.items if x not in dataset.entries]
    if root == path.parent:
        _add_attributes(dataset, root, scan_folder(root))
    for item in (x for x in items if splits[items[x]]):
        dataset.attributes[item] = {**dataset.attributes_of(item), SPLIT: splits[items[item]]}
    dataset.layout = tr("{format} in {places}").format(format=dataset.title, places=path.name)
    return dataset


def _describe_layout(dataset: ForeignDataset, scan: Scan) -> str:
    if dataset.formats == [FormatName.PNG] and scan.masks:
        return scan.describe()
    base = next(
        (x for x in (scan.root, *scan.root.parents[:2]) if dataset.media.is_relative_to(x)),
        scan.root,
    )

    def describe(kind: FormatName, files: list[Path]) -> str:
        places = {x.parent if FORMATS[kind].per_image else x for x in files}
        names = [x.relative_to(base).as_posix() if x != base else base.name for x in places]
        return tr("{format} in {places}").format(format=FORMATS[kind].title, places=some_of(names))

    by_kind = grouped((dataset.kinds[item], x.entry.file) for item, x in dataset.entries.items())
    truth = join_text(tr("; "), (describe(kind, files) for kind, files in by_kind.items()))
    if not dataset.has_pictures:
        return tr("{labels}; no pictures found").format(labels=truth)
    if dataset.media == scan.root:
        return scan.describe(truth)
    is_below = base in dataset.media.parents
    pictures = dataset.media.relative_to(base).as_posix() if is_below else dataset.media.name
    return tr("pictures in {places}; {labels}").format(places=pictures, labels=truth)


def _build_dataset(source: Path, root: Path, parts: list[Part]) -> ForeignDataset:
    located = {each: part.kind for part in parts for each in part.located}
    pictures = {each.pictures[0].parent for each in located if each.pictures}
    common = common_folder(pictures or [root])
    media = root if common.is_relative_to(root) else common
    inner = PurePosixPath(common.relative_to(media).as_posix())
    entries: dict[str, LocatedImage] = {}
    repeated: dict[Path, set[str]] = {}
    for each in located:
        # In datasets side by side, another's pictures say nothing about where these would be.
        is_placed = each.name.is_relative_to(inner) or (
            len(each.name.parts) > 1 and (media / each.name.parts[0]).is_dir()
        )
        missing = each.name if is_placed else inner / each.name
        item = (each.pictures[0].relative_to(media) if each.pictures else missing).as_posix()
        if not each.pictures:
            recorded_place(media, item, each.entry.file)  # refuses an invalid path
        if entries.setdefault(item, each) is not each:
            repeated.setdefault(each.entry.file, set()).add(item)
    text = tr("{file}: not used for {images}, which came earlier, in {earlier}.")
    notices = [x for part in parts for x in part.listing.notices] + [
        text.format(
            file=file, images=first_and_more(items), earlier=entries[min(items)].entry.file.name
        )
        for file, items in repeated.items()
    ]
    items = sorted(entries, key=natural_order)
    title = joined_by_and(FORMATS[part.kind].title for part in parts)
    names = (clean_class_name(x) for part in parts for x in part.listing.classes)
    classes, kinds = list(dict.fromkeys(names)), {x: located[y] for x, y in entries.items()}
    return ForeignDataset(source, title, media, items, classes, notices, kinds, entries, {})


def _add_attributes(dataset: ForeignDataset, root: Path, scan: Scan) -> None:
    for item, each in dataset.entries.items():
        is_shared = not FORMATS[dataset.kinds[item]].per_image
        if is_shared and (split := split_named(each.entry.file.stem, within=True)):
            dataset.attributes[item] = {SPLIT: split}
    files = (root / name for name in scan.labels)
    for item, listed_split in listed_splits(dataset.media, dataset.items, files).items():
        dataset.attributes[item] = {SPLIT: listed_split}
    listed = {
        str(file.parent / name): values
        for file in map(PurePosixPath, scan.labels)
        if file.name == attributes.FILE
        for name, values in attributes.read(root / file).items()
    }
    for item, names in pair(dataset.items, list(listed)).items():
        dataset.attributes.setdefault(item, {}).update(_storable_values(listed[names[0]]))


def _no_labels(picture: Path, _image: object) -> ImageLabels:
    return ImageLabels(read_frame(picture))


def _storable_values(values: Mapping[str, str]) -> dict[str, str]:
    return {storable_text(name): storable_text(value) for name, value in values.items()}


def _annotation(labels: ImageLabels, file: Path, known: Mapping[str, str]) -> Annotation:
    """The labels as an annotation. The same file always gives the same ids and times."""
    time = datetime.fromtimestamp(int(file.stat().st_mtime), UTC)
    imported = partial(Instance, origin=Origin(Source.IMPORT), created=time, modified=time)
    instances = tuple(
        imported(mask=mask, class_name=class_name, id=f"import-{number}")
        for number, (class_name, mask) in enumerate(labels.shapes, start=1)
    )
    boxes = tuple(
        imported(rect=each.box.rect, class_name=each.class_name, id=f"import-box-{number}")
        for number, each in enumerate(labels.boxes, start=1)
    )
    if instances:
        status = Status.DONE
    else:
        status = Status.IN_PROGRESS if labels.boxes or labels.skipped else Status.CONFIRMED_EMPTY
    return Annotation(
        status=status,
        instances=instances,
        boxes=boxes,
        note=storable_text(labels.note),
        attributes={**known, **_storable_values(labels.attributes)},
    )
