"""The Python call that saves the qualitative figure of trackers."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from skyloupe.core.choices import choose
from skyloupe.core.errors import system_errors
from skyloupe.core.files import optional_path
from skyloupe.features.tracking.figure import pick_frames, track_figure
from skyloupe.features.tracking.review import review_trackers
from skyloupe.features.tracking.runs import ScoringRules
from skyloupe.features.tracking.trackers import skip_results, tracker_folders, trackers_in
from skyloupe.formats.layouts.sequences.recording import Channel
from skyloupe.media.palettes import Colouring, Palette
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.reports.figure_files import FigureFiles
from skyloupe.reports.image_grid import FigureWidth


@system_errors()
def figure_tracks(
    results: str | Path | Sequence[str | Path],
    truth: str | Path,
    output: str | Path,
    frames: Mapping[str, Sequence[int]],
    *,
    show: Collection[str] | None = None,
    names: Mapping[str, str] | None = None,
    width: str = "page",
    palette: str = "white-hot",
    channel: str = "thermal",
    corners: Collection[str] = (),
    corrected: bool = False,
    project: str | Path | None = None,
    annotator: str | None = None,
    force: bool = False,
) -> list[str]:
    """What `skyloupe figure tracks` does. `frames` has each sequence's numbers, counted from 1.

    Returns what the user should know of the figure.
    """
    folders = [Path(each) for each in ([results] if isinstance(results, str | Path) else results)]
    files = FigureFiles(Path(output), [*folders, truth], force)
    look, size = Colouring(choose(palette, Palette)), choose(width, FigureWidth)
    sequences = SequenceSet(
        Path(truth),
        channel=choose(channel, Channel),
        project=optional_path(project),
        annotator=annotator,
        skip=skip_results(folders),
    )
    sequences.check_annotator()
    folders = tracker_folders(folders, sequences)
    trackers = trackers_in(folders, corners=corners, names=names, truth=Path(truth))
    picks = pick_frames(sequences, frames)
    review = review_trackers(
        trackers, sequences, ScoringRules(corrected=corrected or bool(annotator))
    )
    return files.save_grid(track_figure(review, picks, show, look).complete(), size)
