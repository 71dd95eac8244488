"""`skyloupe check`: the doubts about all of a dataset's images, measured as a batch."""

from collections import Counter
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.features.check.cache import PictureRecord
from skyloupe.features.check.checker import Checker
from skyloupe.features.check.doubts import Doubt, ImageCheck
from skyloupe.features.check.measuring import Job, Measurer
from skyloupe.features.check.missed import MissedCount, MissedProgress, count_missed
from skyloupe.features.detection.finder import Finder
from skyloupe.inference.detectors.weights import find_detector
from skyloupe.inference.sam.engine import LazySam, prepare_sam
from skyloupe.inference.sam.weights import DEFAULT_MODEL, backend_of, title_of
from skyloupe.inference.workload import ModelWorkload
from skyloupe.project.dataset import Dataset
from skyloupe.project.dismissals import dismissed_keys
from skyloupe.project.project_dataset import ProjectDataset
from skyloupe.project.store import Store
from skyloupe.reports.results import ComparisonResult, Figures
from skyloupe.workers.config import HERE, Workers
from skyloupe.workers.workload import MEGABYTE, model_threads


@dataclass(frozen=True, eq=False)
class CheckResult(ComparisonResult):
    dataset: Dataset
    model: str
    checks: list[ImageCheck]  # the most doubtful first, and those that were not checked last
    missed: MissedCount

    def summary(self) -> Figures:
        doubts = [each for check in self.checks for each in check.doubts]
        reasons = Counter(str(x) for each in doubts if not each.dismissed for x in each.reasons)
        return {
            "format": self.dataset.title,
            "model": self.model,
            "images": len(self.checks),
            "checked": sum(check.doubt is not None for check in self.checks),
            "failed": sum(bool(check.problem) for check in self.checks),
            "masks": sum(each.instance is not None for each in doubts),
            "doubtful": sum(bool(check.reasons) for check in self.checks),
            "dismissed": sum(each.dismissed for each in doubts),
            "reasons": dict(reasons.most_common()),
            "missed": self.missed.total,
            "detectors": self.missed.models,
        }

    def items(self) -> list[Figures]:
        return [
            {
                "image": check.item,
                "doubt": check.doubt,
                "reasons": list(map(str, check.reasons)),
                "missed": self.missed.of(check.item),
                "doubts": list(map(_doubt_figures, check.doubts)),
                "unmarked": list(map(_place_figures, self.missed.places.get(check.item, ()))),
                "problem": check.problem,
            }
            for check in self.checks
        ]

    def layouts(self) -> dict[str, str]:
        return {self.dataset.source.name: self.dataset.layout}


def check_dataset(
    dataset: Dataset,
    project: Path | None = None,
    *,
    model: str = DEFAULT_MODEL,
    finder: Finder | None = None,
    device: str | None = None,
    workers: Workers = HERE,
    on_progress: OnProgress | None = None,
    on_export: OnProgress | None = None,
    missed_progress: MissedProgress | None = None,
) -> CheckResult:
    """Checks every image. `project` holds the dismissals for another tool's files.

    Without a `finder`, unmarked people are not counted.
    """
    if isinstance(dataset, ProjectDataset):
        store = dataset.project.store
    else:
        store = Store.open(dataset.media, project)
    checker = Checker(dataset, store, model)
    if finder and finder.detector:  # a wrong folder is refused before the long work
        find_detector(finder.detector)
    if jobs := list(checker.jobs()):
        masks = sum(len(job.wanted) for job in jobs)
        if masks and not workers.scheduler:  # a cluster's workers have their own downloads
            prepare_sam(model, device, on_export)
        workload = ModelWorkload(
            items=len(jobs),
            seconds=0.1 * len(jobs) + 0.2 * masks,
            memory=(1200 if backend_of(model).exportable else 4000) * MEGABYTE
            + 16 * max(job.size.area for job in jobs),
            reads=[dataset.media, Path(model)],
            threads=model_threads(len(dataset.items)),
            device=device,
        )
        with workers.start(_Worker(LazySam(model, device)), workload) as executor:
            results = executor.map(_measure, jobs, _give_up, on_progress)
            for job, result in zip(jobs, results, strict=True):
                checker.keep(job, result)
    found = {check.item: check for check in checker.stored()}
    changed = "{}: changed while it was checked. Run the check again."
    checks = [found.get(x) or ImageCheck(x, problem=changed.format(x)) for x in dataset.items]
    missed = MissedCount()
    if finder:
        missed = count_missed(dataset, store, finder, workers, missed_progress or MissedProgress())
    checks = [replace(x, problem=x.problem or missed.problems.get(x.item)) for x in checks]
    checks.sort(key=lambda check: 1 if check.doubt is None else -check.doubt)
    problems = [check.problem for check in checks if check.problem]
    notices = [*dataset.notices, *checker.notes.lines(), *map(str, dismissed_keys(store)[1])]
    notices += missed.notices
    return CheckResult(problems, [], notices, dataset, title_of(model), checks, missed)


@dataclass
class _Worker:
    sam: LazySam

    @cached_property
    def measurer(self) -> Measurer:
        return Measurer(lambda: self.sam.engine)


def _measure(worker: _Worker, job: Job) -> PictureRecord | SkyloupeError:
    return worker.measurer.measure(job)


def _give_up(job: Job, cause: str) -> SkyloupeError:
    return SkyloupeError(f"{job.file.path}: {cause}")


def _doubt_figures(doubt: Doubt) -> Figures:
    return {
        "key": doubt.key,
        "instance": doubt.instance,
        "box": list(astuple(doubt.box)),
        "doubt": doubt.value,
        "reasons": list(map(str, doubt.reasons)),
        "dismissed": doubt.dismissed,
    }


def _place_figures(place: Doubt) -> Figures:
    box = list(astuple(place.box))
    return {"key": place.key, "box": box, "score": place.value, "dismissed": place.dismissed}
