"""A project's names and its guideline, for scripts."""

from contextlib import suppress
from pathlib import Path

from skyloupe.core.errors import SkyloupeError, system_errors
from skyloupe.project import renaming
from skyloupe.project.aliases import RenameRecord
from skyloupe.project.guideline import Guideline
from skyloupe.project.project import Project
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.project.store import Store, UpgradeNeededError


@system_errors()
def rename_class(
    path: str | Path,
    old: str,
    new: str,
    *,
    merge: bool = False,
    upgrade: bool = False,
    project: str | Path | None = None,
) -> None:
    """Renames a class or, with `merge`, makes it part of the class `new`."""
    store = _open(path, project)
    _rename(store, renaming.plan_class(store, old, new, _classes_in_use(store)), merge, upgrade)


@system_errors()
def rename_annotator(
    path: str | Path,
    old: str,
    new: str,
    *,
    merge: bool = False,
    upgrade: bool = False,
    project: str | Path | None = None,
) -> list[str]:
    """Renames or merges an annotator. Returns the images that now have a second version."""
    store = _open(path, project)
    rename = renaming.plan_annotator(store, old, new)
    shared = renaming.shared_items(store, rename)
    _rename(store, rename, merge, upgrade)
    return shared


@system_errors()
def read_guideline(path: str | Path, *, project: str | Path | None = None) -> str:
    return Guideline(_open(path, project)).read()


@system_errors()
def write_guideline(path: str | Path, text: str, *, project: str | Path | None = None) -> None:
    guideline = Guideline(store := _open(path, project))
    with store.writing():
        guideline.read()
        guideline.write(text)


def _open(path: str | Path, project: str | Path | None) -> Store:
    store = Store.open(Path(path), Path(project) if project else None)
    if not store.exists:
        raise SkyloupeError(f"{path}: there is no Skyloupe project here")
    return store


def _classes_in_use(store: Store) -> list[str]:
    """Those of videos and of another tool's files, which the project need not list."""
    names = []
    with suppress(SkyloupeError):  # it has no videos
        videos = SequenceSet(store.media, project=store.folder)
        for document in map(videos.document, videos.sequences):
            names += [track.class_name for track in document.video.tracks.values()]
    if store.link:
        stills = Project(store.media, project=store.folder, annotator=store.link.annotator)
        for item in stills.items:
            with suppress(SkyloupeError):  # reported where the image is listed
                names += stills.read(item)[0].class_names
    return names


def _rename(store: Store, rename: RenameRecord, merge: bool, upgrade: bool) -> None:
    if rename.merges and not merge:
        raise SkyloupeError(f"{rename.new} exists. To merge them for good, pass merge=True.")
    if merge and not rename.merges:
        raise SkyloupeError(f"There is no {rename.kind} called {rename.new} to merge with.")
    try:
        store.upgrade(agreed=upgrade)
    except UpgradeNeededError as error:
        advice = "Pass upgrade=True once everybody who opens it has this release."
        raise SkyloupeError(f"{store.folder}: {error}. {advice}") from error
    store.rename(rename)
