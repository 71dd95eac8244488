"""Finding where a package belongs, and merging it there."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.features.team.importing import Merge, WorkImport
from skyloupe.media.folders import STORE_FOLDER
from skyloupe.project.exchanges import ExchangeRecord, copy_file, exchange_file
from skyloupe.project.packages import PackageKind, is_free, read_package
from skyloupe.project.project import Project
from skyloupe.project.store import Store

Place = tuple[Path, Path | None]  # a project's images, and its store if that is known


def import_package(
    path: Path, place: Place, on_progress: OnProgress | None = None, *, may_upgrade: bool = False
) -> WorkImport:
    """Merges a package into a project or a copy. A new or empty folder becomes a copy."""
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
                raise SkyloupeError(f"{folder}: has no project, and is not empty")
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


def place_for(path: Path, known: Iterable[Place]) -> Place:
    """The project or copy that a package belongs to, among the `known` ones and those beside it.

    Otherwise it is a new folder beside the package or, for returned work, the first known project.
    """
    with read_package(path, PackageKind.WORK) as package:
        manifest = package.manifest(ExchangeRecord)
    known = list(known)
    beside = [(x.parent, None) for x in sorted(path.parent.glob(f"[!.]*/{STORE_FOLDER}"))]
    for place in (*known, *beside):
        with suppress(SkyloupeError, OSError):  # its disk may be away
            store = Store.open(*place)
            is_returned, name = manifest.is_returned, manifest.annotator
            file = exchange_file(store, name) if is_returned else copy_file(store.folder)
            if (record := file.read()) and record.id == manifest.id:
                return place
    if manifest.is_returned and known:
        return known[0]
    names = chain([path.stem], (f"{path.stem} ({number})" for number in count(2)))
    return next(x for x in map(path.with_name, names) if is_free(x)), None
