"""Reads the team's state in the background, and follows everybody's saves."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, Signal

from skyloupe.core.errors import SkyloupeError
from skyloupe.features.team.progress import ImageProgress, Progress, read_progress
from skyloupe.features.team.report import TeamReport, report_of
from skyloupe.features.team.team import Team
from skyloupe.gui.common.catch_up import CatchUp
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.team.tables import Row, flight_rows, person_rows
from skyloupe.project.aliases import ALIASES
from skyloupe.project.assignments import ASSIGNMENTS
from skyloupe.project.project import Project
from skyloupe.project.store_watcher import StoreChanges
from skyloupe.project.stored_files import AUDITS
from skyloupe.reports.results import Figures

_BATCH_SECONDS = 1


@dataclass(frozen=True, slots=True)
class Overview:
    report: TeamReport
    summary: Figures
    flights: list[Row]
    people: list[Row]
    is_complete: bool

    @classmethod
    def of(cls, team: Team, progress: Progress, *, is_complete: bool = True) -> "Overview":
        report = report_of(team, dict(progress))
        return cls(report, report.summary(), flight_rows(report), person_rows(report), is_complete)


class OverviewReader(QObject):
    """It reads only while `is_shown`, and catches up on `resume`."""

    changed = Signal()
    failed = Signal(SkyloupeError)

    def __init__(self, parent: QObject, editor: ImageEditor, is_shown: Callable[[], bool]) -> None:
        super().__init__(parent)
        self._editor, self._is_shown = editor, is_shown
        self.overview: Overview | None = None
        self.knows_team = False  # the overview has the present assignments, if not all counts
        self._is_stale, self._is_reading = True, False
        self._job, self._catch_up = (
            LatestJob(self),
            CatchUp(self, self._plan, lambda _, x: self._show_at_once(x)),
        )
        editor.project_changed.connect(self._follow_project)
        editor.listed_again.connect(self.read_again)
        editor.files_changed.connect(self._follow_files)

    def read_again(self) -> None:
        self._is_stale, self.knows_team = True, False
        self.resume()

    def resume(self) -> None:
        project = self._editor.project
        if project and self._is_stale and self._is_shown():
            self._is_stale, self._is_reading = False, True
            self._catch_up.clear()
            known = self.overview.report.progress if self.overview else {}
            self._job.submit(partial(self._read_all, project, known), self._show, self.failed.emit)
        self._catch_up.resume()

    def _follow_project(self) -> None:
        self._job.cancel()
        self._catch_up.clear()
        self.overview = None
        self.changed.emit()
        self.read_again()

    def _follow_files(self, changes: StoreChanges) -> None:
        if any(map(changes.includes, (ASSIGNMENTS, AUDITS, ALIASES))):
            self.read_again()
        else:
            self._catch_up.add(changes.items)

    def _read_all(self, project: Project, known: Progress, task: Task) -> Overview:
        """Until an image is read again, what was `known` of it is shown."""
        team, progress = Team(project, project.flights.known), {}
        first = Overview.of(team, known, is_complete=False)
        task.post(self._show_at_once, first)  # since the first reading of the flights takes long
        if (flights := project.flights.read(task.watch)) is not team.flights:
            team = Team(project, flights)
        task.post(self._show, Overview.of(team, known, is_complete=False))
        due = time.monotonic() + _BATCH_SECONDS
        for item, each in read_progress(team):
            progress[item] = each
            task.watch(0, 0)
            if time.monotonic() > due:
                task.post(self._show, Overview.of(team, {**known, **progress}, is_complete=False))
                due = time.monotonic() + _BATCH_SECONDS
        return Overview.of(team, progress)

    def _plan(self, items: set[str]) -> Callable[[Task], Overview] | None:
        if self._is_stale or self._is_reading or not (self.overview and self._is_shown()):
            return None
        project, known = self.overview.report.team.project, self.overview.report.progress

        def work(task: Task) -> Overview:
            team = Team(project, project.flights.read(task.watch))
            progress: dict[str, ImageProgress] = dict(known)
            for item, each in read_progress(team, items):
                progress[item] = each
                task.watch(0, 0)
            return Overview.of(team, progress)

        return work

    def _show(self, overview: Overview) -> None:
        self.overview, self._is_reading = overview, not overview.is_complete
        self.knows_team = not self._is_stale
        self.changed.emit()
        self._catch_up.resume()

    def _show_at_once(self, overview: Overview) -> None:
        self.overview = overview
        self.changed.emit()
