"""Choosing the store to open, for images whose work has been kept in more than one place."""

from collections.abc import Collection, Mapping
from pathlib import Path

from skyloupe.core.translation import tr
from skyloupe.project.location import (
    PROJECT_FILE,
    UnreachableStoreError,
    follow_pointers,
    save_times,
)
from skyloupe.project.store import Store


def choose_store(
    path: Path, given: Path | None, known: Mapping[Path, Collection[Path]]
) -> tuple[Path | None, list[str]]:
    """The store with the newest work, or None for the usual one, and notices about the others.

    `known` has the stores that hold work, by their media. One that is `given` is always taken.
    """
    usual = Store.open(path, given)
    others = _known_for(path.resolve(), usual, known)
    for folder in others:
        if (folder == usual.folder or not given) and not (folder / PROJECT_FILE).is_file():
            message = tr("Work on {media} is kept in {store}, which cannot be reached.")
            raise UnreachableStoreError(message.format(media=usual.media, store=folder), folder)
    if given or not others:
        return given, []
    folders = [*map(follow_pointers, others), *([usual.folder] if usual.exists else [])]
    times = {folder: save_times(folder) for folder in dict.fromkeys(folders)}
    newest = max(times, key=lambda folder: max(times[folder].values(), default=0))
    sentence = tr("{other} has work on these images that is not in {store}, which is open now.")
    notices = [
        sentence.format(other=folder, store=newest)
        for folder, files in times.items()
        if any(time > times[newest].get(file, 0) for file, time in files.items())
    ]
    return None if newest == usual.folder else newest, notices


def _known_for(path: Path, usual: Store, known: Mapping[Path, Collection[Path]]) -> list[Path]:
    """The known stores for a path, or for the project folder that contains it."""
    for media in (path, usual.media, *(() if usual.exists else usual.media.parents)):
        if known.get(media) and path.is_relative_to(media):
            return list(known[media])
    return []
