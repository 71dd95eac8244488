"""`skyloupe find`: the boxes of the people in a folder of images, and their masks if wanted."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.progress import OnProgress
from skyloupe.features.detection.batch import describe_unread, list_images, plan_maps
from skyloupe.features.detection.finder import Finder
from skyloupe.features.detection.scale import check_person_size
from skyloupe.features.loupe.batch import Outcome, segment_images
from skyloupe.features.loupe.found_boxes import FoundBoxes, ImageRecord, ScoredBox
from skyloupe.formats import prompt_csv
from skyloupe.inference.sam.weights import DEFAULT_MODEL, backend_of
from skyloupe.inference.workload import ModelWorkload
from skyloupe.media.decoding import ImageError
from skyloupe.media.picture import sha256_of
from skyloupe.reports.batches import batch_json
from skyloupe.reports.results import Figures
from skyloupe.workers.config import HERE, Workers
from skyloupe.workers.workload import MEGABYTE, image_pixels, model_threads

THRESHOLD = 0.5
CAUTION = "Models miss people, so ground with no candidate still needs your own search."

_SECONDS_AN_IMAGE = 8


@dataclass(frozen=True, slots=True)
class FindConfig:
    detector: Path | None = None
    person_size: float | None = None
    threshold: float = THRESHOLD
    masks: bool = False
    model: str = DEFAULT_MODEL  # of SAM, for the masks
    device: str | None = None

    def __post_init__(self) -> None:
        check_person_size(self.person_size)
        if not 0 <= self.threshold < 1:
            raise SkyloupeError(f"The threshold must be from 0 to below 1, not {self.threshold:g}.")
        backend_of(self.model)


@dataclass(frozen=True, slots=True)
class FindProgress:
    """Who is told of each stage."""

    images: OnProgress | None = None
    download: OnProgress | None = None
    export: OnProgress | None = None
    masks: OnProgress | None = None
    sam_export: OnProgress | None = None


@dataclass(frozen=True, slots=True)
class FindResult:
    """The result for one image. "kept" means that an earlier run did all its work."""

    image: Path
    outcome: Outcome
    model: str | None = None
    candidates: int | None = None
    mask: Path | None = None
    problem: str | None = None


def find_people(
    source: Path,
    output: Path,
    config: FindConfig,
    progress: FindProgress,
    *,
    force: bool = False,
    workers: Workers = HERE,
) -> Figures:
    """Writes the table and the masks, and returns the JSON. A bad image stops no other."""
    finder, images = Finder(config.detector, config.device), list_images(source)
    targets = plan_maps(source, output) if config.masks else {}
    saved = FoundBoxes(output)
    settings = finder.identity, float(config.person_size or 0), float(config.threshold)
    jobs = [_Job(x, _key_of(x, saved.name_of(x), settings), config, saved) for x in images]
    saved.check_replaceable({job.key for job in jobs}, force)
    fresh = [job for job in jobs if force or not saved.read(job.key)]
    if not workers.scheduler:  # a cluster's workers have their own downloads
        finder.prepare((job.image for job in fresh), progress.download, progress.export)
    if force:
        saved.clear()

    workload = ModelWorkload(
        items=len(jobs),
        seconds=len(fresh) * _SECONDS_AN_IMAGE,
        memory=1200 * MEGABYTE + 16 * image_pixels(images)[1],
        reads=[images[0], *([config.detector] if config.detector else [])],
        writes=output,
        threads=model_threads(len(jobs)),
        device=config.device,
    )
    with workers.start(finder, workload) as executor:
        results = list(executor.map(_find, jobs, _Job.give_up, progress.images))
    saved.write_table({x.image: x.key for x, y in zip(jobs, results, strict=True) if not y.problem})
    if config.masks:
        results = _with_masks(results, saved.table, targets, config, progress, force, workers)
    return batch_json(
        results,
        boxes=saved.table,
        candidates=sum(result.candidates or 0 for result in results),
        models=Counter(result.model for result in results if result.model),
        caution=CAUTION,
        notices=describe_unread(source),
    )


@dataclass(frozen=True, slots=True)
class _Job:
    image: Path
    key: str
    config: FindConfig
    saved: FoundBoxes

    def give_up(self, cause: str) -> FindResult:
        return FindResult(self.image, "failed", problem=f"{self.image}: {cause}")


def _key_of(image: Path, name: str, settings: object) -> str:
    """The hash of all that decides an image's rows."""
    try:
        content = sha256_of(image)
    except ImageError:  # it is reported when its turn comes
        content = ""
    return hashlib.sha256(ascii((name, content, settings)).encode()).hexdigest()[:32]


def _find(finder: Finder, job: _Job) -> FindResult:
    if record := job.saved.read(job.key):
        return FindResult(job.image, "kept", record.model, len(record.boxes))
    try:
        found = finder.find(job.image, person_size=job.config.person_size)
    except ImageError as problem:
        return FindResult(job.image, "failed", problem=str(problem))
    proposed = (x for x in found.detections if x.peak > 255 * job.config.threshold)
    boxes = [ScoredBox(*x.box.rect, round(x.confidence, 4)) for x in proposed]
    job.saved.write(job.key, ImageRecord(found.model, boxes))
    return FindResult(job.image, "written", found.model, len(boxes))


def _with_masks(
    results: list[FindResult],
    table: Path,
    targets: dict[Path, Path],
    config: FindConfig,
    progress: FindProgress,
    force: bool,
    workers: Workers,
) -> list[FindResult]:
    """Outlines the table's boxes as `skyloupe segment` would, and adds that to the results."""
    has_rows = any(result.candidates for result in results)
    rows = grouped((row.image.resolve(), row) for row in prompt_csv.read(table)) if has_rows else {}
    images = [result.image for result in results if not result.problem]
    outlined = segment_images(
        {image: rows.get(image.resolve(), []) for image in images},
        [targets[image] for image in images],
        table,
        table.parent,
        model=config.model,
        device=config.device,
        force=force,
        on_progress=progress.masks,
        on_export=progress.sam_export,
        workers=workers,
    )
    merged = {result.image: result for result in results}
    for each in outlined:
        result = merged[each.image]
        outcome = result.outcome if each.outcome == "kept" else each.outcome
        merged[each.image] = replace(result, outcome=outcome, mask=each.mask, problem=each.problem)
    return list(merged.values())
