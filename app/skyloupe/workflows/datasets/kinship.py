"""Which images would give each other away across a split."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from skyloupe.core.errors import SkyloupeError
from skyloupe.media.folders import PICTURE_FOLDERS, fold
from skyloupe.media.frame_origin import FrameOrigin, read_origin
from skyloupe.media.picture import read_thumbnail
from skyloupe.metrics.likeness import Signature, group_alike, signature
from skyloupe.workflows.datasets.dataset import Dataset
from skyloupe.workflows.datasets.pictures import TILE_OF
from skyloupe.workflows.datasets.sides import side_named
from skyloupe.workflows.datasets.survey import Surveyed
from skyloupe.workflows.progress import OnProgress, on_every_core

VIDEO_ATTRIBUTES = "video", "source video", "flight"

_THUMBNAIL = 128
_LAST_NUMBER = re.compile(r"[\W_]*\d+$")
_AUGMENTED = re.compile(r"(.+)\.rf\.[0-9a-f]+")  # as Roboflow names its copies
_CAMERA_NAME = re.compile(r"(dji|img|image|dsc[fn]?|photo|pic|p)?")
_FRAME_NAME = re.compile(r"(frame)?")


@dataclass(frozen=True, slots=True)
class Kin:
    reason: str
    images: list[Surveyed]


def find_kin(
    dataset: Dataset, images: Sequence[Surveyed], *, by_name: bool, on_progress: OnProgress | None
) -> tuple[list[Kin], list[str]]:
    """Also notices on what could not be told."""
    looks = dict(
        zip(images, on_every_core(partial(_look, dataset), images, on_progress), strict=True)
    )
    groups: dict[tuple[str, object], list[Surveyed]] = defaultdict(list)
    named: dict[str, list[Surveyed]] = defaultdict(list)
    videos: dict[str, str] = {}
    for image, (origin, _) in looks.items():
        video = next(filter(None, map(image.value, VIDEO_ATTRIBUTES)), None)
        if video:
            groups[f"frames of {fold(video)}", None].append(image)
        if origin:
            key = origin.digest or origin.video  # cameras reuse names, and people rename videos
            groups[f"frames of {videos.setdefault(key, origin.video)}", key].append(image)
        if whole := image.value(TILE_OF):
            groups[f"tiles of {whole}", None].append(image)
        if copy := _AUGMENTED.fullmatch(PurePosixPath(image.item).stem):
            groups[f"variants of {copy[1]}", None].append(image)
        elif by_name and not (video or origin) and (name := _video_in_name(whole or image.item)):
            named[name].append(image)
    notices = []
    if any(len(members) == len(images) > 1 for members in named.values()):
        notices.append("All the images are named alike, so their names do not tell videos apart.")
    else:
        groups |= {(f"named like frames of {name}", None): x for name, x in named.items()}
    seen = {image: pattern for image, (_, pattern) in looks.items() if pattern is not None}
    for image, group in zip(seen, group_alike(list(seen.values())), strict=True):
        groups["near-duplicates", group].append(image)
    if unseen := len(images) - len(seen):
        notices.append(f"Missing or unreadable, so not checked for duplicates: {unseen:,}.")
    return [Kin(reason, x) for (reason, _), x in groups.items() if len(x) > 1], notices


def _look(dataset: Dataset, image: Surveyed) -> tuple[FrameOrigin | None, Signature | None]:
    path = dataset.path_of(image.item)
    try:
        return read_origin(path), signature(read_thumbnail(path, _THUMBNAIL))
    except SkyloupeError:
        return None, None


def _video_in_name(item: str) -> str | None:
    """`flight3_0120.jpg` or `flight3/0120.jpg`, but not a camera's `DJI_0120.JPG`."""
    path = PurePosixPath(fold(item))
    folders = [x for x in path.parent.parts if not (x in PICTURE_FOLDERS or side_named(x))]
    prefix, is_numbered = _LAST_NUMBER.subn("", path.stem)
    if is_numbered and _FRAME_NAME.fullmatch(prefix):
        return "/".join(folders) or None
    return (
        "/".join([*folders, prefix]) if is_numbered and not _CAMERA_NAME.fullmatch(prefix) else None
    )
