"""Finding the sequences at a path, in the layouts of tracking benchmarks and in looser ones."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.translation import tr
from skyloupe.core.wording import first_and_more
from skyloupe.formats.layouts.sequences import benchmarks
from skyloupe.formats.layouts.sequences.joining import joined, starting_late, with_distinct_names
from skyloupe.formats.layouts.sequences.listing import Listing
from skyloupe.formats.layouts.sequences.recording import (
    MANIFEST,
    MAX_DEPTH,
    Channel,
    FoundSequence,
    Recording,
    SkipFolder,
    folder_above,
    has_footage,
    name_of,
    skip_none,
)
from skyloupe.formats.layouts.sequences.search import Search
from skyloupe.formats.layouts.vocabulary import is_clutter
from skyloupe.formats.track_files import count_frames, holds_tracks
from skyloupe.media.decoding import SUFFIXES
from skyloupe.media.folders import STORE_FOLDER, fold, natural_order
from skyloupe.media.frames import VIDEO_SUFFIXES

_TREE_DEPTH = 3  # `data_seq/UAV123/car1` is this far below the folder that also holds `anno`


class NoSequencesError(SkyloupeError):
    """The search found nothing."""


def find_sequences(path: Path, skip: SkipFolder = skip_none) -> list[FoundSequence]:
    """`path` is a video, a label file, one sequence's folder, or a folder above many.

    Where it holds only the footage or only the labels of a known layout, the other half is found.
    """
    if not path.exists():
        raise SkyloupeError(tr("{path}: there is no such file or folder").format(path=path))
    if not (found := _found_at(path, skip)):
        text = tr(
            "{path}: no videos, folders of frames, or labels such as IR_label.json or "
            "groundtruth.txt"
        )
        raise NoSequencesError(text.format(path=path))
    return sorted(found, key=lambda each: natural_order(each.name))


def recording_at(place: Path, channel: Channel) -> Recording | None:
    """What is now at the place of a sequence, if anything."""
    for folder in (place, place.parent):
        with suppress(SkyloupeError):
            for found in Search(folder).below(folder, MAX_DEPTH):
                if found.place == place and channel in found.recordings:
                    return found.recordings[channel]
    return None


def is_labelled_footage(path: Path) -> bool:
    """Whether a file is either half of a recording that has both frames and labels."""
    with suppress(SkyloupeError):
        found = _found_at(path, skip_none)
        return any(
            path in x.paths and len(x.paths) > 1 for y in found for x in y.recordings.values()
        )
    return False


def holds_sequences(path: Path) -> bool:
    """Whether it is video or tracks, rather than images to annotate."""
    if path.is_file():
        is_text = path.suffix.lower() == ".txt"
        return _is_footage_file(path.name) or (is_text and _has_labelled_footage(path))
    has_images = has_others = False
    folders, texts = set[str](), list[tuple[str, str]]()
    for folder, subfolders, files in os.walk(path):
        names = [name.lower() for name in files if not is_clutter(name)]
        if benchmarks.ALL_CAMERA_LABELS.intersection(names):
            return True
        suffixes = {name[name.rfind(".") :] for name in names}
        has_images |= bool(suffixes & SUFFIXES)
        has_others |= bool(suffixes & (VIDEO_SUFFIXES | {".txt"}))
        texts += ((folder, name) for name in files if name.lower().endswith((".txt", ".csv")))
        folders.update(name.lower() for name in subfolders)
        deep = len(Path(folder).relative_to(path).parts) >= MAX_DEPTH
        subfolders[:] = [x for x in subfolders if not (deep or is_clutter(x) or x == STORE_FOLDER)]
    # Searching a large dataset of stills is slow, so one of its files must give a reason to.
    likely = (Path(x, name) for x, name in texts if _may_label_a_folder(name[:-4].lower(), folders))
    if has_images and any(map(holds_tracks, likely)):
        return _has_labelled_footage(path)
    return has_others and not has_images


def holds_footage(path: Path) -> bool:
    """As opposed to text files alone, which may as well be a tracker's results."""
    files = path.rglob("*") if path.is_dir() else [path]
    return any(_is_footage_file(x.name) for x in files) or _has_labelled_footage(path)


def holds_labelled_video(path: Path) -> bool:
    """Whether it has a video with tracks, whatever pictures lie beside it."""
    has_video = any(x.suffix.lower() in VIDEO_SUFFIXES for x in path.rglob("*"))
    return has_video and _has_labelled_footage(path)


def _is_footage_file(name: str) -> bool:
    name = name.lower()
    return Path(name).suffix in VIDEO_SUFFIXES or name in benchmarks.ALL_CAMERA_LABELS


def _may_label_a_folder(stem: str, folders: set[str]) -> bool:
    first, _, last = stem.rpartition("_")
    names = stem, first, last, benchmarks.LABEL_ENDING.sub("", stem)
    is_shared = f"{stem}.txt" in benchmarks.SHARED_LABELS
    return bool(is_shared or benchmarks.FOLDER_LABELS.fullmatch(stem) or folders & set(names))


def _has_labelled_footage(path: Path) -> bool:
    with suppress(SkyloupeError):
        for found in _found_at(path, skip_none):
            for each in found.recordings.values():
                if each.labels and (each.media or found.layout) and holds_tracks(each.labels):
                    return True
    return False


def _found_at(path: Path, skip: SkipFolder) -> list[FoundSequence]:
    root, chosen = (path, None) if path.is_dir() else (path.parent, path)
    search = Search(root, skip, chosen)
    found, top = _sequence_above(root, search), root
    if not found:
        found = list(search.below(root, MAX_DEPTH - 1 if chosen else 0))
        top, other_half = _parallel_tree(root, skip)
        if any(map(has_footage, found)):  # an export below the videos is not their truth
            found = [x for x in found if x.place.parent == root or not _is_exported(x)]
        found = joined(found + other_half, top)
    whole = path.resolve()
    inside = (x for x in found if any(_lies_in(y, path, whole) for y in x.paths))
    found = _without_extras([starting_late(each) for each in inside], path)
    return _merged(with_distinct_names(found, root))


def _is_exported(found: FoundSequence) -> bool:
    return not has_footage(found) and (found.place.parent / MANIFEST).exists()


def _lies_in(file: Path, path: Path, whole: Path) -> bool:
    """`whole` is `path` resolved. What was found from a folder above `.` is absolute."""
    if file.is_absolute() and not path.is_absolute():
        return file.is_relative_to(whole)
    return file.is_relative_to(path)


def _sequence_above(folder: Path, search: Search) -> list[FoundSequence]:
    """The sequence that a folder such as `img` or `gt` is a part of."""
    if fold(name_of(folder)) in (*benchmarks.FRAME_FOLDERS, "gt"):
        with suppress(SkyloupeError):  # the user did not ask for the folder above
            above = Listing(folder_above(folder))
            found = list(replace(search, root=above.folder).as_one_sequence(above))
            if any(x.resolve().is_relative_to(folder.resolve()) for y in found for x in y.paths):
                return found
    return []


def _parallel_tree(folder: Path, skip: SkipFolder) -> tuple[Path, list[FoundSequence]]:
    """The folder above two known trees, and what is in the one that `folder` is not in."""
    partners = dict.fromkeys(benchmarks.FOOTAGE_TREES, benchmarks.LABEL_TREES)
    partners |= dict.fromkeys(benchmarks.LABEL_TREES, benchmarks.FOOTAGE_TREES)
    tree = folder
    with suppress(SkyloupeError):
        for _ in range(_TREE_DEPTH):
            name, above = fold(name_of(tree)), folder_above(tree)
            if wanted := partners.get(name):
                folders = Listing(above, skip).subfolders
                if beside := [x for each in sorted(wanted) for x in folders.get(each, ())]:
                    return above, [x for each in beside for x in Search(above, skip).below(each, 1)]
            tree = above
    return folder, []


def _without_extras(found: list[FoundSequence], path: Path) -> list[FoundSequence]:
    """Leaves out lists and copies of the labels, and marks the stills taken from a video."""

    def is_extra(each: FoundSequence) -> bool:
        if has_footage(each) or (labels := each.paths[0]) == path:
            return False
        is_known = bool(each.layout) or (fold(labels.suffix) == ".txt" and _may_be_tracks(labels))
        is_export = any_footage and (not is_known or _is_exported(each))
        return is_export or benchmarks.TOOLKIT_LABELS in fold(each.name).split("/")[:-1]

    any_footage = any(map(has_footage, found))
    extras = {id(x): x.paths[0] for x in found if is_extra(x)}
    found = [x for x in found if id(x) not in extras] or found
    bare = [n for n, x in enumerate(found) if not any(y.labels for y in x.recordings.values())]
    if bare and (unread := [str(x) for x in extras.values() if not (x.parent / MANIFEST).exists()]):
        text = tr("Not used, since they label no video here or cannot be read: {files}.")
        found[bare[0]] = replace(found[bare[0]], notice=text.format(files=first_and_more(unread)))
    videos = {fold(x.stem) for each in found for x in each.paths if _is_footage_file(x.name)}
    for number, each in enumerate(found if videos else ()):
        (media, *others) = each.paths
        if not others and media.is_dir() and Listing(media).source_video in videos:
            found[number] = replace(each, is_extracted=True)
    return found


def _may_be_tracks(path: Path) -> bool:
    """As opposed to a list of names. An empty file may be labels that were lost."""
    with suppress(OSError):
        return not path.stat().st_size or holds_tracks(path) or count_frames(path) > 0
    return True


def _merged(found: list[FoundSequence]) -> list[FoundSequence]:
    """Makes one clash of the sequences whose results would have one name."""
    merged = []
    for rivals in grouped((fold(each.name), each) for each in found).values():
        first, *others = [x for x in rivals if not x.is_extracted] or rivals
        if others:
            parts = [item for each in (first, *others) for item in each.recordings.items()]
            clash = Recording(clash=tuple(path for _, part in parts for path in part.paths))
            first.recordings.update((channel, clash) for channel, _ in parts)
        merged.append(first)
    return merged
