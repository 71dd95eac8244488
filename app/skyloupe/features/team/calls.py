"""Sharing the work, for scripts and commands. The calls take and give plain values."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from skyloupe.core.errors import SkyloupeError, system_errors
from skyloupe.core.progress import OnProgress
from skyloupe.features.team import opening
from skyloupe.features.team.packing import pack_share, pack_work
from skyloupe.features.team.report import report_on
from skyloupe.features.team.sharing import added_to, checked_names, choose_stretches, share_out
from skyloupe.features.team.team import Team
from skyloupe.media.output_guard import check_free
from skyloupe.project.annotators import login_name, same_annotator
from skyloupe.project.project import Project
from skyloupe.reports.results import Figures


@system_errors()
def assign(
    path: str | Path,
    to: str | Sequence[str],
    *,
    flights: str | Sequence[str] = (),
    frames: tuple[int, int] | None = None,
    overlap: float = 0,
    add: bool = False,
    force: bool = False,
    lead: str | None = None,
    project: str | Path | None = None,
    on_progress: OnProgress | None = None,
) -> Figures:
    """What `skyloupe team assign --json` does and prints. With nobody in `to`, it unassigns.

    Without `flights` or `force`, it leaves out the images that somebody has already.
    """
    team = _team(path, project, on_progress)
    if team.project.is_copy:
        raise SkyloupeError(f"{path}: a copy from a package. Assign in the project itself.")
    names = map(team.project.store.aliases.annotator, _listed(to))
    people, titles = checked_names(names, team.people), _listed(flights)
    stretches = choose_stretches(team.flights, titles, frames)
    if not (titles or force or add):
        stretches = [[x for x in each if not team.assignments.of(x)] for each in stretches]
        if not (people and any(stretches)):
            raise SkyloupeError("Name a --flight, or add --force to change all assignments.")
    plan = share_out(stretches, people, overlap)
    plan = added_to(team.assignments, plan) if add else plan
    team.assignments.change(plan, checked_names([lead or login_name()], ())[0], on_progress)
    summary = {
        "images": len(plan),
        "overlapping": sum(len(names) > 1 for names in plan.values()),
        "people": dict(Counter(name for names in plan.values() for name in names)),
    }
    return {"summary": summary, "items": [{"image": x, "people": [*y]} for x, y in plan.items()]}


@system_errors()
def team_status(path: str | Path, *, project: str | Path | None = None) -> Figures:
    """What `skyloupe team status --json` prints."""
    return report_on(Project(Path(path), project=_path(project))).as_json()


@system_errors()
def pack_team_work(
    path: str | Path,
    output: str | Path,
    *,
    annotator: str | None = None,
    all_images: bool = False,
    part_mb: float | None = None,
    strip_location: bool = True,
    force: bool = False,
    project: str | Path | None = None,
    on_progress: OnProgress | None = None,
) -> Figures:
    """What `skyloupe team pack --json` does and prints."""
    check_free(Path(output), force)
    team = _team(path, project, on_progress)
    names = [team.project.annotator] if team.project.is_copy else team.workers
    annotator = annotator and team.project.store.aliases.annotator(annotator)
    chosen = [name for name in names if not annotator or same_annotator(name, annotator)]
    if len(chosen) != 1:
        advice = f"choose an --annotator from {', '.join(names)}" if names else "assign some first"
        raise SkyloupeError(f"{path}: to pack somebody's flights, {advice}.")
    if team.project.is_copy:
        packed = pack_work(team.project.store, Path(output), on_progress)
    else:
        packed = pack_share(
            team,
            chosen[0],
            Path(output),
            on_progress,
            strip_location=strip_location,
            all_images=all_images,
            part_mb=part_mb,
            force=force,
        )
    return {"summary": packed.summary() | {"message": packed.describe()}, "items": packed.images}


@system_errors()
def import_team_work(
    path: str | Path,
    package: str | Path,
    *,
    upgrade: bool = False,
    project: str | Path | None = None,
    on_progress: OnProgress | None = None,
) -> Figures:
    """What `skyloupe team import --json` does and prints."""
    place = Path(path), _path(project)
    return opening.import_package(Path(package), place, on_progress, may_upgrade=upgrade).as_json()


def _team(path: str | Path, project: str | Path | None, on_progress: OnProgress | None) -> Team:
    opened = Project(Path(path), project=_path(project))
    return Team(opened, opened.flights.read(on_progress))


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _path(path: str | Path | None) -> Path | None:
    return Path(path) if path else None
