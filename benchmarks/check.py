"""How many planted mistakes `skyloupe check` ranks among the most doubtful images.

    python -m benchmarks.check DATASET [--people 50] [--copies 2] [--area 120 1500] [--each CLASS]

Each image is written once with its right mask, and `--copies` times with a spoiled one, as Imgs/
and GT/. The figures are means over random datasets that take one version of each image.
The baselines are the checks of `skyloupe stats`, and 1 - IoU with SAM's mask from the mask's box.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

import skyloupe
from benchmarks.planted_mistakes import MISTAKES, darkened, spoil
from skyloupe import Box, Mask, iou
from skyloupe.core.prompt import Prompt
from skyloupe.features.check import cache
from skyloupe.features.check.checker import Checker
from skyloupe.features.check.doubts import ImageCheck, Reason
from skyloupe.features.loupe.loupe import Loupe
from skyloupe.formats import mask_png
from skyloupe.inference.sam.engine import load_sam
from skyloupe.inference.sam.messages import SamModel
from skyloupe.media.display import Display
from skyloupe.media.picture import Rgb, read_picture
from skyloupe.project.project_dataset import open_dataset
from skyloupe.project.store import Store

SHARES = (1 / 4, 1 / 3), (1 / 10, 1 / 5)  # of the images: spoiled, and looked at
DRAWS = 2000
LEAST_AREA = 100  # px, of an instance that is taken with --each


@dataclass(frozen=True)
class Version:
    """One image with one mask. `mistake` is None if that is the right one."""

    item: str
    person: int
    mask: Mask
    mistake: Reason | None


def people_of(
    source: Path, count: int, each: str | None, random: Generator
) -> Iterator[tuple[Rgb, Mask]]:
    """Images with all their masks as one or, with `each`, a crop round each mask of that class."""
    dataset, found = open_dataset(source), []
    for item in random.permutation(dataset.items).tolist():
        annotation = dataset.read(item).annotation
        own = (x.mask for x in annotation.instances if x.class_name == each)
        masks = [x for x in own if x.area >= LEAST_AREA][:4] if each else [annotation.mask]
        if len(found := found + [(item, mask) for mask in masks if mask]) >= count:
            break
    for item, mask in found[:count]:
        picture = read_picture(dataset.path_of(item))
        crop = mask.box.grown(3 * mask.box.longer_side, picture.frame) if each else picture.frame
        yield picture.rgb[crop.slices], Mask(mask.within(crop))


def shrunk(rgb: Rgb, mask: Mask, area: float) -> tuple[Rgb, Mask]:
    scale, cover = min(1, (area / mask.area) ** 0.5), mask.within(frame_of(rgb)).astype(np.float32)
    rgb, cover = (cv2.resize(x, None, None, scale, scale, cv2.INTER_AREA) for x in (rgb, cover))
    return rgb, Mask(cover > 0.5)


def frame_of(rgb: Rgb) -> Box:
    return Box.of_size(rgb.shape[1], rgb.shape[0])


def plant(
    people: Iterator[tuple[Rgb, Mask]], folder: Path, copies: int, random: Generator
) -> list[Version]:
    """Writes each version into a folder of its own, so that no two are frames of one flight."""
    versions, kinds = [], cycle(MISTAKES)
    for person, (rgb, truth) in enumerate(people):
        for copy, kind in enumerate([None, *(next(kinds) for _ in range(copies))]):
            if not (mask := spoil(truth, frame_of(rgb), kind, random) if kind else truth):
                continue
            has_shadow = kind is Reason.SHADOW and random.random() < 0.5
            name, shown = (
                f"{person}-{copy}/a",
                darkened(rgb, mask - truth, random) if has_shadow else rgb,
            )
            (path := folder / f"Imgs/{name}.jpg").parent.mkdir(parents=True)
            Image.fromarray(shown).save(path, quality=92)
            mask_png.write(folder / f"GT/{name}.png", mask, frame_of(rgb))
            versions.append(Version(f"Imgs/{name}.jpg", person, mask, kind))
    return versions


def checks_of(folder: Path, versions: Sequence[Version], sam: SamModel) -> list[ImageCheck]:
    found = {x.item: x for x in Checker(open_dataset(folder), Store.open(folder)).run(sam)}
    return [found[each.item] for each in versions]


def old_doubts(folder: Path, versions: Sequence[Version]) -> list[float]:
    found = {x["image"]: len(x["checks"]) for x in skyloupe.stats(folder)["items"]}
    return [found[each.item] for each in versions]


def box_doubts(folder: Path, versions: Sequence[Version], sam: SamModel) -> Iterator[float]:
    for each in versions:
        loupe = Loupe(sam, Display(read_picture(folder / each.item)))
        yield 1 - (iou(each.mask, loupe.segment(Prompt(box=each.mask.box)).best.mask) or 0)


def found_shares(
    versions: Sequence[Version], doubts: Sequence[float], spoiled: float, seen: float
) -> dict[Reason | None, float]:
    """The share of each kind of mistake, and of all, that is among the images that are `seen`."""
    random, values = np.random.default_rng(0), np.array(doubts, float)
    right = {x.person: n for n, x in enumerate(versions) if not x.mistake}
    wrong = [[n for n, x in enumerate(versions) if x.mistake and x.person == y] for y in right]
    wrong, planted, found = list(filter(None, wrong)), Counter(), Counter()
    for _ in range(DRAWS):
        people = random.permutation(len(wrong))[: round(spoiled * len(right))]
        bad = [wrong[x][random.integers(len(wrong[x]))] for x in people]
        drawn = random.permutation(list((right | {versions[x].person: x for x in bad}).values()))
        worst = drawn[np.argsort(-values[drawn], kind="stable")[: round(seen * len(drawn))]]
        planted.update(versions[x].mistake for x in bad)
        found.update(filter(None, (versions[x].mistake for x in worst)))
    return {None: found.total() / planted.total()} | {x: found[x] / planted[x] for x in planted}


def report(versions: Sequence[Version], doubts: dict[str, Sequence[float]]) -> None:
    print(f"{'Spoiled, looked at':<20}{'':<10}{'all':>6}", *(f"{x[:9]:>9}" for x in MISTAKES))
    for spoiled, seen in SHARES:
        for name, values in doubts.items():
            shares = found_shares(versions, values, spoiled, seen)
            cells = (f"{shares.get(kind, np.nan):9.0%}" for kind in MISTAKES)
            print(f"{f'{spoiled:.0%}, {seen:.0%}':<20}{name:<10}{shares[None]:6.1%}", *cells)


def report_reasons(versions: Sequence[Version], checks: Sequence[ImageCheck]) -> None:
    pairs = [(x.mistake, y.reasons) for x, y in zip(versions, checks, strict=True)]
    right = [bool(reasons) for mistake, reasons in pairs if not mistake]
    wrong = [bool(reasons) for mistake, reasons in pairs if mistake]
    named = [reasons[0] is mistake for mistake, reasons in pairs if mistake and reasons]
    for what, counted in (
        ("Right masks with a reason", right),
        ("Spoiled masks with a reason", wrong),
        ("Those whose first reason is the planted one", named),
    ):
        print(f"{what}: {sum(counted)} of {len(counted)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--people", type=int, default=50)
    parser.add_argument("--copies", type=int, default=2)
    parser.add_argument("--area", type=int, nargs=2, help="shrink each mask into this range")
    parser.add_argument("--each", metavar="CLASS", help="take the masks of this class one by one")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    random = np.random.default_rng(options.seed)
    people = people_of(options.dataset, options.people, options.each, random)
    if options.area:
        people = (shrunk(*x, np.exp(random.uniform(*np.log(options.area)))) for x in people)
    with TemporaryDirectory() as scratch:
        folder, cache.FOLDER = Path(scratch, "planted"), Path(scratch, "cache")
        versions = plant(people, folder, options.copies, random)
        # Each gets a SAM of its own, so that neither finds the other's embeddings.
        ours, theirs = load_sam(), load_sam()
        start = process_time()
        checks = checks_of(folder, versions, ours)
        middle = process_time()
        box = list(box_doubts(folder, versions, theirs))
        seconds = np.diff([start, middle, process_time()]) / len(versions)
        doubts = {"check": [x.doubt for x in checks], "box": box}
        report(versions, doubts | {"stats": old_doubts(folder, versions)})
    report_reasons(versions, checks)
    print("CPU seconds an image: check {:.2f}, box {:.2f}".format(*seconds))


if __name__ == "__main__":
    main()
