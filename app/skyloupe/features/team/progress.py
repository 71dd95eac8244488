"""How far a team has come, on each flight and for each person."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.features.team.team import Team
from skyloupe.project.annotators import annotator_id, distinct
from skyloupe.project.assignments import People
from skyloupe.project.flights import Flight
from skyloupe.project.stages import Stage, StageReader
from skyloupe.reports.results import Figures

COUNTS = "images", "unfinished", "finished", "sent_back", "to_verify", "verified", "failed"


@dataclass(frozen=True, slots=True)
class ImageProgress:
    stage: Stage = Stage.UNFINISHED
    annotator: str | None = None  # whose pass counts
    waiting_for: People = ()  # those it was sent back to, or who have an overlap to finish
    problem: str | None = None

    def stage_for(self, annotator: str) -> Stage:
        """In an overlap, one person can be done while the image is not."""
        is_done = self.waiting_for and annotator_id(annotator) not in map(
            annotator_id, self.waiting_for
        )
        return Stage.FINISHED if is_done else self.stage


Progress = Mapping[str, ImageProgress]  # by image. One that is left out has no work.

_NO_WORK = ImageProgress()


@dataclass(frozen=True, slots=True)
class Range:
    """Frames of a flight that follow one another, and have the same assignees."""

    first: int  # from 1
    items: tuple[str, ...]
    people: People

    @property
    def last(self) -> int:
        return self.first + len(self.items) - 1


def read_progress(
    team: Team, items: Iterable[str] | None = None
) -> Iterator[tuple[str, ImageProgress]]:
    """The progress of these images, or else of all that have any work."""
    reader = StageReader(team.project.store)
    if items is None:
        begun = reader.items_with_work()
        items = [item for flight in team.flights for item in flight.items if item in begun]
    for item in items:
        try:
            yield item, _progress_of(team, reader, item)
        except SkyloupeError as problem:
            yield item, ImageProgress(problem=str(problem))


def ranges_of(team: Team, flight: Flight) -> list[Range]:
    ranges: list[Range] = []
    for people, items in groupby(flight.items, team.assignments.of):
        ranges.append(Range(ranges[-1].last + 1 if ranges else 1, tuple(items), people))
    return ranges


def count_images(progress: Progress, items: Iterable[str], annotator: str | None = None) -> Figures:
    """The `COUNTS`. Finished images include those that wait for the verifier or are verified."""
    images = [progress.get(item, _NO_WORK) for item in items]
    stages = Counter(x.stage_for(annotator) if annotator else x.stage for x in images)
    waiting = sum(number for stage, number in stages.items() if stage.needs_verdict)
    return {
        "images": len(images),
        "unfinished": stages[Stage.UNFINISHED],
        "finished": waiting + stages[Stage.VERIFIED],
        "sent_back": stages[Stage.SENT_BACK],
        "to_verify": waiting,
        "verified": stages[Stage.VERIFIED],
        "failed": sum(each.problem is not None for each in images),
    }


def images_by_person(team: Team, progress: Progress) -> dict[str, list[str]]:
    """Each person's assigned images, and any others on which theirs is the only pass."""

    def people_of(item: str) -> People:
        author = progress.get(item, _NO_WORK).annotator
        return team.assignments.of(item) or ((author,) if author else ())

    items = (item for flight in team.flights for item in flight.items)
    own = grouped((name, item) for item in items for name in people_of(item))
    by_id = grouped((annotator_id(name), item) for name, each in own.items() for item in each)
    return {x: by_id[annotator_id(x)] for x in distinct([*team.assignments.assignees, *own])}


def _progress_of(team: Team, reader: StageReader, item: str) -> ImageProgress:
    state, assignees = reader.read(item), team.assignments.of(item)
    stage, waiting_for = state.stage, People()
    if stage is Stage.SENT_BACK:
        waiting_for = distinct(name for each in state.send_backs for name in each.annotators)
    elif len(assignees) > 1 and stage in (Stage.FINISHED, Stage.DIFFERING):
        statuses = team.statuses(item, assignees)
        waiting_for = tuple(x for x in assignees if not (x in statuses and statuses[x].finished))
        stage = Stage.UNFINISHED if waiting_for else stage
    return ImageProgress(stage, state.annotator, waiting_for)
