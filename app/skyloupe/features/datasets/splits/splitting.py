"""Dividing a dataset into train, val and test, and finding leaks in such a division."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress, on_every_core, with_progress
from skyloupe.core.translation import tr, tr_n
from skyloupe.features.datasets.splits.assignment import Assignment, CannotSplitError, assign_splits
from skyloupe.features.datasets.splits.leakage import LeakageGraph, LeakageGroup
from skyloupe.features.datasets.survey import SCENE, ImageSurvey, scenes_of, survey
from skyloupe.formats.splits import EXCLUDED, SPLIT, SPLITS
from skyloupe.media.folders import fold, natural_order
from skyloupe.project.attributes import attribute_record, read_attributes
from skyloupe.project.dataset import Dataset, splits_of
from skyloupe.project.shots import Shot
from skyloupe.project.store import Store
from skyloupe.reports.results import ComparisonResult, Figures

DEFAULT_SHARES = "80/10/10"

_TOLERATED = 0.05  # between a split's share and the one asked for


@dataclass(frozen=True, slots=True, kw_only=True)
class SplitConfig:
    shares: str = DEFAULT_SHARES
    seed: int = 0
    by: str = SCENE
    by_name: bool = True  # names such as flight3_0120.jpg stand for a flight
    afresh: bool = False  # if not, an image that has a split keeps it

    @property
    def fractions(self) -> list[float]:
        """The shares as fractions, from `80/10/10`, `0.8,0.1,0.1`, or train and test alone."""
        separator = r"[/:;\s%]+" if re.search(r"[/:;]", self.shares) else r"[,\s%-]+"
        try:
            numbers = [float(x.replace(",", ".")) for x in re.split(separator, self.shares) if x]
        except ValueError:
            numbers = []
        if len(numbers) == 2:
            numbers.insert(1, 0)
        if len(numbers) != len(SPLITS) or min(numbers) < 0 or not 0 < sum(numbers) < math.inf:
            raise SkyloupeError(
                f"{self.shares}: write the shares of train, val and test as 80/10/10"
            )
        return [number / sum(numbers) for number in numbers]


@dataclass(frozen=True, eq=False)
class SplitResult(ComparisonResult):
    dataset: Dataset
    config: SplitConfig | None  # None where an existing split was checked
    splits: dict[ImageSurvey, str]  # `EXCLUDED` for an image that is left out
    scenes: dict[ImageSurvey, str]
    groups: dict[str, int]  # by item
    leaks: list[LeakageGroup]

    @property
    def is_new(self) -> bool:
        return any(split != image.split for image, split in self.splits.items())

    @property
    def split_names(self) -> list[str]:
        others = set(self.splits.values()) - set(SPLITS)
        return [*SPLITS, *sorted(others, key=natural_order)]

    @property
    def by_item(self) -> dict[str, str]:
        return {image.item: split for image, split in self.splits.items()}

    def summary(self) -> Figures:
        counts, splits = Counter(self.splits.values()), self.by_item
        return {
            "images": len(self.splits),
            **{split: counts[split] for split in (*SPLITS, EXCLUDED)},
            "groups": len(set(self.groups.values())),
            "seed": self.config and self.config.seed,
            "leaks": [
                {"reason": leak.reason, "images": {item: splits[item] for item in leak.images}}
                for leak in self.leaks
            ],
        }

    def layouts(self) -> dict[str, str]:
        return {self.dataset.source.name: self.dataset.layout}

    def items(self) -> list[Figures]:
        leaks = {item: leak.reason for leak in self.leaks for item in leak.images}
        return [
            {
                "image": image.item,
                "split": None if split == EXCLUDED else split,
                "group": self.groups.get(image.item),
                "scene": self.scenes[image],
                "size": image.size,
                "leak": leaks.get(image.item),
            }
            for image, split in self.splits.items()
        ]


def draw_split(
    dataset: Dataset, config: SplitConfig, on_progress: OnProgress | None = None
) -> SplitResult:
    shares = dict(zip(SPLITS, config.fractions, strict=True))
    images, notices = survey(dataset, on_progress)
    scenes = scenes_of(images, config.by)
    strata = {x.item: [("scene", scenes[x]), ("size", x.size)] for x in images}
    placed = {x.item: split for x in images if (split := x.split) and split in (*SPLITS, EXCLUDED)}
    kept = {} if config.afresh else placed
    graph = _leakage_graph(dataset, images, config, notices, on_progress)
    assign = partial(assign_splits, graph, seed=config.seed, kept=kept, on_progress=on_progress)
    try:
        result = assign(shares, strata)
    except CannotSplitError:
        if len(graph.groups) != 2 or not all(shares.values()):
            raise
        shares = {"train": shares["train"], "val": 0, "test": shares["val"] + shares["test"]}
        result = assign(shares, strata)
        notices.append(
            tr(
                "There are only two flights, and neither can be cut without a leak. One is for "
                "training and the other for testing, so there is no validation set."
            )
        )
    notices += _notices(result, shares, kept)
    problems = [image.problem for image in images if image.problem]
    splits = {image: result.splits[image.item] for image in images}
    groups = _numbered(result.groups)
    return SplitResult(problems, [], notices, dataset, config, splits, scenes, groups, result.leaks)


def check_split(
    dataset: Dataset, config: SplitConfig, on_progress: OnProgress | None = None
) -> SplitResult:
    everything, notices = survey(dataset, on_progress)
    followed = splits_of(dataset)  # by exports and training, where unmarked images may be `train`
    splits = {x: split for x in everything if (split := x.split or followed.get(x.item))}
    if not (used := {image: split for image, split in splits.items() if split != EXCLUDED}):
        text = tr(
            "{source}: no split to check. Expected folders such as train and test, or the "
            "attribute {attribute}."
        )
        raise SkyloupeError(text.format(source=dataset.source, attribute=SPLIT))
    if outside := len(everything) - len(splits):
        text = tr("In no split, and so not checked: {count:,} images.")
        notices.append(text.format(count=outside))
    scenes = scenes_of(list(splits), config.by)
    graph = _leakage_graph(dataset, list(used), config, notices, on_progress)
    leaks = graph.leaks({image.item: split for image, split in used.items()})
    problems = [image.problem for image in everything if image.problem]
    groups = _numbered(graph.groups)
    return SplitResult(problems, [], notices, dataset, None, splits, scenes, groups, leaks)


def save_split(result: SplitResult, store: Store, on_progress: OnProgress | None = None) -> None:
    """Saves the split as an attribute of each image, which users can see and change."""
    store.declare(attribute=SPLIT)
    changed = [(x.item, split) for x, split in result.splits.items() if x.value(SPLIT) != split]
    for item, split in with_progress(changed, on_progress):
        with store.writing():
            file = store.item_file(item)
            others = {x: y for x, y in read_attributes(file).items() if fold(x) != SPLIT}
            file.write(attribute_record(others | {SPLIT: split}))


def _leakage_graph(
    dataset: Dataset,
    images: Sequence[ImageSurvey],
    config: SplitConfig,
    notices: list[str],
    on_progress: OnProgress | None,
) -> LeakageGraph:
    def read(image: ImageSurvey) -> Shot:
        path = dataset.path_of(image.item)
        return Shot.read(image.item, path, image.attributes, by_name=config.by_name)

    graph = LeakageGraph.find(on_every_core(read, images, on_progress), on_progress)
    if unseen := graph.links.unreadable:
        text = tr("Missing or unreadable, so not checked for overlaps and duplicates: {count}.")
        notices.append(text.format(count=f"{unseen:,}"))
    return graph


def _numbered(groups: Sequence[Sequence[str]]) -> dict[str, int]:
    return {item: number for number, group in enumerate(groups) for item in group}


def _notices(
    result: Assignment, shares: Mapping[str, float], kept: Mapping[str, str]
) -> Iterator[str]:
    counts = Counter(result.splits.values())
    total = len(result.splits) - counts[EXCLUDED]
    error = max(abs(counts[split] - share * total) for split, share in shares.items())
    largest = max(map(len, result.groups))
    if kept:
        yield tr_n(
            "{count} image keeps the split it had, unless split afresh.",
            "{count} images keep the split they had, unless split afresh.",
            len(kept),
        ).format(count=f"{len(kept):,}")
    if result.was_cut:
        yield tr("There are too few flights to fill every split, so one was cut into stretches.")
    elif largest > 1 and not kept and error > max(1, _TOLERATED * total):
        yield tr(
            "The shares are not met, because up to {count} images of one flight or one view must "
            "stay in one split."
        ).format(count=f"{largest:,}")
    if empty := [split for split, share in shares.items() if share and not counts[split]]:
        yield tr("No image is in: {splits}.").format(splits=", ".join(empty))
    if left_out := counts[EXCLUDED] - Counter(kept.values())[EXCLUDED]:
        yield tr_n(
            "{count} image is excluded from exports and training, because it overlaps another "
            "split.",
            "{count} images are excluded from exports and training, because they overlap another "
            "split.",
            left_out,
        ).format(count=f"{left_out:,}")
