"""A detector's list of results in COCO's form, as a layer."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask, union
from skyloupe.core.translation import tr
from skyloupe.core.wording import first_and_more
from skyloupe.features.comparison.foreign_layers import ForeignLayer
from skyloupe.features.comparison.layers import Layer, LayerMask, unclassed
from skyloupe.formats.annotations import coco_results
from skyloupe.formats.annotations.labels import Entry, UnknownSizeError

LEAST_SCORE = 0.5  # as in a map


class ResultsLayer(Layer):
    """The list names no files, so it has the images of another layer, such as the truth."""

    def __init__(self, path: Path, others: Sequence[Layer]) -> None:
        if not others:
            text = tr("{path}: a list of COCO results. Give its truth as well.")
            raise SkyloupeError(text.format(path=path))
        partner = next((x for x in reversed(others) if _numbered(x)), others[-1])
        numbered, records = _numbered(partner), coco_results.read(path)
        ids = {x: numbered[x].id if x in numbered else None for x in partner.entries}
        self._records, unknown = coco_results.by_image(records, ids)
        # Of a truth with a file for each split, it answers only for those that it has results in.
        files = {numbered[x].file for x in self._records if x in numbered}
        entries = [x for x in numbered if numbered[x].file in files] or partner.entries
        super().__init__(path.name, str(path), entries, partner.pictures)
        if unknown and not self._records:
            text = tr(
                "{path}: image {image} is not one image of {truth}. Give the one COCO file whose "
                "ids these results use."
            )
            raise SkyloupeError(text.format(path=path, image=min(unknown), truth=partner.source))
        if unknown:
            text = tr(
                "The results for image {images} are left out, since {truth} has no such image"
            )
            remark = text.format(images=first_and_more(unknown), truth=partner.name)
            self.warnings.add(self.source, remark)
        self._outlined = not records or any(each.get("segmentation") for each in records)

    def read(self, entry: str) -> LayerMask:
        text = tr("{path}: gives no size for {entry}")
        raise UnknownSizeError(text.format(path=self.source, entry=entry))

    def read_within(self, entry: str, frame: Box) -> LayerMask:
        found = coco_results.draw(self._records.get(entry, []), frame, self.place(entry))
        sure = [each for each in found if each.score >= LEAST_SCORE]
        if len(sure) < len(found):
            text = tr("Results with a score under {least_score} count as a map's faint pixels do")
            remark = text.format(least_score=LEAST_SCORE)
            self.warnings.add(self.place(entry), remark)
        masks = [each.mask for each in sure if not each.is_box]
        boxes = unclassed(each.mask for each in sure if each.is_box)
        return LayerMask(
            Path(self.source),
            frame,
            union(masks),
            unclassed(masks),
            boxes=tuple(replace(x, mask=Mask(), rect=x.bounds) for x in boxes),
            outlined=self._outlined,
            confidences=[(each.score, each.mask) for each in found],
        )


def _numbered(layer: Layer) -> dict[str, Entry]:
    listed = layer.listed if isinstance(layer, ForeignLayer) else {}
    return {item: entry for item, entry in listed.items() if entry.id is not None}
