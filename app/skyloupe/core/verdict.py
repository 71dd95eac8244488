"""A verifier's decisions on the annotators' masks."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask


class VerdictChoice(StrEnum):
    TAKE = "take"
    UNION = "union"
    INTERSECTION = "intersection"
    MAJORITY = "majority"
    REDRAW = "redraw"
    SEND_BACK = "send back"
    WITHDRAW = "withdraw"


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    choice: VerdictChoice
    annotators: tuple[str, ...]  # whose masks were taken, combined or sent back
    cases: tuple[str, ...]  # the keys of the people that it is about
    whole_image: bool
    verifier: str
    time: datetime
    note: str = ""
    passes: Mapping[str, str] | None = None  # a digest of each annotator's masks at that time
    place: Box | None = None  # where the note of a send-back is pinned


def case_key(masks: Iterable[Mask]) -> str:
    """An id made from the annotators' masks of one person. It changes when they change."""
    digests = (hashlib.sha256(_as_bytes(mask)).digest() for mask in masks)
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:12]


def in_force(verdicts: Sequence[Verdict]) -> dict[str, Verdict]:
    """The current verdict for each case."""
    current: dict[str, Verdict] = {}
    for verdict in verdicts:
        if verdict.choice is VerdictChoice.WITHDRAW:
            kept = () if verdict.whole_image else current.keys() - verdict.cases
            current = {key: current[key] for key in kept}
        elif verdict.choice is not VerdictChoice.SEND_BACK:
            current |= dict.fromkeys(verdict.cases, verdict)
    return current


def open_send_backs(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """The send-backs that no later verdict on the same people has ended, oldest first."""
    current: list[Verdict] = []
    for verdict in verdicts:
        cases = set(verdict.cases)
        current = [] if verdict.whole_image else [x for x in current if cases.isdisjoint(x.cases)]
        if verdict.choice is VerdictChoice.SEND_BACK:
            current.append(verdict)
    return current


def _as_bytes(mask: Mask) -> bytes:
    if not mask:
        return b""
    box = mask.box
    return f"{box.left, box.top, box.right, box.bottom}".encode() + mask.pixels.tobytes()
