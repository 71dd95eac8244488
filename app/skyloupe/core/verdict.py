"""A verifier's decisions on the masks where annotators differ."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime
from enum import StrEnum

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


def _as_bytes(mask: Mask) -> bytes:
    return f"{astuple(mask.box)}".encode() + mask.pixels.tobytes() if mask else b""
