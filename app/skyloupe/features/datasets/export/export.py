"""From a project, or another tool's files, to a dataset that others can train on."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import remove, write_text
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr, translatable
from skyloupe.core.wording import joined_by_and, listed
from skyloupe.features.datasets.correcting import original_of
from skyloupe.features.datasets.export.card import card_name, describe_export, export_card
from skyloupe.features.datasets.export.changes import LIST, PAGE, ChangeList
from skyloupe.features.datasets.export.folder_writer import OutputFolder
from skyloupe.features.datasets.export.importing import write_project
from skyloupe.features.datasets.export.layout import Layout
from skyloupe.features.datasets.export.new_version import NewVersion, OriginalFiles
from skyloupe.features.datasets.export.result import ExportResult
from skyloupe.features.datasets.export.staging import (
    check_destination,
    occupied,
    staged,
)
from skyloupe.features.datasets.outlining import SamOutlinedDataset
from skyloupe.features.datasets.statistics.quality import is_own_work
from skyloupe.features.datasets.survey import ImageSurvey, survey_item
from skyloupe.formats.annotations import yolo
from skyloupe.formats.annotations.catalogue import FormatName
from skyloupe.formats.annotations.labels import ImageLabels, Shape, Writer
from skyloupe.formats.splits import EXCLUDED, SPLIT, SPLITS, split_of
from skyloupe.media.decoding import open_image
from skyloupe.media.folders import fold
from skyloupe.media.location import has_position
from skyloupe.media.orientation import Orientation
from skyloupe.media.picture import check_unresized
from skyloupe.media.radiometry import radiometric_segments
from skyloupe.project.annotators import login_name
from skyloupe.project.dataset import (
    PROPOSALS,
    Dataset,
    DatasetItem,
    DatasetNotes,
    is_split,
    splits_of,
)
from skyloupe.project.dataset_rule import HeldBackError, HoldReason
from skyloupe.project.foreign_dataset import ForeignDataset
from skyloupe.project.project_dataset import ProjectDataset

_BOXES = translatable("boxes with no mask")
_NEEDS_VERDICT = HoldReason.DIFFERING_PASSES, HoldReason.OUTDATED_VERDICT


def export_dataset(
    source: Dataset,
    destination: Path,
    layout: Layout | None = None,
    *,
    include_unfinished: bool = False,
    verified_only: bool = False,
    force: bool = False,
    annotator: str | None = None,
    splits: Mapping[str, str] | None = None,
    on_progress: OnProgress | None = None,
) -> ExportResult:
    """Writes the dataset, with its card if it is a project's, and its changes if it corrects one.

    `annotator` gets the masks of a new project, and `splits` replaces the images' own split.
    """
    layout, destination = layout or Layout(), destination.resolve()
    splits = splits or splits_of(source)
    is_copy = layout.to is FormatName.SKYLOUPE
    original = None if is_copy else original_of(_without_sam(source))
    files = OriginalFiles.of(original, source.media) if original and layout.is_default else None
    if files and not files.has_splits(splits):  # a new split needs new folders
        layout, files = files.same_maps(layout), None
    if layout.by_split is None:
        layout = replace(layout, by_split=not (is_copy or files) and is_split(splits))
    if verified_only and is_copy:
        raise SkyloupeError(
            tr("A copy of a project holds every image, verified or not. Choose another format.")
        )
    has_card = not (is_copy or isinstance(_without_sam(source), ForeignDataset))
    card = card_name(destination, layout.to) if has_card else None
    changes = ChangeList(original) if original else None
    parts = [*filter(None, [card]), *((LIST, PAGE) if changes else ())]
    parts += files.parts(source.items) if files else layout.parts
    check_destination(source, destination, occupied(destination, parts, layout.to))
    with staged(destination, parts, force=force, kind=layout.to) as folder:
        if is_copy:
            own = source.sole_annotator if isinstance(source, ProjectDataset) else None
            name = annotator or own or login_name()
            result = write_project(source, folder, layout, name, on_progress)
        else:
            wanted = include_unfinished, verified_only
            export = _Export(source, folder, layout, *wanted, splits, changes, files)
            result = replace(export.run(on_progress), card=card)
        if not result.exported:
            raise _nothing_exported(source, result)
        if changes:
            changes.write(folder, destination.name, source, on_progress)
        if card:
            write_text(folder / card, export.card(destination.name, on_progress))
    return result


def _without_sam(dataset: Dataset) -> Dataset:
    return dataset.boxed if isinstance(dataset, SamOutlinedDataset) else dataset


class _Export:
    def __init__(
        self,
        dataset: Dataset,
        folder: Path,
        layout: Layout,
        include_unfinished: bool,
        verified_only: bool,
        splits: Mapping[str, str],
        changes: ChangeList | None,
        files: OriginalFiles | None,
    ) -> None:
        self._dataset, self._folder, self._layout = dataset, folder, layout
        self._include_unfinished, self._splits = include_unfinished, splits
        self._classes, self._changes = list(dataset.classes), changes
        self._output_folders: dict[str, OutputFolder] = {}
        self._new_version = files and NewVersion(
            files, folder, strip_location=layout.strips_location
        )
        self._remarks = DatasetNotes()
        self._surveys: dict[str, ImageSurvey] = {}  # of the exported images, by where they went
        self._result = ExportResult(
            warnings=list(dataset.notices),
            lossy=layout.writer_type.LOSSY,
            stripped=layout.strips_location,
            layout=dataset.layout,
            unverified=[] if verified_only or is_own_work(_without_sam(dataset)) else None,
            verified_only=verified_only,
        )

    def run(self, on_progress: OnProgress | None) -> ExportResult:
        result, names = self._result, self._layout.names(self._dataset.items)
        self._refuse_clashes(names)
        for done, (item, name) in enumerate(names.items()):
            if on_progress:
                on_progress(done, len(names))
            try:
                self._add(item, name)
            except SkyloupeError as problem:
                self._note_failure(item, problem)
        changed: Counter[str] = Counter()
        for output_folder in self._output_folders.values():
            changed.update(output_folder.finish(on_progress))
        if self._new_version:
            result.warnings.extend(self._new_version.finish())
            changed.update(self._new_version.changed_pixels)
        if self._layout.by_split and self._layout.to is FormatName.YOLO:
            folders = {split: f"{split}/{Writer.PICTURES}" for split in self._output_folders}
            yolo.describe(self._folder, self._classes, folders)
            for split in folders:
                remove(self._folder / split / yolo.SETTINGS, patient=True)
        if self._layout.to is FormatName.YOLO and "val" not in self._output_folders:
            result.warnings.append(
                tr("data.yaml names no validation images. To train with it, split the dataset.")
            )
        result.changed_pixels.update(changed)
        result.close(self._remarks)
        if self._changes:
            for reason, items in result.left_out().items():
                for item in items:
                    self._changes.leave_out(item, reason)
            result.changes.update(self._changes.summary())
        return result

    def card(self, title: str, on_progress: OnProgress | None) -> str:
        in_progress = sum(not image.status.finished for image in self._surveys.values())
        about = describe_export(self._layout, self._result, in_progress)
        return export_card(_without_sam(self._dataset), self._surveys, title, about, on_progress)

    def _note_failure(self, item: str, problem: SkyloupeError) -> None:
        result, reason = (
            self._result,
            problem.reason if isinstance(problem, HeldBackError) else None,
        )
        if result.verified_only and result.unverified is not None and reason in _NEEDS_VERDICT:
            result.unverified.append(item)
        else:
            result.failed[item] = str(problem)
            result.held_back.extend([item] * (reason is not None))

    def _is_wanted(self, reading: DatasetItem) -> bool:
        annotation = reading.annotation
        if self._result.verified_only:
            return reading.verified
        return annotation.status.finished or (self._include_unfinished and annotation.has_verdict)

    def _split(self, item: str, reading: DatasetItem) -> str:
        if not self._layout.by_split:
            return ""
        split = self._splits.get(item) or split_of(item, reading.annotation.attributes)
        if split is None or split not in (*SPLITS, EXCLUDED):
            text = tr("{item}: not in train, val or test. Split the dataset to place it.")
            raise SkyloupeError(text.format(item=item))
        return split

    def _refuse_clashes(self, names: Mapping[str, PurePosixPath]) -> None:
        sharing = defaultdict(list)
        for item, name in names.items():
            sharing[fold(str(name.with_suffix("")))].append(item)
        for items in (each for each in sharing.values() if len(each) > 1):
            seen: dict[str, str] = {}
            for item in items:
                with suppress(SkyloupeError):  # reported in its turn
                    if self._is_wanted(reading := self._dataset.read(item)):
                        seen[item] = self._split(item, reading)
            if len(set(seen.values())) < len(seen):
                text = tr("{items} would get masks of the same name. Rename one.")
                raise SkyloupeError(text.format(items=joined_by_and(seen)))

    def _add(self, item: str, name: PurePosixPath) -> None:
        result, reading = self._result, self._dataset.read(item)
        annotation = reading.annotation
        self._remarks.take(item, reading)
        self._remarks.skipped += Counter(
            {_BOXES: len(annotation.boxes), PROPOSALS: len(annotation.proposals)}
        )
        if not (reading.image and self._is_wanted(reading)):
            if reading.image and annotation.status.finished and result.unverified is not None:
                result.unverified.append(item)
            else:
                result.unfinished.append(item)
            return
        if (split := self._split(item, reading)) == EXCLUDED:
            result.excluded.append(item)
            return
        picture = self._picture(item, reading)
        shapes = [Shape(each.class_name, each.mask) for each in annotation.instances]
        attributes = {**annotation.attributes, **({SPLIT: split} if split else {})}
        labels = ImageLabels(reading.image.frame, shapes, attributes=attributes)
        if self._new_version:
            exported_as = self._new_version.add(item, picture, annotation, labels.frame)
        else:
            self._output_folder(split).add(item, name, picture, labels)
            exported_as = str(split / name)
        result.exported.append(item)
        if picture:
            self._note_tags(item, picture)
        if result.unverified is not None:
            (result.verified if reading.verified else result.unverified).append(item)
        if self._changes:
            self._changes.compare(item, exported_as, annotation)
        self._surveys[str(split / name)] = replace(
            survey_item(item, reading), attributes=attributes
        )
        result.missing.extend([item] * (picture is None))
        if self._layout.to is FormatName.ISAT and labels.mask.area < sum(
            x.mask.area for x in shapes
        ):
            self._remarks.add(
                item, tr("ISAT gives a pixel to one object, so overlaps went to the smaller")
            )

    def _output_folder(self, split: str) -> OutputFolder:
        if split not in self._output_folders:
            folder = OutputFolder(self._folder / split, self._layout, self._classes)
            self._output_folders[split] = folder
        return self._output_folders[split]

    def _note_tags(self, item: str, picture: Path) -> None:
        if is_turned := not self._new_version and Orientation.of(picture).is_turned:
            self._remarks.add(item, tr("Turned by EXIF, and so saved upright as PNG"))
        if has_position(picture):
            self._result.located.append(item)
        with open_image(picture) as image:
            if (is_turned or self._layout.tile) and radiometric_segments(image):
                self._remarks.add(
                    item, tr("Its temperatures were dropped, as PNG cannot hold them")
                )

    def _picture(self, item: str, reading: DatasetItem) -> Path | None:
        path, image = self._dataset.path_of(item), reading.image
        assert image
        if reading.embedded:
            (path := self._folder / f"embedded{path.suffix}").write_bytes(reading.embedded)
        elif not (image.sha256 or path.is_file()):
            return None  # an image that we have never seen is missing, and not lost
        check_unresized(path, image.frame)
        return path


def _nothing_exported(dataset: Dataset, result: ExportResult) -> SkyloupeError:
    if result.verified_only and not result.failed:
        text = tr(
            "{source}: no image is verified ({count:,} finished). Verify some in the window, or "
            "export without --verified-only."
        )
        return SkyloupeError(text.format(source=dataset.source, count=len(result.left_unverified)))
    if result.failed:
        return SkyloupeError(listed(tr("Nothing was exported."), list(result.failed.values()), 20))
    masks = (dataset.read(item).annotation.instances for item in result.unfinished)
    if (boxes := result.skipped.get(_BOXES)) and not any(masks):
        message = tr(
            "{source}: has only boxes ({boxes:,}), and no masks. Let SAM outline them: with --sam, "
            "or in the window."
        )
        return SkyloupeError(message.format(source=dataset.source, boxes=boxes))
    message = tr(
        "{source}: no image is finished. Mark some as done, or export those in progress too "
        "(--include-unfinished)."
    )
    return SkyloupeError(message.format(source=dataset.source))
