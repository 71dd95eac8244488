"""Mean IoU of the loupe beside the whole frame, with the same model.

    python benchmarks/loupe_quality.py DATASET [--enlarge 4] [--corrections 5]

DATASET holds Imgs/, GT/, clicks.csv and boxes.csv, with one object per image.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

import cv2
import numpy as np
from rich.progress import track

from skyloupe import Mask, iou, read_mask
from skyloupe.core.prompt import Click, Prompt
from skyloupe.features.loupe.loupe import Loupe
from skyloupe.formats import prompt_csv
from skyloupe.inference.sam.engine import SamEngine
from skyloupe.media.display import Display
from skyloupe.media.picture import Fingerprint, Picture, read_picture

KINDS = ("one click", "box")
REPORTED_CORRECTIONS = (3, 5)


def deepest(mask: Mask, *, positive: bool = True) -> tuple[float, Click]:
    depth = cv2.distanceTransform(np.pad(mask.pixels, 1).view(np.uint8), cv2.DIST_L2, 5)
    y, x = divmod(int(depth.argmax()), depth.shape[1])
    return float(depth.max()), Click(mask.box.left + x - 1, mask.box.top + y - 1, positive)


def correction(mask: Mask, truth: Mask) -> Click | None:
    """The usual simulated user: a click in the middle of the thickest error."""
    errors = ((truth - mask, True), (mask - truth, False))
    clicks = [deepest(error, positive=positive) for error, positive in errors if error]
    return max(clicks, key=lambda pair: pair[0])[1] if clicks else None


def scores(loupe: Loupe, prompt: Prompt, truth: Mask, corrections: int) -> list[float]:
    best = loupe.settle(prompt)
    history = [iou(best.mask, truth) or 0]
    for _ in range(corrections):
        if click := correction(best.mask, truth):
            prompt = prompt.with_click(click)
            best = loupe.settle(prompt, best)
        history.append(iou(best.mask, truth) or 0)
    return history


def load(image: Path, factor: int) -> tuple[Display, Mask]:
    picture = read_picture(image)
    truth = read_mask(image.parents[1] / "GT" / f"{image.stem}.png")
    if factor == 1:
        return Display(picture), truth
    rgb = cv2.resize(picture.rgb, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
    enlarged = Picture(rgb, Fingerprint(rgb.shape[1], rgb.shape[0], ""))
    return Display(enlarged), Mask(truth.within(picture.frame).repeat(factor, 0).repeat(factor, 1))


def enlarge(row: prompt_csv.PromptRow, factor: int) -> prompt_csv.PromptRow:
    if row.size is None:
        return replace(row, x=(row.x + 0.5) * factor, y=(row.y + 0.5) * factor)
    size = row.size[0] * factor, row.size[1] * factor
    return replace(row, x=row.x * factor, y=row.y * factor, size=size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--enlarge", type=int, default=1)
    parser.add_argument("--corrections", type=int, default=0)
    parser.add_argument("--only", choices=KINDS, help="one kind of prompt")
    parser.add_argument("--model", default="tiny")
    options = parser.parse_args()
    sam = SamEngine(options.model)
    clicks = prompt_csv.read(options.dataset / "clicks.csv")
    boxes = {row.image: row for row in prompt_csv.read(options.dataset / "boxes.csv")}
    kinds = [options.only] if options.only else KINDS
    results = defaultdict(list)
    for click in track(clicks, "Segmenting", transient=True):
        display, truth = load(click.image, options.enlarge)
        for kind in kinds:
            row = boxes[click.image] if kind == "box" else click
            prompt = enlarge(row, options.enlarge).prompt(display.picture.frame)
            for whole in (False, True):
                loupe = Loupe(sam, display, whole_frame=whole)
                results[kind, whole].append(scores(loupe, prompt, truth, options.corrections))

    print(f"{len(clicks)} images, {sam.info.name}, {sam.info.device}")
    print(f"{'prompt':<22}{'loupe':>7}{'whole':>7}  difference (standard error)")
    for kind in kinds:
        for step in (0, *(n for n in REPORTED_CORRECTIONS if n <= options.corrections)):
            ours, peer = ([each[step] for each in results[kind, whole]] for whole in (False, True))
            gains = [a - b for a, b in zip(ours, peer, strict=True)]
            name = f"{kind} + {step} clicks" if step else kind
            error = stdev(gains) / len(gains) ** 0.5
            print(
                f"{name:<22}{fmean(ours):7.3f}{fmean(peer):7.3f}  {fmean(gains):+.3f} ({error:.3f})"
            )


if __name__ == "__main__":
    main()
