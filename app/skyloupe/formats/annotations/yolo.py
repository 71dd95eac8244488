"""YOLO's text: a line for each object, as a box or one ring, in fractions of the image."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path, PurePosixPath

import numpy as np
import yaml

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_text
from skyloupe.core.grouping import grouped
from skyloupe.core.translation import tr, translatable
from skyloupe.formats.annotations import text_rows, yolo_ring, yolo_settings
from skyloupe.formats.annotations.drawing import Drawing
from skyloupe.formats.annotations.labels import Entry, ImageLabels, Listing, Writer
from skyloupe.formats.annotations.yolo_settings import Settings

SETTINGS, LABELS = yolo_settings.FILE, yolo_settings.LABELS

_OVERHANG = 0.5
_SAMPLED_FILES = 20


def is_yolo(head: bytes) -> bool:
    """Whether a line is a class and four fractions, which a tracker's pixel boxes never are."""
    for line in head.decode("utf-8-sig", "ignore").splitlines():
        with suppress(ValueError):
            number, *box = map(float, _cells(line.partition("#")[0])[:5])
            if len(box) == 4 and number.is_integer() and all(map(_is_fraction, box)):
                is_spaced_polygon = len(line.split()) == 9 and any(box)
                if not all(x.is_integer() for x in box) or "." in line or is_spaced_polygon:
                    return True
    return False


def read(files: list[Path], settings: Settings | None = None) -> Listing:
    """Lists the files. Without `settings`, each folder's are looked for near it."""
    listing, adders = Listing([]), {}
    for folder, own in grouped((file.parent, file) for file in files).items():
        found, notices = (settings, []) if settings else yolo_settings.near(own[0])
        adders[folder] = partial(_add, found, cache(partial(_all_end_in_ids, own)))
        listing.classes.extend(found.names.values())
        listing.notices.extend(x for x in notices if x not in listing.notices)
    listing.entries.extend(
        Entry(x, x.name, partial(text_rows.draw, x, adders[x.parent])) for x in files
    )
    return listing


def _cells(line: str) -> list[str]:
    """The numbers on a line. A comma is a decimal mark if something else separates them."""
    cells = re.findall(r'[^\s;|"]+', line)
    if len(cells) < 5:
        cells = re.findall(r'[^\s,"]+', " ".join(cells))
    return [cell.strip(",").replace(",", ".") for cell in cells if cell.strip(",")]


def _is_fraction(value: float) -> bool:
    return -_OVERHANG <= value <= 1 + _OVERHANG


def _is_id(value: float) -> bool:
    return value.is_integer() and not _is_fraction(value)


def _all_end_in_ids(files: list[Path]) -> bool:
    """Whether a folder's lines end in a confidence and a track id, rather than in a point.

    Only the ids 0 and 1 leave any doubt. In a tracker's output, all such lines end in a whole
    number. A polygon that ends on the image's edge nearly always has another point there.
    """
    has_ids = False
    for file in files[:: max(1, len(files) // _SAMPLED_FILES)]:
        with suppress(SkyloupeError, ValueError):  # reported when it is drawn
            for cells in (_cells(line)[1:] for _, line in text_rows.lines(file)):
                if len(cells) < 6 or len(cells) % 2:
                    continue
                *others, last = map(float, cells[1::2])
                if _is_id(last):
                    return True
                if not cells[-1].isdigit():
                    return False
                has_ids = has_ids or last not in others
    return has_ids


def _add(settings: Settings, has_ids: Callable[[], bool], drawing: Drawing, line: str) -> None:
    number, *values = map(float, _cells(line))
    if len(values) < 4 or not (number >= 0 and number.is_integer()):
        raise ValueError(
            tr("expected the number of a class, and then a box or at least three points")
        )
    if settings.keypoints:
        drawing.skipped[translatable("keypoints")] += settings.keypoints
        del values[4:]
    extra = len(values) % 2
    if len(values) >= 6 and not extra:
        is_tracked = any(map(_is_id, values[-2:])) or (values[-1] in (0, 1) and has_ids())
        extra = 2 * is_tracked
    fractions, columns = values[: len(values) - extra], values[len(values) - extra :]
    if not all(map(_is_fraction, fractions)):
        raise ValueError(tr("its numbers are not fractions of the image"))
    if len(fractions) == 4 and any(not (0 <= x <= 1 or x.is_integer()) for x in columns):
        raise ValueError(
            tr(
                "after its box comes neither a confidence nor a track id. If that is an angle, "
                "give the four corners instead"
            )
        )
    drawing.skipped[translatable("track ids")] += (ids := extra == 2 or any(map(_is_id, columns)))
    drawing.skipped[translatable("confidence scores")] += extra - ids
    name = settings.names.get(int(number), f"class {number:.0f}")
    points = np.reshape(fractions, (-1, 2)) * (drawing.frame.width, drawing.frame.height)
    if len(points) == 2:
        centre, size = points
        drawing.add_box(name, [*(centre - size / 2).tolist(), *(centre + size / 2).tolist()])
    else:
        drawing.add(name, partial(yolo_ring.fill, drawing.ring(points.tolist()), drawing.frame))


class YoloWriter(Writer):
    PARTS = SETTINGS, LABELS
    LOSSY = True

    def add(self, picture: PurePosixPath, labels: ImageLabels) -> Path:
        size, lines = (labels.frame.width, labels.frame.height), []
        digits = max(6, math.ceil(math.log10(max(size))) + 2)
        for class_name, mask in labels.shapes:
            fractions = (f"{x:.{digits}f}" for x in (yolo_ring.trace(mask) / size).ravel().tolist())
            lines.append(f"{self.number_of(class_name)} {' '.join(fractions)}\n")
        write_text(path := self.root / LABELS / picture.with_suffix(".txt"), "".join(lines))
        return path

    def finish(self) -> None:
        describe(self.root, self.classes, {"train": self.PICTURES})


def describe(root: Path, classes: Sequence[str], folders: dict[str, str]) -> None:
    """Writes `data.yaml`. It has no `path`, so the folders are relative to the file."""
    settings = yaml.safe_dump({**folders, "names": dict(enumerate(classes))}, sort_keys=False)
    warning = "# Lossy: an object is one ring, so its pieces are joined by lines of pixels.\n"
    if "val" not in folders:
        warning += "# There is no val. To get one, run `skyloupe split`, and export again.\n"
    write_text(root / SETTINGS, warning + settings)
