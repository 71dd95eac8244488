"""The images that a segmenter may learn from, and which of them it must not see."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from skyloupe.core.annotation import Source
from skyloupe.core.box import Box
from skyloupe.core.cleanup import SPECK_SHARE
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask, union
from skyloupe.core.pieces import Bounds, bounds_of
from skyloupe.core.progress import OnProgress, on_every_core
from skyloupe.core.translation import tr, tr_n
from skyloupe.core.wording import first_and_more, listed
from skyloupe.features.comparison.layers import LayerMask
from skyloupe.formats.annotations.labels import IGNORED
from skyloupe.formats.splits import EXCLUDED, SPLITS, split_of
from skyloupe.media.picture import check_unresized
from skyloupe.project.dataset import Dataset, DatasetItem, DatasetNotes, splits_of
from skyloupe.project.dataset_rule import HeldBackError, HoldReason
from skyloupe.project.project_dataset import (
    ProjectDataset,
    ReferenceDataset,
    has_work,
    open_dataset,
)
from skyloupe.project.records import MaskRecord
from skyloupe.project.verdicts import masks_digest

LEAST_IMAGES = 4  # with somebody in them
_USED = "train", "val"


@dataclass(frozen=True, slots=True)
class TrainingSource:
    path: Path
    project: Path | None = None
    annotator: str | None = None
    by_split: bool = True


@dataclass(frozen=True, slots=True, eq=False)
class Example:
    name: str
    path: Path
    frame: Box
    read_mask: Callable[[], Mask]  # kept as runs, as a few people far apart span megabytes
    targets: Bounds
    areas: list[int]
    attributes: Mapping[str, str]
    is_val: bool
    masks_digest: str
    read_ignored: Callable[[], Mask] = Mask  # the pixels that are neither target nor background


def training_part(dataset: Dataset, *, by_split: bool = True) -> tuple[Dataset, dict[str, str]]:
    """The images of `train` and `val`, and every image's split. With no split, all the images."""
    splits = splits_of(dataset) if by_split else {}
    if set(SPLITS).isdisjoint(splits.values()):
        return dataset, {}
    return replace(dataset, items=[x for x in dataset.items if splits.get(x) in _USED]), splits


def gather(
    data: TrainingSource, notice: Callable[[str], None], on_progress: OnProgress | None = None
) -> tuple[list[Example], dict[str, str]]:
    """The dataset's finished images, and the splits. A replaced picture counts as `EXCLUDED`."""
    whole = open_dataset(data.path, project=data.project, annotator=data.annotator, lenient=True)
    for line in whole.notices:
        notice(line)
    _check_source(whole, data, notice)
    dataset, splits = training_part(whole, by_split=data.by_split)
    remarks = DatasetNotes()

    def attempt(item: str) -> Example | SkyloupeError | None:
        try:
            remarks.take(item, reading := dataset.read(item))
            split = splits.get(item) or split_of(item, reading.annotation.attributes)
            if data.by_split and split in ("test", EXCLUDED):  # as only its labels say
                return None
            return _example(dataset, item, reading, is_val=data.by_split and split == "val")
        except SkyloupeError as problem:
            return problem

    outcomes = on_every_core(attempt, dataset.items, on_progress)
    if problems := [str(each) for each in outcomes if isinstance(each, SkyloupeError)]:
        notice(listed(tr("These images are left out:"), problems))
    del remarks.skipped[IGNORED]  # unlike an export, training uses them
    for line in remarks.lines():
        notice(line)
    if splits and (unplaced := [item for item in whole.items if item not in splits]):
        text = tr("Left out, as they are in no split: {items}. Split again to place them.")
        notice(text.format(items=first_and_more(unplaced)))
    if unmarked := outcomes.count(None):
        text = tr_n(
            "Left out: {count:,} image that has no mask or is not finished.",
            "Left out: {count:,} images that have no mask or are not finished.",
            unmarked,
        )
        notice(text.format(count=unmarked))
    examples = [each for each in outcomes if isinstance(each, Example)]
    if (usable := sum(bool(x.areas) and not x.is_val for x in examples)) < LEAST_IMAGES:
        advice = tr("Only finished images count.")
        if splits:
            advice = tr("Only finished images in train count, unless you add --no-by-split.")
        text = tr_n(
            "Too little to learn from: {count:,} usable image with somebody marked, of {total:,} "
            "in {folder}. Training needs at least {least}, and does far better with dozens.",
            "Too little to learn from: {count:,} usable images with somebody marked, of {total:,} "
            "in {folder}. Training needs at least {least}, and does far better with dozens.",
            usable,
        ).format(count=usable, total=len(whole.items), folder=data.path, least=LEAST_IMAGES)
        raise SkyloupeError(f"{text} {advice}")
    replaced = (
        item
        for item, each in zip(dataset.items, outcomes, strict=True)
        if isinstance(each, HeldBackError) and each.reason is HoldReason.CHANGED_IMAGE
    )
    return examples, splits | dict.fromkeys(replaced, EXCLUDED)


def _check_source(dataset: Dataset, data: TrainingSource, notice: Callable[[str], None]) -> None:
    if not isinstance(dataset, ProjectDataset) or isinstance(dataset, ReferenceDataset):
        return
    project = dataset.project
    if not has_work(project.store):
        text = tr(
            "{folder}: no annotations, and no GT folder of masks beside an Imgs folder. "
            "If the annotations are kept elsewhere, add --project."
        )
        raise SkyloupeError(text.format(folder=data.path))
    if project.references:
        text = tr("Using the project's masks, and not those in {folder}.")
        notice(text.format(folder=project.references.root))


def _example(dataset: Dataset, item: str, reading: DatasetItem, *, is_val: bool) -> Example | None:
    annotation, path = reading.annotation, dataset.path_of(item)
    if not (reading.image and annotation.status.finished):
        return None
    check_unresized(path, reading.image.frame)
    largest = max((each.mask.area for each in annotation.instances), default=0)
    people = [
        each.mask
        for each in annotation.instances
        if each.origin.source is not Source.IMPORT or each.mask.area >= SPECK_SHARE * largest
    ]
    runs = [MaskRecord.of(each.mask) for each in annotation.instances]
    # A box says that somebody is there, but not in which of its pixels.
    boxes = LayerMask.of(path, reading.image.frame, annotation, reading.ignored).boxes
    unknown = [reading.ignored, *(Mask.filling(each.box) for each in boxes)]
    ignored = [MaskRecord.of(mask) for mask in unknown if mask]
    return Example(
        item,
        path,
        reading.image.frame,
        lambda: union(each.to_mask() for each in runs),
        bounds_of([mask.box for mask in people]),
        [mask.area for mask in people],
        annotation.attributes,
        is_val,
        masks_digest(annotation.instances),
        lambda: union(each.to_mask() for each in ignored),
    )
