"""One tracker against another: their scores on each sequence, and where they part."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

from skyloupe.core.track import describe_frames
from skyloupe.core.translation import tr, tr_later
from skyloupe.features.tracking.presentation import FRAMES, PROTOCOL, SEQUENCE, measures, ranked
from skyloupe.features.tracking.review import Review
from skyloupe.features.tracking.runs import Run
from skyloupe.formats.tables import Column, Table
from skyloupe.metrics.averages import RESAMPLES
from skyloupe.metrics.disagreements import DIFFERING_IOU, LEAD, Disagreement, find_disagreements
from skyloupe.metrics.episodes import FAILING_IOU
from skyloupe.reports.html import Section
from skyloupe.reports.results import Figures
from skyloupe.reports.versus import PairedItem, Pairing, Unit, Versus, difference_table

_LISTED = 10
_MOST_PAIRS = 10  # beyond it, each tracker is compared with the leader only
_APART = Column("apart", tr_later("Apart"), ",", -1, tr_later("The frames on which they part"))
_STRETCH_COLUMNS = (
    FRAMES,
    Column(
        "right", tr_later("Who is right"), hint=tr_later("On most of these frames"), translated=True
    ),
    Column("length", tr_later("Length"), ",", -1),
    Column("difference", "ΔSA", "+.2f", 1, tr_later("What they add to A − B in the sequence's SA")),
)


@dataclass(frozen=True, eq=False)
class TrackerVersus:
    review: Review
    scores: Versus

    @cached_property
    def disagreements(self) -> dict[str, list[Disagreement]]:
        """By sequence, in the order of the frames."""
        return {
            a.sequence.name: find_disagreements(a.track, b.track, a.truth)
            for a, b in _paired_runs(self.review, self.scores.a, self.scores.b)
            if a.track and b.track
        }

    def as_json(self) -> Figures:
        """The chosen pair in full, and under `pairs` the overall figures of every pair."""
        found = self.scores.as_json()
        for item in found["items"]:
            item["disagreements"] = [
                {
                    "first": each.frames.start + 1,
                    "last": each.frames.stop,
                    "right": str(each.right),
                    "difference": each.difference,
                }
                for each in self.disagreements[item["sequence"]]
            ]
        pairs = [
            pair.choice() | {"measure": measure.key} | pair.figures(measure)
            for pair in self._pairs
            for measure in pair.measures
        ]
        return found | {"pairs": pairs}

    def findings(self) -> list[str]:
        return [self.scores.introduction(), self.scores.describe()]

    def tables(self) -> list[Table]:
        """For a terminal: the overall differences, and the sequences that differ most."""
        found = self.difference_table(), self.sequence_table(_LISTED)
        return [table.without("protocol") for table in found]

    def difference_table(self) -> Table:
        """Each pair's difference in the chosen measure and in SA. The chosen pair comes first."""
        shown = [x for x in self.scores.measures if x.key in (self.scores.measure.key, "sa")]
        rows = [
            row | {"protocol": self.review.label}
            for pair in self._pairs
            for measure in shown
            if (row := pair.difference_row(measure))["count"]
        ]
        return difference_table(rows, "Sequences", PROTOCOL)

    def sequence_table(self, most: int | None = None) -> Table:
        """The largest difference comes first or, with no scores, the most frames apart."""
        table = self.scores.table()
        apart = {name: sum(len(x.frames) for x in own) for name, own in self.disagreements.items()}
        rows = [
            {**row, "apart": apart[row["sequence"]], "protocol": self.review.label}
            for row in table.rows
        ]
        rows.sort(key=lambda row: (-abs(row["difference"] or 0), -row["apart"]))
        *scores, measure = table.columns
        return replace(table, columns=[*scores, _APART, measure, PROTOCOL], rows=rows[:most])

    def disagreement_table(self, sequence: str | None = None) -> Table:
        """The stretches of one sequence or of all, the longest first."""
        rows: list[Figures] = [
            {
                "id": f"{name}\n{each.frames.start}",
                "sequence": name,
                "range": each.frames,
                "frames": describe_frames(each.frames),
                "length": len(each.frames),
                "right": each.right,
                "difference": each.difference,
            }
            for name, own in self.disagreements.items()
            if sequence in (None, name)
            for each in own
        ]
        columns = _STRETCH_COLUMNS if sequence else (SEQUENCE, *_STRETCH_COLUMNS)
        return Table(tr("Disagreements"), columns, sorted(rows, key=lambda row: -row["length"]))

    def report_section(self) -> Section:
        return Section(
            title="A against B",
            findings=self.findings(),
            tables=[self.difference_table()],
            details=[self.sequence_table(), self.disagreement_table()],
            method=[
                f"A difference's interval is from {RESAMPLES:,} resamples of the sequences, with "
                "both trackers' scores on each, and seed 0.",
                "Two trackers part where only one has a box, where their boxes have an IoU under "
                f"{DIFFERING_IOU}, or where one earns under {FAILING_IOU} in SA and the other "
                f"{LEAD} more. One that is not behind like that is right if it earns "
                f"{DIFFERING_IOU} or more.",
            ],
            arguments=self.scores.arguments(),
        )

    @cached_property
    def _pairs(self) -> list[Versus]:
        names, chosen = [tracker.name for tracker in ranked(self.review)], self.scores
        pairs = list(combinations(names, 2))
        pairs = pairs if len(pairs) <= _MOST_PAIRS else pairs[: len(names) - 1]
        others = (pair for pair in pairs if set(pair) != {chosen.a, chosen.b})
        return [chosen, *(_scores(self.review, a, b, chosen.measure) for a, b in others)]


def compare_trackers(review: Review, pairing: Pairing) -> TrackerVersus | None:
    """None if there is only one tracker."""
    names = [tracker.name for tracker in review.runs]
    pairing.check(names)
    if len(names) < 2:
        return None
    measure = pairing.column(measures(review))
    figures = {tracker.name: review.figures(tracker) for tracker in review.runs}
    a, b = pairing.methods({x: (y["sequences"], y[measure.key] or 0) for x, y in figures.items()})
    return TrackerVersus(review, _scores(review, a, b, measure))


def _scores(review: Review, a: str, b: str, measure: Column) -> Versus:
    items = [
        PairedItem(first.sequence.name, first.sequence.name, _figures(first), _figures(second))
        for first, second in _paired_runs(review, a, b)
    ]
    return Versus(a, b, measure, measures(review), items, Unit.SEQUENCES)


def _paired_runs(review: Review, a: str, b: str) -> list[tuple[Run, Run]]:
    """The runs on the sequences for which both trackers have a result that was not refused."""
    runs = {tracker.name: own.values() for tracker, own in review.runs.items()}
    pairs = zip(runs[a], runs[b], strict=True)
    return [pair for pair in pairs if all(run.track and not run.problem for run in pair)]


def _figures(run: Run) -> dict[str, float]:
    return run.score.figures if run.score else {}
