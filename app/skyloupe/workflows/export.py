"""From a project, or another tool's files, to a dataset that others can train on."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from skyloupe.core.errors import SkyloupeError
from skyloupe.formats.annotations import yolo
from skyloupe.formats.annotations.catalogue import Kind
from skyloupe.formats.annotations.labels import Labels, Shape, Writer
from skyloupe.media.folders import fold
from skyloupe.media.orientation import Orientation
from skyloupe.media.picture import check_unresized
from skyloupe.project.annotators import login_name
from skyloupe.workflows.datasets.dataset import Dataset, Reading, Remarks
from skyloupe.workflows.datasets.export_result import ExportResult
from skyloupe.workflows.datasets.importing import write_project
from skyloupe.workflows.datasets.layout import Layout
from skyloupe.workflows.datasets.opening import ProjectDataset
from skyloupe.workflows.datasets.sides import SIDES, SPLIT, side_of
from skyloupe.workflows.datasets.staging import (
    KEPT,
    check_destination,
    holds_project,
    occupied,
    staged,
)
from skyloupe.workflows.datasets.volume import Volume
from skyloupe.workflows.progress import OnProgress
from skyloupe.workflows.project import Project

_BOXES = "boxes with no mask"


def export_dataset(
    source: Project | Dataset,
    destination: Path,
    layout: Layout | None = None,
    *,
    include_unfinished: bool = False,
    force: bool = False,
    use_verified: bool = True,
    annotator: str | None = None,
    sides: Mapping[str, str] | None = None,
    on_progress: OnProgress | None = None,
) -> ExportResult:
    """`annotator` gets the masks of a new project, and `sides` replaces the images' own split."""
    if isinstance(source, Project):
        source = ProjectDataset.of(source, use_verified=use_verified)
    layout, destination = layout or Layout(), destination.resolve()
    check_destination(source, destination, layout.parts)
    worked_in = [x for x in occupied(destination, layout.parts) if holds_project(destination / x)]
    with staged(destination, layout.parts, force=force) as folder:
        if layout.to is Kind.SKYLOUPE:
            own = source.project.annotator if isinstance(source, ProjectDataset) else login_name()
            result = write_project(source, folder, layout, annotator or own, on_progress)
        else:
            result = _Export(source, folder, layout, include_unfinished, sides or {}).run(
                on_progress
            )
        if not result.exported:
            raise _nothing_exported(source, result)
    result.warnings.extend(
        f"The old {x} held a project, and is kept as {KEPT}*." for x in worked_in
    )
    return result


class _Export:
    def __init__(
        self,
        dataset: Dataset,
        folder: Path,
        layout: Layout,
        include_unfinished: bool,
        sides: Mapping[str, str],
    ) -> None:
        self._dataset, self._folder, self._layout = dataset, folder, layout
        self._include_unfinished, self._sides = include_unfinished, sides
        self._classes = list(dataset.classes)
        self._volumes: dict[str, Volume] = {}
        self._remarks = Remarks()
        self._result = ExportResult(warnings=list(dataset.notices), lossy=layout.writer_type.LOSSY)

    def run(self, on_progress: OnProgress | None) -> ExportResult:
        result, names = self._result, self._layout.names(self._dataset.items)
        self._refuse_clashes(names)
        for done, (item, name) in enumerate(names.items()):
            if on_progress:
                on_progress(done, len(names))
            try:
                self._add(item, name)
            except SkyloupeError as problem:
                result.failed[item] = str(problem)
        changed: Counter[str] = Counter()
        for volume in self._volumes.values():
            changed.update(volume.finish(on_progress))
        if self._layout.by_split and self._layout.to is Kind.YOLO:
            folders = {side: f"{side}/{Writer.PICTURES}" for side in self._volumes}
            yolo.describe(self._folder, self._classes, folders)
            for side in folders:
                (self._folder / side / yolo.SETTINGS).unlink()
        result.changed_pixels.update(changed)
        result.close(self._remarks)
        return result

    def _is_wanted(self, reading: Reading) -> bool:
        annotation = reading.annotation
        return annotation.status.finished or (self._include_unfinished and annotation.has_verdict)

    def _side(self, item: str, reading: Reading) -> str:
        if not self._layout.by_split:
            return ""
        side = self._sides.get(item) or side_of(item, reading.annotation.attributes)
        if side is None or side not in SIDES:
            raise SkyloupeError(f"{item}: not in train, val or test. Split the dataset first.")
        return side

    def _refuse_clashes(self, names: Mapping[str, PurePosixPath]) -> None:
        sharing = defaultdict(list)
        for item, name in names.items():
            sharing[fold(str(name.with_suffix("")))].append(item)
        for items in (each for each in sharing.values() if len(each) > 1):
            seen: dict[str, str] = {}
            for item in items:
                with suppress(SkyloupeError):  # reported in its turn
                    if self._is_wanted(reading := self._dataset.read(item)):
                        seen[item] = self._side(item, reading)
            if len(set(seen.values())) < len(seen):
                raise SkyloupeError(
                    f"{' and '.join(seen)} would get masks of the same name. Rename one."
                )

    def _add(self, item: str, name: PurePosixPath) -> None:
        result, reading = self._result, self._dataset.read(item)
        annotation = reading.annotation
        self._remarks.take(item, reading)
        self._remarks.skipped += Counter({_BOXES: len(annotation.boxes)})
        if not (reading.image and self._is_wanted(reading)):
            result.unfinished.append(item)
            return
        side, picture = self._side(item, reading), self._picture(item, reading)
        shapes = [Shape(each.class_name, each.mask) for each in annotation.instances]
        attributes = {**annotation.attributes, **({SPLIT: side} if side else {})}
        labels = Labels(reading.image.frame, shapes, note=annotation.note, attributes=attributes)
        if side not in self._volumes:
            self._volumes[side] = Volume(self._folder / side, self._layout, self._classes)
        self._volumes[side].add(item, name, picture, labels)
        result.exported.append(item)
        if self._layout.to is Kind.YOLO and not side and side_of(item, attributes):
            self._remarks.add(item, "In a split, which data.yaml follows only with --by-split")
        if picture and Orientation.of(picture).is_turned:
            self._remarks.add(item, "Turned by EXIF, and so saved upright as PNG")
        result.verified.extend([item] * reading.verified)
        result.missing.extend([item] * (picture is None))
        if self._layout.to is Kind.ISAT and labels.mask.area < sum(x.mask.area for x in shapes):
            self._remarks.add(
                item, "ISAT gives a pixel to one object, so overlaps went to the smaller"
            )

    def _picture(self, item: str, reading: Reading) -> Path | None:
        path, image = self._dataset.path_of(item), reading.image
        assert image
        if reading.embedded:
            (path := self._folder / f"embedded{path.suffix}").write_bytes(reading.embedded)
        elif not (image.sha256 or path.is_file()):
            return None  # an image that we have never seen is missing, and not lost
        check_unresized(path, image.frame)
        if not image.matches_file(path):
            self._result.warnings.append(f"{path}: changed since it was annotated. Check its mask.")
        return path


def _nothing_exported(dataset: Dataset, result: ExportResult) -> SkyloupeError:
    if result.failed:
        return SkyloupeError(f"Nothing was exported. {next(iter(result.failed.values()))}")
    if boxes := result.skipped.get(_BOXES):
        return SkyloupeError(
            f"{dataset.source}: has only boxes ({boxes:,}), and no masks. Let SAM outline them: "
            "with --sam, or in the window."
        )
    return SkyloupeError(
        f"{dataset.source}: no image is finished. Mark some as done, or export those in progress "
        "too (--include-unfinished)."
    )
