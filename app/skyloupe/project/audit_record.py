"""The file that defines an audit."""

from datetime import datetime
from pathlib import PurePosixPath, PureWindowsPath
from typing import Annotated

import msgspec

from skyloupe.core.translation import tr
from skyloupe.media.decoding import SUFFIXES
from skyloupe.media.folders import STORE_FOLDER, fold
from skyloupe.project.records import AnnotationRecord, Record

MAX_SAMPLE = 100_000
MAX_NAME = 200

Name = Annotated[str, msgspec.Meta(pattern=r"\S", max_length=MAX_NAME)]


class AuditRecord(Record, kw_only=True):
    """An audit's definition. The auditor gets it, so it says nothing about the masks."""

    id: str
    name: Name
    annotator: Name  # whose work is checked
    auditor: Name  # who makes the second pass
    seed: Annotated[int, msgspec.Meta(ge=0)]
    stratified_by: str | None
    population: int  # how many images the sample was drawn from
    items: Annotated[list[str], msgspec.Meta(min_length=1, max_length=MAX_SAMPLE)]
    created: Annotated[datetime, msgspec.Meta(tz=True)]
    closed: datetime | None = None  # until then, the auditor's window is blind
    packaged: bool = False  # this is the auditor's copy
    hashes: dict[str, str] | msgspec.UnsetType = msgspec.UNSET  # of the images that were renamed
    renames: int | msgspec.UnsetType = msgspec.UNSET  # in the project, when it was packaged

    def __post_init__(self) -> None:
        for item in self.items:
            if not is_image_inside(item):
                text = tr("{name!r} is not the path of an image inside a project")
                raise ValueError(text.format(name=item))


class PassesRecord(Record, kw_only=True):
    """One image of an audit as it was handed in: the annotator's pass, and the auditor's."""

    passes: tuple[AnnotationRecord | None, AnnotationRecord | None]


def is_image_inside(item: str) -> bool:
    """Whether the path is of an image inside a project, on any operating system."""
    path = PureWindowsPath(item)
    return (
        not path.anchor
        and "\0" not in item
        and PurePosixPath(item).suffix.lower() in SUFFIXES
        and not any(
            part.startswith(".") or fold(part) == STORE_FOLDER or PureWindowsPath(part).drive
            for part in path.parts
        )
    )
