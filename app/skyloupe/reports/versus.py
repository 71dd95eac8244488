"""One method against another on the same items: the figures, and their tables and sentences."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Self

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import join_text, tr, tr_in, tr_n
from skyloupe.formats.tables import Column, Table
from skyloupe.metrics.averages import RESAMPLES
from skyloupe.metrics.paired import PairedDifference, Reading, paired_difference
from skyloupe.reports.results import Figures

Scores = Mapping[str, float | None]  # by measure
Merit = tuple[int, float]  # the items scored come first, since skipping hard ones must not win

_TIE = 1e-9  # a smaller difference comes from rounding


class Unit(StrEnum):
    """What the bootstrap draws."""

    SEQUENCES = "sequences"
    IMAGES = "images"
    FLIGHTS = "flights"
    ONE_FLIGHT = "parts of one flight"


@dataclass(frozen=True, slots=True)
class Pairing:
    """The user's choice of A and B by name, and of a measure by key. None leaves the default."""

    a: str | None = None
    b: str | None = None
    measure: str | None = None

    @classmethod
    def of(cls, names: Sequence[str] | None, measure: str | None) -> Self:
        """The choice as a command or a script gives it."""
        if names is None:
            return cls(measure=measure)
        if isinstance(names, str) or len(names) != 2:
            raise SkyloupeError(f"{names}: give the names of two methods, A and B.")
        return cls(names[0], names[1], measure)

    def methods(self, merits: Mapping[str, Merit]) -> tuple[str, str]:
        """By default, A is the first method that has scores, and B is the best of the others."""
        a = self.a or max((x for x in merits if x != self.b), key=lambda x: merits[x][0] > 0)
        return a, self.b or max((x for x in merits if x != a), key=merits.__getitem__)

    def column(self, measures: Sequence[Column]) -> Column:
        """The chosen measure, or by default the first."""
        by_key = {measure.key: measure for measure in measures}
        if self.measure is not None and self.measure.lower() not in by_key:
            raise SkyloupeError(f"{self.measure}: compare by one of {', '.join(by_key)}.")
        return by_key[self.measure.lower()] if self.measure else measures[0]

    def within(self, names: Sequence[str], keys: Sequence[str]) -> "Pairing":
        """Without the choices that are no longer among these methods and measures."""
        a, b = (name if name in names else None for name in (self.a, self.b))
        return Pairing(a, b, self.measure if self.measure in keys else None)

    def check(self, names: Sequence[str]) -> None:
        """Refuses a choice that these methods cannot meet."""
        if len(names) < 2 and self != Pairing():
            raise SkyloupeError("A against B needs the results of two methods.")
        for name in (self.a, self.b):
            if name is not None and name not in names:
                raise SkyloupeError(f"{name}: cannot be compared. Choose from {', '.join(names)}.")
        if self.a is not None and self.a == self.b:
            raise SkyloupeError(f"{self.a}: cannot be compared with itself. Give two names.")


@dataclass(frozen=True, slots=True)
class PairedItem:
    """An image or a sequence, with the scores of both methods."""

    name: str
    group: Hashable  # the items of one group are not independent
    a: Scores
    b: Scores

    def difference(self, key: str) -> float | None:
        a, b = self.a.get(key), self.b.get(key)
        return None if a is None or b is None else a - b

    def gain(self, measure: Column) -> float:
        """How much better A is, whichever way the measure runs. It is 0 if undefined."""
        difference = self.difference(measure.key) or 0
        return measure.better * difference if abs(difference) > _TIE else 0


@dataclass(frozen=True, eq=False)
class Versus:
    """A against B. A difference is always A − B, and a gain is a difference in A's favour."""

    a: str
    b: str
    measure: Column  # orders the items
    measures: Sequence[Column]
    items: Sequence[PairedItem]
    unit: Unit

    @cached_property
    def overall(self) -> PairedDifference:
        return self.difference(self.measure)

    def difference(self, measure: Column) -> PairedDifference:
        """On the items for which both methods have this measure."""
        key = measure.key
        both = [item for item in self.items if item.difference(key) is not None]
        a, b = [x.a[key] or 0 for x in both], [x.b[key] or 0 for x in both]
        return paired_difference(a, b, [item.group for item in both])

    def gains(self) -> list[PairedItem]:
        """The items on which A is better, the largest difference first."""
        return [item for item in self._by_size if item.gain(self.measure) > 0]

    def losses(self) -> list[PairedItem]:
        return [item for item in self._by_size if item.gain(self.measure) < 0]

    def figures(self, measure: Column) -> Figures:
        """One measure's comparison, under the keys of the JSON."""
        found = self.overall if measure == self.measure else self.difference(measure)
        gains = [x.gain(measure) for x in self.items if x.difference(measure.key) is not None]
        return {
            "a": found.a,
            "b": found.b,
            "difference": found.difference,
            "low": found.low,
            "high": found.high,
            "reading": self._reading(found),
            "better": self._better(found, measure),
            self._noun + "s": len(gains),
            "groups": found.groups,
            "a_better": sum(gain > 0 for gain in gains),
            "b_better": sum(gain < 0 for gain in gains),
        }

    def as_json(self) -> Figures:
        """The chosen measure's figures, and under `measures` those of each."""
        measures = {measure.key: self.figures(measure) for measure in self.measures}
        rest = {"resampled": str(self.unit), "measures": measures}
        items = [self._item_json(item, measures) for item in self.items]
        return self.choice() | measures[self.measure.key] | rest | {"items": items}

    def describe(self) -> str:
        """The difference in the chosen measure, and what it means."""
        figures, measure = self.figures(self.measure), self.measure
        if figures["difference"] is None:
            return tr("A and B have no scores to compare.")
        texts = [tr("{measure}: A has {a} and B has {b}, so A−B is {difference}.")]
        if figures["low"] is not None:
            texts.append(tr("The 95% interval is {low} to {high}."))
        fields = _as_text(figures, measure) | {"measure": measure.title}
        numbers = [text.format(**fields) for text in texts]
        return join_text(
            " ", [*numbers, self._describe_reading(figures), self._describe_wins(figures)]
        )

    def introduction(self) -> str:
        """For a place that does not otherwise show who A and B are."""
        return f"A is {self.a}, and B is {self.b}."

    def choice(self) -> Figures:
        return {"a_name": self.a, "b_name": self.b, "measure": self.measure.key}

    def arguments(self) -> list[str]:
        """What asks a command for this comparison."""
        return ["--versus", self.a, self.b, "--versus-by", self.measure.key]

    def table(self, items: Sequence[PairedItem] | None = None) -> Table:
        """Both scores of some items, or of all with the largest difference either way first."""
        key, title, style = self.measure.key, self.measure.title, self.measure.style
        rows = [
            {
                self._noun: item.name,
                "a": item.a.get(key),
                "b": item.b.get(key),
                "difference": item.difference(key),
                "better": _winner(item.gain(self.measure)),
                "measure": title,
            }
            for item in (self._by_size if items is None else items)
        ]
        if self.unit is Unit.SEQUENCES:
            first, heading = tr("Sequence"), tr("A against B by sequence, in {measure}")
        else:
            first, heading = tr("Image"), tr("A against B by image, in {measure}")
        hint = tr("{measure} of {method}")
        columns = [
            Column(self._noun, first),
            Column("a", "A", style, self.measure.better, hint.format(measure=title, method=self.a)),
            Column("b", "B", style, self.measure.better, hint.format(measure=title, method=self.b)),
            Column("difference", "A−B", f"+{style}", self.measure.better),
            Column("better", tr("Better")),
            Column("measure", tr_in("measure", "Score")),
        ]
        return Table(heading.format(measure=title), columns, rows)

    def difference_row(self, measure: Column) -> Figures:
        """A row of `difference_table`. Its numbers are text, since measures differ in digits."""
        figures = self.figures(measure)
        return {
            "a_name": self.a,
            "b_name": self.b,
            "measure": measure.title,
            **_as_text(figures, measure),
            "reading": figures["reading"],
            "better": figures["better"],
            "count": figures[self._noun + "s"],
        }

    @property
    def _noun(self) -> str:
        return "sequence" if self.unit is Unit.SEQUENCES else "image"

    @cached_property
    def _by_size(self) -> list[PairedItem]:
        return sorted(self.items, key=lambda item: -abs(item.gain(self.measure)))

    def _item_json(self, item: PairedItem, keys: Iterable[str]) -> Figures:
        return {
            self._noun: item.name,
            "a": {key: item.a.get(key) for key in keys},
            "b": {key: item.b.get(key) for key in keys},
            "difference": {key: item.difference(key) for key in keys},
        }

    def _reading(self, found: PairedDifference) -> str:
        if self.unit is Unit.ONE_FLIGHT:
            return f"too few {Unit.FLIGHTS}"
        return f"too few {self.unit}" if found.reading is Reading.TOO_FEW else str(found.reading)

    def _better(self, found: PairedDifference, measure: Column) -> str | None:
        if self._reading(found) != Reading.CLEAR:
            return None
        return _winner(measure.better * (found.difference or 0))

    def _describe_reading(self, figures: Figures) -> str:
        if figures["better"]:
            return tr("{method} is clearly better.").format(method=figures["better"])
        if figures["reading"] == Reading.BORDERLINE:
            return tr("That is borderline: it may well be chance.")
        if figures["reading"] == Reading.WITHIN_NOISE:
            return tr("That is within noise.")
        return {
            Unit.SEQUENCES: tr("There are too few sequences to tell."),
            Unit.IMAGES: tr("There are too few images to tell."),
            Unit.FLIGHTS: tr("There are too few flights to tell."),
            Unit.ONE_FLIGHT: tr("That holds only for this one flight."),
        }[self.unit]

    def _describe_wins(self, figures: Figures) -> str:
        count = figures[self._noun + "s"]
        if self.unit is Unit.SEQUENCES:
            text = tr_n(
                "Of {count:,} sequence, A wins {a_better:,} and B wins {b_better:,}.",
                "Of {count:,} sequences, A wins {a_better:,} and B wins {b_better:,}.",
                count,
            )
        else:
            text = tr_n(
                "Of {count:,} image, A wins {a_better:,} and B wins {b_better:,}.",
                "Of {count:,} images, A wins {a_better:,} and B wins {b_better:,}.",
                count,
            )
        wins = text.format(count=count, **figures)
        if self.unit is Unit.FLIGHTS:
            return join_text(" ", [wins, tr("Each flight counts as one sample.")])
        return wins


def difference_table(rows: Sequence[Figures], counted: str, *more: Column) -> Table:
    """The overall differences. `counted` is the heading of the number of items."""
    hint = f"The 95% interval, from {RESAMPLES:,} resamples"
    columns = [
        Column("a_name", "A"),
        Column("b_name", "B"),
        Column("measure", "Score"),
        Column("difference", "A−B", "s"),
        Column("low", "95% from", "s", hint=hint),
        Column("high", "95% to", "s", hint=hint),
        Column("reading", "Reading"),
        Column("better", "Better"),
        Column("count", counted, ",", hint="On which both were scored"),
    ]
    return Table("Differences", [*columns, *more], rows)


def _winner(gain: float) -> str | None:
    return "A" if gain > 0 else "B" if gain < 0 else None


def _as_text(figures: Figures, measure: Column) -> dict[str, str]:
    signs = {"a": "", "b": "", "difference": "+", "low": "+", "high": "+"}
    return {key: Column(key, "", sign + measure.style).text(figures) for key, sign in signs.items()}
