"""An image's single pass as a list of what the verifier must judge, and has judged."""

from collections import Counter
from dataclasses import dataclass, replace
from enum import StrEnum

from skyloupe.core.annotation import Instance
from skyloupe.core.box import Box
from skyloupe.core.verdict import Verdict, VerdictChoice, case_key, in_force
from skyloupe.metrics.masks import iou
from skyloupe.project.stages import ImageState, Stage

WHOLE_IMAGE = "image"  # the key of the entry that stands for all of an image

_SAME_PERSON_IOU = 0.3


class EntryState(StrEnum):
    OPEN = "open"
    SENT_BACK = "sent back"
    APPROVED = "approved"
    FIXED = "fixed"
    ADDED = "added"
    DELETED = "deleted"
    COMPARED = "compared"  # several passes, which are judged side by side

    @property
    def is_undecided(self) -> bool:
        return self in (EntryState.OPEN, EntryState.SENT_BACK)

    @property
    def is_correction(self) -> bool:
        return self in (EntryState.FIXED, EntryState.ADDED, EntryState.DELETED)


@dataclass(frozen=True, slots=True)
class Entry:
    """One mask, a place where one is lacking, or the whole image."""

    key: str  # the case that a verdict on it names
    state: EntryState
    place: Box | None = None
    instance: Instance | None = None  # what the verified set holds, or would hold if approved
    original: Instance | None = None  # the annotator's
    earlier: tuple[Instance, ...] = ()  # verified before the annotator's change
    send_back: Verdict | None = None


def entries_of(state: ImageState) -> list[Entry]:
    """Everything to show of an image. Without masks to judge, that is the whole image."""
    entries = place_entries(state)
    is_verified = state.stage is Stage.VERIFIED and state.verified.status.finished
    is_undecided = any(each.state.is_undecided for each in entries)
    if state.annotator is None or (is_verified and is_undecided):
        is_compared = state.stage is not Stage.UNFINISHED
        return [Entry(WHOLE_IMAGE, EntryState.COMPARED)] if is_compared else []
    if is_undecided or (is_verified and state.verified.instances):
        return entries
    if state.stage is not Stage.UNFINISHED:
        entries.append(Entry(WHOLE_IMAGE, EntryState.APPROVED if is_verified else EntryState.OPEN))
    return entries


def place_entries(state: ImageState) -> list[Entry]:
    """The pass's masks in their order, then the verifier's others, and then the other pins."""
    decided = in_force(state.verified.verdicts)
    others = {each.id: each for each in state.verified.instances}
    entries, seen = [], Counter[str]()
    for original in state.first.instances:
        seen[key := case_key([original.mask])] += 1
        key = case_key([original.mask] * seen[key])  # a mask may have been saved twice
        entries.append(_entry(key, original, decided.get(key), others.pop(f"{key}-0", None)))
    entries = [_with_earlier(x, others) if x.state is EntryState.OPEN else x for x in entries]
    for other in others.values():
        key, was_in_pass, _ = other.id.partition("-")
        if was_in_pass:  # the annotator has removed it since
            entries.append(Entry(key, EntryState.OPEN, other.box, earlier=(other,)))
        else:
            entries.append(Entry(key, EntryState.ADDED, other.box, other))
    for send_back in state.send_backs:
        _attach(send_back, entries, is_waiting=state.stage is Stage.SENT_BACK)
    return entries


def is_same_mark(first: Instance, second: Instance) -> bool:
    return (first.mask, first.class_name) == (second.mask, second.class_name)


def _entry(key: str, original: Instance, verdict: Verdict | None, own: Instance | None) -> Entry:
    if verdict and verdict.choice is VerdictChoice.REDRAW:
        state = EntryState.FIXED if own else EntryState.DELETED
        return Entry(key, state, (own or original).box, own, original)
    if verdict and own and is_same_mark(own, original):
        return Entry(key, EntryState.APPROVED, own.box, own, original)
    copy, earlier = replace(original, id=f"{key}-0"), (own,) if own else ()
    return Entry(key, EntryState.OPEN, original.box, copy, original, earlier)


def _with_earlier(entry: Entry, others: dict[str, Instance]) -> Entry:
    """Moves the verified masks of the same person from `others` to an open entry."""
    original = entry.original
    assert original
    same = [x for x in others.values() if (iou(x.mask, original.mask) or 0) >= _SAME_PERSON_IOU]
    earlier = tuple(others.pop(each.id) for each in same)
    if len(earlier) == 1 and is_same_mark(earlier[0], original):
        return replace(entry, state=EntryState.APPROVED, instance=earlier[0])
    return replace(entry, earlier=entry.earlier + earlier)


def _attach(send_back: Verdict, entries: list[Entry], *, is_waiting: bool) -> None:
    """Gives a send-back to its mask, or to the correction at its place, or an entry of its own."""
    state, place = EntryState.SENT_BACK if is_waiting else EntryState.OPEN, send_back.place
    free = [x for x in entries if x.state is EntryState.OPEN and not x.send_back]
    found = [x for x in free if x.key in send_back.cases]
    if place and not is_waiting:
        found += [x for x in free if x.place and x.place.overlap(place)]
    if found:
        entries[entries.index(found[0])] = replace(found[0], state=state, send_back=send_back)
    else:
        key = send_back.cases[0] if place and send_back.cases else WHOLE_IMAGE
        entries.append(Entry(key, state, place, send_back=send_back))
