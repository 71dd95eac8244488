"""Finding the sequences in a folder, in the layouts of the Anti-UAV datasets and in looser ones."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.media.decoding import SUFFIXES
from skyloupe.media.folders import STORE_FOLDER, fold, natural_order
from skyloupe.media.frames import VIDEO_SUFFIXES
from skyloupe.project.run_folder import RECORD_NAME

MAX_DEPTH = 4

_SIDE_FOLDERS = frozenset({STORE_FOLDER, "att", "annos", "times", "label_new", "__macosx"})
_SIDE_FILES = re.compile(r"(list|readme|licen[cs]e|notes?|requirements|.*_time)\.txt")


class Channel(StrEnum):
    THERMAL = "thermal"
    VISIBLE = "visible"


_STEMS = {Channel.THERMAL: ("ir", "infrared"), Channel.VISIBLE: ("rgb", "visible")}
_LABEL_NAMES = {
    channel: (f"{short}_label.json", f"{long}.json") for channel, (short, long) in _STEMS.items()
}
_ALL_LABEL_NAMES = frozenset(name for names in _LABEL_NAMES.values() for name in names)


@dataclass(frozen=True, slots=True)
class Recording:
    """One camera's part of a sequence. Either half may be missing."""

    media: Path | None = None  # a video, or a folder of frames
    labels: Path | None = None


@dataclass(frozen=True, slots=True)
class Found:
    name: str  # its path below the folder that was searched
    place: Path  # its folder, or its file without the suffix
    recordings: dict[Channel, Recording] = field(default_factory=dict)


def find_sequences(path: Path) -> list[Found]:
    """`path` is a video, a label file, one sequence's folder, or a folder above many."""
    if not path.exists():
        raise SkyloupeError(f"{path}: there is no such file or folder")
    if path.is_dir():
        found = list(_search(path, path, 0))
    else:
        found = [
            each
            for each in _search(path.parent, path.parent, MAX_DEPTH)
            if any(path in (x.media, x.labels) for x in each.recordings.values())
        ]
    if not found:
        raise SkyloupeError(
            f"{path}: no videos, folders of frames, or labels such as IR_label.json"
        )
    return sorted(found, key=lambda each: natural_order(each.name))


def holds_sequences(path: Path) -> bool:
    """Whether it is video or labels, rather than images to annotate."""
    if path.is_file():
        return path.suffix.lower() in VIDEO_SUFFIXES or path.name.lower() in _ALL_LABEL_NAMES
    has_images = has_others = False
    for folder, subfolders, files in os.walk(path):
        names = [name.lower() for name in files if not name.startswith(".")]
        if _ALL_LABEL_NAMES.intersection(names):
            return True
        suffixes = {name[name.rfind(".") :] for name in names}
        has_images |= bool(suffixes & SUFFIXES)
        has_others |= bool(suffixes & (VIDEO_SUFFIXES | {".txt"}))
        deep = len(Path(folder).relative_to(path).parts) >= MAX_DEPTH
        subfolders[:] = [x for x in subfolders if not (deep or x[0] == "." or x == STORE_FOLDER)]
    return has_others and not has_images


def holds_footage(path: Path) -> bool:
    """As opposed to text files alone, which may as well be a tracker's results."""
    files = path.rglob("*") if path.is_dir() else [path]
    return any(
        x.suffix.lower() in VIDEO_SUFFIXES or x.name.lower() in _ALL_LABEL_NAMES for x in files
    )


def is_track_text(name: str) -> bool:
    return fold(name).endswith(".txt") and not (name[0] == "." or _SIDE_FILES.fullmatch(fold(name)))


def _search(folder: Path, root: Path, depth: int) -> Iterator[Found]:
    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not entry.name.startswith(".")]
    except OSError as error:
        raise SkyloupeError(f"{folder}: cannot be read ({error.strerror})") from error
    files = {fold(x.name): folder / x.name for x in entries if not x.is_dir()}
    subfolders = {fold(x.name): folder / x.name for x in entries if x.is_dir()}
    videos = {
        x.stem: path for name, path in files.items() if (x := Path(name)).suffix in VIDEO_SUFFIXES
    }
    has_frames = any(Path(name).suffix in SUFFIXES for name in files)
    if depth and RECORD_NAME in files and not (has_frames or holds_footage(folder)):
        return  # a tracker's results, which would pass for more labels

    def named(place: Path, recordings: dict[Channel, Recording]) -> Found:
        name = place.relative_to(root).as_posix() if place != root else root.resolve().name
        return Found(name, place, recordings)

    if recordings := _recordings(files, subfolders, videos, folder if has_frames else None):
        yield named(folder, recordings)
        return
    texts = {name[:-4]: path for name, path in files.items() if is_track_text(path.name)}
    for stem, video in videos.items():
        beside = (files.get(f"{stem}{end}") for end in ("_label.json", ".json", ".txt", ".xml"))
        by_cvat = files.get("annotations.xml") if len(videos) == 1 else None
        texts.pop(stem, None)
        recording = Recording(video, next(filter(None, beside), by_cvat))
        yield named(video.with_suffix(""), {Channel.THERMAL: recording})
    inner = [
        found
        for name, subfolder in subfolders.items()
        if depth < MAX_DEPTH and name not in _SIDE_FOLDERS
        for found in _search(subfolder, root, depth + 1)
    ]
    for found in inner:
        text = texts.pop(fold(found.place.name), None) if found.place.parent == folder else None
        thermal = found.recordings.get(Channel.THERMAL, Recording())
        if text and not thermal.labels:
            found.recordings[Channel.THERMAL] = Recording(thermal.media, text)
        yield found
    if has_frames and not (videos or inner or len(texts) > 1):
        yield named(folder, {Channel.THERMAL: Recording(folder, next(iter(texts.values()), None))})
    else:
        for text in texts.values():
            yield named(text.with_suffix(""), {Channel.THERMAL: Recording(None, text)})


def _recordings(
    files: dict[str, Path],
    subfolders: dict[str, Path],
    videos: dict[str, Path],
    frames: Path | None,
) -> dict[Channel, Recording]:
    """Of a folder that is laid out as one Anti-UAV sequence."""
    recordings: dict[Channel, Recording] = {}
    for channel, stems in _STEMS.items():
        labels = next(filter(None, map(files.get, _LABEL_NAMES[channel])), None)
        media = next(filter(None, map(videos.get, stems)), None)
        if labels and not media:
            only = next(iter(videos.values())) if len(videos) == 1 and not recordings else None
            folders = (
                *map(subfolders.get, stems),
                *(() if recordings else (frames, subfolders.get("img"))),
            )
            media = next(filter(None, folders), only)
        if labels or media:
            recordings[channel] = Recording(media, labels)
    return recordings
