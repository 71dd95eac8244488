"""`skyloupe segment`: a mask for each image in a table of clicks or boxes."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.mask import union
from skyloupe.core.progress import OnProgress
from skyloupe.features.loupe.loupe import Loupe
from skyloupe.formats import mask_png, prompt_csv
from skyloupe.formats.prompt_csv import PromptRow
from skyloupe.inference.sam.engine import LazySam, prepare_sam
from skyloupe.inference.sam.weights import DEFAULT_MODEL, backend_of, find_weights, identity_of
from skyloupe.inference.workload import ModelWorkload
from skyloupe.media.decoding import ImageError
from skyloupe.media.display import Display
from skyloupe.media.folders import output_stems
from skyloupe.media.output_guard import OutputGuard
from skyloupe.media.picture import read_picture, sha256_of
from skyloupe.workers.config import HERE, Workers
from skyloupe.workers.workload import MEGABYTE, file_bytes, image_pixels, model_threads

Outcome = Literal["written", "kept", "failed"]


@dataclass(frozen=True, slots=True)
class SegmentationResult:
    """The result for one image. "kept" means that an earlier run made this very mask."""

    image: Path
    mask: Path
    objects: int
    outcome: Outcome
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
    on_export: OnProgress | None = None,
    workers: Workers = HERE,
) -> list[SegmentationResult]:
    """Writes a file for each image. A bad image is reported in its result, and stops no other."""
    backend_of(model)
    rows = grouped((row.image, row) for row in prompt_csv.read(table))
    return segment_images(
        rows,
        [output / f"{stem}.png" for stem in output_stems(list(rows))],
        table,
        output,
        model=model,
        device=device,
        whole_frame=whole_frame,
        force=force,
        on_progress=on_progress,
        on_export=on_export,
        workers=workers,
    )


def segment_images(
    rows: Mapping[Path, list[PromptRow]],
    targets: Sequence[Path],
    table: Path,
    output: Path,
    *,
    model: str,
    device: str | None,
    whole_frame: bool = False,
    force: bool,
    on_progress: OnProgress | None,
    on_export: OnProgress | None,
    workers: Workers,
) -> list[SegmentationResult]:
    """Writes the mask of each image's rows to its target. An image with no row gets a blank one."""
    backend, guard = backend_of(model), OutputGuard([table, *rows])
    for target in targets:
        guard.check(target, mask_png.has_provenance)
    jobs = [
        _Job(image, rows[image], target, whole_frame, force, target.exists())
        for image, target in zip(rows, targets, strict=True)
    ]
    fresh = [job for job in jobs if job.rows and (force or not job.existed)]
    # Fetched once, and with a bar. A cluster's workers have their own downloads.
    weights = find_weights(model) if fresh and not workers.scheduler else None
    size = file_bytes([weights / backend.tensors]) if weights else 0
    if weights and not whole_frame:
        prepare_sam(model, device, on_export=on_export)
    heavy = whole_frame or not backend.exportable
    workload = ModelWorkload(
        items=len(jobs),
        seconds=sum(len(job.rows) for job in fresh) * (5 if heavy else 0.3),
        memory=(4000 if heavy else 1200) * MEGABYTE + 3 * size + 16 * image_pixels([*rows])[1],
        reads=[table, *{image.parent for image in rows}, Path(model)],
        writes=output,
        threads=model_threads(len(jobs)),
        device=device,
    )
    if on_progress:
        on_progress(0, len(jobs))
    with workers.start(LazySam(model, device, int8=not whole_frame), workload) as executor:
        return list(executor.map(_segment, jobs, _Job.give_up, on_progress))


@dataclass(frozen=True, slots=True)
class _Job:
    image: Path
    rows: list[PromptRow]
    target: Path
    whole_frame: bool
    force: bool
    existed: bool  # if not, a mask that is there was left by a worker that died before replying

    def result(self, outcome: Outcome, problem: str | None = None) -> SegmentationResult:
        return SegmentationResult(self.image, self.target, len(self.rows), outcome, problem)

    @property
    def place(self) -> str:
        """The start of a message about its image."""
        return f"{self.rows[0].place}: " if self.rows else ""

    def give_up(self, cause: str) -> SegmentationResult:
        return self.result("failed", f"{self.place}{self.image}: {cause}")


def _segment(sam: LazySam, job: _Job) -> SegmentationResult:
    try:
        places = [(row.x, row.y, row.size) for row in job.rows]
        inputs = sha256_of(job.image), places, identity_of(sam.model), job.whole_frame
        provenance = hashlib.sha256(repr(inputs).encode()).hexdigest()
        made_from = "these prompts and this model"
        if not job.force and mask_png.is_made(job.target, provenance, made_from) and job.existed:
            return job.result("kept")
        picture = read_picture(job.image)
        prompts = [row.prompt(picture.frame) for row in job.rows]
    except SkyloupeError as error:
        place = job.place if isinstance(error, ImageError) else ""
        return job.result("failed", f"{place}{error}")
    loupe = partial(Loupe, display=Display(picture), whole_frame=job.whole_frame)
    # A loupe each, so that no row's mask depends on the windows of the rows before it.
    masks = [loupe(sam.engine).segment(prompt).best.mask for prompt in prompts]
    mask_png.write(job.target, union(masks), picture.frame, provenance)
    empty = "; ".join(row.place for row, mask in zip(job.rows, masks, strict=True) if not mask)
    return job.result("written", f"{empty}: SAM found nothing there" if empty else None)
