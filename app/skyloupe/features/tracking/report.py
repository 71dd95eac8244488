"""The HTML report on trackers."""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import describe_frames
from skyloupe.core.translation import english
from skyloupe.features.comparison.names import name_arguments
from skyloupe.features.tracking import plots, presentation
from skyloupe.features.tracking.failure_tables import cause_charts, episode_table, suspect_table
from skyloupe.features.tracking.rendering import filmstrip, tracks_on
from skyloupe.features.tracking.review import Review
from skyloupe.features.tracking.tables import DEFAULT_CHOICE, TableChoice, tables
from skyloupe.features.tracking.versus import TrackerVersus
from skyloupe.media.palettes import Colouring
from skyloupe.metrics.episodes import FAILING_IOU, LONGEST_PAUSE, SHORTEST
from skyloupe.metrics.tracks import Protocol
from skyloupe.reports.html import Crop, Report, png_uri, render

_LISTED, _SHOWN = 30, 9
_BORDER = (1, 1), (1, 1), (0, 0)  # round each frame of a filmstrip
_PROTOCOLS = {
    Protocol.FOCUSTRACK: "The first frame is given, and a box with no area repeats the one before. "
    "A frame with no target is a miss in AUC, and a hit in P and PNorm. PNorm is read at 0.20.",
    Protocol.ANTIUAV410: "The first frame is given in AUC and P. A frame with no target, or with "
    "one that touches the left or top edge, is a miss in AUC and a hit in P.",
    Protocol.CHALLENGE: "Acc is SA less 20 × (the share of visible frames with no overlap) ^ 0.3.",
    Protocol.CARD: "AUC is the mean IoU. PNorm is read at half the square root of the true area. "
    "A frame with no target is a miss in all three.",
}


def tracks_report(
    review: Review, versus: TrackerVersus | None, choice: TableChoice = DEFAULT_CHOICE
) -> str:
    rules = review.rules
    report = Report(
        title=f"Trackers on {review.truth.path.resolve().name}",
        findings=[presentation.headline(review)],
        tables=[
            *tables(review, choice),
            episode_table(review, review.runs, _LISTED),
            suspect_table(review),
            presentation.flag_table(review),
        ],
        charts=[*plots.charts(review), *cause_charts(review)],
        galleries={"The costliest failures": list(_filmstrips(review))},
        sections=[versus.report_section()] if versus else [],
        method=[
            f"Protocol {rules.protocol}. {_PROTOCOLS[rules.protocol]}",
            "SA is a frame's IoU, or 1 for saying that an absent target is absent. Every figure is "
            "in percent, and the unweighted mean over the sequences.",
            f"A failure is {SHORTEST} or more frames that earn under {FAILING_IOU} in SA, with at "
            f"most {LONGEST_PAUSE} good ones in a row. Its cost is what they take from the SA.",
        ],
        details=presentation.sequence_table(review),
        arguments=_arguments(review) + choice.arguments(),
    )
    return render(report, review)


def _arguments(review: Review) -> list[str | Path]:
    rules, truth = review.rules, review.truth
    words: list[str | Path] = ["score", "tracks", *(x.folder for x in review.runs), truth.path]
    words += ["--protocol", rules.protocol, "--channel", truth.channel]
    words += name_arguments((tracker.old_name, tracker.name) for tracker in review.runs)
    for tracker in review.runs:
        marks = {
            "trained": tracker.trained,
            "corners": tracker.corners,
            "zeros-absent": tracker.zeros_absent,
        }
        words += [f"--{flag}={tracker.name}" for flag, marked in marks.items() if marked]
    has_causes = any(failure.correction for _, failure in review.failures(review.runs))
    if (rules.corrected or has_causes) and truth.store.exists:
        words += [*["--corrected"] * rules.corrected, "--project", truth.store.folder]
    return words + (["--any-length"] if rules.any_length else [])


def _filmstrips(review: Review) -> Iterator[Crop]:
    filmed = [x for _, x in review.failures(review.runs) if x.run.sequence.recording.media]
    for failure in filmed[:_SHOWN]:
        sequence, episode = failure.run.sequence, failure.episode
        # A video that cannot be read is already among the review's notices.
        with suppress(SkyloupeError), closing(sequence.open_frames()) as frames:
            names = "truth", failure.run.tracker.name
            tracks = [x for x in tracks_on(review, sequence) if x.name in names]
            if strip := filmstrip(frames, tracks, episode.frames.start, Colouring(), side=120):
                cells = [np.pad(x, _BORDER, constant_values=255) for x in strip.values()]
                cells += [np.full_like(cells[0], 255)] * (6 - len(cells))
                where = f"{sequence.name}, frames {describe_frames(episode.frames)}"
                cause, evidence = failure.describe_cause(), failure.diagnosis.describe()
                what = f"{episode.failure}, {english(cause)}. {english(evidence)}"
                shown = ", ".join(str(number + 1) for number in strip)
                sheet = np.vstack([np.hstack(cells[:3]), np.hstack(cells[3:])])
                legend = {track.name: track.colour for track in tracks}
                yield Crop(f"{where}: {what} Shown: {shown}.", png_uri(sheet), legend)
