"""The card that comes with an export. Its figures are of the exported images alone."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from skyloupe.core.annotation import Status
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import in_english
from skyloupe.core.wording import counted
from skyloupe.features.datasets.export.changes import LIST, PAGE, describe_changes
from skyloupe.features.datasets.export.layout import Layout
from skyloupe.features.datasets.export.result import ExportResult
from skyloupe.features.datasets.export.staging import is_free_for
from skyloupe.features.datasets.statistics.card import CARD, Sections, card
from skyloupe.features.datasets.statistics.statistics import describe_images
from skyloupe.features.datasets.survey import SCENE, ImageSurvey, scenes_of
from skyloupe.formats.annotations.catalogue import FORMATS
from skyloupe.project.dataset import Dataset


def card_name(destination: Path, kind: str) -> str:
    """The usual name, unless the user's own file or another format's card has it."""
    usual = f"{CARD}.md"
    return usual if is_free_for(destination, usual, kind) else f"{CARD}-{kind}.md"


def export_card(
    dataset: Dataset,
    images: Mapping[str, ImageSurvey],
    title: str,
    about: Sections,
    on_progress: OnProgress | None,
) -> str:
    """`images` are by their names in the export, so no scene is named after a folder above."""
    included = [x if x.status.finished else replace(x, status=Status.DONE) for x in images.values()]
    scenes = scenes_of([replace(image, item=name) for name, image in images.items()], SCENE)
    by_image = dict(zip(included, scenes.values(), strict=True))
    return card(describe_images(dataset, by_image, on_progress=on_progress), title, about)


@in_english()
def describe_export(layout: Layout, result: ExportResult, in_progress: int) -> Sections:
    lossy = " This format does not hold the masks exactly." * result.lossy
    lines = [f"Format: {FORMATS[layout.to].title}.{lossy}"]
    if layout.tile:
        lines.append(
            f"The images are cut into tiles of {layout.tile:,} px, which overlap by "
            f"{layout.overlap:,} px. This card counts whole images."
        )
    if in_progress:
        lines.append(
            f"Counted as finished, though still in progress: {counted(in_progress, 'image')}."
        )
    if counts := [f"{len(items):,} {why}" for why, items in result.left_out().items() if items]:
        lines.append(f"Images of the project that are left out: {', '.join(counts)}.")
    if result.stripped:
        lines.append("GPS positions and camera tags were removed from the pictures.")
    if not result.changes:
        return {"This export": lines}
    files = f"{LIST} lists each change, and {PAGE} shows it before and after."
    return {"Corrections": [*describe_changes(result.changes), files], "This export": lines}
