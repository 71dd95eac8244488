"""`skyloupe find`: the boxes of the people in a folder of images, and their masks if wanted."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import islice
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.features.detection.batch import LazyPredictor, describe_unread, list_images, plan_maps
from skyloupe.features.detection.detections import joined
from skyloupe.features.detection.finder import Finder, Found
from skyloupe.features.detection.project_search import ProjectSearch
from skyloupe.features.detection.scale import check_person_size
from skyloupe.features.detection.search import SavedSearch, SearchJob
from skyloupe.features.detection.search_batch import SearchBatch
from skyloupe.features.loupe.batch import Outcome, segment_images
from skyloupe.features.loupe.found_boxes import FoundBoxes, ImageRecord, ScoredBox
from skyloupe.formats import prompt_csv
from skyloupe.inference.sam.weights import DEFAULT_MODEL, backend_of
from skyloupe.media.decoding import ImageError
from skyloupe.media.picture import sha256_of
from skyloupe.reports.batches import batch_json
from skyloupe.reports.results import Figures
from skyloupe.workers.config import HERE, Workers

THRESHOLD = 0.5
CAUTION = "Models miss people, so ground with no candidate still needs your own search."


@dataclass(frozen=True, slots=True)
class FindConfig:
    detector: Path | None = None
    person_size: float | None = None
    threshold: float = THRESHOLD
    masks: bool = False
    model: str = DEFAULT_MODEL  # of SAM, for the masks
    device: str | None = None
    project: Path | None = None
    annotator: str | None = None
    segmenter: Path | None = None  # which joins in, in place of the project's own
    no_segmenter: bool = False

    def __post_init__(self) -> None:
        check_person_size(self.person_size)
        if not 0 <= self.threshold < 1:
            raise SkyloupeError(f"The threshold must be from 0 to below 1, not {self.threshold:g}.")
        if self.segmenter and self.no_segmenter:
            raise SkyloupeError("Give --segmenter or --no-segmenter, not both.")
        backend_of(self.model)


@dataclass(frozen=True, slots=True)
class FindProgress:
    """Who is told of each stage."""

    images: OnProgress | None = None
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
    work = ProjectSearch.open(source, config.project, config.annotator)
    settings: object = finder.identity, float(config.person_size or 0), float(config.threshold)
    segmenter = _segmenter_of(config, work)
    if segmenter:
        settings = settings, sha256_of(segmenter.path)
    if work:  # each image's rows then depend on all the others
        settings = settings, work.digest(), [_key_of(x, "", None) for x in images]
        settings = hashlib.sha256(repr(settings).encode()).hexdigest()
    keys = {x: _key_of(x, saved.name_of(x), settings) for x in images}
    saved.check_replaceable(set(keys.values()), force)
    kept = {} if force else {x: earlier for x in images if (earlier := saved.read(keys[x]))}
    fresh = [x for x in images if x not in kept or (work and len(kept) < len(images))]
    found = _search(fresh, finder, segmenter, work, config, progress, workers)
    if force:
        saved.clear()
    results = []
    for image in images:
        if isinstance(record := found.get(image) or kept[image], SkyloupeError):
            results.append(FindResult(image, "failed", problem=str(record)))
            continue
        outcome: Outcome = "kept" if record == kept.get(image) else "written"
        if outcome == "written":
            saved.write(keys[image], record)
        results.append(FindResult(image, outcome, record.model, len(record.boxes)))
    saved.write_table({x.image: keys[x.image] for x in results if not x.problem})
    if config.masks:
        results = _with_masks(results, saved.table, targets, config, progress, force, workers)
    return batch_json(
        results,
        boxes=saved.table,
        candidates=sum(result.candidates or 0 for result in results),
        models=Counter(result.model for result in results if result.model),
        annotator=work and work.annotator,
        caution=CAUTION,
        notices=describe_unread(source),
    )


def _segmenter_of(config: FindConfig, work: ProjectSearch | None) -> LazyPredictor | None:
    weights = config.segmenter or (work.segmenter if work and not config.no_segmenter else None)
    return LazyPredictor(weights, config.device) if weights else None


def _key_of(image: Path, name: str, settings: object) -> str:
    """The hash of all that decides an image's rows."""
    try:
        content = sha256_of(image)
    except ImageError:  # it is reported when its turn comes
        content = ""
    return hashlib.sha256(ascii((name, content, settings)).encode()).hexdigest()[:32]


def _search(
    images: list[Path],
    finder: Finder,
    segmenter: LazyPredictor | None,
    work: ProjectSearch | None,
    config: FindConfig,
    progress: FindProgress,
    workers: Workers,
) -> dict[Path, ImageRecord | SkyloupeError]:
    """Each image's rows. The searches are saved as they end, so a stopped run loses none."""
    size = config.person_size
    jobs = [
        SearchJob(x, work.item_of(x), size or work.person_size(x))
        if work
        else SearchJob(x, str(x), size)
        for x in images
    ]
    batches = [SearchBatch.plan(jobs, partial(SavedSearch.by_finder, finder.identity))]
    if not workers.scheduler:  # a cluster's workers have their own downloads
        finder.prepare((job.path for job in batches[0].waiting), on_export=progress.export)
    batches[0].run_finder(finder, workers, progress.images)
    if segmenter:
        place_of = partial(SavedSearch.by_segmenter, sha256_of(segmenter.path))
        batches.append(SearchBatch.plan(jobs, place_of))
        batches[1].run_segmenter(segmenter, workers, progress.images)

    outcomes = {job: [batch.outcomes[job] for batch in batches] for job in jobs}
    failed = {x.path: y for x, own in outcomes.items() for y in own if isinstance(y, SkyloupeError)}
    searches = {
        job.item: [each for each in own if isinstance(each, Found)]
        for job, own in outcomes.items()
        if job.path not in failed
    }
    least = 255 * config.threshold
    if work:
        proposed = work.propose(searches, least)
    else:
        proposed = {
            item: [x for x in reduce(joined, (each.detections for each in own)) if x.peak > least]
            for item, own in searches.items()
        }

    def record_of(item: str) -> ImageRecord:
        boxes = [ScoredBox(*x.box.rect, round(x.confidence, 4)) for x in proposed.get(item, ())]
        return ImageRecord(" and ".join(each.model for each in searches[item]), boxes)

    return {job.path: failed.get(job.path) or record_of(job.item) for job in jobs}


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
    searched = [result for result in results if not result.problem]
    # Rows go to images by their order, since a name may not read back as it was written.
    rows = iter(prompt_csv.read(table) if any(each.candidates for each in searched) else ())
    outlined = segment_images(
        {each.image: list(islice(rows, each.candidates)) for each in searched},
        [targets[each.image] for each in searched],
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
