"""What a search finds of one sequence."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from skyloupe.core.translation import translatable

MAX_DEPTH = 4
RECORD_NAME = "skyloupe-run.json"  # marks a folder of results that Skyloupe wrote
MANIFEST = ".skyloupe-export.json"  # and this one a folder that it exported to

SkipFolder = Callable[[Path], bool]


def skip_none(_folder: Path) -> bool:
    return False


class Channel(StrEnum):
    THERMAL = translatable("thermal")
    VISIBLE = translatable("visible")


@dataclass(frozen=True, slots=True)
class Recording:
    """One camera's part of a sequence. Either half may be missing."""

    media: Path | None = None  # a video, or a folder of frames
    labels: Path | None = None
    clash: tuple[Path, ...] = ()  # files that would be one sequence, of which none is then used
    task: int | None = None  # which of the videos in a CVAT project
    part: range | None = None  # the frames of its folder, where the labels are of some only

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.media, self.labels, *self.clash) if path]

    @property
    def halves(self) -> list[Path]:
        """The places that its footage and its labels would have as sequences of their own."""
        return [path if path.is_dir() else path.with_suffix("") for path in self.paths]


@dataclass(frozen=True, slots=True)
class FoundSequence:
    name: str  # its path below the folder that was searched, less the folders of its layout
    place: Path  # its folder, or its file without the suffix
    recordings: dict[Channel, Recording] = field(default_factory=dict)
    unused: tuple[Path, ...] = ()  # other footage in its folder
    layout: str = ""  # the benchmark that is laid out like this, if any
    notice: str = ""
    is_extracted: bool = False  # whether it is only stills that were taken from another's video

    @property
    def paths(self) -> list[Path]:
        return [path for recording in self.recordings.values() for path in recording.paths]


def has_footage(found: FoundSequence) -> bool:
    """A clash counts, since it must be reported."""
    return any(each.media or each.clash for each in found.recordings.values())


def recording_of(media: list[Path], labels: list[Path], task: int | None = None) -> Recording:
    if len(media) > 1 or len(labels) > 1:
        return Recording(clash=(*media, *labels))
    return Recording(next(iter(media), None), next(iter(labels), None), task=task)


def folder_above(path: Path) -> Path:
    """The parent, also of `.` and `..`."""
    return path.resolve().parent if path.name in ("", "..") else path.parent


def name_of(path: Path) -> str:
    """The last part of a path, also of `.` and `..`."""
    return path.resolve().name if path.name in ("", "..") else path.name
