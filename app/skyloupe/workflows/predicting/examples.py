"""The images that a segmenter may learn from, and which of them it must not see."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from skyloupe.core.annotation import Source
from skyloupe.core.box import Box
from skyloupe.core.cleanup import SPECK_SHARE
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask, union
from skyloupe.core.pieces import Bounds, bounds_of
from skyloupe.core.translation import tr, tr_n
from skyloupe.core.wording import counted, first_and_more, listed
from skyloupe.media.folders import fold
from skyloupe.media.frame_origin import FrameOrigin, read_origin
from skyloupe.media.picture import check_unresized
from skyloupe.project.records import MaskRecord
from skyloupe.project.verdicts import masks_digest
from skyloupe.workflows.datasets.dataset import Dataset, Reading, Remarks, sides_of
from skyloupe.workflows.datasets.kinship import VIDEO_ATTRIBUTES
from skyloupe.workflows.datasets.opening import (
    ProjectDataset,
    ReferenceDataset,
    has_work,
    open_dataset,
)
from skyloupe.workflows.datasets.sides import EXCLUDED, SIDES, side_of
from skyloupe.workflows.progress import OnProgress, on_every_core

LEAST_IMAGES = 4  # with somebody in them
HELD_OUT_SHARE = 0.1
_USED = "train", "val"

_FRAME_NUMBER = re.compile(r"\d+(?=\D*$)")


@dataclass(frozen=True, slots=True)
class Data:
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

    @property
    def video(self) -> str:
        return video_of(self.name, self.attributes, read_origin(self.path))


def training_part(dataset: Dataset, *, by_split: bool = True) -> tuple[Dataset, dict[str, str]]:
    """The images of `train` and `val`, and every image's split. With no split, all the images."""
    sides = sides_of(dataset) if by_split else {}
    if set(SIDES).isdisjoint(sides.values()):
        return dataset, {}
    return replace(dataset, items=[x for x in dataset.items if sides.get(x) in _USED]), sides


def gather(
    data: Data, notice: Callable[[str], None], on_progress: OnProgress | None = None
) -> tuple[list[Example], set[str]]:
    """The dataset's finished images, and the names of those that must not be trained on."""
    whole = open_dataset(data.path, project=data.project, annotator=data.annotator, lenient=True)
    _check_source(whole, data, notice)
    dataset, sides = training_part(whole, by_split=data.by_split)
    remarks = Remarks()

    def attempt(item: str) -> Example | SkyloupeError | None:
        try:
            remarks.take(item, reading := dataset.read(item))
            side = sides.get(item) or side_of(item, reading.annotation.attributes)
            if data.by_split and side in ("test", EXCLUDED):  # as only its labels say
                return None
            return _example(dataset, item, reading, is_val=data.by_split and side == "val")
        except SkyloupeError as problem:
            return problem

    outcomes = on_every_core(attempt, dataset.items, on_progress)
    if problems := [str(each) for each in outcomes if isinstance(each, SkyloupeError)]:
        notice(listed(tr("These images are left out:"), problems))
    for line in remarks.lines():
        notice(line)
    if sides and (unplaced := [item for item in whole.items if item not in sides]):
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
    if (peopled := sum(bool(x.areas) and not x.is_val for x in examples)) < LEAST_IMAGES:
        advice = tr("Only finished images count.")
        if sides:
            advice = tr("Only finished images in train count, unless you add --no-by-split.")
        raise SkyloupeError(
            f"Too little to learn from: {counted(peopled, 'usable image')} with somebody marked, "
            f"of {len(whole.items):,} in {data.path}. Training needs at least {LEAST_IMAGES}, and "
            f"does far better with dozens. {advice}"
        )
    return examples, {item for item, side in sides.items() if side != "train"}


def hold_out(examples: Sequence[Example], notice: Callable[[str], None]) -> list[Example]:
    """Whole videos, since a frame's neighbour would give its answer away."""
    peopled = [each for each in examples if each.areas]
    wanted = max(1, round(HELD_OUT_SHARE * len(peopled)))
    videos = defaultdict(list)
    for each in peopled:
        videos[each.video].append(each)
    if 1 < len(videos) <= len(peopled) / 2:
        names, chosen, room = list(videos), set(), wanted
        for name in (names[index] for index in np.random.default_rng(0).permutation(len(names))):
            if len(videos[name]) <= room:
                chosen.add(name)
                room -= len(videos[name])
        chosen = chosen or {min(videos, key=lambda name: len(videos[name]))}
        return [each for each in examples if each.video in chosen]
    last = examples.index(peopled[-wanted])
    if len(videos) > 1:
        chosen = {each.video for each in peopled[-wanted:]}
        if any(each.video not in chosen for each in peopled):
            return [each for each in examples if each.video in chosen]
    notice(
        "The names and folders do not tell videos apart, so the last images are held out. "
        "If all are from one video, the score will flatter."
    )
    return list(examples[last:])


def video_of(item: str, attributes: Mapping[str, str], origin: FrameOrigin | None = None) -> str:
    """By an attribute, by what the frame remembers, or by the name less its last number."""
    named = (value for name, value in attributes.items() if fold(name) in VIDEO_ATTRIBUTES)
    remembered = origin and (origin.digest or origin.video)
    folder, _, name = item.rpartition("/")
    by_name = f"{folder}/{_FRAME_NUMBER.sub('', Path(name).stem)}"
    return fold(next(named, None) or remembered or by_name)


def _check_source(dataset: Dataset, data: Data, notice: Callable[[str], None]) -> None:
    if not isinstance(dataset, ProjectDataset) or isinstance(dataset, ReferenceDataset):
        return
    project = dataset.project
    if not has_work(project.store):
        raise SkyloupeError(
            f"{data.path}: no annotations, and no GT folder of masks beside an Imgs folder. "
            "If the annotations are kept elsewhere, add --project."
        )
    if project.references:
        text = tr("Using the project's masks, and not those in {folder}.")
        notice(text.format(folder=project.references.root))


def _example(dataset: Dataset, item: str, reading: Reading, *, is_val: bool) -> Example | None:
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
    )
