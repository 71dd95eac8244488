"""The one rule for which masks make up a project's dataset.

For each image they are the verified masks, else the assignee's or the only finished pass, else the
imported ones. Export, statistics, splits, scoring and training all go by it.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import msgspec

from skyloupe.core.annotation import Annotation, Status
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr, translatable
from skyloupe.core.wording import joined
from skyloupe.media.folders import natural_order
from skyloupe.project.annotators import annotator_id
from skyloupe.project.assignments import Assignments, read_assignments
from skyloupe.project.flight_index import FlightIndex
from skyloupe.project.records import AnnotationRecord
from skyloupe.project.store import VERIFIED, Store
from skyloupe.project.verdicts import changed_since, masks_digest, readable_passes


class HoldReason(StrEnum):
    CHANGED_IMAGE = translatable("changed image")
    DIFFERING_PASSES = translatable("differing passes")
    OUTDATED_VERDICT = translatable("outdated verdict")


class HeldBackError(SkyloupeError):
    """An image is kept out of the dataset until somebody decides which masks are right."""

    def __init__(self, message: str, reason: HoldReason = HoldReason.CHANGED_IMAGE) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True, slots=True)
class Selection:
    """The record that stands for an image. It may be unfinished, and is None if there is none."""

    record: AnnotationRecord | None = None
    annotator: str | None = None
    remarks: tuple[str, ...] = ()


class DatasetRule:
    """Selects each image's masks, from any thread. With an `annotator`, others are left out."""

    def __init__(
        self, store: Store, annotator: str | None = None, *, use_verified: bool = True
    ) -> None:
        annotator = annotator and store.aliases.annotator(annotator)
        self.store, self.annotator = store, annotator
        self._team = store.annotators()
        self._names = self._team if annotator is None else [annotator] * (annotator != VERIFIED)
        is_used = use_verified or annotator == VERIFIED
        self._judged = frozenset(store.annotated_items(VERIFIED) if is_used else ())
        self._audited: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for audit in store.audits()[0]:
            for item in audit.items:
                self._audited[item].append(
                    (annotator_id(audit.annotator), annotator_id(audit.auditor))
                )

    def items(self, known: list[str]) -> list[str]:
        """The `known` images, and then those that have work and no file."""
        annotated = (self.store.annotated_items(name) for name in self._names)
        return known + sorted(self._judged.union(*annotated).difference(known), key=natural_order)

    def select(self, item: str) -> Selection:
        """Selects an image's record. Raises `HeldBackError` if somebody must decide first."""
        verified = self._read(VERIFIED, item) if item in self._judged else None
        remarks: tuple[str, ...] = ()
        if verified and verified.status.finished and self._fits(item, verified):
            if not (newer := self.changed_since(item, verified.to_annotation())):
                return Selection(verified, VERIFIED)
            if self.annotator not in newer:
                text = tr(
                    "{item}: changed by {names} after its verdict. Judge it again in the "
                    "Verify tab."
                )
                message = text.format(item=item, names=joined(newer))
                raise HeldBackError(message, HoldReason.OUTDATED_VERDICT)
            remarks = (tr("Changed after its verdict, so the annotator's own masks are used"),)
        elif verified and verified.status is Status.IN_PROGRESS:
            remarks = (tr("Its verdicts are not complete, so they are not used"),)
        chosen = self.select_pass(item, self.records_of(item))
        if verified and verified.status.finished and not chosen.record:
            raise changed_image(item)
        return Selection(chosen.record, chosen.annotator, remarks + chosen.remarks)

    def changed_since(
        self, item: str, verified: Annotation, passes: Mapping[str, Annotation] | None = None
    ) -> list[str]:
        """The annotators who have changed their masks of an image since its verdicts."""
        passes = readable_passes(self.store, self._team, item) if passes is None else passes
        seen = (verified.verdicts and verified.verdicts[-1].passes) or {}
        # An audit that came later checks the annotator, and not the verifier.
        later = {x for _, x in self._audited.get(item, ()) if seen and x not in seen}
        passes = {x: y for x, y in passes.items() if annotator_id(x) not in later}
        return changed_since(verified, passes, self.store.aliases)

    def records_of(self, item: str) -> dict[str, AnnotationRecord]:
        """Each annotator's work on an image. Raises for a damaged file."""
        return {name: record for name in self._names if (record := self._read(name, item))}

    def select_pass(self, item: str, found: Mapping[str, AnnotationRecord]) -> Selection:
        """Selects among the annotators' records, whatever the verifier has said."""
        ids = set(map(annotator_id, found))
        auditors = {second for first, second in self._audited.get(item, ()) if first in ids}
        first_passes = {x: y for x, y in found.items() if annotator_id(x) not in auditors} or found
        marked = {x: y for x, y in first_passes.items() if y.status.finished or y.instances}
        if not marked:
            boxed = [
                x for x, y in first_passes.items() if y.boxes and not self._is_imported(x, item)
            ]
            name = next(iter(boxed or first_passes), None)
            if len(boxed) > 1:  # no annotator is named, so that neither's boxes serve as a truth
                return Selection(first_passes[boxed[0]])
            return Selection(first_passes[name], name) if name else Selection()
        fitting = {x: y for x, y in marked.items() if self._fits(item, y)}
        finished = {x: y for x, y in fitting.items() if y.status.finished}
        if not finished and len(fitting) < len(marked):
            raise changed_image(item)
        own = {x: y for x, y in finished.items() if not self._is_imported(x, item)}
        assigned = self._of_assignees(item, own) if len(own) > 1 else {}
        candidates = assigned or own or finished or fitting
        name, record = next(iter(candidates.items()))
        if _differ(list(candidates.values())):
            if finished:
                text = tr(
                    "{item}: finished with different masks by {names}. Give a verdict in the "
                    "Agreement tab, or take only one annotator's work."
                )
                message = text.format(item=item, names=joined(candidates))
                raise HeldBackError(message, HoldReason.DIFFERING_PASSES)
            blank = msgspec.structs.replace(record, instances=[])
            remark = tr("Begun by several annotators, and left out until one finishes it")
            return Selection(blank, None, (remark,))
        audited = [y for x, y in found.items() if x not in first_passes and y.status.finished]
        if finished and _differ([record, *audited]):
            remark = tr(
                "Differs from the auditor's pass, so the first pass is used until you give a "
                "verdict in the Agreement tab"
            )
            return Selection(record, name, (remark,))
        if _differ(list(own.values())):
            remark = tr("Also finished by somebody else, and the assignee's pass is used")
            return Selection(record, name, (remark,))
        return Selection(record, name)

    def _of_assignees(
        self, item: str, passes: dict[str, AnnotationRecord]
    ) -> dict[str, AnnotationRecord]:
        if self._assignments.problems:  # the damaged file may name another assignee
            return {}
        assignees = set(map(annotator_id, self._assignments.of(item)))
        return {x: y for x, y in passes.items() if annotator_id(x) in assignees}

    @cached_property
    def _assignments(self) -> Assignments:
        """Read at the first need, since the flights take every image's header."""
        is_shared = any(read_assignments(self.store))
        images = list(self.store.linker.links.states) if is_shared else []
        return Assignments(self.store, FlightIndex(self.store, images).read())

    def _read(self, annotator: str, item: str) -> AnnotationRecord | None:
        return self.store.annotation_file(annotator, item).read()

    def _is_imported(self, annotator: str, item: str) -> bool:
        """Whether another tool's file stands in for the annotator's."""
        return not self.store.annotation_file(annotator, item).path.exists()

    def _fits(self, item: str, record: AnnotationRecord) -> bool:
        return fits_picture(self.store, item, record)


def fits_picture(store: Store, item: str, record: AnnotationRecord) -> bool:
    """Whether the picture is the one that was annotated. A missing one is another fault."""
    if record.image.sha256 and record.image.sha256 == store.linker.hash_of(item):
        return True
    path = store.media / item
    return not path.is_file() or record.image.matches_file(path)


def changed_image(item: str) -> HeldBackError:
    text = tr(
        "{item}: the picture has changed since it was annotated. Open it in the window, and "
        "confirm its masks or start again."
    )
    return HeldBackError(text.format(item=item))


def _differ(records: list[AnnotationRecord]) -> bool:
    if len(records) < 2:
        return False
    return len({masks_digest(each.to_annotation().instances) for each in records}) > 1
