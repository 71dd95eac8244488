"""Running and scoring trackers, for scripts and commands."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from skyloupe.core.arguments import format_value
from skyloupe.core.choices import choose
from skyloupe.core.errors import SkyloupeError, check_working_folder, system_errors
from skyloupe.core.progress import OnProgress
from skyloupe.features.tracking.batch import track_sequences, tracking_json
from skyloupe.features.tracking.review import Review, review_trackers
from skyloupe.features.tracking.runs import ScoringRules
from skyloupe.features.tracking.trackers import TrackerResults, skip_results, tracker_folders
from skyloupe.formats.layouts.sequences.recording import Channel
from skyloupe.inference.trackers.catalogue import NANO, set_up
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.reports.results import Figures
from skyloupe.workers.config import Workers


@system_errors()
def track(
    sequences: str | Path,
    output: str | Path,
    tracker: str | Path | type = NANO,
    *,
    weights: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    channel: str = "thermal",
    device: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    on_progress: OnProgress | None = None,
) -> Figures:
    """What `skyloupe track --json` does and prints. `settings` stands for `--set`."""
    check_working_folder()
    arguments = {name: format_value(name, value) for name, value in (settings or {}).items()}
    setup = set_up(_name_of(tracker), weights, arguments)
    found, results = SequenceSet(Path(sequences), channel=choose(channel, Channel)), []
    pool = Workers.for_script(workers, scheduler)
    tracked = track_sequences(found, Path(output), setup, device=device, force=force, workers=pool)
    with closing(tracked):
        for result in tracked:
            results.append(result)
            if on_progress:
                on_progress(len(results), len(found.sequences))
    return tracking_json(results, setup, found)


def review_results(
    folders: list[Path],
    trackers_of: Callable[[list[Path]], list[TrackerResults]],
    truth: Path,
    rules: ScoringRules,
    channel: Channel,
    project: Path | None,
    annotator: str | None,
    workers: Workers,
    on_progress: OnProgress | None = None,
) -> Review:
    """Opens the truth and scores the trackers. Naming an annotator asks for their corrections.

    A folder may hold several trackers, so `trackers_of` is given the folder of each.
    """
    skip = skip_results(folders)
    sequences = SequenceSet(truth, channel=channel, project=project, annotator=annotator, skip=skip)
    sequences.check_annotator()
    rules = replace(rules, corrected=True) if annotator else rules
    trackers = trackers_of(tracker_folders(folders, sequences))
    review = review_trackers(trackers, sequences, rules, on_progress, workers)
    review.require_scores()
    return review


def _name_of(tracker: str | Path | type) -> str:
    """A class is loaded again in the tracker's own process, so it has to come from a file."""
    if isinstance(tracker, str | Path):
        return str(tracker)
    name = f"{tracker.__module__}:{tracker.__qualname__}" if isinstance(tracker, type) else ""
    if name and "<locals>" not in name and not name.startswith("__main__:"):
        return name
    raise SkyloupeError(
        "Give the tracker as FILE.py:CLASS, or as a class that you import from a file of its own."
    )
