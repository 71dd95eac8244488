"""How an export differs from the published dataset that it corrects."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from skyloupe.core import colours
from skyloupe.core.annotation import Annotation
from skyloupe.core.files import write_text
from skyloupe.core.grouping import grouped
from skyloupe.core.progress import OnProgress, on_every_core
from skyloupe.core.translation import in_english, tr_n
from skyloupe.features.comparison.rendering import ColouredMask, outlined_crop
from skyloupe.features.datasets.correcting import published_instances
from skyloupe.features.datasets.mask_changes import (
    ChangeKind,
    MaskChange,
    describe_kinds,
    find_changes,
)
from skyloupe.formats.tables import Column, Record, Table, to_csv
from skyloupe.media.display import Display
from skyloupe.media.picture import read_picture
from skyloupe.project.dataset import Dataset
from skyloupe.project.linked_annotations import LinkedDataset
from skyloupe.reports.html import fill_template
from skyloupe.reports.results import Figures

LIST, PAGE = "changes.csv", "changes.html"

_MOST_SHOWN = 1000  # changes with crops, so that the page stays small enough to open
_SIDE = 160  # of a crop. The page states it, or a viewer decodes every crop before it shows one
_KEYS = (
    *("image", "exported_as", "change", "iou", "pixels_before", "pixels_after"),
    *("class_before", "class_after", "centre_x", "centre_y", "note"),
)
_NEW, _LEFT_OUT = "image added", "image left out"
_NO_FILE, _UNREADABLE = "The original has no mask file for it.", "Its original mask cannot be read."


@dataclass(frozen=True, slots=True, eq=False)
class _Change:
    item: str
    exported_as: str
    masks: MaskChange

    def row(self) -> Record:
        before, after = self.masks.masks
        x, y = (before | after).box.centre
        classes = (self.masks.before, self.masks.after)
        old, new = (", ".join(dict.fromkeys(each.class_name for each in side)) for side in classes)
        place = self.item, self.exported_as, self.masks.kind
        values = *place, self.masks.iou, before.area, after.area, old, new, int(x), int(y), None
        return dict(zip(_KEYS, values, strict=True))


@dataclass(eq=False)
class ChangeList:
    """Collects the differences while an export is written."""

    original: LinkedDataset
    _changes: list[_Change] = field(default_factory=list)
    _images: list[Record] = field(default_factory=list)  # those that only one version has
    _compared: int = 0

    def compare(self, item: str, exported_as: str, annotation: Annotation) -> None:
        if (before := published_instances(self.original, item)) is not None:
            self._compared += 1
            found = find_changes(before, annotation.instances)
            self._changes += (_Change(item, exported_as, each) for each in found)
        else:
            note = _UNREADABLE if item in self.original.items else _NO_FILE
            row = {"image": item, "exported_as": exported_as, "change": _NEW, "note": note}
            self._images.append(row)

    def leave_out(self, item: str, reason: str) -> None:
        if item in self.original.items:
            note = f"{reason.capitalize()}."
            self._images.append({"image": item, "change": _LEFT_OUT, "note": note})

    def summary(self) -> Figures:
        kinds = Counter(each.masks.kind for each in self._changes)
        images = Counter(row["change"] for row in self._images)
        return {
            "compared_images": self._compared,
            "changed_images": len({each.item for each in self._changes}),
            "changed_masks": len(self._changes),
            **{str(kind): kinds[kind] for kind in ChangeKind},
            "added_images": images[_NEW],
            "left_out_images": images[_LEFT_OUT],
        }

    def write(self, folder: Path, title: str, new: Dataset, on_progress: OnProgress | None) -> None:
        """Writes the list, and a page with each change's crops, the largest changes first."""
        rows = [*(each.row() for each in self._changes), *self._images]
        write_text(folder / LIST, to_csv(Table("", [Column(x, x) for x in _KEYS], rows)))
        shown = sorted(self._changes, key=lambda each: each.masks.iou)[:_MOST_SHOWN]
        by_item = list(grouped((each.item, each) for each in shown).values())
        crops: dict[_Change, list[str]] = {}
        for found in on_every_core(lambda x: _crops(x, new), by_item, on_progress):
            crops |= found
        with in_english():
            findings = describe_changes(self.summary())
        page = fill_template(
            "changes.html",
            title=title,
            side=_SIDE,
            findings=findings,
            changes=[(each.row(), crops.get(each, [])) for each in shown],
            not_shown=len(self._changes) - len(shown),
            images=self._images,
        )
        write_text(folder / PAGE, page)


def describe_changes(summary: Figures) -> list[str]:
    compared, count = summary["compared_images"], summary["changed_masks"]
    if count:
        text = tr_n(
            "Changed from the original: {masks} ({kinds}), in {changed:,} of {count:,} image.",
            "Changed from the original: {masks} ({kinds}), in {changed:,} of {count:,} images.",
            compared,
        )
    else:
        text = tr_n(
            "No mask differs from the original, in {count:,} image.",
            "No mask differs from the original, in {count:,} images.",
            compared,
        )
    masks = tr_n("{count:,} mask", "{count:,} masks", count).format(count=count)
    kinds, changed = describe_kinds(summary), summary["changed_images"]
    lines = [text.format(masks=masks, kinds=kinds, changed=changed, count=compared)]
    if count := summary["added_images"]:
        text = tr_n(
            "Added to the original: {count:,} image.",
            "Added to the original: {count:,} images.",
            count,
        )
        lines.append(text.format(count=count))
    if count := summary["left_out_images"]:
        text = tr_n(
            "Left out of the original: {count:,} image.",
            "Left out of the original: {count:,} images.",
            count,
        )
        lines.append(text.format(count=count))
    return lines


def _crops(changes: list[_Change], dataset: Dataset) -> dict[_Change, list[str]]:
    """For each change in one image: the bare picture, the mask before and the mask after."""
    path = dataset.path_of(changes[0].item)
    if not path.is_file():  # the export names it as missing
        return {}
    display, crops = Display(read_picture(path)), {}
    for change in changes:
        before, after = change.masks.masks
        parts = (
            None,
            ColouredMask("before", colours.FALSE_ALARM, before),
            ColouredMask("after", colours.TRUTH, after),
        )
        crops[change] = [
            outlined_crop(display, (before | after).box, part, _SIDE) for part in parts
        ]
    return crops
