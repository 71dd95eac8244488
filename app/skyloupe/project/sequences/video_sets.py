"""Telling a set of videos from a folder of stills."""

from pathlib import Path

from skyloupe.formats import track_files
from skyloupe.formats.layouts.sequences.discovery import (
    holds_footage,
    holds_labelled_video,
    holds_sequences,
)
from skyloupe.formats.layouts.sequences.listing import is_track_text
from skyloupe.project.foreign_dataset import find_foreign
from skyloupe.project.store import Store
from skyloupe.project.stored_files import VIDEOS


def is_video_set(path: Path, project: Path | None, *, unless_stills: bool = False) -> bool:
    """As opposed to images to annotate, which may have a folder of videos among them.

    With `unless_stills`, it is one unless somebody has annotated it as stills.
    """
    store = Store.open(path, project)
    is_root = store.media == path.resolve()
    if is_root and store.annotators():
        return False
    if unless_stills or (holds_sequences(path) and holds_footage(path)):
        return True
    is_worked_on = is_root and (store.folder / VIDEOS).is_dir()
    has_tracks = is_worked_on or holds_labelled_video(path) or _holds_only_tracks(path)
    return has_tracks and not find_foreign(path)


def _holds_only_tracks(path: Path) -> bool:
    if path.is_dir() and not holds_sequences(path):
        return False
    files = [x for x in (path.iterdir() if path.is_dir() else [path]) if is_track_text(x.name)]
    return bool(files) and track_files.holds_tracks(min(files))
