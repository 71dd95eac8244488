"""The images that a segmenter may learn from, and which of them it must not see."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.cleanup import SPECK_SHARE
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.core.pieces import Bounds, bounds_of, measure_pieces
from skyloupe.core.wording import counted, first_and_more
from skyloupe.media.folders import MASK_FOLDERS, PICTURE_FOLDERS, fold, folder_beside, scan_folder
from skyloupe.media.frame_origin import FrameOrigin, read_origin
from skyloupe.media.picture import check_unresized, read_frame
from skyloupe.project.records import AnnotationRecord
from skyloupe.project.store import VERIFIED, Store
from skyloupe.workflows.datasets.kinship import VIDEO_ATTRIBUTES
from skyloupe.workflows.progress import OnProgress, on_every_core
from skyloupe.workflows.project import Project
from skyloupe.workflows.references import References

LEAST_IMAGES = 4  # with somebody in them
HELD_OUT_SHARE = 0.1

_FRAME_NUMBER = re.compile(r"\d+(?=\D*$)")


@dataclass(frozen=True, slots=True)
class Data:
    path: Path
    project: Path | None = None
    annotator: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Example:
    name: str
    path: Path
    frame: Box
    read_mask: Callable[[], Mask]  # not kept, as a few people far apart span megabytes
    targets: Bounds
    areas: list[int]
    video: str


def gather(
    data: Data, notice: Callable[[str], None], on_progress: OnProgress | None = None
) -> list[Example]:
    """A project's finished images or else those with a mask in GT, in the order of their names."""
    read, items = _reader(data, notice)

    def attempt(item: str) -> Example | SkyloupeError | None:
        try:
            return read(item)
        except SkyloupeError as problem:
            return problem

    outcomes = on_every_core(attempt, items, on_progress)
    if problems := [str(each) for each in outcomes if isinstance(each, SkyloupeError)]:
        notice(f"Left out: {first_and_more(problems)}.")
    examples = [each for each in outcomes if isinstance(each, Example)]
    if (peopled := sum(bool(each.areas) for each in examples)) < LEAST_IMAGES:
        raise SkyloupeError(
            f"Too little to learn from: {counted(peopled, 'usable image')} with somebody marked, "
            f"of {len(items):,} in {data.path}. Training needs at least {LEAST_IMAGES}, and does "
            "far better with dozens. In a project, only finished images count."
        )
    return examples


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


def _reader(
    data: Data, notice: Callable[[str], None]
) -> tuple[Callable[[str], Example | None], list[str]]:
    path = data.path.resolve()
    pictures = folder_beside(path, PICTURE_FOLDERS) if fold(path.name) in MASK_FOLDERS else None
    store = Store.open(data.path, data.project)
    if not pictures and (data.annotator or store.annotators() or store.annotated_items(VERIFIED)):
        project = Project.of_saved_work(data.path, data.project, data.annotator)
        if project.references:
            notice(
                f"Using {project.annotator}'s masks, and not those in {project.references.root}."
            )
        return partial(_annotated, project), project.items
    folder = pictures or path
    scan = scan_folder(folder)
    if not (references := References.beside(folder, scan, scan.images)):
        raise SkyloupeError(
            f"{data.path}: no annotations, and no GT folder of masks beside an Imgs folder. "
            "If the annotations are kept elsewhere, add --project."
        )
    if unpaired := len(scan.images) - len(references):
        notice(f"Left out: {counted(unpaired, 'image')} with no mask in {references.root}.")
    return partial(_referenced, folder, references), scan.images


def _annotated(project: Project, item: str) -> Example | None:
    def finished() -> AnnotationRecord | None:
        own = project.store.annotation_file(project.annotator, item)
        record = project.verified_record(item) or own.read()
        return record if record and record.status.finished else None

    if (record := finished()) is None:
        return None
    path, frame = project.path_of(item), record.image.frame
    check_unresized(path, frame)
    masks = [each.mask for each in record.to_annotation().instances]
    return Example(
        item,
        path,
        frame,
        lambda: record.to_annotation().mask,
        bounds_of([mask.box for mask in masks]),
        [mask.area for mask in masks],
        video_of(item, project.attributes_of(item), read_origin(path)),
    )


def _referenced(folder: Path, references: References, item: str) -> Example | None:
    frame = read_frame(folder / item)
    if (mask := references.read(item, frame)) is None:
        return None
    targets, areas = measure_pieces(mask)
    people = areas >= SPECK_SHARE * areas.max(initial=0)
    return Example(
        item,
        folder / item,
        frame,
        lambda: references.read(item, frame) or Mask(),
        targets[people],
        areas[people].tolist(),
        video_of(item, {}, read_origin(folder / item)),
    )
