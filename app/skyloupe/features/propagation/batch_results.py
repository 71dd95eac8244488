"""What `skyloupe carry` made of each frame, as JSON, tables and a report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from skyloupe.core import colours
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.features.comparison.rendering import ColouredMask, close_up
from skyloupe.features.propagation.carried_file import People
from skyloupe.features.propagation.carrier import Outcome
from skyloupe.features.propagation.stretches import CarryPlan, Step, Stretch
from skyloupe.formats.tables import Column, Table
from skyloupe.media.display import Display
from skyloupe.media.picture import read_picture
from skyloupe.reports.html import Arguments, Crop, Report, render
from skyloupe.reports.results import ComparisonResult, Figures

_FAILED = "failed"
_OUTCOMES = *map(str, Outcome), _FAILED
_SHOWN_DOUBTS = 24


@dataclass(frozen=True, slots=True)
class CarriedFrame:
    stretch: Stretch
    step: Step
    people: People = field(default_factory=dict)
    is_kept: bool = False  # an earlier run made this very mask
    problem: str | None = None

    @property
    def outcome(self) -> str:
        """A frame with several people is carried if any is, and gone only if all are."""
        if self.problem:
            return _FAILED
        outcomes = {person.outcome for person in self.people.values()}
        return str(
            next((x for x in (Outcome.CARRIED, Outcome.LOST) if x in outcomes), Outcome.GONE)
        )

    @property
    def doubt(self) -> str | None:
        return "; ".join(dict.fromkeys(x.doubt for x in self.people.values() if x.doubt)) or None


@dataclass(frozen=True, eq=False)
class CarriedFrames(ComparisonResult):
    frames: list[CarriedFrame]
    images: Path
    output: Path

    @classmethod
    def of(
        cls, plan: CarryPlan, frames: Sequence[CarriedFrame], images: Path, output: Path
    ) -> "CarriedFrames":
        made, notices = {frame.step.image: frame for frame in frames}, list(plan.notices)
        for stretch in plan.stretches:
            if rest := [step.image for step in stretch.steps if step.image not in made]:
                notices.append(
                    f"{rest[0]} does not overlap the photo next to it, so {stretch.mask.name} is "
                    "carried no further. If they are one flight, name them like flight1_0001.jpg."
                )
        in_order = [made[image] for image in plan.images if image in made]
        problems = dict.fromkeys([*plan.problems, *(x.problem for x in in_order if x.problem)])
        return cls(list(problems), [], notices, in_order, images, output)

    def summary(self) -> Figures:
        kept = sum(frame.is_kept for frame in self.frames)
        counts = _counts(self.frames)
        return counts | {"written": len(self.frames) - kept - counts[_FAILED], "kept": kept}

    def items(self) -> list[Figures]:
        return [
            {
                "image": frame.step.image.relative_to(self.images).as_posix(),
                "mask": None if frame.problem else str(frame.step.target),
                "flight": frame.stretch.flight,
                "from": frame.stretch.image.relative_to(self.images).as_posix(),
                "outcome": frame.outcome,
                **{
                    f"people_{outcome}": sum(x.outcome is outcome for x in frame.people.values())
                    for outcome in Outcome
                },
                "doubt": frame.doubt,
                "kept": frame.is_kept,
                "problem": frame.problem,
            }
            for frame in self.frames
        ]

    def flight_table(self) -> Table:
        flights = grouped((frame.stretch.flight, frame) for frame in self.frames)
        rows = [{"flight": name, **_counts(frames)} for name, frames in flights.items()]
        counts = (Column(key, key.capitalize(), ",") for key in _counts([]))
        return Table("Flights", [Column("flight", "Flight"), *counts], rows)

    def frame_table(self) -> Table:
        rows = self.items()
        keys = rows[0] if rows else ()
        return Table("Frames", [Column(x, x.replace("_", " ").capitalize()) for x in keys], rows)

    def remarks(self) -> list[str]:
        text = "Masks in {}: {written:,} written, {kept:,} already there, {failed:,} failed."
        remarks = [text.format(self.output, **self.summary())]
        if any(frame.doubt for frame in self.frames):
            remarks.append("--report shows the doubtful masks. Look at them before you use them.")
        return remarks

    def report(self, arguments: Arguments) -> str:
        report = Report(
            title=f"Masks carried through {self.images.resolve().name}",
            findings=self.remarks()[:1],
            tables=[self.flight_table()],
            galleries={"Doubtful masks": list(self._doubtful_crops())},
            method=[
                "Each person is looked for where the camera's motion and their own lead. If the "
                "pattern inside the given mask is unchanged, that mask is moved. Otherwise SAM 2 "
                "outlines them from its memory of the given mask and of the latest one.",
                "Gone means out of view. Lost means in view, but not found. Both are blank.",
            ],
            details=self.frame_table().without("mask", "kept"),
            arguments=arguments,
        )
        return render(report, self)

    def _doubtful_crops(self) -> Iterator[Crop]:
        doubts = [(x.step.image, y) for x in self.frames for y in x.people.values() if y.doubt]
        for image, person in doubts[:_SHOWN_DOUBTS]:
            with suppress(SkyloupeError):  # the frame was removed meanwhile
                assert person.mask
                mask, display = person.mask.to_mask(), Display(read_picture(image))
                parts = [ColouredMask("carried", colours.series_colour(0), mask)]
                yield close_up(f"{image.name}: {person.doubt}", display, mask.box, parts)


def _counts(frames: Sequence[CarriedFrame]) -> dict[str, int]:
    outcomes = Counter(frame.outcome for frame in frames)
    doubtful = sum(bool(frame.doubt) for frame in frames)
    return {"frames": len(frames), **{x: outcomes[x] for x in _OUTCOMES}, "doubtful": doubtful}
