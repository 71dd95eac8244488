"""The steps of an audit, for scripts and commands. They take and give plain values."""

from pathlib import Path

from skyloupe.core.errors import SkyloupeError, system_errors
from skyloupe.core.progress import OnProgress
from skyloupe.features.agreement import audit as audits
from skyloupe.features.agreement import audit_packages
from skyloupe.media.output_guard import check_free
from skyloupe.metrics.masks import DEFAULT_TOLERANCE
from skyloupe.project.audit_record import AuditRecord
from skyloupe.project.project import Project
from skyloupe.project.store import Store
from skyloupe.reports.results import Figures


@system_errors()
def start_audit(
    path: str | Path,
    auditor: str,
    *,
    annotator: str | None = None,
    count: int | None = None,
    share: float | None = None,
    seed: int | None = None,
    stratify: str | None = None,
    name: str | None = None,
    project: str | Path | None = None,
) -> Figures:
    """What `skyloupe audit start --json` does and prints."""
    if seed is not None and seed < 0:
        raise SkyloupeError("A seed must not be negative.")
    opened = Project.of_saved_work(Path(path), _path(project), annotator)
    audit = audits.start_audit(
        opened, auditor, count=count, share=share, seed=seed, stratify=stratify, name=name
    )
    summary = audits.summarise_audit(opened.store, audit)
    return {"summary": summary, "items": [{"image": item} for item in audit.items]}


@system_errors()
def list_audits(path: str | Path, *, project: str | Path | None = None) -> Figures:
    """What `skyloupe audit list --json` prints."""
    store = Store.open(Path(path), _path(project))
    found, problems = store.audits()
    summary = {"audits": len(found), "problems": [str(each) for each in problems]}
    return {"summary": summary, "items": [audits.summarise_audit(store, each) for each in found]}


@system_errors()
def pack_audit(
    path: str | Path,
    output: str | Path,
    *,
    name: str | None = None,
    project: str | Path | None = None,
    strip_location: bool = True,
    force: bool = False,
    on_progress: OnProgress | None = None,
) -> str:
    """Writes the sample's images for an auditor on another machine, and says what to do next."""
    check_free(Path(output), force)
    store, audit = _find(path, project, name)
    return audit_packages.pack_images(
        store, audit, Path(output), on_progress, strip_location=strip_location
    )


@system_errors()
def unpack_audit(
    package: str | Path, folder: str | Path | None = None, *, on_progress: OnProgress | None = None
) -> Path:
    """Turns a package into a project, and returns its folder."""
    return audit_packages.unpack(Path(package), _path(folder), on_progress)


@system_errors()
def hand_in_audit(
    path: str | Path,
    output: str | Path | None = None,
    *,
    name: str | None = None,
    project: str | Path | None = None,
    force: bool = False,
) -> Figures:
    """Writes the auditor's masks to `output`. Outside a package, it also closes the audit."""
    check_free(_path(output), force)
    store, audit = _find(path, project, name)
    if output:
        audit_packages.pack_masks(store, audit, Path(output))
    elif audit.packaged:
        raise SkyloupeError(f"{store.media}: a package. Name the file to send back (--output).")
    if not audit.packaged:
        audits.close_audit(store, audit)
    return _state(store, audit)


@system_errors()
def import_audit(
    path: str | Path, package: str | Path, *, project: str | Path | None = None
) -> Figures:
    """Imports the masks that an auditor sent back. A complete pass closes the audit."""
    store = Store.open(Path(path), _path(project))
    result = audit_packages.import_masks(store, Path(package))
    lists = "imported", "unfinished", "failed", "warnings"
    outcome = {key: getattr(result, key) for key in lists} | {"message": result.describe()}
    return _state(store, result.audit) | outcome


@system_errors()
def close_audit(
    path: str | Path, *, name: str | None = None, project: str | Path | None = None
) -> Figures:
    """Ends the blind pass, and freezes both passes as they are."""
    return hand_in_audit(path, name=name, project=project)


@system_errors()
def score_audit(
    path: str | Path,
    *,
    name: str | None = None,
    project: str | Path | None = None,
    tolerance: int = DEFAULT_TOLERANCE,
) -> Figures:
    """What `skyloupe audit report --json` prints."""
    opened = Project(Path(path), project=_path(project))
    audit = audits.find_audit(opened.store, name)
    return audits.score_audit(opened, audit, tolerance=tolerance).as_json()


def _find(
    path: str | Path, project: str | Path | None, name: str | None
) -> tuple[Store, AuditRecord]:
    store = Store.open(Path(path), _path(project))
    return store, audits.find_audit(store, name)


def _state(store: Store, audit: AuditRecord) -> Figures:
    audit = audits.find_audit(store, audit.name)  # it may have been closed since it was read
    unfinished = audits.unfinished_items(store, audit)
    return audits.summarise_audit(store, audit) | {"unfinished": unfinished}


def _path(path: str | Path | None) -> Path | None:
    return Path(path) if path else None
