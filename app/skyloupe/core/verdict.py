"""What a verifier decided where annotators differ."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class Choice(StrEnum):
    TAKE = "take"
    UNION = "union"
    INTERSECTION = "intersection"
    MAJORITY = "majority"
    REDRAW = "redraw"
    SEND_BACK = "send back"
    WITHDRAW = "withdraw"


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    choice: Choice
    annotators: tuple[str, ...]  # whose masks were taken, combined or sent back
    cases: tuple[str, ...]  # the keys of the people that it is about
    whole_image: bool
    verifier: str
    time: datetime
    note: str = ""
