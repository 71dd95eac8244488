"""The trackers' tables for a paper: the leaderboard, and one measure by attribute."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import english, join_text, tr, tr_later, tr_later_in
from skyloupe.features.tracking.failure_tables import cause_table, correction_table
from skyloupe.features.tracking.presentation import (
    PROTOCOL,
    SEQUENCES,
    TRACKER,
    measures_of,
    ranked,
)
from skyloupe.features.tracking.review import Review
from skyloupe.features.tracking.trackers import TrackerResults
from skyloupe.formats.tables import DAGGER, Column, Table, choose_columns
from skyloupe.metrics.tracks import Protocol
from skyloupe.project.sequences.sequence import Sequence as VideoSequence

SPEED = Column("fps", "FPS", ".1f", 1, tr_later("Frames per second, from the run's own times"))

_STALE = Column(
    "stale", tr_later("Stale"), hint=tr_later("The tracker's files were edited after this run")
)
_TRAINED = Column("trained", tr_later("Trained on it"))
_COUNTS = SEQUENCES, Column("episodes", tr_later_in("count", "Failures"), ",")
_SYMBOLS = {"pnorm": r"P$_\mathrm{Norm}$"}


@dataclass(frozen=True, slots=True)
class TableChoice:
    """What the tables show. The default is every measure, and the first of them by attribute."""

    columns: Sequence[Column] = ()
    by_attribute: Column | None = None

    @classmethod
    def of(
        cls, protocol: Protocol, columns: str | Sequence[str] | None, by_attribute: str | None
    ) -> "TableChoice":
        measures = measures_of(protocol)
        if len(one := choose_columns(measures, by_attribute)) > 1:
            raise SkyloupeError(f"{by_attribute}: the table by attribute shows only one measure")
        chosen = choose_columns([*measures, SPEED], columns, {"speed": SPEED.key})
        return cls(chosen, next(iter(one), None))

    def attribute_measure(self, protocol: Protocol) -> Column:
        defined = measures_of(protocol)
        return self.by_attribute or next(x for x in (*self.columns, *defined) if x in defined)

    def arguments(self) -> list[str]:
        keys = ",".join(column.key for column in self.columns)
        words = [f"--columns={keys}"] if keys else []
        return words + ([f"--attribute-measure={x.key}"] if (x := self.by_attribute) else [])


DEFAULT_CHOICE = TableChoice()


def tables(review: Review, choice: TableChoice = DEFAULT_CHOICE) -> list[Table]:
    found = [leaderboard(review, choice)]
    found += [attribute_table(review, choice)] if review.attributes else []
    found += correction_table(review, measures_of(review.rules.protocol)), cause_table(review)
    return [table for table in found if table.rows]


def leaderboard(review: Review, choice: TableChoice = DEFAULT_CHOICE) -> Table:
    trackers, sequences = ranked(review), review.truth.sequences
    rows = [
        {
            "tracker": tracker.name,
            "protocol": review.label,
            "trained": tr("yes") if tracker.trained else None,
            "episodes": sum(len(run.failures) for run in review.runs[tracker].values()),
            "stale": tr("yes") if tracker in review.stale else None,
            "fps": review.speed(tracker),
            **review.figures(tracker),
        }
        for tracker in trackers
    ]
    speed = [SPEED] if any(row["fps"] for row in rows) else []
    chosen = choice.columns or [*measures_of(review.rules.protocol), *speed]
    measures = [replace(x, symbol=_SYMBOLS.get(x.key, x.title)) for x in chosen]
    first = [TRACKER, *([_STALE] if review.stale else []), *measures]
    trained = [_TRAINED] if any(tracker.trained for tracker in trackers) else []
    fewer = _on_fewer(review, trackers, sequences)
    return Table(
        tr("Leaderboard"),
        [*first, *_COUNTS, *trained, PROTOCOL],
        rows,
        len(rows),
        partial=frozenset((index, column.key) for index in fewer for column in measures),
        notes=_notes(review, trackers),
        paper_columns=[*first, *trained],
        paper_notes=[f"Protocol: {english(review.label)}"],
    )


def attribute_table(review: Review, choice: TableChoice = DEFAULT_CHOICE) -> Table:
    """A column for each attribute, which holds one measure on the sequences that have it."""
    if not review.attributes:
        text = tr("{truth}: its sequences have no attributes, so there is no table by attribute")
        raise SkyloupeError(text.format(truth=review.truth.path))
    measure, trackers = choice.attribute_measure(review.rules.protocol), ranked(review)
    groups = {f"attribute:{name}": having for name, having in review.attributes.items()}
    rows = [
        {"tracker": tracker.name, "measure": measure.title, "protocol": review.label}
        | {key: review.figures(tracker, having)[measure.key] for key, having in groups.items()}
        for tracker in trackers
    ]
    columns = [
        Column(key, f"{name} ({len(having)})", ".1f", 1, group=measure.title + measure.arrow)
        for key, (name, having) in zip(groups, review.attributes.items(), strict=True)
    ]
    return Table(
        tr("Attributes"),
        [TRACKER, *columns, PROTOCOL],
        rows,
        len(rows),
        partial=frozenset((x, y) for y in groups for x in _on_fewer(review, trackers, groups[y])),
        notes=_notes(review, trackers),
        csv_columns=[TRACKER, Column("measure", "Score"), *columns, PROTOCOL],
        paper_columns=[TRACKER, *columns],
        paper_notes=[f"Protocol: {english(review.label)}. In brackets: the number of sequences"],
    )


def _on_fewer(
    review: Review, trackers: Sequence[TrackerResults], sequences: Sequence[VideoSequence]
) -> list[int]:
    """The numbers of the trackers that lack a score on a sequence where another has one."""
    scored = sum(any(review.runs[x][sequence].score for x in trackers) for sequence in sequences)
    return [i for i, x in enumerate(trackers) if 0 < len(review.scores(x, sequences)) < scored]


def _notes(review: Review, trackers: Sequence[TrackerResults]) -> list[str]:
    text, sequences = tr("{name}: {count:,} of the {total:,} sequences"), review.truth.sequences
    fewer = (trackers[index] for index in _on_fewer(review, trackers, sequences))
    total = len(sequences)
    return [
        join_text(" ", [DAGGER, text.format(name=x.name, count=len(review.scores(x)), total=total)])
        for x in fewer
    ]
