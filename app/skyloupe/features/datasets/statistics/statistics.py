"""A dataset in figures: what it holds, who has done how much, and what looks wrong."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from statistics import median

from skyloupe.core.annotation import Status
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.places import without_place
from skyloupe.core.progress import OnProgress, on_every_core
from skyloupe.core.translation import english, tr, translatable
from skyloupe.features.datasets.statistics.quality import Quality, is_own_work, measure_quality
from skyloupe.features.datasets.survey import (
    SCENE,
    ImageSurvey,
    SuspectedMistake,
    Target,
    scenes_of,
    survey,
)
from skyloupe.media.folders import natural_order
from skyloupe.media.frame_origin import read_origin
from skyloupe.media.picture import read_frame
from skyloupe.metrics.detection import SizeClass
from skyloupe.metrics.mistakes import size_outliers
from skyloupe.project.dataset import Dataset
from skyloupe.project.flights import group_flights
from skyloupe.project.project_dataset import ProjectDataset
from skyloupe.project.store import Store
from skyloupe.reports.results import ComparisonResult, Figures


@dataclass(frozen=True, eq=False)
class Statistics(ComparisonResult):
    """A dataset's statistics. They cover the finished images, as an export does."""

    dataset: Dataset
    by: str  # the attribute that stands for the scene
    scenes: dict[ImageSurvey, str]  # of every image
    flights: dict[ImageSurvey, str]  # the id, for each image that is in one
    suspected: dict[ImageSurvey, list[SuspectedMistake]]
    annotators: list[Figures]
    quality: Quality

    @property
    def finished(self) -> list[ImageSurvey]:
        return [image for image in self.scenes if image.status.finished]

    @property
    def targets(self) -> list[tuple[ImageSurvey, Target]]:
        return [(image, target) for image in self.finished for target in image.targets]

    def by_scene(self) -> dict[str, list[ImageSurvey]]:
        """The finished images of each scene, with the largest scene first."""
        groups = grouped((self.scenes[image], image) for image in self.finished)
        return dict(sorted(groups.items(), key=lambda x: (-len(x[1]), natural_order(x[0]))))

    def count_flights(self, images: list[ImageSurvey]) -> int | None:
        return len({self.flights[x] for x in images if x in self.flights}) or None

    def summary(self) -> Figures:
        finished, targets = self.finished, [target for _, target in self.targets]
        sizes = Counter(SizeClass.of(target.share) for target in targets)
        return {
            "format": self.dataset.title,
            "images": len(self.scenes),
            "finished": len(finished),
            "empty": sum(not image.targets for image in finished),
            "failed": len(self.problems),
            "flights": self.count_flights(finished),
            "targets": len(targets),
            "median_pixels": median(x.pixels for x in targets) if targets else None,
            "median_share": median(x.share for x in targets) if targets else None,
            "scenes": _shares({name: len(images) for name, images in self.by_scene().items()}),
            "sizes": _shares({str(size): sizes[size] for size in SizeClass}),
            "classes": _shares(dict(Counter(x.class_name for x in targets).most_common())),
            "splits": _shares(Counter(image.split for image in finished if image.split)),
            "origins": _shares(Counter(str(x.origin.source) for x in targets)),
            "annotators": self.annotators,
            "checks": Counter(x.kind for found in self.suspected.values() for x in found),
            **self.quality.summary(),
        }

    def layouts(self) -> dict[str, str]:
        return {self.dataset.source.name: self.dataset.layout}

    def items(self) -> list[Figures]:
        return [
            {
                "image": image.item,
                "status": image.status,
                "scene": scene,
                "split": image.split,
                "width": image.image and image.image.width,
                "height": image.image and image.image.height,
                "size": image.size,
                "targets": [_target_figures(target) for target in image.targets],
                "checks": [f"{x.kind}: {english(x.evidence)}" for x in self.suspected[image]],
                "problem": image.problem,
            }
            for image, scene in self.scenes.items()
        ]


def describe(
    dataset: Dataset, by: str = SCENE, on_progress: OnProgress | None = None
) -> Statistics:
    images, notices = survey(dataset, on_progress)
    result = describe_images(dataset, scenes_of(images, by), by, on_progress)
    result.notices.extend(notices)
    return result


def describe_images(
    dataset: Dataset,
    scenes: dict[ImageSurvey, str],
    by: str = SCENE,
    on_progress: OnProgress | None = None,
) -> Statistics:
    """The statistics of some of a dataset's images, each of which is given with its scene."""
    images = list(scenes)
    of_files = on_every_core(partial(_check_file, dataset), images, on_progress)
    suspected = {x: [*found, *x.suspected] for x, found in zip(images, of_files, strict=True)}
    _add_outliers(suspected)
    problems, annotators, quality = [x.problem for x in images if x.problem], [], Quality()
    if is_own_work(dataset):
        store, finished = dataset.project.store, [x for x in images if x.status.finished]
        annotators = [_progress(store, name, len(dataset.items)) for name in store.annotators()]
        quality = measure_quality(dataset.project, finished, on_progress)
    flights = _flights(dataset, images, on_progress)
    return Statistics(
        problems, [], [], dataset, by, scenes, flights, suspected, annotators, quality
    )


def _flights(
    dataset: Dataset, images: list[ImageSurvey], on_progress: OnProgress | None
) -> dict[ImageSurvey, str]:
    if isinstance(dataset, ProjectDataset):
        flights = dataset.project.flights.read(on_progress)
    else:
        origins = on_every_core(lambda x: read_origin(dataset.path_of(x.item)), images, on_progress)
        flights = group_flights(
            (x.item, x.attributes, y) for x, y in zip(images, origins, strict=True)
        )
    return {x: flight.id for x in images if (flight := flights.of(x.item)) and flight.is_flight}


def _target_figures(target: Target) -> Figures:
    centre = {"x": target.x, "y": target.y}
    return {"class": target.class_name, "pixels": target.pixels, "share": target.share, **centre}


def _shares(counts: dict[str, int]) -> dict[str, Figures]:
    total = sum(counts.values())
    return {name: {"count": x, "share": x / total if total else None} for name, x in counts.items()}


def _check_file(dataset: Dataset, image: ImageSurvey) -> list[SuspectedMistake]:
    path, annotated = dataset.path_of(image.item), image.image
    if not path.is_file():
        missing = SuspectedMistake(translatable("missing image"), tr("its file was not found"))
        return [] if image.embedded else [missing]
    try:
        frame = read_frame(path)
        if annotated and annotated.frame != frame:
            text = tr("it is now {width} × {height}")
            evidence = text.format(width=frame.width, height=frame.height)
            return [SuspectedMistake(translatable("changed image"), evidence)]
    except SkyloupeError as problem:
        return [SuspectedMistake(translatable("unreadable image"), without_place(path, problem))]
    return []


def _add_outliers(suspected: dict[ImageSurvey, list[SuspectedMistake]]) -> None:
    by_class = defaultdict(list)
    for image in suspected:
        for number, target in enumerate(image.targets, start=1):
            by_class[target.class_name].append((image, number, target.share))
    for name, members in by_class.items():
        for index, ratio in size_outliers([share for *_, share in members]).items():
            image, number, _ = members[index]
            if ratio > 1:
                text = tr("instance {number} is {factor:,.0f} times the median {name}")
            else:
                text = tr("instance {number} is 1/{factor:,.0f} of the median {name}")
            evidence = text.format(number=number, factor=max(ratio, 1 / ratio), name=name)
            suspected[image].append(SuspectedMistake(translatable("size outlier"), evidence))


def _progress(store: Store, annotator: str, images: int) -> Figures:
    statuses: Counter[Status] = Counter()
    instances = 0
    for item in store.annotated_items(annotator):
        with suppress(SkyloupeError):  # a damaged file counts as unfinished
            if record := store.annotation_file(annotator, item).read():
                statuses[record.status] += 1
                instances += len(record.instances)
    counted = [status for status in Status if status is not Status.TODO]
    return {
        "annotator": annotator,
        **{status.name.lower(): statuses[status] for status in counted},
        "instances": instances,
        "finished_share": sum(statuses[x] for x in counted if x.finished) / images,
    }
