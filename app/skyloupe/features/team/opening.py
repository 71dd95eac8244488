"""Finding where a package belongs, and merging it there."""

import glob
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr, tr_n
from skyloupe.features.team.importing import Merge, WorkImport
from skyloupe.features.team.packing import whole_name
from skyloupe.media.folders import STORE_FOLDER
from skyloupe.project.exchanges import ExchangeRecord, copy_file, exchange_file
from skyloupe.project.packages import PackageKind, is_free, read_package
from skyloupe.project.project import Project
from skyloupe.project.store import Store

Place = tuple[Path, Path | None]  # a project's images, and its store if that is known


def import_package(
    path: Path, place: Place, on_progress: OnProgress | None = None, *, may_upgrade: bool = False
) -> WorkImport:
    """Merges a package into a project or a copy. A new or empty folder becomes a copy.

    Other parts of it that lie beside it are merged too.
    """
    result = _import_file(path, place, on_progress, may_upgrade)
    for part in _parts_beside(path):
        result.add(_import_file(part, place, on_progress, may_upgrade))
    if (own := copy_file(Store.open(*place).folder).read()) and own.other_parts:
        text = tr_n(
            "Part {numbers} of the package has not come yet. Open it when you have it.",
            "The parts {numbers} of the package have not come yet. Open them when you have them.",
            len(own.other_parts),
        )
        result.warnings.append(text.format(numbers=", ".join(map(str, own.other_parts))))
    return result


def place_for(path: Path, known: Iterable[Place]) -> Place | None:
    """The project or copy that a package belongs to, among the `known` ones and those beside it."""
    manifest = read_manifest(path)
    for place in (*known, *_projects_in(path.parent)):
        with suppress(SkyloupeError, OSError):  # its disk may be away
            store = Store.open(*place)
            is_returned, name = manifest.is_returned, manifest.annotator
            file = exchange_file(store, name) if is_returned else copy_file(store.folder)
            if (record := file.read()) and record.id == manifest.id:
                return place
    return None


def place_within(folder: Path, path: Path) -> Place:
    """Where in a folder a package goes: into its copy if that is there, or else a new subfolder."""
    stem = whole_name(path)
    names = chain([stem], (f"{stem} ({number})" for number in count(2)))
    found = place_for(path, [(folder, None), *_projects_in(folder)])
    return found or (next(folder / name for name in names if is_free(folder / name)), None)


def read_manifest(path: Path) -> ExchangeRecord:
    with read_package(path, PackageKind.WORK) as package:
        return package.manifest(ExchangeRecord)


def _import_file(
    path: Path, place: Place, on_progress: OnProgress | None, may_upgrade: bool
) -> WorkImport:
    folder, project = place
    with read_package(path, PackageKind.WORK) as package:
        manifest = package.manifest(ExchangeRecord)
        own = None if is_free(folder) else copy_file(Store.open(folder, project).folder).read()
        if manifest.is_returned and (own or is_free(folder)):
            text = tr("{path}: holds the work of {name}. Open its project first, and import it.")
            raise SkyloupeError(text.format(path=path, name=manifest.annotator))
        if own and own.id != manifest.id:
            text = tr("{folder}: from another project, or for another person. Choose a new folder.")
            raise SkyloupeError(text.format(folder=folder))
        if not is_free(folder):
            store = Project(folder, project=project, on_progress=on_progress).store
            if not store.exists:
                text = tr("{folder}: has no project, and is not empty")
                raise SkyloupeError(text.format(folder=folder))
            return Merge(package, store, is_copy=bool(own)).run(
                on_progress, may_upgrade=may_upgrade
            )
        if not any(package.has(each.name) for each in manifest.images.values()):
            text = tr(
                "{path}: adds to an earlier package. Open the folder that came from that one "
                "first, or ask your lead for a package with all images."
            )
            raise SkyloupeError(text.format(path=path))
        with package.new_project(folder) as staged:
            merge = Merge(package, Store(staged, staged / STORE_FOLDER), is_copy=True)
            result = merge.run(on_progress, may_upgrade=True)
    result.media = folder
    return result


def _projects_in(folder: Path) -> list[Place]:
    return [(x.parent, None) for x in sorted(folder.glob(f"[!.]*/{STORE_FOLDER}"))]


def _parts_beside(path: Path) -> Iterator[Path]:
    if not (manifest := read_manifest(path)).other_parts:
        return
    for file in sorted(path.parent.glob(f"{glob.escape(whole_name(path))}*.zip")):
        with suppress(SkyloupeError):  # it may still be downloading, and is reported as missing
            other = read_manifest(file)
            is_same = (other.id, other.number) == (manifest.id, manifest.number)
            if is_same and not other.is_returned and other.other_parts != manifest.other_parts:
                yield file
