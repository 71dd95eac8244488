"""From a project to a dataset that others can train on."""

import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.formats import cod_folder
from skyloupe.media.folders import output_stems
from skyloupe.media.picture import read_picture, sha256_of
from skyloupe.project.records import AnnotationRecord
from skyloupe.project.store import VERIFIED
from skyloupe.workflows.progress import OnProgress
from skyloupe.workflows.project import Project

_PARTS = (cod_folder.PICTURES, cod_folder.MASKS)


@dataclass(frozen=True, slots=True)
class ExportResult:
    exported: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    verified: list[str] = field(default_factory=list)  # the exported ones with a verifier's mask

    def describe(self, destination: Path) -> str:
        verified = f" ({len(self.verified):,} with verified masks)" if self.verified else ""
        return (
            f"Dataset in {destination}: {len(self.exported):,} exported{verified}, "
            f"{len(self.unfinished):,} left out as unfinished, {len(self.failed):,} failed."
        )


def export_dataset(
    project: Project,
    destination: Path,
    *,
    include_unfinished: bool = False,
    force: bool = False,
    use_verified: bool = True,
    on_progress: OnProgress | None = None,
) -> ExportResult:
    """Writes `Imgs/` and `GT/`. They appear only once complete, `GT/` last."""
    destination = destination.resolve()
    _check_destination(project, destination, force)
    result = ExportResult()
    chosen = _choose(project, include_unfinished, use_verified, result)
    stems = _stems(project, chosen)
    try:
        destination.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".exporting-", dir=destination) as scratch:
            staged = Path(scratch)
            for done, (item, stem) in enumerate(stems.items()):
                if on_progress:
                    on_progress(done, len(chosen))
                try:
                    _write(project.path_of(item), chosen[item], staged, stem, result)
                    result.exported.append(item)
                    if chosen[item].annotator == VERIFIED:
                        result.verified.append(item)
                except SkyloupeError as error:
                    result.failed[item] = str(error)
            if not result.exported:
                raise SkyloupeError(f"Nothing was exported. {next(iter(result.failed.values()))}")
            for part in reversed(_PARTS):
                if (destination / part).exists():
                    (destination / part).rename(staged / f"old {part}")
            for part in _PARTS:
                shutil.move(staged / part, destination / part)
    except OSError as error:
        raise SkyloupeError(f"{destination}: cannot be written ({cause_of(error)})") from error
    return result


def holds_export(folder: Path) -> bool:
    return any((folder / part).exists() for part in _PARTS)


def _check_destination(project: Project, destination: Path, force: bool) -> None:
    media = project.store.media
    if destination.is_relative_to(media):
        raise SkyloupeError(
            f"{destination}: inside the image folder, where its pictures would be listed as "
            "more work. Choose a folder outside it."
        )
    sources = media, project.store.folder, project.references.folder.resolve()
    for part in _PARTS:
        if any(source.is_relative_to((destination / part).resolve()) for source in sources):
            raise SkyloupeError(
                f"{destination / part}: holds this project's own files. Choose another folder."
            )
    if holds_export(destination) and not force:
        raise SkyloupeError(f"{destination}: already has Imgs or GT. Add --force to replace them.")


def _choose(
    project: Project, include_unfinished: bool, use_verified: bool, result: ExportResult
) -> dict[str, AnnotationRecord]:
    chosen = {}
    judged = set(project.store.annotated_items(VERIFIED)) if use_verified else set()
    for item in project.items:
        try:
            verified = project.verified_record(item) if item in judged else None
            record = verified or project.store.annotation_file(project.annotator, item).read()
        except SkyloupeError as error:
            result.failed[item] = str(error)
            continue
        if item in judged and not verified and project.has_begun_verdicts(item):
            result.warnings.append(f"{item}: its verdicts are not complete, so are not used.")
        if record and (record.status.finished or (include_unfinished and record.instances)):
            chosen[item] = record
        else:
            result.unfinished.append(item)
    if not chosen:
        raise SkyloupeError(
            next(iter(result.failed.values()), None)
            or f"{project.store.media}: {project.annotator} has finished no image. Mark some as "
            "done, or export those in progress too (--include-unfinished)."
        )
    return chosen


def _stems(project: Project, chosen: dict[str, AnnotationRecord]) -> dict[str, PurePosixPath]:
    """Named by the whole project, so that finishing another subfolder renames nothing."""
    paths = [PurePosixPath(item) for item in chosen]
    everything = [PurePosixPath(item) for item in project.items]
    return dict(zip(chosen, output_stems(paths, among=everything), strict=True))


def _write(
    image: Path, record: AnnotationRecord, root: Path, stem: PurePosixPath, result: ExportResult
) -> None:
    if sha256_of(image) != record.image.sha256:
        if read_picture(image).frame != record.image.frame:
            raise SkyloupeError(f"{image}: its size has changed since it was annotated")
        result.warnings.append(f"{image}: changed since it was annotated. Check its mask.")
    cod_folder.write_pair(root, stem, image, record.to_annotation().mask, record.image.frame)
