"""The qualitative figure of masks: a row of image, truth and each model's map for each pick."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.colours import model_colour
from skyloupe.core.drawing import Point
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Map
from skyloupe.core.places import as_sentence, with_place
from skyloupe.core.translation import tr
from skyloupe.features.comparison.rows import Row
from skyloupe.features.mask_eval.inspection import ScorePreview, inspect
from skyloupe.features.mask_eval.results import MaskScores
from skyloupe.media.folders import fold
from skyloupe.reports.image_grid import (
    Cell,
    ImageGrid,
    Inset,
    Key,
    Strip,
    check_picks,
    shown_places,
)

_SPREAD = 2
_IGNORED = 128  # the grey of a truth's regions to ignore


@dataclass(frozen=True, slots=True)
class ImagePick:
    name: str  # of its row
    point: Point | None = None  # the inset shows the target nearest to it, and else the largest


def parse_pick(text: str, rows: Sequence[Row]) -> ImagePick:
    """Reads NAME or NAME@X,Y. The name may lack its suffix and any of its folders."""
    parts = re.fullmatch(r"(.*)@(\d{1,6}),(\d{1,6})", text)
    name, point = (parts[1], (float(parts[2]), float(parts[3]))) if parts else (text, None)
    found = [row.name for row in rows if row.name == name]
    found = found or [row.name for row in rows if _is_called(row, name)]
    if not found:
        raise SkyloupeError(f"{name}: no image has this name. The first is {rows[0].name}.")
    if len(found) > 1:
        raise SkyloupeError(f"{name}: fits both {found[0]} and {found[1]}. Add its folder.")
    return ImagePick(found[0], point)


def mask_figure(
    result: MaskScores, picks: Sequence[ImagePick], shown: Collection[str] | None = None
) -> ImageGrid:
    """`shown` names the models to show, if not all. It has no Image column if no pick has one."""
    check_picks(picks)
    places = shown_places([model.name for model in result.models], shown)
    images = {image.row.name: image for image in result.images}
    if gone := [pick.name for pick in picks if pick.name not in images]:
        text = tr("{image} is not among the scored images. Remove it, or score all the images.")
        raise SkyloupeError(text.format(image=gone[0]))
    has_pictures = any(images[pick.name].row.picture for pick in picks)
    strips, problems, notices = [], [], []
    for pick in picks:
        preview = inspect(result, images[pick.name])
        frame, inset = preview.truth.frame, _inset(preview, pick.point)
        cells = [Cell.of(_truth_map(preview), Key("Truth"), inset)]
        if preview.picture_problem:
            notices.append(with_place(pick.name, as_sentence(preview.picture_problem)))
            cells[:0] = [Cell(frame, Key("Image"))] * has_pictures
        else:
            cells.insert(0, Cell.of(preview.display.picture.rgb, Key("Image"), inset))
        for place in places:
            model = result.models[place]
            heading = Key(model.name, model_colour(place))
            if prediction := preview.predictions.get(model):
                cells.append(Cell.of(prediction.values, heading, inset))
            else:
                cells.append(Cell(frame, heading))
                problems += [str(x)] if (x := preview.image.problems.get(model)) else []
        strips.append(Strip(cells))
    if not has_pictures:
        notices = [tr("No images were found beside the truth, so the figure shows only masks.")]
    return ImageGrid(strips, problems=problems, notices=notices)


def _is_called(row: Row, name: str) -> bool:
    typed, own = (PurePosixPath(fold(x.replace("\\", "/"))) for x in (name, row.name))
    has_folders = set(typed.parts[:-1]) <= set(own.parts[:-1])
    is_picture = row.picture is not None and fold(row.picture.name) == typed.name
    return has_folders and (is_picture or typed.name in (own.name, own.stem))


def _truth_map(preview: ScorePreview) -> Map:
    truth = preview.truth
    levels = truth.covered.within(truth.frame) * np.uint8(255)
    levels[truth.ignored.within(truth.frame)] = _IGNORED
    return levels


def _inset(preview: ScorePreview, point: Point | None) -> Inset | None:
    """Where the truth is empty, it shows a false alarm."""
    people = [Box(*bounds) for bounds in preview.truth.people.tolist()]
    marked = [box for matches in preview.matches.values() for _, box in matches]
    if not marked:
        return None
    if point:
        target = min(people or marked, key=lambda box: math.dist(box.centre, point))
    else:
        target = max(people or marked, key=lambda box: box.area)
    return Inset.on(target.rect, preview.truth.frame, _SPREAD, [box.rect for box in marked])
