"""The altitude and gimbal pitch of a video's frames, from the `.SRT` file that DJI writes.

The log's GPS position is never read, so nothing that is made from a video can pass it on.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import file_errors, read_bytes
from skyloupe.core.translation import tr, tr_n
from skyloupe.media.flight import HIGHEST_METRES, FlightTags
from skyloupe.media.folders import fold

_MAX_BYTES = 200_000_000
_ROUNDING = 0.002  # seconds, since a log has only milliseconds
_SLACK = 1.1  # seconds: some logs have one entry a second, and none for the first
_FOOT = 0.3048

_TIME = r"(\d{1,3}):(\d\d):(\d\d)[,.](\d{1,3})"
_SPAN = re.compile(rf"{_TIME}[ \t]*-->[ \t]*{_TIME}")
_NUMBER = r" *([-+]?\d{1,9}(?:\.\d{1,20}|(?!,\d)))(?![\d.]) *(ft)?"
_BRACKETED = rf" *:{_NUMBER}(?=[\s\]m,°])"  # which a file that ends in mid-number lacks
# In lower case. The third number of `GPS(…)` counts satellites, and `[Drone: … Pitch:…]` and
# `F.PRY` are the tilt of the drone itself. `altitude` means one thing or another, by the model.
_FIELDS = [
    (name, re.compile(pattern))
    for name, pattern in (
        ("above_takeoff", rf"rel_alt{_BRACKETED}"),
        ("above_takeoff", rf"barometer *[:(]{_NUMBER}"),
        ("above_takeoff", rf"h(?<=[\s,]h)[ :](?= *[-+\d.]+ *(?:m|ft)\b){_NUMBER}"),
        ("above_sea", rf"abs_alt{_BRACKETED}"),
        ("altitude", rf"\[altitude{_BRACKETED}"),
        ("gimbal_pitch", rf"gb_pitch{_BRACKETED}"),
        ("gimbal_pitch", rf"gimbal[^\]\n]{{0,30}}?pitch{_BRACKETED}"),
        ("gimbal_pitch", rf"g\.pry *\({_NUMBER}"),
    )
]


class _Entry(NamedTuple):
    start: float
    end: float
    tags: FlightTags | None


@dataclass(frozen=True, slots=True)
class FlightLog:
    frames: Sequence[FlightTags | None] = ()
    notice: str | None = None  # what is wrong with the file

    def at(self, index: int) -> FlightTags | None:
        return self.frames[index] if index < len(self.frames) else None


def read_flight_log(video: Path, seconds: Sequence[float]) -> FlightLog:
    """The log beside a video whose frames are at these times. A fault only gives a notice."""
    try:
        with file_errors(video.parent, "read"):
            name = fold(f"{video.stem}.srt")
            path = min((x for x in video.parent.iterdir() if fold(x.name) == name), default=None)
        if path is None:
            return FlightLog()
        entries = list(_entries(read_bytes(path, _MAX_BYTES).decode(errors="replace").lower()))
    except SkyloupeError as problem:
        return FlightLog(notice=tr("{problem}. No flight log is used.").format(problem=problem))
    if not entries:
        text = tr("{log}: this flight log is empty, damaged or not UTF-8 text, so it is not used.")
        return FlightLog(notice=text.format(log=path))
    usable = sorted((each for each in entries if each.tags), key=lambda each: each.start)
    if not usable:  # subtitles, or a camera's settings alone
        return FlightLog()
    starts = [each.start for each in usable]
    frames = [_tags_at(time, usable, starts) for time in seconds]
    return FlightLog(frames, _describe_misfit(path, frames, starts[-1] - max(seconds, default=0)))


def _entries(text: str) -> Iterator[_Entry]:
    """An entry reaches to the next line of times, since some have a blank line in the middle."""
    spans = list(_SPAN.finditer(text))
    for span, end in zip(spans, [*(x.start() for x in spans[1:]), len(text)], strict=False):
        times = span.groups()
        yield _Entry(_seconds(*times[:4]), _seconds(*times[4:]), _tags(text[span.end() : end]))


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")


def _tags(text: str) -> FlightTags | None:
    values: dict[str, Any] = {}
    for name, pattern in _FIELDS:
        if name not in values and (found := pattern.search(text)):
            value = round(float(found[1]) * (_FOOT if found[2] else 1), 3)
            if abs(value) <= (360 if name == "gimbal_pitch" else HIGHEST_METRES):
                values[name] = value
    return FlightTags(**values) if values else None


def _tags_at(time: float, entries: Sequence[_Entry], starts: Sequence[float]) -> FlightTags | None:
    entry = entries[max(0, bisect_right(starts, time + _ROUNDING) - 1)]
    slack = min(_SLACK, _SLACK * (entry.end - entry.start) + 0.2)
    return entry.tags if entry.start - slack <= time <= entry.end + slack else None


def _describe_misfit(path: Path, frames: list[FlightTags | None], excess: float) -> str | None:
    if missing := sum(each is None for each in frames):
        text = tr_n(
            "{log}: this flight log is damaged or cut short, and says nothing of {count:,} frame.",
            "{log}: this flight log is damaged or cut short, and says nothing of {count:,} frames.",
            missing,
        )
        return text.format(log=path, count=missing)
    text = tr(
        "{log}: this flight log is {seconds:.0f} s longer than the video. If the video's start "
        "was cut off, the altitudes and angles do not fit."
    )
    return text.format(log=path, seconds=excess) if excess > 2 * _SLACK else None
