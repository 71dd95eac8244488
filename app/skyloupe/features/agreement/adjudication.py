"""A verifier's work on a project: giving verdicts, saving them, and undoing them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from skyloupe.core.annotation import Annotation, Status, now
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.history import AnnotationHistory, History
from skyloupe.core.translation import tr
from skyloupe.core.verdict import Verdict, VerdictChoice, in_force
from skyloupe.core.wording import joined_by_and
from skyloupe.features.agreement.audit_passes import freeze_before_review, readable_record
from skyloupe.features.agreement.cases import Case
from skyloupe.features.agreement.results import Agreement, ComparedImage
from skyloupe.features.agreement.verdicts import (
    ReviewStatus,
    apply_verdict,
    open_cases,
    redrawing_draft,
)
from skyloupe.features.agreement.verification import mark_sent_back
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.project_layers import AnnotatorLayer
from skyloupe.features.comparison.rows import Row
from skyloupe.media.picture import Fingerprint
from skyloupe.project.annotators import annotator_id
from skyloupe.project.dataset_rule import DatasetRule
from skyloupe.project.document import Document
from skyloupe.project.project import Project
from skyloupe.project.store import VERIFIED, Store
from skyloupe.project.verdicts import masks_digest, readable_passes, send_backs_of, sent_back_to

_LABEL = "verdict"


@dataclass(frozen=True, slots=True)
class _Step:
    document: Document
    expected: tuple[Verdict, ...]  # the step is refused if the file's verdicts differ from these
    target: Annotation
    recipients: list[str]  # to whom the image was sent back at that point


class Adjudication(History[_Step]):
    """The verdicts that the project's annotator gives as verifier. No annotator's mask changes."""

    def __init__(self, project: Project) -> None:
        super().__init__()
        self.project = project
        self._verified = project.as_annotator(VERIFIED)
        self._draft = Annotation()

    def document(self, item: str, image: Fingerprint) -> Document:
        return self._verified.document(item, image)

    def review_status(self, document: Document, image: ComparedImage) -> ReviewStatus:
        rule = DatasetRule(self.project.store, use_verified=False)
        return _review_status(rule, self.project.store, document.item, document.annotation, image)

    def can_send_back_to(self, layer: Layer) -> bool:
        if not isinstance(layer, AnnotatorLayer):
            return False
        return layer.project.store is self.project.store and layer.project.annotator != VERIFIED

    def give(
        self,
        document: Document,
        cases: Sequence[Case],
        choice: VerdictChoice,
        layers: Sequence[Layer],
        *,
        case: Case | None = None,
        note: str = "",
        place: Box | None = None,
    ) -> None:
        """Gives a verdict on one `case` or, without one, on the whole image."""
        before = document.annotation
        if case is None:
            judged = list(cases)
        elif choice is VerdictChoice.WITHDRAW:
            judged = [case]
        else:
            judged = _with_undisputed(case, before, cases)
        verdict = Verdict(
            choice=choice,
            annotators=tuple(layer.author for layer in layers),
            cases=tuple(each.key for each in judged),
            whole_image=case is None,
            verifier=self.project.annotator,
            time=now(),
            note=note,
            passes=self._pass_digests(document.item, cases),
            place=place,
        )
        if choice is VerdictChoice.SEND_BACK:
            freeze_before_review(self.project.store, document.item)
        after = apply_verdict(before, verdict, cases, layers)
        self.push(_LABEL, _Step(document, after.verdicts, before, self._recipients(document)))
        recipients = verdict.annotators if choice is VerdictChoice.SEND_BACK else ()
        self._save(document, after, recipients)

    def begin_redrawing(self, document: Document, cases: Sequence[Case], case: Case | None) -> None:
        before, recipients = document.annotation, self._recipients(document)
        self._undo.append((_LABEL, _Step(document, before.verdicts, before, recipients)))
        drawn = _with_undisputed(case, before, cases) if case else cases
        self._save(document, redrawing_draft(before, drawn, cases), recipients)
        self._draft = document.annotation

    def end_redrawing(self, document: Document, cases: Sequence[Case], case: Case | None) -> bool:
        """Whether it was finished, which makes it a verdict. An unchanged draft is undone."""
        drawn = document.annotation
        if drawn.status.finished:
            _, start = self._undo.pop()
            self.give(document, cases, VerdictChoice.REDRAW, [], case=case)
            self._undo[-1] = _LABEL, replace(start, expected=document.annotation.verdicts)
        elif drawn == self._draft:
            _, start = self._undo.pop()
            self._save(document, start.target, start.recipients)
        return drawn.status.finished

    def _make(self, change: _Step) -> _Step:
        document = change.document
        document.refresh()
        current, recipients = document.annotation, self._recipients(document)
        if current.verdicts != change.expected:
            text = tr("{item}: someone has given another verdict on it since.")
            raise SkyloupeError(text.format(item=document.item))
        restored = replace(change.target, attributes=current.attributes)
        self._save(document, restored, change.recipients)
        return _Step(document, change.target.verdicts, current, recipients)

    def _pass_digests(self, item: str, cases: Sequence[Case]) -> dict[str, str]:
        """A digest of each annotator's masks. It uses those on screen, as files may be newer."""
        store = self.project.store
        stored = readable_passes(store, store.annotators(), item)
        digests = {annotator_id(name): masks_digest(x.instances) for name, x in stored.items()}
        for layer in filter(self.can_send_back_to, cases[0].instances if cases else ()):
            shown = (x for case in cases for x in case.instances[layer])
            digests[annotator_id(layer.author)] = masks_digest(shown)
        return digests

    def _recipients(self, document: Document) -> list[str]:
        return _sent_back_to(self.project.store, document.item, document.annotation)

    def _save(self, document: Document, annotation: Annotation, recipients: Sequence[str]) -> None:
        """Saves the verified annotation, and sets or clears the annotators' "sent back" status."""
        changes = dict.fromkeys(self._recipients(document), False) | dict.fromkeys(recipients, True)
        default = self.project.store.classes[0]
        classed = (replace(x, class_name=x.class_name or default) for x in annotation.instances)
        document.apply("verdict", replace(annotation, instances=tuple(classed)))
        document.history = AnnotationHistory(document.annotation)  # strokes must not undo it
        for name, sent in changes.items():
            theirs = self.project.as_annotator(name).document(document.item, document.image)
            theirs.apply("verdict", mark_sent_back(theirs.annotation, sent=sent))


def _with_undisputed(case: Case, verified: Annotation, cases: Sequence[Case]) -> list[Case]:
    """The case, and the open ones on which all agree. Those need no verdict of their own."""
    return [case, *(x for x in open_cases(verified, cases) if not (x.disputed or x is case))]


def item_of(row: Row, project: Project) -> str | None:
    """The row's image in the project, or None. A verdict can be kept only for such an image."""
    media = project.store.media
    if row.picture and row.picture.is_relative_to(media):
        return row.picture.relative_to(media).as_posix()
    return None


def read_verdicts(
    result: Agreement, project: Project | None
) -> dict[ComparedImage, tuple[ReviewStatus, Sequence[Verdict]]]:
    """The review status of each compared image, and its verdicts so far."""
    found: dict[ComparedImage, tuple[ReviewStatus, Sequence[Verdict]]] = {}
    judged = set(project.store.annotated_items(VERIFIED)) if project else set()
    rule = DatasetRule(project.store, use_verified=False) if project and judged else None
    for image in (image for image in result.images if image.pairs):
        found[image] = ReviewStatus.OPEN if image.disputes else ReviewStatus.AGREED, ()
        if project and rule and (item := item_of(image.row, project)) in judged:
            # A damaged file is reported when its image is opened, and by export.
            with suppress(SkyloupeError):
                if record := project.store.annotation_file(VERIFIED, item).read():
                    verified = record.to_annotation()
                    status = _review_status(rule, project.store, item, verified, image)
                    found[image] = status, verified.verdicts
    return found


def describe_verdict(verdict: Verdict) -> str:
    text = {
        VerdictChoice.TAKE: tr("{verifier} took the masks of {names}"),
        VerdictChoice.UNION: tr("{verifier} took the union"),
        VerdictChoice.INTERSECTION: tr("{verifier} took the intersection"),
        VerdictChoice.MAJORITY: tr("{verifier} took the majority"),
        VerdictChoice.REDRAW: tr("{verifier} redrew it"),
        VerdictChoice.SEND_BACK: tr("{verifier} sent it back to {names}"),
        VerdictChoice.WITHDRAW: tr("{verifier} withdrew the verdict"),
    }[verdict.choice]
    what = text.format(verifier=verdict.verifier, names=joined_by_and(verdict.annotators))
    return tr("{verdict}: {note}").format(verdict=what, note=verdict.note) if verdict.note else what


def note_for_annotator(project: Project, item: str) -> str | None:
    """The notice about an image's verdicts for an annotator who opens it, if there is one."""
    if project.blind_audit or project.annotator == VERIFIED:
        return None
    try:
        record = project.store.annotation_file(VERIFIED, item).read()
    except SkyloupeError as problem:
        return str(problem)
    if record and record.status.finished:
        text = tr("{item} has verified masks. If you change yours, it goes back to the verifier.")
        return text.format(item=item)
    return "\n".join(map(describe_verdict, waiting_send_backs(project, item))) or None


def waiting_send_backs(project: Project, item: str) -> list[Verdict]:
    """The send-backs of an image that wait for the project's annotator. None reach a blind pass."""
    store, name = project.store, project.annotator
    if project.blind_audit or not (record := readable_record(store, VERIFIED, item)):
        return []
    own = readable_record(store, name, item)
    return send_backs_of(record.to_annotation(), name) if own and not own.status.finished else []


def _review_status(
    rule: DatasetRule, store: Store, item: str, verified: Annotation, image: ComparedImage
) -> ReviewStatus:
    if verified.status.finished:
        all_judged = image.disputes <= in_force(verified.verdicts).keys()
        is_current = not rule.changed_since(item, verified)
        return ReviewStatus.VERIFIED if all_judged and is_current else ReviewStatus.OUTDATED
    if verified.status is Status.SENT_BACK:
        names = _sent_back_to(store, item, verified)
        is_waiting = any(layer.author in names for layer in image.row.entries)
        return ReviewStatus.SENT_BACK if is_waiting else ReviewStatus.OPEN
    if verified.status is Status.IN_PROGRESS:
        return ReviewStatus.BEGUN
    return ReviewStatus.OPEN if image.disputes else ReviewStatus.AGREED


def _sent_back_to(store: Store, item: str, verified: Annotation) -> list[str]:
    names = dict.fromkeys(name for x in send_backs_of(verified) for name in x.annotators)
    return sent_back_to(verified, readable_passes(store, names, item))
