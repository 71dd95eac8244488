"""Dividing a dataset into train, val and test, and finding leaks in such a division."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress, on_every_core
from skyloupe.core.translation import tr, tr_n
from skyloupe.features.datasets.splits.assignment import Assignment, assign_splits
from skyloupe.features.datasets.splits.leakage import LeakageGroup, Relations
from skyloupe.features.datasets.splits.shots import Shot
from skyloupe.features.datasets.survey import SCENE, Surveyed, scenes_of, survey
from skyloupe.formats.splits import EXCLUDED, SIDES, SPLIT
from skyloupe.media.folders import fold, natural_order
from skyloupe.project.dataset import Dataset, sides_of
from skyloupe.project.records import FORMAT_VERSION, ItemRecord
from skyloupe.project.store import Store
from skyloupe.reports.results import Figures, Outcome

DEFAULT_SHARES = "80/10/10"

_TOLERATED = 0.05  # between a side's share and the one asked for


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    shares: str = DEFAULT_SHARES
    seed: int = 0
    by: str = SCENE
    by_name: bool = True  # names such as flight3_0120.jpg stand for a flight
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
    sides: dict[Surveyed, str]  # `EXCLUDED` for an image that is left out
    scenes: dict[Surveyed, str]
    groups: dict[str, int]  # by item
    leaks: list[LeakageGroup]

    @property
    def is_new(self) -> bool:
        return any(side != image.side for image, side in self.sides.items())

    @property
    def side_names(self) -> list[str]:
        others = set(self.sides.values()) - set(SIDES)
        return [*SIDES, *sorted(others, key=natural_order)]

    @property
    def by_item(self) -> dict[str, str]:
        return {image.item: side for image, side in self.sides.items()}

    def summary(self) -> Figures:
        counts, sides = Counter(self.sides.values()), self.by_item
        return {
            "images": len(self.sides),
            **{side: counts[side] for side in (*SIDES, EXCLUDED)},
            "groups": len(set(self.groups.values())),
            "seed": self.plan and self.plan.seed,
            "leaks": [
                {"reason": leak.reason, "images": {item: sides[item] for item in leak.images}}
                for leak in self.leaks
            ],
        }

    def items(self) -> list[Figures]:
        leaks = {item: leak.reason for leak in self.leaks for item in leak.images}
        return [
            {
                "image": image.item,
                "split": None if side == EXCLUDED else side,
                "group": self.groups.get(image.item),
                "scene": self.scenes[image],
                "size": image.size,
                "leak": leaks.get(image.item),
            }
            for image, side in self.sides.items()
        ]


def draw_split(dataset: Dataset, plan: Plan, on_progress: OnProgress | None = None) -> Split:
    shares = dict(zip(SIDES, plan.fractions, strict=True))
    images, notices = survey(dataset, on_progress)
    scenes = scenes_of(images, plan.by)
    strata = {x.item: [("scene", scenes[x]), ("size", x.size)] for x in images}
    placed = {x.item: side for x in images if (side := x.side) and side in (*SIDES, EXCLUDED)}
    kept = {} if plan.afresh else placed
    relations = _relations(dataset, images, plan, notices, on_progress)
    result = assign_splits(
        relations, shares, strata, seed=plan.seed, kept=kept, on_progress=on_progress
    )
    notices += _notices(result, shares, kept)
    problems = [image.problem for image in images if image.problem]
    sides = {image: result.splits[image.item] for image in images}
    groups = _numbered(result.groups)
    return Split(problems, [], notices, dataset, plan, sides, scenes, groups, result.leaks)


def check_split(dataset: Dataset, plan: Plan, on_progress: OnProgress | None = None) -> Split:
    everything, notices = survey(dataset, on_progress)
    followed = sides_of(dataset)  # by exports and training, where unmarked images may be `train`
    sides = {x: side for x in everything if (side := x.side or followed.get(x.item))}
    if not (used := {image: side for image, side in sides.items() if side != EXCLUDED}):
        raise SkyloupeError(
            f"{dataset.source}: no split to check. Expected folders such as train and test, or "
            f"the attribute {SPLIT}."
        )
    if outside := len(everything) - len(sides):
        notices.append(f"On no side, and so not checked: {outside:,} images.")
    scenes = scenes_of(list(sides), plan.by)
    relations = _relations(dataset, list(used), plan, notices, on_progress)
    leaks = relations.leaks({image.item: side for image, side in used.items()})
    problems = [image.problem for image in everything if image.problem]
    groups = _numbered(relations.groups)
    return Split(problems, [], notices, dataset, None, sides, scenes, groups, leaks)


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


def _relations(
    dataset: Dataset,
    images: Sequence[Surveyed],
    plan: Plan,
    notices: list[str],
    on_progress: OnProgress | None,
) -> Relations:
    def read(image: Surveyed) -> Shot:
        path = dataset.path_of(image.item)
        return Shot.read(image.item, path, image.attributes, by_name=plan.by_name)

    relations = Relations.find(on_every_core(read, images, on_progress), on_progress)
    if unseen := relations.links.unreadable:
        text = tr("Missing or unreadable, so not checked for overlaps and duplicates: {count}.")
        notices.append(text.format(count=f"{unseen:,}"))
    return relations


def _numbered(groups: Sequence[Sequence[str]]) -> dict[str, int]:
    return {item: number for number, group in enumerate(groups) for item in group}


def _notices(
    result: Assignment, shares: Mapping[str, float], kept: Mapping[str, str]
) -> Iterator[str]:
    counts = Counter(result.splits.values())
    total = len(result.splits) - counts[EXCLUDED]
    error = max(abs(counts[side] - share * total) for side, share in shares.items())
    largest = max(map(len, result.groups))
    if kept:
        yield tr_n(
            "{count} image keeps the side it had, unless split afresh.",
            "{count} images keep the side they had, unless split afresh.",
            len(kept),
        ).format(count=f"{len(kept):,}")
    if result.was_cut:
        yield tr("There are too few flights to fill every split, so one was cut into stretches.")
    elif largest > 1 and not kept and error > max(1, _TOLERATED * total):
        yield tr(
            "The shares are not met, because up to {count} images of one flight or one view must "
            "stay on one side."
        ).format(count=f"{largest:,}")
    if empty := [side for side, share in shares.items() if share and not counts[side]]:
        yield tr("No image is in: {splits}.").format(splits=", ".join(empty))
    if left_out := counts[EXCLUDED] - Counter(kept.values())[EXCLUDED]:
        yield tr_n(
            "{count} image is excluded from exports and training, because it overlaps another "
            "split.",
            "{count} images are excluded from exports and training, because they overlap another "
            "split.",
            left_out,
        ).format(count=f"{left_out:,}")
