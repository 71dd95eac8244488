"""Verdicts on a single pass, as functions from an image's state to its verified annotation."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial

from skyloupe.core import edits
from skyloupe.core.annotation import Annotation, Instance, Status, now
from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.core.verdict import Verdict, VerdictChoice, case_key, in_force, open_send_backs
from skyloupe.features.agreement.audit_passes import freeze_before_review
from skyloupe.features.agreement.review_entries import (
    WHOLE_IMAGE,
    Entry,
    EntryState,
    entries_of,
    is_same_mark,
    place_entries,
)
from skyloupe.project.change_sets import ItemEdit
from skyloupe.project.stages import ImageState
from skyloupe.project.store import VERIFIED, Store
from skyloupe.project.verdicts import send_backs_of

Decision = Callable[[ImageState], Annotation]


def approve(state: ImageState, verifier: str, keys: Collection[str]) -> Annotation:
    """Takes the annotator's word on those of these entries that have no verdict yet."""
    entries = [x for x in entries_of(state) if x.key in keys and x.state.is_undecided]
    if not entries:
        return state.verified
    taken = [each.instance for each in entries if each.instance]
    verified = _with_instances(state, [x for each in entries for x in each.earlier], taken)
    verdict = _verdict(state, verifier, VerdictChoice.TAKE, (each.key for each in entries))
    return _recorded(state, verified, verdict, entries)


def working_masks(state: ImageState) -> tuple[Instance, ...]:
    """The masks that the image would have if all that is open were approved."""
    return tuple(each.instance for each in place_entries(state) if each.instance)


def boxes_of(state: ImageState) -> tuple[Instance, ...]:
    """The instances that are only a box. No verdict is about them, but none may lose them."""
    verified = state.verified
    return verified.boxes if verified.verdicts or verified.boxes else state.first.boxes


def correct(state: ImageState, verifier: str, masks: Sequence[Instance]) -> Annotation:
    """Records how `masks` differ from the `working_masks`. Those that do not get no verdict."""
    entries = [(x, x.instance) for x in place_entries(state) if x.instance]
    known = {old.id for _, old in entries}
    kept, new = {x.id: x for x in masks}, [x for x in masks if x.id not in known]
    changed, dropped, put = [], list[Instance](), []
    for entry, old in entries:
        fixed = kept.get(old.id)
        if not fixed and (redrawn := next((x for x in new if x.mask & old.mask), None)):
            new.remove(redrawn)  # deleted and drawn again, so it is still the same person
            fixed = replace(redrawn, id=old.id, track=redrawn.track or old.track)
        if not (fixed and is_same_mark(fixed, old) and fixed.track == old.track):
            changed.append(entry)
            dropped += (old, *entry.earlier) if fixed else (old,)
            if fixed:
                put.append(replace(fixed, id=f"{entry.key}-0") if entry.original else fixed)
    if not (changed or new):
        return state.verified
    added = [replace(x, id=x.id.replace("-", "")) for x in new]  # a hyphen marks a pass's mask
    verified = _with_instances(state, dropped, put + added)
    keys = [*(x.key for x in changed), *(x.id for x in added)]
    verdict = _verdict(state, verifier, VerdictChoice.REDRAW, keys)
    return _recorded(state, verified, verdict, changed)


def delete(state: ImageState, verifier: str, keys: Collection[str]) -> Annotation:
    kept = [x.instance for x in place_entries(state) if x.instance and x.key not in keys]
    return correct(state, verifier, kept)


def send_back(state: ImageState, verifier: str, note: str, about: str | Box) -> Annotation:
    """Pins a note for the annotator to a place, or to the entry that has this key."""
    entries = [each for each in entries_of(state) if each.key == about]
    place = about if isinstance(about, Box) else next((x.place for x in entries), None)
    if place and all(each.state.is_correction for each in entries):
        entries, about = [], case_key([Mask.filling(place), Mask()])  # the verifier's mask stays
    verified = _with_instances(state, [x.instance for x in entries if x.instance], [])
    verdict = _verdict(state, verifier, VerdictChoice.SEND_BACK, [str(about)])
    return _recorded(state, verified, replace(verdict, note=note, place=place), entries)


def withdraw(state: ImageState, verifier: str, keys: Collection[str]) -> Annotation:
    """Takes back the verdicts on these entries, and with them any fix."""
    entries = [x for x in entries_of(state) if x.key in keys and x.state is not EntryState.OPEN]
    if not entries:
        return state.verified
    verified = _with_instances(state, [x.instance for x in entries if x.instance], [])
    verdict = _verdict(state, verifier, VerdictChoice.WITHDRAW, (each.key for each in entries))
    return _recorded(state, verified, verdict, entries)


def edits_for(store: Store, state: ImageState, decide: Decision) -> list[ItemEdit]:
    """The edits that save a decision. It is made on the pass that the verifier saw."""

    def change(verified: Annotation) -> Annotation:
        return decide(replace(state, verified=verified))

    statuses = status_edits(store, state, decide(state))
    return [ItemEdit(state.item, change, VERIFIED, state.image), *statuses]


def status_edits(store: Store, state: ImageState, verified: Annotation) -> list[ItemEdit]:
    """The edits that set or clear the annotators' "sent back", as the verdicts now require."""
    before, after = state.send_backs, send_backs_of(verified)
    sent = [name for each in after if each not in before for name in each.annotators]
    ended = [name for x in before for name in x.annotators if not send_backs_of(verified, name)]
    if sent:
        freeze_before_review(store, state.item)
    return [
        ItemEdit(state.item, partial(mark_sent_back, sent=is_sent), name, state.image)
        for name, is_sent in (dict.fromkeys(ended, False) | dict.fromkeys(sent, True)).items()
    ]


def mark_sent_back(annotation: Annotation, *, sent: bool) -> Annotation:
    """Sets or clears an annotator's "sent back". Work that they have begun again stays so."""
    if not annotation.status.was_finished:
        return annotation
    return replace(annotation, status=Status.SENT_BACK) if sent else edits.finish(annotation)


def _verdict(
    state: ImageState, verifier: str, choice: VerdictChoice, keys: Iterable[str]
) -> Verdict:
    cases = tuple(keys)
    return Verdict(
        choice=choice,
        annotators=(state.annotator or "",),
        cases=cases,
        whole_image=WHOLE_IMAGE in cases and choice is not VerdictChoice.SEND_BACK,
        verifier=verifier,
        time=now(),
        passes=dict(state.digests),
    )


def _with_instances(
    state: ImageState, dropped: Iterable[Instance], put: Sequence[Instance]
) -> Annotation:
    """The verified annotation with other instances, in the order of the pass."""
    ids = {each.id for each in (*dropped, *put)}
    instances = [*(x for x in state.verified.instances if x.id not in ids), *put]
    order = {f"{each.key}-0": number for number, each in enumerate(place_entries(state))}
    instances.sort(key=lambda each: order.get(each.id, len(order)))
    return replace(state.verified, instances=tuple(instances), boxes=boxes_of(state))


def _recorded(
    state: ImageState, verified: Annotation, verdict: Verdict, entries: Sequence[Entry]
) -> Annotation:
    """Adds a verdict, ends the earlier ones that it replaces, and sets the status."""
    lapsed = {x.id.partition("-")[0] for each in entries for x in each.earlier}
    lapsed |= {x for each in entries if each.send_back for x in each.send_back.cases}
    verdicts = verified.verdicts
    if cases := tuple(sorted(lapsed.difference(verdict.cases))):
        ending = _verdict(state, verdict.verifier, VerdictChoice.WITHDRAW, cases)
        verdicts += (replace(ending, whole_image=False),)
    verified = replace(verified, verdicts=(*verdicts, verdict), status=Status.IN_PROGRESS)
    if open_send_backs(verified.verdicts):
        return replace(verified, status=Status.SENT_BACK)
    if not (verified.instances or in_force(verified.verdicts)):
        return replace(verified, status=Status.TODO)
    is_open = any(x.state.is_undecided for x in place_entries(replace(state, verified=verified)))
    # Deleting the last mask does not say that nobody is there: the whole image must be approved.
    is_vouched_for = verified.instances or verdict.whole_image
    return edits.finish(verified) if is_vouched_for and not is_open else verified
