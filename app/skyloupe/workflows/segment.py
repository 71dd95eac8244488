"""From a table of clicks or boxes to a folder of masks."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.mask import union
from skyloupe.formats import mask_png, prompt_csv
from skyloupe.formats.prompt_csv import PromptRow
from skyloupe.inference.engine import SamEngine
from skyloupe.inference.messages import OnDownload, Segmenter
from skyloupe.inference.weights import DEFAULT_MODEL, check_model, title_of
from skyloupe.media.decoding import ImageError
from skyloupe.media.display import Display
from skyloupe.media.folders import output_stems
from skyloupe.media.picture import read_picture, sha256_of
from skyloupe.workflows.loupe import Loupe
from skyloupe.workflows.progress import OnProgress


@dataclass(frozen=True, slots=True)
class Segmented:
    """What became of one image. "kept" means that an earlier run made this very mask."""

    image: Path
    mask: Path
    objects: int
    outcome: Literal["written", "kept", "failed"]
    problem: str | None = None


def segment_table(
    table: Path,
    output: Path,
    *,
    model: str = DEFAULT_MODEL,
    device: str | None = None,
    whole_frame: bool = False,
    force: bool = False,
    on_progress: OnProgress | None = None,
    on_download: OnDownload | None = None,
) -> list[Segmented]:
    """A bad image is reported in its result, and does not stop the others."""
    check_model(model)
    rows: dict[Path, list[PromptRow]] = defaultdict(list)
    for row in prompt_csv.read(table):
        rows[row.image].append(row)
    targets = [output / f"{stem}.png" for stem in output_stems(list(rows))]
    sources = {image.resolve() for image in rows}
    if clash := next((target for target in targets if target.resolve() in sources), None):
        raise SkyloupeError(f"{clash}: a mask would replace this image. Choose another folder.")

    load = cache(lambda: SamEngine(model, device, on_download))  # not needed if all is kept
    results = []
    for done, (image, target) in enumerate(zip(rows, targets, strict=True)):
        if on_progress:
            on_progress(done, len(rows))
        job = _Job(image, rows[image], target, whole_frame)
        results.append(job.run(load, title_of(model), force))
    return results


@dataclass(frozen=True, slots=True)
class _Job:
    image: Path
    rows: list[PromptRow]
    target: Path
    whole_frame: bool

    def run(self, load: Callable[[], Segmenter], model: str, force: bool) -> Segmented:
        try:
            recipe = self._recipe(model)
            if not force and mask_png.is_made(self.target, recipe, "these prompts and this model"):
                return Segmented(self.image, self.target, len(self.rows), "kept")
            picture = read_picture(self.image)
            prompts = [row.prompt(picture.frame) for row in self.rows]
        except SkyloupeError as error:
            place = f"{self.rows[0].place}: " if isinstance(error, ImageError) else ""
            return Segmented(self.image, self.target, len(self.rows), "failed", f"{place}{error}")
        sam, display = load(), Display(picture)
        # A loupe each, so that no row's mask depends on the windows of the rows before it.
        masks = [Loupe(sam, display, whole_frame=self.whole_frame).settle(p).mask for p in prompts]
        try:
            mask_png.write(self.target, union(masks), picture.frame, recipe)
        except OSError as error:
            raise SkyloupeError(f"{self.target}: cannot be written ({cause_of(error)})") from error
        empty = [row.place for row, mask in zip(self.rows, masks, strict=True) if not mask]
        problem = f"{'; '.join(empty)}: SAM found nothing there" if empty else None
        return Segmented(self.image, self.target, len(self.rows), "written", problem)

    def _recipe(self, model: str) -> str:
        prompts = [(row.x, row.y, row.size) for row in self.rows]
        ingredients = sha256_of(self.image), prompts, model, self.whole_frame
        return hashlib.sha256(repr(ingredients).encode()).hexdigest()
