"""One folder's entries, sorted into videos, frames, other files and subfolders."""

import os
import re
from pathlib import Path

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.translation import tr
from skyloupe.formats.layouts.sequences import benchmarks
from skyloupe.formats.layouts.sequences.recording import SkipFolder, skip_none
from skyloupe.formats.layouts.vocabulary import is_clutter
from skyloupe.formats.track_files import holds_tracks
from skyloupe.media.decoding import SUFFIXES
from skyloupe.media.folders import STORE_FOLDER, fold
from skyloupe.media.frames import VIDEO_SUFFIXES, without_copies

_STILL = re.compile(r"(.+)_\d+")
_MOST_SNIFFED = 50  # if none of so many files is tracks, they are the labels of stills


class Listing:
    """Names are looked up in any letter case, so each may have several paths."""

    def __init__(self, folder: Path, skip: SkipFolder = skip_none) -> None:
        try:
            with os.scandir(folder) as listing:
                shown = (x for x in listing if not is_clutter(x.name))
                # Unlike `is_dir`, this does not raise for a link to itself.
                entries = sorted((x.name, os.path.isdir(x)) for x in shown)  # noqa: PTH112
        except OSError as error:
            text = tr("{path}: cannot be read ({cause})")
            raise SkyloupeError(text.format(path=folder, cause=cause_of(error))) from error
        self.folder = folder
        self.frames: list[str] = []  # their stems
        self.files: dict[str, list[Path]] = {}
        self.videos: dict[str, list[Path]] = {}  # by stem
        self.subfolders: dict[str, list[Path]] = {}
        for name, is_folder in entries:
            stem, dot, suffix = fold(name).rpartition(".")
            if is_folder:
                if name != STORE_FOLDER and not skip(folder / name):
                    self.subfolders.setdefault(fold(name), []).append(folder / name)
            elif dot + suffix in SUFFIXES:
                self.frames.append(stem)
            elif dot + suffix in VIDEO_SUFFIXES:
                self.videos.setdefault(stem, []).append(folder / name)
            else:
                self.files.setdefault(fold(name), []).append(folder / name)
        self.videos = {stem: without_copies(paths) for stem, paths in self.videos.items()}

    @property
    def layout(self) -> str:
        names = self.files.keys() | self.subfolders.keys()
        return next((x for x, marks in benchmarks.FOLDER_MARKS.items() if names & set(marks)), "")

    @property
    def source_video(self) -> str | None:
        """The video's stem, if the frames are named as `skyloupe frames` names them."""
        stems = {found and found[1] for x in self.frames for found in [_STILL.fullmatch(x)]}
        return stems.pop() if len(stems) == 1 else None

    def choose(self, file: Path) -> None:
        """Forgets the files whose names clash with one that the user has named."""
        if file.parent == self.folder and fold(file.suffix) in VIDEO_SUFFIXES:
            self.videos[fold(file.stem)] = [file]
        for paths in self.files.values():
            if file in paths:
                paths[:] = [file]

    def labels_of(self, stem: str) -> list[Path]:
        """The label file that is named after a video or a folder of frames."""
        for ending in ("_label.json", *benchmarks.LABEL_SUFFIXES):
            paths = self.files.get(stem + ending, [])
            if paths and (ending != ".csv" or holds_tracks(paths[0])):  # not a flight's log
                return paths
        return []

    def label_files(self) -> dict[str, list[Path]]:
        """Every file that may be labels, by stem. Other kinds than text must look like tracks."""
        found: dict[str, list[Path]] = {}
        for name, paths in self.files.items():
            if is_track_text(name):
                found[name.removesuffix(".txt")] = paths
        others = [
            (name.rpartition(".")[0], paths)
            for name, paths in self.files.items()
            if name.endswith(benchmarks.LABEL_SUFFIXES) and not name.endswith(".txt")
        ]
        if any(holds_tracks(paths[0]) for _, paths in others[:_MOST_SNIFFED]):
            for stem, paths in others:
                if stem not in found and holds_tracks(paths[0]):
                    found[stem] = paths
        return found


def is_track_text(name: str) -> bool:
    stem, _, suffix = (name := fold(name)).rpartition(".")
    is_side = benchmarks.SIDE_TEXTS.fullmatch(stem) or name in benchmarks.ABSENCE_FILES
    return suffix == "txt" and not (is_side or is_clutter(name))
