"""Dividing a dataset into train, val and test, and finding leaks in such a division."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from skyloupe.core.errors import SkyloupeError
from skyloupe.media.folders import fold, natural_order
from skyloupe.metrics.apportioning import apportion
from skyloupe.project.records import FORMAT_VERSION, ItemRecord
from skyloupe.project.store import Store
from skyloupe.workflows.comparing.outcome import Figures, Outcome
from skyloupe.workflows.datasets.dataset import Dataset
from skyloupe.workflows.datasets.kinship import Kin, find_kin
from skyloupe.workflows.datasets.sides import SIDES, SPLIT
from skyloupe.workflows.datasets.survey import SCENE, Surveyed, scenes_of, survey
from skyloupe.workflows.progress import OnProgress

DEFAULT_SHARES = "80/10/10"

_TOLERATED = 0.05  # between a side's share and the one asked for


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    shares: str = DEFAULT_SHARES
    seed: int = 0
    by: str = SCENE
    by_name: bool = True  # names such as flight3_0120.jpg stand for a video
    afresh: bool = False  # if not, an image that has a side keeps it

    @property
    def fractions(self) -> list[float]:
        """`80/10/10`, `0.8,0.1,0.1`, or two numbers for train and test."""
        separator = r"[/:;\s%]+" if re.search(r"[/:;]", self.shares) else r"[,\s%-]+"
        try:
            numbers = [float(x.replace(",", ".")) for x in re.split(separator, self.shares) if x]
        except ValueError:
            numbers = []
        if len(numbers) == 2:
            numbers.insert(1, 0)
        if len(numbers) != len(SIDES) or min(numbers) < 0 or not 0 < sum(numbers) < math.inf:
            raise SkyloupeError(
                f"{self.shares}: write the shares of train, val and test as 80/10/10"
            )
        return [number / sum(numbers) for number in numbers]


@dataclass(frozen=True, eq=False)
class Split(Outcome):
    dataset: Dataset
    plan: Plan | None  # None where an existing split was checked
    sides: dict[Surveyed, str]
    scenes: dict[Surveyed, str]
    groups: dict[Surveyed, int]
    leaks: list[Kin]

    @property
    def is_new(self) -> bool:
        return any(side != image.side for image, side in self.sides.items())

    @property
    def side_names(self) -> list[str]:
        return [*SIDES, *sorted(set(self.sides.values()) - set(SIDES), key=natural_order)]

    @property
    def by_item(self) -> dict[str, str]:
        return {image.item: side for image, side in self.sides.items()}

    def summary(self) -> Figures:
        counts = Counter(self.sides.values())
        return {
            "images": len(self.sides),
            **{side: counts[side] for side in SIDES},
            "groups": len(set(self.groups.values())),
            "seed": self.plan and self.plan.seed,
            "leaks": [
                {"reason": kin.reason, "images": {x.item: self.sides[x] for x in kin.images}}
                for kin in self.leaks
            ],
        }

    def items(self) -> list[Figures]:
        leaks = {image: kin.reason for kin in self.leaks for image in kin.images}
        return [
            {
                "image": image.item,
                "split": side,
                "group": self.groups[image],
                "scene": self.scenes[image],
                "size": image.size,
                "leak": leaks.get(image),
            }
            for image, side in self.sides.items()
        ]


def draw_split(dataset: Dataset, plan: Plan, on_progress: OnProgress | None = None) -> Split:
    fractions = plan.fractions
    images, notices = survey(dataset, on_progress)
    kin, more = find_kin(dataset, images, by_name=plan.by_name, on_progress=on_progress)
    scenes, groups = scenes_of(images, plan.by), _groups(images, kin)
    kept = {} if plan.afresh else {x: side for x in images if (side := x.side) in SIDES and side}
    fixed = {groups[image]: SIDES.index(side) for image, side in kept.items()}
    chosen = apportion(_counts(images, scenes, groups), fractions, plan.seed, fixed)
    sides = {image: kept.get(image) or SIDES[chosen[groups[image]]] for image in images}
    if kept:
        more.append(f"{len(kept):,} images keep the side they had, unless split afresh.")
    counts, largest = Counter(sides.values()), max(Counter(groups.values()).values())
    errors = (
        abs(counts[x] - share * len(images)) for x, share in zip(SIDES, fractions, strict=True)
    )
    if largest > 1 and not kept and max(errors) > max(1, _TOLERATED * len(images)):
        more.append(
            f"The shares are not met, because up to {largest:,} frames of one video or "
            "near-duplicates must stay on one side."
        )
    problems = [image.problem for image in images if image.problem]
    return Split(
        problems, [], notices + more, dataset, plan, sides, scenes, groups, _leaks(kin, sides)
    )


def check_split(dataset: Dataset, plan: Plan, on_progress: OnProgress | None = None) -> Split:
    everything, notices = survey(dataset, on_progress)
    sides = {image: side for image in everything if (side := image.side)}
    if not sides:
        raise SkyloupeError(
            f"{dataset.source}: no split to check. Expected folders such as train and test, or "
            f"the attribute {SPLIT}."
        )
    if outside := len(everything) - len(sides):
        notices.append(f"On no side, and so not checked: {outside:,} images.")
    images = list(sides)
    kin, more = find_kin(dataset, images, by_name=plan.by_name, on_progress=on_progress)
    problems = [image.problem for image in everything if image.problem]
    scenes, groups = scenes_of(images, plan.by), _groups(images, kin)
    return Split(
        problems, [], notices + more, dataset, None, sides, scenes, groups, _leaks(kin, sides)
    )


def save_split(split: Split, store: Store, on_progress: OnProgress | None = None) -> None:
    """As an attribute of each image, which anybody can see, filter by and change."""
    store.declare(attribute=SPLIT)
    changed = [(x.item, side) for x, side in split.sides.items() if x.value(SPLIT) != side]
    for done, (item, side) in enumerate(changed):
        if on_progress:
            on_progress(done, len(changed))
        with store.writing():
            known = (file := store.item_file(item)).read()
            others = {
                x: y for x, y in (known.attributes if known else {}).items() if fold(x) != SPLIT
            }
            file.write(ItemRecord(version=FORMAT_VERSION, attributes=others | {SPLIT: side}))


def _groups(images: Sequence[Surveyed], kin: Sequence[Kin]) -> dict[Surveyed, int]:
    joined = scipy.cluster.hierarchy.DisjointSet(images)
    for each in kin:
        for image in each.images:
            joined.merge(each.images[0], image)
    numbers: dict[Surveyed, int] = {}
    return {image: numbers.setdefault(joined[image], len(numbers)) for image in images}


def _counts(
    images: Sequence[Surveyed], scenes: dict[Surveyed, str], groups: dict[Surveyed, int]
) -> np.ndarray:
    columns: dict[object, int] = {"all": 0}
    cells = [
        (groups[image], columns.setdefault(stratum, len(columns)))
        for image in images
        for stratum in ("all", ("scene", scenes[image]), ("size", image.size))
    ]
    counts = np.zeros((max(groups.values()) + 1, len(columns)))
    np.add.at(counts, tuple(np.transpose(cells)), 1)
    return counts


def _leaks(kin: Sequence[Kin], sides: dict[Surveyed, str]) -> list[Kin]:
    return [each for each in kin if len({sides[image] for image in each.images}) > 1]
