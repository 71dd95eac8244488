"""The YAML file that describes a YOLO dataset, and the lists of classes that stand in for one."""

import fnmatch
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined_by_and
from skyloupe.formats.annotations import class_list
from skyloupe.formats.documents import read_yaml
from skyloupe.formats.splits import SPLITS, split_named

FILE = "data.yaml"
SUFFIXES = ".yaml", ".yml"
LABELS = "labels"

_USUAL_FILES = FILE, "dataset.yaml", "data.yml", "classes.txt", "obj.names"


class _File(msgspec.Struct):
    names: list[str] | dict[int, str] = []
    kpt_shape: list[int] = []
    path: Any = ""
    train: Any = ""
    val: Any = ""
    test: Any = ""


@dataclass(frozen=True, slots=True)
class Settings:
    names: dict[int, str] = field(default_factory=dict)
    keypoints: int = 0  # that follow each box
    splits: dict[Path, str] = field(default_factory=dict)  # of image folders and lists of images
    missing: list[str] = field(default_factory=list)  # those of them that do not exist


def read(path: Path) -> Settings:
    if path.suffix.lower() not in SUFFIXES:
        return Settings(dict(enumerate(class_list.read(path))))
    file = read_yaml(path, _File)
    names = file.names if isinstance(file.names, dict) else dict(enumerate(file.names))
    root = find_place(str(file.path), path.parent) or path.parent
    splits: dict[Path, str] = {}
    missing = []
    for split in SPLITS:
        value = getattr(file, split)
        for name in filter(None, value if isinstance(value, list) else [value]):
            if place := find_place(str(name), root, path.parent):
                splits.setdefault(place, split)
            elif name not in ("null", "~"):
                missing.append(str(name))
    return Settings(dict(sorted(names.items())), next(iter(file.kpt_shape), 0), splits, missing)


def find_place(name: str, *bases: Path) -> Path | None:
    """Where a path leads. One from another machine counts by its longest end that exists here."""
    parts = PureWindowsPath(name.replace("\0", "")).parts
    exact = (base / name.replace("\\", "/") for base in bases if parts)
    ends = (base.joinpath(*parts[i:]) for i in range(1, len(parts)) for base in bases)
    places = (Path(os.path.normpath(x)) for each in (exact, ends) for x in each)
    return next(filter(os.path.exists, places), None)


def near(label_file: Path) -> tuple[Settings, list[str]]:
    """The settings for a label file, from the nearest folder that has any, and notices."""
    folders = label_file.parents
    depth = next((i for i, x in enumerate(folders) if x.name.lower() == LABELS), 0)
    for level, folder in enumerate(folders[: max(3, depth + 2)]):
        if usual := next((x for name in _USUAL_FILES if (x := folder / name).is_file()), None):
            return read(usual), []
        # Above the dataset's own folder, a file that leads elsewhere is another dataset's.
        is_own = level <= depth + 1 or bool(split_named(folders[level - 1].name))
        found = dict(_with_names(folder))
        fitting = {x: y for x, y in found.items() if _covers(y, label_file)}
        fitting = fitting or (found if is_own else {})
        if len({str(each.names) for each in fitting.values()}) > 1:
            files = joined_by_and(path.name for path in fitting)
            text = tr("{folder}: {files} name the classes differently. Open one of them.")
            return Settings(), [text.format(folder=folder, files=files)]
        if fitting:
            return next(iter(fitting.values())), []
    return Settings(), []


def label_file_of(image: Path) -> Path:
    """As in Ultralytics: the last `images` in the path becomes `labels`."""
    above = next((x for x in image.parents if x.name.lower() == "images"), None)
    twin = above.with_name(LABELS) / image.relative_to(above) if above else image
    return (twin if twin.parent.is_dir() else image).with_suffix(".txt")


def _with_names(folder: Path) -> Iterator[tuple[Path, Settings]]:
    patterns = (*(f"*{suffix}" for suffix in SUFFIXES), "*.names", "_darknet.labels", "labels.txt")
    names = {x.name.lower(): x for x in folder.glob("[!.]*.*")}
    for path in sorted(names[x] for pattern in patterns for x in fnmatch.filter(names, pattern)):
        with suppress(SkyloupeError):  # it may be any program's file
            if (settings := read(path)).names:
                yield path, settings


def _covers(settings: Settings, label_file: Path) -> bool:
    folders = (label_file_of(place / "any").parent for place in settings.splits)
    return any(map(label_file.is_relative_to, folders))
