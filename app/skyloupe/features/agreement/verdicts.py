"""What a verdict does to an image's verified annotation."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from enum import StrEnum

from skyloupe.core import edits
from skyloupe.core.annotation import Annotation, Instance, Status, now
from skyloupe.core.mask import Mask, covered_by, union
from skyloupe.core.translation import translatable
from skyloupe.core.verdict import Verdict, VerdictChoice, in_force
from skyloupe.features.agreement.cases import Case
from skyloupe.features.comparison.layers import Layer


class ReviewStatus(StrEnum):
    """The state of an image in the review queue."""

    OPEN = translatable("open")
    BEGUN = translatable("begun")
    OUTDATED = translatable("outdated")  # verified, but on masks other than those now compared
    SENT_BACK = translatable("sent back")
    VERIFIED = translatable("verified")
    AGREED = translatable("identical")

    @property
    def needs_verdict(self) -> bool:
        return self in (ReviewStatus.OPEN, ReviewStatus.BEGUN, ReviewStatus.OUTDATED)


def apply_verdict(
    verified: Annotation, verdict: Verdict, cases: Sequence[Case], layers: Sequence[Layer]
) -> Annotation:
    """The annotation after a verdict. `cases` are all the image's; `layers` are those it names."""
    verdicts = (*verified.verdicts, verdict)
    choice = verdict.choice
    if choice is VerdictChoice.SEND_BACK:
        return replace(verified, verdicts=verdicts, status=Status.SENT_BACK)
    judged = [case for case in cases if case.key in verdict.cases]
    instances = list(verified.instances)
    if choice is not VerdictChoice.REDRAW:  # REDRAW only records what has been drawn
        instances = [] if verdict.whole_image else _instances_outside(verified, judged, cases)
    if choice not in (VerdictChoice.REDRAW, VerdictChoice.WITHDRAW):
        instances += [x for case in judged for x in _instances_for(choice, case, cases, layers)]
    changed = replace(verified, verdicts=verdicts, instances=tuple(instances))
    if choice is VerdictChoice.WITHDRAW and not (instances or in_force(verdicts)):
        return replace(changed, status=Status.TODO)
    if choice is VerdictChoice.WITHDRAW or open_cases(changed, cases):
        return replace(changed, status=Status.IN_PROGRESS)
    return edits.finish(changed)


def redrawing_draft(
    verified: Annotation, judged: Sequence[Case], cases: Sequence[Case]
) -> Annotation:
    """The start of a redrawing: the verified masks, and a first outline of each open case."""
    keys = {case.key for case in cases}
    first_outlines = (
        instance
        for case in open_cases(verified, judged)
        if not any(_belongs_to(each, case, keys) for each in verified.instances)
        for instance in _instances_for(VerdictChoice.REDRAW, case, cases, [])
    )
    instances = (*verified.instances, *first_outlines)
    return replace(verified, instances=instances, status=Status.IN_PROGRESS)


def added_by_verifier(verified: Annotation, cases: Sequence[Case]) -> list[Instance]:
    """The people whom no annotator marked."""
    return _instances_outside(verified, cases, cases)


def open_cases(verified: Annotation, cases: Sequence[Case]) -> list[Case]:
    decided = in_force(verified.verdicts)
    return [case for case in cases if case.key not in decided]


def _instances_outside(
    verified: Annotation, judged: Sequence[Case], cases: Sequence[Case]
) -> list[Instance]:
    keys = {case.key for case in cases}
    return [x for x in verified.instances if not any(_belongs_to(x, y, keys) for y in judged)]


def _belongs_to(instance: Instance, case: Case, keys: Collection[str]) -> bool:
    """Whether an instance is a case's: by its id or, if that names no current case, by overlap."""
    own_key = instance.id.partition("-")[0]
    return own_key == case.key if own_key in keys else bool(instance.mask & case.extent)


def _instances_for(
    choice: VerdictChoice, case: Case, cases: Sequence[Case], layers: Sequence[Layer]
) -> list[Instance]:
    first = next(drawn for drawn in case.instances.values() if drawn)
    if choice is VerdictChoice.TAKE:
        chosen = case.instances[layers[0]]
    elif choice is VerdictChoice.REDRAW or not case.disputed:
        chosen = first
    else:
        chosen = (replace(first[0], mask=_combined_mask(choice, case, cases), modified=now()),)
    return [replace(x, id=f"{case.key}-{index}") for index, x in enumerate(chosen) if x.mask]


def _combined_mask(choice: VerdictChoice, case: Case, cases: Sequence[Case]) -> Mask:
    """The union, majority or intersection. Pixels given to a neighbour also count as votes."""
    votes = [union(each.masks[layer] & case.extent for each in cases) for layer in case.masks]
    needed = {VerdictChoice.UNION: 1, VerdictChoice.MAJORITY: len(votes) // 2 + 1}
    return covered_by(votes, needed.get(choice, len(votes)))
