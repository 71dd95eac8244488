"""An annotator's masks, or a project's dataset, as a layer."""

from abc import abstractmethod
from contextlib import suppress
from functools import cached_property

from skyloupe.core import edits
from skyloupe.core.annotation import Status
from skyloupe.core.errors import SkyloupeError, UnfinishedError
from skyloupe.core.translation import tr
from skyloupe.features.comparison.layers import Layer, LayerMask
from skyloupe.project.annotators import same_annotator
from skyloupe.project.assignments import Assignments
from skyloupe.project.dataset_rule import DatasetRule, changed_image, fits_picture
from skyloupe.project.project import Project
from skyloupe.project.project_dataset import ProjectDataset
from skyloupe.project.records import AnnotationRecord
from skyloupe.project.store import VERIFIED


class ProjectLayer(Layer):
    """Masks that a project holds."""

    def __init__(self, project: Project, name: str, source: str, entries: list[str]) -> None:
        super().__init__(name, source, entries, project.store.media)
        self.project = project

    @abstractmethod
    def _record(self, entry: str) -> AnnotationRecord | None: ...

    def _counts_as_boxes(self, record: AnnotationRecord) -> bool:
        """Whether an image counts though unfinished, as one with only boxes always is.

        Where other images have masks, its boxes are work that has yet to be outlined.
        """
        return bool(record.boxes) and not record.instances and not self._has_masks

    @cached_property
    def _has_masks(self) -> bool:
        for entry in self.entries:
            with suppress(SkyloupeError):  # reported when it is compared
                if (record := self._record(entry)) and record.instances:
                    return True
        return False

    def _layer_mask(self, entry: str, annotator: str, record: AnnotationRecord) -> LayerMask:
        annotation = record.to_annotation()
        if annotation.boxes and annotation.status.was_finished:
            remark = tr("Finished without its boxes, which do not count")
            self.warnings.add(self.place(entry), remark)
            annotation = edits.drop_boxes(annotation)
        path = self.project.store.annotation_file(annotator, entry).path
        linked = self.project.labels_behind(annotator, entry, record.image.frame)
        if not linked.image:  # the remarks on an unedited file are about importing it
            for remark in linked.remarks:
                self.warnings.add(entry, remark)
        return LayerMask.of(path, record.image.frame, annotation, linked.ignored)


class AnnotatorLayer(ProjectLayer):
    """One annotator's finished images, or the verifier's."""

    def __init__(self, project: Project) -> None:
        name = "verified" if project.annotator == VERIFIED else project.annotator
        super().__init__(project, name, name, project.items)

    def read(self, entry: str) -> LayerMask:
        record = self._record(entry)
        status = record.status if record else Status.TODO
        # An image that was sent back still counts. Leaving it out would raise the scores.
        is_finished = status.finished if self.project.annotator == VERIFIED else status.was_finished
        if not (record and (is_finished or self._counts_as_boxes(record))):
            text = tr("{entry}: not finished by {annotator} ({status})")
            raise UnfinishedError(
                text.format(entry=entry, annotator=self.name, status=status.describe())
            )
        return self._layer_mask(entry, self.project.annotator, record)

    def is_left_to_others(self, entry: str) -> bool:
        """Whether an image is assigned, but neither an assignment nor an audit is this one's."""
        name = self.project.annotator
        if name == VERIFIED or entry in self._audited:
            return False
        assignees = self._assignments.of(entry)
        return bool(assignees) and not any(same_annotator(x, name) for x in assignees)

    def _record(self, entry: str) -> AnnotationRecord | None:
        store, annotator = self.project.store, self.project.annotator
        record = store.annotation_file(annotator, entry).read()
        if record and not fits_picture(store, entry, record):
            raise changed_image(entry)
        if record and annotator == VERIFIED and record.status.finished:
            return self._verified.select(entry).record  # which refuses outdated verdicts
        return record

    @cached_property
    def _assignments(self) -> Assignments:
        return Assignments(self.project.store, self.project.flights.read())

    @cached_property
    def _audited(self) -> set[str]:
        return {
            item
            for audit in self.project.store.audits()[0]
            if any(same_annotator(x, self.name) for x in (audit.annotator, audit.auditor))
            for item in audit.items
        }

    @cached_property
    def _verified(self) -> DatasetRule:
        return DatasetRule(self.project.store, VERIFIED)


class DatasetLayer(ProjectLayer):
    """A project's dataset, as an export would hold it."""

    def __init__(self, dataset: ProjectDataset) -> None:
        self.rule = dataset.rule
        name = dataset.sole_annotator or dataset.media.name
        super().__init__(dataset.project, name, str(dataset.media), dataset.items)

    def read(self, entry: str) -> LayerMask:
        chosen = self.rule.select(entry)
        record = chosen.record
        status = record.status if record else Status.TODO
        if not (record and chosen.annotator and (status.finished or self._counts_as_boxes(record))):
            text = tr("{entry}: not finished in {dataset} ({status})")
            raise UnfinishedError(
                text.format(entry=entry, dataset=self.name, status=status.describe())
            )
        for remark in chosen.remarks:
            self.warnings.add(entry, remark)
        return self._layer_mask(entry, chosen.annotator, record)

    def _record(self, entry: str) -> AnnotationRecord | None:
        return self.rule.select(entry).record
