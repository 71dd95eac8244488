"""A team's state as JSON, as tables and as a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.features.team.progress import (
    Progress,
    Range,
    count_images,
    images_by_person,
    ranges_of,
    read_progress,
)
from skyloupe.features.team.team import Team
from skyloupe.formats.tables import Column, Table
from skyloupe.project.flights import Flight
from skyloupe.project.project import Project
from skyloupe.reports.html import Report, render
from skyloupe.reports.results import ComparisonResult, Figures

_METHOD = (
    "An image is finished once all its assignees have finished it. Verified images count as "
    "finished, and images that are sent back do not.",
    "An image is to verify if it is finished, and has no verdict on its present masks.",
)


@dataclass(frozen=True, eq=False)
class TeamReport(ComparisonResult):
    team: Team
    progress: Progress

    def summary(self) -> Figures:
        team = self.team
        items = [item for flight in team.flights for item in flight.items]
        return {
            "flights": len(team.flights),
            **count_images(self.progress, items),
            "unassigned": sum(not team.assignments.of(item) for item in items),
            "overlapping": sum(len(team.assignments.of(item)) > 1 for item in items),
            "people": self.people(),
        }

    def items(self) -> list[Figures]:
        return list(map(self._flight, self.team.flights))

    def people(self) -> list[Figures]:
        return [
            {"annotator": name, **count_images(self.progress, items, name)}
            for name, items in images_by_person(self.team, self.progress).items()
        ]

    def flight_table(self) -> Table:
        names = Column("flight", "Flight"), Column("assigned", "Assigned to")
        return Table("Flights", [*names, *count_columns()], self.items())

    def people_table(self) -> Table:
        columns = [Column("annotator", "Annotator"), *count_columns()]
        return Table("People", columns, self.people())

    def describe(self) -> str:
        text = (
            "Finished: {finished:,} of {images:,}. Verified: {verified:,}. "
            "Sent back: {sent_back:,}. Assigned to nobody: {unassigned:,}."
        )
        return text.format(**self.summary())

    def html(self, arguments: Sequence[str | Path]) -> str:
        report = Report(
            title="The team's state",
            findings=[self.describe()],
            tables=[self.people_table(), self.flight_table()],
            method=_METHOD,
            details=self.flight_table(),
            arguments=arguments,
            places=[self.team.project.store.media],
        )
        return render(report, self)

    def _flight(self, flight: Flight) -> Figures:
        ranges = ranges_of(self.team, flight)
        return {
            "flight": flight.title,
            "assigned": describe_ranges(ranges),
            **count_images(self.progress, flight.items),
            "ranges": [{"first": x.first, "last": x.last, "people": [*x.people]} for x in ranges],
        }


def report_on(project: Project, on_progress: OnProgress | None = None) -> TeamReport:
    team = Team(project, project.flights.read(on_progress))
    progress = {}
    for item, each in read_progress(team):
        progress[item] = each
        if on_progress:
            on_progress(len(progress), len(project.items))
    return report_of(team, progress)


def report_of(team: Team, progress: Progress) -> TeamReport:
    problems = [each.problem for each in progress.values() if each.problem]
    return TeamReport([*map(str, team.assignments.problems), *problems], [], [], team, progress)


def count_columns() -> list[Column]:
    titles = {
        "images": tr("Images"),
        "finished": tr("Finished"),
        "sent_back": tr("Sent back"),
        "to_verify": tr("To verify"),
        "verified": tr("Verified"),
    }
    return [Column(key, title, ",") for key, title in titles.items()]


def describe_ranges(ranges: Sequence[Range]) -> str:
    """As in "kim 1–30, kim + lee 31–33". A flight that is not cut has only the names."""
    names = [" + ".join(each.people) or tr("nobody") for each in ranges]
    if len(ranges) == 1:
        return names[0]
    return ", ".join(f"{x} {describe_frames(y)}" for x, y in zip(names, ranges, strict=True))


def describe_frames(frames: Range) -> str:
    return f"{frames.first}–{frames.last}" if len(frames.items) > 1 else str(frames.first)
