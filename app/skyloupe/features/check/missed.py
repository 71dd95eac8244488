"""The people whom nobody has marked: a detector's confident candidates where there is no mask."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from skyloupe.core.annotation import Annotation
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.events import DownloadError
from skyloupe.core.mask import Mask
from skyloupe.core.pieces import bounds_of
from skyloupe.core.progress import OnProgress
from skyloupe.core.wording import counted
from skyloupe.features.check.doubts import Doubt, Reason, doubt_key
from skyloupe.features.detection.detections import is_reviewed
from skyloupe.features.detection.finder import Finder, Found
from skyloupe.features.detection.marks import Marks, PersonSizes
from skyloupe.features.detection.search import SavedSearch, SearchJob
from skyloupe.features.detection.search_batch import SearchBatch
from skyloupe.media.thermal import is_thermal
from skyloupe.metrics.detection import mostly_within
from skyloupe.project.dataset import Dataset, DatasetItem
from skyloupe.project.dismissals import dismissed_keys
from skyloupe.project.store import Store
from skyloupe.workers.config import Workers

_WORTH_A_NOTICE = 10  # images still to search


class MissedPeople:
    """Its calls read files, so make them in the background. `store` holds the team's verdicts."""

    def __init__(self, dataset: Dataset, store: Store) -> None:
        self._dataset, self._store = dataset, store

    def jobs(self, items: Sequence[str]) -> Iterator[SearchJob]:
        """The searches of those images that somebody has annotated, or has called empty."""
        for item, loaded in self._annotated(items):
            size = self._sizes.of(loaded.image.frame) if loaded.image else None
            yield SearchJob(self._dataset.path_of(item), item, size, loaded.embedded)

    def in_image(self, item: str, found: Found, dismissed: Collection[str]) -> list[Doubt]:
        """The places where a mask is lacking, the surest first."""
        loaded = self._dataset.read(item)
        # A proposal is in no export, so it leaves its person unmarked.
        marked = replace(loaded.annotation, proposals=(), waiting=())
        unmarked = [x for x in found.detections if x.is_confident and not is_reviewed(x, marked)]
        rejections = list(self._rejections(item)) if unmarked else []
        is_ignored = mostly_within(bounds_of([x.box for x in unmarked]), loaded.ignored)
        doubts = []
        for each, ignored in zip(unmarked, is_ignored, strict=True):
            if not (ignored or any(is_reviewed(each, other) for other in rejections)):
                key = doubt_key(f"unmarked in {found.fingerprint.sha256}", Mask.filling(each.box))
                reasons = (Reason.UNMARKED,)
                doubts.append(
                    Doubt(key, None, each.box, each.confidence, reasons, key in dismissed)
                )
        return doubts

    @cached_property
    def _sizes(self) -> PersonSizes:
        images = (x for _, x in self._annotated(self._dataset.items))
        classes = self._dataset.classes
        return PersonSizes(
            Marks.of(x.annotation, x.image.frame, classes) for x in images if x.image
        )

    def _annotated(self, items: Sequence[str]) -> Iterator[tuple[str, DatasetItem]]:
        for item in items:
            with suppress(SkyloupeError):  # the check of its masks reports it
                loaded = self._dataset.read(item)
                if loaded.annotation.boxes or loaded.annotation.has_verdict:
                    yield item, loaded

    def _rejections(self, item: str) -> Iterator[Annotation]:
        """Those of every annotator, since the verified masks do not hold any."""
        for name in self._store.annotators():
            with suppress(SkyloupeError):
                if record := self._store.annotation_file(name, item).read():
                    yield Annotation(rejected=record.to_annotation().rejected)


@dataclass(frozen=True, slots=True)
class MissedCount:
    """`places` has only the images that a model has run on."""

    places: dict[str, list[Doubt]] = field(default_factory=dict)
    models: list[str] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    def of(self, item: str) -> int | None:
        return sum(not x.dismissed for x in self.places[item]) if item in self.places else None

    @property
    def total(self) -> int | None:
        return sum(self.of(item) or 0 for item in self.places) if self.places else None


@dataclass(frozen=True, slots=True)
class MissedProgress:
    """Who is told of each stage."""

    images: OnProgress | None = None
    export: OnProgress | None = None
    notice: Callable[[str], object] | None = None


def count_missed(
    dataset: Dataset, store: Store, finder: Finder, workers: Workers, progress: MissedProgress
) -> MissedCount:
    """If the detector cannot be downloaded, the colour photos have no count."""
    people, notices = MissedPeople(dataset, store), []
    jobs = list(people.jobs(dataset.items))
    batch = SearchBatch.plan(jobs, partial(SavedSearch.by_finder, finder.identity))
    if progress.notice and len(batch.waiting) >= _WORTH_A_NOTICE:
        progress.notice(
            f"Looking for unmarked people in {counted(len(batch.waiting), 'image')}. On a CPU, "
            "that takes several seconds for each colour photo. --no-missed leaves it out."
        )
    try:
        if not workers.scheduler:  # a cluster's workers have their own downloads
            finder.prepare(
                (x.path for x in batch.waiting if x.tagged_file), on_export=progress.export
            )
        batch.run_finder(finder, workers, progress.images)
    except DownloadError as problem:
        notices.append(f"Unmarked people are not counted in colour photos. {problem}")
        batch.waiting = {x: y for x, y in batch.waiting.items() if _is_thermal(x)}
        batch.run_finder(finder, workers, progress.images)
    count, dismissed = MissedCount(notices=notices), dismissed_keys(store)[0]
    for job, outcome in batch.outcomes.items():
        try:
            if not isinstance(outcome, Found):
                raise outcome
            count.places[job.item] = people.in_image(job.item, outcome, dismissed)
            count.models[:] = sorted({*count.models, outcome.model})
        except SkyloupeError as problem:
            count.problems[job.item] = str(problem)
    return count


def _is_thermal(job: SearchJob) -> bool:
    with suppress(SkyloupeError):
        return is_thermal(job.path, job.read().rgb if job.embedded else None)
    return False
