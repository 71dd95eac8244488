"""How far each image has come on its way from the annotator to the verified set."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from skyloupe.core.annotation import Annotation
from skyloupe.core.verdict import Verdict
from skyloupe.media.picture import Fingerprint
from skyloupe.project.aliases import Aliases
from skyloupe.project.annotators import annotator_id
from skyloupe.project.dataset_rule import (
    DatasetRule,
    HeldBackError,
    HoldReason,
    Selection,
    fits_picture,
)
from skyloupe.project.records import AnnotationRecord
from skyloupe.project.store import VERIFIED, Store
from skyloupe.project.verdicts import (
    former_digests,
    masks_digest,
    send_backs_of,
    sent_back_to,
)


class Stage(StrEnum):
    UNFINISHED = "unfinished"
    FINISHED = "finished"  # and waiting for the verifier, also after a correction
    DIFFERING = "differing"  # passes, between which the verifier must choose
    SENT_BACK = "sent back"  # and not finished again yet
    OUTDATED = "outdated"  # verified, and changed by an annotator since
    VERIFIED = "verified"

    @property
    def needs_verdict(self) -> bool:
        return self in (Stage.FINISHED, Stage.DIFFERING, Stage.OUTDATED)


@dataclass(frozen=True, slots=True)
class ImageState:
    """An image's stage, with the pass that the verifier judges and the verdicts so far."""

    item: str
    stage: Stage
    annotator: str | None = None  # of `first`. None if there is no pass, or if passes differ
    first: Annotation = field(default_factory=Annotation)
    verified: Annotation = field(default_factory=Annotation)
    image: Fingerprint | None = None
    digests: Mapping[str, str] = field(default_factory=dict)  # for `Verdict.passes`
    aliases: Aliases = field(default_factory=Aliases, compare=False)

    @property
    def send_backs(self) -> list[Verdict]:
        return send_backs_of(self.verified)

    @property
    def is_changed_by_verifier(self) -> bool:
        """Whether it is verified with masks that no annotator had drawn so."""
        if self.stage is not Stage.VERIFIED:
            return False
        verdicts = self.verified.verdicts
        seen = (verdicts and verdicts[-1].passes) or self.digests
        return set(seen.values()).isdisjoint(former_digests(self.verified.instances, self.aliases))


class StageReader:
    """Reads the images' states, from any thread. It keeps the lists of people and audits."""

    def __init__(self, store: Store) -> None:
        self._store, self._rule = store, DatasetRule(store, use_verified=False)
        self._team = store.annotators()
        self._audits = [(audit, frozenset(audit.items)) for audit in store.audits()[0]]

    def items_with_work(self) -> set[str]:
        """The images that have a file. All others are unfinished, and need not be read."""
        return {x for name in (*self._team, VERIFIED) for x in self._store.annotated_items(name)}

    def read(self, item: str) -> ImageState:
        """Decodes no picture. Raises for a damaged file, or a picture that has changed."""
        record = self._store.annotation_file(VERIFIED, item).read()
        fits = record and fits_picture(self._store, item, record)
        verified = record.to_annotation() if record and fits else Annotation()
        blind, handed_in = self._auditors(item)
        records = self._rule.records_of(item)
        all_passes = {name: each.to_annotation() for name, each in records.items()}
        passes = {x: y for x, y in all_passes.items() if annotator_id(x) not in blind}
        digests = {
            annotator_id(name): masks_digest(each.instances)
            for name, each in passes.items()
            if each.status.was_finished
        }
        chosen = self._select(item, records)
        first = passes.get(chosen.annotator or "") if chosen else None
        if chosen and chosen.annotator and first:
            key = annotator_id(chosen.annotator)
            own = digests[key] = digests.get(key) or masks_digest(first.instances)
            if first.status.finished and any(digests.get(x, own) != own for x in handed_in):
                chosen = None
        if verified.status.finished:
            is_outdated = self._rule.changed_since(item, verified, all_passes)
            stage = Stage.OUTDATED if is_outdated else Stage.VERIFIED
        elif sent_back_to(verified, passes):
            stage = Stage.SENT_BACK
        elif chosen is None:
            stage = Stage.DIFFERING
        else:
            stage = Stage.FINISHED if first and first.status.finished else Stage.UNFINISHED
        state = ImageState(
            item, stage, verified=verified, digests=digests, aliases=self._store.aliases
        )
        if chosen and chosen.record and first:
            return replace(
                state, annotator=chosen.annotator, first=first, image=chosen.record.image
            )
        return state

    def _select(self, item: str, records: Mapping[str, AnnotationRecord]) -> Selection | None:
        """The pass that the dataset would use. None if finished passes differ."""
        try:
            return self._rule.select_pass(item, records)
        except HeldBackError as problem:
            if problem.reason is HoldReason.DIFFERING_PASSES:
                return None
            raise

    def _auditors(self, item: str) -> tuple[set[str], set[str]]:
        """The ids of the image's auditors: those still at work, and those who have handed in."""
        audits = [audit for audit, items in self._audits if item in items]
        blind = {annotator_id(audit.auditor) for audit in audits if not audit.closed}
        return blind, {annotator_id(audit.auditor) for audit in audits} - blind
